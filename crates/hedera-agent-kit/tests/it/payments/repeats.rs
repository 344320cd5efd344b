use hedera_agent_kit::proto;
use prost::Message;

use super::*;

fn keyed(hbar: u32) -> Call {
    payout(hbar).idempotency_key("invoice-7")
}

#[tokio::test(start_paused = true)]
async fn a_key_replays_a_success_and_refuses_other_parameters() {
    let net = Harness::new();
    let first = succeeded(net.kit(Daily::hbar(5)).run(keyed(5)).await);
    net.wait(90 * 86_400);
    // No policy runs for a repeat, so not even this one refuses it.
    let kit = net.kit(Cap(0, Action::Block));
    let again = succeeded(
        kit.call(
            "payout",
            json!({ "idempotency_key": " invoice-7 ", "amount": "5.0" }),
        )
        .await,
    );
    assert!(again.is_replay() && !first.is_replay());
    assert_eq!(again.text("transactionId"), first.text("transactionId"));
    failed(kit.run(keyed(6)).await, "IDEMPOTENCY_CONFLICT");
    assert_eq!(net.paid(), 5);
}

#[tokio::test(start_paused = true)]
async fn a_key_belongs_to_one_agent() {
    let net = Harness::new();
    for agent in ["a", "b"] {
        assert!(
            !succeeded(
                net.builder()
                    .agent(agent)
                    .build()
                    .unwrap()
                    .run(keyed(5))
                    .await
            )
            .is_replay()
        );
    }
    assert_eq!(net.paid(), 10);
}

#[tokio::test(start_paused = true)]
async fn keys_work_with_no_store() {
    let net = Harness::new();
    let kit = sandbox::toolkit(&net.sandbox)
        .plugin(crate::outside::plugin())
        .build()
        .unwrap();
    for call in [keyed(5), keyed(5), payout(1)] {
        succeeded(kit.run(call).await);
    }
    failed(kit.run(payout(1)).await, "ALREADY_PAID");
    assert_eq!(net.paid(), 6);
}

#[tokio::test(flavor = "multi_thread")]
async fn parallel_calls_pay_once_and_with_no_key_only_one_is_told_of_a_success() {
    for (call, successes) in [(keyed(1), 20), (payout(1), 1)] {
        let net = Harness::new();
        let kit = net.kit(Daily::hbar(1));
        let results =
            futures_util::future::join_all((0..20).map(|_| spawn(&kit, call.clone()))).await;
        let results = results.into_iter().map(Result::unwrap);
        let (paid, refused): (Vec<_>, Vec<_>) = results.partition(ToolResult::is_success);
        refused
            .into_iter()
            .for_each(|it| drop(failed(it, "ALREADY_PAID")));
        assert_eq!((net.paid(), paid.len()), (1, successes));
    }
}

#[tokio::test(start_paused = true)]
async fn a_repeat_with_no_key_is_told_that_it_was_paid_and_how_to_pay_again() {
    let net = Harness::new();
    let first = succeeded(net.kit(Daily::hbar(5)).run(payout(5)).await);
    let kit = net.kit(Daily::hbar(10));
    let again = has_status(
        failed(kit.run(payout(5)).await, "ALREADY_PAID"),
        Status::Error,
    );
    assert_eq!(again.raw()["details"]["result"], json!(first));
    assert!(again.human_message().contains("new idempotencyKey"));
    assert_eq!(net.paid(), 5);
    assert_eq!(net.outcomes().await, ["success", "already_paid"]);

    succeeded(kit.run(keyed(5)).await);
    assert_eq!(net.paid(), 10);
}

#[tokio::test(start_paused = true)]
async fn endless_retries_never_pay_and_a_call_after_a_quiet_window_does() {
    let net = Harness::new();
    let kit = net.kit(Daily::hbar(100));
    succeeded(kit.run(keyed(5)).await);
    for _ in 0..5 {
        net.wait(3000);
        failed(kit.run(payout(5)).await, "ALREADY_PAID");
    }
    assert_eq!(net.paid(), 5);
    net.wait(3601);
    assert!(!succeeded(kit.run(payout(5)).await).is_replay());
    assert_eq!(net.paid(), 10);
}

#[tokio::test(start_paused = true)]
async fn a_window_of_zero_pays_each_time_and_still_finishes_a_call_in_doubt() {
    let net = Harness::new();
    let kit = net.builder().repeat_window(Duration::ZERO).build().unwrap();
    succeeded(kit.run(payout(5)).await);
    net.blind();
    has_status(kit.run(payout(5)).await, Status::Unknown);
    net.heal();
    assert!(succeeded(kit.run(payout(5)).await).is_replay());
    assert_eq!(net.paid(), 10);
}

#[tokio::test(start_paused = true)]
async fn a_replayed_call_id_gets_its_first_answer_and_a_new_one_never_pays_again() {
    let net = Harness::new();
    let kit = net.kit(Daily::hbar(100));
    let first = succeeded(kit.run(payout(5).call_id("one")).await);
    failed(kit.run(payout(5).call_id("two")).await, "ALREADY_PAID");
    net.wait(30 * 86_400);
    let replay = succeeded(kit.run(payout(5).call_id("one")).await);
    assert_eq!(replay.text("transactionId"), first.text("transactionId"));
    failed(kit.run(payout(5).call_id("two")).await, "ALREADY_PAID");
    assert_eq!(net.paid(), 5);

    // A replay may come with a key that the model has made afresh.
    assert!(succeeded(kit.run(keyed(5).call_id("one")).await).is_replay());
    assert!(succeeded(kit.run(keyed(5).call_id("three")).await).is_replay());
    // Providers reuse ids, so other parameters make it another call, and a key gets past a refusal.
    succeeded(kit.run(payout(6).call_id("one")).await);
    succeeded(
        kit.run(payout(5).idempotency_key("another").call_id("two"))
            .await,
    );
    assert_eq!(net.paid(), 16);
}

#[tokio::test(start_paused = true)]
async fn a_call_id_whose_call_had_no_effect_runs_afresh_however_often() {
    let net = Harness::new();
    let kit = net.kit(Daily::hbar(100));
    for _ in 0..20 {
        net.script([Reply::Precheck(Code::InsufficientPayerBalance)]);
        failed(
            kit.run(payout(5).call_id("one")).await,
            "INSUFFICIENT_PAYER_BALANCE",
        );
    }
    succeeded(kit.run(payout(5).call_id("one")).await);
    assert_eq!(net.paid(), 5);
}

#[tokio::test(start_paused = true)]
async fn a_word_for_nothing_is_no_key() {
    for word in ["", " ", "null", "None", "undefined"] {
        let net = Harness::new();
        let kit = net.kit(Daily::hbar(100));
        let pay = |hbar: u32| kit.call("payout", json!({ "amount": hbar, "idempotencyKey": word }));
        succeeded(pay(5).await);
        succeeded(pay(6).await);
        failed(pay(5).await, "ALREADY_PAID");
        assert_eq!(net.paid(), 11, "{word:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_retry_after_a_hang_up_joins_the_call_that_is_still_under_way() {
    let net = Harness::new();
    let kit = net.kit(Daily::hbar(100));
    let release = net.hold(Reply::Normal);
    let caller = spawn(&kit, payout(5));
    net.until_sent(1).await;
    caller.abort();
    assert!(caller.await.is_err());
    succeeded(kit.run(payout(5)).await);
    release.notify_one();
    kit.shutdown().await;
    assert_eq!(net.paid(), 5);
}

#[tokio::test(start_paused = true)]
async fn a_retry_does_not_lose_a_call_that_ends_while_it_is_looked_up() {
    let net = Harness::new();
    let kit = net.kit(Daily::hbar(100));
    let release = net.hold(Reply::Normal);
    let caller = spawn(&kit, payout(5));
    net.until_sent(1).await;
    caller.abort();
    tokio::time::sleep(Duration::from_millis(1)).await;

    *net.store.search_lag.lock() = Some(Duration::from_secs(1));
    net.store.script([Commit::AppliedButHangs]);
    release.notify_one();
    assert!(succeeded(kit.run(payout(5)).await).is_replay());
    assert_eq!(net.paid(), 5);
}

#[tokio::test(start_paused = true)]
async fn a_call_that_had_no_effect_runs_afresh() {
    for call in [keyed(5), payout(5)] {
        let net = Harness::new();
        failed(
            net.kit(Cap(1, Action::Block)).run(call.clone()).await,
            "POLICY_BLOCKED",
        );
        let kit = net.kit(Daily::hbar(5));
        net.script([Reply::Precheck(Code::InsufficientPayerBalance)]);
        failed(kit.run(call.clone()).await, "INSUFFICIENT_PAYER_BALANCE");
        net.script(lost());
        has_status(kit.run(call.clone()).await, Status::Unknown);
        net.heal();
        net.wait(600);
        assert!(!succeeded(kit.run(call).await).is_replay());
        assert_eq!((net.paid(), used(&kit).await), (5, json!(["5", "0"])));
        assert_eq!(
            net.outcomes().await,
            ["blocked", "failed", "unknown", "resolved", "success"]
        );
    }
}

#[tokio::test(start_paused = true)]
async fn an_unknown_outcome_is_finished_by_the_same_call() {
    for (call, late) in [(keyed(5), 7 * 86_400), (payout(5), 3500)] {
        let net = Harness::new();
        let kit = net.kit(Daily::hbar(5));
        net.blind();
        let unknown = has_status(kit.run(call.clone()).await, Status::Unknown);
        has_status(kit.run(call.clone()).await, Status::Unknown);
        net.heal();
        net.wait(late);
        let found = succeeded(kit.run(call).await);
        assert_eq!(
            (net.paid(), found.text("transactionId")),
            (5, unknown.text("transactionId"))
        );
    }
}

#[tokio::test(start_paused = true)]
async fn an_outcome_that_a_sweep_found_long_ago_does_not_swallow_a_new_payment() {
    let net = Harness::new();
    let kit = net.kit(Daily::hbar(100));
    net.blind();
    has_status(kit.run(payout(5)).await, Status::Unknown);
    net.heal();
    kit.sweep().await.unwrap();
    net.wait(30 * 86_400);
    assert!(!succeeded(kit.run(payout(5)).await).is_replay());
    assert_eq!(net.paid(), 10);
}

#[tokio::test(start_paused = true)]
async fn looking_up_an_old_call_does_not_make_it_todays() {
    let net = Harness::new();
    let kit = full_kit(&net);
    net.blind();
    let unknown = has_status(kit.run(payout(5)).await, Status::Unknown);
    net.heal();
    net.wait(86_400);
    failed(kit.run(payout(5)).await, "EARLIER_CALL_OPEN");
    kit.budgets().await.unwrap();
    assert_eq!(
        status(&kit, unknown.text("journalId").unwrap()).await,
        "SUCCESS"
    );
    assert!(!succeeded(kit.run(payout(5)).await).is_replay());
    assert_eq!(net.paid(), 10);
}

#[tokio::test(start_paused = true)]
async fn a_status_query_does_not_take_the_success_from_the_caller_who_waits_for_it() {
    let net = Harness::new();
    let kit = full_kit(&net);
    net.sandbox
        .inject(Fault::ReceiptsUnavailable { count: 1 })
        .unwrap();
    let waiting = spawn(&kit, Call::new("create_topic", "{}"));
    net.until_sent(1).await;
    let id = kit.open_calls().await.unwrap().remove(0).id;
    assert_eq!(status(&kit, &id).await, "SUCCESS");
    assert_eq!(
        succeeded(waiting.await.unwrap()).text("topicId"),
        Some("0.0.1024")
    );
    assert_eq!(
        net.sandbox
            .rest("GET", "/api/v1/topics/0.0.1025", &[])
            .status,
        404
    );
}

/// Signs returned bytes as a wallet would, and sends them.
pub(super) async fn sign_and_send(net: &Harness, bytes: &[u8]) {
    #[derive(Message)]
    struct List {
        #[prost(message, repeated, tag = "1")]
        all: Vec<proto::Transaction>,
    }
    let mut transaction = List::decode(bytes).unwrap().all.remove(0);
    let mut signed =
        proto::SignedTransaction::decode(&*transaction.signed_transaction_bytes).unwrap();
    assert!(signed.sig_map.take().unwrap().sig_pair.is_empty());
    let signature = proto::signature_pair::Signature::EcdsaSecp256k1(
        net.key().sign(&signed.body_bytes).await.unwrap(),
    );
    let pair = proto::SignaturePair {
        pub_key_prefix: net.key().public_key().as_bytes().to_vec(),
        signature: Some(signature),
    };
    signed.sig_map = Some(proto::SignatureMap {
        sig_pair: vec![pair],
    });
    transaction.signed_transaction_bytes = signed.encode_to_vec();
    net.sandbox
        .call(
            3,
            "/proto.CryptoService/cryptoTransfer",
            &transaction.encode_to_vec(),
        )
        .unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_key_gives_the_same_bytes_while_they_are_valid_and_then_what_the_ledger_says() {
    let net = Harness::new();
    let kit = net.builder().mode(AgentMode::ReturnBytes).build().unwrap();
    let bytes = async |call| succeeded(kit.run(call).await).bytes().map(<[u8]>::to_vec);
    assert_ne!(bytes(payout(5)).await, bytes(payout(5)).await);

    let unused = bytes(keyed(5)).await;
    assert_eq!(bytes(keyed(5)).await, unused);
    net.wait(121);
    has_status(kit.run(keyed(5)).await, Status::Unknown);
    net.wait(120);
    let fresh = bytes(keyed(5)).await;
    assert_ne!(fresh, unused);

    sign_and_send(&net, &fresh.unwrap()).await;
    net.wait(300);
    for _ in 0..2 {
        let result = succeeded(kit.run(keyed(5)).await);
        assert!(result.is_replay() && result.bytes().is_none());
    }
    assert_eq!(net.paid(), 5);
    assert!(net.sent.lock().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_dry_run_says_what_a_repeat_would_get_and_changes_nothing() {
    let net = Harness::new();
    let kit = net.kit(Daily::hbar(10));
    let preview = async |call: Call| kit.run(call.dry_run(true)).await;
    let rent = |hbar| payout(hbar).idempotency_key("rent");
    assert!(
        !succeeded(preview(rent(7)).await)
            .raw()
            .contains_key("repeats")
    );
    succeeded(kit.run(rent(7)).await);

    // The budget would block a new call, and a replay needs none.
    let replay = succeeded(preview(rent(7)).await);
    assert_eq!(replay.text("decision"), Some("block"));
    failed(preview(rent(2)).await, "IDEMPOTENCY_CONFLICT");
    net.wait(3000);
    let repeat = failed(preview(payout(7)).await, "ALREADY_PAID");
    assert_eq!(repeat.raw()["repeats"], replay.raw()["repeats"]);
    // A real repeat would have started the window again.
    net.wait(700);
    failed(preview(payout(7)).await, "POLICY_BLOCKED");
    assert_eq!((net.paid(), net.outcomes().await.len()), (7, 1));

    net.script(lost());
    let unknown = has_status(kit.run(payout(1)).await, Status::Unknown);
    net.heal();
    let joins = preview(payout(1)).await;
    assert_eq!(joins.raw()["repeats"], unknown.raw()["journalId"]);
    let with_new_key = json!({ "amount": 1, "idempotencyKey": "new" }).to_string();
    let with_new_key = preview(Call::new("payout_tool", with_new_key)).await;
    failed(with_new_key, "EARLIER_CALL_OPEN");
    assert_eq!(net.paid(), 7);
}
