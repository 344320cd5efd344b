//! Paying an alias makes an account, by whose number a repeat may then name the same payee.

use std::collections::BTreeSet;
use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt, stream};
use hak_payment::{Event, Row, Tag, TagQuery};

use super::backend::Backend;
use super::driver::Driver;
use crate::journal::{StoredPayment, sameness, transaction};
use crate::network::records::Account;
use crate::{Address, EntityId, Error, Result, codes};

const LOOK_UPS_AT_ONCE: usize = 8;

/// What to ask after before some rows' tags can be trusted.
pub(crate) struct Queries {
    /// The tags of payments that list the same amounts for aliases, which may be these rows' accounts.
    pub(crate) tags: Vec<TagQuery>,
    /// The greatest of those accounts. A mirror node that knows it knows them all.
    newest: Option<EntityId>,
}

pub(crate) fn queries(rows: &[TagQuery]) -> Queries {
    let (mut tags, mut newest) = (BTreeSet::new(), None);
    for (tag, since) in rows.iter().filter(|it| !matches!(it.0, Tag::Overdue(_))) {
        if let Some((row, account)) = tag.row().and_then(|it| Some((it, it.to.parse().ok()?))) {
            tags.insert((Tag::ToAlias(row.asset.clone(), row.amount), *since));
            newest = newest.max(Some(account));
        }
    }
    let tags = tags.into_iter().collect();
    Queries { tags, newest }
}

/// Brings up to date the tags of every other payment that `queries` finds.
pub(crate) async fn resolve(
    backend: &Arc<Backend>,
    payment: &StoredPayment,
    queries: &Queries,
) -> Result<()> {
    let (journal, mirror) = (&backend.journal, backend.network.mirror());
    let holders = journal.holders(&payment.scope, &queries.tags).await?;
    let others = holders.into_iter().filter(|it| it.call != payment.id);
    let ids: BTreeSet<_> = others.map(|it| it.call).collect();
    let Some(newest) = queries.newest.filter(|_| !ids.is_empty()) else {
        return Ok(());
    };
    let path = format!("/api/v1/accounts/{newest}?transactions=false");
    let is_known = mirror.look_up::<Account>(&path).await?.is_some();
    for id in ids {
        let other = Box::pin(learn_accounts(backend, &id)).await?.payment;
        if !is_known && other.paid_rows().any(|row| other.resolved(row).is_alias) {
            let message = format!(
                "the mirror node does not show {newest} yet. A recent payment of the same amount may have created that account, so this call could pay it twice; try again shortly"
            );
            return Err(Error::new(codes::MIRROR_UNAVAILABLE, message));
        }
    }
    Ok(())
}

/// Refuses to take an alias for a new payee while the mirror node has not seen the last payment,
/// which may have named the same account by its number.
pub(crate) fn refuse_if_stale<'a>(
    backend: &Backend,
    mut rows: impl Iterator<Item = &'a Row>,
) -> Result<()> {
    match rows.find(|row| row.is_alias) {
        Some(row) if backend.network.mirror().is_stale() => {
            let message = format!(
                "the mirror node lags behind the ledger, so the kit cannot tell whether {} is an account that has just been paid; try again shortly",
                row.to
            );
            Err(Error::new(codes::MIRROR_UNAVAILABLE, message))
        }
        _ => Ok(()),
    }
}

/// The payment with this id, with tags and digests under the numbers that its aliases now have.
pub(crate) async fn learn_accounts(backend: &Arc<Backend>, id: &str) -> Result<StoredPayment> {
    let stored = backend.journal.by_id(id).await?;
    let (payment, mirror) = (&stored.payment, backend.network.mirror());
    let aliases = payment.listed_rows().filter(|row| row.is_alias);
    let aliases: BTreeSet<_> = aliases.map(|row| row.to).collect();
    let resolve = |alias: String| async move {
        let account = mirror.resolve(alias.parse::<Address>()?).await?;
        Ok::<_, Error>(account.map(|account| (alias, account.to_string())))
    };
    let found = stream::iter(aliases)
        .map(resolve)
        .buffered(LOOK_UPS_AT_ONCE);
    let found: Vec<_> = Box::pin(found.try_collect()).await?;
    let mut accounts = payment.accounts.clone();
    accounts.extend(found.into_iter().flatten());
    if accounts == payment.accounts {
        return Ok(stored);
    }

    let bodies = transaction::bodies(&payment.steps)?;
    let effects = transaction::effects(&payment.effects);
    let intents = |skipped| sameness::intents(&bodies, &effects, &accounts, skipped);
    let intents = [intents(&[]), intents(&payment.request.skipped)].concat();
    let mut driver = Driver::new(backend, stored);
    Box::pin(driver.commit(&Event::AliasesResolved { accounts, intents })).await?;
    Ok(driver.stored)
}
