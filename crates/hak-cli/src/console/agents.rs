//! A toolkit for each agent of the configuration, as agents come and go.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use hedera_agent_kit::config::Config;
use hedera_agent_kit::policies::PolicyConfig;
use hedera_agent_kit::text::quote;
use hedera_agent_kit::{Error, Result, RuleInfo, ToolInfo, Toolkit, ToolkitBuilder, plugins};
use tokio::sync::Mutex;

use crate::setup::{Live, Setup};

pub(super) struct Agents {
    setup: Setup,
    /// The one for calls that name no agent.
    main: Live,
    /// An agent that is removed stays, so that its approvals are refused and its payments waited for.
    named: Mutex<BTreeMap<String, Live>>,
    is_widened: bool,
}

/// The agents at one moment.
pub(super) struct Roster {
    pub(super) main: Agent,
    pub(super) named: Vec<Agent>,
    /// Why one of them or all cannot sign.
    pub(super) problem: Option<String>,
}

pub(super) struct Agent {
    pub(super) kit: Toolkit,
    config: Config,
    /// Whether its toolkit has plugins that the agent itself lacks.
    is_widened: bool,
}

impl Agents {
    pub(super) async fn open(setup: &Setup, config: &Config, is_widened: bool) -> Result<Self> {
        let agents = Self {
            setup: setup.clone(),
            main: follow(setup, &config.for_no_agent()).await?,
            named: Mutex::default(),
            is_widened,
        };
        for name in config.agents() {
            agents.named(config, name).await?;
        }
        Ok(agents)
    }

    pub(super) async fn roster(&self) -> Roster {
        let main = Agent::of(&self.main, self.is_widened);
        let (mut named, mut problem) = (Vec::new(), main.kit.suspension());
        for name in main.config.agents() {
            match self.named(&main.config, name).await {
                Ok(live) => named.push(Agent::of(&live, self.is_widened)),
                Err(error) => problem = problem.or(Some(format!("Agent {name}: {error}"))),
            }
        }
        let problem = problem.or_else(|| named.iter().find_map(|agent| agent.kit.suspension()));
        Roster {
            main,
            named,
            problem,
        }
    }

    /// A name that the configuration has never had belongs to a program with rules of its own.
    pub(super) async fn kit_of(&self, name: &str) -> Result<Toolkit> {
        let (_, config) = self.main.current();
        let is_known = config.agents().any(|agent| agent == name)
            || self.named.lock().await.contains_key(name);
        Ok(match is_known {
            true => self.named(&config, name).await?.kit,
            false => self.main.kit.clone(),
        })
    }

    pub(super) async fn shutdown(&self) {
        let named = self.named.lock().await;
        for live in named.values().chain([&self.main]) {
            live.kit.shutdown().await;
        }
    }

    async fn named(&self, config: &Config, name: &str) -> Result<Live> {
        let mut named = self.named.lock().await;
        if let Some(live) = named.get(name) {
            return Ok(live.clone());
        }
        let live = follow(&self.setup, &config.for_agent(name)?).await?;
        named.insert(name.to_owned(), live.clone());
        Ok(live)
    }
}

/// The console loads every plugin, since an agent may have been started with any. One that an edit
/// takes away is dropped all the same, so that no approval of its tools is carried out here.
async fn follow(setup: &Setup, config: &Config) -> Result<Live> {
    let ever_listed = parking_lot::Mutex::new(BTreeSet::new());
    let build = move |config: &Config, builder: ToolkitBuilder| {
        let (listed, mut ever_listed) = (config.plugins_without_override(), ever_listed.lock());
        ever_listed.extend(listed.iter().cloned());
        let is_kept =
            |tool: &&ToolInfo| listed.contains(&tool.plugin) || !ever_listed.contains(&tool.plugin);
        let kit = config.build(builder.clone())?;
        if kit.tools().all(|tool| is_kept(&tool)) {
            return Ok(kit);
        }
        let kept = kit.tools().filter(is_kept).map(|tool| &tool.spec.method);
        config.build(builder.tools(kept))
    };
    match config.has_key() {
        true => setup.live(config, build).await,
        false => setup.live(&config.without_key(), build).await,
    }
}

impl Roster {
    pub(super) fn all(&self) -> impl Iterator<Item = &Agent> {
        [&self.main].into_iter().chain(&self.named)
    }

    pub(super) fn agent(&self, name: &str) -> Result<&Agent> {
        let found = self.all().find(|agent| agent.name() == name);
        found.ok_or_else(|| {
            Error::invalid(format!(
                "the agent {} is not in the configuration",
                quote(name)
            ))
        })
    }

    /// Changes when any agent's policies or tools do, which tells the page to read them again.
    pub(super) fn revision(&self) -> String {
        let mut hasher = DefaultHasher::new();
        for agent in self.all() {
            format!("{} {:?}", agent.name(), agent.policies()).hash(&mut hasher);
            agent
                .tools()
                .for_each(|it| it.spec.method.hash(&mut hasher));
        }
        format!("{:x}", hasher.finish())
    }
}

impl Agent {
    fn of(live: &Live, is_widened: bool) -> Self {
        let (kit, config) = live.current();
        Self {
            kit,
            config,
            is_widened,
        }
    }

    pub(super) fn of_guard((kit, config): (Toolkit, Config)) -> Self {
        Self {
            kit: kit.current(),
            config,
            is_widened: false,
        }
    }

    /// The tools that the agent is offered.
    pub(super) fn tools(&self) -> impl Iterator<Item = &ToolInfo> {
        let (listed, built_in) = (
            self.config.plugins_without_override(),
            plugins::all_plugins(),
        );
        let has_all = !self.is_widened || self.config.lists_tools();
        (self.kit.tools()).filter(move |it| {
            has_all
                || listed.contains(&it.plugin)
                || built_in.iter().all(|plugin| plugin.name() != it.plugin)
        })
    }

    /// The budgets that count assets which they do not name, and so have no figure for them.
    pub(super) fn budgets_of_any_token(&self) -> Vec<Option<RuleInfo>> {
        let info =
            |it: &PolicyConfig| Some(it.build().ok()?.info()).filter(|_| it.budgets_any_token());
        self.config.policies().iter().map(info).collect()
    }

    pub(super) fn name(&self) -> String {
        self.kit.context().agent().to_owned()
    }

    /// Its policies, with the owner's names in their descriptions.
    pub(super) fn policies(&self) -> Vec<RuleInfo> {
        let (policies, names) = (self.kit.policies().into_iter(), self.config.names());
        policies.map(|it| it.labelled(names)).collect()
    }

    /// What its policies leave open.
    pub(super) fn gaps(&self) -> Vec<String> {
        let gaps = self.config.gaps().into_iter();
        gaps.map(|gap| self.config.names().label(&gap)).collect()
    }
}
