//! The audit trail's tables.

use hak_types::store::{AuditEntry, AuditHead, AuditQuery, AuditRecord};
use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, Result, Row, params};

use super::connection::run;
use crate::columns::{signed, timestamp};

/// Part of the file's format. Transaction ids come in no order, so each would cost a page of its
/// own: `audit_transactions` takes them by this many entries at a time, and a search reads the rest.
const INDEXED_BY: u64 = 256;

pub(super) fn append(db: &Connection, record: &AuditRecord, now: Timestamp) -> Result<()> {
    let mut head = head(db)?;
    put(db, &head.append(record.clone(), now))?;
    if head.sequence.is_multiple_of(INDEXED_BY) {
        index_up_to(db, head.sequence)?;
    }
    let values = params![signed(head.sequence), head.hash];
    run(
        db,
        "INSERT OR REPLACE INTO audit_head VALUES (1, ?, ?)",
        values,
    )
    .map(drop)
}

fn put(db: &Connection, entry: &AuditEntry) -> Result<()> {
    let AuditRecord {
        ledger,
        agent,
        tool,
        outcome,
        transaction_ids,
        detail,
    } = &entry.record;
    let values = params![
        signed(entry.sequence),
        entry.at.as_microsecond(),
        ledger,
        agent,
        tool,
        outcome,
        serde_json::to_string(transaction_ids).unwrap_or_default(),
        detail,
        entry.hash
    ];
    run(
        db,
        "INSERT INTO audit VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        values,
    )
    .map(drop)
}

/// An entry that was edited into nonsense is left out, so that it stops no later one.
fn index_up_to(db: &Connection, sequence: u64) -> Result<()> {
    run(
        db,
        "INSERT OR IGNORE INTO audit_transactions
         SELECT value, sequence FROM audit, json_each(iif(json_valid(transaction_ids), transaction_ids, '[]'))
         WHERE sequence > ?1 - ?2 AND sequence <= ?1 AND type = 'text'",
        [signed(sequence), signed(INDEXED_BY)],
    )
    .map(drop)
}

pub(super) fn entries(db: &Connection, query: &AuditQuery) -> Result<Vec<AuditEntry>> {
    let naming = match query.transaction_id {
        Some(_) => format!(
            "sequence IN (SELECT sequence FROM audit_transactions WHERE id = ?7 UNION ALL
               SELECT sequence FROM audit WHERE sequence > (SELECT max(sequence) FROM audit) / {INDEXED_BY} * {INDEXED_BY}
                 AND instr(transaction_ids, json_quote(?7)))"
        ),
        None => "?7 IS NULL".to_owned(),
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
        at: timestamp(row.get(1)?),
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

pub(super) fn head(db: &Connection) -> Result<AuditHead> {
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
