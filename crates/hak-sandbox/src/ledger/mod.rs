//! What the ledger holds: its rows, their tables, and the look-ups that every service shares.
//!
//! Rows are protobuf messages, so a field can be added without a migration.

pub(crate) mod account;
pub(crate) mod address_book;
pub(crate) mod allowance;
pub(crate) mod bucket;
pub(crate) mod contract;
pub(crate) mod file;
pub(crate) mod ids;
pub(crate) mod keys;
pub(crate) mod pending;
pub(crate) mod schedule;
pub(crate) mod settings;
pub(crate) mod time;
pub(crate) mod token;
pub(crate) mod topic;
pub(crate) mod transaction;

use prost::Message;

use crate::store::{Space, State, Table};
use ids::Num;
use time::Nanos;

pub(crate) use crate::pb::ResponseCodeEnum as Status;

/// The result of one of Hedera's rules.
pub(crate) type Outcome<T = ()> = Result<T, Status>;

pub(crate) fn ensure(holds: bool, otherwise: Status) -> Outcome {
    if holds { Ok(()) } else { Err(otherwise) }
}

/// The id that SDKs know as a local network's.
pub(crate) const LEDGER_ID: [u8; 1] = [3];
pub(crate) const TREASURY: Num = 2;
pub(crate) const FEE_ACCOUNT: Num = 98;
/// Below the numbers that new entities get, and above those that throttles exempt.
pub(crate) const X402_FEE_PAYER: Num = 402;
pub(crate) const LAST_SYSTEM_ENTITY: Num = 1000;
pub(crate) const TINYBARS_PER_HBAR: i64 = 100_000_000;
pub(crate) const TOTAL_TINYBARS: i64 = 50_000_000_000 * TINYBARS_PER_HBAR;

/// Room between transactions for the children that precede one.
const CONSENSUS_GAP: Nanos = 100;

pub(crate) const COUNTERS: Table<(), Counters> = Table::new(Space::Counters);

#[derive(Clone, PartialEq, Message)]
pub(crate) struct Counters {
    #[prost(int64, tag = "1")]
    pub last_entity: Num,
    #[prost(int64, tag = "2")]
    pub last_consensus: Nanos,
    #[prost(int64, tag = "3")]
    pub genesis: Nanos,
}

impl State {
    pub(crate) fn counters(&self) -> Counters {
        self.get(COUNTERS, ()).unwrap_or_default()
    }

    /// Takes the next entity number. Accounts, tokens and the rest share one sequence.
    pub(crate) fn new_entity(&mut self) -> Num {
        let mut counters = self.counters();
        counters.last_entity += 1;
        self.put(COUNTERS, (), &counters);
        counters.last_entity
    }

    /// The consensus time of a transaction that arrives at `now`: later than any before it, even
    /// if the machine's clock has stepped back.
    pub(crate) fn next_consensus_time(&self, now: Nanos) -> Nanos {
        now.max(self.counters().last_consensus + CONSENSUS_GAP)
    }

    pub(crate) fn reach_consensus_time(&mut self, last_consensus: Nanos) {
        self.put(
            COUNTERS,
            (),
            &Counters {
                last_consensus,
                ..self.counters()
            },
        );
    }
}
