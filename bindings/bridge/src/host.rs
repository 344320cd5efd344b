//! Calling into the host language, where a toolkit's own tools, hooks and signer live.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use base64::prelude::*;
use hedera_agent_kit::{Context, Error, PublicKey, Result, Signer, async_trait, codes};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

/// The way to a host language's code.
#[async_trait]
pub trait Dispatch: Send + Sync + 'static {
    /// Such as `Python`.
    fn language(&self) -> &'static str;

    /// Gives the reply to a request: `{ value }`, or `{ error, code }` if the code failed.
    async fn ask(&self, request: String) -> Result<String>;

    /// Sends a request that needs no reply, without waiting.
    fn tell(&self, request: String);
}

static CALLS: AtomicU64 = AtomicU64::new(0);

tokio::task_local! {
    /// The host's own number for the caller. Work in the background has none.
    pub(crate) static CALLER: Option<u64>;
}

pub(crate) struct Host {
    pub(crate) dispatch: Box<dyn Dispatch>,
    pub(crate) timeout: Duration,
}

#[derive(Deserialize)]
struct Reply {
    #[serde(default)]
    value: Value,
    error: Option<String>,
    code: Option<String>,
}

/// Names one call to the host, which keeps its live objects until this is dropped with the call.
struct Ticket(u64, Arc<Host>);

impl Drop for Ticket {
    fn drop(&mut self) {
        let request = json!({ "op": "forget", "call": self.0 });
        self.1.dispatch.tell(request.to_string());
    }
}

impl Host {
    pub(crate) fn call_of(self: &Arc<Self>, cx: &Context) -> u64 {
        let new = || Ticket(CALLS.fetch_add(1, Ordering::Relaxed), self.clone());
        cx.scratch()
            .with(|ticket: &mut Option<Ticket>| ticket.get_or_insert_with(new).0)
    }

    pub(crate) async fn ask<T: DeserializeOwned>(&self, request: Value) -> Result<T> {
        let answer = tokio::time::timeout(self.timeout, self.ask_without_limit(request));
        answer.await.map_err(|_| {
            let (language, timeout) = (self.dispatch.language(), self.timeout);
            Error::msg(format!("{language} code did not finish within {timeout:?}"))
        })?
    }

    pub(crate) async fn ask_without_limit<T: DeserializeOwned>(
        &self,
        mut request: Value,
    ) -> Result<T> {
        if let (Some(request), Ok(Some(caller))) = (request.as_object_mut(), CALLER.try_get()) {
            request.insert("caller".to_owned(), caller.into());
        }
        let reply: Reply = serde_json::from_str(&self.dispatch.ask(request.to_string()).await?)?;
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

/// The operator of a client in the host language.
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
