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
