//! One call before its hooks and policies: who is heard at each stage, and what they said.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use serde::Serialize;
use serde_json::Value;
use tracing::Instrument;

use super::Toolkit;
use super::catalog::{Code, Entry, Rule};
use super::request::Progress;
use crate::contain::{contained, unless_panic};
use crate::gate::Batch;
use crate::gate::record::{Ask, Asked};
use crate::rules::View;
use crate::{
    Action, Context, CoreAction, Effects, Error, Hook, Policy, PostCoreAction,
    PostParamsNormalization, PreToolExecution, Reason, Result, ToolKind, Verdict, codes,
};

/// Why a call goes no further.
#[derive(Clone, Debug)]
pub(crate) enum Stop {
    Blocked(Box<Refusal>),
    Failed(Error),
    /// A human must decide on this plan, or on a query.
    Asks(Box<Asked>, Option<Batch>),
    /// The journal says why: an outcome is unknown, or someone else ended or paused the call.
    AsRecorded,
    /// Another call took the idempotency key first, so this one is a repeat of it.
    KeyTaken,
}

#[derive(Clone, Debug)]
pub(crate) struct Refusal {
    pub(super) policy: String,
    pub(super) stage: &'static str,
    pub(super) reason: Reason,
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl Stop {
    pub(crate) fn to_error(&self) -> Error {
        match self {
            Self::Blocked(refusal) => {
                let error = Error::new(codes::POLICY_BLOCKED, &refusal.reason.message);
                refusal
                    .reason
                    .details
                    .iter()
                    .fold(error, |error, (key, value)| {
                        error.with_detail(key, value.clone())
                    })
            }
            Self::Failed(error) => error.clone(),
            Self::Asks(..) => Error::new(
                "PENDING_APPROVAL",
                "the call waits for the owner's approval",
            ),
            Self::AsRecorded | Self::KeyTaken => {
                Error::new(codes::CANCELLED, "the call was stopped before it finished")
            }
        }
    }
}

/// What one policy said, as dry runs and the audit trail show it.
#[derive(Clone, Debug, Serialize)]
pub(super) struct Said {
    policy: String,
    #[serde(skip)]
    rule: String,
    stage: &'static str,
    verdict: &'static str,
    #[serde(skip_serializing_if = "String::is_empty")]
    message: String,
}

pub(crate) struct Trial {
    pub(super) kit: Toolkit,
    pub(super) entry: Arc<Entry>,
    pub(crate) context: Context,
    pub(super) raw: Arc<Value>,
    pub(super) key: Option<String>,
    pub(super) progress: Option<Progress>,
    pub(super) normalised: OnceLock<Arc<Value>>,
    /// What stage 5 last saw.
    pub(super) built: Mutex<Option<(Arc<CoreAction>, Arc<Effects>)>>,
    /// Whether stages 1 and 3 have run. A call that is only being finished may not need them.
    pub(super) heard_early: AtomicBool,
    objections: Mutex<Vec<Said>>,
}

impl Trial {
    pub(super) fn new(
        kit: &Toolkit,
        entry: &Arc<Entry>,
        context: Context,
        raw: Arc<Value>,
        key: Option<String>,
        progress: Option<Progress>,
    ) -> Self {
        Self {
            kit: kit.clone(),
            entry: entry.clone(),
            context,
            raw,
            key,
            progress,
            normalised: OnceLock::new(),
            built: Mutex::default(),
            heard_early: AtomicBool::new(false),
            objections: Mutex::default(),
        }
    }

    pub(super) fn stage_1(&self) -> PreToolExecution<'_> {
        let spec = &self.entry.info.spec;
        PreToolExecution {
            method: &spec.method,
            kind: spec.kind,
            context: &self.context,
            raw_params: &self.raw,
        }
    }

    pub(super) fn stage_3(&self) -> PostParamsNormalization<'_> {
        PostParamsNormalization {
            before: self.stage_1(),
            normalised_params: self.normalised.get().map_or(&Value::Null, Arc::as_ref),
        }
    }

    pub(super) fn stage_5<'a>(
        &'a self,
        core_action_result: &'a CoreAction,
        effects: &'a Effects,
    ) -> PostCoreAction<'a> {
        PostCoreAction {
            before: self.stage_3(),
            core_action_result,
            effects,
        }
    }

    pub(super) async fn hear_early(&self) -> Result<(), Stop> {
        if !self.heard_early.swap(true, Ordering::Relaxed) {
            self.hear(View::Raw(&self.stage_1())).await?;
            self.hear(View::Normalised(&self.stage_3())).await?;
        }
        Ok(())
    }

    /// Runs one stage: the toolkit's rules in order, then the tool's own hook.
    pub(super) async fn hear(&self, view: View<'_>) -> Result<(), Stop> {
        if matches!(view, View::Raw(_)) && self.entry.info.spec.kind == ToolKind::Transaction {
            self.kit.check_suspension()?;
        }
        let mut first = Ok(());
        for rule in &self.entry.rules {
            first = first.and(self.hear_rule(rule, view).await);
            if self.is_over(&first) {
                break;
            }
        }
        first?;
        self.hear_tool(view).await
    }

    /// The first block wins. A dry run goes on to the end of the stage, to show every verdict.
    pub(super) fn is_over(&self, so_far: &Result<(), Stop>) -> bool {
        so_far.is_err() && !self.context.dry_run
    }

    pub(super) async fn hear_tool(&self, view: View<'_>) -> Result<(), Stop> {
        let heard = contained(
            "the tool's hook",
            self.kit.0.rule_timeout,
            self.entry.tool.hook(view),
        )
        .await;
        heard.map_err(|error| Error::new(codes::HOOK_FAILED, error.message()).into())
    }

    pub(super) async fn hear_rule(&self, rule: &Rule, view: View<'_>) -> Result<(), Stop> {
        let (limit, name) = (self.kit.0.rule_timeout, &rule.info.name);
        let span = tracing::debug_span!("stage", stage = view.stage(), rule = name);
        match &rule.code {
            Code::Hook(hook) => contained("it", limit, run_hook(&**hook, view))
                .instrument(span)
                .await
                .map_err(|error| {
                    Error::new(
                        codes::HOOK_FAILED,
                        format!("hook \"{name}\" failed: {error}"),
                    )
                    .into()
                }),
            Code::Policy(policy) => {
                match contained("the policy", limit, run_policy(&**policy, view))
                    .instrument(span)
                    .await
                {
                    Ok(verdict) => self.note(rule, view.stage(), verdict),
                    Err(error) => Err(self.block_on(rule, view.stage(), &error)),
                }
            }
        }
    }

    /// Fails closed: a policy that could not judge blocks, whatever its action.
    pub(super) fn block_on(&self, rule: &Rule, stage: &'static str, error: &Error) -> Stop {
        let reason = Reason {
            details: error.details().clone(),
            ..Reason::new(error.to_string())
        };
        self.record(rule, stage, "block", &reason);
        Stop::Blocked(Box::new(Refusal {
            policy: rule.info.name.clone(),
            stage,
            reason,
        }))
    }

    pub(super) fn note(
        &self,
        rule: &Rule,
        stage: &'static str,
        verdict: Verdict,
    ) -> Result<(), Stop> {
        let (mut reason, asks) = match verdict {
            Verdict::Allow => return Ok(()),
            Verdict::Ask(reason) => (reason, true),
            Verdict::Block(reason) => (reason, rule.info.action == Action::Ask),
        };
        // After stage 6 there is nothing left to approve.
        let word = match rule.info.action {
            Action::Log => "log",
            _ if asks && stage != "post_secondary_action" => "ask",
            _ => "block",
        };
        if let Some(message) = reason.when_asking.take().filter(|_| word == "ask") {
            reason.message = message;
        }
        if reason.message.is_empty() {
            let (name, method) = (&rule.info.name, self.entry.method());
            reason.message = match word {
                "ask" => format!("Policy \"{name}\" asks the owner about this call of {method}."),
                _ => format!(
                    "Action {method} blocked by policy: {name} ({})",
                    rule.info.description
                ),
            };
        }
        self.record(rule, stage, word, &reason);
        match word {
            "block" => Err(Stop::Blocked(Box::new(Refusal {
                policy: rule.info.name.clone(),
                stage,
                reason,
            }))),
            _ => Ok(()),
        }
    }

    fn record(&self, rule: &Rule, stage: &'static str, verdict: &'static str, reason: &Reason) {
        let (policy, description) = (rule.info.name.clone(), rule.info.description.clone());
        let mut objections = self.objections.lock();
        objections.retain(|said| {
            (&said.policy, &said.rule, said.stage, said.verdict)
                != (&policy, &description, stage, verdict)
        });
        objections.push(Said {
            policy,
            rule: description,
            stage,
            verdict,
            message: reason.message.clone(),
        });
    }

    pub(super) fn asks(&self) -> Vec<Ask> {
        let objections = self.objections.lock();
        let asks = objections.iter().filter(|said| said.verdict == "ask");
        asks.map(|said| Ask {
            policy: said.policy.clone(),
            rule: said.rule.clone(),
            message: said.message.clone(),
        })
        .collect()
    }

    /// Each objection, and an `allow` for every policy that saw stage 5 and had none.
    pub(super) fn verdicts(&self) -> Vec<Said> {
        let objections = self.objections.lock();
        let mut was_heard = self.built.lock().is_some();
        let mut verdicts = Vec::new();
        for info in self
            .entry
            .rules
            .iter()
            .filter(|rule| rule.policy().is_some())
            .map(|rule| &rule.info)
        {
            let own: Vec<_> = objections
                .iter()
                .filter(|said| said.policy == info.name && said.rule == info.description)
                .cloned()
                .collect();
            if own.is_empty() && was_heard {
                let policy = info.name.clone();
                verdicts.push(Said {
                    policy,
                    rule: String::new(),
                    stage: "post_core_action",
                    verdict: "allow",
                    message: String::new(),
                });
            }
            was_heard &= self.context.dry_run
                || own
                    .iter()
                    .all(|said| (said.stage, said.verdict) != ("post_core_action", "block"));
            verdicts.extend(own);
        }
        verdicts
    }

    pub(crate) fn report_progress(&self, done: usize, total: usize) {
        if let Some(report) = &self.progress {
            unless_panic(|| report(done, total));
        }
    }
}

async fn run_hook(hook: &dyn Hook, view: View<'_>) -> Result<()> {
    match view {
        View::Raw(call) => hook.pre_tool_execution_hook(call).await,
        View::Normalised(call) => hook.post_params_normalization_hook(call).await,
        View::Built(call) => hook.post_core_action_hook(call).await,
        View::Done(call) => hook.post_tool_execution_hook(call).await,
    }
}

async fn run_policy(policy: &dyn Policy, view: View<'_>) -> Result<Verdict> {
    match view {
        View::Raw(call) => policy.should_block_pre_tool_execution(call).await,
        View::Normalised(call) => policy.should_block_post_params_normalization(call).await,
        View::Built(call) => policy.should_block_post_core_action(call).await,
        View::Done(call) => policy.should_block_post_secondary_action(call).await,
    }
}
