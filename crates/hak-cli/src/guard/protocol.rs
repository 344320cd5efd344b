//! What a person asks of the guard, and how they prove who they are.
//!
//! No passphrase is sent. The guard gives a one-time challenge and salts; the order travels encrypted
//! under what the passphrase stretches to, and so does the reply. A program that stands between
//! learns neither, and can change neither.

use hedera_agent_kit::jiff::Timestamp;
use hedera_agent_kit::{ContractPause, Decision, EntityId, Missing, Pause, RuleInfo};
use serde::{Deserialize, Serialize};

use crate::seal::applied::Applied;
use crate::seal::cipher::{Credential, Salt};

pub(crate) const STATUS_PATH: &str = "/v1/status";
pub(super) const CHALLENGE_PATH: &str = "/v1/challenge";
pub(super) const ORDER_PATH: &str = "/v1/order";

#[derive(Serialize, Deserialize)]
pub(super) struct Challenge {
    pub(super) nonce: String,
    /// The named approver's, if there is one, and the owner's.
    pub(super) salts: Vec<Salt>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct SealedOrder {
    pub(super) nonce: String,
    pub(super) by: String,
    /// The same order under the key from each salt.
    pub(super) copies: Vec<String>,
}

pub(super) fn order_purpose(nonce: &str, by: &str) -> String {
    format!("order {nonce} {by}")
}

pub(super) fn reply_purpose(nonce: &str) -> String {
    format!("reply {nonce}")
}

/// All but `Decide` are the owner's alone.
#[derive(Serialize, Deserialize)]
pub(crate) enum Order {
    /// Gives the [`Applied`] in force.
    Show,
    /// Gives warnings. It is refused unless `from` is still what is in force.
    Apply {
        from: Applied,
        to: Applied,
    },
    AddApprover(String, Credential),
    RemoveApprover(String),
    /// Gives [`Resumed`].
    Resume {
        as_shown: bool,
        without_mirror: bool,
    },
    /// Gives the pauses of that contract that have ended.
    ResumeContract(EntityId),
    /// Gives [`Decided`].
    Decide(String, Decision),
    /// Gives the call's record.
    Abandon(String),
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Resumed {
    /// The pause that has ended.
    pub(crate) lifted: Option<Pause>,
    pub(crate) missing: Vec<Missing>,
    pub(crate) waits_for_mirror: bool,
    /// What it has not lifted.
    pub(crate) paused_contracts: Vec<ContractPause>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Decided {
    pub(crate) approval: hedera_agent_kit::Approval,
    pub(crate) result: Option<hedera_agent_kit::remote::WireResult>,
}

/// What any client may know.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Status {
    pub(crate) url: String,
    pub(crate) console: String,
    pub(crate) network: String,
    pub(crate) account: String,
    pub(crate) applied_at: Timestamp,
    /// Whether `hak.toml` is no longer what is in force.
    pub(crate) differs: bool,
    pub(crate) policies: Vec<RuleInfo>,
    /// Each named agent, with its further policies.
    pub(crate) agents: Vec<(String, Vec<RuleInfo>)>,
    pub(crate) approvers: Vec<String>,
    pub(crate) paused: Option<Pause>,
    pub(crate) paused_contracts: Vec<ContractPause>,
    pub(crate) waits_for_mirror: bool,
    pub(crate) warnings: Vec<String>,
}
