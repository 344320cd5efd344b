//! Putting a store's calls under a secret: when a folder is sealed, and when its key is replaced.

use std::collections::HashSet;

use futures_util::future::try_join_all;
use hak_payment::{Approval, Queue};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::seal::{self, Opened, Seal};
use super::secret::Secret;
use super::{SealedStore, missing, notes};
use crate::journal::{CLAIM_ID_START, NOTICE_ID_START, StoredPayment, entries, ledger};
use crate::store::{CallQuery, CallRow, Change, Committed, Store};
use crate::{EntityId, Network, Result};

const PAGE: u32 = 500;

/// What sealing found in the store. Those calls' transactions have no marks, so only their number
/// shows whether any has been removed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[doc(hidden)]
pub struct Adoption {
    /// How many calls, if that is known.
    pub calls: Option<u64>,
    /// When.
    pub at: Timestamp,
}

/// The calls of one payer, a page at a time. Each comes once, even from a table that has lost its key.
pub(super) struct Pages<'a> {
    store: &'a dyn Store,
    payer: String,
    after: String,
    seen: HashSet<String>,
}

impl<'a> Pages<'a> {
    pub(super) fn new(store: &'a dyn Store, payer: EntityId) -> Self {
        Self {
            store,
            payer: payer.to_string(),
            after: String::new(),
            seen: HashSet::new(),
        }
    }

    pub(super) async fn next(&mut self) -> Result<Option<Vec<CallRow>>> {
        let after = std::mem::take(&mut self.after);
        let mut rows = self
            .store
            .calls(CallQuery::All { after, limit: PAGE })
            .await?;
        let Some(last) = rows.last() else {
            return Ok(None);
        };
        self.after.clone_from(&last.id);
        rows.retain(|row| row.scope.payer == self.payer && self.seen.insert(row.id.clone()));
        Ok(Some(rows))
    }
}

impl SealedStore {
    /// Seals `payer`'s calls as they stand, so that budgets and idempotency keys carry over. It may
    /// be run again after a crash.
    pub async fn adopt(
        store: &dyn Store,
        network: &Network,
        payer: EntityId,
        secret: &Secret,
    ) -> Result<Adoption> {
        let (mut pages, mut calls) = (Pages::new(store, payer), 0);
        while let Some(rows) = pages.next().await? {
            let adopted = try_join_all(rows.into_iter().map(|row| adopt(store, row, secret)));
            calls += adopted.await?.into_iter().map(u64::from).sum::<u64>();
        }
        let mut change = Change {
            synced: true,
            ..Change::default()
        };
        for (name, value) in ledger::notes(network, async |name| store.note(name).await).await? {
            if notes::read(store, payer, secret, &name).await?.is_none() {
                change
                    .notes
                    .push(notes::sealed(payer, secret, &name, &value));
            }
        }
        store.commit(change).await?;
        Ok(Adoption {
            calls: Some(calls),
            at: network.clock().now(),
        })
    }

    /// Moves all that is under `old` to `new`, so that whoever has the old key can forge nothing. It
    /// may be run again after a crash.
    pub async fn reseal(
        store: &dyn Store,
        network: &Network,
        payer: EntityId,
        old: &Secret,
        new: &Secret,
    ) -> Result<()> {
        let mut pages = Pages::new(store, payer);
        while let Some(rows) = pages.next().await? {
            let reseal = |opened: Opened| async move {
                let seal = opened.seal()?;
                if !is_planted(&opened.row, &seal.ids, new) {
                    store.commit(next_version(opened.row, &seal, new)?).await?;
                }
                Result::<()>::Ok(())
            };
            try_join_all(
                rows.iter()
                    .filter_map(|row| Opened::of(row, old))
                    .map(reseal),
            )
            .await?;
        }
        let read = async |name: &str| notes::read(store, payer, old, name).await;
        let mut all = ledger::notes(network, &read).await?;
        for name in [notes::AUDIT_HEAD, missing::ACKNOWLEDGED] {
            all.extend(read(name).await?.map(|value| (name.to_owned(), value)));
        }
        let notes = all
            .iter()
            .map(|(name, value)| notes::sealed(payer, new, name, value));
        let change = Change {
            synced: true,
            notes: notes.collect(),
            ..Change::default()
        };
        store.commit(change).await.map(drop)
    }
}

/// Whether the call is one that was adopted, now or before.
async fn adopt(store: &dyn Store, mut row: CallRow, secret: &Secret) -> Result<bool> {
    loop {
        if let Some(opened) = Opened::of(&row, secret) {
            return Ok(opened.seal()?.adopted);
        }
        if row.id.starts_with(NOTICE_ID_START) || row.id.starts_with(CLAIM_ID_START) {
            let change = next_version(seal::unsealed(&row), &Seal::default(), secret)?;
            return store.commit(change).await.map(|_| false);
        }
        let Ok(stored) = StoredPayment::from_row(seal::unsealed(&row)) else {
            return Ok(false);
        };
        let payment = &stored.payment;
        let ids: Vec<_> = payment.transaction_ids().map(str::to_owned).collect();
        if is_planted(&stored.next_row(payment)?, &ids, secret) {
            return Ok(false);
        }
        let mut seal = Seal {
            adopted_ids: ids.len(),
            ids,
            adopted: true,
            ..Seal::default()
        };
        for (spend, at) in store.spends(&row.id).await? {
            seal.put(&row, &spend, at);
        }
        // A call of format 1 is brought up to date on the way.
        let waits = matches!(payment.approval, Approval::Waiting(_));
        let waiting = entries::spend(&stored, &hak_payment::waiting(waits));
        seal.put(&row, &waiting, payment.moved_at);
        let change = Change {
            call: Some(seal.close(stored.next_row(payment)?, secret)?.0),
            tags: stored.next_tags(payment),
            spends: vec![waiting],
            ..Change::default()
        };
        if store.commit(change).await? == Committed::Done {
            return Ok(true);
        }
        match store.calls(CallQuery::Id(row.id)).await?.pop() {
            Some(newer) => row = newer,
            None => return Ok(false),
        }
    }
}

/// A guard sends again, without judging it again, what is in flight under an id of its own. Among many
/// forged calls, one would have such an id by chance.
fn is_planted(row: &CallRow, ids: &[String], secret: &Secret) -> bool {
    row.queue.as_deref() == Some(Queue::Open.name())
        && missing::valid_starts(ids).any(|it| secret.has_marked(it))
}

fn next_version(mut row: CallRow, seal: &Seal, secret: &Secret) -> Result<Change> {
    row.version += 1;
    Ok(Change {
        call: Some(seal.close(row, secret)?.0),
        ..Change::default()
    })
}
