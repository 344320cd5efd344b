//! What people and models really give the tools, and what they are told.

mod addresses;
mod hints;
mod identifiers;
mod large_values;
mod long_answers;
mod omissions;
mod periods;
mod recipients;
mod results;
mod schedules;

use serde_json::{Value, json};

use crate::agent::Agent;

fn pay_to(account: &str, amount: impl Into<Value>) -> Value {
    json!({ "transfers": [{ "accountId": account, "amount": amount.into() }] })
}

fn long_zero(account: &str) -> String {
    format!(
        "0x{}",
        hex::encode(crate::agent::id(account).to_evm_address())
    )
}

/// The message of a call that must be refused for its parameters, with the ledger as it was.
async fn refused(agent: &Agent, tool: &str, params: Value, words: &str) -> String {
    let newest = || agent.ledger("transactions?limit=1");
    let before = newest();
    let result = agent.fails(tool, params, "INVALID_PARAMS", words).await;
    assert_eq!(newest(), before);
    result.human_message().to_owned()
}

/// A token of which the agent holds 1,000.
async fn erc20(agent: &Agent) -> String {
    let params = json!({ "tokenName": "Gold", "tokenSymbol": "GLD", "initialSupply": 1000 });
    agent.make("create_erc20", params, "contractId").await
}

/// A collection whose NFT 0 is the agent's.
async fn erc721(agent: &Agent) -> String {
    let params = json!({ "tokenName": "Art", "tokenSymbol": "ART" });
    let collection = agent.make("create_erc721", params, "contractId").await;
    agent
        .ok("mint_erc721", json!({ "contractId": collection }))
        .await;
    collection
}

/// The contract's own count of the base units at an EVM address, asked for without the kit.
fn units_at(agent: &Agent, contract: &str, holder: &str) -> alloy_primitives::U256 {
    let call = json!({ "to": agent.evm_address(contract), "data": format!("0x70a08231{:0>64}", &holder[2..]) });
    let reply = agent.sandbox.rest(
        "POST",
        "/api/v1/contracts/call",
        call.to_string().as_bytes(),
    );
    let reply: Value = serde_json::from_slice(&reply.body).unwrap();
    reply["result"].as_str().unwrap().parse().unwrap()
}
