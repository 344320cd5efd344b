//! What the network charges today, as its mirror node says.

use std::num::NonZeroU32;
use std::time::Duration;

use moka::future::Cache;
use serde::Deserialize;
use tokio::time::{Instant, timeout};

use super::pacer::Priority;
use super::requests::{Requests, unavailable};
use crate::{Amount, Error, HBAR_DECIMALS, Result};

const FEES: &str = "/api/v1/network/fees";
const LIFETIME: Duration = Duration::from_secs(60);
/// The kit has prices of its own, so it does not wait long for the network's.
const PATIENCE: Duration = Duration::from_secs(4);
/// A cent has as many tinycents as an HBAR has tinybars.
const TINYCENT_DECIMALS: u32 = HBAR_DECIMALS + 2;

/// The network's price of HBAR.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub struct ExchangeRate {
    cent_equivalent: NonZeroU32,
    hbar_equivalent: NonZeroU32,
}

impl ExchangeRate {
    /// One HBAR for one cent, which is less than it has ever been worth.
    pub(crate) const LOWEST: Self = Self {
        cent_equivalent: NonZeroU32::MIN,
        hbar_equivalent: NonZeroU32::MIN,
    };

    /// What `dollars` buy, rounded down.
    pub fn to_tinybars(self, dollars: Amount) -> u128 {
        self.tinybars(dollars.floor_units(TINYCENT_DECIMALS))
    }

    pub(crate) fn tinybars(self, tinycents: u128) -> u128 {
        tinycents.saturating_mul(self.hbar_equivalent.get().into())
            / u128::from(self.cent_equivalent.get())
    }
}

/// What a price is asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Priced {
    /// Any transaction of this kind that costs this much by the kit's own list.
    Transaction(&'static str, u128),
    Gas,
}

/// Each is read at most once a minute, however many calls want it at once.
pub(super) struct Quotes {
    began: Instant,
    /// Both are kept by the [`minute`](Self::minute).
    rate: Cache<u64, ExchangeRate>,
    prices: Cache<(u64, Priced), Option<u128>>,
}

#[derive(Deserialize)]
struct Rates {
    current_rate: ExchangeRate,
}

#[derive(Deserialize)]
struct Estimate {
    total: u64,
}

#[derive(Deserialize)]
struct GasPrices {
    fees: Vec<GasPrice>,
}

#[derive(Deserialize)]
struct GasPrice {
    gas: u64,
}

impl Quotes {
    pub(super) fn new() -> Self {
        Self {
            began: Instant::now(),
            rate: Cache::builder().time_to_live(LIFETIME).build(),
            prices: Cache::builder().time_to_live(LIFETIME).build(),
        }
    }

    /// By the runtime's clock, which a test can move and the cache does not see.
    fn minute(&self) -> u64 {
        self.began.elapsed().as_secs() / LIFETIME.as_secs()
    }

    pub(super) fn forget(&self) {
        self.rate.invalidate_all();
        self.prices.invalidate_all();
    }

    pub(super) async fn rate(&self, requests: &Requests) -> Result<ExchangeRate> {
        let read = async {
            let reply = requests.send(Priority::Ordinary, "/api/v1/network/exchangerate", None);
            let rates = reply.await?.parse::<Rates>()?;
            Ok(rates
                .ok_or_else(|| unavailable("has no exchange rate"))?
                .current_rate)
        };
        let rate = self.rate.try_get_with(self.minute(), read).await;
        rate.map_err(|error| Error::clone(&error))
    }

    /// The price of `sample`, a `Transaction`, in tinycents; or that of a unit of gas in tinybars.
    /// `None` if the mirror node does not say.
    pub(super) async fn price(
        &self,
        requests: &Requests,
        priced: Priced,
        sample: impl FnOnce() -> Vec<u8>,
    ) -> Option<u128> {
        let read = async {
            if priced == Priced::Gas {
                let reply = requests.send(Priority::First, FEES, None).await.ok()?;
                let prices = reply.parse::<GasPrices>().ok()??.fees;
                return prices.iter().map(|price| price.gas).max();
            }
            let (path, sample) = (format!("{FEES}?mode=STATE"), sample());
            let reply = requests.post_protobuf(&path, &sample).await;
            Some(reply.ok()?.parse::<Estimate>().ok()??.total)
        };
        let read = async { timeout(PATIENCE, read).await.ok()?.map(u128::from) };
        self.prices.get_with((self.minute(), priced), read).await
    }
}
