//! Swapping through the routers that the owner has described.

mod calls;
mod holder;
mod order;
mod quote;
mod quote_query;
mod routes;
mod swap;
mod traded;

use hak_core::Plugin;

/// `swaps-plugin`: quotes and swaps on the routers that the owner has described.
pub fn swaps_plugin() -> Plugin {
    super::built_in(
        "swaps-plugin",
        "Quotes and swaps on the routers that the owner has described",
        |_| vec![swap::SwapTool.into(), quote_query::GetSwapQuote.into()],
    )
}
