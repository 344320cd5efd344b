//! A program's side of a call: its own tool, hooks and policies, each run when the guard asks.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use futures_util::FutureExt;
use parking_lot::Mutex;
use serde_json::Value;

use super::cancelled::Awaited;
use super::client::{Remote, unanswered};
use crate::contain::{contained, unless_panic};
use crate::gate::{Passage, Stop};
use crate::remote::GuardClient;
use crate::remote::protocol::{
    Answer, Built, ProgramTool, Request, Stage, Step, Task, Turn, WireCall,
};
use crate::result::{joined, without_runner_keys};
use crate::rules::View;
use crate::tool::{Normalised, TOOL_TIMEOUT};
use crate::toolkit::audit::outcome;
use crate::toolkit::call_run::CallRun;
use crate::toolkit::catalog::Entry;
use crate::toolkit::request::ReadCall;
use crate::toolkit::{Call, CallRecord, Toolkit};
use crate::{
    Cleared, Context, CoreAction, Effects, Error, Gate, Handled, Plan, PostSecondaryAction, Result,
    Status, StepOutcome, ToolResult, codes,
};

/// One call, as the program holds it.
struct Conversation {
    kit: Toolkit,
    remote: Arc<Remote>,
    entry: Arc<Entry>,
    call: ReadCall,
    dry_run: bool,
    state: Mutex<State>,
    /// Whether the guard may have begun to pay.
    may_have_paid: AtomicBool,
}

struct State {
    session: String,
    /// The guard's run, and the program's own that goes with it.
    run: (u32, Arc<CallRun>),
    normalised: Option<Arc<Normalised>>,
    /// How the conversation has ended.
    end: Option<Result<Ending>>,
}

type Ending = (ToolResult, Option<Effects>, Vec<StepOutcome>);

impl Toolkit {
    pub(super) async fn run_as_program(
        &self,
        remote: &Arc<Remote>,
        entry: &Arc<Entry>,
        call: &Call,
    ) -> ToolResult {
        let context = || Context {
            dry_run: call.dry_run,
            ..self.context()
        };
        // Nothing may go to an account that a name no longer stands for.
        let named = remote.refresh_declarations(&self.0.setting.network).await;
        let mut read = match named.and_then(|()| call.read(entry, &context(), &self.0.backend)) {
            Ok(read) => read,
            Err(error) => {
                return CallRun::new(self, entry, context(), ReadCall::default())
                    .refuse(error.into())
                    .await;
            }
        };
        let (now, window) = (self.0.backend.now(), self.0.repeat_window);
        let awaited = (entry.buys() && read.has_program_key && !call.dry_run)
            .then(|| remote.cancelled.begin(&mut read, now, window));
        let mut wire = call.to_wire();
        if awaited.is_some() {
            wire.key.clone_from(&read.key);
        }
        let task = Task::Call(WireCall {
            params: read.params_for_guard(),
            doubles: false,
            by_name: read.by_name.clone(),
            ..wire
        });
        let conversation = Conversation::new(self, remote, entry, read, call.dry_run);
        let held = conversation.clone();
        let holding = async move { held.hold(task).await };
        // The guard pays without a word, and then needs the program's stage 7 to keep the response.
        let ended = match entry.buys() {
            true => (self.0.backend.tasks.spawn(holding).await).unwrap_or_else(|_| Err(crashed())),
            false => holding.await,
        };
        let result = conversation.conclude(ended).await;
        awaited.into_iter().for_each(Awaited::answered);
        result
    }

    pub(super) async fn resume_as_program(
        &self,
        remote: &Arc<Remote>,
        entry: &Arc<Entry>,
        call: CallRecord,
    ) -> Result<ToolResult> {
        remote.refresh_declarations(&self.0.setting.network).await?;
        let read = ReadCall {
            params: Arc::new(call.params),
            key: call.idempotency_key,
            ..ReadCall::default()
        };
        let conversation = Conversation::new(self, remote, entry, read, false);
        match conversation.hold(Task::Resume(call.id)).await {
            Err(error) if !conversation.may_have_paid.load(Ordering::Relaxed) => Err(error),
            ended => Ok(conversation.conclude(ended).await),
        }
    }
}

impl Conversation {
    fn new(
        kit: &Toolkit,
        remote: &Arc<Remote>,
        entry: &Arc<Entry>,
        call: ReadCall,
        dry_run: bool,
    ) -> Arc<Self> {
        let context = Context {
            dry_run,
            ..kit.context()
        };
        let state = State {
            session: String::new(),
            run: (0, Arc::new(CallRun::new(kit, entry, context, call.clone()))),
            normalised: None,
            end: None,
        };
        Arc::new(Self {
            kit: kit.clone(),
            remote: remote.clone(),
            entry: entry.clone(),
            call,
            dry_run,
            state: Mutex::new(state),
            may_have_paid: AtomicBool::new(false),
        })
    }

    async fn hold(self: &Arc<Self>, task: Task) -> Result<Ending> {
        let (entry, needs) = (&self.entry, &self.entry.needs);
        let program = Some(ProgramTool {
            method: entry.method().to_owned(),
            buys: entry.buys(),
            takes_key: entry.takes_key,
            takes_paid_rows: entry.takes_paid_rows,
            takes_scheduling: entry.takes_scheduling,
            complete_effects: needs.complete_effects,
            fee_estimate: needs.fee_estimate,
            fee_ceiling: needs.fee_ceiling_at(self.kit.0.backend.now()),
            transaction_fee_cap: needs.transaction_fee_cap,
        });
        let first = self.exchange(Request::Start { task, program }).await;
        let Some(Step::Submit {
            normalised,
            effects,
        }) = first
        else {
            return self.ending();
        };
        // Stage 6 runs to its end, whether or not the caller stays to wait.
        let this = self.clone();
        let rest = self.kit.0.backend.tasks.spawn(async move {
            let mut next = Some(Step::Submit {
                normalised,
                effects,
            });
            while let Some(Step::Submit {
                normalised,
                effects,
            }) = next
            {
                let answer = this.submit(normalised, effects).await;
                next = this
                    .reply(answer.unwrap_or_else(|error| Answer::Failed(error.into())))
                    .await;
            }
        });
        rest.await.ok();
        self.ending()
    }

    fn ending(&self) -> Result<Ending> {
        (self.state.lock().end.take()).unwrap_or_else(|| Err(out_of_turn()))
    }

    async fn reply(&self, answer: Answer) -> Option<Step> {
        let request = {
            let state = self.state.lock();
            if state.end.is_some() {
                return None;
            }
            Request::Continue {
                session: state.session.clone(),
                answer,
            }
        };
        self.exchange(request).await
    }

    /// Sends `request`, and does what the guard asks until it gives a step of stage 6. `None` at the end.
    async fn exchange(&self, mut request: Request) -> Option<Step> {
        loop {
            let (session, run, step) = match self.remote.ask(request).await {
                Ok(Turn::Step { session, run, step }) => (session, run, step),
                Ok(Turn::Finished {
                    result,
                    effects,
                    steps,
                }) => {
                    self.state.lock().end = Some(Ok(((*result).into(), effects, steps)));
                    return None;
                }
                Err(error) => {
                    self.may_have_paid
                        .fetch_or(GuardClient::may_have_acted(&error), Ordering::Relaxed);
                    self.state.lock().end = Some(Err(error));
                    return None;
                }
            };
            let call_run = self.enter(&session, run, &step);
            let answer = match step {
                Step::Progress(done, total) => {
                    if let Some(report) = &self.call.progress {
                        unless_panic(|| report(done, total));
                    }
                    Ok(Answer::Done)
                }
                Step::Stage(stage) => {
                    (self.may_have_paid).fetch_or(stage.result.is_some(), Ordering::Relaxed);
                    run_stage(&call_run, *stage).await
                }
                Step::Normalise(params) => self.normalise(&call_run, &params).await,
                Step::Build(normalised) => self.build(&call_run, normalised).await,
                step => {
                    self.may_have_paid.store(true, Ordering::Relaxed);
                    return Some(step);
                }
            };
            let answer = answer.unwrap_or_else(|error| Answer::Failed(error.into()));
            request = Request::Continue { session, answer };
        }
    }

    /// The program's run for the guard's run number `run`.
    fn enter(&self, session: &str, run: u32, step: &Step) -> Arc<CallRun> {
        let mut state = self.state.lock();
        session.clone_into(&mut state.session);
        if run > state.run.0 {
            let mut call = self.call.clone();
            if let Step::Stage(stage) = step {
                call.params = Arc::new(stage.params.clone());
            }
            let context = Context {
                dry_run: self.dry_run,
                ..self.kit.context()
            };
            state.run = (
                run,
                Arc::new(CallRun::new(&self.kit, &self.entry, context, call)),
            );
            state.normalised = None;
        }
        state.run.1.clone()
    }

    async fn normalise(&self, call_run: &CallRun, params: &Value) -> Result<Answer> {
        let normalising = self.entry.tool.normalise(params, &call_run.context);
        let normalised = contained("the tool", TOOL_TIMEOUT, normalising).await?;
        let json = Value::clone(&normalised.json);
        self.state.lock().normalised = Some(Arc::new(normalised));
        Ok(Answer::Normalised(json))
    }

    /// What stage 2 gave here, unless the guard has other parameters from its journal.
    fn restore(&self, json: Value) -> Result<Arc<Normalised>> {
        let known = self.state.lock().normalised.clone();
        if let Some(known) = known.filter(|it| *it.json == json) {
            return Ok(known);
        }
        let restored = unless_panic(|| self.entry.tool.restore(json)).ok_or_else(crashed)??;
        Ok(self
            .state
            .lock()
            .normalised
            .insert(Arc::new(restored))
            .clone())
    }

    async fn build(&self, call_run: &CallRun, normalised: Value) -> Result<Answer> {
        let (tool, params) = (&self.entry.tool, self.restore(normalised)?);
        Ok(
            match contained(
                "the tool",
                TOOL_TIMEOUT,
                tool.build(&params, &call_run.context),
            )
            .await?
            {
                CoreAction::Output(output) => Answer::Built {
                    built: Built::Output(output),
                    goes_on: false,
                },
                CoreAction::Plan(plan) => Answer::Built {
                    goes_on: unless_panic(|| tool.should_submit(&params, &plan))
                        .ok_or_else(crashed)??,
                    built: Built::Plan((&plan).into()),
                },
            },
        )
    }

    async fn submit(self: &Arc<Self>, normalised: Value, effects: Effects) -> Result<Answer> {
        let (params, call_run) = (self.restore(normalised)?, self.state.lock().run.1.clone());
        let gate = Gate(Arc::new(ToGuard(
            self.clone(),
            tokio::sync::Mutex::default(),
        )));
        let stage_6 = self.entry.tool.submit(
            &params,
            Cleared::by_guard(effects),
            &gate,
            &call_run.context,
        );
        let output = AssertUnwindSafe(stage_6).catch_unwind().await;
        output.map_err(|_| crashed())?.map(Answer::Output)
    }

    /// Adds the tool's own words to the guard's result, and tells the program's hooks.
    async fn conclude(&self, ended: Result<Ending>) -> ToolResult {
        let may_have_paid = !self.dry_run && self.may_have_paid.load(Ordering::Relaxed);
        let (mut result, effects, steps) =
            ended.unwrap_or_else(|error| (unanswered(error, may_have_paid), None, Vec::new()));
        if self.dry_run {
            return result;
        }
        let (call_run, params) = {
            let state = self.state.lock();
            (state.run.1.clone(), state.normalised.clone())
        };
        if let Some(params) = params.filter(|_| !steps.is_empty())
            && let Some(Ok(report)) = unless_panic(|| self.entry.tool.report(&params, &steps))
        {
            result.output = joined(result.output, without_runner_keys(report));
        }
        if result.status() == Status::Error && !result.raw().contains_key("policyName") {
            let (code, message) = (
                result.error_code().unwrap_or_default(),
                result.text("error"),
            );
            let error = Error::new(code.to_owned(), message.unwrap_or_default());
            result.output.message = call_run
                .reword(&error.into())
                .unwrap_or(result.output.message);
        }
        if let Some(effects) = effects {
            *call_run.built.lock() = Some((
                Arc::new(CoreAction::Plan(Plan::default())),
                Arc::new(effects),
            ));
        }
        let word = if result.is_replay() {
            "replayed"
        } else {
            outcome(&result)
        };
        call_run.tell_hooks(None, result, word).await
    }
}

/// Runs the program's hooks and policies on what the guard shows, which at stage 5 is what it will sign.
async fn run_stage(call_run: &CallRun, stage: Stage) -> Result<Answer> {
    if let Some([normalised]) = &stage.normalised {
        call_run.show(&Normalised::opaque(normalised.clone()), None)?;
    }
    let built = match stage.built {
        Some((Built::Plan(plan), effects)) => Some((CoreAction::Plan(plan.into_plan()?), effects)),
        Some((Built::Output(output), effects)) => Some((CoreAction::Output(output), effects)),
        None => None,
    };
    let ran = match (&built, stage.result.map(ToolResult::from)) {
        (Some((action, effects)), Some(result)) => {
            let call = PostSecondaryAction {
                before: call_run.stage_5(action, effects),
                tool_result: &result,
            };
            call_run.run_rules(View::Done(&call)).await
        }
        (Some((action, effects)), None) => {
            let call = call_run.stage_5(action, effects);
            for policy in call_run.entry.rules.iter().filter_map(|rule| rule.policy()) {
                if !contained("the policy", TOOL_TIMEOUT, policy.quotas(&call))
                    .await?
                    .is_empty()
                {
                    return Err(Error::config(
                        "a policy with quotas needs a store, which only the guard has",
                    ));
                }
            }
            call_run.run_rules(View::Built(&call)).await
        }
        _ if stage.normalised.is_some() => {
            call_run
                .run_rules(View::Normalised(&call_run.stage_3()))
                .await
        }
        _ => call_run.run_stage_1().await,
    };
    match ran {
        Ok(()) => Ok(Answer::Done),
        Err(Stop::Blocked { policy, error, .. }) => Ok(Answer::Blocked {
            policy,
            failure: error.into(),
        }),
        Err(stop) => Err(stop.to_error()),
    }
}

/// The way from a program's tool to the guard's Gate, for one request at a time.
struct ToGuard(Arc<Conversation>, tokio::sync::Mutex<()>);

impl ToGuard {
    async fn reply(&self, answer: Answer) -> Option<Step> {
        let _turn = self.1.lock().await;
        self.0.reply(answer).await
    }
}

#[async_trait]
impl Passage for ToGuard {
    async fn clear(&self, plan: Plan) -> Result<Cleared> {
        match self.reply(Answer::Clear((&plan).into())).await {
            Some(Step::Cleared(effects)) => Ok(Cleared::by_guard(effects?)),
            _ => Err(out_of_turn()),
        }
    }

    async fn handle(&self, _: Cleared, is_last: bool) -> Result<Handled> {
        let Some(Step::Handled(handled)) = self.reply(Answer::Handle { is_last }).await else {
            return Err(out_of_turn());
        };
        let handled = (*handled)?;
        if let Handled::Executed(receipt) | Handled::Scheduled(receipt) = &handled {
            let mirror = self.0.kit.0.backend.network.mirror();
            mirror.expect(receipt.transaction_id, Duration::ZERO);
        }
        Ok(handled)
    }

    async fn explain(&self, fuller: Error) {
        self.reply(Answer::Explain(fuller.into())).await;
    }
}

fn crashed() -> Error {
    Error::msg("the tool crashed")
}

fn out_of_turn() -> Error {
    Error::new(codes::GUARD_UNAVAILABLE, "the guard has ended the call")
}
