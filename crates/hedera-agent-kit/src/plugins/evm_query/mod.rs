//! Reads what the ledger holds about a contract.

mod contract_info;

use hak_core::Plugin;

/// Reads what the ledger holds about a contract.
pub fn core_evm_query_plugin() -> Plugin {
    super::built_in(
        "core-evm-query-plugin",
        "Reads what the ledger holds about a contract.",
        |_| vec![contract_info::GetContractInfo.into()],
    )
}
