use super::staking::{stake_to_account, stake_to_node};
use crate::handling::{Operation, Signers, Tx, rules};
use crate::ledger::account::{Account, UNLIMITED_ASSOCIATIONS};
use crate::ledger::ids::Num;
use crate::ledger::keys;
use crate::ledger::{Outcome, Status, ensure};
use crate::pb;
use crate::pb::crypto_update_transaction_body::{ReceiverSigRequiredField, StakedId};
use crate::store::State;

impl Operation for pb::CryptoUpdateTransactionBody {
    fn check(&self) -> Outcome {
        let uses_hooks =
            !self.hook_creation_details.is_empty() || !self.hook_ids_to_delete.is_empty();
        ensure(
            !uses_hooks && self.delegation_address.is_empty(),
            Status::NotSupported,
        )?;
        ensure(
            self.account_id_to_update.is_some(),
            Status::AccountIdDoesNotExist,
        )?;
        ensure(
            self.auto_renew_period
                .is_none_or(|period| period.seconds >= 0),
            Status::InvalidRenewalPeriod,
        )?;
        ensure(
            self.key.as_ref().is_none_or(keys::is_valid),
            Status::InvalidAdminKey,
        )
    }

    fn subject(&self, state: &State) -> Option<Num> {
        Some(state.find_account(&self.account_id_to_update)?.num)
    }

    fn signers(&self, signers: &mut Signers) -> Outcome {
        signers.key(&self.key);
        signers.account(&self.account_id_to_update, Status::InvalidAccountId)
    }

    fn apply(&self, tx: &mut Tx) -> Outcome {
        let mut account = tx
            .state
            .live_account(&self.account_id_to_update, Status::InvalidAccountId)?;
        ensure(!account.is_contract, Status::InvalidAccountId)?;
        if self.key.is_some() {
            account.key.clone_from(&self.key);
        }
        if let Some(memo) = &self.memo {
            rules::memo(memo)?;
            account.memo.clone_from(memo);
        }
        if let Some(period) = self.auto_renew_period {
            rules::auto_renew_period(period.seconds)?;
            account.auto_renew_period = period.seconds;
        }
        if let Some(expiry) = self.expiration_time {
            rules::new_expiry(expiry.seconds, account.expiry, tx.now)?;
            account.expiry = expiry.seconds;
        }
        if let Some(max) = self.max_automatic_token_associations {
            set_max_auto_associations(&mut account, max)?;
        }
        match self.receiver_sig_required_field {
            Some(ReceiverSigRequiredField::ReceiverSigRequiredWrapper(required)) => {
                account.receiver_sig_required = required;
            }
            // The older field cannot tell false from absent.
            Some(ReceiverSigRequiredField::ReceiverSigRequired(required)) => {
                account.receiver_sig_required |= required
            }
            None => {}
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
        Ok(())
    }
}

pub(crate) fn set_max_auto_associations(account: &mut Account, max: i32) -> Outcome {
    ensure(
        max >= UNLIMITED_ASSOCIATIONS,
        Status::InvalidMaxAutoAssociations,
    )?;
    ensure(
        max <= rules::MAX_AUTO_ASSOCIATIONS,
        Status::RequestedNumAutomaticAssociationsExceedsAssociationLimit,
    )?;
    ensure(
        max == UNLIMITED_ASSOCIATIONS || max >= account.used_auto_associations,
        Status::ExistingAutomaticAssociationsExceedGivenLimit,
    )?;
    account.max_auto_associations = max;
    Ok(())
}
