//! What became of a transaction.

mod reference;
mod transaction_record;

use hak_core::Plugin;

/// `core-transaction-query-plugin`: what became of a transaction.
pub fn core_transaction_query_plugin() -> Plugin {
    super::built_in(
        "core-transaction-query-plugin",
        "The outcome of a transaction",
        |_| vec![transaction_record::GetTransactionRecord.into()],
    )
}
