//! Callers who go away before they have their answer.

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
    assert_eq!(net.outcomes().await, ["success"]);
}

#[tokio::test(start_paused = true)]
async fn a_success_that_no_caller_waited_for_is_the_answer_to_one_repeat() {
    let net = Harness::new();
    let (kit, release) = (net.kit(Daily::hbar(100)), net.hold(Reply::Normal));
    let caller = spawn(&kit, payout(7));
    net.until_sent(1).await;
    caller.abort();
    assert!(caller.await.is_err());
    release.notify_one();
    kit.shutdown().await;

    let kit = net.kit(Daily::hbar(100));
    *net.store.load_delay.lock() = Some(Duration::from_secs(1));
    let (one, other) = tokio::join!(kit.run(payout(7)), kit.run(payout(7)));
    assert!(succeeded(one).is_replay());
    failed(other, "ALREADY_PAID");
    assert_eq!(net.paid(), 7);
}

#[tokio::test(start_paused = true)]
async fn an_answer_that_was_lost_on_its_way_is_followed_by_already_paid() {
    let net = Harness::new();
    let kit = net.builder().hook(Lingering).build().unwrap();
    hang_up(&kit, payout(7)).await;
    failed(kit.run(payout(7)).await, "ALREADY_PAID");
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
    assert_eq!(net.outcomes().await, ["pending"]);
}

#[tokio::test(start_paused = true)]
async fn a_closing_commit_that_fails_or_seems_to_never_leads_to_a_second_payment() {
    for (closing, code) in [
        (Commit::Fails, None),
        (Commit::AppliedButFails, Some("ALREADY_PAID")),
    ] {
        let net = Harness::new();
        let kit = net.kit(Daily::hbar(100));
        net.store.script([Commit::Works, closing]);
        succeeded(kit.run(payout(7)).await);
        assert_eq!(kit.run(payout(7)).await.error_code(), code);
        assert_eq!(net.paid(), 7);
    }
}

fn with_a_models_key(key: &str) -> Call {
    let params = json!({ "amount": 7, "idempotencyKey": key });
    Call::new("payout_tool", params.to_string())
}

#[tokio::test(start_paused = true)]
async fn a_new_key_does_not_pay_beside_a_call_whose_process_has_just_crashed() {
    let net = Harness::new();
    // Its toolkit stands still from here on, with the transaction on its way.
    net.store.script([Commit::AppliedButHangs]);
    hang_up(&net.kit(Daily::hbar(100)), with_a_models_key("first")).await;

    let kit = net.kit(Daily::hbar(100));
    let preview = kit.run(with_a_models_key("new").dry_run(true)).await;
    failed(preview, "EARLIER_CALL_OPEN");
    failed(kit.run(with_a_models_key("new")).await, "EARLIER_CALL_OPEN");
    succeeded(kit.run(with_a_models_key("first")).await);
    assert_eq!(net.paid(), 7);
}

#[tokio::test(start_paused = true)]
async fn what_the_owner_does_with_a_crashed_call_is_no_answer_to_its_agent() {
    for command in ["resume", "abandon", "show"] {
        let net = Harness::new();
        // The transaction executes, and the journal is left as a crash would leave it.
        net.store.script([Commit::Works, Commit::Fails]);
        (net.kit(Daily::hbar(100)).run(with_a_models_key("first"))).await;

        let kit = net.kit(Daily::hbar(100));
        let id = kit.open_calls().await.unwrap().remove(0).id;
        match command {
            "resume" => drop(succeeded(kit.resume(&id).await.unwrap())),
            "abandon" => drop(kit.abandon(&id, "owner").await.unwrap()),
            _ => drop(kit.call_record(&id).await.unwrap()),
        }
        let retry = kit.run(with_a_models_key("new")).await;
        assert_eq!(net.paid(), 7, "{command}");
        failed(retry, "EARLIER_CALL_OPEN");

        assert_eq!(kit.call_record(&id).await.unwrap().outcome, "SUCCESS");
        failed(kit.run(with_a_models_key("new")).await, "EARLIER_CALL_OPEN");
        succeeded(kit.run(with_a_models_key("first")).await);
        succeeded(kit.run(with_a_models_key("new")).await);
        assert_eq!(net.paid(), 14, "{command}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_new_key_pays_only_once_the_outcome_of_a_cancelled_call_has_been_told() {
    let net = Harness::new();
    let (kit, release) = (net.kit(Daily::hbar(100)), net.hold(Reply::Normal));
    hang_up(&kit, with_a_models_key("first")).await;
    let retry = spawn(&kit, with_a_models_key("new"));
    tokio::time::sleep(Duration::from_secs(1)).await;
    release.notify_one();
    failed(retry.await.unwrap(), "EARLIER_CALL_OPEN");
    failed(kit.run(with_a_models_key("new")).await, "EARLIER_CALL_OPEN");
    assert_eq!(net.paid(), 7);

    assert!(succeeded(kit.run(with_a_models_key("first")).await).is_replay());
    succeeded(kit.run(with_a_models_key("new")).await);
    assert_eq!(net.paid(), 14);
}

#[tokio::test(start_paused = true)]
async fn callers_who_stay_all_pay_under_their_own_keys() {
    let net = Harness::new();
    let (kit, release) = (net.kit(Daily::hbar(100)), net.hold(Reply::Normal));
    let first = spawn(&kit, with_a_models_key("first"));
    net.until_sent(1).await;
    succeeded(kit.run(with_a_models_key("beside it")).await);
    let elsewhere = spawn(&net.kit(Daily::hbar(100)), with_a_models_key("elsewhere"));
    tokio::time::sleep(Duration::from_secs(1)).await;
    assert_eq!(net.paid(), 7);
    release.notify_one();
    for call in [first, elsewhere] {
        succeeded(call.await.unwrap());
    }
    assert_eq!(net.paid(), 21);
}
