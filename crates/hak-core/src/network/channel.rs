//! One address of a node, and unary gRPC calls to it over one HTTP/2 connection at a time.
//!
//! tonic's own channel connects again unseen, so that a call which timed out while connecting could
//! not be told from one that was sent. This one connects first.

use std::error::Error as StdError;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use bytes::{Buf, BufMut};
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use http::Uri;
use http::uri::{Authority, PathAndQuery, Scheme};
use hyper::client::conn::http2;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioIo};
use parking_lot::Mutex;
use rustls::pki_types::ServerName;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::time::{Instant, timeout};
use tokio_rustls::TlsConnector;
use tonic::Status;
use tonic::codec::{BufferSettings, Codec, DecodeBuf, Decoder, EncodeBuf, Encoder};
use tower::{Service, service_fn};

use super::tls::Pin;
use super::transport::SendError;

/// Shorter than the Gate's wait for a reply, so that a host that never answers is known not to
/// have been sent anything.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
/// A node closes a connection after 10 idle seconds, and any after 15.
const MAX_AGE: Duration = Duration::from_secs(9);
/// What a node allows, until it states its own limit.
const CALLS_AT_FIRST: usize = 10;
/// How many connections may turn a call away unread.
const MAX_REFUSALS: usize = 3;

type BoxError = Box<dyn StdError + Send + Sync>;
type Sender = http2::SendRequest<tonic::body::BoxBody>;

/// Where a node listens, and how it proves who it is. With no pin it is reached in plaintext.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Endpoint {
    pub(super) address: Authority,
    pub(super) pin: Option<Pin>,
}

pub(super) struct Channel {
    pub(super) endpoint: Endpoint,
    dial: Mutex<Option<Arc<Dial>>>,
}

/// An attempt to connect, which all calls share.
struct Dial {
    began: Instant,
    sender: Shared<BoxFuture<'static, Result<Sender, String>>>,
}

/// A call on a connection. Unless it is answered the connection is not used again, and that holds
/// too when the caller stops waiting.
struct Unanswered<'a>(&'a Channel, Option<Arc<Dial>>);

impl Drop for Unanswered<'_> {
    fn drop(&mut self) {
        if let Some(used) = &self.1 {
            self.0.dial.lock().take_if(|dial| Arc::ptr_eq(dial, used));
        }
    }
}

impl Channel {
    /// Dials nothing.
    pub(super) fn new(endpoint: Endpoint) -> Self {
        Self {
            endpoint,
            dial: Mutex::default(),
        }
    }

    pub(super) async fn call(
        &self,
        method: &'static str,
        message: &[u8],
    ) -> Result<Vec<u8>, SendError> {
        let address = &self.endpoint.address;
        let not_sent = |cause: String| SendError::NotSent(format!("{address} {cause}"));
        for _ in 0..MAX_REFUSALS {
            let dial = self.dial();
            let sender = dial.sender.clone().await.map_err(not_sent)?;
            let mut call = Unanswered(self, Some(dial));
            match self.unary(sender, method, message).await {
                Ok(reply) => {
                    call.1 = None;
                    return Ok(reply);
                }
                Err(status) if was_never_read(&status) => {}
                Err(status) if matches!(cause_of(&status), Some(Failure::NotServed)) => {
                    return Err(not_sent(format!("does not serve {method}")));
                }
                Err(status) => {
                    let problem = status.message();
                    return Err(SendError::Unanswered(format!("{address}: {problem}")));
                }
            }
        }
        Err(not_sent(
            "keeps refusing the request without reading it".to_owned(),
        ))
    }

    async fn unary(
        &self,
        sender: Sender,
        method: &'static str,
        message: &[u8],
    ) -> Result<Vec<u8>, Status> {
        let service = service_fn(move |request| {
            let reply = sender.clone().try_send_request(request);
            reply.map(|reply| match reply {
                Ok(reply) if is_not_served(&reply) => Err(Failure::NotServed),
                Ok(reply) => Ok(reply),
                Err(mut error) => Err(match error.take_message() {
                    Some(_) => Failure::Unread,
                    None => Failure::Http(error.into_error()),
                }),
            })
        });
        let scheme = self.endpoint.pin.map_or(Scheme::HTTP, |_| Scheme::HTTPS);
        let origin = uri(scheme, &self.endpoint.address);
        let origin = origin.map_err(|error| Status::from_error(error.into()))?;
        let (request, path) = (message.to_vec(), PathAndQuery::from_static(method));
        let mut client = tonic::client::Grpc::with_origin(service, origin);
        let reply = client.unary(tonic::Request::new(request), path, Raw).await;
        Ok(reply?.into_inner())
    }

    /// The last one, unless it failed, has ended or is old.
    fn dial(&self) -> Arc<Dial> {
        let is_good = |dial: &&Arc<Dial>| {
            let ended = dial.sender.clone().now_or_never();
            dial.began.elapsed() < MAX_AGE
                && ended.is_none_or(|it| it.is_ok_and(|it| !it.is_closed()))
        };
        let mut last = self.dial.lock();
        if let Some(dial) = last.as_ref().filter(is_good) {
            return dial.clone();
        }
        // A task of its own, so that it goes on when the call that began it gives up.
        let task = tokio::spawn(timeout(CONNECT_TIMEOUT, connect(self.endpoint.clone())));
        let sender = task.map(|ended| match ended {
            Ok(Ok(connected)) => connected.map_err(|error| explain(&*error)),
            _ => Err("does not answer".to_owned()),
        });
        let dial = Dial {
            began: Instant::now(),
            sender: sender.boxed().shared(),
        };
        last.insert(Arc::new(dial)).clone()
    }
}

#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error("the method is not served")]
    NotServed,
    #[error("the connection closed before the request was written")]
    Unread,
    #[error("{0}")]
    Http(#[source] hyper::Error),
}

fn cause_of<E: StdError + 'static>(status: &Status) -> Option<&E> {
    let mut causes = std::iter::successors(status.source(), |&cause| cause.source());
    causes.find_map(|cause| cause.downcast_ref())
}

/// Whether the reply is nothing but gRPC's UNIMPLEMENTED, or a web server's 404.
fn is_not_served<B>(reply: &http::Response<B>) -> bool {
    let status = reply.headers().get("grpc-status");
    status.map_or(reply.status() == 404, |status| status == "12")
}

/// HTTP/2 promises this of a refused stream, and of one above the last that a GOAWAY names.
fn was_never_read(status: &Status) -> bool {
    if matches!(cause_of(status), Some(Failure::Unread)) {
        return true;
    }
    let cause = cause_of::<h2::Error>(status);
    cause
        .filter(|it| it.is_remote())
        .is_some_and(|cause| match cause.reason() {
            Some(h2::Reason::REFUSED_STREAM) => cause.is_reset(),
            Some(h2::Reason::NO_ERROR) => cause.is_go_away(),
            _ => false,
        })
}

fn explain(error: &(dyn StdError + 'static)) -> String {
    let inner = error.downcast_ref().and_then(io::Error::get_ref);
    match inner.and_then(|inner| inner.downcast_ref::<rustls::Error>()) {
        Some(rustls::Error::InvalidCertificate(_)) => {
            "has a certificate that is not the one in the address book".to_owned()
        }
        Some(other) => format!("does not complete a TLS handshake: {other}"),
        None => "accepts no connection".to_owned(),
    }
}

async fn connect(Endpoint { address, pin }: Endpoint) -> Result<Sender, BoxError> {
    let mut connector = HttpConnector::new();
    connector.set_nodelay(true);
    let socket = connector.call(uri(Scheme::HTTP, &address)?).await?;
    let Some(pin) = pin else {
        return handshake(socket.into_inner()).await;
    };
    let name = ServerName::try_from(address.host().trim_matches(['[', ']']).to_owned())?;
    let tls = TlsConnector::from(Arc::new(pin.client()?));
    handshake(tls.connect(name, socket.into_inner()).await?).await
}

async fn handshake(
    socket: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
) -> Result<Sender, BoxError> {
    let (sender, connection) = http2::Builder::new(TokioExecutor::new())
        .initial_max_send_streams(CALLS_AT_FIRST)
        .handshake(TokioIo::new(socket))
        .await?;
    // How it ends is told to the calls that are under way.
    tokio::spawn(connection);
    Ok(sender)
}

fn uri(scheme: Scheme, address: &Authority) -> http::Result<Uri> {
    let uri = Uri::builder().scheme(scheme).authority(address.clone());
    uri.path_and_query("/").build()
}

/// Messages that are encoded already.
struct Raw;

/// Room for a usual message. Each call gets buffers of its own, and tonic's are 8 KiB.
fn buffers() -> BufferSettings {
    BufferSettings::new(512, 32 << 10)
}

impl Codec for Raw {
    type Encode = Vec<u8>;
    type Decode = Vec<u8>;
    type Encoder = Self;
    type Decoder = Self;

    fn encoder(&mut self) -> Self {
        Self
    }

    fn decoder(&mut self) -> Self {
        Self
    }
}

impl Encoder for Raw {
    type Item = Vec<u8>;
    type Error = Status;

    fn encode(&mut self, message: Vec<u8>, buffer: &mut EncodeBuf<'_>) -> Result<(), Status> {
        buffer.put_slice(&message);
        Ok(())
    }

    fn buffer_settings(&self) -> BufferSettings {
        buffers()
    }
}

impl Decoder for Raw {
    type Item = Vec<u8>;
    type Error = Status;

    fn decode(&mut self, buffer: &mut DecodeBuf<'_>) -> Result<Option<Vec<u8>>, Status> {
        Ok(Some(buffer.copy_to_bytes(buffer.remaining()).into()))
    }

    fn buffer_settings(&self) -> BufferSettings {
        buffers()
    }
}

#[cfg(test)]
mod tests;
