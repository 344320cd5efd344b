//! The cap on what the audit trail stores of a call that sent nothing, so that an agent cannot
//! fill the disk with refusals.

use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

/// The most bytes of [`AuditRecord::detail`](crate::store::AuditRecord::detail).
const MAX_BYTES: usize = 8 * 1024;
const KEPT_CHARACTERS: usize = 300;
const KEPT_ENTRIES: usize = 10;

/// `detail`, with long texts and lists cut if it is over the cap. The key `truncated` then gives
/// the size of the whole, and a digest of the parameters.
pub(super) fn shortened(detail: String) -> String {
    if detail.len() <= MAX_BYTES {
        return detail;
    }
    let mut fields: Map<String, Value> = serde_json::from_str(&detail).unwrap_or_default();
    let params = fields.get("params").map(Value::to_string);
    let digest = hex::encode(Sha256::digest(params.unwrap_or_default()));
    for (key, value) in &mut fields {
        // Part of a list of Effects would understate them, so they stay whole or go.
        if key != "effects" {
            cut(value);
        }
    }
    let note = json!({ "bytes": detail.len(), "paramsSha256": digest });
    fields.insert("truncated".to_owned(), note);
    loop {
        let text = serde_json::to_string(&fields).unwrap_or_default();
        let largest = (fields.iter()).max_by_key(|(_, value)| value.to_string().len());
        match largest.map(|(key, _)| key.clone()) {
            Some(key) if text.len() > MAX_BYTES => drop(fields.shift_remove(&key)),
            _ => return text,
        }
    }
}

fn cut(value: &mut Value) {
    match value {
        Value::String(text) => {
            if let Some((end, _)) = text.char_indices().nth(KEPT_CHARACTERS) {
                text.replace_range(end.., "…");
            }
        }
        Value::Array(entries) => {
            entries.truncate(KEPT_ENTRIES);
            entries.iter_mut().for_each(cut);
        }
        Value::Object(fields) => fields.values_mut().for_each(cut),
        _ => {}
    }
}
