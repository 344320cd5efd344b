//! `POST /mcp` for one agent: its limits and headers, in front of rmcp's service.

use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::extract::Request;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use futures_util::StreamExt;
use hak_core::EntityId;
use rmcp::model::{CancelledNotificationParam, InitializeRequestParams, RequestId};
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use super::refusal::Refusal;
use super::session::{self, Sessions};
use crate::arguments::{self, Arguments};
use crate::call::Caller;
use crate::elicit::{self, Questions};
use crate::form;
use crate::handler::Handler;
use crate::revision::Revision;
use crate::server::{Agent, MAX_REQUEST_BYTES};

const ACCOUNT: &str = "x-hedera-account-id";
const BODY_TIMEOUT: Duration = Duration::from_secs(30);
/// A client that is still sending would see a reset in place of the refusal.
const DISCARD_FOR: Duration = Duration::from_secs(2);

pub(super) struct Endpoint {
    agent: Arc<Agent>,
    service: StreamableHttpService<Handler, NeverSessionManager>,
    sessions: Sessions,
}

/// As much of a message as is acted on here. rmcp reads it again, and refuses a malformed one.
#[derive(Default, Deserialize)]
struct Envelope {
    id: Option<RequestId>,
    method: Option<String>,
    params: Option<Box<RawValue>>,
    result: Option<Box<RawValue>>,
}

impl Endpoint {
    pub(super) fn new(agent: Arc<Agent>) -> Self {
        let config = StreamableHttpServerConfig::default()
            .with_legacy_session_mode(false)
            .with_json_response(true)
            .with_max_request_body_bytes(MAX_REQUEST_BYTES)
            .disable_allowed_hosts();
        let shared = agent.clone();
        let handler = move || Ok(Handler(shared.clone()));
        Self {
            agent,
            service: StreamableHttpService::new(handler, Arc::default(), config),
            sessions: Sessions::default(),
        }
    }

    pub(super) async fn post(&self, request: Request) -> Result<Response, Refusal> {
        let (mut head, body) = request.into_parts();
        spell_out_accept(&mut head.headers);
        let body = read(body).await?;
        let account = self.account(&head.headers)?;
        let message: Envelope = serde_json::from_slice(&body).unwrap_or_default();
        let arguments = arguments::find(&body).map(|text| Arguments(text.into()));
        let request = Request::from_parts(head, Body::from(body));

        match (message.method.as_deref(), message.id) {
            (Some("tools/call"), Some(id)) => self.call(request, id, account, arguments).await,
            (Some("initialize"), _) => {
                let shows_forms = parse::<InitializeRequestParams>(message.params)
                    .is_some_and(|params| elicit::shows_forms(&params.capabilities));
                let header = [(session::HEADER, session::new_id(shows_forms))];
                Ok((header, self.service.handle(request).await).into_response())
            }
            (Some("notifications/cancelled"), _) => {
                let params = parse::<CancelledNotificationParam>(message.params);
                let session = request.headers().get(session::HEADER).cloned();
                if let Some((session, id)) = session.zip(params.and_then(|it| it.request_id)) {
                    self.sessions.cancel(session, id);
                }
                Ok(self.service.handle(request).await.into_response())
            }
            (None, Some(id)) => {
                self.sessions.answer(&id, parse(message.result));
                Ok(StatusCode::ACCEPTED.into_response())
            }
            _ => Ok(self.service.handle(request).await.into_response()),
        }
    }

    async fn call(
        &self,
        mut request: Request,
        id: RequestId,
        account: Option<EntityId>,
        arguments: Option<Arguments>,
    ) -> Result<Response, Refusal> {
        let session = request.headers().get(session::HEADER).cloned();
        let may_ask = session.as_ref().is_some_and(session::shows_forms)
            && self.agent.questions.as_ref().is_some_and(Questions::are_on);
        let (relay, asked) = may_ask.then(form::relay).unzip();

        let mut caller = Caller::admit(&self.agent, Revision::of_headers(request.headers()))
            .map_err(|error| Refusal::overloaded(error, id.clone()))?;
        (caller.account, caller.arguments, caller.relay) = (account, arguments, relay);
        let caller = Arc::new(caller);
        if let Some(session) = session {
            self.sessions.add_call(session, id, &caller);
        }
        request.extensions_mut().insert(caller);

        let Some(asked) = asked else {
            return Ok(self.service.handle(request).await.into_response());
        };
        let mut streaming = self.service.clone();
        streaming.config.json_response = false;
        let response = streaming.handle(request).await.into_response();
        Ok(self.sessions.relay(asked, response))
    }

    fn account(&self, headers: &HeaderMap) -> Result<Option<EntityId>, Refusal> {
        let refuse =
            |problem: &str| Refusal::new(StatusCode::BAD_REQUEST, format!("{ACCOUNT}: {problem}"));
        let mut values = headers.get_all(ACCOUNT).iter();
        let Some(value) = values.next() else {
            return Ok(None);
        };
        let context = self.agent.kit.context();
        if !context.mode().returns_bytes() {
            return Err(refuse(
                "this server signs with its own account; the header is for return-bytes mode",
            ));
        }
        if values.next().is_some() {
            return Err(refuse("the header is given more than once"));
        }
        let id = context
            .network()
            .parse_id(&String::from_utf8_lossy(value.as_bytes()));
        id.map(Some).map_err(|error| refuse(error.message()))
    }
}

/// To HTTP, a wildcard or no `Accept` at all takes our two types. rmcp wants them named.
fn spell_out_accept(headers: &mut HeaderMap) {
    if !headers.contains_key(header::ACCEPT) {
        headers.insert(header::ACCEPT, HeaderValue::from_static("*/*"));
    }
    let mut named = Vec::new();
    let given = headers.get_all(header::ACCEPT).iter();
    for ranges in given.filter_map(|it| it.to_str().ok().filter(|it| it.contains('*'))) {
        for (family, kind) in [
            ("application/*", "application/json"),
            ("text/*", "text/event-stream"),
        ] {
            named.extend(HeaderValue::try_from(
                ranges.replace("*/*", kind).replace(family, kind),
            ));
        }
    }
    for value in named {
        let _ = headers.try_append(header::ACCEPT, value);
    }
}

fn parse<T: DeserializeOwned>(json: Option<Box<RawValue>>) -> Option<T> {
    serde_json::from_str(json?.get()).ok()
}

async fn read(body: Body) -> Result<Vec<u8>, Refusal> {
    let mut chunks = body.into_data_stream();
    let whole = async {
        let mut bytes = Vec::new();
        while let Some(chunk) = chunks.next().await {
            let chunk = chunk.map_err(|_| {
                Refusal::new(
                    StatusCode::BAD_REQUEST,
                    "The body was cut short. Nothing was done.",
                )
            })?;
            if bytes.len().saturating_add(chunk.len()) > MAX_REQUEST_BYTES {
                let rest = async { while let Some(Ok(_)) = chunks.next().await {} };
                let _ = tokio::time::timeout(DISCARD_FOR, rest).await;
                let message = format!(
                    "The message is longer than the limit of {MAX_REQUEST_BYTES} bytes. Nothing was done."
                );
                return Err(Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, message));
            }
            bytes.extend_from_slice(&chunk);
        }
        Ok(bytes)
    };
    let late = |_| {
        let message = "The body did not arrive within 30 seconds. Nothing was done.";
        Err(Refusal::new(StatusCode::REQUEST_TIMEOUT, message))
    };
    let read = tokio::time::timeout(BODY_TIMEOUT, whole).await;
    read.unwrap_or_else(late)
}
