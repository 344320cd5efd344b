//! The fees that an NFT charges when it moves: fixed fees, royalties and their fallbacks.
//!
//! The network checks each royalty against the price, and never their sum. So the royalties of
//! one sale can come to more than the seller is paid.

use super::Reader;
use super::custom_fees::Charge;
use crate::EntityId;
use crate::effects::{Asset, EffectKind, Party, Subject};

/// The most NFTs in one transfer. Each may be of another collection, and take its own royalties.
const MAX_NFTS: u128 = 10;

/// What someone is paid in the same transaction.
pub(super) struct Credit {
    pub(super) to: Party,
    pub(super) asset: Asset,
    pub(super) units: u128,
}

impl Reader<'_> {
    /// The fixed fees on one NFT, and the fallback fees if its sender is paid nothing.
    pub(super) fn nft_fees(
        &mut self,
        token: EntityId,
        sender: Party,
        receiver: Party,
        credits: &[Credit],
    ) {
        self.count_raisable_fees(token, sender);
        self.count_raisable_fees(token, receiver);
        let fees = self.fees_of(token, sender, sender);
        for fee in fees.iter().flat_map(|fees| &fees.fixed_fees) {
            self.charge(Charge::fixed(token, sender, fee, fee.collector_account_id));
        }
        // The network may net a credit against what the sender pays in the same asset.
        let pays = |asset| {
            self.frame_items().any(|it| {
                it.from == Some(sender)
                    && it.asset == Some(asset)
                    && it.kind != EffectKind::CustomFee
            })
        };
        if credits
            .iter()
            .any(|credit| credit.to == sender && !pays(credit.asset))
        {
            return;
        }
        let fees = self.fees_of(token, sender, receiver);
        for royalty in fees.iter().flat_map(|fees| &fees.royalty_fees) {
            if let Some(fee) = &royalty.fallback_fee {
                self.charge(Charge::fixed(
                    token,
                    receiver,
                    fee,
                    royalty.collector_account_id,
                ));
            }
        }
    }

    /// A royalty is no outflow as long as the seller surely receives enough to cover it.
    pub(super) fn royalties(&mut self, token: EntityId, seller: Party, credits: &[Credit]) {
        let proceeds = || credits.iter().filter(|credit| credit.to == seller);
        let fees = self.fees_of(token, seller, seller);
        for royalty in fees.iter().flat_map(|fees| &fees.royalty_fees) {
            for &Credit { asset, units, .. } in proceeds() {
                let units = royalty.amount.of(units);
                let paid = proceeds().filter(|it| it.asset == asset).map(|it| it.units);
                let left = paid
                    .sum::<u128>()
                    .saturating_sub(self.withheld(seller, asset));
                let is_on_top =
                    units > left || (self.may_arrive_short(asset) && self.answers_for(seller));
                self.charge(Charge {
                    of: Subject::Token(Some(token)),
                    from: seller,
                    to: royalty
                        .collector_account_id
                        .map_or(Party::Unknown, Party::from),
                    asset,
                    units,
                    is_on_top,
                    times: 1,
                });
            }
        }
    }

    /// Whether a fractional fee may be taken out of a payment in `asset`, now or by the time it runs.
    fn may_arrive_short(&mut self, asset: Asset) -> bool {
        let Asset::Token(id) = asset else {
            return false;
        };
        let fees = self.token(id).and_then(|token| token.custom_fees.as_ref());
        fees.is_some_and(|fees| !fees.fractional_fees.is_empty())
            || self.others_can_raise_fees(id, Party::Unknown)
    }

    /// The royalties that are already taken out of what `seller` is paid in `asset`.
    fn withheld(&self, seller: Party, asset: Asset) -> u128 {
        let fees = self
            .frame_items()
            .filter(|it| it.kind == EffectKind::CustomFee && !it.gives_away);
        let fees = fees.filter(|it| it.from == Some(seller) && it.asset == Some(asset));
        fees.filter_map(|it| it.quantity?.bound())
            .fold(0, u128::saturating_add)
    }

    /// Whoever spends an allowance chooses the price, and which other NFTs to take with it. The
    /// owner is safe only if the royalties of a full transfer of such NFTs stay within that price.
    pub(super) fn allowance_royalties(&mut self, token: EntityId, owner: Party) {
        const PRICE: u128 = 1_000_000_000_000;
        let fees = self.fees_of(token, owner, owner);
        let royalties = fees.iter().flat_map(|fees| &fees.royalty_fees);
        let due = royalties.filter(|it| it.collector_account_id.map(Party::from) != Some(owner));
        let share = due
            .map(|it| it.amount.of(PRICE))
            .fold(0, u128::saturating_add);
        if share > PRICE / MAX_NFTS && !self.facts.trusted_issuers.contains(&token) {
            self.unbounded_fee(
                token,
                owner,
                "which are over a tenth of a price that the spender chooses",
            );
        }
    }
}
