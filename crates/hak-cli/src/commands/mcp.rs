//! `hak mcp`.

use std::io::IsTerminal;
use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::num::NonZeroUsize;

use futures_util::FutureExt;
use hak_mcp::{HttpServer, McpServer};
use hedera_agent_kit::config::Config;
use hedera_agent_kit::{Error, Result};
use serde_json::json;

use crate::args::ToolkitArgs;
use crate::exit::Exit;
use crate::setup::Setup;
use crate::signal::Stop;
use crate::ui;

/// Serve the tools to an MCP client, on stdio or HTTP
///
/// Over HTTP, HAK_HTTP_TOKEN is the default agent's bearer token, and each [agents.NAME] with a
/// token_env is served under its own. A token is required off loopback. Ctrl-C or SIGTERM lets
/// payments under way finish first.
#[derive(clap::Args)]
#[command(after_help = ui::examples(&[
    ("hak mcp", "On stdio, as an MCP client starts it"),
    ("hak mcp --read-only --network testnet", "Queries only, with no key"),
    ("hak mcp --http 8080", "At http://127.0.0.1:8080/mcp"),
]))]
pub(crate) struct Args {
    /// Serve streamable HTTP at /mcp on HOST:PORT, or on a loopback PORT; 0 picks a free one
    #[arg(long, value_name = "ADDR", value_parser = address)]
    pub(super) http: Option<SocketAddr>,

    /// Refuse an agent's call while this many of its calls are unanswered [default: 1024]
    #[arg(long, value_name = "N")]
    max_calls: Option<NonZeroUsize>,

    #[command(flatten)]
    toolkit: ToolkitArgs,
}

impl Args {
    pub(crate) async fn run(self, setup: &Setup) -> Result<Exit> {
        let config = setup.config(&self.toolkit)?;
        match self.http {
            Some(address) => self.serve_http(setup, &config, address).await,
            None => {
                let server = self.server(setup, &config).await?;
                if std::io::stdin().is_terminal() {
                    ui::note(
                        "Waiting for an MCP client on standard input. `hak init` sets one up; Ctrl-C stops.",
                    );
                }
                until_stopped(Stop::listen()?, server.serve_stdio(Stop::listen()?.first())).await
            }
        }
    }

    async fn server(&self, setup: &Setup, config: &Config) -> Result<McpServer> {
        let kit = setup.toolkit(config).await?;
        kit.keep_sweeping();
        let server = McpServer::new(kit).elicit(config.elicits_approvals());
        Ok(match self.max_calls {
            Some(calls) => server.max_calls_in_flight(calls.get()),
            None => server,
        })
    }

    async fn serve_http(
        &self,
        setup: &Setup,
        config: &Config,
        address: SocketAddr,
    ) -> Result<Exit> {
        let mut http = HttpServer::new().allow_origins(&config.http().allowed_origins);
        let agents = agents_with_tokens(config)?;
        if agents.is_empty() {
            if !address.ip().is_loopback() {
                return Err(Error::config(format!(
                    "{address} is open to other machines, so set HAK_HTTP_TOKEN to a long random text"
                )));
            }
            ui::warn(
                "HAK_HTTP_TOKEN is not set, so any program on this machine can call the tools",
            );
            http = http.without_token(self.server(setup, config).await?);
        }
        for (config, token) in &agents {
            http = http.agent(token, self.server(setup, config).await?);
        }

        let (stop, again) = (Stop::listen()?, Stop::listen()?);
        let listener = http.bind(address).await?;
        let url = format!("http://{}/mcp", listener.local_addr());
        if setup.json {
            ui::print_json(&json!({ "url": url }))?;
        } else {
            ui::note(&format!(
                "Serving MCP at {url}, on the network {}. Ctrl-C stops.",
                config.network().name()
            ));
        }
        until_stopped(again, listener.serve(stop.first()).map(Ok)).await
    }
}

/// A named agent with no token is left out, so naming agents never leaves the server open.
fn agents_with_tokens(config: &Config) -> Result<Vec<(Config, String)>> {
    let own_token = config
        .token()?
        .or(config.environment().get("HAK_HTTP_TOKEN")?);
    let mut agents: Vec<_> = own_token
        .map(|token| (config.clone(), token))
        .into_iter()
        .collect();
    if config.agent().is_some() {
        return Ok(agents);
    }
    for name in config.agents() {
        let agent = config.for_agent(name)?;
        match agent.token()? {
            Some(token) => agents.push((agent, token)),
            None => ui::warn(&format!(
                "the agent {name} has no token_env, so it is not served"
            )),
        }
    }
    if agents.is_empty() && config.agents().next().is_some() {
        return Err(Error::config(
            "no agent has a token; give one a token_env, set HAK_HTTP_TOKEN, or choose one with --agent",
        ));
    }
    Ok(agents)
}

/// The server hears the first request to stop by itself. A second leaves at once, and the journal
/// lets a later process finish any payment.
async fn until_stopped(mut stop: Stop, serving: impl Future<Output = Result<()>>) -> Result<Exit> {
    tokio::select! {
        served = serving => served.map(|()| Exit::Success),
        () = async { stop.requested().await; stop.requested().await } => Ok(Exit::Unsettled),
    }
}

fn address(text: &str) -> std::result::Result<SocketAddr, &'static str> {
    let text = text.trim();
    if let Ok(port) = text.trim_start_matches(':').parse::<u16>() {
        return Ok((Ipv4Addr::LOCALHOST, port).into());
    }
    let found = text
        .to_socket_addrs()
        .ok()
        .and_then(|addresses| addresses.min_by_key(SocketAddr::is_ipv6));
    found.ok_or("write HOST:PORT or PORT, such as 127.0.0.1:8080")
}
