//! Moving the write-ahead log into the file without holding up the commit that filled it.
//!
//! Another thread copies the bulk. The log starts over only if it is all copied when a write
//! begins, so the writer then copies the few pages that it has added meanwhile.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use parking_lot::Mutex;
use rusqlite::Connection;
use rusqlite::hooks::Wal;

use super::failure::Failure;
use super::file;

/// Pages in the log.
const FULL: i32 = 4000;

/// Takes the place of SQLite's own checkpoints on `db`.
pub(super) fn in_the_background(db: &mut Connection, path: &Path) -> rusqlite::Result<()> {
    let mut log = Log {
        path: path.to_owned(),
        was_copied: false,
        copier: None,
    };
    db.wal_hook(Some(move |wal: &mut Wal, pages| {
        log.committed(wal, pages);
        Ok(())
    }))
}

struct Log {
    path: PathBuf,
    /// Whether another thread has been set to copy it since it became full.
    was_copied: bool,
    copier: Option<JoinHandle<()>>,
}

impl Log {
    /// A checkpoint that fails loses nothing: the log keeps its pages for the next.
    fn committed(&mut self, wal: &mut Wal, pages: i32) {
        let is_overdue = pages >= 2 * FULL;
        if let Some(copier) = self.copier.take_if(|it| is_overdue || it.is_finished()) {
            let _ = copier.join();
        }
        let was_copied = std::mem::replace(&mut self.was_copied, pages >= FULL);
        if pages < FULL || self.copier.is_some() {
            return;
        }
        if was_copied || is_overdue {
            // At every commit until the log starts over, which another process may put off.
            let _ = wal.checkpoint();
        } else {
            let path = self.path.clone();
            let thread = thread::Builder::new().name("hak-checkpoint".to_owned());
            self.copier = thread.spawn(move || drop(copy(&path))).ok();
        }
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        if let Some(copier) = self.copier.take() {
            let _ = copier.join();
        }
    }
}

fn copy(path: &Path) -> Result<(), Failure> {
    let db = file::connect(path)?;
    db.query_row("PRAGMA wal_checkpoint(PASSIVE)", [], |_| Ok(()))?;
    // SQLite syncs the file only in the checkpoint that catches up, which is the writer's. This
    // leaves that one little to wait for.
    Ok(lasting_handle(path)?.sync_data()?)
}

/// Closing any handle on a file drops this process's POSIX locks on it, SQLite's too. So there is
/// one for each path, which stays open as long as the file is there.
fn lasting_handle(path: &Path) -> io::Result<Arc<File>> {
    static HANDLES: Mutex<BTreeMap<PathBuf, Arc<File>>> = Mutex::new(BTreeMap::new());
    let mut handles = HANDLES.lock();
    handles.retain(|path, _| path.try_exists().unwrap_or(true));
    Ok(match handles.entry(path.canonicalize()?) {
        Entry::Occupied(handle) => handle.get().clone(),
        Entry::Vacant(place) => {
            let handle = File::options().write(true).open(place.key())?;
            place.insert(Arc::new(handle)).clone()
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_handle_is_closed_only_once_its_file_is_gone() {
        let folder = tempfile::tempdir().unwrap();
        let [first, second] = ["first", "second"].map(|name| folder.path().join(name));
        drop((
            File::create(&first).unwrap(),
            File::create(&second).unwrap(),
        ));
        let handle = Arc::downgrade(&lasting_handle(&first).unwrap());
        let again = lasting_handle(&folder.path().join(".").join("first")).unwrap();
        assert!(Arc::ptr_eq(&handle.upgrade().unwrap(), &again));

        drop(again);
        std::fs::remove_file(&first).unwrap();
        lasting_handle(&second).unwrap();
        assert!(handle.upgrade().is_none());
    }
}
