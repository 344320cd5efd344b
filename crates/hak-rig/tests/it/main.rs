//! A rig agent with a scripted model, on the sandbox.
#![allow(clippy::unwrap_used)]

use std::sync::Arc;

use axum::extract::State;
use axum::routing::post;
use axum::{Json, Router};
use hedera_agent_kit::policies::PolicyConfig;
use hedera_agent_kit::sandbox::{self, Sandbox};
use hedera_agent_kit::{Toolkit, plugins};
use rig_agent::AgentBuilder;
use rig_core::providers::openai::OpenAIConfig;
use serde_json::{Value, json};

fn kit() -> Toolkit {
    let limit: PolicyConfig =
        serde_json::from_value(json!({ "type": "max_amount", "limits": { "HBAR": "100" } }))
            .unwrap();
    sandbox::toolkit(&Sandbox::ephemeral())
        .plugins(plugins::all_core_plugins())
        .policy(limit.build().unwrap())
        .build()
        .unwrap()
}

/// Pays each amount in turn, then answers with every result that it was given.
async fn model(State(amounts): State<Arc<[&str]>>, Json(request): Json<Value>) -> Json<Value> {
    let results = request["messages"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|message| message["role"] == "tool");
    let results: Vec<_> = results
        .map(|message| message["content"].as_str().unwrap())
        .collect();
    let (message, finish) = match amounts.get(results.len()) {
        Some(amount) => {
            let arguments =
                format!(r#"{{"transfers":[{{"accountId":"0.0.1003","amount":{amount}}}]}}"#);
            let function = json!({ "name": "transfer_hbar_tool", "arguments": arguments });
            let call = json!({ "id": format!("call_{}", results.len()), "type": "function", "function": function });
            (
                json!({ "role": "assistant", "tool_calls": [call] }),
                "tool_calls",
            )
        }
        None => (
            json!({ "role": "assistant", "content": format!("[{}]", results.join(",")) }),
            "stop",
        ),
    };
    let choice = json!({ "index": 0, "message": message, "finish_reason": finish });
    Json(
        json!({ "id": "1", "object": "chat.completion", "created": 0, "model": "script", "choices": [choice] }),
    )
}

async fn converse(kit: &Toolkit, amounts: &[&'static str]) -> Value {
    converse_in("", kit, amounts).await
}

/// An empty `scope` gives no call ids.
async fn converse_in(scope: &str, kit: &Toolkit, amounts: &[&'static str]) -> Value {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(
        axum::serve(
            listener,
            Router::new()
                .route("/chat/completions", post(model))
                .with_state(amounts.into()),
        )
        .into_future(),
    );
    let model = OpenAIConfig::new("none")
        .with_base_url(url)
        .client()
        .chat("script");
    let agent = AgentBuilder::new(model)
        .preamble(kit.instructions())
        .dynamic_tools(hak_rig::tools(kit))
        .build();
    serde_json::from_str(
        &agent
            .prompt("Pay them.")
            .max_turns(10)
            .add_hook(hak_rig::CallIds::new(kit, scope))
            .run()
            .await
            .unwrap()
            .output(),
    )
    .unwrap()
}

async fn balance(kit: &Toolkit) -> Value {
    kit.call(
        "get_hbar_balance_query_tool",
        json!({ "accountId": "0.0.1003" }),
    )
    .await
    .raw()["hbarBalance"]
        .clone()
}

#[test]
fn every_tool_is_offered_with_its_schema() {
    let kit = kit();
    let offered = hak_rig::tools(&kit)
        .into_iter()
        .map(|tool| (tool.name().to_string(), tool.definition().parameters));
    assert!(
        offered.eq(kit
            .tools()
            .map(|tool| (tool.spec.method.clone(), tool.schema.clone())))
    );
}

#[tokio::test]
async fn a_payment_passes_and_the_model_is_told_why_another_does_not() {
    let kit = kit();
    let told = converse(&kit, &["0.29", "101"]).await;
    assert_eq!(told[0]["raw"]["status"], "SUCCESS");
    assert_eq!(told[1]["raw"]["errorCode"], "POLICY_BLOCKED");
    assert_eq!(told[1]["raw"]["details"]["limit"], "100");
    assert_eq!(balance(&kit).await, "100000000.29");
}

#[tokio::test]
async fn an_amount_that_a_double_would_round_is_never_paid_rounded() {
    let kit = sandbox::toolkit(&Sandbox::ephemeral())
        .plugins(plugins::all_core_plugins())
        .build()
        .unwrap();
    // It arrives whole only if the program has serde_json's `arbitrary_precision` on.
    let mut told = converse(&kit, &["90000000.00000002"]).await;
    if told[0]["raw"]["errorCode"] == "INVALID_PARAMS" {
        told = converse(&kit, &[r#""90000000.00000002""#]).await;
    }
    assert_eq!(told[0]["raw"]["status"], "SUCCESS");
    assert_eq!(balance(&kit).await, "190000000.00000002");
}

#[tokio::test]
async fn a_run_that_is_made_again_gets_its_first_result() {
    let kit = kit();
    let first = converse_in("run 1", &kit, &["5"]).await;
    assert_eq!(first[0]["raw"]["status"], "SUCCESS");
    let again = converse_in("run 1", &kit, &["5"]).await;
    // The model's id for the call is the same here, and names another call.
    let other = converse_in("run 2", &kit, &["5"]).await;
    assert_eq!(balance(&kit).await, "100000005");
    assert_eq!(
        again[0]["raw"]["transactionId"],
        first[0]["raw"]["transactionId"]
    );
    assert_eq!(other[0]["raw"]["errorCode"], "ALREADY_PAID");
}
