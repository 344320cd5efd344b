//! The life of one payment, as a state machine with no I/O, clock or randomness.
//!
//! [`apply`] is the only way to change a [`Payment`], [`view`] is the only source of its status,
//! and [`on_repeat`] says what a second call gets. A driver loads a payment, applies an [`Event`],
//! commits the [`Transition`] with a compare-and-set, and only then acts on it.
//!
//! Transactions, receipts and Effects pass through as opaque data. This crate is internal to
//! `hedera-agent-kit`, and may change in any release.

mod apply;
mod approval;
mod costs;
mod event;
mod index;
mod json;
mod repeat;
mod state;
mod uncompared;
mod view;
mod watch;

pub use crate::apply::{apply, stage};
pub use crate::approval::{Approval, ApprovalReason, ApprovalRequest, Approvers, OWNER};
pub use crate::costs::{Cost, KeptIf, SpendChange, WAITING_APPROVALS, waiting};
pub use crate::event::{
    AuditKind, Event, JudgedPlan, Now, Rejected, Stamp, TransactionOutcome, Transition,
};
pub use crate::index::{
    Periods, Queue, Tag, TagQuery, lookups, purchase_lookup, row_guards, start_of, tag_changes,
    tags,
};
pub use crate::json::Json;
pub use crate::repeat::{MatchedBy, Repeat, on_repeat};
pub use crate::state::{
    Custody, Failure, Kind, Offer, Payment, Phase, Request, Row, Step, StepState, Transaction,
    UnconfirmedFee,
};
pub use crate::view::{Next, Status, View, next, view};
pub use crate::watch::Watch;
