//! Observers of the lifecycle.

use async_trait::async_trait;
use serde_json::Value;

use super::{
    PostCoreAction, PostParamsNormalization, PostSecondaryAction, PreToolExecution, RuleInfo,
};
use crate::{Context, Effects, Housekeeping, Result, ToolKind, ToolResult};

/// Watches calls, to log or audit them. An error, a panic or a timeout before stage 6 stops the
/// call; at stage 7 it withholds the output.
#[async_trait]
pub trait Hook: Send + Sync + 'static {
    /// Its name, description and tools.
    fn info(&self) -> RuleInfo;

    /// Stage 1.
    async fn pre_tool_execution_hook(&self, _call: &PreToolExecution<'_>) -> Result<()> {
        Ok(())
    }

    /// Stage 3.
    async fn post_params_normalization_hook(
        &self,
        _call: &PostParamsNormalization<'_>,
    ) -> Result<()> {
        Ok(())
    }

    /// Stage 5.
    async fn post_core_action_hook(&self, _call: &PostCoreAction<'_>) -> Result<()> {
        Ok(())
    }

    /// Stage 7, after a success.
    async fn post_tool_execution_hook(&self, _call: &PostSecondaryAction<'_>) -> Result<()> {
        Ok(())
    }

    /// After every outcome but a dry run's, refusals included. An error becomes a warning in the
    /// result and changes nothing else.
    async fn on_finish(&self, _call: &Finished<'_>) -> Result<()> {
        Ok(())
    }

    /// At each sweep of a toolkit that has it.
    #[doc(hidden)]
    async fn on_sweep(&self, _context: &Context) -> Result<()> {
        Ok(())
    }
}

/// A call's outcome.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Finished<'a> {
    /// The tool's full method name.
    pub method: &'a str,
    /// Whether the tool can change the ledger.
    pub kind: ToolKind,
    /// The account, network and scratch state.
    pub context: &'a Context,
    /// The parameters; null if they could not be read.
    pub raw_params: &'a Value,
    /// What the call gives or would have given away, if it got as far as stage 5.
    pub effects: Option<&'a Effects>,
    /// What the agent is told. [`is_replay`](ToolResult::is_replay) if it is an earlier call's answer.
    pub result: &'a ToolResult,
    /// The outcome in the audit trail's word for it.
    pub outcome: &'a str,
    /// Writes to topics at the operator's expense.
    pub housekeeping: &'a Housekeeping,
}
