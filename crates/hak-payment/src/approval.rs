//! A payment's approval: what was put before whom, and who has agreed.

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::json::{Json, is_default};

/// The name under which the holder of the key's passphrase approves.
pub const OWNER: &str = "owner";

/// Where a payment's approval stands.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Approval {
    /// No policy has asked.
    #[default]
    None,
    /// Nobody has decided.
    Waiting(Arc<ApprovalRequest>),
    /// Approved, and not yet carried out.
    Granted(Arc<ApprovalRequest>),
    /// Approved and carried out, or refused when it was judged again.
    Used(Arc<ApprovalRequest>),
    /// Denied.
    Denied(Arc<ApprovalRequest>),
    /// Its time ran out, or the call was abandoned, before it was used.
    Expired(Arc<ApprovalRequest>),
}

impl Approval {
    /// What was put before the human.
    pub fn request(&self) -> Option<&Arc<ApprovalRequest>> {
        match self {
            Self::None => None,
            Self::Waiting(request)
            | Self::Granted(request)
            | Self::Used(request)
            | Self::Denied(request)
            | Self::Expired(request) => Some(request),
        }
    }

    /// Whether it is waiting, granted or denied, and so decides what becomes of the call.
    pub fn is_open(&self) -> bool {
        matches!(self, Self::Waiting(_) | Self::Granted(_) | Self::Denied(_))
    }

    /// The request, if a human has approved it and it has not expired.
    pub fn in_force(&self, now: Timestamp) -> Option<&Arc<ApprovalRequest>> {
        match self {
            Self::Granted(request) | Self::Used(request) if now < request.expires_at => {
                Some(request)
            }
            _ => None,
        }
    }
}

/// A request for a human's decision, with all that the decision is bound to.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ApprovalRequest {
    /// The `approvalId`.
    pub id: String,
    /// Which of the call's requests this is, from 1.
    pub number: u32,
    /// Which policies asked.
    pub reasons: Vec<ApprovalReason>,
    /// The Effects that the human is shown.
    pub effects: Json,
    /// When it lapses, decided or not, by the store's clock.
    pub expires_at: Timestamp,
    /// Digests of the asking toolkit's policies, signer and mode.
    pub toolkit: String,
    /// Who has approved it so far, in lower case.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub votes: Vec<String>,
}

/// Why one policy asked.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ApprovalReason {
    /// The policy's name.
    pub policy: String,
    /// Its description. The message may change between two judgements; this may not.
    pub rule: String,
    /// What it said.
    pub message: String,
    /// Whose approval it needs.
    #[serde(default, skip_serializing_if = "is_default")]
    pub approvers: Approvers,
}

/// The people who may satisfy one ask, and how many of them must.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Approvers {
    /// In lower case. With none, anyone may.
    pub names: Vec<String>,
    /// How many different people.
    pub quorum: u32,
}

impl Default for Approvers {
    fn default() -> Self {
        Self {
            names: Vec::new(),
            quorum: 1,
        }
    }
}

impl Approvers {
    /// The owner may stand in where one approval is enough. In a quorum the owner has one vote, and
    /// only if listed, since two people must be two people.
    pub fn include(&self, name: &str) -> bool {
        self.names.is_empty()
            || self.names.iter().any(|it| it == name)
            || (name == OWNER && self.quorum <= 1)
    }

    /// How many more approvals it needs after `votes`.
    pub fn missing(&self, votes: &[String]) -> u32 {
        let counted = votes.iter().filter(|name| self.include(name)).count();
        (self.quorum.max(1)).saturating_sub(counted.try_into().unwrap_or(u32::MAX))
    }
}

impl ApprovalRequest {
    /// Whether `name`'s approval counts for any ask.
    pub(crate) fn may_be_approved_by(&self, name: &str) -> bool {
        self.reasons.is_empty() || self.reasons.iter().any(|it| it.approvers.include(name))
    }

    /// Whether every ask has its quorum.
    pub(crate) fn is_satisfied(&self) -> bool {
        (self.reasons.iter()).all(|it| it.approvers.missing(&self.votes) == 0)
    }
}
