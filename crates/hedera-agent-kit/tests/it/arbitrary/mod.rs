//! Every tool is fed arbitrary JSON. None may crash, and a transaction that one builds must hold
//! what was asked and nothing else.

mod generator;
mod oracle;
mod values;

use std::collections::BTreeMap;

use hedera_agent_kit::{AgentMode, Call, Plan, ToolKind};
use rand::SeedableRng;
use rand::rngs::StdRng;
use serde_json::{Value, json};

use self::generator::Generator;
use crate::agent::{ALICE, Agent, ME, Scripted, pay};

const CALLS_PER_TOOL: u64 = 60;

/// What exists on the ledger for parameters to name.
struct World {
    /// Of the tokens, collections and ERC contracts.
    decimals: BTreeMap<String, u32>,
    tokens: [String; 3],
    contracts: [String; 2],
    topic: String,
    schedule: String,
    transaction: String,
    agent: Agent,
}

impl World {
    async fn new() -> Self {
        let agent = Agent::new();
        let mut token =
            json!({ "tokenName": "T", "tokenSymbol": "T", "decimals": 2, "initialSupply": 1000 });
        for role in [
            "admin",
            "kyc",
            "freeze",
            "wipe",
            "supply",
            "feeSchedule",
            "pause",
            "metadata",
        ] {
            token[format!("{role}Key")] = true.into();
        }
        let tokens = [
            agent.make("create_token_tool", token, "tokenId").await,
            agent.token("U", 6, "9").await,
            agent.nfts(&["a", "b", "c"]).await,
        ];
        let named = json!({ "tokenName": "E", "tokenSymbol": "E" });
        let contracts = [
            agent
                .make("create_erc20_tool", named.clone(), "contractId")
                .await,
            agent.make("create_erc721_tool", named, "contractId").await,
        ];
        for _ in 0..4 {
            agent
                .ok("mint_erc721_tool", json!({ "contractId": contracts[1] }))
                .await;
        }
        let scheduling = json!({ "isScheduled": true, "adminKey": true });
        let waiting = json!({ "sourceAccountId": ALICE, "transfers": [{ "accountId": ME, "amount": 1 }], "schedulingParams": scheduling });
        Self {
            decimals: tokens
                .iter()
                .chain(&contracts)
                .cloned()
                .zip([2, 6, 0, 18, 0])
                .collect(),
            topic: agent
                .make(
                    "create_topic_tool",
                    json!({ "adminKey": true, "submitKey": true }),
                    "topicId",
                )
                .await,
            schedule: agent
                .make("transfer_hbar_tool", waiting, "scheduleId")
                .await,
            transaction: agent
                .make("transfer_hbar_tool", pay(1), "transactionId")
                .await,
            agent: agent.with(|builder| builder.mode(AgentMode::ReturnBytes)),
            tokens,
            contracts,
        }
    }

    fn newest_transaction(&self) -> Value {
        self.agent.ledger("transactions?limit=1")["transactions"][0]["transaction_id"].clone()
    }
}

/// `HAK_SEED` tries other calls than the usual ones.
#[tokio::test(start_paused = true)]
async fn no_tool_crashes_or_builds_what_was_not_asked() {
    let seed: u64 = std::env::var("HAK_SEED").map_or(1, |seed| seed.parse().unwrap());
    let world = World::new().await;
    let (newest, mut faults) = (world.newest_transaction(), Vec::new());
    // A purchase takes its transaction from a seller, and not from its parameters.
    let tools = world.agent.kit.tools();
    for tool in tools.filter(|it| it.plugin != "x402-plugin") {
        let method = &tool.spec.method;
        // Seeded by its name, so that a new tool changes no other's calls.
        let seed = method.bytes().fold(seed, |seed, byte| {
            seed.wrapping_mul(31).wrapping_add(byte.into())
        });
        let mut generator = Generator::new(StdRng::seed_from_u64(seed), &world, method);
        let mut accepted = 0;
        for _ in 0..CALLS_PER_TOOL {
            let params = generator.call(&tool.schema);
            let result = world
                .agent
                .kit
                .run(Call::new(method, params.to_string()))
                .await;
            accepted += u32::from(result.is_success() || result.error_code() == Some("NOT_PAID"));
            let verdict = match (result.error_code(), result.bytes()) {
                // The runner turns a panic into the first of these.
                (Some("TOOL_FAILED" | "MIRROR_UNAVAILABLE"), _) => {
                    Err(result.human_message().to_owned())
                }
                (Some(_), None) => Ok(()),
                (None, None) if tool.spec.kind == ToolKind::Query => {
                    oracle::all_known(&tool.schema, &params)
                }
                (None, Some(bytes)) => {
                    oracle::judge(&world, tool, &params, &Plan::from_bytes(bytes).unwrap())
                }
                _ => Err(result.to_json()),
            };
            faults.extend(
                verdict
                    .err()
                    .map(|fault| format!("{method} {params}: {fault}")),
            );
        }
        // No router is described here. `swaps::tool` has arbitrary calls against real ones.
        if accepted == 0 && tool.plugin != "swaps-plugin" {
            faults.push(format!("{method} accepted no call, so nothing was checked"));
        }
    }
    assert!(
        faults.is_empty(),
        "{} faults:\n{}",
        faults.len(),
        faults
            .iter()
            .take(200)
            .map(String::as_str)
            .collect::<Vec<_>>()
            .join("\n")
    );
    assert_eq!(world.newest_transaction(), newest);
}

#[tokio::test]
async fn the_comparison_notices_a_transaction_that_differs() {
    let world = World::new().await;
    let tool = world
        .agent
        .kit
        .tool("transfer_fungible_token_tool")
        .unwrap();
    let payees =
        json!([{ "accountId": ALICE, "amount": 1.25 }, { "accountId": "0.0.1004", "amount": 3 }]);
    let sent =
        json!({ "tokenId": world.tokens[0], "transfers": payees, "transactionMemo": "rent" });
    let result = world.agent.kit.call(&tool.spec.method, &sent).await;
    let plan = Plan::from_bytes(result.bytes().unwrap()).unwrap();
    assert_eq!(oracle::judge(&world, tool, &sent, &plan), Ok(()));

    for (place, other) in [
        ("/transfers/0/amount", json!(125)),
        ("/transfers/0/amount", json!(1.259)),
        ("/transfers/1/accountId", json!("0.0.1005")),
        ("/transfers", json!([payees[0]])),
        ("/tokenId", json!(world.tokens[1])),
        ("/transactionMemo", json!("wages")),
    ] {
        let mut asked = sent.clone();
        *asked.pointer_mut(place).unwrap() = other;
        assert!(
            oracle::judge(&world, tool, &asked, &plan).is_err(),
            "{asked}"
        );
    }
}

#[tokio::test]
async fn no_query_crashes_on_a_mirror_reply_of_another_shape() {
    let world = World::new().await;
    let lists = |row: Value| {
        [
            "tokens",
            "airdrops",
            "messages",
            "transactions",
            "nfts",
            "allowances",
        ]
        .into_iter()
        .map(|key| (key, json!([row])))
        .collect()
    };
    for reply in [
        json!(null),
        json!([1]),
        json!({}),
        lists(json!(7)),
        lists(json!({})),
        lists(json!({ "sequence_number": 1, "message": "!", "amount": "x" })),
    ] {
        let agent = Agent::reading(&Scripted::new(move |_, _, _| Some(reply.clone())), ME);
        for tool in agent
            .kit
            .tools()
            .filter(|tool| tool.spec.kind == ToolKind::Query)
        {
            let mut generator = Generator::new(StdRng::seed_from_u64(1), &world, &tool.spec.method);
            for _ in 0..6 {
                let result = agent
                    .kit
                    .call(&tool.spec.method, generator.call(&tool.schema))
                    .await;
                assert_ne!(
                    result.error_code(),
                    Some("TOOL_FAILED"),
                    "{}: {}",
                    tool.spec.method,
                    result.to_json()
                );
            }
        }
    }
}
