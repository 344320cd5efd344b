//! The schedule service: transactions that collect signatures, and run once they have enough.

mod create;
mod execution;
mod manage;

pub(crate) use execution::{run, run_expired};
