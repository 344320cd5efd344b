use hak_core::AnyKey;

use crate::plugins::draft::new_token::{NewToken, SupplyType, TokenType, cap};
use crate::plugins::draft::prelude::*;

const DEFAULT_MAX_SUPPLY: u64 = 100;

pub(super) struct CreateNonFungibleToken;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    /// @manual Up to 100 bytes.
    #[schemars(length(min = 1))]
    token_name: String,
    /// @manual Ticker, such as ART.
    #[schemars(length(min = 1))]
    token_symbol: String,
    /// Default 100. @manual This is the most NFTs that can be minted, if supplyType is finite.
    #[schemars(range(min = 1))]
    max_supply: Option<u64>,
    /// @manual Holds new NFTs, and must sign. Default: your account.
    treasury_account_id: Option<Address>,
    /// @manual Default finite.
    supply_type: Option<SupplyType>,
    /// @manual Always true: your key mints the NFTs.
    is_supply_key: Option<bool>,
}

#[async_trait]
impl Tool for CreateNonFungibleToken {
    type Params = Params;
    type Normalised = NewToken;

    fn spec(&self, _: &Context) -> ToolSpec {
        let about = "Creates an empty NFT collection, for a fee of about $1. It has no admin key, so it cannot be changed later.";
        ToolSpec::transaction(
            tool_names::CREATE_NON_FUNGIBLE_TOKEN_TOOL,
            "Create NFT collection",
            about,
        )
        .schedulable()
        .additive()
    }

    async fn normalize_params(&self, params: Params, cx: &Context) -> Result<NewToken> {
        if params.is_supply_key == Some(false) {
            return Err(Error::invalid_param(
                "isSupplyKey",
                "Hedera requires a supply key for an NFT collection; leave out isSupplyKey",
            ));
        }
        let mut token = NewToken::plain(
            TokenType::Nft,
            params.token_name,
            params.token_symbol,
            params.treasury_account_id,
            cx,
        )
        .await?;
        token.max_supply = cap(
            params.supply_type,
            params.max_supply.map(Amount::from),
            DEFAULT_MAX_SUPPLY,
        )?;
        token.keys.supply_key = Some(AnyKey::own(cx).await?);
        Ok(token)
    }

    async fn core_action(&self, token: &NewToken, _: &Context) -> Result<CoreAction> {
        token.create()
    }

    async fn post_process(&self, token: &NewToken, receipt: &Receipt, _: &Context) -> Output {
        token.report(receipt)
    }
}
