//! What a call gives back.

pub(crate) mod hints;
mod output;
mod parser;
mod repeats;
mod schedule;
mod unsigned;

use std::fmt;

use serde::ser::SerializeMap;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Map, Value};

pub use self::output::Output;
pub(crate) use self::output::{joined, with_strategys, without_runner_keys};
pub use self::parser::{
    OutputParser, ParsedOutput, transaction_tool_output_parser, untyped_query_output_parser,
};
pub use self::repeats::remove_repeats;
pub use self::schedule::ScheduleStatus;
pub(crate) use self::unsigned::Unsigned;
use crate::Error;
use crate::text::json_text;

/// How a call ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[non_exhaustive]
pub enum Status {
    /// It did what was asked.
    Success,
    /// It certainly had no effect, beyond a network fee.
    Error,
    /// It waits for a human; nothing was signed.
    PendingApproval,
    /// A transaction may or may not have executed.
    Unknown,
    /// Some of its transactions executed and some did not.
    Partial,
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// A call's result. It serialises as `{"raw":{"status":…},"humanMessage":…}`, or, when it holds
/// bytes to sign, in the official kit's flat form.
#[derive(Clone, Debug, PartialEq)]
pub struct ToolResult {
    pub(crate) status: Status,
    pub(crate) output: Output,
    pub(crate) bytes: Option<Vec<u8>>,
}

impl ToolResult {
    /// The status is the runner's to tell, so it replaces any that the tool wrote.
    pub(crate) fn new(status: Status, mut output: Output) -> Self {
        output
            .raw
            .shift_insert(0, "status".to_owned(), status.to_string().into());
        Self {
            status,
            output,
            bytes: None,
        }
    }

    /// How the call ended.
    pub fn status(&self) -> Status {
        self.status
    }

    /// Whether the status is [`Status::Success`].
    pub fn is_success(&self) -> bool {
        self.status == Status::Success
    }

    /// The machine-readable keys, `status` among them.
    pub fn raw(&self) -> &Map<String, Value> {
        &self.output.raw
    }

    /// A key of [`raw`](Self::raw) that holds a string, such as `tokenId` or `approvalId`.
    pub fn text(&self, key: &str) -> Option<&str> {
        self.output.raw.get(key)?.as_str()
    }

    /// One of [`codes`](crate::codes), or the name of a Hedera status.
    pub fn error_code(&self) -> Option<&str> {
        self.text("errorCode")
    }

    /// The outcome in words, with the next step after a failure.
    pub fn human_message(&self) -> &str {
        &self.output.message
    }

    /// In return-bytes mode, the unsigned `TransactionList`.
    pub fn bytes(&self) -> Option<&[u8]> {
        self.bytes.as_deref()
    }

    /// Whether this is the answer of an earlier call, and nothing was done again.
    pub fn is_replay(&self) -> bool {
        self.output.raw.get("replayed") == Some(&Value::Bool(true))
    }

    /// The result as JSON text.
    pub fn to_json(&self) -> String {
        json_text(self).unwrap_or_default()
    }

    /// The result for a model: the same keys, and of `humanMessage` only what they do not say. A
    /// failure's words are in the message alone, to which `raw.error` points.
    pub fn for_model(&self) -> Map<String, Value> {
        let Ok(Value::Object(mut result)) = serde_json::to_value(self) else {
            return Map::new();
        };
        remove_repeats(&mut result, "humanMessage");
        result
    }

    pub(crate) fn set(&mut self, key: &str, value: impl Into<Value>) {
        self.output.raw.insert(key.to_owned(), value.into());
    }

    /// Says that something beside the call itself went wrong.
    pub(crate) fn warn(&mut self, warning: &str) {
        let warnings = self
            .output
            .raw
            .entry("warnings")
            .or_insert_with(|| Value::Array(Vec::new()));
        if let Value::Array(warnings) = warnings {
            warnings.push(warning.into());
        }
        self.output
            .message
            .push_str(&format!("\nWarning: {warning}"));
    }
}

impl From<Error> for ToolResult {
    fn from(error: Error) -> Self {
        Self::new(
            Status::Error,
            Output::new(error.message()).with_error(&error),
        )
    }
}

impl Serialize for ToolResult {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        /// How JavaScript serialises a `Buffer`.
        #[derive(Serialize)]
        #[serde(tag = "type")]
        struct Buffer<'a> {
            data: &'a [u8],
        }

        let mut map = serializer.serialize_map(None)?;
        let top_level = match &self.bytes {
            Some(data) => {
                map.serialize_entry("bytes", &Buffer { data })?;
                &self.output.raw
            }
            None => {
                map.serialize_entry("raw", &self.output.raw)?;
                map.serialize_entry("humanMessage", &self.output.message)?;
                &self.output.beside
            }
        };
        top_level
            .iter()
            .try_for_each(|(key, value)| map.serialize_entry(key, value))?;
        map.end()
    }
}
