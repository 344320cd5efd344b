//! A store that lasts as long as the process.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;

use async_trait::async_trait;
use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;

use super::audit::{AuditEntry, AuditHead, AuditQuery};
use super::interface::{
    CallQuery, CallRow, Change, Committed, Holder, Meter, Recipients, Scope, Shares, Spend, Store,
    TagQuery, Usage,
};
use super::journal::Journal;
use super::tally::Tally;
use crate::clock::{Clock, shift};
use crate::error::Result;

/// A store in memory, for tests and short-lived programs. Budgets start afresh with the process,
/// and it grows with every call.
#[derive(Default)]
pub struct MemoryStore {
    clock: Clock,
    /// How long a finished call is kept after its latest tag. `None` keeps every call.
    retention: Option<SignedDuration>,
    tables: Mutex<Tables>,
}

#[derive(Default)]
struct Tables {
    journal: Journal,
    spends: Tally,
    audit: Vec<AuditEntry>,
    head: AuditHead,
    notes: HashMap<String, String>,
}

impl MemoryStore {
    /// An empty store on the system's clock.
    pub fn new() -> Self {
        Self::default()
    }

    /// An empty store on `clock`.
    pub fn with_clock(clock: Clock) -> Self {
        Self {
            clock,
            ..Self::default()
        }
    }

    /// The store of a toolkit that was given none. At each commit it drops the calls that are in
    /// no queue, have no tag later than `retention` ago, and come after no call that is in a queue.
    #[doc(hidden)]
    pub fn forgetful(clock: Clock, retention: SignedDuration) -> Self {
        Self {
            clock,
            retention: Some(retention),
            ..Self::default()
        }
    }
}

#[async_trait]
impl Store for MemoryStore {
    async fn commit(&self, change: Change) -> Result<Committed> {
        let mut tables = self.tables.lock();
        let now = self.clock.now();
        if let Some(refusal) = tables.journal.refusal(&change) {
            return Ok(refusal);
        }
        let replaced: Vec<_> = change
            .spends
            .iter()
            .map(|spend| tables.spends.put(spend, now))
            .collect();
        let Ok(passed) = change.first_limit_passed::<Infallible>(
            |meter| Ok(tables.spends.usage(meter, now)),
            |meter, of| Ok(tables.spends.shares(meter, of, now)),
        );
        if let Some(index) = passed {
            replaced
                .into_iter()
                .rev()
                .for_each(|it| tables.spends.undo(it));
            return Ok(Committed::OverLimit(index));
        }

        if let Some(row) = change.call {
            tables.journal.put(row, change.tags, change.transaction_ids);
        }
        if let Some(retention) = self.retention {
            let cutoff = shift(now, retention.saturating_mul(-1));
            tables.journal.forget(cutoff);
        }
        if let Some(record) = change.audit {
            let entry = tables.head.append(record, now);
            tables.audit.push(entry);
        }
        tables.notes.extend(change.notes);
        Ok(Committed::Done)
    }

    async fn calls(&self, query: CallQuery) -> Result<Vec<CallRow>> {
        Ok(self.tables.lock().journal.calls(query))
    }

    async fn holders(&self, scope: &Arc<Scope>, tags: Vec<TagQuery>) -> Result<Vec<Holder>> {
        Ok(self.tables.lock().journal.holders(scope, &tags))
    }

    async fn usage(&self, meter: &Meter) -> Result<Usage> {
        let now = self.clock.now();
        Ok(self.tables.lock().spends.usage(meter, now))
    }

    async fn shares(&self, meter: &Meter, recipients: &Recipients) -> Result<Shares> {
        let now = self.clock.now();
        Ok(self.tables.lock().spends.shares(meter, recipients, now))
    }

    async fn spends(&self, call: &str) -> Result<Vec<(Spend, Timestamp)>> {
        Ok(self.tables.lock().spends.of_call(call))
    }

    async fn audit(&self, query: AuditQuery) -> Result<Vec<AuditEntry>> {
        let tables = self.tables.lock();
        // Entry N is at place N - 1, so reading on from a place does not walk what is before it.
        let after = usize::try_from(query.after.unwrap_or(0)).unwrap_or(usize::MAX);
        let selected = tables
            .audit
            .get(after..)
            .unwrap_or_default()
            .iter()
            .filter(|entry| query.selects(entry));
        let limit = query.limit as usize;
        Ok(match query.ascending {
            true => selected.take(limit).cloned().collect(),
            false => selected.rev().take(limit).cloned().collect(),
        })
    }

    async fn audit_head(&self) -> Result<AuditHead> {
        Ok(self.tables.lock().head.clone())
    }

    async fn note(&self, name: &str) -> Result<Option<String>> {
        Ok(self.tables.lock().notes.get(name).cloned())
    }

    async fn now(&self) -> Result<Timestamp> {
        Ok(self.clock.now())
    }
}
