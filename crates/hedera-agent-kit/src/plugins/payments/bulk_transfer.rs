use hak_core::{ListedPayee, Obstacle, StepOutcome};

use crate::plugins::draft::list::payees::{IsPaid, ListOrder, PayeeList, Way};
use crate::plugins::draft::list::problems::Problems;
use crate::plugins::draft::prelude::*;

pub(super) struct BulkTransfer;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    /// Who gets how much.
    #[schemars(length(min = 1, max = 10_000))]
    transfers: Vec<Row>,
    /// A fungible token. Default: HBAR.
    #[schemars(extend("x-hak-decisive" = true))]
    token_id: Option<EntityId>,
    /// Sender. Default: your account.
    source_account_id: Option<Address>,
    /// Public note for rows with no memo, up to 100 bytes.
    transaction_memo: Option<String>,
    /// True allows repeated rows.
    allow_repeats: Option<bool>,
    /// Whether the result lists every row.
    #[schemars(extend("x-unlisted" = true))]
    by_row: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Row {
    /// Recipient.
    account_id: ListedPayee,
    /// In display units.
    amount: Amount,
    /// Public note for this row.
    memo: Option<String>,
}

#[async_trait]
impl Tool for BulkTransfer {
    type Params = Params;
    type Normalised = PayeeList;

    fn spec(&self, _: &Context) -> ToolSpec {
        let about = "Pays HBAR or a fungible token to up to 10,000 accounts. It first checks the balance and every payee. If a row then fails, the rest are paid.";
        ToolSpec::transaction(tool_names::BULK_TRANSFER_TOOL, "Bulk transfer", about)
            .schedulable_unlisted()
            .with_rows()
    }

    async fn normalize_params(&self, params: Params, cx: &Context) -> Result<PayeeList> {
        let rows = params.transfers.into_iter();
        let order = ListOrder {
            field: "transfers",
            rows: rows.map(|it| (it.account_id, it.amount, it.memo)).collect(),
            token: params.token_id,
            source: params.source_account_id,
            memo: params.transaction_memo,
            allows_repeats: params.allow_repeats == Some(true),
            way: Way::Transfer,
        };
        let mut list = order.resolve(cx).await?;
        list.by_row = params.by_row == Some(true);
        Ok(list)
    }

    async fn core_action(&self, list: &PayeeList, _: &Context) -> Result<CoreAction> {
        CoreAction::transaction(list.plan(Way::Transfer)?)
    }

    fn is_list(&self, _: &PayeeList) -> bool {
        true
    }

    fn refuse_rows(&self, list: &PayeeList, obstacles: &[Obstacle]) -> Option<Error> {
        Some(list.refusal(Problems::default(), obstacles))
    }

    fn without_rows(&self, list: &PayeeList, is_paid: IsPaid<'_>) -> Option<PayeeList> {
        Some(list.without(is_paid))
    }

    fn report_steps(&self, list: &PayeeList, steps: &[StepOutcome]) -> Output {
        let advice = "To correct a row, send the corrected list with a new idempotencyKey and with paidRows set to \"skip\".";
        list.report(steps, "Paid", advice)
    }
}
