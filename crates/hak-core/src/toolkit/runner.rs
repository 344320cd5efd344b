//! The order of the seven stages.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde_json::Value;
use tracing::Instrument;

use super::delivery::Delivery;
use super::repeat::{Earlier, UNCLAIMED_LIFETIME};
use super::request::{Call, fingerprint};
use super::trial::{Stop, Trial};
use super::{Toolkit, report};
use crate::contain::{contained, unless_panic};
use crate::gate::record::{Record, State};
use crate::gate::step::{Step, StepState};
use crate::gate::{Attendance, Journal};
use crate::params::scheduling::{self, Scheduling};
use crate::rules::View;
use crate::tool::{Normalised, TOOL_TIMEOUT};
use crate::{
    AgentMode, Context, CoreAction, Effects, Error, Gate, Output, Plan, Result, Status, ToolKind,
    ToolResult, codes,
};

/// How often a call may turn out to be a repeat of one that then has no effect.
const MAX_RESTARTS: usize = 20;

/// `None` means that the call must be matched against the journal again.
type Attempt = Result<Option<Delivery>, Stop>;

impl Toolkit {
    /// Runs a call, and leaves it to the caller to say when the result has arrived where it was
    /// going. A success that never arrives is the answer to the same call made again.
    pub async fn start(&self, call: Call) -> Delivery {
        self.current().start_call(call).await
    }

    async fn start_call(&self, call: Call) -> Delivery {
        let context = Context {
            caller: call.account,
            dry_run: call.dry_run,
            ..self.context()
        };
        let entry = match self.entry(&call.method) {
            Ok(entry) => entry,
            Err(error) => return self.refuse_unknown_tool(&context, error).await,
        };
        let read = match self.0.closing.is_cancelled() {
            true => Err(Error::new(
                codes::CANCELLED,
                "the toolkit is shutting down, so this attempt signed nothing; make the same call again later",
            )),
            false => call.read(entry, &context, &self.0.backend),
        };
        let trial = |raw, key| {
            Arc::new(Trial::new(
                self,
                entry,
                context.clone(),
                raw,
                key,
                call.progress.clone(),
            ))
        };
        let (raw, key) = match read {
            Ok((raw, key)) => (Arc::new(raw), key),
            Err(error) => return trial(Arc::default(), None).end(error.into()).await,
        };
        for _ in 0..MAX_RESTARTS {
            let trial = trial(raw.clone(), key.clone());
            // Boxed, so that a caller who awaits many calls in one function needs little stack.
            match trial
                .attempt()
                .boxed()
                .instrument(tracing::info_span!("call", tool = entry.method()))
                .await
            {
                Ok(None) => {}
                Ok(Some(delivery)) => return delivery,
                Err(stop) => return trial.end(stop).await,
            }
        }
        trial(raw, key)
            .end(
                Error::new(
                    codes::CANCELLED,
                    "other calls keep taking this idempotency key",
                )
                .into(),
            )
            .await
    }

    /// Carries out an approved call for a caller who is not here to be told.
    pub(super) async fn carry_out_approved(&self, record: Record) -> Option<ToolResult> {
        let entry = self.entry(&record.doc.tool).ok()?;
        let context = Context {
            caller: record.doc.caller,
            ..self.context()
        };
        let trial = Arc::new(Trial::new(
            self,
            entry,
            context,
            record.doc.params.shared(),
            record.key.clone(),
            None,
        ));
        let journal = Journal::new(self.0.backend.clone(), record);
        let delivery = trial
            .detached(trial.clone().resume(journal, false).boxed())
            .await?;
        Some(delivery.result().clone())
    }
}

impl Trial {
    async fn attempt(self: &Arc<Self>) -> Attempt {
        let (cx, kit, backend) = (&self.context, &self.kit, &self.kit.0.backend);
        let is_transaction = self.entry.info.spec.kind == ToolKind::Transaction;
        if backend.keeps_records
            && !backend.has_recalled()
            && let Ok(scope) = kit.scope(cx).await
        {
            backend.recall_last_write(&scope).await;
        }
        // Bytes with no key are new bytes each time, unless the call waits for an approval.
        let has_policy = self.entry.rules.iter().any(|rule| rule.policy().is_some());
        let may_repeat = self.key.is_some() || cx.mode() == AgentMode::Autonomous || has_policy;
        let mut record = None;
        if is_transaction {
            let new = record.insert(self.new_record(may_repeat).await?);
            let earlier = if may_repeat && !cx.dry_run {
                kit.find_earlier(new).await?
            } else {
                None
            };
            match earlier {
                Some(Earlier::Answered(journal, caller)) => {
                    return Ok(Some(self.replay(journal).await.awaited_by(caller)));
                }
                Some(Earlier::Unfinished(journal, caller))
                    if !journal.record.doc.steps.is_empty() =>
                {
                    if journal.record.doc.state == State::Approved {
                        kit.check_suspension_of_approval()?;
                    }
                    let delivery = self
                        .detached(self.clone().resume(journal, true).boxed())
                        .await;
                    return Ok(delivery.map(|delivery| delivery.awaited_by(caller)));
                }
                _ => {}
            }
        }

        self.heard_early.store(true, Ordering::Relaxed);
        self.hear(View::Raw(&self.stage_1())).await?;
        let (normalised, scheduling) = self
            .normalise()
            .instrument(tracing::debug_span!("normalize_params"))
            .await?;
        self.hear(View::Normalised(&self.stage_3())).await?;
        let build = contained(
            "the tool",
            TOOL_TIMEOUT,
            self.entry.tool.build(&normalised, cx),
        );
        let plan = match build
            .instrument(tracing::debug_span!("core_action"))
            .await?
        {
            CoreAction::Plan(plan) => plan,
            CoreAction::Output(_) if scheduling.is_some() => {
                return Err(Error::invalid_param(
                    scheduling::NAME,
                    "this call builds no transaction to schedule",
                )
                .into());
            }
            CoreAction::Output(output) => return self.answer(output).boxed().await,
        };
        let plan = match &scheduling {
            Some(scheduling) => scheduling.wrap(plan)?,
            None => plan,
        };
        let mut record = record.ok_or_else(|| {
            Error::msg("a query tool built a transaction; declare it a transaction tool")
        })?;
        (record.doc.normalised, record.doc.scheduling) =
            (normalised.json.clone().into(), scheduling);

        if cx.dry_run {
            return Ok(Some(self.preview(&record, plan).await));
        }
        let goes_on = unless_panic(|| self.entry.tool.should_submit(&normalised, &plan));
        if !goes_on.ok_or_else(|| Error::msg("the tool crashed"))?? {
            return self.describe(&record, plan).await;
        }
        let journal = Journal::new(backend.clone(), record);
        let caller = Attendance::new(&journal);
        let submitted = self.detached(self.clone().submit(journal, normalised, plan, true).boxed());
        Ok(submitted.await.map(|delivery| delivery.awaited_by(caller)))
    }

    pub(super) async fn new_record(&self, may_repeat: bool) -> Result<Record> {
        let mut record = Record::new(self.kit.scope(&self.context).await?, self.entry.method());
        if may_repeat {
            record.fingerprint = fingerprint(self.entry.method(), &self.raw);
            record.owner = Some(self.kit.store().owner().await?);
        }
        (record.key, record.doc.params, record.doc.caller) = (
            self.key.clone(),
            self.raw.clone().into(),
            self.context.caller,
        );
        record.doc.moved_at = self.context.now();
        Ok(record)
    }

    /// Stage 2.
    async fn normalise(&self) -> Result<(Normalised, Option<Scheduling>)> {
        let (mut own, mut scheduling) = (self.raw.clone(), None);
        if self.entry.takes_scheduling
            && let Some(asked) = self.raw.get(scheduling::NAME)
        {
            scheduling = Scheduling::normalise(asked, &self.context).await?;
            Arc::make_mut(&mut own)
                .as_object_mut()
                .map(|own| own.shift_remove(scheduling::NAME));
        }
        let normalised = contained(
            "the tool",
            TOOL_TIMEOUT,
            self.entry.tool.normalise(&own, &self.context),
        )
        .await?;
        self.show(&normalised, scheduling.as_ref())?;
        Ok((normalised, scheduling))
    }

    /// Sets the normalised parameters that hooks and policies see.
    fn show(&self, normalised: &Normalised, scheduling: Option<&Scheduling>) -> Result<()> {
        let mut shown = normalised.json.clone();
        if let Some(scheduling) = scheduling
            && let Value::Object(fields) = Arc::make_mut(&mut shown)
        {
            fields.insert(
                scheduling::NAME.to_owned(),
                serde_json::to_value(scheduling)?,
            );
        }
        self.normalised.get_or_init(|| shown);
        Ok(())
    }

    /// Stages 5 and 7 of a call that signs nothing.
    async fn answer(self: &Arc<Self>, output: Output) -> Attempt {
        let (action, effects) = (
            Arc::new(CoreAction::Output(output.clone())),
            Arc::<Effects>::default(),
        );
        *self.built.lock() = Some((action.clone(), effects.clone()));
        self.hear(View::Built(&self.stage_5(&action, &effects)))
            .await?;
        if self.context.dry_run {
            return Ok(Some(self.end_dry_run(None, None)));
        }
        if !self.asks().is_empty()
            && let Some(waiting) = self.ask_about_query().await?
        {
            return Ok(Some(waiting));
        }
        let mut result = ToolResult::new(Status::Success, report::without_runner_keys(output));
        if self.context.mirror().is_stale() {
            result.warn("the mirror node does not show the latest transaction yet, so this may be out of date");
        }
        let result = self.stage_7(result).await;
        Ok(Some(self.announce(None, result, "success").await))
    }

    /// Uses the approval of the same query if there is one, and otherwise gives the answer to wait.
    async fn ask_about_query(self: &Arc<Self>) -> Attempt {
        let new = Record {
            key: None,
            ..self.new_record(true).await?
        };
        let mut journal = match self.kit.find_earlier(&new).await? {
            Some(Earlier::Answered(journal, caller)) => {
                return Ok(Some(self.replay(journal).await.awaited_by(caller)));
            }
            Some(Earlier::Unfinished(journal, caller)) if journal.record.doc.steps.is_empty() => {
                caller.end();
                journal
            }
            _ => Journal::new(self.kit.0.backend.clone(), new),
        };
        if let Err(stop) = self.require_approval(&journal.record, None).await {
            return Ok(self.close(journal, Err(stop), None, false).await);
        }
        let used = journal.update(|record, _| {
            record
                .doc
                .approval
                .iter_mut()
                .for_each(|asked| asked.used = true);
            std::mem::replace(&mut record.doc.state, State::Failed) == State::Approved
        });
        match used.await? {
            crate::gate::Updated::Done => Ok(None),
            _ => Err(Error::new(
                codes::APPROVAL_CLOSED,
                "the approval has just been used or withdrawn; call again",
            )
            .into()),
        }
    }

    /// A plan that its tool does not want signed: the answer is its Effects.
    async fn describe(self: &Arc<Self>, record: &Record, plan: Plan) -> Attempt {
        let effects = match self.clear(record, 0, plan).await {
            Ok(clearance) => clearance.batch.effects,
            Err(Stop::Asks(asked, _)) => asked.effects,
            Err(stop) => return Err(stop),
        };
        let output = Output::new(format!(
            "Nothing was signed. {}",
            effects.in_words().join(" ")
        ));
        let result = ToolResult::new(
            Status::Success,
            output.with(
                "effects",
                serde_json::to_value(&effects).map_err(Error::from)?,
            ),
        );
        let result = self.stage_7(result).await;
        Ok(Some(self.announce(None, result, "success").await))
    }

    /// Runs `work` to its end, whether or not the caller stays to wait.
    async fn detached(&self, work: BoxFuture<'static, Option<Delivery>>) -> Option<Delivery> {
        if self.context.mode() == AgentMode::ReturnBytes {
            return work.await;
        }
        self.kit.0.backend.tasks.spawn(work.in_current_span()).await.unwrap_or_else(|_| {
            let message = "The call was interrupted, and its outcome is not known. Do not make the payment another way.";
            Some(Delivery::unrecorded(ToolResult::new(Status::Unknown, Output::new(message))))
        })
    }

    /// Stages 5 and 6, and the end.
    async fn submit(
        self: Arc<Self>,
        journal: Journal,
        normalised: Normalised,
        plan: Plan,
        attended: bool,
    ) -> Option<Delivery> {
        let (steps, moved_at) = (&journal.record.doc.steps, journal.record.doc.moved_at);
        let executed = steps.iter().filter_map(Step::receipt).count();
        let had_finished = journal.record.version > 0 && executed == steps.len();
        let gate = Gate::new(self.clone(), journal);
        let stage_6 = async {
            self.entry
                .tool
                .submit(&normalised, gate.clear(plan).await?, &gate, &self.context)
                .await
        };
        let stage_6 = AssertUnwindSafe(stage_6)
            .catch_unwind()
            .instrument(tracing::debug_span!("secondary_action"));
        let output = stage_6
            .await
            .unwrap_or_else(|_| Err(Error::msg("the tool crashed")));

        let passage = gate.into_passage();
        let ending = match passage.stop.map_or_else(|| output.map_err(Stop::from), Err) {
            Ok(output) => {
                Ok(report::with_schedule(&passage.journal.record, output, &self.context).await)
            }
            stopped => stopped,
        };
        let is_stale = had_finished
            && !passage.stamped
            && self.context.now().duration_since(moved_at) >= UNCLAIMED_LIFETIME;
        let is_unwanted = is_stale && attended && self.key.is_none() && ending.is_ok();
        let ending = ending.map(|output| match passage.stamped && executed > 0 {
            true => (report::resumed(output, executed, moved_at), false),
            false => (output, !passage.stamped),
        });
        let delivery = self
            .close(passage.journal, ending, Some(&normalised), attended)
            .await?;
        if is_unwanted && delivery.result().is_success() {
            // It was found to have succeeded long ago, so this is a new payment.
            delivery.delivered().await;
            return None;
        }
        Some(delivery)
    }

    /// Takes over an earlier call, learns what became of it, and sends what is left.
    async fn resume(self: Arc<Self>, mut journal: Journal, attended: bool) -> Option<Delivery> {
        let was_open: Vec<_> = journal
            .record
            .doc
            .steps
            .iter()
            .filter_map(Step::stamp)
            .map(|stamp| stamp.id)
            .collect();
        let restored = unless_panic(|| {
            self.entry
                .tool
                .restore(Value::clone(&journal.record.doc.normalised))
        });
        let normalised = restored
            .unwrap_or_else(|| Err(Error::msg("the tool crashed")))
            .and_then(|normalised| {
                self.show(&normalised, journal.record.doc.scheduling.as_ref())?;
                Ok(normalised)
            });
        let taken = journal.take_over(true).await;
        let normalised = match taken.and(normalised) {
            Ok(normalised) => normalised,
            Err(error) => return self.close(journal, Err(error.into()), None, attended).await,
        };
        journal.resolve(self.kit.0.backend.patience).await;

        let (record, now) = (&journal.record, self.context.now());
        let has_just_failed = |step: &&Step| {
            step.transaction_id()
                .is_some_and(|id| was_open.contains(&id))
        };
        let failure = record
            .doc
            .steps
            .iter()
            .filter(has_just_failed)
            .filter_map(Step::failure)
            .find(|error| error.code() != codes::NOT_EXECUTED);
        let is_unknown = record
            .doc
            .steps
            .iter()
            .any(|step| step.stamp().is_some() && !step.is_on_offer(now));
        if is_unknown || (failure.is_some() && record.had_no_effect()) {
            return self
                .close(
                    journal,
                    Err(failure.map_or(Stop::AsRecorded, Stop::Failed)),
                    Some(&normalised),
                    attended,
                )
                .await;
        }

        let has_news = journal.has_news();
        let replanned = journal.update(|record, change| {
            // It comes first, as a step that is planned again forgets its id.
            change.audit = has_news.then(|| record.resolution());
            if record.had_no_effect()
                && matches!(record.doc.state, State::Open | State::Handed)
                && record
                    .doc
                    .steps
                    .iter()
                    .all(|step| step.state != StepState::Held)
            {
                record.doc.state = State::Failed;
                return true;
            }
            let is_open = record.doc.state != State::Failed;
            let failed = record
                .doc
                .steps
                .iter_mut()
                .filter(|step| is_open && step.failure().is_some());
            failed.map(|step| step.state = StepState::Planned).count() > 0
        });
        match replanned.await {
            Err(error) => {
                self.close(journal, Err(error.into()), Some(&normalised), attended)
                    .await
            }
            Ok(_) if journal.record.doc.state == State::Failed => None,
            Ok(_) => {
                self.submit(journal, normalised, Plan::default(), attended)
                    .await
            }
        }
    }
}
