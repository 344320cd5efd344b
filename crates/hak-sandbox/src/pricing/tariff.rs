//! The present exchange rate and multipliers.

use super::{Price, Surcharge};
use crate::pb;
use crate::store::State;

const HBAR_EQUIVALENT: i32 = 30_000;
pub(crate) const RATE_EXPIRY: i64 = 4_102_444_800;

#[derive(Clone, Copy)]
pub(crate) struct Tariff {
    pub cents_per_hbar: u32,
    percent: u32,
    congestion: u32,
    high_volume: u32,
}

impl Tariff {
    pub(crate) fn of(state: &State) -> Self {
        let settings = state.settings();
        Self {
            cents_per_hbar: settings.cents_per_hbar().max(1),
            percent: settings.price_percent(),
            congestion: settings.congestion(),
            high_volume: settings.high_volume(),
        }
    }

    /// What a price in the schedule comes to.
    pub(crate) fn tinybars(self, listed: Price) -> i64 {
        self.exchange(self.scale(listed))
    }

    /// What the transaction with this body pays for work that it sets off.
    pub(crate) fn surcharge(self, surcharge: Surcharge, body: &pb::TransactionBody) -> i64 {
        let multiplier = self.multiplier(body, surcharge.high_volume_limit());
        self.tinybars(surcharge.price().times(multiplier))
    }

    /// In tinybars, before congestion.
    pub(crate) fn listed_gas_price(self) -> i64 {
        self.tinybars(Price::GAS).max(1)
    }

    /// In tinybars.
    pub(crate) fn gas_price(self) -> i64 {
        self.listed_gas_price() * i64::from(self.congestion)
    }

    /// As a mirror node knows it.
    pub(crate) fn without_congestion(self) -> Self {
        Self {
            congestion: 1,
            ..self
        }
    }

    /// For an operation of a system contract, which is paid for in gas.
    pub(crate) fn waived(self) -> Self {
        Self { percent: 0, ..self }
    }

    pub(super) fn scale(self, listed: Price) -> Price {
        Price(listed.times(self.percent.into()).0 / 100)
    }

    /// An HBAR has as many tinybars as a cent has tinycents.
    pub(super) fn exchange(self, price: Price) -> i64 {
        price.0 / i64::from(self.cents_per_hbar)
    }

    pub(super) fn multiplier(self, body: &pb::TransactionBody, limit: u32) -> i64 {
        if body.high_volume && limit > 1 {
            self.high_volume.min(limit).into()
        } else {
            self.congestion.into()
        }
    }
}

/// The next rate is a quarter higher and never comes into force, so that a client that takes the
/// wrong one is found out.
pub(crate) fn exchange_rates(cents_per_hbar: u32) -> pb::ExchangeRateSet {
    let rate = |cent_equiv| pb::ExchangeRate {
        hbar_equiv: HBAR_EQUIVALENT,
        cent_equiv,
        expiration_time: Some(pb::TimestampSeconds {
            seconds: RATE_EXPIRY,
        }),
    };
    let cents = HBAR_EQUIVALENT.saturating_mul(cents_per_hbar.cast_signed());
    pb::ExchangeRateSet {
        current_rate: Some(rate(cents)),
        next_rate: Some(rate(cents.saturating_add(cents / 4))),
    }
}
