//! The native half of the npm package. JSON text crosses the boundary in both directions; the
//! API that users see is in `src/`.

mod host;
mod rule;
mod running;
mod sandbox;
mod settings;
mod tool;
mod toolkit;

use hedera_agent_kit::Error;

pub use crate::running::Running;
pub use crate::sandbox::NativeSandbox;
pub use crate::toolkit::{NativeToolkit, catalogue};

/// An exception that `src/native.ts` splits into its code and message.
fn thrown(error: impl Into<Error>) -> napi::Error {
    let error = error.into();
    napi::Error::from_reason(format!("{}: {error}", error.code()))
}
