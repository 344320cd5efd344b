//! Atomic batches (HIP-551): the rules of the batch itself.

mod execution;

use std::collections::HashSet;

pub(super) use execution::run;

use crate::handling::{Envelope, Operation, Signers, Tx};
use crate::ledger::ids::EntityId;
use crate::ledger::transaction::Transaction;
use crate::ledger::{Outcome, Status, ensure, keys};
use crate::pb::{self, transaction_body::Data};

const MAX_TRANSACTIONS: usize = 50;
/// Of the records that follow a batch's own: its inner transactions and their children.
pub(crate) const MAX_RECORDS: usize = 50;

type Batch = pb::AtomicBatchTransactionBody;

impl Operation for Batch {
    fn check(&self) -> Outcome {
        let bodies = bodies(self)?;
        let (_, before_last) = bodies.split_last().ok_or(Status::BatchListEmpty)?;
        let mut ids = HashSet::new();
        for body in &bodies {
            ensure(
                ids.insert(&body.transaction_id),
                Status::BatchListContainsDuplicates,
            )?;
            ensure(body.batch_key.is_some(), Status::MissingBatchKey)?;
            ensure(
                body.node_account_id.num() == Some(0),
                Status::InvalidNodeAccountId,
            )?;
        }
        ensure(
            !before_last.iter().any(runs_on_evm),
            Status::InvalidTransactionBody,
        )
    }

    fn signers(&self, signers: &mut Signers) -> Outcome {
        for body in bodies(self)? {
            ensure(!is_blacklisted(&body), Status::BatchTransactionInBlacklist)?;
            ensure(
                body.batch_key.as_ref().is_some_and(keys::is_valid),
                Status::InvalidBatchKey,
            )?;
            signers.key(&body.batch_key);
        }
        Ok(())
    }

    /// What it holds has payers and records of its own, and is left to [`run`].
    fn apply(&self, _: &mut Tx) -> Outcome {
        ensure(
            self.transactions.len() <= MAX_TRANSACTIONS,
            Status::BatchSizeLimitExceeded,
        )
    }
}

fn bodies(batch: &Batch) -> Outcome<Vec<pb::TransactionBody>> {
    let body = |signed: &Vec<u8>| {
        let envelope = Envelope::open_signed(signed)?;
        Transaction::decode_body(&envelope.body_bytes).ok_or(Status::InvalidTransactionBody)
    };
    batch.transactions.iter().map(body).collect()
}

fn runs_on_evm(body: &pb::TransactionBody) -> bool {
    matches!(
        body.data,
        Some(
            Data::ContractCall(_) | Data::ContractCreateInstance(_) | Data::EthereumTransaction(_)
        )
    )
}

/// Hedera also bars freezes and system deletes, which no node here accepts at all.
fn is_blacklisted(body: &pb::TransactionBody) -> bool {
    matches!(
        body.data,
        Some(Data::AtomicBatch(_) | Data::ScheduleCreate(_) | Data::ScheduleSign(_))
    )
}
