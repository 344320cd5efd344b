//! Putting one transaction for each payee in the place of one that failed for them all.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Applied;
use crate::event::{Now, Rejected, Transition};
use crate::state::{Step, StepState, Transaction};

impl Transition {
    pub(super) fn split(
        &mut self,
        run: u32,
        parts: &BTreeMap<String, Vec<Arc<Transaction>>>,
        fees: u128,
        now: Now,
    ) -> Applied {
        self.in_run(run)?;
        let mut found = 0;
        for step in std::mem::take(&mut self.payment.steps) {
            let Some((id, parts)) = step.id().and_then(|id| parts.get_key_value(id)) else {
                self.payment.steps.push(step);
                continue;
            };
            if !step.may_be_split() {
                return Err(Rejected::Stale);
            }
            if amounts(parts) != amounts([&step.transaction]) {
                return Err(Rejected::DifferentPlan);
            }
            found += 1;
            self.payment.steps.extend(parts.iter().map(|part| Step {
                plan: step.plan,
                transaction: part.clone(),
                hold: 0,
                state: StepState::Planned,
                part_of: Some(id.clone()),
            }));
        }
        if found != parts.len() {
            return Err(Rejected::Stale);
        }
        self.payment.fees_before_split = self.payment.fees_before_split.saturating_add(fees);
        self.audit_outcomes();
        self.moved(now);
        Ok(())
    }
}

/// Payees are left out, since an alias may have become an account between two readings.
fn amounts<'a>(
    transactions: impl IntoIterator<Item = &'a Arc<Transaction>>,
) -> Vec<(&'a str, u128)> {
    let rows = transactions.into_iter().flat_map(|it| &it.rows);
    let mut amounts: Vec<_> = rows.map(|row| (row.asset.as_str(), row.amount)).collect();
    amounts.sort_unstable();
    amounts
}
