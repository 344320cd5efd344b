use serde_json::{Map, Value, json};

use super::MAX_BODY_BYTES;
use crate::Error;

/// An error in the mirror node's form.
pub(crate) struct Refusal {
    pub status: u16,
    message: Map<String, Value>,
    further: Vec<Value>,
}

impl Refusal {
    pub(crate) fn new(status: u16, message: impl Into<String>) -> Self {
        Self::bare(status).with("message", message.into())
    }

    /// Without a body, as from a gateway in front of the mirror node.
    pub(crate) fn bare(status: u16) -> Self {
        Self {
            status,
            message: Map::new(),
            further: Vec::new(),
        }
    }

    pub(crate) fn not_found() -> Self {
        Self::new(404, "Not found")
    }

    pub(crate) fn bad_request(message: impl Into<String>) -> Self {
        Self::new(400, message)
    }

    pub(crate) fn invalid(parameter: &str) -> Self {
        Self::bad_request(format!("Invalid parameter: {parameter}"))
    }

    pub(crate) fn too_large() -> Self {
        Self::bad_request(format!(
            "The request body is incomplete or over {MAX_BODY_BYTES} bytes"
        ))
    }

    pub(crate) fn with_detail(self, detail: impl Into<String>) -> Self {
        self.with("detail", detail.into())
    }

    pub(crate) fn with(mut self, field: &str, value: String) -> Self {
        self.message.insert(field.to_owned(), value.into());
        self
    }

    /// Adds a message after the first.
    pub(crate) fn and(mut self, message: &str) -> Self {
        self.further.push(json!({ "message": message }));
        self
    }

    pub(crate) fn body(&self) -> Option<Value> {
        let messages = [&[json!(self.message)], &self.further[..]].concat();
        (!self.message.is_empty()).then(|| json!({ "_status": { "messages": messages } }))
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::new(
            if matches!(error, Error::Invalid(_)) {
                400
            } else {
                500
            },
            error.to_string(),
        )
    }
}
