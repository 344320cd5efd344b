//! Putting a toolkit together, and refusing one that could not keep its promises.

use std::collections::BTreeSet;
use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, Weak};
use std::time::Duration;

use jiff::SignedDuration;
use sha2::{Digest, Sha256};
use tokio_util::sync::CancellationToken;

use super::catalog::{self, Code, Entry, Rule};
use super::contract_rule::ContractRule;
use super::fee_cap::FeeCap;
use super::{Inner, Remote, Toolkit};
use crate::context::Setting;
use crate::gate::Backend;
use crate::journal::sealed::SealedStore;
use crate::store::Store;
use crate::text::quote;
use crate::{
    Action, AgentMode, Amount, Context, ContractDescription, EntityId, Error, HBAR_DECIMALS, Hook,
    Names, Network, Plugin, Policy, PublicKey, Result, Scratch, Signer, ToolKind,
    TransactionStrategy, x402,
};

type Check = Arc<dyn Fn(&Toolkit) -> Result<()> + Send + Sync>;

/// Makes a [`Toolkit`]. It dials nothing, and reads no variable and no file but a [guard's](Self::guard).
#[derive(Clone)]
#[must_use]
pub struct ToolkitBuilder {
    network: Network,
    operator: Option<(EntityId, Arc<dyn Signer>)>,
    mode: AgentMode,
    strategy: Option<Arc<dyn TransactionStrategy>>,
    strategy_timeout: Duration,
    account: Option<EntityId>,
    public_key: Option<PublicKey>,
    agent: String,
    plugins: Vec<Plugin>,
    only: Vec<Vec<String>>,
    read_only: bool,
    /// Each with whether it is the agent's own.
    rules: Vec<(Code, bool)>,
    store: Option<Arc<dyn Store>>,
    sealed: Option<SealedStore>,
    guard: Option<PathBuf>,
    program_policy: Option<Arc<dyn Policy>>,
    trusted_issuers: BTreeSet<EntityId>,
    names: Names,
    contracts: Vec<ContractDescription>,
    x402: x402::Settings,
    approval_lifetime: Duration,
    max_waiting_approvals: u32,
    housekeeping_fees: Amount,
    rule_timeout: Duration,
    patience: Duration,
    repeat_window: Duration,
    unguarded: bool,
    checks: Vec<Check>,
}

impl ToolkitBuilder {
    pub(super) fn new(network: Network) -> Self {
        Self {
            network,
            operator: None,
            mode: AgentMode::default(),
            strategy: None,
            strategy_timeout: Duration::MAX,
            account: None,
            public_key: None,
            agent: "default".to_owned(),
            plugins: Vec::new(),
            only: Vec::new(),
            read_only: false,
            rules: Vec::new(),
            store: None,
            sealed: None,
            guard: None,
            program_policy: None,
            trusted_issuers: BTreeSet::new(),
            names: Names::default(),
            contracts: Vec::new(),
            x402: x402::Settings::default(),
            approval_lifetime: Duration::from_secs(86_400),
            max_waiting_approvals: 50,
            housekeeping_fees: Amount::from(5),
            rule_timeout: Duration::from_secs(30),
            patience: Duration::from_secs(25),
            repeat_window: Duration::from_secs(3600),
            unguarded: false,
            checks: Vec::new(),
        }
    }

    /// The account that signs and pays. In any mode but the autonomous one it pays only for housekeeping.
    pub fn operator(self, account: EntityId, signer: impl Signer) -> Self {
        self.operator_arc(account, Arc::new(signer))
    }

    /// [`operator`](Self::operator), for a signer that is shared.
    pub fn operator_arc(self, account: EntityId, signer: Arc<dyn Signer>) -> Self {
        Self {
            operator: Some((account, signer)),
            ..self
        }
    }

    /// Has the guard of a sealed folder sign, so that this program and its plugins need no key.
    /// `place` is that folder, or its file `hak.guard`.
    ///
    /// Tools, hooks and policies run here, and the guard judges each plan by its own policies too.
    /// It keeps the journal, budgets and approvals, so the settings for those are its own.
    pub fn guard(self, place: impl Into<PathBuf>) -> Self {
        Self {
            guard: Some(place.into()),
            ..self
        }
    }

    /// Whether [`guard`](Self::guard) has been given.
    #[doc(hidden)]
    pub fn has_guard(&self) -> bool {
        self.guard.is_some()
    }

    /// Who signs; by default the kit.
    pub fn mode(self, mode: AgentMode) -> Self {
        Self { mode, ..self }
    }

    /// The program's own last step, which a [custom mode](AgentMode::is_custom) needs and no other may have.
    pub fn transaction_strategy(self, strategy: impl TransactionStrategy) -> Self {
        Self {
            strategy: Some(Arc::new(strategy)),
            ..self
        }
    }

    /// How long the strategy may take over one transaction. By default, and at most, that is until
    /// the transaction expires, after nearly two minutes.
    pub fn strategy_timeout(self, strategy_timeout: Duration) -> Self {
        Self {
            strategy_timeout,
            ..self
        }
    }

    /// The user's account, if it is not the operator's.
    pub fn account(self, account: EntityId) -> Self {
        Self {
            account: Some(account),
            ..self
        }
    }

    /// The user's public key, which saves a look-up in return-bytes mode.
    pub fn public_key(self, key: PublicKey) -> Self {
        Self {
            public_key: Some(key),
            ..self
        }
    }

    /// The agent's name, for the audit trail, its idempotency keys and its own budgets.
    pub fn agent(self, name: impl Into<String>) -> Self {
        Self {
            agent: name.into(),
            ..self
        }
    }

    /// Adds a plugin's tools. With no plugins there are no tools.
    pub fn plugin(self, plugin: Plugin) -> Self {
        self.plugins([plugin])
    }

    /// Adds several plugins.
    pub fn plugins(mut self, plugins: impl IntoIterator<Item = Plugin>) -> Self {
        self.plugins.extend(plugins);
        self
    }

    /// Keeps only these of the plugins' tools. An empty list keeps none, and a second list narrows the first.
    pub fn tools(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.only.push(names.into_iter().map(Into::into).collect());
        self
    }

    /// Keeps only the tools that cannot change the ledger.
    pub fn read_only(self, read_only: bool) -> Self {
        Self { read_only, ..self }
    }

    /// Adds a hook to the one ordered list of hooks and policies.
    pub fn hook(mut self, hook: impl Hook) -> Self {
        self.rules.push((Code::Hook(Arc::new(hook)), false));
        self
    }

    /// Adds a policy to that list. Its quotas count what every agent spends from the same payer.
    pub fn policy(mut self, policy: impl Policy) -> Self {
        self.rules.push((Code::Policy(Arc::new(policy)), false));
        self
    }

    /// Adds a policy whose quotas count only what this agent spends.
    pub fn agent_policy(mut self, policy: impl Policy) -> Self {
        self.rules.push((Code::Policy(Arc::new(policy)), true));
        self
    }

    /// Where the journal, budgets, approvals and audit trail are kept. With none, keys and
    /// unknown outcomes are remembered in memory and there is no audit trail; a toolkit that
    /// signs on a public network must be given one.
    pub fn store(self, store: Arc<dyn Store>) -> Self {
        Self {
            store: Some(store),
            ..self
        }
    }

    /// Makes it one of a guard's toolkits, which marks its transaction ids. `for_programs` judges
    /// the plans of other processes' tools, before every other policy does.
    #[doc(hidden)]
    pub fn sealed(self, store: SealedStore, for_programs: impl Policy) -> Self {
        Self {
            program_policy: Some(Arc::new(for_programs)),
            sealed: Some(store.clone()),
            ..self.store(Arc::new(store))
        }
    }

    /// Trusts whoever holds the keys of these tokens not to raise their custom fees. Without
    /// that, a call that could be charged fees which someone else can change has no bound.
    pub fn trusted_issuers(mut self, tokens: impl IntoIterator<Item = EntityId>) -> Self {
        self.trusted_issuers.extend(tokens);
        self
    }

    /// The owner's contacts and tokens, whose names then work wherever an id does. A toolkit
    /// with a [guard](Self::guard) has the guard's, and may be given none.
    pub fn names(self, names: Names) -> Self {
        Self { names, ..self }
    }

    /// Describes a contract, so that its calls have Effects and are held to the description. A
    /// toolkit with a [guard](Self::guard) has the guard's descriptions, and may be given none.
    pub fn contract(mut self, description: ContractDescription) -> Self {
        self.contracts.push(description);
        self
    }

    /// Where the plugin `x402` may buy; by default nowhere. With a [guard](Self::guard), the guard's own
    /// settings apply.
    pub fn x402(self, x402: x402::Settings) -> Self {
        Self { x402, ..self }
    }

    /// How many of the agent's calls may wait for approval at a time; by default 50.
    pub fn max_waiting_approvals(self, max_waiting_approvals: u32) -> Self {
        Self {
            max_waiting_approvals,
            ..self
        }
    }

    /// How long an approval lasts from when it is asked for; by default 24 hours.
    pub fn approvals_expire_after(self, approval_lifetime: Duration) -> Self {
        Self {
            approval_lifetime,
            ..self
        }
    }

    /// The HBAR a day that audit messages and anchors may cost; by default 5.
    pub fn housekeeping_fees(self, housekeeping_fees: Amount) -> Self {
        Self {
            housekeeping_fees,
            ..self
        }
    }

    /// How long a hook or policy may take at one stage; by default 30 seconds.
    pub fn rule_timeout(self, rule_timeout: Duration) -> Self {
        Self {
            rule_timeout,
            ..self
        }
    }

    /// How long to wait for a transaction's outcome before answering `UNKNOWN`; by default 25 seconds.
    pub fn patience(self, patience: Duration) -> Self {
        Self { patience, ..self }
    }

    /// For how long a call with no idempotency key is taken to repeat an earlier one that did the
    /// same thing; by default an hour. Zero turns that off, so that a retry with no key can pay twice.
    pub fn repeat_window(self, repeat_window: Duration) -> Self {
        Self {
            repeat_window,
            ..self
        }
    }

    /// Lets a toolkit sign on mainnet with no budget.
    pub fn unguarded(self) -> Self {
        Self {
            unguarded: true,
            ..self
        }
    }

    /// Caps the maximum fee of each transaction of these tools, and refuses one whose price is higher.
    #[doc(hidden)]
    pub fn transaction_fee_cap(self, tinybars: u64, tools: Vec<String>) -> Self {
        self.policy(FeeCap { tinybars, tools })
    }

    /// Has [`build`](Self::build) fail if `check` refuses the finished toolkit.
    #[doc(hidden)]
    pub fn check(mut self, check: impl Fn(&Toolkit) -> Result<()> + Send + Sync + 'static) -> Self {
        self.checks.push(Arc::new(check));
        self
    }

    /// The guard, if the other settings go with one.
    fn remote(&self) -> Result<Option<Arc<Remote>>> {
        let Some(place) = &self.guard else {
            return Ok(None);
        };
        if self.operator.is_some() || self.store.is_some() || self.mode != AgentMode::Autonomous {
            return Err(Error::config(
                "the guard holds the key and the store, and does the signing; do not give a toolkit that uses a guard an operator, a store, return-bytes mode or a custom mode",
            ));
        }
        if !self.names.is_empty() {
            return Err(Error::config(
                "with a guard, only the owner can name contacts and tokens; put the names in the sealed folder's hak.toml, and run `hak apply`",
            ));
        }
        if !self.contracts.is_empty() {
            return Err(Error::config(
                "with a guard, only the owner describes contracts; put the descriptions in the sealed folder's hak.toml, and run `hak apply`",
            ));
        }
        Remote::for_program(place, &self.agent, &self.network, self.account).map(Some)
    }

    fn check_strategy(&self) -> Result<()> {
        let problem = match (self.mode.is_custom(), &self.strategy) {
            (true, None) => "needs a transaction strategy",
            (false, Some(_)) => "would never call the transaction strategy; choose a custom mode",
            _ => return Ok(()),
        };
        Err(Error::config(format!("the mode {} {problem}", self.mode)))
    }

    /// Checks the whole and makes the toolkit.
    pub fn build(self) -> Result<Toolkit> {
        let remote = self.remote()?;
        self.check_strategy()?;
        let own = self.operator.as_ref();
        let own = own.map(|(account, signer)| (*account, signer.public_key()));
        let operator = remote.as_ref().map(|it| it.operator()).or(own);
        self.network.refuse_sandbox_keys(
            operator
                .map(|(_, key)| key)
                .into_iter()
                .chain(self.public_key),
        )?;
        let setting = Setting {
            network: self.network.clone(),
            mode: self.mode,
            agent: self.agent,
            account: self.account,
            public_key: self.public_key,
            operator,
            state: Scratch::default(),
        };
        let mut context = Context::new(Arc::new(setting), self.names, Weak::<Inner>::new());
        for description in &self.contracts {
            context.contracts =
                (context.contracts).with(description, &context.names, &self.network)?;
        }

        let mut entries = catalog::load(&self.plugins, &context)?;
        let described = (!context.contracts.is_empty()).then(|| context.contracts.clone());
        let first = described.map(|it| (Code::Policy(Arc::new(ContractRule(it))), false));
        let rules = first
            .into_iter()
            .chain(self.rules)
            .map(|(code, per_agent)| Rule::new(code, per_agent, &entries).map(Arc::new));
        let rules = rules.collect::<Result<Vec<_>>>()?;
        let listed = rules.iter().flat_map(|rule| &rule.needs.contracts);
        let contracts = context.contracts.listing(listed.filter_map(|it| it.id()));
        let mut kept = Vec::new();
        for names in self.only {
            let loaded = |name: &String| {
                let method = catalog::known_method(name, &entries)?;
                match entries.iter().any(|entry| entry.method() == method) {
                    true => Ok(method),
                    false => Err(Error::config(format!(
                        "{method} is in none of the loaded plugins; add its plugin"
                    ))),
                }
            };
            kept.push(names.iter().map(loaded).collect::<Result<Vec<_>>>()?);
        }
        entries.retain(|entry| {
            kept.iter()
                .all(|methods| methods.contains(&entry.info.spec.method))
        });
        entries.retain(|entry| !self.read_only || entry.info.spec.kind == ToolKind::Query);
        for entry in &mut entries {
            entry.apply(&rules, &self.trusted_issuers);
        }

        let needs_store = |rule: &&Arc<Rule>| rule.needs.store || rule.info.action == Action::Ask;
        if let Some(rule) = rules
            .iter()
            .find(needs_store)
            .filter(|_| self.store.is_none())
        {
            let problem = match remote {
                Some(_) => {
                    "counts usage or asks for approval, which only the guard can do; put the policy in the sealed folder's hak.toml, and run `hak apply`"
                }
                None => {
                    "needs a store, or a restart would lose its counts and approvals; give the toolkit a store (a MemoryStore, if losing them is fine)"
                }
            };
            return Err(Error::config(format!(
                "policy {} {problem}",
                quote(&rule.info.name)
            )));
        }
        let can_sign = operator.is_some() || self.mode != AgentMode::Autonomous;
        let transacts = entries.iter().any(Entry::can_transact);
        if transacts && !can_sign {
            return Err(Error::config(
                "autonomous mode needs an operator account and key; give them, or use return-bytes mode or only query tools",
            ));
        }
        let signs = transacts && !self.mode.returns_bytes() && remote.is_none();
        if signs && self.network.is_public() && self.store.is_none() {
            return Err(Error::config(format!(
                "a toolkit that signs on {} needs a store, or a restart would forget what was paid; add \
                 .store(Arc::new(SqliteStore::open(\"hak.sqlite\"))) to its builder (a MemoryStore, if forgetting is fine)",
                self.network.name()
            )));
        }

        let policies: Vec<_> = rules
            .iter()
            .filter(|rule| rule.policy().is_some())
            .map(|rule| &rule.info)
            .collect();
        let mut identity = serde_json::to_vec(&(policies, operator, self.mode.to_string()))?;
        for token in &self.trusted_issuers {
            serde_json::to_writer(&mut identity, token)?;
        }
        // A policy may allow "my contacts".
        identity.extend(context.names.digest().bytes());
        if self.x402 != x402::Settings::default() {
            serde_json::to_writer(&mut identity, &self.x402)?;
        }
        let sellers = Arc::new(x402::Client::new(self.x402, &self.network)?);
        let program_rule = self
            .program_policy
            .map(|it| Rule::new(Code::Policy(it), false, &[]).map(Arc::new));
        let signed = |length: Duration| length.try_into().unwrap_or(SignedDuration::MAX);
        let kit = Toolkit(Arc::new(Inner {
            backend: Arc::new(Backend::new(
                self.network,
                self.store,
                self.sealed,
                self.operator,
                self.patience,
                signed(self.repeat_window),
            )),
            setting: context.setting,
            names: context.names,
            contracts,
            entries: entries.into_iter().map(Arc::new).collect(),
            rules,
            remote,
            strategy: self.strategy.map(|it| (it, self.strategy_timeout)),
            program_rule: program_rule.transpose()?,
            identity: hex::encode(Sha256::digest(identity)),
            source: None,
            reloader: None,
            suspension: None,
            trusted_issuers: self.trusted_issuers,
            sellers,
            repeat_window: signed(self.repeat_window),
            approval_lifetime: signed(self.approval_lifetime),
            max_waiting_approvals: self.max_waiting_approvals,
            housekeeping_tinybars: self.housekeeping_fees.floor_units(HBAR_DECIMALS),
            rule_timeout: self.rule_timeout,
            closing: CancellationToken::new(),
        }));
        self.checks.iter().try_for_each(|check| check(&kit))?;
        if !self.unguarded {
            kit.refuse_if_no_budget()?;
        }
        Ok(kit)
    }
}

impl fmt::Debug for ToolkitBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ToolkitBuilder")
            .field("network", &self.network)
            .field("mode", &self.mode)
            .finish_non_exhaustive()
    }
}
