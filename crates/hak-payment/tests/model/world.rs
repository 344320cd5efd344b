//! The state of the model: the store, the network, and what each caller has been told.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use hak_payment::{Custody, Event, Payment, Rejected, StepState, Transition, apply};

use crate::actors::Caller;
use crate::store::{LIMIT, NOW, Store};

/// The call, and the bounds on a history.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Setup {
    pub(crate) has_key: bool,
    pub(crate) asks: bool,
    pub(crate) independent: bool,
    /// How often the call is made, by two callers who may overlap.
    pub(crate) calls: u8,
    /// How many crashes, failed commits, refusals and the like there are.
    pub(crate) faults: u8,
    pub(crate) put_back: Option<Fault>,
}

/// A mistake that a driver or the machine could make, or once did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fault {
    /// `DUPLICATE_TRANSACTION` on a first send is taken for a refusal.
    DuplicateMeansNeverSent,
    /// A reply is taken to have arrived, so that the same call again is a new payment.
    AnsweredMeansNewPayment,
    /// A caller is taken to be waiting, so that the same call again is a new payment.
    RunningMeansNewPayment,
    /// A call is stored although its retry was stored while it was being judged.
    InsertIsUnguarded,
    /// A transaction is sent again while its first sender may still void it.
    ResendKeepsCustody,
    /// A void does not wait for the disk.
    VoidIsUnsynced,
    /// An id does not wait for the disk.
    StampIsUnsynced,
    /// A commit that fails is taken not to have been applied.
    FailedCommitMeansError,
    /// An outcome is stored with no audit entry, and no sweep is asked for.
    OutcomeLeavesTheQueue,
}

/// A transaction id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Id {
    pub(crate) call: usize,
    pub(crate) run: u32,
    pub(crate) step: usize,
}

impl Id {
    pub(crate) fn parse(text: &str) -> Self {
        let parts: Vec<usize> = text.split('.').map(|it| it.parse().unwrap()).collect();
        Self {
            call: parts[0],
            run: parts[1] as u32,
            step: parts[2],
        }
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.call, self.run, self.step)
    }
}

/// How the ledger is done with an id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum End {
    Executed,
    Failed,
    Expired,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct World {
    pub(crate) store: Store,
    /// What a power cut leaves.
    pub(crate) on_disk: Store,
    /// Signed transactions that can still reach consensus.
    pub(crate) on_the_wire: BTreeSet<Id>,
    pub(crate) ledger: BTreeMap<Id, End>,
    pub(crate) callers: [Caller; 2],
    pub(crate) calls_left: u8,
    pub(crate) faults_left: u8,
    /// The calls whose approval stands.
    pub(crate) approved: BTreeSet<usize>,
    pub(crate) told_failed: BTreeSet<usize>,
    pub(crate) told_already_paid: bool,
    /// How many callers had the success as news since the last power cut.
    pub(crate) successes: u8,
}

impl World {
    pub(crate) fn new(setup: &Setup) -> Self {
        Self {
            calls_left: setup.calls,
            faults_left: setup.faults,
            ..Self::default()
        }
    }

    pub(crate) fn executed(&self) -> impl Iterator<Item = Id> {
        let ledger = self.ledger.iter();
        ledger.filter_map(|(id, end)| (*end == End::Executed).then_some(*id))
    }

    pub(crate) fn spend_fault(&mut self) -> Option<()> {
        self.faults_left = self.faults_left.checked_sub(1)?;
        Some(())
    }

    /// A copy of an id that the ledger is done with changes nothing.
    pub(crate) fn forget_dead_requests(&mut self) {
        self.on_the_wire.retain(|id| !self.ledger.contains_key(id));
    }

    /// Applies `event` to a stored payment, and commits it.
    pub(crate) fn commit(
        &mut self,
        setup: &Setup,
        call: usize,
        event: &Event,
    ) -> Result<Transition, Rejected> {
        let payment = self.store.payments[call].clone();
        self.commit_to(setup, call, &payment, event)
    }

    /// A limit that would be passed is [`Rejected::DifferentPlan`].
    pub(crate) fn commit_to(
        &mut self,
        setup: &Setup,
        call: usize,
        payment: &Payment,
        event: &Event,
    ) -> Result<Transition, Rejected> {
        let mut transition = apply(payment, event, NOW)?;
        if let Some(fault) = setup.put_back {
            fault.spoil(&mut transition, payment, event);
        }
        // The limit must not hide a second payment from the test of a fault.
        let limit = if setup.put_back.is_some() {
            2 * LIMIT
        } else {
            LIMIT
        };
        if !self.store.write(call, &transition, limit) {
            return Err(Rejected::DifferentPlan);
        }
        if transition.synced {
            self.on_disk = self.store.clone();
        }
        Ok(transition)
    }
}

impl Fault {
    fn spoil(self, transition: &mut Transition, before: &Payment, event: &Event) {
        match (self, event) {
            (Self::StampIsUnsynced, Event::Cleared { .. })
            | (Self::VoidIsUnsynced, Event::NeverSent { .. } | Event::Stopped { .. }) => {
                transition.synced = false;
            }
            (Self::OutcomeLeavesTheQueue, Event::Observed { .. }) => {
                transition.payment.unaudited = false;
            }
            (Self::ResendKeepsCustody, Event::TakenOver) => {
                for (step, old) in transition.payment.steps.iter_mut().zip(&before.steps) {
                    if let StepState::InFlight {
                        custody: Custody::Sole,
                        ..
                    } = old.state
                    {
                        step.state = old.state.clone();
                    }
                }
            }
            _ => {}
        }
    }
}
