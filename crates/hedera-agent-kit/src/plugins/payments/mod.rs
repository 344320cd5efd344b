//! Payments too large for one transaction.

mod bulk_transfer;

use hak_core::Plugin;

/// `payments-plugin`: a payroll of up to 10,000 payees, judged and approved as one call.
pub fn payments_plugin() -> Plugin {
    super::built_in(
        "payments-plugin",
        "A payroll of up to 10,000 payees in one call.",
        |_| vec![bulk_transfer::BulkTransfer.into()],
    )
}
