//! Finishing what others left: open outcomes, holds that were never used, and fees counted at
//! their maximum. It starts no new transaction.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryStreamExt};
use jiff::SignedDuration;
use serde_json::json;
use tokio::time::Instant;

use super::evidence::{self, Horizon};
use super::record::{Record, State, queue};
use super::step::{Fate, StepState};
use super::{Backend, Journal};
use crate::clock::shift;
use crate::store::{AuditRecord, CallQuery};
use crate::{Error, Measure, Result, TransactionId};

const LONGEST_VALIDITY: SignedDuration = SignedDuration::from_secs(180);
const PAGE: u32 = 200;
/// How many calls of one queue a pass reads, newest first.
const MAX_CALLS: usize = 10_000;
const AT_ONCE: usize = 8;
const SWEEP_PATIENCE: Duration = Duration::from_secs(8);
/// A call that has not moved for this long is looked after, even if its owner is alive.
const IDLE: SignedDuration = SignedDuration::from_secs(90);

impl Journal {
    /// Makes the call anyone's to finish. This is on disk before anything is sent again, so that
    /// whoever stamped a transaction can no longer void it.
    pub(crate) async fn take_over(&mut self, release_holds: bool) -> Result<()> {
        let taken = self.update(|record, change| {
            for step in &mut record.doc.steps {
                if let StepState::Sent {
                    shared: shared @ false,
                    ..
                } = &mut step.state
                {
                    (*shared, change.synced) = (true, true);
                }
            }
            if release_holds {
                record.release_held(&mut change.spends);
            }
            let was_running = record.doc.state == State::Running;
            if was_running {
                (record.doc.state, record.owner) = (State::Open, None);
            }
            was_running || change.synced || !change.spends.is_empty()
        });
        taken.await.map(drop)
    }

    /// Learns what it can of every open step, sending again those that were taken over.
    pub(crate) async fn resolve(&mut self, patience: Duration) {
        let backend = &self.backend;
        let lookups = self.record.doc.steps.iter().filter_map(|step| {
            let stamp = step.stamp()?;
            let resend =
                matches!(step.state, StepState::Sent { shared: true, .. }) && !patience.is_zero();
            Some(async move {
                match resend {
                    true => (
                        stamp.id,
                        backend.deliver(&step.body, stamp, true, patience).await,
                    ),
                    false => (
                        stamp.id,
                        evidence::fate(
                            backend.network.mirror(),
                            stamp.id,
                            stamp.expiry(&step.body),
                        )
                        .await,
                    ),
                }
            })
        });
        for (id, fate) in join_all(lookups).await {
            self.learn(id, fate);
        }
    }

    /// Looks after the call, unless its own caller is doing so.
    pub(crate) async fn recover(&mut self, patience: Duration) -> Result<()> {
        let (backend, record) = (self.backend.clone(), &self.record);
        let now = backend.network.clock().now();
        let is_idle = now.duration_since(record.doc.moved_at) > IDLE;
        if !is_idle
            && backend
                .is_attended(&record.id, record.owner.as_deref())
                .await?
        {
            return Ok(());
        }
        // Someone may be at work on an open call, and would only have to reserve again.
        self.take_over(is_idle || record.doc.state == State::Running)
            .await?;
        self.resolve(patience).await;
        if !self.has_learned() && self.record.is_in_flight() {
            return Ok(());
        }

        let is_news = self.has_learned() || self.has_news();
        let settled = self.update(|record, change| {
            if record.had_no_effect() && matches!(record.doc.state, State::Open | State::Handed) {
                record.release_held(&mut change.spends);
                record.doc.state = State::Failed;
            }
            change.audit = (is_news && backend.keeps_records).then(|| record.resolution());
            is_news || record.doc.state == State::Failed
        });
        settled.await.map(drop)
    }

    async fn lower_fees(&mut self, horizon: Horizon) -> Result<()> {
        let mut known = Vec::new();
        for charge in &self.record.doc.charges {
            if let Some(amount) =
                evidence::charged(self.backend.network.mirror(), charge, horizon).await?
            {
                known.push((charge.clone(), amount));
            }
        }
        let lowered = self.update(|record, change| {
            for (charge, amount) in &known {
                change
                    .spends
                    .push(record.spend(charge.hold, &charge.measure, *amount, false));
                if charge.has_contingent {
                    let measure = Measure::CONTINGENT_FEES.into();
                    change
                        .spends
                        .push(record.spend(charge.hold, &measure, 0, false));
                }
                record.doc.charges.retain(|open| open != charge);
            }
            !known.is_empty()
        });
        lowered.await.map(drop)
    }
}

impl Record {
    /// The audit entry for outcomes that no caller was told of.
    pub(crate) fn resolution(&self) -> AuditRecord {
        let steps = self.doc.steps.iter().filter_map(|step| {
            let status = match &step.state {
                StepState::Succeeded(receipt) => &receipt.status,
                StepState::Failed { code, .. } => code,
                _ => "UNKNOWN",
            };
            Some((step.transaction_id()?, status))
        });
        let message: Vec<_> = steps
            .map(|(id, status)| format!("{id}: {status}"))
            .collect();
        let detail = json!({
            "payer": self.scope.payer,
            "params": *self.doc.params,
            "idempotencyKey": self.key,
            "effects": *self.doc.effects,
            "message": message.join("; "),
        });
        AuditRecord {
            ledger: self.scope.ledger.clone(),
            agent: self.scope.agent.clone(),
            tool: self.doc.tool.to_string(),
            outcome: "resolved".to_owned(),
            transaction_ids: self.transaction_ids().map(|id| id.to_string()).collect(),
            detail: detail.to_string(),
        }
    }
}

impl Backend {
    /// What the mirror node shows of any transaction.
    pub(crate) async fn fate_of(&self, id: TransactionId) -> Fate {
        evidence::fate(
            self.network.mirror(),
            id,
            shift(id.valid_start, LONGEST_VALIDITY),
        )
        .await
    }

    /// The calls that wait in `queue`.
    pub(crate) async fn waiting(&self, queue: &str) -> Result<Vec<Record>> {
        self.read_queue(queue).try_collect().await
    }

    /// Holds one page at a time, so that a long queue takes no more memory than a short one.
    /// A call that cannot be read is left to a version that can.
    fn read_queue<'a>(&'a self, queue: &'a str) -> BoxStream<'a, Result<Record>> {
        let pages = stream::try_unfold((None, true), move |(before, has_more)| async move {
            if !has_more {
                return Ok::<_, Error>(None);
            }
            let query = CallQuery::Queue {
                ledger: self.ledger().await?,
                queue: queue.to_owned(),
                before,
                limit: PAGE,
            };
            let rows = self.store.calls(query).await?;
            let last = rows.last().map(|row| row.id.clone());
            let has_more = rows.len() == PAGE as usize;
            let read = |row| {
                Record::from_row(row)
                    .inspect_err(|error| tracing::warn!(%error))
                    .ok()
            };
            let records = rows.into_iter().filter_map(read).map(Ok);
            Ok(Some((stream::iter(records), (last, has_more))))
        });
        pages.try_flatten().take(MAX_CALLS).boxed()
    }

    /// Takes over every unfinished call that nobody attends, and waits a while for its outcome.
    pub(crate) async fn recover(self: &Arc<Self>) -> Result<()> {
        self.recover_within(SWEEP_PATIENCE).await
    }

    async fn recover_within(self: &Arc<Self>, patience: Duration) -> Result<()> {
        let recover = |record: Result<Record>| async move {
            Journal::new(self.clone(), record?).recover(patience).await
        };
        let results: Vec<_> = self
            .read_queue(queue::OPEN)
            .map(recover)
            .buffer_unordered(AT_ONCE)
            .collect()
            .await;
        results.into_iter().collect()
    }

    /// Frees what the mirror node shows was not spent, for the calls in the queue `fees`. It sends
    /// nothing, and callers that come together share one pass.
    pub(crate) async fn reconcile(self: &Arc<Self>, fees: &str) -> Result<()> {
        let asked = Instant::now();
        let mut last = self.reconciled.lock().await;
        if fees == queue::FEES {
            if last.is_some_and(|began| began > asked) {
                return Ok(());
            }
            *last = Some(Instant::now());
        }
        self.recover_within(Duration::ZERO).await?;
        let mut records = self.read_queue(fees);
        let Some(first) = records.try_next().await? else {
            return Ok(());
        };
        let horizon = Horizon::read(self.network.mirror()).await;
        let lower = |record| {
            let mut journal = Journal::new(self.clone(), record);
            async move { journal.lower_fees(horizon).await }
        };
        stream::iter([Ok(first)])
            .chain(records)
            .try_for_each_concurrent(AT_ONCE, lower)
            .await
    }
}
