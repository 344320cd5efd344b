//! Changing the network's settings, within their ranges.

use std::ops::RangeInclusive;

use super::Session;
use crate::Error;
use crate::ledger::settings::{RATES, SETTINGS, Settings};
use crate::ledger::time::{Nanos, SECOND};
use crate::store::Order;

/// The rate must fit the 32 bits that Hedera publishes it in.
const CENTS_PER_HBAR: RangeInclusive<u32> = 1..=50_000;
const PRICE_PERCENT: RangeInclusive<u32> = 1..=100_000;
const CONGESTION: RangeInclusive<u32> = 1..=1000;
const HIGH_VOLUME: RangeInclusive<u32> = 1..=200;
const MIRROR_RATE: RangeInclusive<u32> = 1..=1_000_000;
const MAX_CONSENSUS_DELAY: Nanos = 3600 * SECOND;

fn within(range: RangeInclusive<u32>, value: u32, name: &str) -> Result<u32, Error> {
    let (least, most) = (range.start(), range.end());
    range.contains(&value).then_some(value).ok_or_else(|| {
        Error::Invalid(format!(
            "{name} must be from {least} to {most}, not {value}"
        ))
    })
}

impl Session<'_> {
    pub(crate) fn become_like_mainnet(&mut self) -> Result<(), Error> {
        self.configure(|settings| {
            settings.like_mainnet = true;
            settings.throttles = true;
            settings.consensus_delay = 3 * SECOND;
            settings.mirror_rate = Some(50);
        });
        self.set_mirror_lag(2 * SECOND)
    }

    pub(crate) fn set_exchange_rate(&mut self, cents_per_hbar: u32) -> Result<(), Error> {
        let cents = within(CENTS_PER_HBAR, cents_per_hbar, "an HBAR's price in cents")?;
        let counters = self.state.counters();
        if self.state.get(RATES, counters.genesis).is_none() {
            let first = self.state.settings().cents_per_hbar();
            self.state.put(RATES, counters.genesis, &first);
        }
        let since = self.now.max(counters.last_consensus + 1);
        self.state.put(RATES, since, &cents);
        self.configure(|settings| settings.cents_per_hbar = Some(cents));
        Ok(())
    }

    pub(crate) fn set_prices(&mut self, percent: u32) -> Result<(), Error> {
        let percent = within(PRICE_PERCENT, percent, "the percentage of the prices")?;
        self.configure(|settings| settings.price_percent = Some(percent));
        Ok(())
    }

    pub(crate) fn set_congestion(&mut self, multiplier: u32) -> Result<(), Error> {
        let multiplier = within(CONGESTION, multiplier, "the congestion multiplier")?;
        self.configure(|settings| settings.congestion = Some(multiplier));
        Ok(())
    }

    pub(crate) fn set_high_volume(&mut self, multiplier: u32) -> Result<(), Error> {
        let multiplier = within(HIGH_VOLUME, multiplier, "the high-volume multiplier")?;
        self.configure(|settings| settings.high_volume = Some(multiplier));
        Ok(())
    }

    pub(crate) fn set_consensus_delay(&mut self, delay: Nanos) -> Result<(), Error> {
        if delay > MAX_CONSENSUS_DELAY {
            return Err(Error::Invalid("consensus can take at most an hour".into()));
        }
        self.configure(|settings| settings.consensus_delay = delay);
        Ok(())
    }

    pub(crate) fn set_mirror_rate(&mut self, per_second: Option<u32>) -> Result<(), Error> {
        let rate = per_second
            .map(|rate| within(MIRROR_RATE, rate, "the mirror's requests a second"))
            .transpose()?;
        self.configure(|settings| settings.mirror_rate = rate);
        Ok(())
    }

    pub(crate) fn set_throttles(&mut self, enabled: bool) {
        self.configure(|settings| settings.throttles = enabled);
    }

    pub(crate) fn set_quiescent(&mut self, enabled: bool) {
        let now = self.now;
        self.configure(|settings| {
            settings.quiescent_since = enabled.then(|| settings.quiescent_since.unwrap_or(now));
        });
    }

    pub(crate) fn prune_mirror(&mut self) {
        let start = self.now.max(self.state.counters().last_consensus + 1);
        self.configure(|settings| settings.history_start = start);
    }

    pub(crate) fn retire_node(&mut self, node: u64) -> Result<(), Error> {
        self.ensure_node(node)?;
        let (settings, node) = (self.state.settings(), node.cast_signed());
        if settings.nodes().all(|other| other == node) {
            return Err(Error::Invalid("the last node cannot retire".into()));
        }
        if settings.has_node(node) {
            self.configure(|settings| settings.retired.push(node));
        }
        Ok(())
    }

    /// Whether the network has, or had, a node with this account number.
    pub(super) fn ensure_node(&self, node: u64) -> Result<(), Error> {
        let nodes = self.state.settings().roster().accounts();
        if nodes.contains(&node.cast_signed()) {
            return Ok(());
        }
        Err(Error::Invalid(format!(
            "there is no node {node}; the nodes are {nodes:?}"
        )))
    }

    /// Keeps the times in the settings from lying ahead of a clock that has been set back.
    pub(super) fn rewind_settings(&mut self, last_consensus: Nanos) {
        self.state.empty_buckets();
        let later = last_consensus + 1..=Nanos::MAX;
        for (time, cents) in Vec::from_iter(self.state.scan(RATES, later, Order::Ascending)) {
            self.state.remove(RATES, time);
            self.state.put(RATES, last_consensus + 1, &cents);
        }
        self.configure(|settings| {
            settings.history_start = settings.history_start.min(last_consensus + 1);
            settings.quiescent_since = settings.quiescent_since.map(|at| at.min(last_consensus));
        });
    }

    fn configure(&mut self, edit: impl FnOnce(&mut Settings)) {
        let mut settings = self.state.settings();
        edit(&mut settings);
        self.state.put(SETTINGS, (), &settings);
    }
}
