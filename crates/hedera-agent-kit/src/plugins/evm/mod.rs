//! Creating, minting and sending ERC-20 and ERC-721 tokens.

mod create_erc20;
mod create_erc721;
mod creation;
mod mint_erc721;
mod transfer_erc20;
mod transfer_erc721;

use hak_core::Plugin;

use super::solidity::ContractTool;

/// `core-evm-plugin`: creating, minting and sending ERC-20 and ERC-721 tokens.
pub fn core_evm_plugin() -> Plugin {
    super::built_in(
        "core-evm-plugin",
        "Creating, minting and sending ERC-20 and ERC-721 tokens",
        |_| {
            vec![
                create_erc20::CreateErc20.into_tool(),
                transfer_erc20::TransferErc20.into_tool(),
                transfer_erc721::TransferErc721.into_tool(),
                mint_erc721::MintErc721.into_tool(),
                create_erc721::CreateErc721.into_tool(),
            ]
        },
    )
}
