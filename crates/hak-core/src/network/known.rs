//! What is remembered of the mirror node's answers.

use std::collections::HashMap;
use std::hash::Hash;

use parking_lot::Mutex;

use super::records;
use crate::{Address, EntityId};

const CACHE_ENTRIES: usize = 10_000;

#[derive(Default)]
pub(super) struct KnownContracts {
    pub(super) records: Mutex<HashMap<EntityId, records::Contract>>,
    pub(super) fungibles: Mutex<HashMap<Address, Fungible>>,
    pub(super) fixed_addresses: Mutex<HashMap<[u8; 20], [u8; 20]>>,
}

/// A Hedera token or an ERC-20 contract, of which an amount can be had.
#[derive(Clone, Copy)]
pub(crate) struct Fungible {
    pub(crate) id: EntityId,
    /// The address by which contracts know it.
    pub(crate) address: [u8; 20],
    pub(crate) decimals: u32,
    pub(crate) is_native: bool,
}

impl KnownContracts {
    pub(super) fn forget(&self) {
        self.records.lock().clear();
        self.fungibles.lock().clear();
        self.fixed_addresses.lock().clear();
    }
}

pub(super) fn remember<K: Eq + Hash, V>(cache: &Mutex<HashMap<K, V>>, key: K, value: V) {
    let mut cache = cache.lock();
    if cache.len() >= CACHE_ENTRIES {
        cache.clear();
    }
    cache.insert(key, value);
}
