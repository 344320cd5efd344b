//! Limits that several services share.

use std::collections::HashSet;
use std::hash::Hash;
use std::ops::RangeInclusive;

use crate::ledger::time::{Nanos, SECOND};
use crate::ledger::{Outcome, Status, ensure};

/// Of a memo, a token's name or symbol, and metadata.
pub(crate) const MAX_TEXT_BYTES: usize = 100;
pub(crate) const AUTO_RENEW_SECONDS: RangeInclusive<i64> = 2_592_000..=8_000_001;
pub(crate) const MAX_AUTO_ASSOCIATIONS: i32 = 5000;

pub(crate) fn memo(memo: &str) -> Outcome {
    text(memo, Status::MemoTooLong)
}

pub(crate) fn text(text: &str, too_long: Status) -> Outcome {
    ensure(text.len() <= MAX_TEXT_BYTES, too_long)?;
    ensure(!text.contains('\0'), Status::InvalidZeroByteInString)
}

pub(crate) fn auto_renew_period(seconds: i64) -> Outcome {
    ensure(
        AUTO_RENEW_SECONDS.contains(&seconds),
        Status::AutorenewDurationNotInRange,
    )
}

/// An expiry is in the future, by no more than the longest renewal period.
pub(crate) fn expiry(seconds: i64, now: Nanos) -> Outcome {
    let lifetime = seconds.saturating_sub(now / SECOND);
    ensure(
        (1..=*AUTO_RENEW_SECONDS.end()).contains(&lifetime),
        Status::InvalidExpirationTime,
    )
}

/// An expiry can be put off, never brought forward.
pub(crate) fn new_expiry(seconds: i64, current: i64, now: Nanos) -> Outcome {
    expiry(seconds, now)?;
    ensure(seconds >= current, Status::ExpirationReductionNotAllowed)
}

pub(crate) fn distinct<T: Hash + Eq>(
    items: impl IntoIterator<Item = T>,
    repeated: Status,
) -> Outcome {
    let mut seen = HashSet::new();
    ensure(items.into_iter().all(|item| seen.insert(item)), repeated)
}
