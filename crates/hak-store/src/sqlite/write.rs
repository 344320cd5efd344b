//! Writing changes.

use std::path::Path;

use hak_core::jiff::Timestamp;
use hak_core::store::{CallRow, Change, Committed};
use hak_core::{Clock, Result};
use parking_lot::Mutex;
use rusqlite::{Connection, Params, params};
use tokio::sync::mpsc;

use super::crowd::Crowd;
use super::failure::Failure;
use super::totals::{self, Unwritten};
use super::{audit, checkpoint, file};
use crate::columns::signed;
use crate::queue::Job;

/// The one connection that writes.
#[derive(Default)]
pub(super) struct Pen {
    db: Option<Connection>,
    /// What `PRAGMA synchronous` was last set for.
    is_syncing: Option<bool>,
    /// Whether changes are worth gathering into batches.
    is_busy: bool,
}

/// Runs until the store is dropped and every waiting change is written.
pub(super) fn serve(
    path: &Path,
    clock: &Clock,
    pen: &Mutex<Pen>,
    mut jobs: mpsc::UnboundedReceiver<Job>,
) {
    let mut crowd = Crowd::default();
    while let Some(batch) = crowd.gather(&mut jobs) {
        pen.lock().is_busy = crowd.is_busy();
        // Those that need no sync go first, so that their callers have work while the disk does.
        let (synced, unsynced) = batch.into_iter().partition(|job| job.change.synced);
        write_and_answer(path, clock, pen, unsynced);
        write_and_answer(path, clock, pen, synced);
    }
}

fn write_and_answer(path: &Path, clock: &Clock, pen: &Mutex<Pen>, jobs: Vec<Job>) {
    if jobs.is_empty() {
        return;
    }
    let changes: Vec<_> = jobs.iter().map(|job| &job.change).collect();
    let written = pen.lock().write(path, clock, &changes);
    match written.map_err(|failure| failure.explain(path)) {
        Ok(results) => jobs.into_iter().zip(results).for_each(|(job, result)| {
            job.answer(result.map_err(|error| Failure::from(error).explain(path)));
        }),
        Err(error) => jobs
            .into_iter()
            .for_each(|job| job.answer(Err(error.clone()))),
    }
}

impl Pen {
    /// Writes a change on the caller's thread, which is quicker than waking the writer's. `None`
    /// if it would wait for a sync or a lock; it has then not been applied.
    pub(super) fn write_at_once(
        &mut self,
        path: &Path,
        clock: &Clock,
        change: &Change,
    ) -> Option<Result<Committed>> {
        if change.synced || self.is_busy || self.db.is_none() {
            return None;
        }
        match file::without_waiting(|| self.write(path, clock, &[change])) {
            Ok(mut results) => Some(
                results
                    .pop()?
                    .map_err(|error| Failure::from(error).explain(path)),
            ),
            Err(failure) if failure.is_busy() => None,
            Err(failure) => Some(Err(failure.explain(path))),
        }
    }

    fn write(
        &mut self,
        path: &Path,
        clock: &Clock,
        changes: &[&Change],
    ) -> Result<Vec<rusqlite::Result<Committed>>, Failure> {
        let was_syncing = self.is_syncing.take();
        let db = self.db.take().map_or_else(|| connect(path), Ok)?;
        // The log is written in order, so a later sync also covers the commits that had none.
        let syncs = changes.iter().any(|change| change.synced);
        if was_syncing != Some(syncs) {
            db.pragma_update(None, "synchronous", if syncs { "FULL" } else { "NORMAL" })?;
        }
        let results = write(&db, clock, changes);
        // A connection that failed is not kept, so the next batch starts clean.
        if results.as_ref().err().is_none_or(Failure::is_busy) {
            (self.db, self.is_syncing) = (Some(db), Some(syncs));
        }
        results
    }
}

fn connect(path: &Path) -> Result<Connection, Failure> {
    let mut db = file::connect(path)?;
    checkpoint::in_the_background(&mut db, path)?;
    Ok(db)
}

/// Rolls back when dropped. rusqlite's own parses its statements anew each time.
struct Transaction<'a>(&'a Connection);

impl<'a> Transaction<'a> {
    fn begin(db: &'a Connection) -> Result<Self, Failure> {
        run(db, "BEGIN IMMEDIATE", [])?;
        let transaction = Self(db);
        file::require_current(db)?;
        Ok(transaction)
    }

    fn commit(self) -> rusqlite::Result<()> {
        run(self.0, "COMMIT", []).map(drop)
    }
}

impl Drop for Transaction<'_> {
    fn drop(&mut self) {
        if !self.0.is_autocommit() {
            // If this fails, so does the next `BEGIN`, and the connection is then closed.
            let _ = run(self.0, "ROLLBACK", []);
        }
    }
}

/// One transaction for the batch, in which each change fails alone.
fn write(
    db: &Connection,
    clock: &Clock,
    changes: &[&Change],
) -> Result<Vec<rusqlite::Result<Committed>>, Failure> {
    let transaction = Transaction::begin(db)?;
    let now = clock.now();
    // A savepoint copies each page that its change touches, and most batches need none.
    match apply_all(db, changes, now) {
        Ok(Committed::Done) => {
            transaction.commit()?;
            return Ok(changes.iter().map(|_| Ok(Committed::Done)).collect());
        }
        result if changes.len() == 1 => return Ok(vec![Ok(result?)]),
        _ => {}
    }
    drop(transaction);
    write_apart(db, clock, changes)
}

fn write_apart(
    db: &Connection,
    clock: &Clock,
    changes: &[&Change],
) -> Result<Vec<rusqlite::Result<Committed>>, Failure> {
    let transaction = Transaction::begin(db)?;
    let now = clock.now();
    let mut results = Vec::with_capacity(changes.len());
    for change in changes {
        run(db, "SAVEPOINT change", [])?;
        let result = match apply_all(db, &[change], now) {
            // Some failures, such as a full disk, take the whole transaction with them.
            Err(error) if db.is_autocommit() => return Err(error.into()),
            result => result,
        };
        if !matches!(result, Ok(Committed::Done)) {
            run(db, "ROLLBACK TO change", [])?;
        }
        run(db, "RELEASE change", [])?;
        results.push(result);
    }
    transaction.commit()?;
    Ok(results)
}

/// Whether the statement changed a row.
pub(super) fn run(db: &Connection, sql: &str, values: impl Params) -> rusqlite::Result<bool> {
    Ok(db.prepare_cached(sql)?.execute(values)? > 0)
}

/// Applies the changes as one, and judges their limits by the state that it would commit. Unless
/// it is done, the caller must roll back.
fn apply_all(db: &Connection, changes: &[&Change], now: Timestamp) -> rusqlite::Result<Committed> {
    let mut totals = Unwritten::default();
    for change in changes {
        if !apply(db, change, now, &mut totals)? {
            return Ok(Committed::Conflict);
        }
    }
    totals.write(db)?;

    let mut kept = Vec::new();
    for change in changes {
        for (index, limit @ (meter, most)) in change.limits.iter().enumerate() {
            if !kept.contains(&limit) {
                if totals::usage(db, meter, now)?.total() > *most {
                    return Ok(Committed::OverLimit(index));
                }
                kept.push(limit);
            }
        }
    }
    let records: Vec<_> = changes.iter().flat_map(|change| &change.audit).collect();
    if !records.is_empty() {
        audit::append(db, &records, now)?;
    }
    Ok(Committed::Done)
}

/// False if the call or one of its transaction ids is in conflict.
fn apply<'a>(
    db: &Connection,
    change: &'a Change,
    now: Timestamp,
    totals: &mut Unwritten<'a>,
) -> rusqlite::Result<bool> {
    if let Some(call) = &change.call {
        if !put_call(db, call)? {
            return Ok(false);
        }
        for id in &change.transaction_ids {
            if !run(
                db,
                "INSERT OR IGNORE INTO transaction_ids VALUES (?, ?)",
                [&call.scope.ledger, id],
            )? {
                return Ok(false);
            }
        }
    }
    for spend in &change.spends {
        totals::put(db, spend, now, totals)?;
    }
    for (name, value) in &change.notes {
        run(
            db,
            "INSERT OR REPLACE INTO notes VALUES (?, ?)",
            [name, value],
        )?;
    }
    Ok(true)
}

fn put_call(db: &Connection, call: &CallRow) -> rusqlite::Result<bool> {
    let CallRow {
        id,
        version,
        scope,
        key,
        fingerprint,
        matchable,
        owner,
        queue,
        document,
    } = call;
    match signed(*version) {
        1 => run(
            db,
            "INSERT OR IGNORE INTO calls VALUES (?, 1, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            params![id, scope.ledger, scope.payer, scope.agent, key, fingerprint, matchable, owner, queue, document],
        ),
        version => run(
            db,
            "UPDATE OR IGNORE calls SET version = ?2, key = ?3, matchable = ?4, owner = ?5, queue = ?6, document = ?7
             WHERE id = ?1 AND version = ?2 - 1",
            params![id, version, key, matchable, owner, queue, document],
        ),
    }
}
