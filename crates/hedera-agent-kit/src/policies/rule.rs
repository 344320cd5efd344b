//! The name, tools and action that every built-in policy has.

use std::fmt::Display;

use hak_core::{Action, Reason, RuleInfo};

use super::raise::Raises;

/// How many entries of a list a refusal spells out.
const SHOWN: usize = 10;

#[derive(Clone, Debug)]
pub(super) struct Rule {
    pub(super) name: String,
    pub(super) tools: Vec<String>,
    pub(super) action: Action,
    pub(super) approvers: Vec<String>,
    pub(super) quorum: u32,
    pub(super) raises: Raises,
}

impl Rule {
    pub(super) fn new(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            tools: vec!["*".to_owned()],
            action: Action::Block,
            approvers: Vec::new(),
            quorum: 1,
            raises: Raises::default(),
        }
    }

    pub(super) fn info(&self, description: String) -> RuleInfo {
        let mut info = RuleInfo::new(&self.name, description);
        for raise in &self.raises.0 {
            info.description += &format!(" {raise}");
            info.lapsing.push((raise.to_string(), raise.until));
        }
        info.for_tools(&self.tools)
            .with_action(self.action)
            .with_approvers(&self.approvers, self.quorum)
    }

    pub(super) fn covers_all_tools(&self) -> bool {
        self.tools.iter().any(|tool| tool.trim() == "*")
    }

    /// `facts` say what the call does, and are all that an ask says. A refusal goes on with
    /// `terms`: what the limit is, and what would pass.
    pub(super) fn reason(
        &self,
        facts: impl Display,
        terms: impl Display,
        limit: impl Display,
        actual: impl Display,
    ) -> Reason {
        let facts = format!("Policy \"{}\": {facts}", self.name);
        Reason::new(format!("{facts}{terms}"))
            .when_asking(format!("{facts}. That needs the owner's approval."))
            .with("limit", limit.to_string())
            .with("actual", actual.to_string())
    }
}

/// Every entry. A description must, since an approval is bound to it.
pub(super) fn all_of(entries: impl IntoIterator<Item = impl Display>) -> String {
    let entries: Vec<_> = entries.into_iter().map(|entry| entry.to_string()).collect();
    if entries.is_empty() {
        "none".to_owned()
    } else {
        entries.join(", ")
    }
}

/// The first few entries, for a refusal.
pub(super) fn some_of(entries: impl ExactSizeIterator<Item = impl Display>) -> String {
    match entries.len().saturating_sub(SHOWN) {
        0 => all_of(entries),
        more => format!("{} and {more} more", all_of(entries.take(SHOWN))),
    }
}

/// Gives a policy with a `rule` field its options.
macro_rules! rule_options {
    ($policy:ident) => {
        impl $policy {
            /// Names it in refusals and the audit trail. The default is its `type` in `hak.toml`.
            #[must_use]
            pub fn named(mut self, name: impl Into<String>) -> Self {
                self.rule.name = name.into();
                self
            }

            /// Applies it to these tools only, named with or without `_tool`. The default is all.
            #[must_use]
            pub fn for_tools(mut self, tools: impl IntoIterator<Item = impl Into<String>>) -> Self {
                self.rule.tools = tools.into_iter().map(Into::into).collect();
                self
            }

            /// Asks a human, or only logs, where it would block.
            #[must_use]
            pub fn with_action(mut self, action: hak_core::Action) -> Self {
                self.rule.action = action;
                self
            }

            /// Has each of its asks wait for `quorum` of these people. With no names, any people count.
            #[must_use]
            pub fn with_approvers(
                mut self,
                names: impl IntoIterator<Item = impl Into<String>>,
                quorum: u32,
            ) -> Self {
                self.rule.approvers = names.into_iter().map(Into::into).collect();
                self.rule.quorum = quorum;
                self
            }
        }
    };
}
pub(super) use rule_options;
