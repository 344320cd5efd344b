//! What remains of each budget.

use hak_payment::Queue;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Toolkit;
use super::quotas::meter;
use crate::contain::contained;
use crate::remote::protocol::Request;
use crate::store::{Meter, Window};
use crate::{Action, Amount, Context, Error, Result};

/// The state of one limit of one policy, in display units.
#[derive(Clone, Debug, Serialize, Deserialize)]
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
    /// The agent whose spending alone it counts.
    #[serde(skip)]
    #[doc(hidden)]
    pub agent: Option<String>,
    /// Whether passing it asks a human, and refuses nothing.
    #[serde(skip)]
    #[doc(hidden)]
    pub asks: bool,
    /// Absent if a guard has told of it.
    #[serde(skip)]
    meter: Option<Meter>,
    #[serde(skip)]
    decimals: u32,
}

impl Toolkit {
    /// Every budget and rate limit, with fees brought down to what the mirror node shows.
    pub async fn budgets(&self) -> Result<Vec<Budget>> {
        self.budgets_for(&self.context(), false).await
    }

    /// An agent is not shown those that ask.
    pub(super) async fn budgets_for(&self, cx: &Context, as_agent: bool) -> Result<Vec<Budget>> {
        if let Some(remote) = &self.0.remote {
            return remote.ask(Request::Budgets { as_agent }).await;
        }
        self.count_budgets(cx, as_agent, true).await
    }

    /// [`budgets`](Self::budgets) as the store has them, with no request to the mirror node.
    #[doc(hidden)]
    pub async fn budgets_as_counted(&self) -> Result<Vec<Budget>> {
        match self.0.remote {
            Some(_) => self.budgets().await,
            None => self.count_budgets(&self.context(), false, false).await,
        }
    }

    pub(super) async fn count_budgets(
        &self,
        cx: &Context,
        as_agent: bool,
        reconciles: bool,
    ) -> Result<Vec<Budget>> {
        let (kit, mut quotas) = (self.current(), Vec::new());
        for rule in kit
            .0
            .rules
            .iter()
            .filter(|rule| !as_agent || rule.info.action != Action::Ask)
        {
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
        if reconciles
            && let Err(error) = self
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
                agent: meter.agent.clone(),
                asks: rule.info.action == Action::Ask,
                meter: Some(meter),
                decimals: quota.decimals,
            });
        }
        Ok(budgets)
    }

    /// What has been spent of the kind that `budget` counts, from `start` on.
    pub async fn spent_since(&self, budget: &Budget, start: Timestamp) -> Result<Amount> {
        let meter = budget
            .meter
            .clone()
            .ok_or_else(|| Error::config("only the guard has the history of a budget"))?;
        let usage = self
            .store()
            .usage(&Meter {
                window: Window::since(start),
                ..meter
            })
            .await?;
        let spent = usage.spent_of(budget.limit.floor_units(budget.decimals));
        Ok(Amount::from_units(spent, budget.decimals))
    }
}
