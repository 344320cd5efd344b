//! Moving the write-ahead log into the file without holding up the commit that filled it.
//!
//! Another thread copies the bulk. The log starts over only if it is all copied when a write
//! begins, so the writer then copies the few pages that it has added meanwhile.

use std::path::{Path, PathBuf};
use std::thread::{self, JoinHandle};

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
    // leaves that one little to wait for. Linux reports a failed write to each handle, so SQLite
    // still learns of it; other systems may not.
    #[cfg(target_os = "linux")]
    super::handles::lasting(path)?.sync_data()?;
    Ok(())
}
