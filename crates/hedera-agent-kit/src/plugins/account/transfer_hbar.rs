use crate::plugins::draft::payment::{Order, Payee, Payment};
use crate::plugins::draft::prelude::*;

pub(super) struct TransferHbar;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    /// @manual Who gets how much; up to 9 recipients.
    #[schemars(length(min = 1))]
    transfers: Vec<Payee>,
    /// @manual Sender. Default: your account.
    source_account_id: Option<Address>,
    /// @manual Public note, up to 100 bytes.
    transaction_memo: Option<String>,
}

#[async_trait]
impl Tool for TransferHbar {
    type Params = Params;
    type Normalised = Payment;

    fn spec(&self, _: &Context) -> ToolSpec {
        let about =
            "Sends HBAR to up to 9 accounts, all or nothing. Amounts are HBAR, not tinybars.";
        ToolSpec::transaction(tool_names::TRANSFER_HBAR_TOOL, "Transfer HBAR", about).schedulable()
    }

    async fn normalize_params(&self, params: Params, cx: &Context) -> Result<Payment> {
        let order = Order {
            field: "transfers",
            payees: params.transfers,
            token: None,
            source: params.source_account_id,
            memo: params.transaction_memo,
        };
        order.without_zeros()?.resolve(cx).await
    }

    async fn core_action(&self, payment: &Payment, _: &Context) -> Result<CoreAction> {
        payment.transfer()
    }

    async fn post_process(&self, payment: &Payment, _: &Receipt, _: &Context) -> Output {
        payment.report("Transferred")
    }
}
