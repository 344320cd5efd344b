//! What callers, the sweeper, the approver and the network may do next.

use std::sync::Arc;

use hak_payment::{
    ApprovalRequest, Cost, Event, Failure, Json, JudgedPlan, Kind, MatchedBy, Next, Payment, Phase,
    Queue, Rejected, Repeat, Request, Stamp, Status, Tag, TagQuery, Transaction,
    TransactionOutcome, lookups, next, on_repeat, view,
};
use jiff::{SignedDuration, Timestamp};

use crate::store::{MEASURE, NOW};
use crate::world::{End, Fault, Id, Setup, World};

const WINDOW: SignedDuration = SignedDuration::from_hours(1);

/// What a caller's process is in the middle of. It acts on what it read, which may be out of date.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum Caller {
    #[default]
    Idle,
    /// It must look for an earlier call.
    Matching,
    /// It found none, and its own is being judged.
    New,
    /// It is in this run of a stored call, and has yet to send these ids.
    Running {
        call: usize,
        run: u32,
        to_send: Vec<Id>,
    },
    /// It is about to reply.
    Answering { call: usize },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Action {
    Call(usize),
    /// A caller's next step, if nothing goes wrong.
    Step(usize),
    /// The same step's commit fails, having been applied or not.
    CommitFails(usize, bool),
    /// Every node refuses its send.
    SendIsRefused(usize),
    /// A proxy repeats its send, and it is told of a duplicate.
    SendIsRepeated(usize),
    /// It runs out of patience, or the mirror is down while it judges.
    GiveUp(usize),
    Crash(usize),
    PowerCut,
    /// The ledger is done with an id. A lost request is one that expires.
    Consensus(Id, End),
    /// A caller, a status query or the sweeper learns of that, however late.
    Observe(Id),
    /// A joining caller or the sweeper sends what is in flight again.
    Resend(usize),
    Sweep(usize),
    Decide(usize, bool),
}

impl World {
    pub(crate) fn actions(&self) -> Vec<Action> {
        let mut actions = vec![Action::PowerCut];
        for who in 0..2 {
            actions.extend([
                Action::Call(who),
                Action::Step(who),
                Action::CommitFails(who, true),
                Action::CommitFails(who, false),
                Action::SendIsRefused(who),
                Action::SendIsRepeated(who),
                Action::GiveUp(who),
                Action::Crash(who),
            ]);
        }
        for id in &self.on_the_wire {
            actions.extend([End::Executed, End::Failed].map(|end| Action::Consensus(*id, end)));
        }
        for (call, payment) in self.store.payments.iter().enumerate() {
            let in_flight = payment.steps.iter().filter(|step| step.is_in_flight());
            for id in in_flight.filter_map(|step| step.id()).map(Id::parse) {
                actions.extend([Action::Consensus(id, End::Expired), Action::Observe(id)]);
            }
            match Queue::of(payment) {
                Some(Queue::Open) => actions.extend([Action::Resend(call), Action::Sweep(call)]),
                Some(Queue::Pending | Queue::Approved) => {
                    actions.extend([Action::Decide(call, true), Action::Decide(call, false)]);
                }
                _ => {}
            }
        }
        actions
    }

    /// `None` if the action is not possible now.
    pub(crate) fn act(&mut self, setup: &Setup, action: Action) -> Option<()> {
        match action {
            Action::Call(who) => {
                // The callers are alike, so the second starts only beside the first.
                (self.callers[who] == Caller::Idle
                    && (who == 0 || self.callers[0] != Caller::Idle))
                    .then_some(())?;
                self.calls_left = self.calls_left.checked_sub(1)?;
                self.callers[who] = Caller::Matching;
            }
            Action::Step(who) => self.callers[who] = self.step(setup, who)?,
            Action::CommitFails(who, is_applied) => self.commit_fails(setup, who, is_applied)?,
            Action::SendIsRefused(who) => {
                self.spend_fault()?;
                let id = self.take_send(who)?;
                self.never_sent(setup, id);
            }
            Action::SendIsRepeated(who) => {
                self.spend_fault()?;
                let id = self.take_send(who)?;
                self.on_the_wire.insert(id);
                if setup.put_back == Some(Fault::DuplicateMeansNeverSent) {
                    self.never_sent(setup, id);
                }
            }
            Action::GiveUp(who) => {
                let Caller::Running { call, run, .. } = self.callers[who] else {
                    return None;
                };
                self.spend_fault()?;
                self.callers[who] = self.stop(setup, call, run, Some(failure(true)));
            }
            Action::Crash(who) => {
                (self.callers[who] != Caller::Idle).then_some(())?;
                self.spend_fault()?;
                self.callers[who] = Caller::Idle;
            }
            Action::PowerCut => {
                self.spend_fault()?;
                (self.store, self.callers) = (self.on_disk.clone(), Default::default());
                self.successes = 0;
            }
            Action::Consensus(id, end) => {
                (!self.ledger.contains_key(&id)).then_some(())?;
                if end != End::Executed {
                    self.spend_fault()?;
                }
                self.ledger.insert(id, end);
            }
            Action::Observe(id) => {
                let outcome = match self.ledger.get(&id)? {
                    End::Executed => TransactionOutcome::Executed(Json::default()),
                    End::Failed => TransactionOutcome::Failed(failure(false)),
                    End::Expired => TransactionOutcome::Absent(failure(true)),
                };
                let observed = Event::Observed {
                    id: id.to_string(),
                    outcome,
                    is_only_copy: false,
                };
                self.commit(setup, id.call, &observed).ok()?;
            }
            Action::Resend(call) => {
                let send = self.commit(setup, call, &Event::TakenOver).ok()?.send;
                self.on_the_wire.extend(send.iter().map(|id| Id::parse(id)));
            }
            // The sweeper may take a live run for a dead one at any moment.
            Action::Sweep(call) => {
                self.commit(setup, call, &Event::Swept { is_idle: true })
                    .ok()?;
            }
            Action::Decide(call, approves) => {
                let approval = call.to_string();
                self.commit(
                    setup,
                    call,
                    &Event::Decided {
                        approval,
                        approves,
                        by: "ana".to_owned(),
                    },
                )
                .ok()?;
                if !approves {
                    self.approved.remove(&call);
                } else if self.approved.insert(call) {
                    // The approver carries it out, as one more caller would.
                    self.calls_left += 1;
                }
            }
        }
        Some(())
    }

    fn step(&mut self, setup: &Setup, who: usize) -> Option<Caller> {
        Some(match self.callers[who].clone() {
            Caller::Idle => return None,
            Caller::Matching => self.match_earlier(setup),
            Caller::New => {
                let is_guarded = !matches!(
                    setup.put_back,
                    Some(
                        Fault::InsertIsUnguarded
                            | Fault::AnsweredMeansNewPayment
                            | Fault::RunningMeansNewPayment
                    )
                );
                if is_guarded && self.store.find(&queries(setup)).is_some() {
                    return Some(Caller::Matching);
                }
                self.clear(
                    setup,
                    self.store.payments.len(),
                    &Payment::new(request(setup)),
                    0,
                )
            }
            Caller::Running { call, run, to_send } if to_send.is_empty() => {
                let payment = self.store.payments[call].clone();
                match next(&payment, 0, NOW.ledger) {
                    Next::Wait => return None,
                    Next::Send => self.clear(setup, call, &payment, run),
                    Next::Fail(_) => self.stop(setup, call, run, None),
                    Next::Done => {
                        let output = Json::default();
                        self.commit(setup, call, &Event::Finished { output }).ok();
                        Caller::Answering { call }
                    }
                }
            }
            Caller::Running { .. } => {
                let id = self.take_send(who)?;
                self.on_the_wire.insert(id);
                self.callers[who].clone()
            }
            Caller::Answering { call } => self.answer(setup, call),
        })
    }

    fn match_earlier(&mut self, setup: &Setup) -> Caller {
        let Some(call) = self.store.find(&queries(setup)) else {
            return Caller::New;
        };
        let by = if setup.has_key {
            MatchedBy::Name
        } else {
            MatchedBy::Sameness
        };
        let earlier = &self.store.payments[call];
        match (on_repeat(earlier, by, WINDOW, NOW), setup.put_back) {
            (Repeat::RunsAfresh, _)
            | (Repeat::AlreadyPaid, Some(Fault::AnsweredMeansNewPayment)) => Caller::New,
            (_, Some(Fault::RunningMeansNewPayment)) if earlier.phase == Phase::Active => {
                Caller::New
            }
            (Repeat::Answered, _) => Caller::Answering { call },
            (Repeat::AlreadyPaid, _) => {
                self.commit(setup, call, &Event::Repeated).unwrap();
                self.told_already_paid = true;
                Caller::Idle
            }
            (Repeat::Joins, _) => {
                self.commit(setup, call, &Event::Resumed).ok();
                let (run, to_send) = (self.store.payments[call].run, Vec::new());
                Caller::Running { call, run, to_send }
            }
            (Repeat::Refused, _) => Caller::Idle,
        }
    }

    /// Has the plan judged, and reserves it or asks about it.
    fn clear(&mut self, setup: &Setup, call: usize, payment: &Payment, run: u32) -> Caller {
        let approval = payment.approval.in_force(NOW.store).map(|it| it.id.clone());
        let event = if setup.asks && approval.is_none() {
            let request = Arc::new(ApprovalRequest {
                id: call.to_string(),
                expires_at: Timestamp::MAX,
                ..ApprovalRequest::default()
            });
            Event::Asked {
                run,
                plan: Some(plan(setup)),
                request,
            }
        } else {
            let stamp = |step| Stamp {
                id: Id { call, run, step }.to_string(),
                expires: Timestamp::MAX,
            };
            let is_unsent = |step: &usize| payment.steps.get(*step).is_none_or(|it| it.is_unsent());
            Event::Cleared {
                run,
                kind: Kind::Signed,
                plan: plan(setup),
                approval,
                stamps: (0..2).filter(is_unsent).map(stamp).collect(),
            }
        };
        match self.commit_to(setup, call, payment, &event) {
            Ok(done) if done.send.is_empty() => Caller::Answering { call },
            Ok(done) => {
                let to_send = done.send.iter().map(|id| Id::parse(id)).collect();
                Caller::Running { call, run, to_send }
            }
            Err(_) if call == self.store.payments.len() => Caller::Idle,
            Err(Rejected::Fenced) => Caller::Answering { call },
            Err(_) => self.stop(setup, call, run, Some(failure(false))),
        }
    }

    fn stop(&mut self, setup: &Setup, call: usize, run: u32, failure: Option<Failure>) -> Caller {
        self.commit(setup, call, &Event::Stopped { run, failure })
            .ok();
        Caller::Answering { call }
    }

    fn answer(&mut self, setup: &Setup, call: usize) -> Caller {
        let is_news = matches!(
            self.store.payments[call].phase,
            Phase::Succeeded {
                answered: false,
                ..
            }
        );
        let may_replay = setup.has_key;
        let Ok(answered) = self.commit(setup, call, &Event::Answered { may_replay }) else {
            return Caller::Matching;
        };
        match view(&answered.payment, NOW).status {
            Status::Succeeded if is_news || !may_replay => self.successes += 1,
            Status::Failed | Status::Denied => drop(self.told_failed.insert(call)),
            _ => {}
        }
        Caller::Idle
    }

    /// The caller cannot tell what became of its commit, signs nothing, and answers `UNKNOWN`.
    fn commit_fails(&mut self, setup: &Setup, who: usize, is_applied: bool) -> Option<()> {
        self.spend_fault()?;
        let (mut applied, call) = (self.clone(), self.store.payments.len());
        applied.step(setup, who)?;
        (applied.store != self.store).then_some(())?;
        if is_applied {
            (self.store, self.on_disk) = (applied.store, applied.on_disk);
        }
        if setup.put_back == Some(Fault::FailedCommitMeansError) && self.callers[who] == Caller::New
        {
            self.told_failed.insert(call);
        }
        self.callers[who] = Caller::Idle;
        Some(())
    }

    fn take_send(&mut self, who: usize) -> Option<Id> {
        match &mut self.callers[who] {
            Caller::Running { to_send, .. } => to_send.pop(),
            _ => None,
        }
    }

    fn never_sent(&mut self, setup: &Setup, id: Id) {
        let never_sent = Event::NeverSent {
            id: id.to_string(),
            failure: failure(true),
        };
        self.commit(setup, id.call, &never_sent).ok();
    }
}

fn request(setup: &Setup) -> Request {
    Request {
        key: setup.has_key.then(|| "invoice".to_owned()),
        ..Request::default()
    }
}

fn queries(setup: &Setup) -> Vec<TagQuery> {
    match request(setup).key {
        Some(key) => vec![(Tag::Key(key), Timestamp::MIN)],
        None => lookups(&request(setup), WINDOW, NOW.ledger),
    }
}

fn plan(setup: &Setup) -> JudgedPlan {
    let transaction = Arc::new(Transaction {
        independent: setup.independent,
        gives_away: true,
        costs: vec![Cost {
            measure: MEASURE.to_owned(),
            amount: 1,
            ..Cost::default()
        }],
        ..Transaction::default()
    });
    JudgedPlan {
        number: 0,
        is_last: true,
        transactions: vec![transaction.clone(), transaction],
        effects: Json::default(),
    }
}

pub(crate) fn failure(is_passing: bool) -> Failure {
    Failure {
        code: String::new(),
        message: String::new(),
        is_passing,
    }
}
