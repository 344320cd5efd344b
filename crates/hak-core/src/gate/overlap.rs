//! Rows that one call would pay, and another has paid or may have.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use hak_payment::{Payment, Phase, Row, Tag, TagQuery};
use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::aliases;
use super::backend::Backend;
use crate::journal::{StoredPayment, transaction};
use crate::store::Holder;
use crate::{Error, Result, codes};

/// How long a run may stand still before others stop waiting for it.
const GRACE: Duration = Duration::from_secs(3);
const ROWS_IN_WORDS: usize = 10;

/// Why rows may not be paid.
pub(crate) struct Overlap {
    /// The call in the way. Of several it is the newest with the weightiest tag.
    earlier: StoredPayment,
    tag: Tag,
    /// The rows that it has paid, or may have.
    rows: Vec<Row>,
}

impl Overlap {
    /// What stands in the way of `payment`, which has these [guards](hak_payment::row_guards).
    /// It first waits a while for a call that is under way, as that may finish.
    pub(crate) async fn find(
        backend: &Arc<Backend>,
        payment: &StoredPayment,
        guards: &[TagQuery],
    ) -> Result<Option<Self>> {
        let tags: BTreeMap<_, _> = guards.iter().map(|(it, _)| (it.to_string(), it)).collect();
        let mut seen = None;
        loop {
            let holders = backend.journal.holders(&payment.scope, guards).await?;
            let others = holders.iter().filter(|it| it.call != payment.id);
            let held: Vec<_> = others
                .filter_map(|it| Some((*tags.get(&it.tag)?, &it.call)))
                .collect();
            // A doubt comes first, since no parameter gets round it.
            let weight = |tag: &Tag| {
                (
                    !matches!(tag, Tag::Unfinished(_) | Tag::Paid(_)),
                    matches!(tag, Tag::Paid(_)),
                )
            };
            let Some(&(tag, id)) = held.iter().max_by_key(|(tag, id)| (weight(tag), *id)) else {
                return Ok(None);
            };
            let earlier = watch(backend, backend.journal.by_id(id).await?).await?;
            // It may have finished since its tags were read, so read them again.
            let version = Some((id.clone(), earlier.version));
            if earlier.payment.phase != Phase::Active && seen != version {
                seen = version;
                continue;
            }
            let own = held.iter().filter(|(_, holder)| *holder == id);
            let rows = own.filter_map(|(tag, _)| tag.row().cloned()).collect();
            return Ok(Some(Self {
                earlier,
                tag: tag.clone(),
                rows,
            }));
        }
    }

    /// Waits for each of `holders` that has a row of these `guards` in flight, unless its caller is known
    /// to be waiting. The caller may have crashed, and a model may be trying again under a new key. A call
    /// that has no outcome after standing still for `patience` is in the way.
    pub(crate) async fn await_in_flight(
        backend: &Backend,
        holders: &[Holder],
        guards: &[TagQuery],
        patience: Duration,
    ) -> Result<Option<Self>> {
        let in_flight =
            (guards.iter()).filter(|it| matches!(it.0, Tag::Overdue(_) | Tag::Unknown(_)));
        let tags: BTreeMap<_, _> = in_flight.map(|(it, _)| (it.to_string(), it)).collect();
        let mut others = BTreeMap::<_, Vec<_>>::new();
        for Holder { tag, call } in holders {
            if let Some(tag) = tags.get(tag)
                && !backend.is_awaited(call)
            {
                others.entry(call).or_default().push(*tag);
            }
        }
        for (id, held) in others {
            let stored = backend.journal.by_id(id).await?;
            let earlier = watch_for(backend, stored, patience).await?;
            let now_held = hak_payment::tags(&earlier.payment);
            let mut held = held.into_iter().filter(|it| now_held.contains_key(it));
            if let Some(tag) = held.next() {
                let rows = [tag].into_iter().chain(held).filter_map(Tag::row);
                let (tag, rows) = (tag.clone(), rows.cloned().collect());
                return Ok(Some(Self { earlier, tag, rows }));
            }
        }
        Ok(None)
    }

    /// The call in the way, if it is a list whose paid rows a caller may choose to leave out.
    pub(crate) fn unfinished(&self) -> Option<&StoredPayment> {
        matches!(self.tag, Tag::Unfinished(_)).then_some(&self.earlier)
    }

    /// The refusal of `refused`.
    pub(crate) fn refusal(&self, refused: &Payment) -> Error {
        let (id, payment) = (&self.earlier.id, &self.earlier.payment);
        let effects = transaction::effects(&payment.effects);
        let rows: BTreeSet<_> = self.rows.iter().collect();
        let words = rows.iter().take(ROWS_IN_WORDS);
        let mut words: Vec<_> = words
            .map(|row| transaction::row_in_words(row, &effects))
            .collect();
        if rows.len() > ROWS_IN_WORDS {
            words.push(format!("and {} more", rows.len() - ROWS_IN_WORDS));
        }
        let words = words.join(", ");
        let made = payment.request.made_at;
        let (code, message) = match self.tag {
            _ if rows.is_empty() => (
                codes::EARLIER_CALL_OPEN,
                format!(
                    "Call {id} does the same thing, and may already have executed. Nothing was signed now. To learn what became of that call, repeat it exactly or ask for its status."
                ),
            ),
            Tag::Unknown(_) | Tag::Overdue(_) => (
                codes::EARLIER_CALL_OPEN,
                format!(
                    "Call {id} may already have paid {words}. Nothing was signed now. To learn what became of that call, repeat it exactly or ask for its status."
                ),
            ),
            Tag::Unfinished(_) if refused.request.mends_since.is_some() => (
                codes::EARLIER_CALL_OPEN,
                format!(
                    "An older unfinished call, {id} (made at {made:.0}), has paid {words}. Nothing was signed now. If you mean to pay those rows again, send only the rows that you still owe, with paidRows set to \"pay_again\"."
                ),
            ),
            Tag::Unfinished(_) => (
                codes::EARLIER_CALL_OPEN,
                format!(
                    "Call {id} (made at {made:.0}) did not finish, and has paid {words}. Nothing was signed now. If your list corrects that call, send your list again with paidRows set to \"skip\". The kit then leaves out every row that has been paid since that call was made. If your list is a new payment of the same amounts, set paidRows to \"pay_again\"."
                ),
            ),
            _ => (
                codes::ALREADY_PAID,
                format!(
                    "The rest of this list was not sent, because call {id} has since paid {words}. To pay only the rows that are still unpaid, send the list with a new idempotencyKey and with paidRows set to \"skip\"."
                ),
            ),
        };
        let row = |row: &&Row| json!({ "accountId": row.to, "asset": row.asset, "amount": transaction::row_amount(row, &effects) });
        Error::new(code, message)
            .with_detail("journalId", id.as_str())
            .with_detail(
                "transactionIds",
                payment.transaction_ids().collect::<Value>(),
            )
            .with_detail("rows", rows.iter().map(row).collect::<Value>())
    }
}

/// The other payments that have paid any of `rows` since `since`, or may have.
pub(crate) async fn payers_since(
    backend: &Arc<Backend>,
    payment: &StoredPayment,
    rows: &BTreeSet<Row>,
    since: Timestamp,
) -> Result<Vec<StoredPayment>> {
    let paid: Vec<_> = rows
        .iter()
        .map(|row| (Tag::Paid(row.clone()), since))
        .collect();
    aliases::resolve(backend, payment, &aliases::queries(&paid)).await?;
    let holders = backend.journal.holders(&payment.scope, &paid).await?;
    let ids: BTreeSet<_> = holders.into_iter().map(|holder| holder.call).collect();
    let payers = ids.iter().map(|id| backend.journal.by_id(id));
    futures_util::future::try_join_all(payers).await
}

/// Whether a run may still be at work on it, though another process may have recorded the outcome.
fn is_running(payment: &Payment) -> bool {
    match &payment.phase {
        Phase::Succeeded { output, answered } => payment.run == 0 && output.is_none() && !answered,
        phase => *phase == Phase::Active,
    }
}

/// Waits while a run moves, and gives its payment as it then is. This only saves work: a run that
/// is taken for dead and is not, goes on beside whoever joins it.
pub(crate) async fn watch(backend: &Backend, stored: StoredPayment) -> Result<StoredPayment> {
    watch_for(backend, stored, GRACE).await
}

/// [`watch`], for a run that may stand still for as long as `grace`.
pub(crate) async fn watch_for(
    backend: &Backend,
    mut stored: StoredPayment,
    grace: Duration,
) -> Result<StoredPayment> {
    let (began, mut pause) = (Instant::now(), Duration::from_millis(5));
    let still_for = backend.now().duration_since(stored.payment.moved_at);
    let mut deadline = began + grace.saturating_sub(still_for.try_into().unwrap_or_default());
    while is_running(&stored.payment)
        && Instant::now() < deadline
        && began.elapsed() < backend.patience
    {
        sleep(pause).await;
        pause = (pause * 2).min(Duration::from_millis(200));
        let newest = backend.journal.by_id(&stored.id).await?;
        if newest.payment.holds != stored.payment.holds
            || newest.payment.moved_at != stored.payment.moved_at
        {
            deadline = Instant::now() + grace;
        }
        stored = newest;
    }
    Ok(stored)
}
