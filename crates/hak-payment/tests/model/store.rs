//! A store, as the model sees it. A commit is one step, since the driver's is a compare-and-set.

use std::collections::{BTreeMap, BTreeSet};

use hak_payment::{
    Approval, AuditKind, Now, Payment, Queue, Tag, TagQuery, Transition, tag_changes,
};
use jiff::Timestamp;

use crate::world::Id;

/// Room for the call once, and for no more.
pub(crate) const LIMIT: u128 = 2;
pub(crate) const MEASURE: &str = "out:HBAR";
/// No time passes: expiry is a step of its own, and every call is within the repeat window.
pub(crate) const NOW: Now = Now {
    ledger: Timestamp::UNIX_EPOCH,
    store: Timestamp::UNIX_EPOCH,
};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Store {
    pub(crate) payments: Vec<Payment>,
    spends: BTreeMap<(usize, u32), u128>,
    tags: BTreeMap<(Tag, usize), Timestamp>,
    /// Transactions whose outcome the journal has, and the audit trail has not.
    unaudited: BTreeSet<Id>,
}

impl Store {
    /// False, with nothing written, if it would pass `limit`.
    pub(crate) fn write(&mut self, call: usize, transition: &Transition, limit: u128) -> bool {
        let mut next = self.clone();
        for spend in transition.spends.iter().filter(|it| it.measure == MEASURE) {
            match spend.amount {
                0 => next.spends.remove(&(call, spend.hold)),
                amount => next.spends.insert((call, spend.hold), amount),
            };
        }
        if transition.reserves && next.counted() > limit {
            return false;
        }

        let (before, after) = (self.payments.get(call), &transition.payment);
        for (tag, time) in tag_changes(before, after) {
            match time {
                Some(time) => next.tags.insert((tag, call), time),
                None => next.tags.remove(&(tag, call)),
            };
        }
        for (old, new) in before.iter().flat_map(|it| &it.steps).zip(&after.steps) {
            if old.is_in_flight() && !new.is_in_flight() {
                next.unaudited.extend(new.id().map(Id::parse));
            }
        }
        if matches!(
            transition.audit,
            Some(AuditKind::Result | AuditKind::Resolution)
        ) {
            next.unaudited.retain(|id| id.call != call);
        }
        match next.payments.get_mut(call) {
            Some(stored) => *stored = after.clone(),
            None => next.payments.push(after.clone()),
        }
        *self = next;
        true
    }

    pub(crate) fn counted(&self) -> u128 {
        self.spends.values().sum()
    }

    /// The payments that hold any of the tags.
    pub(crate) fn holders(&self, queries: &[TagQuery]) -> impl Iterator<Item = usize> {
        let is_wanted = |tag: &Tag, time| queries.iter().any(|it| it.0 == *tag && it.1 <= time);
        let held = self
            .tags
            .iter()
            .filter(move |((tag, _), time)| is_wanted(tag, **time));
        held.map(|((_, call), _)| *call)
    }

    /// The newest of them.
    pub(crate) fn find(&self, queries: &[TagQuery]) -> Option<usize> {
        self.holders(queries).max()
    }

    pub(crate) fn knows(&self, id: Id) -> bool {
        let payment = self.payments.get(id.call);
        payment.is_some_and(|it| it.transaction_ids().any(|known| Id::parse(known) == id))
    }

    pub(crate) fn open_approvals(&self) -> usize {
        let is_open =
            |it: &&Payment| matches!(it.approval, Approval::Waiting(_) | Approval::Granted(_));
        self.payments.iter().filter(is_open).count()
    }

    pub(crate) fn is_audited(&self) -> bool {
        let is_swept = |id: &Id| Queue::of(&self.payments[id.call]) == Some(Queue::Open);
        self.unaudited.iter().all(is_swept)
    }
}
