//! The price of each kind of transaction.

use std::collections::HashSet;

use super::extra::*;
use super::fee::LEAST_CARRIAGE;
use super::{Component, Price};
use crate::ledger::keys;
use crate::pb::{self, schedulable_transaction_body::Data as Schedulable, transaction_body::Data};
use crate::store::State;

const FILE_BYTES_INCLUDED: usize = 1000;
const MESSAGE_BYTES_INCLUDED: usize = 100;

/// The keys in a token's creation or update.
macro_rules! token_roles {
    ($body:ident) => {
        [
            &$body.admin_key,
            &$body.kyc_key,
            &$body.freeze_key,
            &$body.wipe_key,
            &$body.supply_key,
            &$body.fee_schedule_key,
            &$body.pause_key,
            &$body.metadata_key,
        ]
        .into_iter()
        .flatten()
    };
}

/// Work that a body does not show. The payer's maximum fee does not limit it.
#[derive(Clone, Copy)]
pub(crate) enum Surcharge {
    NewAccount,
    Association,
    /// For each receiver who is not associated, or for whom the airdrop waits.
    Airdrop,
}

impl Surcharge {
    pub(super) fn price(self) -> Price {
        Price::cents(5)
    }

    pub(super) fn high_volume_limit(self) -> u32 {
        match self {
            Self::NewAccount => 200,
            Self::Association | Self::Airdrop => 100,
        }
    }
}

/// The most that `high_volume` multiplies a kind's fee by.
pub(super) fn high_volume_limit(data: &Data) -> u32 {
    match data {
        Data::CryptoCreateAccount(_)
        | Data::ConsensusCreateTopic(_)
        | Data::FileCreate(_)
        | Data::FileAppend(_)
        | Data::HookStore(_) => 200,
        Data::TokenMint(_) => 150,
        Data::TokenCreation(_)
        | Data::TokenAssociate(_)
        | Data::TokenAirdrop(_)
        | Data::ScheduleCreate(_) => 100,
        Data::ContractCreateInstance(_) => 80,
        Data::TokenClaimAirdrop(_) => 15,
        Data::CryptoApproveAllowance(_) => 4,
        _ => 1,
    }
}

pub(crate) fn has_high_volume_price(data: &Data) -> bool {
    high_volume_limit(data) > 1
}

/// The service's part of a price as Hedera advertises it, which is with the least carriage.
fn advertised(price: Price) -> Component {
    Component::new(price.less(LEAST_CARRIAGE))
}

/// Also for the kinds that the nodes here do not support, since the mirror estimates those too.
pub(super) fn service(data: &Data, state: Option<&State>) -> Component {
    match data {
        Data::CryptoTransfer(body) => {
            let hbar = body.transfers.as_ref();
            let hbar = hbar.map_or(&[][..], |list| &list.account_amounts);
            transfer(hbar, &body.token_transfers, state)
        }
        Data::TokenAirdrop(body) => transfer(&[], &body.token_transfers, state),

        Data::CryptoCreateAccount(body) => advertised(Price::cents(5))
            .with(KEYS, count_keys(&body.key), 1)
            .with(HOOK_UPDATES, body.hook_creation_details.len(), 0),
        Data::CryptoUpdateAccount(body) => {
            let hooks = body.hook_creation_details.len() + body.hook_ids_to_delete.len();
            advertised(Price::micro_usd(220))
                .with(KEYS, count_keys(&body.key), 1)
                .with(HOOK_UPDATES, hooks, 0)
        }
        Data::CryptoDelete(_) | Data::ConsensusDeleteTopic(_) => advertised(Price::milli_usd(5)),
        Data::CryptoApproveAllowance(body) => {
            let entries = body.crypto_allowances.len()
                + body.token_allowances.len()
                + body.nft_allowances.len();
            advertised(Price::cents(5)).with(ALLOWANCES, entries, 1)
        }
        Data::CryptoDeleteAllowance(body) => {
            advertised(Price::cents(5)).with(ALLOWANCES, body.nft_allowances.len(), 1)
        }

        Data::ConsensusCreateTopic(body) => {
            let roles = [&body.admin_key, &body.submit_key, &body.fee_schedule_key];
            let has_fees = !body.custom_fees.is_empty();
            advertised(Price::cents(1))
                .with(KEYS, count_keys(roles.into_iter().flatten()), 0)
                .with_if(has_fees, CONSENSUS_CREATE_TOPIC_WITH_CUSTOM_FEE)
        }
        Data::ConsensusUpdateTopic(body) => {
            // Here alone a role counts once, however many keys it has.
            let roles = [&body.admin_key, &body.submit_key, &body.fee_schedule_key];
            advertised(Price::micro_usd(220)).with(KEYS, roles.into_iter().flatten().count(), 1)
        }
        Data::ConsensusSubmitMessage(body) => message(body, state),

        Data::FileCreate(body) => file(&body.keys, &body.contents),
        Data::FileUpdate(body) => file(&body.keys, &body.contents),
        Data::FileAppend(body) => file(&None, &body.contents),
        Data::FileDelete(_) | Data::ContractDeleteInstance(_) => advertised(Price::milli_usd(7)),

        Data::TokenCreation(body) => {
            let may_have_fees = !body.custom_fees.is_empty() || body.fee_schedule_key.is_some();
            advertised(Price::cents(100))
                .with(KEYS, count_keys(token_roles!(body)), 1)
                .with_if(may_have_fees, TOKEN_CREATE_WITH_CUSTOM_FEE)
        }
        Data::TokenUpdate(body) => {
            advertised(Price::milli_usd(1)).with(KEYS, count_keys(token_roles!(body)), 1)
        }
        Data::TokenMint(body) => advertised(Price::milli_usd(1))
            .with_if(!body.metadata.is_empty(), TOKEN_MINT_NFT_BASE)
            .with(TOKEN_MINT_NFT, body.metadata.len(), 1),
        Data::TokenUpdateNfts(body) => {
            advertised(Price::milli_usd(1)).with(NFT_UPDATE, body.serial_numbers.len(), 1)
        }
        Data::TokenAssociate(body) => {
            advertised(Price::cents(5)).with(TOKEN_ASSOCIATE, body.tokens.len(), 1)
        }
        Data::TokenDissociate(_) => advertised(Price::cents(5)),

        Data::ScheduleCreate(body) => {
            let inner = body.scheduled_transaction_body.as_ref();
            let inner = inner.and_then(|inner| inner.data.as_ref());
            let is_call = matches!(inner, Some(Schedulable::ContractCall(_)));
            advertised(Price::cents(1))
                .with(KEYS, count_keys(&body.admin_key), 1)
                .with_if(is_call, SCHEDULE_CREATE_CONTRACT_CALL_BASE)
        }

        Data::ContractCreateInstance(body) => advertised(Price::cents(100))
            .with(KEYS, count_keys(&body.admin_key), 1)
            .with(HOOK_UPDATES, body.hook_creation_details.len(), 0),
        Data::ContractUpdateInstance(body) => {
            let hooks = body.hook_creation_details.len() + body.hook_ids_to_delete.len();
            advertised(Price::milli_usd(26))
                .with(KEYS, count_keys(&body.admin_key), 1)
                .with(HOOK_UPDATES, hooks, 0)
        }
        Data::HookStore(body) => {
            advertised(Price::milli_usd(5)).with(HOOK_SLOT_UPDATE, body.storage_updates.len(), 1)
        }
        Data::ContractCall(_)
        | Data::EthereumTransaction(_)
        | Data::SystemDelete(_)
        | Data::SystemUndelete(_)
        | Data::Freeze(_) => Component::new(Price::FREE),

        // The other token operations, signing or deleting a schedule, a random number and a batch.
        _ => advertised(Price::milli_usd(1)),
    }
}

/// The plain keys at any depth, with repeats counted again.
fn count_keys<'a>(roles: impl IntoIterator<Item = &'a pb::Key>) -> usize {
    roles.into_iter().map(|key| keys::leaves(key).len()).sum()
}

fn file(owners: &Option<pb::KeyList>, contents: &[u8]) -> Component {
    let owners = owners.iter().flat_map(|list| &list.keys);
    advertised(Price::cents(5))
        .with(KEYS, count_keys(owners), 1)
        .with(STATE_BYTES, contents.len(), FILE_BYTES_INCLUDED)
}

fn message(body: &pb::ConsensusSubmitMessageTransactionBody, state: Option<&State>) -> Component {
    let has_fees = state
        .and_then(|state| state.live_topic(&body.topic_id).ok())
        .is_some_and(|topic| !topic.custom_fees.is_empty());
    let bytes = if has_fees {
        CONSENSUS_SUBMIT_MESSAGE_WITH_CUSTOM_FEE_BYTES
    } else {
        CONSENSUS_SUBMIT_MESSAGE_WITHOUT_CUSTOM_FEE_BYTES
    };
    advertised(Price::micro_usd(170))
        .with_if(has_fees, CONSENSUS_SUBMIT_MESSAGE_WITH_CUSTOM_FEE)
        .with(bytes, body.message.len(), MESSAGE_BYTES_INCLUDED)
}

fn transfer(
    hbar: &[pb::AccountAmount],
    lists: &[pb::TokenTransferList],
    state: Option<&State>,
) -> Component {
    let amounts = hbar
        .iter()
        .chain(lists.iter().flat_map(|list| &list.transfers));
    let nfts = lists.iter().flat_map(|list| &list.nft_transfers);
    let nft_parties = nfts
        .clone()
        .flat_map(|nft| [&nft.sender_account_id, &nft.receiver_account_id]);
    let parties = amounts.clone().map(|entry| &entry.account_id);
    let accounts: HashSet<_> = parties.chain(nft_parties).collect();

    let nft_hooks = nfts.flat_map(|nft| {
        [
            nft.sender_allowance_hook_call.is_some(),
            nft.receiver_allowance_hook_call.is_some(),
        ]
    });
    let hooks = amounts.map(|entry| entry.hook_call.is_some());
    let hooks = hooks.chain(nft_hooks).filter(|is_called| *is_called);

    let has_fees = lists
        .iter()
        .filter_map(|list| state?.token(&list.token).ok())
        .any(|token| !token.custom_fees.is_empty());
    Component::new(Price::FREE)
        .with_if(!lists.is_empty() && !has_fees, TOKEN_TRANSFER_BASE)
        .with_if(has_fees, TOKEN_TRANSFER_BASE_CUSTOM_FEES)
        .with(ACCOUNTS, accounts.len(), 2)
        .with(TOKEN_TYPES, lists.len(), 1)
        .with(HOOK_EXECUTION, hooks.count(), 0)
}
