use hak_core::{Cleared, Gate, ListedPayee, Obstacle, StepOutcome};

use crate::plugins::draft::airdrop;
use crate::plugins::draft::list::payees::{ListOrder, PayeeList, Way};
use crate::plugins::draft::list::problems::Problems;
use crate::plugins::draft::prelude::*;

pub(super) struct AirdropFungibleToken;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    /// @manual A fungible token.
    token_id: EntityId,
    /// @manual Sender. Default: your account.
    source_account_id: Option<Address>,
    /// @manual Who gets how much.
    #[schemars(length(min = 1, max = 10_000))]
    recipients: Vec<Row>,
    /// @manual Public note, up to 100 bytes.
    transaction_memo: Option<String>,
    /// True allows repeated rows.
    allow_repeats: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Row {
    /// @manual Recipient.
    account_id: ListedPayee,
    /// In display units.
    amount: Amount,
}

#[async_trait]
impl Tool for AirdropFungibleToken {
    type Params = Params;
    type Normalised = PayeeList;

    fn spec(&self, _: &Context) -> ToolSpec {
        let about = "Sends a fungible token. A recipient that has not associated it can claim it later. Costs up to about $0.10 a recipient.";
        ToolSpec::transaction(
            tool_names::AIRDROP_FUNGIBLE_TOKEN_TOOL,
            "Airdrop fungible token",
            about,
        )
    }

    async fn normalize_params(&self, params: Params, cx: &Context) -> Result<PayeeList> {
        let rows = params.recipients.into_iter();
        let order = ListOrder {
            field: "recipients",
            rows: rows.map(|it| (it.account_id, it.amount, None)).collect(),
            token: Some(params.token_id),
            source: params.source_account_id,
            memo: params.transaction_memo,
            allows_repeats: params.allow_repeats == Some(true),
            way: Way::Airdrop,
        };
        order.resolve(cx).await
    }

    async fn core_action(&self, list: &PayeeList, _: &Context) -> Result<CoreAction> {
        CoreAction::transaction(list.plan(Way::Airdrop)?)
    }

    fn is_list(&self, list: &PayeeList) -> bool {
        list.has_several_transactions()
    }

    fn refuse_rows(&self, list: &PayeeList, obstacles: &[Obstacle]) -> Option<Error> {
        Some(list.refusal(Problems::default(), obstacles))
    }

    async fn secondary_action(
        &self,
        list: &PayeeList,
        cleared: Cleared,
        gate: &Gate,
        cx: &Context,
    ) -> Result<Output> {
        let report = (!self.is_list(list)).then(|| list.in_words("Airdropped"));
        airdrop::send(
            report.unwrap_or_default(),
            list.recipients(),
            cleared,
            gate,
            cx,
        )
        .await
    }

    fn report_steps(&self, list: &PayeeList, steps: &[StepOutcome]) -> Output {
        match self.is_list(list) {
            true => list.report(steps, "Airdropped", airdrop::ADVICE),
            false => Output::default(),
        }
    }
}
