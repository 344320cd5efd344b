use serde::{Deserialize, Serialize};

/// A failure to stage. It strikes the next `count` requests that it applies to; `u32::MAX` lasts
/// until [`Sandbox::clear_faults`](crate::Sandbox::clear_faults).
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub enum Fault {
    /// A transaction is refused with `BUSY`.
    Busy {
        /// How many transactions.
        count: u32,
    },
    /// A transaction is accepted and executed, and the connection breaks before the reply.
    DropReply {
        /// How many accepted transactions.
        count: u32,
    },
    /// A transaction is lost on the way. To its sender this looks like [`Fault::DropReply`].
    DropRequest {
        /// How many transactions.
        count: u32,
    },
    /// A receipt or record query is answered `BUSY`.
    ReceiptsUnavailable {
        /// How many queries.
        count: u32,
    },
    /// A node cannot be reached.
    NodeDown {
        /// The node's account number, or `None` for every node.
        node: Option<u64>,
        /// How many transactions and queries.
        count: u32,
    },
    /// An accepted transaction is delivered twice, as by a proxy that retries. It is executed once,
    /// and its sender gets the second answer, `DUPLICATE_TRANSACTION`.
    RepeatRequest {
        /// How many accepted transactions.
        count: u32,
    },
    /// A request to a node's port is reset with HTTP/2's `REFUSED_STREAM`, and not handled.
    RefuseStream {
        /// How many transactions and queries.
        count: u32,
    },
    /// The connection that carries the next request to a node's port stays open, but handles and
    /// answers nothing ever again. Other connections work.
    SilentConnection {
        /// How many connections.
        count: u32,
    },
    /// A TLS handshake is served with a certificate other than the published one.
    WrongCertificate {
        /// The node's account number, or `None` for every node.
        node: Option<u64>,
        /// How many handshakes.
        count: u32,
    },
    /// The mirror node answers 429.
    MirrorThrottled {
        /// How many REST requests.
        count: u32,
    },
    /// The mirror node answers 503.
    MirrorDown {
        /// How many REST requests.
        count: u32,
    },
}

impl Fault {
    pub(super) fn count(&mut self) -> &mut u32 {
        let (Self::Busy { count }
        | Self::DropReply { count }
        | Self::DropRequest { count }
        | Self::ReceiptsUnavailable { count }
        | Self::NodeDown { count, .. }
        | Self::RepeatRequest { count }
        | Self::RefuseStream { count }
        | Self::SilentConnection { count }
        | Self::WrongCertificate { count, .. }
        | Self::MirrorThrottled { count }
        | Self::MirrorDown { count }) = self;
        count
    }
}
