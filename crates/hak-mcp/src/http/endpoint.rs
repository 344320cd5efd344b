//! `POST /mcp` for one agent.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::extract::Request;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::future::BoxFuture;
use futures_util::{FutureExt, StreamExt, stream};
use hak_core::{AgentMode, EntityId};
use parking_lot::Mutex;
use rmcp::model::RequestId;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use tokio::sync::mpsc;

use super::connection::Buffered;
use super::routes::Refusal;
use crate::exchange::{Caller, Exchange, Outgoing};
use crate::handler::Handler;
use crate::message::{self, Incoming};
use crate::server::Agent;

const ACCOUNT: &str = "x-hedera-account-id";
/// Clients before 2026-07-28 send this back with every request. It names nothing on the server: it
/// tells one client's request ids from another's, and its prefix says whether the client shows forms.
const SESSION: &str = "mcp-session-id";
const SHOWS_FORMS: &str = "forms-";
const BODY_TIMEOUT: Duration = Duration::from_secs(30);
/// A client that is still sending would see a reset in place of the refusal.
const DISCARD_FOR: Duration = Duration::from_secs(2);
const OUTBOX: usize = 32;

/// Calls that `notifications/cancelled` can name, by session and request id.
type Cancellable = Arc<Mutex<HashMap<(HeaderValue, RequestId), Arc<Exchange>>>>;

pub(super) struct Endpoint {
    pub(super) agent: Arc<Agent>,
    service: StreamableHttpService<Handler, NeverSessionManager>,
    cancellable: Cancellable,
}

impl Endpoint {
    pub(super) fn new(agent: Arc<Agent>) -> Self {
        let config = StreamableHttpServerConfig::default()
            .with_legacy_session_mode(false)
            .with_json_response(true)
            .with_max_request_body_bytes(usize::MAX)
            .disable_allowed_hosts();
        let shared = agent.clone();
        let service =
            StreamableHttpService::new(move || Ok(Handler(shared.clone())), Arc::default(), config);
        Self {
            agent,
            service,
            cancellable: Arc::default(),
        }
    }

    pub(super) async fn post(
        &self,
        request: Request,
        buffered: Buffered,
    ) -> Result<Response, Refusal> {
        let (head, body) = request.into_parts();
        let text = read(body, self.agent.max_request_bytes).await?;
        let account = self.account(&head.headers)?;
        let session = head.headers.get(SESSION).cloned();
        let mut new_session = None;
        match Incoming::read(&text) {
            Incoming::Call {
                id,
                arguments,
                rest,
            } => {
                let shows_forms = session
                    .as_ref()
                    .is_some_and(|id| id.as_bytes().starts_with(SHOWS_FORMS.as_bytes()));
                let (outbox, early) = mpsc::channel(OUTBOX);
                let exchange = Exchange::open(
                    &self.agent,
                    arguments,
                    Caller {
                        account,
                        shows_forms,
                    },
                    outbox,
                )
                .map_err(|error| {
                    Refusal::of(StatusCode::TOO_MANY_REQUESTS, error, Some(id.clone()))
                        .with_header(header::RETRY_AFTER, "1")
                })?;
                let mut request = Request::from_parts(head, rest.into_owned().into());
                request.extensions_mut().insert(exchange.clone());
                let listed =
                    session.map(|session| Listed::new(&self.cancellable, (session, id), &exchange));
                let service = self.service.clone();
                let result = async move {
                    let response = service.handle::<Body>(request).await;
                    drop(listed);
                    // hyper has the result once it takes the body's one frame.
                    response.map(|body| {
                        Body::from_stream(
                            Body::new(body)
                                .into_data_stream()
                                .inspect(move |_| buffered.push(exchange.clone())),
                        )
                    })
                };
                return Ok(reply(result.boxed(), early).await);
            }
            Incoming::Answer { id, result } => {
                self.agent
                    .questions
                    .iter()
                    .for_each(|questions| questions.answer(&id, result));
                return Ok(StatusCode::ACCEPTED.into_response());
            }
            Incoming::Cancel(id) => {
                if let Some(call) =
                    session.and_then(|session| self.cancellable.lock().remove(&(session, id)))
                {
                    call.cancel();
                }
            }
            Incoming::Initialize { shows_forms } => {
                let prefix = if shows_forms { SHOWS_FORMS } else { "" };
                new_session =
                    HeaderValue::try_from(format!("{prefix}{:032x}", rand::random::<u128>())).ok();
            }
            Incoming::Other(_) => {}
        }
        let mut response = self
            .service
            .handle(Request::from_parts(head, Body::from(text)))
            .await
            .map(Body::new);
        if let Some(session) = new_session {
            response.headers_mut().insert(SESSION, session);
        }
        Ok(response)
    }

    fn account(&self, headers: &HeaderMap) -> Result<Option<EntityId>, Refusal> {
        let refuse =
            |problem: &str| Refusal::new(StatusCode::BAD_REQUEST, format!("{ACCOUNT}: {problem}"));
        let mut values = headers.get_all(ACCOUNT).iter();
        let Some(value) = values.next() else {
            return Ok(None);
        };
        let context = self.agent.kit.context();
        if context.mode() != AgentMode::ReturnBytes {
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

async fn read(body: Body, limit: usize) -> Result<String, Refusal> {
    let mut chunks = body.into_data_stream();
    let mut bytes = Vec::new();
    let whole = async {
        while let Some(chunk) = chunks.next().await {
            let chunk = chunk
                .map_err(|_| Refusal::new(StatusCode::BAD_REQUEST, "The body was cut short."))?;
            if bytes.len().saturating_add(chunk.len()) > limit {
                let _ = tokio::time::timeout(DISCARD_FOR, async {
                    while let Some(Ok(_)) = chunks.next().await {}
                })
                .await;
                return Err(Refusal::of(
                    StatusCode::PAYLOAD_TOO_LARGE,
                    message::too_large(limit),
                    None,
                ));
            }
            bytes.extend_from_slice(&chunk);
        }
        Ok(())
    };
    let late = |_| {
        Refusal::new(
            StatusCode::REQUEST_TIMEOUT,
            "The body did not arrive within 30 seconds.",
        )
    };
    tokio::time::timeout(BODY_TIMEOUT, whole)
        .await
        .map_err(late)??;
    String::from_utf8(bytes)
        .map_err(|_| Refusal::of(StatusCode::BAD_REQUEST, message::not_utf8(), None))
}

/// Plain JSON if the result is the call's first message, and otherwise a stream of events.
async fn reply(
    mut result: BoxFuture<'static, Response>,
    mut early: mpsc::Receiver<Outgoing>,
) -> Response {
    let first = tokio::select! {
        biased;
        Some(first) = early.recv() => first,
        response = &mut result => return response,
    };
    let event = |outgoing: Outgoing| Ok(Event::default().data(outgoing.json));
    let rest = stream::unfold(Some((result, early)), move |state| async move {
        let (mut result, mut early) = state?;
        tokio::select! {
            biased;
            Some(next) = early.recv() => Some((event(next), Some((result, early)))),
            response = &mut result => {
                let json = axum::body::to_bytes(response.into_body(), usize::MAX).await;
                Some((json.map(|json| Event::default().data(String::from_utf8_lossy(&json))), None))
            }
        }
    });
    Sse::new(stream::iter([event(first)]).chain(rest))
        .keep_alive(KeepAlive::new())
        .into_response()
}

/// A call's entry in [`Cancellable`], removed when this is dropped.
struct Listed(Cancellable, (HeaderValue, RequestId));

impl Listed {
    fn new(list: &Cancellable, key: (HeaderValue, RequestId), exchange: &Arc<Exchange>) -> Self {
        list.lock().insert(key.clone(), exchange.clone());
        Self(list.clone(), key)
    }
}

impl Drop for Listed {
    fn drop(&mut self) {
        self.0.lock().remove(&self.1);
    }
}
