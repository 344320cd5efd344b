use crate::handling::{Tx, rules};
use crate::ledger::ids::{Num, alias_of};
use crate::ledger::token::Token;
use crate::ledger::{Outcome, Status, ensure};
use crate::pb;
use crate::services::crypto::create_for_alias;

/// Of HBAR entries, of fungible entries, and of NFTs.
const MAX_ENTRIES: usize = 10;

/// A transfer with its accounts and tokens looked up.
#[derive(Default)]
pub(crate) struct Plan {
    pub hbar: Vec<Adjustment>,
    pub tokens: Vec<TokenPlan>,
}

pub(crate) struct TokenPlan {
    pub token: Token,
    pub amounts: Vec<Adjustment>,
    pub nfts: Vec<NftMove>,
}

#[derive(Clone, Copy)]
pub(crate) struct Adjustment {
    pub account: Num,
    pub amount: i64,
    pub by_allowance: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct NftMove {
    pub from: Num,
    pub to: Num,
    pub serial: i64,
    pub by_allowance: bool,
}

impl Plan {
    /// Creates an account for each unknown alias that receives something.
    pub(crate) fn resolve(
        tx: &mut Tx,
        hbar: &[pb::AccountAmount],
        lists: &[pb::TokenTransferList],
    ) -> Outcome<Self> {
        let total =
            |count: fn(&pb::TokenTransferList) -> usize| lists.iter().map(count).sum::<usize>();
        ensure(
            hbar.len() <= MAX_ENTRIES,
            Status::TransferListSizeLimitExceeded,
        )?;
        ensure(
            total(|list| list.transfers.len()) <= MAX_ENTRIES,
            Status::TokenTransferListSizeLimitExceeded,
        )?;
        ensure(
            total(|list| list.nft_transfers.len()) <= MAX_ENTRIES,
            Status::BatchSizeLimitExceeded,
        )?;
        Ok(Self {
            hbar: adjustments(tx, hbar)?,
            tokens: lists
                .iter()
                .map(|list| TokenPlan::resolve(tx, list))
                .collect::<Outcome<_>>()?,
        })
    }

    /// Makes the moves, without their custom fees.
    pub(crate) fn carry_out(&self, tx: &mut Tx) -> Outcome {
        for entry in in_order(&self.hbar) {
            spend_allowance(tx, entry, None)?;
            tx.adjust_hbar(
                entry.account,
                entry.amount,
                Status::InsufficientAccountBalance,
            )?;
        }
        self.tokens.iter().try_for_each(|plan| plan.carry_out(tx))
    }
}

impl TokenPlan {
    fn resolve(tx: &mut Tx, list: &pb::TokenTransferList) -> Outcome<Self> {
        let token = tx.state.usable_token(&list.token)?;
        ensure(
            !token.is_nft || list.transfers.is_empty(),
            Status::AccountAmountTransfersOnlyAllowedForFungibleCommon,
        )?;
        ensure(
            list.expected_decimals
                .is_none_or(|decimals| decimals == token.decimals),
            Status::UnexpectedTokenDecimals,
        )?;
        let amounts = adjustments(tx, &list.transfers)?;
        let nfts = list.nft_transfers.iter().map(|nft| {
            let (from, to) = (
                account(tx, &nft.sender_account_id)?,
                account(tx, &nft.receiver_account_id)?,
            );
            ensure(from != to, Status::AccountRepeatedInAccountAmounts)?;
            tx.state.nft(token.num, nft.serial_number)?;
            Ok(NftMove {
                from,
                to,
                serial: nft.serial_number,
                by_allowance: nft.is_approval,
            })
        });
        Ok(Self {
            nfts: nfts.collect::<Outcome<_>>()?,
            amounts,
            token,
        })
    }

    pub(crate) fn carry_out(&self, tx: &mut Tx) -> Outcome {
        let token = &self.token;
        let credited = self
            .amounts
            .iter()
            .filter(|entry| entry.amount > 0)
            .map(|entry| entry.account);
        for account in credited.chain(self.nfts.iter().map(|nft| nft.to)) {
            tx.associate_automatically(account, token)?;
        }
        for entry in in_order(&self.amounts) {
            spend_allowance(tx, entry, Some(token.num))?;
            tx.adjust_token(
                entry.account,
                token.num,
                entry.amount,
                Status::InsufficientTokenBalance,
            )?;
        }
        for nft in &self.nfts {
            if nft.by_allowance {
                let approved = tx.state.nft(token.num, nft.serial)?.spender == Some(tx.payer)
                    || tx.state.is_nft_operator(nft.from, tx.payer, token.num);
                ensure(approved, Status::SpenderDoesNotHaveAllowance)?;
            }
            tx.move_nft(token.num, nft.serial, Some(nft.from), Some(nft.to))?;
        }
        Ok(())
    }
}

/// Debits first, so that a credit that nobody can fund is never added to a balance.
fn in_order(entries: &[Adjustment]) -> impl Iterator<Item = &Adjustment> {
    let debits = entries.iter().filter(|entry| entry.amount < 0);
    debits.chain(entries.iter().filter(|entry| entry.amount >= 0))
}

fn adjustments(tx: &mut Tx, entries: &[pb::AccountAmount]) -> Outcome<Vec<Adjustment>> {
    let resolve = |entry: &pb::AccountAmount| {
        Ok(Adjustment {
            account: account(tx, &entry.account_id)?,
            amount: entry.amount,
            by_allowance: entry.is_approval,
        })
    };
    let resolved: Vec<_> = entries.iter().map(resolve).collect::<Outcome<_>>()?;
    // An account can hide behind an alias from the check at precheck.
    if entries
        .iter()
        .any(|entry| entry.account_id.as_ref().and_then(alias_of).is_some())
    {
        let accounts = resolved
            .iter()
            .map(|entry| (entry.account, entry.by_allowance));
        rules::distinct(accounts, Status::AccountRepeatedInAccountAmounts)?;
    }
    Ok(resolved)
}

fn account(tx: &mut Tx, id: &Option<pb::AccountId>) -> Outcome<Num> {
    match (
        tx.state.live_account(id, Status::InvalidAccountId),
        id.as_ref().and_then(alias_of),
    ) {
        (Err(Status::InvalidAccountId), Some(alias)) => create_for_alias(tx, alias),
        (found, _) => Ok(found?.num),
    }
}

fn spend_allowance(tx: &mut Tx, entry: &Adjustment, token: Option<Num>) -> Outcome {
    if entry.by_allowance && entry.amount < 0 {
        let mut allowance = tx
            .state
            .allowance(entry.account, tx.payer, token)
            .ok_or(Status::SpenderDoesNotHaveAllowance)?;
        allowance.remaining += entry.amount;
        ensure(allowance.remaining >= 0, Status::AmountExceedsAllowance)?;
        tx.state
            .save_allowance(entry.account, tx.payer, token, &allowance);
    }
    Ok(())
}
