//! `reject_tools`.

use async_trait::async_trait;
use hak_core::{Action, Needs, Policy, PreToolExecution, Reason, Result, RuleInfo, Verdict};

use super::rule::{Rule, all_of, rule_options};

/// Never runs its tools, and leaves them out of tool lists.
///
/// It goes by name, so another tool that does the same thing still runs. To bound what can
/// leave, use a [`MaxAmountPolicy`](super::MaxAmountPolicy) as well.
#[derive(Clone, Debug)]
pub struct RejectToolPolicy {
    pub(super) rule: Rule,
}

impl RejectToolPolicy {
    /// Rejects these tools, named with or without `_tool`; `*` is every tool.
    pub fn new(tools: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self {
            rule: Rule::new("reject_tools"),
        }
        .for_tools(tools)
    }
}

rule_options!(RejectToolPolicy);

#[async_trait]
impl Policy for RejectToolPolicy {
    fn info(&self) -> RuleInfo {
        let tools = if self.rule.covers_all_tools() {
            "any tool".to_owned()
        } else {
            all_of(&self.rule.tools)
        };
        self.rule.info(format!("The agent may not use {tools}."))
    }

    fn needs(&self) -> Needs {
        if self.rule.action == Action::Block {
            Needs::default().tools_hidden()
        } else {
            Needs::default()
        }
    }

    async fn should_block_pre_tool_execution(
        &self,
        call: &PreToolExecution<'_>,
    ) -> Result<Verdict> {
        let message = format!(
            "Policy \"{}\": The owner does not allow {}, whatever its parameters.",
            self.rule.name, call.method
        );
        Ok(Verdict::Block(
            Reason::new(message).with("tool", call.method),
        ))
    }
}
