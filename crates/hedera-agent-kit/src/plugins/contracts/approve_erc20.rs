//! `approve_erc20_tool`

use hak_core::{
    Address, Amount, Context, CoreAction, Output, Receipt, Result, ToolSpec, async_trait,
    tool_names,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::plugins::solidity::erc::{self, Erc20};
use crate::plugins::solidity::{Contract, ContractTool, evm_address};

pub(super) struct ApproveErc20;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    /// The token's contract id or EVM address.
    contract_id: Address,
    /// Id or EVM address of the account or contract that may spend.
    spender_address: Address,
    /// In display units. 0 revokes.
    amount: Amount,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Normalised {
    #[serde(flatten)]
    contract: Contract,
    spender_address: Address,
    amount: Amount,
}

#[async_trait]
impl ContractTool for ApproveErc20 {
    type Params = Params;
    type Normalised = Normalised;

    fn spec(&self, _: &Context) -> ToolSpec {
        let description = "Lets another account take your ERC-20 tokens up to an amount. It replaces any earlier allowance.";
        ToolSpec::transaction(tool_names::APPROVE_ERC20_TOOL, "Approve ERC20", description)
            .schedulable()
    }

    async fn normalize_params(&self, params: Params, cx: &Context) -> Result<Normalised> {
        let Params {
            contract_id,
            spender_address,
            amount,
        } = params;
        let contract = Contract::deployed(cx, contract_id).await?;
        if !amount.is_zero() {
            contract
                .check_other("spenderAddress", spender_address, cx)
                .await?;
        }
        Ok(Normalised {
            contract,
            spender_address,
            amount,
        })
    }

    async fn core_action(&self, params: &Normalised, cx: &Context) -> Result<CoreAction> {
        let units = params.contract.base_units(cx, params.amount).await?;
        let spender = evm_address(cx, params.spender_address).await?;
        params.contract.send(Erc20::approveCall { spender, units })
    }

    async fn post_process(&self, params: &Normalised, receipt: &Receipt, cx: &Context) -> Output {
        let Normalised {
            contract,
            spender_address,
            amount,
        } = params;
        let done = format!(
            "{spender_address} may now take {amount} of ERC-20 token {}.",
            contract.id
        );
        erc::unless_declined(done, receipt, cx).await
    }
}
