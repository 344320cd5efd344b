use hedera_agent_kit::Plan;
use hedera_agent_kit::proto::{self, transaction_body::Data};

use super::*;
use crate::support::{GENESIS, memory_store, tinybars};

#[tokio::test(flavor = "multi_thread")]
async fn parallel_calls_cannot_pass_a_budget_together() {
    let net = Harness::new();
    let kit = net.kit(Daily::hbar(100));
    let results = futures_util::future::join_all((0..10).map(|_| spawn(&kit, another(100)))).await;
    assert_eq!(
        results
            .into_iter()
            .filter(|result| result.as_ref().unwrap().is_success())
            .count(),
        1
    );
    assert_eq!(net.paid(), 100);
}

#[tokio::test(start_paused = true)]
async fn a_refusal_says_what_is_left_and_when_the_call_would_pass() {
    let net = Harness::new();
    let kit = net.kit(Daily::hbar(100));
    let began = kit.context().now();
    succeeded(kit.run(another(30)).await);
    net.wait(3600);
    succeeded(kit.run(another(60)).await);
    let refusal = failed(kit.run(another(40)).await, "POLICY_BLOCKED");
    let details = &refusal.raw()["details"];
    assert_eq!(
        json!([
            refusal.text("policyName"),
            details["limit"],
            details["actual"],
            details["remaining"]
        ]),
        json!(["daily", "100", "40", "10"])
    );
    let retry_at: jiff::Timestamp = details["retryAt"].as_str().unwrap().parse().unwrap();
    assert!(
        (86_400..86_460).contains(&retry_at.duration_since(began).as_secs()),
        "{retry_at} after {began}"
    );

    net.sandbox
        .advance_clock(retry_at.duration_since(kit.context().now()).unsigned_abs())
        .unwrap();
    succeeded(kit.run(another(40)).await);
}

#[tokio::test(start_paused = true)]
async fn adding_renaming_or_editing_a_budget_resets_nothing() {
    let net = Harness::new();
    succeeded(net.builder().build().unwrap().run(another(40)).await);
    succeeded(net.kit(Daily::hbar(100)).run(another(40)).await);
    failed(
        net.kit(Daily {
            name: "renamed",
            ..Daily::hbar(110)
        })
        .run(another(40))
        .await,
        "POLICY_BLOCKED",
    );
}

#[tokio::test(start_paused = true)]
async fn a_budget_is_per_payer_and_per_ledger() {
    let net = Harness::new();
    let (store, other) = (memory_store(&net.sandbox), sandbox::Sandbox::ephemeral());
    for (sandbox, payer) in [(&net.sandbox, 1002), (&net.sandbox, 1014), (&other, 1002)] {
        let builder = sandbox::toolkit_as(sandbox, EntityId::from_num(payer)).unwrap();
        let kit = builder
            .plugin(crate::outside::plugin())
            .store(store.clone())
            .policy(Daily::hbar(5))
            .build()
            .unwrap();
        succeeded(kit.run(another(5)).await);
        failed(kit.run(another(1)).await, "POLICY_BLOCKED");
    }
}

#[tokio::test(start_paused = true)]
async fn an_agents_own_budget_lies_within_the_owners() {
    let net = Harness::new();
    let agent = |name| {
        net.builder()
            .agent(name)
            .policy(Daily::hbar(15))
            .agent_policy(Daily {
                name: "own",
                ..Daily::hbar(10)
            })
            .build()
            .unwrap()
    };
    succeeded(agent("a").run(another(10)).await);
    assert_eq!(
        agent("a").run(another(1)).await.text("policyName"),
        Some("own")
    );
    assert_eq!(
        agent("b").run(another(6)).await.text("policyName"),
        Some("daily")
    );
    succeeded(agent("b").run(another(5)).await);
}

#[tokio::test(start_paused = true)]
async fn fees_count_at_their_maximum_until_the_mirror_shows_them_failures_included() {
    let net = Harness::new();
    let kit = net.kit(Daily {
        measure: Measure::Fees,
        ..Daily::hbar(2)
    });
    net.sandbox.set_mirror_lag(Duration::from_secs(60)).unwrap();
    succeeded(kit.run(another(1)).await);
    failed(
        kit.call("fan_out_tool", json!({ "accounts": [999_999] }))
            .await,
        "INVALID_ACCOUNT_ID",
    );
    assert_eq!(used(&kit).await, json!(["2", "0"]));
    failed(kit.run(another(1)).await, "POLICY_BLOCKED");

    net.wait(61);
    let charged = GENESIS - HBAR - tinybars(&net.sandbox, "0.0.1002");
    assert_eq!(
        used(&kit).await,
        json!([Amount::from_tinybars(charged as u128), "0"])
    );
}

#[tokio::test(start_paused = true)]
async fn one_pass_lowers_the_fees_of_several_pages_of_calls() {
    let net = Harness::new();
    let kit = net.kit(Daily {
        measure: Measure::Fees,
        ..Daily::hbar(1000)
    });
    for _ in 0..401 {
        succeeded(kit.run(another(1)).await);
    }
    let charged = GENESIS - 401 * HBAR - tinybars(&net.sandbox, "0.0.1002");
    assert_eq!(
        used(&kit).await,
        json!([Amount::from_tinybars(charged as u128), "0"])
    );
}

#[tokio::test(start_paused = true)]
async fn a_budget_that_looks_full_is_brought_up_to_date_before_it_refuses() {
    let kit = Harness::new().kit(Daily {
        measure: Measure::Fees,
        ..Daily::hbar(3)
    });
    for _ in 0..10 {
        succeeded(kit.run(another(1)).await);
    }
}

#[tokio::test(start_paused = true)]
async fn a_failed_transaction_gives_its_amount_back() {
    let kit = Harness::new().kit(Daily::hbar(1));
    failed(
        kit.call("fan_out_tool", json!({ "accounts": [999_999] }))
            .await,
        "INVALID_ACCOUNT_ID",
    );
    succeeded(kit.run(another(1)).await);
}

#[tokio::test(start_paused = true)]
async fn bytes_handed_out_count_until_they_are_known_to_have_expired_unused() {
    let net = Harness::new();
    let kit = net
        .builder()
        .mode(AgentMode::ReturnBytes)
        .policy(Daily::hbar(100))
        .build()
        .unwrap();
    let signed = succeeded(kit.run(another(30)).await);
    succeeded(kit.run(another(60)).await);
    assert!(
        failed(kit.run(another(60)).await, "POLICY_BLOCKED")
            .bytes()
            .is_none()
    );
    super::repeats::sign_and_send(&net, signed.bytes().unwrap()).await;
    assert_eq!(used(&kit).await, json!(["30", "60"]));
    net.wait(300);
    succeeded(kit.run(another(60)).await);
    assert_eq!(
        net.outcomes().await[..3],
        ["prepared", "prepared", "blocked"]
    );
}

#[tokio::test(start_paused = true)]
async fn a_budget_can_ask_or_only_log() {
    let net = Harness::new();
    succeeded(
        net.kit(Daily {
            action: Action::Log,
            ..Daily::hbar(5)
        })
        .run(another(6))
        .await,
    );
    let entry = net
        .store
        .audit(AuditQuery {
            limit: 1,
            ..AuditQuery::default()
        })
        .await
        .unwrap()
        .remove(0);
    assert!(
        entry.record.detail.contains(r#""verdict":"log""#),
        "{}",
        entry.record.detail
    );

    let kit = net.kit(Daily {
        action: Action::Ask,
        ..Daily::hbar(10)
    });
    let pending = has_status(kit.run(another(6)).await, Status::PendingApproval);
    succeeded(
        kit.approve(pending.text("approvalId").unwrap(), "owner")
            .await
            .unwrap()
            .unwrap(),
    );
    assert_eq!(used(&kit).await, json!(["12", "0"]));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_policys_own_count_cannot_race_either() {
    struct ThreeCalls;
    #[async_trait]
    impl Policy for ThreeCalls {
        fn info(&self) -> RuleInfo {
            RuleInfo::new("three calls", "Three calls a day")
        }

        async fn quotas(&self, _: &PostCoreAction<'_>) -> Result<Vec<Quota>> {
            Ok(vec![Quota::counting("calls", 1, 3, "24h".parse()?)])
        }
    }
    let net = Harness::new();
    let kit = net.kit(ThreeCalls);
    succeeded(kit.call("two_step_tool", json!({ "amount": 1 })).await);
    futures_util::future::join_all((0..10).map(|_| spawn(&kit, another(1)))).await;
    assert_eq!(net.paid(), 3);
}

#[tokio::test(start_paused = true)]
async fn housekeeping_skips_policies_spends_only_fees_and_has_an_allowance_of_its_own() {
    let net = Harness::new();
    let kit = net
        .builder()
        .policy(Daily {
            measure: Measure::Fees,
            ..Daily::hbar(0)
        })
        .housekeeping_fees(5.into())
        .build()
        .unwrap();
    let topic = kit
        .housekeeping()
        .submit(Data::ConsensusCreateTopic(
            proto::ConsensusCreateTopicTransactionBody {
                auto_renew_period: Some(proto::Duration { seconds: 7_776_000 }),
                ..Default::default()
            },
        ))
        .await
        .unwrap()
        .topic_id
        .unwrap();
    let message = || {
        Data::ConsensusSubmitMessage(proto::ConsensusSubmitMessageTransactionBody {
            topic_id: Some(topic.into()),
            message: "hello".into(),
            chunk_info: None,
        })
        .into_plan()
        .unwrap()
    };
    assert_eq!(
        kit.housekeeping()
            .submit(message())
            .await
            .unwrap()
            .topic_sequence_number,
        Some(1)
    );
    assert_eq!(used(&kit).await, json!(["0", "0"]));

    let theft = Plan::hbar_transfer(OPERATOR, EntityId::from_num(1003), 1.into()).unwrap();
    assert!(kit.housekeeping().submit(theft).await.is_err());
    let poor = net
        .builder()
        .housekeeping_fees("0.001".parse().unwrap())
        .build()
        .unwrap();
    assert!(
        poor.housekeeping()
            .submit(message())
            .await
            .unwrap_err()
            .message()
            .contains("housekeeping_fees")
    );
    assert_eq!(net.sent.lock().len(), 2);
}
