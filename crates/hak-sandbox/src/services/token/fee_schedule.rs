//! Setting a token's custom fees. Charging them is in `services::transfer`.

use super::roles::Role;
use super::{names_token, save};
use crate::handling::{Operation, Signers, Tx};
use crate::ledger::ids::{EntityId, Num, id};
use crate::ledger::token::Token;
use crate::ledger::{Outcome, Status, ensure};
use crate::pb::{self, custom_fee::Fee};
use crate::store::State;

const MAX_FEES: usize = 10;
/// In a token's creation, a fee in token 0.0.0 is a fee in the token itself.
const OWN_TOKEN: Option<Num> = Some(0);

pub(super) fn is_paid_in_own_token(fee: &pb::CustomFee) -> bool {
    match &fee.fee {
        Some(Fee::FixedFee(fixed)) => fixed.denominating_token_id.num() == OWN_TOKEN,
        Some(Fee::FractionalFee(_)) => true,
        _ => false,
    }
}

/// The fees to store for a token that does not exist yet.
pub(super) fn at_creation(
    state: &State,
    token: &Token,
    fees: &[pb::CustomFee],
) -> Outcome<Vec<pb::CustomFee>> {
    Schedule {
        state,
        token,
        is_new: true,
    }
    .validate(fees)
}

struct Schedule<'a> {
    state: &'a State,
    token: &'a Token,
    is_new: bool,
}

impl Schedule<'_> {
    fn validate(&self, fees: &[pb::CustomFee]) -> Outcome<Vec<pb::CustomFee>> {
        ensure(fees.len() <= MAX_FEES, Status::CustomFeesListTooLong)?;
        fees.iter().map(|fee| self.fee(fee.clone())).collect()
    }

    fn fee(&self, mut fee: pb::CustomFee) -> Outcome<pb::CustomFee> {
        let collector = self
            .state
            .usable_account(
                &fee.fee_collector_account_id,
                Status::InvalidCustomFeeCollector,
            )?
            .num;
        fee.fee_collector_account_id = id(collector);
        match fee.fee.as_mut().ok_or(Status::CustomFeeNotFullySpecified)? {
            Fee::FixedFee(fixed) => self.fixed(fixed, collector)?,
            Fee::FractionalFee(fractional) => {
                ensure(
                    !self.token.is_nft,
                    Status::CustomFractionalFeeOnlyAllowedForFungibleCommon,
                )?;
                if !self.is_new {
                    self.can_collect(collector, self.token.num)?;
                }
                positive(fractional.fractional_amount)?;
                let (least, most) = (fractional.minimum_amount, fractional.maximum_amount);
                ensure(least >= 0 && most >= 0, Status::CustomFeeMustBePositive)?;
                ensure(
                    most == 0 || least <= most,
                    Status::FractionalFeeMaxAmountLessThanMinAmount,
                )?;
            }
            Fee::RoyaltyFee(royalty) => {
                ensure(
                    self.token.is_nft,
                    Status::CustomRoyaltyFeeOnlyAllowedForNonFungibleUnique,
                )?;
                let share = positive(royalty.exchange_value_fraction)?;
                ensure(
                    share.numerator <= share.denominator,
                    Status::RoyaltyFractionCannotExceedOne,
                )?;
                if let Some(fallback) = &mut royalty.fallback_fee {
                    self.fixed(fallback, collector)?;
                }
            }
        }
        Ok(fee)
    }

    fn fixed(&self, fee: &mut pb::FixedFee, collector: Num) -> Outcome {
        const NOT_FUNGIBLE: Status = Status::CustomFeeDenominationMustBeFungibleCommon;
        ensure(fee.amount > 0, Status::CustomFeeMustBePositive)?;
        if fee.denominating_token_id.is_none() {
            return Ok(());
        }
        if self.is_new && fee.denominating_token_id.num() == OWN_TOKEN {
            fee.denominating_token_id = id(self.token.num);
            return ensure(!self.token.is_nft, NOT_FUNGIBLE);
        }
        let denomination = self
            .state
            .usable_token(&fee.denominating_token_id)
            .or(Err(Status::InvalidTokenIdInCustomFees))?;
        ensure(!denomination.is_nft, NOT_FUNGIBLE)?;
        self.can_collect(collector, denomination.num)
    }

    fn can_collect(&self, collector: Num, token: Num) -> Outcome {
        ensure(
            self.state.holding(collector, token).is_ok(),
            Status::TokenNotAssociatedToFeeCollector,
        )
    }
}

fn positive(fraction: Option<pb::Fraction>) -> Outcome<pb::Fraction> {
    let fraction = fraction.unwrap_or_default();
    ensure(fraction.denominator != 0, Status::FractionDividesByZero)?;
    ensure(
        fraction.numerator > 0 && fraction.denominator > 0,
        Status::CustomFeeMustBePositive,
    )?;
    Ok(fraction)
}

impl Operation for pb::TokenFeeScheduleUpdateTransactionBody {
    fn check(&self) -> Outcome {
        names_token(&self.token_id)
    }

    fn subject(&self, _: &State) -> Option<Num> {
        self.token_id.num()
    }

    fn signers(&self, signers: &mut Signers) -> Outcome {
        Role::FeeSchedule.signs(signers, &self.token_id)?;
        self.custom_fees.iter().try_for_each(|fee| {
            signers.receiver(
                &fee.fee_collector_account_id,
                Status::InvalidCustomFeeCollector,
            )
        })
    }

    fn apply(&self, tx: &mut Tx) -> Outcome {
        let token = tx.state.usable_token(&self.token_id)?;
        Role::FeeSchedule.ensure_on(&token)?;
        ensure(
            !self.custom_fees.is_empty() || !token.custom_fees.is_empty(),
            Status::CustomScheduleAlreadyHasNoFees,
        )?;
        let custom_fees = Schedule {
            state: tx.state,
            token: &token,
            is_new: false,
        }
        .validate(&self.custom_fees)?;
        save(
            tx,
            Token {
                custom_fees,
                custom_fees_since: tx.now,
                ..token
            },
        );
        Ok(())
    }
}
