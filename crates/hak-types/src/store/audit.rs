//! The audit trail: one entry per outcome, each bound by a hash to all before it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// An outcome to record. The hash covers every field.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct AuditRecord {
    /// [`Scope::ledger`](super::Scope::ledger).
    pub ledger: String,
    /// The agent that made the call.
    pub agent: String,
    /// The tool's method name.
    pub tool: String,
    /// What happened, in one word, such as `success`, `blocked` or `prepared`.
    pub outcome: String,
    /// The transactions concerned.
    pub transaction_ids: Vec<String>,
    /// A JSON object with the rest: parameters, verdicts, Effects and result.
    pub detail: String,
}

impl AuditRecord {
    /// What the record adds to its entry's hash, for a database that extends the chain itself.
    #[doc(hidden)]
    pub fn hashed_bytes(&self) -> Vec<u8> {
        let Self {
            ledger,
            agent,
            tool,
            outcome,
            transaction_ids,
            detail,
        } = self;
        let fields = [ledger, agent, tool, outcome, detail];
        with_lengths(fields.into_iter().chain(transaction_ids))
    }
}

/// Each field after its length, so that no two lists give the same bytes.
fn with_lengths<'a>(fields: impl IntoIterator<Item = &'a String>) -> Vec<u8> {
    let mut bytes = Vec::new();
    for field in fields {
        bytes.extend((field.len() as u64).to_be_bytes());
        bytes.extend(field.as_bytes());
    }
    bytes
}

/// A record with its place in the chain.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AuditEntry {
    /// Counts from 1, with no gaps.
    pub sequence: u64,
    /// When it was written, to the microsecond.
    pub at: Timestamp,
    /// What happened.
    pub record: AuditRecord,
    /// SHA-256, in hex, over the previous entry's hash and this entry.
    pub hash: String,
}

/// The end of the chain. The default is that of an empty one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct AuditHead {
    /// The last entry's sequence number.
    pub sequence: u64,
    /// The last entry's hash.
    pub hash: String,
}

impl AuditHead {
    /// Makes the next entry and moves the head to it.
    pub fn append(&mut self, record: AuditRecord, at: Timestamp) -> AuditEntry {
        let at = Timestamp::from_microsecond(at.as_microsecond()).unwrap_or(at);
        self.sequence = self.sequence.saturating_add(1);
        let (sequence, micros) = (self.sequence.to_string(), at.as_microsecond().to_string());
        let hash = Sha256::new_with_prefix("hak audit 1")
            .chain_update(with_lengths([&self.hash, &sequence, &micros]))
            .chain_update(record.hashed_bytes());
        self.hash = hex::encode(hash.finalize());
        AuditEntry {
            sequence: self.sequence,
            at,
            record,
            hash: self.hash.clone(),
        }
    }
}

/// Which entries to read. Every filter that is set must match. End a literal with `..Default::default()`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct AuditQuery {
    /// Only sequence numbers above this.
    pub after: Option<u64>,
    /// Only sequence numbers below this.
    pub before: Option<u64>,
    /// Only this ledger.
    pub ledger: Option<String>,
    /// Only this agent.
    pub agent: Option<String>,
    /// Only this tool.
    pub tool: Option<String>,
    /// Only this outcome.
    pub outcome: Option<String>,
    /// Only entries that name this transaction.
    pub transaction_id: Option<String>,
    /// Oldest first instead of newest first.
    pub ascending: bool,
    /// The most entries to return.
    pub limit: u32,
    #[doc(hidden)]
    pub __more: (),
}

impl AuditQuery {
    pub(super) fn selects(&self, entry: &AuditEntry) -> bool {
        let record = &entry.record;
        let is =
            |filter: &Option<String>, value: &str| filter.as_ref().is_none_or(|it| it == value);
        self.after.is_none_or(|after| entry.sequence > after)
            && self.before.is_none_or(|before| entry.sequence < before)
            && is(&self.ledger, &record.ledger)
            && is(&self.agent, &record.agent)
            && is(&self.tool, &record.tool)
            && is(&self.outcome, &record.outcome)
            && self
                .transaction_id
                .as_ref()
                .is_none_or(|id| record.transaction_ids.contains(id))
    }
}
