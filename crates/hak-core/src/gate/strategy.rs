//! What a program supplies in the custom modes, and what it is given.

use std::sync::Arc;

use async_trait::async_trait;
use jiff::Timestamp;

use crate::wire::Body;
use crate::wire::envelope::{self, Stamp};
use crate::{Context, Effects, EntityId, Output, Result, TransactionId};

/// A program's own last step, in place of the kit's signing and sending, or of its making bytes.
#[async_trait]
pub trait TransactionStrategy: Send + Sync + 'static {
    /// Deals with one transaction, which has been judged, counted and journalled. It is given each
    /// transaction once, and a call's transactions one after another.
    ///
    /// An error, a panic or running out of time means that the outcome is unknown, never that
    /// nothing was sent. The transaction then stays counted until the ledger shows what became of it.
    async fn handle(
        &self,
        transaction: &StampedTransaction,
        cx: &Context,
    ) -> Result<StrategyResult>;
}

/// What a [`TransactionStrategy`] has done.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum StrategyResult {
    /// For [`CustomExecuteTx`](crate::AgentMode::CustomExecuteTx): it has sent the transaction with
    /// this id. That only tells the kit where to look, and the result is what the ledger shows.
    Sent(TransactionId),
    /// For [`CustomReturnBytes`](crate::AgentMode::CustomReturnBytes): the `TransactionList` for
    /// the caller. It may have signatures, other nodes, and another id and so another fee payer.
    /// With any other change it is not returned.
    Bytes(Vec<u8>),
    /// One of the others, [with](Self::with_output) what the strategy has to say.
    WithOutput(Box<StrategyResult>, Output),
}

impl StrategyResult {
    /// Adds a message and keys to the call's result, if that is a success. They replace nothing of
    /// the tool's, and cannot give a status or an id. Of several transactions the last one's are kept.
    #[must_use]
    pub fn with_output(self, output: Output) -> Self {
        Self::WithOutput(Box::new(self), output)
    }
}

/// A judged transaction with its id, and no signature.
#[derive(Clone, Debug)]
pub struct StampedTransaction {
    pub(super) body: Body,
    pub(super) stamp: Stamp,
    pub(super) nodes: Vec<EntityId>,
    pub(super) effects: Arc<Effects>,
}

impl StampedTransaction {
    /// The id under which the journal has it.
    pub fn id(&self) -> TransactionId {
        self.stamp.id
    }

    /// The last moment at which it can execute.
    pub fn expires_at(&self) -> Timestamp {
        envelope::expiry(self.stamp.id, &self.body)
    }

    /// What the whole call gives away, as far as it has been planned.
    pub fn effects(&self) -> &Effects {
        &self.effects
    }

    /// Some nodes that it may be sent to.
    pub fn nodes(&self) -> &[EntityId] {
        &self.nodes
    }

    /// The `TransactionBody` to sign for any one node.
    pub fn body_for(&self, node: EntityId) -> Vec<u8> {
        self.stamp.apply(&self.body, node)
    }

    /// A frozen `TransactionList` for its [`nodes`](Self::nodes), as an SDK's `from_bytes` takes it.
    pub fn to_bytes(&self) -> Vec<u8> {
        envelope::unsigned_list(self.nodes.iter().map(|node| self.body_for(*node)))
    }
}
