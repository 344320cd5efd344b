//! What the mirror node proves about a transaction.

use jiff::{SignedDuration, Timestamp};

use super::record::Charge;
use super::step::Fate;
use crate::clock::shift;
use crate::id::ledger_time;
use crate::network::records::{Blocks, Transaction, Transactions};
use crate::{MirrorClient, Receipt, Result, TransactionId};

/// Allows for mirror replicas that are a little apart.
const MARGIN: SignedDuration = SignedDuration::from_secs(30);

/// The consensus time up to which the mirror has every transaction. It must be read before the
/// transaction is looked for, or the mirror could import both in between.
#[derive(Clone, Copy)]
pub(super) struct Horizon(Option<Timestamp>);

impl Horizon {
    pub(super) async fn read(mirror: &MirrorClient) -> Self {
        let page = mirror
            .get_as_is::<Blocks>("/api/v1/blocks?limit=1&order=desc")
            .await
            .ok()
            .flatten();
        Self(page.and_then(|page| ledger_time(&page.blocks.first()?.timestamp.to)))
    }

    fn is_past(self, expiry: Timestamp) -> bool {
        self.0.is_some_and(|newest| newest > shift(expiry, MARGIN))
    }
}

pub(super) async fn fate(mirror: &MirrorClient, id: TransactionId, expiry: Timestamp) -> Fate {
    let horizon = Horizon::read(mirror).await;
    let Ok(rows) = rows(mirror, id).await else {
        return Fate::Unknown;
    };
    // A duplicate means that another copy executed, wherever its row may be.
    let has_duplicate = rows.iter().any(|row| row.result == "DUPLICATE_TRANSACTION");
    match own_receipt(&rows, id) {
        Some(receipt) => Fate::Consensus {
            receipt,
            alone: false,
        },
        None if horizon.is_past(expiry) && !has_duplicate => Fate::Absent,
        None => Fate::Unknown,
    }
}

/// All that was or will be charged under the id, once nothing more can be.
pub(super) async fn charged(
    mirror: &MirrorClient,
    charge: &Charge,
    horizon: Horizon,
) -> Result<Option<u128>> {
    if charge
        .copies_until
        .is_some_and(|expiry| !horizon.is_past(expiry))
    {
        return Ok(None);
    }
    let rows = rows(mirror, charge.id).await?;
    let fees = rows
        .iter()
        .filter(|row| row.scheduled != Some(true))
        .map(|row| u128::from(row.charged_tx_fee));
    Ok(own_receipt(&rows, charge.id).map(|_| fees.sum::<u128>().saturating_add(charge.deferred)))
}

async fn rows(mirror: &MirrorClient, id: TransactionId) -> Result<Vec<Transaction>> {
    let page = mirror
        .get_as_is::<Transactions>(&format!("/api/v1/transactions/{}", id.to_mirror_form()))
        .await?;
    Ok(page.map(|page| page.transactions).unwrap_or_default())
}

/// Duplicates, children and scheduled runs are listed under the same id.
fn own_receipt(rows: &[Transaction], id: TransactionId) -> Option<Receipt> {
    let own = rows
        .iter()
        .filter(|row| row.nonce.unwrap_or(0) == 0 && row.scheduled != Some(true));
    own.map(|row| receipt(row, id)).find(Receipt::is_final)
}

fn receipt(row: &Transaction, id: TransactionId) -> Receipt {
    let mut receipt = Receipt::new(id, row.result.clone());
    match row.name.as_str() {
        _ if !receipt.is_success() => {}
        "CRYPTOCREATEACCOUNT" => receipt.account_id = row.entity_id,
        "TOKENCREATION" => receipt.token_id = row.entity_id,
        "CONSENSUSCREATETOPIC" => receipt.topic_id = row.entity_id,
        "SCHEDULECREATE" => receipt.schedule_id = row.entity_id,
        "CONTRACTCREATEINSTANCE" | "CONTRACTCALL" => receipt.contract_id = row.entity_id,
        "FILECREATE" => receipt.file_id = row.entity_id,
        "TOKENMINT" => {
            receipt.serials = row
                .nft_transfers
                .iter()
                .map(|nft| nft.serial_number)
                .collect();
            receipt.serials.sort_unstable();
        }
        _ => {}
    }
    receipt
}
