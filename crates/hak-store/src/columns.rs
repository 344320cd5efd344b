//! How values that SQL has no type for are kept, in either database.

use hak_core::jiff::Timestamp;

/// A count as a signed column. No real count comes near the limit.
pub(crate) fn signed(count: u64) -> i64 {
    count.try_into().unwrap_or(i64::MAX)
}

/// Microseconds since 1970, the first instant that a window can cover.
pub(crate) fn micros(time: Timestamp) -> i64 {
    time.as_microsecond().max(0)
}

/// An audit entry's time. One edited out of range is still read, so that the chain names it.
pub(crate) fn audit_time(micros: i64) -> Timestamp {
    Timestamp::from_microsecond(micros).unwrap_or(Timestamp::MAX)
}

/// A new [`Store::owner`](hak_core::store::Store::owner), as a number that can also name a lock.
pub(crate) fn new_owner() -> i64 {
    rand::random_range(1 << 60..=i64::MAX)
}

/// The name of an owner.
pub(crate) fn owner_name(owner: i64) -> String {
    format!("{owner:x}")
}

/// The number behind a name that [`owner_name`] made.
pub(crate) fn parse_owner(name: &str) -> Option<i64> {
    i64::from_str_radix(name, 16)
        .ok()
        .filter(|owner| owner_name(*owner) == name)
}
