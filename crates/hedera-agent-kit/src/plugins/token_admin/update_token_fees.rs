use crate::plugins::draft::custom_fees::CustomFees;
use crate::plugins::draft::new_token::TokenType;
use crate::plugins::draft::prelude::*;

pub(super) struct UpdateTokenFees;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    /// A token or NFT collection.
    token_id: EntityId,
    /// Up to 10 fees charged on each transfer; {} removes them all.
    custom_fees: CustomFees,
}

#[async_trait]
impl Tool for UpdateTokenFees {
    type Params = Params;
    type Normalised = Params;

    fn spec(&self, _: &Context) -> ToolSpec {
        let about = "Replaces all of a token's custom fees. Needs its fee schedule key.";
        ToolSpec::transaction(
            tool_names::UPDATE_TOKEN_FEES_TOOL,
            "Update token fees",
            about,
        )
    }

    async fn normalize_params(&self, params: Params, cx: &Context) -> Result<Params> {
        let is_nft = cx.mirror().is_nft(params.token_id).await?;
        let token_type = if is_nft {
            TokenType::Nft
        } else {
            TokenType::Fungible
        };
        Ok(Params {
            custom_fees: params.custom_fees.resolve(token_type, cx).await?,
            ..params
        })
    }

    async fn core_action(&self, it: &Params, cx: &Context) -> Result<CoreAction> {
        let decimals = cx.mirror().token_decimals(it.token_id).await?;
        let update = pb::TokenFeeScheduleUpdateTransactionBody {
            token_id: Some(it.token_id.into()),
            custom_fees: it.custom_fees.to_wire(Some(it.token_id), decimals)?,
        };
        propose(Data::TokenFeeScheduleUpdate(update), None)
    }

    async fn post_process(&self, it: &Params, _: &Receipt, _: &Context) -> Output {
        Output::new(format!(
            "Replaced the custom fees of token {}; it now has {}.",
            it.token_id,
            it.custom_fees
                .in_words()
                .unwrap_or_else(|| "none".to_owned())
        ))
    }
}
