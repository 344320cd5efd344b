//! A response in the journal. It has been paid for, so it is kept even if stage 7 withholds it,
//! and each repeat puts it before stage 7 again.

use hak_payment::{Event, Json, Payment, Phase};
use serde::Deserialize;

use crate::gate::{Commit, Driver, Stop};
use crate::toolkit::call_run::CallRun;
use crate::{Error, Output, Status, ToolResult};

/// The key, beside a withheld result, of the whole one. It never leaves the journal.
const WHOLE: &str = "whole";

fn is_withheld(result: &ToolResult) -> bool {
    result.raw().contains_key("withheld")
}

/// The event that stores `result`, which is what stage 7 has made of `whole`.
pub(in crate::toolkit) fn served_event(mut result: ToolResult, whole: &Output) -> Event {
    if is_withheld(&result) {
        let whole = serde_json::to_value(whole).unwrap_or_default();
        result.output.beside.insert(WHOLE.to_owned(), whole);
    }
    Event::Served {
        id: result.text("transactionId").map(str::to_owned),
        output: Json::of(&result.output).unwrap_or_default(),
    }
}

/// Makes a stored result fit to give out.
pub(in crate::toolkit) fn bring_up_to_date(result: &mut ToolResult, payment: &Payment) {
    result.output.beside.shift_remove(WHOLE);
    if result.raw().contains_key("settled") {
        result.set("settled", payment.has_executed());
    }
}

fn withheld_in(payment: &Payment) -> Option<Output> {
    #[derive(Deserialize)]
    struct Stored {
        beside: Beside,
    }
    #[derive(Deserialize)]
    struct Beside {
        whole: Output,
    }
    let Phase::Succeeded { output, .. } = &payment.phase else {
        return None;
    };
    Some(output.as_ref()?.parse::<Stored>().ok()?.beside.whole)
}

impl CallRun {
    /// Whether stage 7 now passes a response that it had withheld.
    pub(in crate::toolkit) async fn release(&self, driver: &mut Driver) -> Result<bool, Stop> {
        let Some(whole) = withheld_in(driver.payment()) else {
            return Ok(false);
        };
        self.show_order()?;
        self.recall_built(driver.payment());
        let result = self
            .stage_7(ToolResult::new(Status::Success, whole))
            .await?;
        if is_withheld(&result) {
            return Ok(false);
        }
        let output = Json::of(&result.output).map_err(Error::from)?;
        let released = driver.commit(&Event::Released { output }).await?;
        Ok(matches!(released, Commit::Done(_)))
    }
}
