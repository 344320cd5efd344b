//! Values as the functions in schema.sql take them.

use std::sync::Arc;

use hak_core::jiff::Timestamp;
use hak_core::store::{AuditEntry, CallRow, Change, Meter, Spend};
use serde_json::{Value, json};

use crate::columns::{micros, signed};

/// PostgreSQL's text cannot hold U+0000, which a model can put in a key or a tool's name. This
/// escape keeps the order of strings.
pub(super) fn escape(text: &str) -> String {
    text.replace('\u{1}', "\u{1}\u{2}")
        .replace('\0', "\u{1}\u{1}")
}

pub(super) fn unescape(text: String) -> String {
    if !text.contains('\u{1}') {
        return text;
    }
    text.replace("\u{1}\u{1}", "\0")
        .replace("\u{1}\u{2}", "\u{1}")
}

/// JSON text with every string in it escaped.
pub(super) fn to_text(mut value: Value) -> String {
    fn walk(value: &mut Value) {
        match value {
            Value::String(text) if text.contains('\0') || text.contains('\u{1}') => {
                *text = escape(text)
            }
            Value::Array(items) => items.iter_mut().for_each(walk),
            Value::Object(fields) => fields.values_mut().for_each(walk),
            _ => {}
        }
    }
    walk(&mut value);
    value.to_string()
}

pub(super) fn change(change: &Change, now: Timestamp) -> Value {
    let limit = |(of, limit): &(Arc<Meter>, u128)| json!({ "meter": meter(of, now), "limit": limit.to_string() });
    json!({
        "call": change.call.as_ref().map(call),
        "transaction_ids": change.transaction_ids,
        "spends": change.spends.iter().map(spend).collect::<Value>(),
        "limits": change.limits.iter().map(limit).collect::<Value>(),
        "notes": change.notes,
    })
}

fn call(call: &CallRow) -> Value {
    json!({
        "id": call.id,
        "version": signed(call.version),
        "ledger": call.scope.ledger,
        "payer": call.scope.payer,
        "agent": call.scope.agent,
        "key": call.key,
        "fingerprint": call.fingerprint,
        "matchable": call.matchable,
        "owner": call.owner,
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
        "tool": spend.tool,
        "measure": spend.measure,
        "amount": spend.amount.to_string(),
        "held": spend.held,
    })
}

pub(super) fn meter(meter: &Meter, now: Timestamp) -> Value {
    json!({
        "ledger": meter.ledger,
        "payer": meter.payer,
        "agent": meter.agent,
        "tools": meter.tools,
        "measures": meter.measures,
        "start": micros(meter.window.start(now)),
    })
}

pub(super) fn entry(
    AuditEntry {
        sequence,
        at,
        record,
        hash,
    }: AuditEntry,
) -> Value {
    json!({
        "sequence": signed(sequence),
        "at": at.as_microsecond(),
        "ledger": record.ledger,
        "agent": record.agent,
        "tool": record.tool,
        "outcome": record.outcome,
        "transaction_ids": record.transaction_ids,
        "detail": record.detail,
        "hash": hash,
    })
}
