//! What is in force in a running guard: each agent's toolkit, and the routes that serve them over MCP.

use std::sync::Arc;

use axum::Router;
use hak_mcp::{HttpServer, McpServer, Metrics};
use hedera_agent_kit::config::Config;
use hedera_agent_kit::jiff::Timestamp;
use hedera_agent_kit::text::quote;
use hedera_agent_kit::{Error, Result, Toolkit, ToolkitBuilder};

use super::Listening;
use crate::seal::folder::Folder;
use crate::seal::state::State;
use crate::setup::Setup;

pub(super) struct Roster {
    pub(super) state: State,
    main: (Toolkit, Config),
    named: Vec<(Toolkit, Config)>,
    /// `/mcp`, `/metrics`, `/health` and `/ready`.
    pub(super) router: Router,
}

impl Roster {
    pub(super) fn new(
        setup: &Setup,
        folder: &Folder,
        state: &State,
        base: &ToolkitBuilder,
        listening: &Listening,
        metrics: &Arc<Metrics>,
    ) -> Result<Self> {
        let mut sources = state
            .applied
            .for_service(setup, folder)?
            .sources(setup, folder);
        sources.console_url = Some(format!("{}/", listening.url));
        let config = Config::load(sources)?;
        // Under one source, each carries out the approvals that those before it asked for.
        let lasting = |(kit, config): (Toolkit, _)| (kit.reloading(b"guard", || None), config);
        let mut named: Vec<_> = setup
            .toolkits(&config, base)?
            .into_iter()
            .map(lasting)
            .collect();

        let mut http = HttpServer::new().allow_origins(&config.http().allowed_origins);
        for (kit, config) in &named {
            // An agent whose token is unset is still served to the folder's own clients.
            if let Ok(Some(token)) = config.token() {
                http = http.agent(token, McpServer::new(kit.clone()));
            }
        }
        let http = (config.environment().get("HAK_METRICS_TOKEN")?.into_iter())
            .fold(http, HttpServer::metrics_token);
        let observed = named.iter().map(|(kit, _)| kit.clone()).collect();
        Ok(Self {
            state: state.clone(),
            router: http.into_router(listening.socket.ip(), metrics.clone(), observed)?,
            main: named.remove(0),
            named,
        })
    }

    pub(super) fn main(&self) -> &Toolkit {
        &self.main.0
    }

    pub(super) fn config(&self) -> &Config {
        &self.main.1
    }

    /// The one for calls that name no agent comes first.
    pub(super) fn agents(&self) -> impl Iterator<Item = &(Toolkit, Config)> {
        [&self.main].into_iter().chain(&self.named)
    }

    pub(super) fn kits(&self) -> impl Iterator<Item = &Toolkit> {
        self.agents().map(|(kit, _)| kit)
    }

    /// The earliest time from which any budget counts.
    pub(super) async fn counts_since(&self) -> Result<Timestamp> {
        let mut since = Timestamp::MAX;
        for kit in self.kits() {
            since = since.min(kit.counts_since().await?);
        }
        Ok(since)
    }

    pub(super) fn kit_of(&self, agent: &str) -> Result<Toolkit> {
        let found = self
            .agents()
            .find(|(_, config)| config.agent().unwrap_or("default") == agent);
        found.map(|(kit, _)| kit.clone()).ok_or_else(|| {
            Error::config(format!("the guard has no agent named {}. The owner must add [agents.NAME] to hak.toml, and run `hak apply`", quote(agent)))
        })
    }
}
