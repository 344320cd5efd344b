use hak_core::HBAR_DECIMALS;

use crate::plugins::draft::allowance::Parties;
use crate::plugins::draft::prelude::*;
use crate::plugins::draft::units;

pub(super) struct ApproveHbarAllowance;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    /// @manual Whose HBAR. Default: your account.
    owner_account_id: Option<Address>,
    /// @manual Who may spend it.
    spender_account_id: Address,
    /// HBAR; 0 revokes.
    amount: Amount,
    /// @manual Public note, up to 100 bytes.
    transaction_memo: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Allowance {
    #[serde(flatten)]
    parties: Parties,
    amount: Amount,
    transaction_memo: Option<String>,
}

#[async_trait]
impl Tool for ApproveHbarAllowance {
    type Params = Params;
    type Normalised = Allowance;

    fn spec(&self, _: &Context) -> ToolSpec {
        let about = "Lets another account spend up to an amount of HBAR. It replaces that spender's earlier allowance.";
        ToolSpec::transaction(
            tool_names::APPROVE_HBAR_ALLOWANCE_TOOL,
            "Approve HBAR allowance",
            about,
        )
        .schedulable()
    }

    async fn normalize_params(&self, params: Params, cx: &Context) -> Result<Allowance> {
        let parties =
            Parties::resolve(params.owner_account_id, params.spender_account_id, cx).await?;
        Ok(Allowance {
            parties,
            amount: params.amount,
            transaction_memo: params.transaction_memo,
        })
    }

    async fn core_action(&self, it: &Allowance, _: &Context) -> Result<CoreAction> {
        it.parties.allow_hbar(
            units("amount", it.amount, HBAR_DECIMALS)?,
            it.transaction_memo.as_deref(),
        )
    }

    async fn post_process(&self, it: &Allowance, _: &Receipt, _: &Context) -> Output {
        it.parties.granted(&format!("{} HBAR", it.amount))
    }
}
