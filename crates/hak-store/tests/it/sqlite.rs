//! The file itself.

use std::fs;

use futures_util::FutureExt;
use hak_store::SqliteStore;
use hak_types::store::Store;
use rusqlite::Connection;

use crate::site::{assert_refused, done, noting};

#[tokio::test]
async fn the_file_is_made_at_first_use_for_its_user_alone() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("new folder/hak.db");
    let store = SqliteStore::open(&path);
    assert!(!path.parent().unwrap().exists());
    done(&store, noting("a", "1")).await;
    #[cfg(unix)]
    for name in ["hak.db", "hak.db-wal"] {
        use std::os::unix::fs::PermissionsExt;
        assert_eq!(
            fs::metadata(path.with_file_name(name))
                .unwrap()
                .permissions()
                .mode()
                & 0o077,
            0
        );
    }
}

#[tokio::test]
async fn a_change_whose_caller_left_is_written_before_the_store_closes() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("hak.db");
    let store = SqliteStore::open(&path);
    let _ = store.commit(noting("a", "1")).now_or_never();
    drop(store);
    assert_eq!(
        SqliteStore::open(&path).note("a").await.unwrap().unwrap(),
        "1"
    );
}

#[tokio::test]
async fn the_log_stays_short_under_writes_that_never_pause() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("hak.db");
    let store = SqliteStore::open(&path);
    let value = |n: u32| format!("{n:08}").repeat(1 << 15);
    for n in 0..400 {
        done(&store, noting(&(n % 7).to_string(), &value(n))).await;
        let log = fs::metadata(path.with_file_name("hak.db-wal")).unwrap();
        assert!(log.len() < 40 << 20, "{} bytes after {n}", log.len());
    }
    drop(store);
    let kept = SqliteStore::open(&path).note("0").await.unwrap();
    assert!(kept == Some(value(399)));
}

#[tokio::test]
async fn a_file_that_is_not_ours_to_change_is_refused_untouched() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join(name);
    done(&SqliteStore::open(path("newer")), noting("a", "1")).await;
    Connection::open(path("newer"))
        .unwrap()
        .execute_batch("PRAGMA user_version = 99")
        .unwrap();
    Connection::open(path("foreign"))
        .unwrap()
        .execute_batch("CREATE TABLE photos (id)")
        .unwrap();
    fs::write(path("text"), "mode = \"autonomous\"\n".repeat(20)).unwrap();
    for (name, cause) in [
        ("newer", "has format 99"),
        ("foreign", "another program's"),
        ("text", "not a SQLite database"),
    ] {
        let before = fs::read(path(name)).unwrap();
        let store = SqliteStore::open(path(name));
        assert_refused(&store, cause).await;
        drop(store);
        assert!(
            fs::read(path(name)).unwrap() == before,
            "{name} was changed"
        );
    }
    let error = SqliteStore::open(folder.path())
        .note("a")
        .await
        .unwrap_err();
    assert!(
        error.message().contains("check that it is a file"),
        "{error}"
    );
}

#[tokio::test]
async fn an_open_store_stops_writing_once_a_later_release_migrates_the_file() {
    let folder = tempfile::tempdir().unwrap();
    let store = SqliteStore::open(folder.path().join("hak.db"));
    done(&store, noting("a", "1")).await;
    Connection::open(store.path())
        .unwrap()
        .execute_batch("PRAGMA user_version = 99")
        .unwrap();
    assert_refused(&store, "upgrade hak").await;
}

#[tokio::test]
async fn an_upgrade_from_format_2_counts_a_burn_against_nobody() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("hak.db");
    done(&SqliteStore::open(&path), noting("a", "1")).await;
    let file = Connection::open(&path).unwrap();
    file.execute_batch(
        r#"DROP INDEX spends_by_recipient;
        PRAGMA user_version = 2;
        INSERT INTO series (id, ledger, payer, measure, agent, tool) VALUES (1, 'l', 'p', 'out:0.0.7', 'a', 't');
        INSERT INTO calls (id, version, ledger, payer, agent, document) VALUES
            ('burn', 1, 'l', 'p', 'a', '{"format":2,"payment":{"effects":{"recipients":[]}}}'),
            ('gift', 1, 'l', 'p', 'a', '{"format":2,"payment":{"effects":{"recipients":["0.0.1003"]}}}');
        INSERT INTO spends (id, series, at, amount, held) VALUES
            ('burn/1/out:0.0.7', 1, 1, '500', 0), ('gift/1/out:0.0.7', 1, 1, '5', 0);"#,
    )
    .unwrap();

    done(&SqliteStore::open(&path), noting("b", "2")).await;
    let all = "SELECT json_group_array(recipient) FROM (SELECT recipient FROM spends ORDER BY id)";
    let recipients: String = file.query_row(all, [], |row| row.get(0)).unwrap();
    assert_eq!(recipients, r#"[null,"0.0.1003"]"#);
}
