//! How the mirror node spells values.

use base64::prelude::{BASE64_STANDARD, Engine};
use prost::Message;
use serde_json::{Value, json};

use crate::ledger::ids::{EntityId, Num};
use crate::ledger::keys::{self, Scheme};
use crate::ledger::time::{Nanos, timestamp};
use crate::pb;

/// `null` for none, and for 0.0.0.
pub(crate) fn entity(num: impl Into<Option<Num>>) -> Value {
    num.into()
        .filter(|num| *num != 0)
        .map(|num| format!("0.0.{num}"))
        .into()
}

pub(crate) fn id(id: &impl EntityId) -> Value {
    entity(id.num())
}

pub(crate) fn time(time: Nanos) -> String {
    let pb::Timestamp { seconds, nanos } = timestamp(time);
    format!("{seconds}.{nanos:09}")
}

/// A range of time that has not ended.
pub(crate) fn since(from: Nanos) -> Value {
    json!({ "from": time(from), "to": null })
}

pub(crate) fn base64(bytes: impl AsRef<[u8]>) -> String {
    BASE64_STANDARD.encode(bytes)
}

pub(crate) fn hex(bytes: impl AsRef<[u8]>) -> String {
    format!("0x{}", hex::encode(bytes))
}

pub(crate) fn key(key: &Option<pb::Key>) -> Value {
    let Some(key) = key else { return Value::Null };
    let (kind, bytes) = match keys::primitive(key) {
        Some((Scheme::Ed25519, bytes)) => ("ED25519", bytes.to_vec()),
        Some((Scheme::Ecdsa, bytes)) => ("ECDSA_SECP256K1", bytes.to_vec()),
        None => ("ProtobufEncoded", key.encode_to_vec()),
    };
    json!({ "_type": kind, "key": hex::encode(bytes) })
}

/// As `0.0.5-seconds-nanos`.
pub(crate) fn transaction_id(id: &Option<pb::TransactionId>) -> Value {
    let spell = |id: &pb::TransactionId| {
        let start = id.transaction_valid_start?;
        Some(format!(
            "0.0.{}-{}-{:09}",
            id.account_id.num()?,
            start.seconds,
            start.nanos
        ))
    };
    id.as_ref().and_then(spell).into()
}
