use super::*;

async fn pending(kit: &Toolkit, call: Call) -> String {
    has_status(kit.run(call).await, Status::PendingApproval)
        .text("approvalId")
        .unwrap()
        .to_owned()
}

#[tokio::test(start_paused = true)]
async fn an_ask_signs_nothing_and_one_approval_pays_once() {
    let net = Harness::new();
    let kit = net.kit(Cap(50, Action::Ask));
    let id = pending(&kit, payout(60)).await;
    assert_eq!(pending(&kit, payout(60)).await, id);
    let waiting = kit.approvals().await.unwrap();
    assert_eq!(
        (waiting.len(), &waiting[0].asks[0]),
        (1, &"60 HBAR is over the cap.".to_owned())
    );
    assert!(waiting[0].summary.join(" ").contains("0.0.1003"));
    assert!(net.sent.lock().is_empty());

    let paid = succeeded(
        net.kit(Cap(50, Action::Ask))
            .approve(&id, "owner")
            .await
            .unwrap()
            .unwrap(),
    );
    assert_eq!(
        kit.approve(&id, "owner").await.unwrap_err().code(),
        "APPROVAL_CLOSED"
    );
    assert_eq!(
        succeeded(kit.run(payout(60)).await).text("transactionId"),
        paid.text("transactionId")
    );
    assert_ne!(pending(&kit, another(60)).await, id);
    assert_eq!(net.paid(), 60);
    assert_eq!(
        net.outcomes().await,
        [
            "pending", "replayed", "approved", "success", "replayed", "pending"
        ]
    );
}

#[tokio::test(start_paused = true)]
async fn an_agent_that_returns_days_after_its_call_was_approved_does_not_pay_again() {
    let net = Harness::new();
    let kit = net.kit(Cap(50, Action::Ask));
    let id = pending(&kit, payout(60)).await;
    succeeded(kit.approve(&id, "owner").await.unwrap().unwrap());
    let days_pass = || net.wait(3 * 86_400);

    // Nothing asks about the payment now, as when an approval has made its payee known.
    let kit = net.kit(Cap(100, Action::Ask));
    days_pass();
    failed(kit.run(payout(60)).await, "ALREADY_PAID");
    assert_eq!(net.paid(), 60);
    days_pass();
    succeeded(kit.run(payout(60)).await);
    assert_eq!(net.paid(), 120);
}

#[tokio::test(flavor = "multi_thread")]
async fn approvers_sweeps_and_retries_at_once_pay_once() {
    for _ in 0..10 {
        let net = Harness::new();
        let kit = net.kit(Cap(50, Action::Ask));
        let id = pending(&kit, payout(60)).await;
        let racer = |index| {
            let (kit, id) = (kit.clone(), id.clone());
            tokio::spawn(async move {
                match index % 3 {
                    0 => drop(kit.approve(&id, "owner").await),
                    1 => kit.sweep().await.unwrap(),
                    _ => drop(kit.run(payout(60)).await),
                }
            })
        };
        futures_util::future::try_join_all((0..9).map(racer))
            .await
            .unwrap();
        assert_eq!(net.paid(), 60);
    }
}

#[tokio::test(start_paused = true)]
async fn a_denial_stands_until_the_approval_expires() {
    for call in [payout(60), payout(60).idempotency_key("k")] {
        let net = Harness::new();
        let kit = net.kit(Cap(50, Action::Ask));
        let id = pending(&kit, call.clone()).await;
        kit.decide(&id, Decision::Deny, "owner").await.unwrap();
        failed(kit.run(call.clone()).await, "APPROVAL_DENIED");
        assert!(kit.approve(&id, "owner").await.is_err());
        net.wait(86_401);
        assert_ne!(pending(&kit, call).await, id);
    }
}

#[tokio::test(start_paused = true)]
async fn an_approval_expires_whether_or_not_it_was_given() {
    let net = Harness::new();
    let kit = net
        .builder()
        .policy(Cap(50, Action::Ask))
        .approvals_expire_after(Duration::from_secs(60))
        .build()
        .unwrap();
    let (undecided, given) = (
        pending(&kit, payout(60)).await,
        pending(&kit, payout(70)).await,
    );
    kit.decide(&given, Decision::Approve, "owner")
        .await
        .unwrap();
    net.wait(61);
    assert!(kit.approvals().await.unwrap().is_empty());
    assert_eq!(
        kit.approve(&undecided, "owner").await.unwrap_err().code(),
        "APPROVAL_CLOSED"
    );
    kit.sweep().await.unwrap();
    assert_eq!(
        (kit.approval(&given).await.unwrap().state, net.paid()),
        (ApprovalState::Expired, 0)
    );
}

#[tokio::test(start_paused = true)]
async fn an_approved_plan_is_judged_again() {
    let net = Harness::new();
    let kit = net
        .builder()
        .policy(Cap(50, Action::Ask))
        .policy(Daily::hbar(100))
        .build()
        .unwrap();
    let id = pending(&kit, payout(60)).await;
    succeeded(kit.run(payout(50)).await);
    failed(
        kit.approve(&id, "owner").await.unwrap().unwrap(),
        "POLICY_BLOCKED",
    );
    // Nobody is asked about a call that cannot pass.
    failed(kit.run(payout(60)).await, "POLICY_BLOCKED");
    assert_eq!(net.paid(), 50);
}

#[tokio::test(start_paused = true)]
async fn a_new_ask_needs_a_new_approval() {
    let net = Harness::new();
    let kit = net
        .builder()
        .policy(Cap(50, Action::Ask))
        .policy(Daily {
            action: Action::Ask,
            ..Daily::hbar(100)
        })
        .build()
        .unwrap();
    let id = pending(&kit, payout(60)).await;
    succeeded(kit.run(payout(50)).await);
    let again = has_status(
        kit.approve(&id, "owner").await.unwrap().unwrap(),
        Status::PendingApproval,
    );
    assert!(kit.approve(&id, "owner").await.is_err());
    succeeded(
        kit.approve(again.text("approvalId").unwrap(), "owner")
            .await
            .unwrap()
            .unwrap(),
    );
    assert_eq!(net.paid(), 110);
}

#[tokio::test(start_paused = true)]
async fn a_toolkit_with_other_policies_only_records_the_decision() {
    let net = Harness::new();
    let (agent, owner) = (
        net.kit(Cap(50, Action::Ask)),
        net.builder().build().unwrap(),
    );
    for hbar in [60, 70] {
        assert!(
            owner
                .approve(&pending(&agent, payout(hbar)).await, "owner")
                .await
                .unwrap()
                .is_none()
        );
    }
    owner.sweep().await.unwrap();
    assert_eq!(net.paid(), 0);
    succeeded(agent.run(payout(60)).await);
    agent.sweep().await.unwrap();
    assert_eq!(net.paid(), 130);
}

#[tokio::test(start_paused = true)]
async fn an_approval_is_bound_to_its_agent_and_ledger() {
    let net = Harness::new();
    let kit = net.kit(Cap(50, Action::Ask));
    let id = pending(&kit, payout(60)).await;
    kit.decide(&id, Decision::Approve, "owner").await.unwrap();
    let other = net
        .builder()
        .agent("other")
        .policy(Cap(50, Action::Ask))
        .build()
        .unwrap();
    assert_ne!(pending(&other, payout(60)).await, id);
    assert!(
        other
            .context()
            .guard()
            .unwrap()
            .status_of(&id)
            .await
            .is_err()
    );
    let elsewhere = sandbox::toolkit(&sandbox::Sandbox::ephemeral())
        .store(net.store.clone())
        .build()
        .unwrap();
    assert_eq!(
        elsewhere.approval(&id).await.unwrap_err().code(),
        "NOT_FOUND"
    );
}

#[tokio::test(start_paused = true)]
async fn in_return_bytes_mode_the_repeated_call_gets_the_approved_bytes_once() {
    let net = Harness::new();
    let kit = net
        .builder()
        .mode(AgentMode::ReturnBytes)
        .policy(Cap(50, Action::Ask))
        .build()
        .unwrap();
    let id = pending(&kit, payout(60)).await;
    assert!(kit.approve(&id, "owner").await.unwrap().is_none());
    kit.sweep().await.unwrap();
    assert!(succeeded(kit.run(payout(60)).await).bytes().is_some());
    assert_ne!(pending(&kit, payout(60)).await, id);
}

#[tokio::test(start_paused = true)]
async fn a_query_can_need_approval_too() {
    struct AskAlways;
    #[async_trait]
    impl Policy for AskAlways {
        fn info(&self) -> RuleInfo {
            RuleInfo::new("ask", "Always asks")
        }

        async fn should_block_pre_tool_execution(
            &self,
            _: &PreToolExecution<'_>,
        ) -> Result<Verdict> {
            Ok(Verdict::ask("May it?"))
        }
    }
    let kit = Harness::new().kit(AskAlways);
    let query = Call::new("secret_query_tool", "");
    let id = pending(&kit, query.clone()).await;
    assert_eq!(pending(&kit, query.clone()).await, id);
    assert!(kit.approve(&id, "owner").await.unwrap().is_none());
    assert_eq!(
        succeeded(kit.run(query.clone()).await).text("result"),
        Some("swordfish")
    );
    assert_ne!(pending(&kit, query).await, id);
}
