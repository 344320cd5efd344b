//! `max_amount`.

use async_trait::async_trait;
use hak_core::{Needs, Policy, PostCoreAction, Result, RuleInfo, Verdict};

use super::limits::decimals;
use super::raise::{Usual, raisable};
use super::rule::{Rule, rule_options};
use super::{Limits, Unbounded};

/// Limits what one call gives away, summed over its recipients: payments, allowances, burns and
/// custom fees, now or in a schedule. Network fees are left to [`MaxFeePolicy`](super::MaxFeePolicy).
///
/// It does not stop many small calls; a [`BudgetPolicy`](super::BudgetPolicy) does.
#[derive(Clone, Debug)]
pub struct MaxAmountPolicy {
    pub(super) rule: Rule,
    limits: Limits,
    unbounded: Unbounded,
}

impl MaxAmountPolicy {
    /// At most `limits` a call.
    pub fn new(limits: Limits) -> Self {
        Self {
            rule: Rule::new("max_amount"),
            limits,
            unbounded: Unbounded::Block,
        }
    }

    /// Asks about, or allows, what has no bound.
    #[must_use]
    pub fn unbounded(self, unbounded: Unbounded) -> Self {
        Self { unbounded, ..self }
    }

    fn usual(&self) -> Usual<'_> {
        Usual {
            limits: Some(&self.limits),
            ..Usual::default()
        }
    }
}

rule_options!(MaxAmountPolicy);
raisable!(MaxAmountPolicy);

#[async_trait]
impl Policy for MaxAmountPolicy {
    fn info(&self) -> RuleInfo {
        self.rule.info(format!(
            "One call may give away {}. {}",
            self.limits,
            self.unbounded.in_words()
        ))
    }

    fn needs(&self) -> Needs {
        self.unbounded.add_to(self.limits.needs())
    }

    async fn should_block_post_core_action(&self, call: &PostCoreAction<'_>) -> Result<Verdict> {
        for outflow in call.effects.outflows() {
            let asset = (outflow.0, decimals(call.effects, outflow.0));
            let limits = self.rule.raises.limits(&self.limits, asset, call.context);
            if let Some(reason) = limits
                .await?
                .objection(
                    &self.rule,
                    "gives away",
                    outflow,
                    call.effects,
                    call.context,
                )
                .await?
            {
                return Ok(Verdict::Block(reason));
            }
        }
        Ok(self.unbounded.judge(&self.rule, &self.limits, call.effects))
    }
}
