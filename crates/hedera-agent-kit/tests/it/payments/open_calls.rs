//! Calls that stay open, and what their owner can do about them.

use super::*;

fn fan_out() -> Call {
    Call::new(
        "fan_out_tool",
        json!({ "accounts": [1003, 1004] }).to_string(),
    )
}

/// The journal id of a call that has paid 0.0.1003, and not 0.0.1004.
async fn partial(net: &Harness, kit: &Toolkit) -> String {
    net.script([
        Reply::Normal,
        Reply::Precheck(Code::InsufficientPayerBalance),
    ]);
    let result = has_status(kit.run(fan_out()).await, Status::Partial);
    result.text("journalId").unwrap().to_owned()
}

fn paid(net: &Harness) -> [i64; 2] {
    ["0.0.1003", "0.0.1004"].map(|account| received(&net.sandbox, account) / HBAR)
}

#[tokio::test(start_paused = true)]
async fn past_the_window_an_open_call_refuses_its_repeat_until_it_is_resumed() {
    let net = Harness::new();
    let kit = net.kit(Daily::hbar(100));
    let id = partial(&net, &kit).await;
    net.wait(365 * 86_400);
    let refused = failed(kit.run(fan_out()).await, "EARLIER_CALL_OPEN");
    assert!(
        refused
            .human_message()
            .contains(&format!("hak calls resume {id}"))
    );
    let open = kit.open_calls().await.unwrap();
    assert_eq!(
        (open.len(), &open[0].id, open[0].outcome),
        (1, &id, "PARTIAL")
    );
    assert_eq!(
        (&*open[0].steps[1].outcome, &*open[0].steps[1].rows[0]),
        ("INSUFFICIENT_PAYER_BALANCE", "1 HBAR to 0.0.1004")
    );

    succeeded(kit.resume(&id).await.unwrap());
    assert!(succeeded(kit.run(fan_out()).await).is_replay());
    assert_eq!(
        (paid(&net), kit.open_calls().await.unwrap().len()),
        ([1, 1], 0)
    );
    succeeded(kit.resume(&id).await.unwrap());
    assert!(kit.abandon(&id, "owner").await.is_err());
    assert_eq!(paid(&net), [1, 1]);
}

#[tokio::test(start_paused = true)]
async fn a_call_is_resumed_without_its_tool_only_under_the_same_policies() {
    let net = Harness::new();
    let id = partial(&net, &net.kit(Daily::hbar(100))).await;
    let bare = || {
        Toolkit::builder(net.network())
            .operator(OPERATOR, net.key())
            .store(net.store.clone())
    };
    assert!(bare().build().unwrap().resume(&id).await.is_err());
    let stranger = net.builder().agent("other").policy(Daily::hbar(100));
    assert!(stranger.build().unwrap().resume(&id).await.is_err());
    assert_eq!(paid(&net), [1, 0]);

    let kit = bare().policy(Daily::hbar(100)).build().unwrap();
    succeeded(kit.resume(&id).await.unwrap());
    assert_eq!((paid(&net), used(&kit).await), ([1, 1], json!(["2", "0"])));
}

#[tokio::test(start_paused = true)]
async fn nothing_more_of_an_abandoned_call_is_sent() {
    let net = Harness::new();
    let kit = net.kit(Daily::hbar(100));
    let id = partial(&net, &kit).await;
    assert!(!kit.abandon(&id, "owner").await.unwrap().is_open);
    has_status(
        failed(kit.run(fan_out()).await, "ABANDONED"),
        Status::Partial,
    );
    assert!(kit.resume(&id).await.is_err());
    assert_eq!(paid(&net), [1, 0]);
    assert_eq!(net.outcomes().await, ["partial", "abandoned", "replayed"]);

    net.wait(3601);
    succeeded(kit.run(fan_out()).await);
    assert_eq!(paid(&net), [2, 1]);
}

#[tokio::test(start_paused = true)]
async fn abandoning_never_releases_a_step_in_doubt() {
    let net = Harness::new();
    let kit = net.kit(Daily::hbar(5));
    net.blind();
    let unknown = has_status(kit.run(payout(5)).await, Status::Unknown);
    kit.abandon(unknown.text("transactionId").unwrap(), "owner")
        .await
        .unwrap();
    net.wait(7 * 86_400);
    assert_eq!(used(&kit).await, json!(["0", "5"]));
    has_status(kit.run(payout(5)).await, Status::Unknown);

    net.heal();
    assert_eq!(
        kit.call_record(unknown.text("journalId").unwrap())
            .await
            .unwrap()
            .outcome,
        "SUCCESS"
    );
    assert_eq!(net.paid(), 5);
}

#[tokio::test(start_paused = true)]
async fn abandoning_a_call_that_waits_for_approval_closes_it() {
    let net = Harness::new();
    let kit = net.kit(Cap(1, Action::Ask));
    let id = kit
        .run(payout(5))
        .await
        .text("approvalId")
        .unwrap()
        .to_owned();
    kit.abandon(&id, "owner").await.unwrap();
    has_status(failed(kit.run(payout(5)).await, "ABANDONED"), Status::Error);
    assert!(kit.approve(&id, "owner").await.is_err());
    assert_eq!((net.paid(), kit.approvals().await.unwrap().len()), (0, 0));
}
