//! `preview_call_tool`

use hak_core::{
    Context, CoreAction, Error, Output, Result, Tool, ToolSpec, async_trait, tool_names,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::plugins::solidity::abi::JsonText;

pub(super) struct PreviewCall;

#[derive(Serialize, Deserialize, JsonSchema)]
pub(super) struct Params {
    /// The tool that you mean to call.
    tool: String,
    /// Its parameters, as a JSON object.
    params: Option<JsonText>,
}

#[async_trait]
impl Tool for PreviewCall {
    type Params = Params;
    type Normalised = Params;

    fn spec(&self, _: &Context) -> ToolSpec {
        let description = "Shows what a call would give away and cost, and whether your limits allow it, block it or ask a human. Nothing is signed or counted.";
        ToolSpec::query(tool_names::PREVIEW_CALL_TOOL, "Preview Call", description)
    }

    async fn normalize_params(&self, params: Params, _: &Context) -> Result<Params> {
        Ok(params)
    }

    async fn core_action(&self, params: &Params, cx: &Context) -> Result<CoreAction> {
        let (tool, json) = (
            params.tool.trim(),
            params.params.as_ref().map_or("{}", |json| &json.0),
        );
        if tool.trim_end_matches("_tool") == tool_names::PREVIEW_CALL_TOOL.trim_end_matches("_tool")
        {
            return Err(Error::invalid_param(
                "tool",
                "name the tool that you mean to call, not this one",
            ));
        }
        let preview = cx.guard()?.preview(tool, json).await;
        // The preview itself succeeds whatever it finds, so the call's own status is kept apart.
        let decision = preview.raw().get("decision").cloned();
        Ok(Output::new(preview.human_message())
            .with("decision", decision)
            .with("preview", preview.raw().clone())
            .into())
    }
}
