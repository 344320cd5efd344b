//! Calling into Python.

use std::sync::Arc;

use hak_bridge::Dispatch;
use hedera_agent_kit::{Result, async_trait};

use crate::engine::Shared;

/// The Python side of one toolkit, by its number. Python keeps that until this is dropped.
pub(crate) struct Host(pub(crate) Arc<Shared>, pub(crate) u64);

#[async_trait]
impl Dispatch for Host {
    fn language(&self) -> &'static str {
        "Python"
    }

    async fn ask(&self, request: String) -> Result<String> {
        self.0.ask(self.1, request).await
    }

    fn tell(&self, request: String) {
        self.0.post(("tell", self.1, 0, request));
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        self.0.post(("closed", self.1, 0, String::new()));
    }
}
