//! The streamable HTTP transport, with health and metrics routes beside it.
//!
//! It keeps nothing about a client between requests, so memory does not grow with their number
//! and any replica can answer any call.

mod connection;
mod endpoint;
mod ready;
mod refusal;
mod routes;
mod session;

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use axum::Router;
use futures_util::future::join_all;
use hak_core::text::quote;
use hak_core::{Error, Result, Toolkit};
use tokio::net::{TcpListener, TcpSocket};

use self::routes::Routes;
use crate::access::Origin;
use crate::metrics::Metrics;
use crate::server::{Agent, LAST_WRITES, McpServer};

const BACKLOG: u32 = 4096;

/// Agents to serve at `/mcp`, each chosen by its bearer token.
#[derive(Default)]
pub struct HttpServer {
    agents: Vec<(Option<String>, McpServer)>,
    allowed_origins: Vec<String>,
    metrics_token: Option<String>,
}

impl HttpServer {
    /// A server with no agents yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Serves `server` to requests that carry `token`. Each agent needs its own token, and a
    /// toolkit with its own agent name.
    #[must_use]
    pub fn agent(mut self, token: impl Into<String>, server: McpServer) -> Self {
        let token = token.into().trim().to_owned();
        self.agents.push((Some(token), server));
        self
    }

    /// Serves `server` to every program on this machine. It must be the only agent, on a loopback
    /// address, and either unable to sign or on the embedded sandbox.
    #[must_use]
    pub fn without_token(mut self, server: McpServer) -> Self {
        self.agents.push((None, server));
        self
    }

    /// Lets web pages from these origins, such as `https://app.example.com`, call the server.
    #[must_use]
    pub fn allow_origins(mut self, origins: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.allowed_origins
            .extend(origins.into_iter().map(Into::into));
        self
    }

    /// Lets requests with `token` read `/metrics`, and do nothing else.
    #[must_use]
    pub fn metrics_token(self, token: impl Into<String>) -> Self {
        Self {
            metrics_token: Some(token.into().trim().to_owned()),
            ..self
        }
    }

    /// Checks the set-up, then listens. Port 0 picks a free one.
    pub async fn bind(self, address: SocketAddr) -> Result<HttpListener> {
        if self.agents.is_empty() {
            return Err(Error::config("the HTTP server has no agent to serve"));
        }
        let (mut routes, mut origins) = self.routes(address.ip(), Arc::default())?;
        routes.observed = routes.agents.iter().map(|(_, it)| it.kit.clone()).collect();
        let (listener, address) = listen(address)
            .map_err(|error| Error::config(format!("cannot listen on {address}: {error}")))?;
        let own = |host| Origin::parse(&format!("http://{host}:{}", address.port()));
        origins.extend(
            ["localhost", "127.0.0.1", "[::1]"]
                .into_iter()
                .filter_map(own),
        );
        Ok(HttpListener {
            listener,
            address,
            router: routes.router(origins),
            agents: routes.agents.into_iter().map(|(_, agent)| agent).collect(),
        })
    }

    /// Its routes, for a server on `ip` that has others too. The gauges tell of `observed`.
    #[doc(hidden)]
    pub fn into_router(
        self,
        ip: IpAddr,
        metrics: Arc<Metrics>,
        observed: Vec<Toolkit>,
    ) -> Result<Router> {
        let (routes, origins) = self.routes(ip, metrics)?;
        Ok(Routes { observed, ..routes }.router(origins))
    }

    fn routes(self, ip: IpAddr, metrics: Arc<Metrics>) -> Result<(Routes, Vec<Origin>)> {
        let agents = self.agents.into_iter();
        let agents: Vec<_> = agents
            .map(|(token, server)| (token, server.into_agent(Some(metrics.clone()))))
            .collect();
        check_agents(&agents, ip)?;
        let metrics_token = self.metrics_token;
        if let Some(token) = &metrics_token
            && (token.is_empty() || agents.iter().any(|(it, _)| it.as_ref() == Some(token)))
        {
            return Err(Error::config(
                "the metrics token is empty, or is the same as an agent's token, which can spend; choose another",
            ));
        }
        let origins = self.allowed_origins.iter().map(|text| {
            Origin::parse(text).ok_or_else(|| {
                Error::config(format!(
                    "{} is not an origin; write one like https://app.example.com",
                    quote(text)
                ))
            })
        });
        let routes = Routes {
            agents,
            observed: Vec::new(),
            metrics,
            metrics_token,
        };
        Ok((routes, origins.collect::<Result<_>>()?))
    }
}

fn check_agents(agents: &[(Option<String>, Arc<Agent>)], ip: IpAddr) -> Result<()> {
    for (index, (token, agent)) in agents.iter().enumerate() {
        let earlier = || agents.iter().take(index);
        let problem = match token.as_deref() {
            None if agents.len() > 1 => "needs a token, since it is not the only agent",
            None if !ip.is_loopback() => {
                &format!("needs a token, since {ip} is not a loopback address")
            }
            None if agent.kit.can_sign() && !agent.kit.context().network().is_in_process() => {
                "needs a token, since any program on this machine could otherwise make it sign"
            }
            Some("") => "has an empty token",
            Some(token) if !token.bytes().all(|byte| byte.is_ascii_graphic()) => {
                "has a token with a space or a character outside ASCII"
            }
            _ if earlier().any(|(other, _)| other == token) => "has another agent's token",
            _ if earlier().any(|(_, other)| other.name == agent.name) => "is served twice",
            _ => continue,
        };
        let name = quote(&agent.name);
        return Err(Error::config(format!("agent {name} {problem}")));
    }
    Ok(())
}

fn listen(address: SocketAddr) -> std::io::Result<(TcpListener, SocketAddr)> {
    let socket = if address.is_ipv4() {
        TcpSocket::new_v4()
    } else {
        TcpSocket::new_v6()
    }?;
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    let listener = socket.listen(BACKLOG)?;
    let address = listener.local_addr()?;
    Ok((listener, address))
}

/// An [`HttpServer`] that has its port.
pub struct HttpListener {
    listener: TcpListener,
    address: SocketAddr,
    router: Router,
    agents: Vec<Arc<Agent>>,
}

impl HttpListener {
    /// Where it listens.
    pub fn local_addr(&self) -> SocketAddr {
        self.address
    }

    /// Serves until `stop` completes, then finishes the payments under way, writes their results
    /// and shuts the toolkits down.
    pub async fn serve(self, stop: impl Future<Output = ()>) {
        let finish = async {
            join_all(self.agents.iter().map(|agent| agent.finish_payments())).await;
        };
        serve_router(self.listener, self.router, stop, finish).await;
    }
}

/// Serves until `stop` completes, then waits for `finish` and for the last results to be written.
#[doc(hidden)]
pub async fn serve_router(
    listener: TcpListener,
    router: Router,
    stop: impl Future<Output = ()>,
    finish: impl Future<Output = ()>,
) {
    let open = connection::accept_until(listener, router, stop).await;
    let closed = tokio::spawn(open.shutdown());
    finish.await;
    let _ = tokio::time::timeout(LAST_WRITES, closed).await;
}
