//! Budgets with `each = "recipient"`.

use hedera_agent_kit::PrivateKey;
use hedera_agent_kit::jiff::SignedDuration;
use serde_json::{Value, json};

use super::world::*;
use crate::support::{HBAR, failed, mirror, received, tinybars};

const NEW: &str = "0x00112233445566778899aabbccddeeff00112233";

fn each(limits: Value) -> Value {
    json!({ "type": "budget", "each": "recipient", "limits": limits, "per": "24h" })
}

fn hundred() -> Value {
    each(json!({ "HBAR": "100" }))
}

fn account_of(world: &World, alias: &str) -> String {
    let account = mirror(&world.sandbox, &format!("accounts/{alias}"));
    account["account"].as_str().unwrap().to_owned()
}

#[tokio::test]
async fn each_payee_gets_exactly_the_limit_with_what_was_paid_before_the_policy() {
    let world = World::new();
    passes(&world.kit(json!([])), PAY, pay_to(BOB, 60)).await;
    let kit = world.kit(hundred());
    passes(&kit, PAY, pay_to(&world.evm_address(BOB), 40)).await;
    passes(&kit, PAY, pay_to(CAROL, 100)).await;
    let rows = [BOB, DAVE, CAROL].map(|it| json!({ "accountId": it, "amount": "0.00000001" }));
    let refusal = world.blocks(&kit, PAY, json!({ "transfers": rows })).await;
    says(
        &refusal,
        "0.0.1003 has 0 left, and this call gives 0.00000001; 0.0.1004 has 0 left",
    );
    assert_eq!(refusal["details"]["recipientCount"], 2);
    assert!(refusal["details"]["retryAt"].is_string());
    assert_eq!(
        [BOB, CAROL, DAVE].map(|it| received(&world.sandbox, it) / HBAR),
        [100, 100, 0]
    );

    let budget = json!(kit.budgets().await.unwrap()[0]);
    assert_eq!(
        (&budget["remaining"], &budget["recipientCount"]),
        (&json!("100"), &json!(2))
    );
    assert_eq!(budget["recipients"][0]["spent"], "100");
    world.wait(SignedDuration::from_hours(25));
    passes(&kit, PAY, pay_to(BOB, 100)).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn calls_at_once_cannot_pass_it_together() {
    let world = World::new();
    assert_eq!(
        successes(&world.kit(hundred()), 12, PAY, pay_to(BOB, 25)).await,
        4
    );
    assert_eq!(received(&world.sandbox, BOB), 100 * HBAR);
}

#[tokio::test]
async fn an_alias_or_key_and_the_account_that_it_became_are_one_payee() {
    let world = World::new();
    let kit = world.kit(hundred());
    passes(&kit, PAY, pay_to(NEW, 70)).await;
    let by_address = account_of(&world, NEW);
    let key = hedera_agent_kit::Signer::public_key(&PrivateKey::generate(false));
    passes(&kit, PAY, pay_to(&format!("0.0.{key}"), 70)).await;
    let by_key = kit
        .context()
        .existing_account(format!("0.0.{key}").parse().unwrap())
        .await;
    let key = hedera_agent_kit::Signer::public_key(&PrivateKey::generate(true));
    let create = |hbar| json!({ "publicKey": key.to_string(), "initialBalance": hbar });
    world.blocks(&kit, "create_account_tool", create(101)).await;
    let created = text(
        &passes(&kit, "create_account_tool", create(70)).await,
        "accountId",
    );

    for account in [by_address.clone(), by_key.unwrap().to_string(), created] {
        says(
            &world.blocks(&kit, PAY, pay_to(&account, 31)).await,
            "has 30 left",
        );
        passes(&kit, PAY, pay_to(&account, 30)).await;
        assert_eq!(tinybars(&world.sandbox, &account), 100 * HBAR);
    }
    world.blocks(&kit, PAY, pay_to(NEW, 1)).await;
    let listed = kit.budgets().await.unwrap().remove(0).recipients.unwrap();
    assert!(
        listed
            .iter()
            .any(|it| it.recipient == by_address && it.remaining.is_zero())
    );
}

#[tokio::test]
async fn an_account_that_a_payment_under_way_may_create_is_not_paid_by_number() {
    let world = World::new();
    let before = tinybars(&world.sandbox, ME);
    failed(
        world.kit(hundred()).call(PAY, pay_to("0.0.9999", 1)).await,
        "NOT_FOUND",
    );
    assert_eq!(tinybars(&world.sandbox, ME), before);
}

#[tokio::test]
async fn allowances_schedules_airdrops_and_erc20_count_against_their_payee() {
    let world = World::new();
    let (token, erc20) = (world.token().await, world.erc20().await);
    let kit = world.kit(each(json!({ "HBAR": "100", &token: "100", &erc20: "100" })));

    let allowance = json!({ "spenderAccountId": BOB, "amount": 40 });
    passes(&kit, "approve_hbar_allowance_tool", allowance).await;
    let invoice = world.invoice(40, json!({})).await;
    passes(&kit, SIGN, json!({ "scheduleId": invoice })).await;
    says(
        &world.blocks(&kit, PAY, pay_to(BOB, 21)).await,
        "has 20 left",
    );

    let airdrop = json!({ "tokenId": token, "recipients": [{ "accountId": BOB, "amount": 90 }] });
    passes(&kit, "airdrop_fungible_token_tool", airdrop).await;
    says(
        &world.blocks(&kit, SEND, send(&token, BOB, 11)).await,
        "has 10 left",
    );

    let transfer =
        |to: &str, amount| json!({ "contractId": erc20, "recipientAddress": to, "amount": amount });
    passes(
        &kit,
        "transfer_erc20_tool",
        transfer(&world.evm_address(BOB), 70),
    )
    .await;
    says(
        &world
            .blocks(&kit, "transfer_erc20_tool", transfer(BOB, 31))
            .await,
        "has 30 left",
    );
    passes(&kit, "transfer_erc20_tool", transfer(CAROL, 100)).await;
    passes(
        &kit,
        "burn_token_tool",
        json!({ "tokenId": token, "amount": 500 }),
    )
    .await;
}

#[tokio::test]
async fn a_custom_fee_counts_against_its_collector() {
    let world = World::new();
    let (topic, kit) = (world.paid_topic(60 * HBAR).await, world.kit(hundred()));
    let before = tinybars(&world.sandbox, DAVE);
    passes(&kit, POST, json!({ "topicId": topic, "message": "a" })).await;
    world
        .blocks(&kit, POST, json!({ "topicId": topic, "message": "b" }))
        .await;
    says(
        &world.blocks(&kit, PAY, pay_to(DAVE, 41)).await,
        "has 40 left",
    );
    assert_eq!(tinybars(&world.sandbox, DAVE) - before, 60 * HBAR);
}

#[tokio::test]
async fn a_payee_that_cannot_be_told_is_refused_or_counts_for_everyone() {
    use hedera_agent_kit::proto::{self, key::Key, transaction_body::Data};
    let world = World::new();
    let keys = [BOB, CAROL].map(|it| world.key(it).into()).to_vec();
    let shared = raw(Data::CryptoCreateAccount(
        proto::CryptoCreateTransactionBody {
            key: Some(proto::Key {
                key: Some(Key::KeyList(proto::KeyList { keys })),
            }),
            initial_balance: 30 * HBAR.unsigned_abs(),
            auto_renew_period: Some(proto::Duration { seconds: 7_776_000 }),
            ..Default::default()
        },
    ));
    let kit = world.kit(hundred());
    says(
        &world.blocks(&kit, RAW, shared.clone()).await,
        "cannot tell who would receive",
    );
    passes(&world.kit(json!([])), RAW, shared).await;
    says(
        &world.blocks(&kit, PAY, pay_to(DAVE, 71)).await,
        "has 70 left",
    );
}

#[tokio::test]
async fn what_a_human_approves_does_not_use_up_a_payees_share() {
    let world = World::new();
    let mut policy = hundred();
    (policy["counts"], policy["action"]) = ("unapproved".into(), "ask".into());
    let kit = world.kit(policy);
    passes(&kit, PAY, pay_to(BOB, 60)).await;
    passes(&kit, PAY, pay_to(CAROL, 60)).await;
    let asked = kit.call(PAY, pay_to(BOB, 50)).await;
    assert!(
        asked.human_message().contains("50 HBAR to 0.0.1003")
            && !asked.human_message().contains("left")
    );
    let approval = text(&asked, "approvalId");
    assert!(
        kit.approve(&approval, "owner")
            .await
            .unwrap()
            .unwrap()
            .is_success()
    );
    passes(&kit, PAY, pay_to(BOB, 40)).await;
    assert_eq!(
        kit.call(PAY, pay_to(BOB, 1)).await.status(),
        hedera_agent_kit::Status::PendingApproval
    );
    assert_eq!(received(&world.sandbox, BOB), 150 * HBAR);
}

#[tokio::test]
async fn refusals_and_lists_of_many_payees_are_bounded() {
    let world = World::new();
    let kit = world.kit(each(json!({ "HBAR": "1" })));
    let row = |n: u32| json!({ "accountId": format!("0x{:040x}", u128::MAX - u128::from(n)), "amount": 1 });
    let payroll = json!({ "transfers": Vec::from_iter((0..55).map(row)) });
    passes(&kit, "bulk_transfer_tool", payroll.clone()).await;
    let refusal = world.blocks(&kit, "bulk_transfer_tool", payroll).await;
    says(&refusal, "over the limit for 45 more");
    assert_eq!(
        refusal["details"]["recipients"].as_array().unwrap().len(),
        10
    );
    let limits = passes(&kit, "get_limits_tool", json!({})).await;
    let budget = &limits.raw()["budgets"][0];
    assert_eq!(budget["recipients"].as_array().unwrap().len(), 20);
    assert_eq!(budget["recipientCount"], 55);
}

#[tokio::test]
async fn a_new_account_under_a_payees_key_counts_with_what_their_id_was_paid() {
    let world = World::new();
    let kit = world.kit(hundred());
    passes(&kit, PAY, pay_to(BOB, 100)).await;
    let key = &mirror(&world.sandbox, &format!("accounts/{BOB}"))["key"]["key"];
    let create = json!({ "publicKey": key, "initialBalance": 1 });
    world.blocks(&kit, "create_account_tool", create).await;
}
