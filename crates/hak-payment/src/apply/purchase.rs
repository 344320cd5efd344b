//! The transitions of a purchase. The ledger says whether it was paid and the seller whether it
//! was served, in either order, and neither is taken to say the other.

use super::Applied;
use crate::approval::Approval;
use crate::event::{JudgedPlan, Now, Rejected, Transition};
use crate::json::Json;
use crate::state::{Phase, Step, StepState};

impl Transition {
    /// The seller's present offer takes the place of an earlier one, unless that has been given an id.
    pub(super) fn offered(&mut self, plan: &JudgedPlan) -> Applied {
        let payment = &mut self.payment;
        let ([transaction], 0) = (&plan.transactions[..], plan.number) else {
            return Err(Rejected::DifferentPlan);
        };
        if !(payment.steps.iter()).all(|step| step.state == StepState::Planned) {
            return Err(Rejected::Stale);
        }
        payment.steps = vec![Step {
            plan: 0,
            transaction: transaction.clone(),
            hold: 0,
            state: StepState::Planned,
            part_of: None,
        }];
        (payment.has_last_plan, payment.effects) = (true, plan.effects.clone());
        Ok(())
    }

    /// The seller has answered. A transfer that it still holds goes on counting.
    pub(super) fn served(&mut self, id: Option<&str>, output: &Json) -> Applied {
        let payment = &mut self.payment;
        let is_over = matches!(payment.phase, Phase::Succeeded { .. } | Phase::Void(_));
        if is_over || !payment.is_purchase() || payment.transaction_ids().next() != id {
            return Err(Rejected::Stale);
        }
        // It has become free since it was approved.
        if id.is_none() {
            (payment.steps, payment.effects) = (Vec::new(), Json::default());
        }
        if let Approval::Waiting(request) | Approval::Granted(request) = &payment.approval {
            payment.approval = Approval::Used(request.clone());
        }
        payment.phase = Phase::Succeeded {
            output: Some(output.clone()),
            answered: false,
        };
        Ok(())
    }

    pub(super) fn released(&mut self, whole: &Json) -> Applied {
        match &mut self.payment.phase {
            Phase::Succeeded { output, answered } if output.as_ref() != Some(whole) => {
                (*output, *answered) = (Some(whole.clone()), false);
                Ok(())
            }
            _ => Err(Rejected::Stale),
        }
    }

    /// The ledger shows the transfer, and the seller has not answered. No caller knows that yet.
    pub(super) fn paid(&mut self, now: Now) {
        (self.payment.phase, self.payment.unknown_since) = (Phase::Undelivered, Some(now.ledger));
    }
}
