//! A connection to a node's port, from its first byte to its end.

use std::future::pending;
use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use hyper::server::conn::http2;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep_until, timeout};

use super::grpc::{self, Unanswered};
use super::tls::Identity;
use super::{Site, streams};
use crate::Fault;
use crate::controls::Sessions;
use crate::ledger::address_book::Roster;
use crate::ledger::ids::Num;
use crate::node::Link;

/// The first byte of a TLS handshake. HTTP/2 in the clear starts with a letter.
const TLS_HANDSHAKE: u8 = 0x16;

// A Hedera node's limits on a connection.
const MAX_STREAMS: u32 = 10;
const MAX_AGE: Duration = Duration::from_secs(15);
const MAX_IDLE: Duration = Duration::from_secs(10);
const GRACE: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub(super) struct Port {
    pub site: Site,
    pub node: Num,
    pub tls: Option<Certificates>,
}

#[derive(Clone)]
pub(super) struct Certificates {
    pub own: Identity,
    /// For [`Fault::WrongCertificate`].
    pub wrong: Identity,
}

impl Port {
    pub(super) async fn serve(self, socket: TcpStream) -> io::Result<()> {
        let sandbox = &self.site.sandbox;
        let tls = match &self.tls {
            Some(tls) if starts_with_tls(&socket).await? => tls,
            _ => {
                sandbox.count(|stats| stats.plaintext_connections += 1);
                return self.converse(socket, Link::new(false)).await;
            }
        };
        let here = self.node.unsigned_abs();
        let strikes = |fault: &Fault| matches!(fault, Fault::WrongCertificate { node, .. } if node.is_none_or(|node| node == here));
        let is_wrong = sandbox
            .session(|session| session.suffers(strikes))
            .map_err(io::Error::other)?;
        sandbox.count(|stats| stats.wrong_certificates += u64::from(is_wrong));
        let identity = if is_wrong { &tls.wrong } else { &tls.own };
        let stream = timeout(MAX_IDLE, identity.acceptor.accept(socket)).await??;
        sandbox.count(|stats| stats.tls_connections += 1);
        self.converse(stream, Link::new(is_wrong)).await
    }

    async fn converse(
        &self,
        stream: impl AsyncRead + AsyncWrite + Unpin,
        link: Link,
    ) -> io::Result<()> {
        let is_limited = self.site.sandbox.roster == Roster::Mainnet;
        let (link, life) = (Arc::new(link), Arc::new(Life::new(is_limited)));
        let service = service_fn(|request: http::Request<_>| {
            life.note_request(request.uri().path());
            let life = life.clone();
            let response = grpc::respond(self.site.clone(), self.node, link.clone(), request);
            async move {
                match response.await {
                    Ok(response) => Ok(response),
                    Err(Unanswered::Refused) => Err(h2::Error::from(h2::Reason::REFUSED_STREAM)),
                    Err(Unanswered::Silence) => {
                        life.silenced.notify_one();
                        pending().await
                    }
                }
            }
        });
        let mut builder = http2::Builder::new(TokioExecutor::new());
        if is_limited {
            builder.max_concurrent_streams(MAX_STREAMS);
        }
        let mut connection = pin!(builder.serve_connection(TokioIo::new(stream), service));
        let talk = async {
            tokio::select! {
                ended = &mut connection => return ended.map_err(io::Error::other),
                () = life.over() => connection.as_mut().graceful_shutdown(),
            }
            timeout(GRACE, &mut connection)
                .await?
                .map_err(io::Error::other)
        };
        tokio::select! {
            biased;
            // The socket stays open and unread, so not even a ping is answered.
            () = life.silenced.notified() => pending().await,
            ended = talk => ended,
        }
    }
}

async fn starts_with_tls(socket: &TcpStream) -> io::Result<bool> {
    let mut first = [0];
    timeout(MAX_IDLE, socket.peek(&mut first)).await??;
    Ok(first == [TLS_HANDSHAKE])
}

/// When a connection is to end.
struct Life {
    opened: Instant,
    /// `None` for a connection that may stay open for ever.
    last_request: Mutex<Option<Instant>>,
    silenced: Notify,
}

impl Life {
    fn new(is_limited: bool) -> Self {
        let opened = Instant::now();
        Self {
            opened,
            last_request: Mutex::new(is_limited.then_some(opened)),
            silenced: Notify::new(),
        }
    }

    /// On Hedera the mirror's streams have a server of their own, which lets them last.
    fn note_request(&self, path: &str) {
        let mut last = self.last_request.lock();
        *last = last
            .filter(|_| !path.starts_with(streams::PATH_PREFIX))
            .map(|_| Instant::now());
    }

    fn end(&self) -> Option<Instant> {
        let last = (*self.last_request.lock())?;
        Some((self.opened + MAX_AGE).min(last + MAX_IDLE))
    }

    async fn over(&self) {
        loop {
            match self.end() {
                None => pending().await,
                Some(end) if end <= Instant::now() => return,
                Some(end) => sleep_until(end).await,
            }
        }
    }
}
