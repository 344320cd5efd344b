//! How the network behaves, where a test may choose. A ledger without this row has the defaults.

use prost::Message;

use super::address_book::Roster;
use super::ids::Num;
use super::time::Nanos;
use crate::store::{Space, State, Table};

pub(crate) const SETTINGS: Table<(), Settings> = Table::new(Space::Settings);
/// The cents that an HBAR was worth from each time on. It is empty until the rate is changed.
pub(crate) const RATES: Table<Nanos, u32> = Table::new(Space::Rates);

pub(crate) const DEFAULT_CENTS_PER_HBAR: u32 = 12;

#[derive(Clone, PartialEq, Message)]
pub(crate) struct Settings {
    #[prost(uint32, optional, tag = "1", default = "12")]
    pub cents_per_hbar: Option<u32>,
    /// Of the fee schedule's prices.
    #[prost(uint32, optional, tag = "2", default = "100")]
    pub price_percent: Option<u32>,
    /// Multiplies the price of gas.
    #[prost(uint32, optional, tag = "3", default = "1")]
    pub congestion: Option<u32>,
    /// Multiplies the fees of a transaction that sets `high_volume`.
    #[prost(uint32, optional, tag = "4", default = "4")]
    pub high_volume: Option<u32>,
    #[prost(int64, tag = "5")]
    pub consensus_delay: Nanos,
    #[prost(bool, tag = "6")]
    pub throttles: bool,
    /// The REST requests that the mirror allows each second.
    #[prost(uint32, optional, tag = "7")]
    pub mirror_rate: Option<u32>,
    #[prost(bool, tag = "8")]
    pub like_mainnet: bool,
    #[prost(int64, repeated, tag = "9")]
    pub retired: Vec<Num>,
    /// Since when only a transaction makes a block.
    #[prost(int64, optional, tag = "10")]
    pub quiescent_since: Option<Nanos>,
    /// The mirror has forgotten the transactions and blocks before this.
    #[prost(int64, tag = "11")]
    pub history_start: Nanos,
}

impl Settings {
    pub(crate) fn roster(&self) -> Roster {
        if self.like_mainnet {
            Roster::Mainnet
        } else {
            Roster::Local
        }
    }

    /// The accounts of the nodes that have not retired.
    pub(crate) fn nodes(&self) -> impl Iterator<Item = Num> {
        let all = self.roster().accounts().iter().copied();
        all.filter(|node| !self.retired.contains(node))
    }

    pub(crate) fn has_node(&self, account: Num) -> bool {
        self.nodes().any(|node| node == account)
    }
}

impl State {
    pub(crate) fn settings(&self) -> Settings {
        self.get(SETTINGS, ()).unwrap_or_default()
    }
}
