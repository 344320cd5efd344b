//! Quotas as queries over spends: whether a plan fits.

mod refusal;

use std::collections::BTreeMap;
use std::sync::Arc;

use hak_payment::{Cost, JudgedPlan, KeptIf, Payment, Queue, StepState, Transaction};

use super::call_run::CallRun;
use super::catalog::{PROGRAM, Rule};
use super::ceilings::Ceilings;
use super::judge::STAGE;
use super::payees;
use crate::gate::{Driver, Stop};
use crate::journal::sameness;
use crate::journal::transaction::{cost, total};
use crate::network::is_throttle;
use crate::store::{Meter, RecipientLimits, Recipients, Scope, Store, Usage};
use crate::{Action, Context, Measure, Party, Quota, Result, Verdict};

const MAX_READINGS: usize = 50;

/// A quota that one plan draws on.
#[derive(Clone)]
pub(super) struct QuotaCheck {
    pub(super) rule: Arc<Rule>,
    quota: Quota,
    pub(super) meter: Arc<Meter>,
    ceilings: Ceilings,
    /// One for each payee, or else one for the whole plan.
    draws: Vec<Draw>,
}

#[derive(Clone, Default)]
struct Draw {
    payee: Option<String>,
    /// Every name under which the payee is counted.
    names: Vec<String>,
    need: u128,
    usage: Usage,
}

pub(super) fn meter(rule: &Rule, quota: &Quota, scope: &Scope) -> Meter {
    Meter {
        ledger: scope.ledger.clone(),
        payer: scope.payer.clone(),
        agent: rule.per_agent.then(|| scope.agent.clone()),
        tools: (rule.tools.clone()).map(|tools| [tools, vec![PROGRAM.to_owned()]].concat()),
        measures: quota.measure_names(),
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

/// The sum of the `costs` that `meter` counts, for each recipient.
fn by_recipient<'a>(
    costs: impl Iterator<Item = &'a Cost>,
    meter: &Meter,
) -> BTreeMap<&'a str, u128> {
    let mut sums = BTreeMap::<_, u128>::new();
    for cost in costs.filter(|it| meter.counts(&it.measure)) {
        if let Some(recipient) = &cost.recipient {
            let sum = sums.entry(recipient.as_str()).or_default();
            *sum = sum.saturating_add(cost.amount);
        }
    }
    sums
}

impl QuotaCheck {
    /// `None` if the plan uses none of the quota.
    pub(super) async fn new(
        rule: &Arc<Rule>,
        quota: Quota,
        driver: &Driver,
        plan: &JudgedPlan,
        cx: &Context,
    ) -> Result<Option<Self>> {
        let meter = meter(rule, &quota, &driver.stored.scope);
        let store = &*driver.backend.journal.store;
        let mut draws = Vec::new();
        if quota.is_for_each_recipient {
            let costs = unreserved(driver.payment(), plan).flat_map(|it| &it.costs);
            let (needs, user) = (by_recipient(costs, &meter), &driver.stored.scope.payer);
            let payees: Vec<_> = needs.into_keys().filter(|it| it != user).collect();
            let mut aliases = payees::aliases_of(&payees, &meter, store, cx).await?;
            // A transfer's aliases are resolved already, and the key of an account that is made is not.
            let mut rows = plan.transactions.iter().flat_map(|it| &it.rows);
            if rows.any(|row| row.to == sameness::NEW_ACCOUNT) {
                aliases.append(&mut payees::accounts_of(&payees, cx).await?);
            }
            draws.extend(payees.into_iter().map(|payee| {
                let mut names = vec![payee.to_owned(), Party::Unknown.to_string()];
                names.dedup();
                names.extend(aliases.remove(payee).unwrap_or_default());
                Draw {
                    payee: Some(payee.to_owned()),
                    names,
                    ..Draw::default()
                }
            }));
        } else {
            let costs = plan.transactions.iter().flat_map(|it| &it.costs);
            draws.extend((total(costs, |it| meter.counts(it)) > 0).then(Draw::default));
        }
        if draws.is_empty() {
            return Ok(None);
        }
        Ok(Some(Self {
            rule: rule.clone(),
            ceilings: Ceilings::of(&quota, store, cx).await?,
            quota,
            meter: Arc::new(meter),
            draws,
        }))
    }

    pub(super) fn limit(&self) -> Option<(Arc<Meter>, u128)> {
        let is_whole = !self.quota.is_for_each_recipient;
        is_whole.then(|| (self.meter.clone(), self.ceilings.now(None).0))
    }

    pub(super) fn recipient_limits(&self) -> Option<Arc<RecipientLimits>> {
        let limit = |draw: &Draw| (draw.names.clone(), self.limit_of(draw));
        self.quota.is_for_each_recipient.then(|| {
            Arc::new(RecipientLimits {
                meter: Meter::clone(&self.meter),
                limits: self.draws.iter().map(limit).collect(),
            })
        })
    }

    fn limit_of(&self, draw: &Draw) -> u128 {
        self.ceilings.now(draw.payee.as_deref()).0
    }

    /// Reads what `meter` counts for each draw, in one query.
    async fn read(&mut self, store: &dyn Store, meter: &Meter) -> Result<()> {
        if !self.quota.is_for_each_recipient {
            let usage = store.usage(meter).await?;
            self.draws.iter_mut().for_each(|draw| draw.usage = usage);
            return Ok(());
        }
        let names = self.draws.iter().flat_map(|it| &it.names).cloned();
        let names = Recipients::Named(names.collect());
        let shares = store.shares(meter, &names).await?;
        for draw in &mut self.draws {
            draw.usage = Usage::of(&draw.names, &shares);
        }
        Ok(())
    }

    /// Reads what has been used. Others may be finishing the same call, so what it still needs is
    /// brought to the same moment: between two readings of the payment that agree.
    async fn refresh(&mut self, driver: &Driver, plan: &JudgedPlan) -> Result<()> {
        let (journal, mut version) = (&driver.backend.journal, driver.stored.version);
        let meter = self.meter.clone();
        self.leave_out_reserved(driver.payment(), plan);
        for _ in 0..MAX_READINGS {
            self.read(&*journal.store, &meter).await?;
            if version == 0 {
                return Ok(());
            }
            let newest = journal.by_id(&driver.stored.id).await?;
            if newest.version == std::mem::replace(&mut version, newest.version) {
                return Ok(());
            }
            self.leave_out_reserved(&newest.payment, plan);
        }
        self.read(&*journal.store, &meter).await
    }

    fn leave_out_reserved(&mut self, payment: &Payment, plan: &JudgedPlan) {
        let costs = || unreserved(payment, plan).flat_map(|it| &it.costs);
        if !self.quota.is_for_each_recipient {
            let need = total(costs(), |it| self.meter.counts(it));
            return self.draws.iter_mut().for_each(|draw| draw.need = need);
        }
        let needs = by_recipient(costs(), &self.meter);
        for draw in &mut self.draws {
            let own = draw.names.iter().filter_map(|it| needs.get(it.as_str()));
            draw.need = own.fold(0, |sum, need| need.saturating_add(sum));
        }
    }

    fn has_room(&self, draw: &Draw, used: u128) -> bool {
        draw.need == 0 || used.saturating_add(draw.need) <= self.limit_of(draw)
    }

    /// Whether every draw fits beside what `counted` takes of its usage.
    fn fits_with(&self, counted: impl Fn(Usage) -> u128) -> bool {
        (self.draws.iter()).all(|draw| self.has_room(draw, counted(draw.usage)))
    }

    fn fits(&self) -> bool {
        self.fits_with(Usage::total)
    }

    fn may_fit_later(&self) -> bool {
        self.fits_with(|_| 0)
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
            check.refresh(driver, plan).await?;
            if check.may_fit_later()
                && !check.fits()
                && !std::mem::replace(&mut has_reconciled, true)
            {
                // Fees count at their maximum until someone asks the mirror node.
                let lowered = backend.reconcile(&[Queue::Fees, Queue::Partial]).await;
                check.refresh(driver, plan).await?;
                match lowered {
                    Err(error)
                        if is_throttle(&error)
                            && !check.fits()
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
            if check.fits() {
                self.quotas.lock().push(check);
                continue;
            }
            let rule = check.rule.clone();
            let reason = check.refusal(backend, &self.context).await?;
            first = first.and(self.note(&rule, STAGE, Verdict::Block(reason)));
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
        let originals = match measure {
            Measure::Unapproved(asset) => vec![
                (Measure::Outflow(*asset).to_string(), measure.to_string()),
                (
                    format!("{}{asset}", Measure::COLLECTED),
                    format!("{}{}{asset}", Measure::UNAPPROVED, Measure::COLLECTED),
                ),
            ],
            Measure::UnapprovedFees => vec![(Measure::FEES.to_owned(), measure.to_string())],
            _ => continue,
        };
        for transaction in &mut plan.transactions {
            for (original, name) in &originals {
                let costs = transaction
                    .costs
                    .iter()
                    .filter(|it| it.measure == *original);
                let copy = |cost: &Cost| Cost {
                    measure: name.clone(),
                    ..cost.clone()
                };
                let costs: Vec<_> = costs.map(copy).collect();
                if !costs.is_empty() && total(&transaction.costs, |it| it == name) == 0 {
                    Arc::make_mut(transaction).costs.extend(costs);
                }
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
