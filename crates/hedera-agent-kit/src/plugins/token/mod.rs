//! Fungible tokens and NFTs of the Hedera Token Service.

mod airdrop_fungible_token;
mod approve_nft_allowance;
mod associate_token;
mod create_fungible_token;
mod create_non_fungible_token;
mod delete_nft_allowance;
mod dissociate_token;
mod mint_fungible_token;
mod mint_non_fungible_token;
mod transfer_fungible_token;
mod transfer_fungible_token_with_allowance;
mod transfer_nft;
mod transfer_nft_with_allowance;
mod update_token;

use hak_core::Plugin;

/// `core-token-plugin`: creating, minting, associating and sending tokens and NFTs.
pub fn core_token_plugin() -> Plugin {
    super::built_in(
        "core-token-plugin",
        "Creating, minting, associating and sending tokens and NFTs.",
        |_| {
            vec![
                create_fungible_token::CreateFungibleToken.into(),
                mint_fungible_token::MintFungibleToken.into(),
                create_non_fungible_token::CreateNonFungibleToken.into(),
                airdrop_fungible_token::AirdropFungibleToken.into(),
                mint_non_fungible_token::MintNonFungibleToken.into(),
                approve_nft_allowance::ApproveNftAllowance.into(),
                delete_nft_allowance::DeleteNftAllowance.into(),
                update_token::UpdateToken.into(),
                dissociate_token::DissociateToken.into(),
                associate_token::AssociateToken.into(),
                transfer_nft_with_allowance::TransferNftWithAllowance.into(),
                transfer_nft::TransferNft.into(),
                transfer_fungible_token::TransferFungibleToken.into(),
                transfer_fungible_token_with_allowance::TransferFungibleTokenWithAllowance.into(),
            ]
        },
    )
}
