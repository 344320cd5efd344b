//! What only a database server can do to a store.

use std::sync::Arc;

use hak_store::PostgresStore;
use hak_types::codes;
use hak_types::store::{AuditQuery, Change, Committed, Meter, Store};
use jiff::Timestamp;
use tokio_postgres::NoTls;

use crate::proxy::Proxy;
use crate::site::{assert_refused, call, done, meter, noting, record, spend, writing};

const SCHEMA_OPTION: &str = "options=-csearch_path%3D";

fn setting(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("set {name}, or run .ci/checks/postgres"))
}

/// The server's URL and the schema, from a URL that [`empty_schema`] made.
pub(crate) fn split(url: &str) -> (&str, &str) {
    let (server, schema) = url.split_once(SCHEMA_OPTION).unwrap_or((url, "public"));
    (server.trim_end_matches(['?', '&']), schema)
}

async fn client(url: &str) -> tokio_postgres::Client {
    let (client, connection) = tokio_postgres::connect(split(url).0, NoTls).await.unwrap();
    tokio::spawn(connection);
    client
}

/// Runs `sql` as one transaction in the URL's schema.
pub(crate) async fn run(url: &str, sql: &str) {
    let sql = format!("SET LOCAL search_path = {}; {sql}", split(url).1);
    client(url).await.batch_execute(&sql).await.unwrap();
}

/// The URL of a schema of the test's own.
pub(crate) async fn empty_schema() -> String {
    let (url, schema) = (
        setting("HAK_TEST_POSTGRES"),
        format!("test_{:x}", rand::random::<u64>()),
    );
    run(&url, &format!("CREATE SCHEMA {schema}")).await;
    format!(
        "{url}{}{SCHEMA_OPTION}{schema}",
        if url.contains('?') { '&' } else { '?' }
    )
}

#[test]
fn a_bad_url_is_explained_without_its_password() {
    for (url, cause) in [
        ("mysql://me:hunter2@db/hak", "must begin with postgres://"),
        ("host=db password=hunter2", "must begin with postgres://"),
        ("postgres://me:x@hunter2@db/hak", "%40"),
        ("postgres://db/hak?password=x@hunter2", "%40"),
        ("postgres://me:hunter2/hak", "port"),
        ("postgres://me:hunter2@db/hak?sslmode=sure", "verify-full"),
        ("postgres://me:hunter2@db/hak?ssl_mode=require", "ssl_mode"),
        (
            "postgres://me:hunter2@db/hak?sslrootcert=absent.pem",
            "sslrootcert that cannot be read",
        ),
        (
            "postgres://me:hunter2@db/hak?sslrootcert=Cargo.toml",
            "no PEM certificate",
        ),
        (
            "postgres://me:hunter2@db/hak?sslcert=Cargo.toml",
            "together",
        ),
        (
            "postgres://me:hunter2@db/hak?sslmode=verify-full&sslcrl=Cargo.toml",
            "needs an sslrootcert",
        ),
        ("postgres://me:hunter2@/hak", "no host"),
    ] {
        let error = PostgresStore::connect(url).unwrap_err();
        assert_eq!(error.code(), codes::INVALID_CONFIG);
        assert!(
            error.message().contains(cause) && !format!("{error:?}").contains("hunter2"),
            "{url}: {error:?}"
        );
    }
    let store =
        PostgresStore::connect(" PostgreSQL://me:hunter2@db:6432/hak?sslmode=verify-full\r\n")
            .unwrap();
    assert_eq!(
        format!("{store:?}"),
        r#"PostgresStore { database: "db:6432/hak", .. }"#
    );
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_refused_password_is_not_repeated() {
    let url = setting("HAK_TEST_POSTGRES").replacen('@', "hunter2@", 1);
    let error = PostgresStore::connect(&url)
        .unwrap()
        .audit_head()
        .await
        .unwrap_err();
    assert_eq!(error.code(), codes::STORE_UNAVAILABLE);
    assert!(
        error.message().contains("authentication failed")
            && !format!("{error:?}").contains("hunter2"),
        "{error:?}"
    );
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn the_clock_is_the_databases() {
    let url = empty_schema().await;
    // A function in the schema hides the built-in one when the search path puts it first.
    let stopped = "CREATE FUNCTION clock_timestamp() RETURNS timestamptz LANGUAGE sql AS $$ SELECT '2040-01-02Z'::timestamptz $$";
    run(&url, stopped).await;
    let store = PostgresStore::connect(&format!("{url},pg_catalog")).unwrap();
    done(
        &store,
        Change {
            audit: Some(record("x")),
            ..Change::default()
        },
    )
    .await;
    let expected: Timestamp = "2040-01-02T00:00:00Z".parse().unwrap();
    assert_eq!(store.now().await.unwrap(), expected);
    let query = AuditQuery {
        limit: 1,
        ..Default::default()
    };
    assert_eq!(store.audit(query).await.unwrap()[0].at, expected);

    // The spend is made at midnight, and then a day less a microsecond, a day, and more go by.
    let spending = Change {
        spends: vec![spend("a", 5, false)],
        ..Change::default()
    };
    done(&store, spending).await;
    for (time, window, spent) in [
        ("2040-01-02 23:59:59.999999Z", "day", 5),
        ("2040-01-03 00:00:00Z", "day", 0),
        ("2040-01-03 00:00:00Z", "month", 5),
        ("2040-01-03 00:00:00Z", "24h", 5),
        ("2040-01-03 00:00:00.000001Z", "24h", 0),
    ] {
        let moved = stopped.replace("CREATE", "CREATE OR REPLACE");
        run(&url, &moved.replace("2040-01-02Z", time)).await;
        let meter = Meter {
            window: window.parse().unwrap(),
            ..meter()
        };
        assert_eq!(
            store.usage(&meter).await.unwrap().spent,
            spent,
            "{time} {window}"
        );
        let check = Change {
            limits: vec![(meter.into(), 0)],
            ..Change::default()
        };
        let fits = store.commit(check).await.unwrap() == Committed::Done;
        assert_eq!(fits, spent == 0, "{time} {window}");
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_newer_schema_is_refused_untouched_even_by_an_open_store() {
    let url = empty_schema().await;
    let open = PostgresStore::connect(&url).unwrap();
    done(&open, noting("a", "1")).await;
    run(&url, "UPDATE hak_state SET version = 99").await;
    for store in [open, PostgresStore::connect(&url).unwrap()] {
        assert_refused(&store, "has format 99").await;
    }
    run(&url, "DO $$ BEGIN ASSERT (SELECT (version, value) = (99, '1'::text) FROM hak_state, hak_notes); END $$").await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_store_that_is_cut_off_fails_and_recovers() {
    let proxy = Proxy::start(&empty_schema().await).await;
    let store = PostgresStore::connect(&proxy.url).unwrap();
    done(&store, noting("a", "1")).await;

    proxy.cut().await;
    assert_refused(&store, "cannot be reached").await;
    proxy.restore();
    assert_eq!(store.note("a").await.unwrap().unwrap(), "1");

    // A break between two uses costs no call.
    proxy.cut().await;
    proxy.restore();
    done(&store, noting("a", "4")).await;
    proxy.cut().await;
    proxy.restore();
    assert_eq!(store.note("a").await.unwrap().unwrap(), "4");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn tables_that_are_dropped_emptied_or_replaced_are_an_error() {
    let url = empty_schema().await;
    let schema = split(&url).1;
    let store = PostgresStore::connect(&url).unwrap();
    done(&store, noting("a", "1")).await;

    run(&url, &format!("DROP SCHEMA {schema} CASCADE")).await;
    assert_refused(&store, "emptied, dropped or replaced").await;
    run(&url, &format!("CREATE SCHEMA {schema}")).await;
    assert_refused(&store, "emptied, dropped or replaced").await;

    let other = PostgresStore::connect(&url).unwrap();
    done(&other, noting("a", "2")).await;
    assert_refused(&store, "emptied, dropped or replaced").await;
    assert_eq!(other.note("a").await.unwrap().unwrap(), "2");

    run(&url, "TRUNCATE hak_state, hak_spends, hak_totals").await;
    for store in [other, PostgresStore::connect(&url).unwrap()] {
        assert_refused(&store, "emptied, dropped or replaced").await;
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_payer_that_is_held_up_holds_up_no_other() {
    let url = empty_schema().await;
    let store = PostgresStore::connect(&url).unwrap();
    done(&store, writing(call("a"))).await;
    let blocker = client(&url).await;
    let lock = format!("BEGIN; SELECT FROM {}.hak_calls FOR UPDATE", split(&url).1);
    blocker.batch_execute(&lock).await.unwrap();

    let audited = |row| Change {
        audit: Some(record("x")),
        ..writing(row)
    };
    let (mut first, mut second) = (call("a"), call("b"));
    first.version = 2;
    Arc::make_mut(&mut second.scope).payer = "0.0.3".into();
    let other_payer = async {
        let is_waiting = "SELECT FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY (pg_blocking_pids(pid))";
        while blocker
            .query_typed(is_waiting, &[])
            .await
            .unwrap()
            .is_empty()
        {}
        done(&store, audited(second)).await;
        assert_eq!(store.audit_head().await.unwrap().sequence, 1);
        blocker.batch_execute("COMMIT").await.unwrap();
    };
    tokio::join!(done(&store, audited(first)), other_payer);
    assert_eq!(store.audit_head().await.unwrap().sequence, 2);
}

/// Behind a pooler, the next client gets the session that the store has just used.
#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn nothing_is_left_in_a_session() {
    let url = empty_schema().await;
    let next = client(&url).await;
    done(&PostgresStore::connect(&url).unwrap(), noting("a", "1")).await;
    // The pooler sets the first two of these, and every transaction sets the third afresh.
    let left = "SELECT name FROM pg_settings WHERE source = 'session' AND name NOT IN ('application_name', 'client_encoding', 'transaction_isolation')
                UNION ALL SELECT name FROM pg_prepared_statements
                UNION ALL SELECT locktype FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()";
    let rows = next.query_typed(left, &[]).await.unwrap();
    let left: Vec<String> = rows.iter().map(|row| row.get(0)).collect();
    assert_eq!(left, [""; 0]);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn the_servers_code_for_a_full_disk_gives_a_clear_error() {
    let url = empty_schema().await;
    let store = PostgresStore::connect(&url).unwrap();
    done(&store, noting("a", "1")).await;
    let full = "CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE disk_full; END $$;
                CREATE TRIGGER no_room BEFORE INSERT ON hak_audit EXECUTE FUNCTION no_room()";
    run(&url, full).await;
    let change = Change {
        audit: Some(record("x")),
        ..noting("a", "2")
    };
    let error = store.commit(change.clone()).await.unwrap_err();
    assert!(error.message().contains("the disk is full"), "{error}");
    assert_eq!(store.note("a").await.unwrap().unwrap(), "1");
    run(&url, "DROP TRIGGER no_room ON hak_audit").await;
    done(&store, change).await;
}

/// The server's certificate, in `HAK_TEST_POSTGRES_TLS`, names `localhost` and not its address.
/// The role `tls` may log in only over TLS, by its certificate.
#[tokio::test]
#[ignore = "needs the PostgreSQL of .ci/checks/postgres"]
async fn tls_verifies_what_the_url_asks_for() {
    let (url, folder) = (empty_schema().await, setting("HAK_TEST_POSTGRES_TLS"));
    let by_address = format!("postgres://tls@{}", url.split_once('@').unwrap().1);
    let by_name = format!(
        "{}&hostaddr=127.0.0.1",
        by_address.replace("127.0.0.1", "localhost")
    );
    // It is the same server, under the name of another machine.
    let remote = by_name.replace("localhost", "db.test");
    let (root, stranger) = (
        format!("sslrootcert={folder}/server.crt"),
        format!("sslrootcert={folder}/client.crt"),
    );
    for (url, parameters, connects) in [
        (&by_name, format!("sslmode=verify-full&{root}"), true),
        (&by_address, format!("sslmode=verify-full&{root}"), false),
        (&by_address, format!("sslmode=verify-ca&{root}"), true),
        (&by_name, format!("sslmode=verify-full&{stranger}"), false),
        (&by_name, format!("sslmode=require&{stranger}"), false),
        (&by_name, "sslmode=verify-full".to_owned(), false),
        (&by_name, "sslmode=require".to_owned(), true),
        (&by_name, String::new(), true),
        (&by_name, "sslmode=disable".to_owned(), false),
        (&remote, String::new(), false),
        (&remote, root.clone(), false),
        (&remote, "sslmode=prefer".to_owned(), true),
    ] {
        let url =
            format!("{url}&sslcert={folder}/client.crt&sslkey={folder}/client.key&{parameters}");
        let result = PostgresStore::connect(&url).unwrap().audit_head().await;
        assert_eq!(result.is_ok(), connects, "{url}: {result:?}");
    }
    let refusal = PostgresStore::connect(&remote).unwrap().audit_head().await;
    assert!(refusal.unwrap_err().message().contains("sslrootcert=FILE"));
}

/// `HAK_TEST_POSTGRES_CRASH` is a program that stops the server without warning and starts it.
#[tokio::test]
#[ignore = "needs the PostgreSQL of .ci/checks/postgres to itself"]
async fn a_synced_commit_outlives_a_server_crash() {
    let url = empty_schema().await;
    // The store must not go by a server that was tuned to lose commits.
    let store = PostgresStore::connect(&format!("{url}%20-csynchronous_commit%3Doff")).unwrap();
    done(
        &store,
        Change {
            synced: true,
            ..noting("a", "1")
        },
    )
    .await;
    assert!(
        std::process::Command::new(setting("HAK_TEST_POSTGRES_CRASH"))
            .status()
            .unwrap()
            .success()
    );
    assert_eq!(store.note("a").await.unwrap().unwrap(), "1");
    done(&store, noting("a", "2")).await;
}
