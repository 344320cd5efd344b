use crate::plugins::draft::airdrop::with_claims;
use crate::plugins::draft::nfts::{NftRecipient, NftShipment};
use crate::plugins::draft::prelude::*;

pub(super) struct AirdropNft;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    /// An NFT collection.
    token_id: EntityId,
    /// Sender. Default: your account.
    source_account_id: Option<Address>,
    /// Who gets which NFT.
    #[schemars(length(min = 1, max = 10))]
    recipients: Vec<NftRecipient>,
    /// Public note, up to 100 bytes.
    transaction_memo: Option<String>,
}

#[async_trait]
impl Tool for AirdropNft {
    type Params = Params;
    type Normalised = NftShipment;

    fn spec(&self, _: &Context) -> ToolSpec {
        let about = "Sends NFTs even to accounts that have not associated the collection, who then claim them. Costs up to about $0.10 an NFT.";
        ToolSpec::transaction(
            tool_names::AIRDROP_NON_FUNGIBLE_TOKEN_TOOL,
            "Airdrop NFTs",
            about,
        )
    }

    async fn normalize_params(&self, params: Params, cx: &Context) -> Result<NftShipment> {
        NftShipment::resolve(
            params.token_id,
            params.source_account_id,
            params.recipients,
            params.transaction_memo,
            cx,
        )
        .await
    }

    async fn core_action(&self, shipment: &NftShipment, _: &Context) -> Result<CoreAction> {
        shipment.airdrop()
    }

    async fn post_process(
        &self,
        shipment: &NftShipment,
        receipt: &Receipt,
        cx: &Context,
    ) -> Output {
        with_claims(
            shipment.report("Airdropped"),
            shipment.recipients(),
            receipt,
            cx,
        )
        .await
    }
}
