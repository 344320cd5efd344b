//! `get_hbar_balance_query_tool`

use hak_core::{
    Address, Amount, Context, CoreAction, EntityId, Output, Result, Tool, ToolSpec, async_trait,
    tool_names,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::plugins::reading::{self, integer, lacks};

pub(super) struct GetHbarBalance;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    /// Default: yours. @manual Give an account id or EVM address.
    account_id: Option<Address>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Normalised {
    account_id: EntityId,
}

#[async_trait]
impl Tool for GetHbarBalance {
    type Params = Params;
    type Normalised = Normalised;

    fn spec(&self, _: &Context) -> ToolSpec {
        ToolSpec::query(
            tool_names::GET_HBAR_BALANCE_QUERY_TOOL,
            "Get HBAR Balance",
            "Gets an account's balance, in HBAR.",
        )
    }

    async fn normalize_params(&self, params: Params, cx: &Context) -> Result<Normalised> {
        Ok(Normalised {
            account_id: cx.account_or_default(params.account_id).await?,
        })
    }

    async fn core_action(
        &self,
        &Normalised { account_id }: &Normalised,
        cx: &Context,
    ) -> Result<CoreAction> {
        let account = reading::account(cx, account_id).await?;
        let balance = Amount::from_tinybars(
            integer(&account["balance"]["balance"]).ok_or_else(|| lacks("balance"))?,
        );
        let deleted = if account["deleted"] == true {
            " It has been deleted."
        } else {
            ""
        };
        let output = Output::new(format!(
            "Account {account_id} has a balance of {balance} HBAR.{deleted}"
        ));
        Ok(output
            .with("accountId", account_id)
            .with("hbarBalance", balance)
            .into())
    }
}
