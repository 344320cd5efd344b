//! Passing the model's id for a call to the toolkit.

use hak_core::{ToolKind, Toolkit};
use rig_agent::agent::{DispatchAction, DispatchEvent};
use rig_agent::{AgentHook, HookContext};
use serde_json::{Map, Value, json};

/// rig tells a hook the id of a call, but not a tool, so it travels among the arguments.
const ARGUMENT: &str = "$hakCallId";

/// A hook for a run that may be resumed. rig then makes its pending calls again, and with this each
/// gets its first result. It works with [`tools`](crate::tools).
#[derive(Clone)]
pub struct CallIds {
    kit: Toolkit,
    scope: String,
}

impl CallIds {
    /// `scope` must name this one run, and be given again when it is resumed. Providers reuse their
    /// ids, so two runs with one scope could have a payment skipped.
    pub fn new(kit: &Toolkit, scope: impl Into<String>) -> Self {
        Self {
            kit: kit.clone(),
            scope: scope.into(),
        }
    }

    fn arguments_with_id(&self, event: DispatchEvent<'_>) -> Option<Map<String, Value>> {
        let name = event.tool_name()?;
        let tool = self.kit.tool(name).ok()?;
        if tool.spec.method != name || tool.spec.kind == ToolKind::Query || self.scope.is_empty() {
            return None;
        }
        let id = json!(["rig", self.scope, event.turn, event.call_id?.to_string()]);
        let mut arguments: Map<_, _> = serde_json::from_str(event.tool_args()?).ok()?;
        arguments.insert(ARGUMENT.to_owned(), id.to_string().into());
        Some(arguments)
    }
}

impl AgentHook for CallIds {
    async fn on_dispatch(&self, _: &HookContext, event: DispatchEvent<'_>) -> DispatchAction {
        match self.arguments_with_id(event) {
            Some(arguments) => DispatchAction::rewrite_tool_args(event.kind, arguments),
            None => DispatchAction::Proceed,
        }
    }
}

/// Takes out the id that [`CallIds`] put in.
pub(crate) fn take(arguments: &mut Value) -> Option<String> {
    let id = arguments.as_object_mut()?.shift_remove(ARGUMENT)?;
    id.as_str().map(str::to_owned)
}
