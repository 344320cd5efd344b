//! History, incoming payments, NFTs held, allowances granted, schedules and token search.

mod allowances;
mod filter;
mod history;
mod incoming;
mod nfts;
mod schedule;
mod search_tokens;
mod wait_for_payment;

use hak_core::Plugin;

/// `explorer-plugin`: history, incoming payments, NFTs held, allowances granted, schedules and token search.
pub fn explorer_plugin() -> Plugin {
    super::built_in(
        "explorer-plugin",
        "History, incoming payments, NFTs held, allowances granted, schedules and token search",
        |_| {
            vec![
                history::GetHistory.into(),
                wait_for_payment::WaitForPayment.into(),
                nfts::GetNfts.into(),
                allowances::GetAllowances.into(),
                schedule::GetSchedule.into(),
                search_tokens::SearchTokens.into(),
            ]
        },
    )
}
