//! Which of a list's failed transactions are tried again row by row, so that one payee holds up no other.

use std::collections::BTreeMap;
use std::sync::Arc;

use hak_payment::{Payment, Step, Transaction};

use crate::journal::transaction;
use crate::wire::{Body, split};
use crate::{Result, effects};

/// The parts of each such transaction of a plan, by its id. There are none while the network is failing.
pub(super) fn parts(
    payment: &Payment,
    plan: u32,
) -> Result<BTreeMap<String, Vec<Arc<Transaction>>>> {
    let (mut parts, payer) = (BTreeMap::new(), payment.request.fee_payer.parse()?);
    if (payment.plan(plan).filter_map(Step::failure)).any(|it| it.is_passing) {
        return Ok(parts);
    }
    let part = |body: &Body| {
        let effects = effects::of_body_alone(body, payer);
        Arc::new(transaction::judged(body, &effects, true))
    };
    for step in payment.plan(plan).filter(|step| step.may_be_split()) {
        if let (Some(id), Some(failure)) = (step.id(), step.failure())
            && split::may_blame_a_row(&failure.code)
            && let Some(bodies) = split::by_row(&transaction::body(&step.transaction)?)
        {
            parts.insert(id.to_owned(), bodies.iter().map(part).collect());
        }
    }
    Ok(parts)
}
