//! The server as a client meets it, on the sandbox. The official clients are in tests/node.
#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

mod elicitation;
mod http;
mod stdio;
mod support;
mod unsafe_defaults;
