use hedera_agent_kit::{AgentMode, Network, Plan, Toolkit, plugins};
use serde_json::{Value, json};

use super::{behind, erc20, erc721, without_factories};
use crate::agent::{ALICE, Agent, BOB, ME, NOTHING, Scripted, assert_says, id};

const CREATE: &str = "create_erc20_tool";
const TRANSFER: &str = "transfer_erc20_tool";
const BALANCE: &str = "get_erc20_balance_query_tool";
const APPROVE: &str = "approve_erc20_tool";
const ALLOWANCE: &str = "get_erc20_allowance_query_tool";

async fn balance(agent: &Agent, token: &str, account: &str) -> Value {
    agent
        .ok(
            BALANCE,
            json!({ "contractId": token, "accountId": account }),
        )
        .await["balance"]
        .clone()
}

#[tokio::test]
async fn a_token_is_created_with_or_without_a_factory() {
    for (agent, factory) in [
        (Agent::new(), json!("0.0.1012")),
        (without_factories(), Value::Null),
    ] {
        let result = agent.kit.call(CREATE, json!({ "tokenName": "Gold", "tokenSymbol": "GLD", "decimals": 6, "initialSupply": 25 })).await;
        let result: Value = serde_json::from_str(&result.to_json()).unwrap();
        let address = result["erc20Address"].as_str().unwrap();
        assert_eq!(result["raw"]["factoryId"], factory);
        assert_eq!(
            result["raw"]["contractId"],
            agent.ledger(&format!("contracts/{address}"))["contract_id"]
        );
        assert_eq!(
            agent.ok(BALANCE, json!({ "contractId": address })).await["baseUnits"],
            "25000000"
        );
    }
}

#[tokio::test]
async fn mainnet_gets_a_deployment_and_testnet_its_factory() {
    for (network, has_factories, kind) in [
        ("mainnet", true, "ContractCreateTransaction"),
        ("testnet", true, "ContractExecuteTransaction"),
        // After a reset.
        ("testnet", false, "ContractCreateTransaction"),
    ] {
        let mirror = Scripted::new(move |path, _, _| match path.rsplit_once("/contracts/") {
            Some((_, id)) => has_factories.then(
                || json!({ "contract_id": id, "evm_address": format!("0x{}", "11".repeat(20)) }),
            ),
            None => path.ends_with(ME).then(|| json!({ "account": ME })),
        });
        // Bytes are returned unsigned and the mirror node is scripted, so nothing is dialled.
        let builder =
            Toolkit::builder(Network::named(network).unwrap().with_mirror(mirror.clone()));
        let kit = builder
            .mode(AgentMode::ReturnBytes)
            .account(id(ME))
            .plugin(plugins::core_evm_plugin())
            .build()
            .unwrap();
        for tool in [CREATE, "create_erc721_tool"] {
            let result = kit
                .call(
                    tool,
                    json!({ "tokenName": "G".repeat(100), "tokenSymbol": "G" }),
                )
                .await;
            assert_eq!(
                Plan::from_bytes(result.bytes().unwrap())
                    .unwrap()
                    .transaction_types(),
                [kind]
            );
        }
    }
}

#[tokio::test]
async fn a_creation_succeeds_though_its_address_cannot_be_read() {
    let agent = behind(|path, reply| reply.filter(|_| !path.contains("/results/")));
    let created = agent
        .ok(CREATE, json!({ "tokenName": "G", "tokenSymbol": "G" }))
        .await;
    assert_eq!(
        (&created["erc20Address"], &created["contractId"]),
        (&Value::Null, &Value::Null)
    );
    assert_says(&created, "Do not create it again");
}

#[tokio::test]
async fn a_supply_that_cannot_exist_is_refused() {
    let agent = Agent::new();
    for (decimals, supply, cause) in [
        (18, "1.5", "whole number"),
        (78, "1", "at most 77"),
        (70, "1e10", "256 bits"),
    ] {
        let params = json!({ "tokenName": "G", "tokenSymbol": "G", "decimals": decimals, "initialSupply": supply });
        agent.fails(CREATE, params, "INVALID_PARAMS", cause).await;
    }
}

#[tokio::test]
async fn a_transfer_is_in_display_units_between_either_kind_of_account() {
    let agent = Agent::new();
    let token = erc20(&agent).await;
    agent
        .ok(
            TRANSFER,
            json!({ "contractId": token, "recipientAddress": BOB, "amount": 1.5 }),
        )
        .await;
    assert_eq!(
        agent
            .ok(BALANCE, json!({ "contractId": token, "accountId": BOB }))
            .await["baseUnits"],
        "1500000000000000000"
    );

    // Her number, spelled as an address, must still reach the alias by which she can spend.
    let by_number = format!("0x{:040x}", 1003);
    agent.acting_as(BOB).ok(TRANSFER, json!({ "contractId": token, "recipientAddress": by_number, "amount": "0.000000000000000001" })).await;
    assert_eq!(
        balance(&agent, &token, &agent.evm_address(ALICE)).await,
        "0.000000000000000001"
    );
    assert_eq!(balance(&agent, &token, BOB).await, "1.499999999999999999");
}

#[tokio::test]
async fn a_server_with_no_key_returns_bytes() {
    let agent = Agent::new();
    let token = erc20(&agent).await;
    let builder = Toolkit::builder(hedera_agent_kit::sandbox::network(&agent.sandbox))
        .mode(AgentMode::ReturnBytes);
    let kit = builder
        .account(id(ME))
        .plugin(plugins::core_evm_plugin())
        .build()
        .unwrap();
    let result = kit
        .call(
            TRANSFER,
            json!({ "contractId": token, "recipientAddress": BOB, "amount": 1 }),
        )
        .await;
    assert_eq!(
        Plan::from_bytes(result.bytes().unwrap())
            .unwrap()
            .transaction_types(),
        ["ContractExecuteTransaction"]
    );
    assert_eq!(balance(&agent, &token, BOB).await, "0");
}

#[tokio::test]
async fn an_overdraft_is_explained() {
    let agent = Agent::new();
    let params =
        json!({ "contractId": erc20(&agent).await, "recipientAddress": BOB, "amount": 1001 });
    let result = agent
        .fails(
            TRANSFER,
            params,
            "CONTRACT_REVERT_EXECUTED",
            "the sender holds too little",
        )
        .await;
    assert!(result.text("transactionId").is_some());
}

#[tokio::test]
async fn a_transfer_that_hedera_would_call_a_success_in_vain_is_refused() {
    let agent = Agent::new();
    let to =
        |contract: &str| json!({ "contractId": contract, "recipientAddress": BOB, "amount": 1 });
    agent
        .fails(TRANSFER, to(NOTHING), "NOT_FOUND", "no contract")
        .await;
    agent
        .fails(
            TRANSFER,
            to(&agent.token("HTS", 0, "5").await),
            "INVALID_PARAMS",
            "Hedera token",
        )
        .await;
    agent
        .fails(
            TRANSFER,
            to(&erc721(&agent).await),
            "INVALID_PARAMS",
            "decimals",
        )
        .await;
}

#[tokio::test]
async fn a_token_that_returns_false_is_not_said_to_have_paid() {
    let agent = Agent::new();
    // Deploys code that answers every call with a word of zeros.
    let token = agent
        .make(
            "deploy_contract_tool",
            json!({ "bytecode": "6460206000f36000526005601bf3" }),
            "contractId",
        )
        .await;
    let result = agent
        .ok(
            TRANSFER,
            json!({ "contractId": token, "recipientAddress": BOB, "amount": 1 }),
        )
        .await;
    assert_eq!(result["declined"], true);
    assert_says(&result, "nothing changed");
}

#[tokio::test]
async fn an_allowance_is_granted_read_and_revoked() {
    let agent = Agent::new();
    let token = erc20(&agent).await;
    for amount in ["12.5", "0"] {
        agent
            .ok(
                APPROVE,
                json!({ "contractId": token, "spenderAddress": ALICE, "amount": amount }),
            )
            .await;
        assert_eq!(
            agent
                .ok(
                    ALLOWANCE,
                    json!({ "contractId": token, "spenderAddress": ALICE })
                )
                .await["allowance"],
            amount
        );
    }
}

#[tokio::test]
async fn the_other_erc20_tools_refuse_a_collection() {
    let agent = Agent::new();
    let collection = erc721(&agent).await;
    agent
        .fails(
            BALANCE,
            json!({ "contractId": collection }),
            "INVALID_PARAMS",
            "ERC-20",
        )
        .await;
    agent
        .fails(
            ALLOWANCE,
            json!({ "contractId": collection, "spenderAddress": BOB }),
            "INVALID_PARAMS",
            "ERC-20",
        )
        .await;
    agent
        .fails(
            APPROVE,
            json!({ "contractId": collection, "spenderAddress": BOB, "amount": 0 }),
            "INVALID_PARAMS",
            "ERC-20",
        )
        .await;
}
