//! The emergency stop.

use super::*;
use crate::support::pay;

#[test]
fn a_pause_stops_an_unsealed_folder_and_uses_up_no_approval() {
    let site = Site::unsealed(LIMITS);
    let (id, hak) = (site.ask(60), &site.hak);
    hak.run(&["pause", "--reason", "odd payments", "--by", "ana"])
        .prints(&["by ana. Reason: odd payments"]);
    assert_eq!(
        code_of(site.pay(1).exits(3).hides("odd payments")),
        "PAUSED"
    );
    assert_eq!(
        code_of(hak.run(&["approvals", "approve", &id, "--json"])),
        "PAUSED"
    );
    assert_eq!(
        code_of(hak.call(TRANSFER, &pay(1), &["--mode", "returnBytes"])),
        "PAUSED"
    );
    hak.call(TRANSFER, &pay(1), &["--dry-run"])
        .exits(0)
        .prints(&["is paused"]);
    hak.call(crate::support::BALANCE, "{}", &[]).exits(0);
    hak.run(&["doctor"]).prints(&["! pause", "! seal"]);
    assert_eq!(site.received(), 0);

    hak.run(&["resume"]).exits(0);
    hak.run(&["approvals", "approve", &id]).exits(0);
    assert_eq!(
        (
            site.received(),
            site.audit("paused").len(),
            site.audit("resumed").len()
        ),
        (60, 1, 1)
    );
}

#[test]
fn a_pause_stops_a_payroll_half_way_and_outlasts_the_guard() {
    let site = Site::sealed("plugins = [\"all\"]");
    let guard = site.start();
    site.mirror(
        "PUT",
        "/sandbox/v1/consensus-delay",
        &json!({ "millis": 1500 }),
    );
    let rows = (0..20).map(
        |it| json!({ "accountId": format!("0x{:040x}", 0xabc_u128 << 100 | it), "amount": 1 }),
    );
    let params = json!({ "transfers": rows.chain([json!({ "accountId": PAYEE, "amount": 9 })]).collect::<Vec<_>>() }).to_string();
    let call = ["call", "bulk_transfer", &params, "--json"];
    let sent = || site.sent();
    let child = site.hak.command(&call).spawn().unwrap();
    eventually(|| sent() > 0);
    site.hak.run(&["pause"]).exits(0);
    assert_eq!(code_of(Run::of(child).exits(5)), "PAUSED");
    let so_far = sent();

    drop(guard);
    site.database()
        .execute("DELETE FROM notes WHERE name = 'pause'", [])
        .unwrap();
    let guard = site.start();
    assert_eq!(
        (code_of(site.hak.run(&call)), sent()),
        ("PAUSED".to_owned(), so_far)
    );
    drop(guard);

    site.owner(&["resume"]).exits(0);
    site.hak.run(&["pause"]).exits(0);
    let _guard = site.start();
    assert_eq!(code_of(site.pay(1)), "PAUSED");
    site.owner(&["resume"]).exits(0);
    site.mirror(
        "PUT",
        "/sandbox/v1/consensus-delay",
        &json!({ "millis": 0 }),
    );
    site.hak.run(&call).exits(0);
    assert_eq!(site.received(), 9);
}

#[test]
fn a_pause_that_a_running_guard_has_not_confirmed_is_a_failure() {
    let site = Site::sealed(LIMITS);
    let guard = site.start();
    let pid = rustix::process::Pid::from_child(guard.child.as_ref().unwrap());
    rustix::process::kill_process(pid, rustix::process::Signal::STOP).unwrap();
    let pausing = site.hak.command(&["pause"]).spawn().unwrap();
    let applying = site.owner(&["apply"]).exits(1);
    assert!(applying.json().to_string().contains("does not answer"));
    let run = Run::of(pausing).exits(1);
    assert!(run.err.contains("may still sign"), "{run:?}");
}
