//! `rate_limit`.

use async_trait::async_trait;
use hak_core::store::Window;
use hak_core::{Context, Measure, Needs, Policy, PostCoreAction, Quota, Result, RuleInfo};

use super::raise::{Usual, raisable};
use super::rule::{Rule, rule_options};

/// Limits how many transactions its tools send in a window, all together. Queries, and calls
/// that are malformed or refused, do not count.
#[derive(Clone, Debug)]
pub struct RateLimitPolicy {
    pub(super) rule: Rule,
    max: u64,
    per: Window,
}

impl RateLimitPolicy {
    /// At most `max` transactions in each window.
    pub fn new(max: u64, per: Window) -> Self {
        Self {
            rule: Rule::new("rate_limit"),
            max,
            per,
        }
    }

    fn quota(&self) -> Quota {
        let quota = Quota::new(
            "transactions",
            [Measure::Transactions],
            self.max.into(),
            self.per.clone(),
        );
        (self.rule.raises).of(quota, |raise| Some(raise.max?.floor_units(0)))
    }

    fn usual(&self) -> Usual<'_> {
        Usual {
            max: Some(self.max.into()),
            is_count: true,
            ..Usual::default()
        }
    }
}

rule_options!(RateLimitPolicy);
raisable!(RateLimitPolicy);

#[async_trait]
impl Policy for RateLimitPolicy {
    fn info(&self) -> RuleInfo {
        self.rule.info(format!(
            "Per {}, at most {} transactions may be sent.",
            self.per, self.max
        ))
    }

    fn needs(&self) -> Needs {
        Needs::default().store()
    }

    async fn quotas(&self, call: &PostCoreAction<'_>) -> Result<Vec<Quota>> {
        Ok(call.plan().map(|_| self.quota()).into_iter().collect())
    }

    async fn standing_quotas(&self, _cx: &Context) -> Result<Vec<Quota>> {
        Ok(vec![self.quota()])
    }
}
