//! gRPC to consensus nodes, each of which may have several addresses.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};

use async_trait::async_trait;
use http::Uri;
use http::uri::Authority;

use super::line::Line;
use super::{SendError, Transport};
use crate::text::quote;
use crate::{EntityId, Error, Result};

const TLS_PORT: u16 = 50212;

pub(super) struct Grpc(HashMap<EntityId, Node>);

#[derive(Default)]
struct Node {
    lines: Vec<Line>,
    failures: AtomicUsize,
}

impl Grpc {
    pub(super) fn new(addresses: Vec<(String, EntityId)>) -> Result<Self> {
        let mut nodes = HashMap::<_, Node>::new();
        for (address, id) in addresses {
            let line = Line::new(authority(address.trim())?);
            nodes.entry(id).or_default().lines.push(line);
        }
        Ok(Self(nodes))
    }
}

fn authority(address: &str) -> Result<Authority> {
    let uri = format!("http://{}", address.trim_start_matches("http://")).parse::<Uri>();
    let authority = uri.ok().and_then(|uri| uri.into_parts().authority);
    match authority
        .as_ref()
        .and_then(Authority::port_u16)
        .zip(authority)
    {
        Some((TLS_PORT, _)) => Err(Error::config(format!(
            "{address} is a node's TLS port; use its plaintext port, 50211"
        ))),
        Some((_, authority)) => Ok(authority),
        None => Err(Error::config(format!(
            "{} is not a node address; write it as host:port",
            quote(address)
        ))),
    }
}

#[async_trait]
impl Transport for Grpc {
    async fn call(
        &self,
        node: EntityId,
        method: &'static str,
        request: Vec<u8>,
    ) -> Result<Vec<u8>, SendError> {
        let unknown = || SendError::NotSent(format!("node {node} has no address"));
        let node = self.0.get(&node).ok_or_else(unknown)?;
        // Counted as a failure until it answers, so that a call dropped for taking too long also
        // moves the node to its next address.
        let failures = node.failures.load(Ordering::Relaxed);
        let attempt = Attempt { node, failures };
        let line = node.lines.get(failures % node.lines.len());
        let reply = line.ok_or_else(unknown)?.call(method, &request).await?;
        std::mem::forget(attempt);
        Ok(reply)
    }
}

struct Attempt<'a> {
    node: &'a Node,
    failures: usize,
}

impl Drop for Attempt<'_> {
    fn drop(&mut self) {
        self.node
            .failures
            .store(self.failures.wrapping_add(1), Ordering::Relaxed);
    }
}
