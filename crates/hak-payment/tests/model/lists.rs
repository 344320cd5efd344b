//! A second model, of different calls that share rows: a list of three, its repeats, mended copies
//! of it that skip what is paid, and a call that pays its last row by itself. The list has a
//! transaction for each row, or one for its last two, which may be split if it fails.

use std::sync::Arc;

use hak_payment::{
    Event, Failure, Json, JudgedPlan, Kind, Next, Payment, Periods, Phase, Request, Row, Stamp,
    Tag, Transaction, TransactionOutcome, apply, next, row_guards,
};
use jiff::{SignedDuration, Timestamp};
use stateright::{Checker, Model, Property};

use crate::store::{NOW, Store};
use crate::world::Id;

const ROWS: [u128; 3] = [1, 2, 3];
const PERIODS: Periods = Periods {
    window: SignedDuration::from_hours(1),
    patience: SignedDuration::from_secs(25),
};

/// A mistake that once paid a row twice.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    /// A mended list that finds no unfinished call is paid whole.
    SkipNeedsNoUnfinishedCall,
    /// A mended list does not look again for rows that have been paid since it was judged.
    MendIsUnguarded,
    /// Nor does a call that is resumed.
    ResumeIsUnguarded,
    /// A list is mended while it is still being paid.
    MendOvertakes,
}

struct Lists(Option<Fault>);

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct World {
    store: Store,
    /// The rows of a mended list that has been judged, and is not stored yet. An approval may take a day.
    judged: Option<Vec<u128>>,
    paid: Vec<u128>,
    /// How many more calls and repeats there may be, and how many more transactions may fail.
    calls_left: u8,
    failures_left: u8,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Action {
    JudgeMend,
    StoreMend,
    PayLastRow,
    Resume(usize),
    /// A run starts its next transaction, or stops.
    Step(usize),
    Settle(usize, bool),
    Split(usize),
    Abandon(usize),
    Release(usize),
}

impl Model for Lists {
    type State = World;
    type Action = Action;

    fn init_states(&self) -> Vec<World> {
        let world = |plan| {
            let mut world = World {
                calls_left: 3,
                failures_left: 2,
                ..World::default()
            };
            world.start(0, &Payment::new(Request::default()), plan);
            world
        };
        let grouped = vec![transaction(&[1], true), transaction(&[2, 3], true)];
        vec![world(one_each(&ROWS)), world(grouped)]
    }

    fn actions(&self, world: &World, actions: &mut Vec<Action>) {
        use Action::*;
        actions.extend([JudgeMend, StoreMend, PayLastRow]);
        for call in 0..world.store.payments.len() {
            actions.extend([Resume(call), Step(call), Abandon(call), Release(call)]);
            actions.extend([Settle(call, true), Settle(call, false), Split(call)]);
        }
    }

    fn next_state(&self, world: &World, action: Action) -> Option<World> {
        let mut next = world.clone();
        next.act(self, action)?;
        (next != *world).then_some(next)
    }

    fn properties(&self) -> Vec<Property<Self>> {
        vec![
            Property::always(ONCE, |_, world: &World| {
                world.paid.is_sorted_by(|a, b| a < b)
            }),
            Property::always("a mended call sends no more", |_, world: &World| {
                let mut payments = world.store.payments.iter();
                payments.all(|it| !it.is_mended || it.phase != Phase::Active)
            }),
            Property::sometimes("a split list is paid whole", |_, world: &World| {
                let list = &world.store.payments[0];
                list.is_split() && matches!(list.phase, Phase::Succeeded { .. })
            }),
            Property::sometimes("a mended list pays the rest", |_, world: &World| {
                world.paid == ROWS && !world.store.payments[0].steps[1].is_executed()
            }),
        ]
    }
}

const ONCE: &str = "no row is paid twice";

impl World {
    fn act(&mut self, model: &Lists, action: Action) -> Option<()> {
        let new = self.store.payments.len();
        if let Action::JudgeMend | Action::PayLastRow | Action::Resume(_) = action {
            self.calls_left = self.calls_left.checked_sub(1)?;
        }
        match action {
            Action::JudgeMend => {
                let paid = ROWS.map(|it| (Tag::Paid(row(it)), Timestamp::MIN));
                let is_at_rest = |call: usize| self.store.payments[call].is_at_rest();
                (self.store.holders(&paid).all(is_at_rest)
                    || model.0 == Some(Fault::MendOvertakes))
                .then_some(())?;
                let unfinished = ROWS.map(|it| (Tag::Unfinished(row(it)), Timestamp::MIN));
                self.judged = Some(match self.store.find(&unfinished) {
                    Some(_) => ROWS.into_iter().filter(|it| !self.is_paid(*it)).collect(),
                    None if model.0 == Some(Fault::SkipNeedsNoUnfinishedCall) => Vec::from(ROWS),
                    None => return None,
                });
            }
            Action::StoreMend => {
                let rows = self.judged.take().filter(|rows| !rows.is_empty())?;
                let request = Request {
                    mends_since: Some(NOW.ledger)
                        .filter(|_| model.0 != Some(Fault::MendIsUnguarded) && rows != ROWS),
                    ..Request::default()
                };
                self.start(new, &Payment::new(request), one_each(&rows));
            }
            // Its caller has been told that the row was not sent.
            Action::PayLastRow => {
                let is_at_rest = self
                    .store
                    .payments
                    .iter()
                    .all(|it| it.phase != Phase::Active);
                (is_at_rest && !self.is_paid(3)).then_some(())?;
                self.start(new, &Payment::new(Request::default()), one_each(&[3]))?;
            }
            Action::Resume(call) => {
                self.commit(call, &Event::Resumed)?;
                self.store.payments[call].is_resumed &= model.0 != Some(Fault::ResumeIsUnguarded);
            }
            Action::Step(call) => {
                let payment = self.store.payments[call].clone();
                let plan = payment.steps.iter().map(|it| it.transaction.clone());
                let goes_on = match next(&payment, 0, NOW.ledger) {
                    Next::Send => self.start(call, &payment, plan.collect()).is_some(),
                    Next::Fail(_) => false,
                    Next::Wait | Next::Done => return None,
                };
                if !goes_on {
                    self.commit(
                        call,
                        &Event::Stopped {
                            run: payment.run,
                            failure: None,
                        },
                    )?;
                }
            }
            Action::Settle(call, executes) => {
                let step = self.store.payments[call]
                    .steps
                    .iter()
                    .find(|it| it.is_in_flight())?;
                let id = step.id()?.to_owned();
                let outcome = if executes {
                    (self.paid).extend(step.transaction.rows.iter().map(|it| it.amount));
                    self.paid.sort_unstable();
                    TransactionOutcome::Executed(Json::default())
                } else {
                    self.failures_left = self.failures_left.checked_sub(1)?;
                    TransactionOutcome::Failed(Failure {
                        code: String::new(),
                        message: String::new(),
                        is_passing: false,
                    })
                };
                self.commit(
                    call,
                    &Event::Observed {
                        id,
                        outcome,
                        is_only_copy: true,
                    },
                )?;
            }
            // It is tried whatever has become of the transaction.
            Action::Split(call) => {
                let payment = &self.store.payments[call];
                let mut steps = payment.steps.iter();
                let id = steps.find(|it| it.transaction.rows.len() > 1)?.id()?;
                let parts = vec![transaction(&[2], true), transaction(&[3], true)];
                let (run, parts) = (payment.run, [(id.to_owned(), parts)].into());
                self.commit(
                    call,
                    &Event::Split {
                        run,
                        parts,
                        fees: 0,
                    },
                )?;
            }
            Action::Abandon(call) => self.commit(call, &Event::Abandoned)?,
            Action::Release(call) => {
                let mut later = self.store.payments[call + 1..].iter();
                let has_mended = |it: &Payment| {
                    it.request.mends_since.is_some() && matches!(it.phase, Phase::Succeeded { .. })
                };
                later.any(has_mended).then_some(())?;
                self.commit(call, &Event::Mended)?;
            }
        }
        Some(())
    }

    fn is_paid(&self, amount: u128) -> bool {
        self.store
            .find(&[(Tag::Paid(row(amount)), Timestamp::MIN)])
            .is_some()
    }

    /// Starts the next transaction, unless another call holds a tag that guards an unsent row.
    fn start(&mut self, call: usize, payment: &Payment, plan: Vec<Arc<Transaction>>) -> Option<()> {
        let is_unsent = |step: &usize| payment.steps.get(*step).is_none_or(|it| it.is_unsent());
        let unsent: Vec<_> = (0..plan.len()).filter(is_unsent).collect();
        let rows = unsent.iter().flat_map(|step| &plan[*step].rows);
        let guards = row_guards(payment, rows, PERIODS, NOW.ledger);
        self.store
            .holders(&guards)
            .all(|holder| holder == call)
            .then_some(())?;

        let plan = JudgedPlan {
            number: 0,
            is_last: true,
            transactions: plan,
            effects: Json::default(),
        };
        let run = payment.run;
        // A part's id must differ from that of the whole.
        let first = 3 * usize::from(payment.is_split());
        let stamp = |step| Stamp {
            id: Id {
                call,
                run,
                step: first + step,
            }
            .to_string(),
            expires: Timestamp::MAX,
        };
        let stamps = unsent.into_iter().map(stamp).collect();
        let cleared = Event::Cleared {
            run,
            kind: Kind::Signed,
            plan,
            approval: None,
            stamps,
        };
        self.store
            .write(call, &apply(payment, &cleared, NOW).ok()?, u128::MAX)
            .then_some(())
    }

    fn commit(&mut self, call: usize, event: &Event) -> Option<()> {
        let transition = apply(&self.store.payments[call], event, NOW).ok()?;
        self.store.write(call, &transition, u128::MAX).then_some(())
    }
}

fn transaction(amounts: &[u128], independent: bool) -> Arc<Transaction> {
    Arc::new(Transaction {
        rows: amounts.iter().copied().map(row).collect(),
        independent,
        ..Transaction::default()
    })
}

fn one_each(amounts: &[u128]) -> Vec<Arc<Transaction>> {
    (amounts.iter().map(|it| transaction(&[*it], false))).collect()
}

fn row(amount: u128) -> Row {
    Row {
        to: String::new(),
        is_alias: false,
        asset: String::new(),
        amount,
    }
}

#[test]
fn no_order_of_mends_and_repeats_pays_a_row_twice() {
    let checker = Lists(None).checker().spawn_bfs().join();
    checker.assert_properties();
    println!("{} states of lists", checker.unique_state_count());
}

#[test]
fn each_known_fault_with_rows_is_caught_when_it_is_put_back() {
    for fault in [
        Fault::SkipNeedsNoUnfinishedCall,
        Fault::MendIsUnguarded,
        Fault::ResumeIsUnguarded,
        Fault::MendOvertakes,
    ] {
        let stop = stateright::HasDiscoveries::AnyOf([ONCE].into());
        let checker = Lists(Some(fault))
            .checker()
            .finish_when(stop)
            .spawn_bfs()
            .join();
        assert!(checker.discovery(ONCE).is_some(), "{fault:?}");
    }
}
