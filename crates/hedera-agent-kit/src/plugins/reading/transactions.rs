//! A transaction of the mirror node's, in words.

use hak_core::{Context, TransactionId};
use serde_json::Value;

use super::fees::price;
use super::words::{decoded, hbar, plain, quoted, time, units};
use super::{entity, items};

/// `0.0.5@1.2`, as every other result spells it.
pub(crate) fn id_of(transaction: &Value) -> String {
    let id = plain(&transaction["transaction_id"]);
    id.parse::<TransactionId>().map_or(id, |id| id.to_string())
}

/// What it was and how it ended, on one line.
pub(crate) fn headline(transaction: &Value) -> String {
    let mut line = format!(
        "{} {} at {}: {}, fee {}",
        plain(&transaction["name"]),
        id_of(transaction),
        time(&transaction["consensus_timestamp"]),
        plain(&transaction["result"]),
        hbar(&transaction["charged_tx_fee"]),
    );
    if let Some(entity) = entity(&transaction["entity_id"]) {
        line += &format!(", on {entity}");
    }
    if transaction["scheduled"] == true {
        line += ", run by a schedule";
    }
    if let Some(memo) = decoded(&transaction["memo_base64"]).filter(|memo| !memo.is_empty()) {
        line += &format!(", memo {}", quoted(&memo));
    }
    line
}

/// What it moved, fees included, for the accounts that `concerns` picks.
pub(crate) async fn movements(
    cx: &Context,
    transaction: &Value,
    concerns: impl Fn(&Value) -> bool,
) -> Vec<String> {
    let change = |row: &Value, amount: String| {
        let sign = if amount.starts_with('-') { "" } else { "+" };
        let how = if row["is_approval"] == true {
            ", out of an allowance"
        } else {
            ""
        };
        format!("{} {sign}{amount}{how}", plain(&row["account"]))
    };
    let mut moved = Vec::new();
    for row in items(&transaction["transfers"]) {
        if concerns(&row["account"]) {
            moved.push(change(row, hbar(&row["amount"])));
        }
    }
    for row in items(&transaction["token_transfers"]) {
        if let Some(token) = entity(&row["token_id"]).filter(|_| concerns(&row["account"])) {
            let decimals = cx.mirror().token_decimals(token).await.ok();
            moved.push(change(
                row,
                format!("{} of token {token}", units(&row["amount"], decimals)),
            ));
        }
    }
    for row in items(&transaction["nft_transfers"]) {
        let (from, to) = (&row["sender_account_id"], &row["receiver_account_id"]);
        if concerns(from) || concerns(to) {
            let (token, serial) = (plain(&row["token_id"]), plain(&row["serial_number"]));
            moved.push(format!(
                "NFT {token} #{serial} from {} to {}",
                plain(from),
                plain(to)
            ));
        }
    }
    moved
}

/// Which of those movements were custom fees or staking rewards.
pub(crate) async fn charges(cx: &Context, transaction: &Value) -> Vec<String> {
    let mut lines = Vec::new();
    for fee in items(&transaction["assessed_custom_fees"]) {
        let payers: Vec<_> = items(&fee["effective_payer_account_ids"])
            .iter()
            .map(plain)
            .collect();
        let amount = price(cx, &fee["amount"], &fee["token_id"]).await;
        lines.push(format!(
            "this includes a custom fee of {amount} from {} to {}",
            payers.join(", "),
            plain(&fee["collector_account_id"])
        ));
    }
    for reward in items(&transaction["staking_reward_transfers"]) {
        lines.push(format!(
            "this includes a staking reward of {} to {}",
            hbar(&reward["amount"]),
            plain(&reward["account"])
        ));
    }
    lines
}
