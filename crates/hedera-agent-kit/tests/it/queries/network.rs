use serde_json::json;

use crate::agent::{Agent, ME, Scripted, assert_says, pay};

const RATE: &str = "get_exchange_rate_tool";
const RECORD: &str = "get_transaction_record_query_tool";
const CONTRACT: &str = "get_contract_info_query_tool";

#[tokio::test]
async fn the_exchange_rate_is_given_in_dollars() {
    let rate = Agent::new().ok(RATE, json!({})).await;
    assert_eq!(rate["usdPerHbar"], "0.12");
    assert_says(&rate, "then 0.15 USD");
}

#[tokio::test]
async fn a_past_rate_is_asked_for_in_the_mirrors_form() {
    let rate = json!({ "cent_equivalent": 596_987, "hbar_equivalent": 30_000 });
    let mirror = Scripted::new(move |_, query, _| {
        (query == "timestamp=1700000000.500000000")
            .then(|| json!({ "current_rate": rate, "next_rate": rate }))
    });
    let agent = Agent::reading(&mirror, ME);
    for timestamp in [
        "1700000000.5",
        "1700000000500000000",
        "2023-11-14T23:13:20.5+01:00",
    ] {
        assert_eq!(
            agent.ok(RATE, json!({ "timestamp": timestamp })).await["usdPerHbar"],
            "0.198996"
        );
    }
    agent
        .fails(
            RATE,
            json!({ "timestamp": "1700000000500" }),
            "INVALID_PARAMS",
            "timestamp",
        )
        .await;
}

#[tokio::test]
async fn a_record_is_found_by_either_spelling_of_its_id() {
    let agent = Agent::new();
    let id = agent
        .make("transfer_hbar_tool", pay(5), "transactionId")
        .await;
    let found = agent.ok(RECORD, json!({ "transactionId": id })).await;
    assert_eq!(
        found["transactionRecord"]["transactions"][0]["result"],
        "SUCCESS"
    );
    assert_says(&found, "0.0.1003 +5 HBAR");
    assert_eq!(
        agent
            .ok(
                RECORD,
                json!({ "transactionId": found["transactionId"], "nonce": 0 })
            )
            .await,
        found
    );
}

#[tokio::test]
async fn a_missing_record_is_no_reason_to_pay_again() {
    let agent = Agent::new();
    agent
        .fails(
            RECORD,
            json!({ "transactionId": "0.0.1002@1700000000.1" }),
            "NOT_FOUND",
            "do not send it again",
        )
        .await;
    agent
        .fails(
            RECORD,
            json!({ "transactionId": "0.0.1002" }),
            "INVALID_PARAMS",
            "transaction id",
        )
        .await;
}

#[tokio::test]
async fn a_contract_is_found_by_its_address() {
    let agent = Agent::new();
    let address = agent
        .make(
            "create_erc20_tool",
            json!({ "tokenName": "G", "tokenSymbol": "G" }),
            "erc20Address",
        )
        .await;
    let found = agent.ok(CONTRACT, json!({ "contractId": address })).await;
    assert_eq!(found["contractInfo"]["evm_address"], address);
    assert!(
        found["contractInfo"]["runtime_bytecode"]
            .as_str()
            .unwrap()
            .len()
            > 1000
    );
    let short = agent
        .ok(
            CONTRACT,
            json!({ "contractId": found["contractId"], "omitBytecode": true }),
        )
        .await;
    assert!(short["contractInfo"]["runtime_bytecode"].is_null());
}

#[tokio::test]
async fn an_account_is_not_a_contract() {
    Agent::new()
        .fails(
            CONTRACT,
            json!({ "contractId": ME }),
            "NOT_FOUND",
            "no contract",
        )
        .await;
}
