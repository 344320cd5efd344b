//! What a toolkit off the embedded sandbox may not do without being told to. Nothing here is dialled.

use std::net::Ipv4Addr;
use std::sync::Arc;

use hak_mcp::{HttpServer, McpServer};
use hedera_agent_kit::sandbox::{self, Sandbox};
use hedera_agent_kit::store::MemoryStore;
use hedera_agent_kit::{
    AgentMode, EntityId, Network, PrivateKey, Toolkit, ToolkitBuilder, plugins,
};

fn signing_on(network: Network) -> ToolkitBuilder {
    let key = PrivateKey::ecdsa(&"5a".repeat(32)).unwrap();
    Toolkit::builder(network)
        .operator(sandbox::OPERATOR, key)
        .plugins(plugins::all_core_plugins())
}

#[tokio::test]
async fn http_needs_a_token_wherever_it_can_sign_for_real() {
    let local = || signing_on(Network::named("local").unwrap());
    let embedded = sandbox::network(&Sandbox::ephemeral());
    let node = ("127.0.0.1:50211".to_owned(), EntityId::from_num(3));
    for (kit, needs_token) in [
        (local(), true),
        (
            signing_on(embedded.clone().with_nodes([node]).unwrap()),
            true,
        ),
        (local().read_only(true), false),
        (local().mode(AgentMode::ReturnBytes), false),
        (signing_on(embedded), false),
    ] {
        let server = HttpServer::new().without_token(McpServer::new(kit.build().unwrap()));
        let problem = server.bind((Ipv4Addr::LOCALHOST, 0).into()).await.err();
        assert_eq!(
            problem.map(|error| error.message().contains("needs a token")),
            needs_token.then_some(true)
        );
    }
}

#[test]
fn a_toolkit_that_signs_on_a_public_network_needs_a_store_and_on_mainnet_a_budget() {
    for name in ["testnet", "previewnet", "mainnet"] {
        let kit = signing_on(Network::named(name).unwrap());
        let problem = kit.clone().build().unwrap_err();
        assert!(problem.message().contains("SqliteStore::open"), "{problem}");
        kit.clone().read_only(true).build().unwrap();
        kit.clone().mode(AgentMode::ReturnBytes).build().unwrap();
        let kit = kit.store(Arc::new(MemoryStore::new()));
        let problem = kit.clone().build().err();
        assert_eq!(
            problem.map(|it| it.message().contains("no budget")),
            (name == "mainnet").then_some(true)
        );
        kit.unguarded().build().unwrap();
    }
}
