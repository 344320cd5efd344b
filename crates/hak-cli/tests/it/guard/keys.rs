//! Making, sealing, restoring and replacing the key.

use super::*;
use crate::support::{raw, well_known_key};

fn key_on_ledger(site: &Site) -> String {
    let account = site.mirror("GET", &format!("/api/v1/accounts/{ACCOUNT}"), &json!({}));
    account["key"]["key"].as_str().unwrap().to_owned()
}

#[test]
fn two_commands_lead_from_nothing_to_a_sealed_agent() {
    let site = Site::unsealed("");
    std::fs::remove_file(site.hak.path(".env")).unwrap();
    let init = |key: &str, passphrase| {
        site.answering(&["init", "--network", "local"], &[ACCOUNT, key, passphrase])
    };
    init(&well_known_key("0.0.1004"), PASSPHRASE).refuses(&["not the key of 0.0.1002"]);
    init(&site.key, "short").refuses(&["at least 10 characters"]);
    assert!(!site.hak.path("hak.key").exists());
    let made = init(&format!("0x{}\r", raw(&site.key)), PASSPHRASE)
        .exits(0)
        .hides(raw(&site.key))
        .json();
    assert_eq!(
        (
            &made["sealed"],
            &made["clients"]["cursor"]["mcpServers"]["hedera"]["env"]
        ),
        (&json!(true), &json!({}))
    );
    let ignored = std::fs::read_to_string(site.hak.path(".gitignore")).unwrap();
    assert!(
        ["/hak.key", "/hak.guard", ".env"]
            .iter()
            .all(|it| ignored.lines().any(|line| line == *it))
    );

    for command in [
        "mcp",
        "budget",
        "tools",
        "approvals",
        "calls",
        "audit",
        "console",
    ] {
        let run = site.hak.run(&[command]).exits(1);
        assert!(run.err.contains("`hak serve`"), "{run:?}");
    }
    let _guard = site.start();
    site.pay(5).exits(0);
    site.hak.run(&["doctor"]).exits(0).prints(&["✓ guard"]);
    assert_eq!(
        (
            site.received(),
            site.hak.tools(&["--tools", "transfer_hbar"])
        ),
        (5, vec![TRANSFER.to_owned()])
    );
}

#[test]
fn each_mishap_names_the_way_back_and_that_way_works() {
    let site = Site::sealed(LIMITS);
    site.answering(
        &["approvers", "add", "ana"],
        &[PASSPHRASE, "ana's own words"],
    )
    .exits(0);
    let guard = site.start();
    site.pay(50).exits(0);
    site.owner(&["serve"])
        .refuses(&["already running", "stop it"]);
    site.owner(&["key", "rotate"]).refuses(&["already running"]);
    drop(guard);

    let wrong = site.answering(&["serve"], &["not the passphrase"]).exits(1);
    assert!(
        wrong.err.contains("wrong passphrase") && wrong.err.contains("hak key restore"),
        "{wrong:?}"
    );
    let text = std::fs::read_to_string(site.hak.path("hak.key")).unwrap();
    site.hak
        .write("hak.key", format!("\u{feff}{}", text.replace('\n', "\r\n")));
    site.owner(&["approvers", "list"]).prints(&["ana"]);
    for damaged in [
        text.replacen("\"keys\":\"", "\"keys\":\"A", 1),
        text[..text.len() / 2].to_owned(),
        String::new(),
    ] {
        site.hak.write("hak.key", damaged);
        site.owner(&["serve"])
            .refuses(&["hak.key is damaged", "hak key restore"]);
    }
    std::fs::remove_file(site.hak.path("hak.key")).unwrap();
    site.owner(&["serve"])
        .refuses(&["hak.key is missing", "hak key restore"]);

    // The agent's edit is not what comes back.
    site.configure("");
    site.answering(
        &["key", "restore"],
        &[&well_known_key("0.0.1004"), "another passphrase"],
    )
    .refuses(&["not the key of"]);
    site.answering(&["key", "restore"], &[&site.key, "a passphrase with é"])
        .exits(0);
    let guard = site.start_with("a passphrase with e\u{301} ", &[]);
    assert_eq!(
        (&guard.ready["approvers"], &guard.ready["paused"]),
        (&json!(["ana"]), &Value::Null)
    );
    site.pay(50).exits(0);
    site.pay(50).exits(0);
    assert_eq!(
        (code_of(site.pay(1)), site.received()),
        ("POLICY_BLOCKED".to_owned(), 150)
    );
}

#[test]
fn a_rotation_that_is_killed_at_any_point_leaves_the_account_usable() {
    let site = Site::sealed(LIMITS);
    site.mirror(
        "PUT",
        "/sandbox/v1/consensus-delay",
        &json!({ "millis": 200 }),
    );
    let file = || std::fs::read(site.hak.path("hak.key")).unwrap();
    let sent = || site.sent();
    let versions = || {
        site.database()
            .query_row("SELECT total(version) FROM calls", [], |row| {
                row.get::<_, f64>(0)
            })
            .unwrap()
            .to_string()
    };
    let mut keys = vec![key_on_ledger(&site)];
    for point in ["start", "saved", "sent", "executed", "resealed", "finished"] {
        let before = (file(), sent(), key_on_ledger(&site), versions());
        let mut child = answered(&site.hak, &["key", "rotate"], &[PASSPHRASE]);
        eventually(|| match point {
            "saved" => file() != before.0,
            "sent" => sent() != before.1,
            "executed" => key_on_ledger(&site) != before.2,
            "resealed" => versions() != before.3,
            "finished" => child.try_wait().unwrap().is_some(),
            _ => true,
        });
        child.kill().unwrap();
        child.wait().unwrap();

        let guard = site.start();
        assert_eq!(guard.ready["paused"], Value::Null, "{point}");
        site.pay(25).exits(0);
        keys.push(key_on_ledger(&site));
        guard.stop();
    }
    keys.dedup();
    assert_eq!((keys.len(), site.received()), (6, 150));

    // The marks of every earlier key still count, even after a restore from the last alone.
    let key = site.owner(&["key", "export"]).json()["privateKey"]
        .as_str()
        .unwrap()
        .to_owned();
    site.answering(&["key", "restore"], &[&key, PASSPHRASE])
        .exits(0);
    let exported = site.owner(&["key", "export"]).json();
    assert_eq!(exported["earlier"].as_array().unwrap().len(), 5);
    site.database()
        .execute_batch(
            "DELETE FROM calls; DELETE FROM spends; DELETE FROM totals; DELETE FROM series",
        )
        .unwrap();
    let _guard = site.start();
    site.owner(&["resume"]).exits(0);
    assert_eq!(code_of(site.pay(1)), "POLICY_BLOCKED");
}

#[test]
fn a_new_key_gets_its_account_later() {
    let mut fresh = Site::unsealed(LIMITS);
    let empty = Hak::with(&fresh.sandbox.as_network("local"));
    let funder = std::mem::replace(&mut fresh.hak, empty);
    let elsewhere = Hak::new();
    let copy = elsewhere.path("copy").display().to_string();
    fresh
        .owner(&["key", "new", "--recovery-file", "here"])
        .refuses(&["name a new file elsewhere"]);
    let made = fresh
        .owner(&["key", "new", "--type", "ed25519", "--recovery-file", &copy])
        .exits(0)
        .json();
    fresh
        .owner(&["serve"])
        .refuses(&["no account yet", "hak apply"]);

    let params = json!({ "publicKey": made["publicKey"], "initialBalance": 20 }).to_string();
    let created = funder.call("create_account", &params, &[]).exits(0).json();
    fresh.hak.write(
        ".env",
        format!(
            "HEDERA_ACCOUNT_ID={}",
            created["raw"]["accountId"].as_str().unwrap()
        ),
    );
    fresh.owner(&["apply"]).exits(0);
    fresh
        .answering(&["key", "restore", "--recovery-file", &copy], &[PASSPHRASE])
        .exits(0);
    let _guard = fresh.start();
    fresh.pay(3).exits(0);
    assert_eq!(fresh.received(), 3);
}

#[test]
fn a_key_file_is_deleted_and_a_stray_copy_is_named() {
    let site = Site::unsealed("key_file = \"hak.key\"");
    site.hak
        .write(".env", format!("HEDERA_ACCOUNT_ID={ACCOUNT}"));
    site.hak.write("hak.key", &site.key);
    site.hak.write(
        "notes.txt",
        format!("key: {}", raw(&site.key).to_uppercase()),
    );
    site.pay(1).exits(0);
    let sealed = site.owner(&["key", "seal"]).exits(0).json();
    assert!(
        sealed["warnings"][0]
            .as_str()
            .unwrap()
            .contains("notes.txt still holds the key")
    );
    let _guard = site.start();
    site.pay(1).exits(0);
    assert_eq!(site.received(), 2);
}

#[test]
fn a_rotation_that_is_taken_up_again_writes_its_recovery_file() {
    let (site, elsewhere) = (Site::sealed(LIMITS), Hak::new());
    let delay = |millis| {
        site.mirror(
            "PUT",
            "/sandbox/v1/consensus-delay",
            &json!({ "millis": millis }),
        )
    };
    delay(1000);
    let mut child = answered(&site.hak, &["key", "rotate"], &[PASSPHRASE]);
    eventually(|| site.sent() > 0);
    child.kill().unwrap();
    child.wait().unwrap();
    delay(0);

    let copy = elsewhere.path("copy").display().to_string();
    site.owner(&["key", "rotate", "--recovery-file", &copy])
        .exits(0);
    let keys = site.owner(&["key", "export"]).json();
    assert_eq!(keys["earlier"], json!([site.key]));
    assert_eq!(
        std::fs::read_to_string(copy).unwrap().trim(),
        keys["privateKey"]
    );
}
