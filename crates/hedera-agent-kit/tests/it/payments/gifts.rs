//! Repeats of calls that give something away by other means than a transfer. No policy is set, so
//! none has the kit look anything up.

use serde_json::Value;

use super::*;
use crate::support::{mirror, pay, tinybars};

fn bare_kit(net: &Harness) -> Toolkit {
    net.builder()
        .plugins(plugins::all_plugins())
        .build()
        .unwrap()
}

/// The toolkit of 0.0.1004.
fn stranger(net: &Harness) -> Toolkit {
    let account: EntityId = "0.0.1004".parse().unwrap();
    let key = sandbox::key_of(&net.sandbox, account).unwrap();
    let builder = Toolkit::builder(net.network()).operator(account, key);
    builder.plugins(plugins::all_plugins()).build().unwrap()
}

fn scheduled(mut params: Value, scheduling: Value) -> Value {
    params["schedulingParams"] = scheduling;
    params["schedulingParams"]["isScheduled"] = true.into();
    params
}

#[tokio::test(start_paused = true)]
async fn signing_a_schedule_and_paying_directly_are_one_payment() {
    for signs_first in [true, false] {
        let net = Harness::new();
        let (kit, mut asked) = (bare_kit(&net), scheduled(pay(5), json!({})));
        asked["sourceAccountId"] = "0.0.1002".into();
        let made = succeeded(stranger(&net).call("transfer_hbar", asked).await);
        let sign = json!({ "scheduleId": made.raw()["scheduleId"] });
        let mut calls = [
            ("sign_schedule_transaction", sign),
            ("transfer_hbar", pay(5)),
        ];
        calls.rotate_left(usize::from(!signs_first));
        let [first, second] = calls;
        succeeded(kit.call(first.0, first.1).await);
        failed(kit.call(second.0, second.1).await, "ALREADY_PAID");
        assert_eq!(net.paid(), 5);
    }
}

#[tokio::test(start_paused = true)]
async fn the_key_of_a_deleted_schedule_does_not_answer_for_a_direct_payment() {
    let net = Harness::new();
    let (kit, mut direct) = (bare_kit(&net), pay(5));
    direct["idempotencyKey"] = "invoice 1".into();
    let pending = json!({ "adminKey": "true", "payerAccountId": "0.0.1004" });
    let made = succeeded(
        kit.call("transfer_hbar", scheduled(direct.clone(), pending))
            .await,
    );
    let schedule = json!({ "scheduleId": made.raw()["scheduleId"] });
    succeeded(kit.call("schedule_delete", schedule).await);
    failed(
        kit.call("transfer_hbar", direct).await,
        "IDEMPOTENCY_CONFLICT",
    );
    assert_eq!(net.paid(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_funded_account_or_contract_is_made_once_whatever_its_settings() {
    let key = |account| mirror(&Harness::new().sandbox, account)["key"]["key"].clone();
    let (a, b) = (key("accounts/0.0.1003"), key("accounts/0.0.1004"));
    let large = "00".repeat(6000);
    for (tool, first, second) in [
        (
            "create_account",
            json!({}),
            json!({ "maxAutomaticTokenAssociations": 0 }),
        ),
        (
            "create_multisig_account",
            json!({ "publicKeys": [a, b], "threshold": 2 }),
            json!({ "publicKeys": [b, a], "threshold": 2 }),
        ),
        (
            "deploy_contract",
            json!({ "bytecode": large }),
            json!({ "bytecode": large, "gas": 4_000_000 }),
        ),
    ] {
        let net = Harness::new();
        let (kit, before) = (bare_kit(&net), tinybars(&net.sandbox, "0.0.1002"));
        let funded = |mut params: Value| {
            params["initialBalance"] = 1000.into();
            kit.call(tool, params)
        };
        succeeded(funded(first).await);
        failed(funded(second).await, "ALREADY_PAID");
        assert_eq!(
            (before - tinybars(&net.sandbox, "0.0.1002")) / (1000 * HBAR),
            1
        );
    }
}

#[tokio::test(start_paused = true)]
async fn an_allowance_is_granted_again_only_once_it_has_been_set_otherwise() {
    let net = Harness::new();
    let kit = bare_kit(&net);
    let approve = |spender: &str, hbar: u32, memo: &str| {
        let params =
            json!({ "spenderAccountId": spender, "amount": hbar, "transactionMemo": memo });
        kit.call("approve_hbar_allowance", params)
    };
    succeeded(approve("0.0.1004", 5, "a").await);
    succeeded(approve("0.0.1004", 5, "b").await);
    succeeded(approve("0.0.1005", 1, "").await);
    succeeded(approve("0.0.1005", 0, "").await);
    let mut spend = pay(5);
    spend["sourceAccountId"] = "0.0.1002".into();
    succeeded(
        stranger(&net)
            .call("transfer_hbar_with_allowance", spend)
            .await,
    );
    failed(approve("0.0.1004", 5, "a").await, "ALREADY_PAID");
    let left = mirror(&net.sandbox, "accounts/0.0.1002/allowances/crypto");
    assert_eq!(left["allowances"][0]["amount"].as_i64().unwrap_or(0), 0);
}

#[tokio::test(start_paused = true)]
async fn an_erc20_allowance_is_revoked_each_time_and_increased_once() {
    let net = Harness::new();
    let kit = bare_kit(&net);
    let coin = json!({ "tokenName": "Coin", "tokenSymbol": "C", "initialSupply": 100 });
    let token = succeeded(kit.call("create_erc20", coin).await).raw()["contractId"].clone();
    for amount in [5, 0, 5, 0] {
        let params = json!({ "contractId": token, "spenderAddress": "0.0.1003", "amount": amount });
        assert!(!succeeded(kit.call("approve_erc20", params).await).is_replay());
    }

    let stub = json!({ "bytecode": "6460206000f36000526005601bf3" });
    let stub = succeeded(kit.call("deploy_contract", stub).await).raw()["contractId"].clone();
    let increase = |by: &str| {
        let function = "increaseAllowance(address,uint256)";
        kit.call(
            "call_contract",
            json!({ "contractId": stub, "function": function, "args": ["0.0.1003", by] }),
        )
    };
    succeeded(increase("5").await);
    succeeded(increase("3").await);
    failed(increase("5").await, "ALREADY_PAID");
    let calls = "transactions?account.id=0.0.1002&transactiontype=CONTRACTCALL";
    let calls = mirror(&net.sandbox, calls)["transactions"].clone();
    assert_eq!(calls.as_array().unwrap().len(), 1 + 4 + 2);
}

#[tokio::test(start_paused = true)]
async fn a_schedule_that_the_mirror_does_not_show_is_not_signed_blind() {
    let net = Harness::new();
    let (kit, mut asked) = (bare_kit(&net), scheduled(pay(5), json!({})));
    asked["sourceAccountId"] = "0.0.1002".into();
    succeeded(kit.call("transfer_hbar", pay(5)).await);
    net.sandbox
        .set_mirror_lag(Duration::from_secs(600))
        .unwrap();
    let made = succeeded(stranger(&net).call("transfer_hbar", asked).await);
    let sign = json!({ "scheduleId": made.raw()["scheduleId"] });
    failed(
        kit.call("sign_schedule_transaction", sign).await,
        "INVALID_SCHEDULE_ID",
    );
    net.wait(601);
    assert_eq!(net.paid(), 5);
}

#[tokio::test(start_paused = true)]
async fn an_nft_approval_is_revoked_whoever_has_had_it() {
    let net = Harness::new();
    let kit = bare_kit(&net);
    let art = json!({ "tokenName": "Art", "tokenSymbol": "A" });
    let token = succeeded(kit.call("create_erc721", art).await).raw()["contractId"].clone();
    succeeded(
        kit.call("mint_erc721", json!({ "contractId": token }))
            .await,
    );
    let (a, b) = ("0.0.1003", "0.0.1004");
    for (spender, revoke) in [(a, false), (a, true), (b, false), (b, true), (a, false)] {
        let params = json!({ "contractId": token, "tokenId": 0, "spenderAddress": spender, "revoke": revoke });
        assert!(!succeeded(kit.call("approve_erc721", params).await).is_replay());
    }
}

#[tokio::test(start_paused = true)]
async fn a_revocation_that_waits_in_a_schedule_does_not_renew_an_allowance() {
    let net = Harness::new();
    let kit = bare_kit(&net);
    let grant = |hbar| json!({ "spenderAccountId": "0.0.1004", "amount": hbar });
    succeeded(kit.call("approve_hbar_allowance", grant(5)).await);
    let at = (kit.context().now() + Duration::from_secs(900)).to_string();
    let later = scheduled(
        grant(0),
        json!({ "waitForExpiry": true, "expirationTime": at }),
    );
    succeeded(kit.call("approve_hbar_allowance", later).await);
    let mut spend = pay(5);
    spend["sourceAccountId"] = "0.0.1002".into();
    succeeded(
        stranger(&net)
            .call("transfer_hbar_with_allowance", spend)
            .await,
    );
    failed(
        kit.call("approve_hbar_allowance", grant(5)).await,
        "ALREADY_PAID",
    );
    assert_eq!(net.paid(), 5);
}

#[tokio::test(start_paused = true)]
async fn no_outage_of_the_mirror_lets_a_signature_pay_again() {
    for count in 1..=12 {
        let net = Harness::new();
        let (kit, mut asked) = (bare_kit(&net), scheduled(pay(5), json!({})));
        asked["sourceAccountId"] = "0.0.1002".into();
        succeeded(kit.call("transfer_hbar", pay(5)).await);
        let made = succeeded(stranger(&net).call("transfer_hbar", asked).await);
        let sign = json!({ "scheduleId": made.raw()["scheduleId"] });
        net.sandbox.inject(Fault::MirrorDown { count }).unwrap();
        assert!(
            !kit.call("sign_schedule_transaction", sign)
                .await
                .is_success()
        );
        net.heal();
        assert_eq!(net.paid(), 5, "{count}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_token_allowance_is_not_granted_again_by_a_contract_call() {
    let net = Harness::new();
    let kit = bare_kit(&net);
    let coin =
        json!({ "tokenName": "Coin", "tokenSymbol": "C", "initialSupply": 100, "decimals": 0 });
    let token = succeeded(kit.call("create_fungible_token", coin).await).raw()["tokenId"].clone();
    let grant = json!({ "spenderAccountId": "0.0.1004", "tokenApprovals": [{ "tokenId": token, "amount": 10 }] });
    succeeded(kit.call("approve_token_allowance", grant).await);
    let sent = net.sent.lock().len();
    let call = json!({ "contractId": token, "function": "approve(address,uint256)", "args": ["0.0.1004", "10"] });
    failed(kit.call("call_contract", call).await, "ALREADY_PAID");
    assert_eq!(net.sent.lock().len(), sent);
}
