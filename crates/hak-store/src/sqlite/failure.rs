//! What can go wrong with the file, and how to say it.

use std::io;
use std::path::Path;

use hak_types::Error;
use rusqlite::{ErrorCode, ffi};

use super::connection::LOCK_WAIT;
use crate::messages::{DISK_FULL, later_format, unavailable};

const RESTORE: &str = "stop every process that uses the store, delete any -wal and -shm files beside it, and restore it from a backup. To start again with no record of payments or budgets, delete the store's file and its -wal and -shm files";

pub(super) enum Failure {
    Sqlite(rusqlite::Error),
    Io(io::Error),
    /// The file has this format, from a later release.
    LaterFormat(u32),
    /// The file is some other program's database.
    Foreign,
    /// The file exists and holds nothing.
    Emptied,
    /// The file is gone, and its log is not.
    Deleted,
    /// The log is gone, and may have held commits that the file does not.
    LogDeleted,
    /// The path no longer leads to the store that this process opened.
    Replaced,
}

impl From<rusqlite::Error> for Failure {
    fn from(error: rusqlite::Error) -> Self {
        Self::Sqlite(error)
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

impl Failure {
    pub(super) fn explain(self, path: &Path) -> Error {
        let say = |problem: &str| unavailable(format!("the store at {} {problem}", path.display()));
        match self {
            Self::Sqlite(error) => say(&problem(&error)).with_cause(error),
            Self::Io(error) => match error.kind() {
                io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => say(DISK_FULL),
                _ => say(&format!("cannot be opened: {error}")),
            }
            .with_cause(error),
            Self::LaterFormat(found) => say(&later_format(found)),
            Self::Foreign => say("is another program's database; choose another file"),
            Self::Emptied => say(&format!("is an empty file; {RESTORE}")),
            Self::Deleted => say(&format!(
                "was deleted, but its -wal file was not; {RESTORE}"
            )),
            Self::LogDeleted => say(
                "has lost its -wal file, which holds the latest payments. Stop every process that uses the store without killing it, so that the process saves those payments, and start again. If this error remains, the payments may be lost: check the ledger, then delete the -shm file",
            ),
            Self::Replaced => say(
                "was deleted or replaced while this process was using it; stop every process that \
                 uses it, put the right file in its place, and start again",
            ),
        }
    }
}

fn problem(error: &rusqlite::Error) -> String {
    match error.sqlite_error().map(|it| (it.code, it.extended_code.get())) {
        Some((ErrorCode::DiskFull, _)) => DISK_FULL.to_owned(),
        // SQLite says "full" only of some writes, and never of a quota.
        Some((_, ffi::SQLITE_IOERR_WRITE | ffi::SQLITE_IOERR_SHMSIZE | ffi::SQLITE_IOERR_FSYNC)) => {
            "cannot be written because the disk is full, over a quota or failing; free some space and try again".to_owned()
        }
        Some((ErrorCode::DatabaseBusy, _)) => {
            format!("is locked by another process, for longer than the {} seconds that each write waits", LOCK_WAIT.as_secs())
        }
        Some((ErrorCode::ReadOnly | ErrorCode::CannotOpen, _)) => {
            "cannot be opened for writing; check that it is a file, and check the permissions of the file and its folder".to_owned()
        }
        Some((ErrorCode::NotADatabase, _)) => "is not a SQLite database".to_owned(),
        Some((ErrorCode::DatabaseCorrupt, _)) => "is damaged; restore it from a backup".to_owned(),
        _ => format!("failed: {error}"),
    }
}
