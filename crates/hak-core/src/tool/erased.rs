//! Typed tools behind one interface, so that the runner is not generic.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Tool, ToolSpec};
use crate::rules::View;
use crate::{
    Address, Asset, Cleared, Context, CoreAction, Error, Gate, Obstacle, Output, Plan, Result,
    StepOutcome,
};

/// Any [`Tool`], made with `into`.
#[derive(Clone)]
pub struct AnyTool(pub(crate) Arc<dyn ErasedTool>);

impl<T: Tool> From<T> for AnyTool {
    fn from(tool: T) -> Self {
        Self(Arc::new(tool))
    }
}

impl fmt::Debug for AnyTool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AnyTool").finish_non_exhaustive()
    }
}

/// A tool's normalised parameters, as the tool and as policies see them.
pub(crate) struct Normalised {
    typed: Box<dyn Any + Send + Sync>,
    pub(crate) json: Arc<Value>,
}

impl Normalised {
    pub(crate) fn new(typed: impl Serialize + Send + Sync + 'static) -> Result<Self> {
        Ok(Self {
            json: Arc::new(serde_json::to_value(&typed)?),
            typed: Box::new(typed),
        })
    }

    /// Those of a tool in another process.
    pub(crate) fn opaque(json: Value) -> Self {
        Self {
            typed: Box::new(()),
            json: Arc::new(json),
        }
    }

    fn of<T: Tool>(&self) -> Result<&T::Normalised> {
        self.typed
            .downcast_ref()
            .ok_or_else(|| Error::msg("the parameters belong to another tool"))
    }
}

pub(crate) type IsPaid<'a> = &'a mut dyn FnMut(Address, Asset, u128) -> bool;

#[async_trait]
pub(crate) trait ErasedTool: Send + Sync {
    fn describe(&self, cx: &Context) -> ToolSpec;
    fn derive_schema(&self) -> Value;
    async fn normalise(&self, params: &Value, cx: &Context) -> Result<Normalised>;
    fn without_rows(&self, params: &Normalised, is_paid: IsPaid<'_>) -> Option<Normalised>;
    fn is_list(&self, params: &Normalised) -> bool;
    fn refuse_rows(&self, params: &Normalised, found: &[Obstacle]) -> Option<Error>;
    /// Reads back what the journal kept.
    fn restore(&self, json: Value) -> Result<Normalised>;
    async fn build(&self, params: &Normalised, cx: &Context) -> Result<CoreAction>;
    fn should_submit(&self, params: &Normalised, plan: &Plan) -> Result<bool>;
    async fn submit(
        &self,
        params: &Normalised,
        cleared: Cleared,
        gate: &Gate,
        cx: &Context,
    ) -> Result<Output>;
    fn report(&self, params: &Normalised, steps: &[StepOutcome]) -> Result<Output>;
    fn reword(&self, error: &Error) -> Option<String>;
    /// It gives the name and the refusal of a policy in the tool's own process, if one objects.
    async fn hook(&self, view: View<'_>) -> Result<Option<(String, Error)>>;
    /// Whether it runs in a guard's client, which may die unnoticed while it is asked something.
    fn is_remote(&self) -> bool {
        false
    }
    /// Whether that client has left its last question unanswered.
    fn is_silent(&self) -> bool {
        false
    }
}

#[async_trait]
impl<T: Tool> ErasedTool for T {
    fn describe(&self, cx: &Context) -> ToolSpec {
        self.spec(cx)
    }

    fn derive_schema(&self) -> Value {
        schemars::schema_for!(T::Params).into()
    }

    async fn normalise(&self, params: &Value, cx: &Context) -> Result<Normalised> {
        let typed = serde_path_to_error::deserialize::<_, T::Params>(params).or_else(|error| {
            // A tool with no parameters declares them as `()`, which reads from null.
            let unit = params
                .as_object()
                .filter(|all| all.is_empty())
                .and_then(|_| T::Params::deserialize(Value::Null).ok());
            unit.ok_or_else(|| Error::invalid_param(&error.path().to_string(), error.inner()))
        })?;
        Normalised::new(self.normalize_params(typed, cx).await?)
    }

    fn without_rows(&self, params: &Normalised, is_paid: IsPaid<'_>) -> Option<Normalised> {
        Normalised::new(Tool::without_rows(self, params.of::<T>().ok()?, is_paid)?).ok()
    }

    fn is_list(&self, params: &Normalised) -> bool {
        params.of::<T>().is_ok_and(|it| Tool::is_list(self, it))
    }

    fn refuse_rows(&self, params: &Normalised, found: &[Obstacle]) -> Option<Error> {
        Tool::refuse_rows(self, params.of::<T>().ok()?, found)
    }

    fn restore(&self, json: Value) -> Result<Normalised> {
        Ok(Normalised {
            typed: Box::new(T::Normalised::deserialize(&json)?),
            json: Arc::new(json),
        })
    }

    async fn build(&self, params: &Normalised, cx: &Context) -> Result<CoreAction> {
        self.core_action(params.of::<T>()?, cx).await
    }

    fn should_submit(&self, params: &Normalised, plan: &Plan) -> Result<bool> {
        Ok(self.should_secondary_action(params.of::<T>()?, plan))
    }

    async fn submit(
        &self,
        params: &Normalised,
        cleared: Cleared,
        gate: &Gate,
        cx: &Context,
    ) -> Result<Output> {
        self.secondary_action(params.of::<T>()?, cleared, gate, cx)
            .await
    }

    fn report(&self, params: &Normalised, steps: &[StepOutcome]) -> Result<Output> {
        Ok(self.report_steps(params.of::<T>()?, steps))
    }

    fn reword(&self, error: &Error) -> Option<String> {
        self.handle_error(error)
    }

    async fn hook(&self, view: View<'_>) -> Result<Option<(String, Error)>> {
        match view {
            View::Raw(call) => self.pre_tool_execution_hook(call).await,
            View::Normalised(call) => self.post_params_normalization_hook(call).await,
            View::Built(call) => self.post_core_action_hook(call).await,
            View::Done(call) => self.post_tool_execution_hook(call).await,
        }?;
        Ok(None)
    }
}
