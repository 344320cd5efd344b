//! `/mcp`, `/health`, `/ready` and `/metrics`.

use std::sync::Arc;

use axum::extract::Request;
use axum::http::{StatusCode, header};
use axum::middleware::map_response;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Extension, Json, Router};
use hak_core::Toolkit;
use serde_json::json;

use super::endpoint::Endpoint;
use super::ready::Readiness;
use super::refusal::Refusal;
use crate::access::{Guards, Origin};
use crate::gauges;
use crate::metrics::{self, Metrics};
use crate::server::Agent;

const GUARDS: Guards = Guards(|status, message| Refusal::new(status, message).into_response());

/// What the routes serve. An agent with no token is served only if it is alone.
pub(super) struct Routes {
    pub(super) agents: Vec<(Option<String>, Arc<Agent>)>,
    /// The toolkits that the gauges tell of.
    pub(super) observed: Vec<Toolkit>,
    pub(super) metrics: Arc<Metrics>,
    pub(super) metrics_token: Option<String>,
}

/// Whether a request came with the metrics token, and not with an agent's.
#[derive(Clone, Copy)]
struct IsMonitor(bool);

impl Routes {
    pub(super) fn router(&self, origins: Vec<Origin>) -> Router {
        let mut router = self.mcp().merge(self.metrics());
        if let Some(kit) = self.observed.first() {
            let readiness = Arc::new(Readiness::new(kit.clone()));
            let ready = get(async move || readiness.answer().await);
            router = router
                .route("/ready", ready.clone())
                .route("/readyz", ready);
        }
        let health = get(async || Json(json!({ "status": "ok" })));
        let router = router
            .route("/health", health.clone())
            .route("/healthz", health)
            .fallback(async || {
                let routes = "The routes are POST /mcp, GET /health, GET /ready and GET /metrics.";
                Refusal::new(StatusCode::NOT_FOUND, routes)
            });
        let metrics = self.metrics.clone();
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

    fn mcp(&self) -> Router {
        let call = async |Extension::<Arc<Endpoint>>(endpoint), request: Request| {
            endpoint.post(request).await
        };
        let endpoint = |agent: &Arc<Agent>| Arc::new(Endpoint::new(agent.clone()));
        self.guarded(Router::new().route("/mcp", post(call)), endpoint, None)
    }

    fn metrics(&self) -> Router {
        let agents: Arc<[_]> = self.agents.iter().map(|(_, it)| it.clone()).collect();
        let (metrics, observed) = (self.metrics.clone(), Arc::<[_]>::from(&*self.observed));
        let page = async move |Extension(IsMonitor(is_monitor))| {
            let gauges = gauges::read(&observed, is_monitor).await;
            let in_flight = agents.iter().map(|it| (&*it.name, it.calls_in_flight()));
            (
                [(header::CONTENT_TYPE, metrics::CONTENT_TYPE)],
                metrics.page(in_flight, &gauges),
            )
        };
        let monitor = self
            .metrics_token
            .as_deref()
            .map(|it| (it, IsMonitor(true)));
        self.guarded(
            Router::new().route("/metrics", get(page)),
            |_| IsMonitor(false),
            monitor,
        )
    }

    /// Lets in each agent, and whoever has the `other` token, each with their value as an extension.
    fn guarded<T: Clone + Send + Sync + 'static>(
        &self,
        router: Router,
        value_of: impl Fn(&Arc<Agent>) -> T,
        other: Option<(&str, T)>,
    ) -> Router {
        if let [(None, agent)] = &*self.agents {
            return GUARDS.loopback_host(router.layer(Extension(value_of(agent))), None);
        }
        let tokens =
            (self.agents.iter()).filter_map(|(token, it)| Some((token.as_deref()?, value_of(it))));
        GUARDS.tokens(router, tokens.chain(other).collect())
    }
}
