//! What the ledger proves of a transaction that a program's strategy was given. The strategy has
//! the key, so it may have sent something else under that id, or the same under another.

use hak_payment::{Event, Step, TransactionOutcome};
use jiff::Timestamp;

use super::{Evidence, MARGIN, absent, has_duplicate, is_own, own_receipt};
use crate::clock::shift;
use crate::gate::history::rows;
use crate::gate::likeness;
use crate::id::ledger_time;
use crate::journal::transaction;
use crate::network::receipts::{Polled, poll};
use crate::network::records::{Transaction, Transactions};
use crate::store::{CallQuery, Scope};
use crate::wire::Body;
use crate::{EntityId, Error, Receipt, TransactionId, codes};

/// After this the SDKs send the transaction again by themselves, under a new id.
const RETRIED: &str = "THROTTLED_AT_CONSENSUS";

/// The transaction that was handed over.
struct Given<'a> {
    ledger: &'a str,
    owner: EntityId,
    id: TransactionId,
    expiry: Timestamp,
    body: Body,
}

/// A transaction that has executed.
struct Found {
    receipt: Receipt,
    is_same: bool,
}

impl Evidence<'_> {
    /// What became of `step`. `named` is the id that the strategy says it sent.
    pub(in crate::gate) async fn of_delegated(
        &self,
        scope: &Scope,
        step: &Step,
        expiry: Timestamp,
        named: Option<TransactionId>,
    ) -> Option<Event> {
        let given = Given {
            ledger: &scope.ledger,
            owner: scope.payer.parse().ok()?,
            id: transaction::id(step)?,
            expiry,
            body: transaction::body(&step.transaction).ok()?,
        };
        let (id, has_expired) = (given.id, self.horizon().await.is_past(expiry));
        let is_unlisted = self.history.listed(id, None).is_some_and(<[_]>::is_empty);
        if !has_expired && is_unlisted && named.is_none() {
            return None;
        }
        let own_rows = rows(self.backend.network.mirror(), id).await.ok()?;
        if let Some(found) = given.executed(id, &own_rows) {
            return self.event(&given, found).await;
        }
        if let Some(named) = named.filter(|it| *it != id)
            && let Some(found) = self.named(&given, named).await?
        {
            return self.event(&given, found).await;
        }

        let failed = own_receipt(&own_rows, id);
        let is_plain = |it: &Receipt| it.status != RETRIED && named.is_none_or(|it| it == id);
        let outcome = match failed {
            Some(receipt) if is_plain(&receipt) => {
                return Some(given.observed(self.backend.reached(&receipt)?));
            }
            _ if !has_expired => return None,
            Some(receipt) => self.backend.outcome(&receipt)?,
            None if has_duplicate(&own_rows) => return None,
            None if !self.would_show(given.ledger, given.owner, id).await? => return None,
            None => absent(id, "expired without executing"),
        };
        match self.look_alike(&given).await? {
            Some(found) => self.event(&given, found).await,
            None => Some(given.observed(outcome)),
        }
    }

    /// The transaction `id`, if it can be the strategy's doing. The outer `None` is a failed look-up.
    async fn named(&self, given: &Given<'_>, id: TransactionId) -> Option<Option<Found>> {
        let rows = rows(self.backend.network.mirror(), id).await.ok()?;
        let is_ours = |row: &Transaction| {
            is_own(row)
                && given.precedes(row)
                && (id.payer == given.owner || row.takes_from(given.owner))
        };
        let may_be_it = rows.iter().any(is_ours) && !self.is_journalled(given, id).await?;
        Some(given.executed(id, &rows).filter(|_| may_be_it))
    }

    /// A transaction of the owner's that no call in the journal made, and that may have been sent in
    /// place of the given one. Nothing shows that it was, so it is never taken for a success.
    async fn look_alike(&self, given: &Given<'_>) -> Option<Option<Found>> {
        let mirror = self.backend.network.mirror();
        let mut next = Some(format!(
            "/api/v1/transactions?account.id={}&timestamp=gte:{}&timestamp=lte:{}&order=asc&limit=100",
            given.owner,
            given.id.valid_start.as_second().max(0),
            shift(given.expiry, MARGIN).as_second(),
        ));
        while let Some(path) = next {
            let page = mirror.get_first::<Transactions>(&path).await.ok()??;
            for row in page
                .transactions
                .iter()
                .filter(|row| is_own(row) && row.result == "SUCCESS")
            {
                let id: TransactionId = row.transaction_id.as_ref()?.parse().ok()?;
                if given.precedes(row)
                    && likeness::is_akin(row, &given.body, id.payer, given.owner)
                    && !self.is_journalled(given, id).await?
                {
                    let (receipt, is_same) = (super::receipt(row, id), false);
                    return Some(Some(Found { receipt, is_same }));
                }
            }
            next = page.links.next();
        }
        Some(None)
    }

    async fn is_journalled(&self, given: &Given<'_>, id: TransactionId) -> Option<bool> {
        let (ledger, id) = (given.ledger.to_owned(), id.to_string());
        let call = self
            .backend
            .journal
            .load(CallQuery::Transaction { ledger, id });
        Some(call.await.ok()?.is_some())
    }

    async fn event(&self, given: &Given<'_>, found: Found) -> Option<Event> {
        let (backend, id) = (self.backend, found.receipt.transaction_id);
        // A node's receipt has more, such as a message's sequence number.
        backend.update_nodes().await.ok();
        let nodes = backend.network.nodes();
        let receipt = match poll(nodes, nodes.first(), id).await {
            Polled::Final(receipt) if receipt.is_success() => *receipt,
            _ => found.receipt,
        };
        let mut outcome = backend.reached(&receipt)?;
        if found.is_same && id == given.id {
            return Some(given.observed(outcome));
        }
        if found.is_same {
            outcome = backend.with_refusal(&given.body, outcome).await?;
            // The strategy can still send the original, so a failure is not final until that expires.
            let has_failed = matches!(outcome, TransactionOutcome::Failed(_));
            if has_failed && !self.horizon().await.is_past(given.expiry) {
                return None;
            }
        }
        let what = match id == given.id {
            true => format!(
                "Transaction {id} executed, but it differs from the transaction that the policies judged"
            ),
            false => format!(
                "The policies judged transaction {}, but {id} executed instead",
                given.id
            ),
        };
        let message = format!(
            "{what}. Budgets count what really left the account, and the kit sends no more of this call. Do not pay another way. The owner must look at the transaction, and at the transaction strategy."
        );
        let error = Error::new(codes::TRANSACTION_ALTERED, message);
        Some(Event::Replaced {
            id: given.id.to_string(),
            by: id.to_string(),
            outcome,
            altered: (!found.is_same).then(|| transaction::failure(&error)),
        })
    }
}

impl Given<'_> {
    fn executed(&self, id: TransactionId, rows: &[Transaction]) -> Option<Found> {
        let row = rows
            .iter()
            .find(|row| is_own(row) && row.result == "SUCCESS")?;
        let fees = rows.iter().map(|row| u128::from(row.charged_tx_fee)).sum();
        Some(Found {
            receipt: super::with_children(super::receipt(row, id), rows),
            is_same: id.payer == self.id.payer
                && likeness::is_same(row, &self.body, id.payer, fees),
        })
    }

    /// Whether `row` reached consensus since this could first be sent.
    fn precedes(&self, row: &Transaction) -> bool {
        let at = row.consensus_timestamp.as_deref().and_then(ledger_time);
        at.is_some_and(|at| at >= self.id.valid_start)
    }

    fn observed(&self, outcome: TransactionOutcome) -> Event {
        Event::Observed {
            id: self.id.to_string(),
            outcome,
            is_only_copy: false,
        }
    }
}
