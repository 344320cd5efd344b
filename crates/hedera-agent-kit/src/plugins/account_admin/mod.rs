//! Account keys, staking and transfers of several assets at once.

mod atomic_transfer;
mod create_multisig_account;
mod rotate_account_key;
mod signers;
mod stake_account;

use hak_core::Plugin;

/// `account-admin-plugin`: key rotation, threshold keys, staking and atomic transfers.
pub fn account_admin_plugin() -> Plugin {
    super::built_in(
        "account-admin-plugin",
        "Key rotation, threshold keys, staking and atomic transfers.",
        |_| {
            vec![
                rotate_account_key::RotateAccountKey.into(),
                create_multisig_account::CreateMultisigAccount.into(),
                stake_account::StakeAccount.into(),
                atomic_transfer::AtomicTransfer.into(),
            ]
        },
    )
}
