//! What a body costs its payer in network fees.

use super::Reader;
use crate::Address;
use crate::effects::facts::{Fact, Want};
use crate::effects::{Asset, EffectKind, Fees, Party, prices};
use crate::wire::Body;

/// What the network bills for beside the body's maximum fee, in millionths of a dollar.
#[derive(Clone, Copy, Default)]
pub(super) struct Surcharges {
    accounts: u128,
    associations: u128,
    airdrops: u128,
}

impl Reader<'_> {
    /// Paying an alias that no account has creates one, and paying a token to an account that
    /// does not hold it associates them, both at the payer's cost.
    pub(super) fn count_surcharges(&mut self, kind: EffectKind, asset: Asset, receiver: Party) {
        if self.facts.rate.is_none() {
            return;
        }
        let account = match receiver {
            Party::Account(Address::Id(account)) => Some(account),
            _ => None,
        };
        if account.is_none() {
            self.frame.surcharges.accounts += prices::NEW_ACCOUNT;
        }
        let Asset::Token(token) = asset else { return };
        if kind == EffectKind::Airdrop {
            self.frame.surcharges.airdrops += prices::PENDING_AIRDROP;
        } else if account.is_none_or(|account| {
            matches!(self.fact(Want::Holding(account, token)), Some(Fact::Absent))
        }) {
            self.frame.surcharges.associations += prices::ASSOCIATION;
        }
    }

    pub(super) fn count_fees(&mut self, body: &Body) {
        let (frame, rate) = (self.frame, self.facts.rate);
        let Surcharges {
            accounts,
            associations,
            airdrops,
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
            let price = prices::in_tinybars(prices::of(body) + accounts, rate);
            let beside = prices::gas_estimate(frame.gas, rate)
                .saturating_add(prices::in_tinybars(associations, rate));
            fees.estimate = Some(price.saturating_add(beside));
            fees.uncapped = fees.uncapped.saturating_add(prices::surcharge_ceiling(
                accounts + associations + airdrops,
                rate,
            ));
            match frame.depth {
                0 => self.reading.own_price = Some(price),
                _ => self.reading.inner_price = Some(price),
            }
        }
        if frame.depth > 0 {
            fees.deferred = fees.capped.saturating_add(fees.uncapped);
        }
        self.reading.effects.fees = self.reading.effects.fees.plus(fees);
    }
}
