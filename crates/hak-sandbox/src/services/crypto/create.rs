use super::staking::{NO_NODE, stake_to_account, stake_to_node};
use crate::handling::{Operation, Signer, Signers, Tx, rules};
use crate::ledger::account::{Account, UNLIMITED_ASSOCIATIONS, alias_key};
use crate::ledger::ids::{Address, Num, id, long_zero_num};
use crate::ledger::keys;
use crate::ledger::time::SECOND;
use crate::ledger::{Outcome, Status, ensure};
use crate::pb::{self, crypto_create_transaction_body::StakedId};

impl Operation for pb::CryptoCreateTransactionBody {
    fn check(&self) -> Outcome {
        ensure(
            self.hook_creation_details.is_empty() && self.delegation_address.is_empty(),
            Status::NotSupported,
        )?;
        ensure(
            self.auto_renew_period
                .is_some_and(|period| period.seconds >= 0),
            Status::InvalidRenewalPeriod,
        )?;
        ensure(
            i64::try_from(self.initial_balance).is_ok(),
            Status::InvalidInitialBalance,
        )?;
        ensure(
            self.max_automatic_token_associations >= UNLIMITED_ASSOCIATIONS,
            Status::InvalidMaxAutoAssociations,
        )?;
        let key = self
            .key
            .as_ref()
            .filter(|key| !keys::is_empty(key))
            .ok_or(Status::KeyRequired)?;
        ensure(keys::is_valid(key), Status::InvalidAdminKey)?;
        let alias_is_valid = match Address::try_from(&*self.alias) {
            Ok(address) => long_zero_num(&address).is_none(),
            Err(_) => self.alias.is_empty() || alias_key(&self.alias).as_ref() == Some(key),
        };
        ensure(alias_is_valid, Status::InvalidAliasKey)
    }

    fn payer_outlay(&self, _: Num, _: i64) -> i64 {
        self.initial_balance.cast_signed()
    }

    fn signers(&self, signers: &mut Signers) -> Outcome {
        // An address that comes from the account's own key needs no proof of ownership (HIP-583).
        let own = self.key.as_ref().and_then(keys::evm_address);
        let address = Address::try_from(&*self.alias).ok();
        let foreign = address.filter(|address| Some(*address) != own);
        signers.required.extend(foreign.map(Signer::Address));
        signers.key(&alias_key(&self.alias));
        if self.receiver_sig_required {
            signers.key(&self.key);
        }
        Ok(())
    }

    fn apply(&self, tx: &mut Tx) -> Outcome {
        let auto_renew_period = self.auto_renew_period.unwrap_or_default().seconds;
        rules::memo(&self.memo)?;
        rules::auto_renew_period(auto_renew_period)?;
        ensure(
            self.max_automatic_token_associations <= rules::MAX_AUTO_ASSOCIATIONS,
            Status::InvalidMaxAutoAssociations,
        )?;
        ensure(
            tx.state.account_by_alias(&self.alias).is_none(),
            Status::AliasAlreadyAssigned,
        )?;

        let mut account = Account {
            alias: self.alias.clone(),
            memo: self.memo.clone(),
            receiver_sig_required: self.receiver_sig_required,
            max_auto_associations: self.max_automatic_token_associations,
            auto_renew_period,
            expiry: tx.now / SECOND + auto_renew_period,
            decline_reward: self.decline_reward,
            ..Account::new(tx.create_entity(), self.key.clone(), tx.now)
        };
        match &self.staked_id {
            Some(StakedId::StakedAccountId(target)) => {
                stake_to_account(tx.state, &mut account, target)?
            }
            Some(StakedId::StakedNodeId(NO_NODE)) => return Err(Status::InvalidStakingId),
            Some(StakedId::StakedNodeId(node)) => {
                stake_to_node(tx.state, &mut account, *node, tx.now)?
            }
            None => {}
        }
        tx.state.add_account(&account);
        tx.draft.receipt.account_id = id(account.num);
        if !account.alias.is_empty() {
            tx.draft.record.evm_address = account.evm_address().to_vec();
        }
        tx.move_hbar(
            tx.payer,
            account.num,
            self.initial_balance.cast_signed(),
            Status::InsufficientPayerBalance,
        )
    }
}
