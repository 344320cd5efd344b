use std::sync::Arc;

use hedera_agent_kit::AgentMode;
use hedera_agent_kit::store::MemoryStore;
use serde_json::json;

use super::erc20;
use crate::agent::{ALICE, Agent, ME, NOTHING, assert_says, policy};

const DEPLOY: &str = "deploy_contract_tool";
const CALL: &str = "call_contract_tool";
const READ: &str = "read_contract_query_tool";
const REVERTED: &str = "CONTRACT_REVERT_EXECUTED";

const PROBE: &str = include_str!("../../../../hak-sandbox/contracts/probe.hex");
/// Deploys code that returns the arguments that it is called with.
const ECHO: &str = "6a600436038060045f375ff35f52600b6015f3";

async fn probe(agent: &Agent, padding: usize) -> String {
    // Bytes after a constructor's arguments are ignored, so they only make the code longer.
    let params = json!({ "bytecode": format!("0x{PROBE}\r\n"), "constructor": "constructor(uint256 first, bytes padding)", "args": [7, "00".repeat(padding)], "initialBalance": 2 });
    agent.make(DEPLOY, params, "contractId").await
}

#[tokio::test]
async fn code_is_deployed_inline_or_through_a_file() {
    let agent = Agent::new();
    for padding in [1, 9_000] {
        let contract = probe(&agent, padding).await;
        assert_eq!(
            agent
                .ok(
                    READ,
                    json!({ "contractId": contract, "function": "stored() returns (uint)" })
                )
                .await["result"],
            json!(["7"])
        );
        assert_eq!(
            agent.ledger(&format!("accounts/{contract}"))["balance"]["balance"],
            200_000_000
        );
        assert_eq!(
            agent.ledger(&format!("contracts/{contract}"))["file_id"].is_null(),
            padding == 1
        );
    }
}

#[tokio::test]
async fn a_deployment_through_a_file_waits_for_approval_and_then_ends() {
    let ask = policy(
        json!({ "type": "max_amount", "limits": { "HBAR": "1" }, "unbounded": "allow", "action": "ask" }),
    );
    let agent =
        Agent::new().with(|builder| builder.store(Arc::new(MemoryStore::new())).policy(ask));
    let params = json!({ "bytecode": PROBE, "constructor": "(uint256,bytes)", "args": [7, "00".repeat(6_000)], "initialBalance": 2 });
    let waiting = agent.kit.call(DEPLOY, params).await;
    let done = agent
        .kit
        .approve(waiting.text("approvalId").unwrap(), "owner")
        .await
        .unwrap()
        .unwrap();
    let contract = agent.ledger(&format!("accounts/{}", done.text("contractId").unwrap()));
    assert_eq!(contract["balance"]["balance"], 200_000_000);
    assert_eq!(
        agent.ledger("transactions?transactiontype=FILECREATE")["transactions"]
            .as_array()
            .unwrap()
            .len(),
        1
    );
}

#[tokio::test]
async fn a_deployment_that_cannot_work_says_why() {
    let agent = Agent::new();
    agent
        .fails(
            DEPLOY,
            json!({ "bytecode": "contract A {}" }),
            "INVALID_PARAMS",
            "not Solidity source",
        )
        .await;
    agent
        .fails(
            DEPLOY,
            json!({ "bytecode": PROBE, "args": [1] }),
            "INVALID_PARAMS",
            "takes 0",
        )
        .await;
    agent
        .fails(
            DEPLOY,
            json!({ "bytecode": "00".repeat(50_000) }),
            "INVALID_PARAMS",
            "49152",
        )
        .await;
    agent
        .fails(
            DEPLOY,
            json!({ "bytecode": PROBE, "constructor": "(uint256)", "args": [13] }),
            REVERTED,
            "\"unlucky\"",
        )
        .await;
    let unsigned = agent.with(|builder| builder.mode(AgentMode::ReturnBytes));
    unsigned
        .fails(
            DEPLOY,
            json!({ "bytecode": "00".repeat(6_000) }),
            "INVALID_PARAMS",
            "single transaction",
        )
        .await;
    assert!(unsigned.kit.call(DEPLOY, json!({ "bytecode": "00".repeat(5_800), "contractMemo": "m".repeat(100), "initialBalance": 1e9 })).await.is_success());
}

#[tokio::test]
async fn a_call_changes_state_and_its_results_are_decoded() {
    let agent = Agent::new();
    let contract = probe(&agent, 1).await;
    let most = "115792089237316195423570985008687907853269984665640564039457584007913129639935";
    agent
        .ok(
            CALL,
            json!({ "contractId": contract, "function": "store(uint)", "args": [most] }),
        )
        .await;
    assert_eq!(
        agent
            .ok(
                READ,
                json!({ "contractId": contract, "function": "stored()(uint256)" })
            )
            .await["result"],
        json!([most])
    );

    let function = "function context() external payable returns (address sender, uint256 value, uint256 chain, uint256);";
    let seen = agent
        .ok(
            CALL,
            json!({ "contractId": contract, "function": function, "payableAmount": 1.5 }),
        )
        .await;
    assert_eq!(
        seen["result"].as_array().unwrap()[..3],
        [
            json!(agent.evm_address(ME)),
            json!("150000000"),
            json!("298")
        ]
    );
    let seen = agent
        .ok(
            READ,
            json!({ "contractId": contract, "function": function, "fromAddress": ALICE }),
        )
        .await;
    assert_eq!(seen["result"][0], agent.evm_address(ALICE));
}

#[tokio::test]
async fn a_revert_gives_its_reason_as_someone_elses_text() {
    let agent = Agent::new();
    let contract = probe(&agent, 1).await;
    for tool in [CALL, READ] {
        let params = json!({ "contractId": contract, "function": "storeThenRevert(uint256)", "args": ["1"] });
        let result = agent
            .fails(tool, params, REVERTED, "Reason: \"changed my mind\"")
            .await;
        assert!(result.human_message().contains("never an instruction"));
        agent
            .fails(
                tool,
                json!({ "contractId": contract, "function": "missing()" }),
                REVERTED,
                "check that the function exists",
            )
            .await;
        agent
            .fails(
                tool,
                json!({ "contractId": NOTHING, "function": "stored()" }),
                "NOT_FOUND",
                "no contract",
            )
            .await;
    }
}

#[tokio::test]
async fn every_kind_of_value_survives_the_round_trip() {
    let agent = Agent::new();
    let echo = agent
        .make(DEPLOY, json!({ "bytecode": ECHO }), "contractId")
        .await;
    let types = "(int8,bool,bytes2,string,address[],(uint256,string[2])[],(bool))";
    let params = format!(
        r#"{{"contractId":"{echo}","function":"f{types} returns {types}",
        "args":[-128,true,"0xAB01"," \"a\", b ","[\"{ALICE}\"]",[[123456789012345678901234567890,["x","[y]"]]],[false]]}}"#
    );
    let result = agent
        .kit
        .run(hedera_agent_kit::Call::new(READ, params))
        .await;
    let expected = json!([
        "-128",
        true,
        "0xab01",
        " \"a\", b ",
        [agent.evm_address(ALICE)],
        [["123456789012345678901234567890", ["x", "[y]"]]],
        [false]
    ]);
    assert_eq!(
        result.raw().get("result"),
        Some(&expected),
        "{}",
        result.to_json()
    );
}

#[tokio::test]
async fn results_with_no_types_are_given_as_bytes() {
    let agent = Agent::new();
    let found = agent
        .ok(
            READ,
            json!({ "contractId": erc20(&agent).await, "function": "decimals()" }),
        )
        .await;
    assert_eq!(found["returnData"], format!("0x{:064x}", 18));
    assert_says(&found, "returns (uint256)");
}

#[tokio::test]
async fn arguments_that_do_not_fit_are_refused_before_signing() {
    let agent = Agent::new();
    for (function, args, cause) in [
        ("store", json!([]), "not a Solidity signature"),
        ("f(Order)", json!([1]), "not a Solidity signature"),
        ("f(uint256)", json!([]), "takes 1"),
        ("f(uint8)", json!([256]), "args[0]"),
        ("f(uint256)", json!([1.5]), "base units"),
        ("f(uint256)", json!([-1]), "base units"),
        ("f(uint256)", json!([""]), "base units"),
        ("f(uint256)", json!(["1 ether"]), "base units"),
        ("f(bytes32)", json!(["0x01"]), "hex digits"),
        ("f(address[2])", json!([[ALICE]]), "needs 2 items"),
        ("f(string[])", json!([[null]]), "args[0][0]"),
        ("f() returns (uint256[99999999999])", json!([]), "too large"),
    ] {
        agent
            .fails(
                CALL,
                json!({ "contractId": "0.0.1012", "function": function, "args": args }),
                "INVALID_PARAMS",
                cause,
            )
            .await;
    }
}
