use hak_mcp::McpServer;
use hedera_agent_kit::plugins;
use hedera_agent_kit::sandbox::{self, Sandbox};
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;

use crate::support::*;

fn server(sandbox: &Sandbox) -> McpServer {
    McpServer::new(kit(sandbox).build().unwrap())
}

#[tokio::test]
async fn every_revision_with_a_handshake_is_served() {
    let sandbox = Sandbox::ephemeral();
    for (amount, version) in (1..).zip(["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"]) {
        let mut pipe = Pipe::open(server(&sandbox));
        assert_eq!(
            pipe.ask(initialize(version, json!({}))).await["result"]["protocolVersion"],
            version
        );
        assert_eq!(raw(&pipe.ask(pay(1, amount)).await)["status"], "SUCCESS");
    }
    assert_eq!(received(&sandbox), 10 * HBAR);
}

#[tokio::test]
async fn a_call_is_answered_alike_whether_or_not_it_names_the_revision() {
    let mut pipe = Pipe::initialized(server(&Sandbox::ephemeral())).await;
    for (tool, account) in [
        ("get_hbar_balance_query_tool", "0.0.1003"),
        ("get_hbar_balance_query_tool", "a \"quoted\"\nline"),
        ("no_such_tool", ""),
    ] {
        let mut call = request(
            1,
            "tools/call",
            json!({ "name": tool, "arguments": { "accountId": account } }),
        );
        call["id"] = json!("an \"id\"");
        let plain = pipe.ask(&call).await;
        assert_eq!(plain["id"], call["id"]);
        call["params"]["_meta"] =
            json!({ "io.modelcontextprotocol/protocolVersion": "2025-11-25" });
        assert_eq!(pipe.ask(&call).await, plain);
        call["params"]["_meta"] =
            json!({ "io.modelcontextprotocol/protocolVersion": "1999-01-01" });
        assert_eq!(
            pipe.ask(&call).await["error"]["data"]["requested"],
            "1999-01-01"
        );
    }
}

#[tokio::test]
async fn a_rejected_tool_is_unlisted_and_calling_it_is_an_error() {
    let kit = with_policy(
        kit(&Sandbox::ephemeral()),
        json!({ "type": "reject_tools", "tools": ["delete_account_tool"] }),
    );
    let mut pipe = Pipe::initialized(McpServer::new(kit.build().unwrap())).await;
    let listed = pipe.ask(request(1, "tools/list", json!({}))).await;
    let tools = listed["result"]["tools"].as_array().unwrap();
    assert!(
        tools
            .iter()
            .all(|tool| tool["name"] != "delete_account_tool")
    );
    for tool in tools {
        let (reads, destroys) = (
            &tool["annotations"]["readOnlyHint"],
            &tool["annotations"]["destructiveHint"],
        );
        assert_eq!(
            *reads,
            tool["name"].as_str().unwrap().starts_with("get_"),
            "{tool}"
        );
        assert!(
            destroys == false || (destroys == true && reads == false),
            "{tool}"
        );
    }

    let call = |name: &str| {
        request(
            2,
            "tools/call",
            json!({ "name": name, "arguments": { "accountId": "0.0.1004" } }),
        )
    };
    let refused = pipe.ask(call("delete_account_tool")).await;
    assert_eq!(
        (&refused["result"]["isError"], &raw(&refused)["errorCode"]),
        (&json!(true), &json!("POLICY_BLOCKED"))
    );
    let text: Value =
        serde_json::from_str(refused["result"]["content"][0]["text"].as_str().unwrap()).unwrap();
    assert_eq!(text, refused["result"]["structuredContent"]);
    assert_eq!(
        pipe.ask(call("no_such_tool")).await["error"]["code"],
        -32602
    );
}

#[tokio::test]
async fn the_official_tools_fit_in_33_kb_and_the_treasury_in_16() {
    for (set, count, most) in [
        ("core", 44, 33_000),
        ("treasury", plugins::TREASURY_TOOLS.len(), 16_000),
    ] {
        let kit = sandbox::toolkit(&Sandbox::ephemeral()).plugins(plugins::by_name(set).unwrap());
        let mut pipe = Pipe::initialized(McpServer::new(kit.build().unwrap())).await;
        let listed = pipe.ask(request(1, "tools/list", json!({}))).await;
        assert_eq!(listed["result"]["tools"].as_array().unwrap().len(), count);
        let bytes = listed.to_string().len();
        assert!(
            bytes <= most,
            "{set} has {bytes} bytes; put what a model can do without after @manual"
        );
    }
}

#[tokio::test]
async fn an_amount_never_passes_through_a_float() {
    let sandbox = Sandbox::ephemeral();
    let mut pipe = Pipe::initialized(server(&sandbox)).await;
    let (line, tinybars) = pay_exactly(1);
    assert_eq!(raw(&pipe.ask(line).await)["status"], "SUCCESS");
    for amount in ["1e400", "1.00000000000000000001", r#"1,"amount":7"#] {
        assert_eq!(
            raw(&pipe.ask(pay(2, 77).to_string().replace("77", amount)).await)["errorCode"],
            "INVALID_PARAMS"
        );
    }
    assert_eq!(received(&sandbox), tinybars);
}

#[tokio::test]
async fn a_bad_line_is_refused_and_the_next_is_served() {
    let sandbox = Sandbox::ephemeral();
    let mut pipe = Pipe::initialized(server(&sandbox)).await;
    let long = format!("{}{}", pay(1, 1), " ".repeat(1 << 20));
    let nameless = request(1, "tools/call", json!({ "arguments": {} })).to_string();
    let mut misnamed = pay(1, 1);
    misnamed["params"]["_meta"] = json!({ "hak/callId": 7 });
    for (line, code, id) in [
        ("[]".to_owned(), -32600, json!(null)),
        (nameless, -32602, json!(1)),
        (misnamed.to_string(), -32602, json!(1)),
        (long, -32600, json!(1)),
    ] {
        let response = pipe.ask(&line).await;
        assert_eq!(
            (&response["error"]["code"], &response["id"]),
            (&json!(code), &id),
            "{response}"
        );
    }
    // These have no id to answer.
    for line in [&b"{"[..], b"\xff", &vec![b'x'; 1 << 20]] {
        pipe.input.write_all(&[line, b"\n"].concat()).await.unwrap();
    }

    assert_eq!(
        raw(&pipe.ask(format!("\r\n\u{feff}{}\r", pay(1, 2))).await)["status"],
        "SUCCESS"
    );
    assert_eq!(received(&sandbox), 2 * HBAR);
}

#[tokio::test]
async fn a_cancelled_payment_is_finished_and_its_repeat_does_not_pay_again() {
    let sandbox = Sandbox::ephemeral();
    let (brake, kit) = Brake::on(&sandbox);
    let mut pipe = Pipe::initialized(McpServer::new(kit.build().unwrap())).await;
    pipe.send(pay(1, 5)).await;
    brake.holds_a_payment().await;
    pipe.send(cancel(1)).await;
    assert_eq!(pipe.ask(request(2, "ping", json!({}))).await["id"], 2);
    brake.release();

    assert_eq!(pipe.ask(pay(3, 5)).await["id"], 3);
    assert_eq!(received(&sandbox), 5 * HBAR);
}

#[tokio::test]
async fn a_repeat_is_refused_unless_its_call_id_shows_it_to_be_a_replay() {
    let sandbox = Sandbox::ephemeral();
    let mut pipe = Pipe::initialized(server(&sandbox)).await;
    let named = |id: &str| {
        let mut call = pay(1, 5);
        call["params"]["_meta"] = json!({ "hak/callId": id });
        call
    };
    let first = pipe.ask(named("one")).await;
    let replay = pipe.ask(named("one")).await;
    let repeats = [pipe.ask(named("two")).await, pipe.ask(pay(1, 5)).await];
    assert_eq!(received(&sandbox), 5 * HBAR);
    assert_eq!(raw(&replay)["transactionId"], raw(&first)["transactionId"]);
    for repeat in repeats {
        assert_eq!(repeat["result"]["isError"], true);
        assert_eq!(raw(&repeat)["errorCode"], "ALREADY_PAID");
    }
}

#[tokio::test]
async fn a_client_that_reads_no_more_ends_the_server_once_its_payment_is_made() {
    let sandbox = Sandbox::ephemeral();
    let mut pipe = Pipe::initialized(server(&sandbox)).await;
    pipe.send(pay(1, 5)).await;
    drop(pipe.output);
    pipe.server.await.unwrap().unwrap();
    assert_eq!(received(&sandbox), 5 * HBAR);
}

#[tokio::test]
async fn a_call_past_the_limit_is_refused_until_a_slot_is_free() {
    let sandbox = Sandbox::ephemeral();
    let (brake, kit) = Brake::on(&sandbox);
    let mut pipe =
        Pipe::initialized(McpServer::new(kit.build().unwrap()).max_calls_in_flight(1)).await;
    pipe.send(pay(1, 1)).await;
    brake.holds_a_payment().await;
    assert_eq!(pipe.ask(pay(1, 2)).await["error"]["code"], -32600);
    assert_eq!(pipe.ask(pay(2, 2)).await["error"]["code"], -32005);
    brake.release();
    assert_eq!(raw(&pipe.next().await)["status"], "SUCCESS");
    assert_eq!(raw(&pipe.ask(pay(3, 4)).await)["status"], "SUCCESS");
    assert_eq!(received(&sandbox), 5 * HBAR);
}

#[tokio::test(start_paused = true)]
async fn a_payment_under_way_is_answered_after_a_stop_or_the_end_of_input() {
    for by_signal in [true, false] {
        let sandbox = Sandbox::ephemeral();
        let (brake, kit) = Brake::on(&sandbox);
        let mut pipe = Pipe::initialized(McpServer::new(kit.build().unwrap())).await;
        pipe.send(pay(1, 5)).await;
        brake.holds_a_payment().await;
        if by_signal {
            pipe.stop.send(()).unwrap();
        } else {
            pipe.input.shutdown().await.unwrap();
        }
        // Longer than rmcp waits by itself.
        tokio::time::sleep(std::time::Duration::from_secs(8)).await;
        brake.release();
        pipe.server.await.unwrap().unwrap();
        let response: Value =
            serde_json::from_str(&pipe.output.next_line().await.unwrap().unwrap()).unwrap();
        assert_eq!(raw(&response)["status"], "SUCCESS");
        assert_eq!(received(&sandbox), 5 * HBAR);
    }
}
