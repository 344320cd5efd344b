//! The only way to the signer. It drives the machine of `hak_payment`: reserve and journal, then
//! sign, send and settle.

pub(crate) mod aliases;
mod backend;
mod charges;
mod compare;
mod contract_pauses;
mod contract_turn;
mod delegate;
mod driver;
mod earlier_calls;
mod evidence;
mod handle;
mod history;
mod housekeeping;
mod judge;
mod likeness;
mod losses;
pub(crate) mod overlap;
mod passage;
mod purchase;
mod query_payment;
mod run;
mod send;
mod split;
mod strategy;
mod sweep;
mod taken;
mod wave;
mod witness;

pub(crate) use self::backend::Backend;
pub(crate) use self::compare::told as paused_by;
pub(crate) use self::delegate::Delegate;
pub(crate) use self::driver::{Commit, Driver, Proposal};
pub(crate) use self::evidence::{LONGEST_VALIDITY, MARGIN as PROOF_MARGIN};
pub(crate) use self::handle::Passage;
pub use self::handle::{Cleared, Gate, Handled};
pub use self::housekeeping::Housekeeping;
pub(crate) use self::judge::{Clearance, Judge, Stop};
pub(crate) use self::passage::ToSigner;
pub(crate) use self::run::{Guard as RepeatGuard, Run};
pub use self::strategy::{StampedTransaction, StrategyResult, TransactionStrategy};
