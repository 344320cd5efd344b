//! Accounts, their allowances, and files.

use super::Reader;
use super::parties::address;
use crate::EntityId;
use crate::effects::{AdminAct, Asset, Effect, EffectKind, Party, Quantity, Role, Subject};
use crate::wire::convert::Numbered;
use crate::wire::pb;

impl Reader<'_> {
    pub(super) fn create_account(
        &mut self,
        create: &pb::CryptoCreateTransactionBody,
    ) -> Option<()> {
        use pb::crypto_create_transaction_body::StakedId;
        let account = Subject::Account(None);
        self.push(Effect::on(EffectKind::Create, account));
        self.fund(account, create.initial_balance.into());
        self.grant_key(Role::Key, account, &create.key);
        if let Some(StakedId::StakedAccountId(staked)) = &create.staked_id {
            self.grant_account(Role::StakingRewards, account, Some(staked))?;
        }
        self.hooks(&create.hook_creation_details, &create.delegation_address);
        Some(())
    }

    pub(super) fn update_account(
        &mut self,
        update: &pb::CryptoUpdateTransactionBody,
    ) -> Option<()> {
        use pb::crypto_update_transaction_body::StakedId;
        let account = Subject::Account(Some(address(self.account(&update.account_id_to_update)?)?));
        let stakes = update.staked_id.is_some() || update.decline_reward.is_some();
        let staking_alone = pb::CryptoUpdateTransactionBody {
            account_id_to_update: update.account_id_to_update.clone(),
            staked_id: update.staked_id.clone(),
            decline_reward: update.decline_reward,
            ..Default::default()
        };
        let acts = [
            (!stakes || *update != staking_alone).then_some(AdminAct::Update),
            stakes.then_some(AdminAct::Staking),
        ];
        self.change(
            acts.into_iter().flatten(),
            "changes the settings of",
            account,
        );
        self.grant_key(Role::Key, account, &update.key);
        if let Some(StakedId::StakedAccountId(staked)) = &update.staked_id {
            self.grant_account(Role::StakingRewards, account, Some(staked))?;
        }
        self.hooks(&update.hook_creation_details, &update.delegation_address);
        Some(())
    }

    pub(super) fn delete_account(
        &mut self,
        delete: &pb::CryptoDeleteTransactionBody,
    ) -> Option<()> {
        let (account, heir) = (
            self.account(&delete.delete_account_id)?,
            self.account(&delete.transfer_account_id)?,
        );
        self.delete(Subject::Account(Some(address(account)?)));
        self.push(
            Effect::flow(EffectKind::Sweep, Asset::Hbar, Quantity::Unbounded)
                .between(account, heir),
        );
        Some(())
    }

    /// An initial balance. Its recipients are whoever gets a key of `subject`.
    pub(super) fn fund(&mut self, subject: Subject, tinybars: u128) {
        if tinybars > 0 {
            let balance =
                Effect::flow(EffectKind::Transfer, Asset::Hbar, Quantity::Exact(tinybars));
            self.push(Effect {
                from: Some(self.frame.payer),
                subject: Some(subject),
                ..balance
            });
        }
    }

    /// A hook or a delegation lets code spend from the account with no signature.
    pub(super) fn hooks(&mut self, hooks: &[pb::HookCreationDetails], delegation: &[u8]) {
        if !hooks.is_empty() || !delegation.is_empty() {
            self.code("lets a contract act for an account");
        }
    }

    pub(super) fn approve(
        &mut self,
        approve: &pb::CryptoApproveAllowanceTransactionBody,
    ) -> Option<()> {
        for it in &approve.crypto_allowances {
            let (owner, spender) = (
                self.account_or_payer(&it.owner)?,
                self.account(&it.spender)?,
            );
            self.allow(
                Asset::Hbar,
                Quantity::AtMost(it.amount.unsigned_abs().into()),
                owner,
                spender,
            );
        }
        for it in &approve.token_allowances {
            let (owner, spender) = (
                self.account_or_payer(&it.owner)?,
                self.account(&it.spender)?,
            );
            let token = it.token_id.entity()?;
            let asset = if it.amount == 0 {
                Asset::Token(token)
            } else {
                self.asset(token)
            };
            self.allow(
                asset,
                Quantity::AtMost(it.amount.unsigned_abs().into()),
                owner,
                spender,
            );
            self.fungible_allowance_fees(token, owner, spender, it.amount.unsigned_abs().into());
        }
        for it in &approve.nft_allowances {
            let (owner, spender) = (
                self.account_or_payer(&it.owner)?,
                self.account(&it.spender)?,
            );
            let token = it.token_id.entity()?;
            let asset = Asset::Token(token);
            match it.approved_for_all {
                Some(true) => self.allow(asset, Quantity::Unbounded, owner, spender),
                Some(false) if it.serial_numbers.is_empty() => {
                    self.allow(asset, Quantity::AtMost(0), owner, spender)
                }
                _ => {}
            }
            if !it.serial_numbers.is_empty() {
                self.note_decimals(asset, 0);
                let allowance = Effect::flow(
                    EffectKind::Allowance,
                    asset,
                    Quantity::AtMost(it.serial_numbers.len() as u128),
                );
                self.push(
                    allowance
                        .between(owner, spender)
                        .with_serials(&it.serial_numbers),
                );
                self.allowance_fees(token, owner, it.serial_numbers.len() as u128);
            }
        }
        Some(())
    }

    fn allow(&mut self, asset: Asset, quantity: Quantity, owner: Party, spender: Party) {
        self.push(allowance(asset, quantity, owner, spender));
    }

    pub(super) fn revoke_nft_allowances(
        &mut self,
        delete: &pb::CryptoDeleteAllowanceTransactionBody,
    ) -> Option<()> {
        for it in &delete.nft_allowances {
            self.change(
                None,
                "revokes allowances on NFTs of",
                Subject::Token(Some(it.token_id.entity()?)),
            );
        }
        Some(())
    }

    /// Creates a file if there is no `id`.
    pub(super) fn write_file(
        &mut self,
        id: Option<EntityId>,
        keys: Option<&pb::KeyList>,
    ) -> Option<()> {
        let file = Subject::File(id);
        match id {
            Some(_) => self.change([AdminAct::Update], "changes", file)?,
            None => self.push(Effect::on(EffectKind::Create, file)),
        }
        let key = keys.map(|keys| pb::Key {
            key: Some(pb::key::Key::KeyList(keys.clone())),
        });
        self.grant_key(Role::Key, file, &key);
        Some(())
    }
}

/// An allowance of nothing is a revocation, and has no recipient.
pub(super) fn allowance(asset: Asset, quantity: Quantity, owner: Party, spender: Party) -> Effect {
    match quantity.bound() {
        Some(0) => Effect::new(EffectKind::Change).noting(format!(
            "revokes the allowance of {spender} for {asset} from {owner}"
        )),
        _ => Effect::flow(EffectKind::Allowance, asset, quantity).between(owner, spender),
    }
}
