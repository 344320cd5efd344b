//! What things cost: the fee schedule of HIP-1261, in dollars, and the tariff that turns it into
//! tinybars.

mod extra;
mod fee;
mod gas;
mod schedule;
mod tariff;

pub(crate) use fee::{Component, Fee, Load, NETWORK_MULTIPLIER};
pub(crate) use gas::{VIEW_GAS, operation_gas, surcharge_gas};
pub(crate) use schedule::{Surcharge, has_high_volume_price};
pub(crate) use tariff::{RATE_EXPIRY, Tariff, exchange_rates};

/// A price in tinycents, of which a dollar has ten billion.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Price(i64);

impl Price {
    pub(crate) const FREE: Self = Self(0);
    /// Of most queries.
    pub(crate) const QUERY: Self = Self::micro_usd(100);
    pub(crate) const GAS: Self = Self(852);

    pub(crate) const fn micro_usd(millionths: i64) -> Self {
        Self(millionths * 10_000)
    }

    pub(crate) const fn milli_usd(thousandths: i64) -> Self {
        Self::micro_usd(thousandths * 1000)
    }

    pub(crate) const fn cents(cents: i64) -> Self {
        Self::milli_usd(cents * 10)
    }

    pub(crate) const fn plus(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }

    const fn less(self, other: Self) -> Self {
        Self(self.0 - other.0)
    }

    pub(crate) const fn times(self, factor: i64) -> Self {
        Self(self.0.saturating_mul(factor))
    }

    pub(crate) const fn tinycents(self) -> i64 {
        self.0
    }
}
