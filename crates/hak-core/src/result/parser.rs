//! Reading a serialised result back, as a framework hands it over.

use base64::prelude::*;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::repeats::pointer_to;

/// Reads a tool's serialised result.
pub type OutputParser = fn(&str) -> ParsedOutput;

/// A result in one shape, whichever it was serialised in.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ParsedOutput {
    /// The machine-readable keys. `status` is `PARSE_ERROR` if the text was not a result.
    pub raw: Map<String, Value>,
    /// The outcome in words.
    pub human_message: String,
    /// In return-bytes mode, the unsigned `TransactionList`.
    pub bytes: Option<Vec<u8>>,
}

pub(super) const BYTES_MESSAGE: &str = "The transaction is ready to sign. Nothing has been sent.";

/// Reads a transaction tool's result, from either mode. Keys beside `raw` are moved into it.
pub fn transaction_tool_output_parser(text: &str) -> ParsedOutput {
    let Ok(mut object) = serde_json::from_str::<Map<String, Value>>(text) else {
        return unreadable(text);
    };
    let bytes = match (object.shift_remove("bytes"), object.get("bytesBase64")) {
        (Some(bytes), _) => Some(Vec::deserialize(bytes.get("data").unwrap_or(&bytes)).ok()),
        (None, Some(Value::String(text))) => Some(BASE64_STANDARD.decode(text).ok()),
        _ => None,
    };
    let parsed = match bytes {
        Some(bytes) => bytes.map(|bytes| ParsedOutput {
            raw: object,
            human_message: BYTES_MESSAGE.to_owned(),
            bytes: Some(bytes),
        }),
        None => take_envelope(&mut object).map(|mut parsed| {
            parsed.raw.extend(object);
            parsed
        }),
    };
    parsed.unwrap_or_else(|| unreadable(text))
}

/// Reads a query tool's result.
pub fn untyped_query_output_parser(text: &str) -> ParsedOutput {
    let parsed = serde_json::from_str(text)
        .ok()
        .and_then(|mut object| take_envelope(&mut object));
    parsed.unwrap_or_else(|| unreadable(text))
}

fn take_envelope(object: &mut Map<String, Value>) -> Option<ParsedOutput> {
    match (
        object.shift_remove("raw")?,
        object.shift_remove("humanMessage")?,
    ) {
        (Value::Object(mut raw), Value::String(human_message)) => {
            let error = raw.get_mut("error");
            if let Some(error) = error.filter(|it| **it == pointer_to("humanMessage")) {
                *error = human_message.as_str().into();
            }
            Some(ParsedOutput {
                raw,
                human_message,
                bytes: None,
            })
        }
        _ => None,
    }
}

fn unreadable(text: &str) -> ParsedOutput {
    let raw = [("status", "PARSE_ERROR"), ("originalOutput", text)];
    ParsedOutput {
        raw: raw
            .into_iter()
            .map(|(key, value)| (key.to_owned(), value.into()))
            .collect(),
        human_message: "The tool's output could not be parsed as a result.".to_owned(),
        bytes: None,
    }
}
