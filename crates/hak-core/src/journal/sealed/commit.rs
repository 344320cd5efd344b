//! Writing a call so that the counts in memory are never less than what the store may hold.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use hak_payment::Queue;
use jiff::Timestamp;
use tokio::sync::{Mutex, MutexGuard};

use super::seal::{Mac, Opened, Seal};
use super::{SealedStore, State, not_ours};
use crate::Result;
use crate::journal::document::is_uncompared;
use crate::store::{CallQuery, CallRow, Change, Committed, Scope};

/// So many that calls in flight together seldom share one.
const LOCKS: usize = 4096;
/// How the tags begin that two copies of a new call or claim both look for.
const IDENTITIES: [&str; 3] = ["key:", "same:", "order:"];

/// One commit of a call at a time.
pub(super) struct Turns(RandomState, Vec<Mutex<()>>);

impl Default for Turns {
    fn default() -> Self {
        Self(
            RandomState::new(),
            (0..LOCKS).map(|_| Mutex::default()).collect(),
        )
    }
}

impl Turns {
    pub(super) async fn of(&self, id: &str) -> MutexGuard<'_, ()> {
        self.1[self.place(id)].lock().await
    }

    /// It takes them in one order, so that no two callers wait for each other.
    async fn of_all(&self, names: &[&str]) -> Vec<MutexGuard<'_, ()>> {
        let places: BTreeSet<_> = names.iter().map(|it| self.place(it)).collect();
        let mut turns = Vec::new();
        for place in places {
            turns.push(self.1[place].lock().await);
        }
        turns
    }

    fn place(&self, name: &str) -> usize {
        self.0.hash_one(name) as usize % LOCKS
    }
}

/// What the guard remembers of one call.
#[derive(Default)]
pub(super) struct Pin {
    /// That of the row as it was last written, if it is in a queue.
    mac: Option<Mac>,
    /// Whether more of the call could be sent, or is still in doubt.
    is_unfinished: bool,
    /// Whether it has a contract call that is yet to be compared.
    is_uncompared: bool,
    /// Its version and seal, while another commit is soon to come.
    seal: Option<(u64, Arc<Seal>)>,
    /// A commit that failed, and may have been applied.
    doubt: Option<Box<Write>>,
}

impl Pin {
    pub(super) fn at(mac: Mac, queue: &str, is_uncompared: bool) -> Self {
        let unfinished = [Queue::Open, Queue::Pending, Queue::Approved, Queue::Partial];
        Self {
            mac: Some(mac),
            is_unfinished: unfinished.iter().any(|it| it.name() == queue),
            is_uncompared,
            ..Self::default()
        }
    }
}

/// One version of a call in place of another.
struct Write {
    id: String,
    version: u64,
    scope: Arc<Scope>,
    queue: Option<String>,
    is_uncompared: bool,
    mac: Mac,
    before: Arc<Seal>,
    after: Arc<Seal>,
    tags: Vec<(String, Option<Timestamp>)>,
}

impl State {
    /// Moves the counts from one seal to the other, for the spends that `write` raises or for the rest.
    fn count(&mut self, write: &Write, raised: bool, undo: bool) {
        let (before, after) = (&write.before.spends, &write.after.spends);
        for name in before.keys().chain(after.keys()).collect::<BTreeSet<_>>() {
            let (old, new) = (before.get(name), after.get(name));
            let is_raised = new.map(|it| it.amount) > old.map(|it| it.amount);
            if old != new && is_raised == raised {
                let (from, to) = if undo { (new, old) } else { (old, new) };
                self.counts.replace(&write.scope, name, from, to);
            }
        }
    }

    /// What a commit raises counts before it is made, and what it frees only once it is known to be.
    fn begin(&mut self, write: &Write) {
        self.count(write, true, false);
    }

    fn abort(&mut self, write: &Write) {
        self.count(write, true, true);
    }

    fn finish(&mut self, write: Write) {
        self.count(&write, false, false);
        self.tags.change(&write.scope, &write.id, &write.tags);
        let Some(queue) = write.queue else {
            self.pins.remove(&write.id);
            return;
        };
        let seal = (queue == Queue::Open.name()).then_some((write.version, write.after));
        self.pins.insert(
            write.id,
            Pin {
                seal,
                ..Pin::at(write.mac, &queue, write.is_uncompared)
            },
        );
    }
}

impl SealedStore {
    pub(super) async fn commit_call(self, row: CallRow, mut change: Change) -> Result<Committed> {
        let (inner, id) = (&self.0, row.id.clone());
        // Two copies of one call take turns, since the store may not refuse the second.
        let names = change.unless_held.iter().map(|(tag, _)| tag.as_str());
        let is_identity = |tag: &&str| IDENTITIES.iter().any(|it| tag.starts_with(it));
        let names: Vec<_> = names.filter(is_identity).collect();
        let _first_turns = inner.first_turns.of_all(&names).await;
        let _turn = inner.turns.of(&id).await;
        let Some(before) = self.seal_before(&row).await? else {
            return Ok(Committed::Conflict);
        };
        let (mut after, now) = (Seal::clone(&before), inner.clock.now());
        (change.spends.iter()).for_each(|spend| after.put(&row, spend, now));
        after.ids.extend_from_slice(&change.transaction_ids);
        let is_uncompared = is_uncompared(&row);
        let (row, mac) = after.close(row, &inner.secret)?;
        let write = Write {
            id: id.clone(),
            version: row.version,
            scope: row.scope.clone(),
            queue: row.queue.clone(),
            is_uncompared,
            mac,
            before,
            after: Arc::new(after),
            tags: change.tags.clone(),
        };
        {
            let mut state = inner.state.lock();
            if state.tags.refuses(&row, &change) {
                return Ok(Committed::TagHeld);
            }
            state.begin(&write);
            let Ok(passed) = change.first_limit_passed::<Infallible>(
                |meter| Ok(state.counts.usage(meter, now)),
                |meter, of| Ok(state.counts.shares(meter, of, now)),
            );
            if let Some(over) = passed {
                state.abort(&write);
                return Ok(Committed::OverLimit(over));
            }
            state
                .loaded
                .add_new(&row.scope.ledger, &change.transaction_ids);
        }

        change.call = Some(row);
        let committed = inner.store.commit(change).await;
        let mut state = inner.state.lock();
        match committed {
            Ok(Committed::Done) => state.finish(write),
            Ok(_) => state.abort(&write),
            Err(_) => state.pins.entry(id).or_default().doubt = Some(Box::new(write)),
        }
        committed
    }

    /// The seal of the version before `row`, if that is the latest.
    async fn seal_before(&self, row: &CallRow) -> Result<Option<Arc<Seal>>> {
        let known = match self.0.state.lock().pins.get(&row.id) {
            None => (row.version == 1).then(|| (0, Arc::default())),
            Some(pin) => pin.seal.clone().filter(|_| pin.doubt.is_none()),
        };
        let (version, seal) = match known {
            Some(known) => known,
            None => match self.read_again(&row.id).await? {
                Some(stored) => (stored.row.version, Arc::new(stored.seal()?)),
                None if row.version == 1 && !self.0.state.lock().pins.contains_key(&row.id) => {
                    (0, Arc::default())
                }
                None => return Err(not_ours(&row.id)),
            },
        };
        Ok((version + 1 == row.version).then_some(seal))
    }

    /// A call that waits for nothing is known by its MAC alone. Putting one back to an earlier such
    /// state gains nothing: its spends stay counted, and whatever follows is judged anew.
    pub(super) fn is_latest(&self, opened: &Opened) -> bool {
        match self.0.state.lock().pins.get(&opened.row.id) {
            Some(pin) if pin.doubt.is_some() => false,
            Some(pin) => pin.mac == Some(opened.mac),
            None => opened.row.queue.is_none(),
        }
    }

    /// Reads a call during its turn, which also settles any doubt about its last commit.
    pub(super) async fn read_again(&self, id: &str) -> Result<Option<Opened>> {
        let rows = self.0.store.calls(CallQuery::Id(id.to_owned())).await?;
        let opened = rows.first().and_then(|row| Opened::of(row, &self.0.secret));
        {
            let mut state = self.0.state.lock();
            if let Some(write) = state.pins.get_mut(id).and_then(|pin| pin.doubt.take()) {
                if opened.as_ref().is_some_and(|it| it.mac == write.mac) {
                    state.finish(*write);
                } else {
                    state.abort(&write);
                    if state.pins.get(id).is_some_and(|pin| pin.mac.is_none()) {
                        state.pins.remove(id);
                    }
                }
            }
        }
        Ok(opened.filter(|it| self.is_latest(it)))
    }

    /// The ids of the calls that are not finished, whatever the store now lists.
    pub(crate) fn unfinished(&self) -> Vec<String> {
        let state = self.0.state.lock();
        let pins = state.pins.iter();
        pins.filter(|(_, pin)| pin.is_unfinished || pin.doubt.is_some())
            .map(|(id, _)| id.clone())
            .collect()
    }

    /// The ids of the calls with a contract call that is yet to be compared, whatever the store now lists.
    pub(crate) fn uncompared(&self) -> Vec<String> {
        let state = self.0.state.lock();
        let pins = state.pins.iter().filter(|(_, pin)| pin.is_uncompared);
        pins.map(|(id, _)| id.clone()).collect()
    }

    /// Keeps out whoever else would start a call to a described contract. Its holder commits, so it
    /// must not be one of the calls' locks.
    pub(crate) async fn contract_turn(&self) -> MutexGuard<'_, ()> {
        self.0.contract_turn.lock().await
    }

    /// Keeps out whoever else would change the list of paused contracts.
    pub(crate) async fn contract_pauses_turn(&self) -> MutexGuard<'_, ()> {
        self.0.contract_pauses_turn.lock().await
    }

    /// Vouches for no version of a call until the next start. Its spends stay counted.
    pub(crate) async fn disown(&self, id: &str) {
        let _turn = self.0.turns.of(id).await;
        self.0
            .state
            .lock()
            .pins
            .insert(id.to_owned(), Pin::default());
    }

    pub(super) async fn settle_doubts(&self) -> Result<()> {
        let in_doubt: Vec<_> = {
            let state = self.0.state.lock();
            let pins = state.pins.iter().filter(|(_, pin)| pin.doubt.is_some());
            pins.map(|(id, _)| id.clone()).collect()
        };
        for id in in_doubt {
            let _turn = self.0.turns.of(&id).await;
            self.read_again(&id).await?;
        }
        Ok(())
    }
}
