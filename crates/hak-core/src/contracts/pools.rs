//! The pools of a router that the owner has listed. Anyone can create any other pool and set its
//! price, so no other pool's quote means anything.

use std::fmt;

use alloy_primitives::Address as EvmAddress;
use alloy_primitives::aliases::U24;
use alloy_sol_types::{SolCall, sol};

use super::Router;
use crate::{EntityId, MirrorClient, Result};

sol! {
    function factory() returns (address);
    function getPair(address one, address other) returns (address);
    function getPool(address one, address other, uint24 fee) returns (address);
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct ListedPool {
    /// In ascending order. `None` is the router's wrapped HBAR.
    pub(super) pair: [Option<EntityId>; 2],
    /// In millionths. A v2 pool has none.
    pub(super) fee: Option<u32>,
}

impl Router {
    /// The fee tier of each listed pool of these two tokens, which is `None` for a v2 pool.
    /// `wrapped` is the router's wrapped HBAR.
    pub fn pools_of(&self, pair: [EntityId; 2], wrapped: Option<EntityId>) -> Vec<Option<u32>> {
        let joins = |pool: &&ListedPool| {
            let [one, other] = pool.pair.map(|it| it.or(wrapped));
            [[one, other], [other, one]].contains(&pair.map(Some))
        };
        self.pools.iter().filter(joins).map(|it| it.fee).collect()
    }

    /// The listed pools, in words.
    pub fn pools_in_words(&self) -> String {
        let pools: Vec<_> = self.pools.iter().map(ListedPool::to_string).collect();
        pools.join(", ")
    }

    /// The listed pools that the router's factory does not have, in words. It is empty if the
    /// router names no factory.
    pub async fn missing_pools(&self, mirror: &MirrorClient) -> Result<Vec<String>> {
        let Some(router) = mirror.contract(self.id.into()).await? else {
            return Ok(Vec::new());
        };
        let factory = address_from(router.evm_address(), &factoryCall::SELECTOR, mirror);
        let Some(factory) = factory.await? else {
            return Err(crate::Error::msg(format!(
                "router {} does not say which factory holds its pools",
                self.id
            )));
        };
        let (wrapped, mut missing) = (self.wrapped_hbar(mirror).await?, Vec::new());
        let address = async |token: Option<EntityId>| -> Result<EvmAddress> {
            let found = match token {
                Some(id) => mirror.fungible(id.into()).await?.map(|it| it.address),
                None => wrapped,
            };
            Ok(found.unwrap_or_default().into())
        };
        for pool in &self.pools {
            let [one, other] = pool.pair;
            let (one, other) = (address(one).await?, address(other).await?);
            let question = match pool.fee {
                Some(fee) => getPoolCall::new((one, other, U24::saturating_from(fee))).abi_encode(),
                None => getPairCall::new((one, other)).abi_encode(),
            };
            if address_from(factory, &question, mirror).await?.is_none() {
                missing.push(pool.to_string());
            }
        }
        Ok(missing)
    }
}

/// The address that a contract answers with, unless it is zero.
async fn address_from(
    contract: [u8; 20],
    question: &[u8],
    mirror: &MirrorClient,
) -> Result<Option<[u8; 20]>> {
    let answer = mirror.ask_contract(contract, question).await?;
    let address = answer.and_then(|it| factoryCall::abi_decode_returns(&it).ok());
    Ok((address.filter(|it| !it.is_zero())).map(EvmAddress::into_array))
}

impl fmt::Display for ListedPool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [one, other] = (self.pair).map(|it| it.map_or("HBAR".to_owned(), |it| it.to_string()));
        write!(f, "{one} with {other}")?;
        (self.fee).map_or(Ok(()), |it| write!(f, " at {}", Router::fee_in_words(it)))
    }
}
