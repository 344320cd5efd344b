//! The sandbox behind ports.

mod connection;
mod grpc;
mod rest;
mod streams;
mod subscription;
mod tls;

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

use crate::ledger::address_book::{Endpoint, Roster};
use crate::{Error, Sandbox, genesis};
use connection::{Certificates, Port};
use tls::Identity;

/// How long to wait when the process has run out of sockets.
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);

/// Where [`Sandbox::serve`] listens. Port 0 picks a free one.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct ServeOptions {
    /// An address or a host name. The admin routes take no password, so keep to loopback.
    pub host: String,
    /// Each serves the node's services and the mirror node's streams, over gRPC. A sandbox like
    /// mainnet gives these to its first nodes, and a free port to each of the others.
    pub ports: Vec<u16>,
    /// Each serves the mirror node's REST routes and the admin routes.
    pub mirror_ports: Vec<u16>,
}

impl Default for ServeOptions {
    /// The ports on which SDKs expect a local node.
    fn default() -> Self {
        Self {
            host: Ipv4Addr::LOCALHOST.to_string(),
            ports: vec![50211],
            mirror_ports: vec![5551],
        }
    }
}

impl ServeOptions {
    /// One free port of each kind, on loopback.
    pub fn free_ports() -> Self {
        Self {
            ports: vec![0],
            mirror_ports: vec![0],
            ..Self::default()
        }
    }
}

/// What every connection needs.
#[derive(Clone)]
struct Site {
    sandbox: Sandbox,
    endpoints: Arc<[Endpoint]>,
}

/// A sandbox that is being served. Dropping it closes its ports and connections.
#[derive(Debug)]
#[must_use = "the server stops when this is dropped"]
pub struct Server {
    endpoints: Arc<[Endpoint]>,
    mirror: SocketAddr,
    _listeners: JoinSet<()>,
}

impl Sandbox {
    /// Serves the network on the current Tokio runtime. It is ready when this returns.
    pub async fn serve(&self, options: ServeOptions) -> Result<Server, Error> {
        let accounts = self.roster.accounts();
        let mut nodes = bind(&options.host, &options.ports).await?;
        let mirrors = bind(&options.host, &options.mirror_ports).await?;
        let mut certificates = Vec::new();
        if self.roster == Roster::Mainnet {
            let free = vec![0; accounts.len().saturating_sub(nodes.len())];
            nodes.extend(bind(&options.host, &free).await?);
            certificates = certificates_for(accounts.len())?;
        }
        let (Some(_), Some(&(_, mirror))) = (nodes.first(), mirrors.first()) else {
            return Err(Error::Invalid(
                "the sandbox needs at least one port and one mirror port".into(),
            ));
        };
        let tls_at = |index: usize| certificates.get(index % accounts.len());
        let endpoints: Arc<[_]> = nodes
            .iter()
            .zip(accounts.iter().cycle())
            .enumerate()
            .map(|(index, (&(_, address), &node))| Endpoint {
                address,
                node,
                certificate_hash: tls_at(index).map(|tls| tls.own.hash),
            })
            .collect();
        let site = Site {
            sandbox: self.clone(),
            endpoints: endpoints.clone(),
        };

        let mut listeners = JoinSet::new();
        for (index, ((listener, _), endpoint)) in nodes.into_iter().zip(&*endpoints).enumerate() {
            let port = Port {
                site: site.clone(),
                node: endpoint.node,
                tls: tls_at(index).cloned(),
            };
            listeners.spawn(accept(listener, move |socket| port.clone().serve(socket)));
        }
        for (listener, _) in mirrors {
            let site = site.clone();
            listeners.spawn(accept(listener, move |socket| {
                rest::serve(site.clone(), socket)
            }));
        }
        Ok(Server {
            endpoints,
            mirror,
            _listeners: listeners,
        })
    }
}

impl Server {
    /// Each gRPC address with its node's account, as SDKs take them: the first port is `0.0.3`,
    /// the second `0.0.4`, and so on round the nodes.
    pub fn nodes(&self) -> BTreeMap<String, String> {
        self.endpoints
            .iter()
            .map(|endpoint| {
                (
                    endpoint.address.to_string(),
                    format!("0.0.{}", endpoint.node),
                )
            })
            .collect()
    }

    /// The first mirror port's URL, without a path.
    pub fn mirror_url(&self) -> String {
        format!("http://{}", self.mirror)
    }

    /// One line of JSON with `nodes`, `mirrorUrl` and `accounts`.
    pub fn ready_line(&self) -> String {
        json!({ "nodes": self.nodes(), "mirrorUrl": self.mirror_url(), "accounts": genesis::accounts() }).to_string()
    }
}

fn certificates_for(nodes: usize) -> Result<Vec<Certificates>, Error> {
    let wrong = Identity::generate()?;
    let certificates = |_| {
        Ok(Certificates {
            own: Identity::generate()?,
            wrong: wrong.clone(),
        })
    };
    (0..nodes).map(certificates).collect()
}

/// Returns each listener with an address at which it can be dialled.
async fn bind(host: &str, ports: &[u16]) -> Result<Vec<(TcpListener, SocketAddr)>, Error> {
    let mut listeners = Vec::new();
    for &port in ports {
        let failed = |source| Error::Listen {
            address: format!("{host}:{port}"),
            source,
        };
        let listener = TcpListener::bind((host, port)).await.map_err(failed)?;
        let mut address = listener.local_addr().map_err(failed)?;
        if address.ip().is_unspecified() {
            address.set_ip(if address.is_ipv4() {
                Ipv4Addr::LOCALHOST.into()
            } else {
                Ipv6Addr::LOCALHOST.into()
            });
        }
        listeners.push((listener, address));
    }
    Ok(listeners)
}

async fn accept<F>(listener: TcpListener, serve: impl Fn(TcpStream) -> F)
where
    F: Future<Output: Send> + Send + 'static,
{
    let mut connections = JoinSet::new();
    loop {
        match listener
            .accept()
            .await
            .and_then(|(socket, _)| socket.set_nodelay(true).map(|()| socket))
        {
            Ok(socket) => drop(connections.spawn(serve(socket))),
            Err(error) => {
                tracing::warn!(%error, "the sandbox could not accept a connection");
                tokio::time::sleep(ACCEPT_PAUSE).await;
            }
        }
        while connections.try_join_next().is_some() {}
    }
}
