//! `get_call_status_tool`

use hak_core::{Context, CoreAction, Result, Tool, ToolSpec, async_trait, tool_names};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub(super) struct GetCallStatus;

#[derive(Serialize, Deserialize, JsonSchema)]
pub(super) struct Params {
    /// The call's approvalId, journalId, transactionId or idempotencyKey.
    #[schemars(length(min = 1, max = 256))]
    id: String,
}

#[async_trait]
impl Tool for GetCallStatus {
    type Params = Params;
    type Normalised = Params;

    fn spec(&self, _: &Context) -> ToolSpec {
        let description = "Gets the outcome of your earlier call that ended PENDING_APPROVAL, UNKNOWN or PARTIAL. Use it instead of repeating the call. Only a human can approve.";
        ToolSpec::query(
            tool_names::GET_CALL_STATUS_TOOL,
            "Get Call Status",
            description,
        )
    }

    async fn normalize_params(&self, params: Params, _: &Context) -> Result<Params> {
        Ok(params)
    }

    async fn core_action(&self, params: &Params, cx: &Context) -> Result<CoreAction> {
        Ok(cx.guard()?.status_of(params.id.trim()).await?.into())
    }
}
