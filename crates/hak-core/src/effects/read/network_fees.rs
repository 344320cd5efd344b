//! What a body costs its payer in network fees.

use super::Reader;
use crate::Address;
use crate::effects::facts::{Fact, Want};
use crate::effects::{Asset, EffectKind, Fees, Party, prices};
use crate::wire::convert::Numbered;
use crate::wire::{Body, pb};

/// What the network bills for beside the body's maximum fee, in millionths of a dollar.
#[derive(Clone, Copy, Default)]
pub(super) struct Surcharges {
    accounts: u128,
    associations: u128,
    airdrops: u128,
    /// Accounts and associations that exist now, and that their owners can remove.
    contingent: u128,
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
        if self.facts.rate.is_none() {
            return Some(receiver);
        }
        let account = match receiver {
            Party::Account(Address::Id(account)) => Some(account),
            _ => None,
        };
        match account {
            None => self.frame.surcharges.accounts += prices::NEW_ACCOUNT,
            Some(_) if id.entity().is_none() => {
                self.frame.surcharges.contingent += prices::NEW_ACCOUNT
            }
            Some(_) => {}
        }
        let Asset::Token(token) = asset else {
            return Some(receiver);
        };
        if kind == EffectKind::Airdrop {
            self.frame.surcharges.airdrops += prices::PENDING_AIRDROP;
        } else if account.is_none_or(|account| {
            matches!(self.fact(Want::Holding(account, token)), Some(Fact::Absent))
        }) {
            self.frame.surcharges.associations += prices::ASSOCIATION;
        } else {
            self.frame.surcharges.contingent += prices::ASSOCIATION;
        }
        Some(receiver)
    }

    pub(super) fn count_fees(&mut self, body: &Body) {
        let (frame, rate) = (self.frame, self.facts.rate);
        let Surcharges {
            accounts,
            associations,
            airdrops,
            contingent,
        } = frame.surcharges;
        let mut fees = Fees {
            capped: u128::from(body.transaction_fee) + frame.allowance,
            gas: frame.gas,
            uncapped: prices::gas_ceiling(frame.gas, rate),
            ..Fees::default()
        };
        if let Some(rate) = rate {
            // A network might bill for new accounts and airdrops within the maximum fee, so the
            // price that it is set from leaves room for them too.
            let price =
                prices::in_tinybars(prices::of(body, frame.is_to_paid_topic) + accounts, rate);
            let beside = prices::gas_estimate(frame.gas, rate)
                .saturating_add(prices::in_tinybars(associations, rate));
            fees.estimate = Some(price.saturating_add(beside));
            fees.uncapped = fees.uncapped.saturating_add(prices::surcharge_ceiling(
                accounts + associations + airdrops,
                rate,
            ));
            fees.contingent = prices::surcharge_ceiling(contingent, rate);
            match frame.depth {
                0 => self.reading.own_price = Some(price),
                _ => self.reading.inner_price = Some(price),
            }
        }
        if frame.depth > 0 {
            // Nothing tells the budget what a schedule came to cost, so it counts at its most.
            fees.uncapped = fees
                .uncapped
                .saturating_add(std::mem::take(&mut fees.contingent));
            fees.deferred = fees.capped.saturating_add(fees.uncapped);
        }
        self.reading.effects.fees = self.reading.effects.fees.plus(fees);
    }
}
