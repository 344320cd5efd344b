//! The end of every call: stage 7, the journal's last word, the audit entry and the finish event.

use std::sync::Arc;

use super::audit::outcome;
use super::catalog::Code;
use super::delivery::Delivery;
use super::report;
use super::trial::{Stop, Trial};
use crate::contain::{contained, unless_panic};
use crate::gate::record::{Record, State};
use crate::gate::{Journal, Listener, Updated, cancelled};
use crate::rules::View;
use crate::tool::Normalised;
use crate::{CoreAction, Finished, Output, Plan, PostSecondaryAction, Result, ToolResult, codes};

/// The tool's output and whether this run sent nothing new, or why there is none.
type Ending = Result<(Output, bool), Stop>;

impl Trial {
    /// Ends a call that has no entry in the journal.
    pub(super) async fn end(&self, stop: Stop) -> Delivery {
        if self.context.dry_run {
            return self.end_dry_run(Some(stop), None);
        }
        let result = report::refused(&stop, self.reword(&stop));
        let outcome = outcome(&result);
        self.announce(None, result, outcome).await
    }

    /// Lets hooks and policies see a success. It is too late to undo it, so a refusal withholds it.
    pub(super) async fn stage_7(&self, result: ToolResult) -> ToolResult {
        let Some((action, effects)) = self.built.lock().clone() else {
            return result;
        };
        let call = PostSecondaryAction {
            before: self.stage_5(&action, &effects),
            tool_result: &result,
        };
        match self.hear(View::Done(&call)).await {
            Ok(()) => result,
            Err(stop) => report::withheld(
                &result,
                &stop,
                matches!(*action, CoreAction::Plan(_)) && result.bytes.is_none(),
            ),
        }
    }

    /// Answers a repeated call from the earlier one's record.
    pub(super) async fn replay(&self, journal: Journal) -> Delivery {
        let record = &journal.record;
        let stored = record
            .stored_result()
            .filter(|_| matches!(record.doc.state, State::Succeeded | State::Handed));
        let mut result = stored.unwrap_or_else(|| {
            report::stopped(record, &Stop::AsRecorded, None, &[], self.context.now())
        });
        report::mark_replayed(&mut result);
        self.announce(Some(record), result, "replayed")
            .await
            .of_call(journal)
    }

    /// Ends a call that reached the Gate. `None` if it turned out to repeat another.
    pub(super) async fn close(
        &self,
        mut journal: Journal,
        ending: Ending,
        params: Option<&Normalised>,
        attended: bool,
    ) -> Option<Delivery> {
        let (backend, now) = (journal.backend.clone(), self.context.now());
        let steps_report = |record: &Record| {
            let steps: Vec<_> = record
                .doc
                .steps
                .iter()
                .map(|step| step.outcome(now))
                .collect();
            let params = params.filter(|_| record.transaction_ids().next().is_some());
            params
                .and_then(|params| unless_panic(|| self.entry.tool.report(params, &steps))?.ok())
                .map(report::without_runner_keys)
                .unwrap_or_default()
        };
        let is_complete = journal
            .record
            .doc
            .steps
            .iter()
            .all(|step| step.receipt().is_some() || step.is_on_offer(now));
        let ending = match ending {
            Err(Stop::KeyTaken) => return None,
            // Its retry could not find it, and asks for an approval of its own.
            Err(Stop::Asks(..))
                if attended
                    && journal.record.version == 0
                    && !Listener::waits_for(&journal.record.id) =>
            {
                Err(cancelled().into())
            }
            Ok(_) if !is_complete => Err(Stop::AsRecorded),
            Ok((output, is_old)) => {
                self.recall_built(&journal.record);
                let result = report::success(
                    &journal.record,
                    report::joined(output, steps_report(&journal.record)),
                    &backend.network,
                );
                Ok((
                    self.stage_7(result).await,
                    is_old && !journal.record.doc.steps.is_empty(),
                ))
            }
            Err(stop) => Err(stop),
        };
        let reworded = ending.as_ref().err().and_then(|stop| self.reword(stop));
        let tell = |record: &Record, in_doubt: &[_]| match &ending {
            Ok((result, _)) => result.clone(),
            Err(stop) => {
                let result = report::stopped(record, stop, reworded.clone(), in_doubt, now);
                ToolResult {
                    output: report::joined(result.output, steps_report(record)),
                    ..result
                }
            }
        };

        if journal.record.version == 0
            && !journal.is_in_doubt()
            && !matches!(ending, Err(Stop::Asks(..)))
        {
            // The budget may be gone because a call with the same key has just paid.
            if ending.is_err() && matches!(journal.is_key_taken().await, Ok(true)) {
                return None;
            }
            let result = tell(&journal.record, &[]);
            let outcome = outcome(&result);
            return Some(self.announce(Some(&journal.record), result, outcome).await);
        }
        let owner = if attended {
            backend.store.owner().await.ok()
        } else {
            None
        };
        let (mut told, has_sent) = (None, journal.has_news());
        let closed = journal.update(|record, change| {
            record.release_held(&mut change.spends);
            let was_done = record.doc.state == State::Succeeded;
            if let Err(Stop::Asks(asked, batch)) = &ending {
                // If parallel calls fill the queue first, this one starts again and is refused.
                let most = self.kit.0.max_waiting_approvals.into();
                let cap = (record.version == 0).then(|| (Arc::new(record.waiting_meter()), most));
                change.limits.extend(cap);
                record.pause(asked, batch.as_ref());
                change.synced = true;
            }
            let mut result = record
                .stored_result()
                .filter(|_| was_done)
                .unwrap_or_else(|| tell(record, &[]));
            if !was_done {
                let owner = owner.clone().filter(|_| Listener::waits_for(&record.id));
                record.conclude(&result, owner);
            }
            let outcome = if was_done {
                "replayed"
            } else {
                outcome(&result)
            };
            if was_done || matches!(ending, Ok((_, true))) {
                report::mark_replayed(&mut result);
            }
            change.audit = backend.keeps_records.then(|| {
                self.audit_record(
                    &record.scope.ledger,
                    Some(record),
                    &result,
                    outcome,
                    has_sent,
                )
            });
            told = Some((result, outcome));
            true
        });
        let closed = closed.await;
        let is_recorded = closed.is_ok();
        let (result, outcome) = match (closed, told) {
            (Ok(Updated::Done), Some(told)) => told,
            (Ok(_), _) => return None,
            (Err(error), _) => {
                let in_doubt = journal.undecided().await;
                let mut result = match &ending {
                    Err(Stop::Asks(..)) => report::stopped(
                        &journal.record,
                        &error.clone().into(),
                        None,
                        &in_doubt,
                        now,
                    ),
                    _ => tell(&journal.record, &in_doubt),
                };
                result.warn(&format!(
                    "the outcome could not be written to the journal or the audit trail: {error}"
                ));
                if result.is_success() {
                    // If the commit was applied after all, its result has to be marked as delivered.
                    let _ = journal.reload().await;
                }
                let outcome = outcome(&result);
                (result, outcome)
            }
        };
        let result = self
            .tell_hooks(Some(&journal.record), result, outcome)
            .await;
        let delivery = match is_recorded {
            true => Delivery::of(result),
            false => Delivery::unrecorded(result),
        };
        Some(delivery.of_call(journal))
    }

    /// Gives stage 7 its view of a call that was finished without being judged again.
    fn recall_built(&self, record: &Record) {
        self.built.lock().get_or_insert_with(|| {
            let bodies = record
                .doc
                .steps
                .iter()
                .map(|step| crate::wire::Body::clone(&step.body))
                .collect();
            (
                Arc::new(CoreAction::Plan(Plan {
                    bodies,
                    ..Plan::default()
                })),
                record.doc.effects.shared(),
            )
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
        record: Option<&Record>,
        mut result: ToolResult,
        mut word: &'static str,
    ) -> Delivery {
        if word == "success" {
            word = outcome(&result);
        }
        if let Err(error) = self
            .kit
            .audit(|ledger| self.audit_record(ledger, record, &result, word, false))
            .await
        {
            if result.bytes.is_some() {
                (result, word) = (report::refused(&error.into(), None), "failed");
            } else if result.error_code() != Some(codes::STORE_UNAVAILABLE) {
                result.warn(&format!("the audit record of this call was lost: {error}"));
            }
        }
        Delivery::of(self.tell_hooks(record, result, word).await)
    }

    pub(super) fn effects(&self, record: Option<&Record>) -> Option<Arc<crate::Effects>> {
        let judged = self
            .built
            .lock()
            .clone()
            .filter(|(action, _)| matches!(**action, CoreAction::Plan(_)));
        judged.map(|(_, effects)| effects).or_else(|| {
            record
                .filter(|it| !it.doc.steps.is_empty())
                .map(|it| it.doc.effects.shared())
        })
    }

    async fn tell_hooks(
        &self,
        record: Option<&Record>,
        mut result: ToolResult,
        outcome: &str,
    ) -> ToolResult {
        let mut warnings = Vec::new();
        for rule in &self.entry.rules {
            let Code::Hook(hook) = &rule.code else {
                continue;
            };
            let (effects, spec) = (self.effects(record), &self.entry.info.spec);
            let finished = Finished {
                method: &spec.method,
                kind: spec.kind,
                context: &self.context,
                raw_params: &self.raw,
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
