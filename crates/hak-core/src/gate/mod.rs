//! The only way to the signer: stamp, reserve and journal, then sign, send and settle.

mod backend;
mod courier;
mod dispatch;
mod evidence;
mod frozen;
mod housekeeping;
mod journal;
mod presence;
mod query_payment;
pub(crate) mod record;
mod recovery;
mod starts;
pub(crate) mod step;
mod waiting;

use std::fmt;
use std::sync::Arc;

use tokio::sync::Mutex;

pub(crate) use self::backend::Backend;
pub(crate) use self::courier::ping;
pub(crate) use self::dispatch::Batch;
use self::dispatch::{Advance, Terms};
pub(crate) use self::frozen::Frozen;
pub use self::housekeeping::Housekeeping;
pub(crate) use self::journal::{Journal, Updated};
pub(crate) use self::presence::{Attendance, Listener, cancelled};
use self::starts::Starts;
use self::step::Step;
pub use self::step::StepOutcome;
use crate::store::Change;
use crate::toolkit::{Clearance, Stop, Trial};
use crate::{AgentMode, Effects, Error, IntoPlan, Receipt, Result, codes};

/// How often a reservation may fail although the budget, read just afterwards, had room.
const MAX_RESERVATION_RACES: usize = 20;

/// One call's way to the signer. Once it has refused or failed, it does nothing more.
pub struct Gate {
    trial: Arc<Trial>,
    passage: Mutex<Passage>,
}

/// How far a call has come.
pub(crate) struct Passage {
    pub(crate) journal: Journal,
    /// How many plans have been carried out.
    handled: u32,
    /// Whether this run has given any transaction an id.
    pub(crate) stamped: bool,
    halts: u32,
    pub(crate) stop: Option<Stop>,
}

/// Proof that policies have passed one plan of one call. Only the runner makes one, and the Gate
/// uses it up.
#[derive(Debug)]
pub struct Cleared {
    call: String,
    clearance: Clearance,
}

impl Cleared {
    /// What the call gives away, with this plan.
    pub fn effects(&self) -> &Effects {
        &self.clearance.batch.effects
    }
}

/// What the Gate did with a plan.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Handled {
    /// Every transaction succeeded; this is the last one's receipt.
    Executed(Receipt),
    /// The caller's `schedulingParams` put it in a schedule, whose receipt this is.
    Scheduled(Receipt),
    /// Its unsigned bytes go to the caller.
    Returned,
}

impl Gate {
    pub(crate) fn new(trial: Arc<Trial>, journal: Journal) -> Self {
        Self {
            trial,
            passage: Mutex::new(Passage {
                halts: journal.record.doc.halts,
                journal,
                handled: 0,
                stamped: false,
                stop: None,
            }),
        }
    }

    pub(crate) fn into_passage(self) -> Passage {
        self.passage.into_inner()
    }

    /// Takes a further plan through stage 5, on the combined Effects of the call.
    ///
    /// When an interrupted call is finished, stage 6 runs again from its start: each plan that the
    /// journal already has stands in for the one given here, and what has executed is not sent again.
    pub async fn clear(&self, transaction: impl IntoPlan) -> Result<Cleared> {
        let plan = transaction.into_plan()?;
        let mut passage = self.passage.lock().await;
        passage.check()?;
        let record = &passage.journal.record;
        match self.trial.clear(record, passage.handled, plan).await {
            Ok(clearance) => Ok(Cleared {
                call: record.id.clone(),
                clearance,
            }),
            Err(stop) => Err(passage.halt(stop)),
        }
    }

    /// Signs and sends the plan and waits for its receipts, or in return-bytes mode prepares its
    /// bytes. After an error the runner tells the caller what really happened, whatever the tool returns.
    ///
    /// If a transaction failed, the error has its id under the detail `transactionId`; see
    /// [`explain_failure`](Self::explain_failure).
    pub async fn handle_transaction(&self, cleared: Cleared) -> Result<Handled> {
        let mut passage = self.passage.lock().await;
        passage.check()?;
        let number = cleared.clearance.batch.number;
        if cleared.call != passage.journal.record.id || number != passage.handled {
            return Err(passage.halt(
                Error::msg("the clearance is for another call, or for an earlier plan").into(),
            ));
        }
        if let Err(stop) = self.carry_out(&mut passage, cleared.clearance).await {
            let error = passage.halt(stop);
            let mut steps = passage.journal.record.steps_of(number);
            let failed = steps.find(|step| step.failure().is_some());
            return Err(match failed.and_then(Step::transaction_id) {
                Some(id) => error.with_detail("transactionId", id),
                None => error,
            });
        }
        passage.handled += 1;

        let record = &passage.journal.record;
        let receipts: Option<Vec<_>> = record.steps_of(number).map(Step::receipt).collect();
        Ok(match receipts.and_then(|mut all| all.pop()).cloned() {
            Some(receipt) if number == 0 && record.doc.scheduling.is_some() => {
                Handled::Scheduled(receipt)
            }
            Some(receipt) => Handled::Executed(receipt),
            None => Handled::Returned,
        })
    }

    /// Replaces the message and details of the failure that stopped the call with those of
    /// `fuller`, such as a contract's reason for reverting. It must have that failure's code.
    pub async fn explain_failure(&self, fuller: Error) {
        if let Some(Stop::Failed(error)) = &mut self.passage.lock().await.stop
            && error.code() == fuller.code()
        {
            *error = fuller;
        }
    }

    async fn carry_out(&self, passage: &mut Passage, mut clearance: Clearance) -> Result<(), Stop> {
        let (cx, journal) = (&self.trial.context, &mut passage.journal);
        let (payer, hand_out) = (cx.payer()?, cx.mode() == AgentMode::ReturnBytes);
        if hand_out
            && journal.record.version == 0
            && journal.record.key.is_none()
            && !clearance.is_counted
        {
            // No budget counts these bytes and no key can ask for them again, so they need no entry.
            let terms = Terms {
                payer,
                limits: &[],
                hand_out,
                halts: passage.halts,
            };
            journal.record.stamp_wave(
                &clearance.batch,
                terms,
                cx.now(),
                Starts::ANY,
                &mut Change::default(),
            );
            passage.stamped = true;
            return Ok(());
        }

        let mut races = 0;
        loop {
            let terms = Terms {
                payer,
                limits: &clearance.limits(),
                hand_out,
                halts: passage.halts,
            };
            let holds = journal.record.doc.holds;
            let advance = journal.advance(&clearance.batch, terms).await;
            passage.stamped |= journal.record.doc.holds > holds;
            let steps = journal.record.steps_of(clearance.batch.number);
            self.trial.report_progress(
                steps.filter(|step| !step.is_unsent()).count(),
                clearance.batch.steps.len(),
            );
            match advance? {
                Advance::More => {}
                Advance::Complete => return Ok(()),
                Advance::Failed(error) => return Err(error.into()),
                Advance::Unknown | Advance::Overtaken => return Err(Stop::AsRecorded),
                Advance::KeyTaken => return Err(Stop::KeyTaken),
                Advance::OverLimit if races < MAX_RESERVATION_RACES => {
                    races += 1;
                    self.trial
                        .reconsider(&journal.record, &mut clearance)
                        .await?;
                }
                Advance::OverLimit => {
                    return Err(Error::new(
                        codes::POLICY_BLOCKED,
                        "other calls keep taking what is left of a budget",
                    )
                    .into());
                }
            }
        }
    }
}

impl Passage {
    fn check(&self) -> Result<()> {
        self.stop
            .as_ref()
            .map_or(Ok(()), |stop| Err(stop.to_error()))
    }

    fn halt(&mut self, stop: Stop) -> Error {
        self.stop.insert(stop).to_error()
    }
}

impl fmt::Debug for Gate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Gate").finish_non_exhaustive()
    }
}
