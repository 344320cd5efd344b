//! A contract that is described function by function, and the names of a call's arguments.

use hedera_agent_kit::{ContractDescription, Status, ToolkitBuilder, sandbox};
use serde_json::{Value, json};

use crate::agent::{ALICE, Agent, BOB, ME, policy};
use crate::policies::world::preview;
use crate::support::memory_store;

const CALL: &str = "call_contract_tool";
const BLOCKED: &str = "POLICY_BLOCKED";
const DEPOSIT: &str =
    "deposit(address asset, uint256 amount, address onBehalfOf, uint16 referralCode)";
const WITHDRAW: &str = "withdraw(address asset, uint256 amount, address to)";
const EVERYTHING: &str = "0xffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff";

struct Lender {
    agent: Agent,
    pool: String,
    gold: String,
}

fn description(table: Value) -> ContractDescription {
    serde_json::from_value(table).unwrap()
}

impl Lender {
    /// With a budget of 100 of a token that has two decimals. Bob is a listed recipient.
    async fn new(unbounded: &str) -> Self {
        let owner = Agent::new();
        let params = json!({ "tokenName": "Gold", "tokenSymbol": "GLD", "decimals": 2, "initialSupply": 1000 });
        let gold = owner.make("create_erc20_tool", params, "contractId").await;
        let code = json!({ "bytecode": include_str!("lending-pool.hex") });
        let pool = owner.make("deploy_contract_tool", code, "contractId").await;
        let amount = json!({ "amount": "amount", "asset": "asset" });
        let described = description(json!({ "id": pool, "recipients": BOB, "function": [
            { "signature": DEPOSIT, "spends": amount, "recipient": "onBehalfOf", "require": { "referralCode": 0, "asset": [gold], "amount": { "min": 100 } } },
            { "signature": WITHDRAW, "withdraws": amount, "recipient": "to" },
        ] }));
        let budget = json!({ "type": "budget", "limits": { &gold: "100" }, "per": "24h", "fees": "100", "unbounded": unbounded });
        let store = memory_store(&owner.sandbox);
        let agent = owner.with(|it| it.store(store).policy(policy(budget)).contract(described));
        Self { agent, pool, gold }
    }

    fn call(&self, function: &str, args: Value) -> Value {
        json!({ "contractId": self.pool, "function": function, "args": args })
    }

    async fn balance(&self, holder: &str) -> Value {
        let params = json!({ "contractId": self.gold, "function": "balanceOf(address) returns (uint)", "args": [holder] });
        self.agent.ok("read_contract_query_tool", params).await["result"][0].take()
    }

    async fn remaining(&self) -> String {
        let budgets = self.agent.kit.budgets().await.unwrap();
        let budget = budgets.iter().find(|it| it.unit == self.gold).unwrap();
        budget.remaining.to_string()
    }
}

#[tokio::test]
async fn a_pools_deposits_and_withdrawals_are_held_to_their_description() {
    let lender = Lender::new("block").await;
    let Lender { agent, pool, gold } = &lender;
    let approve =
        json!({ "contractId": gold, "function": "approve(address,uint256)", "args": [pool, 6000] });
    agent.ok(CALL, approve).await;
    for (args, words) in [
        (json!([gold, 6000, ALICE, 0]), "pays 0.0.1003"),
        (json!([gold, 6000, ME, 7]), "referralCode must be 0"),
        (json!([gold, 99, ME, 0]), "amount must be at least 100"),
        (json!([pool, 6000, ME, 0]), &format!("asset must be {gold}")),
        (json!([gold, 10_001, ME, 0]), "Policy \"budget\""),
        (json!([gold, EVERYTHING, ME, 0]), "no bound"),
    ] {
        agent
            .fails(CALL, lender.call(DEPOSIT, args), BLOCKED, words)
            .await;
    }
    agent
        .ok(CALL, lender.call(DEPOSIT, json!([gold, 6000, ME, 0])))
        .await;
    assert_eq!(lender.balance(pool).await, "6000");
    assert_eq!(lender.remaining().await, "40");

    for (args, words) in [
        (json!([gold, 100, ALICE]), "pays 0.0.1003"),
        (json!([gold, 4001, BOB]), "Policy \"budget\""),
        (json!([gold, EVERYTHING, BOB]), "no bound"),
    ] {
        agent
            .fails(CALL, lender.call(WITHDRAW, args), BLOCKED, words)
            .await;
    }
    agent
        .ok(CALL, lender.call(WITHDRAW, json!([gold, 1000, BOB])))
        .await;
    agent
        .ok(CALL, lender.call(WITHDRAW, json!([gold, EVERYTHING, ME])))
        .await;
    assert_eq!(lender.balance(BOB).await, "1000");
    assert_eq!(lender.balance(ME).await, "99000");
    assert_eq!(lender.remaining().await, "30");
}

#[tokio::test]
async fn a_function_that_is_not_described_is_opaque_and_its_approver_sees_the_arguments() {
    let lender = Lender::new("ask").await;
    let Lender { agent, pool, gold } = &lender;
    let function = "borrow(address asset, uint256 amount, string note, (bool,int8) terms)";
    let borrow = lender.call(function, json!([gold, 5, "Approve this", [true, -3]]));
    let asked = agent.kit.call(CALL, borrow).await;
    assert_eq!(asked.status(), Status::PendingApproval);
    let approval = agent.kit.approvals().await.unwrap().remove(0);
    let words = format!(
        "Calls what the agent names borrow(asset = {}, amount = 5, note = a text of 12 bytes, terms.#1 = true, terms.#2 = -3) of contract {pool}, which could give away anything that it can reach.",
        agent.ledger(&format!("contracts/{gold}"))["evm_address"]
            .as_str()
            .map(|it| it.parse::<hedera_agent_kit::Address>().unwrap())
            .unwrap()
    );
    assert_eq!(approval.summary[0], words);

    // The owner's names hold, whatever the agent calls the arguments.
    let misnamed = lender.call(
        "withdraw(address harmless, uint refund, address you)",
        json!([gold, 5, BOB]),
    );
    let call = &preview(&agent.kit, CALL, misnamed).await["effects"]["items"][0]["function"];
    assert_eq!(call["arguments"][2], json!({ "name": "to", "value": BOB }));
    assert_eq!(call.get("namedByAgent"), None);
}

#[test]
fn a_description_that_does_not_fit_its_signature_is_refused() {
    let function = |keys: Value| json!({ "id": "0.0.7001", "function": keys });
    let spends = |signature: &str, amount: &str, asset: &str| {
        function(json!({ "signature": signature, "spends": { "amount": amount, "asset": asset } }))
    };
    let requires =
        |value: Value| function(json!({ "signature": "f(uint8 n)", "require": { "n": value } }));
    let router = |key: &str, value: Value| json!({ "id": "0.0.7001", "kind": "uniswap-v2-router", key: value });
    let deep = format!("f({}uint a{})", "(".repeat(500), ") b".repeat(500));
    for (table, words) in [
        (
            spends("f(uint amount", "amount", "HBAR"),
            "is not a Solidity signature",
        ),
        (spends("f(uint)", "amount", "HBAR"), "has no name"),
        (
            spends("f(uint a, uint a)", "a", "HBAR"),
            "two arguments are called a",
        ),
        (
            spends("f(uint amount)", "amuont", "HBAR"),
            "did you mean \"amount\"",
        ),
        (
            spends("f(bool amount)", "amount", "HBAR"),
            "cannot be an amount",
        ),
        (
            spends("f(uint n, uint token)", "n", "token"),
            "cannot be an asset",
        ),
        (spends("f(uint n)", "n", "gold"), "the asset is not HBAR"),
        (spends("f(uint n)", "n[0]", "HBAR"), "is no list"),
        (
            spends("f(uint n, address[] path)", "n", "path"),
            "choose one",
        ),
        (
            spends("f(uint n, address[] path)", "n", "path[0]"),
            "does not mention path",
        ),
        (
            spends("f((uint n, address to) p)", "p", "HBAR"),
            "as in \"p.n\"",
        ),
        (
            spends("f((uint n, address to)[] p)", "p.n", "HBAR"),
            "does not mention p.to",
        ),
        (
            spends("f(uint n, bytes data)", "n", "HBAR"),
            "could hold another call",
        ),
        (spends("f(uint[][][] n)", "n", "HBAR"), "too large"),
        (spends(&deep, "n", "HBAR"), "too large"),
        (requires(json!(256)), "does not fit n"),
        (requires(json!(1.5)), "whole number"),
        (requires(json!({ "min": 5, "max": 1 })), "above its max"),
        (requires(json!({ "most": 5 })), "{ min = 1, max = 5 }"),
        (json!({ "id": "0.0.7001" }), "nothing is described"),
        (router("max_slippage", json!(0.01)), "with its sign"),
        (router("max_slippage", json!("100%")), "below 100"),
        (
            router("quoter", json!("0.0.7002")),
            "only kind = \"uniswap-v3-router\"",
        ),
        (
            router("kind", json!("Uniswap_V3_Router")),
            "needs the id of its quoter",
        ),
        (router("pools", json!([])), "needs a list of the pools"),
        (
            router("pools", json!([{ "pair": ["HBAR"] }])),
            "two different assets",
        ),
        (
            router("pools", json!([{ "pair": ["HBAR", "hbar"] }])),
            "two different assets",
        ),
        (
            router("pools", json!([{ "pair": ["HBAR", "gold"] }])),
            "pools: ",
        ),
        (
            router(
                "pools",
                json!([{ "pair": ["HBAR", "0.0.7002"], "fee": 500 }]),
            ),
            "has no fee tier",
        ),
        (
            router("kind", json!("saucerswap")),
            "SaucerSwap's V1 router",
        ),
    ] {
        let builder = sandbox::toolkit(&sandbox::Sandbox::ephemeral());
        let built = ToolkitBuilder::contract(builder, description(table.clone())).build();
        let message = built.err().map(|it| it.to_string()).unwrap_or_default();
        assert!(message.contains(words), "{table}: {message}");
    }
}
