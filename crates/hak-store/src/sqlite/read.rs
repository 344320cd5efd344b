//! Queries of the journal, the audit trail and the notes.

use hak_core::store::{AuditEntry, AuditHead, AuditQuery, AuditRecord, CallQuery, CallRow, Scope};
use rusqlite::{Connection, OptionalExtension, Result, Row, ToSql, params};

use crate::columns::{audit_time, signed};

pub(super) fn calls(db: &Connection, query: &CallQuery) -> Result<Vec<CallRow>> {
    let select = |filter: &str, values: &[&dyn ToSql]| -> Result<Vec<CallRow>> {
        db.prepare_cached(&format!(
            "SELECT id, version, ledger, payer, agent, key, fingerprint, matchable, owner, queue, document
             FROM calls WHERE {filter}"
        ))?
        .query_map(values, call)?
        .collect()
    };
    match query {
        CallQuery::Id(id) => select("id = ?", params![id]),
        CallQuery::Key(scope, key) => select(
            "ledger = ? AND payer = ? AND agent = ? AND key = ?",
            params![scope.ledger, scope.payer, scope.agent, key],
        ),
        CallQuery::Latest(scope) => select(
            "ledger = ? AND payer = ? AND agent = ? ORDER BY id DESC LIMIT 1",
            params![scope.ledger, scope.payer, scope.agent],
        ),
        CallQuery::Queue {
            ledger,
            queue,
            before: None,
            limit,
        } => select(
            "ledger = ? AND queue = ? ORDER BY id DESC LIMIT ?",
            params![ledger, queue, limit],
        ),
        CallQuery::Queue {
            ledger,
            queue,
            before: Some(before),
            limit,
        } => select(
            "ledger = ? AND queue = ? AND id < ? ORDER BY id DESC LIMIT ?",
            params![ledger, queue, before, limit],
        ),
    }
}

fn call(row: &Row) -> Result<CallRow> {
    Ok(CallRow {
        id: row.get(0)?,
        version: row.get::<_, i64>(1)?.unsigned_abs(),
        scope: Scope {
            ledger: row.get(2)?,
            payer: row.get(3)?,
            agent: row.get(4)?,
        },
        key: row.get(5)?,
        fingerprint: row.get(6)?,
        matchable: row.get(7)?,
        owner: row.get(8)?,
        queue: row.get(9)?,
        document: row.get(10)?,
    })
}

pub(super) fn matches(
    db: &Connection,
    scope: &Scope,
    fingerprint: &str,
) -> Result<Vec<(String, Option<String>)>> {
    db.prepare_cached(
        "SELECT id, owner FROM calls INDEXED BY calls_by_fingerprint
         WHERE matchable AND fingerprint = ? AND ledger = ? AND payer = ? AND agent = ? ORDER BY id",
    )?
    .query_map(params![fingerprint, scope.ledger, scope.payer, scope.agent], |row| row.try_into())?
    .collect()
}

pub(super) fn audit(db: &Connection, query: &AuditQuery) -> Result<Vec<AuditEntry>> {
    let naming = match query.transaction_id {
        Some(_) => "sequence IN (SELECT sequence FROM audit_transactions WHERE id = ?7)",
        None => "?7 IS NULL",
    };
    let order = if query.ascending { "ASC" } else { "DESC" };
    let values = params![
        query.after.map_or(0, signed),
        query.before.map_or(i64::MAX, signed),
        query.ledger,
        query.agent,
        query.tool,
        query.outcome,
        query.transaction_id,
        query.limit,
    ];
    db.prepare_cached(&format!(
        "SELECT sequence, at, ledger, agent, tool, outcome, transaction_ids, detail, hash FROM audit
         WHERE sequence > ?1 AND sequence < ?2 AND (?3 IS NULL OR ledger = ?3) AND (?4 IS NULL OR agent = ?4)
           AND (?5 IS NULL OR tool = ?5) AND (?6 IS NULL OR outcome = ?6) AND {naming}
         ORDER BY sequence {order} LIMIT ?8"
    ))?
    .query_map(values, entry)?
    .collect()
}

/// Reads even an entry that was edited into nonsense, so that the chain can name it.
fn entry(row: &Row) -> Result<AuditEntry> {
    let text = |column: usize| -> Result<String> {
        Ok(String::from_utf8_lossy(row.get_ref(column)?.as_bytes()?).into_owned())
    };
    Ok(AuditEntry {
        sequence: row.get::<_, i64>(0)?.unsigned_abs(),
        at: audit_time(row.get(1)?),
        record: AuditRecord {
            ledger: text(2)?,
            agent: text(3)?,
            tool: text(4)?,
            outcome: text(5)?,
            transaction_ids: serde_json::from_str(&text(6)?)
                .unwrap_or_else(|_| vec!["unreadable".to_owned()]),
            detail: text(7)?,
        },
        hash: text(8)?,
    })
}

pub(super) fn audit_head(db: &Connection) -> Result<AuditHead> {
    let head = |row: &Row| {
        Ok(AuditHead {
            sequence: row.get::<_, i64>(0)?.unsigned_abs(),
            hash: row.get(1)?,
        })
    };
    let found = db
        .prepare_cached("SELECT sequence, hash FROM audit_head")?
        .query_row([], head);
    Ok(found.optional()?.unwrap_or_default())
}

pub(super) fn note(db: &Connection, name: &str) -> Result<Option<String>> {
    db.prepare_cached("SELECT value FROM notes WHERE name = ?")?
        .query_row([name], |row| row.get(0))
        .optional()
}
