//! The built-in plugins. [`all_core_plugins`] are the official kit's ten, with its 44 tools under
//! the same names; [`all_plugins`] adds the rest. `docs/tools.md` describes every tool.
//!
//! ```
//! use hedera_agent_kit::plugins;
//!
//! let mut chosen = plugins::all_core_plugins();
//! chosen.push(plugins::guard_plugin());
//! ```

mod account;
mod account_admin;
mod account_query;
mod consensus;
mod consensus_query;
mod contracts;
mod draft;
mod evm;
mod evm_query;
mod explorer;
mod guard;
mod misc_query;
mod payments;
pub(crate) mod reading;
mod solidity;
mod swaps;
mod token;
mod token_admin;
mod token_query;
mod transaction_query;
mod treasury;

use hak_core::text::{misspelt, quote};
use hak_core::{AnyTool, Context, Error, Plugin, Result};

pub use self::account::core_account_plugin;
pub use self::account_admin::account_admin_plugin;
pub use self::account_query::core_account_query_plugin;
pub use self::consensus::core_consensus_plugin;
pub use self::consensus_query::core_consensus_query_plugin;
pub use self::contracts::contracts_plugin;
pub use self::evm::core_evm_plugin;
pub use self::evm_query::core_evm_query_plugin;
pub use self::explorer::explorer_plugin;
pub use self::guard::guard_plugin;
pub use self::misc_query::core_misc_queries_plugin;
pub use self::payments::payments_plugin;
pub use self::swaps::swaps_plugin;
pub use self::token::core_token_plugin;
pub use self::token_admin::token_admin_plugin;
pub use self::token_query::core_token_query_plugin;
pub use self::transaction_query::core_transaction_query_plugin;
pub use self::treasury::TREASURY_TOOLS;

/// The official kit's ten plugins, in its order.
pub fn all_core_plugins() -> Vec<Plugin> {
    vec![
        core_account_plugin(),
        core_token_plugin(),
        core_consensus_plugin(),
        core_evm_plugin(),
        core_account_query_plugin(),
        core_token_query_plugin(),
        core_consensus_query_plugin(),
        core_evm_query_plugin(),
        core_misc_queries_plugin(),
        core_transaction_query_plugin(),
    ]
}

/// Every built-in plugin.
pub fn all_plugins() -> Vec<Plugin> {
    let mut all = all_core_plugins();
    all.extend([
        token_admin_plugin(),
        account_admin_plugin(),
        payments_plugin(),
        contracts_plugin(),
        swaps_plugin(),
        explorer_plugin(),
        x402_plugin(),
        guard_plugin(),
    ]);
    all
}

/// For paying, reading and checking limits in a small prompt: the parts of the built-in plugins
/// that have [`TREASURY_TOOLS`]. Any whole plugin may be loaded beside them.
pub fn treasury_plugins() -> Vec<Plugin> {
    treasury::part_of(all_plugins())
}

/// Buying from paid web services. It reaches only the [hosts](hak_core::ToolkitBuilder::x402) that the owner allows.
pub fn x402_plugin() -> Plugin {
    let description = "Buying from web services that ask for payment by x402";
    built_in("x402-plugin", description, |_| {
        vec![hak_core::x402_fetch_tool()]
    })
}

/// The plugins that a name stands for: `core`, `all`, `treasury`, or one plugin's name, with or without its
/// `core-` and `-plugin`. Letter case and the choice of hyphens or underscores do not matter.
pub fn by_name(name: &str) -> Result<Vec<Plugin>> {
    let all = all_plugins();
    match stem(name).as_str() {
        "core" => Ok(all_core_plugins()),
        "all" => Ok(all),
        "treasury" => Ok(treasury_plugins()),
        wanted => all
            .iter()
            .find(|plugin| stem(plugin.name()) == wanted)
            .map(|plugin| vec![plugin.clone()])
            .ok_or_else(|| {
                let short = all
                    .iter()
                    .map(|plugin| plugin.name().trim_end_matches("-plugin"));
                let names: Vec<_> = ["core", "all", "treasury"]
                    .into_iter()
                    .chain(short)
                    .collect();
                let advice = match misspelt(name, names.iter().copied()) {
                    Some(guess) => format!("did you mean \"{guess}\"? The plugins are"),
                    None => "the plugins are".to_owned(),
                };
                Error::config(format!(
                    "{} is not a plugin; {advice} {}",
                    quote(name),
                    names.join(", ")
                ))
            }),
    }
}

fn stem(name: &str) -> String {
    let letters = name.trim().to_ascii_lowercase().replace(['-', '_'], "");
    let letters = letters.strip_suffix("plugin").unwrap_or(&letters);
    letters
        .strip_prefix("core")
        .filter(|rest| !rest.is_empty())
        .unwrap_or(letters)
        .to_owned()
}

fn built_in(name: &str, description: &str, tools: fn(&Context) -> Vec<AnyTool>) -> Plugin {
    Plugin::new(name, tools)
        .with_version(env!("CARGO_PKG_VERSION"))
        .with_description(description)
        .with_labelled_ids()
}
