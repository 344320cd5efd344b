use std::time::Duration;

use hedera_agent_kit::sandbox::{self, Fault};
use hedera_agent_kit::{AgentMode, Status, plugins};
use serde_json::{Value, json};

use super::user::{BOB, HBAR, NOBODY, User, pay};
use crate::support::{received, succeeded};

const TOOL: &str = "bulk_transfer_tool";

in_both_modes!(a_payroll_in_a_token_pays_every_row, payrolls_misused);

/// The nineteen other funded accounts, in turn.
fn payee(row: usize) -> String {
    let number = (1003..=1011)
        .chain(1014..=1023)
        .cycle()
        .nth(row % 19)
        .unwrap();
    format!("0.0.{number}")
}

fn rows(count: usize, amount: &str) -> Value {
    (0..count)
        .map(|row| json!({ "accountId": payee(row), "amount": amount }))
        .collect()
}

async fn a_payroll_in_a_token_pays_every_row(me: User) {
    let token = me.coin(&[]).await;
    me.ok(
        TOOL,
        json!({ "tokenId": token, "transfers": rows(38, "1.25"), "allowRepeats": true }),
    )
    .await;
    assert!((0..19).all(|row| me.units(&payee(row), &token) == 250));
}

async fn payrolls_misused(me: User) {
    me.refused(
        TOOL,
        json!({ "transfers": rows(10_001, "1") }),
        "the limit is 10000",
    )
    .await;
    let mut transfers = rows(30, "1");
    transfers[29]["amount"] = "0".into();
    me.refused(
        TOOL,
        json!({ "transfers": transfers }),
        "transfers[29].amount",
    )
    .await;
    let scheduled =
        json!({ "transfers": rows(10, "1"), "schedulingParams": { "isScheduled": true } });
    me.refused(TOOL, scheduled, "a schedule holds one transaction")
        .await;
}

#[tokio::test]
async fn a_thousand_payees_are_paid_in_one_call() {
    let me = User::first(AgentMode::Autonomous);
    let payees: Vec<_> = (1..=1000).map(|it| format!("0xab{it:038x}")).collect();
    let row = |payee| json!({ "accountId": payee, "amount": "0.1" });
    let transfers: Value = payees.iter().map(row).collect();
    let result = me.kit.call(TOOL, json!({ "transfers": transfers })).await;
    assert!(
        result
            .human_message()
            .contains("Paid 100 HBAR to 1000 of 1000 payees"),
        "{}",
        result.human_message()
    );
    assert_eq!(
        result.raw()["transactionIds"].as_array().unwrap().len(),
        1000
    );
    assert!(payees.iter().all(|payee| me.tinybars(payee) == HBAR / 10));
}

#[tokio::test]
async fn a_payroll_of_one_transaction_reports_in_the_same_form() {
    let me = User::first(AgentMode::Autonomous);
    let paid = me.kit.call(TOOL, json!({ "transfers": pay(BOB, 1) })).await;
    assert_eq!(
        (&paid.raw()["paid"], &paid.raw()["unpaid"]),
        (&json!([BOB]), &json!([]))
    );
    assert_eq!(paid.human_message().matches("Paid 1 HBAR").count(), 1);
    let scheduled = json!({ "transfers": pay(BOB, 1), "sourceAccountId": "0.0.1005", "schedulingParams": { "isScheduled": true } });
    let scheduled = me.kit.call(TOOL, scheduled).await;
    assert!(scheduled.text("scheduleId").is_some() && !scheduled.raw().contains_key("paid"));
    let failed = me
        .kit
        .call(TOOL, json!({ "transfers": pay(NOBODY, 1) }))
        .await;
    assert_eq!(
        (failed.status(), failed.error_code()),
        (Status::Error, Some("INVALID_ACCOUNT_ID"))
    );
}

#[tokio::test(start_paused = true)]
async fn payees_in_doubt_are_not_called_unpaid_and_the_same_call_settles_them() {
    let me = User::first(AgentMode::Autonomous);
    let builder = sandbox::toolkit(&me.sandbox).plugin(plugins::payments_plugin());
    let kit = builder
        .patience(Duration::from_millis(200))
        .build()
        .unwrap();
    let payroll = json!({ "transfers": rows(19, "1") });
    me.sandbox
        .inject(Fault::ReceiptsUnavailable { count: 100_000 })
        .unwrap();
    me.sandbox
        .set_mirror_lag(Duration::from_secs(3600))
        .unwrap();
    let result = kit.call(TOOL, &payroll).await;
    assert_eq!(result.status(), Status::Unknown, "{}", result.to_json());
    let count = |key: &str| result.raw()[key].as_array().unwrap().len();
    assert_eq!(
        [count("paid"), count("unpaid"), count("unknown")],
        [0, 0, 19]
    );

    me.sandbox.clear_faults().unwrap();
    me.sandbox.set_mirror_lag(Duration::ZERO).unwrap();
    assert_eq!(
        succeeded(kit.call(TOOL, &payroll).await).text("paidAmount"),
        Some("19")
    );
    assert!((0..19).all(|row| received(&me.sandbox, &payee(row)) == HBAR));
}
