//! The sandbox in this process, with ports for the JavaScript SDK.

use std::time::Duration;

use hedera_agent_kit::Error;
use hedera_agent_kit::sandbox::{Sandbox, ServeOptions, Server};
use napi::bindgen_prelude::{block_on, within_runtime_if_available};
use napi_derive::napi;

use crate::thrown;

fn failed(error: impl ToString) -> napi::Error {
    thrown(Error::msg(error.to_string()))
}

/// A ledger in memory, served on loopback until it is closed.
#[napi]
pub struct NativeSandbox {
    sandbox: Sandbox,
    server: Option<Server>,
}

impl NativeSandbox {
    pub(crate) fn inner(&self) -> &Sandbox {
        &self.sandbox
    }
}

#[napi]
impl NativeSandbox {
    /// Port 0 picks a free one.
    #[napi(constructor)]
    pub fn new(port: u16, mirror_port: u16) -> napi::Result<Self> {
        let (sandbox, mut options) = (Sandbox::ephemeral(), ServeOptions::free_ports());
        (options.ports, options.mirror_ports) = (vec![port], vec![mirror_port]);
        let server = block_on(sandbox.serve(options)).map_err(failed)?;
        Ok(Self {
            sandbox,
            server: Some(server),
        })
    }

    /// Its nodes, mirror and accounts, as JSON.
    #[napi]
    pub fn ready_line(&self) -> Option<String> {
        self.server.as_ref().map(Server::ready_line)
    }

    /// Moves its clock on.
    #[napi]
    pub fn advance_clock(&self, seconds: u32) -> napi::Result<()> {
        self.sandbox
            .advance_clock(Duration::from_secs(seconds.into()))
            .map_err(failed)
    }

    /// Stages a fault, given as JSON.
    #[napi]
    pub fn inject(&self, fault: String) -> napi::Result<()> {
        self.sandbox
            .inject(serde_json::from_str(&fault).map_err(thrown)?)
            .map_err(failed)
    }

    /// Closes its ports.
    #[napi]
    pub fn close(&mut self) {
        within_runtime_if_available(|| self.server = None);
    }
}
