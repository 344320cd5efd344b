//! What a tool is told of each transaction of its plan.

use hak_payment::Step;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::journal::transaction;
use crate::{Receipt, TransactionId};

/// What became of one transaction of a plan.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
#[expect(
    clippy::large_enum_variant,
    reason = "nearly every one ends with a receipt"
)]
pub enum StepOutcome {
    /// It executed.
    Succeeded(Receipt),
    /// It certainly had no effect, beyond a network fee.
    #[non_exhaustive]
    Failed {
        /// The name of Hedera's status, or one of [`codes`](crate::codes).
        code: String,
        /// Its id, unless it never reached the network.
        transaction_id: Option<TransactionId>,
    },
    /// It may or may not have executed.
    Unknown(TransactionId),
    /// Its bytes were handed out to be signed.
    Returned(TransactionId),
    /// The call stopped before it.
    NotSent,
    /// It was a list's and failed, and each of its rows was then given a transaction of its own.
    #[doc(hidden)]
    Split(Vec<StepOutcome>),
}

impl StepOutcome {
    /// One for each transaction that the tool planned.
    pub(crate) fn of_all(steps: &[Step], now: Timestamp) -> Vec<Self> {
        let planned = steps.chunk_by(|a, b| a.part_of.is_some() && a.part_of == b.part_of);
        let outcome = |steps: &[Step]| match steps {
            [step] => Self::of(step, now),
            parts => Self::Split(parts.iter().map(|it| Self::of(it, now)).collect()),
        };
        planned.map(outcome).collect()
    }

    fn of(step: &Step, now: Timestamp) -> Self {
        match (
            transaction::receipt(step),
            step.failure(),
            transaction::id(step),
        ) {
            (Some(receipt), ..) => Self::Succeeded(receipt),
            (_, Some(failure), transaction_id) => Self::Failed {
                code: failure.code.clone(),
                transaction_id,
            },
            (.., Some(id)) if step.is_still_signable(now) => Self::Returned(id),
            (.., Some(id)) => Self::Unknown(id),
            (.., None) => Self::NotSent,
        }
    }
}
