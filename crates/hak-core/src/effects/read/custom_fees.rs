//! The fees that a token charges when it moves. No body can cap them, so they are counted as the
//! mirror node shows them, and as unbounded too if someone else can raise them.

use super::Reader;
use crate::EntityId;
use crate::effects::{Asset, Effect, EffectKind, Party, Quantity, Subject};
use crate::network::records::{CustomFees, FixedFee};

/// Who bears a fractional fee.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum FeeBearer {
    AsTheTokenSays,
    Sender,
}

#[derive(Clone, Copy)]
pub(super) struct Charge {
    pub(super) of: Subject,
    pub(super) from: Party,
    pub(super) to: Party,
    pub(super) asset: Asset,
    pub(super) units: u128,
    /// False if it comes out of a payment that is already counted.
    pub(super) is_on_top: bool,
    /// Over how many transfers it may be charged.
    pub(super) times: u128,
}

impl Charge {
    /// The token that it is paid in, unless that is the one that charges it.
    fn other_token(&self) -> Option<EntityId> {
        match self.asset {
            Asset::Token(token) if self.of != Subject::Token(Some(token)) => Some(token),
            _ => None,
        }
    }

    pub(super) fn fixed(
        token: EntityId,
        from: Party,
        fee: &FixedFee,
        collector: Option<EntityId>,
    ) -> Self {
        Self {
            of: Subject::Token(Some(token)),
            from,
            to: collector.map_or(Party::Unknown, Party::from),
            asset: fee.denominating_token_id.map_or(Asset::Hbar, Asset::Token),
            units: fee.amount.into(),
            is_on_top: true,
            times: 1,
        }
    }
}

impl<'a> Reader<'a> {
    pub(super) fn fungible_fees(
        &mut self,
        token: EntityId,
        sender: Party,
        units: u128,
        bearer: FeeBearer,
    ) {
        for charge in self.fungible_charges(token, sender, units, 1, bearer) {
            self.charge(charge);
        }
    }

    /// A described contract takes a token only in the user's calls, each of which counts its own fees.
    pub(super) fn fungible_allowance_fees(
        &mut self,
        token: EntityId,
        owner: Party,
        spender: Party,
        units: u128,
    ) {
        match self.described(spender) {
            Some(_) if units > 0 => self.count_raisable_fees(token, owner),
            _ => self.allowance_fees(token, owner, units),
        }
    }

    /// The most that the owner can be charged as an allowance is spent: a unit at a time.
    pub(super) fn allowance_fees(&mut self, token: EntityId, owner: Party, units: u128) {
        if units > 0 {
            self.allowance_royalties(token, owner);
            for charge in
                self.fungible_charges(token, owner, units, units, FeeBearer::AsTheTokenSays)
            {
                self.charge(charge);
            }
        }
    }

    pub(super) fn charge(&mut self, charge: Charge) {
        if self.record(charge) {
            self.fees_on(charge);
        }
    }

    /// A fee paid in another token bears that token's fees in turn. Those are counted, and any
    /// that they would bear have no bound: how deep the network goes depends on the kind of fee.
    pub(super) fn fees_on(&mut self, charge: Charge) {
        let Some(token) = charge.other_token() else {
            return;
        };
        let Charge {
            from, units, times, ..
        } = charge;
        for next in self.fungible_charges(token, from, units, times, FeeBearer::AsTheTokenSays) {
            if self.record(next)
                && let Some(last) = next.other_token()
            {
                self.count_raisable_fees(last, from);
                let fees = self.fees_of(last, from, from);
                let has_fees = fees
                    .is_some_and(|it| !it.fixed_fees.is_empty() || !it.fractional_fees.is_empty());
                if has_fees && !self.facts.trusted_issuers.contains(&last) {
                    self.unbounded_fee(
                        last,
                        from,
                        "which lie too deep among other fees to be counted",
                    );
                }
            }
        }
    }

    /// Whether it is charged at all: a collector does not pay its own fee.
    pub(super) fn record(&mut self, charge: Charge) -> bool {
        if charge.units == 0 || charge.from == charge.to {
            return false;
        }
        if let Asset::Token(token) = charge.asset {
            self.token(token);
        }
        let fee = Effect::flow(
            EffectKind::CustomFee,
            charge.asset,
            Quantity::AtMost(charge.units),
        );
        self.push(Effect {
            subject: Some(charge.of),
            gives_away: charge.is_on_top,
            ..fee.between(charge.from, charge.to)
        });
        true
    }

    /// The fees on `units` in all, sent in at most `times` transfers.
    fn fungible_charges(
        &mut self,
        token: EntityId,
        sender: Party,
        units: u128,
        times: u128,
        bearer: FeeBearer,
    ) -> Vec<Charge> {
        self.count_raisable_fees(token, sender);
        let Some(fees) = self.fees_of(token, sender, sender) else {
            return Vec::new();
        };
        let each_time = |amount: u64| u128::from(amount).saturating_mul(times);
        let fixed = fees.fixed_fees.iter().map(|fee| Charge {
            units: each_time(fee.amount),
            times,
            ..Charge::fixed(token, sender, fee, fee.collector_account_id)
        });
        let fractional = fees.fractional_fees.iter().map(|fee| {
            let least = fee.minimum.unwrap_or(0);
            let most = fee
                .maximum
                .filter(|most| *most > 0)
                .map_or(u128::MAX, each_time);
            // One transfer of nearly all of it, and each of the others at the minimum.
            let others = each_time(least).saturating_sub(least.into());
            Charge {
                of: Subject::Token(Some(token)),
                from: sender,
                to: fee.collector_account_id.map_or(Party::Unknown, Party::from),
                asset: Asset::Token(token),
                units: fee
                    .amount
                    .of(units)
                    .max(least.into())
                    .saturating_add(others)
                    .min(most),
                is_on_top: fee.net_of_transfers != Some(false) || bearer == FeeBearer::Sender,
                times,
            }
        });
        fixed.chain(fractional).collect()
    }

    /// The fees that `charged` may bear when `sender` sends the token. What the treasury sends
    /// bears none, which we rely on only if nobody else can make another account the treasury.
    pub(super) fn fees_of(
        &mut self,
        token: EntityId,
        sender: Party,
        charged: Party,
    ) -> Option<&'a CustomFees> {
        let record = self.token(token)?;
        let fees = record.custom_fees.as_ref()?;
        let is_exempt = record.treasury_account_id.map(Party::from) == Some(sender)
            && !(self.others_can_move_treasury(token) && self.answers_for(charged));
        (!is_exempt).then_some(fees)
    }
}
