//! `hak calls`.

use serde_json::{Value, json};

use crate::support::*;

const ASKS: &str = r#"plugins = ["all"]
[[policy]]
type = "max_amount"
tools = ["bulk_transfer"]
limits = { HBAR = "5" }
action = "ask"
"#;

/// Pays nine accounts 1 HBAR each, and then one more than half of all that there is.
fn payroll() -> String {
    let rows = (1003..=1011)
        .map(|num| (num, 1))
        .chain([(1014, 60_000_000)]);
    let row = |(num, hbar)| json!({ "accountId": format!("0.0.{num}"), "amount": hbar });
    json!({ "transfers": rows.map(row).collect::<Value>() }).to_string()
}

fn top_up(hak: &Hak) {
    let back = json!({ "sourceAccountId": "0.0.1024", "transfers": [{ "accountId": "0.0.1002", "amount": 50_000_000 }] });
    hak.call("transfer_hbar", &back.to_string(), &[]).exits(0);
}

/// Half of the money is put aside while the payroll waits for approval.
fn partial() -> (Hak, String) {
    let hak = Hak::with(ASKS);
    hak.run(&["calls"]).exits(0);
    let result = hak.call("bulk_transfer", &payroll(), &[]).exits(4).json();
    let id = result["raw"]["approvalId"].as_str().unwrap().to_owned();
    let aside = r#"{"initialBalance": 50000000}"#;
    hak.call("create_account", aside, &[]).exits(0);
    hak.run(&["approvals", "approve", &id]).exits(5);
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
        "INSUFFICIENT_",
        "60000000 HBAR to 0.0.1014",
    ]);
    hak.run(&["calls", "resume", &id]).exits(5);

    top_up(&hak);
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
    top_up(&hak);
    let again = hak.call("bulk_transfer", &payroll(), &[]).exits(5).json();
    assert_eq!(again["raw"]["errorCode"], "ABANDONED");
    assert_eq!((hak.received(), open_calls(&hak)), (hbar(1), json!([])));
    hak.run(&["audit", "list", "--json"])
        .exits(0)
        .prints(&["abandoned by Ann"]);
    hak.run(&["calls", "show", "nonsense"]).exits(1);
}
