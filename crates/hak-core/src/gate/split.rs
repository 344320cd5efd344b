//! Which of a list's failed transactions are tried again row by row, so that one payee holds up no other.

use std::collections::BTreeMap;
use std::sync::Arc;

use hak_payment::{Event, Payment, Step};

use crate::journal::transaction;
use crate::wire::{Body, split};
use crate::{Result, effects};

/// The split of each such transaction of a plan, if it has any. It has none while the network is failing.
pub(super) fn event(payment: &Payment, plan: u32, run: u32) -> Result<Option<Event>> {
    if (payment.plan(plan).filter_map(Step::failure)).any(|it| it.is_passing) {
        return Ok(None);
    }
    let payer = payment.request.fee_payer.parse()?;
    let part = |body: &Body| {
        let effects = effects::of_body_alone(body, payer);
        Arc::new(transaction::judged(body, &effects, true))
    };
    let (mut parts, mut fees) = (BTreeMap::new(), 0);
    for step in payment.plan(plan).filter(|step| step.may_be_split()) {
        let whole = transaction::body(&step.transaction)?;
        if let (Some(id), Some(failure)) = (step.id(), step.failure())
            && split::may_blame_a_row(&failure.code)
            && let Some(bodies) = split::by_row(&whole)
        {
            parts.insert(id.to_owned(), bodies.iter().map(part).collect());
            fees += u128::from(whole.transaction_fee);
        }
    }
    Ok((!parts.is_empty()).then_some(Event::Split { run, parts, fees }))
}
