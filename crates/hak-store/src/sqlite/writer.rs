//! The thread that writes a store's changes.

use std::io;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use hak_types::Clock;
use hak_types::store::{Change, Committed};
use jiff::Timestamp;
use rusqlite::{Connection, TransactionBehavior};
use tokio::sync::mpsc;

use super::connection::run;
use super::database::Database;
use super::failure::Failure;
use super::{audit, journal, migrate, totals};
use crate::queue::{Job, MAX_BATCH, answer_all};

pub(super) struct Writer {
    queue: mpsc::UnboundedSender<Job>,
    thread: JoinHandle<()>,
}

impl Writer {
    pub(super) fn start(database: Arc<Database>, clock: Clock) -> io::Result<Self> {
        let (queue, jobs) = mpsc::unbounded_channel();
        let thread = thread::Builder::new()
            .name("hak-store".to_owned())
            .spawn(move || serve(&database, &clock, jobs))?;
        Ok(Self { queue, thread })
    }

    pub(super) fn is_running(&self) -> bool {
        !self.queue.is_closed()
    }

    pub(super) fn send(&self, job: Job) {
        // If the thread is gone the job is dropped, which its answer shows.
        let _ = self.queue.send(job);
    }

    /// Waits for the changes that were sent.
    pub(super) fn stop(self) {
        drop(self.queue);
        // A thread that panicked has already failed the changes that waited for it.
        let _ = self.thread.join();
    }
}

fn serve(database: &Database, clock: &Clock, mut jobs: mpsc::UnboundedReceiver<Job>) {
    let explain = |failure: Failure| failure.explain(database.path());
    let mut batch = Vec::new();
    while jobs.blocking_recv_many(&mut batch, MAX_BATCH) > 0 {
        let written = database.write(|db| write(db, clock, &batch));
        let written = written.map(|all| all.into_iter().map(|it| it.map_err(explain)).collect());
        answer_all(std::mem::take(&mut batch), written.map_err(explain));
    }
}

/// One transaction for the batch, in which each change fails alone.
fn write(
    db: &mut Connection,
    clock: &Clock,
    batch: &[Job],
) -> Result<Vec<Result<Committed, Failure>>, Failure> {
    // The log is written in order, so a sync also covers the earlier commits that had none.
    let is_synced = batch.iter().any(|job| job.change.synced);
    db.pragma_update(
        None,
        "synchronous",
        if is_synced { "FULL" } else { "NORMAL" },
    )?;
    let db = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
    migrate::require_current(&db)?;
    let now = clock.now();
    let mut results = Vec::with_capacity(batch.len());
    for job in batch {
        run(&db, "SAVEPOINT change", [])?;
        let result = match apply(&db, &job.change, now) {
            // Some failures, such as a full disk, take the whole transaction with them.
            Err(error) if db.is_autocommit() => return Err(error.into()),
            result => result,
        };
        if !matches!(result, Ok(Committed::Done)) {
            run(&db, "ROLLBACK TO change", [])?;
        }
        run(&db, "RELEASE change", [])?;
        results.push(result.map_err(Failure::from));
    }
    db.commit()?;
    Ok(results)
}

/// Unless the change is done, the caller must roll back.
fn apply(db: &Connection, change: &Change, now: Timestamp) -> rusqlite::Result<Committed> {
    let journalled = journal::put(db, change)?;
    if journalled != Committed::Done {
        return Ok(journalled);
    }
    totals::put(db, &change.spends, now)?;
    let passed = change.first_limit_passed(
        |meter| totals::usage(db, meter, now),
        |meter, of| totals::shares(db, meter, of, now),
    );
    if let Some(index) = passed? {
        return Ok(Committed::OverLimit(index));
    }
    if let Some(record) = &change.audit {
        audit::append(db, record, now)?;
    }
    for (name, value) in &change.notes {
        run(
            db,
            "INSERT OR REPLACE INTO notes VALUES (?, ?)",
            [name, value],
        )?;
    }
    Ok(Committed::Done)
}
