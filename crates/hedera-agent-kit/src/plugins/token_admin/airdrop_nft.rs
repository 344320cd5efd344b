use hak_core::{Cleared, Gate, Obstacle, StepOutcome};

use crate::plugins::draft::airdrop;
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
    #[schemars(length(min = 1, max = 10_000))]
    recipients: Vec<NftRecipient>,
    /// Public note, up to 100 bytes.
    transaction_memo: Option<String>,
}

#[async_trait]
impl Tool for AirdropNft {
    type Params = Params;
    type Normalised = NftShipment;

    fn spec(&self, _: &Context) -> ToolSpec {
        let about = "Sends NFTs. A recipient that has not associated the collection can claim them later. Costs up to about $0.10 an NFT.";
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

    fn is_list(&self, shipment: &NftShipment) -> bool {
        shipment.groups().nth(1).is_some()
    }

    fn refuse_rows(&self, shipment: &NftShipment, obstacles: &[Obstacle]) -> Option<Error> {
        Some(shipment.refusal(obstacles))
    }

    async fn secondary_action(
        &self,
        shipment: &NftShipment,
        cleared: Cleared,
        gate: &Gate,
        cx: &Context,
    ) -> Result<Output> {
        let report = (!self.is_list(shipment)).then(|| shipment.report("Airdropped"));
        airdrop::send(
            report.unwrap_or_default(),
            shipment.recipients(),
            cleared,
            gate,
            cx,
        )
        .await
    }

    fn report_steps(&self, shipment: &NftShipment, steps: &[StepOutcome]) -> Output {
        match self.is_list(shipment) {
            true => shipment.report_rows(steps, airdrop::ADVICE),
            false => Output::default(),
        }
    }
}
