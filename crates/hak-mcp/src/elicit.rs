//! Approval by the client's user.
//!
//! Before 2026-07-28 the server sends a request and waits for the response. From then on it ends
//! the call with the question, and the client repeats the call with the answer.

use std::time::Duration;

use axum::http::request::Parts;
use hak_core::{Approval, ApprovalState, Decision, ToolResult, Toolkit};
use rmcp::model::{
    CallToolRequestParams, ClientCapabilities, ElicitRequest, ElicitRequestParams, ElicitResult,
    ElicitationAction, ElicitationSchema, InputRequest, InputRequiredResult, ProtocolVersion,
    RequestStateCodec,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, Peer, RoleServer};
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

const USER: &str = "the MCP client's user";
/// The name of the question, and of the form's one field.
const APPROVE: &str = "approve";
/// After this the call reports that it is pending, and the owner can still decide it elsewhere.
const PATIENCE: Duration = Duration::from_secs(600);

/// A question, and where its answer goes.
pub(crate) type Question = (ElicitRequest, oneshot::Sender<ElicitResult>);
/// Takes a question to a client whose answer rmcp would not receive.
pub(crate) type Relay = mpsc::Sender<Question>;

/// One agent's means of asking.
pub(crate) struct Questions {
    /// Seals the approval id in `requestState`. The store lets an approval be decided only once.
    codec: RequestStateCodec,
    is_on: Box<dyn Fn() -> bool + Send + Sync>,
}

/// The answer that a repeated call brings.
pub(crate) struct Answered {
    pub(crate) approval_id: String,
    decision: Option<Decision>,
}

/// How a call's client can be asked.
pub(crate) enum Way<'a> {
    EndOfCall,
    Request(&'a Peer<RoleServer>),
    Relay(&'a Relay),
}

impl<'a> Way<'a> {
    /// `None` if the client shows no forms.
    pub(crate) fn of(
        context: &'a RequestContext<RoleServer>,
        relay: Option<&'a Relay>,
    ) -> Option<Self> {
        let is_stateless = context
            .protocol_version()
            .is_some_and(|version| version >= ProtocolVersion::V_2026_07_28);
        let is_http = context.extensions.get::<Parts>().is_some();
        let shows_forms = || {
            context
                .client_capabilities()
                .is_some_and(|it| shows_forms(&it))
        };
        match (is_stateless, is_http) {
            (true, _) => shows_forms().then_some(Self::EndOfCall),
            (false, true) => relay.map(Self::Relay),
            (false, false) => shows_forms().then_some(Self::Request(&context.peer)),
        }
    }
}

/// What to do with a call that awaits approval.
pub(crate) enum Next {
    /// Say that it is pending.
    Report,
    /// End it with this question.
    Ask(InputRequiredResult),
    /// This approval is decided: the same call now pays, or tells of the denial.
    Repeat(String),
}

pub(crate) fn shows_forms(capabilities: &ClientCapabilities) -> bool {
    capabilities
        .elicitation
        .as_ref()
        .is_some_and(|elicitation| elicitation.supports_form())
}

pub(crate) fn answered(
    questions: Option<&Questions>,
    request: &CallToolRequestParams,
) -> Result<Option<Answered>, ErrorData> {
    let Some(state) = &request.request_state else {
        return Ok(None);
    };
    let approval_id = questions
        .and_then(|questions| questions.codec.open(state).ok())
        .ok_or_else(|| {
            ErrorData::invalid_params(
                "This server did not issue that requestState. Repeat the call without it.",
                None,
            )
        })?;
    let response = request
        .input_responses
        .as_ref()
        .and_then(|responses| responses.get(APPROVE));
    let decision =
        response.and_then(|response| decision(&ElicitResult::deserialize(response).ok()?));
    Ok(Some(Answered {
        approval_id: String::from_utf8_lossy(&approval_id).into_owned(),
        decision,
    }))
}

/// Records a refusal that comes with a repeated call, before that call can run.
pub(crate) async fn heed_refusal(
    kit: &Toolkit,
    answered: Option<&Answered>,
) -> hak_core::Result<()> {
    match answered.filter(|answered| answered.decision == Some(Decision::Deny)) {
        Some(answered) => {
            let id = &answered.approval_id;
            match kit.decide(id, Decision::Deny, USER).await {
                Err(_) if is_used(kit, id).await => Ok(()),
                decided => decided.map(drop),
            }
        }
        None => Ok(()),
    }
}

impl Questions {
    pub(crate) fn new(is_on: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        Self {
            is_on: Box::new(is_on),
            codec: RequestStateCodec::new_unchecked(rand::random::<[u8; 32]>()),
        }
    }

    pub(crate) fn are_on(&self) -> bool {
        (self.is_on)()
    }

    /// Has the user decide a `pending` call. Once `stopping` fires, it waits for no answer.
    pub(crate) async fn decide(
        &self,
        kit: &Toolkit,
        pending: &ToolResult,
        answered: Option<Answered>,
        way: Option<Way<'_>>,
        stopping: &CancellationToken,
    ) -> Next {
        let Some(id) = pending.text("approvalId").filter(|_| self.are_on()) else {
            return Next::Report;
        };
        let question = match kit.approval(id).await {
            Ok(approval) if approval.state == ApprovalState::Pending => question(&approval),
            _ => return Next::Report,
        };

        let decision = match (answered, way) {
            // An answer counts only for the approval that was shown, and this call has just named it.
            (Some(answered), _) if answered.approval_id == id => answered.decision,
            (_, Some(Way::EndOfCall)) => {
                let requests = [(APPROVE.to_owned(), InputRequest::Elicitation(question))];
                let state = self.codec.seal(id.as_bytes());
                return Next::Ask(InputRequiredResult::new(Some(requests.into()), Some(state)));
            }
            (_, Some(Way::Request(peer))) => {
                let answer = async { peer.create_elicitation(question.params).await.ok() };
                wait_for(answer, stopping).await
            }
            (_, Some(Way::Relay(relay))) => {
                let (sender, answer) = oneshot::channel();
                let _ = relay.try_send((question, sender));
                wait_for(async { answer.await.ok() }, stopping).await
            }
            (_, None) => None,
        };

        // The owner may have turned this off while the form was open.
        let counts = |decision: &Decision| *decision == Decision::Deny || self.are_on();
        let is_decided = match decision.filter(counts) {
            Some(decision) => (kit.decide(id, decision, USER).await)
                .inspect_err(|error| tracing::warn!(%error, "the user's decision was not recorded"))
                // If the approval has expired, the same call runs afresh.
                .map_or_else(
                    |error| {
                        decision == Decision::Approve
                            && error.code() != hak_core::codes::NOT_AN_APPROVER
                    },
                    |it| it.state != ApprovalState::Pending,
                ),
            None => false,
        };
        match is_decided || is_used(kit, id).await {
            true => Next::Repeat(id.to_owned()),
            false => Next::Report,
        }
    }
}

/// Whether the call was approved elsewhere and carried out while the form was open.
async fn is_used(kit: &Toolkit, id: &str) -> bool {
    (kit.approval(id).await).is_ok_and(|it| it.state == ApprovalState::Used)
}

async fn wait_for(
    answer: impl Future<Output = Option<ElicitResult>>,
    stopping: &CancellationToken,
) -> Option<Decision> {
    let answer = stopping.run_until_cancelled(tokio::time::timeout(PATIENCE, answer));
    decision(&answer.await?.ok()??)
}

/// The form has a required field, since some clients accept an empty form unseen.
fn question(approval: &Approval) -> ElicitRequest {
    let message = format!(
        "Approve this call of {}, paid by {}?\n{}{}\nWhy you are asked: {}",
        approval.tool,
        approval.payer,
        String::from_iter(approval.request.iter().map(|it| format!("Request: {it}\n"))),
        approval.summary.join("\n"),
        approval.asks.join(" "),
    );
    let requested_schema = ElicitationSchema::builder()
        .required_bool_with(APPROVE, |field| field.title("Approve"))
        .build_unchecked();
    ElicitRequest::new(ElicitRequestParams::FormElicitationParams {
        meta: None,
        message,
        requested_schema,
    })
}

fn decision(answer: &ElicitResult) -> Option<Decision> {
    let approve = answer
        .content
        .as_ref()
        .and_then(|content| content.get(APPROVE))
        .and_then(Value::as_bool);
    match (&answer.action, approve) {
        (ElicitationAction::Accept, Some(true)) => Some(Decision::Approve),
        (ElicitationAction::Accept, Some(false)) | (ElicitationAction::Decline, _) => {
            Some(Decision::Deny)
        }
        _ => None,
    }
}
