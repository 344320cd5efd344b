//! What a forked process must not take over from its parent.

use std::cell::Cell;
use std::{mem, process};

use hedera_agent_kit::store::{ForkGuard, SqliteStore};
use hedera_agent_kit::{Error, Result};
use pyo3::prelude::*;

thread_local! {
    static FORKING: Cell<Option<ForkGuard>> = const { Cell::new(None) };
}

/// Closes the SQLite connections of this process, and keeps them closed until [`after_fork`].
#[pyfunction]
pub(crate) fn before_fork(py: Python<'_>) {
    py.detach(|| FORKING.set(Some(SqliteStore::close_for_fork())));
}

/// To be called in both processes.
#[pyfunction]
pub(crate) fn after_fork() {
    FORKING.set(None);
    // Otherwise both would draw the same numbers. It fails only if the system has none to give.
    let _ = rand::rng().reseed();
}

/// A value that rests on threads of the process that made it. A forked process neither uses nor
/// drops it, since either would wait for those threads for ever.
pub(crate) struct Local<T> {
    process: u32,
    value: Option<T>,
}

impl<T> Local<T> {
    pub(crate) fn new(value: T) -> Self {
        Self {
            process: process::id(),
            value: Some(value),
        }
    }

    pub(crate) fn get(&self) -> Result<&T> {
        let own = self
            .value
            .as_ref()
            .filter(|_| self.process == process::id());
        own.ok_or_else(|| {
            Error::config("this object was made before the process forked; make a new one in the child process")
        })
    }
}

impl<T> Drop for Local<T> {
    fn drop(&mut self) {
        if self.process != process::id() {
            mem::forget(self.value.take());
        }
    }
}
