use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// What a [`Sandbox`](crate::Sandbox) and its clones have seen since it was made or opened. Other
/// processes on the same ledger count for themselves.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Stats {
    /// REST requests to the mirror node, however they were answered. Admin routes are left out.
    pub mirror_requests: u64,
    /// Those of them that were answered 429.
    pub mirror_throttled: u64,
    /// Transactions and queries that were answered `BUSY`.
    pub busy: u64,
    /// Connections to a node's port that completed a TLS handshake.
    pub tls_connections: u64,
    /// Connections to a node's port without TLS.
    pub plaintext_connections: u64,
    /// TLS handshakes that were begun with a wrong certificate.
    pub wrong_certificates: u64,
    /// The transactions sent to each node, by its account number, whatever became of them.
    pub transactions: BTreeMap<u64, u64>,
    /// Those of them whose sender had accepted a wrong certificate.
    pub transactions_over_wrong_certificate: u64,
}
