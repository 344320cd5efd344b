//! The ledger, the store, the processes that use them, and the troubles that befall them all.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use hedera_agent_kit::jiff::Timestamp;
use hedera_agent_kit::policies::{BudgetPolicy, Limits, MaxAmountPolicy};
use hedera_agent_kit::sandbox::{self, Sandbox};
use hedera_agent_kit::store::{Change, Committed, MemoryStore, Store};
use hedera_agent_kit::{
    Action, Amount, Clock, Decision, EntityId, Network, PrivateKey, Toolkit, ToolkitBuilder,
    plugins,
};
use parking_lot::Mutex;
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use tokio::time::{Instant, sleep};

use crate::process::{Link, Process};

/// An account with an ED25519 key, which signs faster.
pub(crate) const PAYER: EntityId = EntityId::from_num(1014);
/// A call that gives away more than this many tinybars waits for approval.
pub(crate) const ASKS_ABOVE: u64 = 5_000_000;
/// How long the troubles last.
pub(crate) const TROUBLE: Duration = Duration::from_secs(400);
const PROCESSES: usize = 3;

/// What is wholly out of reach at the moment.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Outage {
    #[default]
    None,
    /// Transactions arrive, and nothing says what became of them.
    Answers,
    Nodes,
    Mirror,
    Store,
}

pub(crate) struct World {
    pub(crate) seed: u64,
    /// The daily budget, in tinybars.
    pub(crate) budget: u64,
    sandbox: Sandbox,
    network: Network,
    key: PrivateKey,
    state: Mutex<State>,
    processes: Mutex<Vec<Process>>,
}

struct State {
    random: StdRng,
    /// The paused time to which the sandbox's clock has been brought.
    clock: Instant,
    is_troubled: bool,
    outage: Outage,
    store: Arc<MemoryStore>,
    /// Every change that the store has applied, for a power cut to go back on.
    changes: Vec<Change>,
    /// How many calls must not be killed.
    protected: usize,
    counts: BTreeMap<String, u64>,
}

impl World {
    pub(crate) fn new(seed: u64, is_tight: bool) -> Arc<Self> {
        let sandbox = Sandbox::ephemeral();
        let network = sandbox::network(&sandbox);
        let state = State {
            random: StdRng::seed_from_u64(seed),
            clock: Instant::now(),
            is_troubled: true,
            outage: Outage::None,
            store: empty_store(&network),
            changes: Vec::new(),
            protected: 0,
            counts: BTreeMap::new(),
        };
        let world = Arc::new(Self {
            seed,
            budget: if is_tight { 60_000_000 } else { 1_000_000_000 },
            key: sandbox::key_of(&sandbox, PAYER).unwrap(),
            sandbox,
            network,
            state: Mutex::new(state),
            processes: Mutex::default(),
        });
        *world.processes.lock() = (0..PROCESSES).map(|_| world.start_process()).collect();
        world
    }

    pub(crate) fn start_process(self: &Arc<Self>) -> Process {
        let (link, weak) = (Link::new(self), Arc::downgrade(self));
        let now = move || weak.upgrade().map_or(Timestamp::MIN, |it| it.now());
        let network = self
            .network
            .clone()
            .with_transport(link.clone(), [3, 4].map(EntityId::from_num))
            .unwrap()
            .with_mirror(link.clone())
            .with_clock(Clock::new(now));
        let kit = self
            .builder(network)
            .store(Arc::new(link.clone()))
            .build()
            .unwrap();
        kit.keep_sweeping();
        Process { kit, link }
    }

    fn builder(&self, network: Network) -> ToolkitBuilder {
        let limit = |tinybars: u64| Limits::hbar(Amount::from_tinybars(tinybars.into()));
        let budget = BudgetPolicy::with_fees(
            limit(self.budget),
            "30d".parse().unwrap(),
            Amount::from(1000),
        );
        Toolkit::builder(network)
            .operator(PAYER, self.key.clone())
            .plugins([plugins::core_account_plugin(), plugins::payments_plugin()])
            .policy(budget)
            .policy(MaxAmountPolicy::new(limit(ASKS_ABOVE)).with_action(Action::Ask))
    }

    pub(crate) fn any_process(&self) -> Process {
        let place = self.pick(0..PROCESSES as u64);
        self.processes.lock()[place as usize].clone()
    }

    /// The sandbox, with its clock brought up to date.
    pub(crate) fn sandbox(&self) -> &Sandbox {
        let passed = std::mem::replace(&mut self.state.lock().clock, Instant::now()).elapsed();
        if !passed.is_zero() {
            self.sandbox.advance_clock(passed).unwrap();
        }
        &self.sandbox
    }

    fn now(&self) -> Timestamp {
        self.sandbox().now().unwrap().try_into().unwrap()
    }

    pub(crate) fn store(&self) -> Arc<MemoryStore> {
        self.sandbox();
        self.state.lock().store.clone()
    }

    pub(crate) async fn commit(&self, change: Change) -> Committed {
        let committed = self.store().commit(change.clone()).await.unwrap();
        if committed == Committed::Done {
            self.state.lock().changes.push(change);
        }
        committed
    }

    pub(crate) fn pick(&self, range: Range<u64>) -> u64 {
        self.state.lock().random.random_range(range)
    }

    pub(crate) async fn pause(&self, milliseconds: Range<u64>) {
        sleep(Duration::from_millis(self.pick(milliseconds))).await;
    }

    /// Whether a fault strikes, `percent` times in a hundred while the troubles last.
    pub(crate) fn strikes(&self, percent: u64) -> bool {
        self.pick(0..100) < percent && self.is_troubled()
    }

    pub(crate) fn is_troubled(&self) -> bool {
        self.state.lock().is_troubled
    }

    pub(crate) fn outage(&self) -> Outage {
        self.state.lock().outage
    }

    pub(crate) fn count(&self, what: &str) {
        *self.state.lock().counts.entry(what.to_owned()).or_default() += 1;
    }

    pub(crate) fn counts(&self) -> BTreeMap<String, u64> {
        self.state.lock().counts.clone()
    }

    /// Runs a call that is neither killed nor given up.
    pub(crate) async fn protect<T>(&self, call: impl Future<Output = T>) -> T {
        self.state.lock().protected += 1;
        let result = call.await;
        self.state.lock().protected -= 1;
        result
    }

    pub(crate) async fn cause_trouble(self: &Arc<Self>) {
        let began = Instant::now();
        let outages = async {
            while began.elapsed() < TROUBLE {
                self.pause(5_000..60_000).await;
                let kinds = [
                    Outage::Answers,
                    Outage::Answers,
                    Outage::Nodes,
                    Outage::Mirror,
                    Outage::Store,
                ];
                let (outage, lag) = (kinds[self.pick(0..5) as usize], self.pick(0..4).pow(4));
                self.sandbox()
                    .set_mirror_lag(Duration::from_secs(lag))
                    .unwrap();
                self.state.lock().outage = outage;
                let longest = if self.strikes(20) { 200_000 } else { 45_000 };
                self.pause(1_000..longest).await;
                self.state.lock().outage = Outage::None;
            }
        };
        let crashes = async {
            while began.elapsed() < TROUBLE {
                self.pause(0..40_000).await;
                if self.state.lock().protected == 0 {
                    self.crash().await;
                }
            }
        };
        tokio::join!(outages, crashes);
        self.sandbox().set_mirror_lag(Duration::ZERO).unwrap();
        self.state.lock().is_troubled = false;
    }

    /// Kills one process, or cuts the power, which also loses what the store had not synced.
    async fn crash(self: &Arc<Self>) {
        let first = self.pick(0..PROCESSES as u64) as usize;
        let mut victims = first..first + 1;
        if self.strikes(25) {
            self.count("power-cuts");
            let (store, mut kept) = (
                empty_store(&self.network),
                std::mem::take(&mut self.state.lock().changes),
            );
            kept.truncate(
                kept.iter()
                    .rposition(|it| it.synced)
                    .map_or(0, |last| last + 1),
            );
            for change in kept.clone() {
                assert_eq!(store.commit(change).await.unwrap(), Committed::Done);
            }
            let mut state = self.state.lock();
            (state.store, state.changes, victims) = (store, kept, 0..PROCESSES);
        }
        for place in victims {
            self.count("kills");
            let fresh = self.start_process();
            std::mem::replace(&mut self.processes.lock()[place], fresh)
                .link
                .kill();
        }
    }

    /// The owner approves whatever waits, and carries it out or leaves that to a sweep.
    pub(crate) async fn approve_everything(&self) {
        loop {
            self.pause(1_000..30_000).await;
            let Process { kit, link } = self.any_process();
            let approve = async {
                for waiting in kit.approvals().await.unwrap_or_default() {
                    match self.pick(0..2) {
                        0 => drop(kit.approve(&waiting.id, "owner").await),
                        _ => drop(kit.decide(&waiting.id, Decision::Approve, "owner").await),
                    }
                }
            };
            link.while_alive(approve).await;
        }
    }
}

fn empty_store(network: &Network) -> Arc<MemoryStore> {
    Arc::new(MemoryStore::with_clock(network.clock().clone()))
}
