//! What the network is likely to charge, from its published price list.

use crate::wire::{Body, Data, pb};
use crate::{Amount, ExchangeRate};

/// In millionths of a dollar, like every price here.
pub(super) const NEW_ACCOUNT: u128 = 50_000;
pub(super) const ASSOCIATION: u128 = 50_000;
/// An airdrop that has to wait, and the association that its claim makes.
pub(super) const PENDING_AIRDROP: u128 = 100_000;
/// In ten-thousand-millionths of a dollar.
const GAS: u128 = 852;
/// The price of gas follows the exchange rate, which moves while a transaction waits.
const GAS_CEILING_FACTOR: u128 = 2;
/// The ceiling in tinybars with no rate at hand: the price when HBAR is worth under three cents.
const GAS_CEILING_WITHOUT_RATE: u128 = 300;

pub(super) fn in_tinybars(price: u128, rate: ExchangeRate) -> u128 {
    rate.to_tinybars(Amount::from_units(price, 6))
}

/// With a tenth to spare, for the exchange rate.
pub(super) fn surcharge_ceiling(price: u128, rate: ExchangeRate) -> u128 {
    in_tinybars(price + price / 10, rate)
}

pub(super) fn gas_estimate(gas: u128, rate: ExchangeRate) -> u128 {
    rate.to_tinybars(Amount::from_units(gas.saturating_mul(GAS), 10))
}

pub(super) fn gas_ceiling(gas: u128, rate: Option<ExchangeRate>) -> u128 {
    match rate {
        Some(rate) => gas_estimate(gas, rate).saturating_mul(GAS_CEILING_FACTOR),
        None => gas.saturating_mul(GAS_CEILING_WITHOUT_RATE),
    }
}

/// The price of `body` alone: without gas, surcharges, or what it schedules.
pub(super) fn of(body: &Body, is_to_paid_topic: bool) -> u128 {
    let each = |price: u128, count: usize| price * count.max(1) as u128;
    let per_kilobyte = |price: u128, bytes: &[u8]| each(price, bytes.len().div_ceil(1024));
    let Some(data) = &body.data else { return 0 };
    match data {
        Data::CryptoTransfer(transfer) => {
            let hbar = transfer
                .transfers
                .as_ref()
                .map_or(0, |list| list.account_amounts.len());
            let base = if transfer.token_transfers.is_empty() {
                100
            } else {
                1_000
            };
            base + (10 * hbar.saturating_sub(2)
                + 200 * receivers(&transfer.token_transfers).saturating_sub(1))
                as u128
        }
        Data::ConsensusSubmitMessage(_) if is_to_paid_topic || is_paid(body) => 50_000,
        Data::ConsensusSubmitMessage(_) => 800,
        Data::CryptoUpdateAccount(_) | Data::ConsensusUpdateTopic(_) => 220,
        Data::TokenMint(mint) if !mint.metadata.is_empty() => each(20_000, mint.metadata.len()),
        Data::TokenUpdateNfts(update) => each(1_000, update.serial_numbers.len()),
        Data::TokenMint(_)
        | Data::TokenBurn(_)
        | Data::TokenWipe(_)
        | Data::TokenUpdate(_)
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
        | Data::UtilPrng(_)
        | Data::AtomicBatch(_) => 1_000,
        Data::CryptoDelete(_) | Data::ConsensusDeleteTopic(_) | Data::ScheduleDelete(_) => 5_000,
        Data::FileDelete(_) | Data::ContractDeleteInstance(_) => 7_000,
        Data::ScheduleCreate(create) if schedules_a_call(create) => 100_000,
        Data::ConsensusCreateTopic(create) if !create.custom_fees.is_empty() => 2_000_000,
        Data::ConsensusCreateTopic(_) | Data::ScheduleCreate(_) | Data::ScheduleSign(_) => 10_000,
        Data::ContractUpdateInstance(_) => 26_000,
        Data::TokenAssociate(associate) => each(50_000, associate.tokens.len()),
        Data::FileCreate(create) => per_kilobyte(50_000, &create.contents),
        Data::FileAppend(append) => per_kilobyte(50_000, &append.contents),
        Data::FileUpdate(update) => per_kilobyte(50_000, &update.contents),
        Data::TokenAirdrop(airdrop) => each(100_000, receivers(&airdrop.token_transfers)),
        Data::TokenCreation(create) if !create.custom_fees.is_empty() => 2_000_000,
        Data::TokenCreation(_) | Data::ContractCreateInstance(_) => 1_000_000,
        // Account creation, allowances, dissociation and contract calls.
        _ => 50_000,
    }
}

fn receivers(lists: &[pb::TokenTransferList]) -> usize {
    let credits = |list: &pb::TokenTransferList| {
        list.transfers
            .iter()
            .filter(|entry| entry.amount > 0)
            .count()
    };
    lists
        .iter()
        .map(|list| credits(list) + list.nft_transfers.len())
        .sum()
}

fn is_paid(body: &Body) -> bool {
    body.max_custom_fees
        .iter()
        .flat_map(|limit| &limit.fees)
        .any(|fee| fee.amount > 0)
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
