//! A transaction on its way to consensus.

use prost::Message;
use sha2::{Digest, Sha384};

use crate::handling::{Signatures, Signer};
use crate::ledger::Status;
use crate::ledger::ids::Num;
use crate::ledger::time::{Nanos, SECOND, nanos};
use crate::pb;
use crate::pricing::Load;
use crate::store::State;

#[derive(Clone)]
pub(crate) struct Submission {
    pub body: pb::TransactionBody,
    pub signatures: Signatures,
    pub hash: Vec<u8>,
    /// The account in the transaction id, unless a schedule names another.
    pub payer: Num,
    pub load: Load,
    pub standing: Standing,
    /// What it holds, if it is a batch.
    pub inner: Vec<Submission>,
    /// The node of the batch that holds it, if one does.
    pub batch_node: Option<Num>,
}

/// What became of a transaction between precheck and consensus.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Standing {
    Fit,
    /// Another with its id came first. It pays for its carriage, and does nothing.
    Duplicate,
    /// It is recorded with this status, and its payer pays nothing.
    Unfit(Status),
}

impl Submission {
    /// A transaction that no client sent as such.
    pub(crate) fn synthetic(body: pb::TransactionBody, signatures: Signatures, payer: Num) -> Self {
        let bytes = body.encode_to_vec();
        Self {
            hash: Sha384::digest(&bytes).to_vec(),
            load: Load {
                bytes: bytes.len(),
                signatures: 0,
            },
            body,
            signatures,
            payer,
            standing: Standing::Fit,
            inner: Vec::new(),
            batch_node: None,
        }
    }

    /// What precheck found may no longer hold at this consensus time.
    pub(crate) fn standing_at(&self, state: &State, time: Nanos) -> Standing {
        let payer = state.account(self.payer);
        if time > self.valid_until() {
            Standing::Unfit(Status::TransactionExpired)
        } else if payer.is_ok_and(|payer| !Signer::of(&payer).has_signed(&self.signatures)) {
            Standing::Unfit(Status::InvalidPayerSignature)
        } else if state.is_id_used((self.valid_start(), self.payer)) {
            Standing::Duplicate
        } else {
            Standing::Fit
        }
    }

    /// Itself, and then what it holds.
    pub(crate) fn with_inner(&self) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(&self.inner)
    }

    pub(crate) fn valid_start(&self) -> Nanos {
        let id = self.body.transaction_id.as_ref();
        id.and_then(|id| id.transaction_valid_start)
            .map_or(0, nanos)
    }

    pub(crate) fn valid_seconds(&self) -> i64 {
        let duration = self.body.transaction_valid_duration;
        duration.map_or(0, |duration| duration.seconds)
    }

    pub(crate) fn valid_until(&self) -> Nanos {
        let duration = self.valid_seconds().saturating_mul(SECOND);
        self.valid_start().saturating_add(duration)
    }
}
