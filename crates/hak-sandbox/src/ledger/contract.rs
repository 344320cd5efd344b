//! A contract is an [`Account`] with a [`Contract`] row beside it.

use std::collections::BTreeSet;

use prost::Message;

use super::account::Account;
use super::ids::{EntityId, Num, id};
use super::time::Nanos;
use super::transaction::Transaction;
use super::{Outcome, Status};
use crate::pb::{self, key::Key as Kind, transaction_record::Body};
use crate::store::{Space, State, Table};

pub(crate) type Word = [u8; 32];

pub(crate) const CONTRACTS: Table<Num, Contract> = Table::new(Space::Contracts);
/// By contract and slot. A slot that holds zero has no row.
pub(crate) const SLOTS: Table<(Num, Word), Slot> = Table::new(Space::ContractSlots);
/// Transactions that ran on the EVM, by the contract called and consensus time.
pub(crate) const RESULTS: Table<(Num, Nanos), ()> = Table::new(Space::ContractResults);
/// Transactions that emitted logs, by the emitting contract and consensus time.
pub(crate) const LOGS: Table<(Num, Nanos), ()> = Table::new(Space::ContractLogs);
/// Consensus times, by [`Transaction::evm_hash`].
pub(crate) const RESULTS_BY_HASH: Table<Word, Nanos> = Table::new(Space::ContractResultsByHash);

/// Every entry of [`RESULTS`] and [`LOGS`] is also filed under this number.
pub(crate) const ANY_CONTRACT: Num = 0;

#[derive(Clone, PartialEq, Message)]
pub(crate) struct Contract {
    #[prost(bytes, tag = "1")]
    pub code: Vec<u8>,
    /// With the constructor's arguments.
    #[prost(bytes, tag = "2")]
    pub initcode: Vec<u8>,
    #[prost(int64, optional, tag = "3")]
    pub file: Option<Num>,
    #[prost(int64, optional, tag = "4")]
    pub auto_renew_account: Option<Num>,
    /// Who got its balance when it was deleted.
    #[prost(int64, optional, tag = "5")]
    pub obtainer: Option<Num>,
    #[prost(int64, tag = "6")]
    pub modified: Nanos,
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct Slot {
    /// 32 bytes.
    #[prost(bytes, tag = "1")]
    pub value: Vec<u8>,
    #[prost(int64, tag = "2")]
    pub modified: Nanos,
}

/// The key of a contract without an admin: the contract itself.
pub(crate) fn own_key(contract: Num) -> pb::Key {
    pb::Key {
        key: Some(Kind::ContractId(id(contract))),
    }
}

impl Account {
    /// An immutable contract's account.
    pub(crate) fn of_contract(num: Num, created: Nanos) -> Self {
        Self {
            is_contract: true,
            ethereum_nonce: 1,
            ..Self::new(num, Some(own_key(num)), created)
        }
    }

    /// A contract's key, unless that is a contract, which cannot sign a transaction.
    pub(crate) fn admin_key(&self) -> Option<pb::Key> {
        self.key
            .clone()
            .filter(|key| !matches!(key.key, Some(Kind::ContractId(_))))
    }
}

impl Transaction {
    pub(crate) fn contract_result(&self) -> Option<&pb::ContractFunctionResult> {
        let (Body::ContractCallResult(result) | Body::ContractCreateResult(result)) =
            self.record.body.as_ref()?;
        Some(result)
    }

    /// The hash that EVM tools know it by: the start of Hedera's longer one.
    pub(crate) fn evm_hash(&self) -> Word {
        self.record
            .transaction_hash
            .first_chunk()
            .copied()
            .unwrap_or_default()
    }
}

impl State {
    /// A contract that exists, even a deleted one.
    pub(crate) fn contract(&self, id: &Option<pb::ContractId>) -> Outcome<(Account, Contract)> {
        let account = self.find_contract(id).ok_or(Status::InvalidContractId)?;
        let contract = self
            .get(CONTRACTS, account.num)
            .ok_or(Status::InvalidContractId)?;
        Ok((account, contract))
    }

    pub(super) fn index_contract_result(&mut self, transaction: &Transaction) {
        let Some(result) = transaction.contract_result() else {
            return;
        };
        let time = transaction.consensus_time();
        self.put(RESULTS_BY_HASH, transaction.evm_hash(), &time);
        for contract in result.contract_id.num().into_iter().chain([ANY_CONTRACT]) {
            self.put(RESULTS, (contract, time), &());
        }
        let emitters = result
            .log_info
            .iter()
            .filter_map(|log| log.contract_id.num());
        for contract in emitters
            .flat_map(|emitter| [emitter, ANY_CONTRACT])
            .collect::<BTreeSet<_>>()
        {
            self.put(LOGS, (contract, time), &());
        }
    }
}
