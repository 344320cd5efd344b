//! A first run against testnet, previewnet or a local network, for a few cents in fees. It reads
//! `HEDERA_NETWORK`, `HEDERA_ACCOUNT_ID` and `HEDERA_PRIVATE_KEY` as `hak` does, and refuses mainnet.
//!
//! `cargo run -p hedera-agent-kit --example smoke_test`

use std::sync::Arc;

use hedera_agent_kit::config::{Config, Sources};
use hedera_agent_kit::policies::{BudgetPolicy, Limits};
use hedera_agent_kit::serde_json::{Value, json};
use hedera_agent_kit::store::MemoryStore;
use hedera_agent_kit::{Error, Result, ToolResult, Toolkit, codes, plugins};

#[tokio::main]
async fn main() -> Result<()> {
    let config = Config::load(Sources::discover(None)?)?;
    if !["testnet", "previewnet", "local"].contains(&config.network().name()) {
        return Err(Error::config(
            "set HEDERA_NETWORK to testnet, previewnet or local",
        ));
    }
    let (account, key) = config.operator().await?;
    let kit = Toolkit::builder(config.network().clone())
        .operator(account, key)
        .plugins(plugins::all_core_plugins())
        .policy(BudgetPolicy::with_fees(Limits::hbar(1), "1h".parse()?, 20))
        .store(Arc::new(MemoryStore::new()))
        .build()?;

    let created = step(&kit, "create_account", json!({})).await?;
    let friend = created.text("accountId");
    let pay = |hbar: &str| json!({ "transfers": [{ "accountId": friend, "amount": hbar }], "idempotencyKey": hbar });
    step(&kit, "transfer_hbar", pay("0.6")).await?;
    assert!(step(&kit, "transfer_hbar", pay("0.6")).await?.is_replay());
    assert_eq!(
        kit.call("transfer_hbar", pay("0.5")).await.error_code(),
        Some(codes::POLICY_BLOCKED)
    );
    let balance = step(
        &kit,
        "get_hbar_balance_query",
        json!({ "accountId": friend }),
    )
    .await?;
    assert_eq!(balance.text("hbarBalance"), Some("0.6"));

    let topic = step(&kit, "create_topic", json!({})).await?;
    let topic = topic.text("topicId");
    step(
        &kit,
        "submit_topic_message",
        json!({ "topicId": topic, "message": "smoke" }),
    )
    .await?;
    let read = step(
        &kit,
        "get_topic_messages_query",
        json!({ "topicId": topic }),
    )
    .await?;
    assert!(read.human_message().contains("smoke"));
    println!("Passed: paid once, refused over the budget, and read back its own writes.");
    Ok(())
}

async fn step(kit: &Toolkit, tool: &str, params: Value) -> Result<ToolResult> {
    let result = kit.call(tool, params).await;
    println!("{tool}: {}", result.human_message());
    match result.is_success() {
        true => Ok(result),
        false => Err(Error::msg(format!("{tool} failed"))),
    }
}
