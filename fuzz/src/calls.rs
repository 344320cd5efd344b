//! Call data read against both kinds of router and a lending pool, and descriptions themselves.

use std::sync::LazyLock;

use alloy_dyn_abi::DynSolType;
use hedera_agent_kit::policies::{Limits, MaxAmountPolicy};
use hedera_agent_kit::serde_json::{self, Value, json};
use hedera_agent_kit::testing::TestKit;
use hedera_agent_kit::{Contracts, Effects, EntityId, Toolkit, plugins, proto, sandbox};
use tokio::runtime::{Builder, Runtime};

use crate::stored::assert_stored_whole;

/// The first token stands for HBAR.
const TOKENS: [u32; 3] = [1024, 1025, 1026];
const V2: u32 = 1027;
const V3: u32 = 1028;
const POOL: u32 = 1029;
/// It answers every call with the address of 0.0.1024.
const CONTRACT: &str = "6a61040060005260206000f3600052600b6015f3";
/// An account with no EVM address of its own, which the descriptions list.
const PAYEE: u32 = 1014;
const DEPOSIT: &str = "deposit(address asset, uint256 amount, address onBehalfOf, uint16 code)";
const SPLIT: &str = "split((address to, int64[2] amounts)[] rows, bytes note, string text)";

/// The values of an input's first byte, after one for each contract.
const SIGNATURE: u8 = 3;
const DESCRIPTION: u8 = 4;

static SCENE: LazyLock<Scene> = LazyLock::new(Scene::new);

struct Scene {
    runtime: Runtime,
    ledger: TestKit,
    kit: Toolkit,
}

impl Scene {
    fn new() -> Self {
        let runtime = Builder::new_current_thread().enable_all().build();
        let runtime = runtime.expect("a runtime");
        let ledger = TestKit::new(|kit| kit.plugins(plugins::all_plugins())).expect("a toolkit");
        let token = |number: u32| {
            let params = json!({ "tokenName": number.to_string(), "tokenSymbol": "T" });
            ("create_fungible_token", params, number)
        };
        let contract = |number: u32| {
            let params = json!({ "bytecode": CONTRACT, "contractMemo": number.to_string() });
            ("deploy_contract", params, number)
        };
        for (tool, params, number) in [TOKENS.map(token), [V2, V3, POOL].map(contract)].concat() {
            let made = runtime.block_on(ledger.call(tool, params)).to_json();
            assert!(made.contains(&format!("\"{}\"", id(number))), "{made}");
        }
        let recipients = [id(PAYEE)];
        // The last two tokens have no pool.
        let pairs = [
            [id(TOKENS[1]), id(TOKENS[0])],
            [id(TOKENS[0]), id(TOKENS[2])],
        ];
        let v2 = pairs.map(|pair| json!({ "pair": pair }));
        let v3 = pairs.map(|pair| json!({ "pair": pair, "fee": 500 }));
        let descriptions = [
            json!({ "id": id(V2), "kind": "uniswap-v2-router", "pools": v2, "recipients": recipients }),
            json!({ "id": id(V3), "kind": "uniswap-v3-router", "quoter": id(V2), "pools": v3, "recipients": recipients }),
            pool(),
        ];
        let kit = describing(&ledger, descriptions).expect("good descriptions");
        Self {
            runtime,
            ledger,
            kit,
        }
    }

    fn effects(
        &self,
        kit: &Toolkit,
        contract: u32,
        data: Vec<u8>,
        tinybars: u8,
    ) -> Option<Effects> {
        let call = proto::ContractCallTransactionBody {
            contract_id: Some(id(contract).into()),
            gas: 1_000_000,
            amount: tinybars.into(),
            function_parameters: data,
        };
        let call = proto::transaction_body::Data::ContractCall(call);
        let effects = self.runtime.block_on(Effects::of(call, &kit.context()));
        let effects = effects.ok()?;
        assert_stored_whole(&effects);
        let is_named = effects.items().iter().any(|it| it.function.is_some());
        assert!(is_named || effects.unbounded().next().is_some());
        Some(effects)
    }
}

fn id(number: u32) -> EntityId {
    EntityId::from_num(number)
}

fn describing(ledger: &TestKit, tables: impl IntoIterator<Item = Value>) -> Option<Toolkit> {
    let limits = Limits::new(TOKENS.map(|it| (id(it).to_string(), "1000"))).ok()?;
    let mut builder = sandbox::toolkit(ledger.sandbox()).policy(MaxAmountPolicy::new(limits));
    for table in tables {
        builder = builder.contract(serde_json::from_value(table).ok()?);
    }
    builder.build().ok()
}

fn pool() -> Value {
    let amount = json!({ "amount": "amount", "asset": "asset" });
    let rows = json!({ "amount": "rows.amounts[-1]", "asset": "HBAR" });
    let deposit = json!({ "signature": DEPOSIT, "spends": amount, "recipient": "onBehalfOf", "require": { "code": { "max": 5 } } });
    let split = json!({ "signature": SPLIT, "withdraws": rows, "recipient": "rows.to", "require": { "note": "any", "text": ["a", "b"] } });
    json!({ "id": id(POOL), "recipients": [id(PAYEE)], "function": [deposit, split] })
}

/// The first byte chooses a contract, and the second is the tinybars that go with the call data after
/// it. Or it announces a signature or a description, which a zero byte parts from encoded arguments.
pub fn calls(input: &[u8]) {
    read(input);
}

fn read(input: &[u8]) -> Option<Effects> {
    let ([kind, tinybars], rest) = input.split_first_chunk()?;
    let kind = kind % (DESCRIPTION + 1);
    if let Some(contract) = [V2, V3, POOL].get(usize::from(kind)) {
        return SCENE.effects(&SCENE.kit, *contract, rest.to_vec(), *tinybars);
    }
    let mut parts = rest.splitn(2, |byte| *byte == 0);
    let (text, arguments) = (str::from_utf8(parts.next()?).ok()?, parts.next()?);
    if kind == SIGNATURE {
        let (data, call) = Contracts::call_of(text, arguments)?;
        // Nothing that an agent writes can start a line of its own, or steer a terminal.
        let words = call?.to_string();
        assert!(
            words
                .chars()
                .all(|it| it == '…' || (' '..='~').contains(&it)),
            "{words}"
        );
        return SCENE.effects(&SCENE.kit, POOL, data, *tinybars);
    }
    let table: Value = text.parse().ok()?;
    let kit = describing(&SCENE.ledger, [table.clone()])?;
    let signatures = table["function"].as_array()?.iter();
    let calls =
        signatures.filter_map(|it| Contracts::call_of(it["signature"].as_str()?, arguments));
    let all = calls.filter_map(|(data, _)| SCENE.effects(&kit, POOL, data, *tinybars));
    all.reduce(|first, _| first)
}

/// Calls that have bounds. `arguments` are written as Solidity's literals.
pub(crate) fn corpus() -> Vec<Vec<u8>> {
    let encode = |types: &str, arguments: &str| {
        let values = DynSolType::parse(types).and_then(|it| it.coerce_str(arguments));
        values.expect("arguments that fit").abi_encode_params()
    };
    let call = |name: &str, types: &str, arguments: String| {
        let call = Contracts::call_of(&format!("{name}{types}"), &encode(types, &arguments));
        call.expect("a signature").0
    };
    let multicall = |steps: &[&[u8]]| {
        let hex = |step: &&[u8]| step.iter().map(|it| format!("{it:02x}")).collect();
        let steps: Vec<String> = steps.iter().map(hex).collect();
        call(
            "multicall",
            "(bytes[])",
            format!("([0x{}])", steps.join(", 0x")),
        )
    };
    let [wrapped, a, b] = TOKENS.map(|it| format!("{it:040x}"));
    let [to, router] = [PAYEE, V3].map(|it| format!("{it:040x}"));
    let (v2, packed) = (
        "(uint,uint,address[],address,uint)",
        "((bytes,address,uint,uint,uint))",
    );
    let single = "((address,address,uint24,address,uint,uint,uint,uint160))";

    let sell = call(
        "exactInput",
        packed,
        format!("((0x{b}0001f4{a}0001f4{wrapped}, 0x{router}, 9, 100, 90))"),
    );
    let unwrap = call("unwrapWHBAR", "(uint,address)", format!("(90, 0x{to})"));
    let buy = call(
        "exactOutputSingle",
        single,
        format!("((0x{wrapped}, 0x{a}, 500, 0x{router}, 9, 90, 100, 0))"),
    );
    let sweep = call(
        "sweepToken",
        "(address,uint,address)",
        format!("(0x{a}, 90, 0x{to})"),
    );
    let refund = Contracts::call_of("refundETH()", &[])
        .expect("a signature")
        .0;
    let deposit = encode(
        "(address,uint,address,uint16)",
        &format!("(0x{a}, 100, 0x{to}, 0)"),
    );
    let split = encode(
        "((address,int64[2])[],bytes,string)",
        &format!("([(0x{to}, [1, -2])], 0x0102, \"a\")"),
    );

    let mut all = Vec::new();
    for (head, data) in [
        (
            [0, 0],
            call(
                "swapExactTokensForTokens",
                v2,
                format!("(100, 90, [0x{a}, 0x{b}], 0x{to}, 9)"),
            ),
        ),
        (
            [0, 0],
            call(
                "swapTokensForExactETH",
                v2,
                format!("(90, 100, [0x{b}, 0x{a}, 0x{wrapped}], 0x{to}, 9)"),
            ),
        ),
        (
            [0, 100],
            call(
                "swapExactETHForTokens",
                "(uint,address[],address,uint)",
                format!("(90, [0x{wrapped}, 0x{a}], 0x{to}, 9)"),
            ),
        ),
        (
            [1, 0],
            call(
                "exactOutput",
                packed,
                format!("((0x{a}0001f4{b}, 0x{to}, 9, 90, 100))"),
            ),
        ),
        (
            [1, 0],
            call(
                "exactInputSingle",
                single,
                format!("((0x{a}, 0x{b}, 500, 0x{to}, 9, 100, 90, 0))"),
            ),
        ),
        ([1, 0], multicall(&[&sell, &unwrap])),
        ([1, 100], multicall(&[&multicall(&[&buy, &sweep]), &refund])),
    ] {
        all.push([&head, &data[..]].concat());
    }
    for (signature, arguments) in [(DEPOSIT, deposit), (SPLIT, split)] {
        let (data, _) = Contracts::call_of(signature, &arguments).expect("a signature");
        all.push([&[2, 0], &data[..]].concat());
        all.push([&[SIGNATURE, 0], signature.as_bytes(), &[0], &arguments].concat());
        let mut table = pool();
        let functions = table["function"].as_array_mut().expect("functions");
        functions.retain(|it| it["signature"] == signature);
        all.push(
            [
                &[DESCRIPTION, 0],
                table.to_string().as_bytes(),
                &[0],
                &arguments,
            ]
            .concat(),
        );
    }
    all
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    #[test]
    fn the_corpus_has_bounds_and_copies_with_other_words_are_read() {
        const PIECES: [&str; 8] = ["(", ")", "[]", "[300]", ",", " ", "é", "\""];
        let rounds = std::env::var("HAK_FUZZ_ROUNDS").map_or(60, |it| it.parse().unwrap());
        let mut rng = StdRng::seed_from_u64(2);
        for (place, input) in super::corpus().into_iter().enumerate() {
            let effects = super::read(&input).unwrap();
            assert!(
                effects.unbounded().next().is_none(),
                "{place}: {:?}",
                effects.in_words()
            );
            for _ in 0..rounds {
                let mut copy = input.clone();
                for _ in 0..rng.random_range(1..4) {
                    // Arguments end with the input, so this is the end of an offset, a length or a value.
                    let end = copy
                        .len()
                        .saturating_sub(32 * rng.random_range(0..=copy.len() / 32));
                    let (start, at) = (end.saturating_sub(32), rng.random_range(0..=copy.len()));
                    match rng.random_range(0..8) {
                        0 => copy[start..end].fill(0xff),
                        1 => copy[start..end].fill(0),
                        2 => copy.truncate(at),
                        3 => drop(copy.splice(at..at, PIECES.choose(&mut rng).unwrap().bytes())),
                        4 => copy.extend_from_within(start..),
                        _ => copy[start..end]
                            .iter_mut()
                            .rev()
                            .take(1)
                            .for_each(|it| *it = rng.random()),
                    }
                }
                super::calls(&copy);
            }
        }
    }
}
