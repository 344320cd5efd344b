//! A transaction tool. It only builds: the kit judges, signs and sends.

use hedera_agent_kit::{
    Address, Amount, Context, CoreAction, EntityId, Output, Plan, Receipt, Result, Tool, ToolSpec,
    async_trait,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The name that a model calls.
pub const SEND_TIP_TOOL: &str = "send_tip_tool";

pub struct SendTipTool;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Params {
    /// Who gets the tip.
    account_id: Address,
    /// HBAR, at most 10. Default: 1.
    #[schemars(range(max = 10))]
    amount: Option<Amount>,
}

#[derive(Deserialize, Serialize)]
pub struct Tip {
    from: EntityId,
    to: EntityId,
    amount: Amount,
}

#[async_trait]
impl Tool for SendTipTool {
    type Params = Params;
    type Normalised = Tip;

    fn spec(&self, _: &Context) -> ToolSpec {
        ToolSpec::transaction(SEND_TIP_TOOL, "Send tip", "Sends a small tip in HBAR.").schedulable()
    }

    async fn normalize_params(&self, params: Params, cx: &Context) -> Result<Tip> {
        Ok(Tip {
            from: cx.account()?,
            to: cx.existing_account(params.account_id).await?,
            amount: params.amount.unwrap_or(1.into()),
        })
    }

    async fn core_action(&self, tip: &Tip, _: &Context) -> Result<CoreAction> {
        // For any other transaction, give its message from `hedera_agent_kit::proto`.
        CoreAction::transaction(Plan::hbar_transfer(tip.from, tip.to, tip.amount)?)
    }

    async fn post_process(&self, tip: &Tip, _: &Receipt, _: &Context) -> Output {
        Output::new(format!("Tipped {} {} HBAR.", tip.to, tip.amount))
    }
}
