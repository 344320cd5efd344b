//! The owner's names and descriptions of contracts, on their way from a guard to its clients.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::{Address, ContractDescription, Contracts, EntityId, Names, Network, Result};

/// They travel together, since a description may use a name.
#[derive(Clone, Default)]
pub(in crate::toolkit) struct Declarations {
    pub(in crate::toolkit) names: Names,
    pub(in crate::toolkit) contracts: Contracts,
    /// The guard's.
    pub(super) digest: String,
}

#[derive(Serialize, Deserialize)]
pub(super) struct WireDeclarations {
    digest: String,
    contacts: Vec<(String, Address)>,
    tokens: Vec<(String, EntityId)>,
    contracts: Vec<ContractDescription>,
    listed_tokens: Vec<EntityId>,
}

impl WireDeclarations {
    /// `None` if their digest is the `known` one.
    pub(super) fn unless_known(
        known: &str,
        names: &Names,
        contracts: &Contracts,
    ) -> Result<Option<Self>> {
        let described: Vec<_> = contracts.descriptions().collect();
        let listed_tokens: Vec<_> = contracts.listed_tokens().collect();
        let all = serde_json::to_vec(&(names.digest(), &described, &listed_tokens))?;
        let digest = hex::encode(Sha256::digest(all));
        Ok((digest != known).then(|| Self {
            digest,
            contacts: names.contacts().map(|(it, id)| (it.into(), id)).collect(),
            tokens: names.tokens().map(|(it, id)| (it.into(), id)).collect(),
            contracts: described.into_iter().cloned().collect(),
            listed_tokens,
        }))
    }

    pub(super) fn read(self, network: &Network) -> Result<Declarations> {
        let (mut contacts, mut tokens) = (self.contacts.iter(), self.tokens.iter());
        let names = contacts.try_fold(Names::default(), |all, it| all.with_contact(&it.0, it.1))?;
        let names = tokens.try_fold(names, |all, it| all.with_token(&it.0, it.1))?;
        let add = |all: Contracts, it| all.with(it, &names, network);
        let contracts = self.contracts.iter().try_fold(Contracts::default(), add)?;
        Ok(Declarations {
            contracts: contracts.listing(self.listed_tokens),
            names,
            digest: self.digest,
        })
    }
}
