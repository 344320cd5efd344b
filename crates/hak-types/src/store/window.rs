//! The span of time over which a budget counts.

use std::fmt;
use std::str::FromStr;

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Span, Timestamp, ZonedDateTime};

use crate::clock::shift;
use crate::error::{Error, Result};
use crate::text::quote;

/// A rolling duration (`90s`, `15m`, `24h`, `30d`), or the calendar `day`, `week` or `month`.
/// A capital `M` is refused, since it stands for months as often as for minutes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Window(Kind);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Kind {
    Rolling(SignedDuration),
    Calendar(Period, TimeZone),
    Since(Timestamp),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Period {
    Day,
    Week,
    Month,
}

const UNITS: [(char, i64); 4] = [('d', 86_400), ('h', 3_600), ('m', 60), ('s', 1)];

impl Window {
    /// The last `length` of time.
    pub fn rolling(length: std::time::Duration) -> Self {
        Self(Kind::Rolling(
            length.try_into().unwrap_or(SignedDuration::MAX),
        ))
    }

    /// Everything from `start` on.
    pub fn since(start: Timestamp) -> Self {
        Self(Kind::Since(start))
    }

    /// Puts a calendar window in a time zone other than UTC. Weeks begin on Monday.
    #[must_use]
    pub fn in_time_zone(self, zone: TimeZone) -> Self {
        match self.0 {
            Kind::Calendar(period, _) => Self(Kind::Calendar(period, zone)),
            other => Self(other),
        }
    }

    /// The length of a rolling window.
    pub fn length(&self) -> Option<std::time::Duration> {
        match self.0 {
            Kind::Rolling(length) => Some(length.unsigned_abs()),
            _ => None,
        }
    }

    /// The earliest time that counts at `now`.
    pub fn start(&self, now: Timestamp) -> Timestamp {
        let start = match &self.0 {
            Kind::Rolling(length) => shift(now, -*length),
            Kind::Since(start) => *start,
            Kind::Calendar(period, zone) => period
                .first_day(now, zone)
                .map_or(Timestamp::UNIX_EPOCH, |day| day.timestamp()),
        };
        start.max(Timestamp::UNIX_EPOCH)
    }

    /// When something spent at `spent` stops counting.
    #[doc(hidden)]
    pub fn ages_out(&self, spent: Timestamp) -> Option<Timestamp> {
        match &self.0 {
            Kind::Rolling(length) => spent.checked_add(*length).ok(),
            Kind::Since(_) => None,
            Kind::Calendar(period, zone) => {
                let next = period
                    .first_day(spent, zone)
                    .ok()?
                    .checked_add(period.span())
                    .ok()?;
                Some(next.start_of_day().ok()?.timestamp())
            }
        }
    }
}

impl Period {
    fn first_day(self, time: Timestamp, zone: &TimeZone) -> Result<ZonedDateTime, jiff::Error> {
        let today = time.to_zoned_datetime(zone.clone()).date();
        let first = match self {
            Self::Day => today,
            Self::Week => {
                today.checked_sub(Span::new().days(today.weekday().to_monday_zero_offset()))?
            }
            Self::Month => today.first_of_month(),
        };
        first.to_zoned_datetime(zone.clone())
    }

    fn span(self) -> Span {
        match self {
            Self::Day => Span::new().days(1),
            Self::Week => Span::new().weeks(1),
            Self::Month => Span::new().months(1),
        }
    }
}

impl FromStr for Window {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let capital_m = text.trim().strip_suffix('M');
        if let Some(count) = capital_m.and_then(|count| count.trim_end().parse::<u32>().ok()) {
            return Err(Error::config(format!(
                "{} could be minutes or months. For minutes, write \"{count}m\". For months, write a number of days, or \"month\" for the calendar month",
                quote(text)
            )));
        }
        let text = text.trim().to_lowercase();
        let calendar = |period| Ok(Self(Kind::Calendar(period, TimeZone::UTC)));
        match text.as_str() {
            "day" => calendar(Period::Day),
            "week" => calendar(Period::Week),
            "month" => calendar(Period::Month),
            _ => UNITS
                .iter()
                .find_map(|(unit, seconds)| {
                    let count = text.strip_suffix(*unit)?.trim_end().parse::<u32>().ok()?;
                    (count > 0).then(|| SignedDuration::from_secs(i64::from(count) * seconds))
                })
                .map(|length| Self(Kind::Rolling(length)))
                .ok_or_else(|| {
                    Error::config(format!(
                        "{} is not a period; write 90s, 15m, 24h, 30d, day, week or month",
                        quote(&text)
                    ))
                }),
        }
    }
}

impl fmt::Display for Window {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Kind::Rolling(length) => {
                let seconds = length.as_secs();
                // One day reads better as 24h, which nobody takes for a calendar day.
                let fits = |(_, size): &&(char, i64)| {
                    seconds % size == 0 && (*size, seconds) != (86_400, 86_400)
                };
                let (unit, size) = UNITS.iter().find(fits).unwrap_or(&('s', 1));
                write!(f, "{}{unit}", seconds / size)
            }
            Kind::Since(start) => write!(f, "the time since {start}"),
            Kind::Calendar(period, zone) => {
                let period = format!("{period:?}").to_lowercase();
                write!(
                    f,
                    "calendar {period} ({})",
                    zone.iana_name().unwrap_or("UTC")
                )
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn time(text: &str) -> Timestamp {
        text.parse().unwrap()
    }

    #[test]
    fn calendar_windows_follow_their_time_zone() {
        let tokyo = TimeZone::fixed(jiff::tz::offset(9));
        let now = time("2030-01-31T16:00:00Z");
        let month = "Month".parse::<Window>().unwrap().in_time_zone(tokyo);
        assert_eq!(month.start(now), time("2030-01-31T15:00:00Z"));
        assert_eq!(month.ages_out(now), Some(time("2030-02-28T15:00:00Z")));
        assert_eq!(
            "week".parse::<Window>().unwrap().start(now),
            time("2030-01-28T00:00:00Z")
        );
    }

    #[test]
    fn rolling_windows_print_as_they_are_written() {
        for text in ["90s", "15m", "24h", "30d"] {
            assert_eq!(text.parse::<Window>().unwrap().to_string(), text);
        }
        assert!("0h".parse::<Window>().is_err());
    }
}
