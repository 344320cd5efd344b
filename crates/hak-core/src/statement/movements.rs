//! One transaction's transfer lists as one account's movements.
//!
//! A list holds only each party's net change, with fees and staking rewards mixed in. Those are taken
//! out, and what is left is matched with the other side. The movements always add up to the net change.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::network::records::Transaction;
use crate::{Asset, EntityId};

/// The accounts that share a fee with the node: funding, staking rewards, node rewards and fee collection.
const FEE_ACCOUNTS: [u64; 4] = [98, STAKING_ACCOUNT, 801, 802];
const STAKING_ACCOUNT: u64 = 800;
/// The serial number that stands for all that a treasury holds, when a collection gets another.
pub(super) const EVERY_SERIAL: i64 = -1;

macro_rules! kinds {
    ($($kind:ident $word:literal,)*) => {
        /// What sort of movement a row is.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        pub enum Kind {
            $(#[doc = $word] #[serde(rename = $word)] $kind,)*
        }

        impl fmt::Display for Kind {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(match self { $(Self::$kind => $word,)* })
            }
        }
    };
}

kinds! {
    Transfer "transfer",
    Scheduled "scheduled",
    Allowance "allowance",
    Airdrop "airdrop",
    Contract "contract",
    AccountCreation "account creation",
    AccountDeletion "account deletion",
    Mint "mint",
    Burn "burn",
    Wipe "wipe",
    CustomFee "custom fee",
    StakingReward "staking reward",
    Fee "fee",
    Failed "failed",
}

pub(super) struct Movement {
    pub(super) kind: Kind,
    pub(super) asset: Asset,
    pub(super) serial: Option<i64>,
    pub(super) counterparty: Option<EntityId>,
    pub(super) units: i128,
    /// In tinybars, and only if the asset is HBAR.
    pub(super) fee: i128,
}

impl Movement {
    fn new(kind: Kind, asset: Asset, counterparty: Option<EntityId>, units: i128) -> Self {
        Self {
            kind,
            asset,
            serial: None,
            counterparty,
            units,
            fee: 0,
        }
    }

    pub(super) fn net(&self) -> i128 {
        self.units - self.fee
    }
}

/// What a transaction's row in a list does not say.
pub(super) struct Facts {
    pub(super) fee_payer: EntityId,
    pub(super) custom_fees: Vec<CustomFee>,
    /// How many NFTs [`EVERY_SERIAL`] stands for.
    pub(super) whole_treasury: i128,
}

#[derive(Deserialize)]
pub(super) struct CustomFee {
    amount: i64,
    token_id: Option<EntityId>,
    collector_account_id: Option<EntityId>,
    #[serde(default)]
    effective_payer_account_ids: Vec<EntityId>,
}

impl CustomFee {
    fn asset(&self) -> Asset {
        self.token_id.map_or(Asset::Hbar, Asset::Token)
    }
}

/// Each party's change in one asset.
type Changes = BTreeMap<EntityId, i128>;

pub(super) fn split(account: EntityId, row: &Transaction, facts: &Facts) -> Vec<Movement> {
    let mut changes = BTreeMap::<Asset, Changes>::new();
    let entries = [&row.transfers, &row.token_transfers];
    let entries = || entries.into_iter().flatten().flatten();
    for entry in entries() {
        if let Some(party) = entry.account {
            let asset = entry.token_id.map_or(Asset::Hbar, Asset::Token);
            *changes.entry(asset).or_default().entry(party).or_default() +=
                i128::from(entry.amount);
        }
    }
    let hbar = changes.entry(Asset::Hbar).or_default();
    let reward = take_rewards(account, row, hbar);
    let fee = take_fee(account, row, facts.fee_payer, hbar);
    let custom_fees = take_custom_fees(account, &facts.custom_fees, &mut changes);

    let mut movements = Vec::new();
    for (&asset, changes) in &changes {
        let is_drawn = entries().any(|it| {
            let is_of_asset = it.token_id.map_or(Asset::Hbar, Asset::Token) == asset;
            is_of_asset && it.account == Some(account) && it.is_approval == Some(true)
        });
        for (party, units) in counterparties(account, changes) {
            let collects = |it: &CustomFee| {
                let is_shared = it.effective_payer_account_ids.len() > 1;
                is_shared && it.asset() == asset && it.collector_account_id == party
            };
            let kind = match units < 0 && facts.custom_fees.iter().any(collects) {
                true => Kind::CustomFee,
                false => kind_of(row, asset, is_drawn),
            };
            movements.push(Movement::new(kind, asset, party, units));
        }
    }
    movements.extend(nfts(account, row, facts.whole_treasury));
    movements.extend(custom_fees);

    match movements.iter_mut().find(|it| it.asset == Asset::Hbar) {
        Some(first) => first.fee = fee,
        None if fee != 0 => {
            let kind = if succeeded(row) {
                Kind::Fee
            } else {
                Kind::Failed
            };
            movements.push(Movement {
                fee,
                ..Movement::new(kind, Asset::Hbar, None, 0)
            });
        }
        None => {}
    }
    let reward = (reward != 0).then_some(reward);
    movements.extend(reward.map(|it| Movement::new(Kind::StakingReward, Asset::Hbar, None, it)));
    movements
}

fn succeeded(row: &Transaction) -> bool {
    row.result.starts_with("SUCCESS") || row.result == "FEE_SCHEDULE_FILE_PART_UPLOADED"
}

/// Gives the account's own reward.
fn take_rewards(account: EntityId, row: &Transaction, hbar: &mut Changes) -> i128 {
    let (mut own, mut total) = (0, 0);
    for reward in row.staking_reward_transfers.iter().flatten() {
        let (Some(party), units) = (reward.account, i128::from(reward.amount)) else {
            continue;
        };
        *hbar.entry(party).or_default() -= units;
        total += units;
        own += if party == account { units } else { 0 };
    }
    let is_source = |party: &EntityId| party.num() == STAKING_ACCOUNT && *party != account;
    if let Some((_, units)) = hbar.iter_mut().find(|(party, _)| is_source(party)) {
        *units += total;
    }
    own
}

/// Gives the account's part of the network's fee.
fn take_fee(account: EntityId, row: &Transaction, payer: EntityId, hbar: &mut Changes) -> i128 {
    let collects = |party: EntityId| {
        party != account && (FEE_ACCOUNTS.contains(&party.num()) || Some(party) == row.node)
    };
    let mut shares: Vec<_> = (hbar.iter_mut())
        .filter(|(party, units)| collects(**party) && **units > 0)
        .map(|(_, units)| units)
        .collect();
    // If one of them was also paid on purpose, it is most likely the one that gained most.
    shares.sort();
    let charged = i128::from(row.charged_tx_fee);
    let mut unseen = charged;
    for units in shares {
        let share = unseen.min(*units);
        (*units, unseen) = (*units - share, unseen - share);
    }
    // A child may state a fee that was taken in its parent's list.
    let fee = match row.nonce.unwrap_or(0) {
        0 => charged,
        _ => charged - unseen,
    };

    // A node pays for what it should have refused, and a relay shares the fee with the sender.
    let may_be_shared = !succeeded(row) || row.name == "ETHEREUMTRANSACTION";
    let mut pay = |party: Option<EntityId>, owed: i128| {
        let debtor = || Some(*hbar.iter().min_by_key(|(_, units)| **units)?.0);
        let party = party.or_else(debtor).unwrap_or(payer);
        let units = hbar.entry(party).or_default();
        let paid = match may_be_shared {
            true => owed.min(-*units).max(0),
            false => owed,
        };
        *units += paid;
        (paid, if party == account { paid } else { 0 })
    };
    let (paid, own) = pay(Some(payer), fee);
    own + pay(None, fee - paid).1
}

/// Gives those that the account paid or collected. How several payers shared one is not recorded,
/// so such a fee stays in the lists.
fn take_custom_fees(
    account: EntityId,
    fees: &[CustomFee],
    changes: &mut BTreeMap<Asset, Changes>,
) -> Vec<Movement> {
    let mut own = Vec::new();
    for fee in fees {
        let (&[payer], Some(collector)) =
            (&*fee.effective_payer_account_ids, fee.collector_account_id)
        else {
            continue;
        };
        let (asset, units) = (fee.asset(), i128::from(fee.amount));
        for (party, other, units) in [(payer, collector, -units), (collector, payer, units)] {
            *changes.entry(asset).or_default().entry(party).or_default() -= units;
            if party == account {
                own.push(Movement::new(Kind::CustomFee, asset, Some(other), units));
            }
        }
    }
    own
}

/// The account's change, by who was on the other side. With several on both sides nothing says who paid whom.
fn counterparties(account: EntityId, changes: &Changes) -> Vec<(Option<EntityId>, i128)> {
    let own = changes.get(&account).copied().unwrap_or(0);
    if own == 0 {
        return Vec::new();
    }
    let others: Vec<_> = (changes.iter())
        .filter(|(_, units)| units.signum() == -own.signum())
        .map(|(party, units)| (Some(*party), -units))
        .collect();
    match others[..] {
        [(party, _)] => vec![(party, own)],
        _ if others.iter().map(|(_, units)| units).sum::<i128>() == own => others,
        _ => vec![(None, own)],
    }
}

fn nfts(account: EntityId, row: &Transaction, whole_treasury: i128) -> Vec<Movement> {
    let mut movements = Vec::new();
    for nft in &row.nft_transfers {
        let Some(asset) = nft.token_id.map(Asset::Token) else {
            continue;
        };
        let serial = Some(nft.serial_number).filter(|it| *it != EVERY_SERIAL);
        let count = serial.map_or(whole_treasury, |_| 1);
        let (sender, receiver) = (nft.sender_account_id, nft.receiver_account_id);
        for (party, other, units) in [(sender, receiver, -count), (receiver, sender, count)] {
            if party == Some(account) && units != 0 {
                let kind = kind_of(row, asset, units < 0 && nft.is_approval == Some(true));
                movements.push(Movement {
                    serial,
                    ..Movement::new(kind, asset, other, units)
                });
            }
        }
    }
    movements
}

fn kind_of(row: &Transaction, asset: Asset, is_drawn: bool) -> Kind {
    let is_token = asset != Asset::Hbar;
    match row.name.as_str() {
        _ if is_drawn => Kind::Allowance,
        "TOKENCREATION" | "TOKENMINT" if is_token => Kind::Mint,
        "TOKENBURN" | "TOKENDISSOCIATE" if is_token => Kind::Burn,
        "TOKENWIPE" if is_token => Kind::Wipe,
        "TOKENAIRDROP" | "TOKENCLAIMAIRDROP" if is_token => Kind::Airdrop,
        "CRYPTOCREATEACCOUNT" => Kind::AccountCreation,
        "CRYPTODELETE" => Kind::AccountDeletion,
        "CONSENSUSSUBMITMESSAGE" => Kind::CustomFee,
        name if name.starts_with("CONTRACT") || name == "ETHEREUMTRANSACTION" => Kind::Contract,
        _ if row.scheduled == Some(true) => Kind::Scheduled,
        _ => Kind::Transfer,
    }
}
