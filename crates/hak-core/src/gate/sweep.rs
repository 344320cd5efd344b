//! Finishing what others left: open outcomes, holds that were never used, and fees counted at
//! their maximum. It starts no new transaction.

use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use hak_payment::{Custody, Event, Payment, Phase, Queue, UnconfirmedFee};
use jiff::SignedDuration;
use tokio::time::Instant;

use super::backend::Backend;
use super::charges;
use super::driver::Driver;
use super::evidence::{Evidence, Horizon};
use super::history::History;
use crate::Result;
use crate::journal::{StoredPayment, transaction};

const AT_ONCE: usize = 8;
/// How many payments share one reading of the mirror node's pages.
const BATCH: usize = 1000;
const SWEEP_PATIENCE: Duration = Duration::from_secs(8);
/// A run that has not moved for this long is taken to be over. If it is not, it finds that it may
/// start nothing more. Its transactions are still valid, so they can be sent again.
const IDLE: SignedDuration = SignedDuration::from_secs(45);

impl Backend {
    /// Takes over every unfinished payment that no run is at work on, and waits a while for its outcome.
    pub(crate) async fn recover(self: &Arc<Self>) -> Result<()> {
        let swept = self.sweep_open(Some(SWEEP_PATIENCE)).await;
        swept.and(self.compare_calls().await)
    }

    /// Compares the contract calls that the mirror node did not show when they finished.
    async fn compare_calls(self: &Arc<Self>) -> Result<()> {
        let (ledger, mut calls) = (self.journal.last_ledger().await?, Vec::new());
        for queue in [Queue::Partial, Queue::Compare] {
            calls.extend(self.journal.uncompared(&ledger, queue).await?);
        }
        let compare = |stored| async move {
            let mut driver = Driver::open(self, stored).await?;
            let compared = driver.compare(None).await;
            driver.save().await.and(compared).map(drop)
        };
        let comparisons = stream::iter(calls).map(compare).buffer_unordered(AT_ONCE);
        comparisons
            .fold(Ok(()), async |first, it| first.and(it))
            .await
    }

    /// Brings budgets to what the mirror node shows was spent by the payments in `queues`. It sends
    /// nothing, and callers that come together share one pass.
    pub(crate) async fn reconcile(self: &Arc<Self>, queues: &[Queue]) -> Result<()> {
        let asked = Instant::now();
        let mut last = self.reconciled.lock().await;
        if queues.contains(&Queue::Fees) {
            if last.is_some_and(|began| began > asked) {
                return Ok(());
            }
            *last = Some(Instant::now());
        }
        self.sweep_open(None).await?;
        let (mut queues, mut compared) = (queues.to_vec(), Ok(()));
        if queues.contains(&Queue::Fees) {
            compared = Box::pin(self.compare_calls()).await;
            queues.push(Queue::Compare);
        }
        for queue in &queues {
            let has_fees =
                |it: &StoredPayment| std::future::ready(!it.payment.fees_to_confirm.is_empty());
            let calls = self.journal.queue(*queue).await?.try_filter(has_fees);
            let mut batches = calls.try_chunks(BATCH);
            while let Some(batch) = batches.try_next().await.map_err(|error| error.1)? {
                self.confirm_fees(batch).await?;
            }
        }
        compared
    }

    /// With no `patience` it only looks.
    async fn sweep_open(self: &Arc<Self>, patience: Option<Duration>) -> Result<()> {
        let mut batches = self.journal.queue(Queue::Open).await?.chunks(BATCH);
        let mut first_error = Ok(());
        while let Some(mut batch) = batches.next().await {
            batch.retain(|it| !it.as_ref().is_ok_and(|it| self.is_at_work(&it.payment)));
            let open = batch.iter().flatten().map(|it| &it.payment);
            // Those that the kit may send again are asked of a node.
            let looked_at =
                open.filter(|it| patience.is_none() || !it.request.kind.goes_to_nodes());
            let ids: Vec<_> = looked_at.flat_map(transaction::in_flight).collect();
            let evidence = &Evidence::about(self, &ids).await;
            let sweep =
                |stored: Result<_>| async move { self.sweep(stored?, evidence, patience).await };
            let sweeps = stream::iter(batch).map(sweep).buffer_unordered(AT_ONCE);
            first_error = sweeps
                .fold(first_error, async |first, it| first.and(it))
                .await;
        }
        first_error
    }

    fn is_idle(&self, payment: &Payment) -> bool {
        self.now().duration_since(payment.moved_at) > IDLE && !payment.is_with_strategy(self.now())
    }

    pub(super) fn is_at_work(&self, payment: &Payment) -> bool {
        payment.phase == Phase::Active
            && !self.is_idle(payment)
            && payment.request.kind.custody() != Custody::External
    }

    async fn sweep(
        self: &Arc<Self>,
        stored: StoredPayment,
        evidence: &Evidence<'_>,
        patience: Option<Duration>,
    ) -> Result<()> {
        let is_idle = self.is_idle(&stored.payment);
        let mut driver = Driver::open(self, stored).await?;
        // First, so that a run which someone takes up again meanwhile is not taken for the idle one.
        if is_idle {
            driver.commit(&Event::Swept { is_idle }).await?;
        }
        match patience.filter(|_| driver.payment().request.kind.goes_to_nodes()) {
            Some(patience) => driver.take_over(patience).await,
            None => driver.observe_with(evidence, &[], Duration::ZERO).await,
        }
        driver
            .commit(&Event::Swept { is_idle: false })
            .await
            .map(drop)
    }

    async fn confirm_fees(self: &Arc<Self>, calls: Vec<StoredPayment>) -> Result<()> {
        let mirror = self.network.mirror();
        let horizon = Horizon::read(mirror).await?;
        let is_final = |fee: &&UnconfirmedFee| charges::is_final(fee, horizon);
        let fees = calls.iter().flat_map(|it| &it.payment.fees_to_confirm);
        let ids: Vec<_> = fees
            .filter(is_final)
            .filter_map(|fee| fee.id.parse().ok())
            .collect();
        let history = &History::read(mirror, &ids).await?;
        let confirm = |stored| async move {
            let mut driver = Driver::open(self, stored).await?;
            for fee in driver
                .payment()
                .fees_to_confirm
                .clone()
                .iter()
                .filter(is_final)
            {
                if let Some(costs) =
                    charges::confirm(mirror, history, driver.payment(), fee).await?
                {
                    let id = fee.id.clone();
                    driver.stage(Event::FeeKnown { id, costs });
                }
            }
            driver.save().await
        };
        let calls = stream::iter(calls).map(Ok);
        calls.try_for_each_concurrent(AT_ONCE, confirm).await
    }
}
