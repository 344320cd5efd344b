//! Contract calls, which can take more than their bodies say, until the ledger has shown what they took.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::json::is_default;
use crate::state::{Payment, Step};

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

impl Payment {
    /// What `step` is to be compared with, if anything can come of that.
    pub fn watch<'a>(&self, step: &'a Step) -> Option<&'a Watch> {
        let watch = step.transaction.watch.as_ref()?;
        // With no store there are no costs to correct, and nothing is kept for as long as a schedule waits.
        let matters = !step.transaction.costs.is_empty()
            || (!watch.contracts.is_empty() && !watch.is_scheduled);
        let last = || self.steps.iter().rfind(|it| it.is_executed())?.id();
        let is_altered = self.altered.is_some() && last() == step.id();
        (matters && !is_altered).then_some(watch)
    }

    /// The contract calls that have executed, or may have, and have not been compared.
    pub fn uncompared(&self) -> impl Iterator<Item = (&Step, &Watch)> {
        let is_open = |step: &&Step| {
            step.may_have_executed() && step.id().is_some_and(|id| !self.compared.contains_key(id))
        };
        let calls = self
            .steps
            .iter()
            .filter(|it| it.transaction.watch.is_some());
        calls
            .filter(is_open)
            .filter_map(|step| Some((step, self.watch(step)?)))
    }
}
