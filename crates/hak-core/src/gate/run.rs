//! One run of a payment: each cleared plan is reserved and given its ids in one synced commit, and
//! only then signed and sent.

use std::collections::BTreeSet;
use std::sync::Weak;

use hak_payment::{
    Custody, Event, Kind, Next, Periods, Phase, Rejected, Stamp, TagQuery, Transaction, next,
    row_guards,
};
use jiff::{SignedDuration, Timestamp};
use tokio::time::Instant;

use super::aliases;
use super::backend::Sending;
use super::delegate::Delegate;
use super::driver::{Commit, Driver, Proposal};
use super::judge::{Clearance, Judge, Stop};
use super::overlap::Overlap;
use super::split;
use super::wave::Wave;
use crate::clock::shift;
use crate::journal::{tag_queries, transaction};
use crate::store::Change;
use crate::wire::envelope::{self, BACKDATE};
use crate::{EntityId, Error, Plan, Result, TransactionId, codes};

/// How often other calls may get in the way of one commit.
pub(super) const MAX_RACES: usize = 200;

pub(crate) struct Run {
    pub(crate) driver: Driver,
    /// The fencing token under which it began.
    number: u32,
    kind: Kind,
    periods: Periods,
    /// What its first commit requires of the other calls in the journal.
    pub(crate) guard: Guard,
    /// Whether it has given any transaction an id.
    pub(crate) has_started: bool,
    /// Who has its transactions, in a custom mode.
    pub(crate) delegate: Option<Delegate>,
    /// Whether it pays a list, whose rows need not go together.
    pub(crate) is_list: bool,
    /// Alive while the agent waits for the outcome.
    pub(crate) caller: Weak<()>,
    wave: Wave,
    sending: Option<Sending>,
}

/// What makes matching hold between processes: a new call is stored only if no call that it would
/// have matched has been stored since it looked.
#[derive(Clone, Default)]
pub(crate) struct Guard {
    /// The tags that it looked for.
    pub(crate) tags: Vec<TagQuery>,
    /// The calls that it found, and does not repeat.
    pub(crate) except: Vec<String>,
    /// The tag of the caller's call id, which the payment takes.
    pub(crate) call_id: Option<String>,
}

impl Guard {
    pub(crate) fn add_to(&self, change: &mut Change, proposal: &Proposal<'_>) {
        if proposal.stored.version == 0 {
            change.unless_held.extend(tag_queries(&self.tags));
            change.except.clone_from(&self.except);
        }
        let is_void = matches!(proposal.next.payment.phase, Phase::Void(_));
        let call_id = self.call_id.clone().filter(|_| !is_void);
        (change.tags).extend(call_id.map(|tag| (tag, Some(Timestamp::MAX))));
    }
}

impl Run {
    /// Takes part in the payment's present run.
    pub(crate) fn new(driver: Driver, kind: Kind, periods: Periods) -> Self {
        Self {
            number: driver.payment().run,
            driver,
            kind,
            periods,
            guard: Guard::default(),
            has_started: false,
            delegate: None,
            is_list: false,
            wave: Wave::default(),
            caller: Weak::new(),
            sending: None,
        }
    }

    /// Carries out one plan, until each transaction has executed or is ready for a wallet.
    pub(super) async fn carry_out(
        &mut self,
        judge: &dyn Judge,
        mut clearance: Clearance,
    ) -> Result<(), Stop> {
        let (number, mut races) = (clearance.plan.number, 0);
        loop {
            match next(self.driver.payment(), number, self.driver.backend.now()) {
                Next::Done => match (self.unassembled(number), &mut self.delegate) {
                    (Some(id), Some(delegate)) => {
                        Box::pin(delegate.assemble(&mut self.driver, self.number, &id)).await?;
                    }
                    _ => return Ok(()),
                },
                Next::Fail(failure) => {
                    let error = transaction::error(failure);
                    let may_split = self.is_list && self.kind == Kind::Signed;
                    if !may_split || !Box::pin(self.split(judge, &mut clearance)).await? {
                        return Err(error.into());
                    }
                    // Someone else may have parts in flight, which are to be waited for.
                    continue;
                }
                // Someone else has sent them, and may be gone.
                Next::Wait => self.driver.take_over(self.driver.backend.patience).await,
                Next::Send if races == MAX_RACES => return Err(crowded_out()),
                Next::Send => {
                    let Some(ids) = self.start(judge, &mut clearance).await? else {
                        races += 1;
                        continue;
                    };
                    (self.has_started, clearance.approval) = (true, None);
                    match (&mut self.delegate, ids.first()) {
                        (Some(delegate), Some(id)) => {
                            Box::pin(delegate.send(&mut self.driver, id)).await?;
                        }
                        _ => {
                            let began = Instant::now();
                            self.driver.send(&ids).await?;
                            let length = clearance.plan.transactions.len();
                            self.wave.note(began.elapsed(), length);
                        }
                    }
                }
            }
            let payment = self.driver.payment();
            let started = payment.plan(number).filter(|step| !step.is_unsent());
            judge.report_progress(started.count(), payment.plan(number).count());
            if payment.is_in_doubt(self.driver.backend.now()) {
                return Err(Stop::AsRecorded);
            }
        }
    }

    /// Gives each row of the plan's failed transactions one of its own, unless a policy blocks that.
    /// False if the plan has failed all the same.
    async fn split(&mut self, judge: &dyn Judge, clearance: &mut Clearance) -> Result<bool, Stop> {
        let (number, is_last) = (clearance.plan.number, clearance.plan.is_last);
        // The budgets must know of the failures, and someone who joined this run may have split them.
        self.driver.save().await?;
        self.driver.reload().await?;
        let payment = self.driver.payment();
        if !matches!(
            next(payment, number, self.driver.backend.now()),
            Next::Fail(_)
        ) {
            return Ok(true);
        }
        let Some(event) = split::event(payment, number, self.number)? else {
            return Ok(false);
        };
        let Some(trial) = self.driver.trying(event.clone()) else {
            return Ok(false);
        };
        let judged = judge.judge(&trial, number, Plan::default()).await;
        if matches!(judged, Ok(_) | Err(Stop::Asks(..))) {
            match self.driver.commit(&event).await? {
                Commit::Done(_) => {}
                rejected => return Ok(rejected == Commit::Rejected(Rejected::Stale)),
            }
        }
        *clearance = judged?;
        clearance.plan.is_last |= is_last;
        Ok(true)
    }

    /// The next transaction of a plan that is to go to a wallet, and that no strategy has made bytes of.
    fn unassembled(&self, plan: u32) -> Option<String> {
        let payment = self.driver.payment();
        let mut ids = (payment.plan(plan).filter(|it| it.is_in_flight())).filter_map(|it| it.id());
        let id = ids.find(|id| self.kind == Kind::Unsigned && !payment.assembled.contains_key(*id));
        id.map(str::to_owned)
    }

    /// Reserves what the plan has left, and gives ids to the transactions that go next. `None` if
    /// another call got in the way, and it is worth another try.
    pub(super) async fn start(
        &mut self,
        judge: &dyn Judge,
        clearance: &mut Clearance,
    ) -> Result<Option<Vec<String>>, Stop> {
        let targets = self.unsent(clearance).flat_map(|it| it.targets.clone());
        let targets: BTreeSet<_> = targets.collect();
        let (backend, targets) = (self.driver.backend.clone(), BTreeSet::from_iter(&targets));
        let mut turn = None;
        if (self.unsent(clearance).next()).is_some_and(|it| self.goes_alone(it, clearance)) {
            turn = Some(Box::pin(self.driver.take_turn(&backend, &targets)).await?);
        } else if !targets.is_empty() {
            Box::pin(self.driver.clear_contracts(&targets)).await?;
        }
        let started = self.reserve(judge, clearance).await;
        if let Some(turn) = turn {
            Box::pin(turn.end(&backend)).await;
        }
        started
    }

    /// Whether `transaction` may call a described contract at once. A wallet sends when it likes.
    fn goes_alone(&self, transaction: &Transaction, clearance: &Clearance) -> bool {
        let watch = transaction.watch.as_ref();
        self.kind.custody() != Custody::External
            && !clearance.effects.described_calls.is_empty()
            && watch.is_some_and(|it| !it.contracts.is_empty() && !it.is_scheduled)
    }

    async fn reserve(
        &mut self,
        judge: &dyn Judge,
        clearance: &mut Clearance,
    ) -> Result<Option<Vec<String>>, Stop> {
        let event = Event::Cleared {
            run: self.number,
            kind: self.kind,
            plan: clearance.plan.clone(),
            approval: clearance.approval.clone(),
            stamps: self.stamps(clearance)?,
        };
        if self.needs_no_entry(clearance) {
            return Ok(self.driver.stage(event).then(Vec::new));
        }

        let rows = self.row_guards(clearance);
        if self.driver.is_stored() && !self.has_started {
            let (backend, stored) = (&self.driver.backend, &self.driver.stored);
            Box::pin(aliases::resolve(backend, stored, &aliases::queries(&rows))).await?;
        }
        let (backend, id) = (&self.driver.backend, &self.driver.stored.id);
        (self.sending).get_or_insert_with(|| Sending::new(backend, id, &self.caller));
        let guard = &self.guard;
        let commit = self.driver.commit_with(Some(&event), |proposal, change| {
            guard.add_to(change, &proposal);
            change.unless_held.extend(tag_queries(&rows));
            if proposal.next.reserves {
                change.limits.clone_from(&clearance.limits);
                (change.recipient_limits).clone_from(&clearance.recipient_limits);
            }
        });
        match commit.await? {
            Commit::Done(ids) => {
                self.guard.call_id = None;
                return Ok(Some(ids));
            }
            Commit::OverLimit => judge.reconsider(&self.driver, clearance).await?,
            Commit::TagHeld if !self.driver.is_stored() => return Err(Stop::Overtaken),
            Commit::TagHeld => {
                let (backend, stored) = (&self.driver.backend, &self.driver.stored);
                if let Some(overlap) = Box::pin(Overlap::find(backend, stored, &rows)).await? {
                    return Err(overlap.refusal(&stored.payment).into());
                }
            }
            Commit::Rejected(Rejected::Stale) => {}
            Commit::Rejected(Rejected::ApprovalClosed) => {
                let message = "the approval has expired; make the call again to ask the owner for a new approval";
                return Err(Error::new(codes::APPROVAL_CLOSED, message).into());
            }
            // Someone who joined this run has split the plan.
            Commit::Rejected(Rejected::DifferentPlan) if self.driver.payment().is_split() => {
                let (number, is_last) = (clearance.plan.number, clearance.plan.is_last);
                *clearance = judge.judge(&self.driver, number, Plan::default()).await?;
                clearance.plan.is_last |= is_last;
            }
            Commit::Rejected(Rejected::DifferentPlan) => {
                let message = "these transactions cannot follow those that the call has sent";
                return Err(Error::msg(message).into());
            }
            Commit::Rejected(_) => return Err(Stop::AsRecorded),
        }
        Ok(None)
    }

    /// No budget counts these bytes, no description is to be checked by them, and no key or call id can ask for them again.
    fn needs_no_entry(&self, clearance: &Clearance) -> bool {
        let is_named = self.driver.payment().request.key.is_some() || self.guard.call_id.is_some();
        self.kind == Kind::Unsigned
            && self.delegate.is_none()
            && (clearance.effects.described_calls.is_empty()
                || !self.driver.backend.journal.keeps_records)
            && !(is_named || clearance.is_counted || self.driver.is_stored())
    }

    fn unsent<'a>(&'a self, clearance: &'a Clearance) -> impl Iterator<Item = &'a Transaction> {
        let mut steps = self.driver.payment().plan(clearance.plan.number);
        let all = clearance.plan.transactions.iter().map(|it| &**it);
        all.filter(move |_| steps.next().is_none_or(|it| it.is_unsent()))
    }

    fn row_guards(&self, clearance: &Clearance) -> Vec<TagQuery> {
        let rows = self.unsent(clearance).flat_map(|it| &it.rows);
        let now = self.driver.backend.now();
        row_guards(self.driver.payment(), rows, self.periods, now)
    }

    fn stamps(&self, clearance: &Clearance) -> Result<Vec<Stamp>> {
        let mut offers = clearance.plan.transactions.iter().flat_map(|it| &it.offer);
        let own = &self.driver.payment().request.fee_payer;
        let payer: EntityId = offers.next().map_or(own, |it| &it.fee_payer).parse()?;
        let further = SignedDuration::from_nanos(rand::random_range(0..1_000_000_000));
        let now = self.driver.backend.now();
        let first = shift(now, -(BACKDATE + further));
        let stamp = |(judged, place): (&_, i64)| {
            let valid_start = match &self.driver.backend.sealed {
                Some(sealed) => sealed.valid_start(shift(now, -BACKDATE)),
                None => shift(first, SignedDuration::from_nanos(place)),
            };
            let id = TransactionId { payer, valid_start };
            Ok(Stamp {
                id: id.to_string(),
                expires: envelope::expiry(id, &transaction::body(judged)?),
            })
        };
        let most = match self.kind.custody() {
            Custody::External => usize::MAX,
            _ if (self.unsent(clearance)).any(|it| self.goes_alone(it, clearance)) => 1,
            _ => self.wave.size(),
        };
        let next = self.unsent(clearance).take(most);
        next.zip(0..).map(stamp).collect()
    }

    /// Whether a call that this new one would have matched has been stored since it looked.
    pub(crate) async fn is_overtaken(&self) -> bool {
        let (journal, scope) = (&self.driver.backend.journal, &self.driver.stored.scope);
        let holders = journal.holders(scope, &self.guard.tags).await;
        (holders.iter().flatten()).any(|holder| !self.guard.except.contains(&holder.call))
    }

    /// Stages the end of the run, for the commit that tells of it.
    pub(crate) fn stop(&mut self, stop: &Stop) {
        let run = self.number;
        self.driver.stage(match stop {
            Stop::Asks(request, plan) => Event::Asked {
                run,
                plan: plan.clone(),
                request: request.clone(),
            },
            Stop::AsRecorded | Stop::Overtaken => Event::Stopped { run, failure: None },
            Stop::Blocked { error, .. } | Stop::Failed(error) => Event::Stopped {
                run,
                failure: Some(transaction::failure(error)),
            },
        });
    }
}

pub(super) fn crowded_out() -> Stop {
    let message = "other calls kept changing the same records while this call ran; make the same call again later";
    Error::new(codes::CANCELLED, message).into()
}
