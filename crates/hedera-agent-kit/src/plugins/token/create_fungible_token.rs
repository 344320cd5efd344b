use hak_core::AnyKey;

use crate::plugins::draft::new_token::{NewToken, SupplyType, TokenType, cap};
use crate::plugins::draft::prelude::*;

const DEFAULT_MAX_SUPPLY: u64 = 1_000_000;

pub(super) struct CreateFungibleToken;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    /// @manual Up to 100 bytes.
    #[schemars(length(min = 1))]
    token_name: String,
    /// @manual Ticker, such as GLD.
    #[schemars(length(min = 1))]
    token_symbol: String,
    /// In display units. @manual It goes to the treasury.
    #[serde(default)]
    initial_supply: Amount,
    /// Default finite.
    supply_type: Option<SupplyType>,
    /// Default 1000000. @manual It is in display units, and applies if supplyType is finite.
    max_supply: Option<Amount>,
    /// @manual Decimal places.
    #[serde(default)]
    #[schemars(range(max = 18))]
    decimals: u32,
    /// @manual Holds new supply, and must sign. Default: your account.
    treasury_account_id: Option<Address>,
    /// Lets you mint more. @manual Your key becomes the supply key.
    #[serde(default)]
    is_supply_key: bool,
}

#[async_trait]
impl Tool for CreateFungibleToken {
    type Params = Params;
    type Normalised = NewToken;

    fn spec(&self, _: &Context) -> ToolSpec {
        let about = "Creates a fungible Hedera token, for a fee of about $1. It has no admin key, so it cannot be changed later.";
        ToolSpec::transaction(
            tool_names::CREATE_FUNGIBLE_TOKEN_TOOL,
            "Create fungible token",
            about,
        )
        .schedulable()
        .additive()
    }

    async fn normalize_params(&self, params: Params, cx: &Context) -> Result<NewToken> {
        let mut token = NewToken::plain(
            TokenType::Fungible,
            params.token_name,
            params.token_symbol,
            params.treasury_account_id,
            cx,
        )
        .await?;
        token.decimals = params.decimals;
        token.initial_supply = params.initial_supply;
        token.max_supply = cap(params.supply_type, params.max_supply, DEFAULT_MAX_SUPPLY)?;
        if params.is_supply_key {
            token.keys.supply_key = Some(AnyKey::own(cx).await?);
        }
        Ok(token)
    }

    async fn core_action(&self, token: &NewToken, _: &Context) -> Result<CoreAction> {
        token.create()
    }

    async fn post_process(&self, token: &NewToken, receipt: &Receipt, _: &Context) -> Output {
        token.report(receipt)
    }
}
