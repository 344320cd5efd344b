use std::io;
use std::path::PathBuf;

/// Why the sandbox could not be opened, served or controlled.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The ledger's folder or file cannot be used.
    #[error("cannot open the sandbox ledger at {}: {reason}", path.display())]
    Open {
        /// The folder or file.
        path: PathBuf,
        /// What the system or the database said.
        reason: String,
    },
    /// The ledger was written by a later release, and was left untouched.
    #[error("the sandbox ledger at {} has format {found}, newer than this release reads; upgrade, or use another folder", path.display())]
    NewerFormat {
        /// The ledger's file.
        path: PathBuf,
        /// Its format's version.
        found: i64,
    },
    /// Reading or writing the ledger failed, and nothing was changed.
    #[error("the sandbox ledger failed: {0}")]
    Storage(String),
    /// A port could not be listened on.
    #[error("cannot listen on {address}: {source}")]
    Listen {
        /// The host and port.
        address: String,
        /// What the system said.
        source: io::Error,
    },
    /// A node's TLS certificate could not be made.
    #[error("cannot make a certificate for a sandbox node: {0}")]
    Certificate(String),
    /// An argument is out of range or names nothing.
    #[error("{0}")]
    Invalid(String),
}

/// Why a gRPC call got no reply. A refusal by Hedera's rules is a reply, with its status inside.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CallError {
    /// The node is down or does not exist: nothing arrived.
    #[error("the node is down")]
    NodeDown,
    /// The connection broke after the request left. It may or may not have been accepted.
    #[error("the connection broke before the reply")]
    ReplyDropped,
    /// Hedera has no such method.
    #[error("no such gRPC method")]
    Unimplemented,
    /// A query that is not protobuf, or is of no known kind.
    #[error("the request is not a query")]
    Malformed,
    /// The ledger could not be read or written, and nothing was changed.
    #[error("{0}")]
    Internal(String),
}
