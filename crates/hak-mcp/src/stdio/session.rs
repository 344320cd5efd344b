//! A tool call in a session that began with `initialize`. rmcp has nothing to check or add to
//! one, and its service loop takes as long as the tool does, so the transport answers it.

use hak_core::ToolResult;
use rmcp::ErrorData;
use rmcp::model::{
    JsonRpcVersion2_0, ProgressToken, RequestId, RequestMetaObject, ServerJsonRpcMessage,
};
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::call::{self, Reply, Request};
use crate::elicit::Asking;
use crate::exchange::Exchange;
use crate::message;
use crate::server::Agent;

pub(super) struct SessionCall {
    tool: String,
    progress: Option<ProgressToken>,
}

#[derive(Deserialize)]
struct Message {
    #[serde(rename = "jsonrpc")]
    _version: JsonRpcVersion2_0,
    params: Params,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Params {
    name: String,
    #[serde(rename = "arguments")]
    _arguments: Option<IgnoredAny>,
    #[serde(rename = "_meta", default)]
    meta: RequestMetaObject,
}

impl SessionCall {
    /// `None` if the message is malformed, names a revision of its own or has further parameters.
    pub(super) fn read(text: &str) -> Option<Self> {
        let Message { params, .. } = serde_json::from_str(text).ok()?;
        params.meta.protocol_version().is_none().then(|| Self {
            tool: params.name,
            progress: params.meta.get_progress_token(),
        })
    }

    /// The response, as JSON.
    pub(super) async fn answer(self, agent: &Agent, id: &RequestId, exchange: &Exchange) -> String {
        let request = Request {
            tool: &self.tool,
            progress: self.progress,
            asking: Asking::in_session(exchange.caller),
        };
        let present = |result: &ToolResult| {
            let (json, is_error) = (result.to_json(), call::is_error(result));
            let (id, text) = (message::to_json(id), message::to_json(&json));
            format!(
                r#"{{"jsonrpc":"2.0","id":{id},"result":{{"content":[{{"type":"text","text":{text}}}],"structuredContent":{json},"isError":{is_error}}}}}"#
            )
        };
        let error = match call::answer(agent, request, exchange, present).await {
            Ok(Reply::Result(response)) => return response,
            Ok(Reply::Question(_)) => {
                ErrorData::internal_error("This revision cannot end a call with a question.", None)
            }
            Err(error) => error,
        };
        message::to_json(&ServerJsonRpcMessage::error(error, Some(id.clone())))
    }
}
