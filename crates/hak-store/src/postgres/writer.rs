//! One queue of changes for each ledger and payer, so that no payer waits for another.

use std::collections::HashMap;
use std::sync::Arc;

use hak_types::store::Committed;
use hak_types::{Clock, Result};
use parking_lot::Mutex;
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};

use super::clock::with_time;
use super::commit::{InDoubt, commit};
use super::database::Database;
use super::encode;
use super::failure::Failure;
use crate::queue::{Job, MAX_BATCH, answer_all};

/// The ledgers and payers that a change concerns: nearly always one.
type Payers = Vec<(String, String)>;

#[derive(Clone)]
pub(super) struct Writer {
    pub(super) database: Arc<Database>,
    pub(super) in_doubt: Arc<InDoubt>,
    pub(super) test_clock: Option<Clock>,
    queues: Arc<Mutex<HashMap<Payers, UnboundedSender<Job>>>>,
}

impl Writer {
    pub(super) fn new(database: Database) -> Self {
        Self {
            database: Arc::new(database),
            in_doubt: Arc::default(),
            test_clock: None,
            queues: Arc::default(),
        }
    }

    /// Puts `job` in its queue, and starts a task for the queue if it has none.
    pub(super) fn send(&self, job: Job) {
        let payers: Payers = encode::payers(&job.change)
            .into_iter()
            .map(|(ledger, payer)| (ledger.to_owned(), payer.to_owned()))
            .collect();
        let mut queues = self.queues.lock();
        // A task also ends with the runtime that it was started on.
        let queue = queues.get(&payers).filter(|queue| !queue.is_closed());
        let queue = queue.cloned().unwrap_or_else(|| {
            let (queue, jobs) = mpsc::unbounded_channel();
            tokio::spawn(self.clone().serve(payers.clone(), jobs));
            queues.insert(payers, queue.clone());
            queue
        });
        // If the task is gone the job is dropped, which its answer shows.
        let _ = queue.send(job);
    }

    /// Runs until the queue is empty.
    async fn serve(self, payers: Payers, mut jobs: UnboundedReceiver<Job>) {
        while let Some(batch) = self.next_batch(&payers, &mut jobs) {
            let results = self.write_each(&batch).await;
            answer_all(batch, results);
        }
    }

    /// Removes an empty queue, under the lock that jobs are sent under, so that none is left behind.
    fn next_batch(&self, payers: &Payers, jobs: &mut UnboundedReceiver<Job>) -> Option<Vec<Job>> {
        let mut queues = self.queues.lock();
        let waiting = std::iter::from_fn(|| jobs.try_recv().ok());
        let batch: Vec<_> = waiting.take(MAX_BATCH).collect();
        if batch.is_empty() {
            queues.remove(payers);
            return None;
        }
        Some(batch)
    }

    /// A change that the server rejects fails alone.
    async fn write_each(&self, batch: &[Job]) -> Result<Vec<Result<Committed>>> {
        let explain = |failure| self.database.explain(failure);
        match self.write(batch).await {
            Ok(results) => Ok(results.into_iter().map(Ok).collect()),
            Err(failure) if failure.is_about_values() && batch.len() > 1 => {
                let mut results = Vec::new();
                for job in batch.chunks(1) {
                    match self.write(job).await {
                        Ok(result) => results.extend(result.into_iter().map(Ok)),
                        Err(failure) => results.push(Err(explain(failure))),
                    }
                }
                Ok(results)
            }
            Err(failure) => Err(explain(failure)),
        }
    }

    async fn write(&self, batch: &[Job]) -> Result<Vec<Committed>, Failure> {
        let changes: Vec<_> = batch.iter().map(|job| &job.change).collect();
        let send = |now| commit(&self.database, &self.in_doubt, &changes, now);
        with_time(self.test_clock.as_ref(), send).await
    }
}
