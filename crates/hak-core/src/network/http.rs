//! A mirror node over HTTP.

use std::time::Duration;

use async_trait::async_trait;
use reqwest::header::{CONTENT_TYPE, RETRY_AFTER};
use tokio::sync::OnceCell;

use super::address_book::is_loopback;
use super::requests::{Mirror, MirrorReply};
use super::tls::http_client;
use crate::{Error, Result, codes};

const MAX_REPLY_BYTES: usize = 16 << 20;

#[derive(Clone)]
pub(super) struct HttpMirror {
    base: String,
    url: reqwest::Url,
    /// Made on first use, since loading the system's certificates takes longer than all of start-up.
    client: OnceCell<reqwest::Client>,
}

impl HttpMirror {
    pub(super) fn new(url: &str) -> Result<Self> {
        let base = url.trim().trim_end_matches('/').trim_end_matches("/api/v1");
        let parsed = reqwest::Url::parse(base)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"));
        let parsed = parsed.ok_or_else(|| {
            Error::config("the mirror URL must look like https://host or http://host:port")
        })?;
        Ok(Self {
            base: base.to_owned(),
            url: parsed,
            client: OnceCell::new(),
        })
    }

    /// All that is ever shown of the URL: the rest may hold a provider's API key.
    pub(super) fn origin(&self) -> String {
        self.url.origin().ascii_serialization()
    }

    pub(super) fn is_on_this_machine(&self) -> bool {
        self.url.host_str().is_some_and(is_loopback)
    }

    pub(super) fn is_authentic(&self) -> bool {
        self.url.scheme() == "https" || self.is_on_this_machine()
    }

    async fn client(&self) -> Result<&reqwest::Client> {
        let build = async || {
            let client = http_client(&self.url)?.connect_timeout(Duration::from_secs(3));
            (client.build()).map_err(|error| Error::msg("no HTTP client").with_cause(error))
        };
        self.client.get_or_try_init(build).await
    }

    async fn exchange(
        &self,
        client: &reqwest::Client,
        path: &str,
        body: Option<(&str, &[u8])>,
    ) -> reqwest::Result<Option<MirrorReply>> {
        let url = format!("{}{path}", self.base);
        let request = match body {
            Some((kind, body)) => client
                .post(url)
                .header(CONTENT_TYPE, kind)
                .body(body.to_vec()),
            None => client.get(url),
        };
        let mut response = request.send().await?;
        let mut reply = MirrorReply::new(response.status().as_u16(), Vec::new());
        let seconds = response
            .headers()
            .get(RETRY_AFTER)
            .and_then(|value| value.to_str().ok()?.parse().ok());
        reply.retry_after = seconds.map(Duration::from_secs);
        while let Some(chunk) = response.chunk().await? {
            if reply.body.len() + chunk.len() > MAX_REPLY_BYTES {
                return Ok(None);
            }
            reply.body.extend(chunk);
        }
        Ok(Some(reply))
    }

    /// `body` comes with its content type.
    async fn send(&self, path: &str, body: Option<(&str, &[u8])>) -> Result<MirrorReply> {
        let failed = |problem: &str| {
            Error::new(
                codes::MIRROR_UNAVAILABLE,
                format!("the mirror node at {} {problem}", self.origin()),
            )
        };
        let client = self.client().await;
        let client = client.map_err(|error| failed(&format!("cannot be reached: {error}")))?;
        match self.exchange(client, path, body).await {
            Ok(reply) => reply.ok_or_else(|| failed("sent a reply of over 16 MiB")),
            Err(error) => Err(failed("cannot be reached").with_cause(error.without_url())),
        }
    }
}

#[async_trait]
impl Mirror for HttpMirror {
    async fn request(&self, path: &str, body: Option<&[u8]>) -> Result<MirrorReply> {
        self.send(path, body.map(|body| ("application/json", body)))
            .await
    }

    async fn post_protobuf(&self, path: &str, body: &[u8]) -> Result<MirrorReply> {
        self.send(path, Some(("application/protobuf", body))).await
    }
}
