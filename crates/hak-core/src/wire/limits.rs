//! Hedera's limits, checked before anything is signed so that no fee is paid to learn them.

use prost::Message;

use super::{Body, Data, Plan, envelope, kinds, pb, schedule};
use crate::{EntityId, Error, Result};

/// A transaction's 6,144 bytes, less room for its ids and one signature.
const MAX_BODY_BYTES: usize = 6_144 - 200;
const MAX_TEXT_BYTES: usize = 100;
const MAX_ENTRIES: usize = 10;
const MAX_ALLOWANCES: usize = 20;
const MAX_TRANSACTIONS: usize = 10_000;

impl Plan {
    /// Refuses a plan that the network would, or that `payer` is not meant to pay for.
    pub(crate) fn check(&self, payer: EntityId) -> Result<()> {
        if self.is_empty() {
            return Err(Error::msg("the tool built no transaction"));
        }
        if let Some(other) = self.named_payers.iter().find(|named| **named != payer) {
            return Err(Error::msg(format!(
                "the transaction names {other} as its payer, but this toolkit pays from {payer}"
            )));
        }
        at_most(self.len(), MAX_TRANSACTIONS, "transactions in one call")?;
        for (index, body) in self.bodies.iter().enumerate() {
            at_most(
                body.encoded_len(),
                MAX_BODY_BYTES,
                "bytes in one transaction",
            )?;
            let seconds = body
                .transaction_valid_duration
                .map_or(0, |duration| duration.seconds);
            if !(15..=180).contains(&seconds) {
                return Err(Error::msg(
                    "a transaction must be valid for between 15 and 180 seconds",
                ));
            }
            if body.data.as_ref().and_then(kinds::grpc_method).is_none() {
                return Err(Error::msg(
                    "the kit does not send transactions that administer the network",
                ));
            }
            let earlier = envelope::earlier_chunks(body);
            if earlier > index || (earlier > 0 && self.independent) {
                return Err(Error::msg(
                    "the chunks of a message must be planned together and in order",
                ));
            }
            check_content(body)?;
        }
        Ok(())
    }
}

fn check_content(body: &Body) -> Result<()> {
    text("transactionMemo", &body.memo)?;
    let Some(data) = &body.data else {
        return Ok(());
    };
    match data {
        Data::CryptoTransfer(transfer) => {
            let entries = transfer
                .transfers
                .as_ref()
                .map_or(0, |list| list.account_amounts.len());
            at_most(
                entries,
                MAX_ENTRIES,
                "accounts in one HBAR transfer, the sender included",
            )?;
            token_entries(&transfer.token_transfers)
        }
        Data::TokenAirdrop(airdrop) => token_entries(&airdrop.token_transfers),
        Data::TokenMint(mint) => {
            at_most(mint.metadata.len(), MAX_ENTRIES, "NFTs in one mint")?;
            mint.metadata
                .iter()
                .try_for_each(|it| at_most(it.len(), MAX_TEXT_BYTES, "bytes of NFT metadata"))
        }
        Data::TokenBurn(burn) => {
            at_most(burn.serial_numbers.len(), MAX_ENTRIES, "NFTs in one burn")
        }
        Data::TokenWipe(wipe) => {
            at_most(wipe.serial_numbers.len(), MAX_ENTRIES, "NFTs in one wipe")
        }
        Data::TokenReject(reject) => {
            at_most(reject.rejections.len(), MAX_ENTRIES, "rejections at once")
        }
        Data::TokenClaimAirdrop(it) => {
            at_most(it.pending_airdrops.len(), MAX_ENTRIES, "airdrops at once")
        }
        Data::TokenCancelAirdrop(it) => {
            at_most(it.pending_airdrops.len(), MAX_ENTRIES, "airdrops at once")
        }
        Data::CryptoApproveAllowance(approve) => {
            let nfts: usize = approve
                .nft_allowances
                .iter()
                .map(|nft| nft.serial_numbers.len().max(1))
                .sum();
            let count = approve.crypto_allowances.len() + approve.token_allowances.len() + nfts;
            at_most(count, MAX_ALLOWANCES, "allowances in one transaction")
        }
        Data::CryptoDeleteAllowance(delete) => {
            let count = delete
                .nft_allowances
                .iter()
                .map(|nft| nft.serial_numbers.len())
                .sum();
            at_most(count, MAX_ALLOWANCES, "allowances in one transaction")
        }
        Data::CryptoCreateAccount(create) => text("accountMemo", &create.memo),
        Data::CryptoUpdateAccount(update) => {
            text("accountMemo", update.memo.as_deref().unwrap_or(""))
        }
        Data::ConsensusCreateTopic(create) => text("topicMemo", &create.memo),
        Data::ConsensusUpdateTopic(update) => {
            text("topicMemo", update.memo.as_deref().unwrap_or(""))
        }
        Data::TokenCreation(create) => {
            at_most(create.custom_fees.len(), MAX_ENTRIES, "custom fees")?;
            token_texts(&create.name, &create.symbol, &create.memo, &create.metadata)
        }
        Data::TokenUpdate(update) => {
            let (memo, metadata) = (update.memo.as_deref(), update.metadata.as_deref());
            token_texts(
                &update.name,
                &update.symbol,
                memo.unwrap_or(""),
                metadata.unwrap_or(&[]),
            )
        }
        _ => schedule::scheduled_body(data).map_or(Ok(()), |inner| check_content(&inner)),
    }
}

fn token_entries(lists: &[pb::TokenTransferList]) -> Result<()> {
    let fungible = lists.iter().map(|list| list.transfers.len()).sum();
    at_most(
        fungible,
        MAX_ENTRIES,
        "accounts in one token transfer, the sender included",
    )?;
    at_most(
        lists.iter().map(|list| list.nft_transfers.len()).sum(),
        MAX_ENTRIES,
        "NFTs in one transfer",
    )
}

fn token_texts(name: &str, symbol: &str, memo: &str, metadata: &[u8]) -> Result<()> {
    text("tokenName", name)?;
    text("tokenSymbol", symbol)?;
    text("tokenMemo", memo)?;
    at_most(metadata.len(), MAX_TEXT_BYTES, "bytes of token metadata")
}

fn text(field: &str, value: &str) -> Result<()> {
    if value.contains('\0') {
        return Err(Error::invalid_param(
            field,
            "Hedera allows no NUL character; remove it",
        ));
    }
    at_most(value.len(), MAX_TEXT_BYTES, "bytes of UTF-8").map_err(|error| error.for_param(field))
}

fn at_most(count: usize, limit: usize, what: &str) -> Result<()> {
    if count <= limit {
        return Ok(());
    }
    let message =
        format!("the limit is {limit} {what}, and this call has {count}; shorten or split it");
    Err(Error::invalid(message)
        .with_detail("limit", limit.to_string())
        .with_detail("actual", count.to_string()))
}
