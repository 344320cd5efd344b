//! `hak approvals`.

use serde_json::json;

use crate::support::*;

fn asking() -> String {
    format!("{}action = \"ask\"\n", cap(50))
}

fn request(hak: &Hak, flags: &[&str]) -> String {
    hak.call(TRANSFER, &pay(60), flags).exits(4).json()["raw"]["approvalId"]
        .as_str()
        .unwrap()
        .to_owned()
}

#[test]
fn an_approval_pays_once() {
    let hak = Hak::with(&asking());
    let id = request(&hak, &[]);
    hak.run(&["approvals", "list"])
        .exits(0)
        .prints(&[&id, "60 HBAR", PAYEE]);
    assert_eq!(hak.received(), 0);

    assert_eq!(
        hak.run(&["approvals", "approve", &id, "--by", "Ann", "--json"])
            .exits(0)
            .json()["raw"]["status"],
        "SUCCESS"
    );
    hak.run(&["approvals", "approve", &id]).exits(1);
    assert_eq!(
        hak.call(TRANSFER, &pay(60), &[]).exits(0).json()["raw"]["replayed"],
        true
    );
    assert_eq!(hak.received(), hbar(60));
    assert_eq!(
        hak.run(&["approvals", "list", "--json"]).exits(0).json(),
        json!([])
    );
    assert_eq!(
        hak.run(&["audit", "list", "--outcome", "approved", "--json"])
            .exits(0)
            .json()[0]["detail"]["by"],
        "Ann"
    );
}

#[test]
fn a_denial_stands() {
    let hak = Hak::with(&asking());
    let id = request(&hak, &[]);
    hak.run(&["approvals", "deny", &id]).exits(0);
    hak.run(&["approvals", "approve", &id]).exits(1);
    hak.call(TRANSFER, &pay(60), &[])
        .exits(3)
        .prints(&["APPROVAL_DENIED"]);
    hak.run(&["approvals", "deny", "no-such-id"]).exits(1);
    assert_eq!(hak.received(), 0);
}

#[test]
fn an_agents_request_is_carried_out_under_that_agents_policies() {
    let hak = Hak::with(
        "[agents.buyer]\npolicy = [{ type = \"max_amount\", limits = { HBAR = 50 }, action = \"ask\" }]",
    );
    let id = request(&hak, &["--agent", "buyer"]);
    hak.run(&["approvals", "approve", &id]).exits(0);
    assert_eq!(hak.received(), hbar(60));
}

#[test]
fn an_owner_with_no_key_records_the_decision_and_the_agent_pays() {
    let hak = Hak::new();
    let served = hak.serve(&[]);
    hak.write(
        "hak.toml",
        format!(
            "account_id = \"0.0.1002\"\n{}{}",
            served.as_network("local"),
            asking()
        ),
    );
    let agent = || {
        Run::of(
            hak.command(&["call", TRANSFER, &pay(60), "--json"])
                .env("HEDERA_PRIVATE_KEY", served.key_of("0.0.1002"))
                .spawn()
                .unwrap(),
        )
    };
    let id = agent().exits(4).json()["raw"]["approvalId"]
        .as_str()
        .unwrap()
        .to_owned();
    hak.run(&["approvals", "approve", &id])
        .exits(0)
        .prints(&["Approved"]);
    assert_eq!(hak.received(), 0);
    agent().exits(0);
    assert_eq!(hak.received(), hbar(60));
}

#[test]
fn every_waiting_request_can_be_denied_at_once() {
    let hak = Hak::with(&format!(
        "{}[approvals]\nmax_waiting = 2\n[agents.ann]\n",
        asking()
    ));
    request(&hak, &[]);
    request(&hak, &["--agent", "ann"]);
    hak.call(TRANSFER, &pay(61), &[]).exits(4);
    hak.call(TRANSFER, &pay(62), &[])
        .exits(3)
        .prints(&["TOO_MANY_APPROVALS"]);
    hak.run(&["approvals", "deny"]).exits(2);

    let denied = hak.run(&["approvals", "deny", "--all", "--agent", "ann", "--json"]);
    assert_eq!(denied.exits(0).json().as_array().unwrap().len(), 1);
    hak.run(&["approvals", "deny", "--all"])
        .exits(0)
        .prints(&["Denied 2 requests"]);
    assert_eq!(hak.run(&["approvals", "list", "--json"]).json(), json!([]));
    hak.call(TRANSFER, &pay(61), &[])
        .exits(3)
        .prints(&["APPROVAL_DENIED"]);
    hak.call(TRANSFER, &pay(62), &[]).exits(4);
    assert_eq!(hak.received(), 0);
}
