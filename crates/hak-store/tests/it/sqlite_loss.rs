//! A file that is emptied, deleted or replaced is an error, and never a fresh budget.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use hak_store::SqliteStore;
use hak_types::store::Store;
use tempfile::TempDir;

use crate::site::{assert_refused, done, noting};

async fn used_store() -> (TempDir, PathBuf, SqliteStore) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("hak.db");
    let store = SqliteStore::open(&path);
    done(&store, noting("a", "1")).await;
    assert_kept(&store).await;
    (folder, path, store)
}

async fn assert_kept(store: &SqliteStore) {
    assert_eq!(store.note("a").await.unwrap().unwrap(), "1");
}

async fn error_at_start(path: &Path) -> String {
    let error = SqliteStore::open(path).note("a").await.unwrap_err();
    error.message().to_owned()
}

fn remove(path: &Path, suffixes: &[&str]) {
    for suffix in suffixes {
        fs::remove_file(format!("{}{suffix}", path.display())).unwrap();
    }
}

#[tokio::test]
async fn a_file_that_was_emptied_is_refused_until_it_is_deleted() {
    let (_folder, path, store) = used_store().await;
    drop(store);
    fs::write(&path, "").unwrap();
    let store = SqliteStore::open(&path);
    assert_refused(&store, "restore it from a backup").await;
    remove(&path, &[""]);
    done(&store, noting("a", "2")).await;
}

#[tokio::test]
async fn a_file_that_is_emptied_in_use_is_refused_then_and_at_the_next_start() {
    let (_folder, path, store) = used_store().await;
    fs::write(&path, "").unwrap();
    assert_refused(&store, "is an empty file").await;
    drop(store);
    assert_refused(&SqliteStore::open(&path), "is an empty file").await;
}

#[cfg(unix)]
#[tokio::test]
async fn a_file_that_is_deleted_in_use_is_refused() {
    let (_folder, path, store) = used_store().await;
    remove(&path, &[""]);
    assert_refused(&store, "deleted or replaced").await;
    assert_refused(&SqliteStore::open(&path), "its -wal file was not").await;
    assert!(!path.exists());

    remove(&path, &["-wal", "-shm"]);
    done(&SqliteStore::open(&path), noting("a", "2")).await;
    assert_refused(&store, "deleted or replaced").await;
}

#[cfg(unix)]
#[tokio::test]
async fn a_file_that_is_swapped_in_use_is_refused_and_left_as_it_is() {
    for is_overwritten in [false, true] {
        let (_other_folder, other, store) = used_store().await;
        drop(store);
        let contents = fs::read(&other).unwrap();
        let (_folder, path, store) = used_store().await;
        if is_overwritten {
            fs::write(&path, &contents).unwrap();
            // A file system's clock may not have moved since the store was made.
            let file = fs::File::options().write(true).open(&path).unwrap();
            file.set_modified(std::time::UNIX_EPOCH).unwrap();
        } else {
            fs::rename(&other, &path).unwrap();
        }
        assert_refused(&store, "deleted or replaced").await;
        drop(store);
        assert!(fs::read(&path).unwrap() == contents);
    }
}

#[cfg(unix)]
#[tokio::test]
async fn a_log_that_is_deleted_in_use_stops_everyone_and_its_commits_are_saved() {
    let (_folder, path, store) = used_store().await;
    remove(&path, &["-wal", "-shm"]);
    let error = error_at_start(&path).await;
    assert!(error.contains("lost its -wal file"), "{error}");
    assert_refused(&store, "lost its -wal file").await;
    drop(store);
    assert_kept(&SqliteStore::open(&path)).await;
}

/// Another process, which has made a commit to the store at `path` when this returns.
fn writing_process(path: &Path) -> Child {
    let mut child = Command::new(std::env::current_exe().unwrap())
        .args(["a_killed_process_leaves", "--nocapture"])
        .env("HAK_TEST_CHILD_STORE", path)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(child.stdout.as_mut().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap() == "ready"));
    child
}

#[tokio::test]
async fn a_killed_process_leaves_its_commits_in_a_log_that_must_not_be_lost() {
    if let Some(path) = std::env::var_os("HAK_TEST_CHILD_STORE") {
        let store = SqliteStore::open(path);
        done(&store, noting("a", "1")).await;
        println!("\nready");
        // Ends by itself if the parent does.
        let _ = std::io::stdin().read_line(&mut String::new());
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let [path, log, aside] = ["hak.db", "hak.db-wal", "aside"].map(|it| folder.path().join(it));
    // They race to create the store.
    let children = std::thread::scope(|threads| {
        [(); 4]
            .map(|()| threads.spawn(|| writing_process(&path)))
            .map(|it| it.join().unwrap())
    });
    for mut child in children {
        child.kill().unwrap();
        child.wait().unwrap();
    }
    fs::rename(&log, &aside).unwrap();
    let error = error_at_start(&path).await;
    assert!(error.contains("lost its -wal file"), "{error}");
    fs::rename(&aside, &log).unwrap();
    assert_kept(&SqliteStore::open(&path)).await;
}

#[tokio::test]
async fn what_a_crash_in_mid_creation_leaves_is_not_in_the_way() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join(".hak-new-abc123"), "SQLite for").unwrap();
    done(
        &SqliteStore::open(folder.path().join("hak.db")),
        noting("a", "1"),
    )
    .await;
    let mut names: Vec<_> = fs::read_dir(&folder)
        .unwrap()
        .map(|it| it.unwrap().file_name())
        .collect();
    names.sort();
    assert_eq!(names, [".hak-new-abc123", "hak.db"]);
}

#[test]
fn stores_that_open_and_close_at_once_never_take_the_log_for_lost() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("hak.db");
    let reopen = || {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .build()
            .unwrap();
        for _ in 0..40 {
            runtime.block_on(done(&SqliteStore::open(&path), noting("a", "1")));
        }
    };
    std::thread::scope(|threads| {
        for _ in 0..4 {
            threads.spawn(reopen);
        }
    });
}
