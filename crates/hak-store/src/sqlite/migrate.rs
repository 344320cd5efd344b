//! The file's format, and bringing it up to date.

use rusqlite::{Connection, TransactionBehavior};

use super::failure::Failure;
use super::totals;

/// Step N takes a file from format N to N + 1. A released step never changes.
const STEPS: [&str; 3] = [
    include_str!("format_1.sql"),
    include_str!("format_2.sql"),
    include_str!("format_3.sql"),
];
pub(super) const FORMAT: u32 = STEPS.len() as u32;
const APPLICATION_ID: i32 = i32::from_be_bytes(*b"hak\0");

/// The format of a file that this release can use, or 0 if it holds nothing.
pub(super) fn format_of(db: &Connection) -> Result<u32, Failure> {
    let found: (i32, u32, bool) = db.query_row(
        "SELECT application_id, user_version, EXISTS (SELECT 1 FROM sqlite_schema)
         FROM pragma_application_id, pragma_user_version",
        [],
        |row| row.try_into(),
    )?;
    match found {
        (0, 0, false) => Ok(0),
        (APPLICATION_ID, format, _) if format > FORMAT => Err(Failure::LaterFormat(format)),
        (APPLICATION_ID, format, _) => Ok(format),
        _ => Err(Failure::Foreign),
    }
}

/// Fails if the format has changed since the file was opened.
pub(super) fn require_current(db: &Connection) -> Result<(), Failure> {
    let mut select = db.prepare_cached("PRAGMA user_version")?;
    match select.query_row([], |row| row.get(0))? {
        FORMAT => Ok(()),
        format if format > FORMAT => Err(Failure::LaterFormat(format)),
        _ => Err(Failure::Replaced),
    }
}

/// Applies the steps that the file lacks, in one transaction. First it calls `before` with the
/// file's format, at a time when no other process can write.
pub(super) fn migrate(
    db: &mut Connection,
    before: impl FnOnce(u32) -> Result<(), Failure>,
) -> Result<(), Failure> {
    let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
    // Another process may have migrated it while this one waited for the lock.
    let found = format_of(&transaction)?;
    if found == FORMAT {
        return Ok(());
    }
    before(found)?;
    for step in STEPS.iter().skip(found as usize) {
        transaction.execute_batch(step)?;
    }
    totals::rebuild(&transaction)?;
    transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
    transaction.pragma_update(None, "user_version", FORMAT)?;
    Ok(transaction.commit()?)
}
