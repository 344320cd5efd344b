//! Choosing each transaction's maximum fee.

use super::Effects;
use super::prices::CARRIAGE;
use super::read::{Price, Reading};
use crate::wire::{Body, schedule};
use crate::{ExchangeRate, HBAR_DECIMALS, Needs};

/// The least that the kit offers when no policy counts fees: 1 HBAR.
const USUAL_FEE: u128 = 100_000_000;
/// Room for a moving exchange rate, in a transaction that runs now and in one that is scheduled.
const MARGIN: u128 = 2;
const SCHEDULED_MARGIN: u128 = 4;
/// How many more signatures a wallet may add.
const WALLET_SIGNATURES: u128 = 5;

/// One maximum fee that is ours to write. It is 0 until someone has chosen it.
pub(super) struct Offer<'a> {
    fee: &'a mut u64,
    price: Price,
    /// What is enough, in tinycents.
    ample: u128,
    /// Whether the fee is also what bounds gas or surcharges.
    bounds_more: bool,
}

impl Offer<'_> {
    fn set(&mut self, tinybars: u128) {
        *self.fee = i64::try_from(tinybars).unwrap_or(i64::MAX).unsigned_abs();
    }

    fn lower(&mut self, tinybars: u128) {
        self.set(tinybars.min((*self.fee).into()));
    }
}

/// Visits the maximum fee of each body, and of what it schedules.
pub(super) fn each_offer(
    bodies: &mut [Body],
    readings: &[Reading],
    is_for_wallet: bool,
    mut visit: impl FnMut(Offer<'_>),
) {
    let signatures = u128::from(is_for_wallet) * WALLET_SIGNATURES * CARRIAGE;
    for (body, reading) in bodies.iter_mut().zip(readings) {
        let mut offer = |fee, price: Price, margin: u128| {
            let ample = price.likely.saturating_mul(margin);
            let ample = ample.max(price.likely.saturating_add(signatures));
            let fees = reading.effects.fees;
            let bounds_more = fees.uncapped > 0 || fees.contingent > 0;
            visit(Offer {
                fee,
                price,
                ample,
                bounds_more,
            });
        };
        let price = reading.own_price.unwrap_or_default();
        let Body {
            transaction_fee,
            data,
            ..
        } = body;
        offer(transaction_fee, price, MARGIN);
        if let Some(inner) = schedule::scheduled_mut(data) {
            let price = reading.inner_price.unwrap_or_default();
            offer(&mut inner.transaction_fee, price, SCHEDULED_MARGIN);
        }
    }
}

/// Whether the fee is still to be chosen, and the usual one may not do.
pub(super) fn needs_the_rate(offer: &Offer<'_>) -> bool {
    *offer.fee == 0 && ExchangeRate::LOWEST.tinybars(offer.ample) > USUAL_FEE
}

/// Whether `old` has under a tenth to spare, given what would be chosen now.
pub(super) fn falls_short(old: u64, now: u64) -> bool {
    u128::from(old) * MARGIN * 10 < u128::from(now) * 11
}

/// Chooses a fee that nobody has. If policies count it, one that a tool's author chose is lowered too.
pub(super) fn choose(mut offer: Offer<'_>, needs: &Needs, rate: ExchangeRate) {
    let ample = rate.tinybars(offer.ample);
    // With no price, it is another account's to pay.
    let is_tight = ample > 0 && (needs.tight_fees || (needs.lowers_fees() && offer.bounds_more));
    match (*offer.fee, is_tight) {
        (0, true) => offer.set(ample),
        (0, false) => offer.set(ample.max(USUAL_FEE)),
        (_, true) => offer.lower(ample),
        (_, false) => {}
    }
    // Never below the price, for the reason that `fit_ceiling` gives.
    let least = rate.tinybars(offer.price.likely.saturating_add(CARRIAGE));
    let cap = needs.transaction_fee_cap.map(u128::from);
    if let Some(cap) = cap.filter(|cap| *cap >= least) {
        offer.lower(cap);
    }
}

/// Lowers the fees in `bodies`, as `readings` has them, so that with `earlier` they fit the ceiling.
pub(super) fn fit_ceiling(
    bodies: &mut [Body],
    readings: &[Reading],
    is_for_wallet: bool,
    earlier: &Effects,
    ceiling: crate::Amount,
    rate: ExchangeRate,
) {
    let room = (ceiling.floor_units(HBAR_DECIMALS)).saturating_sub(earlier.max_fee());
    let fees = readings.iter().map(|reading| reading.effects.max_fee());
    let mut most = fees.fold(0, u128::saturating_add);
    // First goes what is more than enough.
    each_offer(bodies, readings, is_for_wallet, |mut offer| {
        let fee = u128::from(*offer.fee);
        let spare = fee.saturating_sub(rate.tinybars(offer.ample));
        let cut = spare.min(most.saturating_sub(room)) * u128::from(offer.price.likely > 0);
        offer.lower(fee - cut);
        most -= cut;
    });
    // Then each gives its share, and what is billed beside a fee shrinks with it. Never below the
    // price with a second copy: it is better that the policy refuse the call than that the network charge for failing it.
    each_offer(bodies, readings, is_for_wallet, |mut offer| {
        if most > room && offer.price.likely > 0 {
            let share = u128::from(*offer.fee).saturating_mul(room) / most;
            let least = offer.price.likely.saturating_add(CARRIAGE);
            offer.lower(share.max(rate.tinybars(least)));
        }
    });
}
