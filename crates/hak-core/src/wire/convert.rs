//! Our ids, keys and times to and from their protobuf forms.

use jiff::Timestamp;

use super::pb;
use crate::id::key_alias;
use crate::keys::Curve;
use crate::{Address, EntityId, PublicKey, TransactionId};

/// A protobuf id that names an entity by number.
pub(crate) trait Numbered {
    /// The id, unless it is an alias or has a negative part.
    fn entity(&self) -> Option<EntityId>;
}

fn entity(shard: i64, realm: i64, num: i64) -> Option<EntityId> {
    (shard >= 0 && realm >= 0 && num >= 0).then_some(EntityId { shard, realm, num })
}

macro_rules! numbered {
    ($($type:ident.$num:ident),*) => {$(
        impl Numbered for pb::$type {
            fn entity(&self) -> Option<EntityId> {
                entity(self.shard_num, self.realm_num, self.$num)
            }
        }

        impl From<EntityId> for pb::$type {
            fn from(id: EntityId) -> Self {
                Self { shard_num: id.shard, realm_num: id.realm, $num: id.num }
            }
        }
    )*};
}

numbered!(
    TokenId.token_num,
    TopicId.topic_num,
    ScheduleId.schedule_num,
    FileId.file_num
);

impl Numbered for pb::AccountId {
    fn entity(&self) -> Option<EntityId> {
        match self.account {
            Some(pb::account_id::Account::AccountNum(num)) => {
                entity(self.shard_num, self.realm_num, num)
            }
            _ => None,
        }
    }
}

impl Numbered for pb::ContractId {
    fn entity(&self) -> Option<EntityId> {
        match self.contract {
            Some(pb::contract_id::Contract::ContractNum(num)) => {
                entity(self.shard_num, self.realm_num, num)
            }
            _ => None,
        }
    }
}

impl<T: Numbered> Numbered for Option<T> {
    fn entity(&self) -> Option<EntityId> {
        self.as_ref()?.entity()
    }
}

impl From<EntityId> for pb::AccountId {
    fn from(id: EntityId) -> Self {
        let account = Some(pb::account_id::Account::AccountNum(id.num));
        Self {
            shard_num: id.shard,
            realm_num: id.realm,
            account,
        }
    }
}

impl From<EntityId> for pb::ContractId {
    fn from(id: EntityId) -> Self {
        Self {
            shard_num: id.shard,
            realm_num: id.realm,
            contract: Some(pb::contract_id::Contract::ContractNum(id.num)),
        }
    }
}

impl From<Address> for pb::AccountId {
    fn from(address: Address) -> Self {
        let alias = match address {
            Address::Id(id) => return id.into(),
            Address::Evm(bytes) => bytes.to_vec(),
            Address::Key(key) => key_alias(key),
        };
        Self {
            account: Some(pb::account_id::Account::Alias(alias)),
            ..Self::default()
        }
    }
}

impl From<TransactionId> for pb::TransactionId {
    fn from(id: TransactionId) -> Self {
        Self {
            account_id: Some(id.payer.into()),
            transaction_valid_start: Some(to_wire_time(id.valid_start)),
            ..Self::default()
        }
    }
}

impl From<PublicKey> for pb::Key {
    fn from(key: PublicKey) -> Self {
        let key = match key.0 {
            Curve::Ed25519(bytes) => pb::key::Key::Ed25519(bytes.to_vec()),
            Curve::Ecdsa(bytes) => pb::key::Key::EcdsaSecp256k1(bytes.to_vec()),
        };
        Self { key: Some(key) }
    }
}

pub(crate) fn transaction_id(id: &pb::TransactionId) -> Option<TransactionId> {
    let valid_start = from_wire_time(id.transaction_valid_start.as_ref()?)?;
    Some(TransactionId {
        payer: id.account_id.entity()?,
        valid_start,
    })
}

pub(crate) fn contract_address(id: &pb::ContractId) -> Option<Address> {
    match &id.contract {
        Some(pb::contract_id::Contract::EvmAddress(bytes)) => evm_address(bytes),
        _ => id.entity().map(Address::Id),
    }
}

pub(crate) fn evm_address(bytes: &[u8]) -> Option<Address> {
    bytes.try_into().ok().map(Address::from_evm)
}

/// Every key at the leaves of `key`. A leaf that is no plain public key, such as a contract, is `None`.
pub(crate) fn key_leaves(key: &pb::Key) -> Vec<Option<PublicKey>> {
    use pb::key::Key;
    let members = |list: &pb::KeyList| list.keys.iter().flat_map(key_leaves).collect();
    match &key.key {
        Some(Key::Ed25519(bytes)) => {
            vec![bytes[..].try_into().ok().map(Curve::Ed25519).map(PublicKey)]
        }
        Some(Key::EcdsaSecp256k1(bytes)) => {
            vec![bytes[..].try_into().ok().map(Curve::Ecdsa).map(PublicKey)]
        }
        Some(Key::KeyList(list)) => members(list),
        Some(Key::ThresholdKey(threshold)) => {
            threshold.keys.as_ref().map(members).unwrap_or_default()
        }
        Some(_) => vec![None],
        None => Vec::new(),
    }
}

pub(crate) fn to_wire_time(time: Timestamp) -> pb::Timestamp {
    pb::Timestamp {
        seconds: time.as_second(),
        nanos: time.subsec_nanosecond(),
    }
}

pub(crate) fn from_wire_time(time: &pb::Timestamp) -> Option<Timestamp> {
    Timestamp::new(time.seconds, time.nanos).ok()
}
