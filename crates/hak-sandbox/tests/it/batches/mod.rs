//! Atomic batches.

mod outcomes;
mod refusals;

use crate::network::*;

/// Pays for the batches, and holds their key.
pub(crate) const ASSEMBLER: i64 = 1005;

/// A body that is fit for a batch.
pub(crate) fn inner(network: &Network, payer: i64, data: Data) -> pb::TransactionBody {
    pb::TransactionBody {
        node_account_id: account(0),
        batch_key: key(ASSEMBLER),
        ..network.body(payer, data)
    }
}

/// Each is signed by its payer and by `others`.
fn pack(bodies: &[pb::TransactionBody], others: &[i64]) -> Data {
    let transactions = bodies
        .iter()
        .map(|body| signed(body, others).signed_transaction_bytes)
        .collect();
    Data::AtomicBatch(pb::AtomicBatchTransactionBody { transactions })
}

/// Each is signed by its payer alone.
pub(crate) fn batch(network: &Network, bodies: &[pb::TransactionBody]) -> pb::TransactionBody {
    network.body(ASSEMBLER, pack(bodies, &[]))
}

/// `RECEIPT_NOT_FOUND` for one that never ran.
pub(crate) fn statuses(network: &Network, bodies: &[pb::TransactionBody]) -> Vec<Status> {
    let receipts = bodies.iter().map(|it| network.receipt(&it.transaction_id));
    receipts
        .map(|receipt| receipt.map_or_else(|status| status, |it| it.status()))
        .collect()
}

pub(crate) fn record(network: &Network, body: &pb::TransactionBody) -> pb::TransactionRecord {
    let found = network.record(&body.transaction_id);
    found.transaction_record.unwrap()
}
