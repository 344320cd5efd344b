//! `reject_tools`.

use async_trait::async_trait;
use hak_core::{
    Action, Needs, Policy, PostCoreAction, PreToolExecution, Reason, Result, RuleInfo, Verdict,
    claimed_tool,
};

use super::rule::{Rule, all_of, rule_options};
use super::senders;

/// Never runs its tools, and leaves them out of tool lists. It also refuses to create or sign a
/// schedule or batch that holds what, of the agent's built-in tools, only they would send.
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

    fn rejects(&self, method: &str) -> bool {
        let stem = |name: &str| {
            let name = name.trim().to_ascii_lowercase();
            name.strip_suffix("_tool").unwrap_or(&name).to_owned()
        };
        let method = claimed_tool(method).unwrap_or(method);
        self.rule.covers_all_tools() || self.rule.tools.iter().any(|it| stem(it) == stem(method))
    }

    fn refuse(&self, refusal: &str, facts: &str, tool: &str) -> Verdict {
        let name = &self.rule.name;
        let reason = Reason::new(format!("Policy \"{name}\": {refusal}")).when_asking(format!(
            "Policy \"{name}\": {facts}. That needs the owner's approval."
        ));
        Verdict::Block(reason.with("tool", tool))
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
        let needs = Needs::default().every_transaction();
        match self.rule.action {
            Action::Block => needs.tools_hidden(),
            _ => needs,
        }
    }

    async fn should_block_pre_tool_execution(
        &self,
        call: &PreToolExecution<'_>,
    ) -> Result<Verdict> {
        let method = call.method;
        if !self.rejects(method) {
            return Ok(Verdict::Allow);
        }
        let refusal = format!("The owner does not allow {method}, whatever its parameters.");
        Ok(self.refuse(&refusal, &format!("This call uses {method}"), method))
    }

    async fn should_block_post_core_action(&self, call: &PostCoreAction<'_>) -> Result<Verdict> {
        let Some(plan) = call.plan().filter(|_| !self.rejects(call.method)) else {
            return Ok(Verdict::Allow);
        };
        // The name of a program's tool says nothing of what it sends.
        let own = plan
            .transactions()
            .filter(|_| claimed_tool(call.method).is_some());
        let own: Vec<_> = own.cloned().map(Some).collect();
        let holder = if own.is_empty() {
            "schedule or batch"
        } else {
            "plan"
        };
        for held in own
            .into_iter()
            .chain(plan.held_transactions(call.context).await?)
        {
            let Some(data) = held else {
                let facts =
                    "This call's schedule or batch holds a transaction that the kit cannot read";
                let refusal = format!(
                    "{facts}, so the kit cannot rule out a tool that the owner does not allow."
                );
                return Ok(self.refuse(&refusal, facts, "unknown"));
            };
            let guard = call.context.guard()?;
            let may_use = |tool: &&str| !self.rejects(tool) && guard.tools().any(|it| it == *tool);
            for senders in senders::of(&data, call.context.contracts()) {
                if let Some(tool) = senders.iter().find(|tool| self.rejects(tool))
                    && !senders.iter().any(may_use)
                {
                    let facts = format!(
                        "This call's {holder} holds the kind of transaction that {tool} sends"
                    );
                    let refusal = format!("{facts}, and the owner does not allow that tool.");
                    return Ok(self.refuse(&refusal, &facts, tool));
                }
            }
        }
        Ok(Verdict::Allow)
    }
}
