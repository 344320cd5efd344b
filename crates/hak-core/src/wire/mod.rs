//! Everything that touches transaction bytes. It works on the protobuf types, because the SDK's
//! own `to_bytes` and `from_bytes` can sign, cut or misreport a transaction.

mod any_key;
pub(crate) mod convert;
pub(crate) mod envelope;
pub(crate) mod kinds;
mod limits;
pub(crate) mod plain_transfer;
mod plan;
mod receipt;
pub(crate) mod schedule;
#[cfg(feature = "hiero-sdk")]
pub mod sdk;
pub(crate) mod split;
mod whole;

pub(crate) use hak_proto::services as pb;
pub(crate) use pb::TransactionBody as Body;
pub(crate) use pb::transaction_body::Data;

pub use self::any_key::AnyKey;
pub use self::plan::{IntoPlan, Plan};
pub use self::receipt::Receipt;
pub(crate) use self::receipt::{Child, RefusedStep};
pub(crate) use self::receipt::{is_status_name, status_name};
pub(crate) use self::whole::decode_whole;
