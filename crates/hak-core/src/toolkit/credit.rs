//! Counting an allowance to a described contract, and the call that uses it, once between them.
//!
//! The allowance counts when it is granted, like any other, and is noted under `allowed:`. What a
//! call takes under it is noted under `drawn:` in place of an outflow. The store keeps the second
//! total within the first as it does a budget, so no two calls can use the same allowance.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use hak_payment::{Cost, StepState, Transaction};

use super::call_run::CallRun;
use crate::effects::Credit;
use crate::gate::Driver;
use crate::journal::sameness::name_of;
use crate::journal::transaction::{cost, total};
use crate::store::{Meter, Window};
use crate::{Effect, Effects, Error, Measure, Party, Result, codes};

/// How long after it is granted an allowance covers a call.
const LIFETIME: Duration = Duration::from_secs(86_400);

/// What one transaction grants and takes, in order, each with whom it is counted against.
pub(super) type Credits = Vec<(Credit, Party)>;

/// The most that may be drawn in all, and how much of it this plan draws.
#[derive(Clone)]
pub(super) struct Drawing {
    pub(super) meter: Arc<Meter>,
    pub(super) limit: u128,
    need: u128,
    /// If not, its own allowances cover it, whatever other calls draw.
    uses_earlier: bool,
}

pub(super) fn credits(effects: &Effects, payer: Party) -> Credits {
    let own = |effect: &Effect| {
        effect
            .credit()
            .filter(|it| it.owner == payer)
            .zip(effect.to)
    };
    // A schedule is counted when it is signed, and may never run.
    let items = effects
        .items()
        .iter()
        .filter(|_| effects.timings().is_empty());
    items.filter_map(own).collect()
}

impl CallRun {
    /// Rewrites the costs of the transactions of plan `number` that are not reserved yet.
    pub(super) async fn count_once(
        &self,
        driver: &Driver,
        number: u32,
        transactions: &mut [Transaction],
        credits: &[Credits],
    ) -> Result<()> {
        let mut steps = driver.payment().plan(number);
        let (mut granted, mut drawings) = (BTreeMap::new(), BTreeMap::new());
        for (transaction, credits) in transactions.iter_mut().zip(credits) {
            let is_reserved = steps
                .next()
                .is_some_and(|it| it.state != StepState::Planned);
            if is_reserved || transaction.costs.is_empty() {
                continue;
            }
            for (credit, payee) in credits {
                let name = Measure::drawn(credit.contract, credit.asset);
                let own: &mut u128 = granted.entry(name.clone()).or_default();
                if credit.is_granted {
                    let allowed = Measure::allowed(credit.contract, credit.asset);
                    add(&mut transaction.costs, &allowed, None, credit.units);
                    // What follows is sent only once this has executed, unless they go side by side.
                    *own = if transaction.independent {
                        0
                    } else {
                        credit.units
                    };
                    continue;
                }
                let mut covered = credit.units.min(*own);
                *own -= covered;
                if !drawings.contains_key(&name) {
                    drawings.insert(name.clone(), self.drawing(driver, credit).await?);
                }
                if let Some((drawing, left)) = drawings.get_mut(&name) {
                    let earlier = (credit.units - covered).min(*left);
                    *left -= earlier;
                    drawing.limit = drawing.limit.saturating_add(covered);
                    covered += earlier;
                    drawing.need = drawing.need.saturating_add(covered);
                    drawing.uses_earlier |= earlier > 0;
                }
                cover(&mut transaction.costs, credit, *payee, covered);
            }
        }
        let drawings = drawings.into_values().map(|(drawing, _)| drawing);
        *self.drawings.lock() = drawings.filter(|it| it.uses_earlier).collect();
        Ok(())
    }

    /// With what is left of the allowances that this agent's earlier calls granted.
    async fn drawing(&self, driver: &Driver, credit: &Credit) -> Result<(Drawing, u128)> {
        let (scope, store) = (&driver.stored.scope, self.kit.store());
        let drawn = Meter {
            ledger: scope.ledger.clone(),
            payer: scope.payer.clone(),
            agent: Some(scope.agent.clone()),
            tools: None,
            measures: vec![Measure::drawn(credit.contract, credit.asset)],
            window: Window::rolling(LIFETIME),
        };
        // A budget for some tools has not counted what another tool granted.
        let mut rules = self.entry.rules.iter();
        let is_for_some = rules.any(|it| it.tools.is_some() && it.needs.store);
        let allowed = Meter {
            tools: is_for_some.then(|| vec![self.entry.method().to_owned()]),
            measures: vec![Measure::allowed(credit.contract, credit.asset)],
            ..drawn.clone()
        };
        let limit = store.usage(&allowed).await?.spent;
        let left = limit.saturating_sub(store.usage(&drawn).await?.total());
        let drawing = Drawing {
            meter: Arc::new(drawn),
            limit,
            need: 0,
            uses_earlier: false,
        };
        Ok((drawing, left))
    }

    /// Refuses a call whose allowance another has taken since it was judged.
    pub(super) async fn check_drawings(&self) -> Result<()> {
        let drawings = self.drawings.lock().clone();
        for Drawing {
            meter, limit, need, ..
        } in drawings
        {
            let drawn = self.kit.store().usage(&meter).await?.total();
            if drawn.saturating_add(need) > limit {
                let message = "another call has just used the allowance that this one counted on, so nothing was signed; try again";
                return Err(Error::new(codes::NOT_EXECUTED, message));
            }
        }
        Ok(())
    }
}

/// Moves `units` out of the outflow to `payee`.
fn cover(costs: &mut Vec<Cost>, credit: &Credit, payee: Party, units: u128) {
    let (out, payee_name) = (Measure::Outflow(credit.asset).to_string(), name_of(payee));
    let is_it = |it: &&mut Cost| it.measure == out && it.recipient.as_ref() == Some(&payee_name);
    let Some(outflow) = costs.iter_mut().find(is_it).filter(|_| units > 0) else {
        return;
    };
    outflow.amount = outflow.amount.saturating_sub(units);
    costs.retain(|it| it.amount > 0);
    add(
        costs,
        &Measure::drawn(credit.contract, credit.asset),
        None,
        units,
    );
    // The allowance was counted against the contract, and not against whoever gets the output.
    if payee != credit.contract.into() {
        let share = format!("{}{}", Measure::COLLECTED, credit.asset);
        add(costs, &share, Some(payee_name), units);
    }
}

/// A transaction has one cost for each measure and recipient.
fn add(costs: &mut Vec<Cost>, measure: &str, recipient: Option<String>, units: u128) {
    let is_it = |it: &Cost| it.measure == measure && it.recipient == recipient;
    let amount = total(costs.iter().filter(|it| is_it(it)), |_| true).saturating_add(units);
    costs.retain(|it| !is_it(it));
    costs.push(Cost {
        recipient,
        ..cost(measure, amount)
    });
}
