//! What must be looked up, or done, for a policy to judge.

use std::collections::BTreeSet;

use jiff::Timestamp;

use crate::{Address, Amount, EntityId};

/// What a policy needs of the runner. Nothing is looked up that no policy needs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Needs {
    pub(crate) complete_effects: bool,
    pub(crate) fee_estimate: bool,
    pub(crate) tight_fees: bool,
    /// Each with the time from which it holds.
    pub(crate) fee_ceilings: Vec<(Amount, Timestamp)>,
    /// In tinybars, for each transaction whose price it covers.
    pub(crate) transaction_fee_cap: Option<u64>,
    pub(crate) limits_total: bool,
    pub(crate) contracts: Vec<Address>,
    /// Signatures that the owner has written.
    pub(crate) functions: Vec<String>,
    /// Set by the toolkit: the tokens whose fees and treasury are taken to stay as they are.
    pub(crate) trusted_issuers: BTreeSet<EntityId>,
    pub(crate) store: bool,
    pub(crate) hides_tools: bool,
    pub(crate) every_transaction: bool,
}

impl Needs {
    /// Effects completed from the mirror node: aliases resolved, decimals, custom fees, paid
    /// topics, and what a schedule signature releases. A failed look-up blocks the call.
    #[must_use]
    pub fn complete_effects(self) -> Self {
        Self {
            complete_effects: true,
            ..self
        }
    }

    /// The likely network fee and the cost of gas in the Effects, from the exchange rate.
    #[must_use]
    pub fn fee_estimate(self) -> Self {
        Self {
            fee_estimate: true,
            ..self
        }
    }

    /// Each maximum fee lowered to twice the price, so that a small budget is usable.
    #[must_use]
    pub fn tight_fees(self) -> Self {
        Self {
            tight_fees: true,
            ..self.fee_estimate()
        }
    }

    /// From `start` on, the call's maximum fees lowered to this many HBAR in all, if the policy's
    /// action is to block.
    #[doc(hidden)]
    #[must_use]
    pub fn fee_ceiling_from(mut self, hbar: Amount, start: Timestamp) -> Self {
        self.fee_ceilings.push((hbar, start));
        self.fee_estimate()
    }

    /// Says that the policy limits the HBAR that all calls together give away.
    #[doc(hidden)]
    #[must_use]
    pub fn limits_total(self, limits_total: bool) -> Self {
        Self {
            limits_total,
            ..self
        }
    }

    pub(crate) fn fee_ceiling_at(&self, now: Timestamp) -> Option<Amount> {
        let begun = self.fee_ceilings.iter().filter(|(_, start)| *start <= now);
        begun.map(|(hbar, _)| *hbar).min()
    }

    /// ERC-20 and ERC-721 calls to these contracts taken at their word instead of as opaque.
    #[must_use]
    pub fn trusted_contracts(mut self, contracts: impl IntoIterator<Item = Address>) -> Self {
        self.contracts.extend(contracts);
        self
    }

    /// The arguments of calls of these functions named in the Effects. Each is a Solidity signature.
    #[doc(hidden)]
    #[must_use]
    pub fn known_functions(mut self, signatures: impl IntoIterator<Item = String>) -> Self {
        self.functions.extend(signatures);
        self
    }

    /// A store that the owner chose. A policy with quotas, or one that asks, needs it.
    #[must_use]
    pub fn store(self) -> Self {
        Self {
            store: true,
            ..self
        }
    }

    /// Its tools left out of tool lists, because it blocks every call of them.
    #[must_use]
    pub fn tools_hidden(self) -> Self {
        Self {
            hides_tools: true,
            ..self
        }
    }

    /// To be asked about every transaction tool, and not only about its own tools.
    #[doc(hidden)]
    #[must_use]
    pub fn every_transaction(self) -> Self {
        Self {
            every_transaction: true,
            ..self
        }
    }

    /// Whether a policy counts maximum fees, so that they are to be no higher than is enough.
    pub(crate) fn lowers_fees(&self) -> bool {
        self.tight_fees || !self.fee_ceilings.is_empty()
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        self.complete_effects |= other.complete_effects;
        self.fee_estimate |= other.fee_estimate;
        self.tight_fees |= other.tight_fees;
        self.fee_ceilings.extend(&other.fee_ceilings);
        let caps = [self.transaction_fee_cap, other.transaction_fee_cap];
        self.transaction_fee_cap = caps.into_iter().flatten().min();
        self.contracts.extend(&other.contracts);
        self.functions.extend_from_slice(&other.functions);
    }
}
