//! The streamable HTTP transport, with health and metrics routes beside it.
//!
//! It keeps nothing about a client between requests, so memory does not grow with their number
//! and any replica can answer any call.

mod access;
mod connection;
mod endpoint;
mod routes;

use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use hak_core::{Error, Result};
use tokio::net::{TcpListener, TcpSocket};
use tokio::sync::Semaphore;
use tokio_util::task::TaskTracker;

use self::access::Access;
use self::routes::Routes;
use crate::McpServer;
use crate::server::LAST_WRITES;

/// Further connections wait in the listen queue.
const MAX_CONNECTIONS: usize = 8192;
const BACKLOG: u32 = 4096;

/// Agents to serve at `/mcp`, each chosen by its bearer token.
#[derive(Default)]
pub struct HttpServer {
    agents: Vec<(Option<String>, McpServer)>,
    allowed_origins: Vec<String>,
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
        self.agents.push((Some(token.into()), server));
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

    /// Checks the set-up, then listens. Port 0 picks a free one.
    pub async fn bind(self, address: SocketAddr) -> Result<HttpListener> {
        let agents = self
            .agents
            .into_iter()
            .map(|(token, server)| (token, server.into_agent()));
        let mut access = Access::new(agents.collect(), &self.allowed_origins, address.ip())?;
        let (listener, address) = listen(address)
            .map_err(|error| Error::config(format!("cannot listen on {address}: {error}")))?;
        access.allow_own_origin(address.port());
        Ok(HttpListener {
            listener,
            address,
            routes: Arc::new(Routes::new(access)),
        })
    }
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
    routes: Arc<Routes>,
}

impl HttpListener {
    /// Where it listens.
    pub fn local_addr(&self) -> SocketAddr {
        self.address
    }

    /// Serves until `stop` completes, then finishes the payments under way, writes their results
    /// and shuts the toolkits down.
    pub async fn serve(self, stop: impl Future<Output = ()>) {
        let Self {
            listener, routes, ..
        } = self;
        let connections = TaskTracker::new();
        let room = Arc::new(Semaphore::new(MAX_CONNECTIONS));
        let mut stop = pin!(stop);
        loop {
            let accept = async { (room.clone().acquire_owned().await, listener.accept().await) };
            match tokio::select! { accepted = accept => accepted, () = &mut stop => break } {
                (place, Ok((stream, _))) => {
                    let serving = connection::serve(stream, routes.clone());
                    connections.spawn(async move { drop((serving.await, place)) });
                }
                (_, Err(error)) => {
                    // Most often the process is out of file descriptors, until a connection ends.
                    tracing::warn!(%error, "cannot accept a connection");
                    tokio::time::sleep(Duration::from_millis(100)).await;
                }
            }
        }

        drop(listener);
        routes.stopping.cancel();
        connections.close();
        join_all(routes.agents().map(|agent| agent.finish_payments())).await;
        let _ = tokio::time::timeout(LAST_WRITES, connections.wait()).await;
        join_all(routes.agents().map(|agent| agent.finish_receipts())).await;
    }
}
