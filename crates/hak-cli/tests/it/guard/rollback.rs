//! The ledger as the witness against a store that was restored, edited or deleted.

use super::*;
use crate::support::pay;

const STORE: &str = "home/local/hak.sqlite";

fn replace_store(site: &Site, backup: Option<&str>) {
    for suffix in ["", "-wal", "-shm"] {
        std::fs::remove_file(site.hak.path(&format!("{STORE}{suffix}"))).ok();
    }
    if let Some(backup) = backup {
        std::fs::copy(
            site.hak.path(&format!("{backup}/hak.sqlite")),
            site.hak.path(STORE),
        )
        .unwrap();
        std::fs::copy(
            site.hak.path(&format!("{backup}/hak.key")),
            site.hak.path("hak.key"),
        )
        .unwrap();
    }
}

fn spent(site: &Site) -> Value {
    site.hak.run(&["budget", "--json"]).exits(0).json()[0]["spent"].clone()
}

#[test]
fn restoring_yesterdays_folder_frees_no_budget_and_no_approval() {
    let site = Site::sealed(LIMITS);
    let guard = site.start();
    site.pay(30).exits(0);
    let id = site.ask(60);
    site.hak.run(&["backup", "yesterday"]).exits(0);
    site.owner(&["approvals", "approve", &id]).exits(0);
    site.pay(50).exits(0);
    drop(guard);

    replace_store(&site, Some("yesterday"));
    let guard = site.start();
    assert_eq!(
        (code_of(site.pay(1)), spent(&site)),
        ("PAUSED".to_owned(), json!("140"))
    );
    let resumed = site.owner(&["resume"]).exits(0).json();
    assert_eq!(resumed["missing"][1]["summary"], "CRYPTOTRANSFER, 50 HBAR");
    assert_eq!(
        code_of(site.owner(&["approvals", "approve", &id])),
        "APPROVAL_CLOSED"
    );
    assert_eq!(code_of(site.pay(11)), "POLICY_BLOCKED");

    // What the owner has seen still counts, and pauses nothing again.
    drop(guard);
    let _guard = site.start();
    site.pay(10).exits(0);
    assert_eq!(
        (code_of(site.pay(1)), site.received()),
        ("POLICY_BLOCKED".to_owned(), 150)
    );
}

#[test]
fn what_was_done_before_sealing_carries_over_and_cannot_be_removed() {
    let site = Site::unsealed(LIMITS);
    let rent = || {
        site.hak
            .call(TRANSFER, &pay(40), &["--idempotency-key", "rent"])
            .exits(0)
            .json()
    };
    rent();
    let id = site.ask(60);
    site.owner(&["key", "seal"]).exits(0);
    let guard = site.start();
    assert_eq!(rent()["raw"]["replayed"], true);
    site.owner(&["approvals", "approve", &id]).exits(0);
    drop(guard);

    replace_store(&site, None);
    let _guard = site.start();
    site.owner(&["resume"]).exits(0);
    site.pay(50).exits(0);
    assert_eq!(
        (code_of(site.pay(1)), site.received()),
        ("POLICY_BLOCKED".to_owned(), 150)
    );
}

#[test]
fn the_owners_own_wallet_pauses_nothing_and_a_lost_allowance_fills_the_budget() {
    let site = Site::sealed(LIMITS);
    let wallet = Hak::with(&site.sandbox.as_network("local"))
        .env("HEDERA_ACCOUNT_ID", ACCOUNT)
        .env("HEDERA_PRIVATE_KEY", &site.key);
    wallet.call(TRANSFER, &pay(1000), &[]).exits(0);
    let guard = site.start();
    assert_eq!(
        (&guard.ready["paused"], spent(&site)),
        (&Value::Null, json!("0"))
    );
    let allowance = json!({ "spenderAccountId": PAYEE, "amount": 50 }).to_string();
    site.hak
        .call("approve_hbar_allowance", &allowance, &[])
        .exits(0);
    drop(guard);

    site.database().execute_batch("DELETE FROM calls; DELETE FROM spends; DELETE FROM totals; DELETE FROM series; DELETE FROM tags").unwrap();
    let _guard = site.start();
    assert_eq!(
        site.owner(&["resume"]).json()["missing"][0]["isOpenEnded"],
        true
    );
    assert_eq!(
        (code_of(site.pay(1)), spent(&site)),
        ("POLICY_BLOCKED".to_owned(), json!("150"))
    );
    site.owner(&["resume", "--as-shown"]).exits(0);
    site.pay(1).exits(0);
    assert_eq!(site.received(), 1001);
}

#[test]
fn signing_waits_for_a_mirror_that_lags_behind_a_lost_payment() {
    let site = Site::sealed(LIMITS);
    let guard = site.start();
    site.mirror("PUT", "/sandbox/v1/mirror-lag", &json!({ "seconds": 5 }));
    site.pay(50).exits(0);
    drop(guard);

    replace_store(&site, None);
    let _guard = site.start();
    assert_eq!(code_of(site.pay(50)), "PAUSED");
    eventually(|| site.received() == 50);
    assert_eq!(spent(&site), "50");
}

#[test]
fn an_idle_private_network_is_woken_and_a_mirror_that_is_down_can_be_overridden() {
    let site = Site::sealed("");
    site.mirror("PUT", "/sandbox/v1/quiescent", &json!({ "enabled": true }));
    let guard = site.start();
    site.pay(1).exits(0);
    drop(guard);

    site.mirror("PUT", "/sandbox/v1/mirror-lag", &json!({ "seconds": 3600 }));
    let guard = site.start();
    assert_eq!(guard.ready["waitsForMirror"], true);
    site.owner(&["resume", "--without-mirror"]).exits(0);
    site.pay(2).exits(0);
    site.mirror(
        "POST",
        "/sandbox/v1/clock/advance",
        &json!({ "seconds": 3700 }),
    );
    assert_eq!((site.received(), site.audit("overridden").len()), (3, 1));
}

#[test]
fn a_guard_that_dies_in_mid_payment_says_so_and_the_repeat_pays_once() {
    let site = Site::sealed(LIMITS);
    let guard = site.start();
    site.mirror(
        "PUT",
        "/sandbox/v1/consensus-delay",
        &json!({ "seconds": 2 }),
    );
    let call = ["call", TRANSFER, &pay(7), "--json"];
    let child = site.hak.command(&call).spawn().unwrap();
    eventually(|| site.sent() > 0);
    drop(guard);
    Run::of(child)
        .exits(5)
        .prints(&["UNKNOWN", "hak serve", "repeat exactly this call"]);
    let away = site.hak.run(&call).exits(1);
    assert!(
        away.err.contains("is not running") && away.err.contains("hak serve"),
        "{away:?}"
    );

    let guard = site.start();
    assert_eq!(guard.ready["paused"], Value::Null);
    site.hak.run(&call).exits(0);
    assert_eq!(site.received(), 7);
}

#[test]
fn a_payee_is_known_only_by_a_call_that_the_guard_sealed() {
    let site = Site::sealed("[[policy]]\ntype = \"new_payees\"\naction = \"ask\"\n");
    let guard = site.start();
    let id = site.ask(1);
    site.owner(&["approvals", "approve", &id]).exits(0);
    drop(guard);

    let forged = site.database().execute(
        "INSERT INTO spends SELECT 'forged', spends.series, at, amount, spends.held, '0.0.1004' \
         FROM spends JOIN series ON series.id = spends.series WHERE measure = 'approved-payee'",
        [],
    );
    assert_eq!(forged, Ok(1));
    let _guard = site.start();
    let stranger = json!({ "transfers": [{ "accountId": "0.0.1004", "amount": 1 }] });
    let result = site.hak.call(TRANSFER, &stranger.to_string(), &[]).json();
    assert_eq!(result["raw"]["status"], "PENDING_APPROVAL");
    site.pay(2).exits(0);
    assert_eq!(site.received(), 3);
}

fn pay_invoice(site: &Site, amount: u32, key: &str) -> Run {
    (site.hak).call(TRANSFER, &pay(amount), &["--idempotency-key", key])
}

#[test]
fn a_retry_of_a_payment_that_a_restored_store_lacks_waits_for_the_owner() {
    let site = Site::sealed("");
    let guard = site.start();
    let fees = json!({ "fractional": [{ "percent": 10 }] });
    let token = json!({ "tokenName": "Gold", "tokenSymbol": "G", "initialSupply": 100, "customFees": fees });
    // A treasury pays no fee, so someone else issues the token.
    let issuer = Hak::with(&site.sandbox.as_network("local"))
        .env("HEDERA_ACCOUNT_ID", "0.0.1004")
        .env("HEDERA_PRIVATE_KEY", site.sandbox.key_of("0.0.1004"));
    let token = issuer.call("create_token", &token.to_string(), &["--plugins", "all"]);
    let token = token.exits(0).json()["raw"]["tokenId"].clone();
    let gift = json!({ "tokenId": token, "transfers": [{ "accountId": ACCOUNT, "amount": 50 }] });
    (issuer.call("transfer_fungible_token", &gift.to_string(), &[])).exits(0);
    let others = [
        (
            "transfer_fungible_token",
            json!({ "tokenId": token, "transfers": [{ "accountId": PAYEE, "amount": 10 }] }),
        ),
        (
            "approve_hbar_allowance",
            json!({ "spenderAccountId": PAYEE, "amount": 5 }),
        ),
    ];
    let call_others = |code| {
        for (tool, params) in &others {
            site.hak.call(tool, &params.to_string(), &[]).exits(code);
        }
    };
    pay_invoice(&site, 7, "March").exits(0);
    call_others(0);
    drop(guard);

    replace_store(&site, None);
    let _guard = site.start();
    assert_eq!(code_of(site.pay(1)), "PAUSED");
    site.owner(&["resume"]).exits(0);
    let retry = pay_invoice(&site, 7, "March").exits(4);
    retry.prints(&["missing from the store", "paid 7 HBAR to 0.0.1003"]);
    call_others(4);
    site.pay(1).exits(0);
    assert_eq!(site.received(), 8);

    // The owner says that the same amount is now a new payment, and is not asked again.
    let id = site.ask(7);
    site.owner(&["approvals", "approve", &id]).exits(0);
    pay_invoice(&site, 7, "May").exits(0);
    pay_invoice(&site, 7, "March").exits(4);
    assert_eq!(site.received(), 22);
}

#[test]
fn a_retry_of_a_lost_payment_to_the_collector_of_the_tokens_fee_waits_for_the_owner() {
    let site = Site::sealed("");
    let guard = site.start();
    let collector = Hak::with(&site.sandbox.as_network("local"))
        .env("HEDERA_ACCOUNT_ID", "0.0.1004")
        .env("HEDERA_PRIVATE_KEY", site.sandbox.key_of("0.0.1004"));
    let fees = json!({ "fixed": [{ "amount": 1, "inSameToken": true }] });
    let token = json!({ "tokenName": "Gold", "tokenSymbol": "G", "initialSupply": 100, "customFees": fees });
    let token = collector.call("create_token", &token.to_string(), &["--plugins", "all"]);
    let token = token.exits(0).json()["raw"]["tokenId"].clone();
    let to = |account: &str, amount: u32| {
        json!({ "tokenId": token, "transfers": [{ "accountId": account, "amount": amount }] })
            .to_string()
    };
    let tool = "transfer_fungible_token";
    collector.call(tool, &to(ACCOUNT, 50), &[]).exits(0);
    let pay_march = || (site.hak).call(tool, &to("0.0.1004", 10), &["--idempotency-key", "March"]);
    pay_march().exits(0);
    drop(guard);

    replace_store(&site, None);
    let _guard = site.start();
    assert_eq!(code_of(site.pay(1)), "PAUSED");
    site.owner(&["resume"]).exits(0);
    pay_march().exits(4).prints(&["missing from the store"]);
    let path = format!("/api/v1/accounts/{ACCOUNT}/tokens");
    let held = site.mirror("GET", &path, &json!({}));
    let mut held = held["tokens"].as_array().unwrap().iter();
    let held = held.find(|it| it["token_id"] == token).unwrap();
    assert_eq!(held["balance"], 39);
}

#[test]
fn a_retry_pays_nothing_after_the_tags_or_the_call_are_deleted() {
    let site = Site::sealed("");
    let delete = |table: &str| site.database().execute(&format!("DELETE FROM {table}"), []);
    let retry = || {
        let replay = pay_invoice(&site, 7, "March").exits(0).json();
        assert_eq!(replay["raw"]["replayed"], true);
        site.hak.call(TRANSFER, &pay(7), &[]).exits(6);
    };
    let guard = site.start();
    pay_invoice(&site, 7, "March").exits(0);
    delete("tags").unwrap();
    retry();
    drop(guard);

    delete("tags").unwrap();
    let _guard = site.start();
    retry();
    delete("calls").unwrap();
    assert_eq!(code_of(pay_invoice(&site, 7, "March")), "STORE_UNAVAILABLE");
    assert_eq!(site.received(), 7);
}

#[test]
fn a_new_key_does_not_pay_beside_a_call_whose_client_was_killed() {
    let site = Site::sealed("");
    let _guard = site.start();
    let delay = json!({ "seconds": 2 });
    site.mirror("PUT", "/sandbox/v1/consensus-delay", &delay);
    let params = pay_again(7);
    let mut child = site
        .hak
        .command(&["call", TRANSFER, &params])
        .spawn()
        .unwrap();
    eventually(|| site.sent() > 0);
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(code_of(site.pay(7)), "EARLIER_CALL_OPEN");
    site.hak.call(TRANSFER, &params, &[]).exits(0);
    assert_eq!(site.received(), 7);
}
