//! The sandbox is shard 0, realm 0, so an entity is its number.

use crate::pb;

pub(crate) type Num = i64;
pub(crate) type Address = [u8; 20];

pub(crate) trait EntityId {
    fn of(num: Num) -> Self;

    /// `None` for an alias, or for another shard or realm.
    fn num(&self) -> Option<Num>;
}

/// Protobuf makes every id optional.
impl<T: EntityId> EntityId for Option<T> {
    fn of(num: Num) -> Self {
        Some(T::of(num))
    }

    fn num(&self) -> Option<Num> {
        self.as_ref()?.num()
    }
}

/// An entity's id, of whichever type is called for.
pub(crate) fn id<T: EntityId>(num: Num) -> T {
    T::of(num)
}

macro_rules! numbered {
    ($($id:ident.$field:ident),+) => {$(
        impl EntityId for pb::$id {
            fn of(num: Num) -> Self {
                Self { shard_num: 0, realm_num: 0, $field: num }
            }

            fn num(&self) -> Option<Num> {
                (self.shard_num == 0 && self.realm_num == 0).then_some(self.$field)
            }
        }
    )+};
}

numbered!(
    TokenId.token_num,
    ScheduleId.schedule_num,
    TopicId.topic_num,
    FileId.file_num
);

macro_rules! numbered_or_aliased {
    ($id:ident.$field:ident, $number:path) => {
        impl EntityId for pb::$id {
            fn of(num: Num) -> Self {
                Self {
                    shard_num: 0,
                    realm_num: 0,
                    $field: Some($number(num)),
                }
            }

            fn num(&self) -> Option<Num> {
                match self.$field {
                    Some($number(num)) if self.shard_num == 0 && self.realm_num == 0 => Some(num),
                    _ => None,
                }
            }
        }
    };
}

numbered_or_aliased!(AccountId.account, pb::account_id::Account::AccountNum);
numbered_or_aliased!(ContractId.contract, pb::contract_id::Contract::ContractNum);

pub(crate) fn alias_of(id: &pb::AccountId) -> Option<&[u8]> {
    match &id.account {
        Some(pb::account_id::Account::Alias(alias)) if id.shard_num == 0 && id.realm_num == 0 => {
            Some(alias)
        }
        _ => None,
    }
}

/// The EVM address that every entity has: its number, padded on the left.
pub(crate) fn long_zero_address(num: Num) -> Address {
    let mut address = [0; 20];
    address[12..].copy_from_slice(&num.to_be_bytes());
    address
}

pub(crate) fn long_zero_num(address: &[u8]) -> Option<Num> {
    address
        .strip_prefix(&[0; 12])?
        .try_into()
        .ok()
        .map(Num::from_be_bytes)
}
