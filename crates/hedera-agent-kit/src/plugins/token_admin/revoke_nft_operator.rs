use crate::plugins::draft::allowance::Parties;
use crate::plugins::draft::prelude::*;

pub(super) struct RevokeNftOperator;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    /// Whose NFTs. Default: your account.
    owner_account_id: Option<Address>,
    /// Who loses the allowance.
    spender_account_id: Address,
    /// An NFT collection.
    token_id: EntityId,
    /// Public note, up to 100 bytes.
    transaction_memo: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Revocation {
    #[serde(flatten)]
    parties: Parties,
    token_id: EntityId,
    transaction_memo: Option<String>,
}

#[async_trait]
impl Tool for RevokeNftOperator {
    type Params = Params;
    type Normalised = Revocation;

    fn spec(&self, _: &Context) -> ToolSpec {
        let about = "Revokes a spender's allSerials allowance of an NFT collection. Allowances on single NFTs stay in force.";
        ToolSpec::transaction(
            tool_names::REVOKE_NFT_OPERATOR_TOOL,
            "Revoke NFT operator",
            about,
        )
        .schedulable()
    }

    async fn normalize_params(&self, params: Params, cx: &Context) -> Result<Revocation> {
        let parties =
            Parties::resolve(params.owner_account_id, params.spender_account_id, cx).await?;
        Ok(Revocation {
            parties,
            token_id: params.token_id,
            transaction_memo: params.transaction_memo,
        })
    }

    async fn core_action(&self, it: &Revocation, _: &Context) -> Result<CoreAction> {
        it.parties.allow_nfts(
            it.token_id,
            &[],
            Some(false),
            it.transaction_memo.as_deref(),
        )
    }

    async fn post_process(&self, it: &Revocation, _: &Receipt, _: &Context) -> Output {
        it.parties.revoked(&format!("every NFT of {}", it.token_id))
    }
}
