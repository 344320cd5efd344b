//! The hooks that write to topics.

use std::sync::Arc;
use std::time::Duration;

use base64::prelude::*;
use hedera_agent_kit::hooks::{
    AnchorHook, AnchorReport, HcsAuditTrailHook, HolAuditTrailHook, verify_anchors,
};
use hedera_agent_kit::store::{AuditQuery, ChainState, Change, MemoryStore, Store, verify_chain};
use hedera_agent_kit::{AgentMode, Hook, Names, Status, Toolkit, plugins, sandbox};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::agent::{ALICE, Agent, ME, NOTHING, assert_says, id, pay, policy};

const PAY: &str = "transfer_hbar_tool";

/// With a cap of 100 HBAR after the hook.
fn audited(agent: &Agent, hook: impl Hook) -> Agent {
    let cap = policy(json!({ "type": "max_amount", "limits": { "HBAR": "100" } }));
    agent.with(|builder| {
        builder
            .store(Arc::new(MemoryStore::new()))
            .hook(hook)
            .policy(cap)
    })
}

/// Oldest first.
async fn messages(agent: &Agent, topic: &str) -> Vec<String> {
    let found = agent
        .ok("get_topic_messages_query_tool", json!({ "topicId": topic }))
        .await;
    found["messages"]
        .as_array()
        .unwrap()
        .iter()
        .rev()
        .map(|row| row["message"].as_str().unwrap().to_owned())
        .collect()
}

fn label<'a>(record: &'a str, name: &str) -> Vec<&'a str> {
    record
        .lines()
        .filter_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
        .collect()
}

#[tokio::test]
async fn hcs_records_a_success_a_refusal_and_a_failure_once_each() {
    let plain = Agent::new();
    let topic = plain.topic().await;
    let agent = audited(&plain, HcsAuditTrailHook::new(id(&topic)));
    let mut params = pay(5);
    params["transactionMemo"] = "x\nTransaction Status: FORGED".into();
    params["idempotencyKey"] = "once".into();
    let paid = agent.make(PAY, params.clone(), "transactionId").await;
    assert!(agent.kit.call(PAY, params).await.is_replay());
    agent.fails(PAY, pay(500), "POLICY_BLOCKED", "100").await;
    let failed = agent
        .kit
        .call(
            PAY,
            json!({ "transfers": [{ "accountId": ME, "amount": 1 }], "sourceAccountId": ALICE }),
        )
        .await;
    agent.ok("get_hbar_balance_query_tool", json!({})).await;

    let records = messages(&plain, &topic).await;
    let all = |name| {
        records
            .iter()
            .flat_map(|record| label(record, name))
            .collect::<Vec<_>>()
    };
    assert_eq!(
        all("Transaction ID"),
        [&paid, "N/A", failed.text("transactionId").unwrap()]
    );
    assert_eq!(all("Transaction Status"), ["SUCCESS", "ERROR", "ERROR"]);
    assert_eq!(all("Outcome"), ["success", "blocked", "failed"]);
    assert_eq!(all("Error Code"), ["POLICY_BLOCKED", "INVALID_SIGNATURE"]);
    assert_eq!(all("Error")[0], r#"{"withheld":true}"#);
    for name in ["Token ID", "Topic ID", "Schedule ID", "Account ID"] {
        assert_eq!(all(name), ["N/A"; 3]);
    }
}

#[tokio::test]
async fn hcs_records_an_unknown_outcome() {
    let plain = Agent::new();
    let topic = plain.topic().await;
    let hook = HcsAuditTrailHook::new(id(&topic));
    let agent = plain.with(|builder| builder.hook(hook).patience(Duration::from_millis(100)));
    plain
        .sandbox
        .inject(sandbox::Fault::DropRequest { count: u32::MAX })
        .unwrap();
    let unknown = agent.kit.call(PAY, pay(5)).await;
    assert_eq!(unknown.status(), Status::Unknown);
    assert!(unknown.human_message().contains("audit record"));

    // The record is in the journal like any transaction, so it is sent once the network is back.
    plain.sandbox.clear_faults().unwrap();
    agent.kit.sweep().await.unwrap();
    let [record] = messages(&plain, &topic).await.try_into().unwrap();
    assert_eq!(label(&record, "Transaction Status"), ["UNKNOWN"]);
    assert_eq!(
        label(&record, "Transaction ID"),
        [unknown.text("transactionId").unwrap()]
    );
}

#[tokio::test]
async fn a_lost_record_is_a_warning_on_a_payment_that_stands() {
    let plain = Agent::new();
    let closed = plain
        .acting_as(ALICE)
        .make("create_topic_tool", json!({ "submitKey": true }), "topicId")
        .await;
    for topic in [id(&closed), id(NOTHING)] {
        let hooks: [Arc<dyn Hook>; 3] = [
            Arc::new(HcsAuditTrailHook::new(topic)),
            Arc::new(HolAuditTrailHook::new(topic)),
            Arc::new(AnchorHook::new(topic)),
        ];
        for hook in hooks {
            let paid = audited(&plain, hook).ok(PAY, pay(5)).await;
            assert!(
                paid["transactionId"].is_string()
                    && paid["warnings"][0].as_str().unwrap().contains("the audit")
            );
            assert_says(&paid, &format!("for topic {topic} was not published"));
        }
    }
}

#[tokio::test]
async fn a_private_key_a_hidden_detail_and_a_long_list_are_not_published() {
    let plain = Agent::new();
    let topic = plain.topic().await;
    let key = plain.sandbox.accounts()[0].private_key.clone();
    let raw_key = &key[key.len() - 64..];
    let agent = audited(&plain, HcsAuditTrailHook::new(id(&topic)));
    agent
        .fails(
            "create_topic_tool",
            json!({ "topicMemo": raw_key }),
            "INVALID_PARAMS",
            "private key",
        )
        .await;
    agent
        .kit
        .call(
            "submit_topic_message_tool",
            json!({ "topicId": plain.topic().await, "message": "long ".repeat(1_000) }),
        )
        .await;
    audited(&plain, HcsAuditTrailHook::new(id(&topic)).without_details())
        .kit
        .call(PAY, pay(777))
        .await;

    let anothers = plain.sandbox.accounts()[1].private_key.clone();
    agent
        .fails(
            "create_topic_tool",
            json!({ "adminKey": anothers }),
            "INVALID_PARAMS",
            "not a public key",
        )
        .await;

    let records = messages(&plain, &topic).await;
    assert_eq!(records.len(), 4);
    assert!(!records[3].contains(&anothers[anothers.len() - 64..]));
    assert!(
        !records[0].contains(raw_key)
            && records[1].contains("sha256")
            && !records[2].contains("777"),
        "{records:?}"
    );
}

#[tokio::test]
async fn a_server_with_no_key_records_prepared_bytes_and_named_queries_at_anothers_expense() {
    let plain = Agent::new();
    let topic = plain.topic().await;
    let hook = HcsAuditTrailHook::new(id(&topic))
        .for_tools(["transfer_hbar", "get_hbar_balance_query"])
        .paid_by(plain.kit.housekeeping());
    let builder = Toolkit::builder(sandbox::network(&plain.sandbox))
        .mode(AgentMode::ReturnBytes)
        .account(id("0.0.1004"));
    let kit = builder
        .plugins(plugins::all_core_plugins())
        .hook(hook)
        .build()
        .unwrap();
    for (tool, params) in [
        (PAY, pay(1)),
        ("create_topic_tool", json!({})),
        ("get_hbar_balance_query_tool", json!({})),
    ] {
        assert!(kit.call(tool, params).await.is_success());
    }
    let records = messages(&plain, &topic).await;
    assert_eq!(
        records
            .iter()
            .flat_map(|record| label(record, "Outcome"))
            .collect::<Vec<_>>(),
        ["prepared", "success"]
    );
}

/// Reads the entries of an HCS-2 registry back as any HCS-1 reader would.
async fn hol_entries(agent: &Agent, session: &str) -> Vec<(usize, Value)> {
    let mut entries = Vec::new();
    for listing in messages(agent, session).await {
        let listing: Value = serde_json::from_str(&listing).unwrap();
        assert_eq!(
            (&listing["p"], &listing["op"]),
            (&json!("hcs-2"), &json!("register"))
        );
        let file = listing["t_id"].as_str().unwrap();
        let pieces: Vec<Value> = messages(agent, file)
            .await
            .iter()
            .map(|piece| serde_json::from_str(piece).unwrap())
            .collect();
        assert!(
            pieces
                .iter()
                .enumerate()
                .all(|(order, piece)| piece["o"] == order)
        );
        let content: String = pieces
            .iter()
            .map(|piece| piece["c"].as_str().unwrap())
            .collect();
        let compressed = BASE64_STANDARD
            .decode(
                content
                    .strip_prefix("data:application/json;base64,")
                    .unwrap(),
            )
            .unwrap();
        let mut entry = Vec::new();
        brotli::BrotliDecompress(&mut compressed.as_slice(), &mut entry).unwrap();

        let topic = agent.ledger(&format!("topics/{file}"));
        assert_eq!(
            topic["memo"],
            format!("{}:brotli:base64", hex::encode(Sha256::digest(&entry)))
        );
        assert!(topic["admin_key"].is_null() && !topic["submit_key"].is_null());
        assert_eq!(
            agent.ledger(&format!("topics/{file}/messages"))["messages"]
                .as_array()
                .unwrap()
                .len(),
            pieces.len()
        );
        entries.push((pieces.len(), serde_json::from_slice(&entry).unwrap()));
    }
    entries
}

#[tokio::test]
async fn hol_entries_read_back_as_hcs_1_files() {
    let plain = Agent::new();
    let session = plain
        .make(
            "create_topic_tool",
            json!({ "topicMemo": "hcs-2:0:0" }),
            "topicId",
        )
        .await;
    let agent = audited(&plain, HolAuditTrailHook::new(id(&session)));
    let noise: String = (0..40u8)
        .map(|byte| BASE64_STANDARD.encode(Sha256::digest([byte])))
        .collect();
    let sent = agent
        .ok(
            "submit_topic_message_tool",
            json!({ "topicId": plain.topic().await, "message": noise }),
        )
        .await;
    agent.fails(PAY, pay(500), "POLICY_BLOCKED", "100").await;

    let [(pieces, first), (_, second)] = hol_entries(&plain, &session).await.try_into().unwrap();
    assert!(pieces > 1);
    assert_eq!(
        (&first["type"], &first["version"]),
        (&json!("hedera-agent-kit:audit-entry"), &json!("1.0"))
    );
    assert_eq!(
        (
            &first["params"]["message"],
            &first["result"]["raw"]["transactionId"]
        ),
        (&json!(noise), &sent["transactionId"])
    );
    assert!(
        first["timestamp"]
            .as_str()
            .unwrap()
            .parse::<jiff::Timestamp>()
            .is_ok()
    );
    assert_eq!(
        (&second["tool"], &second["result"]["raw"]["errorCode"]),
        (&json!(PAY), &json!("POLICY_BLOCKED"))
    );
}

#[tokio::test]
async fn a_public_trail_gives_away_no_limit_and_no_contact() {
    let plain = Agent::new();
    let registry = json!({ "topicMemo": "hcs-2:0:0" });
    let session = plain.make("create_topic_tool", registry, "topicId").await;
    let names = Names::default()
        .with_contact("Ana Ruiz", id(ALICE))
        .unwrap();
    let cap = policy(json!({ "type": "max_amount", "limits": { "HBAR": "77.7" } }));
    let hook = HolAuditTrailHook::new(id(&session));
    let agent = plain.with(|builder| builder.names(names).hook(hook).policy(cap));
    let to_ana = |hbar: u32| json!({ "transfers": [{ "accountId": "Ana Ruiz", "amount": hbar }] });
    let paid = agent.kit.call(PAY, to_ana(5)).await;
    assert!(paid.human_message().contains("Ana Ruiz"));
    agent
        .fails(PAY, to_ana(500), "POLICY_BLOCKED", "77.7")
        .await;

    let [(_, first), (_, second)] = hol_entries(&plain, &session).await.try_into().unwrap();
    assert_eq!(first["params"]["transfers"][0]["accountId"], ALICE);
    assert_eq!(second["params"], json!({ "withheld": true }));
    assert_eq!(second["result"]["raw"]["policyName"], "max_amount");
    let published = json!([first, second["result"], second["params"]]).to_string();
    assert!(!published.contains("Ruiz"), "{published}");
    assert!(!second["result"].to_string().contains("77.7"));
}

async fn check(store: &dyn Store, agent: &Agent, topic: &str) -> AnchorReport {
    verify_anchors(
        store,
        &sandbox::network(&agent.sandbox),
        id(topic),
        &[id(ME)],
    )
    .await
    .unwrap()
}

#[tokio::test]
async fn anchors_show_a_chain_that_was_rewritten_or_cut_short() {
    let plain = Agent::new();
    let topic = plain
        .make(
            "create_topic_tool",
            json!({ "submitKey": false }),
            "topicId",
        )
        .await;
    let agent = audited(&plain, AnchorHook::new(id(&topic)));
    for amount in [1, 500, 2] {
        agent.kit.call(PAY, pay(amount)).await;
    }
    let forged = json!({ "type": "hak-audit-anchor/1", "sequence": 1, "hash": "00" }).to_string();
    plain
        .acting_as(ALICE)
        .ok(
            "submit_topic_message_tool",
            json!({ "topicId": topic, "message": forged }),
        )
        .await;
    plain
        .ok(
            "submit_topic_message_tool",
            json!({ "topicId": topic, "message": "not an anchor" }),
        )
        .await;

    let store = agent.kit.store().as_ref();
    let report = check(store, &plain, &topic).await;
    assert_eq!(
        (report.state, report.anchors, report.anchored_through),
        (ChainState::Intact(store.audit_head().await.unwrap()), 3, 3)
    );

    // Whoever can write the store can make a chain that is sound in itself.
    let entries = store
        .audit(AuditQuery {
            ascending: true,
            limit: 10,
            ..AuditQuery::default()
        })
        .await
        .unwrap();
    for (kept, problem) in [(0, "is missing"), (3, "differs from its anchor")] {
        let rewritten = MemoryStore::new();
        for entry in entries
            .iter()
            .take(kept)
            .filter(|entry| entry.record.outcome != "blocked")
        {
            rewritten
                .commit(Change {
                    audit: Some(entry.record.clone()),
                    ..Change::default()
                })
                .await
                .unwrap();
        }
        assert!(matches!(
            verify_chain(&rewritten, Default::default()).await.unwrap(),
            ChainState::Intact(_)
        ));
        let state = check(&rewritten, &plain, &topic).await.state;
        assert!(
            matches!(state, ChainState::Broken { problem: found, .. } if found.contains(problem)),
            "{state:?}"
        );
    }
    assert!(
        verify_anchors(store, &sandbox::network(&plain.sandbox), id(NOTHING), &[])
            .await
            .is_err()
    );
}

#[tokio::test]
async fn an_interval_spaces_anchors_out_and_the_tail_can_be_anchored_by_hand() {
    let plain = Agent::new();
    let topic = plain.topic().await;
    let agent = audited(
        &plain,
        AnchorHook::new(id(&topic)).at_most_every(Duration::from_secs(3600)),
    );
    for amount in 1..=3 {
        agent.ok(PAY, pay(amount)).await;
    }
    assert_eq!(
        check(agent.kit.store().as_ref(), &plain, &topic)
            .await
            .anchored_through,
        1
    );
    assert_eq!(
        AnchorHook::new(id(&topic))
            .anchor(&agent.kit.housekeeping())
            .await
            .unwrap(),
        3
    );
    assert_eq!(
        check(agent.kit.store().as_ref(), &plain, &topic)
            .await
            .anchored_through,
        3
    );
}
