//! Rules that decide what an agent may do.

use async_trait::async_trait;
use serde_json::{Map, Value};

use super::{
    PostCoreAction, PostParamsNormalization, PostSecondaryAction, PreToolExecution, Quota, RuleInfo,
};
use crate::{Context, Needs, Result};

/// Decides calls. Override the earliest stage that has the facts you need; money is best judged
/// at stage 5, from the Effects.
///
/// An error, a panic or a timeout blocks the call, whatever the policy's action. The message of
/// a block or an error reaches the agent word for word.
#[async_trait]
pub trait Policy: Send + Sync + 'static {
    /// Its name, description, tools and action.
    fn info(&self) -> RuleInfo;

    /// Stage 1: the method and the raw parameters.
    async fn should_block_pre_tool_execution(
        &self,
        _call: &PreToolExecution<'_>,
    ) -> Result<Verdict> {
        Ok(Verdict::Allow)
    }

    /// Stage 3: the normalised parameters too.
    async fn should_block_post_params_normalization(
        &self,
        _call: &PostParamsNormalization<'_>,
    ) -> Result<Verdict> {
        Ok(Verdict::Allow)
    }

    /// Stage 5: the transactions that will be signed, and their Effects.
    async fn should_block_post_core_action(&self, _call: &PostCoreAction<'_>) -> Result<Verdict> {
        Ok(Verdict::Allow)
    }

    /// Stage 7: too late to stop a transaction. A block or an ask withholds the output, and the
    /// status and transaction id are kept.
    async fn should_block_post_secondary_action(
        &self,
        _call: &PostSecondaryAction<'_>,
    ) -> Result<Verdict> {
        Ok(Verdict::Allow)
    }

    /// What the runner must fetch or do for this policy. Read once, at start-up.
    fn needs(&self) -> Needs {
        Needs::default()
    }

    /// Limits over time that this call's transactions must stay within. The Gate checks and
    /// reserves them in one commit with the journal, so parallel calls cannot pass them together.
    async fn quotas(&self, _call: &PostCoreAction<'_>) -> Result<Vec<Quota>> {
        Ok(Vec::new())
    }

    /// The quotas to show when someone asks what remains.
    async fn standing_quotas(&self, _cx: &Context) -> Result<Vec<Quota>> {
        Ok(Vec::new())
    }
}

/// A policy's decision. `true.into()` blocks with a general message.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Verdict {
    /// No objection.
    Allow,
    /// A human must decide. Later policies can still block.
    Ask(Reason),
    /// The call must not go ahead.
    Block(Reason),
}

impl Verdict {
    /// Blocks with a message or a [`Reason`].
    pub fn block(reason: impl Into<Reason>) -> Self {
        Self::Block(reason.into())
    }

    /// Asks a human, with a message or a [`Reason`].
    pub fn ask(reason: impl Into<Reason>) -> Self {
        Self::Ask(reason.into())
    }
}

impl From<bool> for Verdict {
    fn from(should_block: bool) -> Self {
        if should_block {
            Self::Block(Reason::default())
        } else {
            Self::Allow
        }
    }
}

/// Why a policy objects.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reason {
    pub(crate) message: String,
    pub(crate) details: Map<String, Value>,
    pub(crate) when_asking: Option<String>,
}

impl Reason {
    /// A message that says what the limit is, what was asked, and what would pass.
    pub fn new(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            ..Self::default()
        }
    }

    /// What to say instead if the call waits for a human. The agent reads it too, so it should
    /// give no limit and not say what would pass: that would teach it how to avoid being asked.
    #[must_use]
    pub fn when_asking(self, message: impl Into<String>) -> Self {
        Self {
            when_asking: Some(message.into()),
            ..self
        }
    }

    /// Adds a key to the refusal's `details`, such as `limit`, `actual` or `asset`.
    #[must_use]
    pub fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.details.insert(key.to_owned(), value.into());
        self
    }
}

impl<T: Into<String>> From<T> for Reason {
    fn from(message: T) -> Self {
        Self::new(message)
    }
}
