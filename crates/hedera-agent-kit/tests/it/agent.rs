//! An agent with every built-in tool, and a mirror node that a test scripts.

use std::sync::Arc;

use hedera_agent_kit::policies::PolicyConfig;
use hedera_agent_kit::sandbox::{self, Sandbox};
use hedera_agent_kit::{
    AgentMode, EntityId, Mirror, MirrorReply, Policy, Result, Status, ToolResult, Toolkit,
    ToolkitBuilder, async_trait, plugins,
};
use parking_lot::Mutex;
use serde_json::{Value, json};

pub(crate) use crate::support::pay;

pub(crate) const ME: &str = "0.0.1002";
/// An ECDSA account, which the EVM knows by its alias.
pub(crate) const ALICE: &str = "0.0.1003";
/// An ED25519 account, which the EVM knows by its number.
pub(crate) const BOB: &str = "0.0.1014";
pub(crate) const NOTHING: &str = "0.0.999999";

pub(crate) struct Agent {
    pub(crate) sandbox: Sandbox,
    pub(crate) kit: Toolkit,
}

impl Agent {
    pub(crate) fn new() -> Self {
        Self::on(Sandbox::ephemeral(), |builder| builder)
    }

    pub(crate) fn on(
        sandbox: Sandbox,
        set_up: impl FnOnce(ToolkitBuilder) -> ToolkitBuilder,
    ) -> Self {
        let kit = set_up(
            sandbox::toolkit(&sandbox)
                .plugins(plugins::all_plugins())
                .repeat_window(crate::support::NO_REPEAT_RULE),
        )
        .build()
        .unwrap();
        Self { sandbox, kit }
    }

    /// Another toolkit of the same account, on the same ledger.
    pub(crate) fn with(&self, set_up: impl FnOnce(ToolkitBuilder) -> ToolkitBuilder) -> Self {
        Self::on(self.sandbox.clone(), set_up)
    }

    pub(crate) fn acting_as(&self, account: &str) -> Self {
        let builder = sandbox::toolkit_as(&self.sandbox, id(account))
            .unwrap()
            .repeat_window(crate::support::NO_REPEAT_RULE);
        Self {
            sandbox: self.sandbox.clone(),
            kit: builder.plugins(plugins::all_plugins()).build().unwrap(),
        }
    }

    /// Reads from `mirror` in place of the sandbox's, and holds no key.
    pub(crate) fn reading(mirror: &Scripted, account: &str) -> Self {
        let sandbox = Sandbox::ephemeral();
        let builder = Toolkit::builder(sandbox::network(&sandbox).with_mirror(mirror.clone()))
            .repeat_window(crate::support::NO_REPEAT_RULE);
        let builder = builder
            .mode(AgentMode::ReturnBytes)
            .account(id(account))
            .plugins(plugins::all_plugins());
        Self {
            sandbox,
            kit: builder.build().unwrap(),
        }
    }

    /// The `raw` of a call that must succeed, with the `humanMessage` added as `said`.
    pub(crate) async fn ok(&self, tool: &str, params: Value) -> Value {
        let result = self.kit.call(tool, &params).await;
        assert!(result.is_success(), "{tool} {params}: {}", result.to_json());
        let mut raw = Value::Object(result.raw().clone());
        raw["said"] = result.human_message().into();
        raw
    }

    /// The value of `key` in the result of a call that must succeed.
    pub(crate) async fn make(&self, tool: &str, params: Value, key: &str) -> String {
        self.ok(tool, params).await[key]
            .as_str()
            .unwrap()
            .to_owned()
    }

    pub(crate) async fn fails(
        &self,
        tool: &str,
        params: Value,
        code: &str,
        words: &str,
    ) -> ToolResult {
        let result = self.kit.call(tool, &params).await;
        assert_eq!(
            (result.status(), result.error_code()),
            (Status::Error, Some(code)),
            "{tool} {params}: {}",
            result.to_json()
        );
        assert!(
            result.human_message().contains(words),
            "{tool} {params}: {}",
            result.to_json()
        );
        result
    }

    pub(crate) async fn token(&self, symbol: &str, decimals: u32, supply: &str) -> String {
        let params = json!({ "tokenName": format!("{symbol} coin"), "tokenSymbol": symbol, "decimals": decimals, "initialSupply": supply });
        self.make("create_fungible_token_tool", params, "tokenId")
            .await
    }

    pub(crate) async fn nfts(&self, uris: &[&str]) -> String {
        let token = self
            .make(
                "create_non_fungible_token_tool",
                json!({ "tokenName": "Art", "tokenSymbol": "ART" }),
                "tokenId",
            )
            .await;
        self.ok(
            "mint_non_fungible_token_tool",
            json!({ "tokenId": token, "uris": uris }),
        )
        .await;
        token
    }

    pub(crate) async fn topic(&self) -> String {
        self.make("create_topic_tool", json!({}), "topicId").await
    }

    /// Every row of a list, read `limit` at a time by following `nextCursor`.
    pub(crate) async fn all_pages(&self, tool: &str, mut params: Value, rows: &str) -> Vec<Value> {
        let mut all = Vec::new();
        for _ in 0..100 {
            let page = self.ok(tool, params.clone()).await;
            let found = page.pointer(rows).unwrap().as_array().unwrap();
            assert!(found.len() as u64 <= params["limit"].as_u64().unwrap());
            all.extend(found.iter().cloned());
            let Some(cursor) = page["nextCursor"].as_str() else {
                return all;
            };
            assert_says(&page, cursor);
            params["cursor"] = cursor.into();
        }
        panic!("{tool} never reaches the end");
    }

    /// Asks the sandbox's mirror node directly.
    pub(crate) fn ledger(&self, path: &str) -> Value {
        serde_json::from_slice(
            &self
                .sandbox
                .rest("GET", &format!("/api/v1/{path}"), &[])
                .body,
        )
        .unwrap()
    }

    pub(crate) fn evm_address(&self, account: &str) -> String {
        self.ledger(&format!("accounts/{account}"))["evm_address"]
            .as_str()
            .unwrap()
            .to_owned()
    }
}

pub(crate) fn id(text: &str) -> EntityId {
    text.parse().unwrap()
}

pub(crate) fn policy(config: Value) -> Arc<dyn Policy> {
    serde_json::from_value::<PolicyConfig>(config)
        .unwrap()
        .build()
        .unwrap()
}

#[track_caller]
pub(crate) fn assert_says(result: &Value, words: &str) {
    assert!(
        result["said"].as_str().unwrap().contains(words),
        "{words} is not in {result:#}"
    );
}

pub(crate) fn column(rows: &[Value], key: &str) -> Value {
    rows.iter().map(|row| row[key].clone()).collect()
}

type Script = dyn Fn(&str, &str, &Value) -> Option<Value> + Send + Sync;

/// Answers from a function of the path, query and body; `None` is a 404.
#[derive(Clone)]
pub(crate) struct Scripted {
    script: Arc<Script>,
    pub(crate) requests: Arc<Mutex<Vec<String>>>,
}

impl Scripted {
    pub(crate) fn new(
        script: impl Fn(&str, &str, &Value) -> Option<Value> + Send + Sync + 'static,
    ) -> Self {
        Self {
            script: Arc::new(script),
            requests: Arc::default(),
        }
    }
}

#[async_trait]
impl Mirror for Scripted {
    async fn request(&self, url: &str, body: Option<&[u8]>) -> Result<MirrorReply> {
        self.requests.lock().push(url.to_owned());
        let (path, query) = url.split_once('?').unwrap_or((url, ""));
        let body = body
            .map(|body| serde_json::from_slice(body).unwrap())
            .unwrap_or_default();
        Ok(match (self.script)(path, query, &body) {
            Some(reply) => MirrorReply::new(200, reply.to_string().into_bytes()),
            None => MirrorReply::new(404, Vec::new()),
        })
    }
}
