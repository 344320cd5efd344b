//! The owner's web page and the JSON routes behind it, which are the page's own and no public API.

mod access;
mod agents;
mod api;
mod trail;

use std::sync::Arc;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::http::header::CONTENT_TYPE;
use axum::routing::{get, post};
use hedera_agent_kit::Result;
use hedera_agent_kit::config::Config;
use hedera_agent_kit::store::AuditHead;
use tokio::sync::Mutex;

pub(crate) use self::access::{Token, token};
use self::agents::Agents;
use crate::setup::Setup;

const MAX_BODY_BYTES: usize = 2 << 20;
const SCRIPT: &str = "text/javascript; charset=utf-8";

macro_rules! page {
    ($($name:literal $type:expr,)*) => { [$((concat!("/", $name), $type, include_str!(concat!("page/", $name)))),*] };
}

const PAGE: [(&str, &str, &str); 11] = page! {
    "index.html" "text/html; charset=utf-8",
    "style.css" "text/css; charset=utf-8",
    "icon.svg" "image/svg+xml",
    "main.js" SCRIPT,
    "api.js" SCRIPT,
    "dom.js" SCRIPT,
    "approvals.js" SCRIPT,
    "budgets.js" SCRIPT,
    "trail.js" SCRIPT,
    "policies.js" SCRIPT,
    "dry-run.js" SCRIPT,
};

/// What the page's routes share.
pub(crate) struct Console {
    agents: Agents,
    /// How far the audit chain has been checked.
    verified: Mutex<AuditHead>,
}

impl Console {
    pub(crate) async fn open(setup: &Setup, config: &Config) -> Result<Arc<Self>> {
        Ok(Arc::new(Self {
            agents: Agents::open(setup, config).await?,
            verified: Mutex::default(),
        }))
    }

    /// Waits for the payments that approvals have started.
    pub(crate) async fn shutdown(&self) {
        self.agents.shutdown().await;
    }
}

pub(crate) fn routes(console: Arc<Console>, token: &Token) -> Router {
    let api = Router::new()
        .route("/overview", get(api::overview))
        .route("/approvals/{id}", get(api::approval))
        .route("/approvals/{id}/{decision}", post(api::decide))
        .route("/budgets", get(api::budgets))
        .route("/policies", get(api::policies))
        .route("/tools/{agent}", get(api::tools))
        .route("/dry-run/{agent}/{tool}", post(api::dry_run))
        .route("/audit", get(trail::search))
        .route("/chain", get(trail::chain))
        .with_state(console);
    let page = PAGE
        .into_iter()
        .fold(Router::new(), |router, (path, kind, text)| {
            router.route(
                path.strip_suffix("index.html").unwrap_or(path),
                get(move || async move { ([(CONTENT_TYPE, kind)], text) }),
            )
        });
    let all = page.nest("/api", access::require_token(api, token));
    access::only_own_page(all.layer(DefaultBodyLimit::max(MAX_BODY_BYTES)))
}
