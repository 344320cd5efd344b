//! Finishing what others left: open outcomes, holds that were never used, and fees counted at
//! their maximum. It starts no new transaction.

use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use hak_payment::{Custody, Event, Phase, Queue};
use jiff::SignedDuration;
use tokio::time::Instant;

use super::backend::Backend;
use super::charges;
use super::driver::Driver;
use super::evidence::Horizon;
use crate::Result;
use crate::journal::StoredPayment;

const AT_ONCE: usize = 8;
const SWEEP_PATIENCE: Duration = Duration::from_secs(8);
/// A run that has not moved for this long is taken to be over. If it is not, it finds that it may
/// start nothing more. Its transactions are still valid, so they can be sent again.
const IDLE: SignedDuration = SignedDuration::from_secs(45);

impl Backend {
    /// Takes over every unfinished payment that no run is at work on, and waits a while for its outcome.
    pub(crate) async fn recover(self: &Arc<Self>) -> Result<()> {
        self.sweep_open(Some(SWEEP_PATIENCE)).await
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
        for queue in queues {
            let has_fees =
                |it: &StoredPayment| std::future::ready(!it.payment.fees_to_confirm.is_empty());
            let mut calls = self.journal.queue(*queue).await?.try_filter(has_fees);
            let Some(first) = calls.try_next().await? else {
                continue;
            };
            let horizon = Horizon::read(self.network.mirror()).await;
            let confirm = |stored| self.confirm_charges(stored, horizon);
            let calls = stream::iter([Ok(first)]).chain(calls);
            calls.try_for_each_concurrent(AT_ONCE, confirm).await?;
        }
        Ok(())
    }

    /// With no `patience` it only looks.
    async fn sweep_open(self: &Arc<Self>, patience: Option<Duration>) -> Result<()> {
        let sweep =
            |stored: Result<StoredPayment>| async move { self.sweep(stored?, patience).await };
        let calls = self.journal.queue(Queue::Open).await?;
        let results: Vec<_> = calls.map(sweep).buffer_unordered(AT_ONCE).collect().await;
        results.into_iter().collect()
    }

    async fn sweep(
        self: &Arc<Self>,
        stored: StoredPayment,
        patience: Option<Duration>,
    ) -> Result<()> {
        let payment = &stored.payment;
        let is_idle = self.now().duration_since(payment.moved_at) > IDLE;
        if payment.phase == Phase::Active
            && !is_idle
            && payment.request.kind.custody() == Custody::Sole
        {
            return Ok(());
        }
        let mut driver = Driver::open(self, stored).await?;
        // First, so that a run which someone takes up again meanwhile is not taken for the idle one.
        if is_idle {
            driver.commit(&Event::Swept { is_idle }).await?;
        }
        match patience {
            Some(patience) => driver.take_over(patience).await,
            None => driver.look_up().await,
        }
        driver
            .commit(&Event::Swept { is_idle: false })
            .await
            .map(drop)
    }

    async fn confirm_charges(
        self: &Arc<Self>,
        stored: StoredPayment,
        horizon: Horizon,
    ) -> Result<()> {
        let mut driver = Driver::open(self, stored).await?;
        for fee in driver.payment().fees_to_confirm.clone() {
            let known = charges::confirm(self.network.mirror(), driver.payment(), &fee, horizon);
            if let Some(costs) = known.await? {
                driver.stage(Event::FeeKnown { id: fee.id, costs });
            }
        }
        driver.save().await
    }
}
