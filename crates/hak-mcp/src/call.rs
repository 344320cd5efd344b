//! One `tools/call`, whichever transport and revision it came by.

use std::time::Instant;

use hak_core::{Call, Status, ToolResult, codes};
use rmcp::ErrorData;
use rmcp::model::{
    InputRequiredResult, ProgressNotification, ProgressNotificationParam, ProgressToken,
    ServerJsonRpcMessage,
};

use crate::elicit::{self, Asking, Next};
use crate::exchange::Exchange;
use crate::server::Agent;

/// What a call's message says beside its arguments.
pub(crate) struct Request<'a> {
    pub(crate) tool: &'a str,
    pub(crate) progress: Option<ProgressToken>,
    pub(crate) asking: Asking,
}

/// How a call ends.
pub(crate) enum Reply<T> {
    Result(T),
    Question(InputRequiredResult),
}

/// Runs the call, and once more if the client's user decides its approval.
pub(crate) async fn answer<T>(
    agent: &Agent,
    request: Request<'_>,
    exchange: &Exchange,
    present: impl FnOnce(&ToolResult) -> T,
) -> Result<Reply<T>, ErrorData> {
    let running = exchange.run().await;
    let started = Instant::now();
    let call = || call(request.tool, request.progress.clone(), exchange);
    let mut kit = agent.kit.current();
    let mut delivery = kit.start(call()).await;
    if delivery.result().status() == Status::PendingApproval {
        let decided = elicit::decide(agent, delivery.result(), request.asking, exchange);
        match Box::pin(decided).await {
            Next::Report => {}
            Next::Ask(question) => return Ok(Reply::Question(question)),
            Next::Repeat => {
                drop(delivery);
                kit = agent.kit.current();
                delivery = kit.start(call()).await;
            }
        }
    }

    let result = delivery.result();
    let tool = kit.tool(request.tool).ok();
    agent.metrics.count(tool, result, started.elapsed());
    if tool.is_none() && result.error_code() == Some(codes::UNKNOWN_TOOL) {
        let message = result.human_message().to_owned();
        return Err(ErrorData::invalid_params(message, None));
    }
    let response = present(result);
    running.hold(delivery);
    Ok(Reply::Result(response))
}

/// MCP's `isError`.
pub(crate) fn is_error(result: &ToolResult) -> bool {
    !matches!(result.status(), Status::Success | Status::PendingApproval)
}

fn call(tool: &str, progress: Option<ProgressToken>, exchange: &Exchange) -> Call {
    let mut call = Call::new(tool, exchange.arguments.as_str());
    if let Some(account) = exchange.caller.account {
        call = call.for_account(account);
    }
    let Some(token) = progress else {
        return call;
    };
    let (outbox, cancelled) = (exchange.outbox.downgrade(), exchange.cancelled.clone());
    call.on_progress(move |done: usize, total: usize| {
        let step =
            ProgressNotificationParam::new(token.clone(), done as f64).with_total(total as f64);
        let message = ServerJsonRpcMessage::notification(ProgressNotification::new(step).into());
        // A client that is slow to read misses a step rather than holding up a payment.
        if let Some(outbox) = outbox.upgrade().filter(|_| !cancelled.is_cancelled()) {
            let _ = outbox.try_send(message.into());
        }
    })
}
