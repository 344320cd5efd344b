//! What became of each row of a list.

use hak_core::{StepOutcome, TransactionId};
use serde_json::{Value, json};

use crate::plugins::draft::prelude::*;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Status {
    Paid,
    Unpaid,
    Unknown,
    /// An earlier call has paid it.
    Skipped,
}

/// What a row gives.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Gift {
    Amount(Amount),
    SerialNumber(i64),
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Entry<'a> {
    row: usize,
    pub(crate) account_id: Address,
    /// The alias by which the row named that account.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) address: Option<Address>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) memo: Option<&'a str>,
    #[serde(flatten)]
    pub(crate) gift: Gift,
    status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'a str>,
    transaction_id: Option<TransactionId>,
}

#[derive(Default)]
pub(crate) struct Roll<'a>(Vec<Entry<'a>>);

/// Whether the rows of these steps are yet to be paid by someone else: a schedule, or a wallet.
pub(crate) fn is_deferred(steps: &[StepOutcome]) -> bool {
    matches!(steps, [StepOutcome::Succeeded(receipt)] if receipt.schedule_id.is_some())
        || (steps.iter()).all(|step| matches!(step, StepOutcome::Returned(_)))
}

/// What became of the row at `place` in transaction number `step`.
pub(crate) fn outcome_of(steps: &[StepOutcome], step: usize, place: usize) -> &StepOutcome {
    match steps.get(step) {
        Some(StepOutcome::Split(parts)) => parts.get(place),
        whole => whole,
    }
    .unwrap_or(&StepOutcome::NotSent)
}

impl<'a> Roll<'a> {
    /// `None` is a row that was left out.
    pub(crate) fn add(
        &mut self,
        row: usize,
        account_id: Address,
        gift: Gift,
        outcome: Option<&'a StepOutcome>,
    ) -> Option<&mut Entry<'a>> {
        let (status, reason, transaction_id) = match outcome {
            None => (Status::Skipped, None, None),
            Some(StepOutcome::Succeeded(it)) => (Status::Paid, None, Some(it.transaction_id)),
            Some(StepOutcome::Failed {
                code,
                transaction_id,
                ..
            }) => (Status::Unpaid, Some(code.as_str()), *transaction_id),
            Some(StepOutcome::NotSent) => (Status::Unpaid, Some("NOT_SENT"), None),
            Some(StepOutcome::Unknown(id) | StepOutcome::Returned(id)) => {
                (Status::Unknown, Some("UNKNOWN"), Some(*id))
            }
            Some(_) => (Status::Unknown, Some("UNKNOWN"), None),
        };
        self.0.push(Entry {
            row,
            account_id,
            address: None,
            memo: None,
            gift,
            status,
            reason,
            transaction_id,
        });
        self.0.last_mut()
    }

    pub(crate) fn sorted(mut self) -> Self {
        self.0.sort_by_key(|entry| entry.row);
        self
    }

    pub(crate) fn with(&self, status: Status) -> impl Iterator<Item = &Entry<'a>> {
        self.0.iter().filter(move |entry| entry.status == status)
    }

    pub(crate) fn rows(&self) -> Value {
        json!(self.0)
    }

    /// `lead`, and then the rows that did not go or may not have, with `advice` on the first.
    pub(crate) fn report(&self, lead: String, advice: &str) -> Output {
        let mut message = lead;
        if self.with(Status::Unpaid).next().is_some() {
            let name = |it: &Entry<'_>| {
                let (payee, reason) = (it.account_id, it.reason.unwrap_or_default());
                format!("row {} to {payee} ({reason})", it.row)
            };
            let names = listed(self.with(Status::Unpaid).map(name));
            message += &format!(" Not paid: {names}. {advice}");
        }
        if self.with(Status::Unknown).next().is_some() {
            let names = listed(self.with(Status::Unknown).map(|it| it.account_id));
            message += &format!(" These may have been paid, so do not pay them again: {names}.");
        }
        let rows = |status| json!(self.with(status).collect::<Vec<_>>());
        Output::new(message)
            .with("unpaid", rows(Status::Unpaid))
            .with("unknown", rows(Status::Unknown))
    }
}
