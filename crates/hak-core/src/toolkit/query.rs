//! Stages 5 and 7 of a call that signs nothing.

use std::sync::Arc;

use hak_payment::{Event, Json, Repeat};

use super::answer::Caller;
use super::call_run::CallRun;
use super::repeat::Search;
use super::runner::Attempt;
use crate::gate::{Commit, Driver, Stop};
use crate::journal::transaction;
use crate::result::without_runner_keys;
use crate::rules::View;
use crate::{CoreAction, Effects, Error, Output, Plan, Status, ToolResult, codes};

impl CallRun {
    /// `is_approved` says that the call has already used the approval that its early stages asked for.
    pub(super) async fn answer_query(
        self: &Arc<Self>,
        output: Output,
        is_approved: bool,
    ) -> Attempt {
        let approved_asks = if is_approved { self.asks().len() } else { 0 };
        let action = Arc::new(CoreAction::Output(output.clone()));
        let effects = Arc::<Effects>::default();
        *self.built.lock() = Some((action.clone(), effects.clone()));
        self.run_rules(View::Built(&self.stage_5(&action, &effects)))
            .await?;
        if self.context.dry_run {
            return Ok(Some(self.end_dry_run(None, None)));
        }
        if self.asks().len() > approved_asks
            && let Some(unapproved) = Box::pin(self.use_approval()).await?
        {
            return Ok(unapproved);
        }
        let mut result = ToolResult::new(Status::Success, without_runner_keys(output));
        if self.context.mirror().is_stale() {
            result.warn("the mirror node does not show the latest transaction yet, so this result may be out of date");
        }
        let result = self.stage_7(result).await?;
        Ok(Some(self.announce(None, result).await))
    }

    /// Uses up the approval of the same query. If there is none, it gives how the attempt ends.
    pub(super) async fn use_approval(self: &Arc<Self>) -> Result<Option<Option<ToolResult>>, Stop> {
        let mut search = Search::new(self).await?;
        let mut run = match search.by_open_approval().await? {
            Some(earlier) if earlier.repeat == Repeat::Joins => self.take_part(earlier.driver),
            Some(earlier) => return self.repeat(earlier).await.map(Some),
            None => search.into_run()?,
        };
        run.guard.call_id = None;
        if let Err(stop) = self.require_approval(&run.driver, None).await {
            if run.driver.is_stored() {
                run.driver.commit(&Event::Resumed).await?;
                run = self.take_part(run.driver);
            }
            return Ok(Some(
                self.finish(run, Err(stop), None, &Caller::not_the_agent())
                    .await,
            ));
        }
        let output = Json::default();
        match run.driver.commit(&Event::Finished { output }).await? {
            Commit::Done(_) => Ok(None),
            _ => {
                let message = "the approval has just been used or withdrawn; call again";
                Err(Error::new(codes::APPROVAL_CLOSED, message).into())
            }
        }
    }

    /// A plan that its tool does not want signed: the answer is its Effects.
    pub(super) async fn describe(&self, driver: &Driver, plan: Plan) -> Attempt {
        let assessed = self.assess(driver.payment(), 0, plan).await?;
        let effects = match self.judge_assessed(driver, assessed).await {
            Ok(clearance) => clearance.effects,
            Err(Stop::Asks(request, _)) => Arc::new(transaction::effects(&request.effects)),
            Err(stop) => return Err(stop),
        };
        let message = format!("Nothing was signed. {}", effects.in_words().join(" "));
        let effects = serde_json::to_value(&effects).map_err(Error::from)?;
        let result = ToolResult::new(
            Status::Success,
            Output::new(message).with("effects", effects),
        );
        let result = self.stage_7(result).await?;
        Ok(Some(self.announce(None, result).await))
    }
}
