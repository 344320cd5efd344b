//! The order of the seven stages, for a new call and for one that is joined.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::FutureExt;
use hak_payment::{Event, Phase};
use tracing::Instrument;

use super::Toolkit;
use super::answer::Caller;
use super::call_run::CallRun;
use super::repeat::Search;
use super::request::{Call, ReadCall};
use super::success;
use super::tool_state::ToolState;
use crate::contain::{contained, unless_panic};
use crate::gate::{Clearance, Cleared, Commit, Driver, Gate, Run, Stop, ToSigner};
use crate::params::scheduling::{self, Scheduling};
use crate::rules::View;
use crate::tool::{Normalised, TOOL_TIMEOUT};
use crate::{
    Context, CoreAction, Error, Output, Plan, Result, Status, ToolKind, ToolResult, codes,
};

/// How often a call may have to be matched again. Each time, another call has got further.
const MAX_RESTARTS: usize = 1000;

/// `None` means that the call must be matched against the journal again.
pub(super) type Attempt = Result<Option<ToolResult>, Stop>;

impl Toolkit {
    /// Runs a call. Dropping the future before stage 6 cancels the call. After that it
    /// finishes and is recorded, and a repeat of it gets its result.
    pub async fn run(&self, call: Call) -> ToolResult {
        let kit = self.current();
        if let Some(remote) = &kit.0.remote
            && let Some(result) = Box::pin(kit.run_through(remote, &call)).await
        {
            return result;
        }
        let context = || Context {
            caller: call.account,
            dry_run: call.dry_run,
            ..kit.context()
        };
        let entry = match kit.entry(&call.method) {
            Ok(entry) => entry,
            Err(error) => return kit.refuse_unknown_tool(&context(), error).await,
        };
        let call_run = |read| Arc::new(CallRun::new(&kit, entry, context(), read));
        let read = kit.refuse_if_closing();
        let read = match read.and_then(|()| call.read(entry, &context(), &kit.0.backend)) {
            Ok(read) => read,
            Err(error) => return call_run(ReadCall::default()).refuse(error.into()).await,
        };
        for _ in 0..MAX_RESTARTS {
            let call_run = call_run(read.clone());
            let span = tracing::info_span!("call", tool = entry.method());
            // Boxed, so that a caller who awaits many calls in one function needs little stack.
            match call_run.attempt().boxed().instrument(span).await {
                Ok(None) => {}
                Ok(Some(result)) => return result,
                Err(stop) => return call_run.refuse(stop).await,
            }
        }
        let message = "too many similar calls are under way; make the same call again later";
        call_run(read)
            .refuse(Error::new(codes::CANCELLED, message).into())
            .await
    }

    pub(super) fn refuse_if_closing(&self) -> Result<()> {
        let message = "the toolkit is shutting down, so this attempt signed nothing; make the same call again later";
        match self.0.closing.is_cancelled() {
            true => Err(Error::new(codes::CANCELLED, message)),
            false => Ok(()),
        }
    }
}

impl CallRun {
    /// Takes a call through matching and stages 1 to 5, and on to stage 6 if it is a new payment.
    async fn attempt(self: &Arc<Self>) -> Attempt {
        self.refuse_purchase_for_wallet()?;
        self.kit.recall_last_write(&self.context).await;
        let mut search = None;
        if self.entry.info.spec.kind == ToolKind::Transaction {
            let search = search.insert(Search::new(self).await?);
            match search.by_name_or_parameters().await? {
                Some(earlier) if self.context.dry_run => self.note_repeat(&earlier),
                Some(earlier) => return self.repeat(earlier).boxed().await,
                None => {}
            }
        }

        if let Some(search) = search.take_if(|_| self.entry.buys()) {
            return self.purchase(search).boxed().await;
        }

        self.run_stage_1().await?;
        let (mut params, scheduling) = self.normalise().await?;
        self.run_rules(View::Normalised(&self.stage_3())).await?;
        let mut state = ToolState::new(scheduling, self.context.caller);
        let is_list = self.is_list(&params);
        if is_list {
            // What is looked up for the Effects serves for the checks, which must see our last write.
            self.context.mirror().catch_up().boxed().await;
        }
        let (search, assessed) = loop {
            let plan = match self.build(&params, state.scheduling.as_ref()).await? {
                CoreAction::Plan(plan) => plan,
                CoreAction::Output(output) => {
                    search.iter().try_for_each(Search::refuse_taken_key)?;
                    return self.answer_query(output, false).boxed().await;
                }
            };
            let Some(mut found) = search.take() else {
                let message = "a query tool built a transaction; declare it a transaction tool";
                return Err(Error::msg(message).into());
            };
            if !self.context.dry_run {
                let goes_on = unless_panic(|| self.entry.tool.should_submit(&params, &plan));
                if !goes_on.ok_or_else(|| Error::msg("the tool crashed"))?? {
                    return self.describe(&found.into_run()?.driver, plan).boxed().await;
                }
            }

            // Only now is it known what the call would do, however it is spelled.
            let assessed = self.assess(&found.new.payment, 0, plan).await?;
            if self.repeated.get().is_some() {
                break (found, assessed);
            }
            if let Some(earlier) = found.by_effects(&assessed).await? {
                if !self.context.dry_run {
                    return self.repeat(earlier).boxed().await;
                }
                self.note_repeat(&earlier);
                break (found, assessed);
            }
            let overlap = found.overlap(&assessed).await?;
            if overlap.is_some() || self.call.paid_rows.is_some() {
                let rows: Vec<_> = assessed.rows().cloned().collect();
                let mending = self.mend(&mut found.new, &params, &rows, overlap, &mut state);
                if let Some(unpaid) = mending.boxed().await? {
                    (params, search) = (unpaid, Some(found));
                    continue;
                }
            }
            state.normalised = params.json.clone();
            state.names = self.names_in(&assessed.effects);
            found.set_tool_state(&state)?;
            break (found, assessed);
        };

        let may_replay = self.call.is_named() || self.kit.0.repeat_window.is_zero();
        let run = search.into_run()?;
        let mut judged = self.judge_assessed(&run.driver, assessed).await;
        if self.context.dry_run {
            let preview = self.preview(judged.err(), is_list.then_some(&params));
            return Ok(Some(preview.boxed().await));
        }
        if is_list
            && !matches!(judged, Err(Stop::Blocked { .. }))
            && let Err(refusal) = self.check_list(&params).boxed().await
        {
            judged = Err(refusal.into());
        }
        let this = self.clone();
        let submit = |caller| async move {
            match judged {
                Ok(clearance) => this.submit(run, params, Some(clearance), caller).await,
                Err(stop) => this.finish(run, Err(stop), None, &caller).await,
            }
        };
        Ok(self.detached(may_replay, submit).await)
    }

    /// Stage 2.
    async fn normalise(&self) -> Result<(Normalised, Option<Scheduling>)> {
        let (mut own, mut scheduling) = (self.call.given().clone(), None);
        if self.entry.takes_scheduling
            && let Some(asked) = self.call.params.get(scheduling::NAME)
        {
            scheduling = Scheduling::normalise(asked, &self.context).await?;
            let own = Arc::make_mut(&mut own).as_object_mut();
            own.map(|own| own.shift_remove(scheduling::NAME));
        }
        let normalising = self.entry.tool.normalise(&own, &self.context);
        let span = tracing::debug_span!("normalize_params");
        let params = contained("the tool", TOOL_TIMEOUT, normalising)
            .instrument(span)
            .await?;
        self.show(&params, scheduling.as_ref())?;
        Ok((params, scheduling))
    }

    /// Stage 4.
    async fn build(
        &self,
        params: &Normalised,
        scheduling: Option<&Scheduling>,
    ) -> Result<CoreAction> {
        let building = self.entry.tool.build(params, &self.context);
        let span = tracing::debug_span!("core_action");
        let built = contained("the tool", TOOL_TIMEOUT, building)
            .instrument(span)
            .await?;
        match (built, scheduling) {
            (built, None) => Ok(built),
            (CoreAction::Plan(plan), Some(scheduling)) => {
                scheduling.wrap(plan).map(CoreAction::Plan)
            }
            (CoreAction::Output(_), Some(_)) => Err(Error::invalid_param(
                scheduling::NAME,
                "this call builds no transaction to schedule",
            )),
        }
    }

    /// Takes part in an earlier payment: learns what became of it, and sends what is left.
    pub(super) async fn join(
        self: Arc<Self>,
        mut driver: Driver,
        caller: Caller,
    ) -> Option<ToolResult> {
        let params = self.restore(driver.payment());
        if !caller.is_the_agent {
            driver.stage(Event::Intervened);
        }
        if driver.payment().is_in_flight() {
            driver.take_over(driver.backend.patience).await;
            let housekeeping = self.kit.housekeeping();
            if housekeeping.wake_ledger_for(driver.payment()).boxed().await {
                driver.look_up().await;
            }
        }
        let payment = driver.payment();
        let resumed = match &payment.phase {
            _ if payment.is_in_doubt(driver.backend.now()) => Err(Stop::AsRecorded),
            // The network never judged it, so this call runs afresh.
            Phase::Void(failure) if failure.as_ref().is_none_or(|it| it.is_passing) => {
                match driver.commit(&Event::Swept { is_idle: false }).await {
                    Ok(_) => return None,
                    Err(error) => Err(error.into()),
                }
            }
            Phase::Succeeded { output: None, .. } => Ok(()),
            _ => match driver.commit(&Event::Resumed).await {
                Ok(Commit::Done(_)) => Ok(()),
                Ok(_) => Err(Stop::AsRecorded),
                Err(error) => Err(error.into()),
            },
        };

        let run = self.take_part(driver);
        match (resumed, params) {
            (resumed, _) if self.entry.buys() => self.rejoin(run, resumed, caller).boxed().await,
            (Ok(()), Ok(params)) => self.submit(run, params, None, caller).await,
            (Err(stop), params) => {
                self.finish(run, Err(stop), params.ok().as_ref(), &caller)
                    .await
            }
            (Ok(()), Err(error)) => self.finish(run, Err(error.into()), None, &caller).await,
        }
    }

    /// Stage 6, and the end. With no `clearance` the journal's first plan is judged again.
    async fn submit(
        self: Arc<Self>,
        mut run: Run,
        params: Normalised,
        clearance: Option<Clearance>,
        caller: Caller,
    ) -> Option<ToolResult> {
        (run.is_list, run.caller) = (self.is_list(&params), caller.waiting.clone());
        let before = run.driver.payment();
        let executed = before
            .steps
            .iter()
            .filter(|step| step.is_executed())
            .count();
        let (moved_at, is_scheduled) = (before.moved_at, self.is_scheduled());
        let cleared = clearance.map(|clearance| Cleared::new(&run, clearance));
        let to_signer = ToSigner::new(self.clone(), run, is_scheduled);
        let gate = Gate(to_signer.clone());
        let stage_6 = async {
            let cleared = match cleared {
                Some(cleared) => cleared,
                None => gate.clear(Plan::default()).await?,
            };
            (self.entry.tool)
                .submit(&params, cleared, &gate, &self.context)
                .await
        };
        let span = tracing::debug_span!("secondary_action");
        let output = AssertUnwindSafe(stage_6)
            .catch_unwind()
            .instrument(span)
            .await;
        let output = output.unwrap_or_else(|_| Err(Error::msg("the tool crashed")));

        let (mut run, stop) = to_signer.take_run().await?;
        run.driver.compare_soon().boxed().await;
        let mut ending = stop.map_or_else(|| output.map_err(Stop::from), Err);
        if let Ok(output) = &mut ending {
            if is_scheduled {
                success::add_schedule(output, run.driver.payment(), &self.context).await;
            }
            if run.driver.payment().request.mends_since.is_some() {
                self.release_mended(run.driver.payment()).boxed().await;
            }
            if run.has_started && executed > 0 {
                success::add_resumed(output, executed, moved_at);
            }
        }
        self.finish(run, ending, Some(&params), &caller).await
    }

    /// Runs `work` to its end, whether or not the caller stays to wait.
    pub(super) async fn detached<F>(
        &self,
        may_replay: bool,
        work: impl FnOnce(Caller) -> F,
    ) -> Option<ToolResult>
    where
        F: Future<Output = Option<ToolResult>> + Send + 'static,
    {
        let waiting = Arc::new(());
        let work = work(Caller::new(may_replay, Arc::downgrade(&waiting))).boxed();
        let task = self.kit.0.backend.tasks.spawn(work.in_current_span());
        task.await.unwrap_or_else(|_| {
            let message = "The call was interrupted, and its outcome is not known. Do not make the payment another way.";
            Some(ToolResult::new(Status::Unknown, Output::new(message)))
        })
    }
}
