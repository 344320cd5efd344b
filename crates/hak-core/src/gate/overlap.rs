//! Rows that one call would pay, and another has paid or may have.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use hak_payment::{Event, Phase, Row, Tag, TagQuery};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::backend::Backend;
use super::driver::Driver;
use crate::journal::{StoredPayment, sameness, transaction};
use crate::{Address, Error, Result, codes};

/// How long a run may stand still before others stop waiting for it.
const GRACE: Duration = Duration::from_secs(3);
const LOOK_UPS_AT_ONCE: usize = 8;
const ROWS_IN_WORDS: usize = 10;

/// Why rows may not be paid.
pub(crate) struct Overlap {
    /// The first of the calls in the way.
    earlier: StoredPayment,
    /// One of the tags that it holds.
    tag: Tag,
    /// The rows that have been paid, or may have been, each as often as it was.
    pub(crate) rows: Vec<Row>,
}

impl Overlap {
    /// What stands in the way of `payment`, which has these [guards](hak_payment::row_guards).
    /// It first waits a while for calls that are under way, as they may finish.
    pub(crate) async fn find(
        backend: &Arc<Backend>,
        payment: &StoredPayment,
        guards: &[TagQuery],
    ) -> Result<Option<Self>> {
        let tags: BTreeMap<_, _> = guards.iter().map(|(it, _)| (it.to_string(), it)).collect();
        let mut held = BTreeMap::<_, Vec<&Tag>>::new();
        for holder in backend.journal.holders(&payment.scope, guards).await? {
            if holder.call != payment.id {
                held.entry(holder.call)
                    .or_default()
                    .extend(tags.get(&holder.tag));
            }
        }

        let mut found = Vec::new();
        for (id, tags) in held {
            let mut earlier = backend.journal.by_id(&id).await?;
            if earlier.payment.phase == Phase::Active {
                earlier = watch(backend, earlier).await?;
                if matches!(
                    earlier.payment.phase,
                    Phase::Succeeded { .. } | Phase::Void(_)
                ) {
                    return Ok(None);
                }
            }
            let wanted: BTreeSet<_> = tags.iter().filter_map(|tag| tag.row()).collect();
            let mut rows = paid_among(&earlier, &wanted);
            let Some(tag) = tags.iter().min().copied().cloned() else {
                continue;
            };
            if matches!(tag, Tag::Unfinished(_)) {
                rows.extend(paid_in_its_place(backend, &earlier, guards).await?);
            }
            found.push(Self { earlier, tag, rows });
        }
        // A doubt comes first, since no parameter gets round it.
        found.sort_by(|a, b| a.tag.cmp(&b.tag));
        Ok(found.into_iter().reduce(|mut first, other| {
            first.rows.extend(other.rows);
            first
        }))
    }

    /// Whether the caller may choose to leave the rows out.
    pub(crate) fn may_be_skipped(&self) -> bool {
        matches!(self.tag, Tag::Unfinished(_))
    }

    pub(crate) fn refusal(&self) -> Error {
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
        let (code, message) = match self.tag {
            Tag::Unknown(_) | Tag::Overdue(_) => (
                codes::EARLIER_CALL_OPEN,
                format!(
                    "Nothing was signed, because call {id} may already have paid {words}. Repeat exactly that call, or ask for its status, to learn what became of it."
                ),
            ),
            Tag::Unfinished(_) => (
                codes::EARLIER_CALL_OPEN,
                format!(
                    "Nothing was signed, because call {id} is unfinished and these rows have been paid: {words}. Repeat this call with paidRows set to \"skip\" to leave them out, or to \"pay_again\" to pay them a second time."
                ),
            ),
            _ => (
                codes::ALREADY_PAID,
                format!(
                    "The rest was not sent, because call {id} has since paid {words}. To pay only the rows that are still unpaid, send the list with a new idempotencyKey and with paidRows set to \"skip\"."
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

fn paid_among(payer: &StoredPayment, wanted: &BTreeSet<&Row>) -> Vec<Row> {
    let payment = &payer.payment;
    let find = |row: &Row| {
        wanted
            .get(row)
            .or(wanted.get(&payment.resolved(row)))
            .copied()
            .cloned()
    };
    payment.paid_rows().filter_map(find).collect()
}

/// The rows of `guards` that `partial` left unpaid, and another call has paid since.
async fn paid_in_its_place(
    backend: &Arc<Backend>,
    partial: &StoredPayment,
    guards: &[TagQuery],
) -> Result<Vec<Row>> {
    let since = partial.payment.request.made_at;
    let wanted: BTreeSet<_> = guards.iter().filter_map(|(tag, _)| tag.row()).collect();
    let unpaid = partial.payment.unpaid_rows();
    let unpaid: BTreeSet<_> = unpaid
        .filter(|row| row.is_alias || wanted.contains(row))
        .collect();
    let tags: Vec<_> = unpaid
        .iter()
        .map(|row| (Tag::Paid(Row::clone(row)), since))
        .collect();
    let holders = backend.journal.holders(&partial.scope, &tags).await?;
    let others: BTreeSet<_> = holders.into_iter().map(|holder| holder.call).collect();
    let mut rows = Vec::new();
    for id in others.iter().filter(|id| **id != partial.id) {
        let other = backend.journal.by_id(id).await?;
        let paid = paid_among(&other, &unpaid).into_iter();
        rows.extend(paid.flat_map(|row| {
            let spellings = [other.payment.resolved(&row), row];
            spellings.into_iter().find(|row| wanted.contains(row))
        }));
    }
    Ok(rows)
}

/// Waits while a run moves, and gives its payment as it then is. This only saves work: a run that
/// is taken for dead and is not, goes on beside whoever joins it.
pub(crate) async fn watch(backend: &Backend, mut stored: StoredPayment) -> Result<StoredPayment> {
    let (began, mut pause) = (Instant::now(), Duration::from_millis(5));
    let still_for = backend.now().duration_since(stored.payment.moved_at);
    let mut deadline = began + GRACE.saturating_sub(still_for.try_into().unwrap_or_default());
    while stored.payment.phase == Phase::Active
        && Instant::now() < deadline
        && began.elapsed() < backend.patience
    {
        sleep(pause).await;
        pause = (pause * 2).min(Duration::from_millis(200));
        let newest = backend.journal.by_id(&stored.id).await?;
        if newest.payment.holds != stored.payment.holds
            || newest.payment.moved_at != stored.payment.moved_at
        {
            deadline = Instant::now() + GRACE;
        }
        stored = newest;
    }
    Ok(stored)
}

/// The tags of payments that paid the same amounts to aliases, which may be these rows' accounts.
pub(crate) fn alias_queries<'a>(
    rows: impl Iterator<Item = (&'a Row, jiff::Timestamp)>,
) -> Vec<TagQuery> {
    let numbered = rows.filter(|(row, _)| !row.is_alias);
    let tags = numbered.map(|(row, since)| (Tag::ToAlias(row.asset.clone(), row.amount), since));
    tags.collect::<BTreeSet<_>>().into_iter().collect()
}

/// Brings up to date the tags of every payment that `guards` might miss because of an alias.
pub(super) async fn resolve_aliases_for(driver: &Driver, guards: &[TagQuery]) -> Result<()> {
    let guards = guards
        .iter()
        .filter(|(tag, _)| !matches!(tag, Tag::Overdue(_)));
    let rows = guards.filter_map(|(tag, since)| Some((tag.row()?, *since)));
    let (backend, queries) = (&driver.backend, alias_queries(rows));
    loop {
        let holders = backend
            .journal
            .holders(&driver.stored.scope, &queries)
            .await?;
        let ids = holders.into_iter().map(|holder| holder.call);
        if !resolve_aliases(backend, ids.filter(|id| *id != driver.stored.id).collect()).await? {
            return Ok(());
        }
    }
}

/// Paying an alias makes an account, by whose number a repeat may then name the same payee. This
/// gives the payments with these ids their tags under those numbers. False if there were none.
pub(crate) async fn resolve_aliases(backend: &Arc<Backend>, ids: BTreeSet<String>) -> Result<bool> {
    let mut has_changed = false;
    for id in ids {
        let stored = backend.journal.by_id(&id).await?;
        let payment = &stored.payment;
        let rows = payment.paid_rows().map(|row| payment.resolved(row));
        let aliases: BTreeSet<_> = rows.filter(|row| row.is_alias).map(|row| row.to).collect();
        let resolve = |alias: String| async move {
            let account = backend
                .network
                .mirror()
                .resolve(alias.parse::<Address>()?)
                .await?;
            Ok::<_, Error>(account.map(|account| (alias, account.to_string())))
        };
        let found = stream::iter(aliases)
            .map(resolve)
            .buffered(LOOK_UPS_AT_ONCE);
        let found: Vec<_> = Box::pin(found.try_collect()).await?;
        let mut accounts = payment.accounts.clone();
        accounts.extend(found.into_iter().flatten());
        if accounts != payment.accounts {
            let bodies = transaction::bodies(&payment.steps)?;
            let effects = transaction::effects(&payment.effects);
            let intent = sameness::intent(&bodies, &effects, &accounts);
            let event = Event::AliasesResolved { accounts, intent };
            Box::pin(Driver::new(backend, stored).commit(&event)).await?;
            has_changed = true;
        }
    }
    Ok(has_changed)
}
