use crate::handling::{Operation, Signers, Tx};
use crate::ledger::ids::{EntityId, Num};
use crate::ledger::token::AIRDROPS;
use crate::ledger::{LAST_SYSTEM_ENTITY, Outcome, Status, ensure};
use crate::pb;
use crate::store::State;

impl Operation for pb::CryptoDeleteTransactionBody {
    fn check(&self) -> Outcome {
        ensure(
            self.delete_account_id.is_some() && self.transfer_account_id.is_some(),
            Status::AccountIdDoesNotExist,
        )?;
        ensure(
            self.delete_account_id != self.transfer_account_id,
            Status::TransferAccountSameAsDeleteAccount,
        )
    }

    fn subject(&self, state: &State) -> Option<Num> {
        Some(state.find_account(&self.delete_account_id)?.num)
    }

    fn signers(&self, signers: &mut Signers) -> Outcome {
        let is_system = self
            .delete_account_id
            .num()
            .is_some_and(|num| (1..=LAST_SYSTEM_ENTITY).contains(&num));
        ensure(!is_system, Status::EntityNotAllowedToDelete)?;
        signers.account(&self.delete_account_id, Status::InvalidAccountId)?;
        signers.receiver(&self.transfer_account_id, Status::InvalidTransferAccountId)
    }

    fn apply(&self, tx: &mut Tx) -> Outcome {
        let account = tx
            .state
            .live_account(&self.delete_account_id, Status::InvalidAccountId)?;
        let heir = tx
            .state
            .live_account(&self.transfer_account_id, Status::InvalidTransferAccountId)?;
        ensure(!account.is_contract, Status::InvalidAccountId)?;
        ensure(
            account.num > LAST_SYSTEM_ENTITY,
            Status::EntityNotAllowedToDelete,
        )?;
        ensure(
            account.num != heir.num,
            Status::TransferAccountSameAsDeleteAccount,
        )?;
        ensure_holds_no_tokens(tx.state, account.num)?;
        tx.move_hbar(
            account.num,
            heir.num,
            account.balance,
            Status::InsufficientAccountBalance,
        )?;
        tx.state.delete_account(account.num)
    }
}

/// What keeps an account or a contract from being deleted.
pub(crate) fn ensure_holds_no_tokens(state: &State, account: Num) -> Outcome {
    ensure(
        state.under(AIRDROPS, account).next().is_none(),
        Status::AccountHasPendingAirdrops,
    )?;
    let is_treasury = state
        .holdings(account)
        .any(|(token, _)| token.treasury == account && !token.deleted);
    ensure(!is_treasury, Status::AccountIsTreasury)?;
    let is_empty = state
        .holdings(account)
        .all(|(_, holding)| holding.balance == 0);
    ensure(is_empty, Status::TransactionRequiresZeroTokenBalances)
}
