//! Anchors: the head of the audit chain, published where whoever holds the store cannot rewrite it.

use std::time::Duration;

use hak_core::store::{AuditQuery, ChainState, Store, verify_chain};
use hak_core::{
    EntityId, Finished, Hook, Housekeeping, Network, Result, RuleInfo, ToolKind, async_trait,
};
use jiff::Timestamp;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::publishing::{lost, message};
use crate::plugins::reading::pages::{List, PAGE_ROWS};
use crate::plugins::reading::words::decoded;
use crate::plugins::reading::{entity, not_found};

/// Databases number entries with signed 64-bit integers.
const LAST_SEQUENCE: u64 = i64::MAX.unsigned_abs();

#[derive(Serialize, Deserialize)]
#[serde(tag = "type")]
enum Anchor {
    #[serde(rename = "hak-audit-anchor/1")]
    V1 { sequence: u64, hash: String },
}

/// Publishes the sequence number and hash of the audit trail's last entry after each call of a
/// transaction tool. That covers every entry before it, and discloses none. Give each store a
/// topic of its own.
#[derive(Debug)]
pub struct AnchorHook {
    topic: EntityId,
    interval: Duration,
    last: Mutex<Option<Timestamp>>,
}

impl AnchorHook {
    /// Anchors to `topic`, which the operator must be able to write to.
    pub fn new(topic: EntityId) -> Self {
        Self {
            topic,
            interval: Duration::ZERO,
            last: Mutex::new(None),
        }
    }

    /// Skips an anchor this soon after the last, to save a busy agent's fees and time. The
    /// entries since then are covered only by the next.
    #[must_use]
    pub fn at_most_every(self, interval: Duration) -> Self {
        Self { interval, ..self }
    }

    /// Anchors the head now, and gives its sequence number. An empty trail has none, and gives 0.
    pub async fn anchor(&self, housekeeping: &Housekeeping) -> Result<u64> {
        let head = housekeeping.store().audit_head().await?;
        if head.sequence > 0 {
            let anchor = serde_json::to_string(&Anchor::V1 {
                sequence: head.sequence,
                hash: head.hash,
            })?;
            housekeeping.submit(message(self.topic, anchor)?).await?;
        }
        Ok(head.sequence)
    }

    fn take_turn(&self, now: Timestamp) -> bool {
        let mut last = self.last.lock();
        let is_due =
            last.is_none_or(|last| now.duration_since(last).unsigned_abs() >= self.interval);
        if is_due {
            *last = Some(now);
        }
        is_due
    }
}

#[async_trait]
impl Hook for AnchorHook {
    fn info(&self) -> RuleInfo {
        RuleInfo::new(
            "Audit Anchor Hook",
            format!("Anchors the audit trail to topic {}.", self.topic),
        )
    }

    async fn on_finish(&self, call: &Finished<'_>) -> Result<()> {
        if call.kind != ToolKind::Transaction || !self.take_turn(call.context.now()) {
            return Ok(());
        }
        let anchored = match self.anchor(call.housekeeping).await {
            Ok(0) => Err(hak_core::Error::config(
                "there is no audit trail; give the toolkit a store",
            )),
            anchored => anchored.map(drop),
        };
        anchored.map_err(|error| {
            *self.last.lock() = None;
            lost("audit anchor", self.topic, error)
        })
    }
}

/// What [`verify_anchors`] found.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct AnchorReport {
    /// The chain's head, or the first entry that is not as it was written or anchored.
    pub state: ChainState,
    /// How many anchors the store agrees with.
    pub anchors: u64,
    /// The last entry that one of them covers. Later ones rest on the chain alone.
    pub anchored_through: u64,
}

/// Checks the store's chain as [`verify_chain`] does, and then against every anchor on `topic`,
/// which shows a chain that was rewritten or cut short.
///
/// Anyone can write to a topic that has no submit key, so there only the anchors that `writers`
/// paid for count; with no `writers`, all do.
pub async fn verify_anchors(
    store: &dyn Store,
    network: &Network,
    topic: EntityId,
    writers: &[EntityId],
) -> Result<AnchorReport> {
    let mut report = AnchorReport {
        state: verify_chain(store, Default::default()).await?,
        anchors: 0,
        anchored_through: 0,
    };
    if !matches!(report.state, ChainState::Intact(_)) {
        return Ok(report);
    }
    let path = format!("/api/v1/topics/{topic}");
    let info = network
        .mirror()
        .get::<Value>(&path)
        .await?
        .ok_or_else(|| not_found("topic", topic))?;
    let counts_all = writers.is_empty() || !info["submit_key"].is_null();

    let mut messages = List::new(format!("{path}/messages"), "messages").filter("order", ["asc"]);
    while let Some(page) = messages.next(network.mirror(), PAGE_ROWS).await? {
        for row in page {
            let is_ours = counts_all
                || entity(&row["payer_account_id"]).is_some_and(|payer| writers.contains(&payer));
            let anchor = decoded(&row["message"])
                .filter(|_| is_ours)
                .and_then(|text| serde_json::from_str(&text).ok());
            let Some(Anchor::V1 {
                sequence: sequence @ 1..=LAST_SEQUENCE,
                hash,
            }) = anchor
            else {
                continue;
            };
            if let Some(broken) = disagreement(store, sequence, &hash).await? {
                return Ok(AnchorReport {
                    state: broken,
                    ..report
                });
            }
            report.anchors += 1;
            report.anchored_through = report.anchored_through.max(sequence);
        }
    }
    Ok(report)
}

async fn disagreement(store: &dyn Store, sequence: u64, hash: &str) -> Result<Option<ChainState>> {
    let query = AuditQuery {
        after: Some(sequence - 1),
        ascending: true,
        limit: 1,
        ..AuditQuery::default()
    };
    Ok(match store.audit(query).await?.first() {
        Some(entry) if entry.hash == hash => None,
        Some(_) => Some(ChainState::Broken {
            sequence,
            problem: "differs from its anchor, so this entry or an earlier entry was rewritten",
        }),
        None => {
            let sequence = store.audit_head().await?.sequence.saturating_add(1);
            Some(ChainState::Broken {
                sequence,
                problem: "is missing, though an anchor covers it",
            })
        }
    })
}
