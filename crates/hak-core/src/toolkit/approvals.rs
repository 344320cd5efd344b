//! Approvals as the owner sees and decides them.

use hak_payment::{Approval as Standing, Event, Queue};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Toolkit;
use super::answer::Caller;
use super::audit_size::shortened;
use super::request::ReadCall;
use crate::gate::{Commit, Driver};
use crate::journal::{StoredPayment, transaction};
use crate::store::AuditRecord;
use crate::text::quote;
use crate::{AgentMode, Effects, Error, Result, ToolResult, codes};

/// A human's answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Decision {
    /// Exactly this plan may be carried out, once.
    Approve,
    /// It may not. This also withdraws an approval that has not been used.
    Deny,
}

/// Where an approval stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ApprovalState {
    /// Nobody has decided.
    Pending,
    /// Approved, and not yet carried out.
    Approved,
    /// Denied.
    Denied,
    /// Its time ran out before it was used.
    Expired,
    /// The call was judged again, and carried out if it passed.
    Used,
}

/// A call that a policy put before a human.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Approval {
    /// The `approvalId` of the call's result.
    pub id: String,
    /// Where it stands.
    pub state: ApprovalState,
    /// The agent that made the call.
    pub agent: String,
    /// The account that would pay.
    pub payer: String,
    /// The tool's method name.
    pub tool: String,
    /// The call's parameters. They are the agent's words; the Effects are what would be signed.
    pub params: Value,
    /// What it would give away.
    pub effects: Effects,
    /// The Effects in plain words.
    pub summary: Vec<String>,
    /// Why each policy asked.
    pub asks: Vec<String>,
    /// When it lapses, decided or not.
    pub expires_at: Timestamp,
}

impl Approval {
    pub(super) fn of(stored: &StoredPayment, now: Timestamp) -> Option<Self> {
        let payment = &stored.payment;
        let request = payment.approval.request()?;
        let state = match payment.approval {
            Standing::Denied(_) => ApprovalState::Denied,
            Standing::Used(_) => ApprovalState::Used,
            Standing::Waiting(_) if now < request.expires_at => ApprovalState::Pending,
            Standing::Granted(_) if now < request.expires_at => ApprovalState::Approved,
            _ => ApprovalState::Expired,
        };
        let effects = transaction::effects(&request.effects);
        Some(Self {
            id: request.id.clone(),
            state,
            agent: stored.scope.agent.clone(),
            payer: stored.scope.payer.clone(),
            tool: payment.request.tool.clone(),
            params: payment.request.params.parse().unwrap_or_default(),
            summary: effects.in_words(),
            effects,
            asks: request
                .reasons
                .iter()
                .map(|it| it.message.clone())
                .collect(),
            expires_at: request.expires_at,
        })
    }
}

impl Toolkit {
    /// The approvals on this ledger that wait for a decision, of every agent, newest first.
    pub async fn approvals(&self) -> Result<Vec<Approval>> {
        let waiting = self.0.backend.journal.waiting(Queue::Pending).await?;
        let now = self.store().now().await?;
        let all = waiting.iter().filter_map(|it| Approval::of(it, now));
        Ok(all
            .filter(|it| it.state == ApprovalState::Pending)
            .collect())
    }

    /// The approval with this id, in any state.
    pub async fn approval(&self, id: &str) -> Result<Approval> {
        self.approval_of(&self.asking_call(id).await?).await
    }

    /// Approves a call in the name of `by`, then judges it again and carries it out.
    ///
    /// `None` means that the decision is recorded, and the agent's own toolkit will act on it: this
    /// one has other policies or another signer, or only the agent can take the result.
    pub async fn approve(&self, id: &str, by: &str) -> Result<Option<ToolResult>> {
        self.check_suspension_of_approval()?;
        let driver = self.record_decision(id, Decision::Approve, by).await?;
        Ok(self.current().carry_out_approved(driver).await)
    }

    /// Records a decision in the name of `by`, and carries out nothing.
    pub async fn decide(&self, id: &str, decision: Decision, by: &str) -> Result<Approval> {
        let driver = self.record_decision(id, decision, by).await?;
        self.approval_of(&driver.stored).await
    }

    async fn approval_of(&self, stored: &StoredPayment) -> Result<Approval> {
        Approval::of(stored, self.store().now().await?).ok_or_else(|| no_such_approval(&stored.id))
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
                    "the call has since asked again; see approval {}",
                    request.id
                ),
            )),
            _ => Err(no_such_approval(id)),
        }
    }

    async fn record_decision(&self, id: &str, decision: Decision, by: &str) -> Result<Driver> {
        let stored = self.asking_call(id).await?;
        let (seen, approves) = (
            self.approval_of(&stored).await?,
            decision == Decision::Approve,
        );
        let outcome = if approves { "approved" } else { "denied" };
        let message = format!("Approval {} was {outcome} by {by}.", seen.id);
        let detail = json!({ "payer": seen.payer, "params": seen.params, "effects": seen.effects, "approvalId": seen.id, "by": by, "message": message });
        let entry = AuditRecord {
            ledger: stored.scope.ledger.clone(),
            agent: seen.agent,
            tool: seen.tool,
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
        };
        let decide =
            driver.commit_with(Some(&event), |_, change| change.audit = Some(entry.clone()));
        if let Commit::Done(_) = decide.await? {
            return Ok(driver);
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
        let is_ours = setting.mode == AgentMode::Autonomous
            && !payment.steps.is_empty()
            && driver.stored.scope.agent == setting.agent
            && self.stands_in_for(&request.toolkit);
        let entry = self.entry(&payment.request.tool).ok().filter(|_| is_ours)?;
        let call_run = self
            .call_run_of(payment, entry, &ReadCall::default())
            .ok()?;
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
