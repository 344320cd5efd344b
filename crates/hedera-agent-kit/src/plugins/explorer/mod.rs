//! History, NFTs held, allowances granted, schedules and token search.

mod allowances;
mod history;
mod nfts;
mod schedule;
mod search_tokens;

use hak_core::Plugin;

/// `explorer-plugin`: history, NFTs held, allowances granted, schedules and token search.
pub fn explorer_plugin() -> Plugin {
    super::built_in(
        "explorer-plugin",
        "History, NFTs held, allowances granted, schedules and token search",
        |_| {
            vec![
                history::GetHistory.into(),
                nfts::GetNfts.into(),
                allowances::GetAllowances.into(),
                schedule::GetSchedule.into(),
                search_tokens::SearchTokens.into(),
            ]
        },
    )
}
