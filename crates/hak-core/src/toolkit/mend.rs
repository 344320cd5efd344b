//! Mending a payroll that stopped part of the way: the same list again, without the rows that were paid.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use hak_payment::{Event, Payment, Row, Step};

use super::call_run::CallRun;
use super::catalog::PAID_ROWS_PARAM;
use super::request::PaidRows;
use super::tool_state::ToolState;
use crate::contain::unless_panic;
use crate::gate::overlap::{self, Overlap};
use crate::gate::{Driver, aliases};
use crate::journal::{StoredPayment, sameness, transaction};
use crate::tool::Normalised;
use crate::wire::Data;
use crate::{Error, Result, codes};

impl CallRun {
    /// Decides what becomes of the `rows` of a `new` payment, given what stands in their way. It
    /// gives new parameters if some are to be left out.
    pub(super) async fn mend(
        &self,
        new: &mut StoredPayment,
        params: &Normalised,
        listed: &[Row],
        overlap: Option<Overlap>,
        state: &mut ToolState,
    ) -> Result<Option<Normalised>> {
        let is_to_skip = self.call.paid_rows == Some(PaidRows::Skip)
            && new.payment.request.mends_since.is_none();
        let unfinished = match overlap {
            None if !is_to_skip => return Ok(None),
            None => {
                let problem = "no unfinished call has paid any of these rows, so nothing was signed. The kit does not skip rows that a finished or closed call has paid. Remove those rows yourself, and leave this parameter out";
                return Err(Error::invalid_param(PAID_ROWS_PARAM, problem));
            }
            Some(overlap) => match overlap.unfinished().filter(|_| is_to_skip) {
                Some(unfinished) => unfinished.id.clone(),
                None => return Err(overlap.refusal(&new.payment)),
            },
        };

        let (backend, rows) = (&self.kit.0.backend, BTreeSet::from_iter(listed.to_vec()));
        let unfinished = aliases::learn_accounts(backend, &unfinished).await?.payment;
        // The first list's rows find a payee who was paid before the amount was corrected.
        let of_both = unfinished.listed_rows().chain(rows.clone()).collect();
        let since = unfinished.request.rows_since();
        let payers = overlap::payers_since(backend, new, &of_both, since).await?;
        if let Some(moving) = payers.iter().find(|it| !it.payment.is_at_rest()) {
            let message = format!(
                "Call {} may still be paying these rows. Nothing was signed now. Repeat exactly that call. Send a corrected list only if that call then stops.",
                moving.id
            );
            let refusal = Error::new(codes::EARLIER_CALL_OPEN, message);
            return Err(refusal.with_detail("journalId", moving.id.as_str()));
        }
        let paid = |payer: &StoredPayment| -> BTreeSet<_> {
            let rows = payer.payment.paid_rows();
            rows.map(|row| payer.payment.resolved(row)).collect()
        };
        let all_paid: BTreeSet<_> = payers.iter().flat_map(paid).collect();
        let first: Vec<_> = unfinished.listed_rows().collect();
        refuse_other_amounts(&rows, &first, &all_paid)?;
        for payer in &payers {
            self.refuse_moved_payees(rows.difference(&all_paid), &payer.payment)?;
        }
        refuse_partly_paid(listed, &first, &payers)?;
        (payers.iter()).try_for_each(|payer| refuse_promises(&rows, payer))?;

        let (mut kept, mut skipped) = (0, Vec::new());
        let mut is_paid = |to, asset, amount| {
            let row = sameness::row(to, asset, amount);
            let is_paid = all_paid.contains(&row);
            match is_paid {
                true => skipped.push(row),
                false => kept += 1,
            }
            is_paid
        };
        let rest = unless_panic(|| self.entry.tool.without_rows(params, &mut is_paid)).flatten();
        let problem = "this tool cannot leave rows out; remove the paid rows yourself";
        let rest = rest.ok_or_else(|| Error::invalid_param(PAID_ROWS_PARAM, problem))?;
        if kept == 0 {
            let message = "Earlier calls have paid every row of this list, so nothing was signed.";
            return Err(Error::new(codes::ALREADY_PAID, message));
        }
        let covered = payers.iter().filter(|it| paid(it).is_subset(&rows));
        state.mends = covered.map(|it| it.id.clone()).collect();
        let request = Arc::make_mut(&mut new.payment.request);
        (request.mends_since, request.skipped) = (Some(since), skipped);
        Ok(Some(rest))
    }

    /// Once a mended list has been paid, the calls that it mends stand in no other list's way.
    pub(super) async fn release_mended(&self, payment: &Payment) {
        let backend = &self.kit.0.backend;
        let is_paid = payment.steps.iter().all(Step::is_executed);
        for id in ToolState::of(payment).mends.into_iter().filter(|_| is_paid) {
            let release = async {
                let mut driver = Driver::open(backend, backend.journal.by_id(&id).await?).await?;
                driver.commit(&Event::Mended).await
            };
            if let Err(error) = release.await {
                tracing::warn!(%error, "call {id} still blocks other calls from paying its rows");
            }
        }
    }
}

/// Whether a payee's new amount is instead of the paid one, or on top of it, is not ours to guess.
/// It is on top if the `first` list had them both.
fn refuse_other_amounts(rows: &BTreeSet<Row>, first: &[Row], paid: &BTreeSet<Row>) -> Result<()> {
    let first: BTreeSet<_> = first.iter().collect();
    let mut was_paid_as_listed = BTreeMap::new();
    for row in paid {
        *was_paid_as_listed
            .entry((&row.to, &row.asset))
            .or_insert(true) &= first.contains(row);
    }
    let is_in_doubt = |row: &&Row| {
        let as_listed = was_paid_as_listed.get(&(&row.to, &row.asset));
        as_listed.is_some_and(|it| !(*it && first.contains(row)))
    };
    match rows.difference(paid).find(is_in_doubt) {
        None => Ok(()),
        Some(row) => Err(Error::invalid_param(
            PAID_ROWS_PARAM,
            format!(
                "{} has been paid a different amount from the amount in this list, so nothing was signed. Take that payee out of the list, and pay any difference in a separate call",
                row.to
            ),
        )),
    }
}

/// Of rows that differ only in their memos, it is not known which were paid unless all were.
fn refuse_partly_paid(listed: &[Row], first: &[Row], payers: &[StoredPayment]) -> Result<()> {
    let mut counts = BTreeMap::<_, [usize; 3]>::new();
    for row in listed {
        counts.entry(row.clone()).or_default()[0] += 1;
    }
    for row in first {
        (counts.entry(row.clone())).and_modify(|[_, at_first, _]| *at_first += 1);
    }
    for StoredPayment { payment, .. } in payers {
        for row in payment.paid_rows() {
            (counts.entry(payment.resolved(row))).and_modify(|[.., paid]| *paid += 1);
        }
    }
    let mut counts = (counts.into_iter())
        .map(|(row, [listed, at_first, paid])| (row, [listed.max(at_first), paid]));
    match counts.find(|(_, [listed, paid])| (1..*listed).contains(paid)) {
        None => Ok(()),
        Some((row, [listed, paid])) => Err(Error::invalid_param(
            PAID_ROWS_PARAM,
            format!(
                "{} has {listed} rows of the same amount, and only {paid} of them had been paid, so nothing was signed. Take that payee out of the list, and pay what is left in a separate call, with paidRows set to \"pay_again\"",
                row.to
            ),
        )),
    }
}

/// A schedule or an airdrop may never arrive, so its rows can be neither skipped nor paid.
fn refuse_promises(rows: &BTreeSet<Row>, payer: &StoredPayment) -> Result<()> {
    let payment = &payer.payment;
    for step in payment.steps.iter().filter(|step| step.is_executed()) {
        let mut own = (step.transaction.rows.iter()).map(|row| payment.resolved(row));
        if let Some(row) = own.find(|row| rows.contains(row))
            && let Some(Data::ScheduleCreate(_) | Data::ScheduleSign(_) | Data::TokenAirdrop(_)) =
                transaction::body(&step.transaction)?.data
        {
            let problem = format!(
                "call {} scheduled or airdropped the same amount to {}, and that payment may or may not arrive. Nothing was signed now. Take that payee out of the list. If the payment does not arrive, pay them in a separate call",
                payer.id, row.to
            );
            return Err(Error::invalid_param(PAID_ROWS_PARAM, problem));
        }
    }
    Ok(())
}
