use std::net::{Ipv4Addr, SocketAddr};

use hak_mcp::{HttpServer, McpServer};
use hedera_agent_kit::sandbox::Sandbox;
use hedera_agent_kit::{AgentMode, ToolkitBuilder};
use reqwest::{Client, Method, RequestBuilder};
use serde_json::{Value, json};
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

use crate::support::*;

const LOOPBACK: SocketAddr = SocketAddr::new(std::net::IpAddr::V4(Ipv4Addr::LOCALHOST), 0);

fn server(kit: ToolkitBuilder) -> McpServer {
    McpServer::new(kit.build().unwrap())
}

struct Site {
    origin: String,
    client: Client,
    stop: oneshot::Sender<()>,
    serving: JoinHandle<()>,
}

impl Site {
    async fn of(server: HttpServer) -> Self {
        let listener = server.bind(LOOPBACK).await.unwrap();
        let (stop, stopped) = oneshot::channel();
        let origin = format!("http://{}", listener.local_addr());
        let serving = tokio::spawn(listener.serve(async { drop(stopped.await) }));
        Self {
            origin,
            client: Client::builder().no_proxy().build().unwrap(),
            stop,
            serving,
        }
    }

    async fn open(server: McpServer) -> Self {
        Self::of(HttpServer::new().without_token(server)).await
    }

    fn get(&self, path: &str) -> RequestBuilder {
        self.client.get(format!("{}{path}", self.origin))
    }

    fn post(&self, body: impl ToString) -> RequestBuilder {
        let request = self
            .client
            .post(format!("{}/mcp", self.origin))
            .body(body.to_string());
        request
            .header("content-type", "application/json")
            .header("accept", "application/json, text/event-stream")
    }

    async fn metrics_show(&self, line: &str) {
        while !self
            .get("/metrics")
            .send()
            .await
            .unwrap()
            .text()
            .await
            .unwrap()
            .contains(line)
        {}
    }
}

async fn status(request: RequestBuilder) -> u16 {
    request.send().await.unwrap().status().as_u16()
}

async fn json(request: RequestBuilder) -> Value {
    request.send().await.unwrap().json().await.unwrap()
}

#[tokio::test]
async fn an_unsafe_set_up_is_refused_before_it_listens() {
    let sandbox = Sandbox::ephemeral();
    let agent = |name: &str| server(kit(&sandbox).agent(name));
    let everywhere = SocketAddr::from((Ipv4Addr::UNSPECIFIED, 0));
    for (http, address, problem) in [
        (HttpServer::new(), LOOPBACK, "no agent"),
        (
            HttpServer::new().without_token(agent("a")),
            everywhere,
            "not a loopback address",
        ),
        (
            HttpServer::new()
                .without_token(agent("a"))
                .agent("secret", agent("b")),
            LOOPBACK,
            "not the only agent",
        ),
        (
            HttpServer::new().agent(" ", agent("a")),
            LOOPBACK,
            "empty token",
        ),
        (
            HttpServer::new()
                .agent("secret", agent("a"))
                .agent("secret\n", agent("b")),
            LOOPBACK,
            "another agent's token",
        ),
        (
            HttpServer::new()
                .agent("secret", agent("a"))
                .agent("secret2", agent("a")),
            LOOPBACK,
            "served twice",
        ),
        (
            HttpServer::new()
                .agent("secret", agent("a"))
                .allow_origins(["example.com"]),
            LOOPBACK,
            "not an origin",
        ),
    ] {
        let error = http.bind(address).await.err().unwrap().to_string();
        assert!(
            error.contains(problem) && !error.contains("secret"),
            "{error}"
        );
    }
}

#[tokio::test]
async fn each_refusal_has_its_status_and_pays_nothing() {
    let sandbox = Sandbox::ephemeral();
    let agent = server(kit(&sandbox).agent("shop"));
    let site = Site::of(
        HttpServer::new()
            .agent("secret", agent)
            .allow_origins(["HTTPS://App.example.com:443/"]),
    )
    .await;
    let paying = || site.post(pay(1, 1)).bearer_auth("secret");

    assert_eq!(status(site.post(pay(1, 1))).await, 401);
    assert_eq!(status(site.post(pay(1, 1)).bearer_auth("secre")).await, 401);
    assert_eq!(status(site.get("/metrics?access_token=secret")).await, 401);
    for origin in [
        "null",
        "https://app.example.com.example.org",
        "http://app.example.com",
        "http://localhost:1",
    ] {
        assert_eq!(
            status(paying().header("origin", origin)).await,
            403,
            "{origin}"
        );
    }
    assert_eq!(
        status(paying().body(format!("{}{}", pay(1, 1), " ".repeat(1 << 20)))).await,
        413
    );
    assert_eq!(status(paying().body("{")).await, 400);
    assert_eq!(
        status(paying().header("x-hedera-account-id", "0.0.1004")).await,
        400
    );
    assert_eq!(status(site.get("/mcp").bearer_auth("secret")).await, 405);
    assert_eq!(received(&sandbox), 0);

    let preflight = site
        .client
        .request(Method::OPTIONS, format!("{}/mcp", site.origin));
    let allowed = preflight
        .header("origin", "https://app.example.com")
        .send()
        .await
        .unwrap();
    assert_eq!(
        allowed.headers()["access-control-allow-origin"],
        "https://app.example.com"
    );
    assert_eq!(
        raw(&json(paying().header("origin", &site.origin)).await)["status"],
        "SUCCESS"
    );
    assert_eq!(status(site.get("/health/")).await, 200);
    assert_eq!(status(site.get("/elsewhere")).await, 404);

    let metrics = site
        .get("/metrics")
        .bearer_auth("secret")
        .send()
        .await
        .unwrap()
        .text()
        .await
        .unwrap();
    for line in [
        r#"hak_tool_calls_total{agent="shop",tool="transfer_hbar_tool",outcome="success"} 1"#,
        r#"hak_tool_call_duration_seconds_count{agent="shop"} 1"#,
        r#"hak_http_refusals_total{status="403"} 4"#,
    ] {
        assert!(metrics.lines().any(|it| it == line), "{metrics}");
    }
}

#[tokio::test]
async fn with_no_token_only_a_loopback_host_is_served() {
    let sandbox = Sandbox::ephemeral();
    let site = Site::open(server(kit(&sandbox))).await;
    let (body, tinybars) = pay_exactly(1);
    assert_eq!(
        status(site.post(&body).header("host", "example.com")).await,
        403
    );
    assert_eq!(
        raw(&json(site.post(&body).header("host", "LOCALHOST:80")).await)["status"],
        "SUCCESS"
    );
    assert_eq!(received(&sandbox), tinybars);
}

#[tokio::test]
async fn the_header_names_the_payer_of_returned_bytes() {
    let site = Site::open(server(
        kit(&Sandbox::ephemeral()).mode(AgentMode::ReturnBytes),
    ))
    .await;
    let of = |account| site.post(pay(1, 1)).header("x-hedera-account-id", account);
    assert_eq!(
        json(of("0.0.1007")).await["result"]["structuredContent"]["payerAccountId"],
        "0.0.1007"
    );
    assert_eq!(status(of("alice")).await, 400);
    assert_eq!(
        status(of("0.0.1007").header("x-hedera-account-id", "0.0.1008")).await,
        400
    );
}

#[tokio::test]
async fn a_payment_whose_client_hung_up_or_cancelled_is_made_once() {
    for hangs_up in [true, false] {
        let sandbox = Sandbox::ephemeral();
        let (brake, kit) = Brake::on(&sandbox);
        let site = Site::open(server(kit)).await;
        let greeting = site
            .post(initialize("2025-06-18", json!({})))
            .send()
            .await
            .unwrap();
        let session = &greeting.headers()["mcp-session-id"];
        let first = tokio::spawn(json(site.post(pay(1, 5)).header("mcp-session-id", session)));
        brake.holds_a_payment().await;

        assert_eq!(
            status(
                site.post(cancel(1))
                    .header("mcp-session-id", "of-another-client")
            )
            .await,
            202
        );
        site.metrics_show(r#"in_flight{agent="default"} 1"#).await;
        if hangs_up {
            first.abort();
        } else {
            assert_eq!(
                status(site.post(cancel(1)).header("mcp-session-id", session)).await,
                202
            );
        }
        site.metrics_show(r#"in_flight{agent="default"} 0"#).await;
        brake.release();

        json(site.post(pay(2, 5))).await;
        assert_eq!(received(&sandbox), 5 * HBAR);
    }
}

#[tokio::test]
async fn overload_is_refused_and_a_stop_answers_the_payment_under_way() {
    let sandbox = Sandbox::ephemeral();
    let (brake, kit) = Brake::on(&sandbox);
    let site = Site::open(server(kit).max_calls_in_flight(1)).await;
    let first = tokio::spawn(json(site.post(pay(1, 5))));
    brake.holds_a_payment().await;
    assert_eq!(status(site.post(pay(2, 7))).await, 429);

    site.stop.send(()).unwrap();
    tokio::task::yield_now().await;
    brake.release();
    site.serving.await.unwrap();
    assert_eq!(raw(&first.await.unwrap())["status"], "SUCCESS");
    assert_eq!(received(&sandbox), 5 * HBAR);
}

#[tokio::test]
async fn each_of_two_open_questions_gets_its_own_answer() {
    let sandbox = Sandbox::ephemeral();
    let ask = json!({ "type": "max_amount", "limits": { "HBAR": "10" }, "action": "ask" });
    let site = Site::open(server(with_policy(kit(&sandbox), ask)).elicit_while(|| true)).await;
    let greeting = site.post(initialize("2025-11-25", json!({ "elicitation": {} })));
    let greeting = greeting.send().await.unwrap();
    let session = &greeting.headers()["mcp-session-id"];
    let post = |body: Value| site.post(body).header("mcp-session-id", session);

    let mut open = Vec::new();
    for (id, amount, approve) in [(1, 20, false), (2, 30, true)] {
        let mut events = post(pay(id, amount)).send().await.unwrap();
        let event = events.chunk().await.unwrap().unwrap();
        let question: Value = serde_json::from_slice(&event["data: ".len()..]).unwrap();
        let result = json!({ "action": "accept", "content": { "approve": approve } });
        open.push((
            events,
            json!({ "jsonrpc": "2.0", "id": question["id"], "result": result }),
        ));
    }
    for ((events, answer), outcome) in open.into_iter().zip(["APPROVAL_DENIED", "SUCCESS"]) {
        assert_eq!(status(post(answer)).await, 202);
        assert!(events.text().await.unwrap().contains(outcome));
    }
    assert_eq!(received(&sandbox), 30 * HBAR);
}

#[tokio::test]
async fn an_accept_header_that_takes_both_types_by_a_wildcard_is_served() {
    let site = Site::open(server(kit(&Sandbox::ephemeral()))).await;
    for (accept, expected) in [
        (None, 200),
        (Some("*/*"), 200),
        (Some("application/json, */*;q=0.1"), 200),
        (Some("application/*, text/*"), 200),
        (Some("*/*;q=0"), 406),
        (Some("text/*"), 406),
    ] {
        let mut post = site
            .post(request(1, "tools/list", json!({})))
            .build()
            .unwrap();
        post.headers_mut().remove("accept");
        post.headers_mut()
            .extend(accept.map(|it| (reqwest::header::ACCEPT, it.parse().unwrap())));
        let response = site.client.execute(post).await.unwrap();
        assert_eq!(response.status(), expected, "{accept:?}");
    }
}

#[tokio::test]
async fn a_call_past_the_limit_gets_a_code_that_its_revision_allows() {
    let full = || server(kit(&Sandbox::ephemeral())).max_calls_in_flight(0);
    let site = Site::open(full()).await;
    for (revision, code) in [("2025-11-25", -32005), ("2026-07-28", 429)] {
        let post = site
            .post(pay(1, 1))
            .header("mcp-protocol-version", revision);
        assert_eq!(json(post).await["error"]["code"], code);
    }
    let refused = Pipe::open(full()).ask(on_2026(pay(1, 1))).await;
    assert_eq!(refused["error"]["code"], 429);
}

#[tokio::test]
async fn a_form_is_not_buffered_and_a_no_counts_after_its_connection_has_closed() {
    let sandbox = Sandbox::ephemeral();
    let ask = json!({ "type": "max_amount", "limits": { "HBAR": "10" }, "action": "ask" });
    let kit = with_policy(kit(&sandbox), ask).build().unwrap();
    let site = Site::open(McpServer::new(kit.clone()).elicit_while(|| true)).await;
    let hello = site.post(initialize("2025-11-25", json!({ "elicitation": {} })));
    let session = hello.send().await.unwrap().headers()["mcp-session-id"].clone();
    let post = |message: Value| site.post(message).header("mcp-session-id", &session);

    let mut events = post(pay(1, 20)).send().await.unwrap();
    assert_eq!(events.headers()["x-accel-buffering"], "no");
    let form = events.chunk().await.unwrap().unwrap();
    let form: Value = serde_json::from_slice(form.strip_prefix(b"data: ").unwrap()).unwrap();
    drop(events);
    site.metrics_show("hak_tool_calls_in_flight{agent=\"default\"} 0")
        .await;

    let no = json!({ "jsonrpc": "2.0", "id": form["id"], "result": { "action": "decline" } });
    assert_eq!(status(post(no)).await, 202);
    while !kit.approvals().await.unwrap().is_empty() {
        tokio::task::yield_now().await;
    }
    let repeat = json(site.post(pay(2, 20))).await;
    assert_eq!(raw(&repeat)["errorCode"], "APPROVAL_DENIED");
    assert_eq!(received(&sandbox), 0);
}
