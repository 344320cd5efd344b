//! Serving a router with the limits that `axum::serve` lacks: on idle connections, and on their number.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tower_http::normalize_path::NormalizePath;

/// Longer than the minute for which load balancers keep an idle connection.
const IDLE: Duration = Duration::from_secs(75);
/// Further connections wait in the listen queue.
const MAX_CONNECTIONS: usize = 8192;

/// Accepts connections until `stop` completes, and gives those that are still open.
pub(super) async fn accept_until(
    mut listener: TcpListener,
    router: Router,
    stop: impl Future<Output = ()>,
) -> GracefulShutdown {
    let service = TowerToHyperService::new(NormalizePath::trim_trailing_slash(router));
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(IDLE);
    let open = GracefulShutdown::new();
    let room = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    let mut stop = pin!(stop);
    loop {
        let next = async {
            let place = room.clone().acquire_owned().await;
            (place, Listener::accept(&mut listener).await)
        };
        let (place, (stream, _)) = tokio::select! { next = next => next, () = &mut stop => break };
        let _ = stream.set_nodelay(true);
        let connection = open.watch(http.serve_connection(TokioIo::new(stream), service.clone()));
        tokio::spawn(async move { drop((connection.await, place)) });
    }
    open
}
