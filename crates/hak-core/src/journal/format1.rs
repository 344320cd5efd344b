//! Reading a call document of format 1.

use std::sync::Arc;

use base64::prelude::*;
use hak_payment::{
    Approval, ApprovalReason, ApprovalRequest, Cost, Custody, Json, KeptIf, Kind, Payment, Phase,
    Request, Step, StepState, Transaction, UnconfirmedFee,
};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{sameness, transaction};
use crate::effects::{self, Measure};
use crate::store::CallRow;
use crate::wire::envelope::{self, Stamp};
use crate::wire::{Body, Data};
use crate::{EntityId, Error, Receipt, Result, TransactionId, tool_names};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Document {
    /// Format 1 kept it in a column, which the store's migration moves here.
    key: Option<String>,
    state: State,
    tool: String,
    params: Value,
    normalised: Value,
    scheduling: Option<Value>,
    caller: Option<EntityId>,
    #[serde(default)]
    housekeeping: bool,
    #[serde(default)]
    was_handed_out: bool,
    effects: Json,
    steps: Vec<OldStep>,
    holds: u32,
    charges: Vec<Charge>,
    approval: Option<Asked>,
    result: Option<Json>,
    undelivered: bool,
    #[serde(default)]
    stopped_short: bool,
    #[serde(default)]
    unaudited: bool,
    moved_at: Timestamp,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
enum State {
    Running,
    Open,
    Handed,
    Pending,
    Approved,
    Denied,
    Succeeded,
    Failed,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct OldStep {
    #[serde(default)]
    batch: u32,
    #[serde(default)]
    independent: bool,
    body: String,
    spends: Vec<(String, u128)>,
    #[serde(default)]
    deferred_fee: u128,
    hold: u32,
    state: OldStepState,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum OldStepState {
    Planned,
    Held,
    Sent {
        stamp: Stamp,
    },
    Handed {
        stamp: Stamp,
    },
    Succeeded(Box<Receipt>),
    Failed {
        code: String,
        message: String,
        id: Option<TransactionId>,
    },
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Charge {
    hold: u32,
    id: String,
    copies_until: Option<Timestamp>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Asked {
    id: String,
    number: u32,
    asks: Vec<ApprovalReason>,
    effects: Json,
    expires_at: Timestamp,
    toolkit: String,
    decision: Option<String>,
    used: bool,
}

pub(super) fn upgrade(row: &CallRow) -> Result<Payment> {
    let old: Document = serde_json::from_str(&row.document)?;
    let payer: EntityId = row.scope.payer.parse()?;
    let (mut steps, mut bodies) = (Vec::new(), Vec::new());
    for step in &old.steps {
        let bytes = BASE64_STANDARD.decode(&step.body).ok();
        let body = bytes.and_then(|bytes| crate::wire::decode_whole(&bytes));
        let body: Body = body.ok_or_else(|| Error::msg("a step holds no transaction"))?;
        steps.push(step.upgrade(&body, payer, old.steps.len() > 1)?);
        bodies.push(body);
    }

    let is_done = !steps.is_empty() && steps.iter().all(Step::is_executed);
    // Format 1 did not record this. Of the built-in tools, only one that makes a file has more to do.
    let ends_with_file =
        (bodies.last()).is_some_and(|it| matches!(it.data, Some(Data::FileCreate(_))));
    let has_last_plan = !steps.is_empty()
        && !old.stopped_short
        && (old.result.is_some()
            || old.housekeeping
            || (!ends_with_file && tool_names::ALL.contains(&&*old.tool)));
    let phase = match (old.state, old.result.clone()) {
        (State::Succeeded, output) => Phase::Succeeded {
            output,
            answered: !old.undelivered,
        },
        (State::Failed, _) => Phase::Void(None),
        _ if is_done && has_last_plan => Phase::Succeeded {
            output: None,
            answered: false,
        },
        (State::Handed, Some(output)) => Phase::ReturnedUnsigned(output),
        (State::Running | State::Handed, _) => Phase::Active,
        (State::Open | State::Pending | State::Approved | State::Denied, _) => Phase::Stopped(None),
    };

    let kind = match (old.housekeeping, old.was_handed_out || old.caller.is_some()) {
        (true, _) if old.state == State::Handed => Kind::QueryPayment,
        (true, _) => Kind::Housekeeping,
        (false, true) => Kind::Unsigned,
        (false, false) => Kind::Signed,
    };
    let tool_state = json!({
        "normalised": old.normalised,
        "scheduling": old.scheduling,
        "caller": old.caller,
    });
    let intents = sameness::intents(
        &bodies,
        &transaction::effects(&old.effects),
        &[].into(),
        &[],
    );
    let request = Request {
        fingerprint: sameness::fingerprint(&old.tool, &old.params),
        intents,
        tool: old.tool,
        kind,
        owner: row.scope.payer.clone(),
        fee_payer: row.scope.payer.clone(),
        params: Json::of(&old.params)?,
        tool_state: Json::of(&tool_state)?,
        key: old.key,
        made_at: made_at(&row.id).map_or(old.moved_at, |it| it.min(old.moved_at)),
        ..Request::default()
    };
    // A sweep may have settled it since, with no caller told.
    let is_untold = matches!(old.state, State::Open | State::Running)
        && ((is_done && !old.stopped_short) || steps.iter().any(Step::is_in_flight));
    let fee = |charge: Charge| UnconfirmedFee {
        id: charge.id,
        hold: charge.hold,
        copies_until: charge.copies_until,
    };
    Ok(Payment {
        run: (phase != Phase::Active).into(),
        unknown_since: is_untold.then_some(old.moved_at),
        moved_at: old.moved_at,
        touched_at: old.moved_at,
        steps,
        has_last_plan,
        effects: old.effects,
        approval: (old.approval).map_or(Approval::None, |asked| asked.upgrade(old.state)),
        phase,
        holds: old.holds,
        fees_to_confirm: old.charges.into_iter().map(fee).collect(),
        unaudited: old.unaudited,
        was_returned: old.was_handed_out,
        ..Payment::new(request)
    })
}

/// A journal id begins with the time, in microseconds.
fn made_at(id: &str) -> Option<Timestamp> {
    Timestamp::from_microsecond(i64::from_str_radix(id.get(..13)?, 16).ok()?).ok()
}

impl OldStep {
    fn upgrade(&self, body: &Body, payer: EntityId, has_siblings: bool) -> Result<Step> {
        let in_flight = |stamp: &Stamp, custody| StepState::InFlight {
            id: stamp.id.to_string(),
            expires: envelope::expiry(stamp.id, body),
            custody,
        };
        let state = match &self.state {
            OldStepState::Planned => StepState::Planned,
            OldStepState::Held => StepState::Reserved,
            // Whoever gave it its id can no longer write to this store.
            OldStepState::Sent { stamp } => in_flight(stamp, Custody::Shared),
            OldStepState::Handed { stamp } => in_flight(stamp, Custody::External),
            OldStepState::Succeeded(receipt) => StepState::Executed {
                id: receipt.transaction_id.to_string(),
                receipt: Json::of(receipt)?,
            },
            OldStepState::Failed { code, message, id } => StepState::Failed {
                id: id.map(|id| id.to_string()),
                failure: transaction::failure(&Error::new(code.clone(), message)),
            },
        };
        let cost = |(measure, amount): &(String, u128)| match transaction::cost(measure, *amount) {
            cost if has_siblings && measure.starts_with(Measure::CUSTOM) => Cost {
                kept_if: KeptIf::Started,
                ..cost
            },
            cost => cost,
        };
        let effects = effects::of_body_alone(body, payer);
        let transaction = Transaction {
            costs: self.spends.iter().map(cost).collect(),
            deferred_fee: self.deferred_fee,
            watch: None,
            ..transaction::judged(body, &effects, self.independent)
        };
        Ok(Step {
            plan: self.batch,
            transaction: Arc::new(transaction),
            hold: self.hold,
            state,
            part_of: None,
        })
    }
}

impl Asked {
    fn upgrade(self, state: State) -> Approval {
        let stands = match state {
            _ if self.decision.as_deref() == Some("deny") => Approval::Denied,
            _ if self.used => Approval::Used,
            State::Pending => Approval::Waiting,
            State::Approved => Approval::Granted,
            _ => Approval::Expired,
        };
        stands(Arc::new(ApprovalRequest {
            id: self.id,
            number: self.number,
            reasons: self.asks,
            effects: self.effects,
            expires_at: self.expires_at,
            toolkit: self.toolkit,
            votes: Vec::new(),
        }))
    }
}
