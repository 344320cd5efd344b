//! Contract details.

mod contract_info;

use hak_core::Plugin;

/// `core-evm-query-plugin`: contract details.
pub fn core_evm_query_plugin() -> Plugin {
    super::built_in("core-evm-query-plugin", "Contract details", |_| {
        vec![contract_info::GetContractInfo.into()]
    })
}
