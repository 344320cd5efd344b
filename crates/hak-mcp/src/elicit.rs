//! Approval by the client's user.
//!
//! Before 2026-07-28 the server sends a request and waits for the response. From then on it ends
//! the call with the question, and the client repeats the call with the answer.

use std::collections::HashMap;
use std::time::Duration;

use hak_core::{Approval, ApprovalState, Decision, ToolResult};
use parking_lot::Mutex;
use rmcp::model::{
    CallToolRequestParams, ClientCapabilities, ElicitRequest, ElicitRequestParams, ElicitResult,
    ElicitationAction, ElicitationSchema, InputRequest, InputRequiredResult, ProtocolVersion,
    RequestId, RequestStateCodec, ServerJsonRpcMessage,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::sync::oneshot;

use crate::exchange::{Caller, Exchange};
use crate::server::Agent;

const USER: &str = "the MCP client's user";
/// The name of the question, and of the form's one field.
const APPROVE: &str = "approve";
/// After this the call reports that it is pending, and the owner can still decide it elsewhere.
const PATIENCE: Duration = Duration::from_secs(600);

/// One agent's open questions.
pub(crate) struct Questions {
    waiting: Mutex<HashMap<RequestId, oneshot::Sender<ElicitResult>>>,
    /// Seals the approval id in `requestState`. The store lets an approval be decided only once.
    codec: RequestStateCodec,
    is_on: Box<dyn Fn() -> bool + Send + Sync>,
}

/// The answer that a repeated call brings.
pub(crate) struct Answered {
    approval_id: Vec<u8>,
    decision: Option<Decision>,
}

/// What a call's client has said or can be asked about an approval.
pub(crate) struct Asking {
    answered: Option<Answered>,
    /// `None` if the client shows no forms.
    way: Option<Way>,
}

enum Way {
    Request,
    EndOfCall,
}

impl Asking {
    pub(crate) fn of(
        context: &RequestContext<RoleServer>,
        caller: Caller,
        answered: Option<Answered>,
    ) -> Self {
        let is_stateless = context
            .protocol_version()
            .is_some_and(|version| version >= ProtocolVersion::V_2026_07_28);
        let way = match is_stateless {
            true => context
                .client_capabilities()
                .is_some_and(|it| shows_forms(&it))
                .then_some(Way::EndOfCall),
            false => Self::in_session(caller).way,
        };
        Self { answered, way }
    }

    /// For a client that began with `initialize`.
    pub(crate) fn in_session(caller: Caller) -> Self {
        Self {
            answered: None,
            way: caller.shows_forms.then_some(Way::Request),
        }
    }
}

/// What to do with a call that awaits approval.
pub(crate) enum Next {
    /// Say that it is pending.
    Report,
    /// End it with this question.
    Ask(InputRequiredResult),
    /// It is decided: the same call now pays, or tells of the denial.
    Repeat,
}

pub(crate) fn shows_forms(capabilities: &ClientCapabilities) -> bool {
    capabilities
        .elicitation
        .as_ref()
        .is_some_and(|elicitation| elicitation.supports_form())
}

pub(crate) fn answered(
    agent: &Agent,
    request: &CallToolRequestParams,
) -> Result<Option<Answered>, ErrorData> {
    let Some(state) = &request.request_state else {
        return Ok(None);
    };
    let approval_id = agent
        .questions
        .as_ref()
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
        approval_id,
        decision,
    }))
}

pub(crate) async fn decide(
    agent: &Agent,
    pending: &ToolResult,
    asking: Asking,
    exchange: &Exchange,
) -> Next {
    let (Some(questions), Some(id)) = (&agent.questions, pending.text("approvalId")) else {
        return Next::Report;
    };
    if !(questions.is_on)() {
        return Next::Report;
    }
    let approval = match agent.kit.approval(id).await {
        Ok(approval) if approval.state == ApprovalState::Pending => approval,
        _ => return Next::Report,
    };

    let decision = match (asking.answered, asking.way) {
        // An answer counts only for the approval that was shown, and this call has just named it.
        (Some(answered), _) if answered.approval_id == id.as_bytes() => answered.decision,
        (_, Some(Way::EndOfCall)) => {
            let requests = [(
                APPROVE.to_owned(),
                InputRequest::Elicitation(question(&approval)),
            )]
            .into();
            return Next::Ask(InputRequiredResult::new(
                Some(requests),
                Some(questions.codec.seal(id.as_bytes())),
            ));
        }
        (_, Some(Way::Request)) => {
            let answer =
                tokio::time::timeout(PATIENCE, questions.ask(question(&approval), exchange));
            agent
                .stopping
                .run_until_cancelled(answer)
                .await
                .and_then(|answer| decision(&answer.ok()??))
        }
        (_, None) => None,
    };

    // The owner may have turned this off while the form was open.
    let counts = |decision: &Decision| *decision == Decision::Deny || (questions.is_on)();
    let Some(decision) = decision.filter(counts) else {
        return Next::Report;
    };
    if let Err(error) = agent.kit.decide(id, decision, USER).await {
        tracing::warn!(%error, "the user's decision was not recorded");
        // The approval may have expired, and then the same call would run afresh.
        if decision == Decision::Deny {
            return Next::Report;
        }
    }
    Next::Repeat
}

/// Records a refusal that comes with a repeated call, before that call can run.
pub(crate) async fn heed_refusal(
    agent: &Agent,
    answered: Option<&Answered>,
) -> hak_core::Result<()> {
    match answered.filter(|answered| answered.decision == Some(Decision::Deny)) {
        Some(answered) => {
            let id = String::from_utf8_lossy(&answered.approval_id);
            agent.kit.decide(&id, Decision::Deny, USER).await.map(drop)
        }
        None => Ok(()),
    }
}

impl Questions {
    pub(crate) fn new(is_on: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        Self {
            is_on: Box::new(is_on),
            waiting: Mutex::default(),
            codec: RequestStateCodec::new_unchecked(rand::random::<[u8; 32]>()),
        }
    }

    async fn ask(&self, question: ElicitRequest, exchange: &Exchange) -> Option<ElicitResult> {
        // Over HTTP the response comes on another connection, so the id must not be guessable.
        let id = RequestId::String(format!("{:032x}", rand::random::<u128>()).into());
        let (sender, answer) = oneshot::channel();
        {
            let mut waiting = self.waiting.lock();
            waiting.retain(|_, sender| !sender.is_closed());
            waiting.insert(id.clone(), sender);
        }
        exchange
            .outbox
            .send(ServerJsonRpcMessage::request(question.into(), id).into())
            .await
            .ok()?;
        answer.await.ok()
    }

    /// Takes the client's response. Anything but a well-formed one leaves the call undecided.
    pub(crate) fn answer(&self, id: &RequestId, result: Option<&RawValue>) {
        let sender = self.waiting.lock().remove(id);
        if let Some((sender, result)) =
            sender.zip(result.and_then(|result| serde_json::from_str(result.get()).ok()))
        {
            let _ = sender.send(result);
        }
    }
}

/// The form has a required field, since some clients accept an empty form unseen.
fn question(approval: &Approval) -> ElicitRequest {
    let message = format!(
        "Approve this call of {}, paid by {}?\n{}\nWhy you are asked: {}",
        approval.tool,
        approval.payer,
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
