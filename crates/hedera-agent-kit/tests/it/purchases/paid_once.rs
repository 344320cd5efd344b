//! A payment that has left counts until the ledger says otherwise, and no repeat signs another.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::http::StatusCode;
use futures_util::future::join_all;
use hedera_agent_kit::sandbox::Fault;
use prost::Message;

use super::*;
use crate::webhook::webhook;

#[tokio::test]
async fn only_a_key_or_call_id_replays_the_response() {
    let market = Market::new().await;
    let kit = market.kit();
    let named = || market.get("/a").idempotency_key("k").call_id("c");
    assert_eq!(body(kit.run(named()).await), "/a");
    market.net.wait(90);
    for call in [
        market.with(
            "/a#top",
            json!({ "idempotencyKey": "k", "method": "get", "maxAmount": 9 }),
        ),
        market.get("/a").call_id("c"),
    ] {
        let again = market.kit().run(call).await;
        assert!(again.is_replay());
        assert_eq!(body(again), "/a");
    }
    let keyless = failed(kit.run(market.get("/a")).await, "ALREADY_PAID");
    let details = &keyless.raw()["details"];
    assert_eq!(details["result"]["raw"]["response"]["body"], "/a");
    assert!(details["ageSeconds"].as_i64().unwrap() >= 90);
    failed(
        kit.run(market.get("/b").idempotency_key("k")).await,
        "IDEMPOTENCY_CONFLICT",
    );
    assert_eq!((market.paid(), market.seller.visits().len()), (2, 2));

    succeeded(kit.run(market.get("/a").idempotency_key("other")).await);
    market.net.wait(3700);
    succeeded(kit.run(market.get("/a")).await);
    assert_eq!(market.paid(), 6);
}

#[tokio::test]
async fn paid_for_nothing_is_told_audited_and_offered_again() {
    use Deal::*;
    for deal in [Takes(402), Takes(500), TakesAndStalls, TakesAndBreaksOff] {
        let market = Market::new().await;
        let kit = market.hasty_kit();
        market.seller.script([deal, Takes(402)]);
        for _ in 0..2 {
            let result = failed(kit.run(market.get("/a")).await, "PAID_NOT_DELIVERED");
            let result = has_status(result, Status::Partial);
            assert!(
                result
                    .human_message()
                    .starts_with("Paid, but the seller gave nothing.")
            );
        }
        assert_eq!(body(kit.run(market.get("/a")).await), "/a");
        let payments = market.seller.payments();
        assert_eq!(payments, vec![payments[0].clone(); 3]);
        assert_eq!((market.paid(), used(&kit).await), (2, json!(["2", "0"])));
        assert_eq!(
            market.net.outcomes().await,
            ["undelivered", "undelivered", "success"]
        );
    }
}

#[tokio::test]
async fn a_kept_payment_counts_and_is_the_only_one_whatever_the_model_tries() {
    let market = Market::new().await;
    let kit = market.builder().policy(budget(3)).build().unwrap();
    market.seller.script([Deal::Keeps(402); 4]);
    let with_key = |key: &str| market.with("/a", json!({ "idempotencyKey": key }));
    for call in [
        with_key("1"),
        with_key("1"),
        market.get("/a"),
        with_key("2"),
    ] {
        has_status(kit.run(call).await, Status::Unknown);
    }
    let other_headers = market.with("/a", json!({ "headers": { "x-try": "2" } }));
    failed(kit.run(other_headers).await, "EARLIER_CALL_OPEN");
    failed(kit.run(market.get("/b")).await, "POLICY_BLOCKED");
    kit.sweep().await.unwrap();
    let payments = market.seller.payments();
    assert_eq!(payments, vec![payments[0].clone(); 4]);
    assert_eq!((market.paid(), used(&kit).await), (0, json!(["0", "2"])));
    assert!(market.net.sent.lock().is_empty());

    // It settles late, and a sweep learns of that before the model does.
    assert!(market.seller.settle(&payments[0]));
    kit.sweep().await.unwrap();
    assert_eq!(market.net.outcomes().await.last().unwrap(), "undelivered");
    assert_eq!(body(kit.run(with_key("3")).await), "/a");
    for key in ["1", "2", "3"] {
        assert!(succeeded(kit.run(with_key(key)).await).is_replay());
    }
    assert_eq!((market.paid(), used(&kit).await), (2, json!(["2", "0"])));
}

#[tokio::test]
async fn only_the_ledger_frees_a_kept_payment() {
    let market = Market::new().await;
    let kit = market.kit();
    market.seller.script([Deal::Keeps(500); 2]);
    has_status(kit.run(market.get("/a")).await, Status::Unknown);
    market.net.wait(7200);
    market.net.blind();
    has_status(kit.run(market.get("/a")).await, Status::Unknown);
    market.net.heal();

    assert_eq!(body(kit.run(market.get("/a")).await), "/a");
    let payments = market.seller.payments();
    assert!(payments[0] == payments[1] && payments[1] != payments[2]);
    assert!(!market.seller.settle(&payments[0]));
    assert_eq!((market.paid(), used(&kit).await), (2, json!(["2", "0"])));
}

#[tokio::test]
async fn a_response_that_comes_before_its_settlement_is_a_success_that_stays_held() {
    let market = Market::new().await;
    let kit = market.kit();
    market.seller.script([Deal::Keeps(200); 2]);
    let settled = async |path: &str| {
        let result = kit.run(market.get(path).idempotency_key(path)).await;
        succeeded(result).raw()["settled"] == true
    };
    assert!(!settled("/late").await && !settled("/never").await);
    failed(kit.run(market.get("/never")).await, "ALREADY_PAID");
    assert_eq!((market.paid(), used(&kit).await), (0, json!(["0", "4"])));

    assert!(market.seller.settle(&market.seller.payments()[0]));
    market.net.wait(200);
    assert!(settled("/late").await && !settled("/never").await);
    assert_eq!((market.paid(), used(&kit).await), (2, json!(["2", "0"])));
    assert_eq!(market.seller.payments().len(), 2);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_same_request_many_times_at_once_is_paid_once() {
    let market = Market::new().await;
    let kits = [market.kit(), market.kit()];
    let results = join_all((0..12).map(|n| kits[n % 2].run(market.get("/a")))).await;
    assert_eq!(results.iter().filter(|it| it.is_success()).count(), 1);
    let others = (0..12).map(|n| kits[n % 2].run(market.get(&format!("/{n}"))));
    let results = join_all(others).await;
    assert_eq!(results.iter().filter(|it| it.is_success()).count(), 4);
    assert_eq!(market.paid(), 10);
}

#[tokio::test]
async fn whichever_commit_fails_a_repeat_ends_with_one_payment() {
    use Commit::*;
    for script in [
        vec![Fails],
        vec![AppliedButFails],
        vec![AppliedButFails, Fails, Fails],
        vec![Works, Fails],
        vec![Works, AppliedButFails],
    ] {
        let market = Market::new().await;
        let builder = market.builder().patience(Duration::from_millis(1));
        let kit = builder.policy(budget(10)).build().unwrap();
        market.net.store.script(script);
        let call = || market.get("/a").idempotency_key("k");
        if kit.run(call()).await.status() == Status::Error {
            assert!(market.seller.payments().is_empty());
        }
        market.net.store.script([]);
        assert_eq!(body(kit.run(call()).await), "/a");
        assert_eq!((market.paid(), used(&kit).await), (2, json!(["2", "0"])));
    }
}

#[tokio::test]
async fn a_payment_that_could_not_be_signed_frees_its_budget_at_once() {
    struct Broken(PublicKey);

    #[async_trait]
    impl Signer for Broken {
        fn public_key(&self) -> PublicKey {
            self.0
        }

        async fn sign(&self, _: &[u8]) -> Result<Vec<u8>> {
            Err(Error::msg("the token is unplugged"))
        }
    }

    let market = Market::new().await;
    let builder = market.builder().policy(budget(10));
    let broken = builder.operator(OPERATOR, Broken(market.net.key().public_key()));
    let kit = broken.build().unwrap();
    failed(kit.run(market.get("/a")).await, "SIGNER_FAILED");
    assert_eq!(used(&kit).await, json!(["0", "0"]));
    succeeded(market.kit().run(market.get("/a")).await);
    assert_eq!((market.paid(), market.seller.payments().len()), (2, 1));
}

/// Has the facilitator, which is here a genesis account, send nothing under the id of `payment`.
async fn use_up_id(market: &Market, payment: &Value) {
    let key = sandbox::key_of(&market.net.sandbox, EntityId::from_num(1005)).unwrap();
    let mut body = seller::body_of(payment);
    body.data = Some(proto::transaction_body::Data::CryptoTransfer(
        Default::default(),
    ));
    body.node_account_id = Some(EntityId::from_num(3).into());
    let body_bytes = body.encode_to_vec();
    let signature = key.sign(&body_bytes).await.unwrap();
    let pair = proto::SignaturePair {
        pub_key_prefix: key.public_key().as_bytes().to_vec(),
        signature: Some(match key.public_key().is_ecdsa() {
            true => proto::signature_pair::Signature::EcdsaSecp256k1(signature),
            false => proto::signature_pair::Signature::Ed25519(signature),
        }),
    };
    let signed = proto::SignedTransaction {
        body_bytes,
        sig_map: Some(proto::SignatureMap {
            sig_pair: vec![pair],
        }),
        ..Default::default()
    };
    let transaction = proto::Transaction {
        signed_transaction_bytes: signed.encode_to_vec(),
        ..Default::default()
    };
    let method = "/proto.CryptoService/cryptoTransfer";
    let reply = market
        .net
        .sandbox
        .call(3, method, &transaction.encode_to_vec());
    let reply = proto::TransactionResponse::decode(&*reply.unwrap()).unwrap();
    assert_eq!(reply.node_transaction_precheck_code, 0);
}

#[tokio::test]
async fn another_transaction_under_the_same_id_is_no_payment() {
    let market = Market::new().await;
    let kit = market.kit();
    market
        .seller
        .asks([json!({ "extra": { "feePayer": "0.0.1005" } })]);
    market
        .seller
        .script([Deal::Keeps(402), Deal::Keeps(402), Deal::Keeps(200)]);
    for path in ["/unserved", "/served"] {
        has_status(kit.run(market.get(path)).await, Status::Unknown);
    }
    // The second is served while only a node knows of the id.
    let lag = |seconds| {
        market
            .net
            .sandbox
            .set_mirror_lag(Duration::from_secs(seconds))
    };
    lag(60).unwrap();
    for payment in market.seller.payments() {
        use_up_id(&market, &payment).await;
    }
    succeeded(kit.run(market.get("/served")).await);
    assert_eq!(used(&kit).await, json!(["2", "2"]));
    market.net.wait(61);
    lag(0).unwrap();
    kit.sweep().await.unwrap();
    assert_eq!((market.paid(), used(&kit).await), (0, json!(["0", "0"])));
    assert!(
        !market
            .net
            .outcomes()
            .await
            .contains(&"undelivered".to_owned())
    );
}

#[tokio::test]
async fn it_waits_for_a_mirror_that_lags_before_it_says_what_was_paid() {
    let market = Market::new().await;
    let (kit, sandbox) = (market.kit(), &market.net.sandbox);
    sandbox.set_mirror_lag(Duration::from_millis(400)).unwrap();
    market.seller.script([Deal::Takes(402)]);
    failed(kit.run(market.get("/a")).await, "PAID_NOT_DELIVERED");

    // With no node to ask, a response is still a success.
    sandbox
        .inject(Fault::ReceiptsUnavailable { count: u32::MAX })
        .unwrap();
    assert_eq!(body(kit.run(market.get("/b")).await), "/b");
    market.net.wait(1);
    assert_eq!((market.paid(), used(&kit).await), (4, json!(["4", "0"])));
}

#[tokio::test]
async fn an_abandoned_purchase_is_not_offered_again_and_stays_counted() {
    let market = Market::new().await;
    let kit = market.kit();
    market.seller.script([Deal::Keeps(402)]);
    let open = has_status(kit.run(market.get("/a")).await, Status::Unknown);
    kit.abandon(open.text("journalId").unwrap(), "owner")
        .await
        .unwrap();
    has_status(kit.run(market.get("/a")).await, Status::Unknown);
    assert_eq!(
        (market.seller.payments().len(), used(&kit).await),
        (1, json!(["0", "2"]))
    );
}

#[tokio::test]
async fn what_was_paid_and_not_delivered_stays_open_until_the_owner_closes_it() {
    for window in [0, 3600].map(Duration::from_secs) {
        let market = Market::new().await;
        let kit = market.builder().repeat_window(window).build().unwrap();
        market.seller.script([Deal::Takes(500); 2]);
        for _ in 0..2 {
            failed(kit.run(market.get("/a")).await, "PAID_NOT_DELIVERED");
            market.net.wait(7200);
        }
        if !window.is_zero() {
            let other_headers = market.with("/a", json!({ "headers": { "accept": "text/plain" } }));
            failed(kit.run(other_headers).await, "EARLIER_CALL_OPEN");
        }
        assert_eq!(market.paid(), 2);

        let open = kit.open_calls().await.unwrap();
        kit.abandon(&open[0].id, "owner").await.unwrap();
        market.net.wait(7200);
        succeeded(kit.run(market.get("/a")).await);
        assert_eq!((open.len(), market.paid()), (1, 4));
    }
}

#[tokio::test]
async fn a_new_key_joins_a_purchase_whose_caller_was_never_answered() {
    let market = Market::new().await;
    let with_key = |path: &str, key: &str| market.with(path, json!({ "idempotencyKey": key }));
    let kit = market
        .builder()
        .patience(Duration::from_secs(2))
        .build()
        .unwrap();

    // The first stands still once the seller has its payment, as if its process had died.
    market.seller.script([Deal::TakesAndStalls]);
    let (dying, first) = (market.kit(), with_key("/a", "1"));
    tokio::spawn(async move { dying.run(first).await });
    while market.seller.payments().is_empty() {
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
    assert_eq!(body(kit.run(with_key("/a", "2")).await), "/a");

    // The owner finishes the second.
    market.seller.script([Deal::Keeps(402)]);
    let open = has_status(kit.run(with_key("/b", "3")).await, Status::Unknown);
    succeeded(kit.resume(open.text("journalId").unwrap()).await.unwrap());
    assert_eq!(body(kit.run(with_key("/b", "4")).await), "/b");
    assert_eq!(market.paid(), 4);

    // Calls that are all answered are as many purchases as they have keys.
    let keys = ["5", "6", "7"].map(|key| kit.run(with_key("/b", key)));
    assert!(join_all(keys).await.iter().all(ToolResult::is_success));
    assert_eq!(market.paid(), 10);
}

#[tokio::test]
async fn a_response_that_stage_7_withholds_is_kept_for_when_it_passes() {
    struct Gatekeeper(Arc<AtomicBool>);

    #[async_trait]
    impl Hook for Gatekeeper {
        fn info(&self) -> RuleInfo {
            RuleInfo::new("gatekeeper", "")
        }

        async fn post_tool_execution_hook(&self, _: &PostSecondaryAction<'_>) -> Result<()> {
            let is_up = self.0.load(Ordering::Relaxed);
            is_up.then_some(()).ok_or_else(|| Error::msg("it is down"))
        }
    }

    let (market, is_up) = (Market::new().await, Arc::<AtomicBool>::default());
    let kit = market
        .builder()
        .hook(Gatekeeper(is_up.clone()))
        .build()
        .unwrap();
    let call = || market.get("/a").idempotency_key("k");
    for call in [call(), call(), market.get("/a")] {
        let shown = kit.run(call).await.to_json();
        assert!(
            shown.contains("withheld") && !shown.contains("\"/a\""),
            "{shown}"
        );
    }
    is_up.store(true, Ordering::Relaxed);
    assert_eq!(body(kit.run(call()).await), "/a");
    assert_eq!((market.paid(), market.seller.payments().len()), (2, 1));
}

#[tokio::test]
async fn a_free_answer_does_not_take_the_place_of_one_that_another_run_has_paid_for() {
    let market = Market::new().await;
    let kit = market.builder().policy(asks_over(1)).build().unwrap();
    let call = || market.get("/a").idempotency_key("k");
    let asked = kit.run(call()).await;
    let id = asked.text("approvalId").unwrap();
    kit.decide(id, Decision::Approve, "owner").await.unwrap();

    // The first repeat is answered, for nothing, only once the second has paid.
    let (paid, seller) = (Arc::new(tokio::sync::Notify::new()), market.seller.clone());
    let signal = paid.clone();
    market.seller.answers(move |_| {
        let signal = signal.clone();
        let late = futures_util::stream::once(async move {
            signal.notified().await;
            Ok::<_, std::io::Error>("free")
        });
        let late = axum::body::Body::from_stream(late);
        (seller.visits().len() == 2).then(|| seller::response(200, ("a", "b"), late))
    });
    market.seller.script([Deal::Takes(500)]);
    let second = async {
        while market.seller.visits().len() < 2 {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
        failed(kit.run(call()).await, "PAID_NOT_DELIVERED");
        paid.notify_one();
    };
    let (first, ()) = tokio::join!(kit.run(call()), second);
    failed(first, "PAID_NOT_DELIVERED");
    assert_eq!(
        (body(kit.run(call()).await), market.paid()),
        (json!("/a"), 2)
    );
}

#[tokio::test]
async fn the_webhook_hears_once_of_each_undelivered_purchase_whoever_finds_it() {
    let (market, (hook, heard)) = (Market::new().await, webhook(StatusCode::OK).await);
    let kit = market.builder().hook(hook).build().unwrap();
    let undelivered = || {
        let mut notices = heard.lock().clone();
        notices.retain(|it| it["type"] == "purchase.undelivered");
        Vec::from_iter(notices.iter().map(|it| it["journalId"].clone()))
    };
    market.seller.script([Deal::Takes(500), Deal::Keeps(402)]);
    let at_once = kit.run(market.get("/a")).await.raw()["journalId"].clone();
    let late = kit.run(market.get("/b")).await.raw()["journalId"].clone();
    assert_eq!(undelivered(), std::slice::from_ref(&at_once));

    assert!(market.seller.settle(&market.seller.payments()[1]));
    for _ in 0..2 {
        kit.sweep().await.unwrap();
    }
    assert_eq!((undelivered(), market.paid()), (vec![at_once, late], 4));
}

#[tokio::test]
async fn purchases_count_against_the_sellers_account() {
    let market = Market::new().await;
    let each = BudgetPolicy::for_each_recipient(Limits::hbar(5), "24h".parse().unwrap());
    let kit = market.builder().policy(each).build().unwrap();
    succeeded(kit.run(market.get("/a")).await);
    succeeded(kit.run(market.get("/b")).await);
    let refusal = failed(kit.run(market.get("/c")).await, "POLICY_BLOCKED");
    assert!(refusal.human_message().contains(PAYEE));
    assert_eq!(market.paid(), 4);
}
