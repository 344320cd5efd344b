//! `create_erc721_tool`

use alloy_sol_types::{SolCall, SolValue, sol};
use hak_core::{
    Context, CoreAction, EntityId, Output, Receipt, Result, ToolSpec, async_trait, tool_names,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::creation::{ERC721, Standard};
use crate::plugins::solidity::{ContractTool, evm_address};

sol! {
    function deployToken(string name, string symbol, string uri);
}

pub(super) struct CreateErc721;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    /// @manual The collection's name.
    #[schemars(length(min = 1, max = 100))]
    token_name: String,
    /// @manual Its ticker symbol.
    #[schemars(length(min = 1, max = 100))]
    token_symbol: String,
    /// @manual What each NFT's URI starts with; its id follows.
    #[serde(rename = "baseURI")]
    base_uri: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Normalised {
    token_name: String,
    token_symbol: String,
    #[serde(rename = "baseURI")]
    base_uri: String,
    factory_id: Option<EntityId>,
}

#[async_trait]
impl ContractTool for CreateErc721 {
    type Params = Params;
    type Normalised = Normalised;

    fn spec(&self, _: &Context) -> ToolSpec {
        let description = "Deploys an empty ERC-721 NFT contract in which only you can mint.";
        ToolSpec::transaction(
            tool_names::CREATE_ERC721_TOOL,
            "Create ERC721 Token",
            description,
        )
        .schedulable()
        .additive()
    }

    async fn normalize_params(&self, params: Params, cx: &Context) -> Result<Normalised> {
        let Params {
            token_name,
            token_symbol,
            base_uri,
        } = params;
        Ok(Normalised {
            token_name,
            token_symbol,
            base_uri: base_uri.unwrap_or_default(),
            factory_id: ERC721.factory(cx).await?,
        })
    }

    async fn core_action(&self, params: &Normalised, cx: &Context) -> Result<CoreAction> {
        let (name, symbol, uri) = (
            params.token_name.clone(),
            params.token_symbol.clone(),
            params.base_uri.clone(),
        );
        match params.factory_id {
            Some(factory) => {
                Standard::through(factory, deployTokenCall { name, symbol, uri }.abi_encode())
            }
            None => {
                let owner = evm_address(cx, cx.payer()?.into()).await?;
                ERC721
                    .directly((name, symbol, uri, owner).abi_encode_params(), cx)
                    .await
            }
        }
    }

    async fn post_process(&self, params: &Normalised, receipt: &Receipt, cx: &Context) -> Output {
        ERC721.created(params.factory_id, receipt, cx).await
    }
}
