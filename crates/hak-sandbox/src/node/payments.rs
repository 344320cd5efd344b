//! Query payments on their way to consensus.
//!
//! A node answers a query before its payment is handled, and clients rely on that: they expect the
//! mirror node to show, a moment later, the very balance that the answer gave. So a payment waits
//! for [`DELAY`], or until a node next hears from or about its payer. Where consensus itself takes
//! time, it waits in `queue` like any other transaction instead.

use prost::Message;

use super::precheck;
use crate::controls;
use crate::ledger::ids::{EntityId, Num};
use crate::ledger::time::{Nanos, SECOND};
use crate::pb::{self, crypto_get_account_balance_query::BalanceSource, query::Query};
use crate::services::consensus;
use crate::services::schedule;
use crate::store::{Space, State, Table};

/// Well inside the validity that precheck leaves a transaction.
const DELAY: Nanos = 2 * SECOND;

/// By payer, since a payer's next payment releases the last.
const WAITING: Table<Num, Payment> = Table::new(Space::QueryPayments);

#[derive(Clone, PartialEq, Message)]
struct Payment {
    /// A `Transaction` that passed precheck.
    #[prost(bytes, tag = "1")]
    transaction: Vec<u8>,
    #[prost(int64, tag = "2")]
    due: Nanos,
}

pub(super) fn hold(state: &mut State, payer: Num, transaction: Vec<u8>, now: Nanos) {
    controls::step(state, now, |state| {
        state.put(
            WAITING,
            payer,
            &Payment {
                transaction,
                due: now + DELAY,
            },
        );
        state.reach_consensus_time(state.next_consensus_time(now));
    });
}

/// Handles a payer's waiting payment, which must come before anything else of theirs.
pub(super) fn release(state: &mut State, payer: Num, now: Nanos) {
    if let Some(payment) = state.get(WAITING, payer)
        && let Ok(submission) = precheck::parse(&payment.transaction)
    {
        controls::step(state, now, |state| {
            state.remove(WAITING, payer);
            consensus::execute(state, submission, now, None);
        });
    }
}

/// Lets a query for a receipt, a record or a balance see the payment that it may be after.
pub(super) fn release_for(state: &mut State, query: &Query, now: Nanos) {
    let payer = |id: &Option<pb::TransactionId>| id.as_ref()?.account_id.num();
    let account = match query {
        Query::TransactionGetReceipt(query) => payer(&query.transaction_id),
        Query::TransactionGetRecord(query) => payer(&query.transaction_id),
        Query::CryptogetAccountBalance(pb::CryptoGetAccountBalanceQuery {
            balance_source: Some(BalanceSource::AccountId(id)),
            ..
        }) => state
            .find_account(&Some(id.clone()))
            .map(|account| account.num),
        _ => None,
    };
    if let Some(account) = account {
        release(state, account, now);
    }
}

/// Handles the payments that have waited long enough, each at its own time.
pub(super) fn release_due(state: &mut State, now: Nanos) {
    let waiting = state
        .under(WAITING, ())
        .map(|(payer, payment)| (payment.due, payer));
    let mut due: Vec<_> = waiting.filter(|(due, _)| *due <= now).collect();
    due.sort_unstable();
    for (time, payer) in due {
        schedule::run_expired(state, time);
        release(state, payer, time);
    }
}
