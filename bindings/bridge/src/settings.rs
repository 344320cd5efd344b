//! From what the host language describes to a toolkit.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use hedera_agent_kit::config::{Config, Environment, Sources, with_name};
use hedera_agent_kit::hooks::{HcsAuditTrailHook, HolAuditTrailHook};
use hedera_agent_kit::policies::PolicyConfig;
use hedera_agent_kit::remote::GuardAddress;
use hedera_agent_kit::sandbox::{self, Sandbox};
use hedera_agent_kit::store::{MemoryStore, PostgresStore, SqliteStore, Store};
use hedera_agent_kit::{
    AgentMode, ContractDescription, EntityId, Error, Named, Names, Network, Plugin, PrivateKey,
    PublicKey, Result, Toolkit, ToolkitBuilder, plugins, x402,
};
use serde::Deserialize;
use serde_json::{Map, Value};
use zeroize::Zeroizing;

use crate::host::{ClientSigner, Dispatch, Host};
use crate::rule::{HostRule, RuleSettings};
use crate::strategy::HostStrategy;
use crate::tool::{HostTool, ToolSettings};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Settings {
    network: String,
    /// `None` takes them from the mirror node.
    nodes: Option<BTreeMap<String, EntityId>>,
    allow_plaintext: bool,
    mirror_rate: Option<NonZeroU32>,
    mirror_url: Option<String>,
    operator: Option<(EntityId, PublicKey)>,
    /// The operator's private key in DER, if the host has it. Otherwise the host signs.
    operator_key: Option<String>,
    mode: String,
    /// Whether the host has a transaction strategy for a custom mode.
    #[serde(default)]
    has_strategy: bool,
    strategy_timeout_ms: Option<u64>,
    account: Option<String>,
    public_key: Option<PublicKey>,
    agent: Option<String>,
    built_in_plugins: Vec<String>,
    tools: Vec<ToolSettings>,
    only: Option<Vec<String>>,
    rules: Vec<Rule>,
    #[serde(default)]
    contacts: Map<String, Value>,
    #[serde(default)]
    tokens: Map<String, Value>,
    /// `[[contract]]` tables.
    #[serde(default)]
    contracts: Vec<Value>,
    trusted_issuers: Vec<String>,
    max_waiting_approvals: Option<NonZeroU32>,
    repeat_window_ms: Option<u64>,
    x402: Option<X402>,
    fee_cap: Option<FeeCap>,
    #[serde(default)]
    unguarded: bool,
    store: Option<StoreChoice>,
    config_file: Option<PathBuf>,
    guard: Option<PathBuf>,
    /// The variables that say where state is kept.
    environment: BTreeMap<String, String>,
    timeout_ms: u64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct X402 {
    hosts: Vec<String>,
    network: Option<String>,
    timeout_ms: Option<u64>,
}

impl X402 {
    fn settings(&self) -> Result<x402::Settings> {
        let settings = x402::Settings::for_hosts(&self.hosts)?;
        let timeout = self.timeout_ms.map(Duration::from_millis);
        let settings = timeout.into_iter().fold(settings, x402::Settings::timeout);
        (self.network.as_deref().into_iter()).try_fold(settings, x402::Settings::network)
    }
}

/// The client's cap on each transaction's fee, and the tools that do not apply it themselves.
#[derive(Deserialize)]
struct FeeCap {
    tinybars: String,
    tools: Vec<String>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Rule {
    Hook(RuleSettings),
    Policy(RuleSettings),
    /// A policy's table, which may use names.
    BuiltIn(Value),
    Hcs {
        topic: EntityId,
        tools: Vec<String>,
    },
    Hol {
        topic: EntityId,
        tools: Vec<String>,
    },
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum StoreChoice {
    Memory,
    /// One in memory for all the tools of this process that are run by themselves, on a local network.
    Process,
    Sqlite(PathBuf),
    Postgres(String),
}

impl Settings {
    pub(crate) fn build(
        mut self,
        sandbox: Option<&Sandbox>,
        dispatch: Box<dyn Dispatch>,
    ) -> Result<Toolkit> {
        let operator_key = self.operator_key.take().map(Zeroizing::new);
        let host = Arc::new(Host {
            dispatch,
            timeout: Duration::from_millis(self.timeout_ms),
        });
        let network = sandbox.map_or_else(
            || self.remote_network(),
            |sandbox| Ok(sandbox::network(sandbox)),
        )?;
        let (config, mode) = (self.config()?, self.mode.parse()?);
        // A little longer than the host's own limit, whose message says more.
        let mut builder = Toolkit::builder(network.clone())
            .mode(mode)
            .rule_timeout(host.timeout + Duration::from_secs(1));
        if self.has_strategy {
            let limit = self
                .strategy_timeout_ms
                .map_or(Duration::MAX, Duration::from_millis);
            builder = builder
                .transaction_strategy(HostStrategy(host.clone()))
                .strategy_timeout(limit);
        }
        let guard = self.guard();
        builder = guard.iter().fold(builder, ToolkitBuilder::guard);
        if let Some(config) = config.as_ref().filter(|_| guard.is_none()) {
            builder = builder.store(config.store().clone());
        }
        if let Some((account, key)) = self.operator {
            builder = match (&guard, operator_key) {
                (Some(_), _) => builder.account(account),
                (None, Some(der)) => builder.operator(account, PrivateKey::from_der(&der)?),
                (None, None) => builder.operator(account, ClientSigner(host.clone(), key)),
            };
        }
        if let Some(account) = &self.account {
            builder = builder.account(network.parse_id(account)?);
        }
        builder = self
            .public_key
            .into_iter()
            .fold(builder, ToolkitBuilder::public_key);
        builder = self.agent.iter().fold(builder, ToolkitBuilder::agent);
        builder = self.only.iter().fold(builder, ToolkitBuilder::tools);
        if self.unguarded {
            builder = builder.unguarded();
        }
        let has_signer = self.operator.is_some() && mode == AgentMode::Autonomous;
        let signs = (has_signer || mode == AgentMode::CustomExecuteTx) && guard.is_none();
        match self.store.take() {
            None | Some(StoreChoice::Process)
                if signs && network.is_public() && config.is_none() =>
            {
                builder = builder.store(default_store(&self.network, &self.environment)?);
            }
            Some(choice) => builder = builder.store(choice.open(&network)?),
            None => {}
        }

        for name in &self.built_in_plugins {
            builder = builder.plugins(plugins::by_name(name)?);
        }
        let tools: Vec<_> = std::mem::take(&mut self.tools)
            .into_iter()
            .map(|tool| HostTool(host.clone(), tool))
            .collect();
        builder = builder.plugin(Plugin::new(
            host.dispatch.language().to_lowercase(),
            move |_| tools.iter().cloned().map(Into::into).collect(),
        ));
        match config {
            Some(config) if guard.is_none() => config.following(builder, move |config, base| {
                // The owner may have given the agent a table since the program started.
                let config = self.for_agent(config)?;
                let file = config.clone();
                let base = base.check(move |kit| file.refuse_other_network(kit));
                self.finish(base, Some(&config), &network, &host)
            }),
            config => self.finish(builder, config.as_ref(), &network, &host),
        }
    }

    /// Adds the file's rules, and then the program's own. It runs again after each edit of the file.
    fn finish(
        &self,
        mut builder: ToolkitBuilder,
        config: Option<&Config>,
        network: &Network,
        host: &Arc<Host>,
    ) -> Result<Toolkit> {
        if let Some(config) = config {
            builder = config.apply_rules(builder);
        }
        let names = self.names(config, network)?;
        if !(self.contacts.is_empty() && self.tokens.is_empty()) {
            builder = builder.names(names.clone());
        }
        for (index, table) in self.contracts.iter().enumerate() {
            let unreadable = |error| Error::config(format!("contracts[{index}]: {error}"));
            builder =
                builder.contract(ContractDescription::deserialize(table).map_err(unreadable)?);
        }
        for token in &self.trusted_issuers {
            let named = names.resolve(token, Named::Token)?.and_then(|it| it.id());
            builder = builder.trusted_issuers([named.map_or_else(|| network.parse_id(token), Ok)?]);
        }
        if let Some(most) = self.max_waiting_approvals {
            builder = builder.max_waiting_approvals(most.get());
        }
        if let Some(window) = self.repeat_window_ms {
            builder = builder.repeat_window(Duration::from_millis(window));
        }
        if let Some(x402) = &self.x402 {
            builder = builder.x402(x402.settings()?);
        }
        if let Some(cap) = self.fee_cap.as_ref().filter(|it| !it.tools.is_empty()) {
            let tinybars = (cap.tinybars.parse())
                .map_err(|_| Error::config("the client's defaultMaxTransactionFee is negative"))?;
            builder = builder.transaction_fee_cap(tinybars, cap.tools.clone());
        }
        for rule in self.rules.iter().cloned() {
            builder = match rule {
                Rule::Hook(hook) => builder.hook(HostRule(host.clone(), hook)),
                Rule::Policy(policy) => builder.policy(HostRule(host.clone(), policy)),
                Rule::BuiltIn(table) => {
                    let policy = PolicyConfig::deserialize(PolicyConfig::with_ids(table, &names)?);
                    let policy = policy.map_err(|error| Error::config(error.to_string()))?;
                    builder.policy(policy.build()?)
                }
                Rule::Hcs { topic, tools } => {
                    builder.hook(HcsAuditTrailHook::new(topic).for_tools(tools))
                }
                Rule::Hol { topic, tools } => {
                    builder.hook(HolAuditTrailHook::new(topic).for_tools(tools))
                }
            };
        }
        match config {
            Some(config) => config.build(builder),
            None => builder.build(),
        }
    }

    /// Those of the file, and then the program's own.
    fn names(&self, config: Option<&Config>, network: &Network) -> Result<Names> {
        let mut names = config.map(|it| it.names().clone()).unwrap_or_default();
        for (table, entries) in [("contacts", &self.contacts), ("tokens", &self.tokens)] {
            for (name, id) in entries {
                let id = id.as_str().map_or_else(|| id.to_string(), str::to_owned);
                names = with_name(names, table == "tokens", name, &id, network)
                    .map_err(|error| Error::config(format!("{table}: {error}")))?;
            }
        }
        Ok(names)
    }

    /// The address file of the guard that signs: the one that is named, or that of a sealed `configFile`'s folder.
    pub(crate) fn guard(&self) -> Option<PathBuf> {
        let folder = self.config_file.as_deref().and_then(Path::parent);
        let sealed = folder
            .filter(|it| GuardAddress::is_sealed(it))
            .map(|it| it.join(GuardAddress::FILE));
        self.guard.as_deref().map(GuardAddress::file_of).or(sealed)
    }

    fn remote_network(&self) -> Result<Network> {
        let mut network = Network::named(&self.network)?;
        if self.allow_plaintext {
            network = network.allow_plaintext();
        }
        network = match &self.nodes {
            Some(nodes) => network.with_nodes(nodes.clone())?,
            None => network.discover_nodes(),
        };
        let network = self
            .mirror_rate
            .into_iter()
            .fold(network, Network::with_mirror_rate);
        self.mirror_url
            .iter()
            .try_fold(network, |network, url| network.with_mirror_url(url))
    }

    fn config(&self) -> Result<Option<Config>> {
        let Some(path) = &self.config_file else {
            return Ok(None);
        };
        // The program may change its working folder before the file is read again.
        let mut sources = Sources::file(std::path::absolute(path).unwrap_or_else(|_| path.clone()));
        sources.environment = Environment::from_variables(&self.environment);
        sources.overrides.network = Some(self.network.clone());
        sources.overrides.plugins = Some(Vec::new());
        self.for_agent(&Config::load(sources)?).map(Some)
    }

    /// If the file has agents, a misspelt name must not escape their policies.
    fn for_agent(&self, config: &Config) -> Result<Config> {
        let agent = self
            .agent
            .as_deref()
            .filter(|_| config.agents().next().is_some());
        agent.map_or(Ok(config.clone()), |agent| config.for_agent(agent))
    }
}

/// The store that `hak` has for `network`. Toolkits share it, since a program may make one for each call.
fn default_store(network: &str, variables: &BTreeMap<String, String>) -> Result<Arc<dyn Store>> {
    // A forked process cannot use its parent's.
    type Place = (u32, String, BTreeMap<String, String>);
    static OPEN: Mutex<BTreeMap<Place, Arc<dyn Store>>> = Mutex::new(BTreeMap::new());
    let place = (std::process::id(), network.to_owned(), variables.clone());
    let mut open = OPEN.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(store) = open.get(&place) {
        return Ok(store.clone());
    }
    let mut sources = Sources::default();
    sources.environment = Environment::from_variables(variables);
    sources.overrides.network = Some(network.to_owned());
    let store = Config::load(sources)?.store().clone();
    Ok(open.entry(place).or_insert(store).clone())
}

impl StoreChoice {
    fn open(self, network: &Network) -> Result<Arc<dyn Store>> {
        Ok(match self {
            Self::Memory => Arc::new(MemoryStore::with_clock(network.clock().clone())),
            Self::Process => {
                static STORE: OnceLock<Arc<MemoryStore>> = OnceLock::new();
                STORE.get_or_init(Arc::default).clone()
            }
            Self::Sqlite(path) => Arc::new(SqliteStore::open(path)),
            Self::Postgres(url) => Arc::new(PostgresStore::connect(&url)?),
        })
    }
}
