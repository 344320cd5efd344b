//! A request that is turned away before any tool runs.

use axum::Json;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use rmcp::ErrorData;
use rmcp::model::{RequestId, ServerJsonRpcMessage};

pub(super) struct Refusal(Box<Response>);

impl Refusal {
    pub(super) fn new(status: StatusCode, message: impl Into<String>) -> Self {
        let error = ErrorData::invalid_request(message.into(), None);
        let body = Json(ServerJsonRpcMessage::error(error, None));
        Self(Box::new((status, body).into_response()))
    }

    pub(super) fn overloaded(error: ErrorData, id: RequestId) -> Self {
        let body = Json(ServerJsonRpcMessage::error(error, Some(id)));
        let status = StatusCode::TOO_MANY_REQUESTS;
        let response = (status, [(header::RETRY_AFTER, "1")], body);
        Self(Box::new(response.into_response()))
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        *self.0
    }
}
