//! A transaction's fee: the node's part, the network's part and the service's part.

use super::extra::{Extra, PROCESSING_BYTES, SIGNATURES};
use super::{Price, Tariff, schedule};
use crate::pb;
use crate::store::State;

/// The network's part, in node's parts.
pub(crate) const NETWORK_MULTIPLIER: i64 = 9;
const NODE_BASE: Price = Price::micro_usd(10);
/// What the node and the network charge for a small transaction with one signature.
pub(super) const LEAST_CARRIAGE: Price = NODE_BASE.times(1 + NETWORK_MULTIPLIER);
const INCLUDED_BYTES: usize = 1024;

/// What a node has to carry.
#[derive(Clone, Copy)]
pub(crate) struct Load {
    /// Of the whole transaction.
    pub bytes: usize,
    /// Needed or not, and valid or not.
    pub signatures: usize,
}

/// A base price and its extras.
pub(crate) struct Component {
    pub base: Price,
    pub extras: Vec<Line>,
}

pub(crate) struct Line {
    pub name: &'static str,
    pub each: Price,
    pub count: usize,
    /// How many the base price covers.
    pub included: usize,
}

impl Line {
    pub(crate) fn charged(&self) -> usize {
        self.count.saturating_sub(self.included)
    }

    pub(crate) fn subtotal(&self) -> Price {
        self.each
            .times(self.charged().try_into().unwrap_or(i64::MAX))
    }
}

impl Component {
    pub(super) fn new(base: Price) -> Self {
        Self {
            base,
            extras: Vec::new(),
        }
    }

    /// Adds `count` of an extra, of which `included` are free.
    pub(super) fn with(mut self, extra: Extra, count: usize, included: usize) -> Self {
        if count > 0 {
            self.extras.push(Line {
                name: extra.name,
                each: extra.each,
                count,
                included,
            });
        }
        self
    }

    /// Adds an extra that either applies or does not.
    pub(super) fn with_if(self, applies: bool, extra: Extra) -> Self {
        self.with(extra, applies.into(), 0)
    }

    fn at(mut self, tariff: Tariff) -> Self {
        self.base = tariff.scale(self.base);
        for line in &mut self.extras {
            line.each = tariff.scale(line.each);
        }
        self
    }

    pub(crate) fn total(&self) -> Price {
        let subtotals = self.extras.iter().map(Line::subtotal);
        subtotals.fold(self.base, Price::plus)
    }
}

/// At the tariff's prices. It leaves out gas and every [`Surcharge`](super::Surcharge).
pub(crate) struct Fee {
    pub node: Component,
    pub service: Component,
    /// For high volume, or else for congestion. It multiplies every part.
    pub multiplier: i64,
    tariff: Tariff,
}

impl Fee {
    /// Without `state`, no token and no topic has custom fees.
    pub(crate) fn of(
        body: &pb::TransactionBody,
        load: Load,
        tariff: Tariff,
        state: Option<&State>,
    ) -> Self {
        let node = Component::new(NODE_BASE)
            .with(PROCESSING_BYTES, load.bytes, INCLUDED_BYTES)
            .with(SIGNATURES, load.signatures, 1);
        let data = body.data.as_ref();
        let service = data.map_or(Component::new(Price::FREE), |data| {
            schedule::service(data, state)
        });
        Self {
            node: node.at(tariff),
            service: service.at(tariff),
            multiplier: tariff.multiplier(body, data.map_or(1, schedule::high_volume_limit)),
            tariff,
        }
    }

    pub(crate) fn network(&self) -> Price {
        self.node.total().times(NETWORK_MULTIPLIER)
    }

    /// Before the multiplier.
    pub(crate) fn total(&self) -> Price {
        self.carriage().plus(self.service.total())
    }

    fn carriage(&self) -> Price {
        self.node.total().plus(self.network())
    }

    pub(crate) fn node_tinybars(&self) -> i64 {
        self.tinybars(self.node.total())
    }

    /// The node's part and the network's.
    pub(crate) fn carriage_tinybars(&self) -> i64 {
        self.tinybars(self.carriage())
    }

    pub(crate) fn total_tinybars(&self) -> i64 {
        self.tinybars(self.total())
    }

    fn tinybars(&self, price: Price) -> i64 {
        self.tariff.exchange(price.times(self.multiplier))
    }
}
