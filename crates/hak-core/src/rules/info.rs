//! How a hook or policy presents itself.

use serde::{Deserialize, Serialize};

/// What becomes of a call that a policy blocks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Action {
    /// It is refused.
    #[default]
    Block,
    /// It waits for a human.
    Ask,
    /// It goes ahead, and the audit trail notes the objection: a trial run.
    Log,
}

/// A hook's or policy's name, description and tools. It is read once, at start-up.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct RuleInfo {
    /// Shown in refusals and the audit trail.
    pub name: String,
    /// The rule in plain words, with its limits. An approval is carried out only by a toolkit
    /// whose policies describe themselves as the asking toolkit's did.
    pub description: String,
    /// Method names, with or without `_tool`; `*` is every tool. The runner does the filtering,
    /// and a name that matches nothing is a start-up error.
    pub relevant_tools: Vec<String>,
    /// For a policy, what a block leads to.
    pub action: Action,
}

impl RuleInfo {
    /// A rule for every tool.
    pub fn new(name: impl Into<String>, description: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            description: description.into(),
            relevant_tools: vec!["*".to_owned()],
            action: Action::Block,
        }
    }

    /// Applies it to these tools only.
    #[must_use]
    pub fn for_tools(self, tools: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self {
            relevant_tools: tools.into_iter().map(Into::into).collect(),
            ..self
        }
    }

    /// Asks or logs instead of blocking.
    #[must_use]
    pub fn with_action(self, action: Action) -> Self {
        Self { action, ..self }
    }
}
