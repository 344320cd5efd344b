//! Reading the journal.

use std::sync::Arc;

use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryStreamExt};
use hak_payment::{Approval, Queue, TagQuery};
use parking_lot::Mutex;

use super::document::{StoredPayment, is_uncompared};
use super::entries;
use super::ledger::LedgerName;
use super::read_only::ReadOnly;
use super::sealed::is_sealed;
use crate::store::{
    self, CallQuery, CallRow, Change, Committed, Holder, Scope, Store, UPGRADE_QUEUE,
};
use crate::{Error, Network, Result};

const PAGE: u32 = 200;
/// How many calls of one queue a pass reads, newest first.
const MAX_CALLS: usize = 10_000;

/// One network's calls in a store.
pub(crate) struct Journal {
    pub(crate) store: Arc<dyn Store>,
    /// The same store, for code outside the kit.
    read_only: Arc<dyn Store>,
    /// Whether the owner chose the store. If not, no spend or audit entry is kept.
    pub(crate) keeps_records: bool,
    name: LedgerName,
    /// The ledger that is known to have no unfinished call in format 1.
    upgraded: Mutex<Option<String>>,
}

impl Journal {
    pub(crate) fn new(network: Network, store: Arc<dyn Store>, keeps_records: bool) -> Self {
        Self {
            read_only: Arc::new(ReadOnly(store.clone())),
            name: LedgerName::new(network, keeps_records.then(|| store.clone())),
            store,
            keeps_records,
            upgraded: Mutex::default(),
        }
    }

    /// The store as hooks and programs may have it.
    pub(crate) fn read_only(&self) -> &Arc<dyn Store> {
        &self.read_only
    }

    /// The name under which this life of the network is kept in the store.
    pub(crate) async fn ledger(&self) -> Result<String> {
        let ledger = self.name.now().await?;
        if self.keeps_records && self.upgraded.lock().as_ref() != Some(&ledger) {
            Box::pin(self.upgrade(&ledger)).await?;
            *self.upgraded.lock() = Some(ledger.clone());
        }
        Ok(ledger)
    }

    /// [`ledger`](Self::ledger) as it last was, for an audit entry that moves no money.
    pub(crate) async fn last_ledger(&self) -> Result<String> {
        self.name.last().await
    }

    /// [`last_ledger`](Self::last_ledger), or the network's name if that is not to be had at once.
    pub(crate) async fn ledger_if_known(&self) -> String {
        self.name.last_or_plain().await
    }

    /// Gives the calls that format 1 left unfinished their tags and queues, so that repeats find them.
    async fn upgrade(&self, ledger: &str) -> Result<()> {
        let upgrade = |mut stored: StoredPayment| async move {
            while !stored.is_tagged {
                let waits = matches!(stored.payment.approval, Approval::Waiting(_));
                let change = Change {
                    call: Some(stored.next_row(&stored.payment)?),
                    tags: stored.next_tags(&stored.payment),
                    spends: vec![entries::spend(&stored, &hak_payment::waiting(waits))],
                    ..Change::default()
                };
                if self.store.commit(change).await? == Committed::Done {
                    break;
                }
                stored = self.by_id(&stored.id).await?;
            }
            Ok(())
        };
        let calls = self.pages(ledger.to_owned(), UPGRADE_QUEUE, |_| true);
        calls.try_for_each_concurrent(PAGE as usize, upgrade).await
    }

    pub(crate) async fn load(&self, query: CallQuery) -> Result<Option<StoredPayment>> {
        let row = self.store.calls(query).await?.into_iter().next();
        row.map(StoredPayment::from_row).transpose()
    }

    /// A call that is known to have been stored.
    pub(crate) async fn by_id(&self, id: &str) -> Result<StoredPayment> {
        self.load(CallQuery::Id(id.to_owned()))
            .await?
            .ok_or_else(|| {
                let message = format!("the journal no longer has call {id}");
                Error::new(crate::codes::STORE_UNAVAILABLE, message)
            })
    }

    /// The calls that hold any of `tags`, in the order of `tags`.
    pub(crate) async fn holders(
        &self,
        scope: &Arc<Scope>,
        tags: &[TagQuery],
    ) -> Result<Vec<Holder>> {
        if tags.is_empty() {
            return Ok(Vec::new());
        }
        let queries = tag_queries(tags);
        let mut holders = self.store.holders(scope, queries.clone()).await?;
        holders.sort_by_cached_key(|holder| queries.iter().position(|it| it.0 == holder.tag));
        Ok(holders)
    }

    /// The calls of every payer and agent that wait in `queue`, newest first.
    pub(crate) async fn queue(&self, queue: Queue) -> Result<BoxStream<'_, Result<StoredPayment>>> {
        let calls = self.pages(self.ledger().await?, queue.name(), |_| true);
        Ok(calls.take(MAX_CALLS).boxed())
    }

    /// All of [`queue`](Self::queue) at once.
    pub(crate) async fn waiting(&self, queue: Queue) -> Result<Vec<StoredPayment>> {
        self.queue(queue).await?.try_collect().await
    }

    /// All the calls in `queue` that have a contract call which is yet to be compared.
    pub(crate) async fn uncompared(
        &self,
        ledger: &str,
        queue: Queue,
    ) -> Result<Vec<StoredPayment>> {
        let calls = self.pages(ledger.to_owned(), queue.name(), is_uncompared);
        calls.try_collect().await
    }

    /// Holds one page at a time, so that a long queue takes no more memory than a short one.
    /// A call that cannot be read is left to a version that can, and a guard's to that guard.
    fn pages(
        &self,
        ledger: String,
        queue: &'static str,
        is_wanted: fn(&CallRow) -> bool,
    ) -> BoxStream<'_, Result<StoredPayment>> {
        let pages = stream::try_unfold((None, true), move |(before, has_more)| {
            let query = CallQuery::Queue {
                ledger: ledger.clone(),
                queue: queue.to_owned(),
                before,
                limit: PAGE,
            };
            async move {
                if !has_more {
                    return Ok::<_, Error>(None);
                }
                let rows = self.store.calls(query).await?;
                let next = (
                    rows.last().map(|it| it.id.clone()),
                    rows.len() == PAGE as usize,
                );
                let read = |row| {
                    let stored = StoredPayment::from_row(row);
                    stored.inspect_err(|error| tracing::warn!(%error)).ok()
                };
                let calls = rows
                    .into_iter()
                    .filter(move |row| !is_sealed(row) && is_wanted(row))
                    .filter_map(read)
                    .map(Ok);
                Ok(Some((stream::iter(calls), next)))
            }
        });
        pages.try_flatten().boxed()
    }
}

/// `tags` as a store knows them.
pub(crate) fn tag_queries(tags: &[TagQuery]) -> Vec<store::TagQuery> {
    let query = |(tag, since): &TagQuery| (tag.to_string(), *since);
    tags.iter().map(query).collect()
}
