//! The store as the guard uses it, when an agent can edit or replace the database.
//!
//! Each call is stored with its spends under a MAC. Budgets are counted in memory, from those
//! spends, so no edit of the other tables frees any. Tags are kept there too. The guard remembers the MAC of every call that
//! waits for anything, so none can be put back to an earlier state while it runs. What was removed
//! or put back while it was stopped is found on the ledger, by the marks in its transaction ids.

mod adopt;
mod commit;
mod counts;
mod missing;
mod notes;
mod seal;
mod secret;
mod tags;

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use async_trait::async_trait;
use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
use tokio::sync::watch;

pub use self::adopt::Adoption;
use self::commit::{Pin, Turns};
use self::counts::Counts;
pub use self::missing::Missing;
pub(crate) use self::missing::Trace;
use self::seal::Opened;
pub(crate) use self::seal::is_sealed;
pub use self::secret::Secret;
use self::tags::Tags;
use super::{contract_pause, document, pause};
use crate::clock::shift;
use crate::store::{
    AuditEntry, AuditHead, AuditQuery, CallQuery, CallRow, Change, Committed, Holder, Meter,
    Recipients, Scope, Shares, Spend, Store, TagQuery, Usage,
};
use crate::{Clock, EntityId, Error, Measure, Result, TransactionId, codes};

/// One account's calls in a store that is not trusted. Only one may be open at a time.
#[derive(Clone)]
#[doc(hidden)]
pub struct SealedStore(Arc<Inner>);

struct Inner {
    store: Arc<dyn Store>,
    payer: EntityId,
    secret: Secret,
    /// Those of the account's earlier keys, whose marks are still on the ledger.
    retired: Vec<Secret>,
    clock: Clock,
    turns: Turns,
    /// By tag, for new calls that may repeat each other.
    first_turns: Turns,
    contract_turn: tokio::sync::Mutex<()>,
    contract_pauses_turn: tokio::sync::Mutex<()>,
    state: Mutex<State>,
    next_slot: AtomicU32,
    /// The note of the pause in force. Only a commit through this store ends one.
    pause: watch::Sender<String>,
    /// The same of the contracts that are paused.
    contract_pauses: watch::Sender<String>,
    /// Whether the journal has been compared with the ledger, or the owner has waived that.
    is_witnessed: watch::Sender<bool>,
}

#[derive(Default)]
struct State {
    counts: Counts,
    tags: Tags,
    /// By id, each call that is in a queue or whose last commit is in doubt.
    pins: HashMap<String, Pin>,
    notes: HashMap<String, Option<String>>,
    /// What the journal held when it was opened.
    loaded: missing::Loaded,
    /// By transaction id.
    missing: HashMap<String, Missing>,
    /// By ledger, what those did, with the last that did it. It goes once the owner approves a call that does the same.
    traces: BTreeMap<(String, Trace), (Timestamp, TransactionId)>,
}

impl SealedStore {
    /// Reads every call of `payer`'s in `store`. `adoption` is what sealing found there.
    pub async fn open(
        store: Arc<dyn Store>,
        payer: EntityId,
        secret: Secret,
        retired: Vec<Secret>,
        adoption: Adoption,
        clock: Clock,
    ) -> Result<Self> {
        let (mut state, now) = (State::default(), clock.now());
        let mut pages = adopt::Pages::new(&*store, payer);
        while let Some(rows) = pages.next().await? {
            for opened in rows.iter().filter_map(|row| Opened::of(row, &secret)) {
                let (row, seal) = (&opened.row, opened.seal()?);
                for (name, fact) in &seal.spends {
                    state.counts.replace(&row.scope, name, None, Some(fact));
                }
                state.loaded.add(&row.scope.ledger, &seal);
                state.tags.load(row);
                if let Some(queue) = &row.queue {
                    let pin = Pin::at(opened.mac, queue, document::is_uncompared(row));
                    state.pins.insert(row.id.clone(), pin);
                }
            }
            state.counts.thin(now);
            state.tags.thin();
        }
        state.loaded.close(adoption, now);
        Ok(Self(Arc::new(Inner {
            store,
            payer,
            secret,
            retired,
            clock,
            turns: Turns::default(),
            first_turns: Turns::default(),
            contract_turn: tokio::sync::Mutex::default(),
            contract_pauses_turn: tokio::sync::Mutex::default(),
            state: Mutex::new(state),
            next_slot: rand::random::<u32>().into(),
            pause: watch::Sender::default(),
            contract_pauses: watch::Sender::default(),
            is_witnessed: watch::Sender::default(),
        })))
    }

    /// The note of the pause in force, empty if there is none, as it changes.
    pub fn pauses(&self) -> watch::Receiver<String> {
        self.0.pause.subscribe()
    }

    /// Puts a pause in force that [`pauses`](Self::pauses) gave in an earlier run.
    pub fn keep_pause(&self, note: &str) {
        if !note.is_empty() {
            self.0.pause.send_replace(note.to_owned());
        }
    }

    /// The note of the contracts that are paused, empty if there are none, as it changes.
    pub fn contract_pauses(&self) -> watch::Receiver<String> {
        self.0.contract_pauses.subscribe()
    }

    /// Adds the pauses of a note that [`contract_pauses`](Self::contract_pauses) gave in an earlier run.
    pub fn keep_contract_pauses(&self, note: &str) {
        self.add_contract_pauses(note, None);
    }

    /// Housekeeping, for every few seconds. It gives what is wrong if the audit trail has been
    /// rewritten since the last time.
    pub async fn tidy(&self) -> Result<Option<String>> {
        self.0.state.lock().counts.thin(self.0.clock.now());
        self.0.state.lock().tags.thin();
        self.settle_doubts().await?;
        self.check_audit_trail().await
    }

    /// How many calls wait for anything, and so take up memory.
    pub fn queued(&self) -> usize {
        self.0.state.lock().pins.len()
    }

    /// A marked valid start within a second of `time`.
    pub(crate) fn valid_start(&self, time: Timestamp) -> Timestamp {
        let slot = self.0.next_slot.fetch_add(1, Ordering::Relaxed) % secret::SLOTS;
        self.0.secret.valid_start(time.as_second(), slot)
    }

    /// Whether a guard with the present key of `owner` made this id. A purchase's begins with another account.
    pub(crate) fn has_marked(&self, owner: EntityId, id: TransactionId) -> bool {
        owner == self.0.payer && self.0.secret.has_marked(id.valid_start)
    }

    /// Rows as the database has them, for a reader that will [`vouch`](Self::vouch) for each.
    pub(crate) async fn unvouched(&self, query: CallQuery) -> Result<Vec<CallRow>> {
        self.0.store.calls(query).await
    }

    /// The row as the guard last wrote it, unless the store no longer has that.
    pub(crate) async fn vouch(&self, row: &CallRow) -> Result<Option<CallRow>> {
        let Some(opened) = Opened::of(row, &self.0.secret) else {
            return Ok(None);
        };
        if self.is_latest(&opened) {
            return Ok(Some(opened.row));
        }
        // A commit may have been under way.
        let _turn = self.0.turns.of(&row.id).await;
        Ok(self.read_again(&row.id).await?.map(|it| it.row))
    }

    /// Fills a page of a queue with the rows that can be vouched for.
    async fn queue(
        &self,
        ledger: String,
        queue: String,
        mut before: Option<String>,
        limit: u32,
    ) -> Result<Vec<CallRow>> {
        let mut found = Vec::new();
        loop {
            let (ledger, name) = (ledger.clone(), queue.clone());
            let query = CallQuery::Queue {
                ledger,
                queue: name,
                before,
                limit,
            };
            let rows = self.0.store.calls(query).await?;
            for row in &rows {
                let row = self.vouch(row).await?;
                found.extend(row.filter(|it| it.queue.as_ref() == Some(&queue)));
            }
            if rows.len() < limit as usize || found.len() >= limit as usize {
                found.truncate(limit as usize);
                return Ok(found);
            }
            before = rows.last().map(|it| it.id.clone());
        }
    }
}

#[async_trait]
impl Store for SealedStore {
    async fn commit(&self, mut change: Change) -> Result<Committed> {
        let notes = self.seal_notes(&mut change);
        let committed = match change.call.take() {
            None => self.0.store.commit(change).await?,
            // It must run to its end, or the counts and the store would differ.
            Some(row) => tokio::spawn(self.clone().commit_call(row, change))
                .await
                .map_err(|_| {
                    Error::new(codes::STORE_UNAVAILABLE, "the commit was interrupted")
                })??,
        };
        if committed == Committed::Done {
            self.keep_notes(notes);
        }
        Ok(committed)
    }

    async fn calls(&self, query: CallQuery) -> Result<Vec<CallRow>> {
        if let CallQuery::Queue {
            ledger,
            queue,
            before,
            limit,
        } = query
        {
            return self.queue(ledger, queue, before, limit).await;
        }
        let claim = match &query {
            CallQuery::Id(id) if self.0.state.lock().tags.has_claim(id) => Some(id.clone()),
            _ => None,
        };
        let rows = self.0.store.calls(query).await?;
        if let Some(id) = claim.filter(|id| rows.iter().all(|row| row.id != *id)) {
            return Err(not_ours(&id));
        }
        let mut found = Vec::new();
        for row in rows {
            found.push(self.vouch(&row).await?.ok_or_else(|| not_ours(&row.id))?);
        }
        Ok(found)
    }

    async fn holders(&self, scope: &Arc<Scope>, tags: Vec<TagQuery>) -> Result<Vec<Holder>> {
        let mut found = self.0.store.holders(scope, tags.clone()).await?;
        (self.0.state.lock().tags).complete(scope, &tags, &mut found);
        Ok(found)
    }

    /// The store's own count has what processes with the key in their environment have spent.
    async fn usage(&self, meter: &Meter) -> Result<Usage> {
        let stored = self.0.store.usage(meter).await?;
        let ours = self.0.state.lock().counts.usage(meter, self.0.clock.now());
        Ok(std::cmp::max_by_key(ours, stored, |it| it.total()))
    }

    async fn shares(&self, meter: &Meter, recipients: &Recipients) -> Result<Shares> {
        // A forged spend can only use up a limit, but a forged approval would let a stranger be paid.
        let mut shares = match meter.counts(Measure::APPROVED_PAYEE) {
            true => Shares::new(),
            false => self.0.store.shares(meter, recipients).await?,
        };
        let now = self.0.clock.now();
        let ours = self.0.state.lock().counts.shares(meter, recipients, now);
        for (name, ours) in ours {
            let stored = shares.entry(name).or_default();
            *stored = std::cmp::max_by_key(ours, *stored, |it| it.total());
        }
        Ok(shares)
    }

    async fn spends(&self, call: &str) -> Result<Vec<(Spend, Timestamp)>> {
        self.0.store.spends(call).await
    }

    async fn audit(&self, query: AuditQuery) -> Result<Vec<AuditEntry>> {
        self.0.store.audit(query).await
    }

    async fn audit_head(&self) -> Result<AuditHead> {
        self.0.store.audit_head().await
    }

    async fn note(&self, name: &str) -> Result<Option<String>> {
        match name {
            pause::NOTE => self.pause_note().await,
            contract_pause::NOTE => self.contract_pause_note().await,
            _ => self.sealed_note(name).await,
        }
    }

    /// A database's clock is as open to the agent as its tables.
    async fn now(&self) -> Result<Timestamp> {
        Ok(self.0.clock.now())
    }
}

impl fmt::Debug for SealedStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SealedStore").finish_non_exhaustive()
    }
}

fn not_ours(id: &str) -> Error {
    let message = format!(
        "call {id} in the store is not as this guard wrote it, so the guard did nothing with it. Someone edited the record, or a process outside the guard wrote it"
    );
    Error::new(codes::STORE_UNAVAILABLE, message)
}

fn ago(now: Timestamp, hours: i64) -> Timestamp {
    shift(now, SignedDuration::from_hours(-hours))
}
