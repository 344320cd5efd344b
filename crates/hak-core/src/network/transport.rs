//! How bytes get to a consensus node.

use async_trait::async_trait;

use crate::{EntityId, Result};

/// Carries protobuf bytes to consensus nodes.
#[async_trait]
pub trait Transport: Send + Sync + 'static {
    /// Calls the gRPC `method`, such as `/proto.CryptoService/cryptoTransfer`, on `node`.
    async fn call(
        &self,
        node: EntityId,
        method: &'static str,
        request: Vec<u8>,
    ) -> Result<Vec<u8>, SendError>;
}

/// Why a node gave no reply. The difference decides whether a payment may have been made.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SendError {
    /// It is certain that the request did not reach the node.
    NotSent(String),
    /// The request may have reached the node.
    Unanswered(String),
}
