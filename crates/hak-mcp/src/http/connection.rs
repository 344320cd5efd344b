//! One HTTP/1.1 connection, which knows when a result has left it.

use std::convert::Infallible;
use std::io::{self, IoSlice};
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use axum::body::Body;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;

use super::routes::Routes;
use crate::exchange::Exchange;

/// Longer than the minute for which load balancers keep an idle connection.
const IDLE: Duration = Duration::from_secs(75);

/// The calls whose results are in hyper's buffer.
#[derive(Clone, Default)]
pub(super) struct Buffered(Arc<Mutex<Vec<Arc<Exchange>>>>);

impl Buffered {
    pub(super) fn push(&self, exchange: Arc<Exchange>) {
        self.0.lock().push(exchange);
    }
}

pub(super) async fn serve(stream: TcpStream, routes: Arc<Routes>) {
    let _ = stream.set_nodelay(true);
    let buffered = Buffered::default();
    let socket = TokioIo::new(Socket {
        stream,
        buffered: buffered.clone(),
    });
    let service = service_fn(|request: hyper::Request<_>| {
        let (routes, buffered) = (routes.clone(), buffered.clone());
        async move { Ok::<_, Infallible>(routes.respond(request.map(Body::new), buffered).await) }
    });
    let mut connection = pin!(
        http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(IDLE)
            .serve_connection(socket, service)
    );
    if routes
        .stopping
        .run_until_cancelled(&mut connection)
        .await
        .is_none()
    {
        connection.as_mut().graceful_shutdown();
        let _ = connection.await;
    }
}

struct Socket {
    stream: TcpStream,
    buffered: Buffered,
}

impl AsyncRead for Socket {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(cx, buf)
    }
}

impl AsyncWrite for Socket {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(cx, buf)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bufs: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write_vectored(cx, bufs)
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    /// hyper flushes only after it has written its whole buffer.
    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        ready!(Pin::new(&mut self.stream).poll_flush(cx))?;
        self.buffered
            .0
            .lock()
            .drain(..)
            .for_each(|exchange| exchange.written());
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}
