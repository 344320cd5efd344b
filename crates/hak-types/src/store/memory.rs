//! A store that lasts as long as the process.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::sync::Arc;

use async_trait::async_trait;
use jiff::Timestamp;
use parking_lot::Mutex;

use super::tally::Tally;
use super::{
    AuditEntry, AuditHead, AuditQuery, CallQuery, CallRow, Change, Committed, IsAwaited, Meter,
    Scope, Store, Usage,
};
use crate::{Clock, Result};

/// How many transaction ids a forgetful store remembers: more than can be valid at one time.
const RECENT_IDS: usize = 100_000;

/// A store in memory, for tests and short-lived programs. Budgets start afresh with the process,
/// and it grows with every call.
#[derive(Default)]
pub struct MemoryStore {
    clock: Clock,
    forgetful: bool,
    tables: Mutex<Tables>,
}

#[derive(Default)]
struct Tables {
    calls: BTreeMap<String, CallRow>,
    keys: HashMap<(Arc<Scope>, String), String>,
    /// Fingerprint and id of each matchable call.
    matchable: BTreeSet<(String, String)>,
    transaction_ids: HashSet<(String, String)>,
    ids_by_age: VecDeque<(String, String)>,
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

    /// The store of a toolkit that was given none: it drops each call that nothing can ask for again.
    pub(crate) fn forgetful(clock: Clock) -> Self {
        Self {
            clock,
            forgetful: true,
            ..Self::default()
        }
    }
}

impl Tables {
    fn conflicts(&self, row: &CallRow, transaction_ids: &[String]) -> bool {
        let version = self.calls.get(&row.id).map_or(0, |stored| stored.version);
        let key_holder = row
            .key
            .clone()
            .and_then(|key| self.keys.get(&(row.scope.clone(), key)));
        let is_taken = |(place, id): (usize, &String)| {
            transaction_ids[..place].contains(id)
                || self
                    .transaction_ids
                    .contains(&(row.scope.ledger.clone(), id.clone()))
        };
        version + 1 != row.version
            || key_holder.is_some_and(|id| *id != row.id)
            || transaction_ids.iter().enumerate().any(is_taken)
    }

    fn put_call(&mut self, row: CallRow, forgetful: bool) {
        if let Some(old) = self.calls.remove(&row.id) {
            self.matchable.remove(&(old.fingerprint, old.id));
            old.key.and_then(|key| self.keys.remove(&(old.scope, key)));
        }
        if forgetful && row.key.is_none() && row.queue.is_none() && !row.matchable {
            return;
        }
        if let Some(key) = &row.key {
            self.keys
                .insert((row.scope.clone(), key.clone()), row.id.clone());
        }
        if row.matchable {
            self.matchable
                .insert((row.fingerprint.clone(), row.id.clone()));
        }
        self.calls.insert(row.id.clone(), row);
    }

    fn take_id(&mut self, id: (String, String), forgetful: bool) {
        if forgetful {
            self.ids_by_age.push_back(id.clone());
            if self.ids_by_age.len() > RECENT_IDS {
                self.ids_by_age
                    .pop_front()
                    .map(|oldest| self.transaction_ids.remove(&oldest));
            }
        }
        self.transaction_ids.insert(id);
    }
}

#[async_trait]
impl Store for MemoryStore {
    async fn commit(&self, change: Change) -> Result<Committed> {
        let now = self.clock.now();
        let mut tables = self.tables.lock();
        if change
            .call
            .as_ref()
            .is_some_and(|row| tables.conflicts(row, &change.transaction_ids))
        {
            return Ok(Committed::Conflict);
        }
        let replaced: Vec<_> = change
            .spends
            .iter()
            .map(|spend| tables.spends.put(spend, now))
            .collect();
        let is_over =
            |(meter, limit): &(Arc<Meter>, u128)| tables.spends.usage(meter, now).total() > *limit;
        if let Some(index) = change.limits.iter().position(is_over) {
            replaced
                .into_iter()
                .rev()
                .for_each(|it| tables.spends.undo(it));
            return Ok(Committed::OverLimit(index));
        }

        if let Some(row) = change.call {
            for id in change.transaction_ids {
                tables.take_id((row.scope.ledger.clone(), id), self.forgetful);
            }
            tables.put_call(row, self.forgetful);
        }
        if let Some(record) = change.audit {
            let entry = tables.head.append(record, now);
            tables.audit.push(entry);
        }
        tables.notes.extend(change.notes);
        Ok(Committed::Done)
    }

    async fn calls(&self, query: CallQuery) -> Result<Vec<CallRow>> {
        let tables = self.tables.lock();
        let mut newest_first = tables.calls.values().rev();
        let one = match query {
            CallQuery::Id(id) => tables.calls.get(&id),
            CallQuery::Key(scope, key) => tables
                .keys
                .get(&(scope, key))
                .and_then(|id| tables.calls.get(id)),
            CallQuery::Latest(scope) => newest_first.find(|row| row.scope == scope),
            CallQuery::Queue {
                ledger,
                queue,
                before,
                limit,
            } => {
                let waiting = newest_first
                    .filter(|row| row.scope.ledger == ledger && row.queue.as_ref() == Some(&queue))
                    .filter(|row| before.as_ref().is_none_or(|before| row.id < *before));
                return Ok(waiting.take(limit as usize).cloned().collect());
            }
        };
        Ok(one.cloned().into_iter().collect())
    }

    async fn matches(
        &self,
        scope: &Arc<Scope>,
        fingerprint: &str,
        is_awaited: IsAwaited,
    ) -> Result<Vec<(String, Option<String>)>> {
        let tables = self.tables.lock();
        Ok(tables
            .matchable
            .range((fingerprint.to_owned(), String::new())..)
            .take_while(|(candidate, _)| candidate == fingerprint)
            .filter_map(|(_, id)| tables.calls.get(id))
            .filter(|row| row.scope == *scope && !(row.owner.is_some() && is_awaited(&row.id)))
            .map(|row| (row.id.clone(), row.owner.clone()))
            .collect())
    }

    async fn usage(&self, meter: &Meter) -> Result<Usage> {
        let now = self.clock.now();
        Ok(self.tables.lock().spends.usage(meter, now))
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

    async fn owner(&self) -> Result<String> {
        Ok("memory".to_owned())
    }

    async fn is_alive(&self, owner: &str) -> Result<bool> {
        Ok(owner == "memory")
    }
}
