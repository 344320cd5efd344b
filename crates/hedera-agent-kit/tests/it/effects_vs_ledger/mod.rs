//! Effects held against the ledger, for seeded random calls of every tool under random policies.
//! The sandbox shares no code with Effects, so its ledger, read before and after each call, is an
//! independent witness: nothing may leave that the Effects did not state, and no limit may be
//! passed. Calls run one at a time and meet no fault; `tests/faults` covers the rest.
//!
//! `HAK_LEDGER_SEEDS=500` makes a longer run.

mod calls;
mod ledger;
mod rules;
mod scene;
mod senders;

use std::collections::BTreeSet;
use std::sync::Arc;

use hedera_agent_kit::{
    Asset, Effect, EffectKind, Effects, Needs, Party, Policy, PostCoreAction, Result, RuleInfo,
    Status, Subject, ToolKind, Verdict, async_trait,
};
use parking_lot::Mutex;
use rand::SeedableRng;
use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, SliceRandom};
use serde_json::json;

use self::ledger::{Change, Watch};
use self::rules::Rules;
use self::scene::Scene;
use crate::policies::world::{ME, RAW};

const SEEDS: u64 = 12;

/// Keeps the Effects that the other policies judged.
#[derive(Default)]
struct Witness(Mutex<Effects>);

#[async_trait]
impl Policy for Witness {
    fn info(&self) -> RuleInfo {
        RuleInfo::new("witness", "Allows everything.")
    }

    fn needs(&self) -> Needs {
        Needs::default().complete_effects()
    }

    async fn should_block_post_core_action(&self, call: &PostCoreAction<'_>) -> Result<Verdict> {
        *self.0.lock() = call.effects.clone();
        Ok(Verdict::Allow)
    }
}

#[derive(Default)]
struct Tally {
    succeeded: BTreeSet<String>,
    refusers: BTreeSet<String>,
    calls: usize,
    changes: usize,
}

#[tokio::test(flavor = "multi_thread")]
async fn nothing_leaves_unstated_and_no_limit_is_passed() {
    let seeds = std::env::var("HAK_LEDGER_SEEDS").map_or(SEEDS, |seeds| seeds.parse().unwrap());
    let mut tally = Tally::default();
    for seed in 0..seeds {
        run(seed, &mut tally).await;
    }
    println!(
        "{} calls, of which {} changed the ledger",
        tally.calls, tally.changes
    );

    // A run in which little happens proves little.
    let kit = crate::policies::world::World::new().kit(json!([]));
    let builders = kit
        .tools()
        .filter(|tool| tool.spec.kind == ToolKind::Transaction)
        .filter(|tool| !matches!(&*tool.plugin, "x402-plugin" | "swaps-plugin"))
        .map(|tool| tool.spec.method.as_str());
    let idle: Vec<_> = builders
        .filter(|tool| *tool != RAW && !tally.succeeded.contains(*tool))
        .collect();
    assert!(
        idle.is_empty(),
        "these never succeeded, so teach calls.rs their parameters: {idle:?}"
    );
    assert!(
        tally.refusers.len() >= 9,
        "only {:?} refused anything",
        tally.refusers
    );
}

async fn run(seed: u64, tally: &mut Tally) {
    let mut rng = StdRng::seed_from_u64(seed);
    let scene = Scene::new().await;
    // With no rules every tool gets to act, which tests the Effects hardest.
    let mut rules = if seed.is_multiple_of(3) {
        Rules::default()
    } else {
        Rules::random(&scene, &mut rng)
    };
    let witness = Arc::new(Witness::default());
    let kit = scene
        .world
        .builder(&json!(rules.tables))
        .policy(witness.clone() as Arc<dyn Policy>)
        .build()
        .unwrap();

    let mut tools: Vec<_> = scene
        .free
        .tools()
        .filter(|tool| tool.spec.method != RAW)
        .collect();
    tools.extend(
        tools
            .clone()
            .into_iter()
            .filter(|tool| tool.spec.kind == ToolKind::Transaction),
    );
    tools.shuffle(&mut rng);
    // What ends an account or a token comes last, or little else would succeed.
    tools.sort_by_key(|tool| calls::is_final(&tool.spec.method));
    let mut watch = Watch::default();
    for tool in tools {
        let method = tool.spec.method.as_str();
        let params = calls::params(tool, &scene, &mut rng).await;
        let reads_contracts = method.contains("erc") || method.contains("contract");
        let before = watch.read(&scene, reads_contracts);
        let result = kit.call(method, &params).await;
        let change = watch.read(&scene, reads_contracts).since(&before);
        let effects = std::mem::take(&mut *witness.0.lock());

        let context = format!(
            "seed {seed}: {method} {params}\n{}\n{change:?}\n{:#?}\n{}",
            result.to_json(),
            effects.in_words(),
            json!(rules.tables)
        );
        if result.error_code() == Some("POLICY_BLOCKED")
            || result.status() == Status::PendingApproval
        {
            assert_eq!(change, Change::default(), "{context}");
            tally
                .refusers
                .extend(result.text("policyName").map(str::to_owned));
        }
        if let Err(fault) =
            check_stated(&change, &effects, &scene).and_then(|()| rules.check(&change, &scene))
        {
            panic!("{fault}\n{context}");
        }
        tally.calls += 1;
        tally.changes += usize::from(change != Change::default());
        tally
            .succeeded
            .extend(result.is_success().then(|| method.to_owned()));
    }
}

fn pick<T: Copy, const N: usize>(rng: &mut StdRng, choices: [T; N]) -> T {
    *choices.choose(rng).unwrap()
}

fn ensure(holds: bool, fault: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(fault()) }
}

fn check_stated(change: &Change, effects: &Effects, scene: &Scene) -> Result<(), String> {
    let items = effects.items();
    let asset = |name: &str| name.parse::<Asset>().unwrap();
    ensure(change.fee <= effects.max_fee(), || {
        format!("the fee passed {}", effects.max_fee())
    })?;

    for (name, units) in change.given(scene) {
        let stated = effects.outflows().get(&asset(&name)).copied().unwrap_or(0);
        // An opaque call hides only how much of that contract's own token leaves. The scene's
        // contracts keep the standards, so the recipients and mints that it claims must be true.
        let has_no_bound = effects.unbounded().any(|effect| match effect.subject {
            Some(Subject::Contract(Some(called))) if effect.is_opaque() => {
                called.to_string() == name
            }
            _ => effect.asset == Some(asset(&name)),
        });
        ensure(units <= stated || has_no_bound, || {
            format!("{units} of {name} left, and {stated} was stated")
        })?;
    }
    for (name, units) in &change.minted {
        let asset = if scene.decimals(name).is_some() || effects.minted().contains_key(&asset(name))
        {
            asset(name)
        } else {
            Asset::NewToken
        };
        ensure(
            *units <= effects.minted().get(&asset).copied().unwrap_or(0),
            || format!("{units} of {name} were minted"),
        )?;
    }
    for account in change.gainers(scene) {
        let is_new = change.new_accounts.contains(&account);
        let creates = |effect: &Effect| {
            effect.kind == EffectKind::Create
                || matches!(effect.to, Some(Party::Account(to)) if to.id().is_none())
        };
        let is_named = effects.recipients().contains(&account.parse().unwrap());
        ensure(is_named || (is_new && items.iter().any(creates)), || {
            format!("{account} gained, and is not named")
        })?;
    }
    for (subject, holder) in &change.control {
        let is_named = |effect: &Effect| {
            let names = [
                effect.subject.map(|it| it.to_string()),
                effect.asset.map(|it| it.to_string()),
                effect.from.map(|it| it.to_string()),
            ];
            names
                .iter()
                .flatten()
                .any(|name| name.ends_with(subject.as_str()))
        };
        let is_ours = holder == ME || *holder == hex::encode(scene.world.key(ME).as_bytes());
        ensure(
            is_ours
                || effects
                    .unbounded()
                    .any(|it| !it.is_opaque() && is_named(it)),
            || format!("control of {subject} went to {holder}"),
        )?;
    }
    Ok(())
}
