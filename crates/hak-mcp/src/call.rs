//! One `tools/call`, whichever transport and revision it came by.

use std::time::Instant;

use hak_core::{Call, EntityId, Status, ToolResult, Toolkit, codes};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock,
    ProgressNotificationParam,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer};
use serde_json::Value;
use tokio::sync::{OwnedSemaphorePermit, mpsc};
use tokio_util::sync::CancellationToken;

use crate::arguments::Arguments;
use crate::elicit::{self, Next, Way};
use crate::form::Relay;
use crate::revision::Revision;
use crate::server::Agent;

/// The `_meta` key under which a client names a call. A request id cannot serve, even with its
/// session: a client that resumes a session counts from 0 again, and a new payment would be skipped.
const CALL_ID: &str = "hak/callId";
/// A client that is this far behind misses a step rather than holding up a payment.
const UNSENT_STEPS: usize = 32;

/// What is known of a call beyond its message. It holds one of the agent's slots.
pub(crate) struct Caller {
    /// Who pays, in return-bytes mode.
    pub(crate) account: Option<EntityId>,
    pub(crate) arguments: Option<Arguments>,
    pub(crate) relay: Option<Relay>,
    pub(crate) cancelled: CancellationToken,
    _slot: OwnedSemaphorePermit,
}

impl Caller {
    pub(crate) fn admit(agent: &Agent, revision: Revision) -> Result<Self, ErrorData> {
        Ok(Self {
            account: None,
            arguments: None,
            relay: None,
            cancelled: CancellationToken::new(),
            _slot: agent.slot(revision)?,
        })
    }
}

/// Runs the call, and once more if the client's user decides its approval.
pub(crate) async fn answer(
    agent: &Agent,
    params: &CallToolRequestParams,
    context: &RequestContext<RoleServer>,
    caller: &Caller,
) -> Result<CallToolResponse, ErrorData> {
    let started = Instant::now();
    let arguments = written(params, context, caller)?;
    let mut call = read(&params.name, arguments, context, caller)?;
    let subject = || elicit::subject(&params.name, arguments, caller.account);
    let answered = elicit::answered(agent.questions.as_ref(), params, subject)?;
    if let Err(error) = elicit::heed_refusal(&agent.kit, answered.as_ref()).await {
        return Ok(present(&error.into()));
    }
    if let Some(answered) = &answered {
        call = call.after_approval(&answered.approval_id);
    }

    let mut kit = agent.kit.current();
    let mut result = run(&kit, call.clone(), context).await;
    // A call with several steps can come to need approval after the first.
    let may_wait = matches!(result.status(), Status::PendingApproval | Status::Partial);
    if let Some(questions) = agent.questions.as_ref().filter(|_| may_wait) {
        let way = Way::of(context, caller.relay.as_ref(), subject);
        let decided = questions.decide(&agent.kit, &result, answered, way, &agent.stopping);
        match Box::pin(decided).await {
            Next::Report => {}
            Next::Ask(question) => return Ok(question.into()),
            Next::Repeat(approval) => {
                kit = agent.kit.current();
                result = run(&kit, call.after_approval(approval), context).await;
            }
        }
    }

    let tool = kit.tool(&params.name).ok();
    if let Some(metrics) = &agent.metrics {
        metrics.count_call(&agent.name, tool, &result, started.elapsed());
    }
    if tool.is_none() && result.error_code() == Some(codes::UNKNOWN_TOOL) {
        let message = result.human_message().to_owned();
        return Err(ErrorData::invalid_params(message, None));
    }
    Ok(present(&result))
}

/// The arguments as the client wrote them.
fn written<'a>(
    params: &CallToolRequestParams,
    context: &'a RequestContext<RoleServer>,
    caller: &'a Caller,
) -> Result<&'a str, ErrorData> {
    let written = (caller.arguments.as_ref()).or(context.extensions.get::<Arguments>());
    match (written, &params.arguments) {
        (Some(Arguments(text)), _) => Ok(text),
        (None, None) => Ok("{}"),
        (None, Some(_)) => Err(ErrorData::invalid_request(
            "The message repeats a JSON key. Nothing was done.",
            None,
        )),
    }
}

fn read(
    tool: &str,
    arguments: &str,
    context: &RequestContext<RoleServer>,
    caller: &Caller,
) -> Result<Call, ErrorData> {
    let call = Call::new(tool, arguments);
    let call = caller.account.into_iter().fold(call, Call::for_account);
    match context.meta.get(CALL_ID) {
        None | Some(Value::Null) => Ok(call),
        Some(Value::String(id)) if !id.is_empty() => Ok(call.call_id(format!("mcp:{id}"))),
        Some(_) => Err(ErrorData::invalid_params(
            format!("{CALL_ID} must be a string that is not empty."),
            None,
        )),
    }
}

/// Runs the call, and reports its progress ahead of its result if the client asked for that.
async fn run(kit: &Toolkit, call: Call, context: &RequestContext<RoleServer>) -> ToolResult {
    let Some(token) = context.meta.get_progress_token() else {
        return kit.run(call).await;
    };
    let (steps, mut unsent) = mpsc::channel(UNSENT_STEPS);
    // The toolkit may keep the callback for longer than the call, so it must not keep the channel open.
    let weak = steps.downgrade();
    let call = call.on_progress(move |done: usize, total: usize| {
        if let Some(steps) = weak.upgrade() {
            let _ = steps.try_send((done, total));
        }
    });
    let running = async move {
        let _open = steps;
        kit.run(call).await
    };
    let reporting = async {
        while let Some((done, total)) = unsent.recv().await {
            let step = ProgressNotificationParam::new(token.clone(), done as f64);
            let step = step.with_total(total as f64);
            let _ = context.peer.notify_progress(step).await;
        }
    };
    Box::pin(async { tokio::join!(running, reporting).0 }).await
}

fn present(result: &ToolResult) -> CallToolResponse {
    let shown = Value::Object(result.for_model());
    let content = vec![ContentBlock::text(shown.to_string())];
    let mut response = match result.status() {
        Status::Success | Status::PendingApproval => CallToolResult::success(content),
        _ => CallToolResult::error(content),
    };
    response.structured_content = Some(shown);
    response.into()
}
