use crate::plugins::draft::distinct;
use crate::plugins::draft::prelude::*;

pub(super) struct AssociateToken;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    /// @manual It must sign. Default: your account.
    account_id: Option<Address>,
    /// @manual Tokens or NFT collections.
    #[schemars(length(min = 1))]
    token_ids: Vec<EntityId>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Association {
    account_id: EntityId,
    token_ids: Vec<EntityId>,
}

#[async_trait]
impl Tool for AssociateToken {
    type Params = Params;
    type Normalised = Association;

    fn spec(&self, _: &Context) -> ToolSpec {
        let about = "Lets an account hold tokens, for about $0.05 each.";
        ToolSpec::transaction(tool_names::ASSOCIATE_TOKEN_TOOL, "Associate tokens", about)
            .additive()
    }

    async fn normalize_params(&self, params: Params, cx: &Context) -> Result<Association> {
        distinct("tokenIds", &params.token_ids)?;
        Ok(Association {
            account_id: cx.account_or_default(params.account_id).await?,
            token_ids: params.token_ids,
        })
    }

    async fn core_action(&self, it: &Association, _: &Context) -> Result<CoreAction> {
        let associate = pb::TokenAssociateTransactionBody {
            account: Some(it.account_id.into()),
            tokens: it.token_ids.iter().copied().map(Into::into).collect(),
        };
        propose(Data::TokenAssociate(associate), None)
    }

    async fn post_process(&self, it: &Association, _: &Receipt, _: &Context) -> Output {
        Output::new(format!(
            "Associated token {} with account {}.",
            listed(&it.token_ids),
            it.account_id
        ))
    }
}
