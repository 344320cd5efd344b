//! `get_erc721_balance_query_tool`

use hak_core::{
    Address, Context, CoreAction, Output, Result, Tool, ToolSpec, async_trait, tool_names,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::plugins::solidity::erc::Erc721;
use crate::plugins::solidity::{Contract, evm_address, or_own};

pub(super) struct GetErc721Balance;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    /// The collection's contract id or EVM address.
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
impl Tool for GetErc721Balance {
    type Params = Params;
    type Normalised = Normalised;

    fn spec(&self, _: &Context) -> ToolSpec {
        let description = "Counts the NFTs that an account holds in an ERC-721 contract.";
        ToolSpec::query(
            tool_names::GET_ERC721_BALANCE_QUERY_TOOL,
            "Get ERC721 Balance",
            description,
        )
    }

    async fn normalize_params(&self, params: Params, cx: &Context) -> Result<Normalised> {
        Ok(Normalised {
            contract: Contract::deployed(cx, params.contract_id)
                .await?
                .refuse_if_fungible(cx)
                .await?,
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
        let balance = contract
            .ask(cx, Erc721::balanceOfCall { owner })
            .await?
            .to_string();
        let output = Output::new(format!(
            "{account_id} holds {balance} of the NFTs of {}.",
            contract.id
        ));
        Ok(output
            .with("contractId", contract.id)
            .with("accountId", account_id)
            .with("balance", balance)
            .into())
    }
}
