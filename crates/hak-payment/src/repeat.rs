//! The repeat rule: what a call gets when it turns out to be an earlier one.

use jiff::{SignedDuration, Timestamp};

use crate::event::Now;
use crate::state::{Kind, Payment, Phase};
use crate::view::{Status, view};

/// How much longer a success is matched while no caller has had it. That outlasts a long weekend, and
/// ends before the next run of a weekly job.
const UNANSWERED: SignedDuration = SignedDuration::from_hours(5 * 24);

/// How a call was found to repeat another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MatchedBy {
    /// It names that call: by its idempotency key, its call id, or the journal's own id.
    Name,
    /// It has no key, and would do the same thing.
    Sameness,
}

/// What the repeat gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Repeat {
    /// It is a new call after all.
    RunsAfresh,
    /// The earlier call's answer, with nothing done.
    Answered,
    /// `ALREADY_PAID`.
    AlreadyPaid,
    /// It joins the earlier call, and finishes it.
    Joins,
    /// A refusal: the earlier call is open, and too old to be sure that this call means it.
    Refused,
}

/// When the repeat window of a finished payment begins.
pub(crate) fn window_start(payment: &Payment) -> Timestamp {
    let is_unanswered = matches!(payment.phase, Phase::Succeeded { answered, .. } if !answered);
    match is_unanswered && payment.gives_away() {
        true => (payment.touched_at.checked_add(UNANSWERED)).unwrap_or(Timestamp::MAX),
        false => payment.touched_at,
    }
}

/// What a call that matches `earlier` gets. A `window` of zero turns off matching by sameness,
/// but for a call that has told its caller to repeat it.
pub fn on_repeat(earlier: &Payment, by: MatchedBy, window: SignedDuration, now: Now) -> Repeat {
    let status = view(earlier, now).status;
    let is_named = by == MatchedBy::Name;
    let is_recent = now.ledger.duration_since(earlier.touched_at) < window;
    let is_matched = !window.is_zero() && now.ledger.duration_since(window_start(earlier)) < window;
    match &earlier.phase {
        Phase::Void(_) => Repeat::RunsAfresh,
        _ if earlier.awaits_owner(now.store) => Repeat::Answered,
        _ if earlier.approval.is_open() && earlier.approval.in_force(now.store).is_some() => {
            Repeat::Joins
        }
        _ if !is_named && earlier.request.kind == Kind::Unsigned && !earlier.is_lent => {
            Repeat::RunsAfresh
        }

        Phase::Succeeded { .. } if !is_named && !is_matched => Repeat::RunsAfresh,
        // A late call may be a new payment, so it is not given an old success that nobody has had.
        Phase::Succeeded { answered, .. } if !is_named && (*answered || !is_recent) => {
            match earlier.gives_away() && !earlier.had_no_effect() {
                true => Repeat::AlreadyPaid,
                false => Repeat::RunsAfresh,
            }
        }
        // Its tool has yet to word the result.
        Phase::Succeeded { output: None, .. } => Repeat::Joins,
        Phase::Succeeded { .. } => Repeat::Answered,
        Phase::ReturnedUnsigned(_) if status == Status::ReturnedUnsigned => Repeat::Answered,

        Phase::Abandoned if is_named || is_recent || earlier.is_in_flight() => Repeat::Answered,
        Phase::Abandoned => Repeat::RunsAfresh,

        // To join a purchase is to offer the seller the same transfer again, which is never too late.
        Phase::Active if earlier.is_purchase() && !is_named && window.is_zero() => {
            Repeat::RunsAfresh
        }
        _ if earlier.is_purchase() => Repeat::Joins,

        _ if is_named || is_recent || earlier.had_no_effect() => Repeat::Joins,
        Phase::Active if window.is_zero() => Repeat::RunsAfresh,
        _ if window.is_zero() => Repeat::Joins,
        _ => Repeat::Refused,
    }
}
