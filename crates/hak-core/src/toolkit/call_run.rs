//! One call before its hooks and policies: which rules run at each stage, and their verdicts.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use hak_payment::{ApprovalReason, Approvers};
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::Value;
use tracing::Instrument;

use super::Toolkit;
use super::catalog::{Code, Entry, Rule};
use super::credit::Drawing;
use super::dry_run::Repeated;
use super::quotas::QuotaCheck;
use super::request::ReadCall;
use crate::contain::contained;
use crate::effects::Facts;
use crate::gate::Stop;
use crate::network::is_throttle;
use crate::params::scheduling::{self, Scheduling};
use crate::rules::View;
use crate::tool::Normalised;
use crate::{
    Action, Context, CoreAction, Effects, Error, Hook, Output, Policy, PostCoreAction,
    PostParamsNormalization, PreToolExecution, Reason, Result, ToolKind, Verdict, codes,
};

/// What one policy said, as dry runs and the audit trail show it.
#[derive(Clone, Debug, Serialize)]
pub(super) struct RecordedVerdict {
    policy: String,
    #[serde(skip)]
    rule: String,
    #[serde(skip)]
    approvers: Approvers,
    stage: &'static str,
    verdict: &'static str,
    #[serde(skip_serializing_if = "String::is_empty")]
    message: String,
}

pub(super) struct CallRun {
    pub(super) kit: Toolkit,
    pub(super) entry: Arc<Entry>,
    pub(super) context: Context,
    pub(super) call: ReadCall,
    /// The normalised parameters that hooks and policies see, and whether they ask for a schedule.
    normalised: OnceLock<(Arc<Value>, bool)>,
    /// What stage 5 last saw.
    pub(super) built: Mutex<Option<(Arc<CoreAction>, Arc<Effects>)>>,
    /// What was looked up for that plan.
    pub(super) facts: Mutex<Option<Facts>>,
    /// The quotas that the plan last judged draws on, and that have not been waived.
    pub(super) quotas: Mutex<Vec<QuotaCheck>>,
    /// The earlier allowances that cover what its plan takes.
    pub(super) drawings: Mutex<Vec<Drawing>>,
    /// What a seller did with a payment, if it did not serve it.
    pub(super) unserved: Mutex<Output>,
    /// The earlier call that a dry run has found this one to repeat.
    pub(super) repeated: OnceLock<Repeated>,
    /// A call that is only being finished may never need stages 1 and 3.
    has_run_stage_1: AtomicBool,
    objections: Mutex<Vec<RecordedVerdict>>,
}

impl CallRun {
    pub(super) fn new(kit: &Toolkit, entry: &Arc<Entry>, context: Context, call: ReadCall) -> Self {
        Self {
            kit: kit.clone(),
            entry: entry.clone(),
            context,
            call,
            normalised: OnceLock::new(),
            built: Mutex::default(),
            facts: Mutex::default(),
            quotas: Mutex::default(),
            drawings: Mutex::default(),
            unserved: Mutex::default(),
            repeated: OnceLock::new(),
            has_run_stage_1: AtomicBool::new(false),
            objections: Mutex::default(),
        }
    }

    /// Sets the normalised parameters that hooks and policies see.
    pub(super) fn show(&self, params: &Normalised, scheduling: Option<&Scheduling>) -> Result<()> {
        let mut shown = params.json.clone();
        if let Some(scheduling) = scheduling
            && let Value::Object(fields) = Arc::make_mut(&mut shown)
        {
            let scheduling = serde_json::to_value(scheduling)?;
            fields.insert(scheduling::NAME.to_owned(), scheduling);
        }
        self.normalised
            .get_or_init(|| (shown, scheduling.is_some()));
        Ok(())
    }

    pub(super) fn is_scheduled(&self) -> bool {
        self.normalised
            .get()
            .is_some_and(|(_, is_scheduled)| *is_scheduled)
    }

    pub(super) fn stage_1(&self) -> PreToolExecution<'_> {
        let spec = &self.entry.info.spec;
        PreToolExecution {
            method: &spec.method,
            kind: spec.kind,
            context: &self.context,
            raw_params: &self.call.params,
        }
    }

    pub(super) fn stage_3(&self) -> PostParamsNormalization<'_> {
        PostParamsNormalization {
            before: self.stage_1(),
            normalised_params: self.normalised.get().map_or(&Value::Null, |it| &it.0),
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

    pub(super) async fn run_stage_1(&self) -> Result<(), Stop> {
        self.has_run_stage_1.store(true, Ordering::Relaxed);
        self.run_rules(View::Raw(&self.stage_1())).await
    }

    /// Stages 1 and 3 of a call that was joined, once it has something to send.
    pub(super) async fn run_early_stages(&self) -> Result<(), Stop> {
        if !self.has_run_stage_1.load(Ordering::Relaxed) {
            self.run_stage_1().await?;
            self.run_rules(View::Normalised(&self.stage_3())).await?;
        }
        Ok(())
    }

    /// Runs one stage: the toolkit's rules in order, then the tool's own hook.
    pub(super) async fn run_rules(&self, view: View<'_>) -> Result<(), Stop> {
        let is_transaction = self.entry.info.spec.kind == ToolKind::Transaction;
        if matches!(view, View::Raw(_)) && is_transaction {
            self.kit.check_suspension()?;
            if !self.context.dry_run {
                self.kit.0.backend.admit().await?;
            }
        }
        let mut first = Ok(());
        for rule in &self.entry.rules {
            first = first.and(self.run_rule(rule, view).await);
            if self.is_over(&first) {
                break;
            }
        }
        first?;
        self.run_tool_hook(view).await
    }

    /// The first block wins. A dry run goes on to the end of the stage, to show every verdict.
    pub(super) fn is_over(&self, so_far: &Result<(), Stop>) -> bool {
        so_far.is_err() && !self.context.dry_run
    }

    pub(super) async fn run_tool_hook(&self, view: View<'_>) -> Result<(), Stop> {
        let ran = contained(
            "the tool's hook",
            self.kit.0.rule_timeout,
            self.entry.tool.hook(view),
        )
        .await;
        match ran.map_err(|error| Error::new(codes::HOOK_FAILED, error.message()))? {
            Some((policy, error)) => Err(Stop::Blocked {
                policy,
                stage: view.stage(),
                error,
            }),
            None => Ok(()),
        }
    }

    pub(super) async fn run_rule(&self, rule: &Rule, view: View<'_>) -> Result<(), Stop> {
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

    /// Fails closed: a policy that could not judge blocks, whatever its action. A throttle stops the
    /// call too, but in its own name, since the same call will pass a little later.
    pub(super) fn block_on(&self, rule: &Rule, stage: &'static str, error: &Error) -> Stop {
        if is_throttle(error) {
            return error.clone().into();
        }
        let mut reason = Reason {
            details: error.details().clone(),
            ..Reason::new(error.to_string())
        };
        if matches!(
            error.code(),
            codes::MIRROR_UNAVAILABLE | codes::STORE_UNAVAILABLE
        ) {
            reason = reason.with("cause", error.code());
        }
        self.record(rule, stage, "block", &reason);
        blocked(rule, stage, reason)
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
            // Only the guard's own policies can put a call before a human.
            _ if asks && stage != "post_secondary_action" && self.kit.0.remote.is_none() => "ask",
            _ => "block",
        };
        if let Some(message) = reason.when_asking.take().filter(|_| word == "ask") {
            reason.message = message;
        }
        if reason.message.is_empty() {
            let (name, method) = (&rule.info.name, self.entry.method());
            reason.message = match word {
                "ask" => format!(
                    "Policy \"{name}\" requires the owner's approval for this call of {method}."
                ),
                _ => format!(
                    "Action {method} blocked by policy: {name} ({})",
                    rule.info.description
                ),
            };
        }
        self.record(rule, stage, word, &reason);
        match word {
            "block" => Err(blocked(rule, stage, reason)),
            _ => Ok(()),
        }
    }

    fn record(&self, rule: &Rule, stage: &'static str, verdict: &'static str, reason: &Reason) {
        let (policy, description) = (rule.info.name.clone(), rule.info.description.clone());
        let approvers = Approvers {
            names: rule.info.approvers.clone(),
            quorum: rule.info.quorum,
        };
        let mut objections = self.objections.lock();
        objections.retain(|it| {
            (&it.policy, &it.rule, &it.approvers, it.stage, it.verdict)
                != (&policy, &description, &approvers, stage, verdict)
        });
        objections.push(RecordedVerdict {
            policy,
            rule: description,
            approvers,
            stage,
            verdict,
            message: reason.message.clone(),
        });
    }

    /// Has the call wait for the owner by one of the kit's own rules.
    pub(super) fn ask_without_policy(&self, name: &str, rule: &str, message: String) {
        let mut objections = self.objections.lock();
        objections.retain(|it| it.rule != rule);
        objections.push(RecordedVerdict {
            policy: name.to_owned(),
            rule: rule.to_owned(),
            approvers: Approvers::default(),
            stage: "post_core_action",
            verdict: "ask",
            message,
        });
    }

    pub(super) fn asks(&self) -> Vec<ApprovalReason> {
        let objections = self.objections.lock();
        let asks = objections.iter().filter(|it| it.verdict == "ask");
        asks.map(|it| ApprovalReason {
            policy: it.policy.clone(),
            rule: it.rule.clone(),
            message: it.message.clone(),
            approvers: it.approvers.clone(),
        })
        .collect()
    }

    /// Each objection, and an `allow` for every policy that saw stage 5 and had none.
    pub(super) fn verdicts(&self) -> Vec<RecordedVerdict> {
        let objections = self.objections.lock();
        let mut has_run = self.built.lock().is_some();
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
                .filter(|it| it.policy == info.name && it.rule == info.description)
                .cloned()
                .collect();
            if own.is_empty() && has_run {
                let policy = info.name.clone();
                verdicts.push(RecordedVerdict {
                    policy,
                    rule: String::new(),
                    approvers: Approvers::default(),
                    stage: "post_core_action",
                    verdict: "allow",
                    message: String::new(),
                });
            }
            has_run &= self.context.dry_run
                || own
                    .iter()
                    .all(|it| (it.stage, it.verdict) != ("post_core_action", "block"));
            verdicts.extend(own);
        }
        verdicts
    }
}

fn blocked(rule: &Rule, stage: &'static str, reason: Reason) -> Stop {
    let error = Error::new(codes::POLICY_BLOCKED, reason.message);
    let details = reason.details.into_iter();
    Stop::Blocked {
        policy: rule.info.name.clone(),
        stage,
        error: details.fold(error, |error, (key, value)| error.with_detail(&key, value)),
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
