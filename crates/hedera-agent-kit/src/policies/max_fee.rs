//! `max_fee`.

use async_trait::async_trait;
use hak_core::{Action, Amount, Needs, Policy, PostCoreAction, Result, RuleInfo, Verdict};

use super::limits::tinybars;
use super::raise::{Usual, raisable};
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

    /// Each limit becomes a ceiling once every higher one has lapsed.
    fn ceilings(&self) -> Needs {
        let raises = || self.rule.raises.0.iter();
        let limits = raises().filter_map(|it| it.max).chain([self.max]);
        limits.fold(Needs::default(), |needs, limit| {
            let higher = raises().filter(|it| it.max > Some(limit));
            let start = higher.map(|it| it.until).max();
            needs.fee_ceiling_from(limit, start.unwrap_or(jiff::Timestamp::MIN))
        })
    }

    fn usual(&self) -> Usual<'_> {
        Usual {
            max: Some(self.max),
            ..Usual::default()
        }
    }
}

rule_options!(MaxFeePolicy);
raisable!(MaxFeePolicy);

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
            Action::Block => self.ceilings(),
            _ => Needs::default().fee_estimate(),
        }
    }

    async fn should_block_post_core_action(&self, call: &PostCoreAction<'_>) -> Result<Verdict> {
        let max = self.rule.raises.max(self.max, call.context).await?;
        let limit = tinybars(max);
        let most = call.effects.max_fee();
        let (verb, fee) = match call.effects.estimated_fee().unwrap_or(most) {
            likely if likely > limit => ("would cost about", likely),
            // Gas, or a schedule that someone else wrote, keeps the maximum from being lowered.
            _ if most > limit && self.rule.action == Action::Block => ("could cost", most),
            _ => return Ok(Verdict::Allow),
        };
        let fee = Amount::from_tinybars(fee);
        let facts = format!("This call {verb} {fee} HBAR in network fees");
        let terms = format!(", over the limit for one call. Up to {max} HBAR would pass.");
        Ok(Verdict::Block(
            self.rule
                .reason(facts, terms, max, fee)
                .with("asset", "HBAR"),
        ))
    }
}
