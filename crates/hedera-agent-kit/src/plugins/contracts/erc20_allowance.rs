//! `get_erc20_allowance_query_tool`

use alloy_primitives::U256;
use hak_core::{
    Address, Context, CoreAction, Output, Result, Tool, ToolSpec, async_trait, tool_names,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::plugins::solidity::erc::{self, Erc20};
use crate::plugins::solidity::{Contract, evm_address, or_own};

pub(super) struct GetErc20Allowance;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    /// The token's contract id or EVM address.
    contract_id: Address,
    /// The spender's id or EVM address.
    spender_address: Address,
    /// The owner's id or EVM address. Default: yours.
    owner_address: Option<Address>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Normalised {
    #[serde(flatten)]
    contract: Contract,
    spender_address: Address,
    owner_address: Address,
}

#[async_trait]
impl Tool for GetErc20Allowance {
    type Params = Params;
    type Normalised = Normalised;

    fn spec(&self, _: &Context) -> ToolSpec {
        let description =
            "Gets how much of an owner's ERC-20 tokens a spender may still take, in display units.";
        ToolSpec::query(
            tool_names::GET_ERC20_ALLOWANCE_QUERY_TOOL,
            "Get ERC20 Allowance",
            description,
        )
    }

    async fn normalize_params(&self, params: Params, cx: &Context) -> Result<Normalised> {
        Ok(Normalised {
            contract: Contract::deployed(cx, params.contract_id).await?,
            spender_address: params.spender_address,
            owner_address: or_own(cx, params.owner_address)?,
        })
    }

    async fn core_action(&self, params: &Normalised, cx: &Context) -> Result<CoreAction> {
        let &Normalised {
            contract,
            spender_address,
            owner_address,
        } = params;
        let decimals = contract.decimals(cx).await?;
        let (owner, spender) = (
            evm_address(cx, owner_address).await?,
            evm_address(cx, spender_address).await?,
        );
        let units = contract
            .ask(cx, Erc20::allowanceCall { owner, spender })
            .await?;
        let allowance = erc::display(units, decimals);
        let shown = if units == U256::MAX {
            "any amount"
        } else {
            &allowance
        };
        let output = Output::new(format!(
            "{spender_address} may take {shown} of ERC-20 token {} from {owner_address}.",
            contract.id
        ));
        let output = output
            .with("contractId", contract.id)
            .with("allowance", allowance);
        Ok(output
            .with("baseUnits", units.to_string())
            .with("decimals", decimals)
            .into())
    }
}
