//! Values as SQL literals, in the form that the store's functions take.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use hak_types::store::{
    AuditRecord, CallRow, Change, Meter, RecipientLimits, Recipients, Scope, Spend, TagQuery,
};
use jiff::Timestamp;
use postgres_protocol::escape::escape_literal;
use serde_json::{Map, Value, json};

use crate::columns::{micros, signed};

/// The time by which windows are measured.
#[derive(Clone, Copy)]
pub(super) enum Now {
    /// By a test's clock, which the server goes by too.
    Exactly(Timestamp),
    /// A guess at the server's clock. The server refuses it if it is in another calendar period.
    About(Timestamp),
}

/// PostgreSQL's text cannot hold U+0000, which a model can put in a key or a tool's name. This
/// escape keeps the order of strings.
fn escape(text: &str) -> String {
    text.replace('\u{1}', "\u{1}\u{2}")
        .replace('\0', "\u{1}\u{1}")
}

pub(super) fn unescape(text: &str) -> String {
    text.replace("\u{1}\u{1}", "\0")
        .replace("\u{1}\u{2}", "\u{1}")
}

/// A quoted string. Every text in a statement passes through this or [`json_literal`].
pub(super) fn literal(text: &str) -> String {
    escape_literal(&escape(text))
}

fn json_literal(mut value: Value) -> String {
    fn escape_values(value: &mut Value) {
        match value {
            Value::String(text) if text.contains(['\0', '\u{1}']) => *text = escape(text),
            Value::Array(items) => items.iter_mut().for_each(escape_values),
            Value::Object(fields) => fields.values_mut().for_each(escape_values),
            _ => {}
        }
    }
    escape_values(&mut value);
    escape_literal(&value.to_string())
}

/// Each ledger and payer that a change reads or writes.
pub(super) fn payers(change: &Change) -> BTreeSet<(&str, &str)> {
    let calls = change.call.iter().map(|call| &call.scope);
    let scopes = calls.chain(change.spends.iter().map(|spend| &spend.scope));
    let meters = change.limits.iter().map(|(meter, _)| &**meter);
    let meters = meters.chain(change.recipient_limits.iter().map(|it| &it.meter));
    scopes
        .map(|scope| (&*scope.ledger, &*scope.payer))
        .chain(meters.map(|meter| (&*meter.ledger, &*meter.payer)))
        .collect()
}

/// The last argument of `hak_commit`.
pub(super) fn batch(changes: &[&Change], now: Now) -> String {
    json_literal(json!({
        "payers": changes.iter().flat_map(|it| payers(it)).collect::<BTreeSet<_>>(),
        "changes": changes.iter().map(|it| change(it, now)).collect::<Value>(),
        "test_time": match now {
            Now::Exactly(time) => Some(micros(time)),
            Now::About(_) => None,
        },
    }))
}

/// The arguments of `hak_usage`.
pub(super) fn usage_arguments(of: &Meter, now: Now) -> String {
    format!("{}, hak_now()", json_literal(meter(of, now)))
}

/// The arguments of `hak_shares`.
pub(super) fn shares_arguments(of: &Meter, wanted: &Recipients, now: Now) -> String {
    let wanted = json_literal(recipients(wanted));
    format!("{}, {wanted}", usage_arguments(of, now))
}

/// The first two arguments of `hak_holders`.
pub(super) fn holders_arguments(scope: &Scope, tags: &[TagQuery]) -> String {
    let scope = json!({ "ledger": scope.ledger, "payer": scope.payer, "agent": scope.agent });
    format!("{}, {}", json_literal(scope), json_literal(queries(tags)))
}

fn change(change: &Change, now: Now) -> Value {
    let limit = |(of, limit): &(Arc<Meter>, u128)| json!({ "meter": meter(of, now), "limit": limit.to_string() });
    // Both are maps, so that the last of two values for one name is kept.
    let notes: BTreeMap<_, _> = change.notes.iter().cloned().collect();
    let tags: Map<_, _> = (change.tags.iter())
        .map(|(tag, time)| (escape(tag), time.map(Timestamp::as_microsecond).into()))
        .collect();
    json!({
        "call": change.call.as_ref().map(call),
        "tags": tags,
        "unless_held": queries(&change.unless_held),
        "except": change.except,
        "transaction_ids": change.transaction_ids,
        "spends": change.spends.iter().map(spend).collect::<Value>(),
        "limits": change.limits.iter().map(limit).collect::<Value>(),
        "recipient_limits": change.recipient_limits.iter().map(|it| recipient_limits(it, now)).collect::<Value>(),
        "audit": change.audit.as_ref().map(audit),
        "notes": Vec::from_iter(notes),
    })
}

fn recipient_limits(each: &RecipientLimits, now: Now) -> Value {
    let limits = each.limits.iter();
    json!({
        "meter": meter(&each.meter, now),
        "recipients": recipients(&each.recipients()),
        "limits": limits.map(|(names, most)| json!([names, most.to_string()])).collect::<Value>(),
    })
}

fn recipients(wanted: &Recipients) -> Value {
    match wanted {
        Recipients::Named(names) => json!({ "named": names }),
        Recipients::Between(first, end) => json!({ "from": first, "before": end }),
    }
}

fn queries(tags: &[TagQuery]) -> Value {
    tags.iter()
        .map(|(tag, since)| json!([tag, since.as_microsecond()]))
        .collect()
}

fn call(call: &CallRow) -> Value {
    json!({
        "id": call.id,
        "version": signed(call.version),
        "ledger": call.scope.ledger,
        "payer": call.scope.payer,
        "agent": call.scope.agent,
        "queue": call.queue,
        "document": call.document,
    })
}

fn spend(spend: &Spend) -> Value {
    json!({
        "id": spend.id,
        "ledger": spend.scope.ledger,
        "payer": spend.scope.payer,
        "agent": spend.scope.agent,
        "tool": *spend.tool,
        "measure": *spend.measure,
        "recipient": spend.recipient,
        "amount": spend.amount.to_string(),
        "held": spend.held,
    })
}

/// The server measures a rolling window back from its own clock. Time zones are known only here,
/// so it is told where a calendar window starts and ends, and checks that its clock is between.
fn meter(meter: &Meter, now: Now) -> Value {
    let window = &meter.window;
    let (start, end, length) = match (now, window.length()) {
        (Now::Exactly(now), _) => (Some(window.start(now)), None, None),
        (Now::About(now), None) => (Some(window.start(now)), window.ages_out(now), None),
        (Now::About(_), Some(length)) => (None, None, Some(length.as_nanos().div_ceil(1000))),
    };
    json!({
        "ledger": meter.ledger,
        "payer": meter.payer,
        "agent": meter.agent,
        "tools": meter.tools,
        "measures": meter.measures,
        "start": start.map(micros),
        "end": end.map(micros),
        "length": length.map(|length| i64::try_from(length).unwrap_or(i64::MAX)),
    })
}

fn audit(record: &AuditRecord) -> Value {
    json!({
        "ledger": record.ledger,
        "agent": record.agent,
        "tool": record.tool,
        "outcome": record.outcome,
        "transaction_ids": record.transaction_ids,
        "detail": record.detail,
        "hashed_bytes": hex::encode(record.hashed_bytes()),
    })
}
