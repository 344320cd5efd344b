//! Paying an alias makes an account, by whose number a repeat may then name the same payee.

use std::collections::BTreeSet;
use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt, stream};
use hak_payment::{Event, Tag, TagQuery};

use super::backend::Backend;
use super::driver::Driver;
use crate::journal::{StoredPayment, sameness, transaction};
use crate::network::records::Account;
use crate::{Address, EntityId, Error, Result, codes};

const LOOK_UPS_AT_ONCE: usize = 8;

/// What to ask after before some rows' tags can be trusted.
pub(crate) struct Queries {
    /// The tags of payments that paid the same amounts to aliases, which may be these rows' accounts.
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
    loop {
        let holders = backend
            .journal
            .holders(&payment.scope, &queries.tags)
            .await?;
        let others = holders.into_iter().filter(|it| it.call != payment.id);
        let ids: BTreeSet<_> = others.map(|it| it.call).collect();
        let Some(newest) = queries.newest.filter(|_| !ids.is_empty()) else {
            return Ok(());
        };
        let path = format!("/api/v1/accounts/{newest}?transactions=false");
        let is_known = backend
            .network
            .mirror()
            .look_up::<Account>(&path)
            .await?
            .is_some();
        match Box::pin(learn_accounts(backend, ids)).await? {
            true => {}
            false if is_known => return Ok(()),
            false => {
                let message = format!(
                    "the mirror node does not show {newest} yet, so it may be an account that a recent payment of the same amount has created; try again shortly"
                );
                return Err(Error::new(codes::MIRROR_UNAVAILABLE, message));
            }
        }
    }
}

/// Gives the payments with these ids their tags under their aliases' numbers. False if none has one yet.
pub(crate) async fn learn_accounts(backend: &Arc<Backend>, ids: BTreeSet<String>) -> Result<bool> {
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
