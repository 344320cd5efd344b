//! Quotas as queries over spends: whether a plan fits, and when it would.

use std::sync::Arc;

use hak_payment::{Cost, JudgedPlan, KeptIf, Kind, Payment, Queue, StepState, Transaction};
use jiff::{SignedDuration, Timestamp};

use super::call_run::CallRun;
use super::catalog::{PROGRAM, Rule};
use super::judge::STAGE;
use crate::clock::shift;
use crate::gate::{Backend, Driver, PROOF_MARGIN, Stop};
use crate::journal::StoredPayment;
use crate::journal::transaction::{cost, total};
use crate::network::is_throttle;
use crate::store::{Meter, Scope, Spend, Store, Usage, Window};
use crate::{Action, Amount, Measure, Quota, Reason, Result, Verdict};

/// Halvings of a window in the search for a retry time: to the second over a day.
const RETRY_SEARCH_STEPS: usize = 17;
const MAX_READINGS: usize = 50;

/// A quota that one plan draws on.
pub(super) struct QuotaCheck {
    pub(super) rule: Arc<Rule>,
    quota: Quota,
    pub(super) meter: Arc<Meter>,
    need: u128,
}

pub(super) fn meter(rule: &Rule, quota: &Quota, scope: &Scope) -> Meter {
    Meter {
        ledger: scope.ledger.clone(),
        payer: scope.payer.clone(),
        agent: rule.per_agent.then(|| scope.agent.clone()),
        tools: (rule.tools.clone()).map(|tools| [tools, vec![PROGRAM.to_owned()]].concat()),
        measures: quota.measures.iter().map(Measure::to_string).collect(),
        window: quota.window.clone(),
    }
}

/// The transactions of `plan` whose costs `payment` does not hold yet.
fn unreserved<'a>(
    payment: &'a Payment,
    plan: &'a JudgedPlan,
) -> impl Iterator<Item = &'a Transaction> {
    let mut steps = payment.plan(plan.number);
    let all = plan.transactions.iter().map(|it| &**it);
    all.filter(move |_| steps.next().is_none_or(|it| it.state == StepState::Planned))
}

impl QuotaCheck {
    /// `None` if the plan uses none of the quota.
    pub(super) fn new(
        rule: &Arc<Rule>,
        quota: Quota,
        stored: &StoredPayment,
        plan: &JudgedPlan,
    ) -> Option<Self> {
        let meter = meter(rule, &quota, &stored.scope);
        let costs = plan.transactions.iter().flat_map(|it| &it.costs);
        let need = total(costs, |it| meter.counts(it));
        (need > 0).then(|| Self {
            rule: rule.clone(),
            quota,
            meter: Arc::new(meter),
            need,
        })
    }

    pub(super) fn limit(&self) -> (Arc<Meter>, u128) {
        (self.meter.clone(), self.quota.limit)
    }

    /// What has been used. Others may be finishing the same call, so what it still needs is brought
    /// to the same moment: between two readings of the payment that agree.
    async fn usage(&mut self, driver: &Driver, plan: &JudgedPlan) -> Result<Usage> {
        let (journal, mut version) = (&driver.backend.journal, driver.stored.version);
        self.leave_out_reserved(driver.payment(), plan);
        for _ in 0..MAX_READINGS {
            let usage = journal.store.usage(&self.meter).await?;
            if version == 0 {
                return Ok(usage);
            }
            let newest = journal.by_id(&driver.stored.id).await?;
            if newest.version == std::mem::replace(&mut version, newest.version) {
                return Ok(usage);
            }
            self.leave_out_reserved(&newest.payment, plan);
        }
        journal.store.usage(&self.meter).await
    }

    fn leave_out_reserved(&mut self, payment: &Payment, plan: &JudgedPlan) {
        let costs = unreserved(payment, plan).flat_map(|it| &it.costs);
        self.need = total(costs, |it| self.meter.counts(it));
    }

    fn fits(&self, usage: Usage) -> bool {
        self.need == 0 || usage.total().saturating_add(self.need) <= self.quota.limit
    }

    fn may_fit_later(&self) -> bool {
        self.need <= self.quota.limit
    }

    async fn refusal(&self, usage: Usage, backend: &Backend) -> Result<Reason> {
        let Quota {
            unit,
            window,
            measures,
            ..
        } = &self.quota;
        let show = |units| Amount::from_units(units, self.quota.decimals);
        let (limit, need) = (show(self.quota.limit), show(self.need));
        let used = show(usage.spent_of(self.quota.limit).saturating_add(usage.held));
        let remaining = show(self.quota.limit.saturating_sub(usage.total()));
        let with_fees = if measures.contains(&Measure::Fees) {
            ", counting its maximum network fee"
        } else {
            ""
        };
        let aged_out = self.retry_time(usage, &*backend.journal.store).await?;
        let expired = self.expiry_of_unsigned_bytes(usage, backend).await?;
        let retry_at = aged_out.into_iter().chain(expired).min();
        let next = match retry_at {
            Some(time) if retry_at == expired => format!(
                "Unsigned transactions hold part of it; if they are not used, it would pass after {time:.0}."
            ),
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

    /// When enough of the bytes that were handed out can be proven to have expired unused.
    async fn expiry_of_unsigned_bytes(
        &self,
        usage: Usage,
        backend: &Backend,
    ) -> Result<Option<Timestamp>> {
        if usage.held == 0 || !self.fits(Usage { held: 0, ..usage }) {
            return Ok(None);
        }
        let mut holds = Vec::new();
        for StoredPayment { scope, payment, .. } in backend.journal.waiting(Queue::Open).await? {
            let is_covered = |measure: &str| {
                self.meter.covers(&Spend {
                    scope: scope.clone(),
                    tool: payment.request.tool.as_str().into(),
                    measure: measure.into(),
                    ..Spend::default()
                })
            };
            for step in payment
                .steps
                .iter()
                .filter(|_| payment.request.kind == Kind::Unsigned)
            {
                if let StepState::InFlight { expires, .. } = step.state {
                    holds.push((expires, total(&step.transaction.costs, is_covered)));
                }
            }
        }
        holds.sort_unstable();
        let mut held = usage.held;
        let enough = holds.into_iter().find(|(_, amount)| {
            held = held.saturating_sub(*amount);
            self.fits(Usage { held, ..usage })
        });
        // The mirror node's newest block must have ended by then, and times are shown rounded down.
        let proven = PROOF_MARGIN + SignedDuration::from_secs(3);
        Ok(enough
            .map(|(expires, _)| shift(expires, proven))
            .filter(|time| *time > backend.now()))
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

impl CallRun {
    /// Notes an objection for each quota that has no room, and drops it: it either blocks the call,
    /// or is waived by a rule that only logs, or by an approval.
    pub(super) async fn check_quotas(
        &self,
        driver: &Driver,
        plan: &JudgedPlan,
    ) -> Result<(), Stop> {
        let (backend, checks) = (&driver.backend, std::mem::take(&mut *self.quotas.lock()));
        let (mut first, mut has_reconciled) = (Ok(()), false);
        for mut check in checks {
            let mut usage = check.usage(driver, plan).await?;
            if check.may_fit_later()
                && !check.fits(usage)
                && !std::mem::replace(&mut has_reconciled, true)
            {
                // Fees count at their maximum until someone asks the mirror node.
                let lowered = backend.reconcile(&[Queue::Fees, Queue::Partial]).await;
                usage = check.usage(driver, plan).await?;
                match lowered {
                    Err(error)
                        if is_throttle(&error)
                            && !check.fits(usage)
                            && check.rule.info.action != Action::Log =>
                    {
                        return Err(error.into());
                    }
                    Err(error) => {
                        tracing::warn!(%error, "fees could not be lowered to what was charged")
                    }
                    Ok(()) => {}
                }
            }
            if check.fits(usage) {
                self.quotas.lock().push(check);
                continue;
            }
            let reason = check.refusal(usage, backend).await?;
            first = first.and(self.note(&check.rule, STAGE, Verdict::Block(reason)));
            if self.is_over(&first) {
                break;
            }
        }
        first
    }
}

/// Adds to the plan's costs what only `quota` counts.
pub(super) fn add_own_costs(payment: &Payment, plan: &mut JudgedPlan, quota: &Quota) {
    for measure in &quota.measures {
        let Measure::Unapproved(asset) = measure else {
            continue;
        };
        let (name, outflow) = (measure.to_string(), Measure::Outflow(*asset).to_string());
        for transaction in &mut plan.transactions {
            let amount = total(&transaction.costs, |it| it == outflow);
            if amount > 0 && total(&transaction.costs, |it| it == name) == 0 {
                Arc::make_mut(transaction).costs.push(cost(&name, amount));
            }
        }
    }
    if let Some(measure) = quota.measures.first().filter(|_| quota.adds > 0) {
        add_count(payment, plan, &measure.to_string(), quota.adds);
    }
}

/// Puts what a policy counts by itself on the first transaction to be reserved, less what the call
/// has counted already.
fn add_count(payment: &Payment, plan: &mut JudgedPlan, measure: &str, amount: u128) {
    let is_counted =
        |step: &&hak_payment::Step| step.may_have_executed() || step.state == StepState::Reserved;
    let counted = payment
        .steps
        .iter()
        .filter(is_counted)
        .map(|step| &*step.transaction);
    let counted = counted
        .chain(unreserved(payment, plan))
        .flat_map(|it| &it.costs);
    let more = amount.saturating_sub(total(counted, |it| it == measure));
    let first = payment
        .plan(plan.number)
        .position(|it| it.state == StepState::Planned);
    // The count is for the whole plan, so one of several transactions cannot free it by failing.
    let kept_if = match plan.transactions.len() {
        1 => KeptIf::Executed,
        _ => KeptIf::Started,
    };
    if let Some(first) = plan
        .transactions
        .get_mut(first.unwrap_or(0))
        .filter(|_| more > 0)
    {
        let costs = &mut Arc::make_mut(first).costs;
        let amount = total(&*costs, |it| it == measure).saturating_add(more);
        costs.retain(|it| it.measure != measure);
        costs.push(Cost {
            kept_if,
            ..cost(measure, amount)
        });
    }
}
