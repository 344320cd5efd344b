//! The sandbox, as JavaScript holds it.

use hak_bridge::ServedSandbox;
use napi::bindgen_prelude::{block_on, within_runtime_if_available};
use napi_derive::napi;

use crate::thrown;

/// A ledger in memory, served on loopback until it is closed.
#[napi]
pub struct NativeSandbox {
    pub(crate) served: ServedSandbox,
}

#[napi]
impl NativeSandbox {
    /// Port 0 picks a free one.
    #[napi(constructor)]
    pub fn new(port: u16, mirror_port: u16) -> napi::Result<Self> {
        let served = block_on(ServedSandbox::serve(port, mirror_port)).map_err(thrown)?;
        Ok(Self { served })
    }

    /// Its nodes, mirror and accounts, as JSON.
    #[napi]
    pub fn ready_line(&self) -> Option<String> {
        self.served.ready_line()
    }

    /// Moves its clock on.
    #[napi]
    pub fn advance_clock(&self, seconds: u32) -> napi::Result<()> {
        self.served.advance_clock(seconds).map_err(thrown)
    }

    /// Stages a fault, given as JSON.
    #[napi]
    pub fn inject(&self, fault: String) -> napi::Result<()> {
        self.served.inject(&fault).map_err(thrown)
    }

    /// Closes its ports.
    #[napi]
    pub fn close(&mut self) {
        within_runtime_if_available(|| self.served.close());
    }
}
