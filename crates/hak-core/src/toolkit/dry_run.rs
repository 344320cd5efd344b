//! The answer to a dry run: the Effects, each policy's verdict, and whether the network would refuse.

use serde_json::json;

use super::call_run::CallRun;
use super::report;
use crate::forecast::{self, Forecast};
use crate::gate::{Driver, Judge, Stop};
use crate::tool::Normalised;
use crate::{CoreAction, Effects, Error, Output, Plan, Status, ToolResult, codes};

impl CallRun {
    /// Stage 5 of a dry run, with the Effects looked up in full. `list` is the parameters, if they are a list's.
    pub(super) async fn preview(
        &self,
        driver: &Driver,
        plan: Plan,
        list: Option<&Normalised>,
    ) -> ToolResult {
        let stop = self.judge(driver, 0, plan).await.err();
        let (built, mut forecast, mut refusal) = (self.built.lock().clone(), None, None);
        if let Some((action, _)) = built
            && let CoreAction::Plan(plan) = &*action
        {
            let effects = self.complete_effects(&plan.bodies).await;
            forecast = Some(match &effects {
                Ok(effects) if list.is_some() => match self.obstacles(plan, effects).await {
                    Ok(found) => {
                        refusal = list.and_then(|it| self.refuse_list(it, &found));
                        found.into()
                    }
                    Err(_) => Forecast::unanswered(),
                },
                Ok(effects) => forecast::of(plan, effects, &self.context).await,
                // The checks find again what is missing, and give the network's name for that.
                Err(error) if error.code() == codes::NOT_FOUND => {
                    forecast::of(plan, &Effects::default(), &self.context).await
                }
                Err(_) => Forecast::unanswered(),
            });
            if let Ok(effects) = effects {
                *self.built.lock() = Some((action, effects));
            }
        }
        let is_stopped = matches!(stop, Some(Stop::Blocked { .. } | Stop::Failed(_)));
        let mut result = self.end_dry_run(stop, forecast);
        // The real call would be refused too, before anyone was asked.
        if let Some(refusal) = refusal.filter(|_| !is_stopped) {
            let message = format!("Dry run. {}", refusal.message());
            let output = result.output.with_error(&refusal).with_message(message);
            result = ToolResult::new(Status::Error, output);
            self.add_names(&mut result);
        }
        if let Ok(Some(_)) = self.kit.paused().await {
            result.warn("all signing is paused, so the real call would be refused for now");
        }
        result
    }

    pub(super) fn end_dry_run(&self, stop: Option<Stop>, forecast: Option<Forecast>) -> ToolResult {
        let forecast = forecast.unwrap_or_default();
        let effects = self.built.lock().clone().map(|(_, effects)| effects);
        let asks: Vec<_> = self.asks().into_iter().map(|ask| ask.message).collect();
        let (decision, mut result) = match &stop {
            Some(stop @ Stop::Blocked { .. }) => (Some("block"), report::refused(stop, None)),
            Some(stop @ Stop::Failed(_)) => (None, report::refused(stop, self.reword(stop))),
            _ if asks.is_empty() => (Some("allow"), allowed(&forecast)),
            _ => {
                let message = format!(
                    "This call would wait for a human's approval. {}",
                    asks.join(" ")
                );
                let result = ToolResult::new(Status::PendingApproval, Output::new(message));
                (Some("ask"), result)
            }
        };
        let lines: Vec<_> = [
            "Dry run; nothing was signed.".to_owned(),
            result.output.message,
        ]
        .into_iter()
        .chain(forecast.in_words())
        .chain(effects.iter().flat_map(|effects| effects.in_words()))
        .collect();
        result.output.message = lines.join("\n");
        result.set("dryRun", true);
        result.set("decision", decision);
        result.set("verdicts", json!(self.verdicts()));
        result.set("effects", json!(effects));
        if !forecast.failures.is_empty() {
            result.set("wouldFail", json!(forecast.failures));
        }
        self.add_names(&mut result);
        result
    }
}

/// A call that the policies allow ends as the network would end it.
fn allowed(forecast: &Forecast) -> ToolResult {
    match forecast.failures.iter().find(|failure| !failure.scheduled) {
        Some(failure) => {
            let output =
                Output::new("The policies allow this call, but the network would refuse it.");
            let error = Error::new(failure.code, &failure.reason);
            ToolResult::new(Status::Error, output.with_error(&error))
        }
        None => ToolResult::new(
            Status::Success,
            Output::new("The policies allow this call."),
        ),
    }
}
