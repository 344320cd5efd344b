//! `mint_erc721_tool`

use alloy_primitives::U256;
use alloy_sol_types::SolEvent;
use hak_core::{
    Address, Context, CoreAction, Output, Receipt, Result, ToolSpec, async_trait, tool_names,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::plugins::reading::items;
use crate::plugins::solidity::erc::Erc721;
use crate::plugins::solidity::outcome::Execution;
use crate::plugins::solidity::{Contract, ContractTool, evm_address, or_own, to_hex};

pub(super) struct MintErc721;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    /// @manual The collection's contract id or EVM address.
    contract_id: Address,
    /// @manual Account id or EVM address to own it. Default: yours.
    to_address: Option<Address>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Normalised {
    #[serde(flatten)]
    contract: Contract,
    to_address: Address,
}

#[async_trait]
impl ContractTool for MintErc721 {
    type Params = Params;
    type Normalised = Normalised;

    fn spec(&self, _: &Context) -> ToolSpec {
        let description =
            "Mints the next NFT of an ERC-721 contract that you own, and gives its number.";
        ToolSpec::transaction(tool_names::MINT_ERC721_TOOL, "Mint ERC721", description)
            .schedulable()
    }

    async fn normalize_params(&self, params: Params, cx: &Context) -> Result<Normalised> {
        let contract = Contract::deployed(cx, params.contract_id).await?;
        let to_address = or_own(cx, params.to_address)?;
        contract
            .check_recipient("toAddress", to_address, None, cx)
            .await?;
        Ok(Normalised {
            contract,
            to_address,
        })
    }

    async fn core_action(&self, params: &Normalised, cx: &Context) -> Result<CoreAction> {
        let to = evm_address(cx, params.to_address).await?;
        params.contract.send(Erc721::safeMintCall { to })
    }

    async fn post_process(&self, params: &Normalised, receipt: &Receipt, cx: &Context) -> Output {
        let id = Execution::of(cx, receipt.transaction_id)
            .await
            .as_ref()
            .and_then(minted_id)
            .map(|id| id.to_string());
        let which = id
            .as_ref()
            .map_or("an NFT, whose number is not known yet,".to_owned(), |id| {
                format!("NFT #{id}")
            });
        Output::new(format!(
            "Minted {which} of {} for {}.",
            params.contract.id, params.to_address
        ))
        .with("erc721TokenId", id)
    }
}

/// From the event, which the standard requires; a return value it does not.
fn minted_id(execution: &Execution) -> Option<U256> {
    let transfer = to_hex(Erc721::Transfer::SIGNATURE_HASH);
    let log = items(&execution.0["logs"])
        .iter()
        .find(|log| log["topics"][0] == transfer)?;
    log["topics"][3].as_str()?.parse().ok()
}
