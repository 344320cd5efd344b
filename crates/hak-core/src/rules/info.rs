//! How a hook or policy presents itself.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::text::{name_of, quote};
use crate::{Error, Result};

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
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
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
    /// For a policy that asks, who may approve, in lower case. With none, anyone may.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub approvers: Vec<String>,
    /// How many different people must approve.
    #[serde(default = "one", skip_serializing_if = "is_one")]
    pub quorum: u32,
    /// The sentences of the description that hold only until a time.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[doc(hidden)]
    pub lapsing: Vec<(String, Timestamp)>,
}

fn one() -> u32 {
    1
}

fn is_one(quorum: &u32) -> bool {
    *quorum == 1
}

impl RuleInfo {
    /// A rule for every tool.
    pub fn new(name: impl Into<String>, description: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            description: description.into(),
            relevant_tools: vec!["*".to_owned()],
            action: Action::Block,
            approvers: Vec::new(),
            quorum: 1,
            lapsing: Vec::new(),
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

    /// Has each of its asks wait for `quorum` of these people. With no names, any people count.
    #[must_use]
    pub fn with_approvers(
        self,
        names: impl IntoIterator<Item = impl AsRef<str>>,
        quorum: u32,
    ) -> Self {
        let names: BTreeSet<_> = names.into_iter().map(|it| name_of(it.as_ref())).collect();
        Self {
            approvers: names.into_iter().collect(),
            quorum,
            ..self
        }
    }

    /// The rule without what has lapsed by `now`.
    #[doc(hidden)]
    #[must_use]
    pub fn as_of(mut self, now: Timestamp) -> Self {
        for (sentence, until) in std::mem::take(&mut self.lapsing) {
            if until <= now {
                self.description = self.description.replacen(&format!(" {sentence}"), "", 1);
            }
        }
        self
    }

    /// The same for a person to read, with the owner's names in its description.
    #[doc(hidden)]
    #[must_use]
    pub fn labelled(mut self, names: &crate::Names) -> Self {
        let sentences = self.lapsing.iter_mut().map(|it| &mut it.0);
        for text in sentences.chain([&mut self.description]) {
            *text = names.label(text);
        }
        self
    }

    /// Refuses a quorum that nobody could reach.
    pub(crate) fn check_quorum(&self) -> Result<()> {
        let (quorum, listed) = (self.quorum, self.approvers.len());
        if quorum == 0 || (listed > 0 && quorum as usize > listed) {
            return Err(Error::config(format!(
                "policy {} has a quorum of {quorum} and {listed} approvers; a quorum is at least 1, and at most the number of approvers",
                quote(&self.name)
            )));
        }
        Ok(())
    }
}
