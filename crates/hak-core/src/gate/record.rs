//! A call as the journal keeps it: one versioned JSON document, and the columns derived from it.

use std::sync::Arc;

use base64::prelude::*;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::step::{Step, StepState};
use super::{Batch, Frozen};
use crate::params::scheduling::Scheduling;
use crate::store::{CallRow, Scope};
use crate::text::json_text;
use crate::{
    Decision, Effects, EntityId, Error, Output, Result, Status, ToolResult, TransactionId, codes,
};

const FORMAT: u32 = 1;

/// The work that a call can wait for. These names are stored.
pub(crate) mod queue {
    /// The outcome of a transaction, its audit entry, or the release of a hold.
    pub(crate) const OPEN: &str = "open";
    pub(crate) const PENDING: &str = "pending";
    pub(crate) const APPROVED: &str = "approved";
    /// The mirror node's record of what was charged.
    pub(crate) const FEES: &str = "fees";
    pub(crate) const HOUSEKEEPING: &str = "housekeeping";
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum State {
    /// Its first caller is running it, unless that process has died.
    #[default]
    Running,
    /// Unknown, interrupted or partial: whoever repeats the call joins in finishing it.
    Open,
    /// Its bytes were handed out.
    Handed,
    Pending,
    Approved,
    Denied,
    Succeeded,
    /// It had no effect and never will.
    Failed,
}

#[derive(Clone, Debug)]
pub(crate) struct Record {
    pub(crate) id: String,
    /// 0 until it is first stored.
    pub(crate) version: u64,
    pub(crate) scope: Arc<Scope>,
    pub(crate) key: Option<String>,
    pub(crate) fingerprint: String,
    pub(crate) owner: Option<String>,
    pub(crate) doc: Document,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Document {
    format: u32,
    pub(crate) state: State,
    pub(crate) tool: Arc<str>,
    pub(crate) params: Frozen<Value>,
    /// For finishing the call, so null once it has succeeded.
    pub(crate) normalised: Frozen<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) scheduling: Option<Scheduling>,
    /// The account that the caller named in place of the toolkit's.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) caller: Option<EntityId>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) housekeeping: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) was_handed_out: bool,
    pub(crate) effects: Frozen<Effects>,
    pub(crate) steps: Vec<Step>,
    /// How many holds its steps have taken. Each attempt at a step has spends of its own.
    pub(crate) holds: u32,
    pub(crate) charges: Vec<Charge>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) approval: Option<Asked>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) result: Option<Frozen<Output>>,
    /// Whether it succeeded and no caller has been told.
    pub(crate) undelivered: bool,
    /// How many repeated calls have taken it on themselves to deliver the result.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) claims: u32,
    /// How often a caller has been told that some of it was not sent. That stops every run that is
    /// under way, so it stays true until the call is repeated.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) halts: u32,
    /// Whether it stopped at a plan that never reached the journal.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) stopped_short: bool,
    /// Whether it holds the outcome of a transaction that no audit entry has told of yet.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) unaudited: bool,
    /// When a step was last stamped or settled, by the network's clock.
    pub(crate) moved_at: Timestamp,
}

/// A fee that is counted at its maximum until the mirror node shows what was charged.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Charge {
    pub(crate) hold: u32,
    pub(crate) measure: Arc<str>,
    pub(crate) id: TransactionId,
    /// Until when further copies could still be charged for, if there may be any.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) copies_until: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) deferred: u128,
    /// Whether contingent fees are counted beside it, which end when it is known.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) has_contingent: bool,
}

/// A request for a human's decision, with all that the decision is bound to.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Asked {
    pub(crate) id: String,
    pub(crate) number: u32,
    pub(crate) asks: Vec<Ask>,
    pub(crate) effects: Arc<Effects>,
    pub(crate) expires_at: Timestamp,
    /// A digest of the asking toolkit's policies, signer and mode.
    pub(crate) toolkit: String,
    pub(crate) decision: Option<Decision>,
    pub(crate) used: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Ask {
    pub(crate) policy: String,
    /// The policy's description. The message may change between two judgements; this may not.
    pub(crate) rule: String,
    pub(crate) message: String,
}

/// What most calls leave as it is stays out of the document, so that more rows fit a page.
pub(super) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Record {
    pub(crate) fn new(scope: Arc<Scope>, tool: &str) -> Self {
        let micros = Timestamp::now().as_microsecond();
        Self {
            id: format!("{micros:013x}{:012x}", rand::random::<u64>() >> 16),
            version: 0,
            scope,
            key: None,
            fingerprint: String::new(),
            owner: None,
            doc: Document {
                format: FORMAT,
                tool: tool.into(),
                ..Document::default()
            },
        }
    }

    pub(crate) fn from_row(row: CallRow) -> Result<Self> {
        let CallRow {
            id,
            version,
            scope,
            key,
            fingerprint,
            owner,
            document,
            ..
        } = row;
        let unreadable = || {
            let message = format!(
                "call {id} in the journal is damaged or was written by a newer version of hak"
            );
            Error::new(codes::STORE_UNAVAILABLE, message)
        };
        let doc: Document =
            serde_json::from_str(&document).map_err(|error| unreadable().with_cause(error))?;
        if doc.format > FORMAT {
            return Err(unreadable());
        }
        Ok(Self {
            id,
            version,
            scope,
            key,
            fingerprint,
            owner,
            doc,
        })
    }

    pub(super) fn to_row(&self) -> Result<CallRow> {
        Ok(CallRow {
            id: self.id.clone(),
            version: self.version,
            scope: self.scope.clone(),
            key: self.key.clone(),
            fingerprint: self.fingerprint.clone(),
            matchable: self.is_matchable(),
            owner: self.owner.clone(),
            queue: self.queue().map(str::to_owned),
            document: json_text(&self.doc)?,
        })
    }

    /// Whether a repeated call with no key means this one.
    pub(crate) fn is_matchable(&self) -> bool {
        match self.doc.state {
            _ if self.doc.housekeeping => false,
            State::Running | State::Open | State::Pending | State::Approved | State::Denied => true,
            State::Succeeded => self.doc.undelivered,
            State::Handed | State::Failed => false,
        }
    }

    fn queue(&self) -> Option<&'static str> {
        let is_held = self
            .doc
            .steps
            .iter()
            .any(|step| step.state == StepState::Held);
        match self.doc.state {
            _ if is_held || self.is_in_flight() || self.doc.unaudited => Some(queue::OPEN),
            State::Running => Some(queue::OPEN),
            State::Pending => Some(queue::PENDING),
            State::Approved => Some(queue::APPROVED),
            _ if self.doc.charges.is_empty() => None,
            _ if self.doc.housekeeping => Some(queue::HOUSEKEEPING),
            _ => Some(queue::FEES),
        }
    }

    /// Whether any of its transactions may yet execute, or may have without our knowing.
    pub(crate) fn is_in_flight(&self) -> bool {
        self.doc.steps.iter().any(|step| step.stamp().is_some())
    }

    pub(crate) fn has_executed(&self) -> bool {
        self.doc.steps.iter().any(|step| step.receipt().is_some())
    }

    /// Whether nothing of it has reached the ledger or can.
    pub(crate) fn had_no_effect(&self) -> bool {
        !self.has_executed() && !self.is_in_flight()
    }

    pub(crate) fn transaction_ids(&self) -> impl Iterator<Item = TransactionId> {
        self.doc.steps.iter().filter_map(Step::transaction_id)
    }

    /// Makes it wait for a human. What has been sent stays as it is.
    pub(crate) fn pause(&mut self, asked: &Asked, batch: Option<&Batch>) {
        let is_answered = self
            .doc
            .approval
            .as_ref()
            .is_some_and(|newer| newer.number >= asked.number);
        if is_answered
            || matches!(
                self.doc.state,
                State::Succeeded | State::Failed | State::Denied
            )
        {
            return;
        }
        batch.into_iter().for_each(|batch| self.add(batch));
        (self.doc.state, self.doc.approval, self.owner) =
            (State::Pending, Some(asked.clone()), None);
    }

    /// Takes the state that follows from what its caller is told. `owner` is handing the result over.
    pub(crate) fn conclude(&mut self, result: &ToolResult, owner: Option<String>) {
        self.owner = None;
        self.doc.state = match (self.doc.state, result.status()) {
            (waiting @ (State::Pending | State::Denied), _) => waiting,
            (_, Status::Success) if result.bytes.is_some() => State::Handed,
            (_, Status::Success) => State::Succeeded,
            (State::Handed, _) if self.is_in_flight() || self.has_executed() => State::Handed,
            _ if self.had_no_effect() => State::Failed,
            _ => State::Open,
        };
        let (steps, is_open) = (&self.doc.steps, self.doc.state == State::Open);
        self.doc.stopped_short = is_open && steps.iter().all(|step| step.receipt().is_some());
        if is_open && steps.iter().any(Step::is_unsent) {
            self.doc.halts = self.doc.halts.wrapping_add(1);
        }
        if result.is_success() {
            self.doc.result = Some(Arc::new(result.output.clone()).into());
        }
        if self.doc.state == State::Succeeded {
            self.doc.normalised = Frozen::default();
            // A wallet's transaction is never mistaken for a new call's.
            (self.doc.undelivered, self.owner) = (!self.doc.was_handed_out, owner);
        }
        if let Some(asked) = self
            .doc
            .approval
            .as_mut()
            .filter(|asked| asked.decision == Some(Decision::Approve))
        {
            asked.used = true;
        }
    }

    /// Drops the bulk of a call that never reached the ledger and never will, so that an agent
    /// cannot fill the store with them. What is left is enough to tell a repeat why it ended.
    pub(super) fn shed_bulk(&mut self) {
        const KEPT_BYTES: usize = 4096;
        const KEPT_ITEMS: usize = 20;
        let is_held = |step: &Step| step.state == StepState::Held;
        if !matches!(self.doc.state, State::Failed | State::Denied)
            || self.transaction_ids().next().is_some()
            || self.doc.steps.iter().any(is_held)
        {
            return;
        }
        let doc = &mut self.doc;
        doc.normalised = Frozen::default();
        if doc.params.to_string().len() > KEPT_BYTES {
            doc.params = Frozen::default();
        }
        if doc.effects.items().len() > KEPT_ITEMS {
            doc.effects = Frozen::default();
        }
        if let Some(asked) = doc
            .approval
            .as_mut()
            .filter(|it| it.effects.items().len() > KEPT_ITEMS)
        {
            asked.effects = Arc::default();
        }
        let failed = doc.steps.iter().position(|step| step.failure().is_some());
        doc.steps = doc
            .steps
            .drain(..)
            .skip(failed.unwrap_or(0))
            .take(1)
            .collect();
        doc.steps
            .iter_mut()
            .for_each(|step| step.body = Arc::default());
    }

    /// The success that its first caller was, or would have been, told of.
    pub(crate) fn stored_result(&self) -> Option<ToolResult> {
        let mut result = ToolResult::new(Status::Success, Output::clone(self.doc.result.as_ref()?));
        if self.doc.state == State::Handed {
            result.bytes = Some(BASE64_STANDARD.decode(result.text("bytesBase64")?).ok()?);
        }
        Some(result)
    }
}
