//! The transitions of a payment's approval.

use std::sync::Arc;

use super::Applied;
use crate::approval::{Approval, ApprovalRequest};
use crate::event::{AuditKind, JudgedPlan, Now, Rejected, Transition};
use crate::state::Phase;

impl Transition {
    pub(super) fn asked(
        &mut self,
        run: u32,
        plan: Option<&JudgedPlan>,
        request: &Arc<ApprovalRequest>,
    ) -> Applied {
        self.in_run(run)?;
        plan.map_or(Ok(()), |plan| self.add(plan))?;
        self.payment.approval = Approval::Waiting(request.clone());
        self.stop(None);
        self.synced = true;
        Ok(())
    }

    pub(super) fn decided(&mut self, id: &str, approves: bool, by: &str, now: Now) -> Applied {
        let mut request = match &self.payment.approval {
            Approval::Waiting(request) | Approval::Granted(request)
                if request.id == id && now.store < request.expires_at =>
            {
                request.clone()
            }
            _ => return Err(Rejected::ApprovalClosed),
        };
        if approves {
            if !request.may_be_approved_by(by) {
                return Err(Rejected::NotAnApprover);
            }
            if !request.votes.iter().any(|it| it == by) {
                Arc::make_mut(&mut request).votes.push(by.to_owned());
            }
            self.payment.approval = match request.is_satisfied() {
                true => Approval::Granted(request),
                false => Approval::Waiting(request),
            };
        } else {
            self.payment.approval = Approval::Denied(request);
            self.stop(None);
            self.shed_bulk();
        }
        (self.audit, self.synced) = (Some(AuditKind::Decision), true);
        Ok(())
    }

    pub(super) fn lapsed(&mut self, now: Now) -> Applied {
        let approval = &self.payment.approval;
        let request = (approval.request())
            .filter(|request| approval.is_open() && request.expires_at <= now.store)
            .ok_or(Rejected::Stale)?;
        if !matches!(approval, Approval::Denied(_)) {
            self.payment.approval = Approval::Expired(request.clone());
        }
        self.stop(None);
        Ok(())
    }

    pub(super) fn reopened(&mut self) -> Applied {
        let payment = &mut self.payment;
        let has_rest = matches!(payment.phase, Phase::Active | Phase::Stopped(_));
        payment.approval = match &payment.approval {
            Approval::Waiting(request) if request.votes.is_empty() => return Err(Rejected::Stale),
            Approval::Waiting(request) | Approval::Granted(request) => {
                Approval::Waiting(Arc::new(ApprovalRequest {
                    votes: Vec::new(),
                    ..ApprovalRequest::clone(request)
                }))
            }
            Approval::Used(request) if has_rest => Approval::Expired(request.clone()),
            _ => return Err(Rejected::Stale),
        };
        self.stop(None);
        self.synced = true;
        Ok(())
    }
}
