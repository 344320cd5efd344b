//! `tools/list` and `tools/call`.

use std::sync::Arc;
use std::time::Instant;

use hak_core::{Call, Delivery, Status, ToolInfo, ToolKind, ToolResult, codes};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ProgressNotification, ProgressNotificationParam,
    ProgressToken, ServerCapabilities, ServerConfig, ServerJsonRpcMessage, Tool, ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};

use crate::elicit::{self, Next};
use crate::exchange::Exchange;
use crate::server::Agent;

pub(crate) struct Handler(pub(crate) Arc<Agent>);

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        let identity =
            Implementation::new("hak", env!("CARGO_PKG_VERSION")).with_title("Hedera Agent Kit");
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(identity)
            .with_instructions(self.0.kit.instructions())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(
            self.0.kit.tools().map(describe).collect(),
        ))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let over_http = || {
            context
                .extensions
                .get::<axum::http::request::Parts>()?
                .extensions
                .get()
        };
        let exchange: &Arc<Exchange> =
            context.extensions.get().or_else(over_http).ok_or_else(|| {
                ErrorData::invalid_params(
                    "A key of the message or its params is repeated or has the wrong type.",
                    None,
                )
            })?;
        // The toolkit finishes a payment that it has begun, whether or not anyone waits for it.
        let cancelled = || ErrorData::internal_error("The call was cancelled.", None);
        tokio::select! {
            biased;
            () = exchange.cancelled.cancelled() => Err(cancelled()),
            () = context.ct.cancelled() => Err(cancelled()),
            response = self.answer(&request, &context, exchange) => response,
        }
    }
}

impl Handler {
    async fn answer(
        &self,
        request: &CallToolRequestParams,
        context: &RequestContext<RoleServer>,
        exchange: &Exchange,
    ) -> Result<CallToolResponse, ErrorData> {
        let agent = &self.0;
        let answered = elicit::answered(agent, request)?;
        if let Err(error) = elicit::heed_refusal(agent, answered.as_ref()).await {
            return Ok(present(&error.into()).into());
        }
        let started = Instant::now();
        let run = || self.start(&request.name, context.meta.get_progress_token(), exchange);
        let mut delivery = run().await;
        if delivery.result().status() == Status::PendingApproval {
            match elicit::decide(agent, delivery.result(), answered, context, exchange).await {
                Next::Report => {}
                Next::Ask(question) => return Ok(question.into()),
                Next::Repeat => {
                    drop(delivery);
                    delivery = run().await;
                }
            }
        }

        let result = delivery.result();
        let tool = agent.kit.tool(&request.name).ok();
        agent.metrics.count(tool, result, started.elapsed());
        if tool.is_none() && result.error_code() == Some(codes::UNKNOWN_TOOL) {
            return Err(ErrorData::invalid_params(
                result.human_message().to_owned(),
                None,
            ));
        }
        let response = present(result);
        exchange.hold(delivery);
        Ok(response.into())
    }

    async fn start(
        &self,
        method: &str,
        progress: Option<ProgressToken>,
        exchange: &Exchange,
    ) -> Delivery {
        let mut call = Call::new(method, exchange.arguments.as_str());
        if let Some(account) = exchange.caller.account {
            call = call.for_account(account);
        }
        if let Some(token) = progress {
            let (outbox, cancelled) = (exchange.outbox.downgrade(), exchange.cancelled.clone());
            call = call.on_progress(move |done: usize, total: usize| {
                let step = ProgressNotificationParam::new(token.clone(), done as f64)
                    .with_total(total as f64);
                let message =
                    ServerJsonRpcMessage::notification(ProgressNotification::new(step).into());
                // A client that is slow to read misses a step rather than holding up a payment.
                if let Some(outbox) = outbox.upgrade().filter(|_| !cancelled.is_cancelled()) {
                    let _ = outbox.try_send(message.into());
                }
            });
        }
        self.0.kit.start(call).await
    }
}

fn describe(tool: &ToolInfo) -> Tool {
    let spec = &tool.spec;
    let reads = spec.kind == ToolKind::Query;
    let hints = ToolAnnotations::with_title(spec.name.clone())
        .read_only(reads)
        .destructive(spec.destructive)
        .idempotent(reads)
        .open_world(true);
    let schema = tool.schema.as_object().cloned().unwrap_or_default();
    Tool::new(spec.method.clone(), spec.description.clone(), schema)
        .with_title(spec.name.clone())
        .with_annotations(hints)
}

fn present(result: &ToolResult) -> CallToolResult {
    let content = vec![ContentBlock::text(result.to_json())];
    let mut response = match result.status() {
        Status::Success | Status::PendingApproval => CallToolResult::success(content),
        _ => CallToolResult::error(content),
    };
    response.structured_content = serde_json::to_value(result).ok();
    response
}
