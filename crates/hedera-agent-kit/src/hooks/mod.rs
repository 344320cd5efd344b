//! Hooks that publish outcomes: audit trails and anchors on Hedera topics, and a webhook for
//! approvals. None can stop a call; a write that is lost becomes a warning in the call's result.

mod anchor;
mod hcs;
mod hol;
mod notices;
mod publishing;
mod webhook;

pub use self::anchor::{AnchorHook, AnchorReport, verify_anchors};
pub use self::hcs::HcsAuditTrailHook;
pub use self::hol::HolAuditTrailHook;
pub use self::webhook::ApprovalWebhook;
