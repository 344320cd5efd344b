//! Which nodes there are, and where they are listed.

use std::net::SocketAddr;

use super::ids::Num;

pub(crate) const ADDRESS_BOOK_FILES: [Num; 2] = [101, 102];

/// The nodes that a network starts with.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Roster {
    Local,
    Mainnet,
}

impl Roster {
    pub(crate) fn accounts(self) -> &'static [Num] {
        match self {
            Self::Local => &[3, 4, 5, 6],
            Self::Mainnet => &[
                3, 4, 7, 8, 9, 10, 12, 13, 14, 15, 18, 20, 21, 22, 23, 24, 25, 28, 29, 33, 34, 35,
                36, 37, 38, 39, 40, 41, 42,
            ],
        }
    }
}

/// Node 0 has account 0.0.3, and no id is given out twice.
pub(crate) fn node_id(account: Num) -> i64 {
    account - 3
}

/// The SHA-384 of a node's TLS certificate, as PEM text.
pub(crate) type CertificateHash = [u8; 48];

/// A gRPC port, and the node that it is listed as.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Endpoint {
    pub address: SocketAddr,
    pub node: Num,
    /// `None` where the port has no TLS.
    pub certificate_hash: Option<CertificateHash>,
}
