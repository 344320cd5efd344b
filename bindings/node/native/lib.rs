//! The native half of the npm package. It gives `hak-bridge` to JavaScript; the
//! API that users see is in `src/`.

mod host;
mod running;
mod sandbox;
mod toolkit;

use hedera_agent_kit::Error;

pub use crate::running::Running;
pub use crate::sandbox::NativeSandbox;
pub use crate::toolkit::{NativeToolkit, catalogue, for_model};

/// An exception that `src/errors.ts` splits into its code and message.
fn thrown(error: impl Into<Error>) -> napi::Error {
    let error = error.into();
    napi::Error::from_reason(format!("{}: {error}", error.code()))
}
