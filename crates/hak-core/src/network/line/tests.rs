use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures_util::future::join_all;
use h2::RecvStream;
use h2::server::SendResponse;
use http::{HeaderMap, Response};
use tokio::net::{TcpListener, TcpStream};

use super::*;

/// A node that answers as the method's name says, and the count of its connections.
async fn node() -> (Line, Arc<AtomicUsize>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let line = Line::new(listener.local_addr().unwrap().to_string().parse().unwrap());
    let connections = Arc::new(AtomicUsize::new(0));
    let counted = connections.clone();
    tokio::spawn(async move {
        while let Ok((socket, _)) = listener.accept().await {
            counted.fetch_add(1, Ordering::SeqCst);
            tokio::spawn(serve(socket));
        }
    });
    (line, connections)
}

async fn serve(socket: TcpStream) {
    socket.set_nodelay(true).unwrap();
    let mut builder = h2::server::Builder::new();
    let handshake = builder.max_concurrent_streams(120).handshake(socket);
    let mut connection = handshake.await.unwrap();
    while let Some(Ok((request, respond))) = connection.accept().await {
        match request.uri().path() {
            "/hang-up" => return,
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
        "/short" => (echo[..echo.len() - 1].to_vec(), Some("0")),
        "/twice" => (echo.repeat(2), Some("0")),
        "/compressed" => ([&[1], &echo[1..]].concat(), Some("0")),
        "/no-status" => (echo, None),
        "/failed" => (echo, Some("13")),
        "/answered-yet-unimplemented" => (echo, Some("12")),
        _ => (echo, Some("0")),
    };
    let mut reply = respond.send_response(Response::new(()), false).unwrap();
    reply.send_data(body.into(), code.is_none()).unwrap();
    if let Some(code) = code {
        let trailers = HeaderMap::from_iter([(STATUS, HeaderValue::from_static(code))]);
        reply.send_trailers(trailers).unwrap();
    }
}

#[tokio::test]
async fn calls_of_any_size_share_one_connection() {
    let (line, connections) = node().await;
    let mut messages: Vec<_> = (0..300).map(|size| vec![size as u8; size]).collect();
    // Together they are more than the connection's window.
    messages.extend((0..3).map(|byte| vec![byte; 2 << 20]));
    let replies = join_all(messages.iter().map(|message| line.call("/echo", message))).await;
    assert!(replies.into_iter().eq(messages.into_iter().map(Ok)));
    assert_eq!(connections.load(Ordering::SeqCst), 1);
}

#[tokio::test]
async fn a_bad_reply_leaves_it_open_whether_the_request_arrived() {
    let (line, _) = node().await;
    for method in [
        "/reset",
        "/unavailable",
        "/no-message",
        "/503",
        "/short",
        "/twice",
        "/compressed",
        "/no-status",
        "/failed",
        "/answered-yet-unimplemented",
        "/hang-up",
    ] {
        let reply = line.call(method, b"pay").await;
        assert!(
            matches!(reply, Err(SendError::Unanswered(_))),
            "{method}: {reply:?}"
        );
        assert_eq!(line.call("/echo", b"next").await.unwrap(), b"next");
    }
    let reply = line.call("/echo", &vec![0; MAX_REPLY_BYTES as usize]).await;
    assert!(matches!(reply, Err(SendError::Unanswered(cause)) if cause.contains("too large")));
}

#[tokio::test]
async fn a_request_is_not_sent_if_nothing_listens_or_serves_it() {
    let (line, _) = node().await;
    for method in ["/unimplemented", "/404"] {
        let reply = line.call(method, b"pay").await;
        assert!(
            matches!(reply, Err(SendError::NotSent(cause)) if cause.contains("does not serve"))
        );
    }
    let unheard = tokio::net::TcpSocket::new_v4().unwrap();
    unheard.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let line = Line::new(unheard.local_addr().unwrap().to_string().parse().unwrap());
    let reply = line.call("/echo", b"pay").await;
    assert!(matches!(reply, Err(SendError::NotSent(cause)) if cause.contains("cannot connect")));
}

#[tokio::test]
async fn a_dial_outlasts_the_call_that_began_it() {
    let (line, connections) = node().await;
    assert!(line.call("/echo", b"gone").now_or_never().is_none());
    let first = line.dial.lock().clone().unwrap();
    assert!(first.await.is_some());
    assert_eq!(line.call("/echo", b"next").await.unwrap(), b"next");
    assert_eq!(connections.load(Ordering::SeqCst), 1);
}

#[tokio::test]
async fn a_node_that_ends_the_connection_is_dialled_again() {
    let (line, connections) = node().await;
    for round in 1..=3 {
        assert_eq!(line.call("/go-away", b"last").await.unwrap(), b"last");
        assert_eq!(connections.load(Ordering::SeqCst), round);
    }
}
