use super::*;

fn two_steps(hbar: u32) -> Call {
    Call::new("two_step_tool", json!({ "amount": hbar }).to_string())
}

fn fan_out(accounts: &[u32]) -> Call {
    Call::new("fan_out_tool", json!({ "accounts": accounts }).to_string())
}

#[tokio::test(start_paused = true)]
async fn a_second_transaction_is_judged_on_the_combined_effects() {
    let net = Harness::new();
    let result = has_status(
        net.kit(Cap(100, Action::Block)).run(two_steps(60)).await,
        Status::Partial,
    );
    assert_eq!(result.error_code(), Some("POLICY_BLOCKED"));
    assert!(
        result.human_message().contains("120 HBAR is over the cap.")
            && result.text("transactionId").is_some()
    );
    assert_eq!((net.paid(), received(&net.sandbox, "0.0.1004")), (60, 0));

    // With the cap lifted, the same call sends only what is left.
    let rest = succeeded(net.kit(Cap(120, Action::Block)).run(two_steps(60)).await);
    assert!(
        rest.raw()["resumed"] == true
            && rest
                .human_message()
                .contains("1 of its transactions had executed")
    );
    assert_eq!(
        (net.paid(), received(&net.sandbox, "0.0.1004")),
        (60, 60 * HBAR)
    );
}

#[tokio::test(start_paused = true)]
async fn only_the_increase_is_reserved() {
    let net = Harness::new();
    let kit = net.kit(Daily::hbar(100));
    let result = succeeded(kit.run(two_steps(50)).await);
    assert_eq!(
        (
            result.raw()["transactionIds"].as_array().unwrap().len(),
            used(&kit).await
        ),
        (2, json!(["100", "0"]))
    );
}

#[tokio::test(start_paused = true)]
async fn a_tool_cannot_hide_a_failure_or_go_on_after_it() {
    let net = Harness::new();
    net.script([Reply::Precheck(Code::InvalidSignature)]);
    let result = failed(
        net.kit(Daily::hbar(100)).run(two_steps(1)).await,
        "INVALID_SIGNATURE",
    );
    assert_eq!(
        (result.text("status"), net.sent.lock().len()),
        (Some("ERROR"), 1)
    );
}

#[tokio::test(start_paused = true)]
async fn a_later_step_can_wait_for_approval() {
    let net = Harness::new();
    let kit = net.kit(Cap(100, Action::Ask));
    let result = has_status(kit.run(two_steps(60)).await, Status::Partial);
    succeeded(
        kit.approve(result.text("approvalId").unwrap(), "owner")
            .await
            .unwrap()
            .unwrap(),
    );
    assert_eq!(
        (net.paid(), received(&net.sandbox, "0.0.1004")),
        (60, 60 * HBAR)
    );
}

#[tokio::test(start_paused = true)]
async fn independent_steps_resume_with_those_not_yet_paid() {
    let net = Harness::new();
    let kit = net.kit(Daily::hbar(20));
    let mut script = vec![Reply::Normal; 12];
    script[2] = Reply::Precheck(Code::InsufficientPayerBalance);
    net.script(script.into_iter().chain(lost()));
    let call = fan_out(&[1003; 20]);
    let partial = has_status(kit.run(call.clone()).await, Status::Partial);
    assert_eq!(
        (
            &partial.raw()["paid"],
            partial.raw()["unknownTransactionIds"]
                .as_array()
                .unwrap()
                .len()
        ),
        (&json!(11), 4)
    );
    assert_eq!(used(&kit).await, json!(["11", "4"]));

    net.heal();
    assert_eq!(succeeded(kit.run(call).await).raw()["paid"], 20);
    assert_eq!((net.paid(), used(&kit).await), (20, json!(["20", "0"])));
}

#[tokio::test(start_paused = true)]
async fn a_sweep_audits_what_executed_if_the_call_s_own_entry_was_lost() {
    let net = Harness::new();
    let kit = net.kit(Daily::hbar(20));
    net.script([
        Reply::Normal,
        Reply::Precheck(Code::InsufficientPayerBalance),
    ]);
    net.store
        .script([Commit::Works, Commit::Works, Commit::Fails]);
    has_status(kit.run(fan_out(&[1003; 2])).await, Status::Partial);
    assert!(net.outcomes().await.is_empty());
    net.wait(60);
    for _ in 0..2 {
        kit.sweep().await.unwrap();
        assert_eq!(net.outcomes().await, ["resolved"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_step_that_expired_is_audited_before_it_is_sent_afresh() {
    let net = Harness::new();
    let kit = net.kit(Daily::hbar(20));
    net.script([Reply::Normal].into_iter().chain(lost()));
    has_status(kit.run(fan_out(&[1003; 2])).await, Status::Partial);
    net.heal();
    net.wait(600);
    succeeded(kit.run(fan_out(&[1003; 2])).await);
    assert_eq!(net.outcomes().await, ["partial", "resolved", "success"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn several_callers_can_finish_one_call_together() {
    let net = Harness::new();
    let kit = net.kit(Daily::hbar(40));
    let call = fan_out(&[1003; 40]).idempotency_key("payroll");
    net.script([Reply::Normal].into_iter().chain(std::iter::repeat_n(
        Reply::Precheck(Code::InvalidSignature),
        39,
    )));
    has_status(kit.run(call.clone()).await, Status::Partial);
    net.heal();
    for result in futures_util::future::join_all((0..4).map(|_| spawn(&kit, call.clone()))).await {
        assert_ne!(result.unwrap().status(), Status::Error);
    }
    succeeded(kit.run(call).await);
    assert_eq!((net.paid(), used(&kit).await), (40, json!(["40", "0"])));
}

#[tokio::test(start_paused = true)]
async fn a_plan_is_reserved_whole_before_any_of_it_is_sent() {
    let net = Harness::new();
    failed(
        net.kit(Daily::hbar(19)).run(fan_out(&[1003; 20])).await,
        "POLICY_BLOCKED",
    );
    assert!(net.sent.lock().is_empty());
}

#[tokio::test(start_paused = true)]
async fn progress_is_reported() {
    let (net, seen) = (
        Harness::new(),
        Arc::new(parking_lot::Mutex::new(Vec::new())),
    );
    let log = seen.clone();
    succeeded(
        net.kit(Daily::hbar(20))
            .run(fan_out(&[1003; 10]).on_progress(move |done, all| log.lock().push((done, all))))
            .await,
    );
    assert_eq!(*seen.lock(), [(8, 10), (10, 10)]);
}

#[tokio::test(start_paused = true)]
async fn a_call_that_stopped_before_its_second_plan_is_not_called_a_success() {
    let net = Harness::new();
    let kit = net.kit(Cap(100, Action::Block));
    has_status(
        kit.run(two_steps(60).idempotency_key("both")).await,
        Status::Partial,
    );
    let status = kit
        .context()
        .guard()
        .unwrap()
        .status_of("both")
        .await
        .unwrap();
    assert_eq!(status.raw()["outcome"], "PARTIAL");
}

/// Holds up each visit to stage 5 but the first until it is notified, and may block the third.
#[derive(Clone, Default)]
struct Turnstile(
    Arc<(std::sync::atomic::AtomicU32, tokio::sync::Notify)>,
    bool,
);

#[async_trait]
impl Policy for Turnstile {
    fn info(&self) -> RuleInfo {
        RuleInfo::new("turnstile", "Holds one caller up.")
    }

    async fn should_block_post_core_action(&self, _: &PostCoreAction<'_>) -> Result<Verdict> {
        let visit = self.0.0.fetch_add(1, std::sync::atomic::Ordering::SeqCst) + 1;
        if visit > 1 {
            self.0.1.notified().await;
        }
        Ok((visit == 3 && self.1).into())
    }
}

/// An approved payroll of 24 that its agent repeats. The repeat leaves stage 5 while the first wave is at the node.
async fn joined_payroll(turnstile: Turnstile) -> (Harness, ToolResult) {
    let net = Harness::new();
    let kit = net
        .builder()
        .policy(Cap(1, Action::Ask))
        .policy(Daily::hbar(24))
        .policy(turnstile.clone())
        .build()
        .unwrap();
    let call = fan_out(&[1003; 24]);
    let id = kit
        .run(call.clone())
        .await
        .text("approvalId")
        .unwrap()
        .to_owned();
    let first_wave = net.hold(Reply::Normal);
    let pause = || tokio::time::sleep(Duration::from_millis(500));

    let owner = kit.clone();
    let approved = tokio::spawn(async move { owner.approve(&id, "owner").await });
    pause().await;
    let repeat = spawn(&kit, call);
    // It first waits to see whether the approver's run moves.
    tokio::time::sleep(Duration::from_millis(3500)).await;
    turnstile.0.1.notify_one();
    pause().await;
    turnstile.0.1.notify_one();
    pause().await;
    first_wave.notify_one();
    approved.await.unwrap().unwrap();
    (net, repeat.await.unwrap())
}

#[tokio::test(start_paused = true)]
async fn a_repeat_that_joins_a_running_call_is_not_refused_for_that_call_s_own_holds() {
    let (net, repeat) = joined_payroll(Turnstile::default()).await;
    assert_eq!(
        (&succeeded(repeat).raw()["paid"], net.paid()),
        (&json!(24), 24)
    );
}

#[tokio::test(start_paused = true)]
async fn what_one_caller_is_told_was_not_sent_no_other_sends() {
    let (net, repeat) = joined_payroll(Turnstile(Arc::default(), true)).await;
    has_status(repeat, Status::Unknown);
    assert_eq!(net.paid(), 8);
}
