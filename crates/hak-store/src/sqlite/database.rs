//! The connections of one store.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use rusqlite::{Connection, TransactionBehavior};

use super::connection::connect;
use super::failure::Failure;
use super::migrate;
use super::watch::Watch;

pub(super) struct Database {
    path: PathBuf,
    idle: Mutex<Vec<Connection>>,
    was_opened: AtomicBool,
    /// Made at the first use. It comes last so that its connection is the last to close.
    watch: Mutex<Option<Watch>>,
}

impl Database {
    pub(super) fn new(path: PathBuf) -> Self {
        Self {
            path,
            idle: Mutex::default(),
            was_opened: AtomicBool::new(false),
            watch: Mutex::default(),
        }
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    /// Opens the store at its first use, and after that makes sure that it is the same store.
    pub(super) fn check(&self) -> Result<(), Failure> {
        match &mut *self.watch.lock() {
            Some(watch) => watch.check(),
            unopened => Watch::open(&self.path).map(|watch| {
                *unopened = Some(watch);
                self.was_opened.store(true, Ordering::Release);
            }),
        }
    }

    /// False also while another thread is opening it.
    pub(super) fn is_open(&self) -> bool {
        self.was_opened.load(Ordering::Acquire)
    }

    pub(super) fn copy_to(&self, path: &Path) -> Result<(), Failure> {
        self.check()?;
        connect(&self.path)?.execute("VACUUM INTO ?", [path.to_string_lossy()])?;
        Ok(std::fs::OpenOptions::new()
            .write(true)
            .open(path)?
            .sync_all()?)
    }

    /// Runs `work` in a transaction. A connection on which it fails is closed, so the next starts clean.
    pub(super) fn transact<T>(
        &self,
        behavior: TransactionBehavior,
        work: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T, Failure> {
        self.check()?;
        let idle = self.idle.lock().pop();
        let mut db = idle.map_or_else(|| connect(&self.path), Ok)?;
        let transaction = db.transaction_with_behavior(behavior)?;
        migrate::require_current(&transaction)?;
        let value = work(&transaction)?;
        transaction.commit()?;
        self.idle.lock().push(db);
        Ok(value)
    }
}
