use std::sync::Arc;

use super::*;

/// Signs only what it finds in the journal.
struct Suspicious(PrivateKey, Toolkit);

#[async_trait]
impl Signer for Suspicious {
    fn public_key(&self) -> PublicKey {
        self.0.public_key()
    }

    async fn sign(&self, body: &[u8]) -> Result<Vec<u8>> {
        let scope = Arc::new(Scope {
            ledger: self.1.ledger().await?,
            payer: OPERATOR.to_string(),
            agent: "default".into(),
        });
        let rows = self.1.store().calls(CallQuery::Latest(scope)).await?;
        assert!(rows[0].document.contains("0.0.1002@"));
        assert_eq!(used(&self.1).await, json!(["0", "7"]));
        self.0.sign(body).await
    }
}

#[tokio::test(start_paused = true)]
async fn the_id_and_the_reservation_are_stored_before_anything_is_signed() {
    let net = Harness::new();
    let signer = Suspicious(net.key(), net.kit(Daily::hbar(100)));
    let kit = net
        .builder()
        .operator(OPERATOR, signer)
        .policy(Daily::hbar(100))
        .build()
        .unwrap();
    succeeded(kit.run(payout(7)).await);
    assert_eq!(used(&kit).await, json!(["7", "0"]));
}

#[tokio::test(start_paused = true)]
async fn a_store_that_cannot_be_written_blocks_payment() {
    let net = Harness::new();
    let kit = net.kit(Daily::hbar(100));
    net.store.script([Commit::Fails; 10]);
    has_status(
        failed(kit.run(payout(1)).await, "STORE_UNAVAILABLE"),
        Status::Error,
    );
    assert!(net.sent.lock().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_commit_that_only_seemed_to_fail_is_never_sent_after_an_error_was_reported() {
    let net = Harness::new();
    let kit = net.kit(Daily::hbar(100));
    net.store.script([Commit::AppliedButFails]);
    has_status(kit.run(payout(1)).await, Status::Error);
    kit.sweep().await.unwrap();
    assert_eq!((net.paid(), used(&kit).await), (0, json!(["0", "0"])));
}

#[tokio::test(start_paused = true)]
async fn an_entry_that_could_not_be_voided_is_unknown_and_is_paid_once() {
    let net = Harness::new();
    let kit = net.kit(Daily::hbar(100));
    net.store.script(
        [Commit::AppliedButFails]
            .into_iter()
            .chain([Commit::Fails; 999]),
    );
    let unknown = has_status(kit.run(payout(1)).await, Status::Unknown);
    net.store.script([]);
    net.wait(25);
    let with_new_key = kit.call("payout", json!({ "amount": 1, "idempotencyKey": "new" }));
    failed(with_new_key.await, "EARLIER_CALL_OPEN");
    let again = succeeded(kit.run(payout(1)).await);
    assert_eq!(
        (net.paid(), again.text("transactionId")),
        (1, unknown.text("transactionId"))
    );
}

#[tokio::test(start_paused = true)]
async fn a_success_that_could_not_be_recorded_is_still_a_success() {
    let net = Harness::new();
    let kit = net.kit(Daily::hbar(100));
    net.store.script([Commit::Works, Commit::Fails]);
    assert!(
        succeeded(kit.run(payout(3)).await)
            .raw()
            .contains_key("warnings")
    );
    net.wait(60);
    kit.sweep().await.unwrap();
    assert_eq!((net.paid(), used(&kit).await), (3, json!(["3", "0"])));
}

#[tokio::test(start_paused = true)]
async fn a_request_that_a_proxy_repeats_is_paid_once_whatever_the_node_says_to_the_copy() {
    for second_reply in [None, Some(Code::Busy), Some(Code::InsufficientPayerBalance)] {
        let net = Harness::new();
        let kit = net.kit(Daily::hbar(15));
        net.script([Reply::Repeated(second_reply)]);
        for _ in 0..2 {
            succeeded(kit.run(payout(10).idempotency_key("k")).await);
        }
        assert_eq!((net.paid(), used(&kit).await), (10, json!(["10", "0"])));
    }
}

#[tokio::test(start_paused = true)]
async fn a_lost_request_or_reply_is_paid_once_under_one_id() {
    for fault in [
        Fault::DropReply { count: 1 },
        Fault::DropRequest { count: 2 },
        Fault::Busy { count: 3 },
        Fault::NodeDown {
            node: Some(3),
            count: 99,
        },
    ] {
        let net = Harness::new();
        net.sandbox.inject(fault).unwrap();
        net.sandbox
            .inject(Fault::ReceiptsUnavailable { count: 2 })
            .unwrap();
        succeeded(net.kit(Daily::hbar(100)).run(payout(10)).await);
        let sent = net.sent.lock();
        assert!(
            sent.len() > 1 && sent.iter().all(|id| *id == sent[0]),
            "{fault:?}"
        );
        assert_eq!(net.paid(), 10);
    }
}

#[tokio::test(start_paused = true)]
async fn an_entry_that_no_node_took_is_void() {
    for (fault, code) in [
        (Fault::Busy { count: 999 }, "BUSY"),
        (
            Fault::NodeDown {
                node: None,
                count: 999,
            },
            "NETWORK_UNREACHABLE",
        ),
    ] {
        let net = Harness::new();
        let kit = net.kit(Daily::hbar(100));
        net.sandbox.inject(fault).unwrap();
        failed(kit.run(payout(1)).await, code);
        net.heal();
        kit.sweep().await.unwrap();
        assert_eq!((net.paid(), used(&kit).await), (0, json!(["0", "0"])));
    }
}

#[tokio::test(start_paused = true)]
async fn a_refusal_does_not_void_an_entry_that_was_taken_over() {
    let net = Harness::new();
    let kit = net.kit(Daily::hbar(100));
    let release = net.hold(Reply::Precheck(Code::InsufficientPayerBalance));
    let first = spawn(&kit, payout(5).idempotency_key("k"));
    net.until_sent(1).await;
    let impatient = net.builder().patience(Duration::ZERO).build().unwrap();
    let taken = tokio::spawn(async move { impatient.run(payout(5).idempotency_key("k")).await });
    taken.await.unwrap();
    release.notify_one();
    succeeded(first.await.unwrap());
    assert_eq!((net.paid(), used(&kit).await), (5, json!(["5", "0"])));
}

#[tokio::test(start_paused = true)]
async fn no_precheck_code_ends_an_unknown_outcome() {
    let net = Harness::new();
    let kit = net.kit(Daily::hbar(100));
    net.script([Reply::Lost, Reply::Precheck(Code::TransactionExpired)]);
    let result = has_status(kit.run(payout(5)).await, Status::Unknown);
    assert!(
        result
            .human_message()
            .contains("Do not change the parameters")
            && result.text("transactionId").is_some()
    );
    assert_eq!(used(&kit).await, json!(["0", "5"]));
}

#[tokio::test(start_paused = true)]
async fn the_mirror_gives_the_result_when_receipts_do_not() {
    let net = Harness::new();
    net.sandbox
        .inject(Fault::ReceiptsUnavailable { count: u32::MAX })
        .unwrap();
    succeeded(net.kit(Daily::hbar(100)).run(payout(5)).await);
    assert_eq!(net.paid(), 5);
}

#[tokio::test(start_paused = true)]
async fn only_a_mirror_that_is_past_the_expiry_proves_absence() {
    let net = Harness::new();
    let kit = net.kit(Daily::hbar(100));
    net.sandbox
        .set_mirror_lag(Duration::from_secs(3 * 86_400))
        .unwrap();
    net.script(lost());
    has_status(kit.run(payout(5)).await, Status::Unknown);

    // The hold outlasts the budget's window, however late the clock says it is.
    net.wait(2 * 86_400);
    kit.sweep().await.unwrap();
    assert_eq!(used(&kit).await, json!(["0", "5"]));

    net.wait(2 * 86_400);
    kit.sweep().await.unwrap();
    assert_eq!(used(&kit).await, json!(["0", "0"]));
    assert_eq!(net.outcomes().await, ["unknown", "resolved"]);
}

#[tokio::test(start_paused = true)]
async fn a_sweep_finishes_what_another_toolkit_left() {
    let net = Harness::new();
    net.script(lost());
    has_status(
        net.kit(Daily::hbar(100)).run(payout(5)).await,
        Status::Unknown,
    );
    net.heal();
    let kit = net.kit(Daily::hbar(100));
    kit.sweep().await.unwrap();
    assert_eq!((net.paid(), used(&kit).await), (5, json!(["5", "0"])));
    assert!(succeeded(kit.run(payout(5)).await).is_replay());
    assert_eq!(net.paid(), 5);
}

#[tokio::test(start_paused = true)]
async fn a_dropped_caller_does_not_drop_the_payment() {
    let net = Harness::new();
    let kit = net.kit(Daily::hbar(100));
    let release = net.hold(Reply::Normal);
    let caller = spawn(&kit, payout(5));
    net.until_sent(1).await;
    caller.abort();
    release.notify_one();
    kit.shutdown().await;
    assert_eq!(
        (net.paid(), net.outcomes().await),
        (5, vec!["success".to_owned()])
    );
    failed(kit.run(payout(1)).await, "CANCELLED");
}

#[tokio::test(start_paused = true)]
async fn a_signer_that_fails_pays_nothing_and_frees_the_budget() {
    struct Broken(PublicKey);
    #[async_trait]
    impl Signer for Broken {
        fn public_key(&self) -> PublicKey {
            self.0
        }

        async fn sign(&self, _: &[u8]) -> Result<Vec<u8>> {
            std::future::pending().await
        }
    }
    let net = Harness::new();
    let kit = net
        .builder()
        .operator(OPERATOR, Broken(net.key().public_key()))
        .policy(Daily::hbar(9))
        .build()
        .unwrap();
    failed(kit.run(payout(5)).await, "SIGNER_FAILED");
    assert_eq!(used(&kit).await, json!(["0", "0"]));
}
