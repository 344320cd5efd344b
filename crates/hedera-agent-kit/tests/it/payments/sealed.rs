//! A guard's store, whose budgets are counted in memory.

use hedera_agent_kit::store::{CallQuery, Change, Spend, Store};
use rand::SeedableRng;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;

use super::*;

async fn guard(net: &Harness) -> (Toolkit, SealedStore) {
    let store = net.sealed().await;
    let builder = net
        .builder()
        .sealed(store.clone(), policies::OfferedToolsPolicy);
    (builder.policy(Daily::hbar(20)).build().unwrap(), store)
}

#[tokio::test(start_paused = true)]
async fn its_counts_come_to_equal_the_ledger_whichever_commits_fail() {
    let fates = [
        Commit::Works,
        Commit::Works,
        Commit::Fails,
        Commit::AppliedButFails,
    ];
    for seed in 0..20 {
        let (net, mut random) = (Harness::new(), StdRng::seed_from_u64(seed));
        let (kit, store) = guard(&net).await;
        net.store
            .script((0..60).map(|_| *fates.choose(&mut random).unwrap()));
        for _ in 0..3 {
            futures_util::future::join_all((0..5).map(|_| kit.run(another(3)))).await;
        }
        net.store.script([]);
        for _ in 0..3 {
            net.wait(600);
            store.tidy().await.unwrap();
            kit.sweep().await.unwrap();
        }
        let on_ledger = json!([net.paid().to_string(), "0"]);
        assert!(net.paid() <= 20, "seed {seed}");
        assert_eq!(used(&kit).await, on_ledger, "seed {seed}");
        assert_eq!(used(&guard(&net).await.0).await, on_ledger, "seed {seed}");
    }
}

#[tokio::test(start_paused = true)]
async fn it_signs_nothing_that_was_in_flight_before_the_seal() {
    let net = Harness::new();
    net.script(lost());
    has_status(
        net.kit(Daily::hbar(20)).run(payout(5)).await,
        Status::Unknown,
    );
    net.heal();
    let (kit, _) = guard(&net).await;
    kit.sweep().await.unwrap();
    assert_eq!((net.paid(), used(&kit).await), (0, json!(["0", "5"])));
}

#[tokio::test(start_paused = true)]
async fn a_spend_leaves_its_window_at_most_a_minute_late() {
    let net = Harness::new();
    let (kit, store) = guard(&net).await;
    for _ in 0..4 {
        succeeded(kit.run(another(5)).await);
        net.wait(10);
    }
    net.wait(86_400 - 45);
    store.tidy().await.unwrap();
    failed(kit.run(another(1)).await, "POLICY_BLOCKED");
    net.wait(45 + 60);
    succeeded(kit.run(another(20)).await);
    assert_eq!(net.paid(), 40);
}

#[tokio::test(start_paused = true)]
async fn a_new_secret_does_not_take_over_a_call_in_flight_that_bears_its_mark() {
    let net = Harness::new();
    net.script(lost());
    has_status(guard(&net).await.0.run(payout(5)).await, Status::Unknown);
    net.heal();
    // It is now as whoever knew the earlier key could have forged it, with a lucky id.
    let (network, [present, earlier]) = (net.network(), [7, 8].map(|it| Secret::new(&[it; 32])));
    for (old, new) in [(&present, &earlier), (&earlier, &present)] {
        let resealed = SealedStore::reseal(&*net.store, &network, OPERATOR, old, new);
        resealed.await.unwrap();
    }
    guard(&net).await.0.sweep().await.unwrap();
    assert_eq!(net.paid(), 0);
}

#[tokio::test(start_paused = true)]
async fn it_holds_a_payee_to_its_limit_from_before_the_seal_and_across_a_restart() {
    let (net, day) = (Harness::new(), "24h".parse().unwrap());
    let each = policies::BudgetPolicy::for_each_recipient(policies::Limits::hbar(20), day);
    let guard = async || {
        let store = net.sealed().await;
        let builder = net.builder().sealed(store, policies::OfferedToolsPolicy);
        builder.policy(each.clone()).build().unwrap()
    };
    succeeded(net.builder().build().unwrap().run(another(8)).await);
    succeeded(guard().await.run(another(8)).await);
    let kit = guard().await;
    // The tables say that nothing was paid, as if the agent had emptied them.
    let all = CallQuery::All {
        after: String::new(),
        limit: 9,
    };
    for call in net.store.calls(all).await.unwrap() {
        let spends = net.store.spends(&call.id).await.unwrap().into_iter();
        let spends = spends.map(|(it, _)| Spend { amount: 0, ..it }).collect();
        net.store
            .commit(Change {
                spends,
                ..Default::default()
            })
            .await
            .unwrap();
    }
    failed(kit.run(another(5)).await, "POLICY_BLOCKED");
    succeeded(kit.run(another(4)).await);
    assert_eq!(net.paid(), 20);
}
