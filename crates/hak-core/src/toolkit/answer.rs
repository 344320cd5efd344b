//! The end of every call: stage 7, the journal's last word, the audit entry and the finish event.

use std::sync::{Arc, Weak};
use std::time::Duration;

use hak_payment::{Event, Json, Now, Payment, Phase};
use tokio::time::{Instant, sleep};

use super::audit::outcome;
use super::call_run::CallRun;
use super::catalog::Code;
use super::{naming, purchase, report, success};
use crate::contain::{contained, unless_panic};
use crate::gate::{Commit, Driver, Proposal, Run, Stop};
use crate::journal::entries::waiting_meter;
use crate::journal::transaction;
use crate::result::{joined, with_strategys, without_runner_keys};
use crate::rules::View;
use crate::store::Change;
use crate::tool::{Normalised, StepOutcome};
use crate::{
    CoreAction, Effects, Error, Finished, Output, Plan, PostSecondaryAction, ToolResult, codes,
    x402,
};

const STORE_RETRY_INTERVAL: Duration = Duration::from_millis(250);

/// Whoever is to have the result of a run.
pub(super) struct Caller {
    /// Whether they may have a success that another caller has had.
    may_replay: bool,
    /// Alive while the agent's call is awaited. If it is not, the agent's repeat gets the success.
    /// A reply can still be lost after this is read, and the repeat is then told `ALREADY_PAID`.
    pub(super) waiting: Weak<()>,
    pub(super) is_the_agent: bool,
}

impl Caller {
    pub(super) fn new(may_replay: bool, waiting: Weak<()>) -> Self {
        Self {
            may_replay,
            waiting,
            is_the_agent: true,
        }
    }

    /// The owner or a sweep, whose hearing of a success is no answer to the agent.
    pub(super) fn not_the_agent() -> Self {
        Self {
            is_the_agent: false,
            ..Self::new(true, Weak::new())
        }
    }

    /// A guard's session outlives a program that has crashed, so one that `is_silent` has gone.
    fn event(&self, is_silent: bool) -> Event {
        match is_silent || self.waiting.strong_count() == 0 {
            true if self.is_the_agent => Event::Unheard,
            true => Event::Reported,
            false => Event::Answered {
                may_replay: self.may_replay,
            },
        }
    }
}

impl CallRun {
    /// Ends a call that has no entry in the journal.
    pub(super) async fn refuse(&self, stop: Stop) -> ToolResult {
        if self.context.dry_run {
            return self.end_dry_run(Some(stop), None);
        }
        let mut result = report::refused(&stop, self.reword(&stop));
        result.output = joined(result.output, self.unserved.lock().clone());
        self.announce(None, result).await
    }

    /// Answers a repeated call from the earlier one's entry.
    pub(super) async fn replay(&self, run: Run, caller: &Caller) -> Option<ToolResult> {
        self.answer(run, None, None, caller, true).await
    }

    /// Ends a run with the tool's output, or with why there is none. `None` if the call must be matched again.
    pub(super) async fn finish(
        &self,
        mut run: Run,
        ending: Result<Output, Stop>,
        params: Option<&Normalised>,
        caller: &Caller,
    ) -> Option<ToolResult> {
        let (payment, now) = (run.driver.payment(), run.driver.now());
        let stop = match ending {
            Err(Stop::Overtaken) => return None,
            Err(stop) => Some(stop),
            Ok(_) if !payment.may_finish(now.ledger) => Some(Stop::AsRecorded),
            Ok(_) if has_output(payment) => None,
            Ok(output) => {
                let output = joined(output, self.steps_report(payment, params, now));
                self.recall_built(payment);
                let mut result = success::of(payment, output, self.context.network());
                if result.bytes.is_some() {
                    result.set("summary", Box::pin(self.summary(payment)).await);
                }
                if let Some(delegate) = &mut run.delegate {
                    result.output =
                        with_strategys(result.output, std::mem::take(&mut delegate.said));
                }
                let whole = payment.is_purchase().then(|| result.output.clone());
                if self.entry.tool.is_remote() {
                    run.driver.backend.doubt_caller(&run.driver.stored.id);
                }
                match self.stage_7(result).await {
                    Ok(result) if payment.steps.is_empty() => {
                        return Some(self.announce(None, result).await);
                    }
                    Ok(result) => {
                        run.driver.stage(match whole {
                            Some(whole) => purchase::served_event(result, &whole),
                            None => Event::Finished {
                                output: Json::of(&result.output).unwrap_or_default(),
                            },
                        });
                        None
                    }
                    Err(stop) => Some(stop),
                }
            }
        };
        stop.iter().for_each(|stop| run.stop(stop));
        if run.driver.is_stored() || matches!(stop, Some(Stop::Asks(..))) {
            return self.answer(run, stop, params, caller, false).await;
        }

        // The budget may be gone because the call that this one repeats has just paid.
        if stop.is_some() && run.is_overtaken().await {
            return None;
        }
        let result = self.tell(
            &run.driver.stored.id,
            run.driver.payment(),
            now,
            stop.as_ref(),
            params,
        );
        Some(self.announce(Some(run.driver.payment()), result).await)
    }

    /// Commits that the caller is being answered, and answers from the payment as that commit leaves it.
    async fn answer(
        &self,
        run: Run,
        stop: Option<Stop>,
        params: Option<&Normalised>,
        caller: &Caller,
        is_replay: bool,
    ) -> Option<ToolResult> {
        let Run {
            mut driver,
            guard,
            has_started,
            ..
        } = run;
        let mut told = None;
        let mut complete = |proposal: Proposal<'_>, change: &mut Change| {
            let (stored, payment) = (proposal.stored, &proposal.next.payment);
            let mut result = self.tell(&stored.id, payment, proposal.now, stop.as_ref(), params);
            let word = match is_replay || (result.is_success() && has_output(&stored.payment)) {
                true => "replayed",
                false => outcome(&result),
            };
            if is_replay || (result.is_success() && !has_started) {
                report::mark_replayed(&mut result);
            }
            guard.add_to(change, &proposal);
            change.spends.extend(self.storage_spend(&proposal));
            if stored.version == 0 && payment.approval.is_open() {
                // If parallel calls fill the queue first, this one starts again and is refused.
                let most = self.most_waiting(payment).into();
                (change.limits).push((Arc::new(waiting_meter(&stored.scope)), most));
            }
            change.audit = self.audit_entry(&proposal, &result, word);
            told = Some((result, word));
        };

        // `UNKNOWN` must not come sooner than the journal by itself shows the payment to be overdue.
        // Nor may `ERROR` be said lightly of a request for approval that may have been stored.
        let is_asking = matches!(stop, Some(Stop::Asks(..)));
        let (began, patience) = (Instant::now(), driver.backend.patience);
        let commit = loop {
            let event = caller.event(self.entry.tool.is_silent());
            let commit = driver.commit_with(Some(&event), &mut complete).await;
            let must_wait = |known: Payment| {
                let now = driver.backend.now();
                let age = now.duration_since(known.moved_at).unsigned_abs();
                (is_asking || known.is_in_doubt(now)) && age.max(began.elapsed()) < patience
            };
            match commit {
                Err(_) if must_wait(driver.known()) => sleep(STORE_RETRY_INTERVAL).await,
                commit => break commit,
            }
        };
        let (result, word) = match commit {
            Ok(Commit::Done(_)) => told?,
            Ok(_) => return None,
            Err(error) => {
                let mut result = self.tell_unrecorded(&driver, stop, params, &error);
                if is_replay {
                    report::mark_replayed(&mut result);
                }
                let word = outcome(&result);
                (result, word)
            }
        };
        Some(self.tell_hooks(Some(driver.payment()), result, word).await)
    }

    /// The answer when the store has failed with `error`.
    fn tell_unrecorded(
        &self,
        driver: &Driver,
        stop: Option<Stop>,
        params: Option<&Normalised>,
        error: &Error,
    ) -> ToolResult {
        let stop = stop.filter(|stop| !matches!(stop, Stop::Asks(..)));
        let stop = stop.unwrap_or_else(|| error.clone().into());
        let (payment, now) = (driver.known(), driver.now());
        let may_pay =
            payment.is_in_doubt(now.ledger) || payment.has_executed() || payment.approval.is_open();
        let mut result = match may_pay {
            true => self.tell(&driver.stored.id, &payment, now, Some(&stop), params),
            false => report::refused(&stop, self.reword(&stop)),
        };
        result.warn(&format!(
            "the outcome could not be written to the journal or the audit trail: {error}"
        ));
        result
    }

    fn tell(
        &self,
        id: &str,
        payment: &Payment,
        now: Now,
        stop: Option<&Stop>,
        params: Option<&Normalised>,
    ) -> ToolResult {
        let cause = stop.map(|stop| (stop, self.reword(stop)));
        let mut result = report::of(id, payment, now, cause, self.context.network());
        if !result.is_success() {
            result.output = joined(result.output, self.steps_report(payment, params, now));
            result.output = joined(result.output, self.unserved.lock().clone());
        }
        self.add_names(&mut result);
        result
    }

    /// What the tool says of each transaction, once any has been started.
    fn steps_report(&self, payment: &Payment, params: Option<&Normalised>, now: Now) -> Output {
        let params = params.filter(|_| payment.transaction_ids().next().is_some());
        let report = params.and_then(|params| {
            let steps = StepOutcome::of_all(&payment.steps, now.ledger);
            unless_panic(|| self.entry.tool.report(params, &steps))?.ok()
        });
        let report = report.map(without_runner_keys).unwrap_or_default();
        joined(report, report::skipped_rows(payment))
    }

    /// Lets hooks and policies see a success. It is too late to undo what was sent, so a refusal
    /// then only withholds the output.
    pub(super) async fn stage_7(&self, result: ToolResult) -> Result<ToolResult, Stop> {
        let Some((action, effects)) = self.built.lock().clone() else {
            return Ok(result);
        };
        let call = PostSecondaryAction {
            before: self.stage_5(&action, &effects),
            tool_result: &result,
        };
        let was_sent = matches!(*action, CoreAction::Plan(_)) && result.bytes.is_none();
        match self.run_rules(View::Done(&call)).await {
            Ok(()) => Ok(result),
            Err(stop) => success::withheld(&result, &stop)
                .filter(|_| was_sent)
                .ok_or(stop),
        }
    }

    /// Gives stage 7 its view of a call that was finished without being judged again.
    pub(super) fn recall_built(&self, payment: &Payment) {
        self.built.lock().get_or_insert_with(|| {
            let plan = Plan {
                bodies: transaction::bodies(&payment.steps).unwrap_or_default(),
                ..Plan::default()
            };
            let effects = transaction::effects(&payment.effects);
            (Arc::new(CoreAction::Plan(plan)), Arc::new(effects))
        });
    }

    pub(super) fn reword(&self, stop: &Stop) -> Option<String> {
        let Stop::Failed(error) = stop else {
            return None;
        };
        unless_panic(|| self.entry.tool.reword(error))?
    }

    /// Writes the audit entry of an outcome that changes nothing in the journal, and tells the hooks.
    pub(super) async fn announce(
        &self,
        payment: Option<&Payment>,
        mut result: ToolResult,
    ) -> ToolResult {
        self.add_names(&mut result);
        let entry =
            |ledger: &str| self.audit_record(ledger, payment, &result, outcome(&result), false);
        if let Err(error) = self.kit.audit(entry).await {
            if result.bytes.is_some() {
                result = report::refused(&error.into(), None);
            } else if result.error_code() != Some(codes::STORE_UNAVAILABLE) {
                result.warn(&format!("the audit record of this call was lost: {error}"));
            }
        }
        let word = outcome(&result);
        self.tell_hooks(payment, result, word).await
    }

    /// The Effects that this run judged, or else the journal's.
    pub(super) fn effects(&self, payment: Option<&Payment>) -> Option<Arc<Effects>> {
        match &*self.built.lock() {
            Some((action, effects)) if matches!(**action, CoreAction::Plan(_)) => {
                Some(effects.clone())
            }
            _ => (payment.filter(|it| !it.steps.is_empty()))
                .map(|it| Arc::new(transaction::effects(&it.effects))),
        }
    }

    pub(super) async fn tell_hooks(
        &self,
        payment: Option<&Payment>,
        mut result: ToolResult,
        outcome: &str,
    ) -> ToolResult {
        if let Some(changes) = payment.and_then(|it| naming::changes_since(it, &self.context)) {
            result.warn(&changes);
        }
        self.add_names(&mut result);
        self.log(&result, outcome);
        if self.entry.buys() && !(self.call.order.as_ref()).is_some_and(|it| it.is_whole) {
            x402::abridge(&mut result.output);
        }
        let mut warnings = Vec::new();
        for rule in &self.entry.rules {
            let Code::Hook(hook) = &rule.code else {
                continue;
            };
            let (effects, spec) = (self.effects(payment), &self.entry.info.spec);
            let finished = Finished {
                method: &spec.method,
                kind: spec.kind,
                context: &self.context,
                raw_params: &self.call.params,
                effects: effects.as_deref(),
                result: &result,
                outcome,
                housekeeping: &self.kit.housekeeping(),
            };
            let told = async { hook.on_finish(&finished).await };
            if let Err(error) = contained("it", self.kit.0.rule_timeout, told).await {
                tracing::warn!(hook = rule.info.name, %error, "a hook failed after the call");
                warnings.push(format!("hook \"{}\" failed: {error}", rule.info.name));
            }
        }
        warnings.iter().for_each(|warning| result.warn(warning));
        result
    }
}

/// Whether some run has already worded its success.
fn has_output(payment: &Payment) -> bool {
    matches!(
        payment.phase,
        Phase::Succeeded {
            output: Some(_),
            ..
        } | Phase::ReturnedUnsigned(_)
    )
}
