//! One address of a node, and unary gRPC calls to it over one HTTP/2 connection.
//!
//! It uses `h2` itself. tonic's channel passes each call through four tasks and writes its head and
//! its body apart.

use std::io;
use std::time::Duration;

use bytes::{BufMut, Bytes};
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use h2::client::{ResponseFuture, SendRequest};
use http::header::{CONTENT_TYPE, TE};
use http::uri::{Authority, PathAndQuery, Scheme};
use http::{HeaderName, HeaderValue, Request, StatusCode, Uri};
use hyper_util::client::legacy::connect::HttpConnector;
use parking_lot::Mutex;
use tower_service::Service;

use super::SendError;

/// Shorter than the Gate's wait for a reply, so that a host that never answers is known not to
/// have been sent anything.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
const MAX_REPLY_BYTES: u32 = 4 << 20;
const MAX_HEAD_BYTES: u32 = 16 << 10;
/// Until the node states its own limit.
const CALLS_AT_FIRST: usize = 100;

const STATUS: HeaderName = HeaderName::from_static("grpc-status");
const OK: &[u8] = b"0";
const UNIMPLEMENTED: &[u8] = b"12";

pub(super) struct Line {
    address: Authority,
    dial: Mutex<Option<Dial>>,
}

/// An attempt to connect, which all calls share.
type Dial = Shared<BoxFuture<'static, Option<SendRequest<Bytes>>>>;

enum Reply {
    Message(Vec<u8>),
    NotServed,
}

impl Line {
    /// Dials nothing. `address` must have a port.
    pub(super) fn new(address: Authority) -> Self {
        Self {
            address,
            dial: Mutex::default(),
        }
    }

    pub(super) async fn call(
        &self,
        method: &'static str,
        message: &[u8],
    ) -> Result<Vec<u8>, SendError> {
        let address = &self.address;
        let not_sent = |error: io::Error| SendError::NotSent(format!("{address}: {error}"));
        let unanswered = |error: io::Error| SendError::Unanswered(format!("{address}: {error}"));
        let (head, body) = self.request(method, message).map_err(not_sent)?;
        let Ok(Some(mut sender)) = tokio::time::timeout(CONNECT_TIMEOUT, self.dial()).await else {
            return Err(SendError::NotSent(format!("cannot connect to {address}")));
        };
        let (reply, mut stream) = sender
            .send_request(head, false)
            .map_err(|error| not_sent(io::Error::other(error)))?;
        // If the stream has already ended, the reply says how.
        let _ = stream.send_data(body, true);
        match read(reply).await.map_err(unanswered)? {
            Reply::Message(message) => Ok(message),
            Reply::NotServed => Err(SendError::NotSent(format!(
                "{address} does not serve {method}"
            ))),
        }
    }

    fn request(&self, method: &'static str, message: &[u8]) -> io::Result<(Request<()>, Bytes)> {
        let head = Request::post(uri(self.address.clone(), method)?)
            .header(CONTENT_TYPE, HeaderValue::from_static("application/grpc"))
            .header(TE, HeaderValue::from_static("trailers"))
            .body(());
        let mut body = Vec::with_capacity(5 + message.len());
        body.put_u8(0);
        body.put_u32(message.len().try_into().map_err(io::Error::other)?);
        body.put_slice(message);
        Ok((head.map_err(io::Error::other)?, body.into()))
    }

    /// The last one, unless it failed or its connection has ended.
    fn dial(&self) -> Dial {
        let is_good = |dial: &&Dial| match Dial::clone(dial).now_or_never() {
            Some(ended) => ended.is_some_and(|it| matches!(it.ready().now_or_never(), Some(Ok(_)))),
            None => true,
        };
        let mut last = self.dial.lock();
        if let Some(dial) = last.as_ref().filter(is_good) {
            return dial.clone();
        }
        // A task of its own, so that it goes on when the call that began it gives up.
        let dial = tokio::spawn(connect(self.address.clone()));
        last.insert(dial.map(|ended| ended.ok()?).boxed().shared())
            .clone()
    }
}

async fn connect(address: Authority) -> Option<SendRequest<Bytes>> {
    let mut connector = HttpConnector::new();
    connector.set_nodelay(true);
    connector.set_connect_timeout(Some(CONNECT_TIMEOUT));
    let socket = connector.call(uri(address, "/").ok()?).await.ok()?;
    let (sender, connection) = h2::client::Builder::new()
        .enable_push(false)
        .initial_max_send_streams(CALLS_AT_FIRST)
        .initial_window_size(MAX_REPLY_BYTES)
        .initial_connection_window_size(MAX_REPLY_BYTES)
        .max_header_list_size(MAX_HEAD_BYTES)
        .handshake(socket.into_inner())
        .await
        .ok()?;
    // How it ends is told to the calls that are under way.
    tokio::spawn(connection);
    Some(sender)
}

fn uri(address: Authority, path: &'static str) -> io::Result<Uri> {
    let uri = Uri::builder().scheme(Scheme::HTTP).authority(address);
    let uri = uri.path_and_query(PathAndQuery::from_static(path)).build();
    uri.map_err(io::Error::other)
}

async fn read(reply: ResponseFuture) -> io::Result<Reply> {
    let (head, mut stream) = reply.await.map_err(io::Error::other)?.into_parts();
    let mut body = Vec::new();
    while let Some(chunk) = stream.data().await {
        let chunk = chunk.map_err(io::Error::other)?;
        if body.len() + chunk.len() > MAX_REPLY_BYTES as usize {
            return Err(io::Error::other("the reply is too large"));
        }
        body.extend_from_slice(&chunk);
        let freed = stream.flow_control().release_capacity(chunk.len());
        freed.map_err(io::Error::other)?;
    }
    // A reply with no message may have its status in its head.
    let trailers = stream.trailers().await.map_err(io::Error::other)?;
    let status = trailers.as_ref().unwrap_or(&head.headers).get(STATUS);
    match (head.status, status.map(HeaderValue::as_bytes)) {
        (StatusCode::OK, Some(OK)) => message_in(&body).map(Reply::Message),
        (StatusCode::OK, Some(UNIMPLEMENTED)) if body.is_empty() => Ok(Reply::NotServed),
        (StatusCode::NOT_FOUND, None) => Ok(Reply::NotServed),
        (http, _) => Err(io::Error::other(format!(
            "HTTP status {http}, gRPC status {status:?}"
        ))),
    }
}

/// A message follows a byte that is 0 unless it is compressed, and its length.
fn message_in(body: &[u8]) -> io::Result<Vec<u8>> {
    match body.split_first_chunk::<5>() {
        Some(([0, length @ ..], message))
            if u32::from_be_bytes(*length) as usize == message.len() =>
        {
            Ok(message.to_vec())
        }
        _ => Err(io::Error::other("the reply is not one gRPC message")),
    }
}

#[cfg(test)]
mod tests;
