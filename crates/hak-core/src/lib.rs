//! The lifecycle, Effects and Gate of Hedera Agent Kit for Rust.
//!
//! Policies judge the transaction that will be signed, and nothing reaches the key any other way.
//! Most programs depend on `hedera-agent-kit`, which re-exports all of this with the built-in
//! tools and policies.

mod amount;
mod contain;
mod context;
mod contracts;
mod effects;
mod forecast;
mod gate;
mod id;
mod journal;
mod keys;
mod names;
mod network;
mod own_key;
mod params;
mod plugin;
#[doc(hidden)]
pub mod remote;
mod result;
mod rules;
mod scratch;
#[doc(hidden)]
pub mod statement;
#[doc(hidden)]
pub mod text;
mod tool;
pub mod tool_names;
mod toolkit;
mod wire;
pub mod x402;

pub use async_trait::async_trait;
/// Hedera's protobuf messages. A `TransactionBody` and its `Data` are [`IntoPlan`].
pub use hak_proto::services as proto;
use hak_types::clock;
pub use hak_types::{Clock, Error, Result, codes, store};
pub use {jiff, schemars, serde_json};

pub use crate::amount::{Amount, HBAR_DECIMALS};
pub use crate::context::{AgentMode, Context};
pub use crate::contracts::{Argument, ContractDescription, FunctionCall};
#[doc(hidden)]
pub use crate::contracts::{Contracts, Declaration, Exact, Route, Router, RouterKind, Slippage};
pub use crate::effects::*;
#[doc(hidden)]
pub use crate::forecast::{Blamed, Obstacle};
pub use crate::gate::{
    Cleared, Gate, Handled, Housekeeping, StampedTransaction, StrategyResult, TransactionStrategy,
};
pub use crate::id::{Address, EntityId, TransactionId};
pub use crate::journal::contract_pause::ContractPause;
pub use crate::journal::pause::Pause;
#[doc(hidden)]
pub use crate::journal::sealed::{Adoption, Missing, SealedStore, Secret};
pub use crate::keys::{KeyParam, PrivateKey, PublicKey, Signer};
#[doc(hidden)]
pub use crate::names::Named;
pub use crate::names::Names;
pub use crate::network::{
    ExchangeRate, Mirror, MirrorClient, MirrorReply, Network, SendError, Transport, http_client,
};
pub use crate::params::Dialect;
#[doc(hidden)]
pub use crate::params::ListedPayee;
pub use crate::params::scheduling::parse_time;
pub use crate::plugin::Plugin;
#[doc(hidden)]
pub use crate::remote::protocol::Claim;
pub use crate::result::{
    Output, OutputParser, ParsedOutput, ScheduleStatus, Status, ToolResult, remove_repeats,
    transaction_tool_output_parser, untyped_query_output_parser,
};
pub use crate::rules::{
    Action, CoreAction, Finished, Hook, Policy, PostCoreAction, PostParamsNormalization,
    PostSecondaryAction, PreToolExecution, Quota, Reason, RuleInfo, ToolKind, Verdict,
};
pub use crate::scratch::Scratch;
pub use crate::tool::{AnyTool, StepOutcome, Tool, ToolSpec};
pub use crate::toolkit::{
    Approval, ApprovalState, Budget, Call, CallRecord, CallStep, Decision, Guard, Quorum,
    RecipientBudget, ToolInfo, Toolkit, ToolkitBuilder,
};
#[doc(hidden)]
pub use crate::toolkit::{
    Claims, Notice, Outbox, PROGRAM, Sessions, claimed_tool, x402_fetch_tool,
};
#[cfg(feature = "hiero-sdk")]
pub use crate::wire::sdk;
pub use crate::wire::{AnyKey, IntoPlan, Plan, Receipt};
