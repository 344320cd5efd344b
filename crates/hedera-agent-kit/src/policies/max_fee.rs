//! `max_fee`.

use async_trait::async_trait;
use hak_core::{Action, Amount, Needs, Policy, PostCoreAction, Result, RuleInfo, Verdict};

use super::limits::tinybars;
use super::rule::{Rule, rule_options};

/// Limits one call's network fees and gas, and lowers its transactions' maximum fees to match.
///
/// A policy that only asks or logs leaves the transactions as they are, and goes by the estimate.
#[derive(Clone, Debug)]
pub struct MaxFeePolicy {
    pub(super) rule: Rule,
    max: Amount,
}

impl MaxFeePolicy {
    /// At most `max` HBAR a call.
    pub fn new(max: impl Into<Amount>) -> Self {
        Self {
            rule: Rule::new("max_fee"),
            max: max.into(),
        }
    }
}

rule_options!(MaxFeePolicy);

#[async_trait]
impl Policy for MaxFeePolicy {
    fn info(&self) -> RuleInfo {
        self.rule.info(format!(
            "One call may cost at most {} HBAR in network fees.",
            self.max
        ))
    }

    fn needs(&self) -> Needs {
        match self.rule.action {
            Action::Block => Needs::default().fee_ceiling(self.max),
            _ => Needs::default().fee_estimate(),
        }
    }

    async fn should_block_post_core_action(&self, call: &PostCoreAction<'_>) -> Result<Verdict> {
        let limit = tinybars(self.max);
        let most = call.effects.max_fee();
        let (verb, fee) = match call.effects.estimated_fee().unwrap_or(most) {
            likely if likely > limit => ("would cost about", likely),
            // Gas, or a schedule that someone else wrote, keeps the maximum from being lowered.
            _ if most > limit && self.rule.action == Action::Block => ("could cost", most),
            _ => return Ok(Verdict::Allow),
        };
        let fee = Amount::from_tinybars(fee);
        let facts = format!("This call {verb} {fee} HBAR in network fees");
        let terms = format!(
            ", over the limit for one call. Up to {} HBAR would pass.",
            self.max
        );
        Ok(Verdict::Block(
            self.rule
                .reason(facts, terms, self.max, fee)
                .with("asset", "HBAR"),
        ))
    }
}
