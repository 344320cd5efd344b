//! Asking the owner: it cannot be avoided, and it cannot be used to fill the store.

use hedera_agent_kit::jiff::SignedDuration;
use hedera_agent_kit::jiff::civil::Weekday;
use hedera_agent_kit::store::{AuditQuery, CallQuery, Scope};
use hedera_agent_kit::{Call, Decision, Status, ToolResult, Toolkit, sandbox};
use serde_json::{Value, json};

use super::{DEFAULT_FILE, DEFAULT_LIMITS, approve, under, waits, with_rules};
use crate::policies::world::*;
use crate::support::{HBAR, failed, pay, received, succeeded, tinybars};

fn memoed(hbar: u32, memo: impl ToString) -> Value {
    let mut params = pay(hbar);
    params["transactionMemo"] = memo.to_string().into();
    params
}

#[tokio::test]
async fn a_payment_that_is_split_is_still_asked_about() {
    let world = World::new();
    let kit = under(&world, &DEFAULT_LIMITS);
    waits(&world, &kit, PAY, pay(90)).await;
    passes(&kit, PAY, memoed(45, "first half")).await;
    waits(&world, &kit, PAY, memoed(45, "second half")).await;
    waits(&world, &kit, PAY, pay_to(CAROL, 45)).await;
    waits(
        &world,
        &kit,
        "approve_hbar_allowance_tool",
        json!({ "spenderAccountId": BOB, "amount": 45 }),
    )
    .await;
    passes(&kit, PAY, pay(5)).await;
    waits(&world, &kit, PAY, pay("0.00000001")).await;
    assert_eq!(received(&world.sandbox, BOB), 50 * HBAR);

    world.wait(SignedDuration::from_hours(25));
    passes(&kit, PAY, pay(50)).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn parts_that_are_sent_at_once_are_asked_about_too() {
    let world = World::new();
    let statuses = at_once(&under(&world, &DEFAULT_LIMITS), 20, 9).await;
    let count = |status| statuses.iter().filter(|it| it.status() == status).count();
    assert_eq!(
        (count(Status::Success), count(Status::PendingApproval)),
        (5, 15)
    );
    assert_eq!(received(&world.sandbox, BOB), 45 * HBAR);
}

async fn at_once(kit: &Toolkit, calls: u32, hbar: u32) -> Vec<ToolResult> {
    let mut tasks = tokio::task::JoinSet::new();
    for number in 0..calls {
        let kit = kit.clone();
        tasks.spawn(async move { kit.call(PAY, memoed(hbar, number)).await });
    }
    tasks.join_all().await
}

#[tokio::test]
async fn what_the_owner_approves_counts_against_the_daily_budget_alone() {
    let world = World::new();
    let kit = under(&world, &DEFAULT_LIMITS);
    for number in 0..4 {
        succeeded(approve(&kit, &waits(&world, &kit, PAY, memoed(100, number)).await).await);
    }
    passes(&kit, PAY, pay(50)).await;
    assert_eq!(
        world.blocks(&kit, PAY, pay(60)).await["policyName"],
        "daily budget"
    );
    assert_eq!(received(&world.sandbox, BOB), 450 * HBAR);
}

#[tokio::test]
async fn an_agent_that_burns_fees_is_soon_asked_about() {
    let world = World::new();
    let (kit, before) = (under(&world, DEFAULT_FILE), tinybars(&world.sandbox, ME));
    let mut statuses = Vec::new();
    for number in 0..20 {
        let token = json!({ "tokenName": format!("Junk {number}"), "tokenSymbol": "JNK" });
        statuses.push(kit.call("create_fungible_token_tool", token).await.status());
    }
    statuses.dedup();
    assert_eq!(statuses, [Status::Success, Status::PendingApproval]);
    let lost = before - tinybars(&world.sandbox, ME);
    assert!((25 * HBAR..=50 * HBAR).contains(&lost), "{lost}");

    // What the owner approves leaves room for the agent's small calls.
    for number in 0..5 {
        let token = json!({ "tokenName": format!("Wanted {number}"), "tokenSymbol": "WNT" });
        let waiting = waits(&world, &kit, "create_fungible_token_tool", token).await;
        succeeded(approve(&kit, &waiting).await);
    }
    assert!(before - tinybars(&world.sandbox, ME) > 50 * HBAR);
    passes(&kit, "create_topic_tool", json!({})).await;
}

#[tokio::test]
async fn no_ask_says_how_to_avoid_it() {
    let world = World::new();
    world.go_to(Weekday::Monday, 3, 0);
    let two = json!({ "transfers": [{ "accountId": BOB, "amount": 45 }, { "accountId": CAROL, "amount": 45 }] });
    // Each policy with a term that its refusal gives, and that its ask must not.
    for (mut policy, term) in [
        (
            json!({ "type": "max_amount", "limits": { "HBAR": "77.7" } }),
            "77.7",
        ),
        (
            json!({ "type": "max_amount", "limits": { "USD": "7.77" } }),
            "7.77",
        ),
        (
            json!({ "type": "max_amount", "limits": { "0.0.777": 1 } }),
            "0.0.777",
        ),
        (
            json!({ "type": "budget", "limits": { "HBAR": "77.7" }, "per": "24h" }),
            "77.7",
        ),
        (
            json!({ "type": "max_fee", "max": "0.0000777" }),
            "0.0000777",
        ),
        (json!({ "type": "max_recipients", "max": 1 }), "Up to 1"),
        (
            json!({ "type": "allow_recipients", "accounts": ["0.0.777"] }),
            "0.0.777",
        ),
        (
            json!({ "type": "business_hours", "from": "07:17" }),
            "07:17",
        ),
    ] {
        says(
            &world
                .blocks(&world.kit(policy.clone()), PAY, two.clone())
                .await,
            term,
        );
        policy["action"] = "ask".into();
        let kit = world.kit(policy);
        let preview = kit.run(Call::new(PAY, two.to_string()).dry_run(true)).await;
        let waiting = waits(&world, &kit, PAY, two.clone()).await;
        let id = text(&waiting, "approvalId");
        let status = passes(&kit, "get_call_status_tool", json!({ "id": id })).await;
        let limits = passes(&kit, "get_limits_tool", json!({})).await;
        for result in [preview, waiting, status, limits] {
            let told = result.to_json().to_string();
            assert!(
                !told.contains(term) && !told.contains("would pass"),
                "{told}"
            );
        }
        kit.decide(&id, Decision::Deny, "owner").await.unwrap();
        world.wait(SignedDuration::from_hours(24));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn an_agent_has_at_most_fifty_calls_waiting() {
    let world = World::new();
    let kit = under(&world, &DEFAULT_LIMITS);
    let results = at_once(&kit, 80, 60).await.into_iter();
    let (waiting, refused): (Vec<_>, Vec<_>) =
        results.partition(|it| it.status() == Status::PendingApproval);
    assert_eq!(
        (waiting.len(), kit.approvals().await.unwrap().len()),
        (50, 50)
    );
    for result in refused {
        assert_eq!(
            failed(result, "TOO_MANY_APPROVALS").raw()["details"]["limit"],
            50
        );
    }

    // It stops no payment that needs no approval, and no other agent.
    passes(&kit, PAY, pay(1)).await;
    let other = with_rules(world.builder(&json!([])).agent("other"), &DEFAULT_LIMITS);
    waits(&world, &other.build().unwrap(), PAY, pay(60)).await;

    // A decision makes room, and so does time.
    succeeded(approve(&kit, &waiting[0]).await);
    kit.decide(&text(&waiting[1], "approvalId"), Decision::Deny, "owner")
        .await
        .unwrap();
    waits(&world, &kit, PAY, pay(61)).await;
    waits(&world, &kit, PAY, pay(62)).await;
    failed(kit.call(PAY, pay(63)).await, "TOO_MANY_APPROVALS");
    world.wait(SignedDuration::from_hours(25));
    waits(&world, &kit, PAY, pay(63)).await;
    assert_eq!(received(&world.sandbox, BOB), 61 * HBAR);
}

#[tokio::test]
async fn the_owner_sets_how_many_may_wait() {
    let world = World::new();
    let kit = under(
        &world,
        &format!("{}\n[approvals]\nmax_waiting = 1", *DEFAULT_LIMITS),
    );
    let first = waits(&world, &kit, PAY, pay(60)).await;
    failed(kit.call(PAY, pay(61)).await, "TOO_MANY_APPROVALS");
    assert_eq!(
        waits(&world, &kit, PAY, pay(60)).await.text("approvalId"),
        first.text("approvalId")
    );
}

#[tokio::test]
async fn a_call_that_sends_nothing_stores_at_most_8_kib() {
    let world = World::new();
    let kit = under(&world, &DEFAULT_LIMITS);
    let rows = |hbar: &str| json!({ "transfers": (2000..3000).map(|it| json!({ "accountId": format!("0.0.{it}"), "amount": hbar })).collect::<Value>() });
    let long = "é".repeat(100_000);
    for (tool, params) in [
        ("bulk_transfer_tool", rows("1")),
        (PAY, rows("1")),
        (PAY, memoed(1, &long)),
        (PAY, json!({ &long: 1 })),
        (
            "preview_call_tool",
            json!({ "tool": PAY, "params": rows("1") }),
        ),
        (&long, json!({})),
    ] {
        kit.call(tool, params).await;
    }
    let entries = kit
        .store()
        .audit(AuditQuery {
            ascending: true,
            limit: 100,
            ..AuditQuery::default()
        })
        .await
        .unwrap();
    assert_eq!(entries.len(), 6);
    let details: Vec<_> = entries
        .iter()
        .map(|entry| entry.record.detail.as_str())
        .collect();
    assert!(details.iter().all(|detail| detail.len() <= 8192));
    let cut = details
        .iter()
        .map(|it| serde_json::from_str::<Value>(it).unwrap());
    let cut: Vec<_> = cut
        .filter(|it| it["truncated"]["bytes"].as_u64() > Some(8192))
        .collect();
    assert!(
        cut.iter()
            .any(|it| it["result"]["errorCode"] == "POLICY_BLOCKED" && it["verdicts"].is_array()),
        "{cut:?}"
    );
    assert_eq!(received(&world.sandbox, ME), 0);
}

#[tokio::test]
async fn so_does_each_repeat_of_a_call_that_waits_or_has_stopped() {
    let world = World::new();
    let kit = under(&world, &DEFAULT_LIMITS);
    let payees = (0..300).map(|_| world.sandbox.create_account(0).unwrap().account_id);
    let rows = payees.map(|it| json!({ "accountId": it, "amount": "0.3" }));
    let payroll = json!({ "transfers": rows.collect::<Value>() });
    // It writes its code to a file, and is then refused.
    let deployment = json!({ "bytecode": "60".repeat(20_000) });
    for (tool, params, status) in [
        ("bulk_transfer_tool", payroll, Status::PendingApproval),
        ("deploy_contract_tool", deployment, Status::Partial),
    ] {
        for _ in 0..2 {
            assert_eq!(kit.call(tool, &params).await.status(), status);
        }
        let latest = kit
            .store()
            .audit(AuditQuery {
                limit: 1,
                ..AuditQuery::default()
            })
            .await
            .unwrap();
        assert!(latest[0].record.detail.len() <= 8192, "{tool}");
    }
}

#[tokio::test]
async fn a_payment_approved_once_nothing_asks_any_longer_is_still_approved() {
    let world = World::new();
    let kit = under(&world, &DEFAULT_LIMITS);
    passes(&kit, PAY, pay(45)).await;
    world.wait(SignedDuration::from_hours(20));
    let waiting = waits(&world, &kit, PAY, pay(44)).await;
    world.wait(SignedDuration::from_hours(5));
    succeeded(approve(&kit, &waiting).await);
    passes(&kit, PAY, pay(50)).await;
    assert_eq!(received(&world.sandbox, BOB), 139 * HBAR);
}

#[tokio::test]
async fn the_journal_keeps_little_of_a_call_that_never_reached_the_ledger() {
    let world = World::new();
    let (kit, token) = (under(&world, &DEFAULT_LIMITS), world.token().await);
    let latest_size = async |kit: &Toolkit| {
        let (ledger, payer) = (
            kit.ledger().await.unwrap(),
            kit.context().payer().unwrap().to_string(),
        );
        let scope = Scope {
            ledger,
            payer,
            agent: "default".into(),
        };
        kit.store()
            .calls(CallQuery::Latest(scope.into()))
            .await
            .unwrap()[0]
            .document
            .len()
    };
    let described = |size: usize| json!({ "tokenId": token, "tokenName": "Tin", "tokenDesc": "x".repeat(size) });
    let mut waiting = Vec::new();
    for more in 0..10 {
        let mut large = described(200_000);
        large["idempotencyKey"] = more.to_string().into();
        waiting.push(waits(&world, &kit, "update_token_tool", large).await);
    }
    failed(
        kit.call("update_token_tool", described(300_000)).await,
        "TOO_MANY_APPROVALS",
    );
    for call in waiting {
        let id = text(&call, "approvalId");
        kit.decide(&id, Decision::Deny, "owner").await.unwrap();
    }
    let waiting = waits(&world, &kit, "update_token_tool", described(100_000)).await;
    kit.decide(&text(&waiting, "approvalId"), Decision::Deny, "owner")
        .await
        .unwrap();
    assert!(latest_size(&kit).await < 8192);
    failed(
        kit.call("update_token_tool", described(100_000)).await,
        "APPROVAL_DENIED",
    );

    let poor = text(
        &world.run_as(ME, "create_account_tool", json!({})).await,
        "accountId",
    );
    let key = sandbox::key_of(&world.sandbox, sandbox::OPERATOR).unwrap();
    let kit = with_rules(
        world.builder(&json!([])).operator(id(&poor), key),
        &DEFAULT_LIMITS,
    )
    .build()
    .unwrap();
    let rows = vec![json!({ "accountId": BOB, "amount": "0.00000001" }); 5000];
    failed(
        kit.call(PAY, json!({ "transfers": rows })).await,
        "INSUFFICIENT_PAYER_BALANCE",
    );
    assert!(latest_size(&kit).await < 8192);
    assert_eq!(received(&world.sandbox, BOB), 0);
}
