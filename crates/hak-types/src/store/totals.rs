//! Running totals of spends, which answer a [`Meter`] at a cost that does not grow with their number.

use std::collections::{BTreeMap, HashMap};
use std::ops::Bound;

use alloy_primitives::U256;
use jiff::Timestamp;

use super::interface::{Meter, Recipients, Shares, Spend, Usage};

/// Sums of spends in memory. It does not know them by id: whoever changes one removes the old first.
#[derive(Default)]
#[doc(hidden)]
pub struct Totals {
    /// By ledger and payer.
    series: HashMap<(String, String), Vec<Series>>,
}

/// Spends that differ only in id, time, amount and recipient.
struct Series {
    example: Spend,
    all: Sums,
    by_recipient: BTreeMap<String, Sums>,
}

/// They are wider than amounts, because one that saturated could not be undone exactly.
#[derive(Default)]
struct Sums {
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
        let each = self.covered(meter).map(|it| it.all.usage(start));
        each.fold(Usage::default(), Usage::plus)
    }

    /// The same for each of `recipients`.
    pub fn shares(&self, meter: &Meter, recipients: &Recipients, start: Timestamp) -> Shares {
        let mut shares = Shares::new();
        let mut add = |(name, sums): (&String, &Sums)| {
            let usage = sums.usage(start);
            if usage.total() > 0 {
                let share = shares.entry(name.clone()).or_default();
                *share = share.plus(usage);
            }
        };
        for Series { by_recipient, .. } in self.covered(meter) {
            match recipients {
                Recipients::Named(names) => (names.iter())
                    .filter_map(|name| by_recipient.get_key_value(name))
                    .for_each(&mut add),
                Recipients::Between(first, end) => by_recipient
                    .range::<String, _>((Bound::Included(first), Bound::Unbounded))
                    .take_while(|(name, _)| *name < end)
                    .for_each(&mut add),
            }
        }
        shares
    }

    fn covered<'a>(&'a self, meter: &'a Meter) -> impl Iterator<Item = &'a Series> {
        let payer = (meter.ledger.clone(), meter.payer.clone());
        let all = self.series.get(&payer).into_iter().flatten();
        all.filter(|series| meter.covers(&series.example))
    }

    /// Keeps one total for each `step` microseconds before `until`, to bound the memory. A spend then
    /// counts as if it were made with the last of its step, so it leaves a window late and never early.
    pub fn thin(&mut self, until: Timestamp, step: i64) {
        let series = self.series.values_mut().flatten();
        for sums in series.flat_map(|it| it.by_recipient.values_mut().chain([&mut it.all])) {
            sums.settled.dedup_by(|later, kept| {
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
                all: Sums::default(),
                by_recipient: BTreeMap::new(),
            });
            all.len() - 1
        });
        let series = &mut all[place];
        let own =
            (spend.recipient.clone()).map(|name| series.by_recipient.entry(name).or_default());
        for sums in own.into_iter().chain([&mut series.all]) {
            match spend.held {
                true => sums.held = sums.held.wrapping_add(more),
                false => sums.settle(at.as_microsecond(), more),
            }
        }
    }
}

impl Sums {
    fn usage(&self, start: Timestamp) -> Usage {
        let before = self.total_of(self.place_of(start.as_microsecond()));
        let spent = self.total_of(self.settled.len()).wrapping_sub(before);
        Usage {
            spent: spent.saturating_to(),
            held: self.held.saturating_to(),
        }
    }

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
