use crate::plugins::draft::distinct;
use crate::plugins::draft::prelude::*;

pub(super) struct DissociateToken;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    /// @manual Tokens or NFT collections.
    #[schemars(length(min = 1))]
    token_ids: Vec<EntityId>,
    /// @manual It must sign. Default: your account.
    account_id: Option<Address>,
    /// @manual Public note, up to 100 bytes.
    transaction_memo: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Dissociation {
    account_id: EntityId,
    token_ids: Vec<EntityId>,
    transaction_memo: Option<String>,
}

#[async_trait]
impl Tool for DissociateToken {
    type Params = Params;
    type Normalised = Dissociation;

    fn spec(&self, _: &Context) -> ToolSpec {
        let about = "Ends an account's association with tokens of which it holds none.";
        ToolSpec::transaction(
            tool_names::DISSOCIATE_TOKEN_TOOL,
            "Dissociate tokens",
            about,
        )
    }

    async fn normalize_params(&self, params: Params, cx: &Context) -> Result<Dissociation> {
        distinct("tokenIds", &params.token_ids)?;
        Ok(Dissociation {
            account_id: cx.account_or_default(params.account_id).await?,
            token_ids: params.token_ids,
            transaction_memo: params.transaction_memo,
        })
    }

    async fn core_action(&self, it: &Dissociation, _: &Context) -> Result<CoreAction> {
        let dissociate = pb::TokenDissociateTransactionBody {
            account: Some(it.account_id.into()),
            tokens: it.token_ids.iter().copied().map(Into::into).collect(),
        };
        propose(
            Data::TokenDissociate(dissociate),
            it.transaction_memo.as_deref(),
        )
    }

    async fn post_process(&self, it: &Dissociation, _: &Receipt, _: &Context) -> Output {
        Output::new(format!(
            "Dissociated token {} from account {}.",
            listed(&it.token_ids),
            it.account_id
        ))
    }
}
