//! Opening the file, and bringing its schema up to date.

use std::cell::Cell;
use std::fs::{self, OpenOptions};
use std::io;
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, TransactionBehavior};

use super::failure::Failure;

/// Step N takes a file from version N to N + 1. A released step never changes.
const MIGRATIONS: [&str; 1] = [include_str!("schema.sql")];
pub(super) const VERSION: usize = MIGRATIONS.len();
const APPLICATION_ID: i32 = i32::from_be_bytes(*b"hak\0");

/// How long a write waits for another process's.
pub(super) const LOCK_WAIT: Duration = Duration::from_secs(20);
/// SQLite's own back-off grows to 100 ms, which lets a busy process starve the others.
const LOCK_POLL: Duration = Duration::from_millis(1);

thread_local! {
    static MAY_WAIT: Cell<bool> = const { Cell::new(true) };
}

/// Runs `work` so that it fails instead of waiting for another process's lock.
pub(super) fn without_waiting<T>(work: impl FnOnce() -> T) -> T {
    MAY_WAIT.set(false);
    let result = work();
    MAY_WAIT.set(true);
    result
}

pub(super) fn connect(path: &Path) -> Result<Connection, Failure> {
    create_private(path)?;
    let mut db = Connection::open(path)?;
    let mut since = Instant::now();
    db.busy_handler(Some(move |attempt| {
        if !MAY_WAIT.get() {
            return false;
        }
        if attempt == 0 {
            since = Instant::now();
        }
        thread::sleep(LOCK_POLL);
        since.elapsed() < LOCK_WAIT
    }))?;
    db.set_prepared_statement_cache_capacity(48);
    // Without it, a statement on a partial index is planned again whenever its values change.
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;

    // First, so that a file that is not ours to change is left as it is.
    let found = version(&db)?;
    use_write_ahead_log(&db)?;
    db.execute_batch(
        "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA temp_store = MEMORY;
         PRAGMA journal_size_limit = 33554432;",
    )?;
    if found < VERSION {
        migrate(&mut db)?;
    }
    Ok(db)
}

/// Fails if a later release has migrated the file since it was opened.
pub(super) fn require_current(db: &Connection) -> Result<(), Failure> {
    let found: u32 = db
        .prepare_cached("PRAGMA user_version")?
        .query_row([], |row| row.get(0))?;
    match found as usize {
        found if found > VERSION => Err(Failure::Newer(found)),
        _ => Ok(()),
    }
}

/// Creates the file for its user alone. SQLite gives the log the same permissions.
fn create_private(path: &Path) -> io::Result<()> {
    // Closing any handle on a file drops this process's POSIX locks on it, so no connection may
    // be opened while the handle below exists.
    static CREATING: Mutex<()> = Mutex::new(());
    let _alone = CREATING.lock();
    if path.exists() {
        return Ok(());
    }
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    match options.write(true).create_new(true).open(path) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
    }
}

fn version(db: &Connection) -> Result<usize, Failure> {
    let (application, version, has_tables): (i32, u32, bool) = db.query_row(
        "SELECT application_id, user_version, EXISTS (SELECT 1 FROM sqlite_schema)
         FROM pragma_application_id, pragma_user_version",
        [],
        |row| row.try_into(),
    )?;
    match (application, version as usize) {
        (0, 0) if !has_tables => Ok(0),
        (APPLICATION_ID, version) if version > VERSION => Err(Failure::Newer(version)),
        (APPLICATION_ID, version) => Ok(version),
        _ => Err(Failure::Foreign),
    }
}

/// When two processes switch a new file at once, SQLite fails one without its busy handler.
fn use_write_ahead_log(db: &Connection) -> rusqlite::Result<()> {
    let since = Instant::now();
    loop {
        match db.pragma_update(None, "journal_mode", "WAL") {
            Err(error)
                if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
                    && since.elapsed() < LOCK_WAIT =>
            {
                thread::sleep(LOCK_POLL);
            }
            done => return done,
        }
    }
}

fn migrate(db: &mut Connection) -> Result<(), Failure> {
    let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
    for step in MIGRATIONS.iter().skip(version(&transaction)?) {
        transaction.execute_batch(step)?;
    }
    transaction.execute_batch(&format!(
        "PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {VERSION};"
    ))?;
    Ok(transaction.commit()?)
}
