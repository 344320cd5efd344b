use hedera_agent_kit::proto as pb;
use hedera_agent_kit::{AgentMode, Toolkit, plugins, sandbox};
use serde_json::json;

use super::{erc721, refused, units_at};
use crate::agent::{ALICE, Agent, ME, assert_says, id};
use crate::tools::wallet;

#[tokio::test]
async fn an_account_with_a_threshold_key_gives_what_it_creates_that_whole_key() {
    let agent = Agent::new();
    let alices = agent.ledger(&format!("accounts/{ALICE}"))["key"]["key"].clone();
    let params = json!({ "publicKeys": [true, alices], "threshold": 1, "initialBalance": 500 });
    let shared = agent
        .make("create_multisig_account", params, "accountId")
        .await;
    let key = agent.ledger(&format!("accounts/{shared}"))["key"].clone();
    assert_says(
        &agent
            .ok("get_account_query", json!({ "accountId": shared }))
            .await,
        "any 1 of (302d",
    );

    let kit = Toolkit::builder(sandbox::network(&agent.sandbox))
        .mode(AgentMode::ReturnBytes)
        .account(id(&shared));
    let kit = kit.plugins(plugins::all_plugins()).build().unwrap();
    let signer = sandbox::key_of(&agent.sandbox, id(ME)).unwrap();
    let scheduled = json!({ "accountMemo": "m", "schedulingParams": { "isScheduled": true, "adminKey": true } });
    for (tool, params, route, role) in [
        (
            "create_non_fungible_token",
            json!({ "tokenName": "A", "tokenSymbol": "A" }),
            "tokens",
            "supply_key",
        ),
        (
            "create_fungible_token",
            json!({ "tokenName": "A", "tokenSymbol": "A", "isSupplyKey": true }),
            "tokens",
            "supply_key",
        ),
        (
            "create_token",
            json!({ "tokenName": "A", "tokenSymbol": "A", "pauseKey": true }),
            "tokens",
            "pause_key",
        ),
        (
            "create_topic",
            json!({ "adminKey": true }),
            "topics",
            "admin_key",
        ),
        ("create_account", json!({}), "accounts", "key"),
        ("update_account", scheduled, "schedules", "admin_key"),
    ] {
        let result = kit.call(tool, &params).await;
        let bodies = wallet::bodies(
            result
                .bytes()
                .unwrap_or_else(|| panic!("{}", result.to_json())),
        );
        let receipt = wallet::execute(&bodies[0], &signer, &agent.sandbox).await;
        assert_eq!(receipt.status(), pb::ResponseCodeEnum::Success, "{tool}");
        let sent = agent.ledger("transactions?limit=2")["transactions"].clone();
        let created = sent
            .as_array()
            .unwrap()
            .iter()
            .find(|it| it["scheduled"] == false)
            .unwrap();
        assert_eq!(
            agent.ledger(&format!(
                "{route}/{}",
                created["entity_id"].as_str().unwrap()
            ))[role],
            key,
            "{tool}"
        );
    }
}

#[tokio::test]
async fn an_erc20_amount_may_take_all_256_bits() {
    let agent = Agent::new();
    let params = json!({ "tokenName": "Meme", "tokenSymbol": "M", "initialSupply": "1e50" });
    let token = agent.make("create_erc20", params, "contractId").await;
    let amount = "1234567890123456789012345678901234567890.123456789012345678";
    agent
        .ok(
            "transfer_erc20",
            json!({ "contractId": token, "recipientAddress": ALICE, "amount": amount }),
        )
        .await;
    assert_eq!(
        units_at(&agent, &token, &agent.evm_address(ALICE)).to_string(),
        amount.replace('.', "")
    );

    let parties = json!({ "contractId": token, "spenderAddress": ALICE });
    let mut approval = parties.clone();
    approval["amount"] = "1e30".into();
    agent.ok("approve_erc20", approval.clone()).await;
    assert_eq!(
        agent.ok("get_erc20_allowance_query", parties).await["baseUnits"],
        format!("1{:048}", 0)
    );
    approval["amount"] = "1e60".into();
    refused(&agent, "approve_erc20", approval, "256 bits").await;
}

#[tokio::test]
async fn so_may_the_number_of_an_nft() {
    let agent = Agent::new();
    let (art, number) = (
        erc721(&agent).await,
        alloy_primitives::U256::MAX.to_string(),
    );
    let params = json!({ "contractId": art, "tokenId": number });
    let missing = format!("ERC721NonexistentToken({number})");
    agent
        .fails(
            "get_erc721_owner_query",
            params,
            "CONTRACT_REVERT_EXECUTED",
            &missing,
        )
        .await;
}
