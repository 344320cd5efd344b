use serde_json::json;

use super::{erc20, pay_to, refused};
use crate::agent::{ALICE, Agent, pay};

#[tokio::test]
async fn an_unknown_parameter_is_guessed_at_only_where_one_answer_is_plain() {
    let agent = Agent::new();
    for (tool, key, guess) in [
        ("transfer_hbar", "memo", Some("transactionMemo")),
        ("transfer_hbar", "transactionMemmo", Some("transactionMemo")),
        ("transfer_hbar", "transfer", Some("transfers")),
        ("create_fungible_token", "symbol", Some("tokenSymbol")),
        ("create_topic", "memo", None),
        ("transfer_hbar", "accountId", None),
        ("transfer_hbar", "invoice", None),
        ("transfer_hbar", "key", None),
        ("approve_hbar_allowance", "senderAccountId", None),
        ("create_fungible_token", "minSupply", None),
    ] {
        let said = refused(&agent, tool, json!({ key: "104729" }), "idempotencyKey").await;
        let guessed = said
            .split_once("did you mean ")
            .and_then(|(_, rest)| rest.split('?').next());
        assert_eq!(guessed, guess, "{said}");
    }
}

#[tokio::test]
async fn an_unknown_tool_is_not_taken_for_its_opposite() {
    let agent = Agent::new();
    for name in ["unwipe_token", "mint_erc20", "send"] {
        let result = agent
            .fails(name, json!({}), "UNKNOWN_TOOL", "transfer_hbar_tool, ")
            .await;
        assert!(!result.human_message().contains("did you mean"), "{name}");
    }
    agent
        .fails(
            "tranfser_hbar",
            json!({}),
            "UNKNOWN_TOOL",
            "did you mean \"transfer_hbar_tool\"",
        )
        .await;
}

#[tokio::test]
async fn advice_on_an_amount_gives_no_number_but_the_one_that_was_meant() {
    let agent = Agent::new();
    for (given, meant) in [
        ("1,5", "1.5"),
        ("0,500", "0.500"),
        ("1.500,00", "1500.00"),
        ("1,500.25", "1500.25"),
        ("1 500", "1500"),
        ("1'000'000", "1000000"),
        ("1,500", ""),
        ("1,5,0", ""),
        ("5 HBAR", ""),
        ("500 tinybars", ""),
        ("$5", ""),
        ("5k", ""),
        ("five", ""),
    ] {
        let said = refused(
            &agent,
            "transfer_hbar",
            pay(given),
            "not a plain decimal number; ",
        )
        .await;
        let advice = said.split_once("; ").unwrap().1;
        assert_eq!(
            advice.trim_matches(|c: char| !c.is_ascii_digit()),
            meant,
            "{said}"
        );
        assert!(!advice.contains("without"), "{said}");
    }
    let said = refused(
        &agent,
        "transfer_hbar",
        pay_to(ALICE, "0.000000001"),
        "too many decimals",
    )
    .await;
    assert!(!said.contains("round"), "{said}");
}

#[tokio::test]
async fn no_unit_of_ether_multiplies_an_argument() {
    let agent = Agent::new();
    let token = erc20(&agent).await;
    for amount in ["1 ether", "1 gwei", "1 nano"] {
        let params = json!({ "contractId": token, "function": "transfer(address,uint256)", "args": [ALICE, amount] });
        refused(&agent, "call_contract", params, "base units").await;
    }
}
