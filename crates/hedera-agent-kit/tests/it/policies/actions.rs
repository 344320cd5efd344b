//! Every type of policy under `block`, `ask` and `log`.

use hedera_agent_kit::Status;
use hedera_agent_kit::jiff::civil::Weekday;
use hedera_agent_kit::policies::PolicyConfig;
use serde_json::{Value, json};

use super::reported::audit;
use super::world::*;
use crate::support::{pay, tinybars};

/// A policy of this type, and a call that it objects to.
async fn objection(kind: &str, world: &World) -> (Value, &'static str, Value) {
    let two = json!({ "transfers": [{ "accountId": BOB, "amount": 1 }, { "accountId": CAROL, "amount": 1 }] });
    match kind {
        "reject_tools" => (json!({ "tools": ["transfer_hbar"] }), PAY, pay(1)),
        "max_recipients" => (json!({ "max": 1 }), PAY, two),
        "max_amount" => (json!({ "limits": { "HBAR": 1 } }), PAY, two),
        "budget" => (json!({ "limits": { "HBAR": 1 }, "per": "day" }), PAY, two),
        "max_mint" => (
            json!({ "limits": { "*": 1 } }),
            "mint_fungible_token_tool",
            json!({ "tokenId": world.token().await, "amount": 2 }),
        ),
        "admin_acts" => (
            json!({}),
            "update_account_tool",
            json!({ "accountMemo": "hi" }),
        ),
        "max_fee" => (json!({ "max": "0.01" }), "create_topic_tool", json!({})),
        "allow_recipients" => (json!({ "accounts": [BOB] }), PAY, two),
        "new_payees" => (json!({ "accounts": [BOB] }), PAY, two),
        "block_recipients" => (json!({ "accounts": [CAROL] }), PAY, two),
        "allow_contracts" => (
            json!({ "contracts": [] }),
            "create_erc20_tool",
            json!({ "tokenName": "G", "tokenSymbol": "G" }),
        ),
        "allow_topics" => (
            json!({ "topics": [] }),
            POST,
            json!({ "topicId": world.topic().await, "message": "hi" }),
        ),
        "rate_limit" => {
            passes(&world.kit(json!([])), PAY, pay(2)).await;
            (json!({ "max": 1, "per": "1h" }), PAY, pay(1))
        }
        "business_hours" => {
            world.go_to(Weekday::Sunday, 12, 0);
            (json!({}), PAY, pay(1))
        }
        other => panic!("{other} has no case"),
    }
}

#[tokio::test]
async fn every_policy_blocks_asks_or_logs() {
    for kind in PolicyConfig::TYPES {
        let world = World::new();
        let (mut policy, tool, params) = objection(kind, &world).await;
        policy["type"] = (*kind).into();
        policy["name"] = "mine".into();

        // One that blocked new payees would be allow_recipients.
        if *kind != "new_payees" {
            let refusal = world
                .blocks(&world.kit(policy.clone()), tool, params.clone())
                .await;
            assert_eq!(refusal["policyName"], "mine");
            says(&refusal, "\"mine\"");
            if *kind != "reject_tools" {
                assert!(
                    refusal["details"]["limit"].is_string()
                        && refusal["details"]["actual"].is_string(),
                    "{refusal}"
                );
            }
        }

        policy["action"] = "log".into();
        let kit = world.kit(policy.clone());
        passes(&kit, tool, params.clone()).await;
        let (_, entry) = audit(&kit).await.pop().unwrap();
        assert_eq!(entry["verdicts"][0]["verdict"], "log", "{kind}: {entry}");

        policy["action"] = "ask".into();
        let (kit, before) = (world.kit(policy), tinybars(&world.sandbox, ME));
        let pending = kit.call(tool, params).await;
        assert_eq!(
            pending.status(),
            Status::PendingApproval,
            "{kind}: {}",
            pending.to_json()
        );
        assert_eq!(tinybars(&world.sandbox, ME), before);
        let approved = kit
            .approve(&text(&pending, "approvalId"), "owner")
            .await
            .unwrap()
            .unwrap();
        assert!(approved.is_success(), "{kind}: {}", approved.to_json());
    }
}

#[tokio::test]
async fn the_first_block_wins_and_an_ask_does_not_stop_a_later_one() {
    let world = World::new();
    let cap = |name, hbar, action| json!({ "type": "max_amount", "name": name, "limits": { "HBAR": hbar }, "action": action });
    let kit = world.kit(json!([
        cap("review", 1, "ask"),
        cap("first", 20, "block"),
        cap("second", 10, "block")
    ]));
    assert_eq!(
        world.blocks(&kit, PAY, pay(30)).await["policyName"],
        "first"
    );
    assert_eq!(
        world.blocks(&kit, PAY, pay(15)).await["policyName"],
        "second"
    );
    assert_eq!(preview(&kit, PAY, pay(5)).await["decision"], "ask");
}

#[tokio::test]
async fn queries_pass_every_policy_on_transactions() {
    let world = World::new();
    world.go_to(Weekday::Sunday, 12, 0);
    let kit = world.kit(json!([
        { "type": "max_amount", "limits": {} },
        { "type": "budget", "limits": { "HBAR": 0 }, "per": "day" },
        { "type": "max_fee", "max": 0 },
        { "type": "allow_recipients", "accounts": [] },
        { "type": "rate_limit", "max": 1, "per": "day" },
        { "type": "business_hours" },
    ]));
    for _ in 0..2 {
        passes(&kit, "get_hbar_balance_query_tool", json!({})).await;
    }
}
