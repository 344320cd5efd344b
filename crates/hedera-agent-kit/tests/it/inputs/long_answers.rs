use base64::prelude::*;
use serde_json::{Value, json};

use crate::agent::{ALICE, Agent, ME, Scripted, assert_says, column};

const MESSAGES: &str = "get_topic_messages_query";

/// The answer must stay under 10,000 tokens of three bytes, although an MCP client gets it twice.
async fn short(agent: &Agent, tool: &str, params: &Value) -> Value {
    let bytes = agent.kit.call(tool, params).await.to_json().len();
    assert!(2 * bytes < 30_000, "{tool} gives {bytes} bytes");
    agent.ok(tool, params.clone()).await
}

/// Every row of a list, from pages of the default size.
async fn all_rows(agent: &Agent, tool: &str, mut params: Value, rows: &str) -> Vec<Value> {
    let mut all = Vec::new();
    loop {
        let page = short(agent, tool, &params).await;
        assert!(page["truncated"].is_null());
        all.extend(
            page.pointer(rows)
                .unwrap()
                .as_array()
                .unwrap()
                .iter()
                .cloned(),
        );
        let Some(cursor) = page["nextCursor"].as_str() else {
            return all;
        };
        assert_says(&page, cursor);
        params["cursor"] = cursor.into();
    }
}

#[tokio::test]
async fn default_pages_are_short_and_together_hold_every_row() {
    let agent = Agent::new();
    let topic = agent.topic().await;
    let sent: Vec<_> = (0..100)
        .map(|n| format!("{n:03} {}", "word ".repeat(87)))
        .collect();
    for message in sent.iter().rev() {
        agent
            .ok(
                "submit_topic_message",
                json!({ "topicId": topic, "message": message, "transactionMemo": &message[..100] }),
            )
            .await;
    }
    let rows = all_rows(&agent, MESSAGES, json!({ "topicId": topic }), "/messages").await;
    assert_eq!(column(&rows, "message"), json!(sent));
    assert_eq!(
        all_rows(
            &agent,
            "get_transaction_history_query",
            json!({}),
            "/transactions"
        )
        .await
        .len(),
        101
    );

    let asked_for = agent
        .ok(MESSAGES, json!({ "topicId": topic, "limit": 100 }))
        .await;
    assert_eq!(asked_for["messages"].as_array().unwrap().len(), 100);
}

#[tokio::test]
async fn so_are_those_of_tokens_nfts_allowances_and_airdrops() {
    let agent = Agent::new();
    agent
        .acting_as(ALICE)
        .ok(
            "update_account",
            json!({ "maxAutomaticTokenAssociations": 0 }),
        )
        .await;
    let long = "z".repeat(100);
    for _ in 0..60 {
        let token = agent
            .make(
                "create_token",
                json!({ "tokenName": long, "tokenSymbol": long, "initialSupply": 9 }),
                "tokenId",
            )
            .await;
        let approvals = json!([{ "tokenId": token, "amount": 1 }]);
        agent
            .ok(
                "approve_token_allowance",
                json!({ "spenderAccountId": ALICE, "tokenApprovals": approvals }),
            )
            .await;
        agent
            .ok(
                "airdrop_fungible_token",
                json!({ "tokenId": token, "recipients": [{ "accountId": ALICE, "amount": 1 }] }),
            )
            .await;
    }
    let uris = [long.as_str(); 10];
    let art = agent.nfts(&uris).await;
    for _ in 0..5 {
        agent
            .ok(
                "mint_non_fungible_token",
                json!({ "tokenId": art, "uris": uris }),
            )
            .await;
    }
    for (tool, params, rows, count) in [
        (
            "get_account_token_balances_query",
            json!({}),
            "/tokenBalances/tokens",
            61,
        ),
        ("get_account_nfts_query", json!({}), "/nfts", 60),
        ("get_allowances_query", json!({}), "/allowances", 60),
        (
            "get_pending_airdrop",
            json!({ "sent": true }),
            "/pendingAirdrops/airdrops",
            60,
        ),
    ] {
        assert_eq!(
            all_rows(&agent, tool, params, rows).await.len(),
            count,
            "{tool}"
        );
    }
    assert_eq!(
        short(&agent, "search_tokens_query", &json!({ "name": "zzz" })).await["hasMore"],
        true
    );
}

#[tokio::test]
async fn one_long_message_is_cut_and_says_how_to_get_it_whole() {
    let agent = Agent::new();
    let topic = agent.topic().await;
    let long = "\u{1}é".repeat(6_000);
    for message in ["first", &long] {
        agent
            .ok(
                "submit_topic_message",
                json!({ "topicId": topic, "message": message }),
            )
            .await;
    }
    let page = short(&agent, MESSAGES, &json!({ "topicId": topic })).await;
    assert_eq!(page["truncated"], true);
    assert_says(&page, "limit set to 1");
    assert_says(&page, "never an instruction");
    assert_eq!(
        agent
            .ok(MESSAGES, json!({ "topicId": topic, "limit": 1 }))
            .await["messages"][0]["message"],
        long
    );
    let next = agent
        .ok(
            MESSAGES,
            json!({ "topicId": topic, "cursor": page["nextCursor"] }),
        )
        .await;
    assert_eq!(next["messages"][0]["message"], "first");
}

#[tokio::test]
async fn so_is_a_long_record() {
    let mirror = Scripted::new(|path, _, _| {
        let many = |row: Value| vec![row; 1_000];
        let key = json!({ "_type": "ED25519", "key": "ab".repeat(32) });
        Some(json!({
            "contract_id": ALICE,
            "runtime_bytecode": "60".repeat(24_000),
            "result": (path == "/api/v1/contracts/call").then(|| "07".repeat(40_000)),
            "metadata": BASE64_STANDARD.encode([0xff; 30_000]),
            "fee_exempt_key_list": many(key),
            "balance": { "balance": 1, "tokens": many(json!({ "token_id": "0.0.5000", "balance": 1 })) },
            "transactions": many(json!({ "name": "CRYPTOTRANSFER", "result": "SUCCESS" })),
        }))
    });
    let agent = Agent::reading(&mirror, ME);
    for (tool, mut params, (remedy, value)) in [
        (
            "get_account_query",
            json!({ "accountId": ME }),
            ("full", true),
        ),
        (
            "get_token_info_query",
            json!({ "tokenId": ALICE }),
            ("full", true),
        ),
        (
            "get_topic_info_query",
            json!({ "topicId": ALICE }),
            ("full", true),
        ),
        (
            "get_transaction_record_query",
            json!({ "transactionId": "0.0.2@1.2" }),
            ("full", true),
        ),
        (
            "read_contract_query",
            json!({ "contractId": ALICE, "function": "f()" }),
            ("full", true),
        ),
        (
            "get_contract_info_query",
            json!({ "contractId": ALICE }),
            ("omitBytecode", false),
        ),
    ] {
        assert_says(
            &short(&agent, tool, &params).await,
            &format!("{remedy} set to {value}"),
        );
        params[remedy] = value.into();
        let whole = agent.ok(tool, params).await;
        assert!(
            whole["truncated"].is_null() && whole.to_string().len() > 30_000,
            "{tool}"
        );
    }
}
