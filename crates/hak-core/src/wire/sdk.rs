//! The SDKs with which a tool can build its transactions, one module for each version.

/// `hiero-sdk` 0.45. Its transactions are [`IntoPlan`](crate::IntoPlan), and the kit's ids and
/// keys convert to its own with `into`. Do not freeze or sign: the Gate does both.
pub mod v0_45 {
    /// Hedera's protobuf messages; a `TransactionBody` and its `Data` are [`IntoPlan`](crate::IntoPlan) too.
    pub use hak_proto::services as proto;
    pub use hiero_sdk::*;
}

use hiero_sdk::{
    AnyTransaction, FileAppendTransaction, TopicMessageSubmitTransaction, Transaction,
};

use super::{Body, Data, IntoPlan, Plan, envelope};
use crate::{Address, EntityId, Error, PublicKey, Result};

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

impl IntoPlan for Body {
    fn into_plan(self) -> Result<Plan> {
        Plan::from_body(self)
    }
}

impl IntoPlan for Data {
    fn into_plan(self) -> Result<Plan> {
        Plan::from_body(Body {
            data: Some(self),
            ..Body::default()
        })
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

/// The checksum that `id` has on the ledger with this id.
pub(crate) fn checksum(id: EntityId, ledger_id: u8) -> Result<String> {
    // A client with no nodes starts no background task.
    let client = hiero_sdk::Client::for_network(Default::default())?;
    client.set_ledger_id(Some(hiero_sdk::LedgerId::from_bytes(vec![ledger_id])));
    let spelled = hiero_sdk::AccountId::from(id).to_string_with_checksum(&client)?;
    Ok(spelled.rsplit('-').next().unwrap_or_default().to_owned())
}

/// The nodes of a public network, from the address book that ships with the SDK.
pub(crate) fn address_book(client: fn() -> hiero_sdk::Client) -> Result<Vec<(String, EntityId)>> {
    // The client spawns a task that dials the network. On a runtime that never runs, it never does.
    let idle = tokio::runtime::Builder::new_current_thread().build();
    let idle =
        idle.map_err(|error| Error::config("cannot read the address book").with_cause(error))?;
    let book = {
        let _entered = idle.enter();
        client().network()
    };
    idle.shutdown_background();
    book.into_iter()
        .map(|(address, node)| Ok((address, node.to_string().parse()?)))
        .collect()
}

#[cfg(test)]
mod tests {
    use hiero_sdk::{Hbar, TransferTransaction};

    use super::*;

    fn transfer() -> TransferTransaction {
        let mut transfer = TransferTransaction::new();
        transfer.hbar_transfer(EntityId::from_num(5).into(), Hbar::new(1));
        transfer
    }

    #[test]
    fn a_long_message_is_chunked_and_not_cut() {
        let message: Vec<u8> = (0..2500u32).map(|byte| byte as u8).collect();
        let plan = TopicMessageSubmitTransaction::new()
            .topic_id(EntityId::from_num(7))
            .message(message.clone())
            .into_plan()
            .unwrap();
        let chunks = plan.bodies.iter().map(|body| match &body.data {
            Some(Data::ConsensusSubmitMessage(submit)) => submit.message.clone(),
            other => panic!("{other:?}"),
        });
        assert_eq!(plan.len(), 3);
        assert_eq!(chunks.flatten().collect::<Vec<_>>(), message);
    }

    #[test]
    fn a_signed_transaction_is_refused() {
        let error = transfer()
            .sign(hiero_sdk::PrivateKey::generate_ed25519())
            .into_plan()
            .unwrap_err();
        assert!(error.message().contains("already signed"));
    }

    #[test]
    fn another_payer_is_refused_and_not_replaced() {
        let id = hiero_sdk::TransactionId::generate(EntityId::from_num(9).into());
        let plan = transfer().transaction_id(id).into_plan().unwrap();
        assert!(plan.check(EntityId::from_num(9)).is_ok());
        assert!(
            plan.check(EntityId::from_num(5))
                .unwrap_err()
                .message()
                .contains("0.0.9")
        );
    }

    #[test]
    fn damaged_bytes_never_panic() {
        let bytes = transfer().to_bytes().unwrap();
        assert_eq!(
            Plan::from_bytes(&bytes).unwrap(),
            transfer().into_plan().unwrap()
        );
        assert!(Plan::from_bytes(&[]).is_err());
        let refused = (0..bytes.len() * 8).filter(|bit| {
            let mut damaged = bytes.clone();
            damaged[bit / 8] ^= 1 << (bit % 8);
            Plan::from_bytes(&damaged).is_err()
        });
        assert!(refused.count() > 0);
    }

    #[test]
    fn checksums_differ_by_ledger() {
        assert_eq!(checksum(EntityId::from_num(123), 0).unwrap(), "vfmkw");
        assert_eq!(checksum(EntityId::from_num(123), 1).unwrap(), "esxsf");
    }

    #[tokio::test]
    async fn the_address_book_is_read_without_a_task_that_dials() {
        let book = address_book(hiero_sdk::Client::for_testnet).unwrap();
        assert!(book.contains(&(
            "0.testnet.hedera.com:50211".to_owned(),
            EntityId::from_num(3)
        )));
        assert_eq!(
            tokio::runtime::Handle::current()
                .metrics()
                .num_alive_tasks(),
            0
        );
    }
}
