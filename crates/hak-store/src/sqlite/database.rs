//! The connections of one store.

use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use rusqlite::Connection;

use super::connection::connect;
use super::failure::Failure;
use super::watch::Watch;

pub(super) struct Database {
    path: PathBuf,
    idle: Mutex<Vec<Connection>>,
    /// Made at the first use. It comes last so that its connection is the last to close.
    watch: Mutex<Option<Watch>>,
}

impl Database {
    pub(super) fn new(path: PathBuf) -> Self {
        Self {
            path,
            idle: Mutex::default(),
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
            unopened => Watch::open(&self.path).map(|watch| *unopened = Some(watch)),
        }
    }

    /// Lends `work` a connection. One on which it fails is closed, so the next starts clean.
    pub(super) fn with_connection<T>(
        &self,
        work: impl FnOnce(&mut Connection) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        self.check()?;
        let idle = self.idle.lock().pop();
        let mut db = idle.map_or_else(|| connect(&self.path), Ok)?;
        let value = work(&mut db)?;
        self.idle.lock().push(db);
        Ok(value)
    }
}
