//! The built-in policies, judged by what happens on the sandbox.

mod actions;
mod amounts;
mod config;
mod contracts;
mod fees;
mod guard_cases;
mod hours;
mod recipients;
mod reported;
pub(crate) mod world;
