//! The approval webhook, against a server on loopback.

use std::sync::Arc;

use axum::http::{StatusCode, header};
use axum::{Json, Router, routing};
use hedera_agent_kit::hooks::ApprovalWebhook;
use hedera_agent_kit::store::MemoryStore;
use hedera_agent_kit::{Status, ToolResult};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::agent::{Agent, pay, policy};

/// An agent that asks above 50 HBAR, and the bodies that its webhook has received.
async fn notifying(status: StatusCode) -> (Agent, Arc<Mutex<Vec<Value>>>) {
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
            pending.human_message().contains("the owner was not told")
                && !pending.to_json().contains("s3cret")
        );
    }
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
