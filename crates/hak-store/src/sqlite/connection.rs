//! A connection to a file that exists.

use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags, Params, Result};

/// How long a write waits for another process's.
pub(super) const LOCK_WAIT: Duration = Duration::from_secs(20);
/// SQLite's own back-off grows to 100 ms, which lets a busy process starve the others.
const LOCK_POLL: Duration = Duration::from_millis(1);

/// Neither creates the file nor reads it.
pub(super) fn open(path: &Path) -> Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    Connection::open_with_flags(path, flags)
}

/// A connection that waits for locks and syncs its commits.
pub(super) fn connect(path: &Path) -> Result<Connection> {
    let mut db = open(path)?;
    let mut since = Instant::now();
    db.busy_handler(Some(move |attempt| {
        if attempt == 0 {
            since = Instant::now();
        }
        thread::sleep(LOCK_POLL);
        since.elapsed() < LOCK_WAIT
    }))?;
    db.set_prepared_statement_cache_capacity(48);
    // Without it, a statement on a partial index is planned again whenever its values change.
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    db.execute_batch(
        "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA temp_store = MEMORY;
         PRAGMA journal_size_limit = 33554432;",
    )?;
    Ok(db)
}

/// When two processes switch a file at once, SQLite fails one without calling its busy handler.
pub(super) fn use_write_ahead_log(db: &Connection) -> Result<()> {
    let since = Instant::now();
    loop {
        match db.pragma_update(None, "journal_mode", "WAL") {
            Err(error) if is_busy(&error) && since.elapsed() < LOCK_WAIT => {
                thread::sleep(LOCK_POLL);
            }
            done => return done,
        }
    }
}

/// Copies the log into the file, as far as other connections allow.
pub(super) fn checkpoint(db: &Connection) -> Result<()> {
    db.query_row("PRAGMA wal_checkpoint(PASSIVE)", [], |_| Ok(()))
}

pub(super) fn is_busy(error: &rusqlite::Error) -> bool {
    error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
}

/// Runs a statement, and says whether it changed a row.
pub(super) fn run(db: &Connection, sql: &str, values: impl Params) -> Result<bool> {
    Ok(db.prepare_cached(sql)?.execute(values)? > 0)
}
