//! Receipts, records and the network's version.

use crate::handling::{Asked, Question};
use crate::ledger::settings::DEFAULT_CENTS_PER_HBAR;
use crate::ledger::time::{Nanos, SECOND};
use crate::ledger::transaction::{Transaction, family};
use crate::ledger::{Outcome, Status};
use crate::pb;
use crate::pricing::{Price, exchange_rates};
use crate::store::State;

const RECEIPT_LIFETIME: Nanos = 180 * SECOND;

/// What a node remembers under one id.
#[derive(Default)]
struct Records {
    own: pb::TransactionRecord,
    duplicates: Vec<pb::TransactionRecord>,
    children: Vec<pb::TransactionRecord>,
}

fn recent_records(
    asked: &Asked,
    id: &Option<pb::TransactionId>,
    not_found: Status,
) -> Outcome<Records> {
    let id = id.as_ref().ok_or(Status::InvalidTransactionId)?;
    if id.account_id.is_none() || id.transaction_valid_start.is_none() {
        return Err(Status::InvalidTransactionId);
    }
    let family = family(id).ok_or(not_found)?;
    let (mut named, others): (Vec<_>, Vec<_>) = asked
        .state
        .transactions_of(family)
        .filter(|found| {
            found.is_scheduled() == id.scheduled
                && asked.now - found.consensus_time() <= RECEIPT_LIFETIME
        })
        .partition(|found| found.nonce() == id.nonce);
    named.sort_by_key(|found| !found.uses_id());
    let mut named = named.into_iter().map(full_record);
    let Some(own) = named.next() else {
        let is_pending =
            !id.scheduled && id.nonce == 0 && asked.state.is_pending_at(asked.node, family);
        return is_pending.then(|| pending(id)).ok_or(not_found);
    };
    let children = others.into_iter().filter(|_| id.nonce == 0);
    Ok(Records {
        own,
        duplicates: named.collect(),
        children: children.map(full_record).collect(),
    })
}

fn pending(id: &pb::TransactionId) -> Records {
    let own = pb::TransactionRecord {
        transaction_id: Some(id.clone()),
        receipt: Some(pb::TransactionReceipt {
            status: Status::Unknown.into(),
            ..Default::default()
        }),
        ..Default::default()
    };
    Records {
        own,
        ..Records::default()
    }
}

fn full_record(transaction: Transaction) -> pb::TransactionRecord {
    let cents = transaction.cents_per_hbar.unwrap_or(DEFAULT_CENTS_PER_HBAR);
    let mut record = transaction.record;
    record.receipt.get_or_insert_default().exchange_rate = Some(exchange_rates(cents));
    record
}

fn if_asked(is_asked: bool, records: Vec<pb::TransactionRecord>) -> Vec<pb::TransactionRecord> {
    if is_asked { records } else { Vec::new() }
}

fn receipts(records: Vec<pb::TransactionRecord>) -> Vec<pb::TransactionReceipt> {
    let receipts = records.into_iter().filter_map(|record| record.receipt);
    receipts.collect()
}

impl Question for pb::TransactionGetReceiptQuery {
    type Answer = pb::TransactionGetReceiptResponse;

    fn price(&self, _: &State) -> Price {
        Price::FREE
    }

    fn answer(&self, asked: &mut Asked) -> Outcome<Self::Answer> {
        let found = recent_records(asked, &self.transaction_id, Status::ReceiptNotFound)?;
        Ok(Self::Answer {
            header: None,
            receipt: found.own.receipt,
            duplicate_transaction_receipts: receipts(if_asked(
                self.include_duplicates,
                found.duplicates,
            )),
            child_transaction_receipts: receipts(if_asked(
                self.include_child_receipts,
                found.children,
            )),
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
        let found = recent_records(asked, &self.transaction_id, Status::RecordNotFound)?;
        Ok(Self::Answer {
            header: None,
            transaction_record: Some(found.own),
            duplicate_transaction_records: if_asked(self.include_duplicates, found.duplicates),
            child_transaction_records: if_asked(self.include_child_records, found.children),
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
