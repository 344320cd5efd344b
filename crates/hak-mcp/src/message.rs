//! A client's message, as far as a transport has to understand it.

use std::borrow::Cow;

use rmcp::ErrorData;
use rmcp::model::RequestId;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

/// What a transport acts on before, or in place of, rmcp.
pub(crate) enum Incoming<'a> {
    /// `tools/call`. rmcp would read an amount as a float, so it gets `rest`: the message with
    /// empty arguments.
    Call {
        id: RequestId,
        arguments: &'a str,
        rest: Cow<'a, str>,
    },
    /// `initialize`, from a client that can or cannot show a form.
    Initialize { shows_forms: bool },
    /// `notifications/cancelled`.
    Cancel(RequestId),
    /// The response to a request of ours; `None` if it is an error.
    Answer {
        id: RequestId,
        result: Option<&'a RawValue>,
    },
    /// Anything else, well formed or not.
    Other(Option<RequestId>),
}

#[derive(Deserialize)]
struct Envelope<'a> {
    id: Option<RequestId>,
    #[serde(borrow)]
    method: Option<Cow<'a, str>>,
    #[serde(borrow)]
    params: Option<&'a RawValue>,
    #[serde(borrow)]
    result: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Params<'a> {
    #[serde(borrow, default, deserialize_with = "even_null")]
    arguments: Option<&'a RawValue>,
    request_id: Option<RequestId>,
    capabilities: Option<Box<rmcp::model::ClientCapabilities>>,
}

fn even_null<'de, D: serde::Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<&'de RawValue>, D::Error> {
    Deserialize::deserialize(deserializer).map(Some)
}

impl<'a> Incoming<'a> {
    pub(crate) fn read(text: &'a str) -> Self {
        let Ok(Envelope {
            id,
            method,
            params,
            result,
        }) = serde_json::from_str(text)
        else {
            return Self::Other(None);
        };
        let Ok(params) = params.map_or(Ok(Params::default()), |params| {
            serde_json::from_str(params.get())
        }) else {
            return Self::Other(id);
        };
        match (method.as_deref(), id) {
            (Some("tools/call"), Some(id)) => match params.arguments.map(RawValue::get) {
                None => Self::Call {
                    id,
                    arguments: "{}",
                    rest: text.into(),
                },
                Some(arguments) => {
                    // `arguments` is a slice of `text`.
                    let start = arguments.as_ptr().addr() - text.as_ptr().addr();
                    let rest = [&text[..start], "{}", &text[start + arguments.len()..]]
                        .concat()
                        .into();
                    Self::Call {
                        id,
                        arguments: if arguments == "null" { "{}" } else { arguments },
                        rest,
                    }
                }
            },
            (Some("initialize"), Some(_)) => Self::Initialize {
                shows_forms: params
                    .capabilities
                    .is_some_and(|it| crate::elicit::shows_forms(&it)),
            },
            (Some("notifications/cancelled"), None) => {
                params.request_id.map_or(Self::Other(None), Self::Cancel)
            }
            (None, Some(id)) => Self::Answer { id, result },
            (_, id) => Self::Other(id),
        }
    }

    /// The id that a refusal of this message would carry.
    pub(crate) fn request_id(&self) -> Option<RequestId> {
        match self {
            Self::Call { id, .. } | Self::Other(Some(id)) => Some(id.clone()),
            _ => None,
        }
    }
}

pub(crate) fn too_large(limit: usize) -> ErrorData {
    ErrorData::invalid_request(
        format!("The message is longer than the limit of {limit} bytes. Nothing was done."),
        None,
    )
}

pub(crate) fn not_utf8() -> ErrorData {
    ErrorData::parse_error("The message is not UTF-8.", None)
}

pub(crate) fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default()
}
