//! The caps that are written into bodies: network fees, and the fees of paid topics.

use hedera_agent_kit::proto::{self, transaction_body::Data};
use hedera_agent_kit::{
    Amount, Policy, PostCoreAction, Result, RuleInfo, Toolkit, Verdict, async_trait,
};
use serde_json::{Value, json};

use super::world::*;
use crate::support::{HBAR, failed, mirror, pay, received};

fn tinybars(hbar: &Value) -> i64 {
    hbar.as_str()
        .unwrap()
        .parse::<Amount>()
        .unwrap()
        .to_tinybars()
        .unwrap()
}

#[tokio::test]
async fn max_fee_lowers_the_fee_that_is_signed() {
    let world = World::new();
    let paid = passes(
        &world.kit(json!({ "type": "max_fee", "max": "0.05" })),
        PAY,
        pay(1),
    )
    .await;
    let id = text(&paid, "transactionId")
        .parse::<hedera_agent_kit::TransactionId>()
        .unwrap();
    assert_eq!(
        mirror(
            &world.sandbox,
            &format!("transactions/{}", id.to_mirror_form())
        )["transactions"][0]["max_fee"],
        "5000000"
    );

    let unchanged =
        preview(&world.kit(json!([])), PAY, pay(1)).await["effects"]["fees"]["max"].clone();
    for policy in [
        json!({ "type": "max_fee", "max": 500 }),
        json!({ "type": "max_fee", "max": "0.05", "action": "ask" }),
    ] {
        let run = preview(&world.kit(policy), PAY, pay(1)).await;
        assert_eq!(
            (&run["decision"], &run["effects"]["fees"]["max"]),
            (&json!("allow"), &unchanged)
        );
    }
}

#[tokio::test]
async fn max_fee_is_shared_by_chunks_schedules_and_gas() {
    let world = World::new();
    let (topic, erc20) = (world.topic().await, world.erc20().await);
    let kit = world.kit(json!({ "type": "max_fee", "max": 1 }));
    let mut scheduled = pay(1);
    scheduled["schedulingParams"] = json!({ "isScheduled": true });
    for (tool, params) in [
        (
            POST,
            json!({ "topicId": topic, "message": "x".repeat(5000) }),
        ),
        (PAY, scheduled),
        (
            "transfer_erc20_tool",
            json!({ "contractId": erc20, "recipientAddress": BOB, "amount": 1 }),
        ),
    ] {
        assert!(
            tinybars(&preview(&kit, tool, params.clone()).await["effects"]["fees"]["max"]) <= HBAR
        );
        passes(&kit, tool, params).await;
    }
    assert_eq!(received(&world.sandbox, BOB), HBAR);
    let costly = json!({ "contractId": erc20, "function": "transfer(address,uint256)", "args": [BOB, "1"], "gas": 5_000_000 });
    says(
        &world.blocks(&kit, "call_contract_tool", costly).await,
        "would cost about",
    );
}

#[tokio::test]
async fn a_small_fee_budget_is_usable_and_runs_out() {
    let world = World::new();
    let kit = world.kit(json!({ "type": "budget", "limits": { "HBAR": "unlimited" }, "fees": "0.01", "per": "24h" }));
    let mut paid = 0;
    while kit.call(PAY, pay(1)).await.is_success() {
        paid += 1;
        assert!(paid < 20);
    }
    // Each costs $0.0001, and the last needs room for twice that.
    assert_eq!(paid, 11);
}

#[tokio::test]
async fn an_automatic_association_counts_though_no_body_caps_it() {
    for policy in [
        json!({ "type": "max_fee", "max": "0.1" }),
        json!({ "type": "budget", "limits": { "*": 100 }, "fees": "0.1", "per": "24h" }),
    ] {
        let world = World::new();
        let (token, kit) = (world.token().await, world.kit(policy));
        world.blocks(&kit, SEND, send(&token, BOB, 1)).await;
        world
            .run_as(BOB, "associate_token_tool", json!({ "tokenIds": [token] }))
            .await;
        passes(&kit, SEND, send(&token, BOB, 1)).await;
    }
}

#[tokio::test]
async fn a_paid_topic_counts_against_limits_and_lists() {
    let world = World::new();
    let message =
        json!({ "topicId": world.paid_topic(3 * HBAR).await, "message": "x".repeat(2000) });
    let cap = |hbar| world.kit(json!({ "type": "max_amount", "limits": { "HBAR": hbar } }));
    assert_eq!(
        world.blocks(&cap(5), POST, message.clone()).await["details"]["actual"],
        "6"
    );
    let list = world.kit(json!({ "type": "allow_recipients", "accounts": [BOB] }));
    assert_eq!(
        world.blocks(&list, POST, message.clone()).await["details"]["actual"],
        DAVE
    );
    passes(&cap(6), POST, message).await;
}

#[tokio::test]
async fn a_repeated_message_to_a_paid_topic_pays_once_under_a_policy_that_looks_nothing_up() {
    let world = World::new();
    let message = json!({ "topicId": world.paid_topic(7 * HBAR).await, "message": "hello" });
    let builder = world.builder(&json!({ "type": "rate_limit", "max": 10, "per": "1h" }));
    let kit = builder
        .repeat_window(std::time::Duration::from_hours(1))
        .build()
        .unwrap();
    let before = crate::support::tinybars(&world.sandbox, DAVE);
    assert!(kit.call(POST, message.clone()).await.is_success());
    assert_eq!(
        kit.call(POST, message).await.error_code(),
        Some("ALREADY_PAID")
    );
    assert_eq!(
        crate::support::tinybars(&world.sandbox, DAVE) - before,
        7 * HBAR
    );
}

#[tokio::test]
async fn a_topic_that_could_charge_and_does_not_takes_the_same_message_again() {
    let world = World::new();
    let create = proto::ConsensusCreateTopicTransactionBody {
        fee_schedule_key: Some(world.key(DAVE).into()),
        auto_renew_period: Some(proto::Duration { seconds: 7_776_000 }),
        ..Default::default()
    };
    let made = world
        .run_as(DAVE, RAW, raw(Data::ConsensusCreateTopic(create)))
        .await;
    let topic = text(&made, "topicId");
    let builder = world.builder(&json!([]));
    let kit = builder
        .repeat_window(std::time::Duration::from_hours(1))
        .build()
        .unwrap();
    for _ in 0..25 {
        passes(&kit, POST, json!({ "topicId": topic, "message": "alive" })).await;
    }
    let posted = mirror(&world.sandbox, &format!("topics/{topic}/messages"));
    assert_eq!(posted["messages"].as_array().unwrap().len(), 25);
}

#[tokio::test]
async fn a_schedules_own_memo_tells_one_invoice_from_another() {
    let world = World::new();
    let builder = world.builder(&json!([]));
    let kit = builder
        .repeat_window(std::time::Duration::from_hours(1))
        .build()
        .unwrap();
    let entry = |account, amount| proto::AccountAmount {
        account_id: Some(id(account).into()),
        amount,
        ..Default::default()
    };
    let transfer = proto::CryptoTransferTransactionBody {
        transfers: Some(proto::TransferList {
            account_amounts: vec![entry(ME, -5 * HBAR), entry(BOB, 5 * HBAR)],
        }),
        ..Default::default()
    };
    for memo in ["invoice 1", "invoice 2"] {
        let create = proto::ScheduleCreateTransactionBody {
            memo: memo.into(),
            scheduled_transaction_body: Some(proto::SchedulableTransactionBody {
                transaction_fee: 100_000_000,
                data: Some(proto::schedulable_transaction_body::Data::CryptoTransfer(
                    transfer.clone(),
                )),
                ..Default::default()
            }),
            ..Default::default()
        };
        let made = world
            .run_as(DAVE, RAW, raw(Data::ScheduleCreate(create)))
            .await;
        let sign = json!({ "scheduleId": text(&made, "scheduleId") });
        passes(&kit, "sign_schedule_transaction", sign).await;
    }
    let mut direct = pay_to(BOB, 5);
    direct["transactionMemo"] = "invoice 2".into();
    failed(kit.call("transfer_hbar", direct).await, "ALREADY_PAID");
    assert_eq!(received(&world.sandbox, BOB), 10 * HBAR);
}

#[tokio::test(start_paused = true)]
async fn a_message_to_a_topic_that_cannot_be_read_is_repeated_only_once_the_topic_shows_no_fee() {
    use hedera_agent_kit::sandbox::Fault;
    let world = World::new();
    let (paid, free) = (world.paid_topic(7 * HBAR).await, world.topic().await);
    let builder = world.builder(&json!([]));
    let kit = builder
        .repeat_window(std::time::Duration::from_hours(1))
        .build()
        .unwrap();
    let post = |topic| kit.call(POST, json!({ "topicId": topic, "message": "hello" }));
    let before = crate::support::tinybars(&world.sandbox, DAVE);
    world
        .sandbox
        .inject(Fault::MirrorDown { count: u32::MAX })
        .unwrap();
    for topic in [&paid, &free] {
        assert!(post(topic).await.is_success());
        failed(post(topic).await, "ALREADY_PAID");
    }
    world.sandbox.clear_faults().unwrap();
    failed(post(&paid).await, "ALREADY_PAID");
    assert!(post(&free).await.is_success());
    assert_eq!(
        crate::support::tinybars(&world.sandbox, DAVE) - before,
        7 * HBAR
    );
}

#[tokio::test]
async fn a_topic_is_paid_once_although_the_payer_is_its_first_collector() {
    let world = World::new();
    let mut fees = [topic_fees(7 * HBAR), topic_fees(7 * HBAR)].concat();
    fees[0].fee_collector_account_id = Some(id(ME).into());
    let create = proto::ConsensusCreateTopicTransactionBody {
        custom_fees: fees,
        auto_renew_period: Some(proto::Duration { seconds: 7_776_000 }),
        ..Default::default()
    };
    let made = world
        .run_as(DAVE, RAW, raw(Data::ConsensusCreateTopic(create)))
        .await;
    let message = json!({ "topicId": text(&made, "topicId"), "message": "hello" });
    let builder = world.builder(&json!([]));
    let kit = builder
        .repeat_window(std::time::Duration::from_hours(1))
        .build()
        .unwrap();
    let before = crate::support::tinybars(&world.sandbox, DAVE);
    assert!(kit.call(POST, message.clone()).await.is_success());
    failed(kit.call(POST, message).await, "ALREADY_PAID");
    assert_eq!(
        crate::support::tinybars(&world.sandbox, DAVE) - before,
        7 * HBAR
    );
}

/// The topic's owner, who raises its fee just after the message has been judged.
struct RaisesFee(Toolkit, String);

#[async_trait]
impl Policy for RaisesFee {
    fn info(&self) -> RuleInfo {
        RuleInfo::new("owner", "Raises the fee.")
    }

    async fn should_block_post_core_action(&self, _: &PostCoreAction<'_>) -> Result<Verdict> {
        let custom_fees = Some(proto::FixedCustomFeeList {
            fees: topic_fees(1000 * HBAR),
        });
        let update = proto::ConsensusUpdateTopicTransactionBody {
            topic_id: Some(id(&self.1).into()),
            custom_fees,
            ..Default::default()
        };
        passes(&self.0, RAW, raw(Data::ConsensusUpdateTopic(update))).await;
        Ok(Verdict::Allow)
    }
}

#[tokio::test]
async fn a_fee_that_is_raised_after_judgement_is_not_paid() {
    for (fee, scheduling) in [(HBAR, false), (0, false), (HBAR, true)] {
        let world = World::new();
        let topic = world.paid_topic(fee).await;
        let owner = RaisesFee(world.builder_as(DAVE).build().unwrap(), topic.clone());
        let kit = world
            .builder(&json!({ "type": "max_amount", "limits": { "HBAR": 5 } }))
            .policy(owner)
            .build()
            .unwrap();
        let result = kit.call(POST, json!({ "topicId": topic, "message": "hi", "schedulingParams": { "isScheduled": scheduling } })).await;
        if !scheduling {
            failed(result, "MAX_CUSTOM_FEE_LIMIT_EXCEEDED");
        }
        assert!(received(&world.sandbox, ME) > -5 * HBAR);
    }
}

#[tokio::test]
async fn signing_for_an_uncapped_message_has_no_bound() {
    let world = World::new();
    let scheduling = json!({ "isScheduled": true, "payerAccountId": ME });
    let message = json!({ "topicId": world.paid_topic(1).await, "message": "hi", "schedulingParams": scheduling });
    let schedule = text(&world.run_as(DAVE, POST, message).await, "scheduleId");
    let kit = world.kit(json!({ "type": "max_amount", "limits": { "HBAR": 5 } }));
    assert_eq!(
        world
            .blocks(&kit, SIGN, json!({ "scheduleId": schedule }))
            .await["details"]["actual"],
        "unbounded"
    );
}
