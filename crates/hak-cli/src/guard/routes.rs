//! The guard's one port: its own clients' routes, the console, and MCP with health and metrics.

use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, Request, State};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use hak_mcp::access::Guards;
use hedera_agent_kit::remote::{AGENT_PATH, Envelope, Failure};
use hedera_agent_kit::{Error, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tower::ServiceExt;

use super::Guard;
use super::orders::ForConsole;
use super::protocol::{CHALLENGE_PATH, ORDER_PATH, STATUS_PATH, SealedOrder, reply_purpose};
use crate::console::{self, Console};

/// Room for the largest parameters, which JSON in JSON can double.
const MAX_BODY_BYTES: usize = 16 << 20;
const GUARDS: Guards = Guards(|status, message| (status, message.to_owned()).into_response());

type Shared = State<Arc<Guard>>;
type Body = axum::body::Bytes;

pub(crate) fn router(guard: &Arc<Guard>) -> Router {
    let clients = Router::new()
        .route(AGENT_PATH, post(agent))
        .route(
            STATUS_PATH,
            post(async |State(guard): Shared| reply(guard.status().await)),
        )
        .route(
            CHALLENGE_PATH,
            post(async |State(guard): Shared, body: Body| {
                reply(read::<String>(&body).map(|by| guard.challenge(&by)))
            }),
        )
        .route(
            ORDER_PATH,
            post(async |State(guard): Shared, body: Body| reply(order(guard, body).await)),
        )
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .with_state(guard.clone());
    let clients = GUARDS.tokens(clients, vec![(&guard.listening.token, ())]);
    let console = Console::of_guard(Arc::new(ForConsole(guard.clone())));
    let (proxy, guard) = (guard.first.console().url, guard.clone());
    let in_force =
        async move |request: Request| guard.roster().router.clone().oneshot(request).await;
    console::routes(console, proxy.as_deref())
        .merge(clients)
        .fallback(in_force)
}

async fn agent(State(guard): Shared, body: Body) -> Response {
    let kit_of = |agent: &str| guard.roster().kit_of(agent);
    reply(
        async {
            guard
                .sessions
                .answer(read::<Envelope>(&body)?, kit_of)
                .await
        }
        .await,
    )
}

async fn order(guard: Arc<Guard>, body: Body) -> Result<String> {
    let sealed: SealedOrder = read(&body)?;
    let purpose = reply_purpose(&sealed.nonce);
    let (person, key, order) = guard.open_order(sealed).await?;
    // Once begun it is finished, whether or not its sender waits.
    let done = tokio::spawn(async move { guard.carry_out(&person, order).await }).await;
    let done = done.unwrap_or_else(|_| Err(Error::msg("the guard was interrupted, and may have done part of what you asked; check with `hak audit list`")));
    key.encrypt(&purpose, &done.map_err(Failure::from))
}

fn read<T: DeserializeOwned>(body: &[u8]) -> Result<T> {
    let unknown = |_| {
        Error::config(
            "the guard does not understand this request; it may be running a different version of hak",
        )
    };
    serde_json::from_slice(body).map_err(unknown)
}

fn reply(answer: Result<impl Serialize>) -> Response {
    Json(answer.map_err(Failure::from)).into_response()
}
