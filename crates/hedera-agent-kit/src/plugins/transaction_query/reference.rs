//! The names under which wallets, SDKs and explorers show a transaction.

use base64::prelude::*;
use hak_core::text::quote;
use hak_core::{Context, Error, Result, TransactionId, codes};
use serde_json::Value;

use crate::plugins::reading::{Moment, lacks};

const FIELD: &str = "transactionId";

/// The id of the transaction that `text` names, and the nonce if `text` has one.
pub(super) async fn resolve(text: &str, cx: &Context) -> Result<(TransactionId, Option<u16>)> {
    if let Some(id) = written_id(text, cx)? {
        return Ok(id);
    }
    let missing = || not_shown("transaction with that hash or consensus time");
    let at = |time: Moment| format!("/api/v1/transactions?timestamp={}", time.to_ledger());
    let path = match (hash(text), Moment::try_from(text.to_owned())) {
        (Some(hash), _) if hash.len() == 48 => {
            format!("/api/v1/transactions/{}", hex::encode(hash))
        }
        // The EVM's tools know a contract call by a shorter hash.
        (Some(hash), _) => {
            let path = format!("/api/v1/contracts/results/0x{}", hex::encode(hash));
            let result = cx.mirror().get::<Value>(&path).await?.ok_or_else(missing)?;
            let time = result["timestamp"].as_str().and_then(Moment::from_ledger);
            at(time.ok_or_else(|| lacks("timestamp"))?)
        }
        (None, Ok(time)) => at(time),
        (None, Err(_)) => {
            let problem = format!(
                "{} is not a transaction id, hash or consensus time; write an id like 0.0.1234@1700000000.000000001",
                quote(text)
            );
            return Err(Error::invalid_param(FIELD, problem));
        }
    };
    let found = cx.mirror().get::<Value>(&path).await?.unwrap_or_default();
    let id = found["transactions"][0]["transaction_id"]
        .as_str()
        .ok_or_else(missing)?;
    Ok((id.parse().map_err(|_| lacks("transaction_id"))?, None))
}

pub(super) fn not_shown(what: &str) -> Error {
    let message = format!(
        "the mirror node has no {what}; check every digit. A transaction sent in the last three minutes may still appear, so do not send it again because of this answer"
    );
    Error::new(codes::NOT_FOUND, message)
}

/// The SDKs may give the payer a checksum, and add `?scheduled` and `/nonce`.
fn written_id(text: &str, cx: &Context) -> Result<Option<(TransactionId, Option<u16>)>> {
    let text = text.replace("?scheduled", "");
    let (id, nonce) = match text.rsplit_once('/').map(|(id, nonce)| (id, nonce.parse())) {
        Some((id, Ok(nonce))) => (id, Some(nonce)),
        _ => (text.as_str(), None),
    };
    let id = match id.split_once('@') {
        Some((payer, start)) => {
            let payer = cx
                .network()
                .parse_id(payer)
                .map_err(|error| error.for_param(FIELD))?;
            format!("{payer}@{start}")
        }
        None => id.to_owned(),
    };
    Ok(id.parse().ok().map(|id| (id, nonce)))
}

/// Hedera's 48 bytes in hex or base64, or the EVM's 32 in hex.
fn hash(text: &str) -> Option<Vec<u8>> {
    match alloy_primitives::hex::decode(text.to_ascii_lowercase()) {
        Ok(bytes) => Some(bytes).filter(|bytes| matches!(bytes.len(), 32 | 48)),
        Err(_) => {
            let bytes = BASE64_STANDARD
                .decode(text)
                .or_else(|_| BASE64_URL_SAFE.decode(text));
            bytes.ok().filter(|bytes| bytes.len() == 48)
        }
    }
}
