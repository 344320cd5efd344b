//! A ledger with a token, NFTs and a topic on it, and a plausible call of every tool.

use std::sync::{Arc, LazyLock, Mutex};

use hedera_agent_kit::proto;
use hedera_agent_kit::sandbox::{self, OPERATOR, SnapshotId};
use hedera_agent_kit::serde_json::{Value, json};
use hedera_agent_kit::testing::TestKit;
use hedera_agent_kit::{
    Call, Hook, PostCoreAction, PrivateKey, Result, RuleInfo, Signer, async_trait, plugins,
};
use prost::Message;
use tokio::runtime::{Builder, Runtime};

pub(crate) static SCENE: LazyLock<Scene> = LazyLock::new(Scene::new);

pub(crate) struct Scene {
    pub(crate) runtime: Runtime,
    pub(crate) kit: TestKit,
    pub(crate) snapshot: SnapshotId,
    /// Parameters for each tool, in the toolkit's order.
    pub(crate) calls: Vec<String>,
    /// The transaction bodies that they lead to.
    pub(crate) bodies: Vec<Vec<u8>>,
    key: PrivateKey,
}

/// Keeps the bodies that it sees, until they are taken.
#[derive(Clone)]
struct Collector(Arc<Mutex<Option<Vec<Vec<u8>>>>>);

#[async_trait]
impl Hook for Collector {
    fn info(&self) -> RuleInfo {
        RuleInfo::new("collector", "Keeps bodies.")
    }

    async fn post_core_action_hook(&self, call: &PostCoreAction<'_>) -> Result<()> {
        if let (Some(bodies), Some(plan)) = (&mut *self.0.lock().expect("a lock"), call.plan()) {
            bodies.extend(plan.body_bytes());
        }
        Ok(())
    }
}

impl Scene {
    fn new() -> Self {
        let runtime = Builder::new_current_thread()
            .enable_all()
            .build()
            .expect("a runtime");
        let collector = Collector(Arc::new(Mutex::new(Some(Vec::new()))));
        let kit = TestKit::new(|kit| kit.plugins(plugins::all_plugins()).hook(collector.clone()))
            .expect("a toolkit");
        let token = json!({
            "tokenName": "T", "tokenSymbol": "T", "initialSupply": 100, "decimals": 2,
            "adminKey": true, "supplyKey": true, "wipeKey": true, "freezeKey": true, "pauseKey": true,
            "customFees": { "fixed": [{ "amount": 1 }], "fractional": [{ "percent": 5 }] },
        });
        for (tool, params) in [
            ("create_token", token),
            (
                "create_non_fungible_token",
                json!({ "tokenName": "N", "tokenSymbol": "N" }),
            ),
            ("create_topic", json!({ "adminKey": true })),
            (
                "mint_non_fungible_token",
                json!({ "tokenId": "0.0.1025", "uris": ["a", "b"] }),
            ),
            (
                "transfer_hbar",
                json!({ "sourceAccountId": "0.0.1003", "transfers": [{ "accountId": "0.0.1004", "amount": 1 }], "schedulingParams": { "isScheduled": true, "adminKey": true } }),
            ),
        ] {
            let result = runtime.block_on(kit.call(tool, params));
            assert!(result.is_success(), "{}", result.to_json());
        }
        let calls: Vec<_> = kit
            .tools()
            .map(|tool| plausible(&tool.spec.method, "", &tool.schema).to_string())
            .collect();
        for (tool, params) in kit.tools().zip(&calls) {
            runtime.block_on(
                kit.run(Call::new(tool.spec.method.as_str(), params.as_str()).dry_run(true)),
            );
        }
        let bodies = collector
            .0
            .lock()
            .expect("a lock")
            .take()
            .unwrap_or_default();
        let (snapshot, key) = (
            kit.sandbox().snapshot().expect("a snapshot"),
            sandbox::key_of(kit.sandbox(), OPERATOR).expect("a key"),
        );
        Self {
            runtime,
            kit,
            snapshot,
            calls,
            bodies,
            key,
        }
    }

    /// A transaction of `body` that the operator has signed, so that it gets past the precheck.
    pub(crate) fn signed(&self, body: &[u8]) -> Vec<u8> {
        let start = proto::Timestamp {
            seconds: self.kit.context().now().as_second() - 5,
            nanos: 0,
        };
        let stamp = proto::TransactionBody {
            transaction_id: Some(proto::TransactionId {
                account_id: Some(OPERATOR.into()),
                transaction_valid_start: Some(start),
                ..Default::default()
            }),
            node_account_id: Some(hedera_agent_kit::EntityId::from_num(3).into()),
            ..Default::default()
        };
        let body_bytes = [&stamp.encode_to_vec(), body].concat();
        let signature = self
            .runtime
            .block_on(self.key.sign(&body_bytes))
            .expect("a signature");
        let pair = proto::SignaturePair {
            pub_key_prefix: self.key.public_key().as_bytes().to_vec(),
            signature: Some(proto::signature_pair::Signature::EcdsaSecp256k1(signature)),
        };
        let signed = proto::SignedTransaction {
            body_bytes,
            sig_map: Some(proto::SignatureMap {
                sig_pair: vec![pair],
            }),
            ..Default::default()
        };
        proto::Transaction {
            signed_transaction_bytes: signed.encode_to_vec(),
            ..Default::default()
        }
        .encode_to_vec()
    }
}

/// A value for the required parts of `schema` that names things of the scene.
fn plausible(tool: &str, name: &str, schema: &Value) -> Value {
    match (schema["type"].as_str(), name.trim_end_matches('s')) {
        (Some("object"), _) => {
            let required = schema["required"]
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(Value::as_str);
            required
                .map(|name| (name, plausible(tool, name, &schema["properties"][name])))
                .collect()
        }
        (Some("array"), _) => json!([plausible(tool, name, &schema["items"])]),
        (Some("number" | "integer"), _) => json!(1),
        (Some("boolean"), _) => json!(true),
        (_, "tokenId") if tool.contains("non_fungible") || tool.contains("nft") => {
            json!("0.0.1025")
        }
        (_, "tokenId") => json!("0.0.1024"),
        (_, "topicId") => json!("0.0.1026"),
        (_, "scheduleId") => json!("0.0.1027"),
        (_, "contractId") => json!("0.0.1012"),
        (_, "bytecode") => json!("6001600155"),
        (_, "function") => json!("name() returns (string)"),
        (_, name) if name.ends_with("Id") || name.contains("Addre") => json!("0.0.1003"),
        _ => json!("text"),
    }
}
