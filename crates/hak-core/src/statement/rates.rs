//! The network's price of HBAR at past times, asked once for each period in which it held.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU32;

use jiff::Timestamp;
use serde::Deserialize;

use super::reader::{AT_A_TIME, few_at_a_time, stamp};
use crate::id::ledger_time;
use crate::{HBAR_DECIMALS, MirrorClient, Result};

/// Of a dollar value. The smallest fee is $0.0001.
pub(super) const DECIMALS: u32 = 4;
const HOUR: i64 = 3600;

/// By when each was published. `None` is for the time before the mirror node's first.
pub(super) struct Rates(BTreeMap<Timestamp, Option<Published>>);

#[derive(Deserialize)]
struct Published {
    current_rate: Rate,
    next_rate: Option<Rate>,
    timestamp: Option<String>,
}

#[derive(Deserialize)]
struct Rate {
    cent_equivalent: u32,
    hbar_equivalent: NonZeroU32,
    expiration_time: i64,
}

impl Rates {
    /// An answer says when its rate was published, and so holds from then until the time that was
    /// asked about. That is why the latest times go first.
    pub(super) async fn read(
        mirror: &MirrorClient,
        mut times: BTreeSet<Timestamp>,
    ) -> Result<Self> {
        let (mut rates, mut width) = (BTreeMap::new(), 1);
        while let Some(&latest) = times.last() {
            let hour_before = |time: &Timestamp| {
                let hour = Timestamp::from_second(time.as_second() / HOUR * HOUR).ok()?;
                times.range(..hour).next_back().copied()
            };
            let asked = std::iter::successors(Some(latest), hour_before).take(width);
            let requests = asked.map(|time| published_by(mirror, time)).collect();
            width = AT_A_TIME;
            for (time, published) in few_at_a_time(requests).await? {
                let since = published.as_ref().map_or(Timestamp::MIN, |it| {
                    let since = it.timestamp.as_deref().and_then(ledger_time);
                    since.map_or(time, |since| since.min(time))
                });
                while let Some(&covered) = times.range(since..=time).next() {
                    times.remove(&covered);
                }
                // Several hours are asked about at once only while each has a rate of its own.
                if time.as_second() - since.as_second() >= HOUR {
                    width = 1;
                }
                rates.insert(since, published);
            }
        }
        Ok(Self(rates))
    }

    /// In units of the last of [`DECIMALS`] places, rounded to the nearest.
    pub(super) fn dollars(&self, tinybars: i128, at: Timestamp) -> Option<i128> {
        let published = self.0.range(..=at).next_back()?.1.as_ref()?;
        let has_expired = at.as_second() >= published.current_rate.expiration_time;
        let next = published.next_rate.as_ref().filter(|_| has_expired);
        let rate = next.unwrap_or(&published.current_rate);
        let tinycents = tinybars.abs().checked_mul(rate.cent_equivalent.into())?;
        let unit =
            i128::from(rate.hbar_equivalent.get()) * 10_i128.pow(HBAR_DECIMALS + 2 - DECIMALS);
        Some(tinybars.signum() * ((tinycents + unit / 2) / unit))
    }
}

async fn published_by(
    mirror: &MirrorClient,
    time: Timestamp,
) -> Result<(Timestamp, Option<Published>)> {
    let path = format!("/api/v1/network/exchangerate?timestamp=lte:{}", stamp(time));
    Ok((time, mirror.get_as_is(&path).await?))
}
