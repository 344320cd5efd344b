//! One request to a mirror node: its place in the queue, and its retries.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use backon::{BackoffBuilder, ExponentialBuilder};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::pacer::{Pacer, Priority};
use crate::text::quote;
use crate::{Error, Result, codes};

/// For one request with its retries, from when its turn has come.
const PATIENCE: Duration = Duration::from_secs(12);
const LONGEST_QUEUE: Duration = Duration::from_secs(60);
const THROTTLED: &str = "throttled";

/// Carries requests to a mirror node's REST API.
#[async_trait]
pub trait Mirror: Send + Sync + 'static {
    /// GETs `path`, which starts with `/`, or POSTs `body` to it as JSON.
    async fn request(&self, path: &str, body: Option<&[u8]>) -> Result<MirrorReply>;

    /// POSTs protobuf, to ask what a transaction costs. Without it the kit goes by its own price list.
    async fn post_protobuf(&self, _path: &str, _body: &[u8]) -> Result<MirrorReply> {
        Ok(MirrorReply::new(404, Vec::new()))
    }
}

/// An HTTP reply from a [`Mirror`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct MirrorReply {
    /// The HTTP status.
    pub status: u16,
    /// The body.
    pub body: Vec<u8>,
    /// The `Retry-After` header.
    pub retry_after: Option<Duration>,
}

impl MirrorReply {
    /// A reply with no headers.
    pub fn new(status: u16, body: Vec<u8>) -> Self {
        Self {
            status,
            body,
            retry_after: None,
        }
    }

    pub(super) fn first_error(&self) -> Value {
        let body = serde_json::from_slice::<Value>(&self.body).unwrap_or_default();
        body.pointer("/_status/messages/0")
            .cloned()
            .unwrap_or_default()
    }

    pub(super) fn parse<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        let problem = match self.status {
            200..300 => match serde_json::from_slice(&self.body) {
                Ok(value) => return Ok(Some(value)),
                Err(error) => {
                    return Err(unavailable("sent a reply of an unexpected form").with_cause(error));
                }
            },
            404 => return Ok(None),
            429 => return Err(throttled()),
            status => format!(
                "answered {status} {}",
                quote(self.first_error()["message"].as_str().unwrap_or(""))
            ),
        };
        Err(unavailable(&problem))
    }
}

pub(super) fn unavailable(problem: &str) -> Error {
    Error::new(
        codes::MIRROR_UNAVAILABLE,
        format!("the mirror node {problem}"),
    )
}

fn throttled() -> Error {
    unavailable("is limiting our requests; wait a little and try again")
        .with_detail(THROTTLED, true)
}

/// Whether the mirror node works, and only wants fewer requests.
pub(crate) fn is_throttle(error: &Error) -> bool {
    error.details().contains_key(THROTTLED)
}

pub(super) struct Requests {
    pub(super) mirror: Box<dyn Mirror>,
    /// `None` unless it is reached over HTTP.
    pub(super) pacer: Option<Arc<Pacer>>,
}

impl Requests {
    pub(super) async fn send(
        &self,
        priority: Priority,
        path: &str,
        body: Option<&[u8]>,
    ) -> Result<MirrorReply> {
        self.retry(priority, || self.mirror.request(path, body))
            .await
    }

    pub(super) async fn post_protobuf(&self, path: &str, body: &[u8]) -> Result<MirrorReply> {
        self.retry(Priority::First, || self.mirror.post_protobuf(path, body))
            .await
    }

    async fn retry<F: Future<Output = Result<MirrorReply>>>(
        &self,
        priority: Priority,
        request: impl Fn() -> F,
    ) -> Result<MirrorReply> {
        let pacer = self.pacer.as_deref();
        let admitted = async {
            let place = pacer?.enter(priority).await;
            pacer?.ready().await;
            place
        };
        let _place = timeout(LONGEST_QUEUE, admitted)
            .await
            .map_err(|_| throttled())?;

        let (deadline, mut failures) = (Instant::now() + PATIENCE, 0);
        let pauses = ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(50))
            .with_max_delay(PATIENCE / 3);
        let mut pauses = pauses.without_max_times().build();
        loop {
            let reply = timeout_at(deadline, request()).await;
            let reply = reply.map_err(|_| unavailable("did not answer in time"))?;
            let mut wait = pauses.next().unwrap_or(PATIENCE);
            match reply.as_ref().map(|it| (it.status, it.retry_after)) {
                Ok((429, retry_after)) => {
                    wait = wait.max(retry_after.unwrap_or_default());
                    pacer.inspect(|pacer| pacer.pause(wait.min(PATIENCE / 3)));
                }
                Ok((500 | 502..=504, _)) | Err(_) if failures < 2 => failures += 1,
                _ => return reply,
            }
            if wait >= deadline.saturating_duration_since(Instant::now()) {
                return reply;
            }
            sleep(wait).await;
            if let Some(pacer) = pacer
                && timeout_at(deadline, pacer.ready()).await.is_err()
            {
                return reply;
            }
        }
    }
}
