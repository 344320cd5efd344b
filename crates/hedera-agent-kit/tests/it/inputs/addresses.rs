use hedera_agent_kit::policies::PolicyConfig;
use serde_json::json;

use super::{erc20, long_zero, pay_to, refused, units_at};
use crate::agent::{ALICE, Agent, BOB};
use crate::support::{HBAR, tinybars};

const RIGHT: &str = "0x5aAeb6053F3E94C9b9A09f33669435E7Ef1BeAed";
const MISTYPED: &str = "0x5aAeb6053F3E94C9b9A09f33669435E7Ef1BeAee";

#[tokio::test]
async fn a_wrong_checksum_is_refused_wherever_an_address_is_read() {
    let agent = Agent::new();
    let token = erc20(&agent).await;
    let call =
        |function: &str, args| json!({ "contractId": token, "function": function, "args": args });
    for (tool, params) in [
        ("transfer_hbar", pay_to(MISTYPED, 1)),
        ("transfer_hbar", pay_to(&MISTYPED[2..], 1)),
        (
            "transfer_hbar",
            pay_to(&format!("0.0.{}", &MISTYPED[2..]), 1),
        ),
        (
            "transfer_erc20",
            json!({ "contractId": token, "recipientAddress": MISTYPED, "amount": 1 }),
        ),
        (
            "call_contract",
            call("transfer(address,uint256)", json!([MISTYPED, 1])),
        ),
        (
            "read_contract_query",
            call("f((bool,address[]))", json!([[true, [RIGHT, MISTYPED]]])),
        ),
        (
            "deploy_contract",
            json!({ "bytecode": "00", "constructor": "(address)", "args": [MISTYPED] }),
        ),
    ] {
        refused(&agent, tool, params, "checksum").await;
    }

    let listed = serde_json::from_value::<PolicyConfig>(
        json!({ "type": "allow_recipients", "accounts": [MISTYPED] }),
    );
    let problem = listed.map_or_else(
        |error| error.to_string(),
        |it| it.build().err().unwrap().to_string(),
    );
    assert!(problem.contains("checksum"), "{problem}");
}

#[tokio::test]
async fn a_right_checksum_and_one_letter_case_are_paid() {
    let agent = Agent::new();
    for address in [
        RIGHT.to_owned(),
        RIGHT.to_lowercase(),
        format!("0x{}", RIGHT[2..].to_uppercase()),
    ] {
        agent.ok("transfer_hbar", pay_to(&address, 1)).await;
    }
    assert_eq!(tinybars(&agent.sandbox, &RIGHT.to_lowercase()), 3 * HBAR);
}

#[tokio::test]
async fn a_long_zero_argument_becomes_the_alias_by_which_the_evm_knows_the_account() {
    let agent = Agent::new();
    let token = erc20(&agent).await;
    let call =
        |function: &str, args| json!({ "contractId": token, "function": function, "args": args });
    for holder in [ALICE, BOB] {
        agent
            .ok(
                "call_contract",
                call("transfer(address,uint256)", json!([long_zero(holder), 7])),
            )
            .await;
        assert_eq!(
            units_at(&agent, &token, &agent.evm_address(holder)).to_string(),
            "7"
        );
        let read = call(
            "balanceOf(address) returns (uint256)",
            json!([long_zero(holder)]),
        );
        assert_eq!(
            agent.ok("read_contract_query", read).await["result"],
            json!(["7"])
        );
    }
    assert!(units_at(&agent, &token, &long_zero(ALICE)).is_zero());
}

#[tokio::test]
async fn so_does_one_inside_a_constructors_tuple_and_array() {
    let agent = Agent::new();
    // Creation code that makes its own last word the contract's code, after a STOP.
    let bytecode = "602080380360013960216000f3";
    let precompile = format!("0x{:0>40}", "ff01");
    for (given, kept) in [
        (long_zero(ALICE), agent.evm_address(ALICE)),
        (precompile.clone(), precompile),
    ] {
        let params = json!({ "bytecode": bytecode, "constructor": "((bool,address[]))", "args": [[true, [given]]] });
        let contract = agent.make("deploy_contract", params, "contractId").await;
        let code = agent.ledger(&format!("contracts/{contract}"))["runtime_bytecode"].clone();
        assert!(code.as_str().unwrap().ends_with(&kept[2..]), "{code}");
    }
}
