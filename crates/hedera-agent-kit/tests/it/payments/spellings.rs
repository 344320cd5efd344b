//! Calls that do the same thing in other words.

use serde_json::Value;

use super::*;
use crate::support::{mirror, pay};

const NEW_ADDRESS: &str = "0x00112233445566778899aabbccddeeff00112233";

fn with(mut params: Value, key: &str, value: impl Into<Value>) -> Value {
    params[key] = value.into();
    params
}

fn to(account: &str, hbar: u32) -> Value {
    json!({ "transfers": [{ "accountId": account, "amount": hbar }] })
}

fn respellings(net: &Harness) -> Vec<(&'static str, Value)> {
    let alias = mirror(&net.sandbox, "accounts/0.0.1003")["evm_address"].clone();
    let halves =
        json!([{ "accountId": "0.0.1003", "amount": 2 }, { "accountId": "0.0.1003", "amount": 3 }]);
    vec![
        ("transfer_hbar", with(pay(5), "sourceAccountId", "0.0.1002")),
        ("transfer_hbar", with(pay("5.00"), "transactionMemo", "")),
        ("transfer_hbar", to(alias.as_str().unwrap(), 5)),
        ("transfer_hbar", json!({ "transfers": halves })),
        ("bulk_transfer", pay(5)),
        ("payout", json!({ "amount": 5 })),
        (
            "transfer_hbar",
            with(
                pay(5),
                "schedulingParams",
                json!({ "isScheduled": true, "adminKey": "true" }),
            ),
        ),
    ]
}

#[tokio::test(start_paused = true)]
async fn spelling_does_not_count_and_a_memo_does() {
    let net = Harness::new();
    let kit = full_kit(&net);
    succeeded(kit.call("transfer_hbar", pay(5)).await);
    for (tool, params) in respellings(&net) {
        failed(kit.call(tool, params).await, "ALREADY_PAID");
    }
    assert_eq!(net.paid(), 5);
    succeeded(
        kit.call("transfer_hbar", with(pay(5), "transactionMemo", "May"))
            .await,
    );
    assert_eq!(net.paid(), 10);
}

#[tokio::test(start_paused = true)]
async fn a_call_in_doubt_is_joined_in_any_spelling_with_its_key_or_none() {
    for place in 0..6 {
        for key in [Value::Null, json!("rent")] {
            let net = Harness::new();
            let (kit, (tool, params)) = (full_kit(&net), respellings(&net).remove(place));
            net.blind();
            let first = kit.call("transfer_hbar", with(pay(5), "idempotencyKey", key.clone()));
            let first = has_status(first.await, Status::Unknown);
            net.heal();
            let again = succeeded(kit.call(tool, with(params, "idempotencyKey", key)).await);
            assert_eq!(
                (net.paid(), again.text("transactionId")),
                (5, first.text("transactionId"))
            );
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_payroll_in_another_order_is_the_same_payroll() {
    let net = Harness::new();
    let kit = full_kit(&net);
    let row = |num: u32| json!({ "accountId": format!("0.0.{num}"), "amount": 1 });
    let mut rows: Vec<_> = (1003..=1011).chain(1014..=1023).map(row).collect();
    succeeded(
        kit.call("bulk_transfer", json!({ "transfers": rows }))
            .await,
    );
    rows.reverse();
    failed(
        kit.call("bulk_transfer", json!({ "transfers": rows }))
            .await,
        "ALREADY_PAID",
    );
    assert_eq!(net.paid(), 1);
}

#[tokio::test(start_paused = true)]
async fn an_account_that_a_payment_created_is_the_same_payee_by_its_number() {
    for is_unknown in [false, true] {
        let net = Harness::new();
        let kit = full_kit(&net);
        if is_unknown {
            net.sandbox
                .set_mirror_lag(Duration::from_secs(100))
                .unwrap();
            net.sandbox
                .inject(Fault::ReceiptsUnavailable { count: u32::MAX })
                .unwrap();
        }
        let first = kit.call("transfer_hbar", to(NEW_ADDRESS, 5)).await;
        assert_eq!(first.status() == Status::Unknown, is_unknown);
        net.wait(101);
        let account = mirror(&net.sandbox, &format!("accounts/{NEW_ADDRESS}"))["account"].clone();
        let again = to(account.as_str().unwrap(), 5);
        match is_unknown {
            true => failed(
                kit.call("transfer_hbar", with(again, "transactionMemo", "retry"))
                    .await,
                "EARLIER_CALL_OPEN",
            ),
            false => failed(kit.call("transfer_hbar", again).await, "ALREADY_PAID"),
        };
        net.wait(101);
        assert_eq!(
            crate::support::tinybars(&net.sandbox, NEW_ADDRESS),
            5 * HBAR
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_call_that_costs_only_fees_is_a_new_call_each_time() {
    let net = Harness::new();
    let kit = full_kit(&net);
    let create = || kit.call("create_topic", json!({ "topicMemo": "notes" }));
    let (first, second) = tokio::join!(create(), create());
    let topics =
        [first, second, create().await].map(|it| succeeded(it).text("topicId").unwrap().to_owned());
    for topic in &topics {
        assert_eq!(
            mirror(&net.sandbox, &format!("topics/{topic}"))["memo"],
            "notes"
        );
        assert_eq!(topics.iter().filter(|it| *it == topic).count(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn a_mint_is_not_made_twice() {
    let net = Harness::new();
    let kit = full_kit(&net);
    let token = json!({ "tokenName": "A", "tokenSymbol": "A", "isSupplyKey": true });
    let token = succeeded(kit.call("create_fungible_token", token).await).raw()["tokenId"].clone();
    let mint = || {
        kit.call(
            "mint_fungible_token",
            json!({ "tokenId": token, "amount": 7 }),
        )
    };
    succeeded(mint().await);
    failed(mint().await, "ALREADY_PAID");
    let shown = mirror(&net.sandbox, &format!("tokens/{}", token.as_str().unwrap()));
    assert_eq!(shown["total_supply"], "7");
}

#[tokio::test(start_paused = true)]
async fn until_a_caller_hears_the_outcome_no_other_memo_or_key_pays_the_same_row() {
    let retry = || with(pay(5), "transactionMemo", "retry");
    let net = Harness::new();
    let kit = full_kit(&net);
    net.blind();
    let unknown = has_status(kit.call("transfer_hbar", pay(5)).await, Status::Unknown);
    net.heal();
    kit.sweep().await.unwrap();
    for params in [retry(), with(pay(5), "idempotencyKey", "fresh")] {
        let refused = failed(kit.call("transfer_hbar", params).await, "EARLIER_CALL_OPEN");
        assert_eq!(
            refused.raw()["details"]["journalId"],
            unknown.raw()["journalId"]
        );
    }
    assert_eq!(net.paid(), 5);

    // A program knows whether two like payments are one.
    succeeded(kit.run(payout(5).idempotency_key("program")).await);
    assert_eq!(
        status(&kit, unknown.text("transactionId").unwrap()).await,
        "SUCCESS"
    );
    succeeded(kit.call("transfer_hbar", retry()).await);
    assert_eq!(net.paid(), 15);
}

#[tokio::test(start_paused = true)]
async fn an_account_that_the_mirror_does_not_show_yet_may_be_the_alias_that_was_just_paid() {
    let net = Harness::new();
    let kit = full_kit(&net);
    net.sandbox.set_mirror_lag(Duration::from_secs(60)).unwrap();
    succeeded(kit.call("transfer_hbar", to(NEW_ADDRESS, 5)).await);
    failed(
        kit.call("transfer_hbar", to("0.0.1024", 5)).await,
        "MIRROR_UNAVAILABLE",
    );
    succeeded(kit.call("transfer_hbar", pay(5)).await);
    net.wait(61);
    assert_eq!(crate::support::tinybars(&net.sandbox, "0.0.1024"), 5 * HBAR);
}

#[tokio::test(start_paused = true)]
async fn a_new_key_does_not_fund_a_second_account_while_the_first_is_in_doubt() {
    let net = Harness::new();
    let kit = full_kit(&net);
    let create = |key| {
        kit.call(
            "create_account",
            json!({ "initialBalance": 10, "idempotencyKey": key }),
        )
    };
    net.blind();
    has_status(create("one").await, Status::Unknown);
    net.heal();
    failed(create("two").await, "EARLIER_CALL_OPEN");
    assert_eq!(
        net.sandbox
            .rest("GET", "/api/v1/accounts/0.0.1025", &[])
            .status,
        404
    );
}

#[tokio::test(start_paused = true)]
async fn an_allowance_can_be_set_back_to_what_it_was() {
    let net = Harness::new();
    let kit = full_kit(&net);
    let approve = |hbar: u32| {
        kit.call(
            "approve_hbar_allowance",
            json!({ "spenderAccountId": "0.0.1003", "amount": hbar }),
        )
    };
    for hbar in [5, 100, 5, 0, 5] {
        assert!(!succeeded(approve(hbar).await).is_replay());
        let granted = mirror(&net.sandbox, "accounts/0.0.1002/allowances/crypto")["allowances"][0]
            ["amount"]
            .as_i64();
        assert_eq!(granted.unwrap_or(0), i64::from(hbar) * HBAR);
    }
    failed(approve(5).await, "ALREADY_PAID");
}

#[tokio::test(start_paused = true)]
async fn a_schedule_that_was_deleted_is_not_said_to_be_paid() {
    let net = Harness::new();
    let kit = full_kit(&net);
    let later = json!({ "isScheduled": true, "waitForExpiry": true, "adminKey": "true", "expirationTime": (kit.context().now() + Duration::from_secs(900)).to_string() });
    let schedule = || {
        kit.call(
            "transfer_hbar",
            with(pay(5), "schedulingParams", later.clone()),
        )
    };
    let id = succeeded(schedule().await).raw()["scheduleId"].clone();
    failed(schedule().await, "ALREADY_PAID");
    succeeded(
        kit.call("schedule_delete", json!({ "scheduleId": id }))
            .await,
    );
    // The network keeps a deleted schedule until it expires.
    failed(schedule().await, "IDENTICAL_SCHEDULE_ALREADY_CREATED");
    net.wait(1000);
    assert_eq!(net.paid(), 0);
}

#[tokio::test(start_paused = true)]
async fn an_alias_that_the_mirror_does_not_show_yet_may_be_the_account_that_was_just_paid() {
    let net = Harness::new();
    let kit = full_kit(&net);
    net.sandbox.set_mirror_lag(Duration::from_secs(60)).unwrap();
    succeeded(kit.call("transfer_hbar", to(NEW_ADDRESS, 1)).await);
    succeeded(kit.call("transfer_hbar", to("0.0.1024", 5)).await);
    let by_alias = || kit.call("transfer_hbar", to(NEW_ADDRESS, 5));
    failed(by_alias().await, "MIRROR_UNAVAILABLE");
    net.wait(61);
    failed(by_alias().await, "ALREADY_PAID");
    assert_eq!(crate::support::tinybars(&net.sandbox, "0.0.1024"), 6 * HBAR);
}

#[tokio::test(start_paused = true)]
async fn only_the_date_that_a_schedule_waits_for_makes_it_another_payment() {
    let net = Harness::new();
    let kit = full_kit(&net);
    let now = kit.context().now();
    let schedule = |seconds, waits: bool| {
        let at = (now + Duration::from_secs(seconds)).to_string();
        let params = json!({ "isScheduled": true, "waitForExpiry": waits, "expirationTime": at });
        kit.call("transfer_hbar", with(pay(5), "schedulingParams", params))
    };
    succeeded(schedule(3600, false).await);
    failed(schedule(3660, false).await, "ALREADY_PAID");
    failed(kit.call("transfer_hbar", pay(5)).await, "ALREADY_PAID");
    assert_eq!(net.paid(), 5);
    succeeded(schedule(600, true).await);
    failed(schedule(600, true).await, "ALREADY_PAID");
    succeeded(schedule(900, true).await);
    net.wait(1000);
    assert_eq!(net.paid(), 15);
}

#[tokio::test(start_paused = true)]
async fn nfts_in_another_order_are_not_minted_again() {
    let net = Harness::new();
    let kit = full_kit(&net);
    let collection = json!({ "tokenName": "Art", "tokenSymbol": "ART" });
    let created = succeeded(kit.call("create_non_fungible_token", collection).await);
    let token = created.text("tokenId").unwrap();
    let mint = |uris| {
        kit.call(
            "mint_non_fungible_token",
            json!({ "tokenId": token, "uris": uris }),
        )
    };
    succeeded(mint(["a", "b"]).await);
    failed(mint(["b", "a"]).await, "ALREADY_PAID");
    assert_eq!(
        mirror(&net.sandbox, &format!("tokens/{token}"))["total_supply"],
        "2"
    );
}

#[tokio::test(start_paused = true)]
async fn an_erc20_transfer_is_the_same_under_any_policy() {
    let net = Harness::new();
    let kit = full_kit(&net);
    let coin = json!({ "tokenName": "Coin", "tokenSymbol": "C", "initialSupply": 100 });
    let created = succeeded(kit.call("create_erc20", coin).await);
    let token = created.text("contractId").unwrap();
    let send = |to: &Value| json!({ "contractId": token, "recipientAddress": to, "amount": 5 });
    succeeded(kit.call("transfer_erc20", send(&json!("0.0.1003"))).await);

    let limit = policies::MaxAmountPolicy::new(policies::Limits::new([(token, 50)]).unwrap());
    let builder = net.builder().plugins(plugins::all_plugins());
    let kit = builder.policy(limit).build().unwrap();
    let alias = &mirror(&net.sandbox, "accounts/0.0.1003")["evm_address"];
    failed(
        kit.call("transfer_erc20", send(alias)).await,
        "ALREADY_PAID",
    );
    let asked = json!({ "accountId": "0.0.1003", "tokenId": token });
    let held = succeeded(kit.call("get_account_token_balances_query", asked).await);
    assert_eq!(
        held.raw()["tokenBalances"]["tokens"][0]["display_balance"],
        "5",
        "{}",
        held.to_json()
    );
}
