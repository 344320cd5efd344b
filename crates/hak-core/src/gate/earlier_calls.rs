//! Before anything is signed for a contract, the earlier calls to it are compared with their Effects,
//! so that a pause is in force before the next call.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use hak_payment::{Custody, Event, Json, Kind, Payment, Queue, Step, StepState, Transaction};
use jiff::SignedDuration;
use tokio::time::{Instant, sleep};

use super::backend::Backend;
use super::driver::Driver;
use crate::journal::{StoredPayment, transaction};
use crate::network::receipts::{Polled, poll};
use crate::{EntityId, Error, Result, codes};

/// As long as a read waits for the mirror node to show a write.
const PATIENCE: Duration = Duration::from_secs(12);
const FOR_SCHEDULES: Duration = Duration::from_secs(2);
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_millis(800);
/// Of the calls that other runs have under way, a node is asked about this many, oldest first.
const POLLED: usize = 4;
/// A mirror node that lacks a transaction after this long has dropped it, or never had it.
const LOST: SignedDuration = SignedDuration::from_mins(10);

/// In the order in which a call passes through them, so that one which moves on meanwhile is still found.
const QUEUES: [Queue; 5] = [
    Queue::Open,
    Queue::Pending,
    Queue::Approved,
    Queue::Partial,
    Queue::Compare,
];

/// The uncompared steps of `payment` that could pause a contract which `is_meant`.
fn awaited<'a>(
    payment: &'a Payment,
    is_meant: &'a (dyn Fn(EntityId) -> bool + Sync),
) -> impl Iterator<Item = &'a Step> {
    let may_pause = move |name: &String| name.parse().map_or(true, is_meant);
    (payment.uncompared())
        .filter(move |(_, watch)| watch.contracts.iter().any(may_pause))
        .map(|(step, _)| step)
}

impl Backend {
    /// The calls on this ledger that could still pause a contract, oldest first.
    async fn uncompared(&self) -> Result<Vec<StoredPayment>> {
        let mut calls = Vec::new();
        match &self.sealed {
            // A row that was removed from the store would be in no queue.
            Some(sealed) => {
                for id in sealed.uncompared() {
                    calls.push(self.journal.by_id(&id).await?);
                }
            }
            None => {
                let ledger = self.journal.last_ledger().await?;
                for queue in QUEUES {
                    calls.extend(self.journal.uncompared(&ledger, queue).await?);
                }
            }
        }
        calls.retain(|it| awaited(&it.payment, &|_| true).next().is_some());
        calls.sort_by(|a, b| (&a.id, b.version).cmp(&(&b.id, a.version)));
        calls.dedup_by(|a, b| a.id == b.id);
        Ok(calls)
    }

    /// Compares what the mirror node shows of the calls to `contract`, and gives up on those that
    /// it has lost or garbled, which would hold up every later call.
    pub(crate) async fn settle_calls_to(
        self: &Arc<Self>,
        ledger: &str,
        contract: EntityId,
    ) -> Result<()> {
        let is_meant = |it| it == contract;
        for stored in self.uncompared().await? {
            if stored.scope.ledger != ledger || awaited(&stored.payment, &is_meant).next().is_none()
            {
                continue;
            }
            let mut driver = Driver::open(self, stored).await?;
            let is_lost = self.now().duration_since(driver.payment().moved_at) > LOST;
            let unseen = match driver.compare(None).await {
                Err(_) if is_lost => {
                    let executed =
                        awaited(driver.payment(), &is_meant).filter(|it| it.is_executed());
                    executed.filter_map(Step::id).map(str::to_owned).collect()
                }
                unseen => unseen?,
            };
            for id in unseen.into_iter().filter(|_| is_lost) {
                let (finding, costs) = (Json::default(), Vec::new());
                driver.stage(Event::Compared { id, finding, costs });
            }
            driver.save().await?;
        }
        Ok(())
    }
}

impl Driver {
    /// Refuses plan `number` if what it has yet to send is for a paused contract.
    pub(crate) async fn refuse_paused_contracts(
        &self,
        number: u32,
        plan: &[Transaction],
    ) -> Result<()> {
        let mut steps = self.payment().plan(number);
        let unsent = plan
            .iter()
            .filter(|_| steps.next().is_none_or(Step::is_unsent));
        let targets = unsent.flat_map(|it| &it.targets).collect();
        self.backend
            .refuse_paused(&self.stored.scope, &targets)
            .await
    }

    /// Compares every earlier call to any of `names`, this payment's too, and then refuses if one is paused.
    /// True if another run has such a call of this account's in flight, which cannot be compared yet.
    pub(super) async fn clear_contracts(&mut self, names: &BTreeSet<&String>) -> Result<bool> {
        let (backend, scope) = (self.backend.clone(), self.stored.scope.clone());
        let mut others = backend.uncompared().await?;
        others.retain(|it| {
            let binds = it.payment.request.kind != Kind::Unsigned || it.scope.payer == scope.payer;
            it.id != self.stored.id && it.scope.ledger == scope.ledger && binds
        });
        let has_own = awaited(self.payment(), &|_| true).any(Step::is_executed);
        let mut compared = Ok(false);
        if has_own || !others.is_empty() {
            let targets = backend.resolve_targets(names).await?;
            compared = self.compare_with(others, &|it| targets.has(it)).await;
        }
        backend.refuse_paused(&scope, names).await.and(compared)
    }

    async fn compare_with(
        &mut self,
        mut others: Vec<StoredPayment>,
        is_meant: &(dyn Fn(EntityId) -> bool + Sync),
    ) -> Result<bool> {
        let (deadline, mut polls) = (Instant::now() + PATIENCE, 0..POLLED);
        let mut is_busy = false;
        others.retain(|it| awaited(&it.payment, is_meant).next().is_some());
        // A schedule can wait for weeks, so those are read last, and only for a moment. A sweep reads them all.
        let is_scheduled =
            |stored: &StoredPayment| stored.payment.uncompared().all(|it| it.1.is_scheduled);
        let (scheduled, others): (Vec<_>, Vec<_>) = others.into_iter().partition(is_scheduled);
        for stored in others {
            let is_ours = stored.scope.payer == self.stored.scope.payer;
            let mut other = Driver::open(&self.backend, stored).await?;
            let is_at_work = other.backend.is_at_work(other.payment());
            let may_have_died = is_at_work && !other.backend.is_awaited(&other.stored.id);
            if may_have_died && other.payment().is_in_flight() && polls.next().is_some() {
                other.ask_a_node().await;
            }
            let compared = other
                .await_comparison(is_meant, is_ours && !is_at_work, deadline)
                .await;
            other.save().await?;
            compared?;
            // Saving may have shown that it has executed meanwhile, and is still to be compared.
            is_busy |= is_ours && is_at_work && awaited(other.payment(), is_meant).next().is_some();
        }
        self.await_comparison(is_meant, false, deadline).await?;
        let deadline = Instant::now() + FOR_SCHEDULES;
        for stored in scheduled
            .into_iter()
            .take_while(|_| Instant::now() < deadline)
        {
            let mut other = Driver::open(&self.backend, stored).await?;
            other.compare(Some(deadline)).await.ok();
            other.save().await?;
        }
        Ok(is_busy)
    }

    /// A run that seems to be at work may have died just after its transaction executed.
    async fn ask_a_node(&mut self) {
        let backend = self.backend.clone();
        if !self.payment().request.kind.goes_to_nodes() || backend.update_nodes().await.is_err() {
            return;
        }
        let (nodes, calls) = (backend.network.nodes(), self.payment().uncompared());
        let ids = calls
            .filter(|it| it.0.is_in_flight())
            .filter_map(|it| transaction::id(it.0));
        for id in ids.take(POLLED).collect::<Vec<_>>() {
            if let Polled::Final(receipt) = poll(nodes, nodes.first(), id).await
                && let Some(outcome) = backend.reached(&receipt)
            {
                // Its caller may never hear of this. If the run is alive, its answer ends the doubt.
                self.stage(Event::Intervened);
                let (id, is_only_copy) = (id.to_string(), false);
                self.learn(Event::Observed {
                    id,
                    outcome,
                    is_only_copy,
                })
                .await;
            }
        }
    }

    /// Waits until its executed calls are compared, and if it `is_left` by its run, until those in doubt are known.
    async fn await_comparison(
        &mut self,
        is_meant: &(dyn Fn(EntityId) -> bool + Sync),
        is_left: bool,
        deadline: Instant,
    ) -> Result<()> {
        // A wallet or a strategy may never send what it has.
        let is_in_doubt = |step: &Step| {
            is_left
                && matches!(step.state, StepState::InFlight { custody, .. } if !matches!(custody, Custody::External | Custody::Delegated))
        };
        let mut pause = FIRST_PAUSE;
        while awaited(self.payment(), is_meant).next().is_some() {
            if is_left && self.payment().is_in_flight() {
                self.stage(Event::Intervened);
                Box::pin(self.look_up()).await;
            }
            let unseen = self.compare(Some(deadline)).await?;
            let is_unseen = |step: &Step| unseen.iter().any(|id| step.id() == Some(id));
            let open =
                awaited(self.payment(), is_meant).find(|it| is_unseen(it) || is_in_doubt(it));
            let Some(id) = open.and_then(Step::id) else {
                break;
            };
            if Instant::now() + pause >= deadline {
                let message = format!(
                    "The mirror node does not yet show what an earlier call to the same contract (transaction {id}) took from the account. Nothing more was signed. Make the same call again shortly."
                );
                return Err(Error::new(codes::MIRROR_UNAVAILABLE, message));
            }
            sleep(pause).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
        Ok(())
    }
}
