use crate::plugins::draft::allowance::Parties;
use crate::plugins::draft::prelude::*;

pub(super) struct DeleteHbarAllowance;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    /// @manual Whose HBAR. Default: your account.
    owner_account_id: Option<Address>,
    /// @manual Who loses the allowance.
    spender_account_id: Address,
    /// @manual Public note, up to 100 bytes.
    transaction_memo: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Revocation {
    #[serde(flatten)]
    parties: Parties,
    transaction_memo: Option<String>,
}

#[async_trait]
impl Tool for DeleteHbarAllowance {
    type Params = Params;
    type Normalised = Revocation;

    fn spec(&self, _: &Context) -> ToolSpec {
        let about = "Revokes a spender's HBAR allowance.";
        ToolSpec::transaction(
            tool_names::DELETE_HBAR_ALLOWANCE_TOOL,
            "Delete HBAR allowance",
            about,
        )
        .schedulable()
    }

    async fn normalize_params(&self, params: Params, cx: &Context) -> Result<Revocation> {
        let parties =
            Parties::resolve(params.owner_account_id, params.spender_account_id, cx).await?;
        Ok(Revocation {
            parties,
            transaction_memo: params.transaction_memo,
        })
    }

    async fn core_action(&self, it: &Revocation, _: &Context) -> Result<CoreAction> {
        it.parties.allow_hbar(0, it.transaction_memo.as_deref())
    }

    async fn post_process(&self, it: &Revocation, _: &Receipt, _: &Context) -> Output {
        it.parties.revoked("HBAR")
    }
}
