use std::path::Path;
use std::time::Duration;
use std::{fs, io, thread};

use rusqlite::{Connection, ErrorCode, OptionalExtension, params};

use super::{Backend, Entry, Order, Stored};
use crate::Error;

const FILE: &str = "ledger.sqlite";
const FORMAT: i64 = 1;
const LOCK_POLL: Duration = Duration::from_micros(250);
/// Half a minute of polls.
const LOCK_ATTEMPTS: i32 = 120_000;

pub(super) struct Sqlite(Connection);

impl Sqlite {
    pub(super) fn open(dir: &Path) -> Result<Self, Error> {
        fs::create_dir_all(dir).map_err(|error| cannot_open(dir, error))?;
        let path = dir.join(FILE);
        let failed = |error| cannot_open(&path, error);
        let mut connection = Connection::open(&path).map_err(failed)?;
        connection
            .busy_handler(Some(wait_for_lock))
            .map_err(failed)?;
        match connection
            .pragma_query_value(None, "user_version", |row| row.get(0))
            .map_err(failed)?
        {
            0 => create(&connection).map_err(failed)?,
            FORMAT => {}
            found => return Err(Error::NewerFormat { path, found }),
        }
        // A commit reaches the operating system before it is acknowledged, so it outlives the
        // process. A power cut can lose the last ones, but leaves the ledger whole.
        connection
            .pragma_update(None, "synchronous", "NORMAL")
            .map_err(failed)?;
        Ok(Self(connection))
    }

    fn run(&self, sql: &str, params: impl rusqlite::Params) -> Stored<()> {
        stored(
            self.0
                .prepare_cached(sql)
                .and_then(|mut statement| statement.execute(params)),
        )
        .map(drop)
    }
}

fn create(connection: &Connection) -> rusqlite::Result<()> {
    // An empty ledger is not worth waiting for the disk.
    connection.pragma_update(None, "synchronous", "OFF")?;
    // Processes that change the journal mode at once are refused without the busy handler.
    let mut attempt = 0;
    while let Err(error) = connection.pragma_update(None, "journal_mode", "WAL") {
        if error.sqlite_error_code() != Some(ErrorCode::DatabaseBusy) || !wait_for_lock(attempt) {
            return Err(error);
        }
        attempt += 1;
    }
    connection.execute_batch(&format!(
        "BEGIN IMMEDIATE;
         CREATE TABLE IF NOT EXISTS entries (
             space INTEGER NOT NULL, key BLOB NOT NULL, value BLOB NOT NULL, PRIMARY KEY (space, key)
         ) WITHOUT ROWID;
         PRAGMA user_version = {FORMAT};
         COMMIT;"
    ))
}

/// SQLite's own handler backs off to 100 ms, and so starves behind a busy process.
fn wait_for_lock(attempt: i32) -> bool {
    thread::sleep(LOCK_POLL);
    attempt < LOCK_ATTEMPTS
}

pub(crate) fn remove_files(dir: &Path) -> Result<(), Error> {
    for suffix in ["", "-wal", "-shm"] {
        let path = dir.join(format!("{FILE}{suffix}"));
        match fs::remove_file(&path) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                return Err(cannot_open(&path, error));
            }
            _ => {}
        }
    }
    Ok(())
}

fn cannot_open(path: &Path, reason: impl ToString) -> Error {
    Error::Open {
        path: path.to_owned(),
        reason: reason.to_string(),
    }
}

fn stored<T>(result: rusqlite::Result<T>) -> Stored<T> {
    result.map_err(|error| error.to_string())
}

impl Backend for Sqlite {
    fn begin(&mut self) -> Stored<()> {
        self.run("BEGIN IMMEDIATE", [])
    }

    fn commit(&mut self) -> Stored<()> {
        self.run("COMMIT", [])
    }

    fn abort(&mut self) -> bool {
        // This fails only where SQLite has already rolled back.
        let _ = self.run("ROLLBACK", []);
        true
    }

    fn get(&self, space: u8, key: &[u8]) -> Stored<Option<Vec<u8>>> {
        let mut select = stored(
            self.0
                .prepare_cached("SELECT value FROM entries WHERE space = ? AND key = ?"),
        )?;
        stored(
            select
                .query_row(params![space, key], |row| row.get(0))
                .optional(),
        )
    }

    fn swap(&mut self, space: u8, key: &[u8], value: Option<Vec<u8>>) -> Stored<Option<Vec<u8>>> {
        let before = self.get(space, key)?;
        match value {
            Some(value) => self.run(
                "INSERT INTO entries VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET value = excluded.value",
                params![space, key, value],
            ),
            None => self.run("DELETE FROM entries WHERE space = ? AND key = ?", params![space, key]),
        }?;
        Ok(before)
    }

    fn page(
        &self,
        space: u8,
        low: &[u8],
        high: &[u8],
        order: Order,
        limit: u32,
    ) -> Stored<Vec<Entry>> {
        let mut select = stored(self.0.prepare_cached(match order {
            Order::Ascending => "SELECT key, value FROM entries WHERE space = ? AND key BETWEEN ? AND ? ORDER BY key",
            Order::Descending => {
                "SELECT key, value FROM entries WHERE space = ? AND key BETWEEN ? AND ? ORDER BY key DESC"
            }
        }))?;
        let rows = select.query_map(params![space, low, high], |row| {
            Ok((row.get(0)?, row.get(1)?))
        });
        stored(rows.and_then(|rows| rows.take(limit as usize).collect()))
    }

    fn clear(&mut self) -> Stored<()> {
        self.run("DELETE FROM entries", [])
    }
}
