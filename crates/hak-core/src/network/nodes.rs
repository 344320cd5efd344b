//! A network's consensus nodes: how they are reached, and which to turn to.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::timeout;

use super::directory::{Directory, Settings};
use super::health::Rotation;
use super::mirror::MirrorClient;
use super::transport::{SendError, Transport};
use crate::store::Store;
use crate::{EntityId, Result};

pub(crate) const REPLY_TIMEOUT: Duration = Duration::from_secs(5);
/// The node that is named when none is known, so that the failure to reach it says why.
const ANY_NODE: EntityId = EntityId::from_num(3);

pub(crate) struct Nodes {
    transport: Arc<dyn Transport>,
    /// `None` unless they are reached over sockets.
    directory: Option<Directory>,
    rotation: Mutex<Rotation>,
}

impl Nodes {
    pub(super) fn through(transport: impl Transport, ids: Vec<EntityId>) -> Arc<Self> {
        Self::new(Arc::new(transport), None, ids)
    }

    pub(super) fn over_grpc(settings: Settings) -> Arc<Self> {
        let (directory, ids) = Directory::new(settings);
        Self::new(directory.grpc.clone(), Some(directory), ids)
    }

    fn new(
        transport: Arc<dyn Transport>,
        directory: Option<Directory>,
        ids: Vec<EntityId>,
    ) -> Arc<Self> {
        let mut rotation = Rotation::default();
        rotation.set(ids);
        Arc::new(Self {
            transport,
            directory,
            rotation: Mutex::new(rotation),
        })
    }

    pub(super) fn are_remote(&self) -> bool {
        self.directory.is_some()
    }

    /// Whether they are all that the address book has, and not some that the owner listed.
    pub(crate) fn are_discovered(&self) -> bool {
        (self.directory.as_ref()).is_some_and(|it| it.settings.listed.is_none())
    }

    /// See [`Directory::update`].
    pub(crate) async fn update(
        &self,
        mirror: &MirrorClient,
        kept: Option<(&dyn Store, &str)>,
    ) -> Result<()> {
        let Some(directory) = &self.directory else {
            return Ok(());
        };
        let changed = |ids| self.rotation.lock().set(ids);
        Box::pin(directory.update(mirror, kept, changed)).await
    }

    /// Calls `node`, and remembers whether it answered.
    pub(crate) async fn call(
        &self,
        node: EntityId,
        method: &'static str,
        request: Vec<u8>,
    ) -> Result<Vec<u8>, SendError> {
        let reply = timeout(REPLY_TIMEOUT, self.transport.call(node, method, request)).await;
        let silent = |_| {
            Err(SendError::Unanswered(format!(
                "node {node} did not answer in time"
            )))
        };
        let reply = reply.unwrap_or_else(silent);
        match &reply {
            Ok(_) => self.rotation.lock().answered(node),
            Err(SendError::NotSent(_)) => self.doubt(node),
            Err(SendError::Unanswered(_)) => self.rotation.lock().failed(node),
        }
        reply
    }

    /// Rests `node`, and has the list read again.
    pub(crate) fn doubt(&self, node: EntityId) {
        self.rotation.lock().failed(node);
        self.directory.iter().for_each(Directory::doubt);
    }

    pub(crate) fn len(&self) -> usize {
        self.rotation.lock().len()
    }

    pub(crate) fn in_order(&self) -> Vec<EntityId> {
        self.rotation.lock().in_order()
    }

    pub(crate) fn first(&self) -> EntityId {
        self.rotation.lock().first().unwrap_or(ANY_NODE)
    }

    /// The node for a new transaction. Those that the owner listed are used in the owner's order.
    pub(crate) fn for_transaction(&self) -> EntityId {
        match self.are_discovered() {
            true => self.rotation.lock().spread().unwrap_or(ANY_NODE),
            false => self.first(),
        }
    }

    /// Moves on from `node`.
    pub(crate) fn after(&self, node: EntityId) -> EntityId {
        self.rotation.lock().after(node).unwrap_or(node)
    }
}
