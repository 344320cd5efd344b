//! A period's transactions, between two balances that the mirror node gives.
//!
//! It has no balance for an exact past time. So the opening balance is an earlier snapshot with the
//! transactions since, and the closing one is a later snapshot, or the present balance, without the
//! transactions since. Neither is worked out from the period's own rows.

use std::collections::BTreeSet;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use super::balances::{Balances, Units};
use super::history::{Entry, History};
use super::reader::{Reader, malformed};
use crate::clock::shift;
use crate::{Asset, Error, Result};

pub(super) const NANOSECOND: SignedDuration = SignedDuration::from_nanos(1);
/// How long after a time the next snapshot is looked for: on the public mirror nodes, and on a sparing one.
const SNAPSHOT_GAPS: [SignedDuration; 2] = [
    SignedDuration::from_mins(20),
    SignedDuration::from_hours(25),
];
/// A contract's call can pay an account just before the child that creates it.
const CHILDREN: SignedDuration = SignedDuration::from_secs(1);
/// A lag that is worth a warning, and the most by which the mirror node's replicas are taken to differ.
const LONG_LAG: SignedDuration = SignedDuration::from_secs(60);
/// An account's answer may be cached for two seconds.
const CACHE_LIFETIME: Duration = Duration::from_millis(2200);
const REREADS: usize = 2;

pub(super) struct Checked {
    /// The moment before the period, and its last.
    pub(super) before: Timestamp,
    pub(super) last: Timestamp,
    pub(super) opening: Units,
    pub(super) closing: Units,
    pub(super) entries: Vec<Entry>,
    pub(super) warnings: Vec<String>,
}

/// The transactions between two sets of balances.
struct Span<'a> {
    reader: &'a Reader<'a>,
    first: Balances,
    second: Balances,
    last: Timestamp,
    history: History,
}

/// How a [`Span`] adds up.
struct Outcome {
    first: Units,
    second: Units,
    /// The time at which the second balances held.
    second_at: Timestamp,
    /// The assets that do not add up.
    unmatched: Vec<Asset>,
}

impl Checked {
    pub(super) async fn read(
        reader: &Reader<'_>,
        from: Option<Timestamp>,
        to: Option<Timestamp>,
        now: Timestamp,
    ) -> Result<Self> {
        let mut warnings = Vec::new();
        // Read first, so that the present balances hold all of the period.
        let horizon = reader.horizon().await?.unwrap_or(now);
        let (present, created) = reader.present().await?;
        let asked = to.map_or(Timestamp::MAX, |to| shift(to, -NANOSECOND));
        let last = asked.min(horizon);
        if last < asked && (reader.mirror.is_stale() || shift(horizon, LONG_LAG) < now) {
            warnings.push(format!(
                "The mirror node has nothing after {horizon:.0}, so the statement ends there."
            ));
        }
        if let Some(from) = from.filter(|from| *from > last) {
            return Err(Error::invalid(format!(
                "the period begins at {from:.0}, and the ledger has only reached {horizon:.0}"
            )));
        }
        let (first, before) = opening(reader, from, created, &mut warnings).await?;
        if last < before {
            return Err(Error::invalid(format!(
                "the period ends before the history of {} begins, at {before:.0}",
                reader.account
            )));
        }

        let mut span = Span {
            reader,
            second: next_snapshot(reader, last, horizon)
                .await?
                .unwrap_or(present),
            first,
            last,
            history: History::default(),
        };
        let Outcome {
            first: mut opening,
            second: mut closing,
            second_at,
            ..
        } = span.settle().await?;
        (span.history.between(span.first.at, before)).for_each(|it| it.apply(&mut opening, 1));
        (span.history.between(last, second_at)).for_each(|it| it.apply(&mut closing, -1));
        let mut entries: Vec<_> = span.history.entries.into_values().collect();
        entries.retain(|it| before < it.at && it.at <= last);
        Ok(Self {
            before,
            last,
            opening,
            closing,
            entries,
            warnings,
        })
    }
}

/// The balances to start from, and the moment before the period, which is no earlier than they are.
async fn opening(
    reader: &Reader<'_>,
    from: Option<Timestamp>,
    created: Option<Timestamp>,
    warnings: &mut Vec<String>,
) -> Result<(Balances, Timestamp)> {
    let kept_since = reader.history_start().await?.unwrap_or_default();
    let created = created.filter(|created| *created >= kept_since);
    let (start, before) = (
        created.unwrap_or(kept_since),
        from.map(|from| shift(from, -NANOSECOND)),
    );
    if let Some(before) = before.filter(|before| *before > start)
        && let Some(snapshot) = reader.snapshot(before).await?.filter(|it| it.at >= start)
    {
        return Ok((snapshot, before));
    }
    let first = match created {
        // An account of the genesis has balances that no transaction brought.
        Some(created) => (reader.snapshot(created).await?)
            .unwrap_or_else(|| Balances::nothing(shift(created, -CHILDREN))),
        None => {
            let first = next_snapshot(reader, start, Timestamp::MAX).await?;
            let first = first.ok_or_else(|| {
                malformed("has neither the account's whole history nor a balance to start from")
            })?;
            if before.is_none_or(|before| before < first.at) {
                warnings.push(format!(
                    "The mirror node lacks the account's history before {:.0}, so the statement begins there.",
                    first.at
                ));
            }
            first
        }
    };
    let before = before.map_or(first.at, |before| before.max(first.at));
    Ok((first, before))
}

/// A snapshot from soon after `time`, if one has been taken.
async fn next_snapshot(
    reader: &Reader<'_>,
    time: Timestamp,
    horizon: Timestamp,
) -> Result<Option<Balances>> {
    for gap in SNAPSHOT_GAPS.into_iter().filter(|_| time < horizon) {
        let snapshot = reader.snapshot(shift(time, gap)).await?;
        if let Some(snapshot) = snapshot.filter(|it| it.at >= time) {
            return Ok(Some(snapshot));
        }
    }
    Ok(None)
}

impl Span<'_> {
    /// Reads the transactions, and then whatever could explain a difference.
    async fn settle(&mut self) -> Result<Outcome> {
        let mut outcome = self.read(self.first.at).await?;
        for searches_all in [false, true] {
            if outcome.unmatched.is_empty() {
                return Ok(outcome);
            }
            for asset in std::mem::take(&mut outcome.unmatched) {
                if let Asset::Token(id) = asset
                    && self.reader.token(id).await?.is_some_and(|it| it.is_nft())
                {
                    let (history, after) = (&mut self.history, self.first.at);
                    (self.reader.add_unlisted(history, id, after, searches_all)).await?;
                }
            }
            outcome = self.compare().await?;
        }
        // The present balances and the list may have come from caches or replicas that are apart.
        for _ in 0..REREADS {
            if outcome.unmatched.is_empty() || self.second.is_snapshot {
                break;
            }
            tokio::time::sleep(CACHE_LIFETIME).await;
            self.second = self.reader.present().await?.0;
            let after = shift(self.last, -LONG_LAG).max(self.first.at);
            outcome = self.read(after).await?;
        }
        Ok(outcome)
    }

    async fn read(&mut self, after: Timestamp) -> Result<Outcome> {
        let (at, is_exact) = (self.second.at, self.second.is_snapshot);
        let until = match is_exact {
            true => at,
            false => (self.reader.horizon().await?).map_or(Timestamp::MAX, |it| it.max(at)),
        };
        (self.reader)
            .read_into(&mut self.history, after, until, is_exact)
            .await?;
        self.compare().await
    }

    async fn compare(&self) -> Result<Outcome> {
        let moved = self.history.entries.values().flat_map(|it| &it.movements);
        let moved: BTreeSet<_> = (moved.map(|it| it.asset))
            .chain(self.first.units.assets())
            .chain(self.second.units.assets())
            .collect();
        let first = self.reader.completed(&self.first, &moved).await?;
        let second = self.reader.completed(&self.second, &moved).await?;

        let (mut gap, earliest) = (second.clone(), self.second.at.max(self.last));
        first.assets().for_each(|it| gap.add(it, -first.of(it)));
        (self.history.between(self.first.at, earliest)).for_each(|it| it.apply(&mut gap, -1));
        let (mut second_at, mut unmatched) = (earliest, gap.assets().collect::<Vec<_>>());
        // Present balances do not say after which transaction they were read. It is not one of the period's.
        if !self.second.is_snapshot {
            for entry in self.history.between(earliest, Timestamp::MAX) {
                entry.apply(&mut gap, -1);
                if gap.assets().len() < unmatched.len() {
                    (second_at, unmatched) = (entry.at, gap.assets().collect());
                }
            }
        }
        Ok(Outcome {
            first,
            second,
            second_at,
            unmatched,
        })
    }
}
