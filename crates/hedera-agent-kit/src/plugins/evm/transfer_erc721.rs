//! `transfer_erc721_tool`

use hak_core::{
    Address, Amount, Context, CoreAction, Output, Receipt, Result, ToolSpec, async_trait,
    tool_names,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::plugins::solidity::erc::{self, Erc721};
use crate::plugins::solidity::{Contract, ContractTool, evm_address, or_own};

pub(super) struct TransferErc721;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    /// @manual The collection's contract id or EVM address.
    contract_id: Address,
    /// @manual Its owner, who must have approved you. Default: you.
    from_address: Option<Address>,
    /// @manual Account id or EVM address to receive it.
    to_address: Address,
    /// The NFT's number. @manual Each collection numbers its own NFTs.
    token_id: Amount,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Normalised {
    #[serde(flatten)]
    contract: Contract,
    from_address: Address,
    to_address: Address,
    token_id: Amount,
    /// Always one, for policies that read every transfer's total.
    amount: Amount,
}

#[async_trait]
impl ContractTool for TransferErc721 {
    type Params = Params;
    type Normalised = Normalised;

    fn spec(&self, _: &Context) -> ToolSpec {
        ToolSpec::transaction(
            tool_names::TRANSFER_ERC721_TOOL,
            "Transfer ERC721",
            "Sends one ERC-721 NFT.",
        )
        .schedulable()
    }

    async fn normalize_params(&self, params: Params, cx: &Context) -> Result<Normalised> {
        let contract = Contract::deployed(cx, params.contract_id)
            .await?
            .refuse_if_fungible(cx)
            .await?;
        let from_address = or_own(cx, params.from_address)?;
        contract
            .check_recipient("toAddress", params.to_address, Some(from_address), cx)
            .await?;
        Ok(Normalised {
            contract,
            from_address,
            to_address: params.to_address,
            token_id: params.token_id,
            amount: 1.into(),
        })
    }

    async fn core_action(&self, params: &Normalised, cx: &Context) -> Result<CoreAction> {
        let id = erc::nft_id(params.token_id)?;
        let (from, to) = (
            evm_address(cx, params.from_address).await?,
            evm_address(cx, params.to_address).await?,
        );
        params
            .contract
            .send(Erc721::transferFromCall { from, to, id })
    }

    async fn post_process(&self, params: &Normalised, _: &Receipt, _: &Context) -> Output {
        let Normalised {
            contract,
            from_address,
            to_address,
            token_id,
            ..
        } = params;
        Output::new(format!(
            "Sent NFT #{token_id} of {} from {from_address} to {to_address}.",
            contract.id
        ))
    }
}
