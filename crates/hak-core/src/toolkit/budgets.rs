//! Quotas as queries over spends: whether a call fits, when it would, and what remains.

use std::fmt;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use super::Toolkit;
use super::catalog::Rule;
use crate::clock::shift;
use crate::contain::contained;
use crate::gate::Batch;
use crate::gate::record::{Record, queue};
use crate::gate::step::{Step, StepState};
use crate::store::{Meter, Scope, Store, Usage, Window};
use crate::{Action, Amount, Context, Measure, Quota, Reason, Result};

/// Halvings of a window in the search for a retry time: to the second over a day.
const RETRY_SEARCH_STEPS: usize = 17;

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

/// A quota that one plan draws on.
pub(super) struct Bound {
    pub(super) rule: Arc<Rule>,
    pub(super) quota: Quota,
    pub(super) meter: Arc<Meter>,
    need: u128,
}

fn meter(rule: &Rule, quota: &Quota, scope: &Scope) -> Meter {
    Meter {
        ledger: scope.ledger.clone(),
        payer: scope.payer.clone(),
        agent: rule.per_agent.then(|| scope.agent.clone()),
        tools: rule.tools.clone(),
        measures: quota.measures.iter().map(Measure::to_string).collect(),
        window: quota.window.clone(),
    }
}

fn drawn<'a>(meter: &Meter, steps: impl Iterator<Item = &'a Step>) -> u128 {
    let spends = steps
        .flat_map(|step| &step.spends)
        .filter(|(measure, _)| meter.counts(measure));
    spends.fold(0, |sum, (_, amount)| sum.saturating_add(*amount))
}

impl Bound {
    /// `None` if the plan uses none of the quota.
    pub(super) fn new(
        rule: &Arc<Rule>,
        quota: Quota,
        scope: &Scope,
        batch: &Batch,
    ) -> Option<Self> {
        let meter = meter(rule, &quota, scope);
        let need = drawn(
            &meter,
            batch
                .steps
                .iter()
                .filter(|step| step.receipt().is_none() && step.stamp().is_none()),
        );
        (need > 0).then(|| Self {
            rule: rule.clone(),
            quota,
            meter: Arc::new(meter),
            need,
        })
    }

    /// Leaves out what the journal shows to be reserved or sent already, which the usage includes.
    pub(super) fn reckon_with(&mut self, stored: &Record, batch: &Batch) {
        let mut states = stored.steps_of(batch.number).map(|step| &step.state);
        let unreserved = batch.steps.iter().filter(|_| {
            states
                .next()
                .is_none_or(|state| *state == StepState::Planned)
        });
        self.need = drawn(&self.meter, unreserved);
    }

    pub(super) fn fits(&self, usage: Usage) -> bool {
        self.need == 0 || usage.total().saturating_add(self.need) <= self.quota.limit
    }

    pub(super) fn may_fit_later(&self) -> bool {
        self.need <= self.quota.limit
    }

    pub(super) async fn refusal(&self, usage: Usage, store: &dyn Store) -> Result<Reason> {
        let Quota {
            unit,
            window,
            measures,
            ..
        } = &self.quota;
        let show = |units| Amount::from_units(units, self.quota.decimals);
        let (limit, need, used) = (show(self.quota.limit), show(self.need), show(usage.total()));
        let remaining = show(self.quota.limit.saturating_sub(usage.total()));
        let with_fees = if measures.contains(&Measure::Fees) {
            ", counting its maximum network fee"
        } else {
            ""
        };
        let retry_at = self.retry_time(usage, store).await?;
        let next = match retry_at {
            Some(time) => format!("It would pass after {time:.0}."),
            None if self.may_fit_later() => {
                "It may pass once the transactions still under way are settled.".to_owned()
            }
            None => {
                "That is more than the whole limit, so only a smaller call can pass.".to_owned()
            }
        };
        let message = format!(
            "Policy \"{}\" allows {limit} {unit} per {window}; {remaining} is left, and this call needs {need}{with_fees}. {next}",
            self.rule.info.name
        );
        let that = match self.may_fit_later() {
            true => "Together with earlier calls, that",
            false => "That",
        };
        let question = format!(
            "Policy \"{}\": This call uses {need} {unit}{with_fees}. {that} needs the owner's approval.",
            self.rule.info.name
        );
        let reason = Reason::new(message)
            .when_asking(question)
            .with("limit", limit)
            .with("actual", need)
            .with("used", used)
            .with("remaining", remaining);
        let reason = reason
            .with("asset", unit.as_str())
            .with("per", window.to_string());
        Ok(retry_at.into_iter().fold(reason, |reason, time| {
            reason.with("retryAt", format!("{time:.0}"))
        }))
    }

    /// When enough of what was spent will have left the window.
    async fn retry_time(&self, usage: Usage, store: &dyn Store) -> Result<Option<Timestamp>> {
        if !self.fits(Usage { spent: 0, ..usage }) {
            return Ok(None);
        }
        let (window, second) = (&self.quota.window, SignedDuration::from_secs(1));
        let now = store.now().await?;
        if window.length().is_none() {
            return Ok(window.ages_out(now));
        }
        let (mut too_early, mut enough) = (window.start(now), shift(now, second));
        for _ in 0..RETRY_SEARCH_STEPS {
            let gap = enough.duration_since(too_early);
            if gap <= second {
                break;
            }
            let middle = shift(too_early, gap / 2);
            match self.fits(
                store
                    .usage(&Meter {
                        window: Window::since(middle),
                        ..Meter::clone(&self.meter)
                    })
                    .await?,
            ) {
                true => enough = middle,
                false => too_early = middle,
            }
        }
        // Times are shown to the second, rounded down.
        Ok(window.ages_out(shift(enough, second)))
    }
}

impl fmt::Debug for Bound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Bound")
            .field("quota", &self.quota)
            .finish_non_exhaustive()
    }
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
        if let Err(error) = self.0.backend.reconcile(queue::FEES).await {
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
                spent: show(usage.spent),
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

    pub(super) async fn scope(&self, cx: &Context) -> Result<Arc<Scope>> {
        Ok(Arc::new(Scope {
            ledger: self.ledger().await?,
            payer: cx.payer()?.to_string(),
            agent: cx.agent().to_owned(),
        }))
    }
}
