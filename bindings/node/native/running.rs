//! A call under way, as JavaScript holds it.

use napi::bindgen_prelude::within_runtime_if_available;
use napi_derive::napi;

use crate::thrown;

/// A call that could not be answered at once.
#[napi]
pub struct Running {
    pub(crate) call: hak_bridge::Running,
}

#[napi]
impl Running {
    /// The result, as JSON.
    #[napi]
    pub async fn result(&self) -> napi::Result<String> {
        self.call.result().await.map_err(thrown)
    }

    /// Stops waiting. A payment that has begun is finished.
    #[napi(catch_unwind)]
    pub fn cancel(&self) {
        within_runtime_if_available(|| self.call.cancel());
    }
}
