//! Limits that are raised until a time.

use hedera_agent_kit::jiff::{SignedDuration, Timestamp};
use hedera_agent_kit::policies::PolicyConfig;
use serde_json::{Value, json};

use super::world::*;
use crate::support::{HBAR, failed, received};

const HOUR: SignedDuration = SignedDuration::from_hours(1);

fn in_an_hour(world: &World) -> Timestamp {
    world.now() + HOUR
}

fn read(table: &str) -> Result<String, String> {
    let config: PolicyConfig = toml::from_str(table).map_err(|it| it.to_string())?;
    Ok(config
        .build()
        .map_err(|it| it.to_string())?
        .info()
        .description)
}

#[tokio::test]
async fn every_limit_is_raised_and_then_is_as_before() {
    let raise = |key: &str, to: Value| (key.to_owned(), to);
    let two = json!({ "transfers": [{ "accountId": BOB, "amount": 200 }, { "accountId": CAROL, "amount": 1 }] });
    let limits = || raise("limits", json!({ "HBAR": "5000" }));
    for (mut policy, (key, to)) in [
        (
            json!({ "type": "max_amount", "limits": { "HBAR": "100" } }),
            limits(),
        ),
        (
            json!({ "type": "max_amount", "limits": { "*": "100" } }),
            limits(),
        ),
        (
            json!({ "type": "max_amount", "limits": { "USD": "0.01" } }),
            raise("limits", json!({ "USD": 9000 })),
        ),
        (
            json!({ "type": "budget", "limits": { "HBAR": "100" }, "per": "1m" }),
            limits(),
        ),
        (
            json!({ "type": "budget", "limits": { "HBAR": "100" }, "per": "1m", "each": "recipient" }),
            limits(),
        ),
        (
            json!({ "type": "budget", "limits": { "HBAR": "900" }, "per": "1m", "fees": "0" }),
            raise("fees", json!(1)),
        ),
        (
            json!({ "type": "max_fee", "max": "0.00001" }),
            raise("max", json!(1)),
        ),
        (
            json!({ "type": "max_recipients", "max": 1 }),
            raise("max", json!(2)),
        ),
        (
            json!({ "type": "rate_limit", "max": 1, "per": "24h" }),
            raise("max", json!(3)),
        ),
    ] {
        let world = World::new();
        policy["raise"] = json!({ key: to, "until": in_an_hour(&world) });
        let kit = world.kit(policy);
        passes(&kit, PAY, two.clone()).await;
        passes(&kit, PAY, two.clone()).await;
        let told = async || {
            passes(&kit, "get_limits_tool", json!({}))
                .await
                .to_json()
                .to_string()
        };
        assert!(told().await.contains("is raised"));
        world.wait(HOUR);
        world.blocks(&kit, PAY, two.clone()).await;
        assert!(!told().await.contains("raised"));
        assert_eq!(received(&world.sandbox, BOB), 400 * HBAR);
    }
}

#[tokio::test]
async fn a_mint_limit_is_raised_too() {
    let world = World::new();
    let token = world.token().await;
    let raise = json!({ "limits": { &token: "50" }, "until": in_an_hour(&world) });
    let per_call = json!({ "type": "max_mint", "limits": { &token: "5" }, "raise": raise });
    let mut per_minute = per_call.clone();
    per_minute["per"] = "1m".into();
    let mint = json!({ "tokenId": token, "amount": 50 });
    passes(
        &world.kit(json!([per_call, per_minute])),
        "mint_fungible_token_tool",
        mint.clone(),
    )
    .await;
    world.wait(HOUR);
    for policy in [per_call, per_minute] {
        world
            .blocks(&world.kit(policy), "mint_fungible_token_tool", mint.clone())
            .await;
    }
}

#[tokio::test]
async fn a_raise_for_one_recipient_is_for_no_other() {
    let world = World::new();
    let raise = json!({ "limits": { "HBAR": "500" }, "recipient": world.evm_address(BOB), "until": in_an_hour(&world) });
    let kit = world.kit(json!({ "type": "budget", "each": "recipient", "limits": { "HBAR": "100" }, "per": "24h", "raise": [raise] }));
    let budget = json!(kit.budgets().await.unwrap()[0]);
    assert_eq!(
        [&budget["limit"], &budget["recipients"][0]["limit"]],
        ["100", "500"]
    );
    world.blocks(&kit, PAY, pay_to(CAROL, 101)).await;
    passes(&kit, PAY, pay_to(BOB, 300)).await;
    // The window has room for it tomorrow, when the raise is over.
    let refusal = world.blocks(&kit, PAY, pay_to(BOB, 300)).await;
    says(&refusal, "has 200 left of 500 until");
    says(&refusal, "will have ended");
    assert_eq!(refusal["details"].get("retryAt"), None);
    world.wait(HOUR);
    world.blocks(&kit, PAY, pay_to(BOB, 1)).await;
    assert_eq!(received(&world.sandbox, BOB), 300 * HBAR);
}

#[tokio::test]
async fn an_approval_that_outlasts_a_raise_is_judged_without_it() {
    let world = World::new();
    let raise = json!({ "limits": { "HBAR": "500" }, "until": in_an_hour(&world) });
    let kit = world.kit(json!([
        { "type": "budget", "limits": { "HBAR": "100" }, "per": "24h", "raise": raise },
        { "type": "max_amount", "limits": { "HBAR": "10" }, "action": "ask" },
    ]));
    let approval = text(&kit.call(PAY, pay_to(BOB, 300)).await, "approvalId");
    world.wait(HOUR);
    failed(
        kit.approve(&approval, "owner").await.unwrap().unwrap(),
        "POLICY_BLOCKED",
    );
    assert_eq!(received(&world.sandbox, BOB), 0);
}

#[test]
fn a_time_is_read_as_people_type_it() {
    let policy = |zone: &str, until: &str| {
        read(&format!(
            "type = 'rate_limit'\nmax = 1\nper = 'day'\nraise = {{ max = 2, until = {until} }}\n{zone}"
        ))
    };
    let berlin = "time_zone = 'Europe/Berlin'";
    for (zone, until, meant) in [
        ("", "2027-01-31T18:00:00Z", "2027-01-31T18:00:00Z"),
        (berlin, "2027-01-31 18:00:00+02:00", "2027-01-31T16:00:00Z"),
        (berlin, "'2027-01-31 18:00 UTC'", "2027-01-31T18:00:00Z"),
        (
            "",
            "' 2027-01-31 9:30 Europe/Berlin '",
            "2027-01-31T08:30:00Z",
        ),
        ("", "'2027-01-31 18:00 -05:00'", "2027-01-31T23:00:00Z"),
        ("", "2027-01-31T18:00:00", "2027-01-31T18:00:00Z"),
        (berlin, "'2027-01-31T18:00'", "2027-01-31T17:00:00Z"),
        ("", "2027-01-31", "2027-02-01T00:00:00Z"),
        (berlin, "'2027-01-31'", "2027-01-31T23:00:00Z"),
    ] {
        let description = policy(zone, until).unwrap();
        assert!(
            description.contains(&format!("Until {meant},")),
            "{until}: {description}"
        );
    }
    for until in [
        "'01/02/2027'",
        "'tomorrow'",
        "20270131",
        "18:00:00",
        "'2027-02-30'",
        "'2027-01-31 6:00 pm'",
        "''",
    ] {
        assert!(
            policy("", until).unwrap_err().contains("is not a date"),
            "{until}"
        );
    }
}

#[test]
fn a_raise_that_would_not_raise_is_refused() {
    for (raise, cause) in [
        (
            "limits = { HBAR = 100 }",
            "not above the usual limit of 100",
        ),
        ("limits = { HBAR = 'unlimited' }", "an amount"),
        ("limits = { USD = 500 }", "does not list USD"),
        (
            "limits = { '0.0.5005' = 1 }",
            "does not list token 0.0.5005",
        ),
        (
            "limits = { HBAR = 500 }, recipient = '0.0.1003'",
            "each = \"recipient\"",
        ),
        ("fees = 5", "no `fees` to raise"),
        ("to = '500 HBAR'", "not a key of a raise"),
    ] {
        let table = format!(
            "type = 'budget'\nlimits = {{ HBAR = 100 }}\nper = '24h'\nraise = {{ {raise}, until = 2027-01-31 }}"
        );
        let error = read(&table).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}
