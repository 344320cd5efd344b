//! What may be concluded from a node or a mirror node, and what may not.

use hedera_agent_kit::policies::{BudgetPolicy, Limits};
use hedera_agent_kit::sandbox::Sandbox;
use serde_json::Value;

use super::*;

/// A sandbox's mirror node, whose answers pass through a function.
struct Doctored(Sandbox, fn(&str, &mut Value));

#[async_trait]
impl Mirror for Doctored {
    async fn request(&self, path: &str, body: Option<&[u8]>) -> Result<MirrorReply> {
        let reply = self.0.rest("GET", path, body.unwrap_or_default());
        let mut json = serde_json::from_slice(&reply.body).unwrap();
        self.1(path, &mut json);
        Ok(MirrorReply::new(reply.status, json.to_string().into()))
    }
}

fn kit_with(net: &Harness, mirror: Doctored) -> Toolkit {
    Toolkit::builder(net.network().with_mirror(mirror))
        .operator(OPERATOR, net.key())
        .plugin(crate::outside::plugin())
        .store(net.store.clone())
        .policy(Daily::hbar(100))
        .build()
        .unwrap()
}

fn hide_transactions(path: &str, json: &mut Value) {
    if path.contains("/transactions/") {
        json["transactions"] = json!([]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_mirror_that_could_not_show_a_transaction_does_not_prove_it_absent() {
    let short_history = |path: &str, json: &mut Value| {
        hide_transactions(path, json);
        if path.contains("order=asc") {
            json["blocks"][0] = json!({ "number": 9, "timestamp": { "from": "9999999999.0", "to": "9999999999.5" } });
        }
    };
    let another_payer = |path: &str, json: &mut Value| {
        hide_transactions(path, json);
        if path.contains("/accounts/") {
            json["key"] = json!({ "_type": "ED25519", "key": "d75a980182b10ab7d54bfed3c964073a0ee172f3daa62325af021a68f707511a" });
        }
    };
    let mirrors = [
        (short_history as fn(&str, &mut Value), false),
        (another_payer, false),
        (hide_transactions, true),
    ];
    for (doctor, has_paid_before) in mirrors {
        let net = Harness::new();
        let kit = kit_with(&net, Doctored(net.sandbox.clone(), doctor));
        if has_paid_before {
            succeeded(kit.run(payout(1)).await);
        }
        net.sandbox
            .inject(Fault::ReceiptsUnavailable { count: u32::MAX })
            .unwrap();
        for _ in 0..2 {
            has_status(kit.run(payout(5)).await, Status::Unknown);
            net.wait(600);
        }
        assert_eq!(
            (
                net.paid() - i64::from(has_paid_before),
                &used(&kit).await[1]
            ),
            (5, &json!("5"))
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_duplicate_is_anothers_only_if_its_content_differs() {
    let net = Harness::new();
    let other_memo = |_: &str, json: &mut Value| {
        if let Some(memo) = json.pointer_mut("/transactions/0/memo_base64") {
            *memo = json!("b3RoZXI=");
        }
    };
    let kit = kit_with(&net, Doctored(net.sandbox.clone(), other_memo));
    net.script([Reply::Repeated(None)]);
    failed(kit.run(payout(5)).await, "DUPLICATE_TRANSACTION");
    assert_eq!(used(&kit).await, json!(["0", "0"]));
}

#[tokio::test(start_paused = true)]
async fn a_budget_records_what_the_ledger_really_took() {
    let net = Harness::new();
    let unforeseen_fee = |_: &str, json: &mut Value| {
        if let Some(Value::Array(transfers)) = json.pointer_mut("/transactions/0/transfers") {
            transfers.push(json!({ "account": "0.0.1002", "amount": -2 * HBAR }));
        }
    };
    let kit = kit_with(&net, Doctored(net.sandbox.clone(), unforeseen_fee));
    succeeded(kit.run(payout(5)).await);
    assert_eq!(used(&kit).await, json!(["7", "0"]));
}

#[tokio::test(start_paused = true)]
async fn asking_after_a_payment_in_doubt_never_sends_it() {
    let net = Harness::new();
    let kit = full_kit(&net);
    net.script(lost());
    has_status(
        kit.run(payout(5).idempotency_key("k")).await,
        Status::Unknown,
    );
    net.heal();
    let sent = net.sent.lock().len();
    kit.run(Call::new("get_call_status", r#"{"id":"k"}"#).dry_run(true))
        .await;
    kit.run(payout(5).idempotency_key("k").dry_run(true)).await;
    assert_eq!(status(&kit, "k").await, "UNKNOWN");
    assert_eq!((net.paid(), net.sent.lock().len()), (0, sent));
}

#[tokio::test(start_paused = true)]
async fn a_status_that_reports_a_success_counts_as_its_answer() {
    let net = Harness::new();
    let kit = full_kit(&net);
    net.blind();
    let unknown = has_status(kit.run(payout(5)).await, Status::Unknown);
    net.heal();
    assert_eq!(
        status(&kit, unknown.text("journalId").unwrap()).await,
        "SUCCESS"
    );
    failed(kit.run(payout(5)).await, "ALREADY_PAID");
    assert_eq!(net.paid(), 5);
}

#[tokio::test(start_paused = true)]
async fn a_passing_failure_leaves_a_granted_approval_granted() {
    let all = u32::MAX;
    for fault in [
        Fault::MirrorDown { count: all },
        Fault::Busy { count: all },
        Fault::NodeDown {
            node: None,
            count: all,
        },
    ] {
        let net = Harness::new();
        let budget =
            BudgetPolicy::new(Limits::hbar(Amount::from(100)), "24h".parse().unwrap()).unwrap();
        let kit = net
            .builder()
            .policy(budget)
            .policy(Cap(1, Action::Ask))
            .build()
            .unwrap();
        let id = kit
            .run(payout(5))
            .await
            .text("approvalId")
            .unwrap()
            .to_owned();
        tokio::time::sleep(Duration::from_secs(61)).await;
        net.sandbox.inject(fault).unwrap();
        has_status(
            kit.approve(&id, "owner").await.unwrap().unwrap(),
            Status::PendingApproval,
        );
        net.heal();
        let state = kit.approval(&id).await.unwrap().state;
        assert_eq!(
            (net.paid(), state),
            (0, ApprovalState::Approved),
            "{fault:?}"
        );

        kit.sweep().await.unwrap();
        assert!(succeeded(kit.run(payout(5)).await).is_replay());
        assert_eq!(
            (net.paid(), kit.approval(&id).await.unwrap().state),
            (5, ApprovalState::Used)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_refusal_says_when_unsigned_bytes_stop_holding_the_budget() {
    let net = Harness::new();
    let kit = net
        .builder()
        .mode(AgentMode::ReturnBytes)
        .policy(Daily::hbar(15))
        .build()
        .unwrap();
    succeeded(kit.run(payout(10)).await);
    let refused = failed(kit.run(payout(9)).await, "POLICY_BLOCKED");
    let retry_at: jiff::Timestamp = refused.raw()["details"]["retryAt"]
        .as_str()
        .unwrap()
        .parse()
        .unwrap();
    let wait = retry_at.duration_since(kit.context().now()).as_secs();
    assert!((120..180).contains(&wait), "{wait}");
    net.wait(wait.unsigned_abs() + 1);
    succeeded(kit.run(payout(9)).await);
}
