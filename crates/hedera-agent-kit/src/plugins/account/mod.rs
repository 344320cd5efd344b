//! Accounts, HBAR, allowances and schedules.

mod approve_hbar_allowance;
mod approve_token_allowance;
mod create_account;
mod delete_account;
mod delete_hbar_allowance;
mod delete_token_allowance;
mod schedule_delete;
mod sign_schedule_transaction;
mod transfer_hbar;
mod transfer_hbar_with_allowance;
mod update_account;

use hak_core::Plugin;

/// `core-account-plugin`: HBAR transfers, allowances, accounts and schedules.
pub fn core_account_plugin() -> Plugin {
    super::built_in(
        "core-account-plugin",
        "HBAR transfers, allowances, accounts and schedules.",
        |_| {
            vec![
                transfer_hbar::TransferHbar.into(),
                approve_hbar_allowance::ApproveHbarAllowance.into(),
                delete_hbar_allowance::DeleteHbarAllowance.into(),
                delete_account::DeleteAccount.into(),
                update_account::UpdateAccount.into(),
                create_account::CreateAccount.into(),
                sign_schedule_transaction::SignScheduleTransaction.into(),
                schedule_delete::ScheduleDelete.into(),
                approve_token_allowance::ApproveTokenAllowance.into(),
                transfer_hbar_with_allowance::TransferHbarWithAllowance.into(),
                delete_token_allowance::DeleteTokenAllowance.into(),
            ]
        },
    )
}
