//! Where a payment stands. Every status that anyone is shown comes from here.

use jiff::Timestamp;

use crate::approval::Approval;
use crate::event::Now;
use crate::state::{Failure, Payment, Phase, Step};

/// What a caller may be told of a payment.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct View<'a> {
    /// Where it stands.
    pub status: Status,
    /// The transactions that took effect.
    pub executed: Vec<&'a str>,
    /// The transactions that may have.
    pub in_doubt: Vec<&'a str>,
    /// Why it stopped, if it has.
    pub failure: Option<&'a Failure>,
}

/// Where a payment stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Status {
    /// Every transaction executed, or a seller has served a purchase.
    Succeeded,
    /// A purchase is paid for, and its seller has given nothing.
    Undelivered,
    /// A wallet has its bytes, and can still send them.
    ReturnedUnsigned,
    /// Some transactions executed, and the rest have not, or may not have.
    Partial,
    /// None is known to have executed, and one may have, or may be about to.
    Unknown,
    /// Nothing was signed, and the owner has yet to decide.
    AwaitingApproval,
    /// Nothing was signed, and the owner has approved it.
    Approved,
    /// Nothing executed, because the owner denied it.
    Denied,
    /// Nothing executed, and nothing can.
    Failed,
}

/// Where `payment` stands at `now`.
pub fn view(payment: &Payment, now: Now) -> View<'_> {
    let ids = |is_wanted: &dyn Fn(&Step) -> bool| {
        let steps = payment.steps.iter().filter(|step| is_wanted(step));
        steps.filter_map(Step::id).collect::<Vec<_>>()
    };
    let executed = ids(&Step::is_executed);
    let in_doubt = ids(&|step| step.is_in_doubt(now.ledger));
    let has_lapsed = (payment.approval.request()).is_some_and(|it| it.expires_at <= now.store);
    let status = match (&payment.phase, &payment.approval) {
        (Phase::Succeeded { .. }, _) => Status::Succeeded,
        (Phase::Undelivered, _) => Status::Undelivered,
        (Phase::ReturnedUnsigned(_), _) if payment.is_still_signable(now.ledger) => {
            Status::ReturnedUnsigned
        }
        _ if !executed.is_empty() => Status::Partial,
        _ if payment.is_in_flight() => Status::Unknown,
        (_, Approval::Denied(_)) => Status::Denied,
        (Phase::Active, Approval::Granted(_)) => Status::Approved,
        (Phase::Active, _) => Status::Unknown,
        (_, Approval::Waiting(_)) if !has_lapsed => Status::AwaitingApproval,
        (_, Approval::Granted(_)) if !has_lapsed => Status::Approved,
        _ => Status::Failed,
    };
    let stopped_by = match &payment.phase {
        Phase::Stopped(failure) | Phase::Void(failure) => failure.as_ref(),
        _ => None,
    };
    View {
        status,
        executed,
        in_doubt,
        failure: (payment.altered.as_ref().or(stopped_by))
            .or_else(|| payment.steps.iter().find_map(Step::failure)),
    }
}

/// What a run does next about one plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Next<'a> {
    /// Have the next transactions cleared.
    Send,
    /// Learn the outcome of those in flight.
    Wait,
    /// Give up: one has failed, and no other may go on without it.
    Fail(&'a Failure),
    /// Nothing: each has executed, or is with a wallet.
    Done,
}

/// What a run does next about plan number `plan`, which need not be in the journal yet.
pub fn next(payment: &Payment, plan: u32, now: Timestamp) -> Next<'_> {
    if let Some(failure) = &payment.altered {
        return Next::Fail(failure);
    }
    let steps = payment.plan(plan);
    let Some(first) = steps.clone().next() else {
        return Next::Send;
    };
    let has_unsent = steps.clone().any(Step::is_unsent);
    if steps.clone().any(|step| step.is_in_doubt(now)) {
        return Next::Wait;
    }
    let mut failures = steps.filter_map(Step::failure);
    // A payee who cannot be paid holds nobody else up. A network that is down fails them all.
    let goes_on = has_unsent && first.transaction.independent;
    match failures.find(|failure| failure.is_passing || !goes_on) {
        Some(failure) => Next::Fail(failure),
        None if has_unsent => Next::Send,
        None => Next::Done,
    }
}

impl Payment {
    /// Whether a wallet can still send all that has not executed.
    fn is_still_signable(&self, now: Timestamp) -> bool {
        let mut left = self.steps.iter().filter(|step| !step.is_executed());
        left.all(|step| step.is_still_signable(now))
    }
}
