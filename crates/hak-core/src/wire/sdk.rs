//! The SDKs with which a tool can build its transactions, one module for each version.

/// `hiero-sdk` 0.45. Its transactions are [`IntoPlan`](crate::IntoPlan), and the kit's ids and
/// keys convert to its own with `into`. Do not freeze or sign: the Gate does both.
pub mod v0_45 {
    pub use hak_proto::services as proto;
    pub use hiero_sdk::*;
}

use hiero_sdk::{
    AnyTransaction, FileAppendTransaction, TopicMessageSubmitTransaction, Transaction,
};

use super::{Data, IntoPlan, Plan, envelope};
use crate::{Address, EntityId, PublicKey, Result};

impl<D> IntoPlan for Transaction<D>
where
    Self: Into<AnyTransaction>,
{
    fn into_plan(self) -> Result<Plan> {
        let (mut transaction, whole) = with_whole_content(self.into());
        if transaction.get_node_account_ids().is_none() {
            // `to_bytes` panics on a chunked transaction that has no node.
            transaction.node_account_ids([hiero_sdk::AccountId::new(0, 0, 3)]);
        }
        let bodies = envelope::unsigned_bodies(&transaction.to_bytes()?)?;
        let mut body = bodies.into_iter().next().unwrap_or_default();
        if transaction.get_max_transaction_fee().is_none() {
            // The SDK's default is a fixed number of HBAR.
            body.transaction_fee = 0;
        }
        match (&mut body.data, whole) {
            (Some(Data::ConsensusSubmitMessage(submit)), Some(whole)) => submit.message = whole,
            (Some(Data::FileAppend(append)), Some(whole)) => append.contents = whole,
            (Some(Data::ConsensusCreateTopic(create)), _) => {
                drop_placeholder(&mut create.auto_renew_account)
            }
            (Some(Data::TokenCreation(create)), _) => {
                drop_placeholder(&mut create.auto_renew_account)
            }
            _ => {}
        }
        Plan::from_body(body)
    }
}

/// The SDK makes the payer the auto-renew account by default, and writes 0.0.0 while there is none.
fn drop_placeholder(account: &mut Option<super::pb::AccountId>) {
    account.take_if(|account| *account == EntityId::from_num(0).into());
}

/// `to_bytes` keeps only the first chunk of a message or file, so the whole is read beforehand.
fn with_whole_content(transaction: AnyTransaction) -> (AnyTransaction, Option<Vec<u8>>) {
    match transaction.downcast::<TopicMessageSubmitTransaction>() {
        Ok(submit) => {
            let whole = submit.get_message().map(<[u8]>::to_vec);
            (submit.into(), whole)
        }
        Err(other) => match other.downcast::<FileAppendTransaction>() {
            Ok(append) => {
                let whole = append.get_contents().map(<[u8]>::to_vec);
                (append.into(), whole)
            }
            Err(other) => (other, None),
        },
    }
}

/// The SDK's setters return `&mut Self`, so a chain of them converts as it is.
impl<D> IntoPlan for &mut Transaction<D>
where
    Transaction<D>: Clone + IntoPlan,
{
    fn into_plan(self) -> Result<Plan> {
        self.clone().into_plan()
    }
}

macro_rules! entity_into {
    ($($type:ident),*) => {$(
        impl From<EntityId> for hiero_sdk::$type {
            fn from(id: EntityId) -> Self {
                Self::new(id.shard.unsigned_abs(), id.realm.unsigned_abs(), id.num())
            }
        }
    )*};
}

entity_into!(AccountId, ContractId, FileId, TokenId, TopicId);

impl From<EntityId> for hiero_sdk::ScheduleId {
    fn from(id: EntityId) -> Self {
        Self {
            shard: id.shard.unsigned_abs(),
            realm: id.realm.unsigned_abs(),
            num: id.num(),
            checksum: None,
        }
    }
}

impl From<Address> for hiero_sdk::AccountId {
    fn from(address: Address) -> Self {
        match address {
            Address::Id(id) => id.into(),
            Address::Evm(bytes) => Self::from_evm_address(&bytes.into(), 0, 0),
            Address::Key(key) => Self {
                alias: hiero_sdk::PublicKey::from_bytes(key.as_bytes()).ok(),
                ..EntityId::from_num(0).into()
            },
        }
    }
}

impl From<Address> for hiero_sdk::ContractId {
    fn from(address: Address) -> Self {
        match address {
            Address::Id(id) => id.into(),
            Address::Evm(bytes) => Self::from_evm_address_bytes(0, 0, bytes),
            // No contract has a key for an alias, and 0.0.0 names none either.
            Address::Key(_) => EntityId::from_num(0).into(),
        }
    }
}

impl From<PublicKey> for hiero_sdk::Key {
    #[expect(
        clippy::expect_used,
        reason = "a key that a caller can hold was checked to be on its curve"
    )]
    fn from(key: PublicKey) -> Self {
        Self::Single(hiero_sdk::PublicKey::from_bytes(key.as_bytes()).expect("a valid public key"))
    }
}
