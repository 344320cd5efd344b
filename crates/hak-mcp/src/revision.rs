//! What differs from revision 2026-07-28 on, when a client no longer begins with `initialize`.

use axum::http::HeaderMap;
use rmcp::RoleServer;
use rmcp::model::{ErrorCode, ProtocolVersion};
use rmcp::service::RequestContext;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Revision {
    Initialized,
    Stateless,
}

impl Revision {
    pub(crate) fn of(context: &RequestContext<RoleServer>) -> Self {
        Self::named(context.protocol_version().as_ref().map(|it| it.as_str()))
    }

    pub(crate) fn of_headers(headers: &HeaderMap) -> Self {
        let version = headers.get("mcp-protocol-version");
        Self::named(version.and_then(|it| it.to_str().ok()))
    }

    fn named(version: Option<&str>) -> Self {
        match version >= Some(ProtocolVersion::V_2026_07_28.as_str()) {
            true => Self::Stateless,
            false => Self::Initialized,
        }
    }

    /// The error for a call past the limit. JSON-RPC leaves a range of codes to servers, which
    /// 2026-07-28 closes.
    pub(crate) fn overloaded(self) -> ErrorCode {
        match self {
            Self::Initialized => ErrorCode(-32005),
            Self::Stateless => ErrorCode(429),
        }
    }
}
