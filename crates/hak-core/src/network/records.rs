//! The parts of the mirror node's records that the core reads.

use base64::prelude::*;
use prost::Message;
use serde::Deserialize;
use serde_json::Value;

use crate::wire::{convert, pb};
use crate::{Address, EntityId, PublicKey, TransactionId};

#[derive(Deserialize)]
pub(crate) struct Account {
    pub(crate) account: EntityId,
    pub(crate) key: Option<Key>,
    pub(crate) evm_address: Option<Address>,
}

#[derive(Clone, PartialEq, Deserialize)]
pub(crate) struct Key {
    #[serde(rename = "_type")]
    kind: String,
    key: String,
}

impl Key {
    /// Whether it is satisfied if just the members that `signs` accepts sign. A member that is no
    /// plain public key, such as a contract, is `None`; so is a key that cannot be read.
    pub(crate) fn is_satisfied(&self, signs: impl Fn(Option<PublicKey>) -> bool) -> bool {
        if self.kind != "ProtobufEncoded" {
            return signs(self.key.parse().ok());
        }
        let key = hex::decode(&self.key)
            .ok()
            .and_then(|bytes| pb::Key::decode(&*bytes).ok());
        key.map_or_else(|| signs(None), |key| is_satisfied(&key, &signs))
    }

    /// The plain public keys in it, one if it is not a list or threshold.
    pub(crate) fn members(&self) -> Vec<PublicKey> {
        if self.kind != "ProtobufEncoded" {
            return self.key.parse().into_iter().collect();
        }
        let key = hex::decode(&self.key)
            .ok()
            .and_then(|bytes| pb::Key::decode(&*bytes).ok());
        let leaves = key.iter().flat_map(convert::key_leaves).flatten();
        leaves
            .filter_map(|leaf| PublicKey::from_bytes(leaf.as_bytes()).ok())
            .collect()
    }
}

/// Nobody can satisfy an empty list.
fn is_satisfied(key: &pb::Key, signs: &impl Fn(Option<PublicKey>) -> bool) -> bool {
    let enough = |members: &[pb::Key], needed: usize| {
        let signed = members.iter().filter(|key| is_satisfied(key, signs));
        signed.count() >= needed.min(members.len()).max(1)
    };
    match &key.key {
        Some(pb::key::Key::KeyList(list)) => enough(&list.keys, list.keys.len()),
        Some(pb::key::Key::ThresholdKey(it)) => {
            (it.keys.as_ref()).is_some_and(|list| enough(&list.keys, it.threshold as usize))
        }
        _ => signs(convert::key_leaves(key).pop().flatten()),
    }
}

#[derive(Clone, Deserialize)]
pub(crate) struct Token {
    /// A string on most mirrors and a number on some.
    #[serde(default)]
    decimals: Value,
    #[serde(rename = "type")]
    kind: Option<String>,
    pub(crate) treasury_account_id: Option<EntityId>,
    pub(crate) admin_key: Option<Key>,
    pub(crate) fee_schedule_key: Option<Key>,
    pub(crate) custom_fees: Option<CustomFees>,
}

impl Token {
    pub(crate) fn decimals(&self) -> Option<u32> {
        match &self.decimals {
            _ if self.is_nft() => Some(0),
            Value::String(text) => text.parse().ok(),
            number => number.as_u64()?.try_into().ok(),
        }
    }

    pub(crate) fn is_nft(&self) -> bool {
        self.kind.as_deref() == Some("NON_FUNGIBLE_UNIQUE")
    }
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(crate) struct CustomFees {
    pub(crate) fixed_fees: Vec<FixedFee>,
    pub(crate) fractional_fees: Vec<FractionalFee>,
    pub(crate) royalty_fees: Vec<RoyaltyFee>,
}

impl CustomFees {
    pub(crate) fn is_empty(&self) -> bool {
        self.fixed_fees.is_empty()
            && self.fractional_fees.is_empty()
            && self.royalty_fees.is_empty()
    }
}

#[derive(Clone, Deserialize)]
pub(crate) struct FixedFee {
    pub(crate) amount: u64,
    pub(crate) denominating_token_id: Option<EntityId>,
    pub(crate) collector_account_id: Option<EntityId>,
}

#[derive(Clone, Deserialize)]
pub(crate) struct FractionalFee {
    pub(crate) amount: Fraction,
    pub(crate) minimum: Option<u64>,
    pub(crate) maximum: Option<u64>,
    pub(crate) net_of_transfers: Option<bool>,
    pub(crate) collector_account_id: Option<EntityId>,
}

#[derive(Clone, Deserialize)]
pub(crate) struct RoyaltyFee {
    pub(crate) amount: Fraction,
    pub(crate) fallback_fee: Option<FixedFee>,
    pub(crate) collector_account_id: Option<EntityId>,
}

#[derive(Clone, Copy, Deserialize)]
pub(crate) struct Fraction {
    numerator: i64,
    denominator: i64,
}

impl Fraction {
    /// This part of `units`, rounded down as Hedera does.
    pub(crate) fn of(self, units: u128) -> u128 {
        let product = units.checked_mul(self.numerator.unsigned_abs().into());
        product
            .and_then(|it| it.checked_div(self.denominator.unsigned_abs().into()))
            .unwrap_or(u128::MAX)
    }
}

#[derive(Clone, Deserialize)]
pub(crate) struct Topic {
    custom_fees: Option<CustomFees>,
    pub(crate) fee_schedule_key: Option<Key>,
}

impl Topic {
    pub(crate) fn fees(&self) -> &[FixedFee] {
        self.custom_fees
            .as_ref()
            .map_or(&[], |fees| &fees.fixed_fees)
    }

    /// Whether it has fees or can be given some. A fee schedule key cannot be added later.
    pub(crate) fn can_charge(&self) -> bool {
        !self.fees().is_empty() || self.fee_schedule_key.is_some()
    }
}

#[derive(Deserialize)]
pub(crate) struct Holdings {
    tokens: Vec<serde_json::Value>,
}

impl Holdings {
    pub(crate) fn of(self, token: EntityId) -> Option<serde_json::Value> {
        let token = serde_json::Value::from(token);
        self.tokens.into_iter().find(|it| it["token_id"] == token)
    }
}

#[derive(Clone, Copy, Deserialize)]
pub(crate) struct Contract {
    pub(crate) contract_id: EntityId,
    evm_address: Option<Address>,
}

impl Contract {
    pub(crate) fn evm_address(&self) -> [u8; 20] {
        match self.evm_address {
            Some(Address::Evm(bytes)) => bytes,
            _ => self.contract_id.to_evm_address(),
        }
    }
}

#[derive(Deserialize)]
pub(crate) struct Schedule {
    pub(crate) memo: Option<String>,
    transaction_body: String,
    pub(crate) payer_account_id: EntityId,
    pub(crate) expiration_time: Option<String>,
    pub(crate) wait_for_expiry: Option<bool>,
}

impl Schedule {
    pub(crate) fn body_bytes(&self) -> Option<Vec<u8>> {
        BASE64_STANDARD.decode(&self.transaction_body).ok()
    }
}

#[derive(Deserialize)]
pub(crate) struct Transactions {
    pub(crate) transactions: Vec<Transaction>,
    #[serde(default)]
    pub(crate) links: Links,
}

#[derive(Default, Deserialize)]
pub(crate) struct Links {
    next: Option<String>,
}

impl Links {
    /// The path of the next page. What stands before it in a link is the provider's, and known already.
    pub(crate) fn next(self) -> Option<String> {
        let link = self.next?;
        Some(link.get(link.find("/api/v1/")?..)?.to_owned())
    }
}

#[derive(Deserialize)]
pub(crate) struct Transaction {
    pub(crate) transaction_id: Option<String>,
    pub(crate) consensus_timestamp: Option<String>,
    pub(crate) parent_consensus_timestamp: Option<String>,
    pub(crate) name: String,
    pub(crate) result: String,
    pub(crate) charged_tx_fee: u64,
    pub(crate) entity_id: Option<EntityId>,
    pub(crate) node: Option<EntityId>,
    pub(crate) nonce: Option<u32>,
    pub(crate) scheduled: Option<bool>,
    #[serde(default)]
    pub(crate) nft_transfers: Vec<NftTransfer>,
    pub(crate) max_fee: Option<String>,
    pub(crate) memo_base64: Option<String>,
    pub(crate) transfers: Option<Vec<Transfer>>,
    pub(crate) token_transfers: Option<Vec<Transfer>>,
    pub(crate) staking_reward_transfers: Option<Vec<Transfer>>,
    /// Only in the answer for one id.
    pub(crate) assessed_custom_fees: Option<Vec<Transfer>>,
}

impl Transaction {
    /// Whether `account` loses anything in it, or the row does not say. A staking reward may have
    /// come with it, and hidden the loss.
    pub(crate) fn takes_from(&self, account: EntityId) -> bool {
        let lists = [
            (&self.transfers, 1),
            (&self.token_transfers, 1),
            (&self.staking_reward_transfers, -1),
        ];
        let loses = |(list, sign): (&Option<Vec<Transfer>>, i64)| {
            let mut entries = list.iter().flatten();
            entries.any(|it| it.account == Some(account) && it.amount.signum() == -sign)
        };
        self.transfers.is_none() || lists.into_iter().any(loses)
    }

    /// Whether it reached consensus at `time`, as the mirror node spells that.
    pub(crate) fn is_at(&self, time: &str) -> bool {
        self.consensus_timestamp.as_deref() == Some(time)
    }

    /// Whether it is a child of the transaction at `time`.
    pub(crate) fn is_child_of(&self, time: &str) -> bool {
        self.parent_consensus_timestamp.as_deref() == Some(time)
    }

    /// Whether it plainly has another id than `id`.
    pub(crate) fn is_anothers(&self, id: TransactionId) -> bool {
        let own = self.transaction_id.as_ref().and_then(|it| it.parse().ok());
        own.is_some_and(|own: TransactionId| own != id)
    }
}

#[derive(Deserialize)]
pub(crate) struct Transfer {
    pub(crate) account: Option<EntityId>,
    pub(crate) token_id: Option<EntityId>,
    pub(crate) amount: i64,
    pub(crate) is_approval: Option<bool>,
}

#[derive(Deserialize)]
pub(crate) struct NftTransfer {
    pub(crate) is_approval: Option<bool>,
    pub(crate) sender_account_id: Option<EntityId>,
    pub(crate) receiver_account_id: Option<EntityId>,
    pub(crate) serial_number: i64,
    pub(crate) token_id: Option<EntityId>,
}

#[derive(Deserialize)]
pub(crate) struct Blocks {
    pub(crate) blocks: Vec<Block>,
}

#[derive(Deserialize)]
pub(crate) struct Block {
    pub(crate) number: Option<u64>,
    pub(crate) timestamp: TimeRange,
}

#[derive(Deserialize)]
pub(crate) struct TimeRange {
    pub(crate) from: String,
    pub(crate) to: String,
}
