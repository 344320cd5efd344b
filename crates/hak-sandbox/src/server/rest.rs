//! HTTP/1.1 only, because clients read the reason phrase.

use std::convert::Infallible;

use bytes::Bytes;
use http::header::{
    ACCESS_CONTROL_ALLOW_HEADERS, ACCESS_CONTROL_ALLOW_ORIGIN, CONTENT_TYPE, HeaderValue, ORIGIN,
};
use http::{Method, Request, Response, StatusCode};
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;

use super::Site;
use crate::RestReply;
use crate::mirror::{MAX_BODY_BYTES, Refusal};
use crate::sandbox::rest_reply;

pub(super) async fn serve(site: Site, socket: TcpStream) -> hyper::Result<()> {
    let service = service_fn(move |request| respond(site.clone(), request));
    http1::Builder::new()
        .serve_connection(TokioIo::new(socket), service)
        .await
}

async fn respond(
    site: Site,
    request: Request<Incoming>,
) -> Result<Response<Full<Bytes>>, Infallible> {
    let reply = answer(site, request)
        .await
        .unwrap_or_else(|refusal| rest_reply(Err(refusal)));
    let mut response = Response::new(Full::from(reply.body));
    *response.status_mut() =
        StatusCode::from_u16(reply.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    let headers = response.headers_mut();
    headers.insert(
        CONTENT_TYPE,
        HeaderValue::from_static("application/json; charset=utf-8"),
    );
    headers.insert(ACCESS_CONTROL_ALLOW_ORIGIN, HeaderValue::from_static("*"));
    headers.insert(ACCESS_CONTROL_ALLOW_HEADERS, HeaderValue::from_static("*"));
    Ok(response)
}

async fn answer(site: Site, request: Request<Incoming>) -> Result<RestReply, Refusal> {
    let (head, body) = request.into_parts();
    // Any web page may read the mirror, as on Hedera, but none may change the ledger.
    let path = head.uri.path();
    let is_private = path.starts_with("/sandbox/") || path.starts_with("/x402/");
    if is_private && head.headers.contains_key(ORIGIN) {
        return Err(Refusal::new(
            403,
            "The admin routes and the facilitator cannot be called from a web page",
        ));
    }
    if head.method == Method::OPTIONS {
        return Ok(RestReply {
            status: 204,
            body: Vec::new(),
        });
    }
    let body = Limited::new(body, MAX_BODY_BYTES)
        .collect()
        .await
        .map_err(|_| Refusal::too_large())?
        .to_bytes();
    let work = move || {
        let target = head
            .uri
            .path_and_query()
            .map_or("/", |target| target.as_str());
        site.sandbox
            .rest_with(&site.endpoints, head.method.as_str(), target, &body)
    };
    tokio::task::spawn_blocking(work)
        .await
        .map_err(|error| Refusal::new(500, error.to_string()))
}
