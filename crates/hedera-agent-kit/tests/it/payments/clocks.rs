use std::sync::atomic::{AtomicI64, Ordering};

use super::*;

/// A toolkit and a store on a clock that is as many seconds off the ledger's as the result says.
fn skewed(net: &Harness) -> (Toolkit, Arc<AtomicI64>) {
    let (seconds, ledger) = (Arc::new(AtomicI64::new(0)), net.network().clock().clone());
    let off = seconds.clone();
    let clock = Clock::new(move || {
        ledger.now() + jiff::SignedDuration::from_secs(off.load(Ordering::SeqCst))
    });
    let kit = Toolkit::builder(net.network().with_clock(clock.clone()))
        .operator(OPERATOR, net.key())
        .plugin(crate::outside::plugin())
        .policy(Daily::hbar(100))
        .store(Arc::new(MemoryStore::with_clock(clock)));
    (kit.build().unwrap(), seconds)
}

#[tokio::test(start_paused = true)]
async fn a_clock_that_is_far_off_pays_nothing_and_is_named_as_the_cause() {
    let net = Harness::new();
    let (kit, off) = skewed(&net);
    for (seconds, code) in [
        (600, "INVALID_TRANSACTION_START"),
        (-600, "TRANSACTION_EXPIRED"),
    ] {
        off.store(seconds, Ordering::SeqCst);
        let refused = failed(
            kit.call("fan_out_tool", json!({ "accounts": [1003] }))
                .await,
            code,
        );
        assert!(
            refused.human_message().contains("clock"),
            "{}",
            refused.human_message()
        );
    }
    assert_eq!((net.paid(), used(&kit).await), (0, json!(["0", "0"])));
    for seconds in [4, -60] {
        off.store(seconds, Ordering::SeqCst);
        succeeded(kit.run(another(5)).await);
    }
}

#[tokio::test(start_paused = true)]
async fn a_clock_that_steps_back_frees_no_budget_and_repeats_no_payment() {
    let net = Harness::new();
    let (kit, off) = skewed(&net);
    let call = payout(60).idempotency_key("rent");
    succeeded(kit.run(call.clone()).await);
    for seconds in [-30, -3 * 86_400] {
        off.store(seconds, Ordering::SeqCst);
        failed(kit.run(another(60)).await, "POLICY_BLOCKED");
        failed(kit.run(payout(60)).await, "ALREADY_PAID");
        assert!(kit.run(call.clone()).await.is_replay());
    }
    assert_eq!(net.paid(), 60);
}

#[tokio::test(start_paused = true)]
async fn a_clock_that_jumps_ahead_does_not_end_an_unknown_outcome() {
    let net = Harness::new();
    let (kit, off) = skewed(&net);
    net.script(lost());
    has_status(kit.run(payout(60)).await, Status::Unknown);
    off.store(3 * 86_400, Ordering::SeqCst);
    kit.sweep().await.unwrap();
    assert_eq!(used(&kit).await, json!(["0", "60"]));
}
