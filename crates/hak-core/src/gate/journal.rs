//! Changing a call's record. Every change is a compare-and-set, so any number of processes may
//! work on one call at a time.

use std::sync::Arc;

use super::Backend;
use super::record::Record;
use super::step::Fate;
use crate::store::{CallQuery, Change, Committed, Spend};
use crate::{Error, Result, TransactionId, codes};

const MAX_CONFLICTS: usize = 200;

pub(crate) struct Journal {
    pub(crate) backend: Arc<Backend>,
    /// The stored record, with `learned` applied.
    pub(crate) record: Record,
    /// Outcomes that go with the next commit. All but a void can be learned again.
    learned: Vec<(TransactionId, Fate)>,
    learned_spends: Vec<Spend>,
    /// Ids that a commit which failed may have stored all the same.
    in_doubt: Vec<TransactionId>,
}

/// How [`Journal::update`] ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Updated {
    Done,
    /// The edit found nothing to do.
    Skipped,
    OverLimit,
    /// Another call took the idempotency key first.
    KeyTaken,
}

impl Journal {
    pub(crate) fn new(backend: Arc<Backend>, record: Record) -> Self {
        Self {
            backend,
            record,
            learned: Vec::new(),
            learned_spends: Vec::new(),
            in_doubt: Vec::new(),
        }
    }

    /// Commits what `edit` does to the newest record, running it again if someone else wrote first.
    /// `edit` returns whether there is anything to commit.
    pub(crate) async fn update(
        &mut self,
        mut edit: impl FnMut(&mut Record, &mut Change) -> bool + Send,
    ) -> Result<Updated> {
        for _ in 0..MAX_CONFLICTS {
            let mut next = self.record.clone();
            let mut change = Change {
                spends: self.learned_spends.clone(),
                // If a void were lost, a sweep would send what its caller was told had failed.
                synced: self
                    .learned
                    .iter()
                    .any(|(_, fate)| matches!(fate, Fate::Refused(_))),
                ..Change::default()
            };
            if !edit(&mut next, &mut change) {
                return Ok(Updated::Skipped);
            }
            next.version += 1;
            next.shed_bulk();
            // The entry for an approval's decision names no transaction.
            let is_told = change
                .audit
                .as_ref()
                .is_some_and(|entry| entry.transaction_ids.len() >= next.transaction_ids().count());
            next.doc.unaudited = !is_told && !next.doc.housekeeping && self.has_news();
            change.call = Some(next.to_row()?);
            change.spends.extend(next.waiting_spend(&self.record));
            keep_last_writes(&mut change.spends);

            let known = self.in_doubt.len();
            self.in_doubt.extend(
                change
                    .transaction_ids
                    .iter()
                    .filter_map(|id| id.parse::<TransactionId>().ok()),
            );
            let committed = self.backend.store.commit(change).await?;
            self.in_doubt.truncate(known);
            match committed {
                Committed::Done => {
                    self.record = next;
                    self.learned.clear();
                    self.learned_spends.clear();
                    self.in_doubt.clear();
                    return Ok(Updated::Done);
                }
                Committed::OverLimit(_) => return Ok(Updated::OverLimit),
                Committed::Conflict => {
                    if !self.reload().await? && self.is_key_taken().await? {
                        return Ok(Updated::KeyTaken);
                    }
                }
            }
        }
        Err(Error::new(
            codes::STORE_UNAVAILABLE,
            "the journal's entry for this call keeps changing",
        ))
    }

    /// Reads the record again. False if it has never been stored.
    pub(crate) async fn reload(&mut self) -> Result<bool> {
        let Some(record) = self
            .backend
            .load(CallQuery::Id(self.record.id.clone()))
            .await?
        else {
            if self.record.version == 0 {
                return Ok(false);
            }
            return Err(Error::new(
                codes::STORE_UNAVAILABLE,
                "the journal no longer has this call",
            ));
        };
        self.record = record;
        self.learned_spends.clear();
        for (id, fate) in std::mem::take(&mut self.learned) {
            self.learn(id, fate);
        }
        // They were never signed here, so they are void unless someone has taken them over.
        let unsigned = Error::new(
            codes::STORE_UNAVAILABLE,
            "the store failed before anything was signed",
        );
        for id in self.in_doubt.clone() {
            self.learn(id, Fate::Refused(unsigned.clone()));
        }
        Ok(true)
    }

    pub(crate) async fn is_key_taken(&self) -> Result<bool> {
        let Some(key) = self.record.key.clone() else {
            return Ok(false);
        };
        Ok(!self
            .backend
            .store
            .calls(CallQuery::Key(self.record.scope.clone(), key))
            .await?
            .is_empty())
    }

    pub(super) fn learn(&mut self, id: TransactionId, fate: Fate) {
        if !matches!(fate, Fate::Unknown) {
            let now = self.backend.network.clock().now();
            self.record.settle(id, &fate, now, &mut self.learned_spends);
            self.learned.push((id, fate));
        }
    }

    pub(crate) fn is_in_doubt(&self) -> bool {
        !self.in_doubt.is_empty()
    }

    pub(super) fn has_learned(&self) -> bool {
        !self.learned.is_empty()
    }

    /// Whether the audit trail has yet to be told what became of a transaction that was sent.
    pub(crate) fn has_news(&self) -> bool {
        let was_sent = |(_, fate): &(_, Fate)| !matches!(fate, Fate::Refused(_));
        self.backend.keeps_records
            && (self.record.doc.unaudited || self.learned.iter().any(was_sent))
    }

    /// Transactions that someone else may yet send, although the store has not taken our word that
    /// they are void. It matters only when the closing commit has failed.
    pub(crate) async fn undecided(&mut self) -> Vec<TransactionId> {
        let refused = self
            .learned
            .iter()
            .filter(|(_, fate)| matches!(fate, Fate::Refused(_)));
        let mut ids: Vec<_> = refused
            .map(|(id, _)| *id)
            .chain(self.in_doubt.iter().copied())
            .collect();
        if !ids.is_empty()
            && let Ok(stored) = self
                .backend
                .load(CallQuery::Id(self.record.id.clone()))
                .await
        {
            ids.retain(|id| {
                stored
                    .as_ref()
                    .is_some_and(|stored| stored.transaction_ids().any(|it| it == *id))
            });
        }
        ids.dedup();
        ids
    }
}

fn keep_last_writes(spends: &mut Vec<Spend>) {
    spends.reverse();
    spends.sort_by(|a, b| a.id.cmp(&b.id));
    spends.dedup_by(|a, b| a.id == b.id);
}
