//! `hak mcp`.

mod access;

use std::io::IsTerminal;
use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::num::NonZeroUsize;

use futures_util::FutureExt;
use hak_mcp::{HttpServer, McpServer};
use hedera_agent_kit::config::Config;
use hedera_agent_kit::{Error, Result, Toolkit};
use serde_json::json;

use self::access::Access;
use crate::args::ToolkitArgs;
use crate::exit::Exit;
use crate::setup::{Live, Setup};
use crate::signal::Stop;
use crate::ui;

/// Serve the tools to an MCP client, on stdio or HTTP
///
/// Edits of hak.toml apply to the next call. In a sealed folder, this server passes each call to
/// `hak serve`. On Ctrl-C or SIGTERM, payments under way finish before the server stops.
///
/// Over HTTP, HAK_HTTP_TOKEN is the default agent's bearer token. Each [agents.NAME] with a token_env
/// has its own token. You need a token if the address is not loopback. You also need one if the server
/// can sign, except on the built-in sandbox.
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
        match self.http {
            Some(address) => {
                self.serve_http(setup, &setup.config(&self.toolkit)?, address)
                    .await
            }
            None => {
                let server = match setup.agent_client(&self.toolkit, true).await? {
                    Some(kit) => self.limited(McpServer::new(kit)),
                    None => self.server(
                        setup
                            .live(&setup.config(&self.toolkit)?, Config::build)
                            .await?,
                    ),
                };
                if std::io::stdin().is_terminal() {
                    ui::note(
                        "Waiting for an MCP client on standard input. `hak init` sets one up; Ctrl-C stops.",
                    );
                }
                until_stopped(Stop::listen()?, server.serve_stdio(Stop::listen()?.first())).await
            }
        }
    }

    fn server(&self, live: Live) -> McpServer {
        live.kit.keep_sweeping();
        let server = McpServer::new(live.kit.clone())
            .elicit_while(move || live.current().1.elicits_approvals());
        self.limited(server)
    }

    fn limited(&self, server: McpServer) -> McpServer {
        match self.max_calls {
            Some(calls) => server.max_calls_in_flight(calls.get()),
            None => server,
        }
    }

    async fn serve_http(
        &self,
        setup: &Setup,
        config: &Config,
        address: SocketAddr,
    ) -> Result<Exit> {
        let mut http = HttpServer::new().allow_origins(&config.http().allowed_origins);
        http = (config.environment().get("HAK_METRICS_TOKEN")?.into_iter())
            .fold(http, HttpServer::metrics_token);
        let access = Access::of(config)?;
        for name in config.agents().filter(|_| config.agent().is_none()) {
            if !access.serves(name) {
                ui::warn(&format!(
                    "the agent {name} has no token_env, so it is not served"
                ));
            }
        }
        for caller in &access.callers {
            let agent = match &caller.agent {
                Some(name) => config.for_agent(name)?,
                None => config.clone(),
            };
            let (access, own) = (access.clone(), caller.clone());
            let build = move |config: &Config, builder| access.build(&own, config, builder);
            let args = ToolkitArgs {
                agent: caller.agent.clone(),
                ..self.toolkit.clone()
            };
            let (kit, server) = match setup.agent_client(&args, true).await? {
                Some(kit) => (kit.clone(), self.limited(McpServer::new(kit))),
                None => setup
                    .live(&agent, build)
                    .await
                    .map(|it| (it.kit.clone(), self.server(it)))?,
            };
            http = match &caller.token {
                Some(token) => http.agent(token, server),
                None => {
                    check_open_access(&kit, address)?;
                    http.without_token(server)
                }
            };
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

fn check_open_access(kit: &Toolkit, address: SocketAddr) -> Result<()> {
    const FIX: &str =
        "set HAK_HTTP_TOKEN to a long random text, such as the output of `openssl rand -hex 32`";
    if !address.ip().is_loopback() {
        return Err(Error::config(format!(
            "{address} is open to other machines, so {FIX}"
        )));
    }
    let context = kit.context();
    if kit.can_sign() && !context.network().is_in_process() {
        return Err(Error::config(format!(
            "with no token, any program on this machine could pay on {}; {FIX}, or pass --read-only",
            context.network().name()
        )));
    }
    ui::warn("HAK_HTTP_TOKEN is not set, so any program on this machine can call the tools");
    Ok(())
}

/// The server hears the first request to stop by itself. A second leaves at once, and the journal
/// lets a later process finish any payment.
pub(super) async fn until_stopped(
    mut stop: Stop,
    serving: impl Future<Output = Result<()>>,
) -> Result<Exit> {
    tokio::select! {
        served = serving => served.map(|()| Exit::Success),
        () = async { stop.requested().await; stop.requested().await } => Ok(Exit::Unsettled),
    }
}

pub(super) fn address(text: &str) -> std::result::Result<SocketAddr, &'static str> {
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
