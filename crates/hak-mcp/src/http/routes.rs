//! `/mcp`, `/health` and `/metrics`.

use std::sync::Arc;

use axum::extract::Request;
use axum::http::{StatusCode, header};
use axum::middleware::map_response;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Extension, Json, Router};
use serde_json::json;

use super::endpoint::Endpoint;
use super::refusal::Refusal;
use crate::access::{Guards, Origin};
use crate::metrics::{self, Metrics};
use crate::server::Agent;

const GUARDS: Guards = Guards(|status, message| Refusal::new(status, message).into_response());

/// An agent with no token is served only if it is alone.
pub(super) fn router(
    agents: &[(Option<String>, Arc<Agent>)],
    origins: Vec<Origin>,
    metrics: Arc<Metrics>,
) -> Router {
    let all: Arc<[_]> = agents.iter().map(|(_, agent)| agent.clone()).collect();
    let shown = metrics.clone();
    let page = async move || {
        let in_flight = all.iter().map(|it| (&*it.name, it.calls_in_flight()));
        let kind = [(header::CONTENT_TYPE, metrics::CONTENT_TYPE)];
        (kind, shown.page(in_flight))
    };
    let call =
        async |Extension::<Arc<Endpoint>>(endpoint), request: Request| endpoint.post(request).await;
    let guarded = Router::new()
        .route("/mcp", post(call))
        .route("/metrics", get(page));

    let endpoint = |agent: &Arc<Agent>| Arc::new(Endpoint::new(agent.clone()));
    let guarded = match agents {
        [(None, agent)] => GUARDS.loopback_host(guarded.layer(Extension(endpoint(agent)))),
        _ => {
            let tokens = agents.iter();
            let tokens = tokens.filter_map(|(token, it)| Some((token.as_deref()?, endpoint(it))));
            GUARDS.tokens(guarded, tokens.collect())
        }
    };

    let health = get(async || Json(json!({ "status": "ok" })));
    let router = guarded
        .route("/health", health.clone())
        .route("/healthz", health)
        .fallback(async || {
            let routes = "The routes are POST /mcp, GET /health and GET /metrics.";
            Refusal::new(StatusCode::NOT_FOUND, routes)
        });
    let count = move |response: Response| {
        let status = response.status();
        // Clients ask as a matter of course for a stream of notifications, or to end their session.
        if status.is_client_error() && status != StatusCode::METHOD_NOT_ALLOWED {
            metrics.count_refusal(status.as_str());
        }
        std::future::ready(response)
    };
    GUARDS.origins(router, origins).layer(map_response(count))
}
