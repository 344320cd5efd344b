//! A process's first use of the file: creating it, or making sure that it is whole and current.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use rusqlite::Connection;
use tempfile::NamedTempFile;

use super::connection::{self, checkpoint, is_busy, use_write_ahead_log};
use super::failure::Failure;
use super::migrate::{FORMAT, format_of, migrate};

/// How long another process may take to make or remove the log as it opens or closes the file.
const LOG_WAIT: Duration = Duration::from_secs(3);

/// Opens the store at `path`, which is created or migrated if need be.
pub(super) fn open(path: &Path) -> Result<Connection, Failure> {
    // Looked at first, because another process makes the file before it makes the log.
    let has_log = beside(path, "-wal").exists();
    match fs::metadata(path) {
        Err(error) if error.kind() != ErrorKind::NotFound => return Err(error.into()),
        Err(_) if has_log => return Err(Failure::Deleted),
        Err(_) => create(path)?,
        // SQLite would take it for a new database, and delete its log.
        Ok(file) if file.is_file() && file.len() == 0 => return Err(Failure::Emptied),
        Ok(_) => {}
    }
    require_log_if_in_use(path)?;

    let mut db = connection::connect(path)?;
    // Before any write, so that a file that is not ours to change is left as it is.
    let found = format_of(&db)?;
    if found == 0 {
        return Err(Failure::Emptied);
    }
    use_write_ahead_log(&db)?;
    if found < FORMAT {
        migrate(&mut db, |format| keep_copy(path, format))?;
        // Neither is needed for the store to work. Format 1 kept lock files in that folder.
        let _ = checkpoint(&db);
        let _ = fs::remove_dir_all(beside(path, "-owners"));
    }
    Ok(db)
}

/// The file whose name is the database's with `suffix`. Like SQLite, it follows links.
pub(super) fn beside(path: &Path, suffix: &str) -> PathBuf {
    let real = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let mut name = real.into_os_string();
    name.push(suffix);
    name.into()
}

/// Builds the store under another name and moves it into place whole. So no crash or race leaves
/// an empty file at `path`, and one that is found there has lost its contents.
fn create(path: &Path) -> Result<(), Failure> {
    let folder = path.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    let draft = draft_in(folder)?;
    let mut db = connection::open(draft.path())?;
    db.execute_batch("PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF")?;
    migrate(&mut db, |_| Ok(()))?;
    use_write_ahead_log(&db)?;
    db.close().map_err(|(_, error)| error)?;
    draft.as_file().sync_all()?;
    // The handle is closed first: closing it later would drop SQLite's POSIX locks on the file.
    match draft.into_temp_path().persist_noclobber(path) {
        Err(failed) if failed.error.kind() != ErrorKind::AlreadyExists => Err(failed.error.into()),
        _ => Ok(()),
    }
}

/// Copies the store before an upgrade, which cannot be undone.
fn keep_copy(path: &Path, format: u32) -> Result<(), Failure> {
    let copy = beside(path, &format!(".format-{format}"));
    let draft = draft_in(copy.parent().unwrap_or(Path::new(".")))?;
    connection::connect(path)?.execute("VACUUM INTO ?", [draft.path().to_string_lossy()])?;
    draft.as_file().sync_all()?;
    draft.persist(copy).map_err(|failed| failed.error)?;
    Ok(())
}

/// An empty file that only its user can read. SQLite gives a database's log the same permissions.
fn draft_in(folder: &Path) -> std::io::Result<NamedTempFile> {
    tempfile::Builder::new()
        .prefix(".hak-new-")
        .tempfile_in(folder)
}

/// The last process to close the store empties the log into the file, and removes the log's index
/// and then the log. A log that is missing in any other case was deleted, with commits in it.
fn require_log_if_in_use(path: &Path) -> Result<(), Failure> {
    let (log, index) = (beside(path, "-wal"), beside(path, "-shm"));
    let since = Instant::now();
    while !log.exists() && (index.exists() || is_in_use(path)?) {
        if since.elapsed() > LOG_WAIT {
            return Err(Failure::LogDeleted);
        }
        // Random, or two processes that ask at once would keep finding each other.
        thread::sleep(Duration::from_micros(rand::random_range(500..5000)));
    }
    Ok(())
}

/// Whether another connection has the file open. If so, asking does not make a new log.
fn is_in_use(path: &Path) -> rusqlite::Result<bool> {
    let db = connection::open(path)?;
    db.busy_timeout(Duration::ZERO)?;
    match db.execute_batch("PRAGMA locking_mode = EXCLUSIVE; PRAGMA user_version") {
        Err(error) if is_busy(&error) => Ok(true),
        read => read.map(|()| false),
    }
}
