//! Reaching a guard from another process: where it is, what it may be asked, and the client.

mod address;
mod client;
pub(crate) mod protocol;
mod store;

pub use self::address::GuardAddress;
pub use self::client::GuardClient;
pub use self::protocol::{AGENT_PATH, Envelope, Failure, WireResult};
pub(crate) use self::store::RemoteStore;
