//! The default store: one SQLite file.

mod audit;
mod connection;
mod database;
mod failure;
mod file;
mod fork;
mod journal;
mod migrate;
mod store;
mod totals;
mod watch;
mod writer;

pub use self::fork::ForkGuard;
pub use self::store::SqliteStore;
