//! The spends of a `MemoryStore`, with running totals.

use std::collections::HashMap;

use alloy_primitives::U256;
use jiff::Timestamp;

use super::interface::{Meter, Spend, Usage};

#[derive(Default)]
pub(super) struct Tally {
    facts: HashMap<String, Fact>,
    series: Vec<Series>,
    /// Places in `series`, by ledger and payer.
    by_payer: HashMap<(String, String), Vec<usize>>,
}

#[derive(Clone, Copy)]
struct Fact {
    series: usize,
    micros: i64,
    amount: u128,
    held: bool,
}

/// Spends that differ only in id, time and amount. Sums are wider than amounts, because one that
/// saturated could not be undone exactly.
struct Series {
    example: Spend,
    held: U256,
    /// All that was settled up to and at each time, in order of time.
    settled: Vec<(i64, U256)>,
}

/// What [`Tally::put`] replaced.
pub(super) struct Undo<'a>(&'a str, Option<Fact>);

impl Tally {
    pub(super) fn put<'a>(&mut self, spend: &'a Spend, now: Timestamp) -> Undo<'a> {
        let (series, micros) = match self.facts.get(&spend.id) {
            Some(fact) => (fact.series, fact.micros),
            None => (self.series_of(spend), now.as_microsecond()),
        };
        let fact = Fact {
            series,
            micros,
            amount: spend.amount,
            held: spend.held,
        };
        Undo(
            &spend.id,
            self.replace(&spend.id, (spend.amount > 0).then_some(fact)),
        )
    }

    pub(super) fn undo(&mut self, Undo(id, fact): Undo) {
        self.replace(id, fact);
    }

    pub(super) fn usage(&self, meter: &Meter, now: Timestamp) -> Usage {
        let start = meter.window.start(now).as_microsecond();
        let places = self
            .by_payer
            .get(&(meter.ledger.clone(), meter.payer.clone()));
        let (mut spent, mut held) = (U256::ZERO, U256::ZERO);
        for series in places
            .into_iter()
            .flatten()
            .map(|place| &self.series[*place])
        {
            if meter.covers(&series.example) {
                spent +=
                    series.total_of(series.settled.len()) - series.total_of(series.place_of(start));
                held += series.held;
            }
        }
        Usage {
            spent: spent.saturating_to(),
            held: held.saturating_to(),
        }
    }

    fn series_of(&mut self, spend: &Spend) -> usize {
        let payer = (spend.scope.ledger.clone(), spend.scope.payer.clone());
        let places = self.by_payer.entry(payer).or_default();
        let found = places.iter().copied().find(|place| {
            let example = &self.series[*place].example;
            example.measure == spend.measure
                && example.tool == spend.tool
                && example.scope == spend.scope
        });
        found.unwrap_or_else(|| {
            places.push(self.series.len());
            self.series.push(Series {
                example: spend.clone(),
                held: U256::ZERO,
                settled: Vec::new(),
            });
            self.series.len() - 1
        })
    }

    fn replace(&mut self, id: &str, new: Option<Fact>) -> Option<Fact> {
        let old = match new {
            Some(fact) => self.facts.insert(id.to_owned(), fact),
            None => self.facts.remove(id),
        };
        if let Some(fact) = old {
            self.series[fact.series].add(fact, U256::from(fact.amount).wrapping_neg());
        }
        if let Some(fact) = new {
            self.series[fact.series].add(fact, U256::from(fact.amount));
        }
        old
    }
}

impl Series {
    fn place_of(&self, micros: i64) -> usize {
        self.settled.partition_point(|(at, _)| *at < micros)
    }

    /// The total of the first `count` times.
    fn total_of(&self, count: usize) -> U256 {
        self.settled[..count]
            .last()
            .map_or(U256::ZERO, |(_, total)| *total)
    }

    fn add(&mut self, fact: Fact, more: U256) {
        if fact.held {
            self.held = self.held.wrapping_add(more);
            return;
        }
        let place = self.place_of(fact.micros);
        if self
            .settled
            .get(place)
            .is_none_or(|(at, _)| *at != fact.micros)
        {
            self.settled
                .insert(place, (fact.micros, self.total_of(place)));
        }
        for (_, total) in &mut self.settled[place..] {
            *total = total.wrapping_add(more);
        }
    }
}
