//! Contract calls, which can take more than their bodies say, until the ledger has shown what they took.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::json::is_default;

/// What a transaction that calls a contract is compared with once it has executed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Watch {
    /// The contracts that answer for any excess. There are none if its Effects set no bound.
    #[serde(default, skip_serializing_if = "is_default")]
    pub contracts: BTreeSet<String>,
    /// The most that it may take of each asset that its Effects name, in base units.
    #[serde(default, skip_serializing_if = "is_default")]
    pub most: BTreeMap<String, u128>,
    /// Whether the call is in a schedule.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_scheduled: bool,
    /// When that runs, if it waits for its expiry.
    #[serde(default, skip_serializing_if = "is_default")]
    pub runs_at: Option<Timestamp>,
}
