//! What remains of each budget.

use hak_payment::Queue;
use jiff::Timestamp;
use serde::Serialize;

use super::Toolkit;
use super::quotas::meter;
use crate::contain::contained;
use crate::store::{Meter, Window};
use crate::{Action, Amount, Context, Result};

/// The state of one limit of one policy, in display units.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Budget {
    /// The policy's name.
    pub policy: String,
    /// What is counted, such as `HBAR`, a token's id or `transactions`.
    pub unit: String,
    /// The window, such as `24h`.
    pub per: String,
    /// When the window begins, as of now.
    pub since: Timestamp,
    /// The most that may be used in the window.
    pub limit: Amount,
    /// What transactions that reached consensus used.
    pub spent: Amount,
    /// What is reserved for transactions whose outcome is open.
    pub held: Amount,
    /// The limit less both.
    pub remaining: Amount,
    #[serde(skip)]
    meter: Meter,
    #[serde(skip)]
    decimals: u32,
}

impl Toolkit {
    /// Every budget and rate limit, with fees brought down to what the mirror node shows.
    pub async fn budgets(&self) -> Result<Vec<Budget>> {
        self.budgets_for(&self.context(), |_| true).await
    }

    pub(super) async fn budgets_for(
        &self,
        cx: &Context,
        is_shown: fn(Action) -> bool,
    ) -> Result<Vec<Budget>> {
        let (kit, mut quotas) = (self.current(), Vec::new());
        for rule in kit.0.rules.iter().filter(|rule| is_shown(rule.info.action)) {
            if let Some(policy) = rule.policy() {
                let own = contained("the policy", self.0.rule_timeout, async {
                    policy.standing_quotas(cx).await
                })
                .await?;
                quotas.extend(own.into_iter().map(|quota| (rule, quota)));
            }
        }
        if quotas.is_empty() {
            return Ok(Vec::new());
        }
        if let Err(error) = self
            .0
            .backend
            .reconcile(&[Queue::Fees, Queue::Partial])
            .await
        {
            tracing::warn!(%error, "fees could not be lowered to what was charged");
        }

        let (scope, now) = (self.scope(cx).await?, self.store().now().await?);
        let mut budgets = Vec::new();
        for (rule, quota) in quotas {
            let meter = meter(rule, &quota, &scope);
            let usage = self.store().usage(&meter).await?;
            let show = |units| Amount::from_units(units, quota.decimals);
            budgets.push(Budget {
                policy: rule.info.name.clone(),
                unit: quota.unit.clone(),
                per: quota.window.to_string(),
                since: quota.window.start(now),
                limit: show(quota.limit),
                spent: show(usage.spent_of(quota.limit)),
                held: show(usage.held),
                remaining: show(quota.limit.saturating_sub(usage.total())),
                meter,
                decimals: quota.decimals,
            });
        }
        Ok(budgets)
    }

    /// What has been spent of the kind that `budget` counts, from `start` on.
    pub async fn spent_since(&self, budget: &Budget, start: Timestamp) -> Result<Amount> {
        let usage = self
            .store()
            .usage(&Meter {
                window: Window::since(start),
                ..budget.meter.clone()
            })
            .await?;
        Ok(Amount::from_units(usage.spent, budget.decimals))
    }
}
