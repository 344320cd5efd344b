use super::{auto_renew_account, check_renewal_period, names_account};
use crate::handling::{Operation, Signers, Tx, rules};
use crate::ledger::account::Account;
use crate::ledger::contract::{CONTRACTS, Contract, own_key};
use crate::ledger::ids::{Num, id};
use crate::ledger::keys;
use crate::ledger::time::Nanos;
use crate::ledger::{Outcome, Status, ensure};
use crate::pb::contract_update_transaction_body::{MemoField, StakedId};
use crate::pb::{self, key::Key as Kind};
use crate::services::crypto::set_max_auto_associations;
use crate::services::crypto::staking::{stake_to_account, stake_to_node};
use crate::store::State;

type Update = pb::ContractUpdateTransactionBody;

/// A node's own mark for "no expiry". It escapes the range check, and so fails as a reduction.
const UNSET_EXPIRY: i64 = i64::MIN;

impl Operation for Update {
    fn check(&self) -> Outcome {
        ensure(
            self.hook_creation_details.is_empty() && self.hook_ids_to_delete.is_empty(),
            Status::NotSupported,
        )?;
        ensure(self.contract_id.is_some(), Status::InvalidContractId)?;
        let can_administer =
            |key: &pb::Key| keys::is_valid(key) && !matches!(key.key, Some(Kind::ContractId(_)));
        ensure(
            self.admin_key
                .as_ref()
                .is_none_or(|key| keys::is_removal(key) || can_administer(key)),
            Status::InvalidAdminKey,
        )
    }

    fn subject(&self, state: &State) -> Option<Num> {
        Some(state.find_contract(&self.contract_id)?.num)
    }

    fn signers(&self, signers: &mut Signers) -> Outcome {
        let account = signers
            .state
            .find_contract(&self.contract_id)
            .ok_or(Status::InvalidContractId)?;
        let only_expiry = Self {
            contract_id: self.contract_id.clone(),
            expiration_time: self.expiration_time,
            ..Self::default()
        };
        if *self != only_expiry {
            signers.key(&Some(
                account
                    .admin_key()
                    .ok_or(Status::ModifyingImmutableContract)?,
            ));
        }
        signers.key(&self.admin_key);
        if names_account(&self.auto_renew_account_id) {
            signers.account(&self.auto_renew_account_id, Status::InvalidAutorenewAccount)?;
        }
        Ok(())
    }

    fn apply(&self, tx: &mut Tx) -> Outcome {
        let (mut account, mut contract) = tx.state.contract(&self.contract_id)?;
        ensure(!account.deleted, Status::InvalidContractId)?;
        change_lifetime(self, &mut account, tx.now)?;
        if let Some(key) = &self.admin_key {
            account.key = Some(if keys::is_removal(key) {
                own_key(account.num)
            } else {
                key.clone()
            });
        }
        let memo = match &self.memo_field {
            Some(MemoField::MemoWrapper(memo)) => Some(memo),
            // The older field cannot tell empty from absent.
            Some(MemoField::Memo(memo)) => Some(memo).filter(|memo| !memo.is_empty()),
            None => None,
        };
        if let Some(memo) = memo {
            rules::memo(memo)?;
            account.memo.clone_from(memo);
        }
        if let Some(max) = self.max_automatic_token_associations {
            set_max_auto_associations(&mut account, max)?;
        }
        if self.auto_renew_account_id.is_some() {
            // A node keeps, and reports, the 0.0.0 that removes it.
            contract.auto_renew_account =
                auto_renew_account(tx.state, &self.auto_renew_account_id)?.or(Some(0));
        }
        match &self.staked_id {
            Some(StakedId::StakedAccountId(target)) => {
                stake_to_account(tx.state, &mut account, target)?
            }
            Some(StakedId::StakedNodeId(node)) => {
                stake_to_node(tx.state, &mut account, *node, tx.now)?
            }
            None => {}
        }
        account.decline_reward = self.decline_reward.unwrap_or(account.decline_reward);
        tx.state.save_account(&account);
        tx.state.put(
            CONTRACTS,
            account.num,
            &Contract {
                modified: tx.now,
                ..contract
            },
        );
        tx.draft.receipt.contract_id = id(account.num);
        Ok(())
    }
}

fn change_lifetime(update: &Update, account: &mut Account, now: Nanos) -> Outcome {
    if let Some(expiry) = update.expiration_time {
        ensure(
            expiry.seconds != UNSET_EXPIRY,
            Status::ExpirationReductionNotAllowed,
        )?;
        rules::new_expiry(expiry.seconds, account.expiry, now)?;
        account.expiry = expiry.seconds;
    }
    if let Some(period) = update.auto_renew_period {
        check_renewal_period(period.seconds)?;
        account.auto_renew_period = period.seconds;
    }
    Ok(())
}
