use crate::plugins::draft::prelude::*;

pub(super) struct MintNonFungibleToken;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    /// An NFT collection.
    token_id: EntityId,
    /// One metadata URI for each NFT, of up to 100 bytes.
    #[schemars(length(min = 1, max = 10), inner(length(min = 1)))]
    uris: Vec<String>,
}

#[async_trait]
impl Tool for MintNonFungibleToken {
    type Params = Params;
    type Normalised = Params;

    fn spec(&self, _: &Context) -> ToolSpec {
        let about = "Mints NFTs into a collection's treasury and returns their serial numbers. Needs its supply key.";
        ToolSpec::transaction(tool_names::MINT_NON_FUNGIBLE_TOKEN_TOOL, "Mint NFTs", about)
            .schedulable()
            .additive()
    }

    async fn normalize_params(&self, params: Params, cx: &Context) -> Result<Params> {
        // On a fungible token this body would be a mint of nothing. Any other fault the network reports.
        if let Ok(false) = cx.mirror().is_nft(params.token_id).await {
            return Err(Error::invalid_param(
                "tokenId",
                format!(
                    "{} is fungible; use {}",
                    params.token_id,
                    tool_names::MINT_FUNGIBLE_TOKEN_TOOL
                ),
            ));
        }
        Ok(params)
    }

    async fn core_action(&self, it: &Params, _: &Context) -> Result<CoreAction> {
        let mint = pb::TokenMintTransactionBody {
            token: Some(it.token_id.into()),
            amount: 0,
            metadata: it.uris.iter().map(|uri| uri.clone().into_bytes()).collect(),
        };
        propose(Data::TokenMint(mint), None)
    }

    async fn post_process(&self, it: &Params, receipt: &Receipt, _: &Context) -> Output {
        Output::new(format!(
            "Minted NFTs of {} into its treasury. Serial numbers: {}.",
            it.token_id,
            listed(&receipt.serials)
        ))
    }
}
