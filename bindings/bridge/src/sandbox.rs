//! The sandbox in this process, with ports for the host language's SDK.

use std::time::Duration;

use hedera_agent_kit::sandbox::{Sandbox, ServeOptions, Server};
use hedera_agent_kit::{EntityId, Error, Result, codes};
use serde_json::Value;

fn failed(error: impl ToString) -> Error {
    Error::msg(error.to_string())
}

/// A ledger in memory, served on loopback until it is closed.
pub struct ServedSandbox {
    pub(crate) sandbox: Sandbox,
    server: Option<Server>,
}

impl ServedSandbox {
    /// Port 0 picks a free one.
    pub async fn serve(port: u16, mirror_port: u16) -> Result<Self> {
        let (sandbox, mut options) = (Sandbox::ephemeral(), ServeOptions::free_ports());
        (options.ports, options.mirror_ports) = (vec![port], vec![mirror_port]);
        let server = Some(sandbox.serve(options).await.map_err(failed)?);
        Ok(Self { sandbox, server })
    }

    /// Its nodes, mirror and accounts, as JSON.
    pub fn ready_line(&self) -> Option<String> {
        self.server.as_ref().map(Server::ready_line)
    }

    /// Moves its clock on.
    pub fn advance_clock(&self, seconds: u32) -> Result<()> {
        let time = Duration::from_secs(seconds.into());
        self.sandbox.advance_clock(time).map_err(failed)
    }

    /// Stages a fault, given as JSON.
    pub fn inject(&self, fault: &str) -> Result<()> {
        let fault = serde_json::from_str(fault)?;
        self.sandbox.inject(fault).map_err(failed)
    }

    /// An account's balance in tinybars.
    pub fn balance(&self, account: &str) -> Result<i64> {
        let account: EntityId = account.parse()?;
        let path = format!("/api/v1/accounts/{account}?transactions=false");
        let found: Value = serde_json::from_slice(&self.sandbox.rest("GET", &path, &[]).body)?;
        let missing = || {
            Error::new(
                codes::NOT_FOUND,
                format!("the sandbox's mirror node has no account {account}"),
            )
        };
        found["balance"]["balance"].as_i64().ok_or_else(missing)
    }

    /// Closes its ports. Call it within a runtime.
    pub fn close(&mut self) {
        self.server = None;
    }
}
