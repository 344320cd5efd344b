use crate::plugins::draft::prelude::*;
use crate::plugins::draft::{fungible_decimals, units};

pub(super) struct MintFungibleToken;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    /// @manual A fungible token.
    token_id: EntityId,
    /// In display units.
    amount: Amount,
}

#[async_trait]
impl Tool for MintFungibleToken {
    type Params = Params;
    type Normalised = Params;

    fn spec(&self, _: &Context) -> ToolSpec {
        let about = "Mints more of a fungible token into its treasury. Needs its supply key.";
        ToolSpec::transaction(
            tool_names::MINT_FUNGIBLE_TOKEN_TOOL,
            "Mint fungible token",
            about,
        )
        .schedulable()
        .additive()
    }

    async fn normalize_params(&self, params: Params, _: &Context) -> Result<Params> {
        Ok(params)
    }

    async fn core_action(&self, it: &Params, cx: &Context) -> Result<CoreAction> {
        let decimals = fungible_decimals("tokenId", it.token_id, cx).await?;
        let mint = pb::TokenMintTransactionBody {
            token: Some(it.token_id.into()),
            amount: units("amount", it.amount, decimals)?.unsigned_abs(),
            metadata: Vec::new(),
        };
        propose(Data::TokenMint(mint), None)
    }

    async fn post_process(&self, it: &Params, _: &Receipt, _: &Context) -> Output {
        Output::new(format!(
            "Minted {} of token {} into its treasury.",
            it.amount, it.token_id
        ))
    }
}
