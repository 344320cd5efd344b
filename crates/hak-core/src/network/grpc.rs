//! gRPC to consensus nodes, carrying bytes that are already encoded.

use std::collections::HashMap;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use bytes::{Buf, BufMut};
use http::uri::PathAndQuery;
use tonic::codec::{BufferSettings, Codec, DecodeBuf, Decoder, EncodeBuf, Encoder};
use tonic::transport::{Channel, Endpoint};
use tonic::{Code, Status};

use super::{SendError, Transport};
use crate::text::quote;
use crate::{EntityId, Error, Result};

/// Shorter than the Gate's wait for a reply, so that a host that never answers is known not to
/// have been sent anything.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
const TLS_PORT: u16 = 50212;

pub(super) struct Grpc(HashMap<EntityId, Node>);

#[derive(Default)]
struct Node {
    addresses: Vec<(Endpoint, OnceLock<Channel>)>,
    failures: AtomicUsize,
}

impl Grpc {
    pub(super) fn new(addresses: Vec<(String, EntityId)>) -> Result<Self> {
        let mut nodes = HashMap::<_, Node>::new();
        for (address, id) in addresses {
            nodes
                .entry(id)
                .or_default()
                .addresses
                .push((endpoint(address.trim())?, OnceLock::new()));
        }
        Ok(Self(nodes))
    }
}

fn endpoint(address: &str) -> Result<Endpoint> {
    let endpoint =
        Endpoint::from_shared(format!("http://{}", address.trim_start_matches("http://"))).ok();
    match endpoint
        .as_ref()
        .and_then(|endpoint| endpoint.uri().port_u16())
        .zip(endpoint)
    {
        Some((TLS_PORT, _)) => Err(Error::config(format!(
            "{address} is a node's TLS port; use its plaintext port, 50211"
        ))),
        Some((_, endpoint)) => Ok(endpoint.connect_timeout(CONNECT_TIMEOUT).tcp_nodelay(true)),
        None => Err(Error::config(format!(
            "{} is not a node address; write it as host:port",
            quote(address)
        ))),
    }
}

#[async_trait]
impl Transport for Grpc {
    async fn call(
        &self,
        node: EntityId,
        method: &'static str,
        request: Vec<u8>,
    ) -> Result<Vec<u8>, SendError> {
        let unknown = || SendError::NotSent(format!("node {node} has no address"));
        let node = self.0.get(&node).ok_or_else(unknown)?;
        // Counted as a failure until it answers, so that a call dropped for taking too long also
        // moves the node to its next address.
        let failures = node.failures.load(Ordering::Relaxed);
        let attempt = Attempt { node, failures };
        let (endpoint, channel) = node
            .addresses
            .get(failures % node.addresses.len())
            .ok_or_else(unknown)?;
        let address = || {
            endpoint
                .uri()
                .authority()
                .map(ToString::to_string)
                .unwrap_or_default()
        };

        let mut client =
            tonic::client::Grpc::new(channel.get_or_init(|| endpoint.connect_lazy()).clone());
        client
            .ready()
            .await
            .map_err(|error| SendError::NotSent(format!("{}: {error}", address())))?;
        match client
            .unary(
                tonic::Request::new(request),
                PathAndQuery::from_static(method),
                RawBytes,
            )
            .await
        {
            Ok(reply) => {
                std::mem::forget(attempt);
                Ok(reply.into_inner())
            }
            Err(status) if never_connected(&status) => Err(SendError::NotSent(format!(
                "cannot connect to {}",
                address()
            ))),
            Err(status) if status.code() == Code::Unimplemented => Err(SendError::NotSent(
                format!("{} does not serve {method}", address()),
            )),
            Err(status) => Err(SendError::Unanswered(format!(
                "{}: {:?}",
                address(),
                status.code()
            ))),
        }
    }
}

struct Attempt<'a> {
    node: &'a Node,
    failures: usize,
}

impl Drop for Attempt<'_> {
    fn drop(&mut self) {
        self.node
            .failures
            .store(self.failures.wrapping_add(1), Ordering::Relaxed);
    }
}

fn never_connected(status: &Status) -> bool {
    let first: &dyn std::error::Error = status;
    std::iter::successors(first.source(), |error| error.source())
        .any(|error| error.is::<tonic::ConnectError>())
}

struct RawBytes;

impl Codec for RawBytes {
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

impl Encoder for RawBytes {
    type Item = Vec<u8>;
    type Error = Status;

    fn encode(&mut self, item: Vec<u8>, buffer: &mut EncodeBuf<'_>) -> Result<(), Status> {
        buffer.put_slice(&item);
        Ok(())
    }

    fn buffer_settings(&self) -> BufferSettings {
        buffers()
    }
}

impl Decoder for RawBytes {
    type Item = Vec<u8>;
    type Error = Status;

    fn decode(&mut self, buffer: &mut DecodeBuf<'_>) -> Result<Option<Vec<u8>>, Status> {
        Ok(Some(buffer.copy_to_bytes(buffer.remaining()).into()))
    }

    fn buffer_settings(&self) -> BufferSettings {
        buffers()
    }
}

/// Room for a usual message. Each call gets buffers of its own, and tonic's are 8 KiB.
fn buffers() -> BufferSettings {
    BufferSettings::new(512, 32 << 10)
}
