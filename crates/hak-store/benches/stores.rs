//! What a budget check costs as its window fills (`totals`), what a tag check costs as its old
//! holders grow (`tags`), and how PostgreSQL scales with payers (`payers`). Name some to run only those.
//! PostgreSQL is included when `HAK_TEST_POSTGRES` holds the URL of a throwaway database.

#![allow(clippy::unwrap_used, clippy::float_arithmetic)]

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use hak_store::SqliteStore;
use hak_types::Clock;
use hak_types::store::{CallRow, Change, Committed, Meter, Scope, Spend, Store, Window};
use jiff::Timestamp;

#[cfg(feature = "postgres")]
#[path = "stores/payers.rs"]
mod payers;

const DAY: i64 = 86_400_000_000;
const NOW: i64 = 1_900_000_000_123_456;
const ROUNDS: usize = 2000;

fn clock() -> Clock {
    Clock::new(|| Timestamp::from_microsecond(NOW).unwrap())
}

fn meter() -> Meter {
    Meter {
        ledger: "l".into(),
        payer: "p".into(),
        agent: None,
        tools: None,
        measures: vec!["m".into()],
        window: Window::rolling(Duration::from_secs(86_400)),
    }
}

/// `count` spends of 1 spread evenly over the window, and a tenth as many just before it.
fn fill(prefix: &str, count: i64) -> String {
    format!(
        "INSERT INTO {prefix}series (ledger, payer, measure, agent, tool) VALUES ('l', 'p', 'm', 'a', 't');
         WITH RECURSIVE numbers (n) AS (SELECT CAST(0 AS bigint) UNION ALL SELECT n + 1 FROM numbers WHERE n < {last})
         INSERT INTO {prefix}spends (id, series, at, amount, held) SELECT CAST(n + 10000000 AS text), 1, {NOW} - 1 - n * {step}, '1', false FROM numbers;",
        last = count + count / 10 - 1,
        step = DAY / count,
    )
}

async fn sqlite(folder: &std::path::Path, count: i64) -> Arc<dyn Store> {
    let store = SqliteStore::open(folder.join(format!("{count}.db"))).with_clock(clock());
    store.audit_head().await.unwrap();
    rusqlite::Connection::open(store.path())
        .unwrap()
        .execute_batch(&fill("", count))
        .unwrap();
    store.rebuild_totals().await.unwrap();
    Arc::new(store)
}

#[cfg(feature = "postgres")]
async fn postgres(url: &str, count: i64) -> Arc<dyn Store> {
    let (client, schema, url) = empty_schema(url).await;
    let store = hak_store::PostgresStore::connect(&url)
        .unwrap()
        .with_clock(clock());
    store.audit_head().await.unwrap();
    client
        .batch_execute(&fill(&format!("{schema}.hak_"), count))
        .await
        .unwrap();
    store.rebuild_totals().await.unwrap();
    Arc::new(store)
}

/// A connection, a new schema's name, and the URL of a store in it.
#[cfg(feature = "postgres")]
async fn empty_schema(url: &str) -> (tokio_postgres::Client, String, String) {
    let (client, connection) = tokio_postgres::connect(url, tokio_postgres::NoTls)
        .await
        .unwrap();
    tokio::spawn(connection);
    let schema = format!("bench_{:x}", rand::random::<u64>());
    client
        .batch_execute(&format!("CREATE SCHEMA {schema}"))
        .await
        .unwrap();
    let joint = if url.contains('?') { '&' } else { '?' };
    let url = format!("{url}{joint}options=-csearch_path%3D{schema}");
    (client, schema, url)
}

/// Times a commit that checks and takes a tag with 100 old holders, and one with 100,000.
async fn report_tags(kind: &str, store: &dyn Store) {
    let time = |second| Timestamp::from_second(second).unwrap();
    let taking = |tag: &str, second: i64| Change {
        call: Some(CallRow {
            id: format!("{second:08}{tag}"),
            version: 1,
            ..CallRow::default()
        }),
        tags: vec![(tag.into(), Some(time(second)))],
        ..Change::default()
    };
    for (tag, count) in [("few", 100), ("many", 100_000)] {
        for hundred in 0..count / 100 {
            let changes = (0..100).map(|n| store.commit(taking(tag, hundred * 100 + n)));
            assert!(join_all(changes).await.iter().all(Result::is_ok));
        }
    }
    let mut times = [Vec::new(), Vec::new()];
    for second in 200_000..200_200 {
        for (tag, times) in ["few", "many"].into_iter().zip(&mut times) {
            let unless_held = vec![(tag.into(), time(second))];
            let (change, start) = (
                Change {
                    unless_held,
                    ..taking(tag, second)
                },
                Instant::now(),
            );
            assert_eq!(store.commit(change).await.unwrap(), Committed::Done);
            times.push(start.elapsed());
        }
    }
    let [few, many] = times.map(|mut times| times.select_nth_unstable(100).1.as_micros());
    println!("{kind}, check and take a tag: {few} µs with 100 old holders, {many} µs with 100,000");
}

/// Reserves against the budget, which is the check, and returns the change that releases it.
async fn reserve(store: &dyn Store, synced: bool) -> Change {
    static NEXT: AtomicU64 = AtomicU64::new(90_000_000);
    let spend = Spend {
        id: NEXT.fetch_add(1, Ordering::Relaxed).to_string(),
        scope: Arc::new(Scope {
            ledger: "l".into(),
            payer: "p".into(),
            agent: "a".into(),
        }),
        tool: "t".into(),
        measure: "m".into(),
        recipient: None,
        amount: 1,
        held: true,
    };
    let change = Change {
        synced,
        spends: vec![spend.clone()],
        limits: vec![(meter().into(), 1 << 40)],
        ..Change::default()
    };
    assert_eq!(store.commit(change).await.unwrap(), Committed::Done);
    Change {
        spends: vec![Spend { amount: 0, ..spend }],
        ..Change::default()
    }
}

async fn report(kind: &str, stores: [Arc<dyn Store>; 2]) {
    let mut times = [[Vec::new(), Vec::new()], [Vec::new(), Vec::new()]];
    // Turn about, so that both sizes meet the same noise.
    for _ in 0..ROUNDS {
        for (size, count) in [1_000, 1_000_000].into_iter().enumerate() {
            let (store, start) = (&*stores[size], Instant::now());
            assert_eq!(store.usage(&meter()).await.unwrap().total(), count);
            times[0][size].push(start.elapsed());
            let start = Instant::now();
            let release = reserve(store, false).await;
            times[1][size].push(start.elapsed());
            store.commit(release).await.unwrap();
        }
    }
    for (what, times) in ["read usage", "check and reserve"].into_iter().zip(times) {
        let [small, large] = times.map(|mut times| *times.select_nth_unstable(ROUNDS / 2).1);
        let ratio = large.div_duration_f64(small);
        let (small, large) = (small.as_micros(), large.as_micros());
        println!(
            "{kind}, {what}: {small} µs with 1,000, {large} µs with 1,000,000, ratio {ratio:.2}"
        );
    }
    for in_flight in [1, 64] {
        let start = Instant::now();
        join_all((0..in_flight).map(|_| async {
            for _ in 0..2048 / in_flight {
                reserve(&*stores[1], true).await;
            }
        }))
        .await;
        println!(
            "{kind}, synced reservations, {in_flight} in flight: {:.0} a second",
            2048.0 / start.elapsed().as_secs_f64()
        );
    }
}

#[tokio::main]
async fn main() {
    let names: Vec<_> = std::env::args()
        .skip(1)
        .filter(|it| !it.starts_with('-'))
        .collect();
    let wants = |name: &str| names.is_empty() || names.iter().any(|it| it == name);
    let folder = tempfile::tempdir().unwrap();
    if wants("totals") {
        let stores = [
            sqlite(folder.path(), 1_000).await,
            sqlite(folder.path(), 1_000_000).await,
        ];
        report("SQLite", stores).await;
    }
    if wants("tags") {
        report_tags("SQLite", &SqliteStore::open(folder.path().join("tags.db"))).await;
    }
    #[cfg(feature = "postgres")]
    if let Ok(url) = std::env::var("HAK_TEST_POSTGRES") {
        if wants("totals") {
            let stores = [postgres(&url, 1_000).await, postgres(&url, 1_000_000).await];
            report("PostgreSQL", stores).await;
        }
        if wants("tags") {
            let store = hak_store::PostgresStore::connect(&empty_schema(&url).await.2).unwrap();
            report_tags("PostgreSQL", &store).await;
        }
        if wants("payers") {
            payers::report(&empty_schema(&url).await.2).await;
        }
    }
}
