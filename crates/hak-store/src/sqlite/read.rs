//! Queries of the journal and the notes.

use std::sync::Arc;

use hak_core::store::{CallQuery, CallRow, IsAwaited, Scope};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OptionalExtension, Result, Row, ToSql, params};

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
        scope: Arc::new(Scope {
            ledger: row.get(2)?,
            payer: row.get(3)?,
            agent: row.get(4)?,
        }),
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
    is_awaited: IsAwaited,
) -> Result<Vec<(String, Option<String>)>> {
    let unless_awaited = |row: &Row| {
        let is_owned = row.get_ref(1)? != ValueRef::Null;
        let is_left_out = is_owned && is_awaited(row.get_ref(0)?.as_str()?);
        (!is_left_out).then(|| row.try_into()).transpose()
    };
    db.prepare_cached(
        "SELECT id, owner FROM calls INDEXED BY calls_by_fingerprint
         WHERE matchable AND fingerprint = ? AND ledger = ? AND payer = ? AND agent = ? ORDER BY id",
    )?
    .query_map(params![fingerprint, scope.ledger, scope.payer, scope.agent], unless_awaited)?
    .filter_map(Result::transpose)
    .collect()
}

pub(super) fn note(db: &Connection, name: &str) -> Result<Option<String>> {
    db.prepare_cached("SELECT value FROM notes WHERE name = ?")?
        .query_row([name], |row| row.get(0))
        .optional()
}
