use pb::token_reference::TokenIdentifier;

use crate::plugins::draft::nfts::TokenOrNft;
use crate::plugins::draft::prelude::*;

pub(super) struct RejectToken;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Rejection<A> {
    /// What to give back.
    #[schemars(length(min = 1, max = 10))]
    tokens: Vec<TokenOrNft>,
    /// The holder. Default: your account.
    owner_account_id: A,
    /// Public note, up to 100 bytes.
    transaction_memo: Option<String>,
}

#[async_trait]
impl Tool for RejectToken {
    type Params = Rejection<Option<Address>>;
    type Normalised = Rejection<EntityId>;

    fn spec(&self, _: &Context) -> ToolSpec {
        let about = "Gives unwanted tokens back to their treasury, free of custom fees: the whole balance of a fungible token, or single NFTs.";
        ToolSpec::transaction(tool_names::REJECT_TOKEN_TOOL, "Reject tokens", about)
    }

    async fn normalize_params(
        &self,
        params: Self::Params,
        cx: &Context,
    ) -> Result<Self::Normalised> {
        TokenOrNft::check(&params.tokens, cx).await?;
        let owner_account_id = cx.account_or_default(params.owner_account_id).await?;
        Ok(Rejection {
            tokens: params.tokens,
            owner_account_id,
            transaction_memo: params.transaction_memo,
        })
    }

    async fn core_action(&self, it: &Self::Normalised, _: &Context) -> Result<CoreAction> {
        let reference = |token: &TokenOrNft| pb::TokenReference {
            token_identifier: Some(
                token.to_wire(TokenIdentifier::FungibleToken, TokenIdentifier::Nft),
            ),
        };
        let reject = pb::TokenRejectTransactionBody {
            owner: Some(it.owner_account_id.into()),
            rejections: it.tokens.iter().map(reference).collect(),
        };
        propose(Data::TokenReject(reject), it.transaction_memo.as_deref())
    }

    async fn post_process(&self, it: &Self::Normalised, _: &Receipt, _: &Context) -> Output {
        Output::new(format!(
            "{} gave {} back to the treasury.",
            it.owner_account_id,
            listed(&it.tokens)
        ))
    }
}
