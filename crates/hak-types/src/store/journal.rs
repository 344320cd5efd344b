//! The calls of a `MemoryStore`, with their tags and transaction ids.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::ops::Bound;
use std::sync::Arc;

use jiff::Timestamp;

use super::interface::{
    CallQuery, CallRow, Change, Committed, Holder, MAX_HOLDERS, Scope, TagQuery,
};

/// How many transaction ids a forgetful store remembers: more than can be valid at one time.
const RECENT_IDS: usize = 100_000;

/// A time in microseconds, as the databases keep it, and the id of a call.
type DatedCall = (i64, String);

#[derive(Default)]
pub(super) struct Journal {
    calls: BTreeMap<String, Call>,
    holders: HashMap<(Arc<Scope>, String), BTreeSet<DatedCall>>,
    /// The call that took each transaction id, by ledger and id.
    transactions: HashMap<(String, String), String>,
    transactions_by_age: VecDeque<(String, String)>,
    /// The calls that are in a queue. Each other call is in one of the two sets below.
    queued: BTreeSet<String>,
    /// By the time of their latest tag.
    finished: BTreeSet<DatedCall>,
    /// Old enough to forget, and kept only while an earlier call is in a queue.
    expired: BTreeSet<String>,
}

struct Call {
    row: CallRow,
    tags: HashMap<String, i64>,
}

impl Call {
    fn by_latest_tag(&self) -> DatedCall {
        let latest = self.tags.values().copied().max();
        (latest.unwrap_or(i64::MIN), self.row.id.clone())
    }
}

impl Journal {
    /// Why the call of `change` cannot be written, if it cannot.
    pub(super) fn refusal(&self, change: &Change) -> Option<Committed> {
        let row = change.call.as_ref()?;
        let stored = self.calls.get(&row.id).map_or(0, |call| call.row.version);
        let mut seen = HashSet::new();
        let is_taken = |id: &String| {
            let key = (row.scope.ledger.clone(), id.clone());
            self.transactions.contains_key(&key) || !seen.insert(key)
        };
        if stored + 1 != row.version || change.transaction_ids.iter().any(is_taken) {
            return Some(Committed::Conflict);
        }
        let overlooked: HashSet<_> = change.except.iter().chain([&row.id]).collect();
        change
            .unless_held
            .iter()
            .flat_map(|query| self.holders_of(&row.scope, query))
            .any(|call| !overlooked.contains(call))
            .then_some(Committed::TagHeld)
    }

    pub(super) fn put(
        &mut self,
        row: CallRow,
        tags: Vec<(String, Option<Timestamp>)>,
        transaction_ids: Vec<String>,
    ) {
        for id in transaction_ids {
            let key = (row.scope.ledger.clone(), id);
            self.transactions_by_age.push_back(key.clone());
            self.transactions.insert(key, row.id.clone());
        }
        let kept = self.take(&row.id).map(|call| call.tags);
        let mut call = Call {
            row,
            tags: kept.unwrap_or_default(),
        };
        for (tag, time) in tags {
            if let Some(old) = call.tags.remove(&tag) {
                self.release(&call.row, tag.clone(), old);
            }
            if let Some(time) = time.map(Timestamp::as_microsecond) {
                let key = (Arc::clone(&call.row.scope), tag.clone());
                let holders = self.holders.entry(key).or_default();
                holders.insert((time, call.row.id.clone()));
                call.tags.insert(tag, time);
            }
        }
        self.file(call);
    }

    /// Drops old transaction ids, and the calls that have no tag later than `cutoff` and come
    /// before every call that is in a queue.
    pub(super) fn forget(&mut self, cutoff: Timestamp) {
        let excess = self.transactions_by_age.len().saturating_sub(RECENT_IDS);
        for key in self.transactions_by_age.drain(..excess) {
            self.transactions.remove(&key);
        }
        let cutoff = cutoff.as_microsecond();
        while self.finished.first().is_some_and(|(at, _)| *at <= cutoff) {
            self.expired
                .extend(self.finished.pop_first().map(|(_, id)| id));
        }
        while let Some(id) = self.expired.first().cloned()
            && self.queued.first().is_none_or(|queued| id < *queued)
            && let Some(call) = self.take(&id)
        {
            if call.by_latest_tag().0 > cutoff {
                // The clock has gone back since it expired.
                self.file(call);
                continue;
            }
            for (tag, time) in call.tags {
                self.release(&call.row, tag, time);
            }
        }
    }

    pub(super) fn calls(&self, query: CallQuery) -> Vec<CallRow> {
        let row = |id: &String| self.calls.get(id).map(|call| &call.row);
        let one = match query {
            CallQuery::Id(id) => row(&id),
            CallQuery::Transaction { ledger, id } => {
                self.transactions.get(&(ledger, id)).and_then(row)
            }
            CallQuery::Latest(scope) => {
                let mut rows = self.calls.values().map(|call| &call.row);
                rows.rfind(|row| row.scope == scope)
            }
            CallQuery::All { after, limit } => {
                let later = self.calls.range((Bound::Excluded(after), Bound::Unbounded));
                let rows = later.map(|(_, call)| call.row.clone());
                return rows.take(limit as usize).collect();
            }
            CallQuery::Queue {
                ledger,
                queue,
                before,
                limit,
            } => {
                let ids = match before {
                    Some(before) => self.queued.range(..before),
                    None => self.queued.range::<String, _>(..),
                };
                return ids
                    .rev()
                    .filter_map(row)
                    .filter(|row| row.scope.ledger == ledger && row.queue.as_ref() == Some(&queue))
                    .take(limit as usize)
                    .cloned()
                    .collect();
            }
        };
        one.cloned().into_iter().collect()
    }

    pub(super) fn holders(&self, scope: &Arc<Scope>, tags: &[TagQuery]) -> Vec<Holder> {
        tags.iter()
            .flat_map(|query| {
                let calls = self.holders_of(scope, query).take(MAX_HOLDERS);
                calls.map(|call| Holder {
                    tag: query.0.clone(),
                    call: call.clone(),
                })
            })
            .collect()
    }

    /// The latest first.
    fn holders_of(
        &self,
        scope: &Arc<Scope>,
        (tag, since): &TagQuery,
    ) -> impl Iterator<Item = &String> {
        let holders = self.holders.get(&(Arc::clone(scope), tag.clone()));
        holders
            .into_iter()
            .flat_map(|holders| holders.range((since.as_microsecond(), String::new())..))
            .rev()
            .map(|(_, call)| call)
    }

    /// Adds a call whose tags are already among the holders.
    fn file(&mut self, call: Call) {
        match call.row.queue {
            Some(_) => self.queued.insert(call.row.id.clone()),
            None => self.finished.insert(call.by_latest_tag()),
        };
        self.calls.insert(call.row.id.clone(), call);
    }

    /// Undoes [`Self::file`].
    fn take(&mut self, id: &str) -> Option<Call> {
        let call = self.calls.remove(id)?;
        self.queued.remove(id);
        self.finished.remove(&call.by_latest_tag());
        self.expired.remove(id);
        Some(call)
    }

    fn release(&mut self, row: &CallRow, tag: String, time: i64) {
        let key = (Arc::clone(&row.scope), tag);
        if let Some(holders) = self.holders.get_mut(&key) {
            holders.remove(&(time, row.id.clone()));
            if holders.is_empty() {
                self.holders.remove(&key);
            }
        }
    }
}
