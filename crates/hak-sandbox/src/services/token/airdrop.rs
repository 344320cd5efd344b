//! An airdrop is a transfer to those who can take it now, and a pending offer to the rest.

use super::pending::Pending;
use crate::handling::{Operation, Signer, Signers, Tx, rules};
use crate::ledger::ids::Num;
use crate::ledger::token::Token;
use crate::ledger::{Outcome, Status, ensure};
use crate::pb;
use crate::pricing::Surcharge;
use crate::services::transfer::custom_fees::{self, Charge};
use crate::services::transfer::{self, Plan, TokenPlan};
use crate::store::State;

impl Operation for pb::TokenAirdropTransactionBody {
    fn check(&self) -> Outcome {
        ensure(
            !self.token_transfers.is_empty(),
            Status::EmptyTokenTransferBody,
        )?;
        for list in &self.token_transfers {
            let debits = list
                .transfers
                .iter()
                .filter(|entry| entry.amount < 0)
                .count();
            let one_sender = (list.transfers.is_empty() || debits == 1)
                && list
                    .nft_transfers
                    .array_windows()
                    .all(|[a, b]| a.sender_account_id == b.sender_account_id);
            ensure(one_sender, Status::AirdropContainsMultipleSendersForAToken)?;
            let by_allowance = list.transfers.iter().any(|entry| entry.is_approval)
                || list.nft_transfers.iter().any(|nft| nft.is_approval);
            ensure(!by_allowance, Status::NotSupported)?;
        }
        transfer::check_token_lists(&self.token_transfers)
    }

    fn signers(&self, signers: &mut Signers) -> Outcome {
        transfer::token_list_signers(signers, &self.token_transfers, false)
    }

    fn apply(&self, tx: &mut Tx) -> Outcome {
        let mut plan = Plan::resolve(tx, &[], &self.token_transfers)?;
        for moves in &plan.tokens {
            ensure_sender_can(tx.state, moves)?;
            ensure(
                !custom_fees::incurs_royalty(&plan, moves),
                Status::TokenAirdropWithFallbackRoyalty,
            )?;
        }
        let mut fees = custom_fees::assess(tx.state, &plan)?;
        for moves in &mut plan.tokens {
            defer_amounts(tx, moves, &mut fees)?;
            defer_nfts(tx, moves)?;
            moves.carry_out(tx)?;
        }
        custom_fees::collect(tx, fees)
    }
}

/// The sender must hold even what will only be pending, though nothing is set aside.
fn ensure_sender_can(state: &State, moves: &TokenPlan) -> Outcome {
    let token = moves.token.num;
    for debit in moves.amounts.iter().filter(|entry| entry.amount < 0) {
        let balance = state.usable_holding(debit.account, token)?.balance;
        ensure(
            balance + debit.amount >= 0,
            Status::InsufficientTokenBalance,
        )?;
    }
    rules::distinct(
        moves.nfts.iter().map(|nft| nft.serial),
        Status::InvalidAccountAmounts,
    )?;
    moves.nfts.iter().try_for_each(|nft| {
        state.usable_holding(nft.from, token)?;
        ensure(
            state.nft(token, nft.serial)?.owner == Some(nft.from),
            Status::SenderDoesNotOwnNftSerialNo,
        )
    })
}

/// Whether the airdrop waits for a receiver. Charges for it if the receiver is not ready.
fn waits_for(tx: &mut Tx, receiver: Num, token: &Token) -> Outcome<bool> {
    let account = tx.state.account(receiver)?;
    let is_associated = tx.state.holding(receiver, token.num).is_ok();
    let consents = !account.receiver_sig_required || Signer::of(&account).has_signed(tx.signatures);
    if !(is_associated && consents) {
        tx.surcharge(Surcharge::Airdrop)?;
    }
    Ok(!(consents && (is_associated || account.has_free_association())))
}

/// Takes out of `moves` the credits that must wait, and makes them pending.
fn defer_amounts(tx: &mut Tx, moves: &mut TokenPlan, fees: &mut [Charge]) -> Outcome {
    let Some(mut debit) = moves.amounts.iter().copied().find(|entry| entry.amount < 0) else {
        return Ok(());
    };
    let token = moves.token.num;
    let mut delivered = Vec::new();
    for credit in moves.amounts.iter().filter(|entry| entry.amount > 0) {
        if !waits_for(tx, credit.account, &moves.token)? {
            delivered.push(*credit);
            continue;
        }
        debit.amount += credit.amount;
        // The sender pays now what would have been withheld from the credit, and offers the rest.
        let mut amount = credit.amount;
        let withheld = fees
            .iter_mut()
            .filter(|fee| fee.withheld && fee.token == Some(token));
        for (payer, part) in withheld.flat_map(|fee| &mut fee.payers) {
            if *payer == credit.account {
                *payer = debit.account;
                amount -= *part;
            }
        }
        let pending = Pending {
            sender: debit.account,
            receiver: credit.account,
            token,
            serial: 0,
        };
        offer(tx, pending, amount)?;
    }
    delivered.push(debit);
    moves.amounts = delivered;
    Ok(())
}

fn defer_nfts(tx: &mut Tx, moves: &mut TokenPlan) -> Outcome {
    for nft in std::mem::take(&mut moves.nfts) {
        if waits_for(tx, nft.to, &moves.token)? {
            offer(
                tx,
                Pending {
                    sender: nft.from,
                    receiver: nft.to,
                    token: moves.token.num,
                    serial: nft.serial,
                },
                0,
            )?;
        } else {
            moves.nfts.push(nft);
        }
    }
    Ok(())
}

/// Amounts that are offered again add up. A first offer pays for the association that a claim makes.
fn offer(tx: &mut Tx, pending: Pending, amount: i64) -> Outcome {
    let earlier = pending.amount(tx.state);
    ensure(
        earlier.is_none() || pending.serial == 0,
        Status::PendingNftAirdropAlreadyExists,
    )?;
    if earlier.is_none() {
        tx.surcharge(Surcharge::Association)?;
    }
    let total = earlier
        .unwrap_or(0)
        .checked_add(amount)
        .ok_or(Status::InsufficientTokenBalance)?;
    pending.save(tx, total);
    Ok(())
}
