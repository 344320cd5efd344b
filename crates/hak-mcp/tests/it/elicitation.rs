use std::sync::Arc;

use hak_mcp::McpServer;
use hedera_agent_kit::sandbox::{self, Sandbox};
use hedera_agent_kit::store::MemoryStore;
use serde_json::{Value, json};

use crate::support::*;

fn asking(sandbox: &Sandbox) -> McpServer {
    let ask = json!({ "type": "max_amount", "limits": { "HBAR": "10" }, "action": "ask" });
    McpServer::new(with_policy(kit(sandbox), ask).build().unwrap()).elicit_while(|| true)
}

fn yes() -> Value {
    json!({ "action": "accept", "content": { "approve": true } })
}

/// A payment on revision 2026-07-28, which says yes to the question that `state` came with.
fn stateless(amount: u32, state: Option<&Value>) -> Value {
    let mut call = on_2026(pay(1, amount));
    if let Some(state) = state {
        call["params"]["requestState"] = state.clone();
        call["params"]["inputResponses"] = json!({ "approve": yes() });
    }
    call
}

#[tokio::test]
async fn a_request_state_approves_its_own_call_once() {
    let sandbox = Sandbox::ephemeral();
    let mut pipe = Pipe::open(asking(&sandbox));
    let asked = pipe.ask(stateless(20, None)).await;
    assert_eq!(asked["result"]["resultType"], "input_required");
    let state = &asked["result"]["requestState"];

    let altered = json!(format!("{}A", state.as_str().unwrap()));
    assert_eq!(
        pipe.ask(stateless(20, Some(&altered))).await["error"]["code"],
        -32602
    );
    assert_eq!(
        pipe.ask(stateless(99, Some(state))).await["error"]["code"],
        -32602
    );
    assert_eq!(received(&sandbox), 0);

    assert_eq!(
        raw(&pipe.ask(stateless(20, Some(state))).await)["status"],
        "SUCCESS"
    );
    let mut another = stateless(20, Some(state));
    another["params"]["arguments"]["idempotencyKey"] = json!("another");
    assert_eq!(pipe.ask(another).await["error"]["code"], -32602);
    assert_eq!(received(&sandbox), 20 * HBAR);
}

#[tokio::test]
async fn only_a_plain_yes_approves() {
    let sandbox = Sandbox::ephemeral();
    let mut pipe = Pipe::initialized(asking(&sandbox)).await;
    for (key, answer, status) in [
        ("result", json!({ "action": "accept" }), "PENDING_APPROVAL"),
        (
            "result",
            json!({ "action": "accept", "content": { "approve": "true" } }),
            "PENDING_APPROVAL",
        ),
        (
            "error",
            json!({ "code": -32601, "message": "no" }),
            "PENDING_APPROVAL",
        ),
        ("result", yes(), "SUCCESS"),
        (
            "result",
            json!({ "action": "accept", "content": { "approve": false } }),
            "ERROR",
        ),
    ] {
        let amount = if status == "ERROR" { 30 } else { 20 };
        let question = pipe.ask(pay(1, amount)).await;
        assert_eq!(question["method"], "elicitation/create");
        assert_eq!(
            raw(&pipe
                .ask(json!({ "jsonrpc": "2.0", "id": question["id"], key: answer }))
                .await)["status"],
            status
        );
    }
    assert_eq!(received(&sandbox), 20 * HBAR);
}

#[tokio::test]
async fn a_client_that_shows_no_forms_is_told_that_the_call_is_pending() {
    let mut pipe = Pipe::open(asking(&Sandbox::ephemeral()));
    pipe.ask(initialize("2025-11-25", json!({}))).await;
    assert_eq!(
        raw(&pipe.ask(pay(1, 20)).await)["status"],
        "PENDING_APPROVAL"
    );
}

#[tokio::test]
async fn an_open_question_does_not_hold_up_a_stop() {
    let mut pipe = Pipe::initialized(asking(&Sandbox::ephemeral())).await;
    assert_eq!(pipe.ask(pay(1, 20)).await["method"], "elicitation/create");
    pipe.stop.send(()).unwrap();
    pipe.server.await.unwrap().unwrap();
    let mut rest = String::new();
    while let Some(line) = pipe.output.next_line().await.unwrap() {
        rest += &line;
    }
    assert!(rest.contains("PENDING_APPROVAL"), "{rest}");
}

#[tokio::test]
async fn a_state_denies_only_its_own_call_and_with_no_answer_is_asked_again() {
    let sandbox = Sandbox::ephemeral();
    let mut pipe = Pipe::open(asking(&sandbox));
    let asked = pipe.ask(stateless(20, None)).await;
    let state = Some(&asked["result"]["requestState"]);

    let mut other = stateless(1, state);
    other["params"]["inputResponses"]["approve"] = json!({ "action": "decline" });
    assert_eq!(pipe.ask(other).await["error"]["code"], -32602);

    let mut silent = stateless(20, state);
    silent["params"]["inputResponses"] = json!({});
    let again = pipe.ask(silent).await;
    assert_eq!(again["result"]["resultType"], "input_required");
    assert_eq!(received(&sandbox), 0);

    let mut reordered = stateless(20, Some(&again["result"]["requestState"]));
    reordered["params"]["arguments"]["transfers"][0] =
        json!({ "amount": 20, "accountId": "0.0.1003" });
    assert_eq!(raw(&pipe.ask(reordered).await)["status"], "SUCCESS");
    assert_eq!(received(&sandbox), 20 * HBAR);
}

#[tokio::test]
async fn each_result_of_2026_names_the_server() {
    let mut pipe = Pipe::open(asking(&Sandbox::ephemeral()));
    let list = request(1, "tools/list", json!({}));
    for message in [list, pay(2, 1), pay(3, 20)] {
        let meta = &pipe.ask(on_2026(message)).await["result"]["_meta"];
        assert_eq!(meta["io.modelcontextprotocol/serverInfo"]["name"], "hak");
    }
}

#[tokio::test]
async fn the_form_of_a_cancelled_call_is_withdrawn_and_only_a_late_no_counts() {
    let sandbox = Sandbox::ephemeral();
    let ask = json!({ "type": "max_amount", "limits": { "HBAR": "10" }, "action": "ask" });
    let kit = with_policy(kit(&sandbox), ask).build().unwrap();
    let mut pipe = Pipe::initialized(McpServer::new(kit.clone()).elicit_while(|| true)).await;
    for (id, answer) in [(1, yes()), (2, json!({ "action": "decline" }))] {
        let form = pipe.ask(pay(id, 20)).await;
        assert_eq!(form["method"], "elicitation/create");
        let notice = pipe.ask(cancel(id)).await;
        assert_eq!(notice["method"], "notifications/cancelled");
        assert_eq!(notice["params"]["requestId"], form["id"]);
        (pipe.send(json!({ "jsonrpc": "2.0", "id": form["id"], "result": answer }))).await;
    }
    while !kit.approvals().await.unwrap().is_empty() {
        tokio::task::yield_now().await;
    }
    assert_eq!(
        raw(&pipe.ask(pay(3, 20)).await)["errorCode"],
        "APPROVAL_DENIED"
    );
    assert_eq!(received(&sandbox), 0);
}

#[tokio::test(start_paused = true)]
async fn a_form_that_nobody_answers_is_withdrawn() {
    let mut pipe = Pipe::initialized(asking(&Sandbox::ephemeral())).await;
    let form = pipe.ask(pay(1, 20)).await;
    let last = [pipe.next().await, pipe.next().await];
    assert!(
        last.iter()
            .any(|it| it["params"]["requestId"] == form["id"])
    );
    assert!(
        last.iter()
            .any(|it| raw(it)["status"] == "PENDING_APPROVAL")
    );
}

#[tokio::test]
async fn a_refusal_that_comes_too_late_runs_nothing() {
    let sandbox = Sandbox::ephemeral();
    let ask = json!({ "type": "max_amount", "limits": { "HBAR": "10" }, "action": "ask" });
    let store = MemoryStore::with_clock(sandbox::network(&sandbox).clock().clone());
    let kit = with_policy(kit(&sandbox), ask)
        .store(Arc::new(store))
        .build()
        .unwrap();
    let mut pipe = Pipe::open(McpServer::new(kit).elicit_while(|| true));
    let asked = pipe.ask(stateless(20, None)).await;
    let mut declined = stateless(20, Some(&asked["result"]["requestState"]));
    declined["params"]["inputResponses"]["approve"] = json!({ "action": "decline" });
    sandbox
        .advance_clock(std::time::Duration::from_hours(25))
        .unwrap();
    assert_eq!(
        raw(&pipe.ask(declined).await)["errorCode"],
        "APPROVAL_CLOSED"
    );
}

#[tokio::test]
async fn a_refusal_of_what_the_owner_has_paid_meanwhile_is_told_of_the_payment() {
    let sandbox = Sandbox::ephemeral();
    let ask = json!({ "type": "max_amount", "limits": { "HBAR": "10" }, "action": "ask" });
    let kit = with_policy(kit(&sandbox), ask).build().unwrap();
    let mut pipe = Pipe::initialized(McpServer::new(kit.clone()).elicit_while(|| true)).await;
    let form = pipe.ask(pay(1, 20)).await;
    let waiting = kit.open_calls().await.unwrap().remove(0);
    let id = kit.call(&waiting.tool, waiting.params).await;
    kit.approve(id.text("approvalId").unwrap(), "owner")
        .await
        .unwrap();
    let decline = json!({ "jsonrpc": "2.0", "id": form["id"], "result": { "action": "decline" } });
    assert_eq!(raw(&pipe.ask(decline).await)["status"], "SUCCESS");
    assert_eq!(received(&sandbox), 20 * HBAR);
}

#[tokio::test]
async fn an_answer_starts_no_second_payment_even_with_no_repeat_window() {
    for is_stateless in [false, true] {
        let sandbox = Sandbox::ephemeral();
        let ask = json!({ "type": "max_amount", "limits": { "HBAR": "10" }, "action": "ask" });
        let kit = with_policy(kit(&sandbox), ask).repeat_window(std::time::Duration::ZERO);
        let kit = kit.build().unwrap();
        let server = McpServer::new(kit.clone()).elicit_while(|| true);
        let (mut pipe, call) = match is_stateless {
            true => (Pipe::open(server), stateless(20, None)),
            false => (Pipe::initialized(server).await, pay(1, 20)),
        };
        let form = pipe.ask(call).await;
        let waiting = kit.approvals().await.unwrap().remove(0);
        kit.approve(&waiting.id, "owner").await.unwrap();
        let answer = match is_stateless {
            true => stateless(20, Some(&form["result"]["requestState"])),
            false => json!({ "jsonrpc": "2.0", "id": form["id"], "result": yes() }),
        };
        assert_eq!(raw(&pipe.ask(answer).await)["status"], "SUCCESS");
        assert!(kit.approvals().await.unwrap().is_empty());
        assert_eq!(received(&sandbox), 20 * HBAR);
    }
}
