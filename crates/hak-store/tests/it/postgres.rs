//! What only a database server can do to a store.

use hak_core::codes;
use hak_core::jiff::Timestamp;
use hak_core::store::{AuditQuery, CallQuery, Change, Store};
use hak_store::PostgresStore;
use tokio_postgres::NoTls;

use crate::proxy::Proxy;
use crate::site::{call, done, eventually, noting, record};

fn setting(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("set {name}, or run .ci/checks/postgres"))
}

pub(crate) async fn run(url: &str, sql: &str) {
    let (client, connection) = tokio_postgres::connect(url, NoTls).await.unwrap();
    tokio::spawn(connection);
    client.batch_execute(sql).await.unwrap();
}

/// The URL of a schema of the test's own.
pub(crate) async fn empty_schema() -> String {
    let (url, schema) = (
        setting("HAK_TEST_POSTGRES"),
        format!("test_{:x}", rand::random::<u64>()),
    );
    run(&url, &format!("CREATE SCHEMA {schema}")).await;
    format!(
        "{url}{}options=-csearch_path%3D{schema}",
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
        .owner()
        .await
        .unwrap_err();
    assert_eq!(error.code(), codes::STORE_UNAVAILABLE);
    assert!(
        error.message().contains("password") && !format!("{error:?}").contains("hunter2"),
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
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_newer_schema_is_refused_untouched_even_by_an_open_store() {
    let url = empty_schema().await;
    let open = PostgresStore::connect(&url).unwrap();
    done(&open, noting("a", "1")).await;
    run(&url, "UPDATE hak_state SET version = 99").await;
    for store in [open, PostgresStore::connect(&url).unwrap()] {
        let error = store.commit(noting("a", "2")).await.unwrap_err();
        assert!(error.message().contains("schema version 99"), "{error}");
    }
    run(&url, "DO $$ BEGIN ASSERT (SELECT (version, value) = (99, '1'::text) FROM hak_state, hak_notes); END $$").await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_store_that_is_cut_off_fails_looks_dead_and_recovers() {
    let url = empty_schema().await;
    let proxy = Proxy::start(&url).await;
    let (store, observer) = (
        PostgresStore::connect(&proxy.url).unwrap(),
        PostgresStore::connect(&url).unwrap(),
    );
    let owner = store.owner().await.unwrap();
    done(&store, noting("a", "1")).await;

    proxy.cut().await;
    for error in [
        store.commit(noting("a", "2")).await.unwrap_err(),
        store.note("a").await.unwrap_err(),
    ] {
        assert_eq!(error.code(), codes::STORE_UNAVAILABLE);
        assert!(error.message().contains("cannot be reached"), "{error}");
    }
    eventually(async || !observer.is_alive(&owner).await.unwrap()).await;
    proxy.restore();
    assert_eq!(store.note("a").await.unwrap().unwrap(), "1");
    done(&store, noting("a", "3")).await;
    assert!(observer.is_alive(&owner).await.unwrap());

    // A break between two uses costs no call.
    proxy.cut().await;
    proxy.restore();
    done(&store, noting("a", "4")).await;
    assert_eq!(store.note("a").await.unwrap().unwrap(), "4");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_commit_whose_reply_is_lost_is_an_error_that_the_next_read_settles() {
    let proxy = Proxy::start(&empty_schema().await).await;
    let store = PostgresStore::connect(&proxy.url).unwrap();
    let change = Change {
        audit: Some(record("x")),
        ..Change::default()
    };
    done(&store, change.clone()).await;
    proxy.lose_next_commit_reply();
    assert_eq!(
        store
            .commit(Change {
                call: Some(call("a")),
                ..change
            })
            .await
            .unwrap_err()
            .code(),
        codes::STORE_UNAVAILABLE
    );
    assert_eq!(
        store.calls(CallQuery::Id("a".into())).await.unwrap(),
        [call("a")]
    );
    assert_eq!(store.audit_head().await.unwrap().sequence, 2);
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
    ] {
        let url =
            format!("{url}&sslcert={folder}/client.crt&sslkey={folder}/client.key&{parameters}");
        let result = PostgresStore::connect(&url).unwrap().audit_head().await;
        assert_eq!(result.is_ok(), connects, "{url}: {result:?}");
    }
}

/// `HAK_TEST_POSTGRES_CRASH` is a program that stops the server without warning and starts it.
#[tokio::test]
#[ignore = "needs the PostgreSQL of .ci/checks/postgres to itself"]
async fn a_synced_commit_outlives_a_server_crash() {
    let url = empty_schema().await;
    // The store must not go by a server that was tuned to lose commits.
    let store = PostgresStore::connect(&format!("{url}%20-csynchronous_commit%3Doff")).unwrap();
    let owner = store.owner().await.unwrap();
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
    assert!(
        PostgresStore::connect(&url)
            .unwrap()
            .is_alive(&owner)
            .await
            .unwrap()
    );
}
