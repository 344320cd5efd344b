//! An agent with a shell in the owner's account tries every way round the guard.

use std::path::Path;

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
