//! A sandbox with things to give away, and toolkits under policies.

use std::sync::Arc;

use hedera_agent_kit::jiff::civil::Weekday;
use hedera_agent_kit::jiff::tz::TimeZone;
use hedera_agent_kit::jiff::{SignedDuration, Timestamp};
use hedera_agent_kit::policies::PolicyConfig;
use hedera_agent_kit::proto;
use hedera_agent_kit::sandbox::{self, Sandbox};
use hedera_agent_kit::store::Store;
use hedera_agent_kit::{
    Call, Context, CoreAction, EntityId, Plugin, PublicKey, Result, Signer, Tool, ToolResult,
    ToolSpec, Toolkit, ToolkitBuilder, async_trait, plugins,
};
use prost::Message;
use serde_json::{Value, json};

use crate::support::{failed, memory_store, mirror, succeeded, tinybars};

pub(crate) const ME: &str = "0.0.1002";
pub(crate) const BOB: &str = "0.0.1003";
pub(crate) const CAROL: &str = "0.0.1004";
pub(crate) const DAVE: &str = "0.0.1005";

pub(crate) struct World {
    pub(crate) sandbox: Sandbox,
    store: Arc<dyn Store>,
}

impl World {
    pub(crate) fn new() -> Self {
        let sandbox = Sandbox::ephemeral();
        Self {
            store: memory_store(&sandbox),
            sandbox,
        }
    }

    /// Every tool, with no policy and no store.
    pub(crate) fn builder_as(&self, account: &str) -> ToolkitBuilder {
        let raw = Plugin::new("raw", |_| vec![RawTool.into()]);
        sandbox::toolkit_as(&self.sandbox, id(account))
            .unwrap()
            .repeat_window(crate::support::NO_REPEAT_RULE)
            .plugins(plugins::all_plugins())
            .plugin(raw)
    }

    /// Every tool as [`ME`]. All such toolkits share a store, like restarts of one program.
    pub(crate) fn builder(&self, policies: &Value) -> ToolkitBuilder {
        let tables = policies
            .as_array()
            .cloned()
            .unwrap_or(vec![policies.clone()]);
        let policies = tables.into_iter().map(|table| {
            serde_json::from_value::<PolicyConfig>(table)
                .unwrap()
                .build()
                .unwrap()
        });
        policies.fold(
            self.builder_as(ME).store(self.store.clone()),
            ToolkitBuilder::policy,
        )
    }

    /// A toolkit under one policy's table, or a list of them.
    pub(crate) fn kit(&self, policies: Value) -> Toolkit {
        self.builder(&policies).build().unwrap()
    }

    /// Sets the scene, out of sight of every policy.
    pub(crate) async fn run_as(&self, account: &str, tool: &str, params: Value) -> ToolResult {
        passes(&self.builder_as(account).build().unwrap(), tool, params).await
    }

    /// Asserts that the call is blocked and that not even a fee is paid. Gives its `raw`.
    pub(crate) async fn blocks(&self, kit: &Toolkit, tool: &str, params: Value) -> Value {
        let before = tinybars(&self.sandbox, ME);
        let result = kit.call(tool, &params).await;
        assert_eq!(
            result.error_code(),
            Some("POLICY_BLOCKED"),
            "{tool} {params}: {}",
            result.to_json()
        );
        assert_eq!(tinybars(&self.sandbox, ME), before);
        Value::Object(failed(result, "POLICY_BLOCKED").raw().clone())
    }

    /// A million of a token with two decimals and all of `owner`'s keys but KYC, and `extra` settings.
    pub(crate) async fn token_of(&self, owner: &str, extra: Value) -> String {
        let mut params = json!({ "tokenName": "Gold", "tokenSymbol": "GLD", "decimals": 2, "initialSupply": 1_000_000 });
        for key in [
            "adminKey",
            "supplyKey",
            "wipeKey",
            "freezeKey",
            "pauseKey",
            "feeScheduleKey",
        ] {
            params[key] = "true".into();
        }
        params
            .as_object_mut()
            .unwrap()
            .extend(extra.as_object().cloned().unwrap_or_default());
        text(
            &self.run_as(owner, "create_token_tool", params).await,
            "tokenId",
        )
    }

    pub(crate) async fn token(&self) -> String {
        self.token_of(ME, json!({})).await
    }

    /// A collection with serials 1 to 10.
    pub(crate) async fn nfts_of(&self, owner: &str, custom_fees: Value) -> String {
        let extra = json!({ "tokenType": "nft", "decimals": 0, "initialSupply": 0, "customFees": custom_fees });
        let token = self.token_of(owner, extra).await;
        self.run_as(
            owner,
            "mint_non_fungible_token_tool",
            json!({ "tokenId": token, "uris": vec!["ipfs://a"; 10] }),
        )
        .await;
        token
    }

    pub(crate) async fn topic(&self) -> String {
        text(
            &self
                .run_as(ME, "create_topic_tool", json!({ "adminKey": true }))
                .await,
            "topicId",
        )
    }

    /// A topic of [`DAVE`]'s, who can change its fee.
    pub(crate) async fn paid_topic(&self, tinybars: i64) -> String {
        let key = Some(self.key(DAVE).into());
        let create = proto::ConsensusCreateTopicTransactionBody {
            admin_key: key.clone(),
            fee_schedule_key: key,
            auto_renew_period: Some(proto::Duration { seconds: 7_776_000 }),
            custom_fees: topic_fees(tinybars),
            ..Default::default()
        };
        text(
            &self
                .run_as(
                    DAVE,
                    RAW,
                    raw(proto::transaction_body::Data::ConsensusCreateTopic(create)),
                )
                .await,
            "topicId",
        )
    }

    /// Ten million of an ERC-20 token with 18 decimals.
    pub(crate) async fn erc20(&self) -> String {
        let params =
            json!({ "tokenName": "Gold", "tokenSymbol": "GLD", "initialSupply": 10_000_000 });
        self.contract_id(&text(
            &self.run_as(ME, "create_erc20_tool", params).await,
            "erc20Address",
        ))
    }

    /// An ERC-721 collection in which [`ME`] holds 0 and 1.
    pub(crate) async fn erc721(&self) -> String {
        let params = json!({ "tokenName": "Art", "tokenSymbol": "ART" });
        let contract = self.contract_id(&text(
            &self.run_as(ME, "create_erc721_tool", params).await,
            "erc721Address",
        ));
        for _ in 0..2 {
            self.run_as(ME, "mint_erc721_tool", json!({ "contractId": contract }))
                .await;
        }
        contract
    }

    fn contract_id(&self, address: &str) -> String {
        mirror(&self.sandbox, &format!("contracts/{address}"))["contract_id"]
            .as_str()
            .unwrap()
            .to_owned()
    }

    /// A schedule by [`BOB`] that pays him from [`ME`], and lacks only my signature.
    pub(crate) async fn invoice(&self, hbar: u64, scheduling: Value) -> String {
        let mut params = json!({ "sourceAccountId": ME, "transfers": [{ "accountId": BOB, "amount": hbar }], "schedulingParams": scheduling });
        params["schedulingParams"]["isScheduled"] = true.into();
        text(
            &self.run_as(BOB, "transfer_hbar_tool", params).await,
            "scheduleId",
        )
    }

    pub(crate) fn key(&self, account: &str) -> PublicKey {
        sandbox::key_of(&self.sandbox, id(account))
            .unwrap()
            .public_key()
    }

    pub(crate) fn evm_address(&self, account: &str) -> String {
        mirror(&self.sandbox, &format!("accounts/{account}"))["evm_address"]
            .as_str()
            .unwrap()
            .to_owned()
    }

    pub(crate) fn now(&self) -> Timestamp {
        self.sandbox.now().unwrap().try_into().unwrap()
    }

    /// The next such time, in UTC, on a later day.
    pub(crate) fn next(&self, day: Weekday, hour: i8, minute: i8) -> Timestamp {
        let date = TimeZone::UTC
            .to_datetime(self.now())
            .date()
            .nth_weekday(1, day)
            .unwrap();
        TimeZone::UTC
            .to_timestamp(date.at(hour, minute, 0, 0))
            .unwrap()
    }

    pub(crate) fn go_to(&self, day: Weekday, hour: i8, minute: i8) {
        self.wait(self.next(day, hour, minute).duration_since(self.now()));
    }

    pub(crate) fn wait(&self, time: SignedDuration) {
        self.sandbox.advance_clock(time.unsigned_abs()).unwrap();
    }
}

pub(crate) fn topic_fees(tinybars: i64) -> Vec<proto::FixedCustomFee> {
    let fixed_fee = Some(proto::FixedFee {
        amount: tinybars,
        denominating_token_id: None,
    });
    let fee = proto::FixedCustomFee {
        fixed_fee,
        fee_collector_account_id: Some(id(DAVE).into()),
    };
    if tinybars > 0 { vec![fee] } else { Vec::new() }
}

pub(crate) async fn passes(kit: &Toolkit, tool: &str, params: Value) -> ToolResult {
    let result = kit.call(tool, &params).await;
    assert!(result.is_success(), "{tool} {params}: {}", result.to_json());
    succeeded(result)
}

/// The `raw` of a dry run.
pub(crate) async fn preview(kit: &Toolkit, tool: &str, params: Value) -> Value {
    Value::Object(
        kit.run(Call::new(tool, params.to_string()).dry_run(true))
            .await
            .raw()
            .clone(),
    )
}

/// How many of `calls` made at once succeed. The rest must be blocked.
pub(crate) async fn successes(
    kit: &Toolkit,
    calls: usize,
    tool: &'static str,
    params: Value,
) -> usize {
    let mut tasks = tokio::task::JoinSet::new();
    for _ in 0..calls {
        let (kit, params) = (kit.clone(), params.clone());
        tasks.spawn(async move { kit.call(tool, params).await });
    }
    let (paid, refused): (Vec<_>, Vec<_>) = tasks
        .join_all()
        .await
        .into_iter()
        .partition(ToolResult::is_success);
    refused
        .into_iter()
        .for_each(|result| drop(failed(result, "POLICY_BLOCKED")));
    paid.len()
}

#[track_caller]
pub(crate) fn text(result: &ToolResult, key: &str) -> String {
    result
        .text(key)
        .unwrap_or_else(|| panic!("no {key} in {}", result.to_json()))
        .to_owned()
}

#[track_caller]
pub(crate) fn says(refusal: &Value, words: &str) {
    assert!(
        refusal["error"]
            .as_str()
            .is_some_and(|error| error.contains(words)),
        "no {words:?} in {refusal}"
    );
}

pub(crate) fn id(text: &str) -> EntityId {
    text.parse().unwrap()
}

pub(crate) fn pay_to(account: &str, hbar: impl Into<Value>) -> Value {
    json!({ "transfers": [{ "accountId": account, "amount": hbar.into() }] })
}

pub(crate) fn send(token: &str, account: &str, amount: impl Into<Value>) -> Value {
    json!({ "tokenId": token, "transfers": [{ "accountId": account, "amount": amount.into() }] })
}

pub(crate) const PAY: &str = "transfer_hbar_tool";
pub(crate) const SEND: &str = "transfer_fungible_token_tool";
pub(crate) const SIGN: &str = "sign_schedule_transaction_tool";
pub(crate) const POST: &str = "submit_topic_message_tool";
/// A plugin's tool that builds whatever body it is given.
pub(crate) const RAW: &str = "raw_tool";

pub(crate) fn raw(data: proto::transaction_body::Data) -> Value {
    raw_body(proto::TransactionBody {
        transaction_fee: 5_000_000_000,
        data: Some(data),
        ..Default::default()
    })
}

pub(crate) fn raw_body(body: proto::TransactionBody) -> Value {
    json!({ "body": hex::encode(body.encode_to_vec()) })
}

pub(crate) struct RawTool;

#[derive(serde::Deserialize, schemars::JsonSchema)]
pub(crate) struct RawParams {
    body: String,
}

#[async_trait]
impl Tool for RawTool {
    type Params = RawParams;
    type Normalised = String;

    fn spec(&self, _: &Context) -> ToolSpec {
        ToolSpec::transaction(RAW, "Raw", "Sends a protobuf body.").schedulable()
    }

    async fn normalize_params(&self, params: RawParams, _: &Context) -> Result<String> {
        Ok(params.body)
    }

    async fn core_action(&self, body: &String, _: &Context) -> Result<CoreAction> {
        CoreAction::transaction(
            proto::TransactionBody::decode(&*hex::decode(body).unwrap()).unwrap(),
        )
    }
}

/// What leaves, in display units.
pub(crate) fn outflows(effects: &Value) -> Value {
    let totals = effects["outflows"].as_object().unwrap().iter();
    totals
        .map(|(asset, total)| (asset, total["amount"].clone()))
        .collect()
}
