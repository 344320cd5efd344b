//! gRPC with the messages left as bytes, since a node judges even what it cannot decode.
#![allow(
    clippy::result_large_err,
    reason = "tonic's status is what a call must yield"
)]

use std::convert::Infallible;

use bytes::{Buf, BufMut, Bytes};
use futures_util::future::BoxFuture;
use futures_util::stream::{self, BoxStream};
use futures_util::{FutureExt, StreamExt};
use hyper::server::conn::http2;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio::net::TcpStream;
use tonic::Status;
use tonic::codec::{BufferSettings, Codec, DecodeBuf, Decoder, EncodeBuf, Encoder};
use tonic::server::{Grpc, ServerStreamingService};

use super::{Site, streams};
use crate::CallError;
use crate::ledger::ids::Num;
use crate::node::{self, Door};

/// Far above a transaction's limit, so that an oversized one still gets Hedera's status.
const MAX_MESSAGE_BYTES: usize = 4 << 20;

/// On the wire, a unary reply is a stream of one.
pub(super) type Replies = BoxStream<'static, Result<Vec<u8>, Status>>;

pub(super) async fn serve(site: Site, node: Num, socket: TcpStream) -> hyper::Result<()> {
    let service = service_fn(move |request: http::Request<_>| {
        let call = Call {
            site: site.clone(),
            node,
            path: request.uri().path().to_owned(),
        };
        async move {
            let mut grpc = Grpc::new(Raw).max_decoding_message_size(MAX_MESSAGE_BYTES);
            Ok::<_, Infallible>(grpc.server_streaming(call, request).await)
        }
    });
    http2::Builder::new(TokioExecutor::new())
        .serve_connection(TokioIo::new(socket), service)
        .await
}

#[derive(Clone)]
struct Call {
    site: Site,
    node: Num,
    path: String,
}

impl Call {
    async fn replies(self, request: Bytes) -> Result<Replies, Status> {
        if let Some(method) = self.path.strip_prefix("/com.hedera.mirror.api.proto.") {
            return streams::open(self.site, method, &request).await;
        }
        // Changing threads costs more than a transfer in memory does.
        let may_be_slow =
            self.site.sandbox.is_on_disk || self.path.contains("SmartContractService");
        let work = move || {
            node::call(
                &self.site.sandbox,
                Door::Port(self.node),
                &self.path,
                &request,
            )
        };
        let reply = match may_be_slow {
            true => tokio::task::spawn_blocking(work)
                .await
                .map_err(|error| Status::internal(error.to_string()))?,
            false => work(),
        };
        Ok(stream::iter([Ok(reply.map_err(status)?)]).boxed())
    }
}

fn status(error: CallError) -> Status {
    let code = match error {
        CallError::NodeDown | CallError::ReplyDropped => tonic::Code::Unavailable,
        CallError::Unimplemented => tonic::Code::Unimplemented,
        CallError::Malformed => tonic::Code::InvalidArgument,
        CallError::Internal(_) => tonic::Code::Internal,
    };
    Status::new(code, error.to_string())
}

impl ServerStreamingService<Bytes> for Call {
    type Response = Vec<u8>;
    type ResponseStream = Replies;
    type Future = BoxFuture<'static, Result<tonic::Response<Replies>, Status>>;

    fn call(&mut self, request: tonic::Request<Bytes>) -> Self::Future {
        self.clone()
            .replies(request.into_inner())
            .map(|replies| replies.map(tonic::Response::new))
            .boxed()
    }
}

struct Raw;

impl Codec for Raw {
    type Encode = Vec<u8>;
    type Decode = Bytes;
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

    fn encode(&mut self, message: Vec<u8>, out: &mut EncodeBuf) -> Result<(), Status> {
        out.put_slice(&message);
        Ok(())
    }

    fn buffer_settings(&self) -> BufferSettings {
        buffers()
    }
}

impl Decoder for Raw {
    type Item = Bytes;
    type Error = Status;

    fn decode(&mut self, message: &mut DecodeBuf) -> Result<Option<Bytes>, Status> {
        Ok(Some(message.copy_to_bytes(message.remaining())))
    }

    fn buffer_settings(&self) -> BufferSettings {
        buffers()
    }
}

/// Room for a usual message. Each call gets buffers of its own, and tonic's are 8 KiB.
fn buffers() -> BufferSettings {
    BufferSettings::new(512, 32 << 10)
}
