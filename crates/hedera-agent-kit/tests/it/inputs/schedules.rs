use std::time::Duration;

use hedera_agent_kit::sandbox::Fault;
use jiff::SignedDuration;
use serde_json::{Value, json};

use super::pay_to;
use crate::agent::{ALICE, Agent, BOB, assert_says};
use crate::support::{HBAR, received};

/// A payment to `BOB`, in a schedule that expires in two days.
fn scheduled(agent: &Agent, hbar: u64, mut terms: Value) -> Value {
    terms["isScheduled"] = true.into();
    terms["expirationTime"] = (agent.kit.context().now() + SignedDuration::from_hours(48))
        .to_string()
        .into();
    let mut params = pay_to(BOB, hbar);
    params["schedulingParams"] = terms;
    params
}

fn outcome(result: &Value) -> Value {
    json!([
        result["scheduleState"],
        result["scheduledResult"],
        result["cancellable"]
    ])
}

#[tokio::test]
async fn a_schedule_that_ran_at_once_says_so() {
    let agent = Agent::new();
    let result = agent
        .ok(
            "transfer_hbar",
            scheduled(&agent, 5, json!({ "adminKey": true })),
        )
        .await;
    assert_eq!(received(&agent.sandbox, BOB), 5 * HBAR);
    assert_eq!(outcome(&result), json!(["executed", "SUCCESS", false]));
    for words in [
        "has already run",
        "succeeded",
        "cannot be cancelled",
        "waitForExpiry",
    ] {
        assert_says(&result, words);
    }
}

#[tokio::test]
async fn one_whose_transaction_failed_says_why() {
    let agent = Agent::new();
    let result = agent
        .ok("bulk_transfer", scheduled(&agent, 200_000_000, json!({})))
        .await;
    assert_eq!(received(&agent.sandbox, BOB), 0);
    let looked_up = agent
        .ok(
            "get_schedule_info_query",
            json!({ "scheduleId": result["scheduleId"] }),
        )
        .await;
    for told in [result, looked_up] {
        assert_eq!(
            outcome(&told),
            json!(["executed", "INSUFFICIENT_PAYER_BALANCE", false])
        );
        assert_says(&told, "failed with INSUFFICIENT_PAYER_BALANCE");
    }
}

#[tokio::test]
async fn one_that_waits_says_for_what_and_whether_it_can_be_cancelled() {
    let agent = Agent::new();
    for (has_key, words) in [
        (true, "schedule_delete_tool"),
        (false, "cannot be cancelled"),
    ] {
        let terms = json!({ "waitForExpiry": true, "adminKey": has_key });
        let result = agent.ok("transfer_hbar", scheduled(&agent, 5, terms)).await;
        assert_eq!(outcome(&result), json!(["pending", null, has_key]));
        assert_says(&result, "has not run. It runs at");
        assert_says(&result, words);
    }
    assert_eq!(received(&agent.sandbox, BOB), 0);
}

#[tokio::test]
async fn a_signature_says_whether_it_ran_the_schedule_though_the_mirror_lags() {
    let agent = Agent::new();
    let mut params = scheduled(&agent, 5, json!({}));
    params["sourceAccountId"] = ALICE.into();
    let created = agent.ok("transfer_hbar", params).await;
    assert_says(&created, "has not run. It runs once it is fully signed");

    agent
        .sandbox
        .set_mirror_lag(Duration::from_millis(300))
        .unwrap();
    let signed = agent
        .acting_as(ALICE)
        .ok(
            "sign_schedule_transaction",
            json!({ "scheduleId": created["scheduleId"] }),
        )
        .await;
    assert_eq!(outcome(&signed), json!(["executed", "SUCCESS", false]));
    assert_eq!(received(&agent.sandbox, BOB), 5 * HBAR);
}

#[tokio::test]
async fn without_the_mirror_it_is_not_said_to_be_waiting() {
    let agent = Agent::new();
    agent
        .sandbox
        .inject(Fault::MirrorDown { count: u32::MAX })
        .unwrap();
    let result = agent
        .ok("transfer_hbar", scheduled(&agent, 5, json!({})))
        .await;
    assert_eq!(outcome(&result), json!(["unknown", null, null]));
    assert_says(&result, "may already have run");
    agent.sandbox.clear_faults().unwrap();
    assert_eq!(received(&agent.sandbox, BOB), 5 * HBAR);
}
