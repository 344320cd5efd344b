//! gRPC to consensus nodes, each of which may have several addresses.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use async_trait::async_trait;
use parking_lot::RwLock;

use super::channel::{Channel, Endpoint};
use super::transport::{SendError, Transport};
use crate::EntityId;

#[derive(Default)]
pub(super) struct Grpc(RwLock<HashMap<EntityId, Arc<Node>>>);

struct Node {
    channels: Vec<Channel>,
    failures: AtomicUsize,
}

impl Grpc {
    /// A node whose endpoints are as they were keeps its connections.
    pub(super) fn set(&self, nodes: Vec<(EntityId, Vec<Endpoint>)>) {
        let mut known = self.0.write();
        let mut before = std::mem::take(&mut *known);
        for (id, endpoints) in nodes {
            let is_same = |it: &Arc<Node>| it.channels.iter().map(|it| &it.endpoint).eq(&endpoints);
            let node = before.remove(&id).filter(is_same).unwrap_or_else(|| {
                Arc::new(Node {
                    channels: endpoints.into_iter().map(Channel::new).collect(),
                    failures: AtomicUsize::new(0),
                })
            });
            known.insert(id, node);
        }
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
        let unknown = || {
            SendError::NotSent(format!(
                "the mirror node has given no address with a certificate for node {node}"
            ))
        };
        let node = self.0.read().get(&node).cloned().ok_or_else(unknown)?;
        // Counted as a failure until it answers, so that a call dropped for taking too long also
        // moves the node to its next address.
        let failures = node.failures.load(Ordering::Relaxed);
        let attempt = Attempt {
            node: &node,
            failures,
        };
        let place = failures.checked_rem(node.channels.len());
        let channel = place.and_then(|place| node.channels.get(place));
        let reply = channel.ok_or_else(unknown)?.call(method, &request).await?;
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
