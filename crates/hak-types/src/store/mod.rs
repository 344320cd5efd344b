//! What the Gate keeps: the journal of calls, the spends that budgets count, and the audit trail.
//!
//! A store decides nothing. It applies each [`Change`] atomically and answers a few queries, so
//! the money rules are written once, in the Gate, whatever the database.

mod audit;
mod interface;
mod journal;
mod memory;
mod tally;
mod totals;
mod verify;
mod window;

pub use self::audit::{AuditEntry, AuditHead, AuditQuery, AuditRecord};
pub use self::interface::{
    CallQuery, CallRow, Change, Committed, Holder, MAX_HOLDERS, Meter, RecipientLimits, Recipients,
    Scope, Shares, Spend, Store, TagQuery, UPGRADE_QUEUE, Usage,
};
pub use self::memory::MemoryStore;
pub use self::totals::Totals;
pub use self::verify::{ChainState, verify_chain};
pub use self::window::Window;
