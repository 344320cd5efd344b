//! The way from a node to consensus, where that takes time.

use super::{payments, precheck};
use crate::controls;
use crate::ledger::ids::Num;
use crate::ledger::pending::{PENDING, Pending};
use crate::ledger::time::Nanos;
use crate::services::consensus::{self, Submission};
use crate::services::schedule;
use crate::store::{Order, State};

/// Sets an accepted transaction on its way, to arrive after `delay`.
pub(super) fn enter(
    state: &mut State,
    submission: &Submission,
    transaction: Vec<u8>,
    node: Num,
    now: Nanos,
    delay: Nanos,
) {
    let pending = Pending {
        transaction,
        valid_start: submission.valid_start(),
        payer: submission.payer,
        node,
    };
    controls::step(state, now, |state| {
        state.add_pending(now + delay, &pending);
        state.reach_consensus_time(state.next_consensus_time(now));
    });
}

/// Handles all that has fallen due by `now`, each at its own time: transactions, the payments of
/// queries, and schedules.
pub(crate) fn catch_up(state: &mut State, now: Nanos) {
    let arrived: Vec<_> = state.scan(PENDING, 0..=now, Order::Ascending).collect();
    for (due, pending) in arrived {
        run_timers(state, due);
        let Ok(mut submission) = precheck::parse(&pending.transaction) else {
            state.remove_pending(due, &pending);
            continue;
        };
        submission.standing = submission.standing_at(state, state.next_consensus_time(due));
        controls::step(state, due, |state| {
            state.remove_pending(due, &pending);
            consensus::execute_with_schedule(state, submission, due);
        });
    }
    run_timers(state, now);
}

fn run_timers(state: &mut State, now: Nanos) {
    payments::release_due(state, now);
    schedule::run_expired(state, now);
}
