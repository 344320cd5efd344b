use std::collections::BTreeSet;

use bytes::Buf;
use prost::Message;
use prost::encoding::{WireType, encode_key};

use super::address_book::Roster;
use super::ids::{EntityId, Num};
use super::time::{Nanos, nanos};
use super::{FEE_ACCOUNT, Status};
use crate::pb;
use crate::store::{Space, State, Table};

/// By consensus time.
pub(crate) const TRANSACTIONS: Table<Nanos, Transaction> = Table::new(Space::Transactions);
/// By valid start, payer and consensus time, so that new keys land together at any size.
const BY_ID: Table<(Nanos, Num, Nanos), ()> = Table::new(Space::TransactionsById);
/// By account and consensus time, for the accounts for which [`is_indexed`] holds.
pub(crate) const BY_ACCOUNT: Table<(Num, Nanos), ()> = Table::new(Space::TransactionsByAccount);
/// By token, serial and consensus time.
pub(crate) const BY_NFT: Table<(Num, i64, Nanos), ()> = Table::new(Space::TransactionsByNft);

/// A transaction that reached consensus, successfully or not.
#[derive(Clone, PartialEq, Message)]
pub(crate) struct Transaction {
    /// Its receipt lacks the exchange rates, which follow from `cents_per_hbar`.
    #[prost(message, required, tag = "1")]
    pub record: pb::TransactionRecord,
    #[prost(message, required, tag = "2")]
    pub body: pb::TransactionBody,
    /// What it created or acted on.
    #[prost(int64, optional, tag = "3")]
    pub entity: Option<Num>,
    /// The exchange rate at consensus, unless it was the default.
    #[prost(uint32, optional, tag = "4")]
    pub cents_per_hbar: Option<u32>,
    /// In tinybars, if it used gas. The default is for rows from when the price was fixed.
    #[prost(int64, optional, tag = "5", default = "71")]
    pub gas_price: Option<i64>,
}

impl Transaction {
    /// Decodes a body at the depth at which this row holds it. The decoder limits nesting, so a
    /// body that only just passed on its own could be stored and never read back.
    pub(crate) fn decode_body(bytes: &[u8]) -> Option<pb::TransactionBody> {
        let mut row = Vec::new();
        encode_key(2, WireType::LengthDelimited, &mut row);
        prost::encode_length_delimiter(bytes.len(), &mut row).ok()?;
        Some(Self::decode(row.as_slice().chain(bytes)).ok()?.body)
    }

    pub(crate) fn status(&self) -> Status {
        self.record
            .receipt
            .as_ref()
            .map_or(Status::Unknown, pb::TransactionReceipt::status)
    }

    /// A copy that its payer did not sign leaves the id free.
    pub(crate) fn uses_id(&self) -> bool {
        self.status() != Status::InvalidPayerSignature
    }

    pub(crate) fn consensus_time(&self) -> Nanos {
        self.record.consensus_timestamp.map_or(0, nanos)
    }

    pub(crate) fn nonce(&self) -> i32 {
        self.record.transaction_id.as_ref().map_or(0, |id| id.nonce)
    }

    pub(crate) fn is_scheduled(&self) -> bool {
        self.record
            .transaction_id
            .as_ref()
            .is_some_and(|id| id.scheduled)
    }

    pub(crate) fn hbar_transfers(&self) -> impl Iterator<Item = &pb::AccountAmount> {
        self.record
            .transfer_list
            .iter()
            .flat_map(|list| &list.account_amounts)
    }

    /// The payer and whoever gained or lost anything.
    pub(crate) fn parties(&self) -> BTreeSet<Num> {
        let lists = &self.record.token_transfer_lists;
        let amounts = self
            .hbar_transfers()
            .chain(lists.iter().flat_map(|list| &list.transfers));
        let nfts = lists.iter().flat_map(|list| &list.nft_transfers);
        amounts
            .map(|entry| &entry.account_id)
            .chain(nfts.flat_map(|nft| [&nft.sender_account_id, &nft.receiver_account_id]))
            .chain(self.record.transaction_id.iter().map(|id| &id.account_id))
            .filter_map(EntityId::num)
            .collect()
    }
}

/// The accounts that take fees are party to so many transactions that a scan finds theirs as fast.
pub(crate) fn is_indexed(account: Num) -> bool {
    account != FEE_ACCOUNT && !Roster::Local.accounts().contains(&account)
}

/// The valid start and payer, which a transaction shares with its children and its schedule.
pub(crate) fn family(id: &pb::TransactionId) -> Option<(Nanos, Num)> {
    Some((nanos(id.transaction_valid_start?), id.account_id.num()?))
}

impl State {
    pub(crate) fn add_transaction(&mut self, transaction: &Transaction) {
        let time = transaction.consensus_time();
        self.put(TRANSACTIONS, time, transaction);
        self.index_contract_result(transaction);
        if let Some((start, payer)) = transaction.record.transaction_id.as_ref().and_then(family) {
            self.put(BY_ID, (start, payer, time), &());
        }
        for account in transaction
            .parties()
            .into_iter()
            .filter(|account| is_indexed(*account))
        {
            self.put(BY_ACCOUNT, (account, time), &());
        }
        for list in &transaction.record.token_transfer_lists {
            for nft in &list.nft_transfers {
                self.put(
                    BY_NFT,
                    (
                        list.token.num().unwrap_or_default(),
                        nft.serial_number,
                        time,
                    ),
                    &(),
                );
            }
        }
    }

    pub(crate) fn is_id_used(&self, family: (Nanos, Num)) -> bool {
        self.transactions_of(family).any(|found| found.uses_id())
    }

    /// The transactions of a [`family`], in consensus order.
    pub(crate) fn transactions_of(
        &self,
        family: (Nanos, Num),
    ) -> impl Iterator<Item = Transaction> {
        self.under(BY_ID, family)
            .filter_map(|((_, _, time), ())| self.get(TRANSACTIONS, time))
    }
}
