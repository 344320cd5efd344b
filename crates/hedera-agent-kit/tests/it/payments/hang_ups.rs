//! What the journal tells other processes of a caller who has gone.

use super::*;

/// Takes ten seconds over stage 5.
struct Slow;

#[async_trait]
impl Policy for Slow {
    fn info(&self) -> RuleInfo {
        RuleInfo::new("slow", "Thinks it over.")
    }

    async fn should_block_post_core_action(&self, _: &PostCoreAction<'_>) -> Result<Verdict> {
        tokio::time::sleep(Duration::from_secs(10)).await;
        Ok(Verdict::Allow)
    }
}

/// Takes ten seconds over each outcome.
struct Lingering;

#[async_trait]
impl Hook for Lingering {
    fn info(&self) -> RuleInfo {
        RuleInfo::new("lingering", "Writes it up.")
    }

    async fn on_finish(&self, _: &Finished<'_>) -> Result<()> {
        tokio::time::sleep(Duration::from_secs(10)).await;
        Ok(())
    }
}

async fn latest(net: &Harness, kit: &Toolkit) -> Option<CallRow> {
    tokio::time::sleep(Duration::from_millis(10)).await;
    let scope = Arc::new(Scope {
        ledger: kit.ledger().await.unwrap(),
        payer: OPERATOR.to_string(),
        agent: kit.context().agent().to_owned(),
    });
    let rows = net.store.calls(CallQuery::Latest(scope)).await;
    rows.unwrap().pop()
}

/// Whether another process would take the same call for a new payment.
async fn is_owned(net: &Harness, kit: &Toolkit) -> bool {
    latest(net, kit).await.unwrap().owner.is_some()
}

async fn hang_up(kit: &Toolkit, call: Call) {
    let waited = tokio::time::timeout(Duration::from_secs(5), kit.run(call));
    assert!(waited.await.is_err());
}

#[tokio::test(start_paused = true)]
async fn a_call_that_is_cancelled_while_it_is_judged_leaves_the_payment_to_its_retry() {
    let net = Harness::new();
    let kit = net.kit(Slow);
    hang_up(&kit, payout(7)).await;
    succeeded(kit.run(payout(7)).await);
    kit.shutdown().await;
    assert_eq!((net.paid(), net.sent.lock().len()), (7, 1));
    assert_eq!(net.outcomes().await, ["failed", "success"]);
}

#[tokio::test(start_paused = true)]
async fn a_call_that_is_cancelled_while_it_is_judged_leaves_a_sweep_nothing_to_send() {
    let net = Harness::new();
    let kit = net.kit(Slow);
    hang_up(&kit, payout(7)).await;
    net.store
        .script([Commit::Works, Commit::Fails, Commit::Fails]);
    tokio::time::sleep(Duration::from_secs(10)).await;
    net.store.script([]);
    kit.sweep().await.unwrap();
    assert_eq!((net.paid(), latest(&net, &kit).await), (0, None));
}

#[tokio::test(start_paused = true)]
async fn a_hang_up_is_written_down_while_the_call_runs() {
    let net = Harness::new();
    let (kit, _release) = (net.kit(Daily::hbar(100)), net.hold(Reply::Normal));
    let caller = spawn(&kit, payout(7));
    net.until_sent(1).await;
    assert!(is_owned(&net, &kit).await);
    caller.abort();
    assert!(!is_owned(&net, &kit).await);
}

#[tokio::test(start_paused = true)]
async fn a_hang_up_during_the_finish_hooks_is_written_down_for_a_call_and_its_replay() {
    let net = Harness::new();
    let kit = net.builder().hook(Lingering).build().unwrap();
    for _ in 0..2 {
        let caller = spawn(&kit, payout(7));
        assert!(is_owned(&net, &kit).await);
        caller.abort();
        assert!(!is_owned(&net, &kit).await);
    }
    assert!(succeeded(kit.run(payout(7)).await).is_replay());
    assert_eq!(net.paid(), 7);
}

#[tokio::test(start_paused = true)]
async fn a_hang_up_on_a_call_that_was_taken_over_is_written_down() {
    let net = Harness::new();
    net.script(lost());
    let unknown = net.kit(Daily::hbar(100)).run(payout(7)).await;
    has_status(unknown, Status::Unknown);
    net.heal();
    let kit = net.builder().hook(Lingering).build().unwrap();
    hang_up(&kit, payout(7)).await;
    assert_eq!((net.paid(), is_owned(&net, &kit).await), (7, false));
}

#[tokio::test(start_paused = true)]
async fn a_result_is_given_up_again_if_the_commit_that_claims_it_hangs_or_seems_to_fail() {
    let net = Harness::new();
    let kit = net.kit(Daily::hbar(100));
    drop(kit.start(payout(7)).await);
    assert!(!is_owned(&net, &kit).await);

    net.store.script([Commit::AppliedButHangs]);
    hang_up(&kit, payout(7)).await;
    assert!(!is_owned(&net, &kit).await);

    net.store.script([Commit::AppliedButFails]);
    failed(kit.run(payout(7)).await, "STORE_UNAVAILABLE");
    assert!(!is_owned(&net, &kit).await);

    assert!(succeeded(kit.run(payout(7)).await).is_replay());
    assert_eq!(net.paid(), 7);
}

#[tokio::test(start_paused = true)]
async fn a_call_that_is_cancelled_while_it_is_judged_asks_for_no_approval() {
    let net = Harness::new();
    let kit = net
        .builder()
        .policy(Slow)
        .policy(Cap(1, Action::Ask))
        .build()
        .unwrap();
    hang_up(&kit, payout(7)).await;
    has_status(kit.run(payout(7)).await, Status::PendingApproval);
    assert_eq!(net.outcomes().await, ["failed", "pending"]);
}

#[tokio::test(start_paused = true)]
async fn a_hang_up_after_a_closing_commit_that_failed_is_written_down() {
    for closing in [Commit::Fails, Commit::AppliedButFails] {
        let net = Harness::new();
        let kit = net.kit(Daily::hbar(100));
        net.store.script([Commit::Works, closing]);
        drop(kit.start(payout(7)).await);
        assert!(!is_owned(&net, &kit).await);
        assert!(succeeded(kit.run(payout(7)).await).is_replay());
        assert_eq!(net.paid(), 7);
    }
}

#[tokio::test(start_paused = true)]
async fn a_result_that_arrived_is_not_given_again_because_its_commit_seemed_to_fail() {
    let net = Harness::new();
    let kit = net.kit(Daily::hbar(100));
    net.store.script([Commit::Works, Commit::AppliedButFails]);
    for _ in 0..2 {
        assert!(!succeeded(kit.run(payout(7)).await).is_replay());
    }
    assert_eq!(net.paid(), 14);
}
