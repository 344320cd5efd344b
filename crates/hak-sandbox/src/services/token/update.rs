use super::roles::{Keys, Role};
use super::{MAX_BATCH, check_metadata, names_token, save};
use crate::handling::{Operation, Signer, Signers, Tx, rules};
use crate::ledger::ids::{EntityId, Num};
use crate::ledger::keys;
use crate::ledger::token::{HOLDINGS, Holding, NFTS, NFTS_BY_OWNER, Nft, Token};
use crate::ledger::{Outcome, Status, ensure};
use crate::pb::{self, TokenKeyValidation};
use crate::store::State;

impl Operation for pb::TokenUpdateTransactionBody {
    fn check(&self) -> Outcome {
        names_token(&self.token)?;
        Role::ALL.iter().try_for_each(|&role| {
            let is_valid = |key| keys::is_removal(key) || keys::is_valid(key);
            ensure(self.key(role).as_ref().is_none_or(is_valid), role.invalid())
        })
    }

    fn subject(&self, _: &State) -> Option<Num> {
        self.token.num()
    }

    /// Anyone may put off the expiry, a role may change what is its own, and the rest is the admin's.
    fn signers(&self, signers: &mut Signers) -> Outcome {
        let token = signers.state.token(&self.token)?;
        let removes_a_key = Role::ALL
            .iter()
            .any(|role| self.key(*role).as_ref().is_some_and(keys::is_removal));
        let needs_admin = removes_a_key
            || self.admin_key.is_some()
            || self.treasury.is_some()
            || self.auto_renew_account.is_some()
            || self.auto_renew_period.is_some()
            || self.memo.is_some()
            || !self.name.is_empty()
            || !self.symbol.is_empty()
            || (self.metadata.is_some() && token.metadata_key.is_none());
        if needs_admin {
            Role::Admin.ensure_on(&token)?;
            signers.key(&token.admin_key);
        } else if self.metadata.is_some() {
            admin_or_role(signers, &token, Role::Metadata, None)?;
        }
        if self.treasury.is_some() {
            signers.account(&self.treasury, Status::InvalidAccountId)?;
        }
        if self.auto_renew_account.is_some() {
            signers.account(&self.auto_renew_account, Status::InvalidAutorenewAccount)?;
        }
        signers.key(&self.admin_key);

        let proves_new_keys = self.key_verification_mode() == TokenKeyValidation::FullValidation;
        for &role in Role::ALL.iter().filter(|role| **role != Role::Admin) {
            if let Some(key) = self.key(role).as_ref().filter(|key| !keys::is_removal(key)) {
                admin_or_role(signers, &token, role, proves_new_keys.then_some(key))?;
            }
        }
        Ok(())
    }

    fn apply(&self, tx: &mut Tx) -> Outcome {
        let mut token = tx.state.usable_token(&self.token)?;
        if let Some(memo) = &self.memo {
            rules::memo(memo)?;
            token.memo.clone_from(memo);
        }
        if let Some(metadata) = &self.metadata {
            check_metadata(metadata)?;
            token.metadata.clone_from(metadata);
        }
        if !self.symbol.is_empty() {
            rules::text(&self.symbol, Status::TokenSymbolTooLong)?;
            token.symbol.clone_from(&self.symbol);
        }
        if !self.name.is_empty() {
            rules::text(&self.name, Status::TokenNameTooLong)?;
            token.name.clone_from(&self.name);
        }
        if let Some(expiry) = self.expiry {
            rules::new_expiry(expiry.seconds, token.expiry, tx.now)?;
            token.expiry = expiry.seconds;
        }
        if let Some(period) = self.auto_renew_period {
            ensure(period.seconds > 0, Status::InvalidRenewalPeriod)?;
            rules::auto_renew_period(period.seconds)?;
            token.auto_renew_period = Some(period.seconds);
        }
        if self.auto_renew_account.is_some() {
            let account = tx
                .state
                .usable_account(&self.auto_renew_account, Status::InvalidAutorenewAccount)?;
            token.auto_renew_account = Some(account.num);
        }
        if self.treasury.is_some() {
            let treasury = tx
                .state
                .live_account(&self.treasury, Status::InvalidTreasuryAccountForToken)?
                .num;
            if treasury != token.treasury {
                hand_over(tx, &token, treasury)?;
                token.treasury = treasury;
            }
        }
        for &role in Role::ALL {
            if let Some(key) = self.key(role) {
                role.ensure_on(&token)?;
                role.assign(&mut token, (!keys::is_removal(key)).then(|| key.clone()));
            }
        }
        save(tx, token);
        Ok(())
    }
}

/// Requires the admin key, or else the role's key together with its `successor`.
fn admin_or_role(
    signers: &mut Signers,
    token: &Token,
    role: Role,
    successor: Option<&pb::Key>,
) -> Outcome {
    if token.key(role).is_none() {
        Role::Admin.ensure_on(token)?;
        return Err(role.absent());
    }
    let holders = keys::all_of(token.key(role).iter().chain(successor).cloned().collect());
    let either = keys::any_of(
        [holders]
            .into_iter()
            .chain(token.admin_key.clone())
            .collect(),
    );
    signers.required.push(Signer::Key(either));
    Ok(())
}

/// Moves all that the treasury holds to its successor.
fn hand_over(tx: &mut Tx, token: &Token, successor: Num) -> Outcome {
    if tx.state.holding(successor, token.num).is_err() {
        let has_slot = tx.state.account(successor)?.has_free_association();
        ensure(has_slot, Status::NoRemainingAutomaticAssociations)?;
        tx.associate_automatically(successor, token)?;
    }
    let holding = Holding {
        frozen: false,
        kyc_granted: true,
        ..tx.state.holding(successor, token.num)?
    };
    tx.state.put(HOLDINGS, (successor, token.num), &holding);

    let balance = tx.state.usable_holding(token.treasury, token.num)?.balance;
    if !token.is_nft {
        tx.adjust_token(token.treasury, token.num, -balance, Status::FailInvalid)?;
        return tx.adjust_token(successor, token.num, balance, Status::FailInvalid);
    }
    ensure(
        balance == 0 || holding.balance == 0,
        Status::TransactionRequiresZeroTokenBalances,
    )?;
    let owned: Vec<_> = tx
        .state
        .under(NFTS_BY_OWNER, (token.treasury, token.num))
        .collect();
    owned.into_iter().try_for_each(|((_, _, serial), ())| {
        tx.move_nft(token.num, serial, Some(token.treasury), Some(successor))
    })
}

impl Operation for pb::TokenUpdateNftsTransactionBody {
    fn check(&self) -> Outcome {
        names_token(&self.token)?;
        ensure(
            !self.serial_numbers.is_empty(),
            Status::MissingSerialNumbers,
        )
    }

    fn subject(&self, _: &State) -> Option<Num> {
        self.token.num()
    }

    /// The supply key will do for NFTs that have not left the treasury.
    fn signers(&self, signers: &mut Signers) -> Outcome {
        let token = signers.state.token(&self.token)?;
        let in_treasury = self.serial_numbers.iter().all(|serial| {
            signers
                .state
                .nft(token.num, *serial)
                .ok()
                .is_none_or(|nft| nft.owner == Some(token.treasury))
        });
        let allowed: Vec<_> = token
            .metadata_key
            .into_iter()
            .chain(token.supply_key.filter(|_| in_treasury))
            .collect();
        let absent = if in_treasury {
            Status::TokenHasNoMetadataOrSupplyKey
        } else {
            Status::TokenHasNoMetadataKey
        };
        ensure(!allowed.is_empty(), absent)?;
        signers.required.push(Signer::Key(keys::any_of(allowed)));
        Ok(())
    }

    fn apply(&self, tx: &mut Tx) -> Outcome {
        let token = tx.state.usable_token(&self.token)?;
        check_metadata(self.metadata.as_deref().unwrap_or_default())?;
        ensure(
            self.serial_numbers.len() <= MAX_BATCH,
            Status::BatchSizeLimitExceeded,
        )?;
        for &serial in &self.serial_numbers {
            ensure(serial > 0, Status::InvalidTokenNftSerialNumber)?;
            let nft = tx.state.nft(token.num, serial)?;
            if let Some(metadata) = self.metadata.clone() {
                tx.state.put(
                    NFTS,
                    (token.num, serial),
                    &Nft {
                        metadata,
                        modified: tx.now,
                        ..nft
                    },
                );
            }
        }
        Ok(())
    }
}
