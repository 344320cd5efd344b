//! The two ends of a pending airdrop: its recipient claims it, or its sender cancels it.

use pb::pending_airdrop_id::TokenReference;

use crate::plugins::draft::nfts::TokenOrNft;
use crate::plugins::draft::prelude::*;

pub(super) struct ClaimAirdrop;
pub(super) struct CancelAirdrop;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct ClaimParams {
    /// Who sent the airdrops.
    sender_account_id: Address,
    /// What to claim.
    #[schemars(length(min = 1, max = 10))]
    tokens: Vec<TokenOrNft>,
    /// Default: your account.
    receiver_account_id: Option<Address>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct CancelParams {
    /// The recipient of the airdrops.
    receiver_account_id: Address,
    /// What to withdraw.
    #[schemars(length(min = 1, max = 10))]
    tokens: Vec<TokenOrNft>,
    /// Default: your account.
    sender_account_id: Option<Address>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Pending {
    sender_account_id: EntityId,
    receiver_account_id: EntityId,
    tokens: Vec<TokenOrNft>,
}

impl Pending {
    async fn resolve(
        sender: Option<Address>,
        receiver: Option<Address>,
        tokens: Vec<TokenOrNft>,
        cx: &Context,
    ) -> Result<Self> {
        TokenOrNft::check(&tokens, cx).await?;
        Ok(Self {
            sender_account_id: cx.account_or_default(sender).await?,
            receiver_account_id: cx.account_or_default(receiver).await?,
            tokens,
        })
    }

    fn ids(&self) -> Vec<pb::PendingAirdropId> {
        let id = |token: &TokenOrNft| pb::PendingAirdropId {
            sender_id: Some(self.sender_account_id.into()),
            receiver_id: Some(self.receiver_account_id.into()),
            token_reference: Some(token.to_wire(
                TokenReference::FungibleTokenType,
                TokenReference::NonFungibleToken,
            )),
        };
        self.tokens.iter().map(id).collect()
    }

    fn report(&self, verb: &str) -> Output {
        Output::new(format!(
            "{verb} the airdrop of {} from {} to {}.",
            listed(&self.tokens),
            self.sender_account_id,
            self.receiver_account_id
        ))
    }
}

#[async_trait]
impl Tool for ClaimAirdrop {
    type Params = ClaimParams;
    type Normalised = Pending;

    fn spec(&self, _: &Context) -> ToolSpec {
        let about = "Accepts pending airdrops from one sender, and associates their tokens. get_pending_airdrop_tool lists them.";
        ToolSpec::transaction(tool_names::CLAIM_AIRDROP_TOOL, "Claim airdrops", about).additive()
    }

    async fn normalize_params(&self, params: ClaimParams, cx: &Context) -> Result<Pending> {
        Pending::resolve(
            Some(params.sender_account_id),
            params.receiver_account_id,
            params.tokens,
            cx,
        )
        .await
    }

    async fn core_action(&self, it: &Pending, _: &Context) -> Result<CoreAction> {
        propose(
            Data::TokenClaimAirdrop(pb::TokenClaimAirdropTransactionBody {
                pending_airdrops: it.ids(),
            }),
            None,
        )
    }

    async fn post_process(&self, it: &Pending, _: &Receipt, _: &Context) -> Output {
        it.report("Claimed")
    }
}

#[async_trait]
impl Tool for CancelAirdrop {
    type Params = CancelParams;
    type Normalised = Pending;

    fn spec(&self, _: &Context) -> ToolSpec {
        let about = "Withdraws airdrops that one recipient has not claimed yet.";
        ToolSpec::transaction(tool_names::CANCEL_AIRDROP_TOOL, "Cancel airdrops", about)
    }

    async fn normalize_params(&self, params: CancelParams, cx: &Context) -> Result<Pending> {
        Pending::resolve(
            params.sender_account_id,
            Some(params.receiver_account_id),
            params.tokens,
            cx,
        )
        .await
    }

    async fn core_action(&self, it: &Pending, _: &Context) -> Result<CoreAction> {
        propose(
            Data::TokenCancelAirdrop(pb::TokenCancelAirdropTransactionBody {
                pending_airdrops: it.ids(),
            }),
            None,
        )
    }

    async fn post_process(&self, it: &Pending, _: &Receipt, _: &Context) -> Output {
        it.report("Cancelled")
    }
}
