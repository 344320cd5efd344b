//! `hak sandbox`, and state that is kept apart per ledger.

use serde_json::json;

use crate::support::*;

const BUDGET: &str = "[[policy]]\ntype = \"budget\"\nlimits = { HBAR = \"15\" }\nper = \"24h\"\n";

#[test]
fn the_ready_line_gives_addresses_and_accounts() {
    let hak = Hak::new();
    let served = hak.serve(&["--ephemeral", "--port", "0"]);
    assert_eq!(served.ready["nodes"].as_object().unwrap().len(), 2);
    assert!(
        served.ready["mirrorUrl"]
            .as_str()
            .unwrap()
            .starts_with("http://127.0.0.1:")
    );
    let accounts = served.ready["accounts"].as_array().unwrap();
    assert_eq!(
        (
            accounts.len(),
            &accounts[0]["accountId"],
            &accounts[0]["keyType"]
        ),
        (20, &json!("0.0.1002"), &json!("ECDSA"))
    );
    assert!(!hak.path("home").exists());

    let taken = served.ready["mirrorUrl"]
        .as_str()
        .unwrap()
        .rsplit(':')
        .next()
        .unwrap();
    let clash = hak
        .run(&[
            "sandbox",
            "--ephemeral",
            "--port",
            "0",
            "--mirror-port",
            taken,
        ])
        .exits(1);
    assert!(
        clash.err.contains(taken) && clash.err.contains("--mirror-port"),
        "{clash:?}"
    );
}

#[cfg(unix)]
#[test]
fn it_stops_cleanly_on_a_signal() {
    for signal in ["INT", "TERM"] {
        let hak = Hak::new();
        let mut served = hak.serve(&[]);
        std::process::Command::new("sh")
            .args(["-c", &format!("kill -{signal} {}", served.child.id())])
            .status()
            .unwrap();
        assert_eq!(served.child.wait().unwrap().code(), Some(0));
    }
}

#[test]
fn served_and_embedded_it_is_one_ledger_with_one_budget() {
    let hak = Hak::with(BUDGET);
    let served = hak.serve(&[]);
    hak.write(
        "served.toml",
        format!("{}{BUDGET}", served.as_network("sandbox")),
    );
    hak.call(TRANSFER, &pay(10), &["--config", "served.toml"])
        .exits(0);
    assert_eq!(hak.received(), hbar(10));
    hak.call(TRANSFER, &pay_again(10), &[]).exits(3);
}

#[test]
fn a_reset_is_a_new_ledger() {
    let hak = Hak::with(BUDGET);
    let rent = ["--idempotency-key", "rent"];
    hak.call(TRANSFER, &pay(10), &rent).exits(0);
    hak.run(&["sandbox", "reset"]).exits(0);
    assert_eq!(hak.received(), 0);
    assert_eq!(
        hak.run(&["audit", "list", "--json"]).exits(0).json(),
        json!([])
    );
    hak.run(&["audit", "list", "--all-ledgers"])
        .exits(0)
        .prints(&["success"]);
    hak.call(TRANSFER, &pay(10), &rent).exits(0);
    assert_eq!(hak.received(), hbar(10));
}

#[test]
fn each_network_has_state_of_its_own() {
    let hak = Hak::new();
    let served = hak.serve(&["--ephemeral"]);
    for (name, exit) in [("testnet", 0), ("testnet", 3), ("previewnet", 0)] {
        hak.write(
            "hak.toml",
            format!(
                "mode = \"return_bytes\"\naccount_id = \"0.0.1002\"\n{}{BUDGET}",
                served.as_network(name)
            ),
        );
        hak.call(TRANSFER, &pay(10), &[]).exits(exit);
        assert!(hak.path(&format!("home/{name}/hak.sqlite")).exists());
    }
}

#[test]
fn a_ledger_that_cannot_be_opened_is_named() {
    let hak = Hak::new();
    hak.write(
        "home/sandbox/ledger.sqlite",
        "not a database, and long enough to be read as one",
    );
    hak.call(TRANSFER, &pay(1), &[])
        .exits(1)
        .prints(&["ledger.sqlite"]);
    hak.run(&["sandbox", "reset"]).exits(0);
    hak.call(TRANSFER, &pay(1), &[]).exits(0);
}
