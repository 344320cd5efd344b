//! Token details and pending airdrops.

mod pending_airdrops;
mod token_info;

use hak_core::Plugin;

/// `core-token-query-plugin`: token details and pending airdrops.
pub fn core_token_query_plugin() -> Plugin {
    super::built_in(
        "core-token-query-plugin",
        "Token details and pending airdrops",
        |_| {
            vec![
                token_info::GetTokenInfo.into(),
                pending_airdrops::GetPendingAirdrops.into(),
            ]
        },
    )
}
