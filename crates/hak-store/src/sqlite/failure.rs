//! What can go wrong with the file, and how to say it.

use std::io;
use std::path::Path;

use hak_core::Error;
use rusqlite::{ErrorCode, ffi};

use super::file::{LOCK_WAIT, VERSION};
use crate::queue::unavailable;

const FULL: &str = "cannot be written because the disk is full; free some space and try again";

pub(super) enum Failure {
    Sqlite(rusqlite::Error),
    Io(io::Error),
    /// The file has this schema version, from a later release.
    Newer(usize),
    /// The file is some other program's database.
    Foreign,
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
    /// Whether another connection held a lock, so that nothing was done.
    pub(super) fn is_busy(&self) -> bool {
        matches!(self, Self::Sqlite(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy))
    }

    pub(super) fn explain(self, path: &Path) -> Error {
        let say = |problem: &str| unavailable(format!("the store at {} {problem}", path.display()));
        match self {
            Self::Sqlite(error) => say(&problem(&error)).with_cause(error),
            Self::Io(error) => match error.kind() {
                io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => say(FULL),
                _ => say(&format!("cannot be opened: {error}")),
            }
            .with_cause(error),
            Self::Newer(version) => say(&format!(
                "has schema version {version}, and this release reads up to {VERSION}; upgrade hak"
            )),
            Self::Foreign => say("is another program's database; choose another file"),
        }
    }
}

fn problem(error: &rusqlite::Error) -> String {
    match error.sqlite_error().map(|it| (it.code, it.extended_code.get())) {
        Some((ErrorCode::DiskFull, _)) => FULL.to_owned(),
        // SQLite says "full" only of some writes, and never of a quota.
        Some((_, ffi::SQLITE_IOERR_WRITE | ffi::SQLITE_IOERR_SHMSIZE | ffi::SQLITE_IOERR_FSYNC)) => {
            "cannot be written because the disk is full, over a quota or failing; free some space and try again".to_owned()
        }
        Some((ErrorCode::DatabaseBusy, _)) => {
            format!("has been locked by another process for {} seconds", LOCK_WAIT.as_secs())
        }
        Some((ErrorCode::ReadOnly | ErrorCode::CannotOpen, _)) => {
            "cannot be opened for writing; check that it is a file, and the permissions of it and its folder".to_owned()
        }
        Some((ErrorCode::NotADatabase, _)) => "is not a SQLite database".to_owned(),
        Some((ErrorCode::DatabaseCorrupt, _)) => "is damaged; restore it from a backup".to_owned(),
        _ => format!("failed: {error}"),
    }
}
