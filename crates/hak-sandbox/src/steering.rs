//! The public controls of a network's prices, pace and nodes.

use std::time::Duration;

use crate::controls::Sessions;
use crate::ledger::time;
use crate::{Error, Sandbox};

impl Sandbox {
    /// Sets the price of an HBAR, from 1 to 50,000 cents. It starts at 12.
    pub fn set_exchange_rate(&self, cents_per_hbar: u32) -> Result<(), Error> {
        self.session(|session| session.set_exchange_rate(cents_per_hbar))?
    }

    /// Scales every price in dollars, and the mirror's estimates with them. It starts at 100, which
    /// is Hedera's fee schedule, and takes 1 to 100,000.
    pub fn set_prices(&self, percent: u32) -> Result<(), Error> {
        self.session(|session| session.set_prices(percent))?
    }

    /// Multiplies every fee, and the price of gas, by 1 to 1,000. The mirror's
    /// `network/fees` does not show it.
    pub fn set_congestion(&self, multiplier: u32) -> Result<(), Error> {
        self.session(|session| session.set_congestion(multiplier))?
    }

    /// Sets what `high_volume` multiplies fees by, from 1 to 200. It starts at 4. Each kind of
    /// transaction stops at its own limit.
    pub fn set_high_volume(&self, multiplier: u32) -> Result<(), Error> {
        self.session(|session| session.set_high_volume(multiplier))?
    }

    /// Makes each later transaction take this long, at most an hour, to reach consensus.
    pub fn set_consensus_delay(&self, delay: Duration) -> Result<(), Error> {
        self.session(|session| session.set_consensus_delay(time::span(delay)))?
    }

    /// Makes the mirror node answer 429 beyond so many REST requests a second, or lifts the limit.
    pub fn set_mirror_rate(&self, per_second: Option<u32>) -> Result<(), Error> {
        self.session(|session| session.set_mirror_rate(per_second))?
    }

    /// Turns Hedera's throttles on or off. Each node has an equal share of them.
    pub fn set_throttles(&self, enabled: bool) -> Result<(), Error> {
        self.session(|session| session.set_throttles(enabled))
    }

    /// While this is on, the mirror's newest block moves on only when a transaction happens.
    pub fn set_quiescent(&self, enabled: bool) -> Result<(), Error> {
        self.session(|session| session.set_quiescent(enabled))
    }

    /// Makes the mirror node forget every transaction and block up to now.
    pub fn prune_mirror(&self) -> Result<(), Error> {
        self.session(|session| session.prune_mirror())
    }

    /// Takes the node with this account number out of the address books. It then answers every
    /// request with `INVALID_NODE_ACCOUNT`.
    pub fn retire_node(&self, node: u64) -> Result<(), Error> {
        self.session(|session| session.retire_node(node))?
    }
}
