//! An approval as the person who decides it sees it.

use std::collections::HashSet;
use std::fmt;

use hak_payment::{Approval as Standing, ApprovalRequest, Payment};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::journal::{StoredPayment, transaction};
use crate::wire::Data;
use crate::{Effects, x402};

/// A human's answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Decision {
    /// Exactly this plan may be carried out, once.
    Approve,
    /// It may not. This also withdraws an approval that has not been used.
    Deny,
}

/// Where an approval stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ApprovalState {
    /// Nobody has decided.
    Pending,
    /// Approved, and not yet carried out.
    Approved,
    /// Denied.
    Denied,
    /// Its time ran out before it was used.
    Expired,
    /// The call was judged again, and carried out if it passed.
    Used,
}

/// A call that a policy put before a human.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Approval {
    /// The `approvalId` of the call's result.
    pub id: String,
    /// Where it stands.
    pub state: ApprovalState,
    /// The agent that made the call.
    pub agent: String,
    /// The account that would pay.
    pub payer: String,
    /// The tool's method name.
    pub tool: String,
    /// The call's parameters. They are the agent's words; the Effects are what would be signed.
    pub params: Value,
    /// What it would give away.
    pub effects: Effects,
    /// All that would leave, in one sentence.
    pub total: String,
    /// The memos that would be signed, once each. They are the agent's words.
    pub memos: Vec<String>,
    /// For a purchase, its method, its URL and the start of its body. They are the agent's words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub request: Option<String>,
    /// Who has approved it so far.
    pub approved_by: Vec<String>,
    /// Whose approval each ask still needs.
    pub waits_for: Vec<Quorum>,
    /// The Effects in plain words.
    pub summary: Vec<String>,
    /// Why each policy asked.
    pub asks: Vec<String>,
    /// When it lapses, decided or not.
    pub expires_at: Timestamp,
}

impl Approval {
    pub(super) fn of(stored: &StoredPayment, now: Timestamp) -> Option<Self> {
        let payment = &stored.payment;
        let request = payment.approval.request()?;
        let state = match payment.approval {
            Standing::Denied(_) => ApprovalState::Denied,
            Standing::Used(_) => ApprovalState::Used,
            Standing::Waiting(_) if now < request.expires_at => ApprovalState::Pending,
            Standing::Granted(_) if now < request.expires_at => ApprovalState::Approved,
            _ => ApprovalState::Expired,
        };
        let effects = transaction::effects(&request.effects);
        let params: Value = payment.request.params.parse().unwrap_or_default();
        Some(Self {
            id: request.id.clone(),
            state,
            agent: stored.scope.agent.clone(),
            payer: stored.scope.payer.clone(),
            tool: payment.request.tool.clone(),
            request: x402::request_in_words(&params).filter(|_| payment.is_purchase()),
            params,
            total: effects.total_in_words(),
            memos: memos(payment),
            approved_by: request.votes.clone(),
            waits_for: match state {
                ApprovalState::Pending => Quorum::lacking(request),
                _ => Vec::new(),
            },
            summary: effects.in_words_as_list(),
            effects,
            asks: request
                .reasons
                .iter()
                .map(|it| it.message.clone())
                .collect(),
            expires_at: request.expires_at,
        })
    }
}

/// The approvals that one ask still needs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Quorum {
    /// How many.
    pub missing: u32,
    /// Who may yet give them. With no names, anyone who has not may.
    pub approvers: Vec<String>,
}

impl Quorum {
    fn lacking(request: &ApprovalRequest) -> Vec<Self> {
        let mut all = Vec::new();
        for reason in &request.reasons {
            let mut approvers = reason.approvers.names.clone();
            approvers.retain(|name| !request.votes.contains(name));
            let missing = reason.approvers.missing(&request.votes);
            let quorum = Self { missing, approvers };
            if missing > 0 && !all.contains(&quorum) {
                all.push(quorum);
            }
        }
        all
    }
}

/// Such as `1 of ana, ben`.
impl fmt::Display for Quorum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.missing, self.approvers.as_slice()) {
            (1, []) => f.write_str("1 approver"),
            (missing, []) => write!(f, "{missing} approvers"),
            (missing, all) if missing as usize == all.len() => f.write_str(&all.join(" and ")),
            (missing, some) => write!(f, "{missing} of {}", some.join(", ")),
        }
    }
}

fn memos(payment: &Payment) -> Vec<String> {
    let mut memos = Vec::new();
    for body in transaction::bodies(&payment.steps).unwrap_or_default() {
        memos.push(body.memo);
        if let Some(Data::ScheduleCreate(schedule)) = body.data {
            memos.push(schedule.memo);
            memos.extend(schedule.scheduled_transaction_body.map(|inner| inner.memo));
        }
    }
    let mut seen = HashSet::new();
    memos.retain(|memo| !memo.is_empty() && seen.insert(memo.clone()));
    memos
}
