//! The kit, through its public API, against the sandbox.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod harness;
mod lifecycle;
mod outside;
mod payments;
mod support;
mod tools;
