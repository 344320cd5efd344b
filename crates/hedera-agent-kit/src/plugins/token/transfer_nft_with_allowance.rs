use crate::plugins::draft::nfts::{NftRecipient, NftShipment};
use crate::plugins::draft::prelude::*;

pub(super) struct TransferNftWithAllowance;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    /// @manual The owner who granted you the allowance.
    source_account_id: Address,
    /// @manual An NFT collection.
    token_id: EntityId,
    /// @manual Who gets which NFT.
    #[schemars(length(min = 1, max = 10))]
    recipients: Vec<NftRecipient>,
    /// @manual Public note, up to 100 bytes.
    transaction_memo: Option<String>,
}

#[async_trait]
impl Tool for TransferNftWithAllowance {
    type Params = Params;
    type Normalised = NftShipment;

    fn spec(&self, _: &Context) -> ToolSpec {
        let about = "Sends another account's NFTs, under the allowance that it granted you.";
        ToolSpec::transaction(
            tool_names::TRANSFER_NON_FUNGIBLE_TOKEN_WITH_ALLOWANCE_TOOL,
            "Transfer NFTs with allowance",
            about,
        )
        .schedulable()
    }

    async fn normalize_params(&self, params: Params, cx: &Context) -> Result<NftShipment> {
        let owner = Some(params.source_account_id);
        let shipment = NftShipment::resolve(
            params.token_id,
            owner,
            params.recipients,
            params.transaction_memo,
            cx,
        );
        Ok(shipment.await?.by_allowance())
    }

    async fn core_action(&self, shipment: &NftShipment, _: &Context) -> Result<CoreAction> {
        shipment.transfer()
    }

    async fn post_process(&self, shipment: &NftShipment, _: &Receipt, _: &Context) -> Output {
        shipment.report("Transferred")
    }
}
