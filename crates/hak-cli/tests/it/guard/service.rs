//! The log, metrics and readiness.

use super::*;

#[test]
fn a_monitor_reads_gauges_that_its_token_cannot_spend_with() {
    let site = Site::unsealed(LIMITS);
    let dotenv = std::fs::read_to_string(site.hak.path(".env")).unwrap();
    site.hak.write(
        ".env",
        dotenv + "HAK_METRICS_TOKEN=monitor\nHAK_HTTP_TOKEN=agent\n",
    );
    site.owner(&["key", "seal"]).exits(0);
    let guard = site.start_with(PASSPHRASE, &["--log-format", "json"]);
    let transaction = site.pay(40).exits(0).json()["raw"]["transactionId"].clone();
    site.pay(500).exits(3);
    let (denied, _) = (site.ask(60), site.ask(70));
    site.owner(&["approvals", "deny", &denied]).exits(0);
    site.hak.run(&["pause"]).exits(0);

    let (status, page) = guard.get("/metrics", Some("monitor"));
    for line in [
        "hak_paused 1",
        "hak_approvals_waiting 1",
        "hak_open_calls 1",
        r#"hak_budget_remaining{policy="budget",agent="",unit="HBAR",per="24h"} 110.0"#,
        r#"hak_tool_calls_total{agent="default",tool="transfer_hbar_tool",outcome="blocked"} 1"#,
    ] {
        assert!(
            status == 200 && page.lines().any(|it| it == line),
            "{line} is not in {page}"
        );
    }
    let url = guard.ready["url"].as_str().unwrap();
    for path in ["/mcp", "/v1/agent", "/api/pause"] {
        assert_eq!(http(url, "POST", path, Some("monitor"), &json!({})).0, 401);
    }
    assert_eq!(
        http(url, "POST", "/api/resume", Some("agent"), &json!({})).0,
        401
    );
    let ready = json!({ "ready": true, "checks": { "key": "ok", "store": "ok", "network": "ok" } });
    assert_eq!(guard.get("/ready", None), (200, ready.to_string()));
    site.mirror(
        "POST",
        "/sandbox/v1/faults",
        &json!({ "type": "nodeDown", "count": 1000 }),
    );
    eventually(|| guard.get("/ready", None).0 == 503);

    let log = guard.stop();
    let lines: Vec<Value> = log
        .lines()
        .map(|it| serde_json::from_str(it).unwrap())
        .collect();
    let events: Vec<_> = lines.iter().filter_map(|it| it["event"].as_str()).collect();
    assert_eq!(
        events,
        [
            "success",
            "blocked",
            "pending",
            "pending",
            "denied",
            "paused",
            "bad_token",
            "bad_token",
            "bad_token",
            "bad_token"
        ]
    );
    assert_eq!(
        (&lines[0]["transaction"], &lines[0]["total"]),
        (&transaction, &json!("40 HBAR in all, to 0.0.1003."))
    );
    assert!(!log.contains("monitor") && !log.contains("horse"));
}
