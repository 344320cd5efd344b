use super::roles::{Keys, Role};
use super::{check_metadata, fee_schedule, save};
use crate::handling::{Operation, Signers, Tx, rules};
use crate::ledger::account::DEFAULT_AUTO_RENEW;
use crate::ledger::ids::{EntityId, id};
use crate::ledger::keys;
use crate::ledger::time::SECOND;
use crate::ledger::token::{Holding, Token};
use crate::ledger::{Outcome, Status, ensure};
use crate::pb::{self, TokenSupplyType, TokenType};

impl Operation for pb::TokenCreateTransactionBody {
    fn check(&self) -> Outcome {
        let kind = TokenType::try_from(self.token_type).or(Err(Status::NotSupported))?;
        let is_nft = kind == TokenType::NonFungibleUnique;
        let supply = self.initial_supply.cast_signed();
        ensure(
            supply == 0 || (supply > 0 && !is_nft),
            Status::InvalidTokenInitialSupply,
        )?;
        let decimals = self.decimals.cast_signed();
        ensure(
            decimals == 0 || (decimals > 0 && !is_nft),
            Status::InvalidTokenDecimals,
        )?;
        match TokenSupplyType::try_from(self.supply_type).or(Err(Status::NotSupported))? {
            TokenSupplyType::Infinite => {
                ensure(self.max_supply == 0, Status::InvalidTokenMaxSupply)?
            }
            TokenSupplyType::Finite => {
                ensure(self.max_supply > 0, Status::InvalidTokenMaxSupply)?;
                ensure(supply <= self.max_supply, Status::InvalidTokenInitialSupply)?;
            }
        }
        ensure(
            self.treasury.is_some(),
            Status::InvalidTreasuryAccountForToken,
        )?;
        ensure(
            !is_nft || self.supply_key.is_some(),
            Status::TokenHasNoSupplyKey,
        )?;
        ensure(
            !self.freeze_default || self.freeze_key.is_some(),
            Status::TokenHasNoFreezeKey,
        )
    }

    fn signers(&self, signers: &mut Signers) -> Outcome {
        signers.account(&self.treasury, Status::InvalidAccountId)?;
        if self.auto_renew_account.is_some() {
            signers.account(&self.auto_renew_account, Status::InvalidAutorenewAccount)?;
        }
        signers.key(&self.admin_key);
        self.custom_fees.iter().try_for_each(|fee| {
            let collector = &fee.fee_collector_account_id;
            if fee_schedule::is_paid_in_own_token(fee) {
                signers.account(collector, Status::InvalidCustomFeeCollector)
            } else {
                signers.receiver(collector, Status::InvalidCustomFeeCollector)
            }
        })
    }

    fn apply(&self, tx: &mut Tx) -> Outcome {
        let treasury = tx
            .state
            .usable_account(&self.treasury, Status::InvalidTreasuryAccountForToken)?
            .num;
        rules::memo(&self.memo)?;
        ensure(!self.symbol.is_empty(), Status::MissingTokenSymbol)?;
        rules::text(&self.symbol, Status::TokenSymbolTooLong)?;
        ensure(!self.name.is_empty(), Status::MissingTokenName)?;
        rules::text(&self.name, Status::TokenNameTooLong)?;

        let mut token = Token {
            num: tx.create_entity(),
            name: self.name.clone(),
            symbol: self.symbol.clone(),
            memo: self.memo.clone(),
            metadata: self.metadata.clone(),
            is_nft: self.token_type() == TokenType::NonFungibleUnique,
            decimals: self.decimals,
            initial_supply: self.initial_supply.cast_signed(),
            total_supply: self.initial_supply.cast_signed(),
            max_supply: (self.max_supply > 0).then_some(self.max_supply),
            treasury,
            freeze_default: self.freeze_default,
            custom_fees_since: tx.now,
            created: tx.now,
            ..Token::default()
        };
        for &role in Role::ALL {
            let key = self
                .key(role)
                .clone()
                .filter(|key| role != Role::Admin || !keys::is_removal(key));
            ensure(key.as_ref().is_none_or(keys::is_valid), role.invalid())?;
            role.assign(&mut token, key);
        }
        check_metadata(&self.metadata)?;
        set_lifetime(self, tx, &mut token)?;
        token.custom_fees = fee_schedule::at_creation(tx.state, &token, &self.custom_fees)?;

        // The treasury, and whoever collects fees in the new token, can use it from the start.
        let collectors = self.custom_fees.iter().zip(&token.custom_fees);
        let collectors = collectors
            .filter(|(asked, _)| fee_schedule::is_paid_in_own_token(asked))
            .filter_map(|(_, fee)| fee.fee_collector_account_id.num());
        let holding = Holding {
            kyc_granted: true,
            created: tx.now,
            ..Holding::default()
        };
        for account in [treasury].into_iter().chain(collectors) {
            if tx.state.holding(account, token.num).is_err() {
                tx.add_association(account, token.num, &holding);
            }
        }
        tx.adjust_token(
            treasury,
            token.num,
            token.initial_supply,
            Status::InvalidTokenInitialSupply,
        )?;
        tx.draft.receipt.token_id = id(token.num);
        save(tx, token);
        Ok(())
    }
}

/// A renewal period with an account to pay for it overrides an explicit expiry.
fn set_lifetime(body: &pb::TokenCreateTransactionBody, tx: &Tx, token: &mut Token) -> Outcome {
    if body.auto_renew_account.is_some() {
        let account = tx
            .state
            .usable_account(&body.auto_renew_account, Status::InvalidAutorenewAccount)?;
        token.auto_renew_account = Some(account.num);
    }
    if let Some(period) = body.auto_renew_period {
        rules::auto_renew_period(period.seconds).or(Err(Status::InvalidRenewalPeriod))?;
        token.auto_renew_period = Some(period.seconds);
    }
    let renews_itself = token.auto_renew_account.is_some() && token.auto_renew_period.is_some();
    token.expiry = match body.expiry {
        Some(expiry) if !renews_itself => expiry.seconds,
        _ => tx.now / SECOND + token.auto_renew_period.unwrap_or(DEFAULT_AUTO_RENEW),
    };
    rules::expiry(token.expiry, tx.now)
}
