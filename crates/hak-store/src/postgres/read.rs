//! Queries.

use std::sync::Arc;
use std::time::SystemTime;

use hak_core::Result;
use hak_core::jiff::Timestamp;
use hak_core::store::{
    AuditEntry, AuditHead, AuditQuery, AuditRecord, CallQuery, CallRow, Meter, Scope, Usage,
};
use tokio_postgres::Row;
use tokio_postgres::types::{ToSql, Type};

use super::encode::{self, escape, unescape};
use super::link::Link;
use crate::columns::{audit_time, signed};
use crate::queue::unavailable;

type Decoded<T> = Result<T, tokio_postgres::Error>;

fn text(row: &Row, column: &str) -> Decoded<String> {
    row.try_get(column).map(unescape)
}

fn optional_text(row: &Row, column: &str) -> Decoded<Option<String>> {
    Ok(row.try_get::<_, Option<String>>(column)?.map(unescape))
}

fn count(row: &Row, column: &str) -> Decoded<u64> {
    row.try_get(column).map(i64::unsigned_abs)
}

/// Runs a statement whose parameters are all text.
async fn select<T>(
    link: &Link,
    sql: &str,
    texts: &[&str],
    decode: impl Fn(&Row) -> Decoded<T>,
) -> Result<Vec<T>> {
    let texts: Vec<_> = texts.iter().copied().map(escape).collect();
    let values: Vec<_> = texts
        .iter()
        .map(|text| (text as &(dyn ToSql + Sync), Type::TEXT))
        .collect();
    link.select(sql, &values, decode).await
}

fn only<T>(mut rows: Vec<T>) -> Result<T> {
    rows.pop().ok_or_else(|| {
        unavailable("the store has lost its row in hak_state; restore it from a backup")
    })
}

pub(super) async fn calls(link: &Link, query: &CallQuery) -> Result<Vec<CallRow>> {
    let (filter, texts): (String, Vec<&str>) = match query {
        CallQuery::Id(id) => ("id = $1".to_owned(), vec![id]),
        CallQuery::Key(scope, key) => (
            "key_digest = hak_key_digest($1, $2, $3, $4)".to_owned(),
            vec![&scope.ledger, &scope.payer, &scope.agent, key],
        ),
        CallQuery::Latest(scope) => (
            "ledger = $1 AND payer = $2 AND agent = $3 ORDER BY id DESC LIMIT 1".to_owned(),
            vec![&scope.ledger, &scope.payer, &scope.agent],
        ),
        CallQuery::Queue {
            ledger,
            queue,
            before: None,
            limit,
        } => (
            format!("ledger = $1 AND queue = $2 ORDER BY id DESC LIMIT {limit}"),
            vec![ledger, queue],
        ),
        CallQuery::Queue {
            ledger,
            queue,
            before: Some(before),
            limit,
        } => (
            format!("ledger = $1 AND queue = $2 AND id < $3 ORDER BY id DESC LIMIT {limit}"),
            vec![ledger, queue, before],
        ),
    };
    select(
        link,
        &format!("SELECT * FROM hak_calls WHERE {filter}"),
        &texts,
        call,
    )
    .await
}

fn call(row: &Row) -> Decoded<CallRow> {
    Ok(CallRow {
        id: text(row, "id")?,
        version: count(row, "version")?,
        scope: Arc::new(Scope {
            ledger: text(row, "ledger")?,
            payer: text(row, "payer")?,
            agent: text(row, "agent")?,
        }),
        key: optional_text(row, "key")?,
        fingerprint: text(row, "fingerprint")?,
        matchable: row.try_get("matchable")?,
        owner: optional_text(row, "owner")?,
        queue: optional_text(row, "queue")?,
        document: text(row, "document")?,
    })
}

pub(super) async fn matches(
    link: &Link,
    scope: &Scope,
    fingerprint: &str,
) -> Result<Vec<(String, Option<String>)>> {
    let sql = "SELECT id, owner FROM hak_calls
               WHERE matchable AND fingerprint = $1 AND ledger = $2 AND payer = $3 AND agent = $4 ORDER BY id";
    let texts = [fingerprint, &scope.ledger, &scope.payer, &scope.agent];
    select(link, sql, &texts, |row| {
        Ok((text(row, "id")?, optional_text(row, "owner")?))
    })
    .await
}

pub(super) async fn usage(link: &Link, meter: &Meter, now: Timestamp) -> Result<Usage> {
    let meter = encode::to_text(encode::meter(meter, now));
    // A total edited into something that is no amount fails closed.
    let sum = |row: &Row, column| -> Decoded<u128> {
        Ok(text(row, column)?.parse().unwrap_or(u128::MAX))
    };
    let usage = |row: &Row| {
        Ok(Usage {
            spent: sum(row, "in_window")?,
            held: sum(row, "on_hold")?,
        })
    };
    only(
        select(
            link,
            "SELECT in_window::text, on_hold::text FROM hak_usage($1::jsonb)",
            &[&meter],
            usage,
        )
        .await?,
    )
}

pub(super) async fn audit(link: &Link, query: &AuditQuery) -> Result<Vec<AuditEntry>> {
    let filters = [
        ("ledger = $", &query.ledger),
        ("agent = $", &query.agent),
        ("tool = $", &query.tool),
        ("outcome = $", &query.outcome),
        ("transaction_ids @> ARRAY[$]", &query.transaction_id),
    ];
    let mut sql = format!(
        "SELECT *, ARRAY(SELECT coalesce(id, '') FROM unnest(transaction_ids) id) AS ids
         FROM hak_audit WHERE sequence > {} AND sequence < {}",
        query.after.map_or(0, signed),
        query.before.map_or(i64::MAX, signed),
    );
    let mut texts = Vec::new();
    for (filter, value) in filters {
        if let Some(value) = value {
            texts.push(value.as_str());
            sql += &format!(" AND {}", filter.replace('$', &format!("${}", texts.len())));
        }
    }
    // "+ 0" keeps the planner from walking the whole trail in order to find one transaction.
    let by = if query.transaction_id.is_some() {
        "sequence + 0"
    } else {
        "sequence"
    };
    let order = if query.ascending { "ASC" } else { "DESC" };
    select(
        link,
        &format!("{sql} ORDER BY {by} {order} LIMIT {}", query.limit),
        &texts,
        entry,
    )
    .await
}

fn entry(row: &Row) -> Decoded<AuditEntry> {
    Ok(AuditEntry {
        sequence: count(row, "sequence")?,
        at: audit_time(row.try_get("at")?),
        record: AuditRecord {
            ledger: text(row, "ledger")?,
            agent: text(row, "agent")?,
            tool: text(row, "tool")?,
            outcome: text(row, "outcome")?,
            transaction_ids: row
                .try_get::<_, Vec<String>>("ids")?
                .into_iter()
                .map(unescape)
                .collect(),
            detail: text(row, "detail")?,
        },
        hash: text(row, "hash")?,
    })
}

/// From a row of `hak_state`.
pub(super) fn head(row: &Row) -> Decoded<AuditHead> {
    Ok(AuditHead {
        sequence: count(row, "audit_sequence")?,
        hash: text(row, "audit_hash")?,
    })
}

pub(super) async fn audit_head(link: &Link) -> Result<AuditHead> {
    only(select(link, "SELECT * FROM hak_state", &[], head).await?)
}

pub(super) async fn note(link: &Link, name: &str) -> Result<Option<String>> {
    let sql = "SELECT value FROM hak_notes WHERE name = $1";
    Ok(select(link, sql, &[name], |row| text(row, "value"))
        .await?
        .pop())
}

pub(super) const NOW: &str = "SELECT clock_timestamp()";

/// From the row of [`NOW`].
pub(super) fn time(row: &Row) -> Decoded<Timestamp> {
    Ok(row
        .try_get::<_, SystemTime>(0)?
        .try_into()
        .unwrap_or(Timestamp::MAX))
}

pub(super) async fn now(link: &Link) -> Result<Timestamp> {
    only(select(link, NOW, &[], time).await?)
}

/// Looks instead of trying the lock, so that two who ask at once do not see each other.
pub(super) async fn is_locked(link: &Link, owner: i64) -> Result<bool> {
    let sql = "SELECT FROM pg_locks WHERE locktype = 'advisory' AND objsubid = 1
               AND classid::bigint = $1 >> 32 AND objid::bigint = $1 & 4294967295";
    Ok(!link
        .select(sql, &[(&owner, Type::INT8)], |_| Ok(()))
        .await?
        .is_empty())
}
