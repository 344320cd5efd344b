//! What the crates of Hedera Agent Kit for Rust share: errors, the clock, and what the kit asks
//! of a store. It does no I/O. `hedera-agent-kit` re-exports what programs need of it.

pub mod clock;
mod error;
pub mod store;
pub mod text;

pub use crate::clock::Clock;
pub use crate::error::{Error, Result, codes};
