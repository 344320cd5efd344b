//! The demo's paid web service, which settles through the sandbox's facilitator.

use axum::Router;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use base64::prelude::*;
use hedera_agent_kit::sandbox::Sandbox;
use serde_json::{Value, json};
use tokio::net::TcpListener;

const FORECAST: &str = "Sunny until noon, and then rain.";
const TINYBARS: &str = "50000000";

/// Sells a forecast on this machine for as long as the process lives, and gives its host and port.
pub(super) async fn start(sandbox: &Sandbox) -> std::io::Result<String> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let host = listener.local_addr()?.to_string();
    let service = Router::new().fallback(sell).with_state(sandbox.clone());
    tokio::spawn(axum::serve(listener, service).into_future());
    Ok(host)
}

async fn sell(State(sandbox): State<Sandbox>, headers: HeaderMap) -> Response {
    let offer = json!({
        "scheme": "exact",
        "network": "hedera:devnet",
        "amount": TINYBARS,
        "asset": "0.0.0",
        "payTo": "0.0.1004",
        "maxTimeoutSeconds": 120,
        "extra": { "feePayer": sandbox.x402_fee_payer() },
    });
    let header = |json: &Value| BASE64_STANDARD.encode(json.to_string());
    let settled = headers.get("payment-signature").and_then(|payment| {
        let payment: Value = serde_json::from_slice(&BASE64_STANDARD.decode(payment).ok()?).ok()?;
        let request =
            json!({ "x402Version": 2, "paymentPayload": payment, "paymentRequirements": offer });
        let reply = sandbox.rest("POST", "/x402/settle", request.to_string().as_bytes());
        serde_json::from_slice::<Value>(&reply.body).ok()
    });
    match settled.filter(|it| it["success"] == true) {
        Some(settled) => ([("payment-response", header(&settled))], FORECAST).into_response(),
        None => {
            let required = header(&json!({ "x402Version": 2, "accepts": [offer] }));
            (
                StatusCode::PAYMENT_REQUIRED,
                [("payment-required", required)],
            )
                .into_response()
        }
    }
}
