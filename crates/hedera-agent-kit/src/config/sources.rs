//! Where a configuration comes from, and which source wins.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use hak_core::remote::GuardAddress;
use hak_core::store::Window;
use hak_core::text::holds_key;
use hak_core::x402;
use hak_core::{AgentMode, EntityId, Error, Hook, Named, Network, Plugin, Result};

use super::document::Document;
use super::environment::{Environment, Given};
use super::file::{File, X402Table};
use super::operator::KeySource;
use super::policy::Policies;
use super::selection::Selection;
use super::store::StoreChoice;
use super::text::{Snapshot, name_of};
use super::{Loaded, names, network};
use crate::hooks::{AnchorHook, ApprovalWebhook, HcsAuditTrailHook, HolAuditTrailHook};

pub(super) const DEFAULT_FILE: &str = "hak.toml";
/// The variables that name the account, of which the first that is set wins.
pub const ACCOUNT_VARIABLES: [&str; 3] = ["HEDERA_ACCOUNT_ID", "HEDERA_OPERATOR_ID", "ACCOUNT_ID"];
/// The same for its private key.
pub const KEY_VARIABLES: [&str; 3] = ["HEDERA_PRIVATE_KEY", "HEDERA_OPERATOR_KEY", "PRIVATE_KEY"];

/// The variable that holds the PIN of a PKCS #11 token.
pub const PIN_VARIABLE: &str = "HAK_PKCS11_PIN";

/// What [`Config::load`](super::Config::load) reads. Overrides win over the environment, which wins over the file.
/// The default reads nothing, and gives the embedded sandbox with no plugins.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Sources {
    /// The TOML file.
    pub file: Option<PathBuf>,
    /// Environment variables.
    pub environment: Environment,
    /// What flags or code say.
    pub overrides: Overrides,
    /// The names of plugins to load when no source lists any.
    pub default_plugins: Vec<String>,
    /// Plugins of the program's own. They are always loaded, and a list of plugins may name them.
    pub plugins: Vec<Plugin>,
    /// Whether `./hak.toml` is the file whenever there is one.
    pub(super) looks_for_file: bool,
    /// In a guard, the text in force.
    pub(super) applied: Option<String>,
    /// Where the guard that reads this has its console.
    #[doc(hidden)]
    pub console_url: Option<String>,
}

/// Settings that win over the environment and the file, spelled as a user would.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Overrides {
    /// The network's name.
    pub network: Option<String>,
    /// `autonomous` or `return_bytes`.
    pub mode: Option<String>,
    /// The user's account.
    pub account_id: Option<String>,
    /// The user's public key.
    pub public_key: Option<String>,
    /// The plugins to load.
    pub plugins: Option<Vec<String>>,
    /// The only tools to offer. An empty list offers none.
    pub tools: Option<Vec<String>>,
    /// Offers only tools that read.
    pub read_only: bool,
}

impl Sources {
    /// This file alone.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        Self {
            file: Some(path.into()),
            ..Self::default()
        }
    }

    /// `text` in place of the file at `path`, as the guard of its folder reads it.
    #[doc(hidden)]
    pub fn applied(path: impl Into<PathBuf>, text: String) -> Self {
        Self {
            applied: Some(text),
            ..Self::file(path)
        }
    }

    /// The file's text, as it is now or as it was applied.
    pub(super) fn snapshot(&self) -> Option<Snapshot> {
        let path = self.file.as_deref()?;
        Some(self.applied.clone().map_or_else(
            || Snapshot::required(path),
            |text| Snapshot::fixed(path, text),
        ))
    }

    /// What `hak` reads: `file`, else `HAK_CONFIG`, else `./hak.toml` if there is one; the
    /// process's environment; a `.env` beside the file; and `./.env`.
    pub fn discover(file: Option<PathBuf>) -> Result<Self> {
        let mut environment = Environment::load()?;
        let named = file.or(environment.get("HAK_CONFIG")?.map(PathBuf::from));
        let looks_for_file = named.is_none();
        let file = match named {
            None => default_file()?,
            named => named,
        };
        // An MCP client starts its servers in a folder of its own choosing.
        if let Some(folder) = file
            .as_deref()
            .and_then(Path::parent)
            .filter(|folder| *folder != Path::new(""))
        {
            environment = environment.with_dotenv(folder.join(".env"))?;
        }
        Ok(Self {
            file,
            environment,
            looks_for_file,
            ..Self::default()
        })
    }

    /// `snapshot` is that of [`file`](Self::file).
    pub(super) fn resolve(self, snapshot: Option<Snapshot>) -> Result<Loaded> {
        let sources = self.clone();
        let Self {
            file: path,
            environment,
            overrides,
            default_plugins,
            plugins,
            ..
        } = self;
        let (document, file): (_, File) = match &snapshot {
            Some(file) => Document::parse(&name_of(file.path()), file.text()?.unwrap_or_default())?,
            None => Default::default(),
        };
        let flag = |name: &str, value: &Option<String>| {
            value.clone().map(|value| Given {
                value,
                origin: name.to_owned(),
            })
        };
        let written = |path: &[&str], value: &Option<String>| document.given(path, value.clone());
        let folder = path
            .as_deref()
            .and_then(Path::parent)
            .unwrap_or(Path::new(""));

        let mode = flag("--agent-mode", &overrides.mode).or(written(&["mode"], &file.mode));
        let mode = mode
            .map(|given| read_mode(&given))
            .transpose()?
            .unwrap_or_default();
        let operator = environment
            .first_of(&ACCOUNT_VARIABLES)?
            .or(written(&["account_id"], &file.account_id));
        let account = flag("--account-id", &overrides.account_id).or(operator.clone());
        let public_key = flag("--public-key", &overrides.public_key)
            .or(written(&["public_key"], &file.public_key));
        let is_placed = path.is_some() || sources.looks_for_file;
        let guard = (is_placed && sources.applied.is_none() && GuardAddress::is_sealed(folder))
            .then(|| folder.join(GuardAddress::FILE));
        let key = match (
            environment.first_of(&KEY_VARIABLES)?,
            written(&["key_file"], &file.key_file),
        ) {
            _ if guard.is_some() => None,
            // A key left in the environment must not take the place of the one in hardware.
            _ if let Some(table) = &file.pkcs11 => Some(KeySource::hardware(table, folder)),
            _ if sources.applied.is_some() => None,
            (Some(given), _) => Some(KeySource::Text(given)),
            (None, Some(given)) => Some(KeySource::file(given, folder)?),
            (None, None) => None,
        };

        let name =
            flag("--ledger-id", &overrides.network).or(environment.first_of(&["HEDERA_NETWORK"])?);
        let identity = account
            .as_ref()
            .or(key.as_ref().map(KeySource::given))
            .or(public_key.as_ref());
        let home = environment.home();
        let network = network::choose(name, &file.network, identity, &document, &home)?;
        let id = |given: Option<Given>| read_id(given, &network.network);

        let store = environment
            .first_of(&["HAK_STORE_URL"])?
            .or(written(&["store", "url"], &file.store.url));
        let expire_after = written(&["approvals", "expire_after"], &file.approvals.expire_after)
            .map(|given| read_duration(&given));
        let repeat_window =
            written(&["repeat_window"], &file.repeat_window).map(|given| {
                match given.value.trim().to_lowercase().as_str() {
                    "0" | "0s" | "0m" | "0h" | "0d" => Ok(Duration::ZERO),
                    _ => read_duration(&given),
                }
            });

        let mut hooks: Vec<Arc<dyn Hook>> = Vec::new();
        if let Some(topic) = id(written(&["audit", "hcs_topic"], &file.audit.hcs_topic))? {
            hooks.push(Arc::new(HcsAuditTrailHook::new(topic)));
        }
        if let Some(session) = id(written(&["audit", "hol_session"], &file.audit.hol_session))? {
            hooks.push(Arc::new(HolAuditTrailHook::new(session)));
        }
        let anchor_topic = id(written(
            &["audit", "anchor_topic"],
            &file.audit.anchor_topic,
        ))?;
        if let Some(topic) = anchor_topic {
            hooks.push(Arc::new(AnchorHook::new(topic)));
        }
        let writes_to_topics = !hooks.is_empty();
        let console_url = written(&["console", "url"], &file.console.url)
            .map(|it| read_console_url(&it))
            .transpose()?;
        let webhook = environment.first_of(&["HAK_WEBHOOK_URL"])?;
        if let Some(url) = webhook.or(written(&["approvals", "webhook"], &file.approvals.webhook)) {
            let mut hook =
                ApprovalWebhook::new(url.value.trim()).map_err(|error| url.blame(error))?;
            if let Some(secret) = environment.first_of(&["HAK_WEBHOOK_SECRET"])? {
                hook = hook
                    .signed_with(&secret.value)
                    .map_err(|error| secret.blame(error))?;
            }
            let console = console_url.clone().or(sources.console_url.clone());
            hooks.push(Arc::new(
                console.into_iter().fold(hook, ApprovalWebhook::linking_to),
            ));
        }
        check_agents(&file, &document)?;
        let names = names::read(&document, &network.network)?;
        let contracts =
            super::contracts::read(&file.contract, &names, &network.network, &document)?;
        let policies = Policies::read(&file, &names, &document)?;
        let mut trusted_issuers = Vec::new();
        for token in &file.trusted_issuers {
            let named = (names.resolve(token, Named::Token))
                .map_err(|error| document.error(&["trusted_issuers"], error))?;
            let token = named.map_or_else(|| token.clone(), |it| it.to_string());
            trusted_issuers.extend(id(written(&["trusted_issuers"], &Some(token)))?);
        }

        Ok(Loaded {
            mode,
            account: id(account)?,
            operator: id(operator)?,
            public_key: public_key
                .map(|given| given.value.parse().map_err(|error| given.blame(error)))
                .transpose()?,
            key,
            guard,
            console_url,
            store: StoreChoice::new(store, folder, &home, network.name)?,
            selection: Selection::new(&overrides, &file, default_plugins, plugins, &document)?,
            expire_after: expire_after.transpose()?,
            repeat_window: repeat_window.transpose()?,
            names,
            contracts,
            policies,
            trusted_issuers,
            x402: read_x402(&file.x402, &network.network, &document)?,
            hooks,
            writes_to_topics,
            anchor_topic,
            network,
            sources,
            snapshot,
            file,
            document,
        })
    }
}

/// `./hak.toml`. Limits that are saved under a name close to it must not be passed over in silence.
pub(super) fn default_file() -> Result<Option<PathBuf>> {
    // A link that leads nowhere is an error when it is read.
    if Path::new(DEFAULT_FILE).symlink_metadata().is_ok() {
        return Ok(Some(DEFAULT_FILE.into()));
    }
    match ["hak.toml.txt", "Hak.toml", "HAK.toml", "HAK.TOML"]
        .into_iter()
        .find(|name| Path::new(name).exists())
    {
        Some(name) => Err(Error::config(format!(
            "found {name} but no {DEFAULT_FILE}; rename it to {DEFAULT_FILE}"
        ))),
        None => Ok(None),
    }
}

fn read_mode(given: &Given) -> Result<AgentMode> {
    let unknown = |_| {
        given.blame(super::node::not_one_of(
            &given.value,
            "a mode",
            &["autonomous", "return_bytes"],
        ))
    };
    match given.value.parse().map_err(unknown)? {
        mode if AgentMode::is_custom(mode) => Err(given.blame(format!(
            "{mode} needs a transaction strategy, which only a program can give; set the mode in your program's code, or write autonomous or return_bytes here"
        ))),
        mode => Ok(mode),
    }
}

/// A passphrase is typed into that page, so it must not cross a network in the clear.
fn read_console_url(given: &Given) -> Result<String> {
    let is_secure = |url: &reqwest::Url| {
        url.scheme() == "https" || (url.scheme() == "http" && network::is_loopback(url.as_str()))
    };
    let url = reqwest::Url::parse(given.value.trim())
        .ok()
        .filter(is_secure);
    let url = url
        .filter(|it| it.query().is_none() && it.fragment().is_none() && it.username().is_empty());
    let url = url.ok_or_else(|| {
        given.blame("write the address of a TLS proxy, such as \"https://hak.example.com\"")
    })?;
    Ok(format!("{}/", url.as_str().trim_end_matches('/')))
}

fn read_x402(table: &X402Table, network: &Network, document: &Document) -> Result<x402::Settings> {
    for (index, host) in table.hosts.iter().enumerate() {
        let blame = |error| document.error(&["x402", "hosts", &index.to_string()], error);
        x402::Settings::for_hosts([host]).map(drop).map_err(blame)?;
    }
    let mut settings = x402::Settings::for_hosts(&table.hosts)?;
    if let Some(name) = &table.network {
        let named = settings.network(name);
        let checked = named.and_then(|it| it.name_of(network).map(|_| it));
        settings = checked.map_err(|error| document.error(&["x402", "network"], error))?;
    }
    match document.given(&["x402", "timeout"], table.timeout.clone()) {
        Some(given) => Ok(settings.timeout(read_duration(&given)?)),
        None => Ok(settings),
    }
}

fn read_duration(given: &Given) -> Result<Duration> {
    let window = given.value.parse::<Window>().ok();
    window.and_then(|window| window.length()).ok_or_else(|| {
        let ambiguous = match given.value.trim().ends_with('M') {
            true => "M could be minutes or months; ",
            false => "",
        };
        given.blame(format!(
            "{ambiguous}write a duration such as 90s, 15m, 24h or 30d"
        ))
    })
}

fn read_id(given: Option<Given>, network: &Network) -> Result<Option<EntityId>> {
    given
        .map(|given| {
            network
                .parse_id(&given.value)
                .map_err(|error| given.blame(error))
        })
        .transpose()
}

fn check_agents(file: &File, document: &Document) -> Result<()> {
    for (name, agent) in &file.agents {
        if name.trim().is_empty() || name == super::DEFAULT_AGENT {
            return Err(document.error(
                &["agents", name],
                "give the agent another name; this name is reserved for calls that name no agent",
            ));
        }
        let is_name = |text: &str| {
            !text.is_empty()
                && !holds_key(text)
                && text
                    .bytes()
                    .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        };
        if agent
            .token_env
            .as_deref()
            .is_some_and(|variable| !is_name(variable.trim()))
        {
            let problem = "write the name of an environment variable, such as PAYROLL_TOKEN, and not the token itself";
            return Err(document.error(&["agents", name, "token_env"], problem));
        }
    }
    for (index, example) in file.example.iter().enumerate() {
        if let Some(agent) = example
            .agent
            .as_deref()
            .filter(|agent| !file.agents.contains_key(*agent))
        {
            return Err(document.error(
                &["example", &index.to_string(), "agent"],
                super::no_such_agent(agent, file),
            ));
        }
    }
    Ok(())
}
