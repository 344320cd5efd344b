//! The built-in policies, judged by what happens on the sandbox.

mod actions;
mod amounts;
mod config;
mod contracts;
mod fees;
mod guard_cases;
mod hours;
mod payees;
mod raises;
mod recipients;
mod reported;
pub(crate) mod world;
