//! The answer to a dry run: the Effects, each policy's verdict, whether it repeats an earlier call,
//! and whether the network would refuse.

use hak_payment::Repeat;
use serde_json::json;

use super::call_run::CallRun;
use super::catalog::KEY_PARAM;
use super::repeat::Earlier;
use super::report;
use crate::forecast::{self, Forecast};
use crate::gate::Stop;
use crate::tool::Normalised;
use crate::{CoreAction, Effects, Error, Output, Status, ToolResult, codes};

/// The earlier call that the real call would be taken for.
pub(super) struct Repeated {
    id: String,
    message: String,
    /// The real call's status and error code, unless it would go on with the earlier call.
    ending: Option<(Status, Option<String>)>,
}

impl Repeated {
    /// What a dry run says in place of `as_new`, its answer for a new call.
    fn instead_of(&self, mut as_new: ToolResult) -> ToolResult {
        let output = Output::new(&self.message);
        let mut result = match &self.ending {
            Some((status, Some(code))) => {
                let error = Error::new(code.clone(), &self.message);
                ToolResult::new(*status, output.with_error(&error))
            }
            Some((status, None)) => ToolResult::new(*status, output),
            None => {
                let lead = format!("{} If it were a new call: ", self.message);
                as_new.output.message.insert_str(0, &lead);
                as_new
            }
        };
        result.set("repeats", self.id.as_str());
        result
    }
}

impl CallRun {
    /// Notes what the real call would get as a repeat of `earlier`.
    pub(super) fn note_repeat(&self, Earlier { driver, repeat, .. }: &Earlier) {
        let (id, payment) = (driver.stored.id.clone(), driver.payment());
        let refused = |code: &str| Some((Status::Error, Some(code.to_owned())));
        let (rest, ending) = match repeat {
            Repeat::RunsAfresh => return,
            Repeat::AlreadyPaid => (
                format!("That call has paid, so the real call would be refused. To pay again on purpose, give a new {KEY_PARAM}."),
                refused(codes::ALREADY_PAID),
            ),
            Repeat::Refused => (
                "That call has not finished, so the real call would be refused until the owner resumes or abandons it.".to_owned(),
                refused(codes::EARLIER_CALL_OPEN),
            ),
            Repeat::Answered => {
                let result = report::of(&id, payment, driver.now(), None, self.context.network());
                let (status, code) = (result.status(), result.error_code().map(str::to_owned));
                let word = code.clone().unwrap_or_else(|| status.to_string());
                let rest = format!("The real call would send nothing, and would get that call's result ({word}).");
                (rest, Some((status, code)))
            }
            Repeat::Joins => (
                "The real call would finish that call, and would send only what is left.".to_owned(),
                None,
            ),
        };
        let made = payment.request.made_at;
        let message = format!("This call repeats call {id} (made at {made:.0}). {rest}");
        self.repeated.get_or_init(|| Repeated {
            id,
            message,
            ending,
        });
    }

    /// Ends a dry run that stage 5 has passed or stopped, with the Effects looked up in full. `list` is the
    /// parameters, if they are a list's.
    pub(super) async fn preview(
        &self,
        stop: Option<Stop>,
        list: Option<&Normalised>,
    ) -> ToolResult {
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
        if let Some(refusal) = refusal.filter(|_| !is_stopped && self.repeated.get().is_none()) {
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
        if let Some(repeated) = self.repeated.get() {
            result = repeated.instead_of(result);
        }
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
