//! gRPC with the messages left as bytes, since a node judges even what it cannot decode.
#![allow(
    clippy::result_large_err,
    reason = "tonic's status is what a call must yield"
)]

use std::sync::{Arc, OnceLock};

use bytes::{Buf, BufMut, Bytes};
use futures_util::future::BoxFuture;
use futures_util::stream::{self, BoxStream};
use futures_util::{FutureExt, StreamExt};
use hyper::body::Incoming;
use tonic::Status;
use tonic::body::BoxBody;
use tonic::codec::{BufferSettings, Codec, DecodeBuf, Decoder, EncodeBuf, Encoder};
use tonic::server::{Grpc, ServerStreamingService};

use super::{Site, streams};
use crate::CallError;
use crate::ledger::ids::Num;
use crate::node::{self, Door, Failure, Link};

/// Far above a transaction's limit, so that an oversized one still gets Hedera's status.
const MAX_MESSAGE_BYTES: usize = 4 << 20;

/// On the wire, a unary reply is a stream of one.
pub(super) type Replies = BoxStream<'static, Result<Vec<u8>, Status>>;

/// What happens to a request in place of a response.
#[derive(Clone, Copy)]
pub(super) enum Unanswered {
    Refused,
    Silence,
}

pub(super) async fn respond(
    site: Site,
    node: Num,
    link: Arc<Link>,
    request: http::Request<Incoming>,
) -> Result<http::Response<BoxBody>, Unanswered> {
    let unanswered = Arc::new(OnceLock::new());
    let call = Call {
        site,
        node,
        link,
        path: request.uri().path().to_owned(),
        unanswered: unanswered.clone(),
    };
    let mut grpc = Grpc::new(Raw).max_decoding_message_size(MAX_MESSAGE_BYTES);
    let response = grpc.server_streaming(call, request).await;
    unanswered.get().copied().map_or(Ok(response), Err)
}

#[derive(Clone)]
struct Call {
    site: Site,
    node: Num,
    link: Arc<Link>,
    path: String,
    /// Tonic turns every error into a response, so these go round it.
    unanswered: Arc<OnceLock<Unanswered>>,
}

impl Call {
    async fn replies(self, request: Bytes) -> Result<Replies, Status> {
        if let Some(method) = self.path.strip_prefix(streams::PATH_PREFIX) {
            return streams::open(self.site, method, &request).await;
        }
        // Changing threads costs more than a transfer in memory does.
        let may_be_slow =
            self.site.sandbox.is_on_disk || self.path.contains("SmartContractService");
        let work = move || {
            let door = Door {
                node: self.node,
                link: Some(&self.link),
            };
            node::call(&self.site.sandbox, door, &self.path, &request)
                .map_err(|failure| self.fail(failure))
        };
        let reply = match may_be_slow {
            true => tokio::task::spawn_blocking(work)
                .await
                .map_err(|error| Status::internal(error.to_string()))?,
            false => work(),
        };
        Ok(stream::iter([Ok(reply?)]).boxed())
    }

    fn fail(&self, failure: Failure) -> Status {
        let unanswered = match failure {
            Failure::Call(error) => return status(error),
            Failure::StreamRefused => Unanswered::Refused,
            Failure::Silence => Unanswered::Silence,
        };
        self.unanswered.get_or_init(|| unanswered);
        status(CallError::NodeDown)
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
