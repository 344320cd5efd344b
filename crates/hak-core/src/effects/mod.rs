//! What a plan gives away.
//!
//! OWNER: this file is a sketch of the interface that the runner and the Gate call.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::wire::Body;
use crate::{Context, EntityId, Measure, Needs, Result};

/// Something that can be owned.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Asset {
    /// HBAR, in tinybars.
    Hbar,
    /// A Hedera token, or an ERC-20 or ERC-721 contract.
    Token(EntityId),
    /// The token that the call creates.
    NewToken,
}

impl std::fmt::Display for Asset {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Hbar => f.write_str("HBAR"),
            Self::Token(id) => write!(f, "{id}"),
            Self::NewToken => f.write_str("new token"),
        }
    }
}

/// What transactions give away. The default is none at all, as for a query. Its JSON is the
/// `effects` key of results and audit entries, and is read back from the journal.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Effects {}

/// The Effects of each of `bodies`, completed from the mirror node as far as `needs` asks.
/// With no needs it makes no look-up and is quick. A failed look-up is an error.
pub(crate) async fn assess(bodies: &[Body], _needs: &Needs, _cx: &Context) -> Result<Vec<Effects>> {
    Ok(vec![Effects::default(); bodies.len()])
}

/// Writes caps into bodies that have not been judged yet: the maximum fee (only ever lowered; for
/// `fee_ceiling`, so that these and the call's `earlier` Effects stay within it) and, under
/// `complete_effects`, a topic's `max_custom_fees` where the body has none.
pub(crate) async fn write_caps(
    _bodies: &mut [Body],
    _earlier: &Effects,
    _needs: &Needs,
    _cx: &Context,
) -> Result<()> {
    Ok(())
}

impl Effects {
    /// All of `parts` as one call's.
    pub(crate) fn combine<'a>(_parts: impl IntoIterator<Item = &'a Self>) -> Self {
        Self::default()
    }

    /// What to hold for these transactions: the bounded part of each `Outflow` and `Minted`, and
    /// `Fees` (maximum fees and gas), leaving out zeros. The Gate adds `Transactions`.
    pub(crate) fn spends(&self) -> Vec<(Measure, u128)> {
        Vec::new()
    }

    /// The part of `Fees`, in tinybars, that a schedule will charge only when it runs.
    pub(crate) fn deferred_fee(&self) -> u128 {
        0
    }

    /// Whether these give nothing beyond what a human saw in `approved`. The bodies are the same
    /// or have lower caps; fee estimates and the price of gas may have moved and do not count.
    pub(crate) fn is_within(&self, _approved: &Self) -> bool {
        true
    }

    /// The Effects in plain words, a sentence each.
    pub fn in_words(&self) -> Vec<String> {
        Vec::new()
    }

    /// What leaves, per asset.
    pub fn outflows(&self) -> BTreeMap<Asset, u128> {
        BTreeMap::new()
    }
}
