//! What rules are shown of a tool, and of what it has built.

use crate::{IntoPlan, Output, Plan, Result};

/// Whether a tool can change the ledger.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ToolKind {
    /// It only reads. The runner refuses a transaction from it.
    Query,
    /// It may build transactions.
    Transaction,
}

/// What stage 4 gives.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum CoreAction {
    /// A query's answer; stage 6 is skipped.
    Output(Output),
    /// Unsigned transactions for policies to judge.
    Plan(Plan),
}

impl CoreAction {
    /// Proposes an SDK transaction or a [`Plan`].
    pub fn transaction(transaction: impl IntoPlan) -> Result<Self> {
        transaction.into_plan().map(Self::Plan)
    }
}

impl From<Output> for CoreAction {
    fn from(output: Output) -> Self {
        Self::Output(output)
    }
}
