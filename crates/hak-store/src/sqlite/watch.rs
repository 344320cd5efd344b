//! Noticing that the store's files were emptied, deleted or replaced under this process.
//!
//! SQLite does not notice: it goes on with its open handles and its cached pages, and what it
//! writes then is lost to every other process.

use std::fs::{self, Metadata};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rusqlite::Connection;
use rusqlite::config::DbConfig;

use super::connection::checkpoint;
use super::failure::Failure;
use super::file;

pub(super) struct Watch {
    /// Open for as long as the store is, so that no other process rightly removes the log.
    db: Connection,
    path: PathBuf,
    log_path: PathBuf,
    file_id: FileId,
    log_id: FileId,
    store_id: Vec<u8>,
    /// The file's size and time when it was last seen to hold `store_id`.
    checked: Option<(u64, SystemTime)>,
}

impl Watch {
    /// With the id that the store had `earlier`, it must still be that store.
    pub(super) fn open(path: &Path, earlier: Option<&[u8]>) -> Result<Self, Failure> {
        if earlier.is_some() && metadata(path)?.is_none() {
            return Err(Failure::Replaced);
        }
        let db = file::open(path)?;
        let store_id = store_id(&db)?;
        if earlier.is_some_and(|id| id != store_id) {
            return Err(Failure::Replaced);
        }
        let log_path = file::beside(path, "-wal");
        Ok(Self {
            file_id: file_id(&fs::metadata(path)?),
            log_id: file_id(&fs::metadata(&log_path)?),
            db,
            path: path.to_owned(),
            log_path,
            store_id,
            checked: None,
        })
    }

    pub(super) fn store_id(&self) -> &[u8] {
        &self.store_id
    }

    /// Fails unless the files at the store's path are the ones that were opened.
    pub(super) fn check(&mut self) -> Result<(), Failure> {
        let file = metadata(&self.path)?
            .filter(|file| file_id(file) == self.file_id)
            .ok_or(Failure::Replaced)?;
        if file.len() == 0 {
            return Err(Failure::Emptied);
        }
        // Only a checkpoint should write to the file, so this is seldom needed.
        let seen = Some((file.len(), file.modified()?));
        if self.checked != seen {
            self.db.release_memory()?;
            if store_id(&self.db)? != self.store_id {
                return Err(Failure::Replaced);
            }
            self.checked = seen;
        }
        match metadata(&self.log_path)? {
            Some(log) if file_id(&log) == self.log_id => Ok(()),
            Some(_) => Err(Failure::Replaced),
            None => {
                // The open handle still reads the deleted log, so its commits can be saved.
                let _ = checkpoint(&self.db);
                Err(Failure::LogDeleted)
            }
        }
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        // On closing, SQLite would copy this store's log into whatever the file now holds.
        if !matches!(self.check(), Ok(()) | Err(Failure::LogDeleted)) {
            let setting = DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE;
            let _ = self.db.set_db_config(setting, true);
        }
    }
}

fn store_id(db: &Connection) -> rusqlite::Result<Vec<u8>> {
    db.query_row("SELECT id FROM identity", [], |row| row.get(0))
}

fn metadata(path: &Path) -> io::Result<Option<Metadata>> {
    match fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        found => found.map(Some),
    }
}

/// Device and inode.
type FileId = (u64, u64);

#[cfg(unix)]
fn file_id(file: &Metadata) -> FileId {
    use std::os::unix::fs::MetadataExt;
    (file.dev(), file.ino())
}

/// Windows does not let a file be deleted or renamed while SQLite has it open.
#[cfg(not(unix))]
fn file_id(_: &Metadata) -> FileId {
    (0, 0)
}
