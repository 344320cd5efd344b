use crate::plugins::draft::payment::{Order, Payee, Payment};
use crate::plugins::draft::prelude::*;

pub(super) struct TransferFungibleTokenWithAllowance;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    /// @manual A fungible token.
    token_id: EntityId,
    /// @manual The owner who granted you the allowance.
    source_account_id: Address,
    /// @manual Who gets how much; up to 9 recipients.
    #[schemars(length(min = 1))]
    transfers: Vec<Payee>,
    /// @manual Public note, up to 100 bytes.
    transaction_memo: Option<String>,
}

#[async_trait]
impl Tool for TransferFungibleTokenWithAllowance {
    type Params = Params;
    type Normalised = Payment;

    fn spec(&self, _: &Context) -> ToolSpec {
        let about =
            "Sends another account's fungible tokens, out of the allowance that it granted you.";
        ToolSpec::transaction(
            tool_names::TRANSFER_FUNGIBLE_TOKEN_WITH_ALLOWANCE_TOOL,
            "Transfer fungible token with allowance",
            about,
        )
        .schedulable()
    }

    async fn normalize_params(&self, params: Params, cx: &Context) -> Result<Payment> {
        let order = Order {
            field: "transfers",
            payees: params.transfers,
            token: Some(params.token_id),
            source: Some(params.source_account_id),
            memo: params.transaction_memo,
        };
        Ok(order.resolve(cx).await?.by_allowance())
    }

    async fn core_action(&self, payment: &Payment, _: &Context) -> Result<CoreAction> {
        payment.transfer()
    }

    async fn post_process(&self, payment: &Payment, _: &Receipt, _: &Context) -> Output {
        payment.report("Transferred")
    }
}
