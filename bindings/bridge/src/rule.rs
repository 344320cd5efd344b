//! A hook or policy that is written in the host language.

use std::sync::Arc;

use base64::prelude::*;
use hedera_agent_kit::{
    Action, Finished, Hook, Needs, Policy, PostCoreAction, PostParamsNormalization,
    PostSecondaryAction, PreToolExecution, Result, RuleInfo, Verdict, async_trait,
};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::host::Host;

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct RuleSettings {
    index: usize,
    name: String,
    description: String,
    tools: Vec<String>,
    action: Action,
    complete_effects: bool,
}

pub(crate) struct HostRule(pub(crate) Arc<Host>, pub(crate) RuleSettings);

/// What each stage shows, as a request to the host.
pub(crate) trait Shown {
    fn request(&self, host: &Arc<Host>) -> Value;
}

impl Shown for PreToolExecution<'_> {
    fn request(&self, host: &Arc<Host>) -> Value {
        let (call, dry_run) = (host.call_of(self.context), self.context.is_dry_run());
        json!({ "op": "hear", "stage": 1, "call": call, "method": self.method, "params": self.raw_params, "dryRun": dry_run, "account": self.context.account().ok() })
    }
}

impl Shown for PostParamsNormalization<'_> {
    fn request(&self, host: &Arc<Host>) -> Value {
        with(
            (**self).request(host),
            [
                ("stage", 3.into()),
                ("normalised", self.normalised_params.clone()),
            ],
        )
    }
}

impl Shown for PostCoreAction<'_> {
    fn request(&self, host: &Arc<Host>) -> Value {
        let bodies = self.plan().map(|plan| {
            plan.body_bytes()
                .iter()
                .map(|body| BASE64_STANDARD.encode(body))
                .collect::<Value>()
        });
        let output = match self.core_action_result {
            hedera_agent_kit::CoreAction::Output(output) => {
                json!({ "raw": output.raw(), "humanMessage": output.message() })
            }
            _ => Value::Null,
        };
        with(
            (**self).request(host),
            [
                ("stage", 5.into()),
                ("bodies", bodies.into()),
                ("output", output),
                ("effects", json!(self.effects)),
            ],
        )
    }
}

impl Shown for PostSecondaryAction<'_> {
    fn request(&self, host: &Arc<Host>) -> Value {
        with(
            (**self).request(host),
            [("stage", 7.into()), ("result", json!(self.tool_result))],
        )
    }
}

fn with<const N: usize>(mut request: Value, fields: [(&str, Value); N]) -> Value {
    if let Some(request) = request.as_object_mut() {
        request.extend(fields.map(|(name, value)| (name.to_owned(), value)));
    }
    request
}

impl HostRule {
    fn describe(&self) -> RuleInfo {
        RuleInfo::new(&self.1.name, &self.1.description)
            .for_tools(&self.1.tools)
            .with_action(self.1.action)
    }

    /// The host answers a policy's objection with its message.
    async fn hear(&self, stage: &(impl Shown + Sync)) -> Result<Verdict> {
        let objection: Option<String> = self
            .0
            .ask(with(
                stage.request(&self.0),
                [("rule", self.1.index.into())],
            ))
            .await?;
        Ok(objection.map_or(Verdict::Allow, Verdict::block))
    }
}

#[async_trait]
impl Policy for HostRule {
    fn info(&self) -> RuleInfo {
        self.describe()
    }

    fn needs(&self) -> Needs {
        if self.1.complete_effects {
            Needs::default().complete_effects()
        } else {
            Needs::default()
        }
    }

    async fn should_block_pre_tool_execution(
        &self,
        call: &PreToolExecution<'_>,
    ) -> Result<Verdict> {
        self.hear(call).await
    }

    async fn should_block_post_params_normalization(
        &self,
        call: &PostParamsNormalization<'_>,
    ) -> Result<Verdict> {
        self.hear(call).await
    }

    async fn should_block_post_core_action(&self, call: &PostCoreAction<'_>) -> Result<Verdict> {
        self.hear(call).await
    }

    async fn should_block_post_secondary_action(
        &self,
        call: &PostSecondaryAction<'_>,
    ) -> Result<Verdict> {
        self.hear(call).await
    }
}

#[async_trait]
impl Hook for HostRule {
    fn info(&self) -> RuleInfo {
        self.describe()
    }

    async fn pre_tool_execution_hook(&self, call: &PreToolExecution<'_>) -> Result<()> {
        self.hear(call).await.map(drop)
    }

    async fn post_params_normalization_hook(
        &self,
        call: &PostParamsNormalization<'_>,
    ) -> Result<()> {
        self.hear(call).await.map(drop)
    }

    async fn post_core_action_hook(&self, call: &PostCoreAction<'_>) -> Result<()> {
        self.hear(call).await.map(drop)
    }

    async fn post_tool_execution_hook(&self, call: &PostSecondaryAction<'_>) -> Result<()> {
        self.hear(call).await.map(drop)
    }

    async fn on_finish(&self, call: &Finished<'_>) -> Result<()> {
        let request = json!({
            "op": "finish",
            "rule": self.1.index,
            "call": self.0.call_of(call.context),
            "method": call.method,
            "params": call.raw_params,
            "effects": call.effects,
            "result": call.result,
            "outcome": call.outcome,
        });
        self.0.ask::<Value>(request).await.map(drop)
    }
}
