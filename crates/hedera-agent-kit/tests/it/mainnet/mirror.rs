use futures_util::future::join_all;
use hedera_agent_kit::sandbox::Fault;
use hedera_agent_kit::{AgentMode, Mirror, MirrorReply, Result, Status, async_trait};
use serde_json::{Value, json};

use super::*;
use crate::harness::{Harness, Reply, payout};
use crate::policies::world::*;
use crate::support::{failed, pay, succeeded};

fn requests(sandbox: &Sandbox) -> u64 {
    sandbox.stats().mirror_requests
}

#[tokio::test]
async fn a_burst_of_queries_is_paced_and_none_is_throttled() {
    let net = Served::new().await;
    let kit = net.kit();
    let balance = || kit.call("get_hbar_balance_query_tool", json!({}));
    for result in join_all((0..120).map(|_| balance())).await {
        succeeded(result);
    }
    assert_eq!(net.sandbox.stats().mirror_throttled, 0);
}

#[tokio::test]
async fn a_payroll_looks_each_payee_up_once() {
    let world = World::new();
    let token = world.token_of(ME, json!({ "feeScheduleKey": false })).await;
    let payees =
        Vec::from_iter((0..100).map(|_| world.sandbox.create_account(1).unwrap().account_id));
    let row = |payee| json!({ "accountId": payee, "amount": 1 });
    let params =
        json!({ "tokenId": token, "transfers": payees.iter().map(row).collect::<Value>() });
    let kit = world.kit(json!({ "type": "budget", "limits": { "*": 1000 }, "per": "24h" }));
    let before = requests(&world.sandbox);
    let result = passes(&kit, "bulk_transfer_tool", params).await;
    assert!(requests(&world.sandbox) - before <= 115);
    assert_eq!(result.raw()["paid"].as_array().unwrap().len(), 100);
}

#[tokio::test(start_paused = true)]
async fn a_refusal_asks_about_unsettled_payments_by_pages() {
    for mode in [AgentMode::Autonomous, AgentMode::ReturnBytes] {
        for lag in [0, 60] {
            let world = World::new();
            world
                .sandbox
                .set_mirror_lag(Duration::from_secs(lag))
                .unwrap();
            let budget = json!({ "type": "budget", "limits": { "HBAR": 260 }, "per": "24h" });
            let kit = world
                .builder(&budget)
                .mode(mode)
                .account(OPERATOR)
                .build()
                .unwrap();
            for _ in 0..250 {
                succeeded(kit.call(PAY, pay(1)).await);
            }
            let before = requests(&world.sandbox);
            failed(kit.call(PAY, pay(20)).await, "POLICY_BLOCKED");
            let asked = requests(&world.sandbox) - before;
            assert!(asked <= 8, "{mode} {lag}: {asked}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_throttle_is_not_a_policys_refusal() {
    let world = World::new();
    let kit = world.kit(json!({ "type": "budget", "limits": { "HBAR": 10 }, "per": "24h" }));
    world
        .sandbox
        .inject(Fault::MirrorThrottled { count: u32::MAX })
        .unwrap();
    let result = failed(kit.call(PAY, pay(1)).await, "MIRROR_UNAVAILABLE");
    assert_eq!(result.text("policyName"), None);
    world.sandbox.clear_faults().unwrap();
    succeeded(kit.call(PAY, pay(1)).await);
    assert_eq!(received(&world.sandbox, BOB), HBAR);
}

#[tokio::test(start_paused = true)]
async fn a_lost_payment_is_settled_on_a_network_that_makes_no_blocks_while_idle() {
    let net = Harness::new();
    net.sandbox.set_quiescent(true).unwrap();
    let kit = net.builder().build().unwrap();
    net.script(vec![Reply::Lost; 100]);
    let rent = || payout(5).idempotency_key("rent");
    assert_eq!(kit.run(rent()).await.status(), Status::Unknown);
    net.heal();
    net.wait(200);
    succeeded(kit.run(rent()).await);
    assert_eq!(net.paid(), 5);
}

#[tokio::test(start_paused = true)]
async fn a_mirror_that_has_pruned_a_payment_does_not_prove_it_unpaid() {
    let net = Harness::new();
    let kit = net.builder().build().unwrap();
    net.blind();
    let rent = || payout(5).idempotency_key("rent");
    assert_eq!(kit.run(rent()).await.status(), Status::Unknown);
    net.wait(1000);
    net.sandbox.prune_mirror().unwrap();
    net.heal();
    net.wait(100);
    assert_eq!(kit.run(rent()).await.status(), Status::Unknown);
    assert_eq!(net.paid(), 5);
}

/// The mirror node of a sandbox that stands in for testnet.
struct Testnet(Sandbox);

#[async_trait]
impl Mirror for Testnet {
    async fn request(&self, path: &str, _: Option<&[u8]>) -> Result<MirrorReply> {
        let reply = self.0.rest("GET", path, &[]);
        Ok(MirrorReply::new(reply.status, reply.body))
    }
}

#[tokio::test]
async fn a_key_from_before_a_reset_of_testnet_is_free_again() {
    let store: Arc<dyn Store> = Arc::new(MemoryStore::new());
    let mut params = pay(1);
    params["idempotencyKey"] = "rent".into();
    let is_replay = async |sandbox: &Sandbox| {
        let network = Network::named("testnet")
            .unwrap()
            .with_mirror(Testnet(sandbox.clone()));
        let kit = Toolkit::builder(network)
            .mode(AgentMode::ReturnBytes)
            .account(OPERATOR);
        let kit = kit
            .plugins(plugins::all_plugins())
            .store(store.clone())
            .build()
            .unwrap();
        succeeded(kit.call(PAY, &params).await).is_replay()
    };
    let first = Sandbox::ephemeral();
    assert_eq!(
        [is_replay(&first).await, is_replay(&first).await],
        [false, true]
    );
    // A block is two seconds long.
    tokio::time::sleep(Duration::from_millis(2500)).await;
    let second = Sandbox::ephemeral();
    second.rest("GET", "/api/v1/blocks", &[]);
    assert!(
        is_replay(&first).await,
        "the mirror node still has the old ledger"
    );
    assert_eq!(
        [is_replay(&second).await, is_replay(&second).await],
        [false, true]
    );
    assert!(
        is_replay(&first).await,
        "a mirror node that was set by mistake leaves no mark"
    );
}
