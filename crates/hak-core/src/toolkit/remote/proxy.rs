//! The tool that stands in a guard for a tool of a program's. Each of its stages is a question to
//! the program, whose answers are judged as any tool's are.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};
use tokio::time::Instant;

use crate::contain::unless_panic;
use crate::remote::protocol::{Answer, Built, Failure, Stage, Step};
use crate::rules::View;
use crate::tool::{ErasedTool, IsPaid, Normalised, TOOL_TIMEOUT};
use crate::{
    Cleared, Context, CoreAction, Effects, Error, Gate, Obstacle, Output, Plan, PostCoreAction,
    PostParamsNormalization, PreToolExecution, Result, StepOutcome, ToolSpec, codes,
};

/// For how long a tool may go on making requests of the Gate, so that no verdict is kept for later.
const MAX_STAGE_6: Duration = Duration::from_secs(600);

/// A step for the client, with the number of its run and where the answer goes, if one is awaited.
pub(super) type Question = (u32, Step, Option<oneshot::Sender<Answer>>);

pub(super) struct Proxy {
    method: String,
    questions: mpsc::UnboundedSender<Question>,
    /// The guard's own tool of that name, for what is asked without waiting.
    twin: Option<Arc<dyn ErasedTool>>,
    runs: AtomicU32,
    goes_on: AtomicBool,
    is_silent: AtomicBool,
    /// What the program is told with the result.
    pub(super) effects: Mutex<Option<Effects>>,
    pub(super) steps: Mutex<Vec<StepOutcome>>,
}

/// Kept in a run's scratch state.
#[derive(Default)]
struct RunNumber(Option<u32>);

impl Proxy {
    pub(super) fn new(
        method: String,
        twin: Option<Arc<dyn ErasedTool>>,
        questions: mpsc::UnboundedSender<Question>,
    ) -> Self {
        Self {
            method,
            questions,
            twin,
            runs: AtomicU32::new(0),
            goes_on: AtomicBool::new(true),
            is_silent: AtomicBool::new(false),
            effects: Mutex::default(),
            steps: Mutex::default(),
        }
    }

    async fn ask(&self, cx: &Context, step: Step) -> Result<Answer> {
        let next = || self.runs.fetch_add(1, Ordering::Relaxed);
        let run = (cx.scratch()).with(|RunNumber(number)| *number.get_or_insert_with(next));
        let (reply, answer) = oneshot::channel();
        // Set first, since a shorter time limit may drop this future.
        self.is_silent.store(true, Ordering::Relaxed);
        self.questions.send((run, step, Some(reply))).ok();
        let answer = tokio::time::timeout(TOOL_TIMEOUT, answer).await;
        let is_silent = !matches!(answer, Ok(Ok(_)));
        self.is_silent.store(is_silent, Ordering::Relaxed);
        match answer {
            Ok(Ok(Answer::Failed(failure))) => Err(failure.into()),
            Ok(Ok(answer)) => Ok(answer),
            _ => Err(Error::new(
                codes::CANCELLED,
                "the program that runs this tool has disconnected",
            )),
        }
    }

    fn twin_with(&self, params: &Normalised) -> Option<(&dyn ErasedTool, Normalised)> {
        let twin = self.twin.as_deref()?;
        Some((
            twin,
            unless_panic(|| twin.restore(Value::clone(&params.json)))?.ok()?,
        ))
    }
}

#[async_trait]
impl ErasedTool for Proxy {
    fn describe(&self, _: &Context) -> ToolSpec {
        ToolSpec::transaction(&self.method, &self.method, "")
    }

    fn derive_schema(&self) -> Value {
        json!({ "type": "object" })
    }

    async fn normalise(&self, params: &Value, cx: &Context) -> Result<Normalised> {
        match self.ask(cx, Step::Normalise(params.clone())).await? {
            Answer::Normalised(json) => Ok(Normalised::opaque(json)),
            _ => Err(out_of_turn()),
        }
    }

    fn without_rows(&self, params: &Normalised, is_paid: IsPaid<'_>) -> Option<Normalised> {
        let (twin, params) = self.twin_with(params)?;
        twin.without_rows(&params, is_paid)
    }

    fn is_list(&self, params: &Normalised) -> bool {
        (self.twin_with(params)).is_some_and(|(twin, params)| twin.is_list(&params))
    }

    fn refuse_rows(&self, params: &Normalised, found: &[Obstacle]) -> Option<Error> {
        let (twin, params) = self.twin_with(params)?;
        twin.refuse_rows(&params, found)
    }

    fn restore(&self, json: Value) -> Result<Normalised> {
        Ok(Normalised::opaque(json))
    }

    async fn build(&self, params: &Normalised, cx: &Context) -> Result<CoreAction> {
        let Answer::Built { built, goes_on } = self
            .ask(cx, Step::Build(Value::clone(&params.json)))
            .await?
        else {
            return Err(out_of_turn());
        };
        self.goes_on.store(goes_on, Ordering::Relaxed);
        match built {
            Built::Plan(plan) => plan.into_plan().map(CoreAction::Plan),
            Built::Output(output) => Ok(CoreAction::Output(output)),
        }
    }

    fn should_submit(&self, _: &Normalised, _: &Plan) -> Result<bool> {
        Ok(self.goes_on.load(Ordering::Relaxed))
    }

    async fn submit(
        &self,
        params: &Normalised,
        cleared: Cleared,
        gate: &Gate,
        cx: &Context,
    ) -> Result<Output> {
        let (normalised, effects) = (Value::clone(&params.json), cleared.effects().clone());
        let (mut step, mut held) = (
            Step::Submit {
                normalised,
                effects,
            },
            Some(cleared),
        );
        let deadline = Instant::now() + MAX_STAGE_6;
        loop {
            step = match self.ask(cx, step).await? {
                Answer::Output(output) => return Ok(output),
                _ if Instant::now() > deadline => {
                    return Err(Error::new(
                        codes::CANCELLED,
                        "the tool took too long; repeat the call to continue it",
                    ));
                }
                Answer::Clear(plan) => {
                    held = None;
                    let cleared = async { gate.clear(plan.into_plan()?).await }.await;
                    Step::Cleared(
                        cleared
                            .map(|it| held.insert(it).effects().clone())
                            .map_err(Failure::from),
                    )
                }
                Answer::Handle { is_last } => {
                    let handled = gate
                        .0
                        .handle(held.take().ok_or_else(out_of_turn)?, is_last)
                        .await;
                    Step::Handled(Box::new(handled.map_err(Failure::from)))
                }
                Answer::Explain(fuller) => {
                    gate.explain_failure(fuller.into()).await;
                    Step::Explained
                }
                _ => return Err(out_of_turn()),
            };
        }
    }

    fn report(&self, params: &Normalised, steps: &[StepOutcome]) -> Result<Output> {
        if let Some((twin, params)) = self.twin_with(params) {
            return twin.report(&params, steps);
        }
        *self.steps.lock() = steps.to_vec();
        Ok(Output::default())
    }

    fn reword(&self, _: &Error) -> Option<String> {
        None
    }

    fn is_remote(&self) -> bool {
        true
    }

    fn is_silent(&self) -> bool {
        self.is_silent.load(Ordering::Relaxed)
    }

    async fn hook(&self, view: View<'_>) -> Result<Option<(String, Error)>> {
        let (cx, stage) = match view {
            View::Raw(call) => (call.context, stage_1(call)),
            View::Normalised(call) => (call.context, stage_3(call)),
            View::Built(call) => (call.context, stage_5(call)),
            View::Done(call) => {
                let result = Some(call.tool_result.clone().into());
                (
                    call.context,
                    Stage {
                        result,
                        ..stage_5(call)
                    },
                )
            }
        };
        if let Some((Built::Plan(_), effects)) = &stage.built {
            *self.effects.lock() = Some(effects.clone());
        }
        match self.ask(cx, Step::Stage(Box::new(stage))).await? {
            Answer::Done => Ok(None),
            Answer::Blocked { policy, failure } => Ok(Some((policy, failure.into()))),
            _ => Err(out_of_turn()),
        }
    }
}

fn stage_1(call: &PreToolExecution<'_>) -> Stage {
    Stage {
        params: call.raw_params.clone(),
        ..Stage::default()
    }
}

fn stage_3(call: &PostParamsNormalization<'_>) -> Stage {
    Stage {
        normalised: Some([call.normalised_params.clone()]),
        ..stage_1(call)
    }
}

fn stage_5(call: &PostCoreAction<'_>) -> Stage {
    let built = match call.core_action_result {
        CoreAction::Plan(plan) => Built::Plan(plan.into()),
        CoreAction::Output(output) => Built::Output(output.clone()),
    };
    Stage {
        built: Some((built, call.effects.clone())),
        ..stage_3(call)
    }
}

fn out_of_turn() -> Error {
    Error::msg("the program sent an answer that the guard did not expect at this stage")
}
