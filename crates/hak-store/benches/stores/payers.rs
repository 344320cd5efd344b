//! Eight independent payers against one, with PostgreSQL 10 ms away.
//!
//! Each payer has a store of its own, as a process would, and makes one payment at a time.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use hak_store::PostgresStore;
use hak_types::store::{AuditRecord, CallRow, Change, Committed, Meter, Scope, Spend, Store};
use jiff::Timestamp;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

const ROUND_TRIP: Duration = Duration::from_millis(10);
const PAYMENTS: u32 = 100;

/// `url` has the form `postgres://user:password@host:port/database?parameters`.
pub(super) async fn report(url: &str) {
    let url = from_afar(url).await;
    let stores = [(); 8].map(|()| PostgresStore::connect(&url).unwrap());
    // Connects, and lets the server plan its statements.
    rate(&stores, 3).await;
    let (one, eight) = (
        rate(&stores[..1], PAYMENTS).await,
        rate(&stores, PAYMENTS).await,
    );
    println!(
        "PostgreSQL 10 ms away, payments a second: {one:.1} for one payer, {eight:.1} for eight, ratio {:.1}",
        eight / one
    );
}

async fn rate(stores: &[PostgresStore], payments: u32) -> f64 {
    let start = Instant::now();
    join_all(stores.iter().enumerate().map(async |(payer, store)| {
        let scope = Arc::new(Scope {
            payer: payer.to_string(),
            ..Scope::default()
        });
        for _ in 0..payments {
            pay(store, &scope).await;
        }
    }))
    .await;
    stores.len() as f64 * f64::from(payments) / start.elapsed().as_secs_f64()
}

/// Looks for a repeat, reserves against a budget with a sync, and settles with an audit entry.
async fn pay(store: &dyn Store, scope: &Arc<Scope>) {
    let id = format!("{:032x}", rand::random::<u128>());
    let change = |version, held| Change {
        call: Some(CallRow {
            id: id.clone(),
            version,
            scope: scope.clone(),
            queue: None,
            document: "x".repeat(1500),
        }),
        spends: Vec::from(["hbar", "fees", "transactions"].map(|measure| Spend {
            id: format!("{id}/{measure}"),
            scope: scope.clone(),
            measure: measure.into(),
            amount: 1,
            held,
            ..Spend::default()
        })),
        ..Change::default()
    };
    let meter = Meter {
        ledger: scope.ledger.clone(),
        payer: scope.payer.clone(),
        agent: None,
        tools: None,
        measures: vec!["hbar".into()],
        window: "24h".parse().unwrap(),
    };
    let key = vec![(id.clone(), Timestamp::MIN)];
    assert!(store.holders(scope, key.clone()).await.unwrap().is_empty());
    let reserve = Change {
        synced: true,
        tags: vec![(id.clone(), Some(Timestamp::MAX))],
        unless_held: key,
        transaction_ids: vec![id.clone()],
        limits: vec![(meter.into(), 1 << 40)],
        ..change(1, true)
    };
    let audit = Some(AuditRecord {
        detail: "x".repeat(1000),
        ..AuditRecord::default()
    });
    for change in [
        reserve,
        Change {
            audit,
            ..change(2, false)
        },
    ] {
        assert_eq!(store.commit(change).await.unwrap(), Committed::Done);
    }
}

/// The URL of a relay on loopback that delays each message to the server.
async fn from_afar(url: &str) -> String {
    let (login, rest) = url.split_once('@').unwrap();
    let (server, database) = rest.split_once('/').unwrap();
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (address, server) = (listener.local_addr().unwrap(), server.to_owned());
    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            tokio::spawn(relay(client, server.clone()));
        }
    });
    format!("{login}@{address}/{database}&sslmode=disable")
}

async fn relay(mut client: TcpStream, server: String) -> std::io::Result<()> {
    let mut server = TcpStream::connect(server).await?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    let (mut up, mut down) = (vec![0; 1 << 16], vec![0; 1 << 16]);
    loop {
        tokio::select! {
            read = client.read(&mut up) => match read? {
                0 => return Ok(()),
                count => {
                    tokio::time::sleep(ROUND_TRIP).await;
                    server.write_all(&up[..count]).await?;
                }
            },
            read = server.read(&mut down) => match read? {
                0 => return Ok(()),
                count => client.write_all(&down[..count]).await?,
            },
        }
    }
}
