//! The lifecycle, Effects and Gate of Hedera Agent Kit for Rust.

mod amount;
mod clock;
mod error;
mod id;
pub mod store;
#[doc(hidden)]
pub mod text;

pub use async_trait::async_trait;
pub use jiff;

pub use crate::amount::{Amount, HBAR_DECIMALS};
pub use crate::clock::Clock;
pub use crate::error::{Error, Result, codes};
pub use crate::id::{Address, EntityId, TransactionId};
