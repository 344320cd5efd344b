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
use crate::ledger::address_book::ADDRESS_BOOK_FILES;
use crate::ledger::address_book::Endpoint;
use crate::ledger::ids::{EntityId, id};
use crate::mirror::address_book;
use crate::pb;

pub(super) async fn open(site: Site, method: &str, request: &[u8]) -> Result<Replies, Status> {
    match method {
        "ConsensusService/subscribeTopic" => {
            subscription::open(site.sandbox, &decode(request)?).await
        }
        "NetworkService/getNodes" => nodes(&site, decode(request)?),
        _ => Err(Status::unimplemented("no such gRPC method")),
    }
}

fn decode<M: Message + Default>(request: &[u8]) -> Result<M, Status> {
    M::decode(request).map_err(|error| Status::invalid_argument(error.to_string()))
}

fn nodes(site: &Site, query: AddressBookQuery) -> Result<Replies, Status> {
    let file = query
        .file_id
        .num()
        .ok_or_else(|| Status::invalid_argument("fileId: must not be null"))?;
    if !ADDRESS_BOOK_FILES.contains(&file) {
        return Err(Status::invalid_argument("Not a valid address book file"));
    }
    let limit = usize::try_from(query.limit)
        .map_err(|_| Status::invalid_argument("limit: must not be negative"))?;
    let nodes =
        address_book(&site.endpoints).map(|(node_id, account, endpoints)| pb::NodeAddress {
            node_id,
            node_account_id: id(account),
            service_endpoint: endpoints.iter().map(service_endpoint).collect(),
            description: format!("Sandbox node {node_id}"),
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
