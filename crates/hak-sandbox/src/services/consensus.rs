//! What the network does with an accepted transaction.

use prost::Message;
use sha2::{Digest, Sha384};

pub(crate) use super::submission::{Standing, Submission};
use crate::handling::{Child, Draft, Operation, Signer, Signers, Tx};
use crate::ledger::ids::{EntityId, Num, id};
use crate::ledger::settings::DEFAULT_CENTS_PER_HBAR;
use crate::ledger::time::{Nanos, timestamp};
use crate::ledger::transaction::Transaction;
use crate::ledger::{FEE_ACCOUNT, Outcome, Status, TREASURY, ensure};
use crate::pricing::{Fee, Tariff};
use crate::store::State;
use crate::{controls, pb, services};

/// A transaction that has had its effects, with the records that are yet to be stored.
pub(super) struct Handled {
    pub preceding: Vec<Transaction>,
    pub own: Transaction,
    pub following: Vec<Transaction>,
    /// The schedules that it made ready.
    pub triggered: Vec<Num>,
    /// What it acted on, had it created nothing.
    pub subject: Option<Num>,
    pub charge: Charge,
}

/// The part of a fee that stays paid when a transaction's work is undone.
pub(super) struct Charge {
    pub payer: Num,
    pub total: i64,
    pub node: Num,
    pub node_share: i64,
}

impl Handled {
    pub(super) fn last_time(&self) -> Nanos {
        self.following.last().unwrap_or(&self.own).consensus_time()
    }

    pub(super) fn record(&self, state: &mut State) {
        for child in self.preceding.iter().chain(&self.following) {
            state.add_transaction(child);
        }
        state.add_transaction(&self.own);
        state.reach_consensus_time(self.last_time());
    }
}

/// Handles a transaction, and the schedule that it releases, as one step of the ledger's history.
pub(crate) fn submit(state: &mut State, submission: Submission, now: Nanos) -> Transaction {
    controls::step(state, now, |state| {
        execute_with_schedule(state, submission, now)
    })
}

/// [`submit`], within a step that the caller makes.
pub(crate) fn execute_with_schedule(
    state: &mut State,
    submission: Submission,
    now: Nanos,
) -> Transaction {
    let (transaction, triggered) = execute(state, submission, now, None);
    services::schedule::run(state, triggered, now);
    transaction
}

/// Handles and records one transaction. Also returns the schedules that it made ready.
pub(crate) fn execute(
    state: &mut State,
    mut submission: Submission,
    now: Nanos,
    schedule: Option<Num>,
) -> (Transaction, Vec<Num>) {
    let inner = std::mem::take(&mut submission.inner);
    let mut handled = handle_at(state, submission, state.next_consensus_time(now), schedule);
    handled.record(state);
    if !inner.is_empty() && handled.own.status() == Status::Success {
        handled.triggered = services::batch::run(state, &mut handled.own, inner);
    }
    (handled.own, handled.triggered)
}

/// `now` is its consensus time.
pub(super) fn handle_at(
    state: &mut State,
    submission: Submission,
    now: Nanos,
    schedule: Option<Num>,
) -> Handled {
    let Submission {
        body,
        signatures,
        hash,
        payer,
        load,
        standing,
        batch_node,
        ..
    } = submission;
    let tariff = Tariff::of(state);
    let fee = Fee::of(&body, load, tariff, Some(state));
    // No node carries a scheduled transaction.
    let node = batch_node.or(body.node_account_id.num());
    let carriage = Carriage {
        node: node.unwrap_or(FEE_ACCOUNT),
        standing,
        is_batched: batch_node.is_some(),
    };
    let operation = services::operation(&body);
    let subject = operation
        .ok()
        .and_then(|operation| operation.subject(state));
    let mut tx = Tx {
        state,
        body: &body,
        signatures: &signatures,
        payer,
        now,
        tariff,
        draft: Draft::default(),
        draft_on_failure: Draft::default(),
        gas_fee: 0,
    };
    let status = operation
        .and_then(|operation| handle(&mut tx, operation, &fee, carriage))
        .err()
        .unwrap_or(Status::Success);
    let (mut draft, has_used_gas) = (tx.draft, tx.gas_fee > 0);
    let price = fee.total_tinybars().saturating_add(tx.gas_fee);
    let charge = Charge {
        payer,
        total: draft.fee.min(price),
        node: carriage.node,
        node_share: fee.node_tinybars(),
    };

    let preceding = std::mem::take(&mut draft.preceding);
    let following = std::mem::take(&mut draft.following);
    let (first, last) = (
        now - preceding.len() as Nanos,
        now + following.len() as Nanos,
    );
    let times = (first..=last).filter(|time| *time != now);
    let children = preceding.into_iter().chain(following).zip(times).zip(1..);
    let (preceding, following) = children
        .map(|((child, time), nonce)| {
            let id = body.transaction_id.clone();
            let id = id.map(|id| pb::TransactionId { nonce, ..id });
            child_transaction(child, id, time, now, tariff)
        })
        .partition(|child| child.consensus_time() < now);

    let (entity, triggered) = (draft.created.or(subject), draft.triggered.clone());
    let record = pb::TransactionRecord {
        transaction_hash: hash,
        consensus_timestamp: Some(timestamp(now)),
        transaction_id: body.transaction_id.clone(),
        memo: body.memo.clone(),
        schedule_ref: schedule.map(id),
        // In thousandths.
        high_volume_pricing_multiplier: u64::from(body.high_volume)
            * fee.multiplier.unsigned_abs()
            * 1000,
        ..draft.into_record(status)
    };
    let own = Transaction {
        record,
        body,
        entity,
        cents_per_hbar: stored_rate(tariff),
        gas_price: has_used_gas.then(|| tariff.gas_price()),
    };
    Handled {
        preceding,
        own,
        following,
        triggered,
        subject,
        charge,
    }
}

/// How a transaction came to consensus.
#[derive(Clone, Copy)]
struct Carriage {
    node: Num,
    standing: Standing,
    is_batched: bool,
}

fn handle(tx: &mut Tx, operation: &dyn Operation, fee: &Fee, carriage: Carriage) -> Outcome {
    charge(tx, operation, fee, carriage)?;
    ensure(
        carriage.is_batched || tx.body.batch_key.is_none(),
        Status::BatchKeySetOnNonInnerTransaction,
    )?;
    authorize(tx, operation)?;

    let before = tx.state.savepoint();
    tx.draft_on_failure = tx.draft.clone();
    let outcome = operation.apply(tx);
    if outcome.is_err() {
        tx.state.rollback(before);
        tx.draft = std::mem::take(&mut tx.draft_on_failure);
    }
    if tx.gas_fee > 0 {
        let affordable = tx.gas_fee.min(tx.state.account(tx.payer)?.balance);
        tx.pay_fee(&[(FEE_ACCOUNT, affordable)])?;
    }
    outcome
}

/// Takes the whole fee, or only the carriage from a duplicate or a payer who cannot or will not
/// pay the whole.
fn charge(tx: &mut Tx, operation: &dyn Operation, fee: &Fee, carriage: Carriage) -> Outcome {
    let Carriage { node, standing, .. } = carriage;
    if let Standing::Unfit(status) = standing {
        return Err(status);
    }
    let payer = tx
        .state
        .account(tx.payer)
        .or(Err(Status::PayerAccountNotFound))?;
    ensure(!payer.deleted, Status::PayerAccountDeleted)?;
    let is_first = ensure(standing == Standing::Fit, Status::DuplicateTransaction);
    if payer.num == TREASURY {
        return is_first;
    }
    let price = fee.total_tinybars();
    let outlay = operation.payer_outlay(payer.num, tx.tariff.gas_price());
    let proceeds = is_first
        .and(ensure(
            tx.body.transaction_fee >= price.unsigned_abs(),
            Status::InsufficientTxFee,
        ))
        .and(ensure(
            payer.balance >= price.saturating_add(outlay),
            Status::InsufficientPayerBalance,
        ));
    let taken = if proceeds.is_ok() {
        price
    } else {
        // Prices may have risen since precheck, and the maximum holds all the same.
        let maximum = i64::try_from(tx.body.transaction_fee).unwrap_or(i64::MAX);
        fee.carriage_tinybars().min(payer.balance).min(maximum)
    };
    let node_share = fee.node_tinybars().min(taken);
    tx.pay_fee(&[(node, node_share), (FEE_ACCOUNT, taken - node_share)])?;
    proceeds
}

fn authorize(tx: &mut Tx, operation: &dyn Operation) -> Outcome {
    let mut signers = Signers::new(tx.state, tx.payer, tx.now);
    signers
        .required
        .push(Signer::of(&tx.state.account(tx.payer)?));
    let named = operation.signers(&mut signers);
    let required = signers.required;
    for signer in &required {
        if let Signer::Address(address) = signer {
            services::crypto::complete_hollow_account(tx, address);
        }
    }
    named?;
    ensure(
        required
            .iter()
            .all(|signer| signer.has_signed(tx.signatures)),
        Status::InvalidSignature,
    )
}

fn child_transaction(
    child: Child,
    transaction_id: Option<pb::TransactionId>,
    time: Nanos,
    parent: Nanos,
    tariff: Tariff,
) -> Transaction {
    let body = pb::TransactionBody {
        transaction_id: transaction_id.clone(),
        data: Some(child.data),
        ..Default::default()
    };
    let entity = child.draft.created.or(child.draft.subject);
    let status = child.draft.failure.unwrap_or(Status::Success);
    let record = pb::TransactionRecord {
        transaction_hash: Sha384::digest(body.encode_to_vec()).to_vec(),
        consensus_timestamp: Some(timestamp(time)),
        parent_consensus_timestamp: (time > parent).then(|| timestamp(parent)),
        transaction_id,
        ..child.draft.into_record(status)
    };
    Transaction {
        record,
        body,
        entity,
        cents_per_hbar: stored_rate(tariff),
        gas_price: None,
    }
}

fn stored_rate(tariff: Tariff) -> Option<u32> {
    Some(tariff.cents_per_hbar).filter(|cents| *cents != DEFAULT_CENTS_PER_HBAR)
}
