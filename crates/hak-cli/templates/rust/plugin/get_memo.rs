//! A query tool. It reads the mirror node, and stage 6 is skipped.

use hedera_agent_kit::{
    Address, Context, CoreAction, EntityId, Error, Output, Result, Tool, ToolSpec, async_trait,
    codes,
};
use schemars::JsonSchema;
use serde::Deserialize;

/// The name that a model calls.
pub const GET_MEMO_TOOL: &str = "get_memo_tool";

pub struct GetMemoTool;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Params {
    /// Default: the user's account.
    account_id: Option<Address>,
}

#[derive(Deserialize)]
struct Account {
    memo: String,
}

#[async_trait]
impl Tool for GetMemoTool {
    type Params = Params;
    type Normalised = EntityId;

    fn spec(&self, _: &Context) -> ToolSpec {
        ToolSpec::query(GET_MEMO_TOOL, "Get memo", "Reads an account's memo.")
    }

    async fn normalize_params(&self, params: Params, cx: &Context) -> Result<EntityId> {
        cx.account_or_default(params.account_id).await
    }

    async fn core_action(&self, id: &EntityId, cx: &Context) -> Result<CoreAction> {
        let account = cx.mirror().get(&format!("/api/v1/accounts/{id}")).await?;
        let Some(Account { memo }) = account else {
            return Err(Error::new(codes::NOT_FOUND, format!("{id} does not exist")));
        };
        let message = format!("The memo of {id}, in its owner's words, is {memo:?}.");
        Ok(Output::new(message).with("memo", memo).into())
    }
}
