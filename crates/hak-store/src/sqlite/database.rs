//! The connections of one store.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use rusqlite::{Connection, TransactionBehavior};

use super::connection::connect;
use super::failure::Failure;
use super::fork::{self, Closable};
use super::migrate;
use super::watch::Watch;

pub(super) struct Database {
    path: PathBuf,
    idle: Mutex<Vec<Connection>>,
    writing: Mutex<Option<Connection>>,
    is_open: AtomicBool,
    /// Made at the first use. Its connection is the last to close.
    watch: Mutex<Option<Watch>>,
    /// The id of the store, once it has been closed for a fork.
    closed_as: Mutex<Option<Vec<u8>>>,
}

impl Database {
    pub(super) fn new(path: PathBuf) -> Arc<Self> {
        let database = Arc::new(Self {
            path,
            idle: Mutex::default(),
            writing: Mutex::default(),
            is_open: AtomicBool::new(false),
            watch: Mutex::default(),
            closed_as: Mutex::default(),
        });
        fork::register(Arc::<Self>::downgrade(&database));
        database
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    /// Opens the store at its first use, and after that makes sure that it is the same store.
    fn check(&self) -> Result<(), Failure> {
        match &mut *self.watch.lock() {
            Some(watch) => watch.check(),
            unopened => {
                let earlier = self.closed_as.lock();
                *unopened = Some(Watch::open(&self.path, earlier.as_deref())?);
                self.is_open.store(true, Ordering::Release);
                Ok(())
            }
        }
    }

    /// False also while another thread is opening it.
    pub(super) fn is_open(&self) -> bool {
        self.is_open.load(Ordering::Acquire)
    }

    pub(super) fn copy_to(&self, path: &Path) -> Result<(), Failure> {
        let _using = fork::using();
        self.check()?;
        connect(&self.path)?.execute("VACUUM INTO ?", [path.to_string_lossy()])?;
        Ok(std::fs::OpenOptions::new()
            .write(true)
            .open(path)?
            .sync_all()?)
    }

    /// Runs `work` on the writer's connection. One that fails is not kept, so the next starts clean.
    pub(super) fn write<T>(
        &self,
        work: impl FnOnce(&mut Connection) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let _using = fork::using();
        self.check()?;
        let kept = self.writing.lock().take();
        let mut db = kept.map_or_else(|| connect(&self.path), Ok)?;
        let value = work(&mut db)?;
        *self.writing.lock() = Some(db);
        Ok(value)
    }

    /// Runs `work` in a transaction. A connection on which it fails is closed, so the next starts clean.
    pub(super) fn transact<T>(
        &self,
        behavior: TransactionBehavior,
        work: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T, Failure> {
        let _using = fork::using();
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

impl Closable for Database {
    fn close(&self) {
        let mut watch = self.watch.lock();
        // A store whose files have gone stays open, and so goes on failing.
        if let Some(watch) = watch.take_if(|it| it.check().is_ok()) {
            self.is_open.store(false, Ordering::Release);
            *self.closed_as.lock() = Some(watch.store_id().to_vec());
            self.idle.lock().clear();
            *self.writing.lock() = None;
        }
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        let _using = fork::using();
        self.idle.get_mut().clear();
        *self.writing.get_mut() = None;
        *self.watch.get_mut() = None;
    }
}
