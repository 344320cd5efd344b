//! What the ledger proves about a transaction. Nothing here sends one.

use std::time::Duration;

use base64::prelude::*;
use hak_payment::{Custody, Event, Json, Step, StepState, TransactionOutcome};
use jiff::{SignedDuration, Timestamp};

use super::backend::Backend;
use crate::clock::shift;
use crate::id::ledger_time;
use crate::journal::transaction;
use crate::network::receipts::{Polled, poll};
use crate::network::records::{Account, Block, Blocks, Transaction, Transactions, Transfer};
use crate::store::Scope;
use crate::wire::convert::Numbered;
use crate::wire::envelope::BACKDATE;
use crate::wire::{Body, Data, pb};
use crate::{Error, MirrorClient, Receipt, Result, TransactionId, codes};

/// Allows for mirror replicas that are a little apart.
pub(crate) const MARGIN: SignedDuration = SignedDuration::from_secs(30);
const LONGEST_VALIDITY: SignedDuration = SignedDuration::from_secs(180);

/// The consensus time up to which the mirror has every transaction. It must be read before the
/// transaction is looked for, or the mirror could import both in between.
#[derive(Clone, Copy)]
pub(super) struct Horizon(Option<Timestamp>);

impl Horizon {
    pub(super) async fn read(mirror: &MirrorClient) -> Self {
        let newest = end_block(mirror, "desc").await;
        Self(newest.and_then(|block| ledger_time(&block.timestamp.to)))
    }

    pub(super) fn is_past(self, expiry: Timestamp) -> bool {
        self.0.is_some_and(|newest| newest > shift(expiry, MARGIN))
    }
}

async fn end_block(mirror: &MirrorClient, order: &str) -> Option<Block> {
    let path = format!("/api/v1/blocks?limit=1&order={order}");
    let page = mirror.get_as_is::<Blocks>(&path).await.ok()??;
    page.blocks.into_iter().next()
}

impl Backend {
    /// What a node or the mirror shows of a step that is in flight.
    pub(super) async fn look_up(&self, scope: &Scope, step: &Step) -> Option<Event> {
        let StepState::InFlight {
            expires, custody, ..
        } = step.state
        else {
            return None;
        };
        let (id, node) = (transaction::id(step)?, self.network.nodes().first());
        let outcome = match self.mirrored(&scope.ledger, id, expires).await {
            None if custody != Custody::External => match poll(&self.network, node, id).await {
                Polled::Final(receipt) => self.reached(&receipt),
                _ => None,
            },
            outcome => outcome,
        };
        Some(Event::Observed {
            id: id.to_string(),
            outcome: outcome?,
            is_only_copy: false,
        })
    }

    /// Has later reads wait for the mirror node to show the transaction.
    pub(super) fn reached(&self, receipt: &Receipt) -> Option<TransactionOutcome> {
        (self.network.mirror()).expect(receipt.transaction_id, Duration::ZERO);
        outcome(receipt)
    }

    /// What the mirror node shows of any transaction.
    pub(crate) async fn outcome_of(&self, id: TransactionId) -> Result<Option<TransactionOutcome>> {
        let expiry = shift(id.valid_start, LONGEST_VALIDITY);
        Ok(self
            .mirrored(&self.journal.ledger().await?, id, expiry)
            .await)
    }

    /// What the mirror node proves of a transaction on `ledger`.
    pub(super) async fn mirrored(
        &self,
        ledger: &str,
        id: TransactionId,
        expiry: Timestamp,
    ) -> Option<TransactionOutcome> {
        let mirror = self.network.mirror();
        let horizon = Horizon::read(mirror).await;
        let rows = rows(mirror, id).await.ok()?;
        if let Some(receipt) = own_receipt(&rows, id) {
            return outcome(&receipt);
        }
        // A duplicate means that another copy executed, wherever its row may be.
        let has_duplicate = rows.iter().any(|row| row.result == "DUPLICATE_TRANSACTION");
        if has_duplicate
            || !horizon.is_past(expiry)
            || !self.would_show(ledger, id, horizon).await?
        {
            return None;
        }
        let message = format!("transaction {id} expired without executing");
        let error = Error::new(codes::NOT_EXECUTED, message);
        Some(TransactionOutcome::Absent(transaction::failure(&error)))
    }

    /// Whether the mirror node would have `id` had it executed: its history reaches back that far,
    /// and it is this ledger's.
    async fn would_show(&self, ledger: &str, id: TransactionId, horizon: Horizon) -> Option<bool> {
        let mirror = self.network.mirror();
        let oldest = end_block(mirror, "asc").await?;
        let begins = ledger_time(&oldest.timestamp.from)?;
        // A ledger can be younger than a valid start, though not than the making of the id.
        let made =
            |id: &TransactionId| shift(id.valid_start, BACKDATE + SignedDuration::from_secs(1));
        let earliest = if oldest.number == Some(0) {
            made(&id)
        } else {
            id.valid_start
        };
        if begins > earliest {
            return Some(false);
        }

        let path = format!("/api/v1/accounts/{}?transactions=false", id.payer);
        let payer = mirror.get_as_is::<Account>(&path).await.ok()??;
        let keys = payer.key.map(|key| key.members()).unwrap_or_default();
        let our_key = self
            .operator
            .as_ref()
            .filter(|(account, _)| *account == id.payer);
        let knows_payer = our_key.is_none_or(|(_, signer)| keys.contains(&signer.public_key()));

        let witness = *self.witness.lock();
        let is_due = |it: &TransactionId| begins <= made(it) && horizon.is_past(it.valid_start);
        let knows_witness = match witness.filter(is_due) {
            Some(witness) => !rows(mirror, witness).await.ok()?.is_empty(),
            None => true,
        };
        Some(knows_payer && knows_witness && self.journal.ledger().await.ok()? == ledger)
    }

    /// Whether the transaction that executed under `id` is plainly not `body`.
    pub(super) async fn is_anothers(&self, id: TransactionId, body: &Body) -> bool {
        let path = format!("/api/v1/transactions/{}", id.to_mirror_form());
        let page = self.network.mirror().get::<Transactions>(&path).await;
        let rows = page.ok().flatten().map(|page| page.transactions);
        let is_final = |row: &&Transaction| is_own(row) && receipt(row, id).is_final();
        (rows.iter().flatten().find(is_final)).is_some_and(|row| differs(row, body))
    }
}

fn differs(row: &Transaction, body: &Body) -> bool {
    let fee = row.max_fee.as_ref().and_then(|fee| fee.parse::<u64>().ok());
    let memo = row
        .memo_base64
        .as_ref()
        .and_then(|memo| BASE64_STANDARD.decode(memo).ok());
    let credits = match &body.data {
        Some(Data::CryptoTransfer(pb::CryptoTransferTransactionBody {
            transfers: Some(list),
            token_transfers,
        })) if token_transfers.is_empty() && row.result == "SUCCESS" => &list.account_amounts[..],
        _ => &[],
    };
    let is_missing = |credit: &pb::AccountAmount| {
        let account = credit.account_id.entity();
        let has = |all: &Vec<_>| all.iter().any(|it: &Transfer| it.account == account);
        credit.amount > 0
            && account.is_some()
            && row.transfers.as_ref().is_some_and(|all| !has(all))
    };
    fee.is_some_and(|fee| fee != body.transaction_fee)
        || memo.is_some_and(|memo| memo != body.memo.as_bytes())
        || credits.iter().any(is_missing)
}

pub(super) fn outcome(receipt: &Receipt) -> Option<TransactionOutcome> {
    if receipt.is_success() {
        return Json::of(receipt).ok().map(TransactionOutcome::Executed);
    }
    let (id, status) = (receipt.transaction_id, &receipt.status);
    let mut message = format!("transaction {id} failed with {status}");
    // A schedule that is refused as a copy names the original.
    message.extend(receipt.schedule_id.map(|it| format!(" (schedule {it})")));
    let error = Error::new(status.clone(), message);
    Some(TransactionOutcome::Failed(transaction::failure(&error)))
}

pub(super) async fn rows(mirror: &MirrorClient, id: TransactionId) -> Result<Vec<Transaction>> {
    let page = mirror
        .get_as_is::<Transactions>(&format!("/api/v1/transactions/{}", id.to_mirror_form()))
        .await?;
    Ok(page.map(|page| page.transactions).unwrap_or_default())
}

/// Duplicates, children and scheduled runs are listed under the same id.
fn is_own(row: &Transaction) -> bool {
    row.nonce.unwrap_or(0) == 0 && row.scheduled != Some(true)
}

pub(super) fn own_receipt(rows: &[Transaction], id: TransactionId) -> Option<Receipt> {
    let own = rows.iter().filter(|row| is_own(row));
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
