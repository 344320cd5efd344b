//! `create_erc20_tool`

use alloy_primitives::U256;
use alloy_sol_types::{SolCall, SolValue, sol};
use hak_core::{
    Amount, Context, CoreAction, EntityId, Error, Output, Receipt, Result, ToolSpec, async_trait,
    tool_names,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::creation::{ERC20, Standard};
use crate::plugins::solidity::{ContractTool, evm_address};

sol! {
    function deployToken(string name, string symbol, uint8 decimals, uint256 supply);
}

pub(super) struct CreateErc20;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    /// @manual The token's name.
    #[schemars(length(min = 1, max = 100))]
    token_name: String,
    /// @manual Its ticker symbol.
    #[schemars(length(min = 1, max = 100))]
    token_symbol: String,
    /// Default 18. @manual This is the token's number of decimal places.
    decimals: Option<u8>,
    /// In display units. @manual It must be a whole number of tokens. Default 0.
    initial_supply: Option<Amount>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Normalised {
    token_name: String,
    token_symbol: String,
    decimals: u8,
    initial_supply: Amount,
    factory_id: Option<EntityId>,
}

#[async_trait]
impl ContractTool for CreateErc20 {
    type Params = Params;
    type Normalised = Normalised;

    fn spec(&self, _: &Context) -> ToolSpec {
        let description = "Deploys an ERC-20 token contract. You get its initial supply. No tool mints more later.";
        ToolSpec::transaction(
            tool_names::CREATE_ERC20_TOOL,
            "Create ERC20 Token",
            description,
        )
        .schedulable()
        .additive()
    }

    async fn normalize_params(&self, params: Params, cx: &Context) -> Result<Normalised> {
        let (decimals, initial_supply) = (
            params.decimals.unwrap_or(18),
            params.initial_supply.unwrap_or_default(),
        );
        let unit = U256::from(10).checked_pow(U256::from(decimals));
        let unit = unit
            .ok_or_else(|| Error::invalid_param("decimals", "must be at most 77; 18 is usual"))?;
        if whole(initial_supply)?.checked_mul(unit).is_none() {
            return Err(Error::invalid_param(
                "initialSupply",
                format!(
                    "does not fit in 256 bits with {decimals} decimals; lower initialSupply or decimals"
                ),
            ));
        }
        let Params {
            token_name,
            token_symbol,
            ..
        } = params;
        Ok(Normalised {
            token_name,
            token_symbol,
            decimals,
            initial_supply,
            factory_id: ERC20.factory(cx).await?,
        })
    }

    async fn core_action(&self, params: &Normalised, cx: &Context) -> Result<CoreAction> {
        let (name, symbol) = (params.token_name.clone(), params.token_symbol.clone());
        let (decimals, supply) = (params.decimals, whole(params.initial_supply)?);
        match params.factory_id {
            Some(factory) => Standard::through(
                factory,
                deployTokenCall {
                    name,
                    symbol,
                    decimals,
                    supply,
                }
                .abi_encode(),
            ),
            None => {
                let holder = evm_address(cx, cx.payer()?.into()).await?;
                ERC20
                    .directly(
                        (name, symbol, U256::from(decimals), supply, holder).abi_encode_params(),
                        cx,
                    )
                    .await
            }
        }
    }

    async fn post_process(&self, params: &Normalised, receipt: &Receipt, cx: &Context) -> Output {
        ERC20.created(params.factory_id, receipt, cx).await
    }
}

fn whole(supply: Amount) -> Result<U256> {
    let tokens = supply
        .to_evm_units(0)
        .map_err(|_| Error::invalid_param("initialSupply", "must be a whole number of tokens"))?;
    Ok(U256::from_be_bytes(tokens))
}
