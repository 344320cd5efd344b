//! Whether a schedule has the signatures that it needs, and running it.

use std::collections::VecDeque;

use crate::controls;
use crate::handling::{Signatures, Signer, Signers, Tx};
use crate::ledger::ids::Num;
use crate::ledger::keys;
use crate::ledger::schedule::{SCHEDULES, Schedule, ScheduleSignature, WAITING};
use crate::ledger::time::Nanos;
use crate::ledger::{Outcome, Status};
use crate::pb::{self, schedulable_transaction_body::Data as Schedulable, transaction_body::Data};
use crate::services;
use crate::services::consensus::{self, Submission};
use crate::store::{Order, State};

/// The transaction that a schedule runs, if Hedera lets that kind be scheduled.
pub(super) fn scheduled_body(
    terms: &pb::ScheduleCreateTransactionBody,
) -> Outcome<pb::TransactionBody> {
    let inner = terms
        .scheduled_transaction_body
        .clone()
        .ok_or(Status::InvalidTransaction)?;
    macro_rules! allowed {
        ($($kind:ident)+) => {
            match inner.data {
                $(Some(Schedulable::$kind(body)) => Data::$kind(body),)+
                _ => return Err(Status::ScheduledTransactionNotInWhitelist),
            }
        };
    }
    let data = allowed! {
        CryptoTransfer CryptoApproveAllowance CryptoCreateAccount CryptoUpdateAccount
        TokenCreation TokenUpdate TokenMint TokenBurn
        ConsensusSubmitMessage FileUpdate
        ContractCall ContractCreateInstance ContractUpdateInstance ContractDeleteInstance
        SystemDelete SystemUndelete Freeze NodeCreate NodeUpdate NodeDelete
    };
    Ok(pb::TransactionBody {
        transaction_fee: inner.transaction_fee,
        memo: inner.memo,
        max_custom_fees: inner.max_custom_fees,
        data: Some(data),
        ..Default::default()
    })
}

/// The keys that the transaction needs as the ledger now stands, its payer's among them.
fn required_keys(state: &State, schedule: &Schedule, now: Nanos) -> Outcome<Vec<pb::Key>> {
    const UNRESOLVABLE: Status = Status::UnresolvableRequiredSigners;
    let body = scheduled_body(&schedule.terms)?;
    let operation = services::operation(&body)?;
    operation.check()?;
    let mut signers = Signers::new(state, schedule.payer, now);
    signers
        .required
        .push(Signer::of(&state.account(schedule.payer)?));
    operation.signers(&mut signers).or(Err(UNRESOLVABLE))?;
    let key = |signer| match signer {
        Signer::Key(key) => Ok(key),
        Signer::Address(address) => {
            let mut signed = schedule
                .signatures
                .iter()
                .filter_map(|signature| keys::of_pair(&signature.pair));
            // A schedule cannot complete a hollow account, but it can give a new account its alias.
            let key = signed.find(|key| keys::evm_address(key) == Some(address));
            key.filter(|_| state.account_by_alias(&address).is_none())
                .ok_or(UNRESOLVABLE)
        }
    };
    signers.required.into_iter().map(key).collect()
}

fn is_signed(schedule: &Schedule, required: &[pb::Key]) -> bool {
    let signatures = Signatures::trusting(&schedule.signatories);
    required.iter().all(|key| signatures.satisfy(key))
}

/// Adds the transaction's signatures to a schedule, saves it, and releases it if it is ready.
/// Returns whether that brought it any closer to running.
pub(super) fn endorse(tx: &mut Tx, mut schedule: Schedule) -> Outcome<bool> {
    let signatures = tx
        .signatures
        .pairs()
        .map(|pair| ScheduleSignature { pair, time: tx.now });
    schedule.signatures.extend(signatures);
    let required = required_keys(tx.state, &schedule, tx.now)?;
    let before = schedule.signatories.len();
    for key in required.iter().flat_map(keys::leaves) {
        if tx.signatures.satisfy(key) && !schedule.signatories.contains(key) {
            schedule.signatories.push(key.clone());
        }
    }
    let is_ready = !schedule.terms.wait_for_expiry && is_signed(&schedule, &required);
    tx.draft.triggered.extend(is_ready.then_some(schedule.num));
    tx.draft.receipt.scheduled_transaction_id = Some(schedule.transaction_id.clone());
    tx.state.put(SCHEDULES, schedule.num, &schedule);
    Ok(is_ready || schedule.signatories.len() > before)
}

/// Runs these schedules, and then those that they make ready by calling a contract.
pub(crate) fn run(state: &mut State, ready: Vec<Num>, now: Nanos) {
    let mut ready = VecDeque::from(ready);
    while let Some(num) = ready.pop_front() {
        ready.extend(run_one(state, num, now).unwrap_or_default());
    }
}

/// The schedule is spent whether or not its transaction succeeds. A contract can make one ready
/// twice, so this does nothing the second time.
fn run_one(state: &mut State, num: Num, now: Nanos) -> Option<Vec<Num>> {
    let mut schedule = state.get(SCHEDULES, num)?;
    schedule.ensure_open().ok()?;
    let mut body = scheduled_body(&schedule.terms).ok()?;
    body.transaction_id = Some(schedule.transaction_id.clone());
    let submission = Submission::synthetic(
        body,
        Signatures::trusting(&schedule.signatories),
        schedule.payer,
    );
    let (transaction, triggered) = consensus::execute(state, submission, now, Some(num));
    schedule.executed = Some(transaction.consensus_time());
    state.put(SCHEDULES, num, &schedule);
    Some(triggered)
}

/// Runs, each at its own time, the signed schedules that were waiting for an expiry now past.
pub(crate) fn run_expired(state: &mut State, now: Nanos) {
    let due: Vec<_> = state
        .scan(WAITING, (0, 0)..=(now, Num::MAX), Order::Ascending)
        .collect();
    for ((expiry, num), ()) in due {
        controls::step(state, now, |state| {
            state.remove(WAITING, (expiry, num));
            let is_ready = state.get(SCHEDULES, num).is_some_and(|schedule| {
                schedule
                    .ensure_open()
                    .and(required_keys(state, &schedule, expiry))
                    .is_ok_and(|required| is_signed(&schedule, &required))
            });
            if is_ready {
                run(state, vec![num], expiry);
            } else {
                state.reach_consensus_time(state.next_consensus_time(expiry));
            }
        });
    }
}
