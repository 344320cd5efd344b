//! What an argument must equal or stay within.

use std::cmp::Ordering;
use std::fmt;

use alloy_dyn_abi::{DynSolType, DynSolValue};
use serde_json::Value;

use super::argument::Place;
use crate::Address;
use crate::text::quote;

/// Gives the account, contract or token that the owner means by an id, an address or a name.
pub(super) type Resolve<'a> = &'a dyn Fn(&str) -> Result<Address, String>;

#[derive(Clone, Debug)]
pub(super) struct Condition {
    pub(super) place: Place,
    pub(super) test: Test,
    /// Such as "be 0 or 1".
    words: String,
}

#[derive(Clone, Debug)]
pub(super) enum Test {
    Any,
    OneOf(Vec<DynSolValue>),
    /// An address has two spellings, so the mirror node has a part in this test.
    OneOfAddresses(Vec<Address>),
    Within(Option<DynSolValue>, Option<DynSolValue>),
}

impl Condition {
    pub(super) fn new(place: Place, written: &Value, resolve: Resolve<'_>) -> Result<Self, String> {
        let (test, words) = match written {
            Value::String(word) if word.trim().eq_ignore_ascii_case("any") => {
                (Test::Any, "be anything".to_owned())
            }
            Value::Object(range) => within(&place, range)?,
            Value::Array(choices) if choices.is_empty() => {
                return Err(format!(
                    "the list of values that {place} may have is empty; list at least one value"
                ));
            }
            Value::Array(choices) => one_of(&place, choices, resolve)?,
            one => one_of(&place, std::slice::from_ref(one), resolve)?,
        };
        Ok(Self { place, test, words })
    }

    pub(super) fn holds(&self, value: &DynSolValue) -> bool {
        match &self.test {
            Test::Any | Test::OneOfAddresses(_) => true,
            Test::OneOf(choices) => choices.contains(value),
            Test::Within(least, most) => {
                let is_in_order = |low, high| order(low, high).is_some_and(Ordering::is_le);
                least.as_ref().is_none_or(|it| is_in_order(it, value))
                    && most.as_ref().is_none_or(|it| is_in_order(value, it))
            }
        }
    }
}

fn one_of(
    place: &Place,
    choices: &[Value],
    resolve: Resolve<'_>,
) -> Result<(Test, String), String> {
    let (test, words): (_, Vec<_>) = if place.kind == DynSolType::Address {
        let addresses = choices.iter().map(|it| resolve(&text_of(it)));
        let addresses = addresses.collect::<Result<Vec<_>, _>>()?;
        let words = addresses.iter().map(Address::to_string).collect();
        (Test::OneOfAddresses(addresses), words)
    } else {
        let values = choices.iter().map(|it| value(place, it));
        let values = values.collect::<Result<_, _>>()?;
        let words = choices.iter().map(Value::to_string).collect();
        (Test::OneOf(values), words)
    };
    Ok((test, format!("be {}", words.join(" or "))))
}

fn within(place: &Place, range: &serde_json::Map<String, Value>) -> Result<(Test, String), String> {
    let is_number = matches!(place.kind, DynSolType::Uint(_) | DynSolType::Int(_));
    if range.is_empty() || range.keys().any(|key| key != "min" && key != "max") {
        return Err(format!(
            "write the range of {place} as {{ min = 1, max = 5 }}, with either key or both. The name of a tuple's field goes in quotes, as in \"params.fee\""
        ));
    }
    if !is_number {
        return Err(format!(
            "{place} is of type {}, and only a number has a range",
            place.kind
        ));
    }
    let bound = |key| range.get(key).map(|it| value(place, it)).transpose();
    let (least, most) = (bound("min")?, bound("max")?);
    if let (Some(least), Some(most)) = (&least, &most)
        && order(least, most) == Some(Ordering::Greater)
    {
        return Err(format!("the min of {place} is above its max"));
    }
    let words = [("at least", "min"), ("at most", "max")]
        .into_iter()
        .filter_map(|(words, key)| Some(format!("{words} {}", text_of(range.get(key)?))));
    let words = format!("be {}", words.collect::<Vec<_>>().join(" and "));
    Ok((Test::Within(least, most), words))
}

fn value(place: &Place, written: &Value) -> Result<DynSolValue, String> {
    let text = text_of(written);
    let is_whole = |text: &str| text.bytes().all(|it| it.is_ascii_digit() || it == b'-');
    let (value, advice) = match &place.kind {
        DynSolType::String => return Ok(DynSolValue::String(text)),
        // The library would take "1.0" and "1 ether" too, and neither is what a reader would expect.
        kind @ (DynSolType::Uint(_) | DynSolType::Int(_)) => (
            (kind.coerce_str(text.trim()).ok()).filter(|_| is_whole(text.trim())),
            "; write a whole number, in base units",
        ),
        kind => (kind.coerce_str(text.trim()).ok(), ""),
    };
    value.ok_or_else(|| {
        let (text, kind) = (quote(&text), &place.kind);
        format!("{text} does not fit {place}, which is of type {kind}{advice}")
    })
}

pub(super) fn text_of(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), Into::into)
}

fn order(first: &DynSolValue, second: &DynSolValue) -> Option<Ordering> {
    match (first, second) {
        (DynSolValue::Uint(first, _), DynSolValue::Uint(second, _)) => Some(first.cmp(second)),
        (DynSolValue::Int(first, _), DynSolValue::Int(second, _)) => Some(first.cmp(second)),
        _ => None,
    }
}

/// Such as "referralCode must be 0".
impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = match self.test {
            Test::Any => "may",
            _ => "must",
        };
        write!(f, "{} {verb} {}", self.place, self.words)
    }
}
