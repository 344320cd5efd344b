//! Times as parameters.

use std::borrow::Cow;

use hak_core::{Error, Result, parse_time};
use jiff::{SignedDuration, Timestamp, civil};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

/// The mirror node holds times as signed 64-bit nanoseconds.
const LAST_NANOSECOND: i128 = i64::MAX as i128;
const NANOS: i128 = 1_000_000_000;

/// An instant, given in ISO 8601 or as the ledger counts it: seconds, or nanoseconds, since 1970.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Moment(pub(crate) Timestamp);

impl Moment {
    /// Reads `1700000000`, `1700000000.5` or `1700000000500000000`.
    pub(crate) fn from_ledger(text: &str) -> Option<Self> {
        let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
        let digits = match (whole.len(), fraction.len()) {
            (9..=10, 0..=9) => format!("{whole}{fraction:0<9}"),
            (19, 0) => whole.to_owned(),
            _ => return None,
        };
        let nanos = digits.parse::<u64>().ok()?;
        Timestamp::from_nanosecond(nanos.into()).ok().map(Self)
    }

    pub(crate) fn to_ledger(self) -> String {
        let nanos = self.0.as_nanosecond().clamp(0, LAST_NANOSECOND);
        format!("{}.{:09}", nanos / NANOS, nanos % NANOS)
    }
}

impl TryFrom<String> for Moment {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        Self::from_ledger(&text).map_or_else(|| parse_time(&text).map(Self), Ok)
    }
}

impl JsonSchema for Moment {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "Moment".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "string", "format": "hak-text" })
    }
}

/// The last instant of the day or the second that is named. Results give times to the second, and
/// a period that ends at such a time is meant to include what happened then.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "Moment", inline)]
pub(crate) struct End(Moment);

impl TryFrom<String> for End {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        let is_date = text.len() == "2030-01-31".len() && text.parse::<civil::Date>().is_ok();
        let is_in_nanoseconds = text.len() == 19 && text.bytes().all(|byte| byte.is_ascii_digit());
        let length = match is_date {
            true => SignedDuration::from_hours(24),
            false if is_in_nanoseconds || text.contains(['.', ',']) => {
                SignedDuration::from_nanos(1)
            }
            false => SignedDuration::from_secs(1),
        };
        let Moment(start) = text.try_into()?;
        let last = start.checked_add(length - SignedDuration::from_nanos(1));
        Ok(Self(Moment(last.unwrap_or(start))))
    }
}

/// The span from `startTime` to `endTime`, both included.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Period {
    start_time: Option<Moment>,
    end_time: Option<Moment>,
}

impl Period {
    pub(crate) fn new(start_time: Option<Moment>, end_time: Option<End>) -> Result<Self> {
        let end_time = end_time.map(|End(last)| last);
        if start_time
            .zip(end_time)
            .is_some_and(|(start, end)| start > end)
        {
            return Err(Error::invalid_param(
                "startTime",
                "is after endTime; swap them",
            ));
        }
        Ok(Self {
            start_time,
            end_time,
        })
    }

    /// The values of the mirror node's `timestamp` filter.
    pub(crate) fn bounds(self) -> impl Iterator<Item = String> {
        let bounds = [("gte", self.start_time), ("lte", self.end_time)];
        bounds
            .into_iter()
            .filter_map(|(operator, time)| Some(format!("{operator}:{}", time?.to_ledger())))
    }
}
