//! Who has received an airdrop, and who has yet to claim it.

use std::collections::BTreeSet;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use hak_core::{Cleared, Gate, Handled};
use serde_json::Value;

use super::LOOK_UPS_AT_ONCE;
use super::prelude::*;
use crate::plugins::reading::{entity, integer, items};

/// The transaction is settled, so a mirror node that lags must not hold its result up for long.
const PATIENCE: Duration = Duration::from_secs(8);

/// What to do about the rows of a long airdrop that did not go.
pub(crate) const ADVICE: &str = "To correct a row, send only that row in a new call.";

/// Stage 6 of an airdrop: its `report`, with the `recipients` for whom it is still pending.
pub(crate) async fn send(
    report: Output,
    recipients: impl IntoIterator<Item = Address>,
    cleared: Cleared,
    gate: &Gate,
    cx: &Context,
) -> Result<Output> {
    // An account that an airdrop creates accepts any token.
    let existing: BTreeSet<_> = recipients.into_iter().filter_map(Address::id).collect();
    let is_one = cleared.effects().transactions() == 1;
    let Handled::Executed(last) = gate.handle_last_transaction(cleared).await? else {
        return Ok(Output::default());
    };
    let receipts = match is_one {
        true => Some(vec![last]),
        false => gate.receipts().await,
    };
    let credited = all_credited(receipts, cx).await;
    let pending = credited.map(|credited| Vec::from_iter(&existing - &credited));
    let note = match pending.as_deref() {
        None => "A recipient who has not associated the token, and has no free automatic association, must claim the airdrop to receive it.".to_owned(),
        Some([]) => "Every recipient has received the airdrop, and has nothing to claim.".to_owned(),
        Some(pending) => format!(
            "The airdrop is still pending for {}. Until they claim it, the tokens stay with the sender, who can cancel it.",
            listed(pending)
        ),
    };
    let message = format!("{} {note}", report.message());
    Ok(Output::new(message.trim_start()).with("pendingRecipients", pending))
}

async fn all_credited(receipts: Option<Vec<Receipt>>, cx: &Context) -> Option<BTreeSet<EntityId>> {
    let each = stream::iter(receipts?).map(|it| async move { credited(&it, cx).await });
    let (mut each, mut all) = (each.buffer_unordered(LOOK_UPS_AT_ONCE), BTreeSet::new());
    while let Some(credited) = each.next().await {
        all.extend(credited?);
    }
    Some(all)
}

async fn credited(receipt: &Receipt, cx: &Context) -> Option<BTreeSet<EntityId>> {
    let path = format!(
        "/api/v1/transactions/{}",
        receipt.transaction_id.to_mirror_form()
    );
    let record = tokio::time::timeout(PATIENCE, cx.mirror().look_up::<Value>(&path)).await;
    let record = record.ok()?.ok()??;
    let airdrop = items(&record["transactions"])
        .iter()
        .find(|it| it["name"] == "TOKENAIRDROP" && it["result"] == "SUCCESS")?;
    let fungible = items(&airdrop["token_transfers"])
        .iter()
        .filter(|row| integer::<i64>(&row["amount"]) > Some(0))
        .map(|row| &row["account"]);
    let nfts = items(&airdrop["nft_transfers"])
        .iter()
        .map(|row| &row["receiver_account_id"]);
    Some(fungible.chain(nfts).filter_map(entity).collect())
}
