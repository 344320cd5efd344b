//! Empty databases of each kind, and values to put in them.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use hak_store::SqliteStore;
use hak_types::Clock;
use hak_types::store::{
    AuditRecord, CallQuery, CallRow, Change, Committed, MemoryStore, Meter, Scope, Spend, Store,
    Window,
};
use jiff::Timestamp;
use tempfile::TempDir;

pub(crate) const SECOND: i64 = 1_000_000;
pub(crate) const HOUR: i64 = 3600 * SECOND;

pub(crate) enum Place {
    Memory(Arc<MemoryStore>),
    Sqlite(TempDir),
    #[cfg(feature = "postgres")]
    Postgres(String),
}

/// A database and the clock of every store opened on it.
pub(crate) struct Site {
    pub(crate) place: Place,
    micros: Arc<AtomicI64>,
}

fn clock(micros: &Arc<AtomicI64>) -> Clock {
    let micros = Arc::clone(micros);
    Clock::new(move || Timestamp::from_microsecond(micros.load(Ordering::SeqCst)).unwrap())
}

impl Site {
    fn new(place: impl FnOnce(Clock) -> Place) -> Self {
        let micros = Arc::new(AtomicI64::new(1_900_000_000 * SECOND));
        Self {
            place: place(clock(&micros)),
            micros,
        }
    }

    pub(crate) async fn all() -> Vec<Self> {
        let mut sites = vec![Self::new(|clock| {
            Place::Memory(Arc::new(MemoryStore::with_clock(clock)))
        })];
        sites.extend(Self::durable().await);
        sites
    }

    pub(crate) async fn durable() -> Vec<Self> {
        let sqlite = Self::new(|_| Place::Sqlite(tempfile::tempdir().unwrap()));
        #[cfg(feature = "postgres")]
        if std::env::var_os("HAK_TEST_POSTGRES").is_some() {
            let url = crate::postgres::empty_schema().await;
            return vec![sqlite, Self::new(|_| Place::Postgres(url))];
        }
        vec![sqlite]
    }

    /// A store as another process would have it.
    pub(crate) fn open(&self) -> Arc<dyn Store> {
        let clock = clock(&self.micros);
        // Printed so that a failure shows which kind it was on.
        let (kind, store): (_, Arc<dyn Store>) = match &self.place {
            Place::Memory(store) => ("memory", store.clone()),
            Place::Sqlite(folder) => (
                "SQLite",
                Arc::new(SqliteStore::open(folder.path().join("hak.db")).with_clock(clock)),
            ),
            #[cfg(feature = "postgres")]
            Place::Postgres(url) => (
                "PostgreSQL",
                Arc::new(
                    hak_store::PostgresStore::connect(url)
                        .unwrap()
                        .with_clock(clock),
                ),
            ),
        };
        println!("opened {kind}");
        store
    }

    /// Edits the tables from outside. `$` stands for the prefix of their names.
    pub(crate) async fn edit(&self, sql: &str) {
        match &self.place {
            Place::Memory(_) => unreachable!("memory has no tables"),
            Place::Sqlite(folder) => {
                let db = rusqlite::Connection::open(folder.path().join("hak.db")).unwrap();
                db.execute_batch(&sql.replace('$', "")).unwrap();
            }
            #[cfg(feature = "postgres")]
            Place::Postgres(url) => crate::postgres::run(url, &sql.replace('$', "hak_")).await,
        }
    }

    /// Damages the cached totals, then has them rebuilt.
    pub(crate) async fn rebuild_totals(&self) {
        let damage = "UPDATE $totals SET start = -start; UPDATE $series SET held = (SELECT max(running) FROM $totals)";
        match &self.place {
            Place::Memory(_) => {}
            Place::Sqlite(folder) => {
                self.edit(damage).await;
                SqliteStore::open(folder.path().join("hak.db"))
                    .rebuild_totals()
                    .await
                    .unwrap();
            }
            #[cfg(feature = "postgres")]
            Place::Postgres(url) => {
                self.edit(damage).await;
                hak_store::PostgresStore::connect(url)
                    .unwrap()
                    .rebuild_totals()
                    .await
                    .unwrap();
            }
        }
    }

    /// Moves the clock, and returns its new reading.
    pub(crate) fn advance(&self, micros: i64) -> i64 {
        self.micros.fetch_add(micros, Ordering::SeqCst) + micros
    }
}

pub(crate) fn scope() -> Arc<Scope> {
    Arc::new(Scope {
        ledger: "sandbox".into(),
        payer: "0.0.2".into(),
        agent: "default".into(),
    })
}

pub(crate) fn call(id: &str) -> CallRow {
    CallRow {
        id: id.into(),
        version: 1,
        scope: scope(),
        document: "{}".into(),
        ..CallRow::default()
    }
}

pub(crate) fn spend(id: &str, amount: u128, held: bool) -> Spend {
    Spend {
        id: id.into(),
        scope: scope(),
        tool: "pay".into(),
        measure: "out:HBAR".into(),
        recipient: None,
        amount,
        held,
    }
}

/// Counts [`spend`]s over 24 hours.
pub(crate) fn meter() -> Meter {
    Meter {
        ledger: scope().ledger.clone(),
        payer: scope().payer.clone(),
        agent: None,
        tools: None,
        measures: vec!["out:HBAR".into()],
        window: Window::rolling(Duration::from_secs(86_400)),
    }
}

pub(crate) fn record(outcome: &str) -> AuditRecord {
    AuditRecord {
        ledger: scope().ledger.clone(),
        agent: scope().agent.clone(),
        tool: "pay".into(),
        outcome: outcome.into(),
        transaction_ids: Vec::new(),
        detail: "{}".into(),
    }
}

pub(crate) fn noting(name: &str, value: &str) -> Change {
    Change {
        notes: vec![(name.into(), value.into())],
        ..Change::default()
    }
}

pub(crate) async fn done(store: &dyn Store, change: Change) {
    assert_eq!(store.commit(change).await.unwrap(), Committed::Done);
}

pub(crate) fn writing(call: CallRow) -> Change {
    Change {
        call: Some(call),
        ..Change::default()
    }
}

pub(crate) async fn ids(store: &dyn Store, query: CallQuery) -> Vec<String> {
    let calls = store.calls(query).await.unwrap();
    calls.into_iter().map(|call| call.id).collect()
}

/// The calls of [`scope`] that hold `tag` at `since` or later.
pub(crate) async fn holders(store: &dyn Store, tag: &str, since: Timestamp) -> Vec<String> {
    let holders = store
        .holders(&scope(), vec![(tag.into(), since)])
        .await
        .unwrap();
    assert!(holders.iter().all(|holder| holder.tag == tag));
    holders.into_iter().map(|holder| holder.call).collect()
}

pub(crate) fn second(count: i64) -> Timestamp {
    Timestamp::from_second(count).unwrap()
}

/// Checks that `store` neither writes nor reads, and gives `cause`.
pub(crate) async fn assert_refused(store: &dyn Store, cause: &str) {
    for error in [
        store.commit(noting("a", "refused")).await.unwrap_err(),
        store.usage(&meter()).await.unwrap_err(),
        store.calls(CallQuery::Id("a".into())).await.unwrap_err(),
        store.holders(&scope(), Vec::new()).await.unwrap_err(),
    ] {
        assert_eq!(error.code(), hak_types::codes::STORE_UNAVAILABLE);
        assert!(error.message().contains(cause), "{error}");
    }
}
