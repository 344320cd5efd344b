//! What the guard counts against budgets, in its own memory.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;

use super::ago;
use super::seal::Fact;
use crate::Party;
use crate::store::{Meter, Recipients, Scope, Shares, Totals, Usage};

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
    /// Counts `new` in place of `old` as the spend called `name`.
    pub(super) fn replace(
        &mut self,
        scope: &Arc<Scope>,
        name: &str,
        old: Option<&Fact>,
        new: Option<&Fact>,
    ) {
        if let Some((spend, at)) = old.map(|it| it.spend(name, scope)) {
            self.journalled.remove(&spend, at);
        }
        if let Some((spend, at)) = new.map(|it| it.spend(name, scope)) {
            self.journalled.add(&spend, at);
        }
    }

    pub(super) fn usage(&self, meter: &Meter, now: Timestamp) -> Usage {
        let start = start_of(meter, now);
        (self.journalled.usage(meter, start)).plus(self.missing_usage(meter, start))
    }

    /// What the journal lacks is told as paid to an unknown party, whichever recipients are asked for.
    pub(super) fn shares(&self, meter: &Meter, of: &Recipients, now: Timestamp) -> Shares {
        let start = start_of(meter, now);
        let mut shares = self.journalled.shares(meter, of, start);
        let missing = self.missing_usage(meter, start);
        if missing.spent > 0 {
            let unknown = shares.entry(Party::Unknown.to_string()).or_default();
            *unknown = unknown.plus(missing);
        }
        shares
    }

    fn missing_usage(&self, meter: &Meter, start: Timestamp) -> Usage {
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
        let spent = match unknown.is_some_and(|until| *until >= start)
            && meter.measures.iter().any(is_asset)
        {
            true => u128::MAX,
            false => self.missing.usage(&anyones, start).spent,
        };
        Usage { spent, held: 0 }
    }

    /// Bounds the memory. A spend then leaves a long window up to a minute late, or a very long one 15.
    pub(super) fn thin(&mut self, now: Timestamp) {
        self.journalled.thin(ago(now, 1), MINUTE_MICROS);
        self.journalled.thin(ago(now, 40 * 24), 15 * MINUTE_MICROS);
    }
}

/// Spends are dated to the second.
fn start_of(meter: &Meter, now: Timestamp) -> Timestamp {
    Timestamp::from_second(meter.window.start(now).as_second()).unwrap_or_default()
}
