//! A transaction as it travels.

use prost::Message;
use sha2::{Digest, Sha384};

use crate::ledger::{Outcome, Status, ensure};
use crate::pb;
use crate::pricing::Load;

pub(crate) struct Envelope {
    pub body_bytes: Vec<u8>,
    pub signatures: pb::SignatureMap,
    pub hash: Vec<u8>,
    pub load: Load,
}

impl Envelope {
    /// Opens the bytes of a `Transaction`, without reading its body or checking a signature.
    pub(crate) fn open(bytes: &[u8]) -> Outcome<Self> {
        let transaction = pb::Transaction::decode(bytes).or(Err(Status::InvalidTransaction))?;
        let hashed = if transaction.signed_transaction_bytes.is_empty() {
            bytes
        } else {
            &transaction.signed_transaction_bytes
        };
        let hash = Sha384::digest(hashed).to_vec();
        let signed = contents(transaction)?;
        let signatures = signed.sig_map.unwrap_or_default();
        Ok(Self {
            load: Load {
                bytes: bytes.len(),
                signatures: signatures.sig_pair.len(),
            },
            body_bytes: signed.body_bytes,
            signatures,
            hash,
        })
    }

    /// Opens a `SignedTransaction`, as a batch holds it. It weighs what it would on its own.
    pub(crate) fn open_signed(bytes: &[u8]) -> Outcome<Self> {
        let transaction = pb::Transaction {
            signed_transaction_bytes: bytes.to_vec(),
            ..Default::default()
        };
        Self::open(&transaction.encode_to_vec())
    }
}

#[expect(deprecated, reason = "nodes still accept the older envelope")]
fn contents(transaction: pb::Transaction) -> Outcome<pb::SignedTransaction> {
    if transaction.signed_transaction_bytes.is_empty() {
        ensure(
            !transaction.body_bytes.is_empty(),
            Status::InvalidTransactionBody,
        )?;
        let pb::Transaction {
            body_bytes,
            sig_map,
            ..
        } = transaction;
        return Ok(pb::SignedTransaction {
            body_bytes,
            sig_map,
            ..Default::default()
        });
    }
    ensure(
        transaction.body_bytes.is_empty() && transaction.sig_map.is_none(),
        Status::InvalidTransaction,
    )?;
    pb::SignedTransaction::decode(&*transaction.signed_transaction_bytes)
        .or(Err(Status::InvalidTransaction))
}
