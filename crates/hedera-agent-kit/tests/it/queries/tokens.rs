use serde_json::json;

use crate::agent::{ALICE, Agent, ME, NOTHING, Scripted, assert_says, column};

const INFO: &str = "get_token_info_query_tool";
const AIRDROPS: &str = "get_pending_airdrop_tool";

#[tokio::test]
async fn a_small_supply_is_not_rounded_away() {
    let agent = Agent::new();
    let token = agent.token("DUST", 8, "0.00001").await;
    let found = agent.ok(INFO, json!({ "tokenId": token })).await;
    assert_eq!(
        (
            &found["tokenInfo"]["total_supply"],
            &found["tokenInfo"]["symbol"]
        ),
        (&json!("1000"), &json!("DUST"))
    );
    assert_says(&found, "Current supply: 0.00001\n");
}

#[tokio::test]
async fn token_info_without_an_id_is_refused_at_once() {
    let mirror = Scripted::new(|_, _, _| None);
    Agent::reading(&mirror, ME)
        .fails(INFO, json!({}), "INVALID_PARAMS", "tokenId")
        .await;
    assert!(mirror.requests.lock().is_empty());
}

#[tokio::test]
async fn unknown_decimals_are_not_taken_for_zero() {
    let mirror = Scripted::new(|_, _, _| Some(json!({ "total_supply": "500" })));
    let found = Agent::reading(&mirror, ME)
        .ok(INFO, json!({ "tokenId": "0.0.2002" }))
        .await;
    assert_says(&found, "500 base units (decimals unknown)");
}

#[tokio::test]
async fn pending_airdrops_are_listed_for_both_sides() {
    let agent = Agent::new();
    agent
        .acting_as(ALICE)
        .ok(
            "update_account_tool",
            json!({ "maxAutomaticTokenAssociations": 0 }),
        )
        .await;
    for symbol in ["A", "B", "C"] {
        let token = agent.token(symbol, 2, "10").await;
        agent
            .ok(
                "airdrop_fungible_token_tool",
                json!({ "tokenId": token, "recipients": [{ "accountId": ALICE, "amount": 1.5 }] }),
            )
            .await;
    }
    for params in [
        json!({ "accountId": ALICE, "limit": 2 }),
        json!({ "sent": true, "limit": 1 }),
    ] {
        let rows = agent
            .all_pages(AIRDROPS, params, "/pendingAirdrops/airdrops")
            .await;
        assert_eq!(column(&rows, "symbol"), json!(["A", "B", "C"]));
        assert_eq!(
            (
                &rows[0]["amount"],
                &rows[0]["decimals"],
                &rows[0]["display_amount"]
            ),
            (&json!(150), &json!(2), &json!("1.5"))
        );
    }
    assert_says(&agent.ok(AIRDROPS, json!({})).await, "No pending airdrops");
}

#[tokio::test]
async fn an_unknown_account_is_not_said_to_have_no_airdrops() {
    Agent::new()
        .fails(
            AIRDROPS,
            json!({ "accountId": NOTHING }),
            "NOT_FOUND",
            NOTHING,
        )
        .await;
}
