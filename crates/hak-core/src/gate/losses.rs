//! What an account has less of after a transaction, by its records and by its logs.

use std::collections::{BTreeMap, BTreeSet};

use alloy_primitives::{B256, U256, b256};
use serde::Deserialize;

use crate::network::records::{Transaction, Transfer};
use crate::text::unhex;
use crate::{Address, Asset, EntityId};

/// The first topic of `Transfer(address,address,uint256)`.
const TRANSFER: B256 = b256!("ddf252ad1be2c89b69c2b068fc378daa952ba7f163c4a11628f55a4df523b3ef");

/// In base units, or a number of NFTs.
pub(super) type Losses = BTreeMap<Asset, u128>;

/// How much less of each fungible asset `owner` has after `rows`, network fees aside.
pub(super) fn of_fungibles(rows: &[&Transaction], owner: EntityId, fees: u128) -> Losses {
    let mut changes = BTreeMap::new();
    let mut add = |entries: &Option<Vec<Transfer>>, sign: i128| {
        for entry in entries
            .iter()
            .flatten()
            .filter(|it| it.account == Some(owner))
        {
            let asset = entry.token_id.map_or(Asset::Hbar, Asset::Token);
            let change: &mut i128 = changes.entry(asset).or_default();
            *change = change.saturating_add(sign * i128::from(entry.amount));
        }
    };
    for row in rows {
        add(&row.transfers, 1);
        add(&row.token_transfers, 1);
        add(&row.staking_reward_transfers, -1);
    }
    let lost = |(asset, change): (Asset, i128)| {
        let fees = if asset == Asset::Hbar { fees } else { 0 };
        (asset, change.min(0).unsigned_abs().saturating_sub(fees))
    };
    changes.into_iter().map(lost).collect()
}

/// The same with NFTs. One that is gained makes up for no other.
pub(super) fn of_records(rows: &[&Transaction], owner: EntityId, fees: u128) -> Losses {
    let mut nfts = Flows::default();
    for nft in rows.iter().flat_map(|row| &row.nft_transfers) {
        if let Some(token) = nft.token_id {
            let serial = U256::from(nft.serial_number.unsigned_abs());
            let sides = [nft.sender_account_id, nft.receiver_account_id];
            nfts.add(
                token,
                Some(serial),
                U256::ONE,
                sides.map(|it| it == Some(owner)),
            );
        }
    }
    let mut losses = of_fungibles(rows, owner, fees);
    losses.extend(nfts.losses());
    losses
}

/// The Hedera tokens that move in `rows`.
pub(super) fn tokens(rows: &[&Transaction]) -> BTreeSet<EntityId> {
    let fungible = rows
        .iter()
        .flat_map(|row| row.token_transfers.iter().flatten());
    let nfts = rows.iter().flat_map(|row| &row.nft_transfers);
    (fungible
        .map(|it| it.token_id)
        .chain(nfts.map(|it| it.token_id)))
    .flatten()
    .collect()
}

/// A log of a contract's result.
#[derive(Deserialize)]
pub(super) struct Log {
    contract_id: Option<EntityId>,
    address: Option<String>,
    data: Option<String>,
    #[serde(default)]
    topics: Vec<Option<String>>,
}

/// A move that a token says it has made. Any contract can say so, but only of itself.
pub(super) struct LoggedTransfer {
    pub(super) token: EntityId,
    sides: [U256; 2],
    serial: Option<U256>,
    units: U256,
}

impl Log {
    /// `None` unless it is the `Transfer` of ERC-20 or ERC-721.
    pub(super) fn transfer(&self) -> Option<LoggedTransfer> {
        let topic = |text: &Option<String>| number(text.as_deref()?);
        let mut topics = self.topics.iter().map_while(topic);
        topics
            .next()
            .filter(|it| *it == U256::from_be_bytes(TRANSFER.0))?;
        let topics: Vec<_> = topics.collect();
        let data = self.data.as_deref().and_then(unhex).unwrap_or_default();
        let words = data.chunks(32).filter_map(U256::try_from_be_slice);
        // Early tokens index fewer of the three.
        let mut all = topics.iter().copied().chain(words);
        let (sides, last) = ([all.next()?, all.next()?], all.next()?);
        let is_nft = topics.len() == 3;
        let numbered = || self.address.as_deref()?.parse::<Address>().ok()?.id();
        Some(LoggedTransfer {
            token: self.contract_id.or_else(numbered)?,
            sides,
            serial: is_nft.then_some(last),
            units: if is_nft { U256::ONE } else { last },
        })
    }
}

/// A mirror node may leave out leading zeros.
fn number(text: &str) -> Option<U256> {
    match text.strip_prefix("0x")? {
        "" => Some(U256::ZERO),
        digits => U256::from_str_radix(digits, 16).ok(),
    }
}

/// How much less of each token the account at `address` has, by what those tokens say.
pub(super) fn of_logs(transfers: &[LoggedTransfer], address: [u8; 20]) -> Losses {
    let (mut flows, address) = (Flows::default(), U256::from_be_slice(&address));
    for it in transfers {
        flows.add(
            it.token,
            it.serial,
            it.units,
            it.sides.map(|side| side == address),
        );
    }
    flows.losses()
}

/// What left and what came, of each token or single NFT.
#[derive(Default)]
struct Flows(BTreeMap<(EntityId, Option<U256>), [U256; 2]>);

impl Flows {
    /// `is_ours` is of the sender, and of the receiver.
    fn add(&mut self, token: EntityId, serial: Option<U256>, units: U256, is_ours: [bool; 2]) {
        for side in (0..2).filter(|side| is_ours[*side]) {
            let sum = &mut self.0.entry((token, serial)).or_default()[side];
            *sum = sum.saturating_add(units);
        }
    }

    fn losses(self) -> Losses {
        let mut losses = Losses::new();
        for ((token, _), [left, came]) in self.0 {
            let sum = losses.entry(Asset::Token(token)).or_default();
            *sum = sum.saturating_add(left.saturating_sub(came).saturating_to());
        }
        losses
    }
}
