//! What a tool says.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Error, Result};

/// A tool's part of a result: a message and keys for `raw`. The runner adds the status and ids.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Output {
    pub(crate) message: String,
    pub(crate) raw: Map<String, Value>,
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub(crate) beside: Map<String, Value>,
}

impl Output {
    /// An output with this `humanMessage`.
    pub fn new(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            ..Self::default()
        }
    }

    /// Wraps a bare value: an object's keys go into `raw`, anything else under `result`, and
    /// the message is its JSON.
    pub fn of(value: impl Serialize) -> Result<Self> {
        let value = serde_json::to_value(value)?;
        let output = Self::new(value.to_string());
        Ok(match value {
            Value::Object(raw) => Self { raw, ..output },
            other => output.with("result", other),
        })
    }

    /// Replaces the message.
    #[must_use]
    pub fn with_message(self, message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            ..self
        }
    }

    /// Adds a key to `raw`.
    #[must_use]
    pub fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.raw.insert(key.to_owned(), value.into());
        self
    }

    /// Adds a key beside `raw` and `humanMessage`, where the official kit puts a few.
    #[must_use]
    pub fn with_top_level(mut self, key: &str, value: impl Into<Value>) -> Self {
        if !matches!(key, "raw" | "humanMessage" | "bytes" | "status") {
            self.beside.insert(key.to_owned(), value.into());
        }
        self
    }

    /// The `humanMessage`.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The keys for `raw`.
    pub fn raw(&self) -> &Map<String, Value> {
        &self.raw
    }

    pub(crate) fn with_error(self, error: &Error) -> Self {
        let output = self
            .with("errorCode", error.code())
            .with("error", error.message());
        match error.details() {
            details if details.is_empty() => output,
            details => output.with("details", details.clone()),
        }
    }
}

/// What a tool cannot claim in a success.
pub(crate) fn without_runner_keys(mut output: Output) -> Output {
    for key in ["errorCode", "replayed", "approvalId"] {
        output.raw.shift_remove(key);
    }
    output
}

/// A success, with as much of what a strategy `said` as cannot be taken for the outcome.
pub(crate) fn with_strategys(success: Output, said: Output) -> Output {
    const OUTCOME: [&str; 14] = [
        "raw",
        "humanMessage",
        "error",
        "bytes",
        "bytesBase64",
        "transactions",
        "transactionIds",
        "unknownTransactionIds",
        "journalId",
        "contractId",
        "fileId",
        "scheduledTransactionId",
        "resumed",
        "withheld",
    ];
    let own = |raw| {
        let mut raw = without_runner_keys(Output {
            raw,
            ..Output::default()
        })
        .raw;
        let is_taken =
            |key: &String| success.raw.contains_key(key) || success.beside.contains_key(key);
        raw.retain(|key, _| !is_taken(key) && !OUTCOME.contains(&key.as_str()));
        raw
    };
    let (raw, beside) = (own(said.raw), own(said.beside));
    joined(
        success,
        Output {
            message: said.message,
            raw,
            beside,
        },
    )
}

/// `first`, with the other's keys and message after its own.
pub(crate) fn joined(mut first: Output, second: Output) -> Output {
    for (key, value) in second.raw {
        first.raw.entry(key).or_insert(value);
    }
    first.beside.extend(second.beside);
    let gap = if first.message.is_empty() || second.message.is_empty() {
        ""
    } else {
        "\n"
    };
    first.message.extend([gap, &second.message]);
    first
}
