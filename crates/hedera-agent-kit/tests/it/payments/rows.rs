//! The rows of a payroll that stopped part of the way.

use serde_json::Value;

use super::*;

/// Nine payees, who fill the first transaction, and then three more.
const PAYEES: [u32; 12] = [
    1003, 1004, 1005, 1006, 1007, 1008, 1009, 1010, 1011, 1014, 1015, 1016,
];

fn payroll(payees: &[u32], more: Value) -> Call {
    let row = |num: &u32| json!({ "accountId": format!("0.0.{num}"), "amount": 1 });
    let mut params = json!({ "transfers": payees.iter().map(row).collect::<Value>() });
    params
        .as_object_mut()
        .unwrap()
        .extend(more.as_object().cloned().unwrap_or_default());
    Call::new("bulk_transfer", params.to_string())
}

fn pay_of(net: &Harness) -> [i64; 12] {
    PAYEES.map(|num| received(&net.sandbox, &format!("0.0.{num}")) / HBAR)
}

/// The first nine are paid.
async fn partial() -> (Harness, Toolkit, ToolResult) {
    let net = Harness::new();
    let kit = full_kit(&net);
    net.script([
        Reply::Normal,
        Reply::Precheck(Code::InsufficientPayerBalance),
    ]);
    let result = has_status(kit.run(payroll(&PAYEES, json!({}))).await, Status::Partial);
    (net, kit, result)
}

#[tokio::test(start_paused = true)]
async fn a_partial_call_does_not_resume_a_row_that_another_has_since_paid() {
    let (net, kit, _) = partial().await;
    succeeded(kit.run(payroll(&[1014, 1015], json!({}))).await);
    let nightly = has_status(kit.run(payroll(&PAYEES, json!({}))).await, Status::Partial);
    assert_eq!(
        failed(nightly, "ALREADY_PAID").raw()["details"]["rows"][1]["accountId"],
        "0.0.1015"
    );
    assert_eq!(pay_of(&net), [1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 0]);

    let skip = json!({ "paidRows": "skip", "idempotencyKey": "the rest" });
    assert_eq!(
        succeeded(kit.run(payroll(&PAYEES, skip)).await).raw()["paid"],
        json!(["0.0.1016"])
    );
    assert_eq!(pay_of(&net), [1; 12]);
}

#[tokio::test(start_paused = true)]
async fn a_mended_payroll_is_refused_until_it_is_told_what_to_do_with_the_paid_rows() {
    for (choice, first_nine) in [("skip", 1), ("pay_again", 2)] {
        let (net, kit, first) = partial().await;
        let mended = &PAYEES[..11];
        net.wait(30 * 86_400);
        for call in [
            payroll(mended, json!({})),
            payroll(mended, json!({})).idempotency_key("new"),
        ] {
            let refused = failed(kit.run(call).await, "EARLIER_CALL_OPEN");
            let details = &refused.raw()["details"];
            assert_eq!(
                (
                    &details["journalId"],
                    details["rows"].as_array().unwrap().len()
                ),
                (&first.raw()["journalId"], 9)
            );
            assert!(refused.human_message().contains("1 HBAR to 0.0.1003"));
        }

        let told = || kit.run(payroll(mended, json!({ "paidRows": choice })));
        let skipped = succeeded(told().await).raw().get("skipped").cloned();
        assert_eq!(skipped.is_some(), choice == "skip");
        failed(told().await, "ALREADY_PAID");
        let paid = pay_of(&net);
        assert_eq!(
            (&paid[..9], &paid[9..]),
            (&[first_nine; 9][..], &[1, 1, 0][..])
        );
    }
}

#[tokio::test(start_paused = true)]
async fn the_status_of_one_transaction_is_that_of_its_whole_call() {
    let (_, kit, first) = partial().await;
    assert_eq!(
        status(&kit, first.text("transactionId").unwrap()).await,
        "PARTIAL"
    );
}

#[tokio::test(start_paused = true)]
async fn a_replica_that_loses_its_store_leaves_the_rest_to_the_same_call_on_another() {
    let net = Harness::new();
    let call = || {
        Call::new(
            "fan_out_tool",
            json!({ "accounts": vec![1003; 20] }).to_string(),
        )
    };
    net.store
        .script([Commit::Works].into_iter().chain([Commit::Fails; 9]));
    has_status(net.kit(Daily::hbar(100)).run(call()).await, Status::Partial);
    net.store.script([]);
    let other = net.kit(Daily::hbar(100));
    succeeded(other.run(call()).await);
    assert_eq!((net.paid(), used(&other).await), (20, json!(["20", "0"])));
}

#[tokio::test(flavor = "multi_thread")]
async fn payrolls_with_their_own_keys_may_share_rows_and_run_at_once() {
    let net = Harness::new();
    let kit = full_kit(&net);
    let run = |month: u32| {
        spawn(
            &kit,
            payroll(&PAYEES, json!({})).idempotency_key(month.to_string()),
        )
    };
    for result in futures_util::future::join_all((0..4).map(run)).await {
        succeeded(result.unwrap());
    }
    assert_eq!(pay_of(&net), [4; 12]);
}

fn skip(key: &str) -> Value {
    json!({ "paidRows": "skip", "idempotencyKey": key })
}

#[tokio::test(start_paused = true)]
async fn an_abandoned_payroll_is_skipped_for_the_window_and_then_skipping_is_refused() {
    for (wait, last_three) in [(0, 1), (3601, 0)] {
        let (net, kit, first) = partial().await;
        kit.abandon(first.text("journalId").unwrap(), "owner")
            .await
            .unwrap();
        net.wait(wait);
        let mended = kit.run(payroll(&PAYEES, skip("mended"))).await;
        assert_eq!(mended.error_code(), (wait > 0).then_some("INVALID_PARAMS"));
        assert_eq!(
            (&pay_of(&net)[..9], pay_of(&net)[11]),
            (&[1; 9][..], last_three)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_mended_payroll_leaves_next_months_alone_and_still_refuses_the_first_call() {
    let (net, kit, _) = partial().await;
    succeeded(kit.run(payroll(&PAYEES[..11], skip("January"))).await);
    has_status(
        failed(kit.run(payroll(&PAYEES, json!({}))).await, "ALREADY_PAID"),
        Status::Partial,
    );
    net.wait(31 * 86_400);
    failed(
        kit.run(payroll(&PAYEES, json!({}))).await,
        "EARLIER_CALL_OPEN",
    );
    succeeded(
        kit.run(payroll(
            &PAYEES[..11],
            json!({ "idempotencyKey": "February" }),
        ))
        .await,
    );
    assert_eq!(pay_of(&net), [2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 0]);
}

#[tokio::test(start_paused = true)]
async fn a_payee_with_two_lines_is_one_row_and_another_amount_is_not_guessed_at() {
    let net = Harness::new();
    let kit = full_kit(&net);
    let twice = [&PAYEES[..], &[1003]].concat();
    net.script([
        Reply::Normal,
        Reply::Precheck(Code::InsufficientPayerBalance),
    ]);
    let meant = |mut more: serde_json::Value| {
        more["allowRepeats"] = true.into();
        more
    };
    has_status(
        kit.run(payroll(&twice, meant(json!({})))).await,
        Status::Partial,
    );
    let with_bonus = [&twice[..], &[1004]].concat();
    failed(
        kit.run(payroll(&with_bonus, meant(skip("bonus")))).await,
        "INVALID_PARAMS",
    );
    succeeded(
        kit.run(payroll(
            &[&[1003], &PAYEES[..]].concat(),
            meant(skip("moved")),
        ))
        .await,
    );
    assert_eq!(pay_of(&net), [2, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1]);
}

#[tokio::test(start_paused = true)]
async fn paying_again_does_not_cover_rows_that_are_paid_in_the_calls_own_place() {
    let net = Harness::new();
    let kit = full_kit(&net);
    let call = || payroll(&PAYEES, json!({ "paidRows": "pay_again" }));
    net.script([
        Reply::Normal,
        Reply::Precheck(Code::InsufficientPayerBalance),
    ]);
    has_status(kit.run(call()).await, Status::Partial);
    succeeded(kit.run(payroll(&PAYEES[9..], json!({}))).await);
    failed(kit.run(call()).await, "ALREADY_PAID");
    assert_eq!(pay_of(&net), [1; 12]);
}

#[tokio::test(start_paused = true)]
async fn a_list_that_waited_for_approval_pays_no_row_that_was_paid_meanwhile() {
    let net = Harness::new();
    let builder = net.builder().plugins(plugins::all_plugins());
    let kit = builder.policy(Cap(1, Action::Ask)).build().unwrap();
    let ask = async |call| kit.run(call).await.text("approvalId").unwrap().to_owned();
    let approve = async |id: &str| kit.approve(id, "owner").await.unwrap().unwrap();
    let first = ask(payroll(&PAYEES, json!({}))).await;
    let corrected = ask(payroll(&PAYEES[..11], json!({}))).await;
    net.script([
        Reply::Normal,
        Reply::Precheck(Code::InsufficientPayerBalance),
    ]);
    has_status(approve(&first).await, Status::Partial);
    has_status(
        failed(approve(&corrected).await, "EARLIER_CALL_OPEN"),
        Status::Error,
    );

    let mended = ask(payroll(&PAYEES, skip("mended"))).await;
    succeeded(kit.resume(&first).await.unwrap());
    failed(approve(&mended).await, "ALREADY_PAID");
    kit.sweep().await.unwrap();
    assert_eq!(pay_of(&net), [1; 12]);
}

#[tokio::test(start_paused = true)]
async fn a_list_in_doubt_is_not_mended() {
    let net = Harness::new();
    let kit = full_kit(&net);
    net.script([Reply::Normal].into_iter().chain(lost()));
    let first = || payroll(&PAYEES, json!({}));
    has_status(kit.run(first()).await, Status::Partial);
    let longer = [&PAYEES[..], &[1017]].concat();
    let mended = payroll(&longer, json!({ "paidRows": "skip" })).idempotency_key("mended");
    failed(kit.run(mended).await, "EARLIER_CALL_OPEN");
    assert_eq!(pay_of(&net)[..9], [1; 9]);
    assert_eq!(received(&net.sandbox, "0.0.1017"), 0);
}
