//! `business_hours`.

use std::ops::Range;

use async_trait::async_trait;
use hak_core::text::{nearest, quote};
use hak_core::{
    EffectKind, Error, Needs, Policy, PostCoreAction, Reason, Result, RuleInfo, Timing, Verdict,
};
use jiff::civil::{Date, Time};
use jiff::tz::{self, TimeZone};
use jiff::{Span, Timestamp};

use super::rule::{Rule, all_of, rule_options};

const DAYS: [&str; 7] = [
    "Monday",
    "Tuesday",
    "Wednesday",
    "Thursday",
    "Friday",
    "Saturday",
    "Sunday",
];

/// Lets transactions run only in opening hours. A schedule must be signed in them and be unable
/// to run outside them. Queries are left alone, unless the policy's tools name them.
#[derive(Clone, Debug)]
pub struct BusinessHoursPolicy {
    pub(super) rule: Rule,
    /// From Monday on.
    days: [bool; 7],
    from: Time,
    /// On the next day if it is not after `from`.
    to: Time,
    zone: TimeZone,
}

impl BusinessHoursPolicy {
    /// Open on `days` (`mon`, `Friday`, `mon-fri`) from `from` until just before `to` (`09:00`,
    /// `24:00`) in `time_zone` (`UTC`, `Asia/Tokyo`). Hours that pass midnight belong to the day
    /// on which they start.
    pub fn new(
        days: impl IntoIterator<Item = impl AsRef<str>>,
        from: &str,
        to: &str,
        time_zone: &str,
    ) -> Result<Self> {
        let (days, opens, closes) = (parse_days(days)?, parse_time(from)?, parse_time(to)?);
        if is_end_of_day(from) || (opens == closes && !is_end_of_day(to)) {
            return Err(Error::config(
                "`from` must differ from `to`; for a whole day write from = \"00:00\" and to = \"24:00\"",
            ));
        }
        if opens.hour() <= 12 && has_one_digit_hour(to) && closes.hour() > 0 {
            return Err(Error::config(format!(
                "to: {} could be morning or afternoon; write \"{:02}:{minute:02}\" or \"{}:{minute:02}\"",
                quote(to),
                closes.hour(),
                closes.hour() + 12,
                minute = closes.minute(),
            )));
        }
        Ok(Self {
            rule: Rule::new("business_hours"),
            days,
            from: opens,
            to: closes,
            zone: parse_time_zone(time_zone)?,
        })
    }

    fn hours_on(&self, date: Date) -> Option<Range<Timestamp>> {
        let is_open = self.days.get(usize::from(
            date.weekday().to_monday_zero_offset().unsigned_abs(),
        )) == Some(&true);
        let at = |date: Date, time| self.zone.to_timestamp(date.to_datetime(time)).ok();
        let last = if self.to > self.from {
            date
        } else {
            date.tomorrow().ok()?
        };
        is_open.then(|| Some(at(date, self.from)?..at(last, self.to)?))?
    }

    /// The opening hours from the day before `time` on, for a week and a day.
    fn hours_around(&self, time: Timestamp) -> impl Iterator<Item = Range<Timestamp>> {
        let today = self.zone.to_datetime(time).date();
        (-1..=8)
            .filter_map(move |days| self.hours_on(today.checked_add(Span::new().days(days)).ok()?))
    }

    /// The first moment of `first..=last` that is outside the hours.
    fn first_closed(&self, first: Timestamp, last: Timestamp) -> Option<Timestamp> {
        if self.days == [true; 7] && self.from == self.to {
            return None;
        }
        let mut reached = first;
        for hours in self.hours_around(first) {
            if hours.contains(&reached) {
                reached = hours.end;
            }
            if reached > last || hours.start > reached {
                break;
            }
        }
        (reached <= last).then_some(reached)
    }

    fn local(&self, time: Timestamp) -> String {
        time.to_zoned_datetime(self.zone.clone())
            .strftime("%A %Y-%m-%dT%H:%M:%S%:z")
            .to_string()
    }

    fn hours(&self) -> String {
        let days = all_of(
            DAYS.iter()
                .zip(self.days)
                .filter(|(_, is_open)| *is_open)
                .map(|(day, _)| day),
        );
        let clock = |time: Time| {
            time.strftime(if time.second() == 0 {
                "%H:%M"
            } else {
                "%H:%M:%S"
            })
            .to_string()
        };
        let to = if self.to == Time::midnight() {
            "24:00".to_owned()
        } else {
            clock(self.to)
        };
        format!(
            "{days}, {} to {to} ({})",
            clock(self.from),
            self.zone.iana_name().unwrap_or("UTC")
        )
    }

    /// A refusal for something that happens at `time`, with the next opening after it.
    fn closed_at(&self, what: &str, time: Timestamp) -> Reason {
        let (hours, actual) = (self.hours(), self.local(time));
        let next = self
            .hours_around(time)
            .map(|hours| hours.start)
            .find(|start| *start > time);
        let advice = next
            .map(|next| format!(" The hours next begin on {}.", self.local(next)))
            .unwrap_or_default();
        let reason = self.rule.reason(
            format!("{what} {actual}, outside the allowed hours"),
            format!(": {hours}.{advice}"),
            hours,
            time,
        );
        next.into_iter().fold(reason, |reason, next| {
            reason.with("nextOpening", next.to_string())
        })
    }

    fn objection_to(&self, timing: Timing, now: Timestamp) -> Option<Reason> {
        let (first, last) = timing.span(now);
        let closed = self.first_closed(first, last)?;
        if first == last {
            return Some(self.closed_at("The scheduled transaction would run on", closed));
        }
        let (until, closing) = (self.local(last), self.local(closed));
        let facts =
            format!("The scheduled transaction could run until {until}, outside the allowed hours");
        let terms = format!(
            ": {}. A schedule that expires before {closing} would pass.",
            self.hours()
        );
        Some(self.rule.reason(facts, terms, self.hours(), last))
    }
}

rule_options!(BusinessHoursPolicy);

#[async_trait]
impl Policy for BusinessHoursPolicy {
    fn info(&self) -> RuleInfo {
        self.rule.info(format!(
            "Transactions, scheduled ones included, may run only on {}.",
            self.hours()
        ))
    }

    fn needs(&self) -> Needs {
        Needs::default().complete_effects()
    }

    async fn should_block_post_core_action(&self, call: &PostCoreAction<'_>) -> Result<Verdict> {
        if call.plan().is_none() && self.rule.covers_all_tools() {
            return Ok(Verdict::Allow);
        }
        let now = call.context.now();
        if self.first_closed(now, now).is_some() {
            return Ok(Verdict::Block(self.closed_at("It is", now)));
        }
        if let Some(effect) = call
            .effects
            .unbounded()
            .find(|effect| effect.kind == EffectKind::Unread)
        {
            return Ok(Verdict::Block(self.rule.reason(
                format!(
                    "This call {}, and that could run at any time",
                    call.effects.describe(effect)
                ),
                ". Only a call that the kit can read would pass.",
                self.hours(),
                "opaque",
            )));
        }
        let objection = call
            .effects
            .timings()
            .iter()
            .find_map(|timing| self.objection_to(*timing, now));
        Ok(objection.map_or(Verdict::Allow, Verdict::Block))
    }
}

pub(super) fn parse_days(entries: impl IntoIterator<Item = impl AsRef<str>>) -> Result<[bool; 7]> {
    let mut days = [false; 7];
    for entry in entries {
        for range in entry.as_ref().split(',') {
            let (first, last) = range.split_once('-').unwrap_or((range, range));
            let (first, last) = (parse_day(first)?, parse_day(last)?);
            for (day, is_open) in days.iter_mut().enumerate() {
                *is_open |= (day + 7 - first) % 7 <= (last + 7 - first) % 7;
            }
        }
    }
    if days == [false; 7] {
        return Err(Error::config(
            "no day is listed; write them like [\"mon-fri\"]",
        ));
    }
    Ok(days)
}

fn parse_day(text: &str) -> Result<usize> {
    let wanted = text.trim().to_ascii_lowercase();
    DAYS.iter()
        .position(|day| wanted.len() >= 3 && day.to_ascii_lowercase().starts_with(&wanted))
        .ok_or_else(|| {
            let guess = nearest(&wanted, DAYS)
                .unwrap_or_default()
                .to_ascii_lowercase();
            Error::config(format!(
                "{} is not a day; did you mean \"{guess}\"?",
                quote(text)
            ))
        })
}

/// `5` and `5:30` are how a 12-hour clock writes the afternoon.
fn has_one_digit_hour(text: &str) -> bool {
    text.trim().split(':').next().map(str::len) == Some(1)
}

/// `EST` ignores summer time, `IST` names three zones, and `Etc/GMT+9` is nine hours behind UTC.
fn is_ambiguous_zone(name: &str) -> bool {
    let name = name.trim().to_ascii_uppercase();
    let is_abbreviation = (3..=4).contains(&name.len()) && name.ends_with("ST");
    let offset = name.split_once(['+', '-']).map_or("", |(_, offset)| offset);
    is_abbreviation || offset.contains(|c| matches!(c, '1'..='9'))
}

fn is_end_of_day(text: &str) -> bool {
    matches!(text.trim(), "24" | "24:00" | "24:00:00")
}

pub(super) fn parse_time(text: &str) -> Result<Time> {
    if is_end_of_day(text) {
        return Ok(Time::midnight());
    }
    let time = ["%H:%M", "%H:%M:%S", "%H"]
        .into_iter()
        .find_map(|format| Time::strptime(format, text.trim()).ok());
    time.ok_or_else(|| {
        Error::config(format!(
            "{} is not a time of day; write it like \"09:00\" or \"17:30\"",
            quote(text)
        ))
    })
}

pub(super) fn parse_time_zone(name: &str) -> Result<TimeZone> {
    if name.trim().eq_ignore_ascii_case("UTC") {
        return Ok(TimeZone::UTC);
    }
    if is_ambiguous_zone(name) {
        return Err(Error::config(format!(
            "{} can be read as more than one time zone; write a region and city, such as \"America/New_York\"",
            quote(name)
        )));
    }
    TimeZone::get(name.trim())
        .ok()
        .filter(|zone| !zone.is_unknown())
        .ok_or_else(|| {
            let known: Vec<_> = tz::db().available().map(|zone| zone.to_string()).collect();
            let fix = match nearest(name, known.iter().map(String::as_str)) {
                Some(guess) => format!("did you mean \"{guess}\"?"),
                None => "this system has no time zone database, so install tzdata".to_owned(),
            };
            Error::config(format!("{} is not a time zone; {fix}", quote(name)))
        })
}
