//! The writer task. A batch costs three round trips, however many changes it has: lock, apply,
//! and append to the audit chain and commit.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use hak_core::Clock;
use hak_core::jiff::Timestamp;
use hak_core::store::{AuditHead, Committed};
use serde_json::Value;
use tokio::sync::mpsc;
use tokio_postgres::Client;
use tokio_postgres::types::Type;

use super::link::{Failure, Link, in_time, known_version};
use super::{encode, read};
use crate::columns::{micros, signed};
use crate::queue::{BATCH, Job};

pub(super) struct Writer {
    pub(super) link: Link,
    pub(super) clock: Option<Clock>,
    /// Set while a commit that was reported as failed may yet take effect.
    pub(super) in_doubt: Arc<AtomicBool>,
}

impl Writer {
    /// Runs until the store is dropped and every waiting change is written.
    pub(super) async fn serve(self, mut jobs: mpsc::UnboundedReceiver<Job>) {
        let mut batch = Vec::with_capacity(BATCH);
        while jobs.recv_many(&mut batch, BATCH).await > 0 {
            match self.write(&batch).await {
                // Nothing was committed, and one change should not fail the others.
                Err(failure) if failure.is_about_values() && batch.len() > 1 => {
                    for job in batch.drain(..) {
                        let written = self.write(std::slice::from_ref(&job)).await;
                        self.answer([job], written);
                    }
                }
                written => self.answer(batch.drain(..), written),
            }
        }
    }

    fn answer(
        &self,
        jobs: impl IntoIterator<Item = Job>,
        written: Result<Vec<Committed>, Failure>,
    ) {
        let jobs = jobs.into_iter();
        match written.map_err(|failure| failure.explain(&self.link.target)) {
            Ok(results) => jobs
                .zip(results)
                .for_each(|(job, result)| job.answer(Ok(result))),
            Err(error) => jobs.for_each(|job| job.answer(Err(error.clone()))),
        }
    }

    async fn write(&self, batch: &[Job]) -> Result<Vec<Committed>, Failure> {
        let mut may_retry = true;
        loop {
            let session = self.link.session().await?;
            let mut commit_was_sent = false;
            let written = in_time(async {
                let (head, database_now) = lock(&session.client, batch).await?;
                // Every earlier transaction held this lock until it ended, one way or the other.
                self.in_doubt.store(false, Ordering::SeqCst);
                let now = self.clock.as_ref().map_or(database_now, Clock::now);
                let results = apply(&session.client, batch, now).await?;
                commit_was_sent = true;
                finish(&session.client, batch, &results, head, now).await?;
                Ok(results)
            });
            let failure = match written.await {
                Ok(results) => return Ok(results),
                Err(failure) => failure,
            };
            let roll_back = async { Ok(session.client.batch_execute("ROLLBACK").await?) };
            if !failure.is_refusal() || in_time(roll_back).await.is_err() {
                self.link.give_up(&session);
                self.in_doubt.fetch_or(commit_was_sent, Ordering::SeqCst);
            }
            // An idle connection can have been dead for long without a sign.
            if commit_was_sent || !failure.is_lost_connection() || !std::mem::take(&mut may_retry) {
                return Err(failure);
            }
        }
    }
}

async fn lock(client: &Client, batch: &[Job]) -> Result<(AuditHead, Timestamp), Failure> {
    let begin = match batch.iter().any(|job| job.change.synced) {
        true => "BEGIN ISOLATION LEVEL READ COMMITTED",
        false => "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL synchronous_commit = off",
    };
    // The driver sends each statement when it is first polled, hence `biased`.
    let ((), state, now) = tokio::try_join!(
        biased;
        client.batch_execute(begin),
        client.query_typed_one("SELECT * FROM hak_state FOR UPDATE", &[]),
        client.query_typed_one(read::NOW, &[]),
    )?;
    known_version(state.try_get("version")?)?;
    Ok((read::head(&state)?, read::time(&now)?))
}

async fn apply(client: &Client, batch: &[Job], now: Timestamp) -> Result<Vec<Committed>, Failure> {
    let changes = encode::to_text(
        batch
            .iter()
            .map(|job| encode::change(&job.change, now))
            .collect(),
    );
    let sql = "SELECT hak_apply(change, $2)
               FROM jsonb_array_elements($1::jsonb) WITH ORDINALITY AS batch (change, place) ORDER BY place";
    let rows = client
        .query_typed(sql, &[(&changes, Type::TEXT), (&micros(now), Type::INT8)])
        .await?;
    rows.iter()
        .map(|row| {
            Ok(match row.try_get::<_, Option<i32>>(0)? {
                None => Committed::Done,
                Some(index) => index
                    .try_into()
                    .map_or(Committed::Conflict, Committed::OverLimit),
            })
        })
        .collect()
}

async fn finish(
    client: &Client,
    batch: &[Job],
    results: &[Committed],
    mut head: AuditHead,
    now: Timestamp,
) -> Result<(), Failure> {
    let entries: Vec<Value> = batch
        .iter()
        .zip(results)
        .filter(|(_, result)| **result == Committed::Done)
        .filter_map(|(job, _)| job.change.audit.clone())
        .map(|record| encode::entry(head.append(record, now)))
        .collect();
    let append = async {
        if entries.is_empty() {
            return Ok(());
        }
        let sql = "WITH entries AS (INSERT INTO hak_audit SELECT * FROM jsonb_populate_recordset(NULL::hak_audit, $1::jsonb))
                   UPDATE hak_state SET audit_sequence = $2, audit_hash = $3";
        let (entries, sequence) = (encode::to_text(entries.into()), signed(head.sequence));
        let values = [
            (&entries as _, Type::TEXT),
            (&sequence as _, Type::INT8),
            (&head.hash as _, Type::TEXT),
        ];
        client.query_typed(sql, &values).await.map(drop)
    };
    // If the append fails, the server makes this commit a rollback.
    tokio::try_join!(biased; append, client.batch_execute("COMMIT"))?;
    Ok(())
}
