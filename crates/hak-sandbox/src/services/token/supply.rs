//! Minting, burning and wiping.

use std::collections::BTreeSet;

use super::roles::Role;
use super::{MAX_BATCH, check_metadata, names_token, save};
use crate::handling::{Operation, Signers, Tx};
use crate::ledger::ids::{EntityId, Num};
use crate::ledger::token::{NFTS, Nft, Token};
use crate::ledger::{Outcome, Status, ensure};
use crate::pb;
use crate::store::State;

/// A change is an amount or a list of NFTs, never both.
fn check_quantity(amount: u64, nfts: usize, invalid: Status) -> Outcome {
    ensure(i64::try_from(amount).is_ok(), invalid)?;
    ensure(amount == 0 || nfts == 0, Status::InvalidTransactionBody)
}

fn check_serials(serials: &[i64]) -> Outcome {
    ensure(
        serials.iter().all(|serial| *serial > 0),
        Status::InvalidNftId,
    )
}

/// The token of a change of supply that touches so many NFTs.
fn token_for(state: &State, id: &Option<pb::TokenId>, role: Role, nfts: usize) -> Outcome<Token> {
    let token = state.usable_token(id)?;
    ensure(nfts <= MAX_BATCH, Status::BatchSizeLimitExceeded)?;
    role.ensure_on(&token)?;
    Ok(token)
}

fn change_supply(tx: &mut Tx, token: &Token, change: i64, invalid: Status) -> Outcome {
    let total_supply = token
        .total_supply
        .checked_add(change)
        .filter(|total| *total >= 0)
        .ok_or(invalid)?;
    ensure(
        token.max_supply.is_none_or(|max| total_supply <= max),
        Status::TokenMaxSupplyReached,
    )?;
    tx.draft.receipt.new_total_supply = total_supply.unsigned_abs();
    save(
        tx,
        Token {
            total_supply,
            ..token.clone()
        },
    );
    Ok(())
}

/// A serial that is listed twice is destroyed once.
fn destroy_nfts(
    tx: &mut Tx,
    token: &Token,
    owner: Num,
    serials: &[i64],
    not_owned: Status,
) -> Outcome {
    let serials: BTreeSet<_> = serials.iter().copied().collect();
    for &serial in &serials {
        ensure(
            tx.state.nft(token.num, serial)?.owner == Some(owner),
            not_owned,
        )?;
        tx.move_nft(token.num, serial, Some(owner), None)?;
    }
    change_supply(tx, token, -(serials.len() as i64), Status::FailInvalid)
}

impl Operation for pb::TokenMintTransactionBody {
    fn check(&self) -> Outcome {
        names_token(&self.token)?;
        check_quantity(
            self.amount,
            self.metadata.len(),
            Status::InvalidTokenMintAmount,
        )
    }

    fn subject(&self, _: &State) -> Option<Num> {
        self.token.num()
    }

    fn signers(&self, signers: &mut Signers) -> Outcome {
        Role::Supply.signs(signers, &self.token)
    }

    fn apply(&self, tx: &mut Tx) -> Outcome {
        const INVALID: Status = Status::InvalidTokenMintAmount;
        let mut token = token_for(tx.state, &self.token, Role::Supply, self.metadata.len())?;
        self.metadata
            .iter()
            .try_for_each(|metadata| check_metadata(metadata))?;
        tx.state.usable_holding(token.treasury, token.num)?;
        if !token.is_nft {
            change_supply(tx, &token, self.amount.cast_signed(), INVALID)?;
            return tx.adjust_token(
                token.treasury,
                token.num,
                self.amount.cast_signed(),
                INVALID,
            );
        }
        ensure(!self.metadata.is_empty(), Status::InvalidTokenMintMetadata)?;
        for metadata in &self.metadata {
            token.last_serial += 1;
            let nft = Nft {
                metadata: metadata.clone(),
                created: tx.now,
                ..Nft::default()
            };
            tx.state.put(NFTS, (token.num, token.last_serial), &nft);
            tx.move_nft(token.num, token.last_serial, None, Some(token.treasury))?;
            tx.draft.receipt.serial_numbers.push(token.last_serial);
        }
        change_supply(tx, &token, self.metadata.len() as i64, INVALID)
    }
}

impl Operation for pb::TokenBurnTransactionBody {
    fn check(&self) -> Outcome {
        names_token(&self.token)?;
        check_quantity(
            self.amount,
            self.serial_numbers.len(),
            Status::InvalidTokenBurnAmount,
        )?;
        check_serials(&self.serial_numbers)
    }

    fn subject(&self, _: &State) -> Option<Num> {
        self.token.num()
    }

    fn signers(&self, signers: &mut Signers) -> Outcome {
        Role::Supply.signs(signers, &self.token)
    }

    fn apply(&self, tx: &mut Tx) -> Outcome {
        let token = token_for(
            tx.state,
            &self.token,
            Role::Supply,
            self.serial_numbers.len(),
        )?;
        tx.state.usable_holding(token.treasury, token.num)?;
        if token.is_nft {
            ensure(
                !self.serial_numbers.is_empty(),
                Status::InvalidTokenBurnMetadata,
            )?;
            return destroy_nfts(
                tx,
                &token,
                token.treasury,
                &self.serial_numbers,
                Status::TreasuryMustOwnBurnedNft,
            );
        }
        let change = -self.amount.cast_signed();
        change_supply(tx, &token, change, Status::InvalidTokenBurnAmount)?;
        tx.adjust_token(
            token.treasury,
            token.num,
            change,
            Status::InsufficientTokenBalance,
        )
    }
}

impl Operation for pb::TokenWipeAccountTransactionBody {
    fn check(&self) -> Outcome {
        names_token(&self.token)?;
        ensure(self.account.is_some(), Status::InvalidAccountId)?;
        check_quantity(
            self.amount,
            self.serial_numbers.len(),
            Status::InvalidWipingAmount,
        )?;
        check_serials(&self.serial_numbers)
    }

    fn subject(&self, _: &State) -> Option<Num> {
        self.token.num()
    }

    fn signers(&self, signers: &mut Signers) -> Outcome {
        Role::Wipe.signs(signers, &self.token)
    }

    fn apply(&self, tx: &mut Tx) -> Outcome {
        const INVALID: Status = Status::InvalidWipingAmount;
        let account = tx
            .state
            .live_account(&self.account, Status::InvalidAccountId)?
            .num;
        let token = token_for(tx.state, &self.token, Role::Wipe, self.serial_numbers.len())?;
        tx.state.usable_holding(account, token.num)?;
        ensure(
            account != token.treasury,
            Status::CannotWipeTokenTreasuryAccount,
        )?;
        if token.is_nft || !self.serial_numbers.is_empty() {
            ensure(!self.serial_numbers.is_empty(), INVALID)?;
            return destroy_nfts(
                tx,
                &token,
                account,
                &self.serial_numbers,
                Status::AccountDoesNotOwnWipedNft,
            );
        }
        let change = -self.amount.cast_signed();
        change_supply(tx, &token, change, INVALID)?;
        tx.adjust_token(account, token.num, change, INVALID)
    }
}
