//! What hooks and policies see at each stage. Each view derefs to the one before it.

use std::ops::Deref;

use serde::Deserialize;
use serde_json::Value;

use crate::{Amount, Context, CoreAction, Effects, Plan, ToolKind, ToolResult};

/// Stage 1.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct PreToolExecution<'a> {
    /// The tool's full method name.
    pub method: &'a str,
    /// Whether the tool can change the ledger.
    pub kind: ToolKind,
    /// The account, network and scratch state.
    pub context: &'a Context,
    /// The parameters as sent, brought to one spelling. An [`Amount`] is a decimal string.
    pub raw_params: &'a Value,
}

/// Stage 3.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct PostParamsNormalization<'a> {
    pub(crate) before: PreToolExecution<'a>,
    /// The parameters with the tool's defaults resolved.
    pub normalised_params: &'a Value,
}

impl PostParamsNormalization<'_> {
    /// The normalised `amount`, in display units. For a transfer tool it is the total.
    pub fn amount(&self) -> Option<Amount> {
        Amount::deserialize(self.normalised_params.get("amount")?).ok()
    }
}

/// Stage 5.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct PostCoreAction<'a> {
    pub(crate) before: PostParamsNormalization<'a>,
    /// The transactions that will be signed, or a query's answer.
    pub core_action_result: &'a CoreAction,
    /// What all of the call's transactions give away; empty for a query.
    pub effects: &'a Effects,
}

impl PostCoreAction<'_> {
    /// The transactions that will be signed.
    pub fn plan(&self) -> Option<&Plan> {
        match self.core_action_result {
            CoreAction::Plan(plan) => Some(plan),
            CoreAction::Output(_) => None,
        }
    }
}

/// Stage 7, which follows a success.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct PostSecondaryAction<'a> {
    pub(crate) before: PostCoreAction<'a>,
    /// What the agent is about to be told.
    pub tool_result: &'a ToolResult,
}

macro_rules! follows {
    ($($later:ident after $earlier:ident),*) => {$(
        impl<'a> Deref for $later<'a> {
            type Target = $earlier<'a>;

            fn deref(&self) -> &Self::Target {
                &self.before
            }
        }
    )*};
}

follows!(
    PostParamsNormalization after PreToolExecution,
    PostCoreAction after PostParamsNormalization,
    PostSecondaryAction after PostCoreAction
);

/// Any of the four.
#[derive(Clone, Copy)]
pub(crate) enum View<'a> {
    Raw(&'a PreToolExecution<'a>),
    Normalised(&'a PostParamsNormalization<'a>),
    Built(&'a PostCoreAction<'a>),
    Done(&'a PostSecondaryAction<'a>),
}

impl View<'_> {
    /// The value of `stage` in a refusal.
    pub(crate) fn stage(self) -> &'static str {
        match self {
            Self::Raw(_) => "pre_tool_execution",
            Self::Normalised(_) => "post_params_normalization",
            Self::Built(_) => "post_core_action",
            Self::Done(_) => "post_secondary_action",
        }
    }
}
