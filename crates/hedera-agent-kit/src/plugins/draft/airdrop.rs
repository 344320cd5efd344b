//! Who has received an airdrop, and who has yet to claim it.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::Value;

use super::prelude::*;
use crate::plugins::reading::{entity, integer, items};

/// The transaction is settled, so a mirror node that lags must not hold its result up for long.
const PATIENCE: Duration = Duration::from_secs(8);

/// An airdrop's `report`, with the `recipients` for whom it is still pending.
pub(crate) async fn with_claims(
    report: Output,
    recipients: Vec<Address>,
    receipt: &Receipt,
    cx: &Context,
) -> Output {
    let pending = credited(receipt, cx).await.map(|credited| {
        // An account that an airdrop creates accepts any token.
        let existing: BTreeSet<_> = recipients.into_iter().filter_map(Address::id).collect();
        Vec::from_iter(&existing - &credited)
    });
    let note = match pending.as_deref() {
        None => "A recipient with no association or free slot for the token gets it only on claiming it.".to_owned(),
        Some([]) => "Every recipient has received it, and has nothing to claim.".to_owned(),
        Some(pending) => format!(
            "It is only pending for {}: until they claim it, it stays with the sender, who can cancel it.",
            listed(pending)
        ),
    };
    Output::new(format!("{} {note}", report.message())).with("pendingRecipients", pending)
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
