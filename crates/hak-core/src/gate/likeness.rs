//! Whether a transaction on the mirror node is a given body, as far as its record shows.

use std::collections::{BTreeMap, BTreeSet};

use base64::prelude::*;

use crate::EntityId;
use crate::network::records::Transaction;
use crate::wire::convert::Numbered;
use crate::wire::{Body, Data, kinds, pb};

/// Accounts up to this number are the network's own, and receive fees.
const LAST_SYSTEM_ACCOUNT: u64 = 1000;

/// What each account gains of HBAR, or of a token.
type Changes = BTreeMap<(EntityId, Option<EntityId>), i128>;

/// Whether `row` has the type, memo and maximum fee of `body`, and for a transfer its payees and
/// amounts. `fees` are all that the network charged `payer` under the row's id.
pub(super) fn is_same(row: &Transaction, body: &Body, payer: EntityId, fees: u128) -> bool {
    let max_fee = row.max_fee.as_ref().and_then(|it| it.parse::<u64>().ok());
    let memo = row.memo_base64.as_ref();
    let memo = memo.and_then(|it| BASE64_STANDARD.decode(it).ok());
    has_type_of(row, body)
        && max_fee.is_none_or(|it| it == body.transaction_fee)
        && memo.is_none_or(|it| it == body.memo.as_bytes())
        && transfer(body)
            .is_none_or(|it| moves_nfts(row, it) && moves_amounts(row, it, payer, fees))
}

/// Whether `row` could be `body` in other words: a transfer from `owner` to one of the same payees, or
/// else a transaction of the same type that `owner` paid for.
pub(super) fn is_akin(row: &Transaction, body: &Body, payer: EntityId, owner: EntityId) -> bool {
    let Some(transfer) = transfer(body) else {
        return has_type_of(row, body) && payer == owner;
    };
    let gains = |changes: Changes| changes.into_iter().filter(|(_, change)| *change > 0);
    let payees: BTreeSet<_> = gains(planned(transfer)).map(|(key, _)| key).collect();
    let has_alias = entries(transfer).any(|(_, it)| it.account_id.entity().is_none());
    let pays_one = gains(shown(row))
        .any(|(key, _)| payees.contains(&key) || (has_alias && key.0.num() > LAST_SYSTEM_ACCOUNT));
    let nfts = planned_nfts(transfer);
    let moves_one =
        (row.nft_transfers.iter()).any(|it| nfts.contains_key(&(it.token_id, it.serial_number)));
    has_type_of(row, body) && (payer == owner || row.takes_from(owner)) && (pays_one || moves_one)
}

fn has_type_of(row: &Transaction, body: &Body) -> bool {
    let name = body.data.as_ref().and_then(kinds::field);
    name.is_some_and(|name| name.eq_ignore_ascii_case(&row.name))
}

fn transfer(body: &Body) -> Option<&pb::CryptoTransferTransactionBody> {
    match &body.data {
        Some(Data::CryptoTransfer(transfer)) => Some(transfer),
        _ => None,
    }
}

fn moves_amounts(
    row: &Transaction,
    transfer: &pb::CryptoTransferTransactionBody,
    payer: EntityId,
    fees: u128,
) -> bool {
    let (planned, shown) = (planned(transfer), shown(row));
    // The payer may be behind an alias, and then loses what no entry with its number says.
    let has_aliased_sender =
        entries(transfer).any(|(_, it)| it.amount < 0 && it.account_id.entity().is_none());
    let payers = shown
        .keys()
        .filter(|(account, _)| *account == payer && !has_aliased_sender);
    let agrees = |key @ &(account, token): &(EntityId, Option<EntityId>)| {
        let assessed = row.assessed_custom_fees.iter().flatten();
        let custom = assessed.filter(|fee| fee.token_id == token);
        let custom: u128 = custom
            .map(|fee| u128::from(fee.amount.unsigned_abs()))
            .sum();
        let own = if account == payer && token.is_none() {
            fees
        } else {
            0
        };
        let of = |changes: &Changes| changes.get(key).copied().unwrap_or(0);
        (account.num() <= LAST_SYSTEM_ACCOUNT && account != payer)
            || of(&planned).abs_diff(of(&shown)) <= custom + own
    };
    row.transfers.is_none() || planned.keys().chain(payers).all(agrees)
}

fn moves_nfts(row: &Transaction, transfer: &pb::CryptoTransferTransactionBody) -> bool {
    let planned = planned_nfts(transfer);
    let shown = row.nft_transfers.iter();
    let shown: BTreeMap<_, _> = shown
        .map(|it| ((it.token_id, it.serial_number), it.receiver_account_id))
        .collect();
    let agrees = |(to, got): (&Option<EntityId>, &Option<EntityId>)| to.is_none() || to == got;
    planned.keys().eq(shown.keys()) && planned.values().zip(shown.values()).all(agrees)
}

/// Who ends up with each NFT, unless that is an alias.
fn planned_nfts(
    transfer: &pb::CryptoTransferTransactionBody,
) -> BTreeMap<(Option<EntityId>, i64), Option<EntityId>> {
    let nfts = transfer.token_transfers.iter().flat_map(|list| {
        let nfts = list.nft_transfers.iter();
        nfts.map(|it| {
            (
                (list.token.entity(), it.serial_number),
                it.receiver_account_id.entity(),
            )
        })
    });
    nfts.collect()
}

fn entries(
    transfer: &pb::CryptoTransferTransactionBody,
) -> impl Iterator<Item = (Option<EntityId>, &pb::AccountAmount)> {
    let hbar = transfer.transfers.iter().flat_map(|it| &it.account_amounts);
    let tokens = (transfer.token_transfers.iter())
        .flat_map(|list| list.transfers.iter().map(|it| (list.token.entity(), it)));
    hbar.map(|it| (None, it)).chain(tokens)
}

fn planned(transfer: &pb::CryptoTransferTransactionBody) -> Changes {
    let mut changes = Changes::new();
    for (token, entry) in entries(transfer) {
        if let Some(account) = entry.account_id.entity() {
            *changes.entry((account, token)).or_default() += i128::from(entry.amount);
        }
    }
    changes
}

/// What each account gained in `row`, staking rewards aside.
pub(super) fn shown(row: &Transaction) -> Changes {
    let mut changes = Changes::new();
    for (list, sign) in [
        (&row.transfers, 1),
        (&row.token_transfers, 1),
        (&row.staking_reward_transfers, -1),
    ] {
        for entry in list.iter().flatten() {
            if let Some(account) = entry.account {
                *changes.entry((account, entry.token_id)).or_default() +=
                    sign * i128::from(entry.amount);
            }
        }
    }
    changes
}
