use crate::plugins::draft::nfts::{NftRecipient, NftShipment};
use crate::plugins::draft::prelude::*;

pub(super) struct TransferNft;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    /// @manual An NFT collection.
    token_id: EntityId,
    /// @manual Who gets which NFT.
    #[schemars(length(min = 1, max = 10))]
    recipients: Vec<NftRecipient>,
    /// @manual Public note, up to 100 bytes.
    transaction_memo: Option<String>,
}

#[async_trait]
impl Tool for TransferNft {
    type Params = Params;
    type Normalised = NftShipment;

    fn spec(&self, _: &Context) -> ToolSpec {
        let about = "Sends your NFTs, all or nothing. Each recipient must have associated the collection or accept tokens automatically.";
        ToolSpec::transaction(
            tool_names::TRANSFER_NON_FUNGIBLE_TOKEN_TOOL,
            "Transfer NFTs",
            about,
        )
        .schedulable()
    }

    async fn normalize_params(&self, params: Params, cx: &Context) -> Result<NftShipment> {
        NftShipment::resolve(
            params.token_id,
            None,
            params.recipients,
            params.transaction_memo,
            cx,
        )
        .await
    }

    async fn core_action(&self, shipment: &NftShipment, _: &Context) -> Result<CoreAction> {
        shipment.transfer()
    }

    async fn post_process(&self, shipment: &NftShipment, _: &Receipt, _: &Context) -> Output {
        shipment.report("Transferred")
    }
}
