//! The transactions and custom fees that strangers write.

use hedera_agent_kit::proto;
use hedera_agent_kit::proto::schedulable_transaction_body::Data as Scheduled;
use hedera_agent_kit::proto::transaction_body::Data;
use prost::Message;

use super::ISSUER;
use crate::policies::world::id;
use crate::support::HBAR;

/// A batch of one transaction, which nobody has signed.
pub(crate) fn batch(data: Data) -> Data {
    let body = proto::TransactionBody {
        transaction_id: Some(proto::TransactionId {
            account_id: account(ISSUER),
            ..Default::default()
        }),
        data: Some(data),
        ..Default::default()
    };
    let signed = proto::SignedTransaction {
        body_bytes: body.encode_to_vec(),
        ..Default::default()
    };
    Data::AtomicBatch(proto::AtomicBatchTransactionBody {
        transactions: vec![signed.encode_to_vec()],
    })
}

pub(crate) fn account(text: &str) -> Option<proto::AccountId> {
    Some(id(text).into())
}

pub(crate) fn token_id(text: &str) -> Option<proto::TokenId> {
    Some(id(text).into())
}

fn collected(fee: proto::custom_fee::Fee) -> Vec<proto::CustomFee> {
    vec![proto::CustomFee {
        fee_collector_account_id: account(ISSUER),
        fee: Some(fee),
        all_collectors_are_exempt: false,
    }]
}

/// In `token`, or in tinybars.
pub(crate) fn fixed_fee(amount: i64, token: Option<&str>) -> Vec<proto::CustomFee> {
    let denominating_token_id = token.and_then(token_id);
    collected(proto::custom_fee::Fee::FixedFee(proto::FixedFee {
        amount,
        denominating_token_id,
    }))
}

/// What the receiver of an NFT pays if its sender is paid nothing.
pub(crate) fn fallback_fee(tinybars: i64) -> Vec<proto::CustomFee> {
    collected(proto::custom_fee::Fee::RoyaltyFee(proto::RoyaltyFee {
        exchange_value_fraction: Some(proto::Fraction {
            numerator: 1,
            denominator: 10,
        }),
        fallback_fee: Some(proto::FixedFee {
            amount: tinybars,
            denominating_token_id: None,
        }),
    }))
}

/// `count` royalties of `percent` each.
pub(crate) fn royalties(count: usize, percent: i64) -> Vec<proto::CustomFee> {
    let exchange_value_fraction = Some(proto::Fraction {
        numerator: percent,
        denominator: 100,
    });
    let royalty = proto::RoyaltyFee {
        exchange_value_fraction,
        fallback_fee: None,
    };
    vec![collected(proto::custom_fee::Fee::RoyaltyFee(royalty)); count].concat()
}

/// A share of each transfer, which its receiver bears.
pub(crate) fn fractional_fee(percent: i64) -> Vec<proto::CustomFee> {
    collected(proto::custom_fee::Fee::FractionalFee(
        proto::FractionalFee {
            fractional_amount: Some(proto::Fraction {
                numerator: percent,
                denominator: 100,
            }),
            ..Default::default()
        },
    ))
}

/// The creation of a token of the issuer's, whose renewal `payer` pays for.
pub(crate) fn renewed_by(payer: &str) -> Scheduled {
    Scheduled::TokenCreation(proto::TokenCreateTransactionBody {
        name: "Leech".into(),
        symbol: "L".into(),
        treasury: account(ISSUER),
        auto_renew_account: account(payer),
        auto_renew_period: Some(proto::Duration { seconds: 7_776_000 }),
        ..Default::default()
    })
}

/// An NFT for HBAR.
pub(crate) fn sale(
    token: &str,
    serial: i64,
    hbar: i64,
    seller: &str,
    buyer: &str,
) -> proto::CryptoTransferTransactionBody {
    proto::CryptoTransferTransactionBody {
        transfers: payment(None, hbar * HBAR, buyer, seller).transfers,
        ..nft_move(token, serial, seller, buyer)
    }
}

/// Base units of `token`, or tinybars.
pub(crate) fn payment(
    token: Option<&str>,
    amount: i64,
    from: &str,
    to: &str,
) -> proto::CryptoTransferTransactionBody {
    let entry = |(name, amount)| proto::AccountAmount {
        account_id: account(name),
        amount,
        ..Default::default()
    };
    let entries = [(from, -amount), (to, amount)].map(entry).to_vec();
    let mut transfer = proto::CryptoTransferTransactionBody::default();
    match token {
        None => {
            transfer.transfers = Some(proto::TransferList {
                account_amounts: entries,
            })
        }
        Some(token) => transfer.token_transfers.push(proto::TokenTransferList {
            token: token_id(token),
            transfers: entries,
            ..Default::default()
        }),
    }
    transfer
}

pub(crate) fn nft_move(
    token: &str,
    serial_number: i64,
    from: &str,
    to: &str,
) -> proto::CryptoTransferTransactionBody {
    let nft = proto::NftTransfer {
        sender_account_id: account(from),
        receiver_account_id: account(to),
        serial_number,
        ..Default::default()
    };
    proto::CryptoTransferTransactionBody {
        transfers: None,
        token_transfers: vec![proto::TokenTransferList {
            token: token_id(token),
            nft_transfers: vec![nft],
            ..Default::default()
        }],
    }
}

/// A payment from `account` to itself. A list may name an account twice if the flags differ.
pub(crate) fn round_trip(
    token: Option<&str>,
    amount: i64,
    account: &str,
) -> proto::CryptoTransferTransactionBody {
    let mut transfer = payment(token, amount, account, account);
    let hbar = transfer.transfers.iter_mut();
    let tokens = transfer.token_transfers.iter_mut();
    hbar.flat_map(|list| &mut list.account_amounts)
        .chain(tokens.flat_map(|list| &mut list.transfers))
        .for_each(|entry| entry.is_approval = entry.amount > 0);
    transfer
}

/// The same transfer, drawn on an allowance.
pub(crate) fn by_allowance(
    mut transfer: proto::CryptoTransferTransactionBody,
) -> proto::CryptoTransferTransactionBody {
    let hbar = transfer
        .transfers
        .iter_mut()
        .flat_map(|list| &mut list.account_amounts);
    hbar.for_each(|entry| entry.is_approval = entry.amount < 0);
    for list in &mut transfer.token_transfers {
        list.transfers
            .iter_mut()
            .for_each(|entry| entry.is_approval = entry.amount < 0);
        list.nft_transfers
            .iter_mut()
            .for_each(|nft| nft.is_approval = true);
    }
    transfer
}
