//! SQLite and PostgreSQL stores for Hedera Agent Kit for Rust.
//!
//! A store keeps the journal of calls, the spends that budgets count, and the audit trail.
//! Processes on one machine can share a [`SqliteStore`]; replicas on several share a
//! `PostgresStore` (cargo feature `postgres`). Both need a Tokio runtime.
//!
//! ```
//! use hak_types::store::Store;
//! use hak_store::SqliteStore;
//!
//! # #[tokio::main]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let folder = tempfile::tempdir()?;
//! let store = SqliteStore::open(folder.path().join("hak.db"));
//! assert_eq!(store.audit_head().await?.sequence, 0);
//! # Ok(())
//! # }
//! ```

mod columns;
mod messages;
#[cfg(feature = "postgres")]
mod postgres;
mod queue;
mod sqlite;

#[cfg(feature = "postgres")]
pub use crate::postgres::PostgresStore;
#[doc(hidden)]
pub use crate::sqlite::ForkGuard;
pub use crate::sqlite::SqliteStore;
