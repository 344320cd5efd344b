//! What rmcp asks of a server: who it is, `tools/list` and `tools/call`.

use std::sync::Arc;

use axum::http::request::Parts;
use hak_core::{ToolInfo, ToolKind};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, Implementation, ListToolsResult, MetaObject,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};

use crate::call::{self, Caller};
use crate::revision::Revision;
use crate::server::Agent;

pub(crate) struct Handler(pub(crate) Arc<Agent>);

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(identity())
            .with_instructions(self.0.kit.instructions())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        // With its guard away it lists what it last knew, and each call says what is wrong.
        if let Err(error) = self.0.kit.refresh().await {
            tracing::warn!(%error);
        }
        let tools = self.0.kit.current().tools().map(describe).collect();
        let mut list = ListToolsResult::with_all_items(tools);
        introduce(&mut list.meta, &context);
        Ok(list)
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let caller: Arc<Caller> = match context.extensions.get::<Parts>() {
            Some(http) => http.extensions.get().cloned().ok_or_else(|| {
                ErrorData::invalid_request(
                    "The message repeats a JSON key. Nothing was done.",
                    None,
                )
            })?,
            None => Caller::admit(&self.0, Revision::of(&context))?.into(),
        };
        // The toolkit finishes a payment that it has begun, whether or not anyone waits for it.
        let cancelled = || {
            ErrorData::internal_error(
                "The call was cancelled. A payment that had already begun still finishes.",
                None,
            )
        };
        let mut response = tokio::select! {
            biased;
            () = caller.cancelled.cancelled() => Err(cancelled()),
            () = context.ct.cancelled() => Err(cancelled()),
            response = Box::pin(call::answer(&self.0, &request, &context, &caller)) => response,
        }?;
        match &mut response {
            CallToolResponse::Complete(result) => introduce(&mut result.meta, &context),
            CallToolResponse::InputRequired(result) => introduce(&mut result.meta, &context),
            _ => {}
        }
        Ok(response)
    }
}

fn identity() -> Implementation {
    Implementation::new("hak", env!("CARGO_PKG_VERSION")).with_title("Hedera Agent Kit")
}

/// A client that sends no `initialize` learns from each result which server it has.
fn introduce(meta: &mut Option<MetaObject>, context: &RequestContext<RoleServer>) {
    if Revision::of(context) == Revision::Stateless {
        let key = "io.modelcontextprotocol/serverInfo".to_owned();
        (meta.get_or_insert_default().0).insert(key, serde_json::json!(identity()));
    }
}

fn describe(tool: &ToolInfo) -> Tool {
    let spec = &tool.spec;
    let reads = spec.kind == ToolKind::Query;
    // By default a tool is not idempotent, and deals with an open world.
    let mut hints = ToolAnnotations::new()
        .read_only(reads)
        .destructive(spec.destructive);
    hints.idempotent_hint = reads.then_some(true);
    let schema = tool.schema.as_object().cloned().unwrap_or_default();
    Tool::new(spec.method.clone(), spec.description.clone(), schema)
        .with_title(spec.name.clone())
        .with_annotations(hints)
}
