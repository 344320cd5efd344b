//! Searching and checking the audit trail, at a cost that does not grow with its length.

use std::sync::Arc;

use axum::Json;
use axum::extract::{Query, State};
use hedera_agent_kit::jiff::Timestamp;
use hedera_agent_kit::store::{AuditEntry, AuditHead, AuditQuery, ChainState, verify_chain};
use hedera_agent_kit::{Address, ApprovalState, Effects, Names, TransactionId};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Console;
use super::api::Reply;
use crate::audit_entry::{Entry, detail, web_request};

const PAGE: usize = 50;
/// How many entries one request reads in a search for words, which no index covers.
const SCAN: u32 = 2_000;
/// A chain of up to this many entries is checked from its start each time.
const ALWAYS_CHECKED: u64 = 10_000;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Search {
    text: String,
    outcome: String,
    before: Option<u64>,
    /// Leaves out the queries that were answered.
    hide_queries: bool,
}

/// The newest entries that match, and where to go on from.
pub(super) async fn search(
    State(console): State<Arc<Console>>,
    Query(search): Query<Search>,
) -> Reply {
    let kit = console.records().await;
    let names = kit.context().names().clone();
    let transaction = search.text.trim().parse::<TransactionId>().ok();
    let words: Vec<_> = search
        .text
        .split_whitespace()
        .filter(|_| transaction.is_none())
        .map(str::to_lowercase)
        .collect();
    let limit = if words.is_empty() && !search.hide_queries {
        PAGE as u32 + 1
    } else {
        SCAN
    };
    let query = AuditQuery {
        ledger: Some(kit.ledger().await?),
        outcome: Some(search.outcome).filter(|outcome| !outcome.is_empty()),
        transaction_id: transaction.map(|id| id.to_string()),
        before: search.before,
        limit,
        ..AuditQuery::default()
    };
    let read = kit.store().audit(query).await?;
    let is_query =
        |it: &AuditEntry| it.record.outcome == "success" && it.record.transaction_ids.is_empty();
    let mut matches = (read.iter()).filter(|entry| {
        !(search.hide_queries && is_query(entry)) && mentions(entry, &words, &names)
    });
    let shown: Vec<_> = matches.by_ref().take(PAGE).collect();
    let next = match matches.next() {
        Some(_) => shown.last().copied(),
        None => read.last().filter(|_| read.len() == limit as usize),
    };
    let mut entries = Vec::new();
    for entry in shown {
        let detail = detail(entry);
        // What a request has come to is not in its own entry.
        let asked = detail["result"]["approvalId"]
            .as_str()
            .filter(|_| entry.record.outcome == "pending");
        let state = match asked {
            Some(id) => Some(
                kit.approval(id)
                    .await
                    .map_or(ApprovalState::Expired, |it| it.state),
            ),
            None => None,
        };
        let effects = Effects::deserialize(&detail["effects"])
            .ok()
            .filter(|it| it.transactions() > 0);
        entries.push(json!({
            "entry": Entry::new(entry),
            "total": effects.as_ref().filter(|it| it.items().len() > 1).map(|it| names.label(&it.total_in_words())),
            "summary": effects.iter().flat_map(Effects::in_words).map(|line| names.label(&line)).collect::<Vec<_>>(),
            "memos": memos(&detail["params"]),
            "request": web_request(&entry.record.tool, &detail["params"]),
            "approvalState": state,
        }));
    }
    Ok(Json(
        json!({ "entries": entries, "next": next.map(|entry| entry.sequence) }),
    ))
}

/// Whether each word is in a field that a person would search by. The rest of an entry has the
/// same words for every call.
fn mentions(entry: &AuditEntry, words: &[String], names: &Names) -> bool {
    if words.is_empty() {
        return true;
    }
    let (record, detail) = (&entry.record, detail(entry));
    let (result, effects) = (&detail["result"], &detail["effects"]);
    let own = [
        &detail["idempotencyKey"],
        &detail["approvalId"],
        &detail["by"],
    ];
    let of_result = ["approvalId", "journalId", "policyName", "errorCode"].map(|key| &result[key]);
    let items = effects["items"].as_array().into_iter().flatten();
    let parties = items.flat_map(|item| ["to", "asset", "subject"].map(|key| &item[key]));
    let name = |party: &Value| {
        let address: Address = party.as_str()?.parse().ok()?;
        (names.of_account(address)).or_else(|| names.of_token(address.id()?))
    };
    let named = parties.clone().filter_map(name);
    let texts = own
        .into_iter()
        .chain(of_result)
        .chain(parties)
        .filter_map(Value::as_str);
    let columns = [&record.agent, &record.tool, &record.outcome]
        .into_iter()
        .chain(&record.transaction_ids);
    let fields: Vec<_> = texts
        .chain(named)
        .chain(columns.map(String::as_str))
        .chain(memos(&detail["params"]))
        .chain(detail["params"]["url"].as_str())
        .map(str::to_lowercase)
        .collect();
    // An id must match whole, or 0.0.100 would find 0.0.1003, and 42 every other transaction id.
    let is_id = |text: &str| text.starts_with("0.0.");
    let has = |field: &String, word: &String| match is_id(field) && !field.contains(' ') {
        true => field == word,
        false => field.contains(word),
    };
    words
        .iter()
        .all(|word| fields.iter().any(|field| has(field, word)))
}

/// Every parameter that is named as a memo, at any depth.
fn memos(params: &Value) -> Vec<&str> {
    match params {
        Value::Array(all) => all.iter().flat_map(memos).collect(),
        Value::Object(all) => (all.iter())
            .flat_map(|(name, value)| match value.as_str() {
                Some(memo) if name.to_lowercase().ends_with("memo") && !memo.is_empty() => {
                    vec![memo]
                }
                _ => memos(value),
            })
            .collect(),
        _ => Vec::new(),
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Check {
    whole: bool,
}

/// How far the audit chain has been checked, and when that began from its first entry.
#[derive(Default)]
pub(super) struct Checked {
    head: AuditHead,
    from_start_at: Timestamp,
}

/// Checks the whole chain, or of a long one only the entries that are new since the last check.
pub(super) async fn chain(
    State(console): State<Arc<Console>>,
    Query(check): Query<Check>,
) -> Reply {
    let (mut checked, now) = (console.checked.lock().await, Timestamp::now());
    if check.whole || checked.head.sequence <= ALWAYS_CHECKED {
        *checked = Checked {
            head: AuditHead::default(),
            from_start_at: now,
        };
    }
    let (records, from) = (console.records().await, checked.head.sequence + 1);
    Ok(Json(
        match verify_chain(records.store().as_ref(), checked.head.clone()).await? {
            ChainState::Intact(head) => {
                let answer = json!({ "intact": true, "entries": head.sequence, "hash": head.hash, "from": from, "at": now, "earlierAt": checked.from_start_at });
                checked.head = head;
                answer
            }
            ChainState::Broken { sequence, problem } => {
                json!({ "intact": false, "problem": format!("Entry {sequence} {problem}.") })
            }
        },
    ))
}
