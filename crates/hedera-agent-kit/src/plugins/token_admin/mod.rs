//! What an issuer or holder can do with a token beyond the official kit's tools.

mod airdrop_nft;
mod create_token;
mod destroy;
mod holder_status;
mod pending_airdrops;
mod reject_token;
mod revoke_nft_operator;
mod token_status;
mod update_token_fees;

use hak_core::Plugin;

use self::holder_status::HolderStatus;
use self::pending_airdrops::{CancelAirdrop, ClaimAirdrop};
use self::token_status::TokenStatus;

/// `token-admin-plugin`: role keys, custom fees, burning, wiping, freezing, KYC, pausing,
/// deleting, rejecting and pending airdrops.
pub fn token_admin_plugin() -> Plugin {
    super::built_in(
        "token-admin-plugin",
        "Role keys, custom fees, burning, wiping, freezing, KYC, pausing and pending airdrops.",
        |_| {
            vec![
                create_token::CreateToken.into(),
                update_token_fees::UpdateTokenFees.into(),
                destroy::BurnToken.into(),
                destroy::WipeToken.into(),
                HolderStatus::Freeze.into(),
                HolderStatus::Unfreeze.into(),
                HolderStatus::GrantKyc.into(),
                HolderStatus::RevokeKyc.into(),
                TokenStatus::Pause.into(),
                TokenStatus::Unpause.into(),
                TokenStatus::Delete.into(),
                reject_token::RejectToken.into(),
                airdrop_nft::AirdropNft.into(),
                ClaimAirdrop.into(),
                CancelAirdrop.into(),
                revoke_nft_operator::RevokeNftOperator.into(),
            ]
        },
    )
}
