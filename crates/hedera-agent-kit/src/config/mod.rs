//! `hak.toml`, `.env` and the environment, read as the `hak` command reads them.
//!
//! Nothing else in the kit reads a file or a variable. Loading checks every setting and opens
//! nothing: the store, the sandbox and connections wait for their first use.
//!
//! ```
//! use hedera_agent_kit::config::{Config, Environment, Sources};
//!
//! # #[tokio::main]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("hak.toml");
//! # let home = folder.path().to_string_lossy();
//! std::fs::write(&path, r#"
//!     plugins = ["core"]
//!
//!     [[policy]]
//!     type = "max_amount"
//!     limits = { HBAR = "100" }
//! "#)?;
//! let mut sources = Sources::file(path);
//! sources.environment = Environment::from_variables([("HAK_HOME", home)]);
//! let kit = Config::load(sources)?.toolkit().await?;
//! assert_eq!(kit.policies().len(), 1);
//! # Ok(())
//! # }
//! ```

mod conflicts;
mod contracts;
mod document;
mod dotenv;
mod environment;
mod file;
mod misplaced;
mod names;
mod network;
mod node;
mod operator;
mod policy;
mod reload;
mod schema;
mod selection;
mod sources;
mod store;
mod text;
mod toolkit;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use hak_core::store::Store;
use hak_core::text::quote;
use hak_core::{AgentMode, Contracts, EntityId, Error, Hook, Names, Network, PublicKey, Result};

use self::document::Document;
pub use self::environment::Environment;
use self::file::{AgentTable, File};
pub use self::file::{Example, Expected, HttpSettings};
#[doc(hidden)]
pub use self::names::with_name;
use self::operator::{KeySource, SANDBOX_OPERATOR};
use self::policy::Policies;
pub use self::schema::json_schema;
use self::selection::Selection;
#[doc(hidden)]
pub use self::sources::{ACCOUNT_VARIABLES, KEY_VARIABLES, PIN_VARIABLE};
pub use self::sources::{Overrides, Sources};
use self::store::StoreChoice;
pub use self::store::StoreLocation;
use self::text::Snapshot;
#[doc(hidden)]
pub use self::text::{read_file, read_text};
#[doc(hidden)]
pub use self::{dotenv::without_settings, file::ConsoleSettings, operator::read_key};
use crate::policies::PolicyConfig;

/// The name under which calls that name no agent are recorded.
const DEFAULT_AGENT: &str = "default";

/// Checked settings, from which toolkits are built. Clones share one network and one store.
#[derive(Clone)]
pub struct Config {
    loaded: Arc<Loaded>,
    agent: Option<String>,
    keyless: bool,
}

struct Loaded {
    sources: Sources,
    /// The text of `file`.
    snapshot: Option<Snapshot>,
    file: File,
    document: Document,
    network: network::Chosen,
    mode: AgentMode,
    /// The user's account.
    account: Option<EntityId>,
    /// The key's account. In return-bytes mode an override names the user and leaves this be.
    operator: Option<EntityId>,
    public_key: Option<PublicKey>,
    key: Option<KeySource>,
    /// The address file of the folder's guard, if it is sealed.
    guard: Option<PathBuf>,
    console_url: Option<String>,
    store: StoreChoice,
    selection: Selection,
    expire_after: Option<Duration>,
    repeat_window: Option<Duration>,
    names: Names,
    contracts: Contracts,
    policies: Policies,
    trusted_issuers: Vec<EntityId>,
    x402: hak_core::x402::Settings,
    hooks: Vec<Arc<dyn Hook>>,
    writes_to_topics: bool,
    anchor_topic: Option<EntityId>,
}

impl Config {
    /// Reads and checks `sources`. An error names the line, flag or variable, and the fix.
    pub fn load(sources: Sources) -> Result<Self> {
        let snapshot = sources.snapshot();
        Ok(Self {
            loaded: Arc::new(sources.resolve(snapshot)?),
            agent: None,
            keyless: false,
        })
    }

    /// The same settings as `[agents.NAME]` has them: with its name, tools and further policies.
    pub fn for_agent(&self, name: &str) -> Result<Self> {
        if !self.loaded.file.agents.contains_key(name) {
            return Err(Error::config(no_such_agent(name, &self.loaded.file)));
        }
        Ok(Self {
            agent: Some(name.to_owned()),
            ..self.clone()
        })
    }

    /// The same settings for calls that name no agent.
    #[must_use]
    pub fn for_no_agent(&self) -> Self {
        Self {
            agent: None,
            ..self.clone()
        }
    }

    /// The same settings for a toolkit that never reads the key, to list tools, preview calls or
    /// read budgets with. It is in return-bytes mode, and writes to no topic or webhook.
    #[must_use]
    pub fn without_key(&self) -> Self {
        Self {
            keyless: true,
            ..self.clone()
        }
    }

    /// The file that was read.
    pub fn path(&self) -> Option<&Path> {
        self.loaded.sources.file.as_deref()
    }

    /// The variables that were read, for settings such as `HAK_HTTP_TOKEN`.
    pub fn environment(&self) -> &Environment {
        &self.loaded.sources.environment
    }

    /// The network.
    pub fn network(&self) -> &Network {
        &self.loaded.network.network
    }

    /// The mode that was configured.
    pub fn mode(&self) -> AgentMode {
        self.loaded.mode
    }

    /// The user's account. On the sandbox it is 0.0.1002 unless another is set.
    pub fn account(&self) -> Option<EntityId> {
        self.loaded.account.or(self.loaded.default_account())
    }

    /// Whether a private key is set, is one of the sandbox's, or is with the folder's guard. It may still be unreadable.
    pub fn has_key(&self) -> bool {
        self.loaded.key.is_some()
            || self.is_sealed()
            || self
                .signing_account()
                .and_then(|account| self.loaded.well_known_key(account))
                .is_some()
    }

    /// Whether the folder is sealed, so that its toolkits have the guard sign.
    pub fn is_sealed(&self) -> bool {
        self.loaded.guard.is_some()
    }

    /// Whether `[pkcs11]` names the key.
    #[doc(hidden)]
    pub fn has_hardware_key(&self) -> bool {
        self.loaded.file.pkcs11.is_some()
    }

    /// The library that `[pkcs11]` names.
    #[doc(hidden)]
    pub fn pkcs11_module(&self) -> Option<PathBuf> {
        let module = &self.loaded.file.pkcs11.as_ref()?.module;
        Some(text::path_from(module, self.path()?.parent()?))
    }

    /// The `[console]` table, with its URL checked and ending in a slash.
    #[doc(hidden)]
    pub fn console(&self) -> ConsoleSettings {
        ConsoleSettings {
            url: self.loaded.console_url.clone(),
            ..self.loaded.file.console.clone()
        }
    }

    /// The network's name as it is configured.
    #[doc(hidden)]
    pub fn network_name(&self) -> &'static str {
        self.loaded.network.name
    }

    /// The file that `key_file` names, even if a variable's key wins over it.
    pub fn key_file(&self) -> Option<PathBuf> {
        let folder = self.path()?.parent()?;
        Some(text::path_from(self.loaded.file.key_file.as_ref()?, folder))
    }

    /// Whether only tools that read are offered.
    pub fn is_read_only(&self) -> bool {
        self.loaded.selection.read_only
    }

    /// Whether a list of tools narrows what the plugins offer.
    pub fn lists_tools(&self) -> bool {
        self.loaded.selection.tools.is_some()
            || self
                .agent_table()
                .is_some_and(|agent| agent.tools.is_some())
    }

    /// The store.
    pub fn store(&self) -> &Arc<dyn Store> {
        &self.loaded.store.store
    }

    /// Where the store is.
    pub fn store_location(&self) -> &StoreLocation {
        &self.loaded.store.location
    }

    /// The names of the `[agents.*]` tables, in alphabetical order.
    pub fn agents(&self) -> impl Iterator<Item = &str> {
        self.loaded.file.agents.keys().map(String::as_str)
    }

    /// The agent that [`for_agent`](Self::for_agent) chose.
    pub fn agent(&self) -> Option<&str> {
        self.agent.as_deref()
    }

    /// The bearer token: the chosen agent's, from its `token_env`, or else `HAK_HTTP_TOKEN`.
    /// A `token_env` that names an unset variable is an error.
    pub fn token(&self) -> Result<Option<String>> {
        let Some(agent) = &self.agent else {
            return self.environment().get("HAK_HTTP_TOKEN");
        };
        let Some(variable) = self
            .agent_table()
            .and_then(|table| table.token_env.as_deref())
        else {
            return Ok(None);
        };
        let unset = || {
            let problem = format!(
                "the variable {} is not set; set it to the agent's token",
                variable.trim()
            );
            self.loaded
                .document
                .error(&["agents", agent, "token_env"], problem)
        };
        self.environment()
            .get(variable.trim())?
            .ok_or_else(unset)
            .map(Some)
    }

    /// The variables that the agents' `token_env` keys name.
    #[doc(hidden)]
    pub fn token_variables(&self) -> impl Iterator<Item = &str> {
        let agents = self.loaded.file.agents.values();
        agents.filter_map(|agent| Some(agent.token_env.as_deref()?.trim()))
    }

    /// The policies for every call, then those of the chosen agent.
    pub fn policies(&self) -> Vec<PolicyConfig> {
        let policies = &self.loaded.policies;
        let all = policies.shared.iter().chain(policies.of(self.agent()));
        all.map(|it| it.config.clone()).collect()
    }

    /// `[contacts]` and `[tokens]`.
    pub fn names(&self) -> &Names {
        &self.loaded.names
    }

    /// The `[[contract]]` tables.
    #[doc(hidden)]
    pub fn contracts(&self) -> &Contracts {
        &self.loaded.contracts
    }

    /// What its policies and its descriptions of contracts leave open, a sentence each.
    #[doc(hidden)]
    pub fn gaps(&self) -> Vec<String> {
        let policies = self.policies();
        let of_contracts = PolicyConfig::contract_gaps(&policies, self.contracts());
        [PolicyConfig::gaps(&policies), of_contracts].concat()
    }

    /// The tokens under `trusted_issuers`.
    pub fn trusted_issuers(&self) -> &[EntityId] {
        &self.loaded.trusted_issuers
    }

    /// The `[[example]]` calls.
    pub fn examples(&self) -> &[Example] {
        &self.loaded.file.example
    }

    /// The topic to which the audit chain is anchored.
    pub fn anchor_topic(&self) -> Option<EntityId> {
        self.loaded.anchor_topic
    }

    /// Whether `repeat_window = "0s"` has turned off the matching of calls that have no key.
    pub fn ignores_repeats(&self) -> bool {
        self.loaded.repeat_window == Some(Duration::ZERO)
    }

    /// The `[http]` table.
    pub fn http(&self) -> &HttpSettings {
        &self.loaded.file.http
    }

    /// Whether an MCP client's user may approve: `elicit` under `[approvals]`.
    pub fn elicits_approvals(&self) -> bool {
        // In a sealed folder the client is the agent's, so its word is no approval.
        self.loaded.file.approvals.elicit
            && !self.is_sealed()
            && self.loaded.sources.applied.is_none()
    }

    fn agent_table(&self) -> Option<&AgentTable> {
        self.loaded.file.agents.get(self.agent.as_ref()?)
    }
}

impl Loaded {
    fn default_account(&self) -> Option<EntityId> {
        (self.network.name == "sandbox").then_some(SANDBOX_OPERATOR)
    }
}

impl fmt::Debug for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Config")
            .field("path", &self.path())
            .field("network", &self.network().name())
            .field("mode", &self.mode())
            .field("account", &self.account())
            .field("agent", &self.agent)
            .finish_non_exhaustive()
    }
}

/// Where the embedded sandbox, and `hak sandbox`, keep their ledger under [`Environment::home`].
pub fn sandbox_folder(home: &Path) -> PathBuf {
    home.join("sandbox")
}

fn no_such_agent(name: &str, file: &File) -> String {
    let agents: Vec<_> = file.agents.keys().map(String::as_str).collect();
    if agents.is_empty() {
        return format!(
            "{} is not an agent; the configuration has no [agents.NAME] table",
            quote(name)
        );
    }
    node::not_one_of(name, "an agent", &agents)
}
