//! The database's format, and bringing it up to date.

use super::connection::Connection;
use super::failure::{Failure, in_time};

/// Step N takes a database from format N to N + 1. A released step never changes.
const STEPS: [&str; 3] = [
    include_str!("format_1.sql"),
    concat!(
        include_str!("format_2.sql"),
        include_str!("format_2_functions.sql")
    ),
    include_str!("format_3.sql"),
];
pub(super) const FORMAT: usize = STEPS.len();
/// The advisory lock round a migration, in every release.
const MIGRATION_LOCK: i64 = i64::from_be_bytes(*b"\0hak\0sql");

/// Creates or migrates the tables if need be, and returns the store's id. `setup` begins each
/// transaction. After a failure the connection must be closed, which undoes a migration.
pub(super) async fn open(connection: &Connection, setup: &str) -> Result<String, Failure> {
    if in_time(format_of(connection, setup)).await? < FORMAT {
        migrate(connection, setup).await?;
    }
    let sql = format!("{setup} SELECT store FROM hak_state");
    let rows = in_time(connection.run(&sql)).await?;
    rows.first().ok_or(Failure::Replaced)?.text("store")
}

/// The format of a database that this release can use, or 0 if it has no store.
async fn format_of(connection: &Connection, setup: &str) -> Result<usize, Failure> {
    let exists = "SELECT 1 FROM pg_class WHERE relname = 'hak_state' AND pg_table_is_visible(oid)";
    if connection
        .run(&format!("{setup} {exists}"))
        .await?
        .is_empty()
    {
        return Ok(0);
    }
    let sql = format!("{setup} SELECT version FROM hak_state");
    let rows = connection.run(&sql).await?;
    match rows.first().ok_or(Failure::Replaced)?.parse("version")? {
        format if format > FORMAT => Err(Failure::LaterFormat(usize::to_string(&format))),
        format => Ok(format),
    }
}

/// It has no time limit, since it takes as long as the store is large.
async fn migrate(connection: &Connection, setup: &str) -> Result<(), Failure> {
    let begin = format!(
        "BEGIN; {setup} SET LOCAL statement_timeout = 0;
         SET LOCAL idle_in_transaction_session_timeout = '10s';
         SELECT pg_advisory_xact_lock({MIGRATION_LOCK})"
    );
    connection.run(&begin).await?;
    // Another process may have migrated it while this one waited for the lock.
    let found = format_of(connection, "").await?;
    let mut sql: String = STEPS.into_iter().skip(found).collect();
    if found < FORMAT {
        sql += &format!("UPDATE hak_state SET version = {FORMAT};");
    }
    connection.run(&format!("{sql} COMMIT")).await.map(drop)
}
