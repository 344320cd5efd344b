use crate::plugins::draft::payment::{Order, Payee, Payment};
use crate::plugins::draft::prelude::*;

pub(super) struct TransferFungibleToken;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    /// @manual A fungible token.
    token_id: EntityId,
    /// @manual Default: your account.
    sender_account_id: Option<Address>,
    /// @manual Who gets how much; up to 9 recipients.
    #[schemars(length(min = 1))]
    transfers: Vec<Payee>,
    /// @manual Public note, up to 100 bytes.
    transaction_memo: Option<String>,
}

#[async_trait]
impl Tool for TransferFungibleToken {
    type Params = Params;
    type Normalised = Payment;

    fn spec(&self, _: &Context) -> ToolSpec {
        let about = "Sends a fungible Hedera token to up to 9 accounts, all or nothing. Each recipient must have associated it or accept tokens automatically.";
        ToolSpec::transaction(
            tool_names::TRANSFER_FUNGIBLE_TOKEN_TOOL,
            "Transfer fungible token",
            about,
        )
        .schedulable()
    }

    async fn normalize_params(&self, params: Params, cx: &Context) -> Result<Payment> {
        let order = Order {
            field: "transfers",
            payees: params.transfers,
            token: Some(params.token_id),
            source: params.sender_account_id,
            memo: params.transaction_memo,
        };
        order.resolve(cx).await
    }

    async fn core_action(&self, payment: &Payment, _: &Context) -> Result<CoreAction> {
        payment.transfer()
    }

    async fn post_process(&self, payment: &Payment, _: &Receipt, _: &Context) -> Output {
        payment.report("Transferred")
    }
}
