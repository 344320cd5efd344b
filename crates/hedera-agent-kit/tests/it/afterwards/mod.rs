//! What the kit learns of a contract call once it has executed.

mod excess;
mod next_call;
mod paused;
mod refusals;

use std::sync::Arc;

use alloy_primitives::{Address, U256, hex};
use alloy_sol_types::{SolCall, sol};
use hedera_agent_kit::proto::{self, transaction_body::Data};
use hedera_agent_kit::sandbox::{self, Sandbox};
use hedera_agent_kit::store::{AuditQuery, Store};
use hedera_agent_kit::{
    ContractDescription, Mirror, MirrorReply, Result, Toolkit, ToolkitBuilder, async_trait, plugins,
};
use serde_json::{Value, json};

use crate::agent::{ALICE, Agent, BOB, ME, assert_says, id, policy};
use crate::support::{NO_REPEAT_RULE, memory_store};

const CALL: &str = "call_contract_tool";
const PAUSED: &str = "CONTRACT_PAUSED";
const DEPOSIT: &str = "deposit(address asset, uint256 amount, address onBehalfOf, uint16 said)";
const RUN: &str = "run((uint8 kind, address to, uint256 value, bytes data)[] steps)";

sol! {
    function transfer(address to, uint256 units);
    function transferFrom(address from, address to, uint256 units);
}

/// A user who has given two contracts an allowance of all their gold. The pool's description takes
/// the wrong argument for the amount, and the runner's says that it takes nothing.
struct Site {
    /// The user's own wallet, with no policy and no store.
    owner: Agent,
    store: Arc<dyn Store>,
    gold: String,
    pool: String,
    runner: String,
}

impl Site {
    async fn new() -> Self {
        let owner = Agent::new();
        let pool = json!({ "bytecode": include_str!("../contracts/lending-pool.hex") });
        let code = include_str!("../../../../hak-sandbox/contracts/runner.hex").trim();
        let runner = json!({ "bytecode": format!("{code}{:064x}{:064x}", 32, 0) });
        let site = Self {
            store: memory_store(&owner.sandbox),
            gold: erc20(&owner).await,
            pool: owner.make("deploy_contract_tool", pool, "contractId").await,
            runner: owner
                .make("deploy_contract_tool", runner, "contractId")
                .await,
            owner,
        };
        site.approve(&site.gold, &site.pool).await;
        site.approve(&site.gold, &site.runner).await;
        site
    }

    async fn approve(&self, token: &str, spender: &str) {
        let params = call(token, "approve(address,uint256)", json!([spender, 1000]));
        self.owner.ok(CALL, params).await;
    }

    fn described(&self, builder: ToolkitBuilder) -> ToolkitBuilder {
        let any = json!({ "amount": "any", "asset": "any", "said": "any" });
        let spends = json!({ "amount": "said", "asset": "asset" });
        let deposit = json!({ "signature": DEPOSIT, "spends": spends, "recipient": "onBehalfOf", "require": any });
        let run =
            json!({ "signature": RUN, "require": { "steps.to": "any", "steps.data": "any" } });
        let describe = |id, function| -> ContractDescription {
            serde_json::from_value(json!({ "id": id, "function": function })).unwrap()
        };
        (builder.store(self.store.clone()))
            .contract(describe(&self.pool, deposit))
            .contract(describe(&self.runner, run))
    }

    /// With a budget of 100 of gold, and of each of `more`.
    fn limited(&self, builder: ToolkitBuilder, more: &[&str]) -> ToolkitBuilder {
        let assets = [&*self.gold, "HBAR"]
            .into_iter()
            .chain(more.iter().copied());
        let limits: Value = assets.map(|it| (it, "100")).collect();
        let budget = json!({ "type": "budget", "limits": limits, "per": "24h", "fees": "1000" });
        self.described(builder).policy(policy(budget))
    }

    /// Another process on the store.
    fn agent(&self, more: &[&str]) -> Agent {
        self.owner.with(|it| self.limited(it, more))
    }

    /// One whose mirror node's replies pass through `edit`.
    fn agent_behind(&self, edit: impl Edit) -> Agent {
        let sandbox = self.owner.sandbox.clone();
        let kit = self.limited(behind(&sandbox, edit), &[]).build().unwrap();
        Agent { sandbox, kit }
    }

    fn deposit(&self, said: u32, taken: u32) -> Value {
        call(&self.pool, DEPOSIT, json!([self.gold, taken, ME, said]))
    }

    /// The runner's calls, each to a contract or token.
    fn run(&self, steps: &[(&str, Vec<u8>)]) -> Value {
        let step = |(to, data): &(&str, Vec<u8>)| json!([0, to, 0, hex::encode_prefixed(data)]);
        let mut params = call(
            &self.runner,
            "run((uint8,address,uint256,bytes)[])",
            json!([Value::from_iter(steps.iter().map(step))]),
        );
        params["gas"] = 3_000_000.into();
        params
    }

    fn address(&self, account: &str) -> Address {
        self.owner.evm_address(account).parse().unwrap()
    }

    /// The runner's call that takes `units` of a token from the user, or one NFT.
    fn taking(&self, units: u32) -> Vec<u8> {
        let (from, to, units) = (self.address(ME), self.address(ALICE), U256::from(units));
        transferFromCall { from, to, units }.abi_encode()
    }

    /// What the user holds of `token`, by the ledger.
    async fn holds(&self, token: &str) -> Value {
        let params = call(token, "balanceOf(address) returns (uint256)", json!([ME]));
        self.owner.ok("read_contract_query_tool", params).await["result"][0].take()
    }

    async fn audited(&self, outcome: &str) -> usize {
        let query = AuditQuery {
            limit: 100,
            ..AuditQuery::default()
        };
        let entries = self.store.audit(query).await.unwrap();
        (entries.iter().filter(|it| it.record.outcome == outcome)).count()
    }
}

/// The sandbox's mirror node, with each 200 or 404 passed through a function of its path.
struct Edited<F>(Sandbox, F);

#[async_trait]
impl<F: Edit> Mirror for Edited<F> {
    async fn request(&self, url: &str, body: Option<&[u8]>) -> Result<MirrorReply> {
        let method = if body.is_some() { "POST" } else { "GET" };
        let reply = self.0.rest(method, url, body.unwrap_or_default());
        let found = match reply.status {
            200 => Some(serde_json::from_slice(&reply.body).unwrap()),
            404 => None,
            status => return Ok(MirrorReply::new(status, reply.body)),
        };
        Ok(match (self.1)(url, found) {
            Some(found) => MirrorReply::new(200, found.to_string().into_bytes()),
            None => MirrorReply::new(404, Vec::new()),
        })
    }
}

trait Edit: Fn(&str, Option<Value>) -> Option<Value> + Send + Sync + 'static {}

impl<F: Fn(&str, Option<Value>) -> Option<Value> + Send + Sync + 'static> Edit for F {}

fn behind(sandbox: &Sandbox, edit: impl Edit) -> ToolkitBuilder {
    Toolkit::builder(sandbox::network(sandbox).with_mirror(Edited(sandbox.clone(), edit)))
        .operator(id(ME), sandbox::key_of(sandbox, id(ME)).unwrap())
        .plugins(plugins::all_plugins())
        .repeat_window(NO_REPEAT_RULE)
}

/// A token of which the user has 1000, with no decimals.
async fn erc20(owner: &Agent) -> String {
    let params =
        json!({ "tokenName": "Gold", "tokenSymbol": "GLD", "decimals": 0, "initialSupply": 1000 });
    owner.make("create_erc20_tool", params, "contractId").await
}

fn call(contract: &str, function: &str, args: Value) -> Value {
    json!({ "contractId": contract, "function": function, "args": args })
}

fn contract_call(contract: &str, function_parameters: Vec<u8>) -> Data {
    Data::ContractCall(proto::ContractCallTransactionBody {
        contract_id: Some(id(contract).into()),
        gas: 1_000_000,
        amount: 0,
        function_parameters,
    })
}

/// The raw tool's parameters for a batch of these transactions, each signed by the user.
async fn batch(agent: &Agent, inner: Vec<Data>) -> Value {
    use hedera_agent_kit::{Signer, TransactionId};
    use prost::Message;

    let key = sandbox::key_of(&agent.sandbox, id(ME)).unwrap();
    let (now, mut transactions) = (agent.kit.context().now().as_second() - 1, Vec::new());
    for data in inner {
        let own = format!("{ME}@{now}.{:09}", rand::random_range(0..1_000_000_000));
        let body = proto::TransactionBody {
            transaction_id: Some(own.parse::<TransactionId>().unwrap().into()),
            node_account_id: Some(id("0.0.0").into()),
            transaction_fee: 200_000_000,
            transaction_valid_duration: Some(proto::Duration { seconds: 120 }),
            batch_key: Some(key.public_key().into()),
            data: Some(data),
            ..Default::default()
        };
        let body_bytes = body.encode_to_vec();
        let signature = key.sign(&body_bytes).await.unwrap();
        let sig_pair = vec![proto::SignaturePair {
            pub_key_prefix: key.public_key().as_bytes().to_vec(),
            signature: Some(proto::signature_pair::Signature::EcdsaSecp256k1(signature)),
        }];
        let signed = proto::SignedTransaction {
            body_bytes,
            sig_map: Some(proto::SignatureMap { sig_pair }),
            ..Default::default()
        };
        transactions.push(signed.encode_to_vec());
    }
    let batch = proto::AtomicBatchTransactionBody { transactions };
    crate::policies::world::raw(Data::AtomicBatch(batch))
}

async fn spent(agent: &Agent, unit: &str) -> String {
    let budgets = agent.kit.budgets().await.unwrap();
    let budget = budgets.iter().find(|it| it.unit == unit).unwrap();
    budget.spent.to_string()
}

async fn paused(agent: &Agent) -> Vec<String> {
    let pauses = agent.kit.paused_contracts().await.unwrap();
    pauses.iter().map(|it| it.contract_id.to_string()).collect()
}
