//! Closing every connection of this process while it forks.
//!
//! A child inherits SQLite's belief that it holds its parent's locks, and not the locks. Even a new
//! connection of the child's shares that belief, so the parent could remove the log under it.

use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard, Weak};

use parking_lot::Mutex;

/// The standard lock, which unlike `parking_lot`'s is never handed to a thread that a child lacks.
static IN_USE: RwLock<()> = RwLock::new(());
static STORES: Mutex<Vec<Weak<dyn Closable>>> = Mutex::new(Vec::new());

pub(super) trait Closable: Send + Sync {
    /// Closes its connections, which it opens again when it needs them.
    fn close(&self);
}

/// Keeps every SQLite store of this process closed. Drop it after the fork, in both processes.
#[must_use]
pub struct ForkGuard {
    _alone: RwLockWriteGuard<'static, ()>,
    /// Dropped after the lock, which a store's own drop takes.
    _stores: Vec<Arc<dyn Closable>>,
}

pub(super) fn register(store: Weak<dyn Closable>) {
    let _using = using();
    let mut stores = STORES.lock();
    stores.retain(|it| it.strong_count() > 0);
    stores.push(store);
}

/// To be held while a connection is used, and never twice by one thread.
pub(super) fn using() -> RwLockReadGuard<'static, ()> {
    IN_USE.read().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn close_all() -> ForkGuard {
    let _alone = IN_USE.write().unwrap_or_else(PoisonError::into_inner);
    let _stores = Vec::from_iter(STORES.lock().iter().filter_map(Weak::upgrade));
    _stores.iter().for_each(|store| store.close());
    ForkGuard { _alone, _stores }
}
