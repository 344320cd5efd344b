//! A [`Toolkit`]'s tools for [rig](https://docs.rs/rig-core/0.44) agents.
//!
//! ```
//! use rig_agent::{Agent, AgentBuilder};
//! use rig_core::{DynModel, operation::Completion};
//!
//! fn treasurer(model: impl Into<DynModel<Completion>>, kit: &hak_core::Toolkit) -> Agent {
//!     AgentBuilder::new(model)
//!         .preamble(kit.instructions())
//!         .default_max_turns(10)
//!         .dynamic_tools(hak_rig::tools(kit))
//!         .build()
//! }
//! ```
//!
//! rig reads a JSON number as a double before a tool sees it, unless the program has serde_json's
//! `arbitrary_precision` on. A double of more than 15 significant digits is refused, and the model
//! is asked to send it as a string.

mod call_ids;

use std::sync::Arc;

use hak_core::{Call, ToolResult, Toolkit};
use rig_core::message::ToolName;
use rig_core::tool::{DynamicTool, ToolOutput};
use serde_json::Value;

pub use crate::call_ids::CallIds;

/// Every tool of `kit`. A refusal is an ordinary output, so that the model reads its reason.
pub fn tools(kit: &Toolkit) -> Vec<DynamicTool> {
    adapt(kit, |kit, method, arguments, id| async move {
        let Some(id) = id else {
            return kit.call(&method, arguments).await;
        };
        let call = Call::new(method, arguments.to_string()).numbers_are_doubles();
        kit.run(call.call_id(id)).await
    })
}

/// Like [`tools`], with `run` making each call from the tool's name and arguments: to show it, say,
/// or to ask for an approval. `run` is given no call id.
pub fn tools_with<F, R>(kit: &Toolkit, run: F) -> Vec<DynamicTool>
where
    F: Fn(Toolkit, String, Value) -> R + Send + Sync + 'static,
    R: Future<Output = ToolResult> + Send + 'static,
{
    adapt(kit, move |kit, method, arguments, _| {
        run(kit, method, arguments)
    })
}

fn adapt<F, R>(kit: &Toolkit, run: F) -> Vec<DynamicTool>
where
    F: Fn(Toolkit, String, Value, Option<String>) -> R + Send + Sync + 'static,
    R: Future<Output = ToolResult> + Send + 'static,
{
    let run = Arc::new(run);
    let tools = kit.tools().filter_map(|tool| {
        let (kit, run, method) = (kit.clone(), run.clone(), tool.spec.method.clone());
        let name = ToolName::new(&method).ok()?;
        Some(DynamicTool::new(
            name,
            &tool.spec.description,
            tool.schema.clone(),
            move |mut arguments| {
                let id = call_ids::take(&mut arguments);
                let result = run(kit.clone(), method.clone(), arguments, id);
                Box::pin(async move { Ok(ToolOutput::text(for_model(&result.await))) })
            },
        ))
    });
    tools.collect()
}

/// Bytes to sign are given once, in base64. The output parsers read that.
fn for_model(result: &ToolResult) -> String {
    let mut shown = result.for_model();
    shown.shift_remove("bytes");
    Value::Object(shown).to_string()
}
