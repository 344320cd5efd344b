//! What prompts and clients written for the official kit rely on.

use std::collections::BTreeSet;

use hedera_agent_kit::sandbox::{self, Sandbox};
use hedera_agent_kit::{AgentMode, ToolKind, ToolResult, Toolkit, plugins, tool_names};
use serde_json::{Value, json};

use super::user::{BOB, CAROL, ME, User, nft_to, pay};

/// Optional in the official schema, although the official tool fails without them.
const REQUIRED_HERE: [(&str, &str); 2] = [
    ("transfer_hbar_with_allowance_tool", "sourceAccountId"),
    ("get_token_info_query_tool", "tokenId"),
];

fn official() -> Vec<Value> {
    let file: Value = serde_json::from_str(include_str!("../../cases/tool-contract.json")).unwrap();
    file["tools"].as_array().unwrap().clone()
}

fn core() -> Toolkit {
    sandbox::toolkit(&Sandbox::ephemeral())
        .repeat_window(crate::support::NO_REPEAT_RULE)
        .plugins(plugins::all_core_plugins())
        .build()
        .unwrap()
}

fn names(list: &Value) -> BTreeSet<&str> {
    list.as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_str)
        .collect()
}

/// Whatever the official schema admits by name, ours does too.
fn assert_admits(ours: &Value, theirs: &Value, path: &str) {
    assert!(ours.is_object(), "{path} is missing");
    let is_number = |schema: &Value| schema["type"] == "number" || schema["type"] == "integer";
    let is_union = !theirs["type"].is_string();
    assert!(
        is_union || ours["type"] == theirs["type"] || (is_number(ours) && is_number(theirs)),
        "{path} has another type"
    );
    assert_eq!(ours["enum"], theirs["enum"], "{path}");
    for required in names(&ours["required"]).difference(&names(&theirs["required"])) {
        assert!(
            REQUIRED_HERE.contains(&(path, required)),
            "{path}.{required} is required only here"
        );
    }
    for (name, property) in theirs["properties"].as_object().into_iter().flatten() {
        assert_admits(
            &ours["properties"][name],
            property,
            &format!("{path}.{name}"),
        );
    }
    if let Some(items) = theirs.get("items") {
        assert_admits(&ours["items"], items, &format!("{path}[]"));
    }
}

#[test]
fn the_core_plugins_hold_the_44_official_tools_with_their_parameters() {
    let (kit, official) = (core(), official());
    assert_eq!((kit.tools().count(), official.len()), (44, 44));
    for theirs in &official {
        let method = theirs["method"].as_str().unwrap();
        let ours = kit.tool(method).unwrap();
        assert_eq!(
            (ours.spec.method.as_str(), &json!(ours.plugin)),
            (method, &theirs["plugin"])
        );
        assert_eq!(
            ours.spec.kind == ToolKind::Query,
            theirs["toolType"] == "query",
            "{method}"
        );
        assert_admits(&ours.schema, &theirs["parameters"], method);
    }
}

#[test]
fn every_parameter_is_described_and_every_tool_has_a_constant() {
    fn assert_described(schema: &Value, path: &str) {
        for (name, property) in schema["properties"].as_object().into_iter().flatten() {
            assert!(
                property["description"]
                    .as_str()
                    .is_some_and(|it| !it.is_empty()),
                "{path}.{name}"
            );
            assert_described(
                property.get("items").unwrap_or(property),
                &format!("{path}.{name}"),
            );
        }
    }
    let kit = User::first(AgentMode::Autonomous).kit;
    kit.tools()
        .for_each(|tool| assert_described(&tool.manual_schema, &tool.spec.method));
    let loaded: BTreeSet<_> = kit.tools().map(|tool| tool.spec.method.as_str()).collect();
    assert_eq!(loaded, tool_names::ALL.iter().copied().collect());
}

/// Runs tools in both modes, and holds each result to the official keys.
struct Tour {
    signer: User,
    wallet: User,
    official: Vec<Value>,
    seen: BTreeSet<String>,
}

impl Tour {
    async fn visit(&mut self, method: &str, params: Value) -> ToolResult {
        let contract = self
            .official
            .iter()
            .find(|it| it["method"] == method)
            .unwrap();
        let assert_keys = |object: &Value, keys: &Value| {
            names(keys).into_iter().for_each(|key| {
                assert!(object.get(key).is_some(), "{method} lacks {key}: {object}")
            });
        };
        if contract["toolType"] == "transaction" {
            let unsigned = json!(self.wallet.kit.call(method, &params).await);
            assert_keys(&unsigned, &contract["returnBytesKeys"]);
            assert_eq!(unsigned["type"], contract["returnBytesType"], "{method}");
        }
        let result = self.signer.kit.call(method, &params).await;
        assert!(result.is_success(), "{method}: {}", result.to_json());
        let whole = json!(result);
        assert_keys(&whole, &contract["resultKeys"]);
        assert_keys(&whole["raw"], &contract["rawKeys"]);
        for (key, nested) in contract["rawNestedKeys"].as_object().into_iter().flatten() {
            assert_keys(
                whole["raw"][key].get(0).unwrap_or(&whole["raw"][key]),
                nested,
            );
        }
        self.seen.insert(method.to_owned());
        result
    }

    async fn create(&mut self, method: &str, params: Value, key: &str) -> String {
        let result = json!(self.visit(method, params).await);
        result
            .get(key)
            .unwrap_or(&result["raw"][key])
            .as_str()
            .unwrap()
            .to_owned()
    }
}

#[tokio::test]
async fn all_44_results_have_the_official_keys() {
    let signer = User::first(AgentMode::Autonomous);
    let (bob, wallet) = (signer.other(BOB), signer.in_mode(AgentMode::ReturnBytes));
    let (bobs_coin, bobs_art) = (bob.coin(&[]).await, bob.collection().await);
    let approvals = json!([{ "tokenId": bobs_coin, "amount": 9 }]);
    bob.ok(
        "approve_hbar_allowance_tool",
        json!({ "spenderAccountId": ME, "amount": 9 }),
    )
    .await;
    bob.ok(
        "approve_token_allowance_tool",
        json!({ "spenderAccountId": ME, "tokenApprovals": approvals }),
    )
    .await;
    bob.ok(
        "approve_nft_allowance_tool",
        json!({ "spenderAccountId": ME, "tokenId": bobs_art, "allSerials": true }),
    )
    .await;
    let to_sign = bob
        .schedule(
            "transfer_hbar_tool",
            json!({ "sourceAccountId": ME, "transfers": pay(CAROL, 1) }),
        )
        .await;
    let to_delete = signer
        .schedule(
            "transfer_hbar_tool",
            json!({ "sourceAccountId": BOB, "transfers": pay(CAROL, 1) }),
        )
        .await;
    let mutable = signer.coin(&["adminKey"]).await;

    let mut tour = Tour {
        signer,
        wallet,
        official: official(),
        seen: BTreeSet::new(),
    };
    let named = json!({ "tokenName": "Gold", "tokenSymbol": "GLD" });
    let funded = json!({ "tokenName": "Gold", "tokenSymbol": "GLD", "initialSupply": 100 });
    let mintable = json!({ "tokenName": "Gold", "tokenSymbol": "GLD", "isSupplyKey": true });
    let account = tour
        .create("create_account_tool", json!({}), "accountId")
        .await;
    let coin = tour
        .create("create_fungible_token_tool", mintable, "tokenId")
        .await;
    let art = tour
        .create("create_non_fungible_token_tool", named.clone(), "tokenId")
        .await;
    let topic = tour
        .create("create_topic_tool", json!({ "adminKey": true }), "topicId")
        .await;
    let erc20 = tour
        .create("create_erc20_tool", funded, "erc20Address")
        .await;
    let erc721 = tour
        .create("create_erc721_tool", named, "erc721Address")
        .await;
    let payment = tour
        .create(
            "transfer_hbar_tool",
            json!({ "transfers": pay(BOB, 1) }),
            "transactionId",
        )
        .await;
    for (method, params) in [
        (
            "approve_hbar_allowance_tool",
            json!({ "spenderAccountId": BOB, "amount": 1 }),
        ),
        (
            "delete_hbar_allowance_tool",
            json!({ "spenderAccountId": BOB }),
        ),
        (
            "transfer_hbar_with_allowance_tool",
            json!({ "sourceAccountId": BOB, "transfers": pay(CAROL, 1) }),
        ),
        ("update_account_tool", json!({ "accountMemo": "m" })),
        ("delete_account_tool", json!({ "accountId": account })),
        (
            "sign_schedule_transaction_tool",
            json!({ "scheduleId": to_sign }),
        ),
        ("schedule_delete_tool", json!({ "scheduleId": to_delete })),
        (
            "mint_fungible_token_tool",
            json!({ "tokenId": coin, "amount": 9 }),
        ),
        (
            "transfer_fungible_token_tool",
            json!({ "tokenId": coin, "transfers": pay(BOB, 1) }),
        ),
        (
            "airdrop_fungible_token_tool",
            json!({ "tokenId": coin, "recipients": pay(BOB, 1) }),
        ),
        (
            "approve_token_allowance_tool",
            json!({ "spenderAccountId": BOB, "tokenApprovals": [{ "tokenId": coin, "amount": 1 }] }),
        ),
        (
            "delete_token_allowance_tool",
            json!({ "spenderAccountId": BOB, "tokenIds": [coin] }),
        ),
        (
            "transfer_fungible_token_with_allowance_tool",
            json!({ "tokenId": bobs_coin, "sourceAccountId": BOB, "transfers": pay(CAROL, 1) }),
        ),
        (
            "update_token_tool",
            json!({ "tokenId": mutable, "tokenName": "New" }),
        ),
        ("associate_token_tool", json!({ "tokenIds": [bobs_coin] })),
        ("dissociate_token_tool", json!({ "tokenIds": [bobs_coin] })),
        (
            "mint_non_fungible_token_tool",
            json!({ "tokenId": art, "uris": ["a"] }),
        ),
        (
            "approve_nft_allowance_tool",
            json!({ "spenderAccountId": BOB, "tokenId": art, "serialNumbers": [1] }),
        ),
        (
            "delete_non_fungible_token_allowance_tool",
            json!({ "tokenId": art, "serialNumbers": [1] }),
        ),
        (
            "transfer_non_fungible_token_tool",
            json!({ "tokenId": art, "recipients": nft_to(BOB, 1) }),
        ),
        (
            "transfer_non_fungible_token_with_allowance_tool",
            json!({ "sourceAccountId": BOB, "tokenId": bobs_art, "recipients": nft_to(CAROL, 1) }),
        ),
        (
            "submit_topic_message_tool",
            json!({ "topicId": topic, "message": "hello" }),
        ),
        (
            "update_topic_tool",
            json!({ "topicId": topic, "topicMemo": "m" }),
        ),
        (
            "transfer_erc20_tool",
            json!({ "contractId": erc20, "recipientAddress": BOB, "amount": 1 }),
        ),
        ("mint_erc721_tool", json!({ "contractId": erc721 })),
        (
            "transfer_erc721_tool",
            json!({ "contractId": erc721, "toAddress": BOB, "tokenId": 0 }),
        ),
        ("get_hbar_balance_query_tool", json!({})),
        ("get_account_query_tool", json!({ "accountId": ME })),
        ("get_account_token_balances_query_tool", json!({})),
        ("get_token_info_query_tool", json!({ "tokenId": coin })),
        ("get_pending_airdrop_tool", json!({})),
        ("get_topic_messages_query_tool", json!({ "topicId": topic })),
        ("get_topic_info_query_tool", json!({ "topicId": topic })),
        (
            "get_contract_info_query_tool",
            json!({ "contractId": erc20 }),
        ),
        ("get_exchange_rate_tool", json!({})),
        (
            "get_transaction_record_query_tool",
            json!({ "transactionId": payment }),
        ),
        ("delete_topic_tool", json!({ "topicId": topic })),
    ] {
        tour.visit(method, params).await;
    }
    assert_eq!(tour.seen.len(), 44);
}
