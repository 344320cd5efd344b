//! The owner's web page and the JSON routes behind it, which are the page's own and no public API.

mod access;
mod agents;
mod api;
mod approvals;
mod statement;
mod trail;

use std::sync::Arc;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::http::header::CONTENT_TYPE;
use axum::middleware::from_fn_with_state;
use axum::routing::{get, post};
use hedera_agent_kit::config::Config;
use hedera_agent_kit::{EntityId, Result, Toolkit, async_trait};
use tokio::sync::Mutex;

use self::access::Visitors;
pub(crate) use self::access::{Person, Token, token};
use self::agents::{Agent, Agents, Roster};
use crate::seal::prompt::Secret;
use crate::setup::Setup;

const MAX_BODY_BYTES: usize = 2 << 20;
const SCRIPT: &str = "text/javascript; charset=utf-8";

macro_rules! page {
    ($($name:literal $type:expr,)*) => { [$((concat!("/", $name), $type, include_str!(concat!("page/", $name)))),*] };
}

const PAGE: [(&str, &str, &str); 14] = page! {
    "index.html" "text/html; charset=utf-8",
    "style.css" "text/css; charset=utf-8",
    "icon.svg" "image/svg+xml",
    "main.js" SCRIPT,
    "api.js" SCRIPT,
    "dom.js" SCRIPT,
    "sign-in.js" SCRIPT,
    "pause.js" SCRIPT,
    "approvals.js" SCRIPT,
    "budgets.js" SCRIPT,
    "statement.js" SCRIPT,
    "trail.js" SCRIPT,
    "policies.js" SCRIPT,
    "dry-run.js" SCRIPT,
};

/// What the console needs of a guard that serves it.
#[async_trait]
pub(crate) trait Keeper: Send + Sync {
    /// Each agent's toolkit and settings, beginning with those for calls that name none.
    fn agents(&self) -> Vec<(Toolkit, Config)>;
    /// Why nothing is signed, if not for a pause.
    fn notice(&self) -> Option<String>;
    async fn sign_in(&self, name: &str, passphrase: Secret) -> Result<Person>;
    /// Whether someone who has signed in may still be let in.
    fn knows(&self, person: &Person) -> bool;
    /// Lifts the pause of `contract`, or else that of all signing.
    async fn resume(&self, person: &Person, contract: Option<EntityId>) -> Result<()>;
}

/// What the page's routes share.
pub(crate) struct Console {
    source: Source,
    visitors: Visitors,
    /// By this a page can tell that the console has restarted.
    instance: String,
    checked: Mutex<trail::Checked>,
}

enum Source {
    Files(Box<Agents>),
    Guard(Arc<dyn Keeper>),
}

impl Console {
    /// One that follows `config`'s files. `is_widened` says that it has more plugins than the agents do.
    pub(crate) async fn open(
        setup: &Setup,
        config: &Config,
        token: &Token,
        is_widened: bool,
    ) -> Result<Arc<Self>> {
        let agents = Agents::open(setup, config, is_widened).await?;
        Ok(Self::new(
            Source::Files(Box::new(agents)),
            Visitors::with_token(token),
        ))
    }

    pub(crate) fn of_guard(guard: Arc<dyn Keeper>) -> Arc<Self> {
        Self::new(Source::Guard(guard), Visitors::default())
    }

    fn new(source: Source, visitors: Visitors) -> Arc<Self> {
        let instance = format!("{:016x}", rand::random::<u64>());
        Arc::new(Self {
            source,
            visitors,
            instance,
            checked: Mutex::default(),
        })
    }

    fn keeper(&self) -> Option<&dyn Keeper> {
        match &self.source {
            Source::Guard(keeper) => Some(&**keeper),
            Source::Files(_) => None,
        }
    }

    async fn roster(&self) -> Roster {
        match &self.source {
            Source::Files(agents) => agents.roster().await,
            Source::Guard(keeper) => {
                let mut named: Vec<_> = keeper.agents().into_iter().map(Agent::of_guard).collect();
                Roster {
                    main: named.remove(0),
                    named,
                    problem: keeper.notice(),
                }
            }
        }
    }

    /// The toolkit through which the store is read.
    async fn records(&self) -> Toolkit {
        self.roster().await.main.kit
    }

    /// The toolkit that carries out an agent's approved calls.
    async fn kit_of(&self, name: &str) -> Result<Toolkit> {
        match &self.source {
            Source::Files(agents) => agents.kit_of(name).await,
            Source::Guard(_) => Ok(self.roster().await.agent(name)?.kit.clone()),
        }
    }

    /// Waits for the payments that approvals have started.
    pub(crate) async fn shutdown(&self) {
        if let Source::Files(agents) = &self.source {
            agents.shutdown().await;
        }
    }
}

/// `proxy` is the address at which a TLS proxy serves them, if one does.
pub(crate) fn routes(console: Arc<Console>, proxy: Option<&str>) -> Router {
    let api = Router::new()
        .route("/overview", get(api::overview))
        .route("/approvals/{id}", get(approvals::show))
        .route("/approvals/{id}/{decision}", post(approvals::decide))
        .route("/pause", post(api::pause))
        .route("/resume", post(api::resume))
        .route("/resume/{contract}", post(api::resume_contract))
        .route("/sign-out", post(access::sign_out))
        .route("/budgets", get(api::budgets))
        .route("/policies", get(api::policies))
        .route("/tools/{agent}", get(api::tools))
        .route("/dry-run/{agent}/{tool}", post(api::dry_run))
        .route("/statement", get(statement::download))
        .route("/audit", get(trail::search))
        .route("/chain", get(trail::chain))
        .layer(from_fn_with_state(console.clone(), access::require_person))
        .route("/door", get(access::door))
        .route("/sign-in", post(access::sign_in))
        .with_state(console);
    let page = PAGE
        .into_iter()
        .fold(Router::new(), |router, (path, kind, text)| {
            router.route(
                path.strip_suffix("index.html").unwrap_or(path),
                get(move || async move { ([(CONTENT_TYPE, kind)], text) }),
            )
        });
    let all = page
        .nest("/api", api)
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES));
    access::only_own_page(all, proxy)
}
