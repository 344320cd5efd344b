//! The kit, through its public API, against the sandbox.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod afterwards;
mod agent;
mod arbitrary;
mod audit_hooks;
mod catalogue;
mod contracts;
mod defaults;
mod definitions;
mod effects;
mod effects_vs_ledger;
mod guard_tools;
mod harness;
mod inputs;
mod lifecycle;
mod mainnet;
mod names;
mod outside;
mod payments;
mod policies;
mod purchases;
mod queries;
mod statement;
mod support;
mod swaps;
mod testing;
mod tools;
mod webhook;
