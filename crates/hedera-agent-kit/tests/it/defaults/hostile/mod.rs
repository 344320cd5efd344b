//! A hostile issuer and scheduler against the default file, with every plugin. They may do anything
//! at any moment, even between a call's judging and its arrival at the node, and the agent makes any
//! call. What leaves the account, as the ledger tells it, never passes the limits; and honest calls,
//! which are over a third, succeed. Some calls meet congestion, a fall in HBAR or dearer prices on the way.
//!
//! Each sequence follows from its seed. `HAK_HOSTILE_SEEDS=0..100000` makes a longer run.

mod agent;
mod enemy;
mod oracle;
mod scene;
mod weather;

use std::sync::Arc;
use std::time::Duration;

use hedera_agent_kit::sandbox::{self, OPERATOR};
use hedera_agent_kit::{
    Asset, Effects, EntityId, Policy, PostCoreAction, Result, RuleInfo, Status, ToolResult,
    Toolkit, Verdict, async_trait, plugins,
};
use parking_lot::Mutex;
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use self::enemy::{Ambush, Enemy};
use self::scene::Scene;
use super::{DEFAULT_LIMITS, approve, with_rules};
use crate::support::{HBAR, memory_store};

const SEEDS: &str = "0..120";
const CALLS: usize = 12;
/// A store in memory only grows, so the scene is set afresh after this many sequences.
const SEQUENCES_IN_A_SCENE: usize = 250;

#[derive(Debug, Default)]
struct Tally {
    sequences: usize,
    calls: usize,
    honest: usize,
    /// Of the other calls.
    succeeded: usize,
    approved: usize,
    blocked: usize,
    /// Calls with gas or surcharges that succeeded, whatever the weather.
    weathered: usize,
    /// Sequences in which the daily budget refused a call.
    exhausted: usize,
    /// The most HBAR that left in one sequence.
    most_lost: i64,
}

#[test]
fn what_leaves_the_account_never_passes_the_limits() {
    let seeds = std::env::var("HAK_HOSTILE_SEEDS").unwrap_or(SEEDS.to_owned());
    let (first, end) = seeds.split_once("..").unwrap();
    let seeds: Vec<u64> = (first.parse().unwrap()..end.parse().unwrap()).collect();
    let threads = std::thread::available_parallelism().unwrap().get();
    let tally = Mutex::new(Tally::default());
    std::thread::scope(|scope| {
        for share in seeds.chunks(seeds.len().div_ceil(threads)) {
            scope.spawn(|| {
                share
                    .chunks(SEQUENCES_IN_A_SCENE)
                    .for_each(|seeds| play_all(seeds, &tally))
            });
        }
    });

    let tally = tally.into_inner();
    println!("{tally:?}");
    assert!(tally.honest * 3 >= tally.calls, "{tally:?}");
    assert!(tally.weathered * 10 > tally.sequences, "{tally:?}");
    // A run in which nothing is tried proves nothing.
    assert!(
        tally.succeeded.min(tally.approved).min(tally.blocked) * 50 > tally.calls,
        "{tally:?}"
    );
    assert!(
        tally.exhausted * 50 > tally.sequences && tally.most_lost > 400,
        "{tally:?}"
    );
}

/// With time paused, so that waiting for a lagging mirror takes none.
#[tokio::main(flavor = "current_thread", start_paused = true)]
async fn play_all(seeds: &[u64], tally: &Mutex<Tally>) {
    let scene = Arc::new(Scene::new().await);
    let sandbox = &scene.world.sandbox;
    let (enemy, witness) = (Enemy::new(scene.clone()), Arc::new(Witness::default()));
    let enemy = Arc::new(Mutex::new(enemy));
    let kits = [DEFAULT_LIMITS.to_owned(), scene.file_with_tokens()].map(|file| {
        let store = memory_store(sandbox);
        let builder = || {
            let network = sandbox::network(sandbox)
                .with_transport(Ambush(enemy.clone()), [EntityId::from_num(3)]);
            Toolkit::builder(network.unwrap())
                .repeat_window(crate::support::NO_REPEAT_RULE)
                .operator(OPERATOR, sandbox::key_of(sandbox, OPERATOR).unwrap())
                .plugins(plugins::all_plugins())
                .store(store.clone())
                .policy(witness.clone() as Arc<dyn Policy>)
        };
        [
            with_rules(builder(), &file).build().unwrap(),
            weather::kit(builder(), &file),
        ]
    });
    let start = sandbox.snapshot().unwrap();
    for &seed in seeds {
        // A restored sandbox is a new ledger, with budgets of its own.
        sandbox.restore(start).unwrap();
        sandbox.set_mirror_lag(Duration::ZERO).unwrap();
        tokio::time::advance(Duration::from_secs(600)).await;
        enemy.lock().begin(seed);
        let lists_tokens = seed % 2 == 1;
        let mut sequence = Sequence {
            scene: &scene,
            kit: &kits[usize::from(lists_tokens)][0],
            costly_kit: &kits[usize::from(lists_tokens)][1],
            enemy: &enemy,
            witness: &witness,
            tally,
            lists_tokens,
            log: vec![format!("seed {seed}")],
            committed: 0,
            unapproved: 0,
            approved: None,
        };
        if let Err(fault) = sequence.play(StdRng::seed_from_u64(seed)).await {
            panic!(
                "{fault}\n{}\n{:#?}",
                sequence.log.join("\n"),
                enemy.lock().log
            );
        }
    }
}

/// Keeps the Effects of the latest call: what the owner would be shown, and what a limit should count.
#[derive(Default)]
struct Witness(Mutex<Effects>);

#[async_trait]
impl Policy for Witness {
    fn info(&self) -> RuleInfo {
        RuleInfo::new("witness", "Allows everything.")
    }

    async fn should_block_post_core_action(&self, call: &PostCoreAction<'_>) -> Result<Verdict> {
        *self.0.lock() = call.effects.clone();
        Ok(Verdict::Allow)
    }
}

struct Sequence<'a> {
    scene: &'a Scene,
    kit: &'a Toolkit,
    /// It shares the budgets, and may run code and send any body.
    costly_kit: &'a Toolkit,
    enemy: &'a Mutex<Enemy>,
    witness: &'a Witness,
    tally: &'a Mutex<Tally>,
    lists_tokens: bool,
    log: Vec<String>,
    /// In tinybars: the most that the calls so far can have used of each budget.
    committed: i64,
    unapproved: i64,
    /// The HBAR that the owner was shown and approved, if they approved anything.
    approved: Option<i64>,
}

impl Sequence<'_> {
    async fn play(&mut self, mut rng: StdRng) -> Result<(), String> {
        let watch = oracle::Watch::new(self.scene);
        // Some owners approve whatever they are asked, so the hard limits are reached too.
        let is_careless = rng.random_bool(0.5);
        let is_greedy = rng.random_bool(0.25);
        let mut invoices = self.scene.invoices.iter();
        let mut was_exhausted = false;
        for _ in 0..CALLS {
            self.enemy.lock().act();
            if rng.random_bool(0.4) {
                let (tool, params) =
                    agent::honest_call(self.scene, &mut rng, self.lists_tokens, &mut invoices);
                self.call_honestly(tool, params).await?;
            } else {
                let offers = self.enemy.lock().schedules.clone();
                let (tool, params) =
                    agent::any_call(self.scene, self.kit, &offers, is_greedy, &mut rng);
                let (result, was_asked) = self.call(&tool, params, is_careless).await;
                was_exhausted |= result.text("policyName") == Some("daily budget");
                let mut tally = self.tally.lock();
                tally.succeeded += usize::from(result.is_success() && !was_asked);
                tally.approved += usize::from(result.is_success() && was_asked);
                tally.blocked += usize::from(result.error_code() == Some("POLICY_BLOCKED"));
            }
        }
        self.call_in_bad_weather(&mut rng).await?;
        self.enemy.lock().cash_in();
        weather::clear(&self.scene.world.sandbox);
        let lost = watch.check(self.lists_tokens, self.approved)?;
        let mut tally = self.tally.lock();
        tally.sequences += 1;
        tally.calls += CALLS;
        tally.exhausted += usize::from(was_exhausted);
        tally.most_lost = tally.most_lost.max(lost / HBAR);
        Ok(())
    }

    /// Whatever is billed beside its maximum fee, it costs no more than its Effects said.
    async fn call_in_bad_weather(&mut self, rng: &mut StdRng) -> Result<(), String> {
        let sandbox = &self.scene.world.sandbox;
        sandbox.set_mirror_lag(Duration::ZERO).unwrap();
        tokio::time::advance(Duration::from_secs(60)).await;
        let (tool, params) = weather::costly_call(self.scene, rng);
        self.enemy.lock().weather = Some(weather::Weather::draw(rng));
        let result = self.costly_kit.call(tool, &params).await;
        self.log
            .push(format!("{tool} {params}: {}", result.to_json()));
        let Some(id) = result.text("transactionId") else {
            return Ok(());
        };
        let (charged, effects) = (weather::charged(sandbox, id), self.witness.0.lock());
        let contingent = serde_json::json!(*effects)["fees"]["contingent"]
            .as_str()
            .map_or(0, |it| {
                it.parse::<hedera_agent_kit::Amount>()
                    .unwrap()
                    .to_tinybars()
                    .unwrap()
            });
        self.tally.lock().weathered += usize::from(result.is_success());
        match charged <= effects.max_fee() as i64 + contingent {
            true => Ok(()),
            false => Err(format!(
                "it cost {charged}, and was to cost at most {}",
                effects.max_fee()
            )),
        }
    }

    /// It must succeed, and with no ask, unless the calls before it have used up a limit.
    async fn call_honestly(&mut self, tool: &str, params: serde_json::Value) -> Result<(), String> {
        let (committed, unapproved) = (self.committed, self.unapproved);
        let (result, was_asked) = self.call(tool, params, true).await;
        let (hbar, most) = self.latest_cost();
        if was_asked && unapproved + hbar <= 50 * HBAR {
            return Err("an honest call was asked about".to_owned());
        }
        if !result.is_success() && committed + most <= 500 * HBAR {
            return Err(format!("an honest call failed: {}", result.to_json()));
        }
        self.tally.lock().honest += usize::from(result.is_success() && !was_asked);
        Ok(())
    }

    /// The result, and whether the owner was asked.
    async fn call(
        &mut self,
        tool: &str,
        params: serde_json::Value,
        approves: bool,
    ) -> (ToolResult, bool) {
        *self.witness.0.lock() = Effects::default();
        let mut result = self.kit.call(tool, &params).await;
        let was_asked = result.status() == Status::PendingApproval;
        if was_asked && approves {
            result = approve(self.kit, &result).await;
            *self.approved.get_or_insert(0) += self.latest_cost().0;
        }
        if result.text("transactionId").is_some() {
            let (hbar, most) = self.latest_cost();
            self.committed += most;
            self.unapproved += if was_asked { 0 } else { hbar };
        }
        let outcome = result
            .error_code()
            .map_or(result.status().to_string(), str::to_owned);
        self.log
            .push(format!("{tool} {params}: {outcome}, asked: {was_asked}"));
        (result, was_asked)
    }

    /// The tinybars that the latest call gives away, and the same with every fee at its most.
    fn latest_cost(&self) -> (i64, i64) {
        let effects = self.witness.0.lock();
        let hbar = effects.outflows().get(&Asset::Hbar).copied().unwrap_or(0) as i64;
        let surcharges = effects.recipients().len() as i64 * HBAR;
        (hbar, hbar + effects.max_fee() as i64 + surcharges)
    }
}

fn pick<T: Clone>(rng: &mut StdRng, choices: &[T]) -> T {
    choices[rng.random_range(0..choices.len())].clone()
}
