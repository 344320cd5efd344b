//! From format 1, starting with the stores that its release wrote.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use futures_util::future::join_all;
use hak_types::store::{
    AuditHead, CallQuery, ChainState, Change, Committed, Meter, Recipients, Scope, Store,
    UPGRADE_QUEUE, Usage, Window, verify_chain,
};
use jiff::Timestamp;
use serde_json::json;

use crate::site::{Place, Site, call, done, holders, ids, meter, record, scope, second, writing};

const RELEASED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../hak-cli/tests/released/1");
const LEDGER: &str = "sandbox:3b1dd6052d9b7d30c03dd68b62effdcb";

/// What differs between the released stores.
struct Released {
    paid: &'static str,
    paid_at: i64,
    transaction: &'static str,
    denied_and_waiting: [&'static str; 2],
    audit_hash: &'static str,
}

fn restore(site: &Site) -> Released {
    let folder = Path::new(RELEASED);
    match &site.place {
        Place::Memory(_) => unreachable!("memory has no format"),
        Place::Sqlite(to) => {
            fs::copy(
                folder.join("home/local/hak.sqlite"),
                to.path().join("hak.db"),
            )
            .unwrap();
            Released {
                paid: "663c5d7f2300c58729853cc18",
                paid_at: 1_798_551_242_949_127,
                transaction: "0.0.1002@1798551237.919239599",
                denied_and_waiting: ["663c5d7f399dc540fbbd78afc", "663c5d7f30192137e78ac9650"],
                audit_hash: "bd45acaa20f0df3f52e544e809ef5a1f6009755623ba3e6f14041ce6c17b0461",
            }
        }
        #[cfg(feature = "postgres")]
        Place::Postgres(url) => {
            let (server, schema) = crate::postgres::split(url);
            let dump = fs::read_to_string(folder.join("postgres.sql")).unwrap();
            // In one transaction and with local settings, so that none stays in a pooler's session.
            let dump = dump
                .replace("CREATE SCHEMA released;", "")
                .replace("released.", &format!("{schema}."))
                .replace("\nSET ", "\nSET LOCAL ")
                .replace("'', false)", "'', true)");
            let file = tempfile::NamedTempFile::new().unwrap();
            fs::write(&file, dump).unwrap();
            let mut psql = std::process::Command::new("psql");
            psql.args(["-Xq1", "-v", "ON_ERROR_STOP=1", "-d", server, "-f"]);
            let output = psql.arg(file.path()).output().unwrap();
            assert!(output.status.success(), "{output:?}");
            Released {
                paid: "663c5d7fef5c33aa4e7b75d58",
                paid_at: 1_798_551_243_800_669,
                transaction: "0.0.1002@1798551238.415558592",
                denied_and_waiting: ["663c5d805ec39029e3acbe55d", "663c5d80364dab2309b6d3b69"],
                audit_hash: "fdeea9bbefa99cd26ac1023d2ed9c37c3f73f70683268958697c5a6b52ba8378",
            }
        }
    }
}

async fn to_upgrade(store: &dyn Store, ledger: &str) -> Vec<String> {
    let query = CallQuery::Queue {
        ledger: ledger.into(),
        queue: UPGRADE_QUEUE.into(),
        before: None,
        limit: 10,
    };
    ids(store, query).await
}

async fn taker(store: &dyn Store, ledger: &str, id: &str) -> Vec<String> {
    ids(
        store,
        CallQuery::Transaction {
            ledger: ledger.into(),
            id: id.into(),
        },
    )
    .await
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_released_store_opens_whole_for_many_at_once() {
    for site in Site::durable().await {
        let released = restore(&site);
        let stores: Vec<_> = (0..6).map(|_| site.open()).collect();
        for head in join_all(stores.iter().map(|store| store.audit_head())).await {
            let hash = released.audit_hash.into();
            assert_eq!(head.unwrap(), AuditHead { sequence: 5, hash });
        }
        let store = &*stores[0];
        let scope = Arc::new(Scope {
            ledger: LEDGER.into(),
            payer: "0.0.1002".into(),
            agent: "default".into(),
        });
        let key = vec![("key:rent".into(), Timestamp::MAX)];
        let keyed = store.holders(&scope, key).await.unwrap();
        assert_eq!(
            Vec::from_iter(keyed.iter().map(|it| &it.call)),
            [released.paid]
        );
        assert_eq!(
            taker(store, LEDGER, released.transaction).await,
            [released.paid]
        );
        assert_eq!(to_upgrade(store, LEDGER).await, released.denied_and_waiting);

        for (later, spent) in [(-9_000_000, 2_500_083_333), (0, 2_500_083_333), (1, 0)] {
            let meter = Meter {
                ledger: LEDGER.into(),
                payer: scope.payer.clone(),
                measures: vec!["out:HBAR".into(), "fees".into()],
                window: Window::since(
                    Timestamp::from_microsecond(released.paid_at + later).unwrap(),
                ),
                ..meter()
            };
            assert_eq!(store.usage(&meter).await.unwrap(), Usage { spent, held: 0 });
            let everyone = Recipients::starting_with("");
            let shares = store.shares(&meter, &everyone).await.unwrap();
            let shares = shares.iter().map(|(name, it)| (name.as_str(), it.spent));
            assert!(shares.eq((spent > 0).then_some(("0.0.1003", 2_500_000_000))));
        }
        done(
            store,
            Change {
                audit: Some(record("x")),
                ..Change::default()
            },
        )
        .await;
        let chain = verify_chain(store, AuditHead::default()).await.unwrap();
        assert!(
            matches!(chain, ChainState::Intact(AuditHead { sequence: 6, .. })),
            "{chain:?}"
        );
    }
}

#[tokio::test]
async fn calls_in_flight_holds_notes_and_damaged_documents_come_through() {
    let in_flight = json!({
        "format": 1,
        "params": { "memo": "\0 \\u0000", "id": "superseded" },
        "steps": [
            { "state": "held" },
            { "state": { "sent": { "stamp": { "id": "sent" }, "shared": false } } },
            { "state": { "handed": { "stamp": { "id": "handed" } } } },
            { "state": { "failed": { "id": "failed" } } },
            { "state": { "failed": { "id": null } } },
        ],
        "charges": [{ "id": "charged" }, { "id": "failed" }],
    })
    .to_string();
    for site in Site::durable().await {
        restore(&site);
        let columns =
            "id, version, ledger, payer, agent, key, fingerprint, matchable, queue, document";
        site.edit(&format!(
            "INSERT INTO $calls ({columns}) VALUES
                 ('open', 7, 'sandbox', '0.0.2', 'default', 'k', 'f', false, 'open', '{in_flight}'),
                 ('torn', 1, 'sandbox', '0.0.2', 'default', NULL, 'f', false, NULL, '{{\"steps\": [');
             INSERT INTO $transaction_ids VALUES ('sandbox', 'sent'), ('sandbox', 'handed'),
                 ('sandbox', 'failed'), ('sandbox', 'charged'), ('sandbox', 'superseded'), ('other', 'sent');
             INSERT INTO $series (ledger, payer, measure, agent, tool) VALUES ('sandbox', '0.0.2', 'out:HBAR', 'default', 'pay');
             INSERT INTO $spends VALUES ('h', 4, 5, '11', true), ('old', 4, 5, '13', false),
                 ('a', 4, 9000000, '17', false), ('b', 4, 99000000, '19', false);
             INSERT INTO $notes VALUES ('anchor', '3')"
        ))
        .await;

        let store = &*site.open();
        let open = store
            .calls(CallQuery::Id("open".into()))
            .await
            .unwrap()
            .remove(0);
        assert_eq!(
            (open.version, open.scope, &open.document),
            (7, scope(), &in_flight.replacen('{', r#"{"key":"k","#, 1))
        );
        assert_eq!(ids(store, CallQuery::Id("torn".into())).await, ["torn"]);
        assert_eq!(to_upgrade(store, "sandbox").await, ["open"]);
        assert_eq!(holders(store, "key:k", Timestamp::MAX).await, ["open"]);
        for id in ["sent", "handed", "failed", "charged"] {
            assert_eq!(taker(store, "sandbox", id).await, ["open"], "{id}");
        }
        assert_eq!(taker(store, "other", "sent").await, [""; 0]);
        assert_eq!(taker(store, "sandbox", "superseded").await, [""; 0]);
        let again = Change {
            transaction_ids: vec!["superseded".into()],
            ..writing(call("new"))
        };
        assert_eq!(store.commit(again).await.unwrap(), Committed::Conflict);
        let meter = Meter {
            window: Window::since(second(1)),
            ..meter()
        };
        assert_eq!(
            store.usage(&meter).await.unwrap(),
            Usage {
                spent: 36,
                held: 11
            }
        );
        assert_eq!(store.note("anchor").await.unwrap().unwrap(), "3");

        // Format 1 reads this number under the write lock, and writes nothing if it is above 1.
        let is_current = match &site.place {
            Place::Sqlite(_) => {
                "CREATE TEMP TABLE format (n CHECK (n = 3)); INSERT INTO format SELECT * FROM pragma_user_version"
            }
            _ => "SELECT 1 / (version = 3)::integer FROM $state FOR UPDATE",
        };
        site.edit(is_current).await;
    }
}

#[tokio::test]
async fn a_migration_that_fails_changes_nothing() {
    for site in Site::durable().await {
        let released = restore(&site);
        site.edit("CREATE TABLE $tags (in_the_way integer)").await;
        let store = site.open();
        let error = store.audit_head().await.unwrap_err();
        assert!(error.message().contains("already exists"), "{error}");
        site.edit("UPDATE $calls SET owner = fingerprint; DROP TABLE $tags")
            .await;
        assert_eq!(
            to_upgrade(&*store, LEDGER).await,
            released.denied_and_waiting
        );
    }
}

#[tokio::test]
async fn a_sqlite_store_is_upgraded_only_once_it_has_been_copied_with_its_log() {
    let folder = tempfile::tempdir().unwrap();
    let [path, copy] = ["hak.db", "hak.db.format-1"].map(|name| folder.path().join(name));
    fs::copy(Path::new(RELEASED).join("home/local/hak.sqlite"), &path).unwrap();
    let earlier_process = rusqlite::Connection::open(&path).unwrap();
    let write = "PRAGMA journal_mode = WAL; INSERT INTO notes VALUES ('latest', '1')";
    earlier_process.execute_batch(write).unwrap();
    let format = |path: &Path| -> u32 {
        let db = rusqlite::Connection::open(path).unwrap();
        db.query_row("PRAGMA user_version", [], |row| row.get(0))
            .unwrap()
    };

    let store = hak_store::SqliteStore::open(&path);
    fs::create_dir(&copy).unwrap();
    store.audit_head().await.unwrap_err();
    assert_eq!(format(&path), 1);

    fs::remove_dir(&copy).unwrap();
    let head = store.audit_head().await.unwrap();
    assert_eq!((format(&path), format(&copy)), (3, 1));
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        assert_eq!(fs::metadata(&copy).unwrap().permissions().mode() & 0o77, 0);
    }
    let restored = hak_store::SqliteStore::open(&copy);
    assert_eq!(restored.audit_head().await.unwrap(), head);
    assert_eq!(restored.note("latest").await.unwrap().unwrap(), "1");
}
