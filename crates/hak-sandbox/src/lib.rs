//! A local Hedera network that starts in milliseconds: consensus nodes and a mirror node over one
//! ledger, in this process or behind ports that unmodified SDKs accept.
//!
//! ```
//! let sandbox = hak_sandbox::Sandbox::ephemeral();
//! let operator = &sandbox.accounts()[0];
//! let reply = sandbox.rest("GET", &format!("/api/v1/accounts/{}", operator.account_id), &[]);
//! assert_eq!(reply.status, 200);
//! ```

mod admin;
mod controls;
mod error;
mod evm;
mod facilitator;
mod genesis;
mod handling;
mod key_pair;
mod ledger;
mod mirror;
mod node;
mod pricing;
mod sandbox;
mod server;
mod services;
mod steering;
mod store;

pub use controls::{Fault, SnapshotId, Stats};
pub use error::{CallError, Error};
pub use key_pair::GenesisAccount;
pub use sandbox::{RestReply, Sandbox};
pub use server::{ServeOptions, Server};

use hak_proto::services as pb;
