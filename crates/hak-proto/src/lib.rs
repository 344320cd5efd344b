//! The messages of Hedera's protocol. They are generated ahead of time, so that nothing needs
//! `protoc`; `.ci/checks/protocol` keeps them equal to those of `hiero-sdk-proto` 0.22.

#![allow(
    missing_docs,
    deprecated,
    clippy::doc_markdown,
    clippy::large_enum_variant,
    reason = "generated code"
)]

/// What consensus nodes take and give.
pub mod services {
    include!("generated/services.rs");
}

/// What a mirror node's gRPC streams take and give.
pub mod mirror {
    include!("generated/mirror.rs");
}

/// The form in which SDKs save transactions.
pub mod sdk {
    include!("generated/sdk.rs");
}
