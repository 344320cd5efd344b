//! Listing and deciding approvals, and carrying out those that are given.

use futures_util::future::join_all;
use hak_payment::{Approval as Standing, Event, Queue, Rejected};
use serde_json::json;

use super::answer::Caller;
use super::audit_size::shortened;
use super::request::ReadCall;
use super::{Approval, ApprovalState, Decision, Toolkit};
use crate::gate::{Commit, Driver};
use crate::journal::StoredPayment;
use crate::remote::protocol::Request;
use crate::store::AuditRecord;
use crate::text::{EVENTS, name_of, quote};
use crate::{Error, Result, ToolResult, codes};

impl Toolkit {
    /// The approvals on this ledger that wait for a decision, of every agent, newest first.
    pub async fn approvals(&self) -> Result<Vec<Approval>> {
        if let Some(remote) = &self.0.remote {
            return remote.ask(Request::Approvals).await;
        }
        let waiting = self.0.backend.journal.waiting(Queue::Pending).await?;
        let now = self.store().now().await?;
        let all = (waiting.iter()).filter_map(|it| Some((Approval::of(it, now)?, &it.payment)));
        let pending = all.filter(|(it, _)| it.state == ApprovalState::Pending);
        let shown: Vec<_> = pending
            .map(|(it, payment)| self.with_names(it, payment))
            .collect();
        Ok(join_all(shown).await)
    }

    /// The approval with this id, in any state.
    pub async fn approval(&self, id: &str) -> Result<Approval> {
        if let Some(remote) = &self.0.remote {
            return remote.ask(Request::Approval(id.to_owned())).await;
        }
        self.approval_of(&self.asking_call(id).await?).await
    }

    /// Approves a call in the name of `by`, then judges it again and carries it out.
    ///
    /// `None` means that the decision is recorded and nothing was carried out. Either an ask still
    /// [waits for](Approval::waits_for) someone, or the agent's own toolkit will act on it: this one
    /// has other policies or another signer, or only the agent can take the result.
    pub async fn approve(&self, id: &str, by: &str) -> Result<Option<ToolResult>> {
        self.approve_proven(id, by, None).await
    }

    /// Records a decision in the name of `by`, and carries out nothing.
    pub async fn decide(&self, id: &str, decision: Decision, by: &str) -> Result<Approval> {
        self.decide_proven(id, decision, by, None).await
    }

    /// [`approve`](Self::approve), with how `by` proved who they are.
    #[doc(hidden)]
    pub async fn approve_proven(
        &self,
        id: &str,
        by: &str,
        proof: Option<&str>,
    ) -> Result<Option<ToolResult>> {
        self.refuse_if_client("hak approvals approve")?;
        self.check_suspension_of_approval()?;
        self.0.backend.journal.refuse_if_paused().await?;
        let driver = self
            .record_decision(id, Decision::Approve, by, proof)
            .await?;
        Ok(self.current().carry_out_approved(driver).await)
    }

    /// [`decide`](Self::decide), with how `by` proved who they are.
    #[doc(hidden)]
    pub async fn decide_proven(
        &self,
        id: &str,
        decision: Decision,
        by: &str,
        proof: Option<&str>,
    ) -> Result<Approval> {
        self.refuse_if_client("hak approvals")?;
        let driver = self.record_decision(id, decision, by, proof).await?;
        self.approval_of(&driver.stored).await
    }

    async fn approval_of(&self, stored: &StoredPayment) -> Result<Approval> {
        let approval = Approval::of(stored, self.store().now().await?);
        let approval = approval.ok_or_else(|| no_such_approval(&stored.id))?;
        Ok(Box::pin(self.with_names(approval, &stored.payment)).await)
    }

    async fn asking_call(&self, id: &str) -> Result<StoredPayment> {
        let stored = self
            .find_call(id)
            .await?
            .ok_or_else(|| no_such_approval(id))?;
        let wanted = id.trim().to_ascii_lowercase();
        match stored.payment.approval.request() {
            Some(request) if request.id == wanted => Ok(stored),
            Some(request) if wanted.starts_with(&stored.id) => Err(Error::new(
                codes::APPROVAL_CLOSED,
                format!(
                    "the call has since asked for a new approval; see approval {}",
                    request.id
                ),
            )),
            _ => Err(no_such_approval(id)),
        }
    }

    async fn record_decision(
        &self,
        id: &str,
        decision: Decision,
        by: &str,
        proof: Option<&str>,
    ) -> Result<Driver> {
        let stored = self.asking_call(id).await?;
        let (seen, approves) = (
            self.approval_of(&stored).await?,
            decision == Decision::Approve,
        );
        let outcome = if approves { "approved" } else { "denied" };
        let message = format!("Approval {} was {outcome} by {by}.", seen.id);
        let detail = json!({ "payer": seen.payer, "params": seen.params, "effects": seen.effects, "approvalId": seen.id, "by": by, "proof": proof, "message": message });
        let entry = AuditRecord {
            ledger: stored.scope.ledger.clone(),
            agent: seen.agent.clone(),
            tool: seen.tool.clone(),
            outcome: outcome.to_owned(),
            transaction_ids: Vec::new(),
            detail: if approves {
                detail.to_string()
            } else {
                shortened(detail.to_string())
            },
        };

        let mut driver = Driver::open(&self.0.backend, stored).await?;
        let event = Event::Decided {
            approval: seen.id.clone(),
            approves,
            by: name_of(by),
        };
        let decide =
            driver.commit_with(Some(&event), |_, change| change.audit = Some(entry.clone()));
        match decide.await? {
            Commit::Done(_) => {
                tracing::info!(target: EVENTS, event = outcome, agent = seen.agent, tool = seen.tool, approval = seen.id, by = ?by, proof, total = seen.total);
                return Ok(driver);
            }
            Commit::Rejected(Rejected::NotAnApprover) => {
                let others: Vec<_> = seen.waits_for.iter().map(ToString::to_string).collect();
                let message = match others.is_empty() {
                    true => format!("approval {} needs no more approvers", seen.id),
                    false => format!(
                        "approval {} waits for {}, and not for {}",
                        seen.id,
                        others.join("; and "),
                        quote(by)
                    ),
                };
                return Err(Error::new(codes::NOT_AN_APPROVER, message));
            }
            _ => {}
        }
        let why = match &driver.payment().approval {
            Standing::Denied(request) if request.id == seen.id => "was denied",
            Standing::Used(request) if request.id == seen.id => "has been used",
            _ => "has expired; the agent must ask again",
        };
        Err(Error::new(
            codes::APPROVAL_CLOSED,
            format!("approval {} {why}", seen.id),
        ))
    }

    /// Carries out an approved call for an agent that is not here to be told, if this toolkit may.
    async fn carry_out_approved(&self, driver: Driver) -> Option<ToolResult> {
        let (payment, setting) = (driver.payment(), &self.0.setting);
        let Standing::Granted(request) = &payment.approval else {
            return None;
        };
        let is_ours = !setting.mode.returns_bytes()
            && !payment.steps.is_empty()
            && driver.stored.scope.agent == setting.agent
            && self.stands_in_for(&request.toolkit);
        let entry = self.entry_of(payment).ok().filter(|_| is_ours)?;
        let call_run = self
            .call_run_of(payment, &entry, &ReadCall::default())
            .ok()?;
        // No secret header is stored, so only the agent's repeat can make a request that has one.
        if entry.buys() && call_run.call.order.is_none() {
            return None;
        }
        let join = |_| call_run.clone().join(driver, Caller::not_the_agent());
        call_run.detached(true, join).await
    }

    pub(super) async fn lapse_unanswered(&self) -> Result<()> {
        let (backend, now) = (&self.0.backend, self.store().now().await?);
        for stored in backend.journal.waiting(Queue::Pending).await? {
            if (stored.payment.approval.request()).is_some_and(|it| it.expires_at <= now) {
                Driver::open(backend, stored).await?.save().await?;
            }
        }
        Ok(())
    }

    pub(super) async fn sweep_approvals(&self) -> Result<()> {
        let backend = &self.0.backend;
        self.lapse_unanswered().await?;
        if self.paused().await?.is_some() {
            return Ok(());
        }
        for stored in backend.journal.waiting(Queue::Approved).await? {
            let mut driver = Driver::open(backend, stored).await?;
            driver.save().await?;
            self.current().carry_out_approved(driver).await;
        }
        Ok(())
    }
}

fn no_such_approval(id: &str) -> Error {
    Error::new(
        codes::NOT_FOUND,
        format!("there is no approval {} on this ledger", quote(id)),
    )
}
