//! What a tool's author writes: the content of stages 2, 4 and 6.

mod erased;
mod spec;
mod step_outcome;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use self::erased::AnyTool;
pub(crate) use self::erased::{ErasedTool, IsPaid, Normalised};
pub(crate) use self::spec::Scheduling;
pub use self::spec::ToolSpec;
pub use self::step_outcome::StepOutcome;
use crate::contain::contained;
use crate::{
    Address, Asset, Cleared, Context, CoreAction, Error, Gate, Handled, Obstacle, Output, Plan,
    PostCoreAction, PostParamsNormalization, PostSecondaryAction, PreToolExecution, Receipt,
    Result,
};

/// How long each of a tool's own stages may take.
pub(crate) const TOOL_TIMEOUT: std::time::Duration = std::time::Duration::from_secs(120);

/// Something that an agent can do. The runner owns the order of the seven stages, and calls the
/// hooks and policies at stages 1, 3, 5 and 7; no tool can skip them.
#[async_trait]
pub trait Tool: Send + Sync + 'static {
    /// The parameters. Field comments become the schema, which is enforced before any hook runs.
    type Params: DeserializeOwned + JsonSchema + Send;
    /// The parameters with defaults resolved. Policies see it as JSON, and the journal keeps it
    /// so that an approved or interrupted call can be finished by another process.
    type Normalised: Serialize + DeserializeOwned + Send + Sync + 'static;

    /// Its names, description and kind.
    fn spec(&self, cx: &Context) -> ToolSpec;

    /// Stage 2: resolves defaults and checks what the schema cannot.
    async fn normalize_params(
        &self,
        params: Self::Params,
        cx: &Context,
    ) -> Result<Self::Normalised>;

    /// Stage 4: builds the unsigned transaction, or runs the query.
    async fn core_action(&self, params: &Self::Normalised, cx: &Context) -> Result<CoreAction>;

    /// Whether a plan goes on to stage 6. If not, nothing is signed and the result is the plan's
    /// Effects. A query's output never does.
    fn should_secondary_action(&self, _params: &Self::Normalised, _plan: &Plan) -> bool {
        true
    }

    /// Stage 6: hands the cleared plan to the Gate. Override it to follow the plan with one that
    /// depends on its receipts; see [`Gate::clear`].
    async fn secondary_action(
        &self,
        params: &Self::Normalised,
        cleared: Cleared,
        gate: &Gate,
        cx: &Context,
    ) -> Result<Output> {
        Ok(match gate.handle_last_transaction(cleared).await? {
            Handled::Executed(receipt) => {
                let wording = async { Ok(self.post_process(params, &receipt, cx).await) };
                contained("the tool", TOOL_TIMEOUT, wording)
                    .await
                    .unwrap_or_default()
            }
            Handled::Scheduled(_) | Handled::Returned => Output::default(),
        })
    }

    /// Words a success; the runner adds the status and ids. It cannot fail, because the
    /// transaction has been paid for. Not called for a schedule or in return-bytes mode.
    async fn post_process(
        &self,
        _params: &Self::Normalised,
        _receipt: &Receipt,
        _cx: &Context,
    ) -> Output {
        Output::default()
    }

    /// Says what became of each transaction of a plan with several, whatever the outcome.
    fn report_steps(&self, _params: &Self::Normalised, _steps: &[StepOutcome]) -> Output {
        Output::default()
    }

    /// The parameters without the payments for which `is_paid` holds, given each one's recipient,
    /// asset and base units. `None` if the tool cannot leave any out; see [`ToolSpec::with_rows`].
    #[doc(hidden)]
    fn without_rows(
        &self,
        _params: &Self::Normalised,
        _is_paid: &mut dyn FnMut(Address, Asset, u128) -> bool,
    ) -> Option<Self::Normalised> {
        None
    }

    /// Whether the plan is a list whose rows stand alone. The runner then checks them all before
    /// anything is signed, and tries those of a failed transaction again one by one.
    #[doc(hidden)]
    fn is_list(&self, _params: &Self::Normalised) -> bool {
        false
    }

    /// Words the refusal of a list in whose way the runner has found `obstacles`.
    #[doc(hidden)]
    fn refuse_rows(&self, _params: &Self::Normalised, _obstacles: &[Obstacle]) -> Option<Error> {
        None
    }

    /// Rewords a failure's `humanMessage`. The status, code and ids stay the runner's, and a
    /// policy's message, or the warning not to repeat a call, is never reworded.
    fn handle_error(&self, _error: &Error) -> Option<String> {
        None
    }

    /// Stage 1, after the toolkit's hooks and policies. An error stops the call.
    async fn pre_tool_execution_hook(&self, _call: &PreToolExecution<'_>) -> Result<()> {
        Ok(())
    }

    /// Stage 3, after the toolkit's hooks and policies. An error stops the call.
    async fn post_params_normalization_hook(
        &self,
        _call: &PostParamsNormalization<'_>,
    ) -> Result<()> {
        Ok(())
    }

    /// Stage 5, after the toolkit's hooks and policies. An error stops the call.
    async fn post_core_action_hook(&self, _call: &PostCoreAction<'_>) -> Result<()> {
        Ok(())
    }

    /// Stage 7, after the toolkit's hooks and policies. An error withholds the output.
    async fn post_tool_execution_hook(&self, _call: &PostSecondaryAction<'_>) -> Result<()> {
        Ok(())
    }
}
