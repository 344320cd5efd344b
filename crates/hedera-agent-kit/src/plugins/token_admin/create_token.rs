use crate::plugins::draft::custom_fees::CustomFees;
use crate::plugins::draft::new_token::{NewToken, TokenType};
use crate::plugins::draft::prelude::*;
use crate::plugins::draft::roles::{KeyText, Roles};

pub(super) struct CreateToken;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    /// Up to 100 bytes.
    #[schemars(length(min = 1))]
    token_name: String,
    /// Ticker, such as GLD.
    #[schemars(length(min = 1))]
    token_symbol: String,
    /// Default fungible. An NFT collection needs a supplyKey.
    token_type: Option<TokenType>,
    /// Decimal places. Fungible only.
    #[serde(default)]
    #[schemars(range(max = 18))]
    decimals: u32,
    /// In display units; goes to the treasury. Fungible only.
    #[serde(default)]
    initial_supply: Amount,
    /// In display units. Default: no maximum.
    max_supply: Option<Amount>,
    /// Holds new supply, and must sign. Default: your account.
    treasury_account_id: Option<Address>,
    #[serde(flatten)]
    keys: Roles<KeyText>,
    /// True freezes each new holder. Needs a freezeKey.
    #[serde(default)]
    freeze_default: bool,
    /// Public description, up to 100 bytes.
    token_memo: Option<String>,
    /// Text, or bytes as 0x and hex; up to 100 bytes.
    metadata: Option<String>,
    /// Up to 10 fees charged on each transfer.
    custom_fees: Option<CustomFees>,
}

#[async_trait]
impl Tool for CreateToken {
    type Params = Params;
    type Normalised = NewToken;

    fn spec(&self, _: &Context) -> ToolSpec {
        let about = "Creates a fungible token or NFT collection with role keys and custom fees, for about $1, or $2 with fees. Give a key as a public key, or \"true\" for yours. A key that you leave out can never be added. The adminKey must sign.";
        ToolSpec::transaction(tool_names::CREATE_TOKEN_TOOL, "Create token", about)
            .schedulable()
            .additive()
    }

    async fn normalize_params(&self, params: Params, cx: &Context) -> Result<NewToken> {
        let token_type = params.token_type.unwrap_or(TokenType::Fungible);
        let keys = params.keys.resolve(cx).await?;
        let is_nft = token_type == TokenType::Nft;
        let problems = [
            (
                is_nft && params.decimals > 0,
                "decimals",
                "an NFT collection has no decimals; leave this parameter out",
            ),
            (
                is_nft && !params.initial_supply.is_zero(),
                "initialSupply",
                "a collection starts empty; mint its NFTs afterwards",
            ),
            (
                is_nft && keys.supply_key.is_none(),
                "supplyKey",
                "is required for an NFT collection; give \"true\" for your own key",
            ),
            (
                params.freeze_default && keys.freeze_key.is_none(),
                "freezeKey",
                "is required with freezeDefault, to unfreeze holders",
            ),
        ];
        if let Some((_, field, problem)) = problems.into_iter().find(|(found, ..)| *found) {
            return Err(Error::invalid_param(field, problem));
        }
        Ok(NewToken {
            decimals: params.decimals,
            initial_supply: params.initial_supply,
            max_supply: params.max_supply,
            keys,
            freeze_default: params.freeze_default,
            token_memo: params.token_memo.unwrap_or_default(),
            metadata: params.metadata.unwrap_or_default(),
            custom_fees: params
                .custom_fees
                .unwrap_or_default()
                .resolve(token_type, cx)
                .await?,
            ..NewToken::plain(
                token_type,
                params.token_name,
                params.token_symbol,
                params.treasury_account_id,
                cx,
            )
            .await?
        })
    }

    async fn core_action(&self, token: &NewToken, _: &Context) -> Result<CoreAction> {
        token.create()
    }

    async fn post_process(&self, token: &NewToken, receipt: &Receipt, _: &Context) -> Output {
        token.report(receipt)
    }
}
