//! Searching and checking the audit trail, at a cost that does not grow with its length.

use std::sync::Arc;

use axum::Json;
use axum::extract::{Query, State};
use hedera_agent_kit::store::{AuditEntry, AuditHead, AuditQuery, ChainState, verify_chain};
use hedera_agent_kit::{Effects, TransactionId};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Console;
use super::api::Reply;
use crate::audit_entry::Entry;

const PAGE: usize = 50;
/// How many entries one request reads in a search for words, which no index covers.
const SCAN: u32 = 2_000;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Search {
    text: String,
    outcome: String,
    before: Option<u64>,
}

/// The newest entries that match, and where to go on from.
pub(super) async fn search(
    State(console): State<Arc<Console>>,
    Query(search): Query<Search>,
) -> Reply {
    let kit = console.agents.records();
    let transaction = search.text.trim().parse::<TransactionId>().ok();
    let words: Vec<_> = search
        .text
        .split_whitespace()
        .filter(|_| transaction.is_none())
        .map(str::to_lowercase)
        .collect();
    let limit = if words.is_empty() {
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
    let mut matches = read.iter().filter(|entry| mentions(entry, &words));
    let shown: Vec<_> = matches.by_ref().take(PAGE).collect();
    let next = match matches.next() {
        Some(_) => shown.last().copied(),
        None => read.last().filter(|_| read.len() == limit as usize),
    };
    let entries: Vec<_> = shown
        .into_iter()
        .map(|entry| json!({ "entry": Entry::new(entry), "summary": summary(entry) }))
        .collect();
    Ok(Json(
        json!({ "entries": entries, "next": next.map(|entry| entry.sequence) }),
    ))
}

fn mentions(entry: &AuditEntry, words: &[String]) -> bool {
    let record = &entry.record;
    let text = || {
        format!(
            "{} {} {} {} {}",
            record.agent,
            record.tool,
            record.outcome,
            record.transaction_ids.join(" "),
            record.detail
        )
        .to_lowercase()
    };
    words.is_empty()
        || Some(text()).is_some_and(|text| words.iter().all(|word| text.contains(word)))
}

fn summary(entry: &AuditEntry) -> Vec<String> {
    let detail = serde_json::from_str::<Value>(&entry.record.detail).unwrap_or_default();
    let effects = detail
        .get("effects")
        .and_then(|effects| Effects::deserialize(effects).ok());
    effects
        .map(|effects| effects.in_words())
        .unwrap_or_default()
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Check {
    whole: bool,
}

/// Checks the entries that are new since the last check, or all of them again.
pub(super) async fn chain(
    State(console): State<Arc<Console>>,
    Query(check): Query<Check>,
) -> Reply {
    let mut verified = console.verified.lock().await;
    if check.whole {
        *verified = AuditHead::default();
    }
    Ok(Json(
        match verify_chain(console.agents.records().store().as_ref(), verified.clone()).await? {
            ChainState::Intact(head) => {
                *verified = head;
                json!({ "intact": true, "entries": verified.sequence, "hash": verified.hash })
            }
            ChainState::Broken { sequence, problem } => {
                json!({ "intact": false, "problem": format!("Entry {sequence} {problem}.") })
            }
        },
    ))
}
