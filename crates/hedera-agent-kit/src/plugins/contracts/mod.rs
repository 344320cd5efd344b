//! Deploying, calling and reading any contract; ERC balances, owners and approvals.

mod approve_erc20;
mod approve_erc721;
mod call;
mod deploy;
mod erc20_allowance;
mod erc20_balance;
mod erc721_balance;
mod erc721_owner;
mod read;

use hak_core::Plugin;

use super::solidity::ContractTool;

/// `contracts-plugin`: deploying, calling and reading any contract; ERC balances, owners and approvals.
pub fn contracts_plugin() -> Plugin {
    super::built_in(
        "contracts-plugin",
        "Deploying, calling and reading any contract; ERC balances, owners and approvals",
        |_| {
            vec![
                deploy::DeployContract.into(),
                call::CallContract.into_tool(),
                read::ReadContract.into(),
                erc20_balance::GetErc20Balance.into(),
                erc20_allowance::GetErc20Allowance.into(),
                approve_erc20::ApproveErc20.into_tool(),
                erc721_balance::GetErc721Balance.into(),
                erc721_owner::GetErc721Owner.into(),
                approve_erc721::ApproveErc721.into_tool(),
            ]
        },
    )
}
