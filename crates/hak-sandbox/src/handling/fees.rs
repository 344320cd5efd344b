//! Prices in dollars, and the fixed exchange rate that turns them into tinybars.

use crate::ledger::TINYBARS_PER_HBAR;
use crate::pb;

pub(crate) const HBAR_EQUIVALENT: i32 = 30_000;
/// 12 cents an HBAR.
pub(crate) const CENT_EQUIVALENT: i32 = 360_000;
pub(crate) const NEXT_CENT_EQUIVALENT: i32 = 450_000;
pub(crate) const RATE_EXPIRY: i64 = 4_102_444_800;

/// A price in millionths of a dollar.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Price(i64);

impl Price {
    pub(crate) const FREE: Self = Self(0);
    /// What a node and the network charge for carrying any transaction, and most queries' price.
    pub(crate) const BASE: Self = Self::micro_usd(100);
    /// The node's share of [`Price::BASE`].
    pub(crate) const NODE_SHARE: Self = Self::micro_usd(10);

    pub(crate) const fn micro_usd(millionths: i64) -> Self {
        Self(millionths)
    }

    pub(crate) const fn milli_usd(thousandths: i64) -> Self {
        Self(thousandths * 1000)
    }

    pub(crate) const fn cents(cents: i64) -> Self {
        Self(cents * 10_000)
    }

    /// For a number of items, at least one. A transaction's size bounds the number.
    pub(crate) fn each(self, items: usize) -> Self {
        Self(self.0 * items.max(1) as i64)
    }

    pub(crate) const fn tinybars(self) -> i64 {
        self.0 * (TINYBARS_PER_HBAR / 10_000) * HBAR_EQUIVALENT as i64 / CENT_EQUIVALENT as i64
    }
}

pub(crate) fn exchange_rates() -> pb::ExchangeRateSet {
    let rate = |cent_equiv| pb::ExchangeRate {
        hbar_equiv: HBAR_EQUIVALENT,
        cent_equiv,
        expiration_time: Some(pb::TimestampSeconds {
            seconds: RATE_EXPIRY,
        }),
    };
    pb::ExchangeRateSet {
        current_rate: Some(rate(CENT_EQUIVALENT)),
        next_rate: Some(rate(NEXT_CENT_EQUIVALENT)),
    }
}
