//! What the owner says of purchases.

use std::time::Duration;

use serde::Serialize;

use super::hosts::Allowed;
use crate::text::quote;
use crate::{Error, Network, Result};

/// The `[x402]` table of `hak.toml`. The default allows no host.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Settings {
    pub(super) hosts: Vec<Allowed>,
    network: Option<String>,
    pub(super) timeout: Duration,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            hosts: Vec::new(),
            network: None,
            timeout: Duration::from_secs(30),
        }
    }
}

impl Settings {
    /// Allows these hosts, such as `api.example.com` or `127.0.0.1:4021`. With no port it is 443.
    /// `*` is any public host over HTTPS, and `*.example.com` any under that name. A host on
    /// another machine is reached without TLS only if it is written with `http://`.
    pub fn for_hosts(hosts: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        let hosts = hosts.into_iter().map(|host| host.as_ref().parse());
        Ok(Self {
            hosts: hosts.collect::<Result<_>>()?,
            ..Self::default()
        })
    }

    /// The name by which sellers know the sandbox or a local network, in place of `hedera:devnet`.
    pub fn network(self, name: &str) -> Result<Self> {
        let lower = name.trim().to_ascii_lowercase();
        let short = lower.strip_prefix("hedera:").unwrap_or(&lower);
        let is_legal = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_');
        if !(1..=32).contains(&short.len()) || !short.bytes().all(is_legal) {
            return Err(Error::config(format!(
                "{} is not the name of a Hedera network; write it like \"hedera:testnet\"",
                quote(name)
            )));
        }
        Ok(Self {
            network: Some(format!("hedera:{short}")),
            ..self
        })
    }

    /// How long a seller has to answer a payment; by default 30 seconds. It has a third of that to
    /// answer the request that comes first.
    #[must_use]
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// The name that offers must give `network`. A public one has only its own, or a price that is
    /// asked in test money could be paid in real money.
    #[doc(hidden)]
    pub fn name_of(&self, network: &Network) -> Result<String> {
        let own = format!("hedera:{}", network.name());
        match (&self.network, network.is_public()) {
            (Some(other), true) if *other != own => Err(Error::config(format!(
                "on {} only offers for {own} can be paid; leave out the x402 network {other}",
                network.name()
            ))),
            (_, true) => Ok(own),
            (name, false) => Ok(name.as_deref().unwrap_or("hedera:devnet").to_owned()),
        }
    }
}
