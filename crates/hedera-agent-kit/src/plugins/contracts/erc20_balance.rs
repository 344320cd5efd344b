//! `get_erc20_balance_query_tool`

use hak_core::{
    Address, Context, CoreAction, Output, Result, Tool, ToolSpec, async_trait, tool_names,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::plugins::solidity::erc::{self, Erc20};
use crate::plugins::solidity::{Contract, evm_address, or_own};

pub(super) struct GetErc20Balance;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    /// The token's contract id or EVM address.
    contract_id: Address,
    /// The holder's id or EVM address. Default: yours.
    account_id: Option<Address>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Normalised {
    #[serde(flatten)]
    contract: Contract,
    account_id: Address,
}

#[async_trait]
impl Tool for GetErc20Balance {
    type Params = Params;
    type Normalised = Normalised;

    fn spec(&self, _: &Context) -> ToolSpec {
        let description = "Gets an account's balance of an ERC-20 token, in display units.";
        ToolSpec::query(
            tool_names::GET_ERC20_BALANCE_QUERY_TOOL,
            "Get ERC20 Balance",
            description,
        )
    }

    async fn normalize_params(&self, params: Params, cx: &Context) -> Result<Normalised> {
        Ok(Normalised {
            contract: Contract::deployed(cx, params.contract_id).await?,
            account_id: or_own(cx, params.account_id)?,
        })
    }

    async fn core_action(
        &self,
        &Normalised {
            contract,
            account_id,
        }: &Normalised,
        cx: &Context,
    ) -> Result<CoreAction> {
        let owner = evm_address(cx, account_id).await?;
        let decimals = contract.decimals(cx).await?;
        let units = contract.ask(cx, Erc20::balanceOfCall { owner }).await?;
        let balance = erc::display(units, decimals);
        let output = Output::new(format!(
            "{account_id} holds {balance} of ERC-20 token {}.",
            contract.id
        ));
        let output = output
            .with("contractId", contract.id)
            .with("accountId", account_id)
            .with("balance", balance);
        Ok(output
            .with("baseUnits", units.to_string())
            .with("decimals", decimals)
            .into())
    }
}
