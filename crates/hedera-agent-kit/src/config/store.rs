//! Which store a configuration means. Choosing one opens nothing.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use hak_core::Result;
use hak_core::store::{MemoryStore, Store};
use hak_store::SqliteStore;

use super::environment::Given;
use super::text::path_from;

const FILE: &str = "hak.sqlite";

/// Where the journal, budgets, approvals and audit trail are kept.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum StoreLocation {
    /// In this SQLite file.
    Sqlite(PathBuf),
    /// In PostgreSQL. The URL is not given, since it may hold a password.
    Postgres,
    /// In the process, until it ends.
    Memory,
}

#[derive(Clone)]
pub(super) struct StoreChoice {
    /// What tells one PostgreSQL store from another.
    pub(super) server_url: Option<String>,
    pub(super) store: Arc<dyn Store>,
    pub(super) location: StoreLocation,
}

impl StoreChoice {
    pub(super) fn new(
        url: Option<Given>,
        folder: &Path,
        home: &Result<PathBuf>,
        network: &str,
    ) -> Result<Self> {
        // The sandbox is one ledger, with one set of budgets, whether it is embedded or served.
        let network = if network == "sandbox" {
            "local"
        } else {
            network
        };
        let Some(url) = url else {
            return Ok(Self::sqlite(home.clone()?.join(network).join(FILE)));
        };
        let (scheme, rest) = url
            .value
            .trim()
            .split_once(':')
            .unwrap_or((url.value.trim(), ""));
        match (
            scheme.to_ascii_lowercase().as_str(),
            rest.strip_prefix("//").unwrap_or(rest),
        ) {
            ("memory", "") | ("sqlite", ":memory:") => Ok(Self {
                store: Arc::new(MemoryStore::new()),
                location: StoreLocation::Memory,
                server_url: None,
            }),
            ("sqlite", path) if !path.is_empty() => Ok(Self::sqlite(path_from(path, folder))),
            ("postgres" | "postgresql", _) => Self::postgres(&url),
            _ => Err(url.blame("write postgres://user@host/database, sqlite:PATH or memory")),
        }
    }

    fn sqlite(path: PathBuf) -> Self {
        let store = SqliteStore::open(path);
        Self {
            location: StoreLocation::Sqlite(store.path().to_owned()),
            store: Arc::new(store),
            server_url: None,
        }
    }

    #[cfg(feature = "postgres")]
    fn postgres(url: &Given) -> Result<Self> {
        let store =
            hak_store::PostgresStore::connect(&url.value).map_err(|error| url.blame(error))?;
        Ok(Self {
            store: Arc::new(store),
            location: StoreLocation::Postgres,
            server_url: Some(url.value.clone()),
        })
    }

    #[cfg(not(feature = "postgres"))]
    fn postgres(url: &Given) -> Result<Self> {
        Err(url.blame("this build has no PostgreSQL store; turn on the feature `postgres`"))
    }
}
