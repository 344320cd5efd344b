//! Rules that decide what an agent may do.

use std::collections::BTreeSet;

use async_trait::async_trait;
use serde_json::{Map, Value};

use super::{
    PostCoreAction, PostParamsNormalization, PostSecondaryAction, PreToolExecution, Quota, RuleInfo,
};
use crate::{Address, Amount, Context, EntityId, Result};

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

/// What a policy needs of the runner. Nothing is looked up that no policy needs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Needs {
    pub(crate) complete_effects: bool,
    pub(crate) fee_estimate: bool,
    pub(crate) tight_fees: bool,
    pub(crate) fee_ceiling: Option<Amount>,
    pub(crate) contracts: Vec<Address>,
    /// Set by the toolkit: the tokens whose fees and treasury are taken to stay as they are.
    pub(crate) trusted_issuers: BTreeSet<EntityId>,
    pub(crate) store: bool,
    pub(crate) hides_tools: bool,
    pub(crate) every_transaction: bool,
}

impl Needs {
    /// Effects completed from the mirror node: aliases resolved, decimals, custom fees, paid
    /// topics, and what a schedule signature releases. A failed look-up blocks the call.
    #[must_use]
    pub fn complete_effects(self) -> Self {
        Self {
            complete_effects: true,
            ..self
        }
    }

    /// The likely network fee and the cost of gas in the Effects, from the exchange rate.
    #[must_use]
    pub fn fee_estimate(self) -> Self {
        Self {
            fee_estimate: true,
            ..self
        }
    }

    /// Each maximum fee lowered to a few times its estimate, so that a small budget is usable.
    #[must_use]
    pub fn tight_fees(self) -> Self {
        Self {
            tight_fees: true,
            ..self.fee_estimate()
        }
    }

    /// The call's maximum fees lowered to this many HBAR in all, if the policy's action is to block.
    #[must_use]
    pub fn fee_ceiling(self, hbar: Amount) -> Self {
        Self {
            fee_ceiling: Some(hbar),
            ..self.fee_estimate()
        }
    }

    /// ERC-20 and ERC-721 calls to these contracts taken at their word instead of as opaque.
    #[must_use]
    pub fn trusted_contracts(mut self, contracts: impl IntoIterator<Item = Address>) -> Self {
        self.contracts.extend(contracts);
        self
    }

    /// A store that the owner chose. A policy with quotas, or one that asks, needs it.
    #[must_use]
    pub fn store(self) -> Self {
        Self {
            store: true,
            ..self
        }
    }

    /// Its tools left out of tool lists, because it blocks every call of them.
    #[must_use]
    pub fn tools_hidden(self) -> Self {
        Self {
            hides_tools: true,
            ..self
        }
    }

    /// To be asked about every transaction tool, and not only about its own tools.
    #[doc(hidden)]
    #[must_use]
    pub fn every_transaction(self) -> Self {
        Self {
            every_transaction: true,
            ..self
        }
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        self.complete_effects |= other.complete_effects;
        self.fee_estimate |= other.fee_estimate;
        self.tight_fees |= other.tight_fees;
        self.fee_ceiling = self.fee_ceiling.into_iter().chain(other.fee_ceiling).min();
        self.contracts.extend(&other.contracts);
    }
}
