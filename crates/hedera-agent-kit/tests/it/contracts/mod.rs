//! The EVM and contract tools.

mod any_function;
mod described;
mod erc20;
mod erc721;

use hedera_agent_kit::sandbox::{self, Sandbox};
use hedera_agent_kit::{Toolkit, plugins};
use serde_json::{Value, json};

use crate::agent::{Agent, ME, Scripted, id};

/// An agent on a new sandbox, whose mirror node's replies pass through `edit`.
fn behind(edit: impl Fn(&str, Option<Value>) -> Option<Value> + Send + Sync + 'static) -> Agent {
    let sandbox = Sandbox::ephemeral();
    let real = sandbox.clone();
    let mirror = Scripted::new(move |path, query, body| {
        let reply = real.rest(
            if body.is_null() { "GET" } else { "POST" },
            &format!("{path}?{query}"),
            body.to_string().as_bytes(),
        );
        edit(
            path,
            (reply.status == 200).then(|| serde_json::from_slice(&reply.body).unwrap()),
        )
    });
    let key = hedera_agent_kit::PrivateKey::from_der(&sandbox.accounts()[0].private_key).unwrap();
    let builder =
        Toolkit::builder(sandbox::network(&sandbox).with_mirror(mirror)).operator(id(ME), key);
    Agent {
        sandbox,
        kit: builder.plugins(plugins::all_plugins()).build().unwrap(),
    }
}

/// As on a local network where the factories' numbers are plain accounts.
fn without_factories() -> Agent {
    behind(|path, reply| {
        reply.filter(|_| {
            !matches!(
                path,
                "/api/v1/contracts/0.0.1012" | "/api/v1/contracts/0.0.1013"
            )
        })
    })
}

async fn erc20(agent: &Agent) -> String {
    let params = json!({ "tokenName": "Gold", "tokenSymbol": "GLD", "initialSupply": 1000 });
    agent.make("create_erc20_tool", params, "contractId").await
}

/// A collection whose NFT 0 is the agent's.
async fn erc721(agent: &Agent) -> String {
    let params = json!({ "tokenName": "Art", "tokenSymbol": "ART", "baseURI": "ipfs://art/" });
    let collection = agent.make("create_erc721_tool", params, "contractId").await;
    agent
        .ok("mint_erc721_tool", json!({ "contractId": collection }))
        .await;
    collection
}
