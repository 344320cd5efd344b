//! How values that SQL has no type for are kept, in either database.

use jiff::Timestamp;

/// A count as a signed column. No real count comes near the limit.
pub(crate) fn signed(count: u64) -> i64 {
    count.try_into().unwrap_or(i64::MAX)
}

/// A spend's time: microseconds since 1970, the first instant that a window can cover.
pub(crate) fn micros(time: Timestamp) -> i64 {
    time.as_microsecond().max(0)
}

/// A stored time. One edited out of range is still read, so that the audit chain names its entry.
pub(crate) fn timestamp(micros: i64) -> Timestamp {
    Timestamp::from_microsecond(micros).unwrap_or(Timestamp::MAX)
}
