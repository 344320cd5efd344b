//! Transactions, receipts and failures to and from the opaque form in which the machine holds them.

use std::collections::BTreeMap;

use base64::prelude::*;
use hak_payment::{Cost, Failure, KeptIf, Payment, Row, Step, StepState, Transaction};
use prost::Message;

use super::{contract_calls, sameness};
use crate::effects::{Asset, EffectKind, Effects, Measure, allowances};
use crate::wire::Body;
use crate::wire::envelope::{self, Stamp};
use crate::{Error, Receipt, Result, TransactionId, codes};

/// The codes that say nothing against a call itself, so that it may pass when it is tried again.
const PASSING: [&str; 17] = [
    codes::SELLER_UNAVAILABLE,
    codes::PAUSED,
    codes::MIRROR_UNAVAILABLE,
    codes::NETWORK_UNREACHABLE,
    codes::STORE_UNAVAILABLE,
    codes::NOT_EXECUTED,
    codes::SIGNER_FAILED,
    codes::STRATEGY_FAILED,
    codes::CANCELLED,
    codes::INVALID_CONFIG,
    "BUSY",
    "WAITING_FOR_LEDGER_ID",
    "CREATING_SYSTEM_ENTITIES",
    "PLATFORM_NOT_ACTIVE",
    "PLATFORM_TRANSACTION_NOT_CREATED",
    "INVALID_NODE_ACCOUNT",
    "DUPLICATE_TRANSACTION",
];

/// `body` as it is judged, with no costs yet.
pub(crate) fn judged(body: &Body, effects: &Effects, independent: bool) -> Transaction {
    let bytes = body.encode_to_vec();
    Transaction {
        body: BASE64_STANDARD.encode(&bytes),
        digest: envelope::digest(&bytes),
        repriced_from: None,
        has_fixed_fee: false,
        independent,
        gives_away: sameness::gives_away(effects),
        is_plain: false,
        is_preparation: false,
        rows: sameness::rows(effects),
        allowances: allowances::settings(body, effects),
        targets: contract_calls::targets(body, effects),
        watch: contract_calls::watch(body, effects),
        costs: Vec::new(),
        deferred_fee: effects.deferred_fee(),
        offer: None,
    }
}

/// What budgets count for one transaction. An outflow is split by recipient, and what is left of
/// it, such as custom fees, has none.
pub(crate) fn costs(effects: &Effects) -> Vec<Cost> {
    let mut shares = BTreeMap::<_, u128>::new();
    for (effect, to, asset, units) in effects.payments().filter(|it| it.2 != Asset::NewToken) {
        let measure = match effect.kind {
            EffectKind::CustomFee => format!("{}{asset}", Measure::COLLECTED),
            _ => Measure::Outflow(asset).to_string(),
        };
        let share = shares.entry((measure, sameness::name_of(to))).or_default();
        *share = share.saturating_add(units);
    }
    for (to, asset, units) in effects.outputs_to_others() {
        let measure = format!("{}{asset}", Measure::COLLECTED);
        let share = shares.entry((measure, sameness::name_of(to))).or_default();
        *share = share.saturating_add(units);
    }
    let named = shares.into_iter().map(|((measure, to), amount)| Cost {
        recipient: Some(to),
        ..cost(&measure, amount)
    });
    let mut costs: Vec<_> = named.collect();
    for (measure, whole) in (effects.spends().into_iter()).chain([(Measure::Transactions, 1)]) {
        let measure = measure.to_string();
        let rest = whole.saturating_sub(total(&costs, |it| it == measure));
        costs.extend((rest > 0).then(|| cost(&measure, rest)));
    }
    costs
}

/// A cost with no recipient.
pub(crate) fn cost(measure: &str, amount: u128) -> Cost {
    let kept_if = match measure {
        Measure::FEES | Measure::HOUSEKEEPING | Measure::TRANSACTIONS => KeptIf::Charged,
        _ => KeptIf::Executed,
    };
    Cost {
        measure: measure.to_owned(),
        recipient: None,
        amount,
        kept_if,
    }
}

/// The sum of those of `costs` whose measure `is_counted`.
pub(crate) fn total<'a>(
    costs: impl IntoIterator<Item = &'a Cost>,
    is_counted: impl Fn(&str) -> bool,
) -> u128 {
    let counted = costs.into_iter().filter(|cost| is_counted(&cost.measure));
    counted.fold(0, |sum, cost| sum.saturating_add(cost.amount))
}

pub(crate) fn body(transaction: &Transaction) -> Result<Body> {
    let bytes = BASE64_STANDARD.decode(&transaction.body).ok();
    (bytes.and_then(|bytes| crate::wire::decode_whole(&bytes))).ok_or_else(damaged)
}

pub(crate) fn bodies<'a>(steps: impl IntoIterator<Item = &'a Step>) -> Result<Vec<Body>> {
    (steps.into_iter().map(|step| body(&step.transaction))).collect()
}

/// The body of the step at `index`, and what is added to it when it is signed.
pub(crate) fn stamped(payment: &Payment, index: usize) -> Result<(Body, Stamp)> {
    let step = payment.steps.get(index).ok_or_else(damaged)?;
    let body = body(&step.transaction)?;
    let first = index.checked_sub(envelope::earlier_chunks(&body));
    let first = first.filter(|first| *first != index);
    let stamp = Stamp {
        id: id(step).ok_or_else(damaged)?,
        first_chunk: first.and_then(|first| id(payment.steps.get(first)?)),
    };
    Ok((body, stamp))
}

pub(crate) fn id(step: &Step) -> Option<TransactionId> {
    step.id()?.parse().ok()
}

/// The other id under which a strategy says that it sent `step`.
pub(crate) fn named(payment: &Payment, step: &Step) -> Option<TransactionId> {
    payment.named.get(step.id()?)?.parse().ok()
}

pub(crate) fn receipt(step: &Step) -> Option<Receipt> {
    match &step.state {
        StepState::Executed { receipt, .. } => receipt.parse().ok(),
        _ => None,
    }
}

/// The Effects of a whole call. Those of a large call that sent nothing are not kept.
pub(crate) fn effects(json: &hak_payment::Json) -> Effects {
    json.parse().unwrap_or_default()
}

/// A row's amount in display units, if `effects` know its asset's decimals.
pub(crate) fn row_amount(row: &Row, effects: &Effects) -> String {
    let asset = row.asset.parse().ok();
    let shown = asset.and_then(|asset| effects.display_amount(asset, row.amount));
    shown.map_or_else(|| row.amount.to_string(), |amount| amount.to_string())
}

/// Such as `5 HBAR to 0.0.1003`.
pub(crate) fn row_in_words(row: &Row, effects: &Effects) -> String {
    let of = if row.asset == "HBAR" { "" } else { "of " };
    format!(
        "{} {of}{} to {}",
        row_amount(row, effects),
        row.asset,
        row.to
    )
}

/// A policy that could not judge names the failure behind that as its `cause`.
pub(crate) fn failure(error: &Error) -> Failure {
    let cause = error.details().get("cause").and_then(|it| it.as_str());
    Failure {
        code: error.code().to_owned(),
        message: error.message().to_owned(),
        is_passing: PASSING.contains(&cause.unwrap_or(error.code())),
    }
}

pub(crate) fn error(failure: &Failure) -> Error {
    Error::new(failure.code.clone(), &failure.message)
}

/// The ids of the transactions whose outcomes are not known.
pub(crate) fn in_flight(payment: &Payment) -> Vec<TransactionId> {
    let is_open = |step: &&Step| matches!(step.state, StepState::InFlight { .. });
    payment
        .steps
        .iter()
        .filter(is_open)
        .filter_map(id)
        .collect()
}

fn damaged() -> Error {
    let message = "a transaction in the journal is damaged";
    Error::new(codes::STORE_UNAVAILABLE, message)
}
