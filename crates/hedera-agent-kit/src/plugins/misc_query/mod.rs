//! The network's price of HBAR.

mod exchange_rate;

use hak_core::Plugin;

/// `core-misc-queries-plugin`: the network's price of HBAR.
pub fn core_misc_queries_plugin() -> Plugin {
    super::built_in(
        "core-misc-queries-plugin",
        "The network's price of HBAR",
        |_| vec![exchange_rate::GetExchangeRate.into()],
    )
}
