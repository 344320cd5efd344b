//! A period, from dates as people type them.

use hedera_agent_kit::jiff::civil::{Date, DateTime, Time};
use hedera_agent_kit::jiff::tz::{AmbiguousOffset, TimeZone};
use hedera_agent_kit::jiff::{Span, Timestamp, ToSpan};
use hedera_agent_kit::text::quote;
use hedera_agent_kit::{Error, Result};

const EXAMPLE: &str = "write it like 2026-03-31, 31 March 2026, 2026-03 or \"2026-03-31 14:00\"";
const TIME_FORMATS: [&str; 6] = [
    "%H:%M:%S%.f",
    "%H:%M",
    "%I:%M%p",
    "%I:%M %p",
    "%I:%M:%S%p",
    "%I:%M:%S %p",
];
const LONGEST: usize = 100;

pub(crate) struct Period {
    pub(crate) from: Option<Timestamp>,
    /// The first moment after it.
    pub(crate) to: Option<Timestamp>,
    pub(crate) zone: TimeZone,
}

impl Period {
    /// A day, month or year counts whole, in `zone` or else this machine's.
    pub(crate) fn parse(
        from: Option<&str>,
        to: Option<&str>,
        zone: Option<&str>,
        now: Timestamp,
    ) -> Result<Self> {
        let zone = zone.map_or_else(system_zone, |name| named_zone(name.trim()))?;
        let read = |text: &str| {
            let moments = moments(text, &zone, now);
            moments.map_err(|problem| Error::invalid(format!("{} {problem}", quote(text))))
        };
        let start = from.map(read).transpose()?.map(|(start, _)| start);
        let end = to.map(read).transpose()?.map(|(_, end)| end);
        if let (Some(from), Some(to)) = (from, to)
            && start >= end
        {
            return Err(Error::invalid(format!(
                "the period ends before it begins: its start, {}, is not before its end, {}",
                quote(from),
                quote(to)
            )));
        }
        Ok(Self {
            from: start,
            to: end,
            zone,
        })
    }

    /// Such as `Europe/Berlin`, or `UTC+01:00` on a machine whose zone has no name.
    pub(crate) fn zone_name(&self, at: Timestamp) -> String {
        let offset = || {
            at.to_zoned_datetime(self.zone.clone())
                .strftime("UTC%:z")
                .to_string()
        };
        self.zone.iana_name().map_or_else(offset, str::to_owned)
    }

    /// In its zone, to the second.
    pub(crate) fn show(&self, at: Timestamp) -> String {
        let time = self.zone.to_datetime(at);
        time.strftime("%Y-%m-%d %H:%M:%S").to_string()
    }

    /// The last second of a period that ends at `to`.
    pub(crate) fn show_end(&self, to: Timestamp) -> String {
        self.show(to.checked_sub(1.nanosecond()).unwrap_or(to))
    }
}

/// A machine with no zone keeps UTC, but one that is set wrongly must not move a month's end unseen.
fn system_zone() -> Result<TimeZone> {
    match (TimeZone::try_system(), std::env::var("TZ")) {
        (Ok(zone), _) => Ok(zone),
        (Err(_), Ok(name)) if !name.is_empty() => Err(no_zone(&name)),
        (Err(_), _) => Ok(TimeZone::UTC),
    }
}

fn named_zone(name: &str) -> Result<TimeZone> {
    match name.eq_ignore_ascii_case("UTC") {
        true => Ok(TimeZone::UTC),
        // `EST` keeps no summer time, and `Etc/GMT+9` lies west of Greenwich.
        false if !name.contains('/') || name.contains(['+']) || name.contains("GMT-") => {
            Err(no_zone(name))
        }
        false => TimeZone::get(name).map_err(|_| no_zone(name)),
    }
}

fn no_zone(name: &str) -> Error {
    Error::invalid(format!(
        "{} is not the time zone of a place; write it like Europe/Berlin, or UTC",
        quote(name)
    ))
}

/// The first moment of what `text` names, and the first after it. An error follows the text in a sentence.
fn moments(text: &str, zone: &TimeZone, now: Timestamp) -> Result<(Timestamp, Timestamp), String> {
    if text.len() > LONGEST {
        return Err(not_a_date());
    }
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let text = text.to_lowercase();
    let (text, zone) = match text.strip_suffix("utc") {
        Some(text) => (text.trim_end(), TimeZone::UTC),
        None => (&*text, zone.clone()),
    };
    if let Some(at) = (text.parse().ok()).or((text == "now").then_some(now)) {
        return Ok((at, at));
    }
    let (date, time) = split_time(text)?;
    let (first, length) = days(date, zone.to_datetime(now).date())?;
    let Some(time) = time else {
        let start = |date: Date| Some(date.to_zoned_datetime(zone.clone()).ok()?.timestamp());
        let end = first.checked_add(length).ok().and_then(start);
        return start(first).zip(end).ok_or_else(not_a_date);
    };
    if length.get_days() != 1 {
        return Err(not_a_date());
    }
    let at = zone.to_ambiguous_timestamp(DateTime::from_parts(first, time));
    match at.offset() {
        AmbiguousOffset::Unambiguous { .. } => {
            (at.compatible().map(|at| (at, at))).map_err(|_| not_a_date())
        }
        _ => Err("occurs twice or not at all, because the clocks change then; give its offset, as in 2026-10-25T02:30+02:00".to_owned()),
    }
}

fn not_a_date() -> String {
    format!("is not a date; {EXAMPLE}")
}

fn split_time(text: &str) -> Result<(&str, Option<Time>), String> {
    let Some((before, _)) = text.split_once(':') else {
        return Ok((text, None));
    };
    let date = before.trim_end_matches(|c: char| c.is_ascii_digit());
    let time = text.strip_prefix(date).unwrap_or_default();
    let time = (TIME_FORMATS.iter()).find_map(|format| Time::strptime(format, time).ok());
    let date = date.strip_suffix('t').unwrap_or(date).trim_end();
    Ok((date, Some(time.ok_or_else(not_a_date)?)))
}

/// The first day of a day, month or year, and its length.
fn days(text: &str, today: Date) -> Result<(Date, Span), String> {
    let (day, month, year) = (1.day(), 1.month(), 1.year());
    match text.replace('-', " ").as_str() {
        "today" => return Ok((today, day)),
        "yesterday" => return Ok((today.saturating_sub(day), day)),
        "this month" => return Ok((today.first_of_month(), month)),
        "last month" => return Ok((today.first_of_month().saturating_sub(month), month)),
        "this year" => return Ok((today.first_of_year(), year)),
        "last year" => return Ok((today.first_of_year().saturating_sub(year), year)),
        _ => {}
    }
    let parts = text.split([' ', '-', '/', '.', ',', '–', '年', '月', '日']);
    let parts: Vec<_> = parts
        .filter_map(part)
        .collect::<Option<_>>()
        .ok_or_else(not_a_date)?;
    let date = |year, month: i8, day: i8| {
        Date::new(year, month, day).map_err(|_| "is not a day of the calendar".to_owned())
    };
    use Part::{Month, Number, Whole, Year};
    match parts[..] {
        [Whole(whole)] => Ok((whole, day)),
        [Year(y)] => Ok((date(y, 1, 1)?, year)),
        [Year(y), Number(m) | Month(m)] | [Number(m) | Month(m), Year(y)] => {
            Ok((date(y, m, 1)?, month))
        }
        [Year(y), Number(m) | Month(m), Number(d)]
        | [Number(d), Month(m), Year(y)]
        | [Month(m), Number(d), Year(y)] => Ok((date(y, m, d)?, day)),
        [Number(a), Number(b), Year(y)] => match (date(y, b, a), date(y, a, b)) {
            (Ok(one), Ok(other)) if one != other => Err(format!(
                "could be {} or {}; write {one} or {other}",
                one.strftime("%-d %B"),
                other.strftime("%-d %B"),
            )),
            (one, other) => Ok((one.or(other)?, day)),
        },
        [Number(_) | Month(_), ..]
            if parts.len() <= 3 && !parts.iter().any(|it| matches!(it, Year(_))) =>
        {
            Err(format!("has no year of four digits; {EXAMPLE}"))
        }
        _ => Err(not_a_date()),
    }
}

#[derive(Clone, Copy)]
enum Part {
    Year(i16),
    /// By its name.
    Month(i8),
    /// A day or a month.
    Number(i8),
    /// Such as `20260331`.
    Whole(Date),
}

/// `None` for what says nothing, and `Some(None)` for what has no place in a date.
fn part(word: &str) -> Option<Option<Part>> {
    if matches!(word, "" | "of") {
        return None;
    }
    let suffixes = ["st", "nd", "rd", "th"].into_iter();
    let digits = suffixes.filter_map(|it| word.strip_suffix(it)).next();
    let digits = digits.filter(|it| it.len() <= 2).unwrap_or(word);
    if digits.bytes().all(|it| it.is_ascii_digit()) {
        return Some(match digits.len() {
            1 | 2 => digits.parse().ok().map(Part::Number),
            4 => digits.parse().ok().map(Part::Year),
            8 => digits.parse().ok().map(Part::Whole),
            _ => None,
        });
    }
    let is_named = |month: &i8| {
        let name = Date::new(2000, *month, 1).map(|it| it.strftime("%B").to_string());
        word.len() >= 3 && name.is_ok_and(|name| name.to_lowercase().starts_with(word))
    };
    Some((1..=12).find(is_named).map(Part::Month))
}

#[cfg(test)]
#[allow(clippy::unwrap_used)]
mod tests {
    use super::*;

    fn parse(from: &str, to: &str) -> Result<String> {
        let now = "2026-04-01T10:00:00Z".parse().unwrap();
        let period = Period::parse(Some(from), Some(to), Some("europe/berlin"), now)?;
        Ok(format!("{} {}", period.from.unwrap(), period.to.unwrap()))
    }

    #[test]
    fn a_day_or_a_month_counts_whole_however_it_is_typed() {
        for day in [
            "2026-03-31",
            " 2026/3/31 ",
            "20260331",
            "31.03.2026",
            "3/31/2026",
            "31-Mar-2026",
            "March 31st, 2026",
            "31st of march\u{a0}2026",
            "2026年3月31日",
            "Yesterday",
        ] {
            let expected = "2026-03-30T22:00:00Z 2026-03-31T22:00:00Z";
            assert_eq!(parse(day, day).unwrap(), expected, "{day}");
        }
        for month in ["2026-03", "03/2026", "Mar. 2026", "last month"] {
            let expected = "2026-02-28T23:00:00Z 2026-03-31T22:00:00Z";
            assert_eq!(parse(month, month).unwrap(), expected, "{month}");
        }
        for time in [
            "2026-03-31 14:00",
            "2026-03-31T14:00:00",
            "31 March 2026 2:00 PM",
            "2026-03-31T12:00:00Z",
            "2026-03-31 13:00+01:00",
            "2026-03-31 12:00 UTC",
        ] {
            let expected = "2026-03-31T12:00:00Z 2026-04-01T10:00:00Z";
            assert_eq!(parse(time, "now").unwrap(), expected, "{time}");
        }
    }

    #[test]
    fn a_refusal_names_the_cause() {
        for (from, cause) in [
            ("01/03/2026", "could be 1 March or 3 January"),
            ("1.3.26", "no year of four digits"),
            ("March 1", "no year of four digits"),
            ("2026-02-30", "not a day of the calendar"),
            ("2026-03-29 02:30", "the clocks change"),
            ("2026-03 14:00", "not a date"),
            ("", "not a date"),
            ("soon", "not a date"),
            ("9999-12-31", "not a date"),
            ("2026-04-01", "ends before it begins"),
        ] {
            let error = parse(from, "2026-03-31").unwrap_err().to_string();
            assert!(error.contains(cause), "{from}: {error}");
        }
    }
}
