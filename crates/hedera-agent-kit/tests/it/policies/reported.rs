//! What users of other kits have asked of policies.

use hedera_agent_kit::jiff::{SignedDuration, Timestamp};
use hedera_agent_kit::store::AuditQuery;
use hedera_agent_kit::{AgentMode, Amount, Status, Toolkit};
use serde_json::{Value, json};

use super::world::*;
use crate::support::{HBAR, pay, received};

fn treasury_rules() -> Value {
    json!([
        { "type": "max_amount", "limits": { "HBAR": 100 } },
        { "type": "budget", "limits": { "HBAR": 500 }, "per": "24h" },
        { "type": "allow_recipients", "accounts": [BOB] },
    ])
}

/// The outcome and detail of each audit entry, oldest first.
pub(super) async fn audit(kit: &Toolkit) -> Vec<(String, Value)> {
    let entries = kit
        .store()
        .audit(AuditQuery {
            ascending: true,
            limit: 100,
            ..AuditQuery::default()
        })
        .await
        .unwrap();
    entries
        .into_iter()
        .map(|entry| {
            (
                entry.record.outcome,
                serde_json::from_str(&entry.record.detail).unwrap(),
            )
        })
        .collect()
}

#[tokio::test]
async fn a_cap_a_daily_budget_and_a_payee_list_hold_after_a_restart() {
    let world = World::new();
    let kit = world.kit(treasury_rules());
    for _ in 0..4 {
        passes(&kit, PAY, pay(100)).await;
    }
    for kit in [kit, world.kit(treasury_rules())] {
        let refusal = world.blocks(&kit, PAY, pay(100)).await;
        let remaining: Amount = refusal["details"]["remaining"]
            .as_str()
            .unwrap()
            .parse()
            .unwrap();
        assert!(
            Amount::from(99) < remaining && remaining < Amount::from(100),
            "{refusal}"
        );
        says(&refusal, &format!("{remaining} is left"));
        assert_eq!(
            world.blocks(&kit, PAY, pay_to(CAROL, 1)).await["policyName"],
            "allow_recipients"
        );
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn they_hold_under_concurrency() {
    assert_eq!(
        successes(&World::new().kit(treasury_rules()), 6, PAY, pay(100)).await,
        4
    );
}

#[tokio::test]
async fn a_rate_limit_says_when_to_retry() {
    let world = World::new();
    let kit = world.kit(json!({ "type": "rate_limit", "max": 2, "per": "1m" }));
    passes(&kit, PAY, pay(1)).await;
    passes(&kit, PAY, pay(1)).await;
    let retry_at: Timestamp = world.blocks(&kit, PAY, pay(1)).await["details"]["retryAt"]
        .as_str()
        .unwrap()
        .parse()
        .unwrap();
    let wait = retry_at.duration_since(world.now());
    assert!(wait <= SignedDuration::from_secs(63), "{wait:?}");
    world.wait(wait);
    passes(&kit, PAY, pay(1)).await;
}

#[tokio::test]
async fn a_large_payment_waits_with_a_preview_and_runs_once() {
    let world = World::new();
    let kit = world.kit(json!({ "type": "max_amount", "limits": { "HBAR": 50 }, "action": "ask" }));
    let pending = kit.call(PAY, pay(60)).await;
    assert_eq!(pending.status(), Status::PendingApproval);
    assert_eq!(
        pending.raw()["effects"]["outflows"],
        json!({ "HBAR": { "amount": "60", "baseUnits": "6000000000" } })
    );
    assert!(
        pending
            .human_message()
            .contains("Sends 60 HBAR from 0.0.1002 to 0.0.1003."),
        "{}",
        pending.to_json()
    );
    assert_eq!(received(&world.sandbox, ME), 0);

    let approval = text(&pending, "approvalId");
    assert!(
        kit.approve(&approval, "owner")
            .await
            .unwrap()
            .unwrap()
            .is_success()
    );
    let _ = kit.approve(&approval, "owner").await;
    assert_eq!(received(&world.sandbox, BOB), 60 * HBAR);
}

#[tokio::test]
async fn a_refusal_is_structured_and_audited_once() {
    let world = World::new();
    let kit = world.kit(json!({ "type": "max_amount", "name": "cap", "limits": { "HBAR": 10 } }));
    let refusal = world.blocks(&kit, PAY, pay(11)).await;
    assert_eq!(
        (&refusal["policyName"], &refusal["stage"]),
        (&json!("cap"), &json!("post_core_action"))
    );
    assert_eq!(
        refusal["details"],
        json!({ "limit": "10", "actual": "11", "asset": "HBAR" })
    );
    says(
        &refusal,
        "Policy \"cap\": This call gives away 11 HBAR, over the limit for one call. Up to 10 HBAR would pass.",
    );
    assert_eq!(
        audit(&kit)
            .await
            .into_iter()
            .map(|(outcome, _)| outcome)
            .collect::<Vec<_>>(),
        ["blocked"]
    );
}

#[tokio::test]
async fn returned_bytes_are_judged_in_base_units_and_audited() {
    let world = World::new();
    let token = world.token_of(ME, json!({ "decimals": 6 })).await;
    let kit = world
        .builder(&json!({ "type": "max_amount", "limits": { &token: 5 } }))
        .mode(AgentMode::ReturnBytes)
        .build()
        .unwrap();
    assert!(
        passes(&kit, SEND, send(&token, BOB, 5))
            .await
            .bytes()
            .is_some()
    );
    assert!(
        world
            .blocks(&kit, SEND, send(&token, BOB, 5.000001))
            .await
            .get("bytes")
            .is_none()
    );

    let entries = audit(&kit).await;
    assert_eq!(
        (entries[0].0.as_str(), entries[1].0.as_str()),
        ("prepared", "blocked")
    );
    assert_eq!(entries[0].1["effects"]["items"][0]["baseUnits"], "5000000");
}
