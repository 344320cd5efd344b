//! What the owner's descriptions of contracts ask of a call, beyond what its Effects say.

use std::collections::HashMap;

use super::{Asset, Effect, EffectKind, Effects, Party, allowances};
use crate::EntityId;
use crate::contracts::Swap;
use crate::wire::{Body, Data};

/// One call of a described contract, as far as it is still to be judged. It is not stored.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct DescribedCall {
    pub(crate) contract: EntityId,
    /// Each with the assets that it sells and buys, if they are known.
    pub(crate) swaps: Vec<(Swap, Option<(Asset, Asset)>)>,
    /// The rules that it breaks, as sentences.
    pub(crate) breaches: Vec<String>,
}

/// An allowance to a described contract, or a call's use of one.
#[derive(Clone, Copy)]
pub(crate) struct Credit {
    pub(crate) contract: EntityId,
    pub(crate) owner: Party,
    pub(crate) asset: Asset,
    pub(crate) units: u128,
    pub(crate) is_granted: bool,
}

impl Effect {
    /// `None` unless it grants or uses an allowance of a described contract.
    pub(crate) fn credit(&self) -> Option<Credit> {
        let is_granted = self.kind == EffectKind::Allowance;
        let is_drawn = matches!(self.quantity, Some(super::Quantity::AtMost(_)));
        (is_drawn && self.gives_away).then_some(Credit {
            contract: self.through?,
            owner: self.from?,
            asset: self.asset?,
            units: self.units()?,
            is_granted,
        })
    }
}

impl Effects {
    /// Whether `body`, whose Effects these are, only makes ready for the swap of `later`: it
    /// associates tokens, or sets an allowance for that router.
    pub(crate) fn prepares_for(&self, body: &Body, later: &Self) -> bool {
        let Some(swap) = later.described_calls.iter().find(|it| !it.swaps.is_empty()) else {
            return false;
        };
        let is_for_router = |effect: &Effect| {
            effect.kind == EffectKind::Allowance && effect.through == Some(swap.contract)
        };
        let mut given = self
            .items
            .iter()
            .filter(|it| it.gives_away || it.is_opaque());
        let sets_allowances = matches!(body.data, Some(Data::CryptoApproveAllowance(_)))
            || (matches!(body.data, Some(Data::ContractCall(_)))
                && allowances::is_erc_approval(body));
        matches!(body.data, Some(Data::TokenAssociate(_)))
            || (sets_allowances && given.all(is_for_router))
    }

    /// What described contracts take under allowances that the same call has just granted.
    pub(super) fn counted_twice(&self) -> impl Iterator<Item = (Asset, u128)> {
        let mut granted = HashMap::new();
        let credits = self.items.iter().filter_map(Effect::credit);
        // What a schedule holds may run at any time, and so in any order.
        let credits = credits.filter(|_| self.timings.is_empty());
        credits.filter_map(move |it| {
            let left: &mut u128 = granted
                .entry((it.contract, it.owner, it.asset))
                .or_default();
            if it.is_granted {
                *left = it.units;
                return None;
            }
            let covered = it.units.min(*left);
            *left -= covered;
            Some((it.asset, covered))
        })
    }
}
