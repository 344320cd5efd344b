//! What passes between a guard and its clients. The guard trusts none of it: a request carries no
//! authority beyond an agent's, and nothing in one can loosen a rule.
//!
//! A call is a session. The guard runs it as any other, and gives a [`Turn`] whenever it needs
//! something of a tool that is in the client's process; the client replies with an [`Answer`].

use base64::prelude::*;
use prost::Message;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::store::AuditQuery;
use crate::wire::Body;
use crate::{
    Amount, Effects, EntityId, Error, Handled, Output, Plan, Result, RuleInfo, Status, StepOutcome,
    ToolResult,
};

/// It changes whenever a message does.
pub(crate) const PROTOCOL: u32 = 4;
pub(crate) const DEFAULT_AGENT: &str = "default";
/// The route that takes an [`Envelope`].
pub const AGENT_PATH: &str = "/v1/agent";

/// A request, and the agent that makes it.
#[derive(Debug, Serialize, Deserialize)]
#[doc(hidden)]
pub struct Envelope {
    pub(crate) protocol: u32,
    /// The agent's name.
    pub agent: String,
    pub(crate) request: Request,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Request {
    Describe,
    /// The owner's names and descriptions of contracts, unless they still have this digest.
    Declarations(String),
    Ledger,
    Budgets {
        as_agent: bool,
    },
    Approvals,
    Approval(String),
    OpenCalls,
    CallRecord(String),
    StatusOf {
        id: String,
        dry_run: bool,
    },
    Audit(AuditQuery),
    AuditHead,
    Statement {
        from: Option<jiff::Timestamp>,
        to: Option<jiff::Timestamp>,
    },
    /// The claim of this order.
    ClaimOf(String),
    /// It proves nothing: whoever reads a claim looks its payment up.
    Claim {
        order: String,
        payment: jiff::Timestamp,
        dry_run: bool,
    },
    Paused,
    PausedContracts,
    Pause {
        by: String,
        reason: String,
    },
    /// Begins a session, with one of the guard's own tools unless it has a `program`.
    Start {
        task: Task,
        program: Option<ProgramTool>,
    },
    Continue {
        session: String,
        answer: Answer,
    },
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Task {
    Call(WireCall),
    /// Finishes the open call with this id.
    Resume(String),
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct WireCall {
    pub(crate) method: String,
    pub(crate) params: String,
    pub(crate) key: Option<String>,
    pub(crate) id: Option<String>,
    pub(crate) approval: Option<String>,
    pub(crate) doubles: bool,
    /// For a program's tool, a digest of the parameters with names in place of their ids.
    pub(crate) by_name: Option<String>,
    pub(crate) dry_run: bool,
    pub(crate) account: Option<EntityId>,
    pub(crate) wants_progress: bool,
}

/// A tool in the client's process.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct ProgramTool {
    pub(crate) method: String,
    /// Whether it is `x402_fetch_tool`. The guard then runs its own, and asks only for the program's verdicts.
    pub(crate) buys: bool,
    pub(crate) takes_key: bool,
    pub(crate) takes_paid_rows: bool,
    pub(crate) takes_scheduling: bool,
    /// What the program's own policies need. None of it loosens anything.
    pub(crate) complete_effects: bool,
    pub(crate) fee_estimate: bool,
    pub(crate) fee_ceiling: Option<Amount>,
    pub(crate) transaction_fee_cap: Option<u64>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Turn {
    /// `run` changes when the guard begins the call again, or joins an earlier one.
    Step {
        session: String,
        run: u32,
        step: Step,
    },
    Finished {
        result: Box<WireResult>,
        effects: Option<Effects>,
        /// For the tool to report on, if the guard could not.
        steps: Vec<StepOutcome>,
    },
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Step {
    Progress(usize, usize),
    /// Stage 1, 3, 5 or 7, by how much of the view there is.
    Stage(Box<Stage>),
    Normalise(Value),
    Build(Value),
    Submit {
        normalised: Value,
        effects: Effects,
    },
    Cleared(Result<Effects, Failure>),
    Handled(Box<Result<Handled, Failure>>),
    Explained,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Stage {
    pub(crate) params: Value,
    /// In a list, since it may be null.
    pub(crate) normalised: Option<[Value; 1]>,
    pub(crate) built: Option<(Built, Effects)>,
    pub(crate) result: Option<WireResult>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Built {
    Plan(WirePlan),
    Output(Output),
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Answer {
    Done,
    Failed(Failure),
    /// One of the program's own policies refuses.
    Blocked {
        policy: String,
        failure: Failure,
    },
    Normalised(Value),
    Built {
        built: Built,
        goes_on: bool,
    },
    Clear(WirePlan),
    Handle {
        is_last: bool,
    },
    Explain(Failure),
    Output(Output),
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Description {
    pub(crate) tools: Vec<ToolDescription>,
    pub(crate) policies: Vec<RuleInfo>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct ToolDescription {
    pub(crate) method: String,
    pub(crate) name: String,
    pub(crate) description: String,
    pub(crate) plugin: String,
    pub(crate) is_query: bool,
    pub(crate) destructive: bool,
    pub(crate) schema: Value,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) manual_schema: Option<Value>,
}

/// That an incoming payment has been counted for an order.
#[derive(Debug, Serialize, Deserialize)]
#[doc(hidden)]
pub struct Claim {
    /// The order's reference.
    pub order: String,
    /// The payment's consensus time, which no other transaction has.
    pub payment: jiff::Timestamp,
    /// Who counted it.
    pub agent: String,
    /// When.
    pub at: jiff::Timestamp,
}

/// An [`Error`] on its way between processes.
#[derive(Debug, Serialize, Deserialize)]
#[doc(hidden)]
pub struct Failure {
    code: String,
    message: String,
    details: Map<String, Value>,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self {
            code: error.code().to_owned(),
            message: error.message().to_owned(),
            details: error.details().clone(),
        }
    }
}

impl From<Failure> for Error {
    fn from(
        Failure {
            code,
            message,
            details,
        }: Failure,
    ) -> Self {
        (details.into_iter()).fold(Self::new(code, message), |error, (key, value)| {
            error.with_detail(&key, value)
        })
    }
}

/// A guard signs, so no result of its has bytes.
#[derive(Debug, Serialize, Deserialize)]
#[doc(hidden)]
pub struct WireResult(Status, Output);

impl From<ToolResult> for WireResult {
    fn from(result: ToolResult) -> Self {
        Self(result.status, result.output)
    }
}

impl From<WireResult> for ToolResult {
    fn from(WireResult(status, output): WireResult) -> Self {
        Self::new(status, output)
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct WirePlan {
    bodies: Vec<String>,
    independent: bool,
    named_payers: Vec<EntityId>,
}

impl From<&Plan> for WirePlan {
    fn from(plan: &Plan) -> Self {
        Self {
            bodies: plan
                .body_bytes()
                .iter()
                .map(|it| BASE64_STANDARD.encode(it))
                .collect(),
            independent: plan.independent,
            named_payers: plan.named_payers.clone(),
        }
    }
}

impl WirePlan {
    /// As with any plan, what the kit does not know of a body is dropped, and so never signed.
    pub(crate) fn into_plan(self) -> Result<Plan> {
        let mut plan = Plan {
            bodies: Vec::new(),
            independent: self.independent,
            named_payers: self.named_payers,
        };
        for body in self.bodies {
            let body = BASE64_STANDARD
                .decode(body)
                .ok()
                .and_then(|it| Body::decode(&*it).ok());
            plan = plan.then(
                body.ok_or_else(|| Error::msg("the plan holds bytes that are no transaction"))?,
            )?;
        }
        Ok(plan)
    }
}
