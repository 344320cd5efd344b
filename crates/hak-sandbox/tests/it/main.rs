//! The sandbox through its public API, with the bytes that a client would send.
#![allow(
    clippy::expect_used,
    clippy::panic,
    clippy::unwrap_used,
    reason = "a test fails by panicking"
)]

mod contracts;
mod files;
mod network;
mod official_kit;
mod persistence;
mod server;
mod topics;
