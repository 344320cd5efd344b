//! A server that holds no key. It judges each user's call and hands back unsigned bytes, which the
//! user's own wallet signs and sends. Each user has a budget, and bytes count against it until
//! they are known to have expired unused.
//!
//! `cargo run -p hedera-agent-kit --features sandbox --example keyless_server`

use std::sync::Arc;
use std::time::Duration;

use hedera_agent_kit::policies::{BudgetPolicy, Limits};
use hedera_agent_kit::sandbox::{self, GenesisAccount, Sandbox, ServeOptions};
use hedera_agent_kit::sdk::v0_45 as sdk;
use hedera_agent_kit::serde_json::{self, Value, json};
use hedera_agent_kit::store::MemoryStore;
use hedera_agent_kit::{AgentMode, Call, ToolResult, Toolkit, codes, plugins};

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

#[tokio::main]
async fn main() -> Outcome {
    let sandbox = Sandbox::ephemeral();
    let network = sandbox::network(&sandbox);
    // On a real network, use a SqliteStore or a PostgresStore, so that a restart forgets nothing.
    let store = MemoryStore::with_clock(network.clock().clone());
    let server = Toolkit::builder(network)
        .mode(AgentMode::ReturnBytes)
        .plugins(plugins::all_core_plugins())
        .policy(BudgetPolicy::with_fees(
            Limits::hbar(100),
            "24h".parse()?,
            1,
        ))
        .store(Arc::new(store))
        .build()?;

    // The wallets reach the sandbox as they would any network, with the official SDK.
    let ports = sandbox.serve(ServeOptions::free_ports()).await?;
    let nodes = ports
        .nodes()
        .into_iter()
        .map(|(address, node)| Ok((address, node.parse()?)));
    let client = sdk::Client::for_network(nodes.collect::<Outcome<_>>()?)?;
    let accounts = sandbox.accounts();
    let (alice, bob, shop) = (
        &accounts[1],
        &accounts[2],
        sandbox.create_account(0)?.account_id,
    );

    println!("Alice pays 60 HBAR, and her wallet signs.");
    sign_and_send(&pay(&server, alice, &shop, 60).await?, alice, &client).await?;
    assert_eq!(hbar(&sandbox, &shop)?, 60);

    let refused = pay(&server, alice, &shop, 60).await?;
    println!("{}", refused.human_message());
    assert_eq!(
        (refused.error_code(), refused.bytes()),
        (Some(codes::POLICY_BLOCKED), None)
    );

    println!("Bob has a budget of his own. He asks for bytes and does not sign them.");
    assert!(pay(&server, bob, &shop, 100).await?.bytes().is_some());
    assert_eq!(
        pay(&server, bob, &shop, 1).await?.error_code(),
        Some(codes::POLICY_BLOCKED)
    );

    println!("Once the mirror node shows that they expired unused, his budget is whole again.");
    sandbox.advance_clock(Duration::from_secs(600))?;
    server.sweep().await?;
    assert!(pay(&server, bob, &shop, 100).await?.bytes().is_some());
    assert_eq!(
        pay(&server, alice, &shop, 60).await?.error_code(),
        Some(codes::POLICY_BLOCKED)
    );
    assert_eq!(hbar(&sandbox, &shop)?, 60);
    Ok(())
}

/// What the server does for a user whom its front end has signed in. It sees only the account id.
async fn pay(
    server: &Toolkit,
    user: &GenesisAccount,
    payee: &str,
    hbar: u64,
) -> Outcome<ToolResult> {
    let params = json!({ "transfers": [{ "accountId": payee, "amount": hbar }] });
    let call =
        Call::new("transfer_hbar_tool", params.to_string()).for_account(user.account_id.parse()?);
    Ok(server.run(call).await)
}

/// The user's wallet, which alone has the key.
async fn sign_and_send(
    result: &ToolResult,
    user: &GenesisAccount,
    client: &sdk::Client,
) -> Outcome {
    let mut transaction =
        sdk::AnyTransaction::from_bytes(result.bytes().ok_or(result.human_message())?)?;
    let response = transaction
        .sign(sdk::PrivateKey::from_str_der(&user.private_key)?)
        .execute(client)
        .await?;
    assert_eq!(
        response.get_receipt(client).await?.status,
        sdk::Status::Success
    );
    Ok(())
}

fn hbar(sandbox: &Sandbox, account: &str) -> Outcome<u64> {
    let account: Value = serde_json::from_slice(
        &sandbox
            .rest("GET", &format!("/api/v1/accounts/{account}"), &[])
            .body,
    )?;
    Ok(account["balance"]["balance"].as_u64().ok_or("no balance")? / 100_000_000)
}
