//! A tool that is written in the host language. Its code runs until it hands over a transaction, and
//! goes on when the Gate has dealt with that.

use std::sync::Arc;

use hedera_agent_kit::{
    Cleared, Context, CoreAction, Error, Gate, Handled, Output, Plan, PostCoreAction,
    PostParamsNormalization, PostSecondaryAction, PreToolExecution, Result, Tool, ToolSpec,
    async_trait,
};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::host::{Host, from_base64};
use crate::rule::Shown;

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ToolSettings {
    method: String,
    name: String,
    description: String,
    schema: Value,
    is_query: bool,
}

#[derive(Clone)]
pub(crate) struct HostTool(pub(crate) Arc<Host>, pub(crate) ToolSettings);

/// Where the tool's code has stopped.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
enum Pause {
    /// `is_judged` if it is the one that stage 4 gave.
    Transaction { bytes: String, is_judged: bool },
    Done {
        raw: Map<String, Value>,
        message: String,
        beside: Map<String, Value>,
    },
}

impl HostTool {
    fn request(&self, op: &str, params: &Value, cx: &Context) -> Value {
        json!({ "op": op, "call": self.0.call_of(cx), "method": self.1.method, "params": params, "account": cx.account().ok() })
    }

    async fn hear(&self, stage: &(impl Shown + Sync)) -> Result<()> {
        self.0.ask::<Value>(stage.request(&self.0)).await.map(drop)
    }
}

pub(crate) fn output(
    raw: Map<String, Value>,
    message: String,
    beside: Map<String, Value>,
) -> Output {
    let output = raw
        .into_iter()
        .fold(Output::new(message), |output, (key, value)| {
            output.with(&key, value)
        });
    beside.into_iter().fold(output, |output, (key, value)| {
        output.with_top_level(&key, value)
    })
}

#[async_trait]
impl Tool for HostTool {
    type Params = Value;
    /// The parameters as they came. What the host makes of them holds live objects, so it stays
    /// there, and is made again if another process finishes the call.
    type Normalised = Value;

    fn spec(&self, _: &Context) -> ToolSpec {
        let ToolSettings {
            method,
            name,
            description,
            schema,
            is_query,
        } = self.1.clone();
        let spec = if is_query {
            ToolSpec::query(method, name, description)
        } else {
            ToolSpec::transaction(method, name, description)
        };
        spec.with_schema(schema)
    }

    async fn normalize_params(&self, params: Value, cx: &Context) -> Result<Value> {
        self.0
            .ask::<Value>(self.request("normalise", &params, cx))
            .await?;
        Ok(params)
    }

    async fn core_action(&self, params: &Value, cx: &Context) -> Result<CoreAction> {
        Ok(match self.0.ask(self.request("build", params, cx)).await? {
            Pause::Transaction { bytes, .. } => {
                CoreAction::Plan(Plan::from_bytes(&from_base64(&bytes)?)?)
            }
            Pause::Done {
                raw,
                message,
                beside,
            } => output(raw, message, beside).into(),
        })
    }

    async fn secondary_action(
        &self,
        params: &Value,
        cleared: Cleared,
        gate: &Gate,
        cx: &Context,
    ) -> Result<Output> {
        let mut request = self.request("submit", params, cx);
        let mut first = Some(cleared);
        loop {
            let cleared = match self.0.ask(request).await? {
                Pause::Done {
                    raw,
                    message,
                    beside,
                } => return Ok(output(raw, message, beside)),
                Pause::Transaction { bytes, is_judged } => match first.take().filter(|_| is_judged)
                {
                    Some(cleared) => cleared,
                    None => gate.clear(Plan::from_bytes(&from_base64(&bytes)?)?).await?,
                },
            };
            let receipt = match gate.handle_transaction(cleared).await? {
                Handled::Executed(receipt) | Handled::Scheduled(receipt) => Some(receipt),
                Handled::Returned => None,
                _ => {
                    return Err(Error::msg(
                        "the transaction was handled in a way that this package does not know",
                    ));
                }
            };
            request = json!({ "op": "handled", "call": self.0.call_of(cx), "method": self.1.method, "params": params, "receipt": receipt });
        }
    }

    async fn pre_tool_execution_hook(&self, call: &PreToolExecution<'_>) -> Result<()> {
        self.hear(call).await
    }

    async fn post_params_normalization_hook(
        &self,
        call: &PostParamsNormalization<'_>,
    ) -> Result<()> {
        self.hear(call).await
    }

    async fn post_core_action_hook(&self, call: &PostCoreAction<'_>) -> Result<()> {
        self.hear(call).await
    }

    async fn post_tool_execution_hook(&self, call: &PostSecondaryAction<'_>) -> Result<()> {
        self.hear(call).await
    }
}
