//! Running totals of spends, which answer a [`Meter`] at a cost that does not grow with their number.

use std::collections::HashMap;

use alloy_primitives::U256;
use jiff::Timestamp;

use super::interface::{Meter, Spend, Usage};

/// Sums of spends in memory. It does not know them by id: whoever changes one removes the old first.
#[derive(Default)]
#[doc(hidden)]
pub struct Totals {
    /// By ledger and payer.
    series: HashMap<(String, String), Vec<Series>>,
}

/// Spends that differ only in id, time and amount. Sums are wider than amounts, because one that
/// saturated could not be undone exactly.
struct Series {
    example: Spend,
    held: U256,
    /// All that was settled up to and at each time, in microseconds, in order of time.
    settled: Vec<(i64, U256)>,
}

impl Totals {
    /// Counts `spend`, made at `at`.
    pub fn add(&mut self, spend: &Spend, at: Timestamp) {
        self.change(spend, at, U256::from(spend.amount));
    }

    /// Undoes [`add`](Self::add).
    pub fn remove(&mut self, spend: &Spend, at: Timestamp) {
        self.change(spend, at, U256::from(spend.amount).wrapping_neg());
    }

    /// What `meter` counts, of settled spends from `start` on.
    pub fn usage(&self, meter: &Meter, start: Timestamp) -> Usage {
        let all = self
            .series
            .get(&(meter.ledger.clone(), meter.payer.clone()));
        let (mut spent, mut held) = (U256::ZERO, U256::ZERO);
        for series in all.into_iter().flatten() {
            if meter.covers(&series.example) {
                let before = series.total_of(series.place_of(start.as_microsecond()));
                spent += series.total_of(series.settled.len()).wrapping_sub(before);
                held += series.held;
            }
        }
        Usage {
            spent: spent.saturating_to(),
            held: held.saturating_to(),
        }
    }

    /// Keeps one total for each `step` microseconds before `until`, to bound the memory. A spend then
    /// counts as if it were made with the last of its step, so it leaves a window late and never early.
    pub fn thin(&mut self, until: Timestamp, step: i64) {
        for series in self.series.values_mut().flatten() {
            series.settled.dedup_by(|later, kept| {
                let merges = later.0 < until.as_microsecond()
                    && later.0.div_euclid(step) == kept.0.div_euclid(step);
                if merges {
                    *kept = *later;
                }
                merges
            });
        }
    }

    fn change(&mut self, spend: &Spend, at: Timestamp, more: U256) {
        let payer = (spend.scope.ledger.clone(), spend.scope.payer.clone());
        let all = self.series.entry(payer).or_default();
        let found = all.iter().position(|Series { example, .. }| {
            (&example.measure, &example.tool, &example.scope)
                == (&spend.measure, &spend.tool, &spend.scope)
        });
        let place = found.unwrap_or_else(|| {
            all.push(Series {
                example: spend.clone(),
                held: U256::ZERO,
                settled: Vec::new(),
            });
            all.len() - 1
        });
        match spend.held {
            true => all[place].held = all[place].held.wrapping_add(more),
            false => all[place].settle(at.as_microsecond(), more),
        }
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

    fn settle(&mut self, micros: i64, more: U256) {
        let place = self.place_of(micros);
        // A removal belongs to the total that has the spend, which thinning may have made a later one.
        let is_removal = more.bit(U256::BITS - 1);
        if !is_removal && self.settled.get(place).is_none_or(|(at, _)| *at != micros) {
            self.settled.insert(place, (micros, self.total_of(place)));
        }
        for (_, total) in &mut self.settled[place..] {
            *total = total.wrapping_add(more);
        }
    }
}
