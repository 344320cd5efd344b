use hedera_agent_kit::{Call, Dialect};
use serde_json::json;

use super::{pay_to, refused};
use crate::agent::{ALICE, Agent, ME, pay};
use crate::support::{HBAR, received};

const WORDS: [&str; 6] = ["null", "None", "undefined", " NULL ", "n/a", ""];

#[tokio::test]
async fn a_word_for_nothing_leaves_an_optional_out() {
    let agent = Agent::new();
    for word in WORDS {
        assert_eq!(
            agent
                .ok("get_hbar_balance_query", json!({ "accountId": word }))
                .await["accountId"],
            ME
        );
        let filters = [
            "accountId",
            "transactionType",
            "startTime",
            "endTime",
            "limit",
            "cursor",
        ];
        agent
            .ok(
                "get_transaction_history_query",
                filters.map(|key| (key, word)).into_iter().collect(),
            )
            .await;

        let keyless = json!({ "tokenName": "A", "tokenSymbol": "A", "adminKey": word, "tokenType": word, "maxSupply": word, "freezeDefault": word, "customFees": word });
        let token = agent.make("create_token", keyless, "tokenId").await;
        assert!(agent.ledger(&format!("tokens/{token}"))["admin_key"].is_null());
        agent.ok("associate_token", json!({ "tokenIds": [agent.acting_as(ALICE).token("B", 0, "1").await], "schedulingParams": word })).await;

        let mut payment = pay(1);
        payment["sourceAccountId"] = word.into();
        payment["schedulingParams"] = word.into();
        let before = received(&agent.sandbox, ALICE);
        agent.ok("transfer_hbar", payment).await;
        assert_eq!(received(&agent.sandbox, ALICE) - before, HBAR);
    }
}

#[tokio::test]
async fn a_word_for_nothing_is_no_idempotency_key() {
    let agent = Agent::new();
    for word in WORDS {
        for amount in [1, 2] {
            let mut payment = pay(amount);
            let call = Call::new("transfer_hbar", payment.to_string()).idempotency_key(word);
            assert!(agent.kit.run(call).await.is_success(), "{word}");
            payment["idempotencyKey"] = word.into();
            agent.ok("transfer_hbar", payment).await;
        }
    }
    assert_eq!(received(&agent.sandbox, ALICE), 36 * HBAR);
}

#[tokio::test]
async fn it_stays_where_it_is_text_or_could_change_what_is_paid() {
    let agent = Agent::new();
    agent
        .ok("update_account", json!({ "accountMemo": "null" }))
        .await;
    assert_eq!(agent.ledger(&format!("accounts/{ME}"))["memo"], "null");

    refused(&agent, "transfer_hbar", pay_to("null", 1), "accountId").await;
    let mut payroll = pay(500);
    payroll["tokenId"] = "undefined".into();
    refused(&agent, "bulk_transfer", payroll, "changes what is paid").await;
    let legs = json!([{ "accountId": ALICE, "amount": 500, "tokenId": "None" }]);
    refused(
        &agent,
        "atomic_transfer",
        json!({ "transfers": legs }),
        "changes what is paid",
    )
    .await;
    let uncapped = json!({ "tokenName": "A", "tokenSymbol": "A", "maxSupply": "none" });
    refused(&agent, "create_fungible_token", uncapped, "maxSupply").await;
}

#[tokio::test]
async fn no_listed_parameter_is_a_property_of_every_javascript_object() {
    let agent = Agent::new();
    let listed = json!(agent.kit.definitions(Dialect::Anthropic)).to_string();
    assert!(!listed.contains("\"constructor\":") && listed.contains("\"constructor_\":"));
    for name in ["constructor", "constructor_"] {
        let params =
            json!({ "bytecode": "602080380360013960216000f3", name: "(uint8)", "args": [171] });
        let contract = agent.make("deploy_contract", params, "contractId").await;
        assert_eq!(
            agent.ledger(&format!("contracts/{contract}"))["runtime_bytecode"],
            format!("0x{:0>66}", "ab")
        );
    }
}
