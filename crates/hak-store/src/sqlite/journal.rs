//! The tables of calls, with their tags and transaction ids.

use std::collections::HashSet;
use std::sync::Arc;

use hak_types::store::{
    CallQuery, CallRow, Change, Committed, Holder, MAX_HOLDERS, Scope, TagQuery,
};
use rusqlite::{Connection, Result, Row, ToSql, params};

use super::connection::run;
use crate::columns::signed;

/// Writes the call of `change` and what belongs to it. Unless that is done, the caller must roll back.
pub(super) fn put(db: &Connection, change: &Change) -> Result<Committed> {
    let Some(call) = &change.call else {
        return Ok(Committed::Done);
    };
    let scope = &*call.scope;
    if !put_row(db, call)? {
        return Ok(Committed::Conflict);
    }
    for id in &change.transaction_ids {
        let sql = "INSERT OR IGNORE INTO transaction_ids (ledger, id, call) VALUES (?, ?, ?)";
        if !run(db, sql, [&scope.ledger, id, &call.id])? {
            return Ok(Committed::Conflict);
        }
    }
    let overlooked: HashSet<_> = change.except.iter().chain([&call.id]).collect();
    for query in &change.unless_held {
        // Of this many holders, one at least is not overlooked.
        let holders = holders_of(db, scope, query, overlooked.len() + 1)?;
        if holders.iter().any(|holder| !overlooked.contains(holder)) {
            return Ok(Committed::TagHeld);
        }
    }
    for (tag, time) in &change.tags {
        match time.map(|time| time.as_microsecond()) {
            Some(at) => run(
                db,
                "INSERT OR REPLACE INTO tags (call, tag, ledger, payer, agent, at) VALUES (?, ?, ?, ?, ?, ?)",
                params![call.id, tag, scope.ledger, scope.payer, scope.agent, at],
            ),
            None => run(
                db,
                "DELETE FROM tags WHERE call = ? AND tag = ?",
                [&call.id, tag],
            ),
        }?;
    }
    Ok(Committed::Done)
}

/// False if the stored version is not the one before.
fn put_row(db: &Connection, call: &CallRow) -> Result<bool> {
    let CallRow {
        id,
        version,
        scope,
        queue,
        document,
    } = call;
    match signed(*version) {
        1 => run(
            db,
            "INSERT OR IGNORE INTO calls (id, version, ledger, payer, agent, queue, document)
             VALUES (?, 1, ?, ?, ?, ?, ?)",
            params![id, scope.ledger, scope.payer, scope.agent, queue, document],
        ),
        version => run(
            db,
            "UPDATE calls SET version = ?2, queue = ?3, document = ?4 WHERE id = ?1 AND version = ?2 - 1",
            params![id, version, queue, document],
        ),
    }
}

pub(super) fn holders(db: &Connection, scope: &Scope, tags: &[TagQuery]) -> Result<Vec<Holder>> {
    let mut holders = Vec::new();
    for query in tags {
        let calls = holders_of(db, scope, query, MAX_HOLDERS)?;
        holders.extend(calls.into_iter().map(|call| Holder {
            tag: query.0.clone(),
            call,
        }));
    }
    Ok(holders)
}

/// The latest first.
fn holders_of(
    db: &Connection,
    scope: &Scope,
    (tag, since): &TagQuery,
    limit: usize,
) -> Result<Vec<String>> {
    let since = since.as_microsecond();
    let values = params![tag, scope.ledger, scope.payer, scope.agent, since];
    db.prepare_cached(
        "SELECT call FROM tags INDEXED BY tags_by_time
         WHERE tag = ? AND ledger = ? AND payer = ? AND agent = ? AND at >= ?
         ORDER BY at DESC, call DESC",
    )?
    .query_map(values, |row| row.get(0))?
    .take(limit)
    .collect()
}

pub(super) fn calls(db: &Connection, query: &CallQuery) -> Result<Vec<CallRow>> {
    let select = |filter: &str, values: &[&dyn ToSql]| -> Result<Vec<CallRow>> {
        db.prepare_cached(&format!(
            "SELECT id, version, ledger, payer, agent, queue, document FROM calls WHERE {filter}"
        ))?
        .query_map(values, call)?
        .collect()
    };
    match query {
        CallQuery::Id(id) => select("id = ?", params![id]),
        CallQuery::Transaction { ledger, id } => select(
            "id = (SELECT call FROM transaction_ids WHERE ledger = ? AND id = ?)",
            params![ledger, id],
        ),
        CallQuery::All { after, limit } => {
            select("id > ? ORDER BY id LIMIT ?", params![after, limit])
        }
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
        scope: Arc::new(Scope {
            ledger: row.get(2)?,
            payer: row.get(3)?,
            agent: row.get(4)?,
        }),
        queue: row.get(5)?,
        document: row.get(6)?,
    })
}
