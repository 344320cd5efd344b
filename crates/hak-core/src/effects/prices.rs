//! Hedera's price list (HIP-1261), in tinycents: a dollar is 10^10 of them.

use std::collections::HashSet;

use prost::Message;

use crate::wire::{Body, Data, pb};

/// $0.0001: what carrying a small transaction with one signature costs, and each further signature.
pub(super) const CARRIAGE: u128 = 1_000_000;
const MILL: u128 = 10 * CARRIAGE;
const CENT: u128 = 10 * MILL;
const DOLLAR: u128 = 100 * CENT;

pub(super) const GAS: u128 = 852;
/// The least and the most by which `high_volume` multiplies a price, and the most that congestion does.
pub(super) const HIGH_VOLUME: u128 = 4;
pub(super) const HIGHEST_VOLUME: u128 = 200;
pub(super) const HIGHEST_CONGESTION: u128 = 100;

/// What the price of a body depends on, beside the body.
#[derive(Clone, Copy, Default)]
pub(super) struct Terms {
    /// Whether its topic, or one of its tokens, has custom fees.
    pub(super) has_custom_fees: bool,
}

/// The price of a small `data` with one signature: without gas, what it creates on the side, or what it holds.
pub(super) fn of(data: &Data, terms: Terms) -> u128 {
    let over = |included: usize, count: usize| count.saturating_sub(included) as u128;
    let each = |price: u128, count: usize| price * count.max(1) as u128;
    let keys = |included, keys: &[&Option<pb::Key>]| {
        CENT * over(
            included,
            keys.iter().copied().flatten().map(plain_keys).sum(),
        )
    };
    let file = |list: &Option<pb::KeyList>, contents: &[u8]| {
        let keys = list.iter().flat_map(|list| &list.keys).map(plain_keys);
        5 * CENT + CENT * over(1, keys.sum()) + CARRIAGE * over(1_000, contents.len())
    };
    let hooks = |created: usize, deleted: usize| DOLLAR * (created + deleted) as u128;
    const UPDATE: u128 = 2_200_000;
    match data {
        Data::CryptoTransfer(it) => transfer(it.transfers.as_ref(), &it.token_transfers, terms),
        Data::TokenAirdrop(it) => transfer(None, &it.token_transfers, terms),
        Data::CryptoCreateAccount(it) => {
            5 * CENT + keys(1, &[&it.key]) + hooks(it.hook_creation_details.len(), 0)
        }
        Data::CryptoUpdateAccount(it) => {
            let hooks = hooks(it.hook_creation_details.len(), it.hook_ids_to_delete.len());
            UPDATE + keys(1, &[&it.key]) + hooks
        }
        Data::CryptoApproveAllowance(it) => each(
            5 * CENT,
            it.crypto_allowances.len() + it.token_allowances.len() + it.nft_allowances.len(),
        ),
        Data::CryptoDeleteAllowance(it) => each(5 * CENT, it.nft_allowances.len()),
        Data::ConsensusCreateTopic(it) => {
            let exempt: usize = it.fee_exempt_key_list.iter().map(plain_keys).sum();
            let base = if it.custom_fees.is_empty() {
                CENT
            } else {
                2 * DOLLAR
            };
            base + keys(0, &[&it.admin_key, &it.submit_key, &it.fee_schedule_key])
                + CENT * exempt as u128
        }
        Data::ConsensusUpdateTopic(it) => {
            UPDATE + keys(1, &[&it.admin_key, &it.submit_key, &it.fee_schedule_key])
        }
        Data::ConsensusSubmitMessage(_) if terms.has_custom_fees => 5 * CENT,
        // That of the longest; the shortest is a fifth of it.
        Data::ConsensusSubmitMessage(_) => 8 * CARRIAGE,
        Data::TokenCreation(it) => {
            let has_fees = !it.custom_fees.is_empty() || it.fee_schedule_key.is_some();
            let all = [
                &it.admin_key,
                &it.kyc_key,
                &it.freeze_key,
                &it.wipe_key,
                &it.supply_key,
                &it.fee_schedule_key,
                &it.pause_key,
                &it.metadata_key,
            ];
            DOLLAR * (1 + u128::from(has_fees)) + keys(1, &all)
        }
        Data::TokenUpdate(it) => {
            let all = [
                &it.admin_key,
                &it.kyc_key,
                &it.freeze_key,
                &it.wipe_key,
                &it.supply_key,
                &it.fee_schedule_key,
                &it.pause_key,
                &it.metadata_key,
            ];
            MILL + keys(1, &all)
        }
        Data::TokenMint(it) if !it.metadata.is_empty() => each(2 * CENT, it.metadata.len()),
        Data::TokenUpdateNfts(it) => each(MILL, it.serial_numbers.len()),
        Data::TokenAssociate(it) => each(5 * CENT, it.tokens.len()),
        Data::TokenMint(_)
        | Data::TokenBurn(_)
        | Data::TokenWipe(_)
        | Data::TokenFeeScheduleUpdate(_)
        | Data::TokenDeletion(_)
        | Data::TokenFreeze(_)
        | Data::TokenUnfreeze(_)
        | Data::TokenGrantKyc(_)
        | Data::TokenRevokeKyc(_)
        | Data::TokenPause(_)
        | Data::TokenUnpause(_)
        | Data::TokenReject(_)
        | Data::TokenClaimAirdrop(_)
        | Data::TokenCancelAirdrop(_)
        | Data::ScheduleSign(_)
        | Data::ScheduleDelete(_)
        | Data::UtilPrng(_)
        | Data::AtomicBatch(_) => MILL,
        Data::CryptoDelete(_) | Data::ConsensusDeleteTopic(_) => 5 * MILL,
        Data::FileDelete(_) | Data::ContractDeleteInstance(_) => 7 * MILL,
        Data::ScheduleCreate(it) => {
            let base = if schedules_a_call(it) {
                10 * CENT
            } else {
                CENT
            };
            base + keys(1, &[&it.admin_key])
        }
        Data::FileCreate(it) => file(&it.keys, &it.contents),
        Data::FileUpdate(it) => file(&it.keys, &it.contents),
        Data::FileAppend(it) => file(&None, &it.contents),
        Data::ContractCreateInstance(it) => {
            DOLLAR + keys(1, &[&it.admin_key]) + hooks(it.hook_creation_details.len(), 0)
        }
        Data::ContractUpdateInstance(it) => {
            let hooks = hooks(it.hook_creation_details.len(), it.hook_ids_to_delete.len());
            26 * MILL + keys(1, &[&it.admin_key]) + hooks
        }
        Data::ContractCall(_) | Data::EthereumTransaction(_) => CARRIAGE,
        // Dissociation, and what the list does not name.
        _ => 5 * CENT,
    }
}

/// What `body` costs more for its size, once it has its ids, its fee and a signature.
pub(super) fn of_size(body: &Body) -> u128 {
    const ADDED_BYTES: usize = 160;
    const FREE_BYTES: usize = 1_024;
    CARRIAGE / 10 * (body.encoded_len() + ADDED_BYTES).saturating_sub(FREE_BYTES) as u128
}

fn transfer(
    hbar: Option<&pb::TransferList>,
    tokens: &[pb::TokenTransferList],
    terms: Terms,
) -> u128 {
    let amounts = hbar.into_iter().flat_map(|list| &list.account_amounts);
    let amounts = amounts.chain(tokens.iter().flat_map(|list| &list.transfers));
    let nfts = tokens.iter().flat_map(|list| &list.nft_transfers);
    let parties = nfts.flat_map(|nft| [&nft.sender_account_id, &nft.receiver_account_id]);
    let accounts: HashSet<_> = amounts.map(|it| &it.account_id).chain(parties).collect();
    let base = match (tokens.is_empty(), terms.has_custom_fees) {
        (true, _) => CARRIAGE,
        (false, false) => MILL,
        (false, true) => 2 * MILL,
    };
    base + CARRIAGE * (accounts.len().saturating_sub(2) + tokens.len().saturating_sub(1)) as u128
}

fn plain_keys(key: &pb::Key) -> usize {
    let list = match &key.key {
        Some(pb::key::Key::KeyList(list)) => Some(list),
        Some(pb::key::Key::ThresholdKey(threshold)) => threshold.keys.as_ref(),
        _ => return 1,
    };
    list.iter().flat_map(|it| &it.keys).map(plain_keys).sum()
}

fn schedules_a_call(create: &pb::ScheduleCreateTransactionBody) -> bool {
    let data = create
        .scheduled_transaction_body
        .as_ref()
        .and_then(|inner| inner.data.as_ref());
    matches!(
        data,
        Some(pb::schedulable_transaction_body::Data::ContractCall(_))
    )
}
