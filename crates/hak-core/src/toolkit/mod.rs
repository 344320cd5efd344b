//! The toolkit, and the runner that takes every call through the seven stages.
//!
//! `runner` has the order of it all. It calls on `repeat` before stage 1 and after stage 4, on
//! `judge` at stage 5, on the Gate at stage 6, and on `answer` at the end.

mod answer;
mod approval;
mod approvals;
mod asking;
mod audit;
mod audit_size;
mod budgets;
mod builder;
mod call_run;
mod calls;
mod catalog;
mod ceilings;
mod claims;
mod contract_rule;
mod credit;
mod definitions;
mod dry_run;
mod fee_cap;
mod guard;
mod intent;
mod judge;
mod list;
mod mend;
mod missing;
mod naming;
mod new_payees;
mod no_budget;
mod outbox;
mod pause;
mod payees;
mod purchase;
mod query;
mod quotas;
mod readiness;
mod reload;
mod remote;
mod repeat;
mod report;
mod request;
mod revocations;
mod revoke;
mod runner;
mod statement;
mod success;
mod summary;
mod tool_state;
mod witness;

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use hak_payment::Queue;
use jiff::SignedDuration;
use parking_lot::Mutex;
use serde::Serialize;
use tokio_util::sync::CancellationToken;

pub use self::approval::{Approval, ApprovalState, Decision, Quorum};
pub use self::budgets::{Budget, RecipientBudget};
pub use self::builder::ToolkitBuilder;
pub use self::calls::{CallRecord, CallStep};
use self::catalog::{Entry, Rule};
pub use self::catalog::{PROGRAM, ToolInfo, claimed_tool};
pub use self::claims::Claims;
pub use self::guard::Guard;
pub use self::outbox::{Notice, Outbox};
pub use self::purchase::x402_fetch_tool;
use self::reload::Reloader;
use self::remote::Remote;
pub use self::remote::Sessions;
pub use self::request::Call;
use crate::context::Setting;
use crate::gate::Backend;
use crate::remote::protocol::Request;
use crate::store::{Scope, Store};
use crate::{
    AgentMode, Context, Contracts, EntityId, Error, Housekeeping, Names, Network, Result, RuleInfo,
    Scratch, ToolResult, TransactionStrategy, codes, x402,
};

const SWEEP_INTERVAL: Duration = Duration::from_secs(15);

/// One agent's tools, hooks and policies on one network. It is cheap to clone, and runs any
/// number of calls at once.
#[derive(Clone)]
pub struct Toolkit(Arc<Inner>);

#[derive(Clone)]
pub(crate) struct Inner {
    backend: Arc<Backend>,
    setting: Arc<Setting>,
    names: Names,
    contracts: Contracts,
    entries: Vec<Arc<Entry>>,
    rules: Vec<Arc<Rule>>,
    /// The guard that signs for it.
    remote: Option<Arc<Remote>>,
    /// The program's own last step, and how long it may take.
    strategy: Option<(Arc<dyn TransactionStrategy>, Duration)>,
    /// In a guard, the further rule for the plans of programs.
    program_rule: Option<Arc<Rule>>,
    /// A digest of the policies, signer and mode.
    identity: String,
    /// A digest of where reloaded rules come from, the signer and the mode.
    source: Option<String>,
    reloader: Option<Arc<Mutex<Reloader>>>,
    /// Why nothing new may be signed.
    suspension: Option<String>,
    trusted_issuers: BTreeSet<EntityId>,
    /// The way to the sellers that the owner allows.
    sellers: Arc<x402::Client>,
    repeat_window: SignedDuration,
    approval_lifetime: SignedDuration,
    max_waiting_approvals: u32,
    housekeeping_tinybars: u128,
    rule_timeout: Duration,
    closing: CancellationToken,
}

impl Toolkit {
    /// Starts on a toolkit for `network`.
    pub fn builder(network: Network) -> ToolkitBuilder {
        ToolkitBuilder::new(network)
    }

    /// The tools to offer a model, without those that a policy always refuses. If the toolkit
    /// follows a configuration file, ask [`current`](Self::current) for them.
    pub fn tools(&self) -> impl Iterator<Item = &ToolInfo> {
        self.0
            .entries
            .iter()
            .filter(|entry| !entry.hidden)
            .map(|entry| &entry.info)
    }

    /// The tool of this name, with or without `_tool`.
    pub fn tool(&self, name: &str) -> Result<&ToolInfo> {
        self.entry(name).map(|entry| &entry.info)
    }

    /// Runs a tool. A double of over 15 significant digits may have been rounded, and is refused:
    /// give such an amount as a string.
    pub async fn call(&self, method: &str, params: impl Serialize) -> ToolResult {
        match request::to_json(&params) {
            Ok(params) => self.run(Call::new(method, params)).await,
            Err(error) => error.into(),
        }
    }

    /// A context as this toolkit's tools get it.
    pub fn context(&self) -> Context {
        let (names, contracts) = match self.0.remote.as_ref().map(|it| it.declarations()) {
            Some(guards) => (guards.names, guards.contracts),
            None => (self.0.names.clone(), self.0.contracts.clone()),
        };
        Context {
            contracts,
            ..Context::new(
                self.0.setting.clone(),
                names,
                Arc::<Inner>::downgrade(&self.0),
            )
        }
    }

    /// The policies in order, with their tools' full names. A guard's come first, as it last told of them.
    pub fn policies(&self) -> Vec<RuleInfo> {
        let kit = self.current();
        let own = kit.0.rules.iter().filter(|rule| rule.policy().is_some());
        let guards = kit.0.remote.iter().flat_map(|remote| remote.policies());
        guards.chain(own.map(|rule| rule.info.clone())).collect()
    }

    /// Whether a call could have it use a private key, now or after an edit of its configuration file.
    pub fn can_sign(&self) -> bool {
        let inner = &self.0;
        // A hook can write to a topic at the operator's expense.
        let has_hook = inner.rules.iter().any(|rule| rule.policy().is_none());
        let pays = inner.setting.mode == AgentMode::Autonomous
            && (inner.source.is_some() || inner.entries.iter().any(|entry| entry.can_transact()));
        // A strategy may hold a key of its own.
        let signs_elsewhere = inner.remote.is_some() || inner.strategy.is_some();
        signs_elsewhere || (inner.backend.has_signer() && (pays || has_hook))
    }

    /// The store, for reading the audit trail. Nothing can be written through this handle.
    pub fn store(&self) -> &Arc<dyn Store> {
        match &self.0.remote {
            Some(remote) => &remote.store,
            None => self.0.backend.journal.read_only(),
        }
    }

    /// The name under which this life of the network is kept in the store.
    pub async fn ledger(&self) -> Result<String> {
        if let Some(remote) = &self.0.remote {
            return remote.ask(Request::Ledger).await;
        }
        self.0.backend.journal.ledger().await
    }

    /// The handle that writes audit messages.
    pub fn housekeeping(&self) -> Housekeeping {
        let ours = &self.0.setting;
        let setting = Setting {
            network: ours.network.clone(),
            mode: AgentMode::Autonomous,
            agent: ours.agent.clone(),
            account: None,
            public_key: None,
            operator: ours.operator,
            state: Scratch::default(),
        };
        Housekeeping {
            backend: self.0.backend.clone(),
            context: Context::new(
                Arc::new(setting),
                self.0.names.clone(),
                Arc::<Inner>::downgrade(&self.0),
            ),
            daily_tinybars: self.0.housekeeping_tinybars,
        }
    }

    /// Finishes interrupted transactions, carries out this agent's approved calls, and frees the
    /// part of each budget that the mirror node shows was not spent.
    pub async fn sweep(&self) -> Result<()> {
        if let Some(remote) = &self.0.remote {
            return Box::pin(self.resume_approved(remote)).await;
        }
        let recovered = self.0.backend.recover().await;
        let approved = Box::pin(self.sweep_approvals()).await;
        Box::pin(self.sweep_hooks()).await;
        approved?;
        if self.0.backend.sealed.is_some() {
            // A guard remembers every call that is in a queue.
            let queues = [Queue::Fees, Queue::Partial, Queue::Housekeeping];
            self.0.backend.reconcile(&queues).await?;
        } else if self.current().0.rules.iter().any(|rule| rule.needs.store) {
            self.0
                .backend
                .reconcile(&[Queue::Fees, Queue::Partial])
                .await?;
        }
        recovered
    }

    /// Sweeps every 15 seconds in the background, until the toolkit is dropped or shut down.
    /// Outside a Tokio runtime it does nothing.
    pub fn keep_sweeping(&self) {
        let Ok(runtime) = tokio::runtime::Handle::try_current() else {
            return;
        };
        let weak = Arc::downgrade(&self.0);
        let sweeps = async move {
            // Leave the first moments to whatever the process was started for.
            tokio::time::sleep(Duration::from_secs(1)).await;
            while let Some(inner) = weak.upgrade() {
                let swept = Self(inner).sweep().await;
                if let Some(error) = swept
                    .err()
                    .filter(|it| it.code() != codes::GUARD_UNAVAILABLE)
                {
                    tracing::warn!(%error, "the sweep failed");
                }
                tokio::time::sleep(SWEEP_INTERVAL).await;
            }
        };
        runtime.spawn(self.0.closing.clone().run_until_cancelled_owned(sweeps));
    }

    /// Refuses new calls and waits for the payments that are under way.
    pub async fn shutdown(&self) {
        self.0.closing.cancel();
        self.0.backend.tasks.close();
        self.0.backend.tasks.wait().await;
    }

    async fn scope(&self, cx: &Context) -> Result<Arc<Scope>> {
        scope_on(self.ledger().await?, cx)
    }

    /// Has the first reads of this process wait for what the last process did.
    async fn recall_last_write(&self, cx: &Context) {
        let backend = &self.0.backend;
        if backend.journal.keeps_records
            && !backend.has_recalled()
            && let Ok(scope) = Box::pin(self.scope(cx)).await
        {
            Box::pin(backend.recall_last_write(&scope)).await;
        }
    }

    fn entry(&self, name: &str) -> Result<&Arc<Entry>> {
        let entries = &self.0.entries;
        let exact = entries.iter().find(|entry| entry.method() == name);
        exact
            .or_else(|| {
                entries
                    .iter()
                    .find(|entry| catalog::is_named(entry.method(), name))
            })
            .ok_or_else(|| {
                let methods = self.tools().map(|tool| tool.spec.method.as_str());
                let problem = catalog::no_such_tool(name, methods);
                // The edit that cannot be applied may be the one that adds the tool.
                let message = match self.suspension() {
                    Some(reason) => format!("{problem} ({reason})"),
                    None => problem,
                };
                Error::new(codes::UNKNOWN_TOOL, message)
            })
    }
}

impl fmt::Debug for Toolkit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Toolkit")
            .field("setting", &self.0.setting)
            .finish_non_exhaustive()
    }
}

fn scope_on(ledger: String, cx: &Context) -> Result<Arc<Scope>> {
    Ok(Arc::new(Scope {
        ledger,
        payer: cx.payer()?.to_string(),
        agent: cx.agent().to_owned(),
    }))
}
