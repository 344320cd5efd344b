//! `reject_tools` knows what each built-in tool sends.

use std::sync::Arc;

use hedera_agent_kit::proto;
use hedera_agent_kit::{
    Policy, PostCoreAction, Result, RuleInfo, ToolKind, Verdict, async_trait, tool_names,
};
use parking_lot::Mutex;
use prost::Message;
use rand::SeedableRng;
use rand::rngs::StdRng;
use serde_json::json;

use super::calls;
use super::scene::Scene;
use crate::defaults::stranger::batch;
use crate::policies::world::{RAW, preview, raw};

#[derive(Default)]
struct FirstBody(Mutex<Option<Vec<u8>>>);

#[async_trait]
impl Policy for FirstBody {
    fn info(&self) -> RuleInfo {
        RuleInfo::new("witness", "Allows everything.")
    }

    async fn should_block_post_core_action(&self, call: &PostCoreAction<'_>) -> Result<Verdict> {
        *self.0.lock() = call.plan().map(|plan| plan.body_bytes().remove(0));
        Ok(Verdict::Allow)
    }
}

#[tokio::test]
async fn what_a_tool_sends_is_refused_in_a_batch_unless_that_tool_is_left() {
    let (scene, mut rng) = (Scene::new().await, StdRng::seed_from_u64(0));
    let witness = Arc::new(FirstBody::default());
    let builder = scene.world.builder(&json!([]));
    let kit = builder
        .policy(witness.clone() as Arc<dyn Policy>)
        .build()
        .unwrap();
    let rejecting_all_but = |kept: &str| {
        let tools: Vec<_> = tool_names::ALL.iter().filter(|it| **it != kept).collect();
        scene
            .world
            .kit(json!({ "type": "reject_tools", "tools": tools }))
    };
    let none = rejecting_all_but("");
    for tool in kit
        .tools()
        .filter(|it| it.spec.kind == ToolKind::Transaction && it.spec.method != RAW)
        .filter(|it| !matches!(&*it.plugin, "x402-plugin" | "swaps-plugin"))
    {
        let method = tool.spec.method.as_str();
        let (alone, mut tried) = (rejecting_all_but(method), 0);
        for attempt in 0..40 {
            if attempt >= 6 && tried > 0 {
                break;
            }
            let mut params = calls::params(tool, &scene, &mut rng).await;
            params.as_object_mut().unwrap().remove("schedulingParams");
            preview(&kit, method, params).await;
            let Some(body) = witness.0.lock().take() else {
                continue;
            };
            let data = proto::TransactionBody::decode(&*body)
                .unwrap()
                .data
                .unwrap();
            // A signature stands for what its schedule holds, which other tools send.
            if !matches!(data, proto::transaction_body::Data::ScheduleSign(_)) {
                assert_eq!(
                    preview(&alone, RAW, raw(batch(data.clone()))).await["decision"],
                    "allow",
                    "{method}"
                );
            }
            assert_eq!(
                preview(&none, RAW, raw(batch(data))).await["decision"],
                "block",
                "{method}"
            );
            tried += 1;
        }
        assert!(tried > 0, "{method}");
    }
}
