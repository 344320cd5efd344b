//! Calling into JavaScript, where a toolkit's own tools, hooks and signer live.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use base64::prelude::*;
use hedera_agent_kit::{Context, Error, PublicKey, Result, Signer, async_trait, codes};
use napi::bindgen_prelude::Promise;
use napi::threadsafe_function::{ThreadsafeFunction, ThreadsafeFunctionCallMode};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

/// Weak, so that an idle toolkit does not keep the process alive. It never throws or rejects.
pub(crate) type Dispatch =
    ThreadsafeFunction<String, Promise<String>, String, napi::Status, false, true>;

static CALLS: AtomicU64 = AtomicU64::new(0);

pub(crate) struct Host {
    pub(crate) dispatch: Dispatch,
    pub(crate) timeout: Duration,
}

#[derive(Deserialize)]
struct Reply {
    #[serde(default)]
    value: Value,
    error: Option<String>,
    code: Option<String>,
}

/// Names one call to JavaScript, which keeps its live objects until this is dropped with the call.
struct Ticket(u64, Arc<Host>);

impl Drop for Ticket {
    fn drop(&mut self) {
        self.1.dispatch.call(
            json!({ "op": "forget", "call": self.0 }).to_string(),
            ThreadsafeFunctionCallMode::NonBlocking,
        );
    }
}

impl Host {
    pub(crate) fn call_of(self: &Arc<Self>, cx: &Context) -> u64 {
        let new = || Ticket(CALLS.fetch_add(1, Ordering::Relaxed), self.clone());
        cx.scratch()
            .with(|ticket: &mut Option<Ticket>| ticket.get_or_insert_with(new).0)
    }

    pub(crate) async fn ask<T: DeserializeOwned>(&self, request: Value) -> Result<T> {
        let answer = async { self.dispatch.call_async(request.to_string()).await?.await };
        let answer = tokio::time::timeout(self.timeout, answer).await;
        let answer = answer.map_err(|_| {
            Error::msg(format!(
                "JavaScript code did not finish within {:?}",
                self.timeout
            ))
        })?;
        let reply: Reply =
            serde_json::from_str(&answer.map_err(|error| Error::msg(error.reason.clone()))?)?;
        match reply.error {
            Some(message) => Err(Error::new(
                reply.code.unwrap_or_else(|| codes::TOOL_FAILED.to_owned()),
                message,
            )),
            None => Ok(serde_json::from_value(reply.value)?),
        }
    }
}

pub(crate) fn from_base64(text: &str) -> Result<Vec<u8>> {
    BASE64_STANDARD
        .decode(text)
        .map_err(|error| Error::msg(error.to_string()))
}

/// The operator of a JavaScript client.
pub(crate) struct ClientSigner(pub(crate) Arc<Host>, pub(crate) PublicKey);

#[async_trait]
impl Signer for ClientSigner {
    fn public_key(&self) -> PublicKey {
        self.1
    }

    async fn sign(&self, body: &[u8]) -> Result<Vec<u8>> {
        from_base64(
            &self
                .0
                .ask::<String>(json!({ "op": "sign", "body": BASE64_STANDARD.encode(body) }))
                .await?,
        )
    }
}
