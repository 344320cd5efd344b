//! Transactions that a node has accepted, and that have not reached consensus.

use prost::Message;

use super::ids::Num;
use super::time::Nanos;
use crate::store::{Space, State, Table};

/// By the time at which each is due.
pub(crate) const PENDING: Table<Nanos, Pending> = Table::new(Space::Pending);
/// By valid start, payer and node.
const BY_ID: Table<(Nanos, Num, Num), ()> = Table::new(Space::PendingById);

#[derive(Clone, PartialEq, Message)]
pub(crate) struct Pending {
    /// A `Transaction` that passed precheck.
    #[prost(bytes, tag = "1")]
    pub transaction: Vec<u8>,
    #[prost(int64, tag = "2")]
    pub valid_start: Nanos,
    #[prost(int64, tag = "3")]
    pub payer: Num,
    /// The node that accepted it.
    #[prost(int64, tag = "4")]
    pub node: Num,
}

impl State {
    pub(crate) fn add_pending(&mut self, mut due: Nanos, pending: &Pending) {
        while self.get(PENDING, due).is_some() {
            due += 1;
        }
        self.put(PENDING, due, pending);
        self.put(BY_ID, pending.id(), &());
    }

    pub(crate) fn remove_pending(&mut self, due: Nanos, pending: &Pending) {
        self.remove(PENDING, due);
        self.remove(BY_ID, pending.id());
    }

    /// Before consensus, a node knows only the transactions that were sent to it.
    pub(crate) fn is_pending_at(&self, node: Num, (valid_start, payer): (Nanos, Num)) -> bool {
        self.get(BY_ID, (valid_start, payer, node)).is_some()
    }

    /// Whether any node has a transaction with this valid start and payer.
    pub(crate) fn is_pending(&self, family: (Nanos, Num)) -> bool {
        self.under(BY_ID, family).next().is_some()
    }
}

impl Pending {
    fn id(&self) -> (Nanos, Num, Num) {
        (self.valid_start, self.payer, self.node)
    }
}
