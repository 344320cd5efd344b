//! Guarded tools with which an AI agent uses the Hedera network.
//!
//! A [`Toolkit`] holds the tools of its plugins, and takes every call through its hooks and
//! policies. Policies judge the transaction that will be signed, whichever tool built it.

pub mod config;
pub mod hooks;
#[cfg(feature = "pkcs11")]
mod pkcs11;
pub mod plugins;
pub mod policies;
#[cfg(feature = "sandbox")]
pub mod sandbox;
#[cfg(feature = "sandbox")]
pub mod testing;

pub use hak_core::*;

#[cfg(feature = "pkcs11")]
pub use crate::pkcs11::Pkcs11Signer;

/// Where the journal, budgets, approvals and audit trail are kept.
pub mod store {
    pub use hak_core::store::*;
    pub use hak_store::*;
}
