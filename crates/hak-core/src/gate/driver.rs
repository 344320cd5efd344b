//! The driver of the payment machine: load, apply, commit, and only then act.
//!
//! Every commit is a compare-and-set, so any number of processes may work on one payment at a time.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use hak_payment::{
    AuditKind, Event, Kind, Now, Payment, Rejected, StepState, Transition, apply, stage,
};
use jiff::SignedDuration;
use tokio::time::{Instant, sleep};

use super::backend::Backend;
use super::charges;
use super::evidence::Evidence;
use super::history::History;
use crate::clock::shift;
use crate::journal::{StoredPayment, entries, transaction};
use crate::network::receipts::{Polled, poll};
use crate::store::{CallQuery, Change, Committed};
use crate::{Error, Result, codes};

const MAX_CONFLICTS: usize = 200;
/// Between looks at a transaction that someone else sends.
pub(super) const FIRST_PAUSE: Duration = Duration::from_millis(50);
pub(super) const LONGEST_PAUSE: Duration = Duration::from_secs(1);
/// How long our node may be behind theirs.
pub(super) const NODES_APART: Duration = Duration::from_millis(300);

pub(crate) struct Driver {
    pub(crate) backend: Arc<Backend>,
    /// The payment as it was last read or written.
    pub(crate) stored: StoredPayment,
    /// Events that go with the next commit. Losing them is safe, as nothing has been done or said
    /// on their strength.
    staged: Vec<Event>,
    /// What they do to the stored payment.
    pending: Transition,
    /// How far the store's clock is ahead of the network's. It is read only for an approval.
    store_lead: SignedDuration,
    /// The ids that a failed commit gave out, and its failure, while nobody can say whether it was applied.
    doubt: Option<(Vec<String>, Error)>,
}

/// How a commit ended.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Commit {
    /// It gives the transactions that may now be sent.
    Done(Vec<String>),
    Rejected(Rejected),
    OverLimit,
    TagHeld,
}

/// What is about to be committed.
pub(crate) struct Proposal<'a> {
    pub(crate) stored: &'a StoredPayment,
    pub(crate) next: &'a Transition,
    pub(crate) now: Now,
}

impl Driver {
    /// A driver for a payment that has no approval.
    pub(crate) fn new(backend: &Arc<Backend>, stored: StoredPayment) -> Self {
        Self {
            backend: backend.clone(),
            pending: Transition::unchanged(stored.payment.clone()),
            stored,
            staged: Vec::new(),
            store_lead: SignedDuration::ZERO,
            doubt: None,
        }
    }

    /// A driver for any payment. An approval whose time has run out lapses here.
    pub(crate) async fn open(backend: &Arc<Backend>, stored: StoredPayment) -> Result<Self> {
        let mut driver = Self::new(backend, stored);
        if driver.payment().approval.is_open() {
            driver.read_store_clock().await?;
            driver.stage(Event::Lapsed);
        }
        Ok(driver)
    }

    /// The payment, with what is staged.
    pub(crate) fn payment(&self) -> &Payment {
        &self.pending.payment
    }

    pub(crate) fn is_stored(&self) -> bool {
        self.stored.version > 0 || self.doubt.is_some()
    }

    pub(crate) fn now(&self) -> Now {
        let ledger = self.backend.now();
        let store = shift(ledger, self.store_lead);
        Now { ledger, store }
    }

    pub(crate) async fn read_store_clock(&mut self) -> Result<()> {
        let now = self.backend.journal.store.now().await?;
        self.store_lead = now.duration_since(self.backend.now());
        Ok(())
    }

    /// Applies `event` now, and commits it with the next. It is dropped if it is, or comes to be, rejected.
    pub(crate) fn stage(&mut self, event: Event) -> bool {
        let now = self.now();
        if stage(&mut self.pending, &event, now).is_err() {
            return false;
        }
        self.staged.push(event);
        true
    }

    /// A driver of the payment as `event` would leave it, from which nothing is to be committed.
    pub(super) fn trying(&self, event: Event) -> Option<Self> {
        let mut trial = Self::new(&self.backend, self.stored.clone());
        trial.stage(event).then_some(trial)
    }

    /// The payment as it stands if nothing more can be committed: with what the ledger has shown,
    /// and without what this driver has only decided.
    pub(crate) fn known(&self) -> Payment {
        if self.doubt.is_some() {
            return self.payment().clone();
        }
        // Unsigned bytes may leave only once they are on disk.
        let is_fact = |event: &&Event| match event {
            Event::Finished { .. } => !self.payment().is_in_flight(),
            Event::Observed { .. } | Event::Replaced { .. } | Event::Served { .. } => true,
            _ => false,
        };
        let mut known = Transition::unchanged(self.stored.payment.clone());
        for fact in self.staged.iter().filter(is_fact) {
            stage(&mut known, fact, self.now()).ok();
        }
        known.payment
    }

    fn restage(&mut self) {
        self.pending = Transition::unchanged(self.stored.payment.clone());
        for event in std::mem::take(&mut self.staged) {
            self.stage(event);
        }
    }

    /// Reads the payment again. False if nobody has changed it.
    pub(crate) async fn reload(&mut self) -> Result<bool> {
        let (journal, id) = (&self.backend.journal, &self.stored.id);
        let newest = match self.stored.version {
            0 => journal.load(CallQuery::Id(id.clone())).await?,
            _ => Some(journal.by_id(id).await?),
        };
        let Some(newest) = newest.filter(|it| it.version != self.stored.version) else {
            return Ok(false);
        };
        self.stored = newest;
        self.restage();
        Ok(true)
    }

    /// Commits what is staged.
    pub(crate) async fn save(&mut self) -> Result<()> {
        if !self.staged.is_empty() {
            self.commit_with(None, |_, _| {}).await?;
        }
        Ok(())
    }

    /// Commits `event`, or if it is rejected, what is staged.
    pub(crate) async fn commit(&mut self, event: &Event) -> Result<Commit> {
        let commit = self.commit_with(Some(event), |_, _| {}).await?;
        self.save().await?;
        Ok(commit)
    }

    /// Commits what is staged and `event`, with whatever `complete` adds to the change. If someone
    /// else has written first, it applies them all again to what they wrote.
    pub(crate) async fn commit_with(
        &mut self,
        event: Option<&Event>,
        mut complete: impl FnMut(Proposal<'_>, &mut Change) + Send,
    ) -> Result<Commit> {
        if self.doubt.is_some() {
            Box::pin(self.disown()).await?;
        }
        for _ in 0..MAX_CONFLICTS {
            if self.payment().approval.request().is_some() {
                self.read_store_clock().await?;
            }
            let now = self.now();
            let next = match event.map(|event| apply(self.payment(), event, now)) {
                None => self.pending.clone(),
                Some(Ok(next)) => next.after(&self.pending),
                Some(Err(rejected)) => return Ok(Commit::Rejected(rejected)),
            };
            let mut change = self.change(&next)?;
            let (stored, writes_call) = (&self.stored, change.call.is_some());
            complete(
                Proposal {
                    stored,
                    next: &next,
                    now,
                },
                &mut change,
            );
            if !writes_call && !change.tags.is_empty() {
                change.call = Some(stored.next_row(&next.payment)?);
            }
            if change.call.is_none() && change.audit.is_none() {
                self.staged.clear();
                return Ok(Commit::Done(next.send));
            }

            let version = change.call.as_ref().map(|row| row.version);
            let new_ids = change.transaction_ids.clone();
            match self.backend.journal.store.commit(change).await {
                Ok(Committed::Done) => {
                    if let Some(version) = version {
                        (self.stored.version, self.stored.is_tagged) = (version, true);
                    }
                    self.stored.payment = next.payment.clone();
                    self.pending = Transition::unchanged(next.payment);
                    self.staged.clear();
                    return Ok(Commit::Done(next.send));
                }
                Ok(Committed::OverLimit(_)) => return Ok(Commit::OverLimit),
                Ok(Committed::TagHeld) => return Ok(Commit::TagHeld),
                Ok(Committed::Conflict) if self.reload().await? => {}
                // The payment is as it was, so one of its new transaction ids was taken.
                Ok(Committed::Conflict) => return Ok(Commit::Rejected(Rejected::Stale)),
                Err(error) => {
                    if !next.send.is_empty() && !new_ids.is_empty() {
                        (self.pending, self.doubt) = (next, Some((new_ids, error.clone())));
                        Box::pin(self.disown()).await.ok();
                    }
                    return Err(error);
                }
            }
        }
        let message = "the kit could not update this call in its journal, because other processes keep changing the entry";
        Err(Error::new(codes::STORE_UNAVAILABLE, message))
    }

    fn change(&self, next: &Transition) -> Result<Change> {
        let (stored, payment) = (&self.stored, &next.payment);
        let mut change = Change::default();
        if next.audit == Some(AuditKind::Resolution) && self.backend.journal.keeps_records {
            change.audit = Some(entries::resolution(&stored.scope, self.payment()));
        }
        if stored.version > 0 && stored.payment == *payment && !next.synced {
            return Ok(change);
        }
        let known: HashSet<_> = stored.payment.transaction_ids().collect();
        let new_ids = payment.transaction_ids().filter(|id| !known.contains(id));
        // Of several writes to one spend, the last counts.
        let spends: BTreeMap<_, _> = (next.spends.iter())
            .map(|spend| ((spend.hold, &spend.measure, &spend.recipient), spend))
            .collect();
        let spends = spends.into_values().map(|it| entries::spend(stored, it));
        Ok(Change {
            synced: next.synced,
            call: Some(stored.next_row(payment)?),
            tags: stored.next_tags(payment),
            transaction_ids: new_ids.map(str::to_owned).collect(),
            spends: spends.collect(),
            ..change
        })
    }

    /// A commit that failed may have stored its ids all the same, and a sweep would then send them.
    /// They are in doubt until the store says that it did not, or takes our word that we sent nothing.
    async fn disown(&mut self) -> Result<()> {
        if !self.reload().await? {
            self.restage();
        }
        if let Some((ids, error)) = self.doubt.take() {
            for id in ids {
                let failure = transaction::failure(&error);
                self.stage(Event::NeverSent { id, failure });
            }
        }
        Ok(())
    }

    /// Signs and sends the transactions that this driver has just given ids, and waits for their outcomes.
    pub(super) async fn send(&mut self, ids: &[String]) -> Result<()> {
        let (backend, stored) = (&self.backend, &self.stored);
        let ids: HashSet<_> = ids.iter().map(String::as_str).collect();
        let sends = (stored.payment.steps.iter().enumerate())
            .filter(|(_, step)| step.id().is_some_and(|id| ids.contains(id)))
            .map(|(index, _)| backend.send_and_confirm(stored, index, false, backend.patience));
        let mut unsent = HashSet::new();
        for event in join_all(sends).await.into_iter().flatten() {
            if let Event::NeverSent { id, .. } = &event {
                unsent.insert(id.clone());
            }
            self.learn(event).await;
        }
        if unsent.is_empty() {
            return Ok(());
        }
        // They are void only if nobody else has sent them, which only a commit can tell.
        self.save().await?;
        let mut open = self.payment().steps.iter().filter(|it| it.is_in_flight());
        if open.any(|step| step.id().is_some_and(|id| unsent.contains(id))) {
            self.take_over(self.backend.patience).await;
        }
        Ok(())
    }

    /// Learns what became of the transactions in flight. It sends those that are the kit's own
    /// again, under the same ids, if no node has them.
    pub(crate) async fn take_over(&mut self, patience: Duration) {
        if self.payment().is_purchase() {
            return self.look_up().await;
        }
        if self.payment().request.kind == Kind::Delegated {
            return Box::pin(self.follow_delegated(Duration::ZERO, patience)).await;
        }
        match Box::pin(self.commit_with(Some(&Event::TakenOver), |_, _| {})).await {
            Ok(Commit::Done(ids)) => self.observe(&ids, patience).await,
            _ => self.look_up().await,
        }
    }

    /// Learns what it can of the transactions in flight, and sends nothing.
    pub(crate) async fn look_up(&mut self) {
        self.observe(&[], Duration::ZERO).await;
    }

    async fn observe(&mut self, may_send: &[String], patience: Duration) {
        let (backend, mut ids) = (self.backend.clone(), transaction::in_flight(self.payment()));
        ids.retain(|id| !may_send.contains(&id.to_string()));
        let evidence = Box::pin(Evidence::about(&backend, &ids)).await;
        self.observe_with(&evidence, may_send, patience).await;
    }

    /// Sends those of `may_send` again if need be, and looks the others up in `evidence`.
    pub(super) async fn observe_with(
        &mut self,
        evidence: &Evidence<'_>,
        may_send: &[String],
        patience: Duration,
    ) {
        let (backend, stored, payment) = (&self.backend, &self.stored, self.payment());
        let steps = payment.steps.iter().enumerate();
        let learned = steps.filter_map(|(index, step)| {
            let StepState::InFlight { id, .. } = &step.state else {
                return None;
            };
            Some(async move {
                match may_send.contains(id) {
                    true => {
                        backend
                            .send_and_confirm(stored, index, true, patience)
                            .await
                    }
                    false => evidence.look_up(&stored.scope, payment, step).await,
                }
            })
        });
        let learned = Box::pin(join_all(learned)).await;
        for event in learned.into_iter().flatten() {
            self.learn(event).await;
        }
    }

    /// Learns what became of the transaction that a strategy has. After `grace` it waits only
    /// while a node knows of it, since a strategy may keep it until it expires.
    pub(super) async fn follow_delegated(&mut self, grace: Duration, patience: Duration) {
        let (backend, began, mut pause) = (self.backend.clone(), Instant::now(), FIRST_PAUSE);
        while let Some(step) = self.payment().steps.iter().find(|it| it.is_in_flight()) {
            let (StepState::InFlight { expires, .. }, Some(id)) =
                (&step.state, transaction::id(step))
            else {
                return;
            };
            let (evidence, named) = (
                Evidence::new(&backend),
                transaction::named(self.payment(), step),
            );
            let event = evidence.of_delegated(&self.stored.scope, step, *expires, named);
            if let Some(event) = Box::pin(event).await {
                return self.learn(event).await;
            }
            backend.update_nodes().await.ok();
            let nodes = backend.network.nodes();
            let limit = match poll(nodes, nodes.first(), named.unwrap_or(id)).await {
                Polled::Final(_) | Polled::ToCome => patience,
                Polled::NotFound | Polled::NoReply => grace.min(patience),
            };
            if began.elapsed() >= limit {
                return;
            }
            sleep(pause).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    /// Stages evidence. What an altered transaction took is counted at once, as it may be far more than was held.
    pub(super) async fn learn(&mut self, event: Event) {
        let event = self.backend.with_system_failure(self.payment(), event);
        let Some(event) = event.await else {
            return;
        };
        let altered = match &event {
            Event::Replaced {
                by,
                altered: Some(_),
                ..
            } => Some(by.clone()),
            _ => None,
        };
        self.stage(event);
        if altered.is_none() {
            return;
        }
        let (payment, mirror) = (self.payment(), self.backend.network.mirror());
        let mut fees = payment.fees_to_confirm.iter();
        if let Some(fee) = fees.find(|fee| Some(&fee.id) == altered.as_ref())
            && let Ok(Some(costs)) =
                Box::pin(charges::confirm(mirror, &History::default(), payment, fee)).await
        {
            let id = fee.id.clone();
            self.stage(Event::FeeKnown { id, costs });
        }
    }
}
