use hak_core::codes;

use crate::plugins::draft::allowance::Parties;
use crate::plugins::draft::fungible_decimals;
use crate::plugins::draft::prelude::*;

pub(super) struct DeleteTokenAllowance;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    /// @manual Whose tokens. Default: your account.
    owner_account_id: Option<Address>,
    /// @manual Who loses the allowances.
    spender_account_id: Address,
    /// @manual Fungible tokens.
    #[schemars(length(min = 1, max = 20))]
    token_ids: Vec<EntityId>,
    /// @manual Public note, up to 100 bytes.
    transaction_memo: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Revocation {
    #[serde(flatten)]
    parties: Parties,
    token_ids: Vec<EntityId>,
    transaction_memo: Option<String>,
}

#[async_trait]
impl Tool for DeleteTokenAllowance {
    type Params = Params;
    type Normalised = Revocation;

    fn spec(&self, _: &Context) -> ToolSpec {
        let about = "Revokes a spender's allowances of fungible tokens.";
        ToolSpec::transaction(
            tool_names::DELETE_TOKEN_ALLOWANCE_TOOL,
            "Delete token allowance",
            about,
        )
        .schedulable()
    }

    async fn normalize_params(&self, params: Params, cx: &Context) -> Result<Revocation> {
        for token in &params.token_ids {
            match fungible_decimals("tokenIds", *token, cx).await {
                // Revoking can be urgent and needs no decimals, so it goes on without the mirror node.
                Err(error) if error.code() == codes::MIRROR_UNAVAILABLE => break,
                checked => checked?,
            };
        }
        let parties =
            Parties::resolve(params.owner_account_id, params.spender_account_id, cx).await?;
        Ok(Revocation {
            parties,
            token_ids: params.token_ids,
            transaction_memo: params.transaction_memo,
        })
    }

    async fn core_action(&self, it: &Revocation, _: &Context) -> Result<CoreAction> {
        it.parties.allow_tokens(
            it.token_ids.iter().map(|token| (*token, 0)),
            it.transaction_memo.as_deref(),
        )
    }

    async fn post_process(&self, it: &Revocation, _: &Receipt, _: &Context) -> Output {
        it.parties
            .revoked(&format!("token {}", listed(&it.token_ids)))
    }
}
