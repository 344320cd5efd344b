//! Searching history, and waiting for a payment.

use std::sync::Arc;
use std::time::Duration;

use base64::prelude::*;
use futures_util::future::join_all;
use hedera_agent_kit::sandbox::Sandbox;
use hedera_agent_kit::{Call, plugins};
use serde_json::{Value, json};

use crate::agent::{ALICE, Agent, BOB, ME, Scripted, assert_says, column};
use crate::harness::Harness;
use crate::support::{HBAR, memory_store};

const HISTORY: &str = "get_transaction_history_query_tool";
const WAIT: &str = "wait_for_payment_tool";

async fn send(from: &Agent, to: &str, amount: u32, token: Option<&str>, memo: &str) -> String {
    let params = json!({ "transfers": [{ "accountId": to, "amount": amount }], "tokenId": token, "transactionMemo": memo });
    let tool = token.map_or("transfer_hbar_tool", |_| "transfer_fungible_token_tool");
    from.make(tool, params, "transactionId").await
}

/// At least 5 HBAR with the memo "rent", with no waiting, unless `more` says otherwise.
fn rent(more: Value) -> Value {
    let mut params =
        json!({ "memo": "rent", "asset": "HBAR", "minAmount": 5, "timeoutSeconds": 0 });
    (params.as_object_mut().unwrap()).extend(more.as_object().unwrap().clone());
    params
}

fn order(id: &str) -> Value {
    rent(json!({ "orderId": id }))
}

/// A row of the mirror node's in which 0.0.1003 pays the fee, with each account's tinybars.
fn row(second: u64, memo: &str, transfers: &[(&str, i64)]) -> Value {
    let transfers = transfers
        .iter()
        .map(|(account, amount)| json!({ "account": account, "amount": amount }));
    json!({
        "transaction_id": format!("{ALICE}-{second}-000000000"), "consensus_timestamp": format!("{second}.000000001"),
        "name": "CRYPTOTRANSFER", "result": "SUCCESS", "charged_tx_fee": 0, "node": "0.0.3",
        "memo_base64": BASE64_STANDARD.encode(memo), "transfers": Vec::from_iter(transfers),
    })
}

/// A mirror node with no end of transactions, none with a memo.
fn endless() -> Scripted {
    let page = std::sync::atomic::AtomicU64::new(0);
    Scripted::new(move |path, _, _| {
        let second = 1_900_000_000 + page.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
        let next = format!("/api/v1/transactions?timestamp=lt:{second}.0");
        let rows = [row(second, "", &[(ALICE, -1), (ME, 1)])];
        path.starts_with("/api/v1")
            .then(|| json!({ "transactions": rows, "links": { "next": next } }))
    })
}

#[tokio::test]
async fn history_is_filtered_and_paged() {
    let me = Agent::new();
    let (alice, bob) = (me.acting_as(ALICE), me.acting_as(BOB));
    let token = alice.token("USD", 2, "100").await;
    let ids = [
        send(&alice, ME, 1, None, "Invoice 1").await,
        send(&me, ALICE, 2, None, "refund").await,
        send(&bob, ME, 3, None, "invoice 2").await,
        send(&alice, ME, 4, Some(&token), "").await,
        send(&me, BOB, 1, Some(&token), "").await,
    ];
    me.topic().await;
    for (mut filter, wanted) in [
        (json!({ "direction": "in" }), &[3, 2, 0][..]),
        (json!({ "direction": "out" }), &[4, 1]),
        (json!({ "direction": "out", "asset": "hbar" }), &[1]),
        (json!({ "counterparty": ALICE }), &[3, 1, 0]),
        (json!({ "counterparty": "0.0.98" }), &[]),
        (json!({ "asset": token, "direction": "in" }), &[3]),
        (json!({ "memo": "INVOICE" }), &[2, 0]),
        (
            json!({ "memo": "invoice", "counterparty": BOB, "startTime": "2001-01-01" }),
            &[2],
        ),
    ] {
        filter["limit"] = 1.into();
        let rows = me.all_pages(HISTORY, filter.clone(), "/transactions").await;
        let wanted: Vec<_> = wanted.iter().map(|at| &ids[*at]).collect();
        assert_eq!(column(&rows, "transaction_id"), json!(wanted), "{filter}");
    }
}

#[tokio::test]
async fn a_search_that_stops_early_says_so() {
    let mirror = endless();
    let me = Agent::reading(&mirror, ME);
    let found = me.ok(HISTORY, json!({ "memo": "rent" })).await;
    assert_says(&found, "The search is not finished");
    assert_eq!(found["hasMore"], true);
    assert!(mirror.requests.lock().len() <= 22);
    me.fails(WAIT, order("1"), "NOT_PAID", "It is not known whether")
        .await;
    assert!(mirror.requests.lock().len() <= 124);
}

#[tokio::test]
async fn a_payment_settles_one_order_whoever_asks() {
    let sandbox = Sandbox::ephemeral();
    let store = memory_store(&sandbox);
    let shop = |name: &str| Agent::on(sandbox.clone(), |it| it.store(store.clone()).agent(name));
    let (till, other) = (shop("till"), shop("other"));
    let alice = till.acting_as(ALICE);
    let first = send(&alice, ME, 6, None, "rent").await;

    let preview = Call::new(WAIT, order("preview").to_string()).dry_run(true);
    assert!(till.kit.run(preview).await.is_success());
    let paid = till.ok(WAIT, order("A")).await;
    assert_eq!(
        json!([
            paid["transactionId"],
            paid["amount"],
            paid["from"],
            paid["alreadyCounted"]
        ]),
        json!([first, "6", ALICE, false])
    );
    for params in [order("B"), rent(json!({})), order("null")] {
        other
            .fails(WAIT, params, "NOT_PAID", "counted for order \"A\"")
            .await;
    }
    let more = rent(json!({ "orderId": "A", "minAmount": 7 }));
    other
        .fails(WAIT, more, "IDEMPOTENCY_CONFLICT", "only 6 HBAR")
        .await;

    // With no order named, a payment is given once, with the name by which to ask again.
    let second = send(&alice, ME, 5, None, "rent").await;
    let unnamed = other.ok(WAIT, rent(json!({}))).await;
    other
        .fails(WAIT, rent(json!({})), "NOT_PAID", &second)
        .await;
    sandbox.advance_clock(Duration::from_secs(86_400)).unwrap();
    for (id, payment) in [("A", first), (unnamed["orderId"].as_str().unwrap(), second)] {
        let again = other.ok(WAIT, order(id)).await;
        assert_eq!(
            json!([again["transactionId"], again["alreadyCounted"]]),
            json!([payment, true])
        );
    }
}

#[tokio::test(start_paused = true)]
async fn orders_that_race_share_no_payment_and_none_takes_two() {
    let harness = Harness::new();
    let alice = Agent::on(harness.sandbox.clone(), |it| it).acting_as(ALICE);
    let kit = || {
        harness
            .builder()
            .plugin(plugins::explorer_plugin())
            .build()
            .unwrap()
    };
    for _ in 0..3 {
        send(&alice, ME, 5, None, "rent").await;
    }
    // Every call has looked before any has written.
    *harness.store.search_lag.lock() = Some(Duration::from_secs(1));
    let orders = ["A", "A", "B", "A", "C", "D", "B"];
    let results =
        join_all(orders.map(|id| async move { kit().call(WAIT, &order(id)).await })).await;
    let paid = results.iter().filter(|it| it.is_success());
    let mut pairs: Vec<_> = paid
        .clone()
        .map(|it| (it.text("transactionId"), it.text("orderId")))
        .collect();
    pairs.sort();
    pairs.dedup();
    let mut orders: Vec<_> = pairs.iter().map(|it| it.1).collect();
    orders.sort();
    orders.dedup();
    assert_eq!((pairs.len(), orders.len()), (3, 3), "{pairs:?}");
    assert_eq!(
        paid.filter(|it| it.raw()["alreadyCounted"] == false)
            .count(),
        3
    );
}

#[tokio::test]
async fn a_claim_outlasts_sealing() {
    let harness = Harness::new();
    let alice = Agent::on(harness.sandbox.clone(), |it| it).acting_as(ALICE);
    let payment = send(&alice, ME, 5, None, "rent").await;
    let before = Agent::on(harness.sandbox.clone(), |it| {
        it.store(harness.store.clone())
    });
    before.ok(WAIT, order("A")).await;
    let sealed = Arc::new(harness.sealed().await);
    let after = before.with(|it| it.store(sealed));
    assert_eq!(after.ok(WAIT, order("A")).await["transactionId"], payment);
    after
        .fails(WAIT, order("B"), "NOT_PAID", "counted for order")
        .await;
}

#[tokio::test(start_paused = true)]
async fn it_waits_for_a_bounded_time_and_ends_with_its_toolkit() {
    let me = Agent::new();
    let alice = me.acting_as(ALICE);
    let patient = |id: &str| rent(json!({ "orderId": id, "timeoutSeconds": null }));
    let later = async {
        tokio::time::sleep(Duration::from_secs(10)).await;
        send(&alice, ME, 5, None, "rent").await
    };
    let (paid, payment) = tokio::join!(me.ok(WAIT, patient("A")), later);
    assert_eq!(paid["transactionId"], payment);
    me.fails(WAIT, patient("B"), "NOT_PAID", "not paid yet")
        .await;
    me.fails(
        WAIT,
        rent(json!({ "timeoutSeconds": 101 })),
        "INVALID_PARAMS",
        "at most 100",
    )
    .await;
    let closing = async {
        tokio::time::sleep(Duration::from_secs(3)).await;
        me.kit.shutdown().await;
    };
    tokio::join!(me.fails(WAIT, patient("B"), "CANCELLED", ""), closing);
}

#[tokio::test]
async fn what_only_looks_like_the_payment_does_not_count() {
    let me = Agent::new();
    let (alice, bob) = (me.acting_as(ALICE), me.acting_as(BOB));
    let (real, fake) = (
        alice.token("USD", 2, "100").await,
        bob.token("USD", 2, "100").await,
    );
    let in_tokens = || rent(json!({ "asset": real }));

    send(&alice, ME, 5, None, "rent").await;
    me.sandbox.advance_clock(Duration::from_secs(7200)).unwrap();
    send(&alice, ME, 9, None, "rent 2").await;
    send(&alice, ME, 9, None, "current").await;
    send(&alice, ME, 4, None, "rent").await;
    send(&alice, BOB, 9, None, "rent").await;
    send(&bob, ME, 9, Some(&fake), "rent").await;
    let too_much = json!({ "tokenId": real, "transfers": [{ "accountId": ME, "amount": 101 }], "transactionMemo": "rent" });
    assert!(
        !alice
            .kit
            .call("transfer_fungible_token_tool", &too_much)
            .await
            .is_success()
    );
    alice
        .ok(
            "approve_hbar_allowance_tool",
            json!({ "spenderAccountId": ME, "amount": 9 }),
        )
        .await;
    let drawn = json!({ "sourceAccountId": ALICE, "transfers": [{ "accountId": ME, "amount": 9 }], "transactionMemo": "rent" });
    me.ok("transfer_hbar_with_allowance_tool", drawn).await;
    me.ok(
        "update_account_tool",
        json!({ "maxAutomaticTokenAssociations": 1 }),
    )
    .await;
    let airdrop = json!({ "tokenId": real, "recipients": [{ "accountId": ME, "amount": 9 }], "transactionMemo": "rent" });
    alice.ok("airdrop_fungible_token_tool", airdrop).await;
    assert_eq!(
        me.ledger(&format!("accounts/{ME}/airdrops/pending"))["airdrops"][0]["amount"],
        900
    );

    me.fails(WAIT, order("A"), "NOT_PAID", "paid only 4 HBAR")
        .await;
    me.fails(
        WAIT,
        in_tokens(),
        "NOT_PAID",
        "paid your account nothing in",
    )
    .await;
    let early = |from: &str| rent(json!({ "startTime": "2001-01-01", "from": from }));
    me.fails(
        WAIT,
        early(BOB),
        "NOT_PAID",
        "less than minAmount came from",
    )
    .await;
    assert_eq!(me.ok(WAIT, early(ALICE)).await["amount"], "5");
}

#[tokio::test]
async fn the_amount_is_without_rewards_and_fee_income() {
    let mut rewarded = row(
        1_900_000_001,
        "rent",
        &[(ALICE, -HBAR), ("0.0.800", -9 * HBAR), (ME, 10 * HBAR)],
    );
    rewarded["staking_reward_transfers"] = json!([{ "account": ME, "amount": 9 * HBAR }]);
    let mut collected = row(1_900_000_002, "rent", &[(ALICE, -8 * HBAR), (ME, 8 * HBAR)]);
    let mut failed = row(1_900_000_003, "rent", &[(ALICE, -8 * HBAR), (ME, 8 * HBAR)]);
    failed["result"] = "INVALID_SIGNATURE".into();
    let list = json!({ "transactions": [rewarded, collected, failed] });
    collected["assessed_custom_fees"] =
        json!([{ "amount": 6 * HBAR, "collector_account_id": ME, "token_id": null }]);
    let mirror =
        Scripted::new(
            move |path, _, _| match path.strip_prefix("/api/v1/transactions")? {
                "" => Some(list.clone()),
                _ => Some(json!({ "transactions": [collected] })),
            },
        );
    let result = Agent::reading(&mirror, ME)
        .fails(WAIT, order("A"), "NOT_PAID", "")
        .await;
    let passed_over = result.raw()["details"]["passedOver"].as_array().unwrap();
    assert_eq!(column(passed_over, "amount"), json!(["1", "2"]));
}
