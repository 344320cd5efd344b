//! `treasury`: the tools of several plugins that a treasurer needs, in a small prompt.

use hak_core::Plugin;
use hak_core::tool_names::*;

/// The tools of [`treasury_plugins`](super::treasury_plugins).
pub const TREASURY_TOOLS: &[&str] = &[
    TRANSFER_HBAR_TOOL,
    TRANSFER_FUNGIBLE_TOKEN_TOOL,
    BULK_TRANSFER_TOOL,
    AIRDROP_FUNGIBLE_TOKEN_TOOL,
    TRANSFER_ERC20_TOOL,
    ASSOCIATE_TOKEN_TOOL,
    SCHEDULE_DELETE_TOOL,
    GET_HBAR_BALANCE_QUERY_TOOL,
    GET_ACCOUNT_TOKEN_BALANCES_QUERY_TOOL,
    GET_ACCOUNT_QUERY_TOOL,
    GET_TOKEN_INFO_QUERY_TOOL,
    GET_EXCHANGE_RATE_TOOL,
    GET_TRANSACTION_RECORD_QUERY_TOOL,
    GET_TRANSACTION_HISTORY_QUERY_TOOL,
    GET_SCHEDULE_INFO_QUERY_TOOL,
    WAIT_FOR_PAYMENT_TOOL,
    LIST_CONTACTS_TOOL,
    GET_LIMITS_TOOL,
    PREVIEW_CALL_TOOL,
    GET_CALL_STATUS_TOOL,
];

pub(super) fn part_of(plugins: Vec<Plugin>) -> Vec<Plugin> {
    let parts = plugins.into_iter();
    parts.map(|plugin| plugin.only(TREASURY_TOOLS)).collect()
}
