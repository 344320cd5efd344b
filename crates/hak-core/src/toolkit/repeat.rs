//! Recognising a call that repeats an earlier one. It comes before any policy.

use std::time::Duration;

use jiff::SignedDuration;
use tokio::time::{Instant, sleep};

use super::Toolkit;
use super::catalog::KEY_PARAM;
use crate::gate::record::{Record, State};
use crate::gate::{Attendance, Journal, Listener, Updated};
use crate::store::CallQuery;
use crate::text::quote;
use crate::{Error, Result, codes};

/// How long a success that nobody was told of answers the same call with no key.
pub(super) const UNCLAIMED_LIFETIME: SignedDuration = SignedDuration::from_hours(1);

/// An earlier call that a new one turns out to be.
pub(super) enum Earlier {
    /// Its record has the answer.
    Answered(Journal, Attendance),
    /// It is to be taken over and finished.
    Unfinished(Journal, Attendance),
}

impl Toolkit {
    /// The call that `new` repeats; `None` if it is to run afresh.
    pub(super) async fn find_earlier(&self, new: &Record) -> Result<Option<Earlier>> {
        match &new.key {
            Some(key) => self.find_by_key(new, key).await,
            None => self.find_by_parameters(new).await,
        }
    }

    async fn find_by_key(&self, new: &Record, key: &str) -> Result<Option<Earlier>> {
        let (backend, began) = (&self.0.backend, Instant::now());
        let mut pause = Duration::from_millis(5);
        loop {
            let Some(record) = backend
                .load(CallQuery::Key(new.scope.clone(), key.to_owned()))
                .await?
            else {
                return Ok(None);
            };
            if record.fingerprint != new.fingerprint {
                let message = format!(
                    "{KEY_PARAM} {} belongs to a call with other parameters; a new payment needs a new key",
                    quote(key)
                );
                return Err(Error::new(codes::IDEMPOTENCY_CONFLICT, message));
            }
            let is_running =
                record.doc.state == State::Running && began.elapsed() < backend.patience;
            if !(is_running
                && backend
                    .is_attended(&record.id, record.owner.as_deref())
                    .await?)
            {
                return self.classify(record, true).await;
            }
            sleep(pause).await;
            pause = (pause * 2).min(Duration::from_millis(200));
        }
    }

    async fn find_by_parameters(&self, new: &Record) -> Result<Option<Earlier>> {
        let backend = &self.0.backend;
        let ours = backend.store.owner().await?;
        backend.await_corrections(new).await?;
        let mut live_stranger = None;
        let matches = backend
            .store
            .matches(&new.scope, &new.fingerprint, Listener::waits_for);
        for (id, owner) in matches.await? {
            if owner.is_some() && owner == live_stranger {
                continue;
            }
            // While its own caller waits for it, the same call again is another payment.
            if backend.is_attended(&id, owner.as_deref()).await? {
                live_stranger = owner.filter(|owner| *owner != ours).or(live_stranger);
                continue;
            }
            let record = backend.load(CallQuery::Id(id)).await?;
            let Some(record) = record.filter(Record::is_matchable) else {
                continue;
            };
            let has_new_caller = backend
                .is_attended(&record.id, record.owner.as_deref())
                .await?;
            if !has_new_caller && let Some(earlier) = self.classify(record, false).await? {
                return Ok(Some(earlier));
            }
        }
        Ok(None)
    }

    async fn classify(&self, record: Record, by_key: bool) -> Result<Option<Earlier>> {
        let backend = &self.0.backend;
        let mut journal = Journal::new(backend.clone(), record);
        let caller = Attendance::new(&journal);
        if journal.record.doc.approval.is_some() {
            let now = backend.store.now().await?;
            journal.update(|record, _| record.lapse(now)).await?;
        }

        let (record, now) = (&journal.record, backend.network.clock().now());
        let is_on_offer = || record.doc.steps.iter().all(|step| step.is_on_offer(now));
        Ok(match record.doc.state {
            State::Failed => {
                journal
                    .update(|record, _| by_key && record.key.take().is_some())
                    .await?;
                None
            }
            State::Succeeded if by_key => Some(Earlier::Answered(journal, caller)),
            State::Succeeded => self
                .claim(&mut journal)
                .await?
                .then_some(Earlier::Answered(journal, caller)),
            State::Handed if record.doc.result.is_some() && is_on_offer() => {
                Some(Earlier::Answered(journal, caller))
            }
            State::Pending | State::Denied => Some(Earlier::Answered(journal, caller)),
            State::Running | State::Open | State::Handed | State::Approved => {
                Some(Earlier::Unfinished(journal, caller))
            }
        })
    }

    /// Takes a result that no caller has received, if it is recent and nobody else takes it first.
    async fn claim(&self, journal: &mut Journal) -> Result<bool> {
        let now = self.0.backend.network.clock().now();
        let is_recent = now.duration_since(journal.record.doc.moved_at) < UNCLAIMED_LIFETIME;
        let (before, ours) = (journal.record.owner.clone(), self.store().owner().await?);
        let claims = journal.record.doc.claims;
        let claimed = journal.update(|record, _| {
            let is_free = record.doc.undelivered
                && record.doc.claims == claims
                && (record.owner.is_none() || record.owner == before);
            (record.doc.undelivered, record.owner) = (is_recent, is_recent.then(|| ours.clone()));
            record.doc.claims += 1;
            is_free
        });
        Ok(claimed.await? == Updated::Done && is_recent)
    }
}
