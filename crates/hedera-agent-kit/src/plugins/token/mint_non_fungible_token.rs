use hak_core::{Obstacle, Plan, StepOutcome};

use crate::plugins::draft::list::problems::Problems;
use crate::plugins::draft::prelude::*;

const NFTS_PER_MINT: usize = 10;
const MAX_URI_BYTES: usize = 100;

pub(super) struct MintNonFungibleToken;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    /// @manual An NFT collection.
    token_id: EntityId,
    /// @manual One metadata URI for each NFT, of up to 100 bytes.
    #[schemars(length(min = 1, max = 10_000), inner(length(min = 1)))]
    uris: Vec<String>,
}

#[async_trait]
impl Tool for MintNonFungibleToken {
    type Params = Params;
    type Normalised = Params;

    fn spec(&self, _: &Context) -> ToolSpec {
        let about = "Mints NFTs into a collection's treasury and returns their serial numbers. Needs its supply key.";
        ToolSpec::transaction(tool_names::MINT_NON_FUNGIBLE_TOKEN_TOOL, "Mint NFTs", about)
            .schedulable()
            .additive()
    }

    async fn normalize_params(&self, params: Params, cx: &Context) -> Result<Params> {
        // On a fungible token this body would be a mint of nothing. Any other fault the network reports.
        if let Ok(false) = cx.mirror().is_nft(params.token_id).await {
            return Err(Error::invalid_param(
                "tokenId",
                format!(
                    "{} is fungible; use {}",
                    params.token_id,
                    tool_names::MINT_FUNGIBLE_TOKEN_TOOL
                ),
            ));
        }
        let mut problems = Problems::default();
        for (index, uri) in params.uris.iter().enumerate() {
            if uri.len() > MAX_URI_BYTES {
                let problem = format!(
                    "the limit is {MAX_URI_BYTES} bytes of NFT metadata, and this has {}",
                    uri.len()
                );
                problems.invalid(index + 1, format!("uris[{index}]"), problem);
            }
        }
        match problems.is_empty() {
            true => Ok(params),
            false => Err(problems.into_error()),
        }
    }

    /// One transaction after another, so that the serial numbers follow the order of the list.
    async fn core_action(&self, it: &Params, _: &Context) -> Result<CoreAction> {
        let mut groups = it.uris.chunks(NFTS_PER_MINT);
        let plan = groups.try_fold(Plan::default(), |plan, uris| {
            plan.then(Data::TokenMint(pb::TokenMintTransactionBody {
                token: Some(it.token_id.into()),
                amount: 0,
                metadata: uris.iter().map(|uri| uri.clone().into_bytes()).collect(),
            }))
        });
        CoreAction::transaction(plan?)
    }

    fn is_list(&self, it: &Params) -> bool {
        it.uris.len() > NFTS_PER_MINT
    }

    fn refuse_rows(&self, _: &Params, obstacles: &[Obstacle]) -> Option<Error> {
        let mut problems = Problems::default();
        problems.blame(obstacles, []);
        Some(problems.into_error())
    }

    fn report_steps(&self, it: &Params, steps: &[StepOutcome]) -> Output {
        let minted = steps.iter().flat_map(|step| match step {
            StepOutcome::Succeeded(receipt) => &receipt.serials[..],
            _ => &[],
        });
        let serials: Vec<_> = minted.map(i64::to_string).collect();
        let which = match serials.len() {
            0 => return Output::default(),
            count if count == it.uris.len() => String::new(),
            count => format!("the first {count} of {} ", it.uris.len()),
        };
        let message = format!(
            "Minted {which}NFTs of {} into its treasury. Serial numbers: {}.",
            it.token_id,
            listed(&serials)
        );
        Output::new(message).with("serials", serials)
    }
}
