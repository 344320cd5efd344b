//! `hak doctor --live`: one of each main kind of transaction, each compared with the mirror node.

mod report;

use std::sync::Arc;

use hedera_agent_kit::config::Config;
use hedera_agent_kit::policies::PolicyConfig;
use hedera_agent_kit::store::MemoryStore;
use hedera_agent_kit::{
    Amount, Effects, EntityId, Error, Policy, PostCoreAction, Result, RuleInfo, ToolResult,
    Toolkit, Verdict, async_trait, plugins,
};
use parking_lot::Mutex;
use serde_json::{Value, json};

pub(super) use self::report::Report;
use self::report::Step;
use crate::ui::{self, Progress};

const LIKELY_DOLLARS: &str = "2.50";
/// A budget holds the run to this.
const MOST_DOLLARS: u64 = 6;
/// Creation code for a contract that returns 42 to any call.
const CONTRACT: &str = "69602a60005260206000f3600052600a6016f3";

pub(super) async fn refuse_mainnet(config: &Config) -> Result<()> {
    match config.network().reaches_mainnet().await? {
        true => Err(Error::config(
            "--live spends HBAR, so it does not run on mainnet; use testnet or a local network",
        )),
        false => Ok(()),
    }
}

/// The file's policies and store take no part: the run has a budget of its own, and leaves no record.
pub(super) async fn run(config: &Config) -> Result<Report> {
    let (network, (account, key)) = (config.network(), config.operator().await?);
    let rate = network.mirror().exchange_rate().await?;
    let hbar =
        |dollars: Amount| Amount::from_tinybars(rate.to_tinybars(dollars) / 1_000_000 * 1_000_000);
    let most = hbar(MOST_DOLLARS.into());
    ui::note(&format!(
        "Sending real transactions on {}. They cost about {} HBAR (${LIKELY_DOLLARS}), and at most {most}.",
        network.name(),
        hbar(LIKELY_DOLLARS.parse()?),
    ));
    let limits = json!({ "HBAR": "1", "*": "unlimited" });
    let budget = json!({ "type": "budget", "limits": limits, "fees": most, "per": "1h", "unbounded": "allow" });
    let budget: PolicyConfig = serde_json::from_value(budget)?;
    let judged = Judged::default();
    let kit = Toolkit::builder(network.clone())
        .operator(account, key)
        .plugins(plugins::all_plugins())
        .policy(budget.build()?)
        .policy(judged.clone())
        .store(Arc::new(MemoryStore::new()))
        .build()?;
    let mut run = Run {
        report: Report::new(network.name(), hbar(1.into())),
        judged,
        kit,
        account,
    };
    run.script().await;
    Ok(run.report)
}

/// Keeps the Effects of the latest call.
#[derive(Clone, Default)]
struct Judged(Arc<Mutex<Effects>>);

#[async_trait]
impl Policy for Judged {
    fn info(&self) -> RuleInfo {
        RuleInfo::new("doctor", "Allows everything.")
    }

    async fn should_block_post_core_action(&self, call: &PostCoreAction<'_>) -> Result<Verdict> {
        *self.0.lock() = call.effects.clone();
        Ok(Verdict::Allow)
    }
}

struct Run {
    judged: Judged,
    kit: Toolkit,
    account: EntityId,
    report: Report,
}

impl Run {
    /// What needs something that was not made is left out. The new account has the operator's key,
    /// and is deleted at the end, so nothing is given away.
    async fn script(&mut self) {
        let friend = json!({ "initialBalance": "0.01", "maxAutomaticTokenAssociations": 0 });
        if let Some(friend) = self.make("create_account", friend, "accountId").await {
            self.pay(&friend).await;
            self.use_a_token(&friend).await;
            let params = json!({ "accountId": friend, "transferAccountId": self.account });
            self.call("delete_account", params).await;
        }
        if let Some(topic) = self.make("create_topic", json!({}), "topicId").await {
            let params = json!({ "topicId": topic, "message": "hak doctor" });
            self.call("submit_topic_message", params).await;
        }
        let code = json!({ "bytecode": CONTRACT, "gas": 300_000 });
        if let Some(contract) = self.make("deploy_contract", code, "contractId").await {
            let params = json!({ "contractId": contract, "function": "answer()", "gas": 50_000 });
            self.call("call_contract", params).await;
        }
    }

    async fn pay(&mut self, friend: &str) {
        let transfers = |amount| json!([{ "accountId": friend, "amount": amount }]);
        self.call("transfer_hbar", json!({ "transfers": transfers("0.02") }))
            .await;
        let schedule =
            json!({ "transfers": transfers("0.03"), "schedulingParams": { "isScheduled": true } });
        self.call("transfer_hbar", schedule).await;
        let allowance = json!({ "spenderAccountId": friend, "amount": "0.04" });
        self.call("approve_hbar_allowance", allowance).await;
    }

    async fn use_a_token(&mut self, friend: &str) -> Option<()> {
        let token = json!({ "tokenName": "hak doctor", "tokenSymbol": "HAK", "initialSupply": 10, "adminKey": true, "supplyKey": true });
        let token = self.make("create_token", token, "tokenId").await?;
        self.call(
            "mint_fungible_token",
            json!({ "tokenId": token, "amount": 5 }),
        )
        .await;
        let holding = json!({ "accountId": friend, "tokenIds": [token] });
        self.call("associate_token", holding.clone()).await;
        let payment =
            json!({ "tokenId": token, "transfers": [{ "accountId": friend, "amount": 2 }] });
        self.call("transfer_fungible_token", payment).await;
        self.call("delete_token", json!({ "tokenId": token })).await;
        self.call("dissociate_token", holding).await;
        Some(())
    }

    async fn make(&mut self, tool: &str, params: Value, id: &str) -> Option<String> {
        self.call(tool, params).await.text(id).map(str::to_owned)
    }

    async fn call(&mut self, tool: &str, params: Value) -> ToolResult {
        let work = async {
            let result = self.kit.call(tool, &params).await;
            let effects = std::mem::take(&mut *self.judged.0.lock());
            let name = match params.get("schedulingParams") {
                Some(_) => format!("{tool}, scheduled"),
                None => tool.to_owned(),
            };
            (
                Step::of(name, &result, &effects, &self.kit, self.account).await,
                result,
            )
        };
        let (step, result) = Progress::new(&format!("Sending {tool}")).during(work).await;
        self.report.add(step);
        result
    }
}
