use crate::handling::{Operation, Signers, Tx};
use crate::ledger::account::Account;
use crate::ledger::contract::{CONTRACTS, Contract};
use crate::ledger::ids::{Num, id};
use crate::ledger::{Outcome, Status, ensure};
use crate::pb::{self, contract_delete_transaction_body::Obtainers};
use crate::services::crypto::ensure_holds_no_tokens;
use crate::store::State;

impl Operation for pb::ContractDeleteTransactionBody {
    fn check(&self) -> Outcome {
        ensure(
            !self.permanent_removal,
            Status::PermanentRemovalRequiresSystemInitiation,
        )?;
        ensure(self.contract_id.is_some(), Status::InvalidContractId)
    }

    fn subject(&self, state: &State) -> Option<Num> {
        Some(state.find_contract(&self.contract_id)?.num)
    }

    fn signers(&self, signers: &mut Signers) -> Outcome {
        let account = signers
            .state
            .find_contract(&self.contract_id)
            .ok_or(Status::InvalidContractId)?;
        signers.key(&Some(
            account
                .admin_key()
                .ok_or(Status::ModifyingImmutableContract)?,
        ));
        match &self.obtainers {
            Some(obtainer) => signers.receiver(
                &id(find(signers.state, obtainer)?.num),
                Status::InvalidTransferAccountId,
            ),
            None => Ok(()),
        }
    }

    fn apply(&self, tx: &mut Tx) -> Outcome {
        let obtainer = find(
            tx.state,
            self.obtainers.as_ref().ok_or(Status::ObtainerRequired)?,
        )?;
        let (account, contract) = tx.state.contract(&self.contract_id)?;
        ensure(!account.deleted, Status::ContractDeleted)?;
        ensure(
            !obtainer.deleted,
            if obtainer.is_contract {
                Status::InvalidContractId
            } else {
                Status::ObtainerDoesNotExist
            },
        )?;
        ensure(obtainer.num != account.num, Status::ObtainerSameContractId)?;
        ensure_holds_no_tokens(tx.state, account.num)?;

        tx.move_hbar(
            account.num,
            obtainer.num,
            account.balance,
            Status::InsufficientAccountBalance,
        )?;
        tx.state.put(
            CONTRACTS,
            account.num,
            &Contract {
                obtainer: Some(obtainer.num),
                modified: tx.now,
                ..contract
            },
        );
        tx.draft.receipt.contract_id = id(account.num);
        tx.state.delete_account(account.num)
    }
}

fn find(state: &State, obtainer: &Obtainers) -> Outcome<Account> {
    match obtainer.clone() {
        Obtainers::TransferAccountId(id) => state
            .find_account(&Some(id))
            .ok_or(Status::InvalidTransferAccountId),
        Obtainers::TransferContractId(id) => state
            .find_contract(&Some(id))
            .ok_or(Status::InvalidContractId),
    }
}
