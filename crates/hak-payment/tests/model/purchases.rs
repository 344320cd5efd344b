//! A model of a purchase, whose signed transfer is in someone else's custody.
//!
//! Two callers make one request again and again, with no key, with one key, or with a new key
//! each time that they are in doubt. The seller keeps every transfer that it is shown. It settles
//! one whenever it likes or never, and serves or refuses without regard to that. Beside them are a
//! sweeper, an approver, an owner who abandons calls, crashes and a power cut.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use hak_payment::{
    ApprovalRequest, Cost, Event, Json, JudgedPlan, Kind, MatchedBy, Payment, Phase, Queue, Repeat,
    Request, Stamp, Status, Tag, Transaction, TransactionOutcome, Transition, apply, lookups,
    on_repeat, purchase_lookup, view,
};
use jiff::{SignedDuration, Timestamp};
use stateright::{Checker, Model, Property};

use crate::actors::failure;
use crate::store::{LIMIT, MEASURE, NOW, Store};
use crate::world::{End, Id};

const WINDOW: SignedDuration = SignedDuration::from_hours(1);
const PAID_ONCE: &str = "the resource is paid for at most once";
const COUNTED: &str = "what the seller has taken or still can is counted";
const ERROR_IS_FINAL: &str = "ERROR means that the seller has nothing of that call's";
const PAID_IS_TRUE: &str =
    "a caller is told that it paid for nothing only if the ledger shows that";
const SYNCED: &str = "nothing leaves before its commit is on disk";
const APPROVED: &str = "nothing leaves without its approval";
const AUDITED: &str = "each outcome is audited, or waits for a sweep";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Keys {
    None,
    One,
    /// A caller who was last told `UNKNOWN` makes up another.
    NewWhenInDoubt,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Fault {
    /// A 402 is taken to mean that the seller has not kept the payment.
    RefusalMeansUnpaid,
    /// A repeat shows the seller the payment while its first run may still void it.
    OfferKeepsCustody,
    /// A response is taken to mean that the payment is settled.
    ResponseMeansPaid,
    /// A new key is always another purchase.
    DoubtIsUnguarded,
}

#[derive(Clone, Copy, Debug)]
struct Market {
    keys: Keys,
    asks: bool,
    /// How often the request is made, and how many crashes and the like there are.
    calls: u8,
    faults: u8,
    put_back: Option<Fault>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
enum Caller {
    #[default]
    Idle,
    Matching,
    /// It is getting an offer, for a new call or in this run of a stored one.
    Shopping(Option<(usize, u32)>),
    /// It may show the seller this transfer, and gave it its id or did not.
    Offering(Id, u32, bool),
    Answering(usize),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct World {
    store: Store,
    on_disk: Store,
    callers: [Caller; 2],
    /// Every transfer that the seller has been shown.
    shown: BTreeSet<Id>,
    ledger: BTreeMap<Id, End>,
    calls_left: u8,
    faults_left: u8,
    key: u8,
    is_in_doubt: bool,
    approved: BTreeSet<usize>,
    told_failed: BTreeSet<usize>,
    told_paid: BTreeSet<usize>,
    has_response: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Action {
    Call(usize),
    Step(usize),
    /// The seller is shown the transfer, and serves or does not.
    Offer(usize, bool),
    /// The signer fails, or the seller cannot be reached.
    NotSent(usize),
    Crash(usize),
    PowerCut,
    Consensus(Id, End),
    Observe(Id),
    Sweep(usize),
    Approve(usize),
    Abandon(usize),
}

impl World {
    fn live(&self) -> impl Iterator<Item = Id> {
        let is_live = |id: &Id| matches!(self.ledger.get(id), None | Some(End::Executed));
        self.shown.iter().copied().filter(is_live)
    }

    fn executed(&self) -> impl Iterator<Item = Id> {
        self.live().filter(|id| self.ledger.contains_key(id))
    }

    fn write(&mut self, call: usize, transition: &Transition) -> Option<()> {
        self.store.write(call, transition, LIMIT).then_some(())?;
        if transition.synced {
            self.on_disk = self.store.clone();
        }
        Some(())
    }

    fn commit(&mut self, call: usize, event: &Event) -> Option<Transition> {
        let transition = apply(&self.store.payments[call], event, NOW).ok()?;
        self.write(call, &transition).map(|()| transition)
    }

    fn spend_fault(&mut self) -> Option<()> {
        self.faults_left = self.faults_left.checked_sub(1)?;
        Some(())
    }

    fn stop(&mut self, call: usize, run: u32) -> Caller {
        self.commit(call, &Event::Stopped { run, failure: None });
        Caller::Answering(call)
    }

    fn void(&mut self, id: Id) {
        let (text, failure) = (id.to_string(), failure(true));
        self.commit(id.call, &Event::NeverSent { id: text, failure });
    }

    fn observe(&mut self, id: Id, outcome: TransactionOutcome) -> Option<Transition> {
        let observed = Event::Observed {
            id: id.to_string(),
            outcome,
            is_only_copy: false,
        };
        self.commit(id.call, &observed)
    }
}

impl Market {
    fn request(&self, world: &World) -> Request {
        Request {
            kind: Kind::Purchase,
            key: (self.keys != Keys::None).then(|| world.key.to_string()),
            ..Request::default()
        }
    }

    /// The earlier call that a new one is taken for.
    fn earlier(&self, world: &World) -> Option<(usize, MatchedBy)> {
        let request = self.request(world);
        let buying = purchase_lookup(&request, WINDOW, NOW.ledger);
        let buying = buying.filter(|_| self.put_back != Some(Fault::DoubtIsUnguarded));
        let is_unreceived =
            |call: &usize| world.store.payments[*call].is_unreceived(request.key.is_some());
        let buying = world.store.holders(buying.as_slice()).filter(is_unreceived);
        let mut same = Vec::new();
        let named = match request.key.clone() {
            Some(key) => world.store.find(&[(Tag::Key(key), Timestamp::MIN)]),
            None => {
                same.extend(lookups(&request, WINDOW, NOW.ledger));
                None
            }
        };
        let same = world
            .store
            .holders(&same)
            .chain(buying)
            .map(|it| (it, MatchedBy::Sameness));
        let mut found = named
            .map(|it| (it, MatchedBy::Name))
            .into_iter()
            .chain(same);
        found.find(|(call, by)| {
            on_repeat(&world.store.payments[*call], *by, WINDOW, NOW) != Repeat::RunsAfresh
        })
    }

    fn match_earlier(&self, world: &mut World) -> Caller {
        let Some((call, by)) = self.earlier(world) else {
            return Caller::Shopping(None);
        };
        let payment = world.store.payments[call].clone();
        // The key that joined a purchase names it from then on.
        if let Some(key) = payment
            .request
            .key
            .as_ref()
            .filter(|_| by == MatchedBy::Sameness)
        {
            world.key = key.parse().unwrap();
        }
        match on_repeat(&payment, by, WINDOW, NOW) {
            Repeat::Joins if payment.had_no_effect() => match world.commit(call, &Event::Resumed) {
                Some(next) => Caller::Shopping(Some((call, next.payment.run))),
                None => Caller::Answering(call),
            },
            Repeat::Joins => self.offer_again(world, call),
            Repeat::Answered => Caller::Answering(call),
            _ => Caller::Idle,
        }
    }

    fn offer_again(&self, world: &mut World, call: usize) -> Caller {
        let payment = world.store.payments[call].clone();
        let may_leave = match payment.phase {
            Phase::Undelivered => true,
            Phase::Active | Phase::Stopped(_)
                if self.put_back == Some(Fault::OfferKeepsCustody) =>
            {
                payment.is_in_flight()
            }
            Phase::Active | Phase::Stopped(_) => world.commit(call, &Event::TakenOver).is_some(),
            _ => false,
        };
        match payment.transaction_ids().next().filter(|_| may_leave) {
            Some(id) => Caller::Offering(Id::parse(id), payment.run, false),
            None => Caller::Answering(call),
        }
    }

    fn shop(&self, world: &mut World, joined: Option<(usize, u32)>) -> Caller {
        if joined.is_none() && self.earlier(world).is_some() {
            return Caller::Matching;
        }
        let (call, run) = joined.unwrap_or((world.store.payments.len(), 0));
        let payment = world.store.payments.get(call).cloned();
        let payment = payment.unwrap_or_else(|| Payment::new(self.request(world)));
        let approval = payment.approval.in_force(NOW.store).map(|it| it.id.clone());
        let id = Id { call, run, step: 0 };
        let event = match self.asks && approval.is_none() {
            true => Event::Asked {
                run,
                plan: Some(plan(run)),
                request: Arc::new(ApprovalRequest {
                    expires_at: Timestamp::MAX,
                    ..ApprovalRequest::default()
                }),
            },
            false => Event::Cleared {
                run,
                kind: Kind::Purchase,
                plan: plan(run),
                approval,
                stamps: vec![Stamp {
                    id: id.to_string(),
                    expires: Timestamp::MAX,
                }],
            },
        };
        match apply(&payment, &event, NOW) {
            Ok(next) if world.write(call, &next).is_none() => Caller::Idle,
            Ok(next) if next.send.is_empty() => Caller::Answering(call),
            Ok(_) => Caller::Offering(id, run, true),
            Err(_) => self.offer_again(world, call),
        }
    }

    fn offer(&self, world: &mut World, id: Id, run: u32, is_served: bool) -> Caller {
        world.shown.insert(id);
        match (is_served, self.put_back) {
            (true, Some(Fault::ResponseMeansPaid)) => {
                world.observe(id, TransactionOutcome::Executed(Json::default()));
            }
            (false, Some(Fault::RefusalMeansUnpaid)) => world.void(id),
            _ => {}
        }
        if is_served {
            let (text, output) = (Some(id.to_string()), Json::default());
            world.commit(id.call, &Event::Served { id: text, output });
        }
        world.stop(id.call, run)
    }

    fn answer(&self, world: &mut World, call: usize) -> Caller {
        let may_replay = self.keys != Keys::None;
        let Some(answered) = world.commit(call, &Event::Answered { may_replay }) else {
            return Caller::Matching;
        };
        let status = view(&answered.payment, NOW).status;
        world.is_in_doubt = status == Status::Unknown;
        world.has_response |= status == Status::Succeeded;
        match status {
            Status::Failed => drop(world.told_failed.insert(call)),
            Status::Undelivered => drop(world.told_paid.insert(call)),
            _ => {}
        }
        Caller::Idle
    }

    /// `None` if the action is not possible now.
    fn act(&self, world: &mut World, action: Action) -> Option<()> {
        match action {
            Action::Call(who) => {
                // Calls with different keys that overlap are two purchases.
                let may_overlap = self.keys != Keys::NewWhenInDoubt;
                let is_second = may_overlap && world.callers[0] != Caller::Idle;
                (world.callers[who] == Caller::Idle && (who == 0 || is_second)).then_some(())?;
                world.calls_left = world.calls_left.checked_sub(1)?;
                world.key += u8::from(!may_overlap && std::mem::take(&mut world.is_in_doubt));
                world.callers[who] = Caller::Matching;
            }
            Action::Step(who) => {
                world.callers[who] = match world.callers[who] {
                    Caller::Matching => self.match_earlier(world),
                    Caller::Shopping(joined) => self.shop(world, joined),
                    Caller::Answering(call) => self.answer(world, call),
                    _ => return None,
                }
            }
            Action::Offer(who, is_served) => {
                let Caller::Offering(id, run, _) = world.callers[who] else {
                    return None;
                };
                world.callers[who] = self.offer(world, id, run, is_served);
            }
            Action::NotSent(who) => {
                let Caller::Offering(id, run, true) = world.callers[who] else {
                    return None;
                };
                world.spend_fault()?;
                world.void(id);
                world.callers[who] = world.stop(id.call, run);
            }
            Action::Crash(who) => {
                (world.callers[who] != Caller::Idle).then_some(())?;
                world.spend_fault()?;
                world.callers[who] = Caller::Idle;
            }
            Action::PowerCut => {
                world.spend_fault()?;
                (world.store, world.callers) = (world.on_disk.clone(), Default::default());
            }
            Action::Consensus(id, end) => {
                let is_possible = end == End::Expired || world.shown.contains(&id);
                (is_possible && world.ledger.insert(id, end).is_none()).then_some(())?;
            }
            Action::Observe(id) => {
                let outcome = match world.ledger.get(&id)? {
                    End::Executed => TransactionOutcome::Executed(Json::default()),
                    End::Failed => TransactionOutcome::Failed(failure(false)),
                    End::Expired => TransactionOutcome::Absent(failure(true)),
                };
                world.observe(id, outcome)?;
            }
            Action::Sweep(call) => drop(world.commit(call, &Event::Swept { is_idle: true })?),
            Action::Approve(call) => {
                let decided = Event::Decided {
                    approval: String::new(),
                    approves: true,
                    by: String::new(),
                };
                world.commit(call, &decided)?;
                world.approved.insert(call);
            }
            Action::Abandon(call) => {
                world.spend_fault()?;
                world.commit(call, &Event::Abandoned)?;
            }
        }
        Some(())
    }
}

impl Model for Market {
    type State = World;
    type Action = Action;

    fn init_states(&self) -> Vec<World> {
        vec![World {
            calls_left: self.calls,
            faults_left: self.faults,
            ..World::default()
        }]
    }

    fn actions(&self, world: &World, actions: &mut Vec<Action>) {
        use Action::*;
        actions.push(PowerCut);
        for who in 0..2 {
            let own = [Call, Step, NotSent, Crash].map(|action| action(who));
            actions.extend(own.into_iter().chain([Offer(who, true), Offer(who, false)]));
        }
        for id in &world.shown {
            actions.extend([End::Executed, End::Failed].map(|end| Consensus(*id, end)));
        }
        for (call, payment) in world.store.payments.iter().enumerate() {
            for id in payment.transaction_ids().map(Id::parse) {
                actions.extend([Consensus(id, End::Expired), Observe(id)]);
            }
            match Queue::of(payment) {
                Some(Queue::Open) => actions.extend([Sweep(call), Abandon(call)]),
                Some(Queue::Pending) => actions.push(Approve(call)),
                _ => {}
            }
        }
    }

    fn next_state(&self, world: &World, action: Action) -> Option<World> {
        let mut next = world.clone();
        self.act(&mut next, action)?;
        (next != *world).then_some(next)
    }

    fn properties(&self) -> Vec<Property<Self>> {
        vec![
            Property::always(PAID_ONCE, |_, world: &World| world.executed().count() <= 1),
            Property::always(COUNTED, |_, world: &World| {
                let is_open = |id: &&Id| world.store.knows(**id) && !world.ledger.contains_key(id);
                let (live, counted) = (world.live().count() as u128, world.store.counted());
                let is_final = world.store.payments.iter().all(|it| !it.is_in_flight())
                    && world.shown.iter().filter(is_open).count() == 0;
                live <= counted && (!is_final || live == counted)
            }),
            Property::always(ERROR_IS_FINAL, |_, world: &World| {
                world.live().all(|id| !world.told_failed.contains(&id.call))
            }),
            Property::always(PAID_IS_TRUE, |_, world: &World| {
                let is_paid = |call: &usize| world.executed().any(|id| id.call == *call);
                world.told_paid.iter().all(is_paid)
            }),
            Property::always(SYNCED, |_, world: &World| {
                let mut open = world.live().filter(|id| !world.ledger.contains_key(id));
                open.all(|id| world.on_disk.knows(id))
            }),
            Property::always(APPROVED, |market: &Market, world: &World| {
                !market.asks || world.live().all(|id| world.approved.contains(&id.call))
            }),
            Property::always(AUDITED, |_, world: &World| world.store.is_audited()),
            Property::sometimes(
                "a repeat gets what was paid for",
                |market: &Market, world: &World| {
                    // The first call of those that ask pays nothing.
                    let has_room = market.calls > 2 || !market.asks;
                    world.has_response && (!world.told_paid.is_empty() || !has_room)
                },
            ),
        ]
    }
}

/// Each run is given another offer.
fn plan(run: u32) -> JudgedPlan {
    let transaction = Transaction {
        digest: run.to_string(),
        gives_away: true,
        costs: vec![Cost {
            measure: MEASURE.to_owned(),
            amount: 1,
            ..Cost::default()
        }],
        ..Transaction::default()
    };
    JudgedPlan {
        number: 0,
        is_last: true,
        transactions: vec![Arc::new(transaction)],
        effects: Json::default(),
    }
}

/// Two calls beside a fault, and three that ask beside none. `HAK_MODEL_FAULTS` adds faults to both.
fn markets(put_back: Option<Fault>) -> impl Iterator<Item = Market> {
    let faults = std::env::var("HAK_MODEL_FAULTS").map_or(1, |it| it.parse().unwrap());
    let keys = [Keys::NewWhenInDoubt, Keys::One, Keys::None].into_iter();
    let bounds = [(false, 2, faults), (true, 2, faults), (true, 3, faults - 1)];
    keys.flat_map(move |keys| {
        bounds.map(|(asks, calls, faults)| Market {
            keys,
            asks,
            calls,
            faults,
            put_back,
        })
    })
}

#[test]
fn every_history_of_a_purchase_pays_once() {
    let mut states = 0;
    for market in markets(None) {
        let checker = market.checker().threads(2).spawn_bfs().join();
        checker.assert_properties();
        states += checker.unique_state_count();
    }
    println!("{states} states of a purchase");
}

#[test]
fn each_fault_of_a_naive_buyer_is_caught() {
    for (fault, broken) in [
        (Fault::RefusalMeansUnpaid, PAID_ONCE),
        (Fault::OfferKeepsCustody, ERROR_IS_FINAL),
        (Fault::ResponseMeansPaid, COUNTED),
        (Fault::DoubtIsUnguarded, PAID_ONCE),
    ] {
        let is_caught = markets(Some(fault)).any(|market| {
            let stop = stateright::HasDiscoveries::AnyOf([broken].into());
            let checker = market.checker().finish_when(stop).spawn_bfs().join();
            checker.discovery(broken).is_some()
        });
        assert!(is_caught, "{fault:?} does not break \"{broken}\"");
    }
}
