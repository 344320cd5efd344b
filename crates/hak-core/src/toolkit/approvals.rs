//! Asking a human, and acting on the answer.

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Toolkit;
use super::audit_size::shortened;
use super::trial::{Stop, Trial};
use crate::clock::shift;
use crate::gate::record::{Ask, Asked, Record, State, queue};
use crate::gate::{Batch, Journal, Updated};
use crate::store::{AuditRecord, CallQuery};
use crate::text::quote;
use crate::{AgentMode, Effects, Error, Result, ToolResult, codes};

/// Room for the largest payroll or contract.
const MAX_WAITING_BYTES: usize = 150_000;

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
    pub(super) fn of(record: &Record, now: Timestamp) -> Option<Self> {
        let asked = record.doc.approval.as_ref()?;
        let state = match record.doc.state {
            _ if asked.decision == Some(Decision::Deny) => ApprovalState::Denied,
            _ if asked.used => ApprovalState::Used,
            State::Pending if now < asked.expires_at => ApprovalState::Pending,
            State::Approved if now < asked.expires_at => ApprovalState::Approved,
            _ => ApprovalState::Expired,
        };
        Some(Self {
            id: asked.id.clone(),
            state,
            agent: record.scope.agent.clone(),
            payer: record.scope.payer.clone(),
            tool: record.doc.tool.to_string(),
            params: Value::clone(&record.doc.params),
            effects: Effects::clone(&asked.effects),
            summary: asked.effects.in_words(),
            asks: asked.asks.iter().map(|ask| ask.message.clone()).collect(),
            expires_at: asked.expires_at,
        })
    }
}

impl Trial {
    /// Whether a human has approved this plan, although no policy may ask about it any longer.
    pub(super) async fn was_approved(&self, record: &Record, batch: &Batch) -> Result<bool> {
        if record.doc.approval.is_none() {
            return Ok(false);
        }
        let (effects, now) = (
            self.shown_effects(record, batch).await?,
            self.kit.store().now().await?,
        );
        Ok(record.is_approved(&[], Some(batch), &effects, now))
    }

    /// Stops the call if a policy has asked and the record's approval does not cover it.
    pub(super) async fn require_approval(
        &self,
        record: &Record,
        batch: Option<&Batch>,
    ) -> Result<(), Stop> {
        let asks = self.asks();
        if asks.is_empty() {
            return Ok(());
        }
        let effects = match batch {
            Some(batch) => self.shown_effects(record, batch).await?,
            None => Arc::default(),
        };
        let now = self.kit.store().now().await?;
        if record.is_approved(&asks, batch, &effects, now) {
            return Ok(());
        }
        if record.version == 0 {
            self.kit.require_room_to_wait(record).await?;
        }
        let number = record
            .doc
            .approval
            .as_ref()
            .map_or(1, |earlier| earlier.number + 1);
        let asked = Asked {
            id: if number == 1 {
                record.id.clone()
            } else {
                format!("{}-{number}", record.id)
            },
            number,
            asks,
            effects,
            expires_at: shift(
                now,
                self.kit
                    .0
                    .approval_lifetime
                    .try_into()
                    .unwrap_or(jiff::SignedDuration::MAX),
            ),
            toolkit: self.kit.identities(),
            decision: None,
            used: false,
        };
        Err(Stop::Asks(Box::new(asked), batch.cloned()))
    }
}

impl Toolkit {
    /// The approvals on this ledger that wait for a decision, of every agent, newest first.
    pub async fn approvals(&self) -> Result<Vec<Approval>> {
        let (records, now) = (
            self.0.backend.waiting(queue::PENDING).await?,
            self.store().now().await?,
        );
        let all = records
            .iter()
            .filter_map(|record| Approval::of(record, now));
        Ok(all
            .filter(|approval| approval.state == ApprovalState::Pending)
            .collect())
    }

    /// The approval with this id, in any state.
    pub async fn approval(&self, id: &str) -> Result<Approval> {
        let record = self.asking_call(id).await?;
        Approval::of(&record, self.store().now().await?).ok_or_else(|| no_such_approval(id))
    }

    /// Approves a call in the name of `by`, then judges it again and carries it out.
    ///
    /// `None` means that the decision is recorded, and the agent's own toolkit will act on it: this
    /// one has other policies or another signer, or only the agent can take the result.
    pub async fn approve(&self, id: &str, by: &str) -> Result<Option<ToolResult>> {
        self.check_suspension_of_approval()?;
        let record = self.record_decision(id, Decision::Approve, by).await?;
        let kit = self.current();
        Ok(match kit.can_carry_out(&record) {
            true => kit.carry_out_approved(record).await,
            false => None,
        })
    }

    /// Records a decision in the name of `by`, and carries out nothing.
    pub async fn decide(&self, id: &str, decision: Decision, by: &str) -> Result<Approval> {
        let record = self.record_decision(id, decision, by).await?;
        Approval::of(&record, self.store().now().await?).ok_or_else(|| no_such_approval(id))
    }

    /// Refuses a new request if it is too large to keep, or the agent has as many waiting as it may.
    async fn require_room_to_wait(&self, record: &Record) -> Result<()> {
        let size = record.doc.params.to_string().len();
        if size > MAX_WAITING_BYTES {
            return Err(Error::invalid(format!(
                "this call needs the owner's approval, and its parameters have {size} bytes; the limit for a call that waits is {MAX_WAITING_BYTES}"
            )));
        }
        let (most, meter) = (self.0.max_waiting_approvals, record.waiting_meter());
        let is_full =
            async || Ok::<_, Error>(self.store().usage(&meter).await?.total() >= most.into());
        if !is_full().await? {
            return Ok(());
        }
        self.lapse_unanswered().await?;
        if !is_full().await? {
            return Ok(());
        }
        let message = format!(
            "This call needs the owner's approval, and {most} of your calls already wait for it, which is the most. Nothing was signed or queued. Ask the owner to decide those first."
        );
        Err(Error::new(codes::TOO_MANY_APPROVALS, message).with_detail("limit", most))
    }

    async fn lapse_unanswered(&self) -> Result<()> {
        let (backend, now) = (&self.0.backend, self.store().now().await?);
        for record in backend.waiting(queue::PENDING).await? {
            if record.has_lapsed(now) {
                let mut journal = Journal::new(backend.clone(), record);
                journal.update(|record, _| record.lapse(now)).await?;
            }
        }
        Ok(())
    }

    pub(super) async fn asking_call(&self, id: &str) -> Result<Record> {
        let wanted = id.trim().to_ascii_lowercase();
        let call = wanted
            .split('-')
            .next()
            .filter(|call| call.bytes().all(|byte| byte.is_ascii_hexdigit()));
        let record = self
            .0
            .backend
            .load(CallQuery::Id(call.unwrap_or_default().to_owned()))
            .await?;
        let ledger = self.ledger().await?;
        let record = record
            .filter(|record| record.scope.ledger == ledger)
            .ok_or_else(|| no_such_approval(id))?;
        match &record.doc.approval {
            Some(asked) if asked.id == wanted => Ok(record),
            Some(asked) => Err(Error::new(
                codes::APPROVAL_CLOSED,
                format!("the call has since asked again; see approval {}", asked.id),
            )),
            None => Err(no_such_approval(id)),
        }
    }

    async fn record_decision(&self, id: &str, decision: Decision, by: &str) -> Result<Record> {
        let mut journal = Journal::new(self.0.backend.clone(), self.asking_call(id).await?);
        let now = self.store().now().await?;
        let seen = Approval::of(&journal.record, now).ok_or_else(|| no_such_approval(id))?;
        let (state, outcome) = match decision {
            Decision::Approve => (State::Approved, "approved"),
            Decision::Deny => (State::Denied, "denied"),
        };
        let mut found = ApprovalState::Expired;
        let decided = journal.update(|record, change| {
            found = Approval::of(record, now).filter(|it| it.id == seen.id).map_or(ApprovalState::Expired, |it| it.state);
            let is_open = matches!(found, ApprovalState::Pending | ApprovalState::Approved);
            let Some(asked) = record.doc.approval.as_mut().filter(|_| is_open) else { return false };
            (asked.decision, record.doc.state, change.synced) = (Some(decision), state, true);
            let message = format!("Approval {} was {outcome} by {by}.", seen.id);
            let detail = json!({ "payer": seen.payer, "params": seen.params, "effects": seen.effects, "approvalId": seen.id, "by": by, "message": message });
            change.audit = Some(AuditRecord {
                ledger: record.scope.ledger.clone(),
                agent: seen.agent.clone(),
                tool: seen.tool.clone(),
                outcome: outcome.to_owned(),
                transaction_ids: Vec::new(),
                detail: match decision {
                    Decision::Approve => detail.to_string(),
                    Decision::Deny => shortened(detail.to_string()),
                },
            });
            true
        });
        if decided.await? == Updated::Done {
            return Ok(journal.record);
        }
        let why = match found {
            ApprovalState::Denied => "was denied",
            ApprovalState::Used => "has been used",
            _ => "has expired; the agent must ask again",
        };
        Err(Error::new(
            codes::APPROVAL_CLOSED,
            format!("approval {} {why}", seen.id),
        ))
    }

    fn can_carry_out(&self, record: &Record) -> bool {
        self.0.setting.mode == AgentMode::Autonomous
            && !record.doc.steps.is_empty()
            && record.scope.agent == self.0.setting.agent
            && record
                .doc
                .approval
                .as_ref()
                .is_some_and(|asked| self.stands_in_for(&asked.toolkit))
            && self.entry(&record.doc.tool).is_ok()
    }

    pub(super) async fn sweep_approvals(&self) -> Result<()> {
        let backend = &self.0.backend;
        let now = self.store().now().await?;
        self.lapse_unanswered().await?;
        for record in backend.waiting(queue::APPROVED).await? {
            if record.has_lapsed(now) {
                Journal::new(backend.clone(), record)
                    .update(|record, _| record.lapse(now))
                    .await?;
            } else if record.doc.state == State::Approved {
                let kit = self.current();
                if kit.can_carry_out(&record) {
                    kit.carry_out_approved(record).await;
                }
            }
        }
        Ok(())
    }
}

impl Record {
    /// Whether its approval covers these asks and Effects.
    fn is_approved(
        &self,
        asks: &[Ask],
        batch: Option<&Batch>,
        effects: &Effects,
        now: Timestamp,
    ) -> bool {
        let Some(given) = &self.doc.approval else {
            return false;
        };
        let was_asked = |ask: &Ask| {
            (given.asks.iter()).any(|it| it.policy == ask.policy && it.rule == ask.rule)
        };
        given.decision == Some(Decision::Approve)
            && now < given.expires_at
            && batch.is_none_or(|batch| self.steps_of(batch.number).next().is_some())
            && asks.iter().all(was_asked)
            && effects.is_within(&given.effects)
    }

    pub(super) fn has_lapsed(&self, now: Timestamp) -> bool {
        matches!(
            self.doc.state,
            State::Pending | State::Approved | State::Denied
        ) && self
            .doc
            .approval
            .as_ref()
            .is_none_or(|asked| asked.expires_at <= now)
    }

    /// Ends the wait for an approval whose time has run out. False if there is none.
    pub(super) fn lapse(&mut self, now: Timestamp) -> bool {
        let has_lapsed = self.has_lapsed(now);
        if has_lapsed {
            self.doc.state = if self.had_no_effect() {
                State::Failed
            } else {
                State::Open
            };
        }
        has_lapsed
    }
}

fn no_such_approval(id: &str) -> Error {
    Error::new(
        codes::NOT_FOUND,
        format!("there is no approval {} on this ledger", quote(id)),
    )
}
