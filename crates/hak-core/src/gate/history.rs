//! The mirror node's rows for many transactions at once, read by pages.

use std::collections::HashMap;

use jiff::{SignedDuration, Timestamp};

use crate::clock::shift;
use crate::id::ledger_time;
use crate::network::records::{Transaction, Transactions};
use crate::{EntityId, MirrorClient, Result, TransactionId};

/// A transaction's children follow it within this.
const CHILDREN: SignedDuration = SignedDuration::from_secs(1);
/// On an account that is busy with other things, it is cheaper to ask for each id.
const IDS_PER_PAGE: usize = 10;

/// The default has read nothing, and asks for each id.
#[derive(Default)]
pub(super) struct History {
    /// For each id that it was made for, in the mirror node's spelling.
    rows: HashMap<String, Vec<Transaction>>,
    /// For each payer, the time before which it has all that the mirror node had.
    read_until: HashMap<EntityId, Timestamp>,
}

impl History {
    /// Reads their payers' transactions from the earliest of `ids` on.
    pub(super) async fn read(mirror: &MirrorClient, ids: &[TransactionId]) -> Result<Self> {
        let mut by_payer = HashMap::<_, Vec<_>>::new();
        let mut history = Self::default();
        for id in ids {
            by_payer.entry(id.payer).or_default().push(id.valid_start);
            history.rows.insert(id.to_mirror_form(), Vec::new());
        }
        for (payer, starts) in by_payer {
            let own = format!("{payer}-");
            let since = starts.iter().min().map_or(0, |start| start.as_second());
            let mut next = Some(format!(
                "/api/v1/transactions?account.id={payer}&timestamp=gte:{since}&order=asc&limit=100"
            ));
            for _ in 0..=starts.len() / IDS_PER_PAGE {
                let Some(path) = next else { break };
                let Some(page) = mirror.get_first::<Transactions>(&path).await? else {
                    break;
                };
                next = page.links.next();
                let last = page.transactions.last().and_then(time_of);
                let until = next.as_ref().map_or(Some(Timestamp::MAX), |_| last);
                history.read_until.extend(until.map(|until| (payer, until)));
                for row in page.transactions {
                    // A transaction is also listed for each other account that it touches.
                    let id = (row.transaction_id.as_ref()).filter(|id| id.starts_with(&own));
                    if let Some(rows) = id.and_then(|id| history.rows.get_mut(id)) {
                        rows.push(row);
                    }
                }
            }
        }
        Ok(history)
    }

    pub(super) fn is_contract_call(&self, id: TransactionId) -> bool {
        let mut rows = self.rows.get(&id.to_mirror_form()).into_iter().flatten();
        rows.any(|row| row.name == "CONTRACTCALL")
    }

    /// The rows of `id`, if the pages have them all. `copies_until` is how late another copy of it may have run.
    pub(super) fn listed(
        &self,
        id: TransactionId,
        copies_until: Option<Timestamp>,
    ) -> Option<&[Transaction]> {
        let (rows, until) = (
            self.rows.get(&id.to_mirror_form())?,
            *self.read_until.get(&id.payer)?,
        );
        let last = rows.iter().filter_map(time_of).chain(copies_until).max();
        let is_whole =
            until == Timestamp::MAX || last.is_some_and(|last| shift(last, CHILDREN) < until);
        is_whole.then_some(rows)
    }
}

fn time_of(row: &Transaction) -> Option<Timestamp> {
    ledger_time(row.consensus_timestamp.as_deref()?)
}

/// The rows of one transaction. Those of a batch's inner transactions, which come with them, have ids of their own.
pub(super) async fn rows(mirror: &MirrorClient, id: TransactionId) -> Result<Vec<Transaction>> {
    let mut rows = with_inner(mirror, id).await?;
    rows.retain(|row| !row.is_anothers(id));
    Ok(rows)
}

/// What the payer of the batch `id` was charged for the transactions inside it.
pub(super) async fn inner_fees(mirror: &MirrorClient, id: TransactionId) -> Result<u128> {
    let is_payers = |row: &&Transaction| {
        let own = row.transaction_id.as_ref().and_then(|it| it.parse().ok());
        own.is_some_and(|own: TransactionId| own != id && own.payer == id.payer)
    };
    let rows = with_inner(mirror, id).await?;
    Ok((rows
        .iter()
        .filter(is_payers)
        .map(|it| u128::from(it.charged_tx_fee)))
    .sum())
}

async fn with_inner(mirror: &MirrorClient, id: TransactionId) -> Result<Vec<Transaction>> {
    let path = format!("/api/v1/transactions/{}", id.to_mirror_form());
    let page = mirror.get_first::<Transactions>(&path).await?;
    Ok(page.map(|page| page.transactions).unwrap_or_default())
}
