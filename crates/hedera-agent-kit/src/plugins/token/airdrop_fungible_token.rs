use crate::plugins::draft::airdrop::with_claims;
use crate::plugins::draft::payment::{Order, Payee, Payment};
use crate::plugins::draft::prelude::*;

pub(super) struct AirdropFungibleToken;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    /// A fungible token.
    token_id: EntityId,
    /// Sender. Default: your account.
    source_account_id: Option<Address>,
    /// Who gets how much; up to 9 recipients.
    #[schemars(length(min = 1))]
    recipients: Vec<Payee>,
    /// Public note, up to 100 bytes.
    transaction_memo: Option<String>,
}

#[async_trait]
impl Tool for AirdropFungibleToken {
    type Params = Params;
    type Normalised = Payment;

    fn spec(&self, _: &Context) -> ToolSpec {
        let about = "Sends a fungible token even to accounts that have not associated it, who then claim it. Costs up to about $0.10 a recipient.";
        ToolSpec::transaction(
            tool_names::AIRDROP_FUNGIBLE_TOKEN_TOOL,
            "Airdrop fungible token",
            about,
        )
    }

    async fn normalize_params(&self, params: Params, cx: &Context) -> Result<Payment> {
        let order = Order {
            field: "recipients",
            payees: params.recipients,
            token: Some(params.token_id),
            source: params.source_account_id,
            memo: params.transaction_memo,
        };
        order.without_zeros()?.resolve(cx).await
    }

    async fn core_action(&self, payment: &Payment, _: &Context) -> Result<CoreAction> {
        payment.airdrop()
    }

    async fn post_process(&self, payment: &Payment, receipt: &Receipt, cx: &Context) -> Output {
        with_claims(
            payment.report("Airdropped"),
            payment.recipients(),
            receipt,
            cx,
        )
        .await
    }
}
