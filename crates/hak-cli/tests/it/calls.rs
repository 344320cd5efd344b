//! `hak calls`.

use serde_json::{Value, json};

use crate::support::*;

/// Pays nine accounts 1 HBAR each, and then one that does not exist yet.
fn payroll() -> String {
    let payees = (1003..=1011).chain([1024]);
    let row = |num| json!({ "accountId": format!("0.0.{num}"), "amount": 1 });
    json!({ "transfers": payees.map(row).collect::<Value>() }).to_string()
}

fn partial() -> (Hak, String) {
    let hak = Hak::with("plugins = [\"all\"]\n");
    hak.run(&["calls"]).exits(0);
    let result = hak.call("bulk_transfer", &payroll(), &[]).exits(5).json();
    let id = result["raw"]["journalId"].as_str().unwrap().to_owned();
    hak.run(&["calls", "list"])
        .exits(0)
        .prints(&[&id, "PARTIAL", "1 of 2"]);
    (hak, id)
}

fn open_calls(hak: &Hak) -> Value {
    hak.run(&["calls", "list", "--json"]).exits(0).json()
}

#[test]
fn a_partial_payroll_is_shown_and_resumed() {
    let (hak, id) = partial();
    let shown = hak.run(&["calls", "show", &id]).exits(0);
    shown.prints(&[
        "SUCCESS",
        "1 HBAR to 0.0.1003",
        "INVALID_ACCOUNT_ID",
        "1 HBAR to 0.0.1024",
    ]);
    hak.run(&["calls", "resume", &id]).exits(5);

    hak.call("create_account", "{}", &[]).exits(0);
    hak.run(&["calls", "resume", &id])
        .exits(0)
        .prints(&["10 of 10"]);
    assert_eq!((hak.received(), open_calls(&hak)), (hbar(1), json!([])));
    hak.run(&["calls", "resume", &id]).exits(0);
    assert_eq!(hak.received(), hbar(1));
}

#[test]
fn an_abandoned_payroll_is_closed_and_audited() {
    let (hak, id) = partial();
    hak.run(&["calls", "abandon", &id, "--by", "Ann"]).exits(0);
    hak.call("create_account", "{}", &[]).exits(0);
    let again = hak.call("bulk_transfer", &payroll(), &[]).exits(5).json();
    assert_eq!(again["raw"]["errorCode"], "ABANDONED");
    assert_eq!((hak.received(), open_calls(&hak)), (hbar(1), json!([])));
    hak.run(&["audit", "list", "--json"])
        .exits(0)
        .prints(&["abandoned by Ann"]);
    hak.run(&["calls", "show", "nonsense"]).exits(1);
}
