use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crate::pb;

/// Nanoseconds, since 1970 where it is a point in time.
pub(crate) type Nanos = i64;

pub(crate) const SECOND: Nanos = 1_000_000_000;

pub(crate) fn wall_clock() -> Nanos {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, span)
}

/// Saturates at about 292 years.
pub(crate) fn span(duration: Duration) -> Nanos {
    duration.as_nanos().try_into().unwrap_or(Nanos::MAX)
}

/// Saturates, so that any time from outside still compares correctly with the present.
pub(crate) fn nanos(time: pb::Timestamp) -> Nanos {
    time.seconds
        .saturating_mul(SECOND)
        .saturating_add(time.nanos.into())
}

pub(crate) fn timestamp(time: Nanos) -> pb::Timestamp {
    pb::Timestamp {
        seconds: time.div_euclid(SECOND),
        nanos: time.rem_euclid(SECOND) as i32,
    }
}

pub(crate) fn at_second(seconds: i64) -> pb::Timestamp {
    pb::Timestamp { seconds, nanos: 0 }
}
