//! What a real network does that the plain sandbox does not.

mod fees;
mod mirror;
mod nodes;

use std::sync::Arc;
use std::time::Duration;

use hedera_agent_kit::policies::{BudgetPolicy, Limits};
use hedera_agent_kit::sandbox::{self, OPERATOR, Sandbox, ServeOptions, Server};
use hedera_agent_kit::store::{MemoryStore, Store};
use hedera_agent_kit::{Network, Toolkit, ToolkitBuilder, plugins};

use crate::support::{HBAR, NO_REPEAT_RULE, received};

/// A served sandbox that is like mainnet, but for its delays.
struct Served {
    sandbox: Sandbox,
    server: Server,
    store: Arc<dyn Store>,
}

impl Served {
    async fn new() -> Self {
        let sandbox = Sandbox::like_mainnet();
        sandbox.set_consensus_delay(Duration::ZERO).unwrap();
        sandbox.set_mirror_lag(Duration::ZERO).unwrap();
        Self {
            server: sandbox.serve(ServeOptions::free_ports()).await.unwrap(),
            store: Arc::new(MemoryStore::new()),
            sandbox,
        }
    }

    fn network(&self) -> Network {
        let local = Network::named("local").unwrap().discover_nodes();
        local.with_mirror_url(&self.server.mirror_url()).unwrap()
    }

    /// Like a new process, with the same store and a budget of 100 HBAR.
    fn builder(&self, network: Network) -> ToolkitBuilder {
        Toolkit::builder(network)
            .operator(OPERATOR, sandbox::key_of(&self.sandbox, OPERATOR).unwrap())
            .plugins(plugins::all_plugins())
            .policy(BudgetPolicy::new(Limits::hbar(100), "24h".parse().unwrap()).unwrap())
            .repeat_window(NO_REPEAT_RULE)
            .store(self.store.clone())
    }

    fn kit_on(&self, network: Network) -> Toolkit {
        self.builder(network).build().unwrap()
    }

    fn kit(&self) -> Toolkit {
        self.kit_on(self.network())
    }

    /// Whole HBAR that 0.0.1003 has received.
    fn paid(&self) -> i64 {
        received(&self.sandbox, "0.0.1003") / HBAR
    }
}
