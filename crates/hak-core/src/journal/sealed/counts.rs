//! What the guard counts against budgets, in its own memory.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;

use super::ago;
use super::seal::Fact;
use crate::store::{Meter, Scope, Totals, Usage};

const MINUTE_MICROS: i64 = 60_000_000;

#[derive(Default)]
pub(super) struct Counts {
    journalled: Totals,
    /// Of payments that the ledger shows and the journal lacks. Whose they were is not known, so
    /// they count for every agent and tool.
    pub(super) missing: Totals,
    /// For each ledger, the last of those that may have given away more than the ledger shows.
    pub(super) unknown_until: HashMap<String, Timestamp>,
}

impl Counts {
    pub(super) fn add(&mut self, scope: &Arc<Scope>, fact: &Fact) {
        let (spend, at) = fact.spend(scope);
        self.journalled.add(&spend, at);
    }

    pub(super) fn replace(&mut self, scope: &Arc<Scope>, old: Option<&Fact>, new: Option<&Fact>) {
        if let Some((spend, at)) = old.map(|it| it.spend(scope)) {
            self.journalled.remove(&spend, at);
        }
        new.into_iter().for_each(|fact| self.add(scope, fact));
    }

    pub(super) fn usage(&self, meter: &Meter, now: Timestamp) -> Usage {
        // Spends are dated to the second.
        let start = Timestamp::from_second(meter.window.start(now).as_second()).unwrap_or_default();
        let mut usage = self.journalled.usage(meter, start);
        let is_asset = |measure: &String| {
            ["out:", "unapproved:", "mint:"]
                .iter()
                .any(|it| measure.starts_with(it))
        };
        let unknown = self.unknown_until.get(&meter.ledger);
        let anyones = Meter {
            agent: None,
            tools: None,
            ..meter.clone()
        };
        let more = match unknown.is_some_and(|until| *until >= start)
            && meter.measures.iter().any(is_asset)
        {
            true => u128::MAX,
            false => self.missing.usage(&anyones, start).spent,
        };
        usage.spent = usage.spent.saturating_add(more);
        usage
    }

    /// Bounds the memory. A spend then leaves a long window up to a minute late, or a very long one 15.
    pub(super) fn thin(&mut self, now: Timestamp) {
        self.journalled.thin(ago(now, 1), MINUTE_MICROS);
        self.journalled.thin(ago(now, 40 * 24), 15 * MINUTE_MICROS);
    }
}
