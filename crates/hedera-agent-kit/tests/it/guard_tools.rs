//! The `guard` plugin.

use std::sync::Arc;
use std::time::Duration;

use hedera_agent_kit::sandbox::Fault;
use hedera_agent_kit::store::MemoryStore;
use hedera_agent_kit::{Status, ToolKind};
use serde_json::json;

use crate::agent::{ALICE, Agent, assert_says, pay, policy};

const PAY: &str = "transfer_hbar_tool";
const PREVIEW: &str = "preview_call_tool";
const LIMITS: &str = "get_limits_tool";
const STATUS: &str = "get_call_status_tool";

fn guarded() -> Agent {
    Agent::new().with(|builder| {
        builder
            .store(Arc::new(MemoryStore::new()))
            .policy(policy(json!({ "type": "budget", "limits": { "HBAR": "100" }, "fees": "5", "per": "24h" })))
            .policy(policy(json!({ "name": "large", "type": "max_amount", "limits": { "HBAR": "50" }, "action": "ask" })))
            .patience(Duration::from_millis(200))
    })
}

#[tokio::test]
async fn a_preview_gives_each_decision_and_moves_nothing() {
    let agent = guarded();
    for (amount, decision) in [(5, "allow"), (60, "ask"), (101, "block")] {
        for params in [pay(amount), pay(amount).to_string().into()] {
            let preview = agent
                .ok(
                    PREVIEW,
                    json!({ "tool": "transfer_hbar", "params": params }),
                )
                .await;
            assert_eq!(preview["decision"], decision);
            assert_says(&preview, &format!("Sends {amount} HBAR"));
        }
    }
    assert_eq!(
        agent
            .ok("get_hbar_balance_query_tool", json!({ "accountId": ALICE }))
            .await["hbarBalance"],
        "100000000"
    );
    assert!(agent.kit.approvals().await.unwrap().is_empty());
}

#[tokio::test]
async fn a_preview_of_a_malformed_call_is_not_an_allow() {
    let agent = guarded();
    for (tool, code) in [(PAY, "INVALID_PARAMS"), ("send_money", "UNKNOWN_TOOL")] {
        let preview = agent
            .ok(PREVIEW, json!({ "tool": tool, "params": { "amount": 1 } }))
            .await;
        assert_eq!(
            (&preview["decision"], &preview["preview"]["errorCode"]),
            (&json!(null), &json!(code))
        );
    }
    agent
        .fails(
            PREVIEW,
            json!({ "tool": "preview_call", "params": { "tool": PAY } }),
            "INVALID_PARAMS",
            "not this one",
        )
        .await;
}

#[tokio::test]
async fn limits_show_what_remains() {
    let agent = guarded();
    agent.ok(PAY, pay(30)).await;
    let limits = agent.ok(LIMITS, json!({})).await;
    assert_says(&limits, "70 of 100 HBAR remain");
    assert_says(&limits, "large (asks a human for approval");
    assert_says(&Agent::new().ok(LIMITS, json!({})).await, "No policy");
}

#[tokio::test]
async fn the_agent_can_change_no_limit_and_approve_nothing() {
    let agent = guarded();
    agent
        .fails(
            LIMITS,
            json!({ "HBAR": "1000" }),
            "INVALID_PARAMS",
            "no parameters are taken",
        )
        .await;
    let pending = agent.kit.call(PAY, pay(60)).await;
    let id = pending.text("approvalId").unwrap();
    agent
        .fails(
            STATUS,
            json!({ "id": id, "approve": true }),
            "INVALID_PARAMS",
            "not a parameter",
        )
        .await;
    assert!(
        agent
            .kit
            .tools()
            .filter(|tool| tool.plugin == "guard-plugin")
            .all(|tool| tool.spec.kind == ToolKind::Query)
    );

    assert_eq!(
        agent.ok(STATUS, json!({ "id": id })).await["outcome"],
        "PENDING_APPROVAL"
    );
    agent.kit.approve(id, "owner").await.unwrap();
    assert_eq!(
        agent.ok(STATUS, json!({ "id": id })).await["outcome"],
        "SUCCESS"
    );
}

#[tokio::test]
async fn an_unknown_outcome_is_found_out_by_its_id_or_key() {
    let agent = guarded();
    agent.ok(LIMITS, json!({})).await;
    agent
        .sandbox
        .set_mirror_lag(Duration::from_secs(1))
        .unwrap();
    agent
        .sandbox
        .inject(Fault::ReceiptsUnavailable { count: u32::MAX })
        .unwrap();
    let mut params = pay(5);
    params["idempotencyKey"] = "rent".into();
    let unknown = agent.kit.call(PAY, params).await;
    assert_eq!(unknown.status(), Status::Unknown);

    agent.sandbox.clear_faults().unwrap();
    for id in [unknown.text("transactionId").unwrap(), "rent"] {
        assert_eq!(
            agent.ok(STATUS, json!({ "id": id })).await["outcome"],
            "SUCCESS"
        );
    }
    agent
        .fails(STATUS, json!({ "id": "never used" }), "NOT_FOUND", "")
        .await;
}
