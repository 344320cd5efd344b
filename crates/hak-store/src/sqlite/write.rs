//! Writing changes.

use std::path::Path;

use hak_core::jiff::Timestamp;
use hak_core::store::{AuditEntry, AuditRecord, CallRow, Change, Committed};
use hak_core::{Clock, Result};
use parking_lot::Mutex;
use rusqlite::{Connection, Params, TransactionBehavior, params};
use tokio::sync::mpsc;

use super::failure::Failure;
use super::totals::{self, Unwritten};
use super::{file, read};
use crate::columns::signed;
use crate::queue::{BATCH, Job};

/// The one connection that writes.
#[derive(Default)]
pub(super) struct Pen {
    db: Option<Connection>,
    /// What `PRAGMA synchronous` was last set for.
    is_syncing: Option<bool>,
    /// Whether the last batch had several changes, so that the next is worth gathering too.
    is_busy: bool,
}

/// Runs until the store is dropped and every waiting change is written.
pub(super) fn serve(
    path: &Path,
    clock: &Clock,
    pen: &Mutex<Pen>,
    mut jobs: mpsc::UnboundedReceiver<Job>,
) {
    let mut batch = Vec::with_capacity(BATCH);
    while jobs.blocking_recv_many(&mut batch, BATCH) > 0 {
        let changes: Vec<_> = batch.iter().map(|job| &job.change).collect();
        let written = pen.lock().write(path, clock, &changes);
        match written.map_err(|failure| failure.explain(path)) {
            Ok(results) => batch.drain(..).zip(results).for_each(|(job, result)| {
                job.answer(result.map_err(|error| Failure::from(error).explain(path)));
            }),
            Err(error) => batch
                .drain(..)
                .for_each(|job| job.answer(Err(error.clone()))),
        }
    }
}

impl Pen {
    /// Writes a change on the caller's thread, which is quicker than waking the writer's. `None`
    /// if it would wait for a sync or a lock; it has then not been applied. The caller does bear
    /// the checkpoint that every few hundredth commit sets off.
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
        let mut db = self.db.take().map_or_else(|| file::connect(path), Ok)?;
        // The log is written in order, so a later sync also covers the commits that had none.
        let syncs = changes.iter().any(|change| change.synced);
        if was_syncing != Some(syncs) {
            db.pragma_update(None, "synchronous", if syncs { "FULL" } else { "NORMAL" })?;
        }
        let results = write(&mut db, clock, changes);
        // A connection that failed is not kept, so the next batch starts clean.
        if results.as_ref().err().is_none_or(Failure::is_busy) {
            *self = Self {
                db: Some(db),
                is_syncing: Some(syncs),
                is_busy: changes.len() > 1,
            };
        }
        results
    }
}

/// One transaction for the batch, in which each change fails alone.
fn write(
    db: &mut Connection,
    clock: &Clock,
    changes: &[&Change],
) -> Result<Vec<rusqlite::Result<Committed>>, Failure> {
    let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
    file::require_current(&transaction)?;
    let now = clock.now();
    // A savepoint copies each page that its change touches, and most batches need none.
    match apply_all(&transaction, changes, now) {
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
    db: &mut Connection,
    clock: &Clock,
    changes: &[&Change],
) -> Result<Vec<rusqlite::Result<Committed>>, Failure> {
    let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
    file::require_current(&transaction)?;
    let now = clock.now();
    let mut results = Vec::with_capacity(changes.len());
    for change in changes {
        run(&transaction, "SAVEPOINT change", [])?;
        let result = match apply_all(&transaction, &[change], now) {
            // Some failures, such as a full disk, take the whole transaction with them.
            Err(error) if transaction.is_autocommit() => return Err(error.into()),
            result => result,
        };
        if !matches!(result, Ok(Committed::Done)) {
            run(&transaction, "ROLLBACK TO change", [])?;
        }
        run(&transaction, "RELEASE change", [])?;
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
        append(db, &records, now)?;
    }
    Ok(Committed::Done)
}

/// False if the call or one of its transaction ids is in conflict.
fn apply(
    db: &Connection,
    change: &Change,
    now: Timestamp,
    totals: &mut Unwritten,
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

fn append(db: &Connection, records: &[&AuditRecord], now: Timestamp) -> rusqlite::Result<()> {
    let mut head = read::audit_head(db)?;
    for record in records {
        put_entry(db, &head.append((*record).clone(), now))?;
    }
    run(
        db,
        "INSERT OR REPLACE INTO audit_head VALUES (1, ?, ?)",
        params![signed(head.sequence), head.hash],
    )
    .map(drop)
}

fn put_entry(db: &Connection, entry: &AuditEntry) -> rusqlite::Result<()> {
    let sequence = signed(entry.sequence);
    let AuditRecord {
        ledger,
        agent,
        tool,
        outcome,
        transaction_ids,
        detail,
    } = &entry.record;
    let ids = serde_json::json!(transaction_ids).to_string();
    run(
        db,
        "INSERT INTO audit VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        params![
            sequence,
            entry.at.as_microsecond(),
            ledger,
            agent,
            tool,
            outcome,
            ids,
            detail,
            entry.hash
        ],
    )?;
    for id in transaction_ids {
        run(
            db,
            "INSERT OR IGNORE INTO audit_transactions VALUES (?, ?)",
            params![id, sequence],
        )?;
    }
    Ok(())
}
