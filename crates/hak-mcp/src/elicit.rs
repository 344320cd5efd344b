//! Approval by the client's user.
//!
//! Before 2026-07-28 the server sends a request and waits for the response. From then on it ends
//! the call with the question, and the client repeats the call with the answer.

use std::time::Duration;

use axum::http::request::Parts;
use hak_core::{Approval, ApprovalState, Decision, EntityId, ToolResult, Toolkit};
use rmcp::model::{
    CallToolRequestParams, ClientCapabilities, ElicitRequest, ElicitRequestParams, ElicitResult,
    ElicitationAction, ElicitationSchema, InputRequest, InputRequiredResult, RequestStateCodec,
    SealOptions,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer};
use serde::Deserialize;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::form::{Answer, Form, Relay, Route};
use crate::revision::Revision;

const USER: &str = "the MCP client's user";
/// The name of the question, and of the form's one field.
const APPROVE: &str = "approve";
/// After this the call reports that it is pending, and the owner can still decide it elsewhere.
const PATIENCE: Duration = Duration::from_secs(600);
/// How long after its call has ended an answer is still taken.
const GRACE: Duration = Duration::from_secs(3600);

/// One agent's means of asking.
pub(crate) struct Questions {
    /// Seals the approval id in `requestState`. The store lets an approval be decided only once.
    codec: RequestStateCodec,
    is_on: Box<dyn Fn() -> bool + Send + Sync>,
}

/// The answer that a repeated call brings.
pub(crate) struct Answered {
    pub(crate) approval_id: String,
    /// `None` if the client sent the state back with no answer that can be read.
    result: Option<ElicitResult>,
}

/// How a call's client can be asked.
pub(crate) enum Way {
    /// With the [`subject`] of the call that must bring the answer.
    EndOfCall(String),
    Form(Route),
}

impl Way {
    /// `None` if the client shows no forms.
    pub(crate) fn of(
        context: &RequestContext<RoleServer>,
        relay: Option<&Relay>,
        subject: impl FnOnce() -> String,
    ) -> Option<Self> {
        let is_http = context.extensions.get::<Parts>().is_some();
        let shows_forms = || {
            context
                .client_capabilities()
                .is_some_and(|it| shows_forms(&it))
        };
        match (Revision::of(context), is_http) {
            (Revision::Stateless, _) => shows_forms().then(|| Self::EndOfCall(subject())),
            (_, true) => relay.map(|relay| Self::Form(Route::Relay(relay.clone()))),
            (_, false) => shows_forms().then(|| Self::Form(Route::Peer(context.peer.clone()))),
        }
    }
}

/// What a `requestState` is good for: one call, however its JSON is laid out.
pub(crate) fn subject(tool: &str, arguments: &str, payer: Option<EntityId>) -> String {
    let mut arguments = (arguments.parse::<Value>()).unwrap_or_else(|_| arguments.into());
    arguments.sort_all_objects();
    serde_json::json!([tool, arguments, payer]).to_string()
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
    subject: impl FnOnce() -> String,
) -> Result<Option<Answered>, ErrorData> {
    let Some(state) = &request.request_state else {
        return Ok(None);
    };
    let approval_id = questions
        .and_then(|questions| questions.codec.open_with(state, subject().as_bytes()).ok())
        .ok_or_else(|| {
            ErrorData::invalid_params(
                "That requestState has expired, or this server did not issue it for this call. Nothing was done; repeat the call without it.",
                None,
            )
        })?;
    let response = request
        .input_responses
        .as_ref()
        .and_then(|responses| responses.get(APPROVE));
    Ok(Some(Answered {
        approval_id: String::from_utf8_lossy(&approval_id).into_owned(),
        result: response.and_then(|response| ElicitResult::deserialize(response).ok()),
    }))
}

/// Records a refusal that comes with a repeated call, before that call can run.
pub(crate) async fn heed_refusal(
    kit: &Toolkit,
    answered: Option<&Answered>,
) -> hak_core::Result<()> {
    match answered.filter(|answered| answered.result.as_ref().is_some_and(is_refusal)) {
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
        way: Option<Way>,
        stopping: &CancellationToken,
    ) -> Next {
        let Some(id) = pending.text("approvalId").filter(|_| self.are_on()) else {
            return Next::Report;
        };
        let question = match kit.approval(id).await {
            Ok(approval) if approval.state == ApprovalState::Pending => question(&approval),
            _ => return Next::Report,
        };

        // An answer counts only for the approval that was shown, and this call has just named it.
        let answer = (answered.filter(|it| it.approval_id == id)).and_then(|it| it.result);
        let decision = match (answer, way) {
            (Some(answer), _) => decision(&answer),
            (_, Some(Way::EndOfCall(subject))) => {
                let requests = [(APPROVE.to_owned(), InputRequest::Elicitation(question))];
                let terms = SealOptions::new().associated_data(subject.as_bytes());
                let state = self.codec.seal_with(id.as_bytes(), &terms.ttl(GRACE));
                return Next::Ask(InputRequiredResult::new(Some(requests.into()), Some(state)));
            }
            (_, Some(Way::Form(route))) => {
                let late = heed_late_refusal(kit.clone(), id.to_owned(), stopping.clone());
                let answer = async { Form::show(route, question, late).await?.answer().await };
                (wait_for(answer, PATIENCE, stopping).await).and_then(|it| decision(&it))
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

/// A no that comes after its form was withdrawn still denies. A yes does not approve: the call has
/// ended, so nobody would hear of the payment.
fn heed_late_refusal(
    kit: Toolkit,
    id: String,
    stopping: CancellationToken,
) -> impl FnOnce(Answer) + Send {
    move |answer| {
        tokio::spawn(async move {
            if (wait_for(answer, GRACE, &stopping).await).is_some_and(|it| is_refusal(&it))
                && let Err(error) = kit.decide(&id, Decision::Deny, USER).await
            {
                tracing::warn!(%error, "the user's decision was not recorded");
            }
        });
    }
}

async fn wait_for(
    answer: impl Future<Output = Option<ElicitResult>>,
    patience: Duration,
    stopping: &CancellationToken,
) -> Option<ElicitResult> {
    let answer = stopping.run_until_cancelled(tokio::time::timeout(patience, answer));
    answer.await?.ok()?
}

fn is_refusal(answer: &ElicitResult) -> bool {
    decision(answer) == Some(Decision::Deny)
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
