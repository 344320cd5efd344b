//! The real `hak` binary, each time in a folder of its own with a cleared environment.

#![allow(clippy::unwrap_used, clippy::panic)]

mod app;
mod approvals;
mod audit;
mod call;
mod calls;
mod config;
mod contracts;
mod files;
#[cfg(unix)]
mod guard;
mod key_forms;
mod keys;
mod names;
mod new;
mod onboarding;
mod pay;
mod policy;
mod released;
mod sandbox;
mod set_up;
mod statement;
mod support;
