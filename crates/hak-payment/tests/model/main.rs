//! A model check of the real `apply`, `view`, `on_repeat` and tags.
//!
//! Callers make one call of two transactions again and again, beside a sweeper and an approver.
//! Every order of their steps is tried, with crashes, a power cut, commits of unknown result,
//! requests that are lost, refused or repeated, and a mirror that shows nothing for as long as it likes.
#![allow(clippy::unwrap_used, clippy::panic)]

mod actors;
mod lists;
mod purchases;
mod store;
mod world;

use stateright::{Checker, Model, Property};

use crate::actors::Action;
use crate::store::LIMIT;
use crate::world::{Fault, Setup, World};

impl Model for Setup {
    type State = World;
    type Action = Action;

    fn init_states(&self) -> Vec<World> {
        vec![World::new(self)]
    }

    fn actions(&self, world: &World, actions: &mut Vec<Action>) {
        actions.extend(world.actions());
    }

    fn next_state(&self, world: &World, action: Action) -> Option<World> {
        let mut next = world.clone();
        next.act(self, action)?;
        next.forget_dead_requests();
        (next != *world).then_some(next)
    }

    fn properties(&self) -> Vec<Property<Self>> {
        vec![
            Property::always(AT_MOST_ONCE, |_, world: &World| {
                (0..2).all(|step| world.executed().filter(|id| id.step == step).count() <= 1)
            }),
            Property::always(ERROR_IS_FINAL, |_, world: &World| {
                let mut live = world.executed().chain(world.on_the_wire.iter().copied());
                live.all(|id| !world.told_failed.contains(&id.call))
            }),
            Property::always(COUNTED, |_, world: &World| {
                let live = world.executed().count() + world.on_the_wire.len();
                (live as u128..=LIMIT).contains(&world.store.counted())
            }),
            Property::always(SYNCED, |_, world: &World| {
                world.on_the_wire.iter().all(|id| world.on_disk.knows(*id))
            }),
            Property::always(APPROVED, |setup: &Setup, world: &World| {
                let mut live = world.executed().chain(world.on_the_wire.iter().copied());
                !setup.asks || live.all(|id| world.approved.contains(&id.call))
            }),
            Property::always(ONE_APPROVAL, |_, world: &World| {
                world.store.open_approvals() <= 1
            }),
            Property::always(AUDITED, |_, world: &World| world.store.is_audited()),
            Property::always(ONE_SUCCESS, |_, world: &World| world.successes <= 1),
            Property::sometimes("the call succeeds", |_, world: &World| world.successes == 1),
            Property::sometimes(
                "a repeat is told that it was paid",
                |setup: &Setup, world: &World| setup.has_key || world.told_already_paid,
            ),
        ]
    }
}

const AT_MOST_ONCE: &str = "a step executes at most once";
const ERROR_IS_FINAL: &str = "ERROR means that nothing executed or can";
const COUNTED: &str = "executed plus in flight <= counted <= the limit";
const SYNCED: &str = "nothing is sent before its commit is on disk";
const APPROVED: &str = "an approval covers one call, and a denial withdraws it";
const ONE_APPROVAL: &str = "the owner is asked once";
const AUDITED: &str = "each outcome is audited, or waits for a sweep";
const ONE_SUCCESS: &str = "one caller is told of the success as news";

fn setups(faults: u8) -> impl Iterator<Item = Setup> {
    (0..8).map(move |bits| Setup {
        has_key: bits & 1 != 0,
        asks: bits & 2 != 0,
        independent: bits & 4 != 0,
        calls: 2,
        faults,
        put_back: None,
    })
}

/// `HAK_MODEL_FAULTS` raises the number of faults in one history.
#[test]
fn every_history_keeps_the_promises() {
    let faults = std::env::var("HAK_MODEL_FAULTS").map_or(1, |it| it.parse().unwrap());
    let mut states = 0;
    for setup in setups(faults) {
        let checker = setup.checker().threads(2).spawn_bfs().join();
        checker.assert_properties();
        states += checker.unique_state_count();
    }
    println!("{states} states");
}

#[test]
fn each_known_fault_is_caught_when_it_is_put_back() {
    for (fault, broken) in [
        (Fault::DuplicateMeansNeverSent, AT_MOST_ONCE),
        (Fault::AnsweredMeansNewPayment, AT_MOST_ONCE),
        (Fault::RunningMeansNewPayment, AT_MOST_ONCE),
        (Fault::InsertIsUnguarded, AT_MOST_ONCE),
        (Fault::InsertIsUnguarded, ONE_APPROVAL),
        (Fault::ResendKeepsCustody, ERROR_IS_FINAL),
        (Fault::VoidIsUnsynced, ERROR_IS_FINAL),
        (Fault::StampIsUnsynced, SYNCED),
        (Fault::FailedCommitMeansError, ERROR_IS_FINAL),
        (Fault::OutcomeLeavesTheQueue, AUDITED),
    ] {
        let faults = if fault == Fault::VoidIsUnsynced { 2 } else { 1 };
        // A setup that cannot break the promise would be searched to its end.
        let mut setups = setups(faults).filter(|it| it.asks || broken != ONE_APPROVAL);
        let is_caught = setups.any(|setup| {
            let setup = Setup {
                put_back: Some(fault),
                ..setup
            };
            let stop = stateright::HasDiscoveries::AnyOf([broken].into());
            let checker = setup.checker().finish_when(stop).spawn_bfs().join();
            checker.discovery(broken).is_some()
        });
        assert!(is_caught, "{fault:?} does not break \"{broken}\"");
    }
}
