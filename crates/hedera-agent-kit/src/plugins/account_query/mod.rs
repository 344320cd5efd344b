//! Accounts and their balances.

mod account;
mod hbar_balance;
mod token_balances;

use hak_core::Plugin;

/// `core-account-query-plugin`: accounts and their balances.
pub fn core_account_query_plugin() -> Plugin {
    super::built_in(
        "core-account-query-plugin",
        "Accounts and their balances",
        |_| {
            vec![
                hbar_balance::GetHbarBalance.into(),
                account::GetAccount.into(),
                token_balances::GetTokenBalances.into(),
            ]
        },
    )
}
