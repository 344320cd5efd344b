//! The mirror node's gRPC streams.
#![allow(
    clippy::result_large_err,
    reason = "tonic's status is what a stream must yield"
)]

use std::net::IpAddr;

use futures_util::{StreamExt, stream};
use hak_proto::mirror::AddressBookQuery;
use prost::Message;
use tonic::Status;

use super::grpc::Replies;
use super::{Site, subscription};
use crate::controls::Sessions;
use crate::ledger::address_book::{ADDRESS_BOOK_FILES, Endpoint};
use crate::ledger::ids::{EntityId, id};
use crate::mirror::address_book;
use crate::pb;

pub(super) const PATH_PREFIX: &str = "/com.hedera.mirror.api.proto.";

pub(super) async fn open(site: Site, method: &str, request: &[u8]) -> Result<Replies, Status> {
    match method {
        "ConsensusService/subscribeTopic" => {
            subscription::open(site.sandbox, &decode(request)?).await
        }
        "NetworkService/getNodes" => nodes(site, decode(request)?).await,
        _ => Err(Status::unimplemented("no such gRPC method")),
    }
}

fn decode<M: Message + Default>(request: &[u8]) -> Result<M, Status> {
    M::decode(request).map_err(|error| Status::invalid_argument(error.to_string()))
}

async fn nodes(site: Site, query: AddressBookQuery) -> Result<Replies, Status> {
    let file = query
        .file_id
        .num()
        .ok_or_else(|| Status::invalid_argument("fileId: must not be null"))?;
    if !ADDRESS_BOOK_FILES.contains(&file) {
        return Err(Status::invalid_argument("Not a valid address book file"));
    }
    let limit = usize::try_from(query.limit)
        .map_err(|_| Status::invalid_argument("limit: must not be negative"))?;
    let read = move || {
        site.sandbox
            .session(|session| address_book(session.state, &site.endpoints))
    };
    let listed = tokio::task::spawn_blocking(read)
        .await
        .map_err(|error| Status::internal(error.to_string()))?
        .map_err(|error| Status::internal(error.to_string()))?;
    let nodes = listed.into_iter().map(|node| pb::NodeAddress {
        node_id: node.id,
        node_account_id: id(node.account),
        // Hedera publishes the hash's hex digits here, and not its bytes.
        node_cert_hash: node
            .certificate_hash()
            .map(hex::encode)
            .unwrap_or_default()
            .into_bytes(),
        service_endpoint: node.ports.iter().map(service_endpoint).collect(),
        description: format!("Sandbox node {}", node.id),
        ..Default::default()
    });
    let nodes: Vec<_> = nodes
        .take(if limit == 0 { usize::MAX } else { limit })
        .map(|node| Ok(node.encode_to_vec()))
        .collect();
    Ok(stream::iter(nodes).boxed())
}

fn service_endpoint(endpoint: &Endpoint) -> pb::ServiceEndpoint {
    let port = endpoint.address.port().into();
    match endpoint.address.ip() {
        IpAddr::V4(ip) => pb::ServiceEndpoint {
            ip_address_v4: ip.octets().to_vec(),
            port,
            ..Default::default()
        },
        IpAddr::V6(ip) => pb::ServiceEndpoint {
            domain_name: format!("[{ip}]"),
            port,
            ..Default::default()
        },
    }
}
