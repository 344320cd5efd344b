use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use bytes::Bytes;
use futures_util::future::join_all;
use h2::RecvStream;
use h2::server::SendResponse;
use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderName, HeaderValue, Request, Response};
use tokio::net::{TcpListener, TcpStream};

use super::*;

const STATUS: HeaderName = HeaderName::from_static("grpc-status");

fn plain(address: std::net::SocketAddr) -> Channel {
    let address = address.to_string().parse().unwrap();
    Channel::new(Endpoint { address, pin: None })
}

/// A node that answers as the method's name says, and the count of its connections.
async fn node() -> (Channel, Arc<AtomicUsize>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let channel = plain(listener.local_addr().unwrap());
    let connections = Arc::new(AtomicUsize::new(0));
    let counted = connections.clone();
    tokio::spawn(async move {
        while let Ok((socket, _)) = listener.accept().await {
            counted.fetch_add(1, Ordering::SeqCst);
            tokio::spawn(serve(socket));
        }
    });
    (channel, connections)
}

async fn serve(socket: TcpStream) {
    socket.set_nodelay(true).unwrap();
    let mut builder = h2::server::Builder::new();
    let handshake = builder.max_concurrent_streams(120).handshake(socket);
    let mut connection = handshake.await.unwrap();
    while let Some(Ok((request, respond))) = connection.accept().await {
        match request.uri().path() {
            "/hang-up" => return,
            path @ ("/go-away-and-hang-up" | "/abort") => {
                match path {
                    "/abort" => connection.abrupt_shutdown(h2::Reason::NO_ERROR),
                    _ => connection.graceful_shutdown(),
                }
                return drop(timeout(Duration::from_millis(100), connection.accept()).await);
            }
            "/go-away" => connection.graceful_shutdown(),
            _ => {}
        }
        tokio::spawn(answer(request, respond));
    }
}

async fn answer(request: Request<RecvStream>, mut respond: SendResponse<Bytes>) {
    let (head, mut stream) = request.into_parts();
    assert_eq!(head.headers[CONTENT_TYPE], "application/grpc");
    let mut echo = Vec::new();
    while let Some(Ok(chunk)) = stream.data().await {
        echo.extend_from_slice(&chunk);
        stream.flow_control().release_capacity(chunk.len()).unwrap();
    }
    let status = |code| Response::builder().header(STATUS, code);
    let head_only = match head.uri.path() {
        "/reset" => return respond.send_reset(h2::Reason::INTERNAL_ERROR),
        "/refused" => return respond.send_reset(h2::Reason::REFUSED_STREAM),
        "/silent" => return std::future::pending().await,
        "/unimplemented" => Some(status("12")),
        "/unavailable" => Some(status("14")),
        "/no-message" => Some(status("0")),
        "/404" => Some(Response::builder().status(404)),
        "/503" => Some(Response::builder().status(503)),
        _ => None,
    };
    if let Some(head) = head_only {
        respond.send_response(head.body(()).unwrap(), true).unwrap();
        return;
    }
    let (body, code) = match head.uri.path() {
        "/short" => (echo[..echo.len() - 1].to_vec(), "0"),
        "/compressed" => ([&[1], &echo[1..]].concat(), "0"),
        "/answered-yet-unimplemented" => (echo, "12"),
        "/failed" => (echo, "13"),
        _ => (echo, "0"),
    };
    let mut reply = respond.send_response(Response::new(()), false).unwrap();
    reply.send_data(body.into(), false).unwrap();
    let trailers = HeaderMap::from_iter([(STATUS, HeaderValue::from_static(code))]);
    reply.send_trailers(trailers).unwrap();
}

#[tokio::test]
async fn calls_of_any_size_share_one_connection() {
    let (channel, connections) = node().await;
    let mut messages: Vec<_> = (0..300).map(|size| vec![size as u8; size]).collect();
    // Together they are more than the connection's window.
    messages.extend((0..3).map(|byte| vec![byte; 2 << 20]));
    let replies = join_all(
        messages
            .iter()
            .map(|message| channel.call("/echo", message)),
    )
    .await;
    assert!(replies.into_iter().eq(messages.into_iter().map(Ok)));
    assert_eq!(connections.load(Ordering::SeqCst), 1);
}

#[tokio::test]
async fn a_bad_reply_leaves_it_open_whether_the_request_arrived() {
    let (channel, _) = node().await;
    for method in [
        "/reset",
        "/unavailable",
        "/no-message",
        "/503",
        "/short",
        "/compressed",
        "/failed",
        "/answered-yet-unimplemented",
        "/hang-up",
    ] {
        let reply = channel.call(method, b"pay").await;
        assert!(
            matches!(reply, Err(SendError::Unanswered(_))),
            "{method}: {reply:?}"
        );
        assert_eq!(channel.call("/echo", b"next").await.unwrap(), b"next");
    }
    let reply = channel.call("/echo", &vec![0; 5 << 20]).await;
    assert!(matches!(reply, Err(SendError::Unanswered(cause)) if cause.contains("too large")));
}

#[tokio::test]
async fn a_request_is_not_sent_if_nothing_listens_or_serves_it() {
    let (channel, _) = node().await;
    for method in ["/unimplemented", "/404"] {
        let reply = channel.call(method, b"pay").await;
        assert!(
            matches!(reply, Err(SendError::NotSent(cause)) if cause.contains("does not serve"))
        );
    }
    let unheard = tokio::net::TcpSocket::new_v4().unwrap();
    unheard.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let channel = plain(unheard.local_addr().unwrap());
    let reply = channel.call("/echo", b"pay").await;
    assert!(
        matches!(reply, Err(SendError::NotSent(cause)) if cause.contains("accepts no connection"))
    );
}

#[tokio::test]
async fn a_dial_outlasts_the_call_that_began_it() {
    let (channel, connections) = node().await;
    assert!(channel.call("/echo", b"gone").now_or_never().is_none());
    let first = channel.dial.lock().clone().unwrap();
    assert!(first.sender.clone().await.is_ok());
    assert_eq!(channel.call("/echo", b"next").await.unwrap(), b"next");
    assert_eq!(connections.load(Ordering::SeqCst), 1);
}

#[tokio::test]
async fn a_node_that_ends_the_connection_is_dialled_again() {
    let (channel, connections) = node().await;
    for round in 1..=3 {
        assert_eq!(channel.call("/go-away", b"last").await.unwrap(), b"last");
        assert_eq!(connections.load(Ordering::SeqCst), round);
    }
}

#[tokio::test]
async fn a_refused_stream_was_not_sent() {
    let (channel, _) = node().await;
    let reply = channel.call("/refused", b"pay").await;
    assert!(matches!(reply, Err(SendError::NotSent(_))), "{reply:?}");
}

#[tokio::test]
async fn a_silent_or_old_connection_is_not_used_again() {
    let (channel, connections) = node().await;
    channel.call("/echo", b"").await.unwrap();
    assert!(channel.call("/silent", b"pay").now_or_never().is_none());
    channel.call("/echo", b"").await.unwrap();
    assert_eq!(connections.load(Ordering::SeqCst), 2);

    tokio::time::pause();
    tokio::time::advance(MAX_AGE).await;
    tokio::time::resume();
    channel.call("/echo", b"").await.unwrap();
    assert_eq!(connections.load(Ordering::SeqCst), 3);
}

/// The node reads a request, says that it will handle none after it, and hangs up.
#[tokio::test]
async fn a_request_that_a_goaway_covers_may_have_arrived() {
    let (channel, connections) = node().await;
    for method in ["/go-away-and-hang-up", "/abort"] {
        let reply = channel.call(method, b"pay").await;
        assert!(matches!(reply, Err(SendError::Unanswered(_))), "{reply:?}");
    }
    assert_eq!(connections.load(Ordering::SeqCst), 2);
}
