//! The sandbox through its public API, with the bytes that a client would send.
#![allow(
    clippy::expect_used,
    clippy::panic,
    clippy::unwrap_used,
    reason = "a test fails by panicking"
)]

mod accounts;
mod airdrops;
mod batches;
mod clients;
mod connections;
mod contracts;
mod controls;
mod custom_fees;
mod facilitator;
mod fees;
mod files;
mod like_mainnet;
mod mirror;
mod network;
mod official_kit;
mod openapi;
mod persistence;
mod precheck;
mod random;
mod requests;
mod schedules;
mod server;
mod simulation;
mod token_updates;
mod tokens;
mod topics;
