//! `business_hours`.

use hedera_agent_kit::jiff::SignedDuration;
use hedera_agent_kit::jiff::civil::Weekday::*;
use serde_json::{Value, json};

use super::world::*;
use crate::support::pay;

fn hours(days: &str, from: &str, to: &str, zone: &str) -> Value {
    json!({ "type": "business_hours", "days": days, "from": from, "to": to, "time_zone": zone })
}

#[tokio::test]
async fn hours_are_local_and_end_just_before_to() {
    let world = World::new();
    for (policy, (day, hour, minute), decision) in [
        (
            hours("mon-fri", "9:00", "17:00", "UTC"),
            (Monday, 9, 0),
            "allow",
        ),
        (
            hours("mon-fri", "9:00", "17:00", "UTC"),
            (Friday, 16, 58),
            "allow",
        ),
        (
            hours("mon-fri", "9:00", "17:00", "UTC"),
            (Friday, 17, 0),
            "block",
        ),
        (
            hours("Monday", "08:00", "17:00", "asia/tokyo"),
            (Sunday, 23, 30),
            "allow",
        ),
        (
            hours("Monday", "08:00", "17:00", "asia/tokyo"),
            (Monday, 12, 0),
            "block",
        ),
        (
            hours("fri", "22:00", "06:00", "UTC"),
            (Saturday, 5, 0),
            "allow",
        ),
        (
            hours("fri", "22:00", "06:00", "UTC"),
            (Friday, 5, 0),
            "block",
        ),
        (
            hours("sat-mon, wed", "00:00", "24:00", "UTC"),
            (Sunday, 23, 58),
            "allow",
        ),
        (
            hours("sat-mon, wed", "00:00", "24:00", "UTC"),
            (Tuesday, 0, 0),
            "block",
        ),
    ] {
        world.go_to(day, hour, minute);
        assert_eq!(
            preview(&world.kit(policy.clone()), PAY, pay(1)).await["decision"],
            decision,
            "{policy} on {day:?} {hour}:{minute}"
        );
    }
}

#[tokio::test]
async fn a_refusal_gives_the_next_opening() {
    let world = World::new();
    world.go_to(Saturday, 10, 0);
    let refusal = world
        .blocks(&world.kit(json!({ "type": "business_hours" })), PAY, pay(1))
        .await;
    assert_eq!(
        refusal["details"]["nextOpening"],
        json!(world.next(Monday, 9, 0))
    );
    let named = world.kit(json!({ "type": "business_hours", "tools": ["get_hbar_balance_query"] }));
    world
        .blocks(&named, "get_hbar_balance_query_tool", json!({}))
        .await;
}

#[tokio::test]
async fn a_schedule_must_be_unable_to_run_outside_the_hours() {
    let world = World::new();
    world.go_to(Monday, 16, 40);
    let (office, weekdays) = (
        world.kit(json!({ "type": "business_hours" })),
        world.kit(hours("mon-fri", "0", "24", "UTC")),
    );
    let in_ten_minutes = world.now() + SignedDuration::from_mins(10);
    for (kit, mut scheduling, decision) in [
        (&office, json!({}), "block"),
        (
            &office,
            json!({ "expirationTime": in_ten_minutes }),
            "allow",
        ),
        (
            &office,
            json!({ "expirationTime": world.next(Tuesday, 10, 0) }),
            "block",
        ),
        (
            &office,
            json!({ "expirationTime": world.next(Tuesday, 10, 0), "waitForExpiry": true }),
            "allow",
        ),
        (
            &office,
            json!({ "expirationTime": world.next(Tuesday, 17, 0), "waitForExpiry": true }),
            "block",
        ),
        (
            &weekdays,
            json!({ "expirationTime": world.next(Friday, 23, 0) }),
            "allow",
        ),
        (
            &weekdays,
            json!({ "expirationTime": world.next(Monday, 10, 0) }),
            "block",
        ),
    ] {
        let invoice = world.invoice(1, scheduling.clone()).await;
        assert_eq!(
            preview(kit, SIGN, json!({ "scheduleId": invoice })).await["decision"],
            decision,
            "signing {scheduling}"
        );
        scheduling["isScheduled"] = true.into();
        let params = json!({ "transfers": pay(1)["transfers"], "schedulingParams": scheduling });
        assert_eq!(
            preview(kit, PAY, params).await["decision"],
            decision,
            "creating {scheduling}"
        );
    }
}
