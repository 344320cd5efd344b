//! The writer thread.

use std::path::Path;

use hak_core::jiff::Timestamp;
use hak_core::store::{AuditRecord, CallRow, Change, Committed};
use hak_core::{Clock, Result};
use rusqlite::{Connection, Params, TransactionBehavior, params};
use tokio::sync::mpsc;

use super::failure::Failure;
use super::{file, read, totals};
use crate::columns::signed;
use crate::queue::{BATCH, Job};

/// Runs until the store is dropped and every waiting change is written.
pub(super) fn serve(path: &Path, clock: &Clock, mut jobs: mpsc::UnboundedReceiver<Job>) {
    let mut kept = None;
    let mut batch = Vec::with_capacity(BATCH);
    while jobs.blocking_recv_many(&mut batch, BATCH) > 0 {
        // A connection that failed is not kept, so the next batch starts clean.
        let written = kept
            .take()
            .map_or_else(|| file::connect(path), Ok)
            .and_then(|mut db| {
                let results = write(&mut db, clock, &batch)?;
                kept = Some(db);
                Ok(results)
            });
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

/// One transaction for the batch, and a savepoint for each change so that it fails alone.
fn write(
    db: &mut Connection,
    clock: &Clock,
    batch: &[Job],
) -> Result<Vec<rusqlite::Result<Committed>>, Failure> {
    // The log is written in order, so a later sync also covers the commits that had none.
    db.execute_batch(match batch.iter().any(|job| job.change.synced) {
        true => "PRAGMA synchronous = FULL",
        false => "PRAGMA synchronous = NORMAL",
    })?;
    let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
    file::require_current(&transaction)?;
    let now = clock.now();
    let mut results = Vec::with_capacity(batch.len());
    for job in batch {
        run(&transaction, "SAVEPOINT change", [])?;
        let result = match apply(&transaction, &job.change, now) {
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

fn apply(db: &Connection, change: &Change, now: Timestamp) -> rusqlite::Result<Committed> {
    if let Some(call) = &change.call {
        if !put_call(db, call)? {
            return Ok(Committed::Conflict);
        }
        for id in &change.transaction_ids {
            if !run(
                db,
                "INSERT OR IGNORE INTO transaction_ids VALUES (?, ?)",
                [&call.scope.ledger, id],
            )? {
                return Ok(Committed::Conflict);
            }
        }
    }
    for spend in &change.spends {
        totals::put(db, spend, now)?;
    }
    for (index, (meter, limit)) in change.limits.iter().enumerate() {
        if totals::usage(db, meter, now)?.total() > *limit {
            return Ok(Committed::OverLimit(index));
        }
    }
    if let Some(record) = &change.audit {
        append(db, record, now)?;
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

fn append(db: &Connection, record: &AuditRecord, now: Timestamp) -> rusqlite::Result<()> {
    let entry = read::audit_head(db)?.append(record.clone(), now);
    let sequence = signed(entry.sequence);
    let AuditRecord {
        ledger,
        agent,
        tool,
        outcome,
        transaction_ids,
        detail,
    } = record;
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
    run(
        db,
        "INSERT OR REPLACE INTO audit_head VALUES (1, ?, ?)",
        params![sequence, entry.hash],
    )?;
    Ok(())
}
