//! An agent that mints NFTs and announces each on a topic, on 2 HBAR of network fees a day. It
//! can give nothing away, and it stops by itself when the day's fees are spent.
//!
//! `cargo run -p hedera-agent-kit --features sandbox --example nft_minter`

use std::sync::Arc;
use std::time::Duration;

use hedera_agent_kit::policies::{AllowTopicsPolicy, BudgetPolicy, Limits, MaxMintPolicy};
use hedera_agent_kit::sandbox::{self, OPERATOR, Sandbox};
use hedera_agent_kit::serde_json::{self, Value, json};
use hedera_agent_kit::store::MemoryStore;
use hedera_agent_kit::{Amount, Toolkit, codes, plugins};

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

const DAILY_FEES: u64 = 2;

#[tokio::main]
async fn main() -> Outcome {
    let sandbox = Sandbox::ephemeral();
    let owner = sandbox::toolkit(&sandbox)
        .plugins(plugins::all_core_plugins())
        .build()?;
    let badges = json!({ "tokenName": "Badges", "tokenSymbol": "BADGE", "maxSupply": 1000 });
    let badges = created(&owner, "create_non_fungible_token_tool", badges, "tokenId").await?;
    let news = created(&owner, "create_topic_tool", json!({}), "topicId").await?;

    // On a real network, use a SqliteStore or a PostgresStore, so that a restart forgets nothing.
    let store = MemoryStore::with_clock(sandbox::network(&sandbox).clock().clone());
    let kit = sandbox::toolkit(&sandbox)
        .plugins(plugins::all_core_plugins())
        .policy(
            BudgetPolicy::with_fees(Limits::default(), "24h".parse()?, DAILY_FEES)
                .named("daily fees"),
        )
        .policy(MaxMintPolicy::new(Limits::new([(&badges, 1)])?)?)
        .policy(AllowTopicsPolicy::new([&news])?)
        .store(Arc::new(store))
        .build()?;

    let mut minted = 0;
    for day in 1..=2 {
        let before = tinybars(&sandbox)?;
        let today = work(&kit, &badges, &news).await;
        let spent = Amount::from_tinybars((before - tinybars(&sandbox)?).into());
        println!("Day {day}: {today} badges for {spent} HBAR.");
        assert!(today >= 5 && spent <= Amount::from(DAILY_FEES));
        minted += today;
        sandbox.advance_clock(Duration::from_secs(24 * 3600 + 60))?;
    }
    assert_eq!(
        mirror(&sandbox, &format!("tokens/{badges}"))?["total_supply"],
        minted.to_string()
    );
    let newest = mirror(
        &sandbox,
        &format!("topics/{news}/messages?order=desc&limit=1"),
    )?;
    assert_eq!(newest["messages"][0]["sequence_number"], minted);

    println!("With a fresh budget, the agent strays from its job.");
    let gift = json!([{ "recipientId": "0.0.1003", "serialNumber": 1 }]);
    for (tool, params) in [
        (
            "transfer_hbar_tool",
            json!({ "transfers": [{ "accountId": "0.0.1003", "amount": 1 }] }),
        ),
        (
            "transfer_non_fungible_token_tool",
            json!({ "tokenId": badges, "recipients": gift }),
        ),
        (
            "mint_non_fungible_token_tool",
            json!({ "tokenId": badges, "uris": ["ipfs://a", "ipfs://b"] }),
        ),
        (
            "delete_account_tool",
            json!({ "accountId": OPERATOR, "transferAccountId": "0.0.1003" }),
        ),
    ] {
        let result = kit.call(tool, params).await;
        println!("{}", result.human_message());
        assert_eq!(result.error_code(), Some(codes::POLICY_BLOCKED));
    }
    Ok(())
}

/// Mints and announces badges until the budget says no. Gives how many.
async fn work(kit: &Toolkit, badges: &str, news: &str) -> u64 {
    let mut count = 0;
    loop {
        let mint = kit
            .call(
                "mint_non_fungible_token_tool",
                json!({ "tokenId": badges, "uris": [format!("ipfs://badge/{count}")] }),
            )
            .await;
        if !mint.is_success() {
            println!("{}", mint.human_message());
            assert_eq!(mint.text("policyName"), Some("daily fees"));
            return count;
        }
        let message = json!({ "minted": mint.raw()["serials"] }).to_string();
        assert!(
            kit.call(
                "submit_topic_message_tool",
                json!({ "topicId": news, "message": message })
            )
            .await
            .is_success()
        );
        count += 1;
    }
}

async fn created(kit: &Toolkit, tool: &str, params: Value, key: &str) -> Outcome<String> {
    let result = kit.call(tool, params).await;
    Ok(result.text(key).ok_or(result.human_message())?.to_owned())
}

fn mirror(sandbox: &Sandbox, path: &str) -> Outcome<Value> {
    Ok(serde_json::from_slice(
        &sandbox.rest("GET", &format!("/api/v1/{path}"), &[]).body,
    )?)
}

fn tinybars(sandbox: &Sandbox) -> Outcome<u64> {
    let account = mirror(sandbox, &format!("accounts/{OPERATOR}"))?;
    Ok(account["balance"]["balance"].as_u64().ok_or("no balance")?)
}
