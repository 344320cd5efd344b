//! A call that was not compared as it finished is compared before the next.

use std::time::Duration;

use hedera_agent_kit::policies::OfferedToolsPolicy;
use hedera_agent_kit::sandbox::Fault;
use hedera_agent_kit::store::{CallRow, Change};
use hedera_agent_kit::{Adoption, SealedStore, Secret, Status};
use tokio::time::timeout;

use hedera_agent_kit::{
    AgentMode, Context, Error, StampedTransaction, StrategyResult, TransactionStrategy,
};

use super::*;
use crate::harness::{Commit, FlakyStore};

/// An agent whose mirror node shows no transaction.
fn blind(site: &Site) -> Agent {
    site.agent_behind(|path, reply| {
        reply.filter(|_| !path.contains("/transactions") && !path.contains("/results/"))
    })
}

#[tokio::test(start_paused = true)]
async fn the_next_call_waits_for_the_mirror_node_and_is_then_refused() {
    let site = Site::new().await;
    let agent = blind(&site);
    let result = agent.ok(CALL, site.deposit(10, 30)).await;
    assert!(paused(&agent).await.is_empty());
    let earlier = result["transactionId"].as_str().unwrap();
    (agent.fails(CALL, site.deposit(1, 1), "MIRROR_UNAVAILABLE", earlier)).await;
    agent.ok(CALL, site.run(&[])).await;

    let other = (site.owner).with(|it| site.limited(it, &[]).agent("other"));
    other.fails(CALL, site.deposit(1, 1), PAUSED, earlier).await;
    assert_eq!(site.holds(&site.gold).await, "970");
    assert_eq!(spent(&agent, &site.gold).await, "30");
}

#[tokio::test(start_paused = true)]
async fn a_sweep_compares_what_no_call_has() {
    let site = Site::new().await;
    blind(&site).ok(CALL, site.deposit(10, 30)).await;
    let other = site.owner.with(|it| it.store(site.store.clone()));
    other.kit.sweep().await.unwrap();
    assert_eq!(paused(&other).await, [&*site.pool]);
}

#[tokio::test(start_paused = true)]
async fn a_call_whose_outcome_was_unknown_is_compared_first_too() {
    let site = Site::new().await;
    let agent = blind(&site);
    let count = u32::MAX;
    agent
        .sandbox
        .inject(Fault::ReceiptsUnavailable { count })
        .unwrap();
    let result = agent.kit.call(CALL, site.deposit(10, 30)).await;
    assert_eq!(result.status(), Status::Unknown);
    (agent.fails(
        CALL,
        site.deposit(1, 1),
        "MIRROR_UNAVAILABLE",
        "earlier call",
    ))
    .await;
    (site
        .agent(&[])
        .fails(CALL, site.deposit(1, 1), PAUSED, "paused"))
    .await;
    assert_eq!(site.holds(&site.gold).await, "970");
}

#[tokio::test(start_paused = true)]
async fn the_owner_can_give_up_on_a_call_that_the_mirror_node_has_lost() {
    let site = Site::new().await;
    let agent = blind(&site);
    agent.ok(CALL, site.deposit(1, 1)).await;
    let lift = || agent.kit.lift_contract_pause(id(&site.pool), "ana");
    lift().await.unwrap();
    (agent.fails(
        CALL,
        site.deposit(2, 2),
        "MIRROR_UNAVAILABLE",
        "earlier call",
    ))
    .await;
    agent
        .sandbox
        .advance_clock(Duration::from_secs(900))
        .unwrap();
    lift().await.unwrap();
    agent.ok(CALL, site.deposit(2, 2)).await;
    assert_eq!(site.holds(&site.gold).await, "997");
}

#[tokio::test]
async fn a_call_that_was_compared_as_it_finished_costs_the_next_no_request() {
    let site = Site::new().await;
    let requests = Arc::new(parking_lot::Mutex::new(Vec::new()));
    let seen = requests.clone();
    let agent = site.agent_behind(move |path, reply| {
        seen.lock().push(path.to_owned());
        reply
    });
    let first = agent.ok(CALL, site.deposit(1, 1)).await;
    let first: hedera_agent_kit::TransactionId =
        first["transactionId"].as_str().unwrap().parse().unwrap();
    requests.lock().clear();
    agent.ok(CALL, site.deposit(2, 2)).await;
    let requests = requests.lock().clone();
    assert!(
        !requests
            .iter()
            .any(|it| it.contains(&first.to_mirror_form())),
        "{requests:?}"
    );
}

#[tokio::test(start_paused = true)]
async fn a_guard_that_starts_again_compares_what_it_had_not() {
    let site = Site::new().await;
    let clock = sandbox::network(&site.owner.sandbox).clock().clone();
    let start = async |shows_records: bool| {
        let adoption = Adoption {
            calls: Some(0),
            at: clock.now(),
        };
        let (inner, secret) = (site.store.clone(), Secret::new(&[7; 32]));
        let store = SealedStore::open(inner, id(ME), secret, vec![], adoption, clock.clone());
        let store = store.await.unwrap();
        store.set_witnessed(true);
        let builder = behind(&site.owner.sandbox, move |path, reply| {
            reply.filter(|_| shows_records || !path.contains("/transactions"))
        });
        let builder = site.limited(builder, &[]).sealed(store, OfferedToolsPolicy);
        let (sandbox, kit) = (site.owner.sandbox.clone(), builder.build().unwrap());
        Agent { sandbox, kit }
    };
    start(false).await.ok(CALL, site.deposit(10, 30)).await;
    let agent = start(true).await;
    agent
        .fails(CALL, site.deposit(1, 1), PAUSED, "paused")
        .await;
    assert_eq!(site.holds(&site.gold).await, "970");
    assert_eq!(spent(&agent, &site.gold).await, "30");
}

#[tokio::test]
async fn of_calls_that_begin_together_only_the_first_can_take_too_much() {
    let site = Site::new().await;
    let process = |name: &str| site.owner.with(|it| site.limited(it, &[]).agent(name));
    let agents = ["one", "one", "other"].map(process);
    (site
        .owner
        .sandbox
        .set_consensus_delay(Duration::from_millis(500)))
    .unwrap();
    let calls = (1..=6).zip(agents.iter().cycle());
    let calls = calls.map(|(said, agent)| agent.kit.call(CALL, site.deposit(said, 30)));
    let results = futures_util::future::join_all(calls).await;
    assert_eq!(site.holds(&site.gold).await, "970");
    let refused = results.iter().filter(|it| it.error_code() == Some(PAUSED));
    assert_eq!(refused.count(), 5);
}

#[tokio::test(start_paused = true)]
async fn honest_calls_that_begin_together_all_execute_though_a_process_died_in_its_turn() {
    let site = Site::new().await;
    let turn = Change {
        call: Some(CallRow {
            id: "contract_turn".to_owned(),
            version: 1,
            scope: Arc::default(),
            queue: None,
            document: "{}".to_owned(),
        }),
        ..Change::default()
    };
    site.store.commit(turn).await.unwrap();
    let agents = [site.agent(&[]), site.agent(&[])];
    site.owner.sandbox.inject(Fault::Busy { count: 6 }).unwrap();
    let calls = (1..=6).zip(agents.iter().cycle());
    let calls = calls.map(|(units, agent)| agent.ok(CALL, site.deposit(units, units)));
    futures_util::future::join_all(calls).await;
    assert_eq!(site.holds(&site.gold).await, "979");
}

fn with_repeat_rule(site: &Site) -> Agent {
    let hour = Duration::from_secs(3600);
    (site.owner).with(|it| site.limited(it, &[]).repeat_window(hour))
}

fn keyed(site: &Site, key: &str) -> Value {
    let mut params = site.deposit(7, 7);
    params["idempotencyKey"] = key.into();
    params
}

#[tokio::test(start_paused = true)]
async fn a_new_key_does_not_repeat_a_crashed_call_whose_outcome_another_call_has_recorded() {
    let site = Site::new().await;
    let deposit = |key| keyed(&site, key);
    let store = FlakyStore::new(site.store.clone());
    let crashing = (site.owner).with(|it| site.limited(it, &[]).store(store.clone()));
    // It takes the turn, records the transaction and ends the turn, but never records the outcome.
    store.script([Commit::Works, Commit::Works, Commit::Works, Commit::Hangs]);
    let call = crashing.kit.call(CALL, deposit("first"));
    assert!(timeout(Duration::from_secs(5), call).await.is_err());
    assert_eq!(site.holds(&site.gold).await, "993");

    let agent = with_repeat_rule(&site);
    agent.ok(CALL, site.deposit(1, 1)).await;
    (agent.fails(CALL, deposit("new"), "EARLIER_CALL_OPEN", "already")).await;
    agent.ok(CALL, deposit("first")).await;
    assert_eq!(site.holds(&site.gold).await, "992");
    agent.ok(CALL, deposit("new")).await;
    assert_eq!(site.holds(&site.gold).await, "985");
}

#[tokio::test(start_paused = true)]
async fn a_new_key_waits_for_a_live_call_whose_outcome_another_call_has_recorded() {
    let site = Site::new().await;
    let store = FlakyStore::new(site.store.clone());
    let slow = (site.owner).with(|it| site.limited(it, &[]).store(store.clone()));
    let outcome = Commit::Slow(Duration::from_secs(2));
    store.script([Commit::Works, Commit::Works, Commit::Works, outcome]);
    let mut first = Box::pin(slow.ok(CALL, keyed(&site, "first")));
    let moment = Duration::from_millis(500);
    assert!(timeout(moment, &mut first).await.is_err());
    assert_eq!(site.holds(&site.gold).await, "993");

    let agent = with_repeat_rule(&site);
    agent.ok(CALL, site.deposit(1, 1)).await;
    assert!(timeout(Duration::ZERO, &mut first).await.is_err());
    tokio::join!(first, agent.ok(CALL, keyed(&site, "new")));
    assert_eq!(site.holds(&site.gold).await, "985");
}

#[tokio::test(start_paused = true)]
async fn a_new_key_does_not_repeat_a_call_whose_outcome_is_unknown() {
    let site = Site::new().await;
    let (agent, count) = (blind(&site), u32::MAX);
    (agent.sandbox.inject(Fault::ReceiptsUnavailable { count })).unwrap();
    let result = agent.kit.call(CALL, keyed(&site, "first")).await;
    assert_eq!(result.status(), Status::Unknown);
    agent.sandbox.clear_faults().unwrap();

    let agent = with_repeat_rule(&site);
    (agent.fails(CALL, keyed(&site, "new"), "EARLIER_CALL_OPEN", "already")).await;
    agent.ok(CALL, keyed(&site, "first")).await;
    assert_eq!(site.holds(&site.gold).await, "993");
}

struct Declines;

#[async_trait]
impl TransactionStrategy for Declines {
    async fn handle(&self, _: &StampedTransaction, _: &Context) -> Result<StrategyResult> {
        Err(Error::msg("the user declined"))
    }
}

#[tokio::test(start_paused = true)]
async fn a_call_that_a_strategy_declined_holds_up_no_other() {
    let site = Site::new().await;
    let custom = site.owner.with(|it| {
        (site.limited(it, &[]).mode(AgentMode::CustomExecuteTx)).transaction_strategy(Declines)
    });
    assert!(!custom.kit.call(CALL, site.deposit(1, 1)).await.is_success());
    site.agent(&[]).ok(CALL, site.deposit(2, 2)).await;
    assert_eq!(site.holds(&site.gold).await, "998");
}

#[tokio::test(start_paused = true)]
async fn a_schedule_that_cannot_be_read_holds_up_no_call() {
    let site = Site::new().await;
    let mut later = site.deposit(1, 1);
    later["schedulingParams"] = json!({ "isScheduled": true, "payerAccountId": ALICE });
    site.agent(&[]).ok(CALL, later).await;
    let agent = site.agent_behind(|path, reply| reply.filter(|_| !path.contains("/schedules/")));
    agent.ok(CALL, site.deposit(2, 2)).await;
    assert_eq!(site.holds(&site.gold).await, "998");
}

#[tokio::test(start_paused = true)]
async fn the_owner_can_give_up_on_a_result_that_cannot_be_read() {
    let site = Site::new().await;
    let garbled = |path: &str, reply: Option<Value>| match path.contains("/contracts/results/") {
        true => Some(json!({ "logs": 1 })),
        false => reply,
    };
    let agent = site.agent_behind(garbled);
    agent.ok(CALL, site.deposit(1, 1)).await;
    assert!(!agent.kit.call(CALL, site.deposit(2, 2)).await.is_success());
    agent
        .sandbox
        .advance_clock(std::time::Duration::from_secs(900))
        .unwrap();
    agent
        .kit
        .lift_contract_pause(id(&site.pool), "ana")
        .await
        .unwrap();
    agent.ok(CALL, site.deposit(2, 2)).await;
    assert_eq!(site.holds(&site.gold).await, "997");
}
