use prost::Message;

use super::ids::{Address, EntityId, Num, alias_of, long_zero_address, long_zero_num};
use super::keys;
use super::time::{Nanos, SECOND, timestamp};
use super::{Outcome, Status, ensure};
use crate::pb;
use crate::store::{Space, State, Table};

pub(crate) const ACCOUNTS: Table<Num, Account> = Table::new(Space::Accounts);
/// EVM addresses and protobuf-encoded keys.
pub(crate) const ALIASES: Table<Vec<u8>, Num> = Table::new(Space::Aliases);

/// 90 days.
pub(crate) const DEFAULT_AUTO_RENEW: i64 = 7_776_000;
pub(crate) const UNLIMITED_ASSOCIATIONS: i32 = -1;

#[derive(Clone, PartialEq, Message)]
pub(crate) struct Account {
    #[prost(int64, tag = "1")]
    pub num: Num,
    #[prost(int64, tag = "2")]
    pub balance: i64,
    /// `None` while the account is hollow.
    #[prost(message, optional, tag = "3")]
    pub key: Option<pb::Key>,
    /// Empty, an EVM address or a protobuf-encoded key.
    #[prost(bytes, tag = "4")]
    pub alias: Vec<u8>,
    #[prost(string, tag = "5")]
    pub memo: String,
    #[prost(bool, tag = "6")]
    pub deleted: bool,
    #[prost(bool, tag = "7")]
    pub receiver_sig_required: bool,
    #[prost(sint32, tag = "8")]
    pub max_auto_associations: i32,
    #[prost(int32, tag = "9")]
    pub used_auto_associations: i32,
    #[prost(int64, tag = "10")]
    pub auto_renew_period: i64,
    /// In seconds. Nothing expires, as on the public networks.
    #[prost(int64, tag = "11")]
    pub expiry: i64,
    #[prost(sfixed64, tag = "12")]
    pub created: Nanos,
    #[prost(int64, optional, tag = "13")]
    pub staked_account: Option<Num>,
    #[prost(int64, optional, tag = "14")]
    pub staked_node: Option<i64>,
    #[prost(bool, tag = "15")]
    pub decline_reward: bool,
    #[prost(int64, tag = "16")]
    pub ethereum_nonce: i64,
    #[prost(bool, tag = "17")]
    pub is_contract: bool,
    #[prost(int64, tag = "18")]
    pub staked_since: Nanos,
}

impl Account {
    pub(crate) fn new(num: Num, key: Option<pb::Key>, created: Nanos) -> Self {
        Self {
            num,
            key,
            created,
            auto_renew_period: DEFAULT_AUTO_RENEW,
            expiry: created / SECOND + DEFAULT_AUTO_RENEW,
            ..Self::default()
        }
    }

    /// The address that its alias gives, else the long-zero one.
    pub(crate) fn evm_address(&self) -> Address {
        alias_address(&self.alias).unwrap_or_else(|| long_zero_address(self.num))
    }

    pub(crate) fn has_free_association(&self) -> bool {
        self.max_auto_associations == UNLIMITED_ASSOCIATIONS
            || self.used_auto_associations < self.max_auto_associations
    }

    /// The midnight, in UTC, before it staked to a node.
    pub(crate) fn stake_period_start(&self) -> Option<Nanos> {
        self.staked_node
            .map(|_| self.staked_since - self.staked_since % (86_400 * SECOND))
    }

    pub(crate) fn staking_info(&self) -> pb::StakingInfo {
        use pb::staking_info::StakedId::{StakedAccountId, StakedNodeId};
        let account = self
            .staked_account
            .map(|num| StakedAccountId(EntityId::of(num)));
        pb::StakingInfo {
            decline_reward: self.decline_reward,
            stake_period_start: self.stake_period_start().map(timestamp),
            staked_id: account.or(self.staked_node.map(StakedNodeId)),
            ..Default::default()
        }
    }
}

/// The key that an alias spells, if it is one.
pub(crate) fn alias_key(alias: &[u8]) -> Option<pb::Key> {
    let key = pb::Key::decode(alias).ok()?;
    (keys::primitive(&key).is_some() && keys::is_valid(&key) && key.encoded_len() == alias.len())
        .then_some(key)
}

fn alias_address(alias: &[u8]) -> Option<Address> {
    alias
        .try_into()
        .ok()
        .or_else(|| keys::evm_address(&alias_key(alias)?))
}

impl State {
    /// The account that an id names by number or alias, even a deleted one.
    pub(crate) fn find_account(&self, id: &Option<pb::AccountId>) -> Option<Account> {
        match id.num() {
            Some(num) => self.get(ACCOUNTS, num),
            None => self.account_by_alias(alias_of(id.as_ref()?)?),
        }
    }

    pub(crate) fn find_contract(&self, id: &Option<pb::ContractId>) -> Option<Account> {
        let id = id
            .as_ref()
            .filter(|id| id.shard_num == 0 && id.realm_num == 0)?;
        let account = match id.contract.as_ref()? {
            pb::contract_id::Contract::ContractNum(num) => self.get(ACCOUNTS, *num),
            pb::contract_id::Contract::EvmAddress(address) => self.account_by_alias(address),
        };
        account.filter(|account| account.is_contract)
    }

    /// Also understands long-zero addresses, and an ECDSA key for its address.
    pub(crate) fn account_by_alias(&self, alias: &[u8]) -> Option<Account> {
        let num = long_zero_num(alias)
            .or_else(|| self.get(ALIASES, alias.to_vec()))
            .or_else(|| self.get(ALIASES, alias_address(alias)?.to_vec()))?;
        self.get(ACCOUNTS, num)
    }

    /// An account that exists, else `missing`, and is not deleted.
    pub(crate) fn live_account(
        &self,
        id: &Option<pb::AccountId>,
        missing: Status,
    ) -> Outcome<Account> {
        let account = self.find_account(id).ok_or(missing)?;
        ensure(!account.deleted, Status::AccountDeleted)?;
        Ok(account)
    }

    /// For the roles in which Hedera answers `unusable` for a deleted account too.
    pub(crate) fn usable_account(
        &self,
        id: &Option<pb::AccountId>,
        unusable: Status,
    ) -> Outcome<Account> {
        self.find_account(id)
            .filter(|account| !account.deleted)
            .ok_or(unusable)
    }

    pub(crate) fn account(&self, num: Num) -> Outcome<Account> {
        self.get(ACCOUNTS, num).ok_or(Status::InvalidAccountId)
    }

    pub(crate) fn save_account(&mut self, account: &Account) {
        self.put(ACCOUNTS, account.num, account);
    }

    /// Saves a new account and claims its alias.
    pub(crate) fn add_account(&mut self, account: &Account) {
        self.save_account(account);
        for alias in spellings(&account.alias) {
            self.put(ALIASES, alias, &account.num);
        }
    }

    /// Marks an account deleted and frees its alias.
    pub(crate) fn delete_account(&mut self, num: Num) -> Outcome {
        let account = Account {
            deleted: true,
            ..self.account(num)?
        };
        self.save_account(&account);
        for alias in spellings(&account.alias) {
            self.remove(ALIASES, alias);
        }
        Ok(())
    }
}

fn spellings(alias: &[u8]) -> impl Iterator<Item = Vec<u8>> + use<> {
    let address = alias_address(alias)
        .map(Vec::from)
        .filter(|address| address != alias);
    (!alias.is_empty())
        .then(|| alias.to_vec())
        .into_iter()
        .chain(address)
}
