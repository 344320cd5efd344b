//! Running a batch's inner transactions, all or none.

use super::MAX_RECORDS;
use crate::handling::{Draft, Signatures, Tx};
use crate::ledger::ids::Num;
use crate::ledger::time::{Nanos, timestamp};
use crate::ledger::transaction::Transaction;
use crate::ledger::{FEE_ACCOUNT, Status};
use crate::pb;
use crate::pricing::Tariff;
use crate::services::consensus::{self, Handled, Submission};
use crate::store::State;

/// Runs them after `batch`, whose own fee is paid and whose record is stored. If one fails, so does
/// the batch: all that they did is undone, and those that ran keep only their fees.
/// Returns the schedules that a contract made ready.
pub(crate) fn run(state: &mut State, batch: &mut Transaction, inner: Vec<Submission>) -> Vec<Num> {
    let (start, parent) = (state.savepoint(), batch.consensus_time());
    let mut ran = Vec::new();
    let mut has_failed = false;
    for submission in inner {
        let mut handled = handle_next(state, submission);
        for child in handled.preceding.iter_mut().chain([&mut handled.own]) {
            child.record.parent_consensus_timestamp = Some(timestamp(parent));
        }
        if handled.last_time() - parent > MAX_RECORDS as Nanos {
            handled.following.clear();
            handled.undo(Status::MaxChildRecordsExceeded);
        }
        handled.record(state);
        has_failed = handled.own.status() != Status::Success;
        ran.push(handled);
        if has_failed {
            break;
        }
    }
    if !has_failed {
        return ran.into_iter().flat_map(|it| it.triggered).collect();
    }

    state.rollback(start);
    for mut handled in ran {
        // The accounts that these created or completed are gone again.
        handled.preceding.clear();
        if handled.own.status() == Status::Success {
            handled.following.clear();
            handled.undo(Status::RevertedSuccess);
        }
        charge_again(state, &mut handled);
        handled.record(state);
    }
    let receipt = batch.record.receipt.get_or_insert_default();
    receipt.set_status(Status::InnerTransactionFailed);
    state.add_transaction(batch);
    Vec::new()
}

/// Handles one at the next free nanosecond that leaves room for the children that precede it.
fn handle_next(state: &mut State, mut submission: Submission) -> Handled {
    let (start, free) = (state.savepoint(), state.counters().last_consensus + 1);
    submission.standing = submission.standing_at(state, free);
    let mut room = 0;
    loop {
        let handled = consensus::handle_at(state, submission.clone(), free + room, None);
        let needed = handled.preceding.len() as Nanos;
        if needed <= room {
            return handled;
        }
        state.rollback(start);
        room = needed;
    }
}

impl Handled {
    /// Leaves in its record only what identifies it.
    fn undo(&mut self, status: Status) {
        let record = std::mem::take(&mut self.own.record);
        self.own.entity = self.subject;
        self.own.record = pb::TransactionRecord {
            transaction_hash: record.transaction_hash,
            consensus_timestamp: record.consensus_timestamp,
            parent_consensus_timestamp: record.parent_consensus_timestamp,
            transaction_id: record.transaction_id,
            memo: record.memo,
            high_volume_pricing_multiplier: record.high_volume_pricing_multiplier,
            ..Draft::default().into_record(status)
        };
    }
}

/// A payer whom the batch had funded may now have less than the fee, and pays what there is.
fn charge_again(state: &mut State, handled: &mut Handled) {
    let (own, charge) = (&mut handled.own, &handled.charge);
    let balance = state.account(charge.payer).map_or(0, |payer| payer.balance);
    let total = charge.total.min(balance);
    let node_share = charge.node_share.min(total);
    let mut tx = Tx {
        tariff: Tariff::of(state),
        state,
        body: &own.body,
        signatures: &Signatures::default(),
        payer: charge.payer,
        now: own.consensus_time(),
        draft: Draft::default(),
        draft_on_failure: Draft::default(),
        gas_fee: 0,
    };
    // No more is taken than the payer has.
    let _ = tx.pay_fee(&[(charge.node, node_share), (FEE_ACCOUNT, total - node_share)]);
    let paid = tx.draft.into_record(Status::Success);
    own.record.transaction_fee = paid.transaction_fee;
    own.record.transfer_list = paid.transfer_list;
}
