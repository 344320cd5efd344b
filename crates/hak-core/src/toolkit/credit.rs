//! Counting an allowance to a described contract, and the call that uses it, once between them.
//!
//! Within one plan the call counts, and the allowance only for what the call does not use. Any other
//! allowance counts when it is granted, and is noted under `allowed:`. What later calls take under it
//! is noted under `drawn:` in place of an outflow. The store keeps the second total within the first as
//! it does a budget, so no two calls can use the same allowance.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use hak_payment::{Cost, JudgedPlan, StepState};

use super::call_run::CallRun;
use super::catalog::Rule;
use crate::effects::Credit;
use crate::gate::Driver;
use crate::journal::sameness::name_of;
use crate::journal::transaction::{cost, total};
use crate::store::{Meter, Window};
use crate::{Effect, Effects, Error, Measure, Party, Quota, Result, codes};

const DAY: i64 = 86_400;
/// Longer than an allowance covers calls, which is until the end of the next day.
const MEMORY: Duration = Duration::from_secs(3 * 86_400);

/// What one transaction grants and takes, in order, each with whom it is counted against.
pub(super) type Credits = Vec<(Credit, Party)>;

/// The allowances of one day for one contract and asset, and how much of them a plan draws.
#[derive(Clone)]
pub(super) struct Drawing {
    pub(super) meter: Arc<Meter>,
    pub(super) limit: u128,
    used: u128,
    need: u128,
}

pub(super) fn credits(effects: &Effects, payer: Party) -> Credits {
    let own = |it: &Effect| it.credit().filter(|it| it.owner == payer).zip(it.to);
    // A schedule is counted when it is signed, and may never run.
    let is_prompt = effects.timings().is_empty();
    let items = effects.items().iter().filter(|_| is_prompt);
    items.filter_map(own).collect()
}

/// A draw is noted under the day of its allowance, so that the two lapse together.
fn measure(kind: &str, credit: &Credit, day: i64) -> String {
    format!("{kind}:{}:{}:{day}", credit.contract, credit.asset)
}

impl CallRun {
    /// Rewrites the costs of the plan's transactions that are not reserved yet.
    pub(super) async fn count_once(
        &self,
        driver: &Driver,
        plan: &mut JudgedPlan,
        credits: &[Credits],
        quotas: &[(&Arc<Rule>, Quota)],
    ) -> Result<()> {
        let today = self.context.now().as_second().div_euclid(DAY);
        let steps: Vec<_> = driver.payment().plan(plan.number).collect();
        let (mut taken_later, mut drawings) = (HashMap::new(), BTreeMap::new());
        let transactions = plan.transactions.iter_mut().zip(credits).enumerate();
        for (place, (transaction, credits)) in transactions.rev() {
            let is_reserved = (steps.get(place)).is_some_and(|it| it.state != StepState::Planned);
            if is_reserved || transaction.costs.is_empty() {
                continue;
            }
            let costs = &mut Arc::make_mut(transaction).costs;
            for (credit, payee) in credits.iter().rev() {
                let later: &mut u128 =
                    (taken_later.entry((credit.contract, credit.asset))).or_default();
                if credit.is_granted {
                    let used = credit.units.min(std::mem::take(later));
                    lower(costs, credit, *payee, used);
                    add(
                        costs,
                        &measure("allowed", credit, today),
                        None,
                        credit.units - used,
                    );
                    continue;
                }
                *later = later.saturating_add(credit.units);
                let mut rest = credit.units;
                for day in [today - 1, today] {
                    let name = measure("drawn", credit, day);
                    if !drawings.contains_key(&name) {
                        let drawing = self.drawing(driver, credit, day, quotas).await?;
                        drawings.insert(name.clone(), drawing);
                    }
                    let covered = drawings.get_mut(&name).map_or(0, |it| it.draw(rest));
                    add(costs, &name, None, covered);
                    rest -= covered;
                }
                lower(costs, credit, *payee, credit.units - rest);
                // The allowance was counted against the contract, and not against whoever gets the output.
                if *payee != credit.contract.into() {
                    let share = format!("{}{}", Measure::COLLECTED, credit.asset);
                    add(costs, &share, Some(name_of(*payee)), credit.units - rest);
                }
            }
        }
        *self.drawings.lock() = drawings.into_values().filter(|it| it.need > 0).collect();
        Ok(())
    }

    /// What this agent's earlier calls granted on `day`, as far as each of `quotas` has counted it.
    async fn drawing(
        &self,
        driver: &Driver,
        credit: &Credit,
        day: i64,
        quotas: &[(&Arc<Rule>, Quota)],
    ) -> Result<Drawing> {
        let (scope, store) = (&driver.stored.scope, self.kit.store());
        let drawn = Meter {
            ledger: scope.ledger.clone(),
            payer: scope.payer.clone(),
            agent: Some(scope.agent.clone()),
            tools: None,
            measures: vec![measure("drawn", credit, day)],
            window: Window::rolling(MEMORY),
        };
        let measures = [
            Measure::Outflow(credit.asset),
            Measure::Unapproved(credit.asset),
        ];
        let counting =
            (quotas.iter()).filter(|(_, it)| measures.iter().any(|one| it.measures.contains(one)));
        let lists = counting.filter_map(|(rule, _)| rule.tools.clone());
        let allowed = Meter {
            tools: lists
                .reduce(|all, next| all.into_iter().filter(|it| next.contains(it)).collect()),
            measures: vec![measure("allowed", credit, day)],
            ..drawn.clone()
        };
        let mut granted = store.usage(&allowed).await?;
        // A wallet may have sent it by now. If that cannot be told, the call counts in full.
        if granted.held > 0 && driver.backend.reconcile(&[]).await.is_ok() {
            granted = store.usage(&allowed).await?;
        }
        Ok(Drawing {
            limit: granted.spent,
            used: store.usage(&drawn).await?.total(),
            meter: Arc::new(drawn),
            need: 0,
        })
    }

    /// Refuses a call whose allowance another has taken since it was judged.
    pub(super) async fn check_drawings(&self) -> Result<()> {
        let drawings = self.drawings.lock().clone();
        for drawing in drawings {
            let used = self.kit.store().usage(&drawing.meter).await?.total();
            if used.saturating_add(drawing.need) > drawing.limit {
                let message = "another call has just used the allowance that this call needs, so nothing was signed; try again";
                return Err(Error::new(codes::NOT_EXECUTED, message));
            }
        }
        Ok(())
    }
}

impl Drawing {
    /// Takes as much of `wanted` as is left.
    fn draw(&mut self, wanted: u128) -> u128 {
        let left = self.limit.saturating_sub(self.used) - self.need;
        self.need += wanted.min(left);
        wanted.min(left)
    }
}

/// Takes `units` off the outflow to `payee`.
fn lower(costs: &mut Vec<Cost>, credit: &Credit, payee: Party, units: u128) {
    let (out, payee) = (Measure::Outflow(credit.asset).to_string(), name_of(payee));
    let is_it = |it: &&mut Cost| it.measure == out && it.recipient.as_ref() == Some(&payee);
    if let Some(outflow) = costs.iter_mut().find(is_it) {
        outflow.amount = outflow.amount.saturating_sub(units);
    }
    costs.retain(|it| it.amount > 0);
}

/// A transaction has one cost for each measure and recipient.
fn add(costs: &mut Vec<Cost>, measure: &str, recipient: Option<String>, units: u128) {
    let is_it = |it: &Cost| it.measure == measure && it.recipient == recipient;
    let amount = total(costs.iter().filter(|it| is_it(it)), |_| true).saturating_add(units);
    costs.retain(|it| !is_it(it));
    costs.extend((amount > 0).then(|| Cost {
        recipient,
        ..cost(measure, amount)
    }));
}
