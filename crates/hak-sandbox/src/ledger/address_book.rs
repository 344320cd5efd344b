//! Where the nodes are listed.

use std::net::SocketAddr;

use super::ids::Num;

pub(crate) const ADDRESS_BOOK_FILES: [Num; 2] = [101, 102];

/// A gRPC port, and the node that it is listed as.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Endpoint {
    pub address: SocketAddr,
    pub node: Num,
}
