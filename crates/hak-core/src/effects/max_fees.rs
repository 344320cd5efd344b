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
            visit(Offer { fee, price, ample });
        };
        let price = reading.own_price.unwrap_or_default();
        let Body { transaction_fee, data, .. } = body;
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

/// Chooses a fee that nobody has. If policies count it, one that a tool's author chose is lowered too.
pub(super) fn choose(mut offer: Offer<'_>, needs: &Needs, rate: ExchangeRate) {
    let ample = rate.tinybars(offer.ample);
    // With no price, it is another account's to pay.
    let is_tight = needs.lowers_fees() && ample > 0;
    match (*offer.fee, is_tight) {
        (0, true) => offer.set(ample),
        (0, false) => offer.set(ample.max(USUAL_FEE)),
        (_, true) => offer.lower(ample),
        (_, false) => {}
    }
}

/// Lowers the fees in `bodies`, as `readings` has them, so that with `earlier` they fit the ceiling.
pub(super) fn fit_ceiling(
    bodies: &mut [Body],
    readings: &[Reading],
    earlier: &Effects,
    needs: &Needs,
    rate: ExchangeRate,
) {
    let Some(ceiling) = needs.fee_ceiling else {
        return;
    };
    let room = (ceiling.floor_units(HBAR_DECIMALS)).saturating_sub(earlier.max_fee());
    let fees = readings.iter().map(|reading| reading.effects.max_fee());
    let most = fees.fold(0, u128::saturating_add);
    if most <= room {
        return;
    }
    // What is billed beside a fee shrinks with it. Never below the price: it is better that the
    // policy refuse the call than that the network charge for failing it.
    each_offer(bodies, readings, false, |mut offer| {
        let share = u128::from(*offer.fee).saturating_mul(room) / most;
        if offer.price.likely > 0 {
            offer.lower(share.max(rate.tinybars(offer.price.likely)));
        }
    });
}
