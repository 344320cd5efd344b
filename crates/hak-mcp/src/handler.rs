//! What rmcp asks of a server: who it is, `tools/list` and `tools/call`.

use std::sync::Arc;

use hak_core::{ToolInfo, ToolKind, ToolResult};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
    ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};

use crate::call::{self, Reply, Request};
use crate::elicit::{self, Asking};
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
            self.0.kit.current().tools().map(describe).collect(),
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
        params: &CallToolRequestParams,
        context: &RequestContext<RoleServer>,
        exchange: &Exchange,
    ) -> Result<CallToolResponse, ErrorData> {
        let agent = &self.0;
        let answered = elicit::answered(agent, params)?;
        if let Err(error) = elicit::heed_refusal(agent, answered.as_ref()).await {
            return Ok(present(&error.into()).into());
        }
        let request = Request {
            tool: &params.name,
            progress: context.meta.get_progress_token(),
            asking: Asking::of(context, exchange.caller, answered),
        };
        Ok(
            match call::answer(agent, request, exchange, present).await? {
                Reply::Question(question) => question.into(),
                Reply::Result(response) => response.into(),
            },
        )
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
    let mut response = match call::is_error(result) {
        true => CallToolResult::error(content),
        false => CallToolResult::success(content),
    };
    response.structured_content = serde_json::to_value(result).ok();
    response
}
