//! Queries.

use std::sync::Arc;

use hak_types::store::{
    AuditEntry, AuditHead, AuditQuery, AuditRecord, CallQuery, CallRow, Holder, MAX_HOLDERS, Meter,
    Recipients, Scope, Shares, Spend, TagQuery, Usage,
};
use jiff::Timestamp;

use super::connection::Row;
use super::database::Database;
use super::encode::{self, Now, literal, unescape};
use super::failure::Failure;
use crate::columns::{signed, timestamp};

type Result<T> = std::result::Result<T, Failure>;

async fn one_row(database: &Database, sql: &str) -> Result<Row> {
    database.query(sql).await?.pop().ok_or(Failure::Unexpected)
}

pub(super) async fn calls(database: &Database, query: &CallQuery) -> Result<Vec<CallRow>> {
    let filter = match query {
        CallQuery::Id(id) => format!("id = {}", literal(id)),
        CallQuery::Transaction { ledger, id } => format!(
            "id = (SELECT call FROM hak_transaction_ids WHERE ledger = {} AND id = {})",
            literal(ledger),
            literal(id),
        ),
        CallQuery::All { after, limit } => {
            format!("id > {} ORDER BY id LIMIT {limit}", literal(after))
        }
        CallQuery::Latest(scope) => format!(
            "ledger = {} AND payer = {} AND agent = {} ORDER BY id DESC LIMIT 1",
            literal(&scope.ledger),
            literal(&scope.payer),
            literal(&scope.agent),
        ),
        CallQuery::Queue {
            ledger,
            queue,
            before,
            limit,
        } => format!(
            "ledger = {} AND queue = {} {} ORDER BY id DESC LIMIT {limit}",
            literal(ledger),
            literal(queue),
            (before.as_deref()).map_or_else(String::new, |id| format!("AND id < {}", literal(id))),
        ),
    };
    let sql = format!("SELECT * FROM hak_calls WHERE {filter}");
    database.query(&sql).await?.iter().map(call).collect()
}

fn call(row: &Row) -> Result<CallRow> {
    Ok(CallRow {
        id: row.text("id")?,
        version: row.parse("version")?,
        scope: Arc::new(Scope {
            ledger: row.text("ledger")?,
            payer: row.text("payer")?,
            agent: row.text("agent")?,
        }),
        queue: row.optional_text("queue")?,
        document: row.text("document")?,
    })
}

pub(super) async fn holders(
    database: &Database,
    scope: &Scope,
    tags: &[TagQuery],
) -> Result<Vec<Holder>> {
    let sql = format!(
        r#"SELECT tag, call FROM hak_holders({}, {MAX_HOLDERS}) ORDER BY place, at DESC, call COLLATE "C" DESC"#,
        encode::holders_arguments(scope, tags),
    );
    let holder = |row: &Row| {
        Ok(Holder {
            tag: row.text("tag")?,
            call: row.text("call")?,
        })
    };
    database.query(&sql).await?.iter().map(holder).collect()
}

pub(super) async fn usage(database: &Database, meter: &Meter, now: Now) -> Result<Usage> {
    let arguments = encode::usage_arguments(meter, now);
    let row = one_row(database, &format!("SELECT * FROM hak_usage({arguments})")).await?;
    Ok(Usage {
        spent: row.parse("in_window")?,
        held: row.parse("on_hold")?,
    })
}

pub(super) async fn shares(
    database: &Database,
    meter: &Meter,
    recipients: &Recipients,
    now: Now,
) -> Result<Shares> {
    let arguments = encode::shares_arguments(meter, recipients, now);
    let share = |row: &Row| {
        let (spent, held) = (row.parse("in_window")?, row.parse("on_hold")?);
        Ok((row.text("name")?, Usage { spent, held }))
    };
    let sql = format!("SELECT * FROM hak_shares({arguments})");
    database.query(&sql).await?.iter().map(share).collect()
}

pub(super) async fn spends(database: &Database, call: &str) -> Result<Vec<(Spend, Timestamp)>> {
    let sql = format!(
        "SELECT f.id, at, amount, f.held, ledger, payer, agent, tool, measure, recipient
         FROM hak_spends f JOIN hak_series s ON s.id = f.series WHERE f.id >= {} AND f.id < {} ORDER BY f.id",
        literal(&format!("{call}/")),
        literal(&format!("{call}0")),
    );
    let spend = |row: &Row| {
        let spend = Spend {
            id: row.text("id")?,
            scope: Arc::new(Scope {
                ledger: row.text("ledger")?,
                payer: row.text("payer")?,
                agent: row.text("agent")?,
            }),
            tool: row.text("tool")?.into(),
            measure: row.text("measure")?.into(),
            recipient: row.optional_text("recipient")?,
            amount: row.parse("amount")?,
            held: row.text("held")? == "t",
        };
        Ok((spend, timestamp(row.parse("at")?)))
    };
    database.query(&sql).await?.iter().map(spend).collect()
}

pub(super) async fn audit(database: &Database, query: &AuditQuery) -> Result<Vec<AuditEntry>> {
    let mut sql = format!(
        "SELECT *, to_json(transaction_ids) AS ids FROM hak_audit WHERE sequence > {} AND sequence < {}",
        query.after.map_or(0, signed),
        query.before.map_or(i64::MAX, signed),
    );
    for (column, value) in [
        ("ledger", &query.ledger),
        ("agent", &query.agent),
        ("tool", &query.tool),
        ("outcome", &query.outcome),
    ] {
        if let Some(value) = value {
            sql += &format!(" AND {column} = {}", literal(value));
        }
    }
    sql += &match &query.transaction_id {
        // "+ 0" keeps the planner from walking the whole trail in order to find one transaction.
        Some(id) => format!(
            " AND transaction_ids @> ARRAY[{}] ORDER BY sequence + 0",
            literal(id)
        ),
        None => " ORDER BY sequence".to_owned(),
    };
    let order = if query.ascending { "ASC" } else { "DESC" };
    let sql = format!("{sql} {order} LIMIT {}", query.limit);
    database.search(&sql).await?.iter().map(entry).collect()
}

/// Reads even an entry that was edited into nonsense, so that the chain can name it.
fn entry(row: &Row) -> Result<AuditEntry> {
    let ids: Vec<String> =
        serde_json::from_str(&row.text("ids")?).unwrap_or_else(|_| vec!["unreadable".to_owned()]);
    Ok(AuditEntry {
        sequence: row.parse("sequence")?,
        at: timestamp(row.parse("at")?),
        record: AuditRecord {
            ledger: row.text("ledger")?,
            agent: row.text("agent")?,
            tool: row.text("tool")?,
            outcome: row.text("outcome")?,
            transaction_ids: ids.iter().map(|id| unescape(id)).collect(),
            detail: row.text("detail")?,
        },
        hash: row.text("hash")?,
    })
}

pub(super) async fn audit_head(database: &Database) -> Result<AuditHead> {
    let row = one_row(database, "SELECT * FROM hak_state WHERE one").await?;
    Ok(AuditHead {
        sequence: row.parse("audit_sequence")?,
        hash: row.text("audit_hash")?,
    })
}

pub(super) async fn note(database: &Database, name: &str) -> Result<Option<String>> {
    let sql = format!("SELECT value FROM hak_notes WHERE name = {}", literal(name));
    let rows = database.query(&sql).await?;
    rows.first().map(|row| row.text("value")).transpose()
}

pub(super) async fn now(database: &Database) -> Result<Timestamp> {
    let row = one_row(database, "SELECT hak_now() AS now").await?;
    row.parse("now").map(timestamp)
}
