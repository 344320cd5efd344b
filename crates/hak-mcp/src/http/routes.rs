//! `/mcp`, `/health` and `/metrics`.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::Request;
use axum::http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use parking_lot::Mutex;
use rmcp::ErrorData;
use rmcp::model::{RequestId, ServerJsonRpcMessage};
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::access::Access;
use super::connection::Buffered;
use crate::metrics::Page;
use crate::server::Agent;

/// A request that is turned away before any tool runs.
pub(super) struct Refusal(Box<Response>);

impl Refusal {
    pub(super) fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self::of(
            status,
            ErrorData::invalid_request(message.into(), None),
            None,
        )
    }

    pub(super) fn of(status: StatusCode, error: ErrorData, id: Option<RequestId>) -> Self {
        Self(Box::new(
            (status, Json(ServerJsonRpcMessage::error(error, id))).into_response(),
        ))
    }

    pub(super) fn with_header(mut self, name: HeaderName, value: &'static str) -> Self {
        self.0
            .headers_mut()
            .insert(name, HeaderValue::from_static(value));
        self
    }
}

pub(super) struct Routes {
    access: Access,
    refusals: Mutex<BTreeMap<u16, u64>>,
    pub(super) stopping: CancellationToken,
}

impl Routes {
    pub(super) fn new(access: Access) -> Self {
        Self {
            access,
            refusals: Mutex::default(),
            stopping: CancellationToken::new(),
        }
    }

    pub(super) fn agents(&self) -> impl Iterator<Item = &Agent> {
        self.access.endpoints().map(|endpoint| &*endpoint.agent)
    }

    pub(super) async fn respond(&self, request: Request, buffered: Buffered) -> Response {
        if let Err(refusal) = self.access.check_origin(request.headers()) {
            return self.refuse(refusal);
        }
        let origin = request.headers().get(header::ORIGIN).cloned();
        let mut response = self
            .route(request, buffered)
            .await
            .unwrap_or_else(|refusal| self.refuse(refusal));
        if let Some(origin) = origin {
            let headers = response.headers_mut();
            headers.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
            headers.insert(
                header::ACCESS_CONTROL_EXPOSE_HEADERS,
                HeaderValue::from_static("mcp-session-id, www-authenticate"),
            );
            headers.insert(header::VARY, HeaderValue::from_static("origin"));
        }
        response
    }

    fn refuse(&self, Refusal(response): Refusal) -> Response {
        *self
            .refusals
            .lock()
            .entry(response.status().as_u16())
            .or_default() += 1;
        *response
    }

    async fn route(&self, request: Request, buffered: Buffered) -> Result<Response, Refusal> {
        match (request.method(), request.uri().path().trim_end_matches('/')) {
            (&Method::OPTIONS, "/mcp") => Ok(preflight(request.headers())),
            (&Method::POST, "/mcp") => {
                self.access
                    .admit(request.headers())?
                    .post(request, buffered)
                    .await
            }
            // Clients ask for a stream of notifications, or to end their session; there is neither.
            (_, "/mcp") => self.access.admit(request.headers()).map(|_| {
                (StatusCode::METHOD_NOT_ALLOWED, [(header::ALLOW, "POST")]).into_response()
            }),
            (&Method::GET | &Method::HEAD, "/health" | "/healthz") => {
                Ok(Json(json!({ "status": "ok" })).into_response())
            }
            (&Method::GET, "/metrics") => {
                self.access.admit(request.headers())?;
                let page = Page {
                    agents: self.agents().collect(),
                    refusals: self.refusals.lock().clone(),
                };
                Ok((
                    [(header::CONTENT_TYPE, "text/plain; version=0.0.4")],
                    page.to_string(),
                )
                    .into_response())
            }
            _ => Err(Refusal::new(
                StatusCode::NOT_FOUND,
                "The routes are POST /mcp, GET /health and GET /metrics.",
            )),
        }
    }
}

fn preflight(request: &HeaderMap) -> Response {
    let mut headers = HeaderMap::new();
    headers.insert(
        header::ACCESS_CONTROL_ALLOW_METHODS,
        HeaderValue::from_static("GET, POST, DELETE"),
    );
    if let Some(asked) = request.get(header::ACCESS_CONTROL_REQUEST_HEADERS) {
        headers.insert(header::ACCESS_CONTROL_ALLOW_HEADERS, asked.clone());
    }
    (StatusCode::NO_CONTENT, headers).into_response()
}
