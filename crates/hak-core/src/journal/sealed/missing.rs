//! Payments that the ledger shows and the journal lacks: telling them, counting them, and the
//! owner's word that they have been seen.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use hak_payment::Row;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::SealedStore;
use super::adopt::Adoption;
use super::seal::Seal;
use crate::store::{Scope, Spend};
use crate::{Error, Measure, Result, TransactionId, codes};

/// The note of which the owner has seen.
pub(super) const ACKNOWLEDGED: &str = "missing payments";
/// How long a call waits for the first look at the ledger.
const PATIENCE: Duration = Duration::from_secs(10);

/// A transaction of the guard's that is on the ledger and not in the journal.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[doc(hidden)]
pub struct Missing {
    /// Its id.
    pub transaction_id: TransactionId,
    /// When it reached consensus.
    pub at: Timestamp,
    /// Its type and what it moved, in words.
    pub summary: String,
    /// Whether it may have given away more than the ledger shows, as an allowance does.
    pub is_open_ended: bool,
    #[serde(skip)]
    pub(crate) ledger: String,
    #[serde(skip)]
    pub(crate) amounts: Vec<(Measure, u128)>,
    #[serde(skip)]
    pub(crate) traces: Vec<Trace>,
}

/// Something that a missing payment did, and that a repeat of it would do too.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Trace {
    /// What one account received.
    Row(Row),
    /// Its type, if it was no plain transfer, as the mirror node names that.
    Kind(String),
}

#[derive(Default, Serialize, Deserialize)]
struct Acknowledged {
    ids: BTreeSet<String>,
    /// Those that count only for what the ledger shows.
    as_shown: BTreeSet<String>,
}

/// The transactions that the journal held when it was opened, by ledger and valid start.
#[derive(Default)]
pub(super) struct Loaded {
    own: HashMap<String, HashSet<Timestamp>>,
    /// These vouch for no marked id: anyone could have written them.
    adopted: HashMap<String, HashSet<Timestamp>>,
    adopted_calls: u64,
    /// A marked id from this time on was made by this run.
    at: Timestamp,
    /// Before this, unmarked payments may be those of calls that have been removed.
    unmarked_until: Timestamp,
}

impl Loaded {
    pub(super) fn add(&mut self, ledger: &str, seal: &Seal) {
        self.adopted_calls += u64::from(seal.adopted);
        let (before, since) = seal.ids.split_at(seal.adopted_ids.min(seal.ids.len()));
        for (known, ids) in [(&mut self.adopted, before), (&mut self.own, since)] {
            known
                .entry(ledger.to_owned())
                .or_default()
                .extend(valid_starts(ids));
        }
    }

    pub(super) fn close(&mut self, adoption: Adoption, now: Timestamp) {
        self.at = now;
        self.unmarked_until = match adoption.calls {
            Some(calls) if self.adopted_calls >= calls => Timestamp::MIN,
            _ => adoption.at,
        };
    }

    /// Ids are backdated, so the first of this run look older than it.
    pub(super) fn add_new(&mut self, ledger: &str, ids: &[String]) {
        for start in valid_starts(ids).filter(|it| *it < self.at) {
            self.own.entry(ledger.to_owned()).or_default().insert(start);
        }
    }
}

pub(super) fn valid_starts(ids: &[String]) -> impl Iterator<Item = Timestamp> {
    let ids = ids.iter().filter_map(|id| id.parse::<TransactionId>().ok());
    ids.map(|id| id.valid_start)
}

impl SealedStore {
    /// When the journal was read.
    pub(crate) fn opened_at(&self) -> Timestamp {
        self.0.state.lock().loaded.at
    }

    /// Whether the journal should have a transaction that is on `ledger`, and does not.
    pub(crate) fn lacks(&self, ledger: &str, id: TransactionId) -> bool {
        let mut secrets = [&self.0.secret].into_iter().chain(&self.0.retired);
        let is_marked = secrets.any(|it| it.has_marked(id.valid_start));
        let state = self.0.state.lock();
        let (loaded, start) = (&state.loaded, id.valid_start);
        let is_in = |known: &HashMap<String, HashSet<_>>| {
            known.get(ledger).is_some_and(|it| it.contains(&start))
        };
        // A purchase's id begins with its facilitator's account, so the payer says nothing.
        start < loaded.at
            && !is_in(&loaded.own)
            && (is_marked || (start < loaded.unmarked_until && !is_in(&loaded.adopted)))
    }

    /// Counts those of `found` that are not counted yet, and says how many of them the owner has not seen.
    pub(crate) async fn count_missing(&self, found: Vec<Missing>) -> Result<usize> {
        let acknowledged = self.acknowledged().await?;
        let (mut state, mut unseen) = (self.0.state.lock(), 0);
        for mut missing in found {
            let id = missing.transaction_id.to_string();
            if state.missing.contains_key(&id) {
                continue;
            }
            let scope = Arc::new(Scope {
                ledger: missing.ledger.clone(),
                payer: self.0.payer.to_string(),
                agent: String::new(),
            });
            for (measure, amount) in std::mem::take(&mut missing.amounts) {
                let (scope, measure) = (scope.clone(), measure.to_string().into());
                let spend = Spend {
                    scope,
                    measure,
                    amount,
                    ..Spend::default()
                };
                state.counts.missing.add(&spend, missing.at);
            }
            for trace in std::mem::take(&mut missing.traces) {
                let last = (missing.at, missing.transaction_id);
                state.traces.insert((missing.ledger.clone(), trace), last);
            }
            missing.is_open_ended &= !acknowledged.as_shown.contains(&id);
            unseen += usize::from(!acknowledged.ids.contains(&id));
            state.missing.insert(id, missing);
        }
        state.find_open_ended();
        Ok(unseen)
    }

    /// Whether any call could be the repeat of a missing payment.
    pub(crate) fn has_traces(&self) -> bool {
        !self.0.state.lock().traces.is_empty()
    }

    /// The last of `traces` that a missing payment has left from `since` on, with that payment's id.
    pub(crate) fn last_missing(
        &self,
        ledger: &str,
        traces: RangeInclusive<Trace>,
        since: Timestamp,
    ) -> Option<(Trace, TransactionId)> {
        let ((first, last), state) = (traces.into_inner(), self.0.state.lock());
        let mut found =
            (state.traces).range((ledger.to_owned(), first)..=(ledger.to_owned(), last));
        let ((_, trace), (_, id)) = found.rfind(|(_, (at, _))| *at >= since)?;
        Some((trace.clone(), *id))
    }

    /// Lets later calls do what the owner has approved in spite of `traces`.
    pub(crate) fn forget_traces(&self, ledger: &str, traces: Vec<Trace>) {
        for trace in traces {
            (self.0.state.lock().traces).remove(&(ledger.to_owned(), trace));
        }
    }

    /// Notes that the owner has seen the missing payments, so that they pause no later start, and
    /// gives those that are news or still fill budgets. With `as_shown`, none fills them any more.
    pub async fn acknowledge(&self, as_shown: bool) -> Result<Vec<Missing>> {
        let mut acknowledged = self.acknowledged().await?;
        let mut all: Vec<_> = self.0.state.lock().missing.values().cloned().collect();
        all.retain_mut(|missing| {
            let id = missing.transaction_id.to_string();
            let is_news = acknowledged.ids.insert(id.clone()) || missing.is_open_ended;
            if as_shown && std::mem::take(&mut missing.is_open_ended) {
                acknowledged.as_shown.insert(id);
            }
            is_news
        });
        if !all.is_empty() {
            self.set_note(ACKNOWLEDGED, serde_json::to_string(&acknowledged)?)
                .await?;
        }
        let mut state = self.0.state.lock();
        for (id, missing) in &mut state.missing {
            missing.is_open_ended &= !acknowledged.as_shown.contains(id);
        }
        state.find_open_ended();
        all.sort_by_key(|it| it.at);
        Ok(all)
    }

    async fn acknowledged(&self) -> Result<Acknowledged> {
        let note = self.sealed_note(ACKNOWLEDGED).await?;
        Ok(note
            .and_then(|it| serde_json::from_str(&it).ok())
            .unwrap_or_default())
    }

    /// Lets signing begin, or with `false` has it wait for another look at the ledger.
    pub fn set_witnessed(&self, is_witnessed: bool) {
        self.0.is_witnessed.send_replace(is_witnessed);
    }

    /// Whether signing no longer waits for the mirror node.
    pub fn is_witnessed(&self) -> bool {
        *self.0.is_witnessed.borrow()
    }

    /// Waits a while for the first look at the ledger.
    pub async fn await_witness(&self) -> Result<()> {
        let mut witnessed = self.0.is_witnessed.subscribe();
        let waited = tokio::time::timeout(PATIENCE, witnessed.wait_for(|it| *it)).await;
        waited.map(drop).map_err(|_| {
            let message = "The guard must check its journal against the ledger, and it signs nothing until the mirror node is up to date. Try again shortly. The owner can skip the check with `hak resume --without-mirror`.";
            Error::new(codes::MIRROR_UNAVAILABLE, message)
        })
    }
}

impl super::State {
    fn find_open_ended(&mut self) {
        self.counts.unknown_until.clear();
        for missing in self.missing.values().filter(|it| it.is_open_ended) {
            let until = self
                .counts
                .unknown_until
                .entry(missing.ledger.clone())
                .or_default();
            *until = missing.at.max(*until);
        }
    }
}
