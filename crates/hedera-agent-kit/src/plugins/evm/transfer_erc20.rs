//! `transfer_erc20_tool`

use hak_core::{
    Address, Amount, Context, CoreAction, Error, Output, Receipt, Result, ToolSpec, async_trait,
    tool_names,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::plugins::solidity::erc::{self, Erc20};
use crate::plugins::solidity::{Contract, ContractTool, evm_address};

pub(super) struct TransferErc20;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    /// @manual The token's contract id or EVM address.
    contract_id: Address,
    /// @manual Account id or EVM address to pay.
    recipient_address: Address,
    /// In display units. @manual Do not give base units.
    amount: Amount,
    /// The amount is in base units, as in the official Python kit.
    #[serde(default)]
    #[schemars(extend("x-unlisted" = true))]
    in_base_units: Option<bool>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Normalised {
    #[serde(flatten)]
    contract: Contract,
    recipient_address: Address,
    amount: Amount,
}

#[async_trait]
impl ContractTool for TransferErc20 {
    type Params = Params;
    type Normalised = Normalised;

    fn spec(&self, _: &Context) -> ToolSpec {
        ToolSpec::transaction(
            tool_names::TRANSFER_ERC20_TOOL,
            "Transfer ERC20",
            "Sends ERC-20 tokens from your account.",
        )
        .schedulable()
    }

    async fn normalize_params(&self, params: Params, cx: &Context) -> Result<Normalised> {
        let Params {
            contract_id,
            recipient_address,
            amount,
            in_base_units,
        } = params;
        if amount.is_zero() {
            return Err(Error::invalid_param("amount", "must be more than 0"));
        }
        let contract = Contract::deployed(cx, contract_id).await?;
        contract
            .check_other("recipientAddress", recipient_address, cx)
            .await?;
        let amount = match in_base_units {
            Some(true) => {
                let units = amount.to_wide_units(0);
                let units = units.map_err(|error| error.for_param("amount"))?;
                Amount::from_units(units, contract.decimals(cx).await?)
            }
            _ => amount,
        };
        Ok(Normalised {
            contract,
            recipient_address,
            amount,
        })
    }

    async fn core_action(&self, params: &Normalised, cx: &Context) -> Result<CoreAction> {
        let units = params.contract.base_units(cx, params.amount).await?;
        let to = evm_address(cx, params.recipient_address).await?;
        params.contract.send(Erc20::transferCall { to, units })
    }

    async fn post_process(&self, params: &Normalised, receipt: &Receipt, cx: &Context) -> Output {
        let Normalised {
            contract,
            recipient_address,
            amount,
        } = params;
        let done = format!(
            "Sent {amount} of ERC-20 token {} to {recipient_address}.",
            contract.id
        );
        erc::unless_declined(done, receipt, cx).await
    }
}
