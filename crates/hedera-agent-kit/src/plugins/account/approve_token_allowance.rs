use crate::plugins::draft::allowance::Parties;
use crate::plugins::draft::payment::worth;
use crate::plugins::draft::prelude::*;
use crate::plugins::draft::{distinct, fungible_decimals, units};

pub(super) struct ApproveTokenAllowance;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    /// @manual Whose tokens. Default: your account.
    owner_account_id: Option<Address>,
    /// @manual Who may spend them.
    spender_account_id: Address,
    /// @manual One entry for each token.
    #[schemars(length(min = 1, max = 20))]
    token_approvals: Vec<Approval>,
    /// @manual Public note, up to 100 bytes.
    transaction_memo: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Approval {
    /// @manual A fungible token.
    token_id: EntityId,
    /// In display units; 0 revokes.
    amount: Amount,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Allowances {
    #[serde(flatten)]
    parties: Parties,
    token_approvals: Vec<Approval>,
    transaction_memo: Option<String>,
}

#[async_trait]
impl Tool for ApproveTokenAllowance {
    type Params = Params;
    type Normalised = Allowances;

    fn spec(&self, _: &Context) -> ToolSpec {
        let about = "Lets another account spend up to an amount of fungible tokens. It replaces that spender's allowance of each token.";
        ToolSpec::transaction(
            tool_names::APPROVE_TOKEN_ALLOWANCE_TOOL,
            "Approve token allowance",
            about,
        )
        .schedulable()
    }

    async fn normalize_params(&self, params: Params, cx: &Context) -> Result<Allowances> {
        distinct(
            "tokenApprovals",
            params.token_approvals.iter().map(|it| it.token_id),
        )?;
        let parties =
            Parties::resolve(params.owner_account_id, params.spender_account_id, cx).await?;
        Ok(Allowances {
            parties,
            token_approvals: params.token_approvals,
            transaction_memo: params.transaction_memo,
        })
    }

    async fn core_action(&self, it: &Allowances, cx: &Context) -> Result<CoreAction> {
        let mut tokens = Vec::new();
        for (index, Approval { token_id, amount }) in it.token_approvals.iter().enumerate() {
            let decimals =
                fungible_decimals(&format!("tokenApprovals[{index}].tokenId"), *token_id, cx)
                    .await?;
            tokens.push((
                *token_id,
                units(
                    &format!("tokenApprovals[{index}].amount"),
                    *amount,
                    decimals,
                )?,
            ));
        }
        it.parties
            .allow_tokens(tokens, it.transaction_memo.as_deref())
    }

    async fn post_process(&self, it: &Allowances, _: &Receipt, _: &Context) -> Output {
        it.parties.granted(&listed(
            it.token_approvals
                .iter()
                .map(|it| worth(it.amount, Some(it.token_id))),
        ))
    }
}
