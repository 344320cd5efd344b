//! A limit on what one call gives away. It judges the transaction, so it holds for every tool.

use hedera_agent_kit::{
    Amount, Asset, Needs, Policy, PostCoreAction, Result, RuleInfo, Verdict, async_trait,
};

const NAME: &str = "__kebab__";

/// Lets one call give away some HBAR, and nothing else.
pub struct __Pascal__ {
    /// The most HBAR that one call may give away.
    pub max: Amount,
}

#[async_trait]
impl Policy for __Pascal__ {
    fn info(&self) -> RuleInfo {
        RuleInfo::new(NAME, format!("At most {} HBAR a call.", self.max))
    }

    fn needs(&self) -> Needs {
        Needs::default().complete_effects()
    }

    async fn should_block_post_core_action(&self, call: &PostCoreAction<'_>) -> Result<Verdict> {
        let mut outflows = call.effects.outflows();
        let hbar = Amount::from_tinybars(outflows.remove(&Asset::Hbar).unwrap_or(0));
        let is_only_hbar = outflows.is_empty() && call.effects.unbounded().next().is_none();
        if is_only_hbar && hbar <= self.max {
            return Ok(Verdict::Allow);
        }
        let advice = format!("Give away at most {} HBAR, and nothing else.", self.max);
        Ok(Verdict::block(format!("[{NAME}] {advice}")))
    }
}
