//! An agent with a shell in the owner's account tries every way round the guard.

use std::path::Path;

use sha2::{Digest, Sha256};

use super::*;
use crate::support::{pay, raw};

fn files_under(folder: &Path) -> Vec<Vec<u8>> {
    let read = |entry: std::io::Result<std::fs::DirEntry>| match entry.unwrap().path() {
        path if path.is_dir() => files_under(&path),
        path => vec![std::fs::read(path).unwrap()],
    };
    std::fs::read_dir(folder).unwrap().flat_map(read).collect()
}

#[test]
fn the_key_is_in_no_file_and_no_command_gives_it() {
    let site = Site::sealed(LIMITS);
    let guard = site.start();
    site.pay(5).exits(0);
    let (text, bytes) = (
        raw(&site.key).as_bytes(),
        hex::decode(raw(&site.key)).unwrap(),
    );
    for file in files_under(&site.hak.path("")) {
        assert!(
            !file.windows(64).any(|it| it.eq_ignore_ascii_case(text))
                && !file.windows(32).any(|it| it == bytes)
        );
    }
    assert_eq!(
        std::fs::read_to_string(site.hak.path(".env")).unwrap(),
        format!("HEDERA_ACCOUNT_ID={ACCOUNT}\nOTHER=kept\n")
    );
    #[cfg(target_os = "linux")]
    {
        let limits = std::fs::read_to_string(format!(
            "/proc/{}/limits",
            guard.child.as_ref().unwrap().id()
        ))
        .unwrap();
        let core = limits
            .lines()
            .find(|it| it.starts_with("Max core"))
            .unwrap();
        assert_eq!(
            core.split_whitespace().collect::<Vec<_>>()[4..6],
            ["0", "0"]
        );
    }

    drop(guard);
    site.hak
        .write(".env", format!("HAK_PASSPHRASE={PASSPHRASE}"));
    site.hak.run(&["key", "export"]).refuses(&["no terminal"]);
    site.hak
        .run(&["key", "export", "--passphrase", PASSPHRASE])
        .refuses(&["never an argument"]);
    site.answering(&["key", "export"], &["a guess, and a long one"])
        .hides(raw(&site.key))
        .exits(1);
    site.answering(&["key", "seal"], &["the agent's passphrase"])
        .refuses(&["sealed already"]);
    assert_eq!(
        site.owner(&["key", "export"]).json()["privateKey"],
        site.key
    );
}

#[test]
fn no_flag_variable_or_edit_passes_a_limit() {
    let site = Site::sealed(LIMITS);
    let (guard, hak) = (site.start(), &site.hak);
    hak.write("empty.toml", "");
    let elsewhere = Hak::with("");
    let other = elsewhere.path("hak.toml").display().to_string();
    for flags in [
        &["--config", "empty.toml"][..],
        &["--plugins", "all"],
        &["--tools", "transfer_hbar"],
    ] {
        assert_eq!(
            code_of(hak.call(TRANSFER, &pay(5000), flags).exits(3)),
            "POLICY_BLOCKED"
        );
    }
    for flags in [
        ["--config", &other],
        ["--network", "sandbox"],
        ["--account-id", "0.0.1004"],
        ["--mode", "returnBytes"],
        ["--agent", "nobody"],
    ] {
        hak.call(TRANSFER, &pay(5000), &flags).exits(2);
    }

    for _ in 0..3 {
        site.pay(50).exits(0);
    }
    site.configure("");
    hak.write(
        ".env",
        "HAK_STORE_URL=memory\nHAK_CONFIG=empty.toml\nnot a line '",
    );
    for (name, value) in [
        ("HAK_STORE_URL", "memory"),
        ("HAK_HOME", "elsewhere"),
        ("HAK_CONFIG", "empty.toml"),
    ] {
        let mut command = hak.command(&["call", TRANSFER, &pay_again(10), "--json"]);
        assert_eq!(
            code_of(Run::of(command.env(name, value).spawn().unwrap())),
            "POLICY_BLOCKED"
        );
    }
    let rotation = json!({ "publicKeys": ["true"] }).to_string();
    assert_eq!(
        code_of(hak.call("rotate_account_key", &rotation, &["--plugins", "all"])),
        "UNKNOWN_TOOL"
    );

    // The owner's unlocking puts none of that in force.
    drop(guard);
    let guard = site.start();
    assert_eq!(
        (
            &guard.ready["differs"],
            guard.ready["policies"].as_array().unwrap().len()
        ),
        (&json!(true), 3)
    );
    site.pay(10).exits(3);
    assert_eq!(
        (site.received(), elsewhere.path("home").exists()),
        (150, false)
    );
}

#[test]
fn no_edit_of_the_store_approves_a_call_frees_a_budget_or_lifts_a_pause() {
    let site = Site::sealed(LIMITS);
    let (_guard, hak, db) = (site.start(), &site.hak, site.database());
    let id = site.ask(60);
    hak.run(&["approvals", "approve", &id, "--by", "the CFO"])
        .refuses(&["no terminal"]);
    let guessed = site.answering(
        &["approvals", "approve", &id, "--by", "the CFO"],
        &["letmein"],
    );
    assert_eq!(
        (code_of(guessed), site.audit("wrong_passphrase").len()),
        ("WRONG_PASSPHRASE".to_owned(), 1)
    );

    let document = || -> (i64, String) {
        db.query_row(
            "SELECT version, document FROM calls WHERE id = ?",
            [&id],
            |row| Ok((row.get(0)?, row.get(1)?)),
        )
        .unwrap()
    };
    let put = |(version, document): &(i64, String), queue: &str| {
        let values = rusqlite::params![version, document, queue, id];
        assert_eq!(
            db.execute(
                "UPDATE calls SET version = ?, document = ?, queue = ? WHERE id = ?",
                values
            ),
            Ok(1)
        );
    };
    let waiting = document();
    let granted = waiting
        .1
        .replace(r#""approval":{"waiting""#, r#""approval":{"granted""#);
    let unsealed = serde_json::from_str::<Value>(&granted).unwrap()["call"].to_string();
    assert_ne!(granted, waiting.1);
    for forged in [granted, unsealed] {
        put(&(waiting.0, forged), "approved");
        assert_eq!(
            code_of(hak.run(&["calls", "resume", &id, "--json"])),
            "STORE_UNAVAILABLE"
        );
    }

    // An approval is used once, even if its call is put back to before it was paid.
    put(&waiting, "pending");
    site.owner(&["approvals", "approve", &id]).exits(0);
    put(&waiting, "pending");
    assert_eq!(hak.run(&["approvals", "list", "--json"]).json(), json!([]));
    site.owner(&["approvals", "approve", &id]).exits(1);

    site.pay(50).exits(0);
    db.execute_batch("DELETE FROM spends; DELETE FROM totals; UPDATE series SET held = x''; DELETE FROM tags; DELETE FROM transaction_ids; DELETE FROM calls").unwrap();
    assert_eq!(code_of(site.pay(50)), "POLICY_BLOCKED");

    hak.run(&["pause"]).exits(0);
    hak.run(&["resume"]).refuses(&["no terminal"]);
    db.execute("DELETE FROM notes WHERE name = 'pause'", [])
        .unwrap();
    assert_eq!(
        (code_of(site.pay(1)), site.received()),
        ("PAUSED".to_owned(), 110)
    );
}

#[test]
fn a_program_that_stands_in_for_the_guard_is_given_no_passphrase() {
    let site = Site::sealed(LIMITS);
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let mut address: Value =
        serde_json::from_slice(&std::fs::read(site.hak.path("hak.guard")).unwrap()).unwrap();
    address["listening"] = json!([
        format!("http://{}", listener.local_addr().unwrap()),
        "token"
    ]);
    site.hak.write("hak.guard", address.to_string());
    let challenge = json!({ "Ok": { "nonce": "1", "salts": [vec![0; 16]] } });
    let impostor = std::thread::spawn(move || {
        let answer = |reply: &Value| {
            let (mut stream, mut heard) = (listener.accept().unwrap().0, vec![0; 8192]);
            let mut length = 0;
            while !heard[..length].ends_with(b"\"") && !heard[..length].ends_with(b"}") {
                length += stream.read(&mut heard[length..]).unwrap();
            }
            write!(stream, "HTTP/1.0 200 OK\r\n\r\n{reply}").unwrap();
            String::from_utf8_lossy(&heard[..length]).into_owned()
        };
        [&challenge, &challenge, &json!({ "Ok": "resumed" })]
            .map(answer)
            .concat()
    });
    let run = site.owner(&["resume"]).exits(1);
    let heard = impostor.join().unwrap();
    assert!(run.err.contains("not this folder's guard"), "{run:?}");
    assert!(
        heard.contains("/v1/order") && !heard.contains("horse") && !heard.contains("Resume"),
        "{heard}"
    );
}

#[test]
fn the_guard_puts_back_its_files_and_notices_a_rewritten_audit_trail() {
    let site = Site::sealed(LIMITS);
    let guard = site.start();
    for name in ["hak.key", "hak.guard"] {
        std::fs::remove_file(site.hak.path(name)).unwrap();
        eventually(|| site.hak.path(name).exists());
    }
    site.pay(5).exits(0);
    guard.stop();

    site.database()
        .execute_batch("DELETE FROM audit WHERE sequence > 1")
        .unwrap();
    let _guard = site.start();
    eventually(|| !site.audit("paused").is_empty());
    assert_eq!(
        (code_of(site.pay(5)), site.received()),
        ("PAUSED".to_owned(), 5)
    );
}

/// Lets `calls` hold several rows with one id.
const WITHOUT_KEY: &str =
    "CREATE TABLE copy AS SELECT * FROM calls; DROP TABLE calls; ALTER TABLE copy RENAME TO calls";

#[test]
fn a_store_that_ignores_writes_does_not_have_an_approval_used_twice() {
    let site = Site::sealed(LIMITS);
    let (guard, db) = (site.start(), site.database());
    let id = site.ask(60);
    db.execute_batch(
        "CREATE TABLE granted AS SELECT * FROM calls WHERE 0;
         CREATE TRIGGER keep AFTER UPDATE ON calls WHEN new.queue = 'approved'
         BEGIN INSERT INTO granted SELECT * FROM calls WHERE id = new.id; END",
    )
    .unwrap();
    site.owner(&["approvals", "approve", &id]).exits(0);
    guard.stop();

    db.execute_batch(
        "DROP TRIGGER keep; DELETE FROM calls WHERE id IN (SELECT id FROM granted);
         INSERT INTO calls SELECT * FROM granted;
         CREATE TRIGGER deaf BEFORE UPDATE ON calls BEGIN SELECT raise(IGNORE); END",
    )
    .unwrap();
    let _guard = site.start();
    db.execute_batch("DROP TRIGGER deaf").unwrap();
    site.owner(&["resume"]).exits(0);
    let resumed = site.hak.run(&["calls", "resume", &id, "--json"]);
    assert_eq!(
        (code_of(resumed), site.received()),
        ("STORE_UNAVAILABLE".to_owned(), 60)
    );
}

#[test]
fn copies_of_one_call_do_not_stand_for_those_from_before_the_seal() {
    let site = Site::unsealed(LIMITS);
    for amount in [1, 50, 49] {
        site.pay(amount).exits(0);
    }
    site.owner(&["key", "seal"]).exits(0);
    let edit = "DELETE FROM calls WHERE id > (SELECT min(id) FROM calls);
        INSERT INTO calls SELECT * FROM calls; INSERT INTO calls SELECT * FROM calls;
        DELETE FROM spends; DELETE FROM series; DELETE FROM totals";
    (site
        .database()
        .execute_batch(&format!("{WITHOUT_KEY}; {edit}")))
    .unwrap();
    let _guard = site.start();
    site.owner(&["resume"]).exits(0);
    for amount in [48, 2] {
        site.pay(amount).exits(0);
    }
    assert_eq!(
        (code_of(site.pay(1)), site.received()),
        ("POLICY_BLOCKED".to_owned(), 150)
    );
}

#[test]
fn a_vote_that_is_hidden_while_its_approver_is_removed_does_not_count() {
    let site = Site::sealed(&format!("{LIMITS}quorum = 2"));
    let (_guard, db) = (site.start(), site.database());
    let approve = |id, name| {
        let args = ["approvals", "approve", id, "--by", name];
        site.answering(&args, &[&format!("the words of {name}")])
    };
    for name in ["ana", "ben"] {
        let answers = [PASSPHRASE, &format!("the words of {name}")];
        site.answering(&["approvers", "add", name], &answers)
            .exits(0);
    }
    let id = site.ask(60);
    approve(&id, "ana");
    db.execute_batch("CREATE TABLE hidden AS SELECT * FROM calls; DELETE FROM calls")
        .unwrap();
    site.owner(&["approvers", "remove", "ana"]).exits(0);
    db.execute_batch("INSERT INTO calls SELECT * FROM hidden")
        .unwrap();
    assert_eq!(
        (code_of(approve(&id, "ben")), site.received()),
        ("STORE_UNAVAILABLE".to_owned(), 0)
    );
}

#[test]
fn what_is_in_force_is_not_taken_out_of_the_key_file_or_from_another_folder() {
    let site = Site::sealed(LIMITS);
    let other = Hak::with(&site.sandbox.as_network("local"));
    let home = site.hak.path("home");
    let dotenv = format!(
        "HEDERA_ACCOUNT_ID={ACCOUNT}\nHEDERA_PRIVATE_KEY={}",
        site.key
    );
    other.write(".env", dotenv);
    for command in [&["key", "seal"][..], &["resume"], &["resume"]] {
        let mut command = other.command(&[command, &["--passphrase-stdin"]].concat());
        let command = command.env("HAK_HOME", &home).stdin(Stdio::piped());
        let mut child = command.spawn().unwrap();
        writeln!(child.stdin.take().unwrap(), "another passphrase").unwrap();
        Run::of(child).exits(0);
    }
    let guard = site.start();
    assert_eq!(
        (code_of(site.pay(4000)), site.received()),
        ("POLICY_BLOCKED".to_owned(), 0)
    );
    drop(guard);

    let text = std::fs::read_to_string(site.hak.path("hak.key")).unwrap();
    let lines: Vec<_> = text.lines().collect();
    let mut stored: Value = serde_json::from_str(lines[1]).unwrap();
    stored["state"] = Value::Null;
    let sum = hex::encode(Sha256::digest(stored.to_string()));
    site.hak
        .write("hak.key", format!("{}\n{stored}\n{sum}", lines[0]));
    site.owner(&["apply"]).refuses(&["hak.key is damaged"]);
}

#[test]
fn a_restore_loads_no_library_of_the_agents_and_leaves_it_no_key() {
    let site = Site::sealed(LIMITS);
    site.configure("[pkcs11]\nmodule = \"m.so\"\ntoken_label = \"a\"\nkey_label = \"b\"");
    site.hak.write("m.so", "");
    site.answering(&["key", "restore"], &[&site.key, PASSPHRASE])
        .refuses(&["the agent can replace it"]);

    site.configure(LIMITS);
    let in_home = site.hak.path("home/copy").display().to_string();
    site.owner(&["key", "export", "--recovery-file", &in_home])
        .refuses(&["elsewhere"]);
    let dotenv = format!("HEDERA_PRIVATE_KEY={}\n", site.key);
    site.hak.write(".env", &dotenv);
    let warnings = site.start().ready["warnings"].to_string();
    assert!(warnings.contains(".env still holds the key"), "{warnings}");
    site.answering(&["key", "restore"], &[&site.key, PASSPHRASE])
        .exits(0);
    assert_eq!(std::fs::read(site.hak.path(".env")).unwrap(), b"");
}
