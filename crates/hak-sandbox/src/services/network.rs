//! Receipts, records and the network's version.

use crate::handling::{Asked, Price, Question, fees};
use crate::ledger::time::{Nanos, SECOND};
use crate::ledger::transaction::{Transaction, family};
use crate::ledger::{Outcome, Status};
use crate::pb;
use crate::store::State;

const RECEIPT_LIFETIME: Nanos = 180 * SECOND;

/// A recent transaction's record and those of its children.
fn recent_records(
    asked: &Asked,
    id: &Option<pb::TransactionId>,
    not_found: Status,
) -> Outcome<(pb::TransactionRecord, Vec<pb::TransactionRecord>)> {
    let id = id.as_ref().ok_or(Status::InvalidTransactionId)?;
    if id.account_id.is_none() || id.transaction_valid_start.is_none() {
        return Err(Status::InvalidTransactionId);
    }
    let (own, others): (Vec<_>, Vec<_>) = asked
        .state
        .transactions_of(family(id).ok_or(not_found)?)
        .filter(|found| {
            found.is_scheduled() == id.scheduled
                && asked.now - found.consensus_time() <= RECEIPT_LIFETIME
        })
        .partition(|found| found.nonce() == id.nonce);
    let own = own.into_iter().next().ok_or(not_found)?;
    let children = others.into_iter().filter(|_| id.nonce == 0);
    Ok((full_record(own), children.map(full_record).collect()))
}

fn full_record(transaction: Transaction) -> pb::TransactionRecord {
    let mut record = transaction.record;
    record.receipt.get_or_insert_default().exchange_rate = Some(fees::exchange_rates());
    record
}

impl Question for pb::TransactionGetReceiptQuery {
    type Answer = pb::TransactionGetReceiptResponse;

    fn price(&self, _: &State) -> Price {
        Price::FREE
    }

    fn answer(&self, asked: &mut Asked) -> Outcome<Self::Answer> {
        let (record, children) =
            recent_records(asked, &self.transaction_id, Status::ReceiptNotFound)?;
        let children = children.into_iter().filter(|_| self.include_child_receipts);
        Ok(Self::Answer {
            receipt: record.receipt,
            child_transaction_receipts: children.filter_map(|child| child.receipt).collect(),
            ..Default::default()
        })
    }
}

impl Question for pb::TransactionGetRecordQuery {
    type Answer = pb::TransactionGetRecordResponse;

    fn validate(&self, _: &mut Asked) -> Outcome {
        self.transaction_id
            .as_ref()
            .map(drop)
            .ok_or(Status::InvalidTransactionId)
    }

    fn answer(&self, asked: &mut Asked) -> Outcome<Self::Answer> {
        let (record, children) =
            recent_records(asked, &self.transaction_id, Status::RecordNotFound)?;
        Ok(Self::Answer {
            transaction_record: Some(record),
            child_transaction_records: if self.include_child_records {
                children
            } else {
                Vec::new()
            },
            ..Default::default()
        })
    }
}

/// The release of Hedera's API whose messages the sandbox reads.
pub(crate) const API_VERSION: (i32, i32, i32) = (0, 72, 0);

impl Question for pb::NetworkGetVersionInfoQuery {
    type Answer = pb::NetworkGetVersionInfoResponse;

    fn answer(&self, _: &mut Asked) -> Outcome<Self::Answer> {
        let (major, minor, patch) = API_VERSION;
        let version = Some(pb::SemanticVersion {
            major,
            minor,
            patch,
            ..Default::default()
        });
        Ok(Self::Answer {
            header: None,
            hapi_proto_version: version.clone(),
            hedera_services_version: version,
        })
    }
}
