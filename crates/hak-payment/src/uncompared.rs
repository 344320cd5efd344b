//! Which of a payment's contract calls have yet to be compared with their Effects.

use crate::state::{Payment, Step};
use crate::watch::Watch;

impl Payment {
    /// What `step` is to be compared with, if anything can come of that.
    pub fn watch<'a>(&self, step: &'a Step) -> Option<&'a Watch> {
        let watch = step.transaction.watch.as_ref()?;
        // With no store there are no costs to correct, and nothing is kept for as long as a schedule waits.
        let matters = !step.transaction.costs.is_empty()
            || (!watch.contracts.is_empty() && !watch.is_scheduled);
        let last = || self.steps.iter().rfind(|it| it.is_executed())?.id();
        let is_altered = self.altered.is_some() && last() == step.id();
        (matters && !is_altered).then_some(watch)
    }

    /// The contract calls that have executed, or may have, and have not been compared.
    pub fn uncompared(&self) -> impl Iterator<Item = (&Step, &Watch)> {
        let is_open = |step: &&Step| {
            step.may_have_executed() && step.id().is_some_and(|id| !self.compared.contains_key(id))
        };
        let calls = self
            .steps
            .iter()
            .filter(|it| it.transaction.watch.is_some());
        calls
            .filter(is_open)
            .filter_map(|step| Some((step, self.watch(step)?)))
    }
}
