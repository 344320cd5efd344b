//! Quotas as queries over spends: whether a plan fits, and when it would.

use std::collections::BTreeMap;
use std::sync::Arc;

use hak_payment::{Cost, JudgedPlan, KeptIf, Kind, Payment, Queue, StepState, Transaction};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::call_run::CallRun;
use super::catalog::{PROGRAM, Rule};
use super::ceilings::Ceilings;
use super::judge::STAGE;
use super::payees;
use crate::clock::shift;
use crate::gate::{Backend, Driver, PROOF_MARGIN, Stop};
use crate::journal::transaction::{cost, total};
use crate::journal::{StoredPayment, sameness};
use crate::network::is_throttle;
use crate::store::{Meter, RecipientLimits, Recipients, Scope, Spend, Store, Usage, Window};
use crate::{Action, Amount, Context, Measure, Party, Quota, Reason, Result, Verdict};

/// Halvings of a window in the search for a retry time: to the second over a day.
const RETRY_SEARCH_STEPS: usize = 17;
const MAX_READINGS: usize = 50;
/// How many payees a refusal names.
const PAYEES_SHOWN: usize = 10;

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

    /// In display units: the limit, what is used, what remains and what is needed.
    fn figures(&self, draw: &Draw) -> [Amount; 4] {
        let (limit, usage) = (self.limit_of(draw), draw.usage);
        let used = usage.spent_of(limit).saturating_add(usage.held);
        [limit, used, limit.saturating_sub(usage.total()), draw.need]
            .map(|units| Amount::from_units(units, self.quota.decimals))
    }

    async fn refusal(mut self, backend: &Backend, cx: &Context) -> Result<Reason> {
        let mut over = std::mem::take(&mut self.draws);
        over.retain(|draw| !self.has_room(draw, draw.usage.total()));
        self.draws = over;
        let (name, first) = (
            &self.rule.info.name,
            self.draws.first().cloned().unwrap_or_default(),
        );
        let [limit, used, remaining, need] = self.figures(&first);
        let Quota {
            unit,
            window,
            measures,
            ..
        } = &self.quota;
        let with_fees = if measures.contains(&Measure::Fees) {
            ", counting its maximum network fee"
        } else {
            ""
        };
        let aged_out = self.clone().retry_time(&*backend.journal.store).await?;
        let expired = self.expiry_of_unsigned_bytes(&first, backend).await?;
        let retry_at = aged_out.into_iter().chain(expired).min();
        let next = match retry_at {
            Some(time) if retry_at == expired => format!(
                "Unsigned transactions hold part of it; if they are not used, it would pass after {time:.0}."
            ),
            Some(time) => format!("It would pass after {time:.0}."),
            None if self.ceilings.next().is_some() && self.fits_with(|usage| usage.held) => {
                "By the time there is room, the raised limit will have lapsed, so only a smaller call can pass.".to_owned()
            }
            None if self.may_fit_later() => {
                "It may pass once the transactions still under way are settled.".to_owned()
            }
            None => {
                "That is more than the whole limit, so only a smaller call can pass.".to_owned()
            }
        };
        let that = match self.may_fit_later() {
            true => "Together with earlier calls, that",
            false => "That",
        };
        let (terms, facts) = match self.quota.is_for_each_recipient {
            true => self.of_payees(cx),
            false => (
                format!(
                    "{limit} {unit} per {window}{}; {remaining} is left, and this call needs {need}{with_fees}",
                    raised_until(self.ceilings.now(None).1)
                ),
                format!("uses {need} {unit}{with_fees}"),
            ),
        };
        let message = format!("Policy \"{name}\" allows {terms}. {next}");
        let question =
            format!("Policy \"{name}\": This call {facts}. {that} needs the owner's approval.");
        let reason = Reason::new(message)
            .when_asking(question)
            .with("limit", limit)
            .with("actual", need)
            .with("used", used)
            .with("remaining", remaining);
        let mut reason = reason
            .with("asset", unit.as_str())
            .with("per", window.to_string());
        if self.quota.is_for_each_recipient {
            let listed = self.draws.iter().take(PAYEES_SHOWN).map(|draw| {
                let [limit, used, remaining, actual] = self.figures(draw);
                json!({ "recipient": draw.payee, "limit": limit, "used": used, "remaining": remaining, "actual": actual })
            });
            reason = reason
                .with("recipients", listed.collect::<Value>())
                .with("recipientCount", self.draws.len());
        }
        Ok(retry_at.into_iter().fold(reason, |reason, time| {
            reason.with("retryAt", format!("{time:.0}"))
        }))
    }

    /// What a refusal and an ask say of the payees that have no room.
    fn of_payees(&self, cx: &Context) -> (String, String) {
        let Quota { unit, window, .. } = &self.quota;
        let (usual, usual_until) = self.ceilings.now(None);
        let (mut terms, mut facts) = (Vec::new(), Vec::new());
        for draw in self.draws.iter().take(PAYEES_SHOWN) {
            let name = draw.payee.clone().unwrap_or_default();
            let name = name.parse().map_or(name, |it| cx.names().show_account(it));
            let [limit, _, remaining, need] = self.figures(draw);
            let own = match self.ceilings.now(draw.payee.as_deref()) {
                (own, until) if own != usual => format!(" of {limit}{}", raised_until(until)),
                _ => String::new(),
            };
            terms.push(format!(
                "{name} has {remaining} left{own}, and this call gives {need}"
            ));
            facts.push(format!("{need} {unit} to {name}"));
        }
        if let more @ 1.. = self.draws.len().saturating_sub(PAYEES_SHOWN) {
            terms.push(format!("it is too much for {more} more"));
            facts.push(format!("payments to {more} more"));
        }
        let usual = Amount::from_units(usual, self.quota.decimals);
        let (until, terms) = (raised_until(usual_until), terms.join("; "));
        (
            format!("each recipient {usual} {unit} per {window}{until}; {terms}"),
            format!("gives {}", facts.join(", ")),
        )
    }

    /// When enough of the bytes that were handed out can be proven to have expired unused.
    async fn expiry_of_unsigned_bytes(
        &self,
        draw: &Draw,
        backend: &Backend,
    ) -> Result<Option<Timestamp>> {
        let usage = draw.usage;
        if usage.held == 0 || self.draws.len() > 1 || !self.has_room(draw, usage.spent) {
            return Ok(None);
        }
        let is_own = |cost: &&Cost| {
            draw.payee.is_none() || cost.recipient.iter().any(|it| draw.names.contains(it))
        };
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
                    holds.push((
                        expires,
                        total(step.transaction.costs.iter().filter(is_own), is_covered),
                    ));
                }
            }
        }
        holds.sort_unstable();
        let mut held = usage.held;
        let enough = holds.into_iter().find(|(_, amount)| {
            held = held.saturating_sub(*amount);
            self.has_room(draw, usage.spent.saturating_add(held))
        });
        // The mirror node's newest block must have ended by then, and times are shown rounded down.
        let proven = PROOF_MARGIN + SignedDuration::from_secs(3);
        Ok(enough
            .map(|(expires, _)| shift(expires, proven))
            .filter(|time| *time > backend.now())
            .filter(|time| self.ceilings.next().is_none_or(|(lapse, _)| *time < lapse)))
    }

    /// When the plan would fit, under the limits of that time.
    async fn retry_time(mut self, store: &dyn Store) -> Result<Option<Timestamp>> {
        loop {
            let time = self.time_of_room(store).await?;
            match self.ceilings.next() {
                Some((lapse, later)) if time.is_some_and(|it| it >= lapse) => self.ceilings = later,
                _ => return Ok(time),
            }
        }
    }

    /// When enough of what was spent will have left the window.
    async fn time_of_room(&mut self, store: &dyn Store) -> Result<Option<Timestamp>> {
        if !self.fits_with(|usage| usage.held) {
            return Ok(None);
        }
        let (window, second) = (self.quota.window.clone(), SignedDuration::from_secs(1));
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
            let meter = Meter {
                window: Window::since(middle),
                ..Meter::clone(&self.meter)
            };
            self.read(store, &meter).await?;
            match self.fits() {
                true => enough = middle,
                false => too_early = middle,
            }
        }
        // Times are shown to the second, rounded down.
        Ok(window.ages_out(shift(enough, second)))
    }
}

fn raised_until(until: Option<Timestamp>) -> String {
    until.map_or_else(String::new, |time| format!(" until {time:.0}"))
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
        let Measure::Unapproved(asset) = measure else {
            continue;
        };
        let collected = format!("{}{asset}", Measure::COLLECTED);
        let copies = [
            (Measure::Outflow(*asset).to_string(), measure.to_string()),
            (
                collected.clone(),
                format!("{}{collected}", Measure::UNAPPROVED),
            ),
        ];
        for transaction in &mut plan.transactions {
            for (original, name) in &copies {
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
