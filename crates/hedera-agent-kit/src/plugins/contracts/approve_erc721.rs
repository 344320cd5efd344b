//! `approve_erc721_tool`

use alloy_primitives::Address as EvmAddress;
use hak_core::{
    Address, Amount, Context, CoreAction, Error, Output, Receipt, Result, ToolSpec, async_trait,
    tool_names,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::plugins::solidity::erc::{self, Erc721};
use crate::plugins::solidity::{Contract, ContractTool, evm_address};

pub(super) struct ApproveErc721;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    /// The collection's contract id or EVM address.
    contract_id: Address,
    /// Id or EVM address of the account or contract that may take it.
    spender_address: Address,
    /// The NFT's number. Give this or allTokens.
    token_id: Option<Amount>,
    /// True covers every NFT that you hold in it, now or later.
    all_tokens: Option<bool>,
    /// True takes the approval back.
    revoke: Option<bool>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Normalised {
    #[serde(flatten)]
    contract: Contract,
    spender_address: Address,
    /// `None` is every NFT.
    token_id: Option<Amount>,
    revoke: bool,
}

#[async_trait]
impl ContractTool for ApproveErc721 {
    type Params = Params;
    type Normalised = Normalised;

    fn spec(&self, _: &Context) -> ToolSpec {
        let description = "Lets another account take one or all of your NFTs in an ERC-721 contract, or revokes that. An NFT has one approved account at a time.";
        ToolSpec::transaction(
            tool_names::APPROVE_ERC721_TOOL,
            "Approve ERC721",
            description,
        )
        .schedulable()
    }

    async fn normalize_params(&self, params: Params, cx: &Context) -> Result<Normalised> {
        if params.token_id.is_some() == params.all_tokens.unwrap_or(false) {
            return Err(Error::invalid_param(
                "tokenId",
                "give either tokenId or allTokens: true",
            ));
        }
        let contract = Contract::deployed(cx, params.contract_id)
            .await?
            .refuse_if_fungible(cx)
            .await?;
        let (spender_address, revoke) = (params.spender_address, params.revoke.unwrap_or(false));
        if !revoke {
            contract
                .check_other("spenderAddress", spender_address, cx)
                .await?;
        }
        Ok(Normalised {
            contract,
            spender_address,
            token_id: params.token_id,
            revoke,
        })
    }

    async fn core_action(&self, params: &Normalised, cx: &Context) -> Result<CoreAction> {
        let contract = params.contract;
        let spender = evm_address(cx, params.spender_address).await?;
        match params.token_id.map(erc::nft_id).transpose()? {
            Some(id) if params.revoke => {
                // The standard can only clear whichever approval there is.
                if contract.ask(cx, Erc721::getApprovedCall { id }).await? != spender {
                    let problem = format!(
                        "{} is not the account approved for NFT #{id}; get_erc721_owner_query_tool shows the approved account",
                        params.spender_address
                    );
                    return Err(Error::invalid_param("spenderAddress", problem));
                }
                let spender = EvmAddress::ZERO;
                contract.send(Erc721::approveCall { spender, id })
            }
            Some(id) => contract.send(Erc721::approveCall { spender, id }),
            None => contract.send(Erc721::setApprovalForAllCall {
                operator: spender,
                approved: !params.revoke,
            }),
        }
    }

    async fn post_process(&self, params: &Normalised, _: &Receipt, _: &Context) -> Output {
        let (spender, collection) = (params.spender_address, params.contract.id);
        Output::new(match (params.token_id, params.revoke) {
            (Some(id), true) => format!(
                "Cleared the approval for NFT #{id} of {collection}. Any approval for all your NFTs still stands."
            ),
            (Some(id), false) => format!("{spender} may now take NFT #{id} of {collection}."),
            (None, true) => {
                format!("Revoked the approval of {spender} for all your NFTs of {collection}.")
            }
            (None, false) => format!("{spender} may now take any of your NFTs of {collection}."),
        })
    }
}
