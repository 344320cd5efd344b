//! The contracts that the owner has described, and what a call of one commits the user to.
//!
//! A [`ContractDescription`] is what the owner writes. It is checked into functions, by which
//! call data is read as terms. Effects are made from those.

mod argument;
mod call;
mod condition;
mod declaration;
mod described;
mod description;
mod function;
mod kinds;
mod one_or_list;
mod pools;
mod review;
mod router;
mod signature;
mod slippage;
mod terms;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub use self::call::{Argument, FunctionCall};
pub use self::declaration::Declaration;
pub(crate) use self::described::Described;
pub use self::description::ContractDescription;
pub(crate) use self::function::Coin;
pub(crate) use self::kinds::well_known;
pub use self::router::{Exact, Route, Router, RouterKind};
pub(crate) use self::signature::Signature;
pub use self::slippage::Slippage;
pub(crate) use self::terms::{Gain, Swap, Terms};
use crate::{Address, EntityId, Error, Names, Network, Result};

/// The contracts that a toolkit's owner has described.
#[derive(Clone, Debug, Default)]
pub struct Contracts {
    described: Arc<BTreeMap<EntityId, Arc<Described>>>,
    listed: Arc<BTreeSet<EntityId>>,
}

impl Contracts {
    /// These and one more, whose ids may be the owner's `names`.
    pub fn with(
        mut self,
        description: &ContractDescription,
        names: &Names,
        network: &Network,
    ) -> Result<Self> {
        let described = Described::new(description, names, network)?;
        let id = described.id;
        match Arc::make_mut(&mut self.described).insert(id, Arc::new(described)) {
            Some(_) => Err(Error::config(format!(
                "contract {id} is described twice; put all of its functions in one description"
            ))),
            None => Ok(self),
        }
    }

    /// With the tokens that the owner's policies name, which alone a swap may pass through.
    pub fn listing(self, tokens: impl IntoIterator<Item = EntityId>) -> Self {
        Self {
            listed: Arc::new(tokens.into_iter().collect()),
            ..self
        }
    }

    /// Whether none is described.
    pub fn is_empty(&self) -> bool {
        self.described.is_empty()
    }

    /// The id of each.
    pub fn ids(&self) -> impl Iterator<Item = EntityId> {
        self.described.keys().copied()
    }

    /// Each as the owner wrote it.
    pub fn descriptions(&self) -> impl Iterator<Item = &ContractDescription> {
        self.described.values().map(|it| &it.written)
    }

    /// Each in plain words.
    pub fn in_words(&self) -> Vec<String> {
        self.described.values().map(|it| it.to_string()).collect()
    }

    /// Those that are routers.
    pub fn routers(&self) -> impl Iterator<Item = &Router> {
        self.described.values().filter_map(|it| it.router.as_ref())
    }

    /// The tokens that a swap may pass through, beside a router's wrapped HBAR.
    pub fn listed_tokens(&self) -> impl Iterator<Item = EntityId> {
        self.listed.iter().copied()
    }

    /// Who may get what a contract yields, beside the user.
    pub fn recipients_of(&self, contract: EntityId) -> &[Address] {
        self.get(contract).map_or(&[], |it| &it.recipients)
    }

    pub(crate) fn get(&self, id: EntityId) -> Option<&Described> {
        self.described.get(&id).map(|it| &**it)
    }

    pub(crate) fn lists(&self, token: EntityId) -> bool {
        self.listed.contains(&token)
    }
}
