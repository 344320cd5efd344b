//! `get_erc721_owner_query_tool`

use hak_core::{
    Address, Amount, Context, CoreAction, Output, Result, Tool, ToolSpec, async_trait, tool_names,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::plugins::reading::size::unless_full;
use crate::plugins::reading::words::{quoted, untrusted};
use crate::plugins::solidity::erc::{self, Erc721};
use crate::plugins::solidity::{Contract, to_hex};

pub(super) struct GetErc721Owner;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    /// The collection's contract id or EVM address.
    contract_id: Address,
    /// The NFT's number in the collection.
    token_id: Amount,
    /// True returns all of a long answer.
    full: Option<bool>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Normalised {
    #[serde(flatten)]
    contract: Contract,
    token_id: Amount,
    full: Option<bool>,
}

#[async_trait]
impl Tool for GetErc721Owner {
    type Params = Params;
    type Normalised = Normalised;

    fn spec(&self, _: &Context) -> ToolSpec {
        let description =
            "Gets an ERC-721 NFT's owner, the account approved to take it, and its URI.";
        ToolSpec::query(
            tool_names::GET_ERC721_OWNER_QUERY_TOOL,
            "Get ERC721 Owner",
            description,
        )
    }

    async fn normalize_params(&self, params: Params, cx: &Context) -> Result<Normalised> {
        Ok(Normalised {
            contract: Contract::deployed(cx, params.contract_id).await?,
            token_id: params.token_id,
            full: params.full,
        })
    }

    async fn core_action(
        &self,
        &Normalised {
            contract,
            token_id,
            full,
        }: &Normalised,
        cx: &Context,
    ) -> Result<CoreAction> {
        let id = erc::nft_id(token_id)?;
        let owner = contract.ask(cx, Erc721::ownerOfCall { id }).await?;
        let account = cx.mirror().resolve(Address::from_evm(owner.into())).await?;
        let approved = contract
            .ask_if_offered(cx, Erc721::getApprovedCall { id })
            .await?;
        let approved = approved.filter(|address| !address.is_zero()).map(to_hex);
        let uri = contract
            .ask_if_offered(cx, Erc721::tokenURICall { id })
            .await?;

        let owner = to_hex(owner);
        let known_as = account
            .map(|account| format!(" (account {account})"))
            .unwrap_or_default();
        let lines = [
            format!("NFT #{id} of {} belongs to {owner}{known_as}.", contract.id),
            format!(
                "Approved to take it: {}",
                approved.as_deref().unwrap_or("none")
            ),
            format!("URI: {}", uri.as_deref().map_or("none".to_owned(), quoted)),
        ];
        let output = Output::new(lines.join("\n"))
            .with("contractId", contract.id)
            .with("erc721TokenId", token_id);
        let output = output
            .with("ownerAddress", owner)
            .with("ownerAccountId", account)
            .with("approvedAddress", approved);
        Ok(unless_full(
            full,
            untrusted(output.with("tokenURI", uri), &["tokenURI"]),
        ))
    }
}
