//! The approval webhook, against a server on loopback.

use std::sync::Arc;
use std::time::Duration;

use axum::http::{StatusCode, header};
use axum::{Json, Router, routing};
use hedera_agent_kit::hooks::ApprovalWebhook;
use hedera_agent_kit::policies::OfferedToolsPolicy;
use hedera_agent_kit::store::MemoryStore;
use hedera_agent_kit::{Status, ToolResult};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::agent::{Agent, pay, policy};
use crate::harness::{Harness, payout};

/// A webhook that answers with `status`, and the bodies that it has received.
pub(crate) async fn webhook(status: StatusCode) -> (ApprovalWebhook, Arc<Mutex<Vec<Value>>>) {
    let received = Arc::new(Mutex::new(Vec::new()));
    let keep = received.clone();
    let answer = async move |Json(body): Json<Value>| {
        keep.lock().push(body);
        (
            status,
            [(header::LOCATION, "/s3cret")],
            r#"{"approve":true}"#,
        )
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let hook =
        ApprovalWebhook::new(&format!("http://{}/s3cret", listener.local_addr().unwrap())).unwrap();
    assert!(!format!("{hook:?}").contains("s3cret"));
    tokio::spawn(
        axum::serve(
            listener,
            Router::new().route("/s3cret", routing::post(answer)),
        )
        .into_future(),
    );
    (hook, received)
}

/// An agent that asks above 50 HBAR, and the bodies that its webhook has received.
async fn notifying(status: StatusCode) -> (Agent, Arc<Mutex<Vec<Value>>>) {
    let (hook, received) = webhook(status).await;
    let ask = policy(json!({ "type": "max_amount", "limits": { "HBAR": "50" }, "action": "ask" }));
    let agent = Agent::new().with(|builder| {
        builder
            .agent("<!channel>")
            .store(Arc::new(MemoryStore::new()))
            .policy(ask)
            .hook(hook)
    });
    (agent, received)
}

async fn send(agent: &Agent, amount: u32) -> ToolResult {
    agent.kit.call("transfer_hbar_tool", pay(amount)).await
}

#[tokio::test]
async fn the_owner_is_told_once_and_the_reply_approves_nothing() {
    let (agent, received) = notifying(StatusCode::OK).await;
    assert!(send(&agent, 5).await.is_success());
    let pending = send(&agent, 60).await;
    assert_eq!(send(&agent, 60).await.status(), Status::PendingApproval);

    let [notice] = received.lock().clone().try_into().unwrap();
    assert_eq!(
        (notice["approvalId"].as_str(), notice["expiresAt"].as_str()),
        (pending.text("approvalId"), pending.text("expiresAt"))
    );
    let text = notice["text"].as_str().unwrap();
    assert!(
        text.contains("Sends 60 HBAR")
            && text.contains("hak approvals approve")
            && !text.contains('<'),
        "{text}"
    );
}

#[tokio::test]
async fn a_failure_or_redirect_is_a_warning_that_keeps_the_url_secret() {
    for status in [
        StatusCode::INTERNAL_SERVER_ERROR,
        StatusCode::TEMPORARY_REDIRECT,
    ] {
        let (agent, received) = notifying(status).await;
        let pending = send(&agent, 60).await;
        assert_eq!(
            (pending.status(), received.lock().len()),
            (Status::PendingApproval, 1)
        );
        assert!(
            pending
                .human_message()
                .contains("the owner was not notified")
                && !pending.to_json().contains("s3cret")
        );
    }
}

#[tokio::test]
async fn an_unknown_outcome_is_told_until_it_is_delivered_even_across_a_seal() {
    let (net, (down, tries)) = (Harness::new(), webhook(StatusCode::BAD_GATEWAY).await);
    let builder = net.builder().patience(Duration::from_millis(100));
    let kit = builder.clone().hook(down).build().unwrap();
    net.blind();
    assert_eq!(kit.run(payout(5)).await.status(), Status::Unknown);
    kit.sweep_hooks().await;
    let [tried] = tries.lock().clone().try_into().unwrap();
    assert_eq!(tried["type"], "call.unknown");

    net.heal();
    let (up, received) = webhook(StatusCode::OK).await;
    let kit = builder.sealed(net.sealed().await, OfferedToolsPolicy);
    let kit = kit.hook(up).build().unwrap();
    for _ in 0..2 {
        net.wait(30);
        kit.sweep_hooks().await;
    }
    assert_eq!(*received.lock(), [tried]);
}

#[test]
fn only_a_web_address_is_accepted() {
    for url in ["", "example.invalid/s3cret", "ftp://example.invalid/s3cret"] {
        assert!(
            !ApprovalWebhook::new(url)
                .unwrap_err()
                .message()
                .contains("s3cret")
        );
    }
}
