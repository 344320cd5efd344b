//! What budgets count for a transaction, as it is reserved, settled or released.

use serde::{Deserialize, Serialize};

use crate::json::is_default;

/// The measure under which each call that waits for approval is held, so that the store caps
/// their number as it does a budget.
pub const WAITING_APPROVALS: &str = "waiting-approvals";

/// Something that a transaction uses up.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Cost {
    /// The stored name of what is counted. With the recipient, it is unique within a transaction.
    pub measure: String,
    /// Who receives it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub recipient: Option<String>,
    /// In base units.
    pub amount: u128,
    /// When it stays counted.
    #[serde(default, skip_serializing_if = "is_default")]
    pub kept_if: KeptIf,
}

/// How far a transaction must come for a cost to stay counted.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
)]
#[serde(rename_all = "camelCase")]
pub enum KeptIf {
    /// It was given an id. This is for a count that stands for a whole plan.
    Started,
    /// It reached consensus, if only to fail. This is for fees.
    Charged,
    /// It took effect.
    #[default]
    Executed,
}

/// A write to the spends that budgets add up.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SpendChange {
    /// The reservation. With the measure and recipient, it names the spend within the payment.
    pub hold: u32,
    /// What is counted.
    pub measure: String,
    /// Who receives it.
    pub recipient: Option<String>,
    /// The new amount. Zero removes the spend.
    pub amount: u128,
    /// Whether the outcome is still open.
    pub held: bool,
}

impl Cost {
    pub(crate) fn counted(&self, hold: u32, amount: u128, held: bool) -> SpendChange {
        SpendChange {
            hold,
            measure: self.measure.clone(),
            recipient: self.recipient.clone(),
            amount,
            held,
        }
    }
}

/// The change to the count of waiting calls when one begins or ceases to wait.
pub fn waiting(waits: bool) -> SpendChange {
    SpendChange {
        hold: 0,
        measure: WAITING_APPROVALS.to_owned(),
        recipient: None,
        amount: waits.into(),
        held: waits,
    }
}
