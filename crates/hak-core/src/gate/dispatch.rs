//! Carrying out one plan: reserve and stamp in one synced commit, then sign, send and settle.

use std::sync::Arc;

use futures_util::future::join_all;
use jiff::{SignedDuration, Timestamp};

use super::journal::{Journal, Updated};
use super::presence::{Listener, cancelled};
use super::record::{Record, State};
use super::starts::Starts;
use super::step::{Fate, Step, StepState};
use crate::clock::shift;
use crate::store::{Change, Meter};
use crate::wire::envelope::{self, Stamp};
use crate::{Effects, EntityId, Error, Result, TransactionId};

/// How many independent transactions are under way at a time.
const WAVE: usize = 8;

/// A judged plan.
#[derive(Clone, Debug)]
pub(crate) struct Batch {
    pub(crate) number: u32,
    pub(crate) steps: Vec<Step>,
    /// Of the whole call, up to and with this plan.
    pub(crate) effects: Arc<Effects>,
}

/// Where a plan stands after [`Journal::advance`].
pub(crate) enum Advance {
    /// More is to be sent.
    More,
    /// Every transaction has succeeded or been handed out.
    Complete,
    Failed(Error),
    Unknown,
    OverLimit,
    /// Someone else has ended or paused the call.
    Overtaken,
    KeyTaken,
}

/// How a plan is to be carried out.
#[derive(Clone, Copy)]
pub(crate) struct Terms<'a> {
    pub(crate) payer: EntityId,
    pub(crate) limits: &'a [(Arc<Meter>, u128)],
    /// Whether the bytes go to a wallet instead of a node.
    pub(crate) hand_out: bool,
    /// How often the call had been [halted](super::record::Document::halts) when this run began.
    pub(crate) halts: u32,
}

impl Record {
    pub(crate) fn steps_of(&self, batch: u32) -> impl Iterator<Item = &Step> + Clone {
        self.doc
            .steps
            .iter()
            .filter(move |step| step.batch == batch)
    }

    /// Adds a plan, or brings the spends of its unreserved steps up to date.
    pub(crate) fn add(&mut self, batch: &Batch) {
        if self.steps_of(batch.number).next().is_none() {
            self.doc.steps.extend(batch.steps.iter().cloned());
        }
        let stored = self
            .doc
            .steps
            .iter_mut()
            .filter(|step| step.batch == batch.number);
        for (step, judged) in stored.zip(&batch.steps) {
            if step.state == StepState::Planned && step.body == judged.body {
                step.spends.clone_from(&judged.spends);
                step.deferred_fee = judged.deferred_fee;
            }
        }
        self.doc.effects = batch.effects.clone().into();
    }

    /// `None` if there is a step to stamp.
    fn standing(&self, batch: u32, now: Timestamp) -> Option<Advance> {
        let steps = self.steps_of(batch);
        let first = steps.clone().next()?;
        let has_unsent = steps.clone().any(Step::is_unsent);
        if steps
            .clone()
            .any(|step| step.stamp().is_some() && !step.is_on_offer(now))
        {
            return Some(Advance::Unknown);
        }
        match steps.clone().find_map(Step::failure) {
            Some(error) if !(first.independent && has_unsent) => Some(Advance::Failed(error)),
            _ => (!has_unsent).then_some(Advance::Complete),
        }
    }

    /// Whether `batch` was judged with every step still to send that is so now. A step that has
    /// failed since, and that someone else has planned again, would escape its limits.
    fn is_covered_by(&self, batch: &Batch) -> bool {
        let mut pairs = self.steps_of(batch.number).zip(&batch.steps);
        pairs.all(|(stored, judged)| judged.is_unsent() || !stored.is_unsent())
    }

    /// Reserves all that the plan has left, and gives ids to the steps that go next.
    pub(crate) fn stamp_wave(
        &mut self,
        batch: &Batch,
        terms: Terms<'_>,
        now: Timestamp,
        starts: Starts,
        change: &mut Change,
    ) {
        self.add(batch);
        let start = starts.draw(now);
        let mut stamped = 0;
        for index in 0..self.doc.steps.len() {
            let Some(mut step) = self
                .doc
                .steps
                .get(index)
                .filter(|it| it.batch == batch.number && it.is_unsent())
                .cloned()
            else {
                continue;
            };
            if step.state == StepState::Planned {
                self.doc.holds += 1;
                (step.hold, step.state) = (self.doc.holds, StepState::Held);
                change.spends.extend(
                    step.spends
                        .iter()
                        .map(|(measure, amount)| self.spend(step.hold, measure, *amount, true)),
                );
                if change.limits.is_empty() {
                    change.limits = terms.limits.to_vec();
                }
            }
            if terms.hand_out || stamped == 0 || (step.independent && stamped < WAVE) {
                let id = TransactionId {
                    payer: terms.payer,
                    valid_start: shift(start, SignedDuration::from_nanos(stamped as i64)),
                };
                let first = index
                    .checked_sub(envelope::earlier_chunks(&step.body))
                    .filter(|first| *first != index);
                let stamp = Stamp {
                    id,
                    first_chunk: first
                        .and_then(|first| self.doc.steps.get(first)?.transaction_id()),
                };
                step.state = if terms.hand_out {
                    StepState::Handed { stamp }
                } else {
                    StepState::Sent {
                        stamp,
                        shared: false,
                    }
                };
                change.transaction_ids.push(id.to_string());
                stamped += 1;
            }
            if let Some(slot) = self.doc.steps.get_mut(index) {
                *slot = step;
            }
        }
        if let Some(approval) = self
            .doc
            .approval
            .as_mut()
            .filter(|_| self.doc.state == State::Approved)
        {
            approval.used = true;
            self.doc.state = State::Open;
        }
        if terms.hand_out {
            (self.doc.state, self.doc.was_handed_out, self.owner) = (State::Handed, true, None);
        }
        self.doc.moved_at = now;
        change.synced = true;
    }
}

impl Journal {
    /// Carries out the plan's next wave of transactions.
    pub(crate) async fn advance(&mut self, batch: &Batch, terms: Terms<'_>) -> Result<Advance> {
        let clock = self.backend.network.clock().clone();
        let is_new = self.record.version == 0 && !self.record.doc.housekeeping;
        // Bytes may also be handed out with no entry, and the store does not know their ids.
        let starts = match terms.hand_out {
            true => Starts::ANY,
            false => self.backend.starts,
        };
        // Until its first commit a retry cannot find the call, and may have begun another.
        let is_cancelled = |record: &Record| is_new && !Listener::waits_for(&record.id);
        let mut standing = None;
        let updated = self.update(|record, change| {
            let now = clock.now();
            let may_send = matches!(
                record.doc.state,
                State::Running | State::Open | State::Handed | State::Approved
            ) && record.doc.halts == terms.halts
                && record.is_covered_by(batch);
            standing = record
                .standing(batch.number, now)
                .or((!may_send).then_some(Advance::Overtaken))
                .or_else(|| is_cancelled(record).then(|| Advance::Failed(cancelled())));
            if standing.is_none() {
                record.stamp_wave(batch, terms, now, starts, change);
            }
            standing.is_none()
        });
        match updated.await? {
            Updated::OverLimit => return Ok(Advance::OverLimit),
            Updated::KeyTaken => return Ok(Advance::KeyTaken),
            // Whoever else is finishing this call has sent something; wait for it with them.
            Updated::Skipped if matches!(standing, Some(Advance::Unknown)) && !terms.hand_out => {
                self.take_over(false).await?;
                self.resolve(self.backend.patience).await;
            }
            Updated::Skipped => return Ok(standing.unwrap_or(Advance::Overtaken)),
            Updated::Done if terms.hand_out => return Ok(Advance::Complete),
            Updated::Done => {
                if let Some(error) = self.send_wave(is_cancelled(&self.record)).await? {
                    return Ok(Advance::Failed(error));
                }
            }
        }
        Ok(self
            .record
            .standing(batch.number, clock.now())
            .unwrap_or(Advance::More))
    }

    /// Sends what was just stamped, or voids it unsigned. Gives an error if none of it went.
    async fn send_wave(&mut self, is_cancelled: bool) -> Result<Option<Error>> {
        let backend = self.backend.clone();
        let sends = self.record.doc.steps.iter().filter_map(|step| {
            let StepState::Sent {
                stamp,
                shared: false,
            } = step.state
            else {
                return None;
            };
            let backend = &backend;
            Some(async move {
                if is_cancelled {
                    return (stamp.id, Fate::Refused(cancelled()));
                }
                (
                    stamp.id,
                    backend
                        .deliver(&step.body, stamp, false, backend.patience)
                        .await,
                )
            })
        });
        let fates = join_all(sends).await;
        let refusals: Vec<_> = fates
            .iter()
            .filter_map(|(id, fate)| match fate {
                Fate::Refused(error) => Some((*id, error.clone())),
                _ => None,
            })
            .collect();
        let all_refused = refusals.len() == fates.len();
        fates
            .into_iter()
            .for_each(|(id, fate)| self.learn(id, fate));
        if refusals.is_empty() {
            return Ok(None);
        }

        // A refusal voids an entry only if nobody has taken it over, which only a commit can tell.
        self.update(|_, _| true).await?;
        if self
            .record
            .transaction_ids()
            .any(|id| refusals.iter().any(|(refused, _)| *refused == id))
        {
            self.resolve(backend.patience).await;
            return Ok(None);
        }
        Ok(refusals
            .into_iter()
            .next()
            .filter(|_| all_refused)
            .map(|(_, error)| error))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plan(states: [StepState; 2]) -> Batch {
        let step = |state| Step {
            batch: 0,
            independent: true,
            body: Arc::default(),
            spends: Vec::new(),
            deferred_fee: 0,
            hold: 0,
            state,
        };
        Batch {
            number: 0,
            steps: states.map(step).into(),
            effects: Arc::default(),
        }
    }

    #[test]
    fn a_judgement_does_not_cover_a_step_that_was_in_flight_and_is_planned_again() {
        let id = TransactionId {
            payer: EntityId::from_num(2),
            valid_start: Timestamp::UNIX_EPOCH,
        };
        let sent = StepState::Sent {
            stamp: Stamp {
                id,
                first_chunk: None,
            },
            shared: true,
        };
        let (unsent, in_flight) = (
            plan([StepState::Planned, StepState::Held]),
            plan([sent, StepState::Held]),
        );
        let covers = |judged, stored| {
            let mut record = Record::new(Arc::default(), "pay");
            record.add(stored);
            record.is_covered_by(judged)
        };
        assert!(covers(&unsent, &unsent));
        assert!(covers(&unsent, &in_flight));
        assert!(covers(&in_flight, &in_flight));
        assert!(!covers(&in_flight, &unsent));
    }
}
