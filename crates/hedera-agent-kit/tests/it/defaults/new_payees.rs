//! A stranger gets nothing until the owner has approved a payment to them.

use hedera_agent_kit::jiff::SignedDuration;
use hedera_agent_kit::policies::{NewPayeesPolicy, PolicyConfig};
use hedera_agent_kit::{Decision, PrivateKey, Signer, Toolkit};
use serde_json::{Value, json};

use super::{DEFAULT_FILE, approve, under, waits};
use crate::policies::world::*;
use crate::support::{HBAR, mirror, received, succeeded, tinybars};

const NO_ACCOUNT: &str = "0x00000000000000000000000000000000deadbeef";

fn asking() -> Value {
    json!({ "type": "new_payees", "action": "ask" })
}

async fn introduce(world: &World, kit: &Toolkit, tool: &str, params: Value) {
    succeeded(approve(kit, &waits(world, kit, tool, params).await).await);
}

#[tokio::test]
async fn only_the_first_payment_to_each_payee_waits() {
    let world = World::new();
    let kit = under(&world, DEFAULT_FILE);
    let waiting = waits(&world, &kit, PAY, pay_to(BOB, "0.01")).await;
    assert!(
        waiting
            .to_json()
            .to_string()
            .contains("0.0.1003 is a new payee")
    );
    waits(&world, &kit, PAY, pay_to(BOB, 2)).await;
    succeeded(approve(&kit, &waiting).await);

    world.wait(SignedDuration::from_hours(24 * 400));
    let restarted = under(&world, DEFAULT_FILE);
    passes(&restarted, PAY, pay_to(BOB, 3)).await;
    waits(&world, &restarted, PAY, pay_to(BOB, 60)).await;
    let both = json!({ "transfers": [{ "accountId": BOB, "amount": 1 }, { "accountId": CAROL, "amount": 1 }] });
    let waiting = waits(&world, &restarted, PAY, both).await;
    assert!(
        waiting
            .to_json()
            .to_string()
            .contains("0.0.1004 is a new payee")
    );
    assert_eq!(
        [BOB, CAROL].map(|it| received(&world.sandbox, it)),
        [3 * HBAR + HBAR / 100, 0]
    );
}

#[tokio::test]
async fn every_way_of_giving_to_a_stranger_waits() {
    let world = World::new();
    let (token, topic) = (world.token().await, world.paid_topic(1000).await);
    let invoice = world.invoice(1, json!({})).await;
    let kit = world.kit(asking());
    let key = world.key(BOB).to_string();
    let mut scheduled = pay_to(BOB, 1);
    scheduled["schedulingParams"] = json!({ "isScheduled": true });
    for (tool, params) in [
        (PAY, pay_to(&world.evm_address(BOB), 1)),
        (PAY, pay_to(NO_ACCOUNT, 1)),
        (PAY, scheduled),
        (SEND, send(&token, BOB, 1)),
        (SIGN, json!({ "scheduleId": invoice })),
        (POST, json!({ "topicId": topic, "message": "hi" })),
        (
            "approve_hbar_allowance_tool",
            json!({ "spenderAccountId": BOB, "amount": 1 }),
        ),
        (
            "airdrop_fungible_token_tool",
            json!({ "tokenId": token, "recipients": [{ "accountId": BOB, "amount": 1 }] }),
        ),
        (
            "create_account_tool",
            json!({ "publicKey": key, "initialBalance": 1 }),
        ),
        (
            "call_contract_tool",
            json!({ "contractId": world.erc20().await, "function": "anything()" }),
        ),
    ] {
        waits(&world, &kit, tool, params).await;
    }
    passes(&kit, "create_account_tool", json!({ "initialBalance": 1 })).await;
    passes(&kit, "create_topic_tool", json!({})).await;
}

#[tokio::test]
async fn nothing_but_an_approved_payment_that_took_effect_makes_a_payee_known() {
    let world = World::new();
    let kit = world.kit(asking());
    let is_still_new = async |payee| waits(&world, &kit, PAY, pay_to(payee, 7)).await;

    // Paid under other rules, approved for another reason, or only logged.
    passes(&world.kit(json!([])), PAY, pay_to(BOB, 1)).await;
    let large = json!({ "type": "max_amount", "limits": { "HBAR": 1 }, "action": "ask" });
    introduce(&world, &world.kit(large), PAY, pay_to(BOB, 2)).await;
    let logging = world.kit(json!({ "type": "new_payees", "action": "log" }));
    passes(&logging, PAY, pay_to(BOB, 3)).await;
    // The payee pays us.
    world.run_as(BOB, PAY, pay_to(ME, 1)).await;
    let denied = text(&is_still_new(BOB).await, "approvalId");
    kit.decide(&denied, Decision::Deny, "owner").await.unwrap();
    waits(&world, &kit, PAY, pay_to(BOB, 8)).await;

    // Approved, and failed on the ledger.
    let too_much = waits(&world, &kit, PAY, pay_to(CAROL, 200_000_000)).await;
    assert!(!approve(&kit, &too_much).await.is_success());
    is_still_new(CAROL).await;

    // Given a key and no value.
    let key = PrivateKey::generate(true).public_key();
    let topic = json!({ "submitKey": key.to_string() });
    introduce(&world, &kit, "create_topic_tool", topic).await;
    is_still_new(&key.to_evm_address().unwrap().to_string()).await;
    assert_eq!(received(&world.sandbox, CAROL), 0);
}

#[tokio::test]
async fn an_account_is_known_by_its_address_and_not_by_its_key() {
    let world = World::new();
    let kit = world.kit(asking());
    let key = PrivateKey::generate(true).public_key();
    let address = key.to_evm_address().unwrap().to_string();
    introduce(&world, &kit, PAY, pay_to(&address, 1)).await;
    let account = mirror(&world.sandbox, &format!("accounts/{address}"));
    let account = account["account"].as_str().unwrap();
    passes(&kit, PAY, pay_to(account, 2)).await;
    passes(&kit, PAY, pay_to(&address, 3)).await;
    assert_eq!(tinybars(&world.sandbox, account), 6 * HBAR);

    let under_that_key = json!({ "publicKey": key.to_string() });
    let other = world.run_as(DAVE, "create_account_tool", under_that_key);
    let other = text(&other.await, "accountId");
    waits(&world, &kit, PAY, pay_to(&other, 1)).await;
}

#[tokio::test]
async fn an_initial_balance_introduces_its_key_and_an_opaque_call_nobody() {
    let world = World::new();
    let kit = world.kit(asking());
    let key = world.key(BOB).to_string();
    let funded = |hbar: u32| json!({ "publicKey": key, "initialBalance": hbar });
    introduce(&world, &kit, "create_account_tool", funded(1)).await;
    let second = passes(&kit, "create_account_tool", funded(2)).await;
    assert_eq!(
        tinybars(&world.sandbox, &text(&second, "accountId")),
        2 * HBAR
    );

    let call =
        json!({ "contractId": world.erc20().await, "function": "anything()", "payableAmount": 1 });
    let waiting = waits(&world, &kit, "call_contract_tool", call).await;
    assert!(
        waiting
            .human_message()
            .contains("cannot tell who would be paid")
    );
}

#[tokio::test]
async fn one_approval_of_a_list_introduces_all_of_it() {
    let world = World::new();
    let kit = world.kit(asking());
    let payees: Vec<_> = (1003..1012)
        .chain(1014..1020)
        .map(|it| format!("0.0.{it}"))
        .collect();
    let list = |hbar: u32| {
        let row = |it| json!({ "accountId": it, "amount": hbar });
        json!({ "transfers": payees.iter().map(row).collect::<Value>() })
    };
    let waiting = waits(&world, &kit, "bulk_transfer_tool", list(1)).await;
    let said = waiting.to_json().to_string();
    assert!(said.contains("15 payees are new") && said.contains("and 5 more"));
    succeeded(approve(&kit, &waiting).await);
    passes(&kit, "bulk_transfer_tool", list(2)).await;
    for payee in &payees {
        assert_eq!(received(&world.sandbox, payee), 3 * HBAR);
    }
}

#[tokio::test]
async fn contacts_and_listed_accounts_are_known_only_while_they_are_listed() {
    let world = World::new();
    let file = DEFAULT_FILE.replace("# [contacts]\n# ana", "[contacts]\nana");
    let kit = under(&world, &file);
    passes(&kit, PAY, pay_to("ana", 5)).await;
    introduce(&world, &kit, PAY, pay_to("ana", 60)).await;
    waits(&world, &under(&world, DEFAULT_FILE), PAY, pay_to(BOB, 1)).await;

    let policy = NewPayeesPolicy::knowing([world.evm_address(CAROL)]).unwrap();
    let kit = world.builder(&json!([])).policy(policy).build().unwrap();
    passes(&kit, PAY, pay_to(CAROL, 1)).await;
    waits(&world, &kit, PAY, pay_to(DAVE, 1)).await;
    assert_eq!(
        [BOB, CAROL, DAVE].map(|it| received(&world.sandbox, it)),
        [65 * HBAR, HBAR, 0]
    );
}

#[test]
fn a_table_that_would_never_ask_is_refused() {
    let table: PolicyConfig = serde_json::from_value(json!({ "type": "new_payees" })).unwrap();
    let error = table.build().err().unwrap();
    assert!(error.message().contains("add action = \"ask\""));
}
