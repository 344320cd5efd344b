//! Whether a transfer pays the price and does nothing else.

use super::rejection::{Checked, Rejection};
use super::request::Price;
use crate::handling::Operation;
use crate::ledger::Status;
use crate::ledger::ids::EntityId;
use crate::pb;

/// The entries that pay the price, of which there is at least one.
pub(super) fn debits<'a>(
    transfer: &'a pb::CryptoTransferTransactionBody,
    price: &Price,
) -> Checked<Vec<&'a pb::AccountAmount>> {
    transfer.check().map_err(|status| {
        let reason = match status {
            Status::InvalidAccountAmounts => "hbar_sum_non_zero",
            Status::TransfersNotZeroSumForToken => "asset_sum_non_zero",
            _ => "transaction_invalid_shape",
        };
        Rejection::payload(
            reason,
            format!("a node would answer {}", status.as_str_name()),
        )
    })?;
    let entries = entries_of_asset(transfer, price)?;
    if entries.iter().any(|entry| entry.is_approval) {
        return Err(Rejection::payload(
            "transaction_invalid_shape",
            "a payment cannot spend an allowance",
        ));
    }
    let is_payee = |entry: &pb::AccountAmount| entry.account_id.num() == Some(price.pay_to);
    let paid = entries.iter().find(|entry| is_payee(entry));
    let paid = paid.map_or(0, |entry| entry.amount);
    if paid != price.amount {
        return Err(Rejection::payload(
            "amount_mismatch",
            format!("`payTo` gets {paid}, and the price is {}", price.amount),
        ));
    }
    if entries
        .iter()
        .any(|entry| entry.amount > 0 && !is_payee(entry))
    {
        return Err(Rejection::payload(
            "extra_positive_transfers",
            "only `payTo` may gain",
        ));
    }
    Ok(entries.iter().filter(|entry| entry.amount < 0).collect())
}

fn entries_of_asset<'a>(
    transfer: &'a pb::CryptoTransferTransactionBody,
    price: &Price,
) -> Checked<&'a [pb::AccountAmount]> {
    let hbar = transfer.transfers.as_ref();
    let hbar = hbar.map_or(&[][..], |list| &list.account_amounts);
    match (price.token, &transfer.token_transfers[..]) {
        (None, []) => Ok(hbar),
        (Some(_), [_, ..]) if !hbar.is_empty() => Err(Rejection::payload(
            "unexpected_hbar_transfers",
            "a payment in a token cannot move HBAR",
        )),
        (Some(token), [list])
            if list.token.num() == Some(token) && list.nft_transfers.is_empty() =>
        {
            Ok(&list.transfers)
        }
        _ => Err(Rejection::payload(
            "asset_mismatch",
            "the transfer must move the offered asset, and no other",
        )),
    }
}
