//! The spends of a `MemoryStore`.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::interface::{Meter, Recipients, Shares, Spend, Usage};
use super::totals::Totals;

type Fact = (Spend, Timestamp);

#[derive(Default)]
pub(super) struct Tally {
    facts: BTreeMap<String, Fact>,
    totals: Totals,
}

/// What [`Tally::put`] replaced.
pub(super) struct Undo<'a>(&'a str, Option<Fact>);

impl Tally {
    pub(super) fn put<'a>(&mut self, spend: &'a Spend, now: Timestamp) -> Undo<'a> {
        let (first, at) = self
            .facts
            .get(&spend.id)
            .map_or((spend, now), |it| (&it.0, it.1));
        let new = Spend {
            amount: spend.amount,
            held: spend.held,
            ..first.clone()
        };
        let new = (spend.amount > 0).then_some((new, at));
        Undo(&spend.id, self.replace(&spend.id, new))
    }

    pub(super) fn undo(&mut self, Undo(id, fact): Undo) {
        self.replace(id, fact);
    }

    pub(super) fn usage(&self, meter: &Meter, now: Timestamp) -> Usage {
        self.totals.usage(meter, meter.window.start(now))
    }

    pub(super) fn shares(&self, meter: &Meter, of: &Recipients, now: Timestamp) -> Shares {
        self.totals.shares(meter, of, meter.window.start(now))
    }

    pub(super) fn of_call(&self, call: &str) -> Vec<Fact> {
        let own = self.facts.range(format!("{call}/")..format!("{call}0"));
        own.map(|(_, fact)| fact.clone()).collect()
    }

    fn replace(&mut self, id: &str, new: Option<Fact>) -> Option<Fact> {
        let old = self.facts.remove(id);
        if let Some((spend, at)) = &old {
            self.totals.remove(spend, *at);
        }
        if let Some((spend, at)) = new {
            self.totals.add(&spend, at);
            self.facts.insert(id.to_owned(), (spend, at));
        }
        old
    }
}
