//! What a tool that pays a list gets from the runner: a check of every row before anything is signed.

use std::sync::Arc;

use super::call_run::CallRun;
use crate::contain::unless_panic;
use crate::forecast::{self, Obstacle};
use crate::tool::Normalised;
use crate::{CoreAction, Effects, Error, Plan, Result};

impl CallRun {
    pub(super) fn is_list(&self, params: &Normalised) -> bool {
        unless_panic(|| self.entry.tool.is_list(params)) == Some(true)
    }

    /// Refuses the plan that was last judged if the mirror node shows that any of it would fail.
    pub(super) async fn check_list(&self, params: &Normalised) -> Result<()> {
        let action = self.built.lock().as_ref().map(|it| Arc::clone(&it.0));
        let Some(CoreAction::Plan(plan)) = action.as_deref() else {
            return Ok(());
        };
        let effects = self.complete_effects(&plan.bodies).await?;
        let found = self.obstacles(plan, &effects).await?;
        self.refuse_list(params, &found).map_or(Ok(()), Err)
    }

    pub(super) async fn obstacles(&self, plan: &Plan, effects: &Effects) -> Result<Vec<Obstacle>> {
        let known = self.facts.lock().as_ref().map(forecast::Known::of);
        forecast::obstacles(plan, effects, known.unwrap_or_default(), &self.context).await
    }

    pub(super) fn refuse_list(&self, params: &Normalised, found: &[Obstacle]) -> Option<Error> {
        let first = found.first()?;
        let worded = || self.entry.tool.refuse_rows(params, found);
        let plain = || Error::new(first.code, &first.reason);
        Some(unless_panic(worded).flatten().unwrap_or_else(plain))
    }
}
