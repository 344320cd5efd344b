//! A policy's `raise`: one table, or a list of them.

use hak_core::text::quote;
use hak_core::{Error, Result};
use jiff::tz::TimeZone;
use jiff::{Timestamp, civil};
use serde_json::Value;

use super::values::{amount, fix, limits, text};
use crate::policies::Raise;
use crate::policies::business_hours::parse_time_zone;

const KEYS: [&str; 5] = ["until", "limits", "max", "fees", "recipient"];
const EXAMPLE: &str = "{ limits = { HBAR = \"5000\" }, until = 2027-01-31T18:00:00Z }";

/// A raise whose `until` may still depend on the policy's time zone.
#[derive(Clone, Debug)]
pub(super) struct Written {
    pub(super) raise: Raise,
    until: String,
}

impl Written {
    pub(super) fn in_zone(&self, zone: &TimeZone) -> Result<Raise> {
        Ok(Raise {
            until: parse_until(&self.until, zone)?,
            ..self.raise.clone()
        })
    }
}

pub(super) fn raises(value: Value) -> Result<Vec<Written>> {
    match value {
        Value::Array(entries) => entries.into_iter().map(raise).collect(),
        value => Ok(vec![raise(value)?]),
    }
}

fn raise(value: Value) -> Result<Written> {
    let Value::Object(mut table) = value else {
        return Err(Error::config(format!(
            "expected a table, such as {EXAMPLE}"
        )));
    };
    if let Some(key) = table.keys().find(|key| !KEYS.contains(&key.as_str())) {
        let (key, fix) = (quote(key), fix(key, &KEYS));
        return Err(Error::config(format!(
            "{key} is not a key of a raise; {fix} Write a raise like {EXAMPLE}"
        )));
    }
    let until = match table.remove("until") {
        // TOML's own dates reach serde as a table of one entry.
        Some(Value::Object(date)) if date.len() == 1 => {
            text(date.into_values().next().unwrap_or_default())?
        }
        Some(value) => text(value)?,
        None => return Err(Error::config(format!("it needs `until`, as in {EXAMPLE}"))),
    };
    let raise = Raise {
        until: parse_until(&until, &TimeZone::UTC)?,
        limits: table.remove("limits").map(limits).transpose()?,
        max: table.remove("max").map(amount).transpose()?,
        fees: table.remove("fees").map(amount).transpose()?,
        recipient: table.remove("recipient").map(text).transpose()?,
    };
    Ok(Written { raise, until })
}

/// A date alone lasts to the end of that day. A time with no offset or zone is in `zone`.
fn parse_until(written: &str, zone: &TimeZone) -> Result<Timestamp> {
    let refuse = || {
        Error::config(format!(
            "`until` is {}, which is not a date; write it like 2027-01-31, 2027-01-31T18:00:00Z or \"2027-01-31 18:00 Europe/Berlin\"",
            quote(written)
        ))
    };
    let words: Vec<_> = written.split_whitespace().collect();
    let (words, zone) = match words.as_slice() {
        [rest @ .., name]
            if !rest.is_empty() && name.len() > 2 && name.starts_with(char::is_alphabetic) =>
        {
            (rest, parse_time_zone(name)?)
        }
        words => (words, zone.clone()),
    };
    let (date, time) = words.split_first().ok_or_else(refuse)?;
    // Digits alone could be seconds since 1970, or have the day first.
    if date.as_bytes().get(4) != Some(&b'-') {
        return Err(refuse());
    }
    let text = match time.concat() {
        time if time.is_empty() => (*date).to_owned(),
        time if time.find(':') == Some(1) => format!("{date}T0{time}"),
        time => format!("{date}T{time}"),
    };
    if let Ok(time) = text.parse::<Timestamp>() {
        return Ok(time);
    }
    let local = match text.parse::<civil::DateTime>() {
        Ok(_) if text.contains('[') => return Err(refuse()),
        Ok(day) if !text.contains(['T', 't']) => day.tomorrow(),
        local => local,
    };
    let time = local.and_then(|local| zone.to_timestamp(local));
    time.map_err(|_| refuse())
}
