//! Reads history, NFTs, allowances and schedules, and finds tokens by name.

mod allowances;
mod history;
mod nfts;
mod schedule;
mod search_tokens;

use hak_core::Plugin;

/// Reads history, NFTs, allowances and schedules, and finds tokens by name.
pub fn explorer_plugin() -> Plugin {
    super::built_in(
        "explorer-plugin",
        "Reads history, NFTs, allowances and schedules, and finds tokens by name.",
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
