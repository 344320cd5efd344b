//! A toolkit for a host language, whose own tools, hooks and signer take part in the lifecycle.
//!
//! JSON text crosses the boundary in both directions. A binding supplies a [`Dispatch`] and a
//! runtime, and has no lifecycle of its own.

mod host;
mod rule;
mod running;
mod sandbox;
mod settings;
mod strategy;
mod tool;
mod toolkit;

pub use crate::host::Dispatch;
pub use crate::running::Running;
pub use crate::sandbox::ServedSandbox;
pub use crate::toolkit::{CallRequest, HostedToolkit, catalogue, for_model};
