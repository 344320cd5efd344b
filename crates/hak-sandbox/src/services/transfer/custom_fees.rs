//! The custom fees that a transfer incurs: fixed, fractional and royalty.

use std::collections::BTreeSet;

use super::{Adjustment, Plan, TokenPlan};
use crate::handling::Tx;
use crate::ledger::ids::{EntityId, Num, id};
use crate::ledger::token::Token;
use crate::ledger::{Outcome, Status, ensure};
use crate::pb::{self, custom_fee::Fee};
use crate::store::State;

/// Paying a fee in another token incurs that token's fees, but no further.
const MAX_DEPTH: usize = 2;

/// One fee, and who pays how much of it.
pub(crate) struct Charge {
    /// `None` is HBAR.
    pub token: Option<Num>,
    pub collector: Num,
    pub payers: Vec<(Num, i64)>,
    /// Whether it comes out of what its payers receive.
    pub withheld: bool,
}

pub(crate) fn assess(state: &State, plan: &Plan) -> Outcome<Vec<Charge>> {
    let mut assessor = Assessor {
        state,
        charges: Vec::new(),
    };
    for moves in plan
        .tokens
        .iter()
        .filter(|moves| !moves.token.custom_fees.is_empty())
    {
        assessor.fungible(&moves.token, &moves.amounts, 1)?;
        assessor.nfts(plan, moves)?;
    }
    Ok(assessor.charges)
}

/// Moves the fees and lists them in the record.
pub(crate) fn collect(tx: &mut Tx, charges: Vec<Charge>) -> Outcome {
    const SHORT: Status = Status::InsufficientSenderAccountBalanceForCustomFee;
    for Charge {
        token,
        collector,
        payers,
        ..
    } in charges
    {
        tx.state
            .live_account(&id(collector), Status::InvalidCustomFeeCollector)?;
        for &(payer, amount) in &payers {
            let Some(token) = token else {
                tx.move_hbar(payer, collector, amount, SHORT)?;
                continue;
            };
            tx.state.usable_token(&id(token))?;
            tx.state
                .holding(collector, token)
                .or(Err(Status::TokenNotAssociatedToFeeCollector))?;
            tx.adjust_token(payer, token, -amount, SHORT)?;
            tx.adjust_token(collector, token, amount, SHORT)?;
        }
        tx.draft
            .record
            .assessed_custom_fees
            .push(pb::AssessedCustomFee {
                amount: payers.iter().map(|(_, amount)| amount).sum(),
                token_id: token.map(id),
                fee_collector_account_id: id(collector),
                effective_payer_account_id: payers.iter().map(|(payer, _)| id(*payer)).collect(),
            });
    }
    Ok(())
}

/// Whether someone who gets one of a token's NFTs for nothing owes a fee for it.
pub(crate) fn has_fallback_for(token: &Token, receiver: Num) -> bool {
    token.custom_fees.iter().any(|fee| {
        matches!(fee.fee, Some(Fee::RoyaltyFee(royalty)) if royalty.fallback_fee.is_some())
            && !is_exempt(token, fee, receiver)
    })
}

/// Whether moving these NFTs could cost their receivers a fallback fee, or their senders a royalty.
pub(crate) fn incurs_royalty(plan: &Plan, moves: &TokenPlan) -> bool {
    let token = &moves.token;
    let royalties = token
        .custom_fees
        .iter()
        .filter(|fee| matches!(fee.fee, Some(Fee::RoyaltyFee(_))));
    moves.nfts.iter().any(|nft| {
        let owes_share = royalties
            .clone()
            .any(|fee| !is_exempt(token, fee, nft.from));
        has_fallback_for(token, nft.to) || (owes_share && !proceeds(plan, nft.from).is_empty())
    })
}

struct Assessor<'a> {
    state: &'a State,
    charges: Vec<Charge>,
}

impl Assessor<'_> {
    fn fungible(&mut self, token: &Token, amounts: &[Adjustment], depth: usize) -> Outcome {
        // What each receiver still gets, out of which fractional fees are taken.
        let mut credits: Vec<_> = amounts
            .iter()
            .filter(|entry| entry.amount > 0)
            .map(|entry| (entry.account, entry.amount))
            .collect();
        for debit in amounts.iter().filter(|entry| entry.amount < 0) {
            for fee in token
                .custom_fees
                .iter()
                .filter(|fee| !is_exempt(token, fee, debit.account))
            {
                match &fee.fee {
                    Some(Fee::FixedFee(fixed)) => {
                        self.fixed(token, fee, fixed, debit.account, depth)?
                    }
                    Some(Fee::FractionalFee(fractional)) => {
                        let amount = fractional_amount(fractional, debit.amount.saturating_neg())?;
                        let payers = if fractional.net_of_transfers {
                            vec![(debit.account, amount)]
                        } else {
                            reclaim(
                                amount,
                                credits.iter_mut().filter(|(account, _)| {
                                    !is_exempt_collector(token, fee, *account)
                                }),
                            )?
                        };
                        self.push(Some(token.num), fee, payers);
                    }
                    _ => {}
                }
            }
        }
        Ok(())
    }

    fn nfts(&mut self, plan: &Plan, moves: &TokenPlan) -> Outcome {
        let token = &moves.token;
        let mut sellers = BTreeSet::new();
        for nft in &moves.nfts {
            // A royalty is a share of all that the seller gets, however many NFTs were sold.
            let first_sale = sellers.insert(nft.from);
            let proceeds = proceeds(plan, nft.from);
            for fee in token
                .custom_fees
                .iter()
                .filter(|fee| !is_exempt(token, fee, nft.from))
            {
                match &fee.fee {
                    Some(Fee::FixedFee(fixed)) => self.fixed(token, fee, fixed, nft.from, 1)?,
                    Some(Fee::RoyaltyFee(royalty)) if proceeds.is_empty() => {
                        if let Some(fallback) = royalty
                            .fallback_fee
                            .filter(|_| !is_exempt(token, fee, nft.to))
                        {
                            self.fixed(token, fee, &fallback, nft.to, 1)?;
                        }
                    }
                    Some(Fee::RoyaltyFee(royalty)) if first_sale => {
                        for &(asset, amount) in &proceeds {
                            self.push(
                                asset,
                                fee,
                                vec![(nft.from, share(amount, royalty.exchange_value_fraction)?)],
                            );
                        }
                    }
                    _ => {}
                }
            }
        }
        Ok(())
    }

    fn fixed(
        &mut self,
        token: &Token,
        fee: &pb::CustomFee,
        fixed: &pb::FixedFee,
        payer: Num,
        depth: usize,
    ) -> Outcome {
        ensure(
            depth <= MAX_DEPTH,
            Status::CustomFeeChargingExceededMaxRecursionDepth,
        )?;
        let denomination = fixed.denominating_token_id.num();
        self.push(denomination, fee, vec![(payer, fixed.amount)]);
        if denomination.is_none_or(|other| other == token.num) {
            return Ok(());
        }
        let payment =
            [(payer, -fixed.amount), (collector(fee), fixed.amount)].map(|(account, amount)| {
                Adjustment {
                    account,
                    amount,
                    by_allowance: false,
                }
            });
        self.fungible(
            &self.state.token(&fixed.denominating_token_id)?,
            &payment,
            depth + 1,
        )
    }

    fn push(&mut self, token: Option<Num>, fee: &pb::CustomFee, mut payers: Vec<(Num, i64)>) {
        payers.retain(|(_, amount)| *amount > 0);
        if !payers.is_empty() {
            self.charges.push(Charge {
                token,
                collector: collector(fee),
                payers,
                withheld: matches!(fee.fee, Some(Fee::FractionalFee(fee)) if !fee.net_of_transfers),
            });
        }
    }
}

fn collector(fee: &pb::CustomFee) -> Num {
    fee.fee_collector_account_id.num().unwrap_or_default()
}

fn is_exempt(token: &Token, fee: &pb::CustomFee, payer: Num) -> bool {
    payer == token.treasury || is_exempt_collector(token, fee, payer)
}

fn is_exempt_collector(token: &Token, fee: &pb::CustomFee, payer: Num) -> bool {
    payer == collector(fee)
        || (fee.all_collectors_are_exempt
            && token.custom_fees.iter().any(|fee| payer == collector(fee)))
}

/// The HBAR and fungible tokens that an account gets from the transfer.
fn proceeds(plan: &Plan, seller: Num) -> Vec<(Option<Num>, i64)> {
    let hbar = plan.hbar.iter().map(|entry| (None, entry));
    let tokens = plan.tokens.iter().flat_map(|moves| {
        moves
            .amounts
            .iter()
            .map(|entry| (Some(moves.token.num), entry))
    });
    hbar.chain(tokens)
        .filter(|(_, entry)| entry.account == seller && entry.amount > 0)
        .map(|(asset, entry)| (asset, entry.amount))
        .collect()
}

fn fractional_amount(fee: &pb::FractionalFee, sent: i64) -> Outcome<i64> {
    let amount = share(sent, fee.fractional_amount)?.max(fee.minimum_amount);
    Ok(if fee.maximum_amount > 0 {
        amount.min(fee.maximum_amount)
    } else {
        amount
    })
}

/// Rounds down.
fn share(amount: i64, fraction: Option<pb::Fraction>) -> Outcome<i64> {
    let pb::Fraction {
        numerator,
        denominator,
    } = fraction.unwrap_or_default();
    let share = (i128::from(amount) * i128::from(numerator)).checked_div(denominator.into());
    share
        .and_then(|share| share.try_into().ok())
        .ok_or(Status::CustomFeeOutsideNumericRange)
}

/// Takes a fee out of the receivers' credits, in proportion. What rounding leaves falls on the first.
fn reclaim<'a>(
    fee: i64,
    credits: impl Iterator<Item = &'a mut (Num, i64)>,
) -> Outcome<Vec<(Num, i64)>> {
    let mut credits: Vec<_> = credits.collect();
    if credits.is_empty() {
        return Ok(Vec::new());
    }
    let total = credits
        .iter()
        .try_fold(0_i64, |total, credit| total.checked_add(credit.1));
    let total = total.ok_or(Status::CustomFeeOutsideNumericRange)?;
    ensure(
        fee <= total,
        Status::InsufficientSenderAccountBalanceForCustomFee,
    )?;

    let mut payers = Vec::new();
    for (account, credit) in credits.iter().map(|credit| **credit) {
        payers.push((
            account,
            share(
                fee,
                Some(pb::Fraction {
                    numerator: credit,
                    denominator: total.max(1),
                }),
            )?,
        ));
    }
    let mut left = fee - payers.iter().map(|(_, part)| part).sum::<i64>();
    for ((_, part), credit) in payers.iter_mut().zip(&mut credits) {
        let extra = left.min(credit.1 - *part);
        left -= extra;
        *part += extra;
        credit.1 -= *part;
    }
    Ok(payers)
}
