//! What each release stored opens whole. See `tests/released/README.md`.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use serde_json::{Value, json};

use crate::guard::{Guard, PASSPHRASE, answered};
use crate::support::*;

const STORE_FORMATS: [&str; 2] = ["1", "3"];

fn copy(from: &Path, to: &Path) {
    std::fs::create_dir_all(to).unwrap();
    for entry in from.read_dir().unwrap().map(Result::unwrap) {
        match entry.path().is_dir() {
            true => copy(&entry.path(), &to.join(entry.file_name())),
            false => drop(std::fs::copy(entry.path(), to.join(entry.file_name())).unwrap()),
        }
    }
}

fn release(format: &str) -> Hak {
    let hak = Hak::new();
    copy(
        &Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("tests/released")
            .join(format),
        &hak.path(""),
    );
    hak
}

fn opens_whole(hak: &Hak, is_sealed: bool) {
    let ask = |args: &[&str]| hak.run(&[args, &["--json"]].concat()).exits(0).json();
    let owner = |args: &[&str]| Run::of(answered(hak, args, &[PASSPHRASE])).exits(0);
    assert_eq!(ask(&["audit", "verify"])["entries"], 5);
    let _guard = is_sealed.then(|| {
        owner(&["key", "seal"]);
        Guard::start(hak, PASSPHRASE, &[])
    });
    let budget = &ask(&["budget"])[0];
    assert_eq!(
        (&budget["spent"], &budget["held"]),
        (&json!("25"), &json!("0"))
    );

    let before = hak.received();
    let rent = hak
        .call(TRANSFER, &pay(25), &["--idempotency-key", "rent"])
        .exits(0)
        .json();
    assert_eq!(rent["raw"]["replayed"], true);
    let record = json!({ "transactionId": rent["raw"]["transactionId"] }).to_string();
    hak.call("get_transaction_record_query", &record, &[])
        .exits(0);
    assert_eq!(
        hak.call(TRANSFER, &pay(70), &[]).json()["raw"]["errorCode"],
        "APPROVAL_DENIED"
    );
    let waiting: Value = ask(&["approvals", "list"])[0].take();
    owner(&["approvals", "approve", waiting["id"].as_str().unwrap()]);
    assert_eq!(hak.received() - before, hbar(60));
    ask(&["audit", "verify"]);
}

#[test]
fn the_sandbox_of_format_1() {
    let hak = release("1");
    assert_eq!(hak.received(), hbar(50));
    hak.call("get_token_info_query", r#"{"tokenId":"0.0.1024"}"#, &[])
        .prints(&["Gold"]);
    hak.call("get_topic_messages_query", r#"{"topicId":"0.0.1025"}"#, &[])
        .prints(&["hello"]);
    hak.call(
        "get_schedule_info_query",
        r#"{"scheduleId":"0.0.1026"}"#,
        &["--plugins", "all"],
    )
    .exits(0);
    hak.call(
        "get_erc20_balance_query",
        r#"{"contractId":"0.0.1027"}"#,
        &["--plugins", "all"],
    )
    .prints(&["77"]);
}

#[test]
fn the_sqlite_store_of_each_format() {
    for format in STORE_FORMATS {
        for is_sealed in [false, true] {
            opens_whole(&release(format), is_sealed);
        }
    }
}

#[test]
#[ignore = "needs PostgreSQL and psql"]
fn the_postgres_store_of_each_format() {
    for format in STORE_FORMATS {
        for is_sealed in [false, true] {
            opens_whole(&restored_to_postgres(format), is_sealed);
        }
    }
}

fn restored_to_postgres(format: &str) -> Hak {
    let (hak, url) = (release(format), std::env::var("HAK_TEST_POSTGRES").unwrap());
    let mut restore = Command::new("psql");
    restore.args([
        "-Xq",
        "-v",
        "ON_ERROR_STOP=1",
        "-c",
        "DROP SCHEMA IF EXISTS released CASCADE",
        "-f",
    ]);
    assert!(
        restore
            .arg(hak.path("postgres.sql"))
            .arg(&url)
            .status()
            .unwrap()
            .success()
    );
    hak.env(
        "HAK_STORE_URL",
        &format!("{url}?options=-csearch_path%3Dreleased"),
    )
}

#[test]
fn the_unfinished_calls_of_format_1_are_each_finished_once() {
    let hak = release("1-unfinished");
    let sandbox = hak_sandbox::Sandbox::open(&hak.path("home/sandbox")).unwrap();
    sandbox.advance_clock(Duration::from_secs(7200)).unwrap();
    assert_eq!(hak.received(), hbar(1 + 5 + 11));
    let open = hak.run(&["calls", "list", "--json"]).exits(0).json();
    let open = open.as_array().unwrap();
    let seen: Value = (open
        .iter()
        .map(|it| json!([it["idempotencyKey"], it["outcome"]])))
    .collect();
    let expected = json!([
        ["lost", "UNKNOWN"],
        [null, "UNKNOWN"],
        ["unheard", "UNKNOWN"],
        ["wallet", "UNKNOWN"],
        [null, "APPROVED"],
        ["payroll", "PARTIAL"]
    ]);
    let sorted = |list: &Value| {
        list.as_array()
            .unwrap()
            .iter()
            .map(Value::to_string)
            .collect::<BTreeSet<_>>()
    };
    assert_eq!(sorted(&seen), sorted(&expected));

    let killed = hak.call(TRANSFER, &pay(11), &[]).exits(3).json();
    let killed = killed["raw"]["details"]["journalId"].as_str().unwrap();
    hak.run(&["calls", "resume", killed]).exits(0);
    hak.call(TRANSFER, &pay(5), &["--idempotency-key", "unheard"])
        .exits(0);
    hak.call(TRANSFER, &pay(1), &[])
        .exits(3)
        .prints(&["paidRows"]);
    assert_eq!(hak.received(), hbar(17));

    hak.call(TRANSFER, &pay(7), &["--idempotency-key", "lost"])
        .exits(0);
    hak.call(TRANSFER, &pay(60), &[]).exits(0);
    hak.call("create_account", "{}", &[]).exits(0);
    hak.run(&["calls", "resume", open[5]["id"].as_str().unwrap()])
        .exits(0);
    assert_eq!(hak.received(), hbar(17 + 7 + 60));

    let budget = &hak.run(&["budget", "--json"]).exits(0).json()[0];
    assert_eq!(
        (&budget["spent"], &budget["held"]),
        (&json!("93"), &json!("0"))
    );
    assert_eq!(hak.run(&["calls", "list", "--json"]).json(), json!([]));
    hak.run(&["audit", "verify"]).exits(0);
}
