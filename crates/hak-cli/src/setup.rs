//! The one place where a command gets its configuration and its toolkits.
//!
//! [`Setup::config`] gives the settings, `[http]`, `[approvals]`, tokens and `.env` among them.
//! [`Setup::toolkit`] builds a toolkit from it, or from `config.for_agent(name)` for each of
//! `config.agents()`, or from `config.without_key()`. They share one network and one store, and
//! open neither until it is used. Each follows edits of the configuration.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use hedera_agent_kit::config::{Config, Sources};
use hedera_agent_kit::{
    AgentMode, Error, Network, Result, ToolKind, Toolkit, ToolkitBuilder, codes, plugins,
};
use parking_lot::Mutex;

use crate::additions::{Additions, Rule};
use crate::args::ToolkitArgs;

/// The program's additions, and the flags that every command takes.
#[derive(Clone)]
pub(crate) struct Setup {
    additions: Additions,
    file: Option<PathBuf>,
    /// `--json`.
    pub(crate) json: bool,
}

/// A toolkit, and the settings that it was last built from.
#[derive(Clone)]
pub(crate) struct Live {
    pub(crate) kit: Toolkit,
    config: Arc<Mutex<Config>>,
}

impl Live {
    /// The toolkit and the settings that are in force at this moment.
    pub(crate) fn current(&self) -> (Toolkit, Config) {
        let kit = self.kit.current();
        (kit, self.config.lock().clone())
    }
}

impl Setup {
    pub(crate) fn new(additions: Additions, file: Option<PathBuf>, json: bool) -> Self {
        Self {
            additions,
            file,
            json,
        }
    }

    /// `--config`.
    pub(crate) fn file(&self) -> Option<&Path> {
        self.file.as_deref()
    }

    /// The file and the environment, found but not yet checked.
    pub(crate) fn sources(&self) -> Result<Sources> {
        Ok(self.with_additions(Sources::discover(self.file.clone())?))
    }

    pub(crate) fn with_additions(&self, mut sources: Sources) -> Sources {
        sources
            .default_plugins
            .clone_from(&self.additions.default_plugins);
        sources.plugins.clone_from(&self.additions.plugins);
        sources
    }

    /// The settings under these flags: those of `--agent`, if it is given.
    pub(crate) fn config(&self, args: &ToolkitArgs) -> Result<Config> {
        let mut sources = self.sources()?;
        sources.overrides = args.overrides();
        let config = Config::load(sources)?;
        match &args.agent {
            Some(name) => config.for_agent(name),
            None => Ok(config),
        }
    }

    /// The toolkit of `config`, with the program's own policies and hooks.
    pub(crate) async fn toolkit(&self, config: &Config) -> Result<Toolkit> {
        Ok(self.live(config, Config::build).await?.kit)
    }

    /// [`toolkit`](Self::toolkit) with its settings. `build` is the last step, at first and after each edit.
    pub(crate) async fn live(
        &self,
        config: &Config,
        build: impl Fn(&Config, ToolkitBuilder) -> Result<Toolkit> + Send + 'static,
    ) -> Result<Live> {
        let latest = Arc::new(Mutex::new(config.clone()));
        let (additions, noted) = (self.additions.clone(), latest.clone());
        let kit = config.reloading_toolkit(move |config, builder| {
            let kit = build(config, additions.add_rules(builder))?;
            *noted.lock() = config.clone();
            Ok(kit)
        });
        Ok(Live {
            kit: kit.await?,
            config: latest,
        })
    }

    /// A builder with the program's own policies and hooks, for a toolkit that follows no edit.
    pub(crate) async fn builder(&self, config: &Config) -> Result<ToolkitBuilder> {
        Ok(self.additions.add_rules(config.builder().await?))
    }

    /// The toolkit and settings of each agent, beginning with those for calls that name none.
    pub(crate) fn toolkits(
        &self,
        config: &Config,
        base: &ToolkitBuilder,
    ) -> Result<Vec<(Toolkit, Config)>> {
        let named = config.agents().map(|name| config.for_agent(name));
        let build = |config: Result<Config>| {
            let config = config?;
            config.refuse_unguarded()?;
            let builder = self.additions.add_rules(config.apply_rules(base.clone()));
            Ok((config.build(builder)?, config))
        };
        [Ok(config.for_no_agent())]
            .into_iter()
            .chain(named)
            .map(build)
            .collect()
    }

    /// The names of the policies that the program adds.
    pub(crate) fn own_policies(&self) -> Vec<String> {
        let name = |rule: &Rule| match rule {
            Rule::Policy(policy) => Some(policy.info().name),
            Rule::Hook(_) => None,
        };
        self.additions.rules.iter().filter_map(name).collect()
    }

    /// A toolkit with no tools, policies or key, for the approvals and audit trail of `config`'s ledger.
    pub(crate) fn records(&self, config: &Config) -> Result<Toolkit> {
        self.records_builder(config).build()
    }

    pub(crate) fn records_builder(&self, config: &Config) -> ToolkitBuilder {
        let builder = Toolkit::builder(config.network().clone())
            .mode(AgentMode::ReturnBytes)
            .names(config.names().clone())
            .store(Arc::clone(config.store()));
        config
            .account()
            .into_iter()
            .fold(builder, ToolkitBuilder::account)
    }

    /// Every built-in tool and the program's own, whatever is configured.
    pub(crate) fn catalogue(&self) -> Result<Toolkit> {
        let builder = Toolkit::builder(Network::named("local")?);
        let plugins = plugins::all_plugins()
            .into_iter()
            .chain(self.additions.plugins.iter().cloned());
        builder
            .mode(AgentMode::ReturnBytes)
            .plugins(plugins)
            .build()
    }

    /// For a tool that exists but is not offered, an error that says how to get it.
    pub(crate) fn not_offered(&self, config: &Config, kit: &Toolkit, name: &str) -> Option<Error> {
        let catalogue = self.catalogue().ok()?;
        let tool = catalogue.tool(name).ok()?;
        let (method, plugin) = (&tool.spec.method, &tool.plugin);
        let problem = if config.is_read_only() && tool.spec.kind != ToolKind::Query {
            format!("{method} can change the ledger, and only tools that read are offered")
        } else if config.lists_tools() {
            format!("{method} is not among the tools that the configuration or --tools lists")
        } else if kit.tools().any(|other| other.plugin == *plugin) {
            format!("{method} is not offered, because a policy rejects it")
        } else {
            format!(
                "{method} is in the plugin {plugin}, which is not loaded; add it to `plugins` in hak.toml, or pass --plugins all"
            )
        };
        Some(Error::new(codes::UNKNOWN_TOOL, problem))
    }
}
