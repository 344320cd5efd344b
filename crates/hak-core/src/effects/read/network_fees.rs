//! What a body costs its payer in network fees.
//!
//! A maximum fee does not cover gas, or the accounts and associations that a payment creates. But
//! whatever makes those dearer, be it congestion or a fall in HBAR, makes the transaction itself
//! dearer by as much, and then the network refuses it. So they are reserved at as many times their
//! price as the maximum fee is of the transaction's.

use super::{Price, Reader};
use crate::effects::facts::{Fact, Want};
use crate::effects::prices::{self, Terms};
use crate::effects::{Asset, EffectKind, Fees, Party, samples};
use crate::network::Priced;
use crate::wire::convert::Numbered;
use crate::wire::{Body, kinds, pb};
use crate::{Address, ExchangeRate};

/// In tinybars, with no rate at hand: the prices when HBAR is worth under three cents.
const GAS_WITHOUT_RATE: u128 = 300;
const SURCHARGE_WITHOUT_RATE: u128 = 200_000_000;

/// How many of each thing the network bills for beside the body's maximum fee.
#[derive(Clone, Copy, Default)]
pub(super) struct Surcharges {
    accounts: u128,
    associations: u128,
    /// Each costs two associations if it has to wait.
    airdrops: u128,
    /// Accounts and associations that exist now, and that their owners can remove.
    contingent_accounts: u128,
    contingent_associations: u128,
}

impl Price {
    /// The least that the network compares the maximum fee with. If something beside it is priced by
    /// the list, so is this, or a rise in both would be counted for neither.
    fn least(self, is_all_quoted: bool, is_scheduled: bool) -> u128 {
        let whole = match self.quoted {
            Some(quoted) if is_all_quoted => quoted,
            quoted => quoted.unwrap_or(self.base).min(self.base),
        };
        if !is_scheduled {
            return whole;
        }
        // Nobody pays to carry it. What is left of a contract call's price is nothing, and bounds nothing.
        let service = self.base.saturating_sub(prices::CARRIAGE);
        whole
            .saturating_mul(service)
            .checked_div(self.listed)
            .unwrap_or(0)
    }
}

impl Reader<'_> {
    /// The account that `id` names. Paying an alias that no account has creates one, and paying a
    /// token to an account that does not hold it associates them, both at the payer's cost.
    pub(super) fn receiver(
        &mut self,
        kind: EffectKind,
        asset: Asset,
        id: &Option<pb::AccountId>,
    ) -> Option<Party> {
        let receiver = self.account(id)?;
        let account = match receiver {
            Party::Account(Address::Id(account)) => Some(account),
            _ => None,
        };
        match account {
            None => self.frame.surcharges.accounts += 1,
            Some(_) if id.entity().is_none() => self.frame.surcharges.contingent_accounts += 1,
            Some(_) => {}
        }
        let Asset::Token(token) = asset else {
            return Some(receiver);
        };
        let record = self.token(token).and_then(|it| it.custom_fees.as_ref());
        self.frame.terms.has_custom_fees |= record.is_some_and(|fees| !fees.is_empty());
        if kind == EffectKind::Airdrop {
            self.frame.surcharges.airdrops += 1;
        } else if self.facts.rate.is_none()
            || self.facts.is_sponsored
            || account.is_none_or(|account| {
                matches!(self.fact(Want::Holding(account, token)), Some(Fact::Absent))
            })
        {
            self.frame.surcharges.associations += 1;
        } else {
            self.frame.surcharges.contingent_associations += 1;
        }
        Some(receiver)
    }

    pub(super) fn count_fees(&mut self, body: &Body) {
        let frame = self.frame;
        let price = self.price(body, frame.terms);
        let mut fees = Fees {
            capped: u128::from(body.transaction_fee) + frame.allowance,
            gas: frame.gas,
            ..Fees::default()
        };
        if let Some(rate) = self.facts.rate {
            self.count_what_is_billed_beside(&mut fees, body, price, rate);
        } else {
            let Surcharges {
                accounts,
                associations,
                airdrops,
                ..
            } = frame.surcharges;
            let surcharges = (accounts + associations + 2 * airdrops) * SURCHARGE_WITHOUT_RATE;
            fees.uncapped = frame
                .gas
                .saturating_mul(GAS_WITHOUT_RATE)
                .saturating_add(surcharges);
        }
        match frame.depth {
            0 => self.reading.own_price = Some(price),
            _ => {
                self.reading.inner_price = Some(price);
                // Nothing tells the budget what a schedule came to cost, so it counts at its most.
                let contingent = std::mem::take(&mut fees.contingent);
                fees.uncapped = fees.uncapped.saturating_add(contingent);
                fees.deferred = fees.capped.saturating_add(fees.uncapped);
            }
        }
        self.reading.effects.fees = self.reading.effects.fees.plus(fees);
    }

    fn count_what_is_billed_beside(
        &mut self,
        fees: &mut Fees,
        body: &Body,
        price: Price,
        rate: ExchangeRate,
    ) {
        let counts = self.frame.surcharges;
        let mut is_all_quoted = true;
        let mut each = |count: u128, sample: fn() -> Body| {
            let price = (count > 0).then(|| self.price(&sample(), Terms::default()));
            is_all_quoted &= price.is_none_or(|it| it.quoted.is_some());
            let price = price.map_or(0, |it| it.quoted.unwrap_or(it.base));
            rate.tinybars(price).saturating_mul(count)
        };
        let likely = each(counts.accounts, samples::new_account)
            .saturating_add(each(counts.associations, samples::association));
        let pending = each(2 * counts.airdrops, samples::association);
        let contingent = each(counts.contingent_accounts, samples::new_account)
            .saturating_add(each(counts.contingent_associations, samples::association));
        let gas = self.frame.gas;
        let gas_price = match gas {
            0 => Some(0),
            _ => self.quote(Priced::Gas, &Body::default()),
        };
        let listed_gas = rate.tinybars(gas.saturating_mul(prices::GAS));
        let likely =
            likely.saturating_add(listed_gas.max(gas.saturating_mul(gas_price.unwrap_or(0))));

        let least = price.least(is_all_quoted && gas_price.is_some(), self.frame.depth > 0);
        let (least, offered) = (rate.tinybars(least), u128::from(body.transaction_fee));
        let at_most = |cost: u128| {
            // Twice the multiplier leaves room for the exchange rate.
            let times = |multiplier: u128| cost.saturating_mul(2 * multiplier);
            match cost.saturating_mul(offered).checked_div(least) {
                // The flag multiplies what a transfer creates, and not the transfer.
                _ if body.high_volume => times(prices::HIGHEST_VOLUME),
                bound => bound
                    .unwrap_or(u128::MAX)
                    .clamp(cost, times(prices::HIGHEST_CONGESTION)),
            }
        };
        fees.estimate = Some(rate.tinybars(price.likely).saturating_add(likely));
        fees.uncapped = at_most(likely.saturating_add(pending));
        fees.contingent = at_most(contingent);
    }

    fn price(&mut self, body: &Body, terms: Terms) -> Price {
        let Some(data) = &body.data else {
            return Price::default();
        };
        let base = prices::of(data, terms);
        let listed = base + prices::of_size(body);
        let quoted = self.quote(Priced::Transaction(kinds::name(data), listed), body);
        let multiplier = if body.high_volume {
            prices::HIGH_VOLUME
        } else {
            1
        };
        Price {
            likely: listed.max(quoted.unwrap_or(0)).saturating_mul(multiplier),
            listed,
            base,
            quoted,
        }
    }

    fn quote(&mut self, priced: Priced, sample: &Body) -> Option<u128> {
        self.facts.rate?;
        let quote = self.facts.quotes.get(&priced);
        if quote.is_none() {
            self.reading.unquoted.push((priced, sample.clone()));
        }
        *quote?
    }
}
