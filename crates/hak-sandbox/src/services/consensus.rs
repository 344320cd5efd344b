//! What the network does with an accepted transaction.

use prost::Message;
use sha2::{Digest, Sha384};

use crate::handling::{Child, Draft, Operation, Signatures, Signer, Signers, Tx};
use crate::ledger::ids::{EntityId, Num, id};
use crate::ledger::settings::DEFAULT_CENTS_PER_HBAR;
use crate::ledger::time::{Nanos, SECOND, nanos, timestamp};
use crate::ledger::transaction::Transaction;
use crate::ledger::{FEE_ACCOUNT, Outcome, Status, TREASURY, ensure};
use crate::pricing::{Fee, Load, Tariff};
use crate::store::State;
use crate::{controls, pb, services};

pub(crate) struct Submission {
    pub body: pb::TransactionBody,
    pub signatures: Signatures,
    pub hash: Vec<u8>,
    /// The account in the transaction id, unless a schedule names another.
    pub payer: Num,
    pub load: Load,
    pub standing: Standing,
}

/// What became of a transaction between precheck and consensus.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Standing {
    Fit,
    /// Another with its id came first. It pays for its carriage, and does nothing.
    Duplicate,
    /// It is recorded with this status, and its payer pays nothing.
    Unfit(Status),
}

impl Submission {
    /// A transaction that no client sent as such.
    pub(crate) fn synthetic(body: pb::TransactionBody, signatures: Signatures, payer: Num) -> Self {
        let bytes = body.encode_to_vec();
        Self {
            hash: Sha384::digest(&bytes).to_vec(),
            load: Load {
                bytes: bytes.len(),
                signatures: 0,
            },
            body,
            signatures,
            payer,
            standing: Standing::Fit,
        }
    }

    pub(crate) fn valid_start(&self) -> Nanos {
        let id = self.body.transaction_id.as_ref();
        id.and_then(|id| id.transaction_valid_start)
            .map_or(0, nanos)
    }

    pub(crate) fn valid_seconds(&self) -> i64 {
        let duration = self.body.transaction_valid_duration;
        duration.map_or(0, |duration| duration.seconds)
    }

    pub(crate) fn valid_until(&self) -> Nanos {
        let duration = self.valid_seconds().saturating_mul(SECOND);
        self.valid_start().saturating_add(duration)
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
    if let Some(schedule) = triggered {
        services::schedule::run(state, schedule, now);
    }
    transaction
}

/// Handles and records one transaction. Also returns the schedule that it made ready, if any.
pub(crate) fn execute(
    state: &mut State,
    submission: Submission,
    now: Nanos,
    schedule: Option<Num>,
) -> (Transaction, Option<Num>) {
    let Submission {
        body,
        signatures,
        hash,
        payer,
        load,
        standing,
    } = submission;
    let tariff = Tariff::of(state);
    let fee = Fee::of(&body, load, tariff, Some(state));
    let now = state.next_consensus_time(now);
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
        .and_then(|operation| handle(&mut tx, operation, &fee, standing))
        .err()
        .unwrap_or(Status::Success);
    let (mut draft, has_used_gas) = (tx.draft, tx.gas_fee > 0);

    let preceding = std::mem::take(&mut draft.preceding);
    let following = std::mem::take(&mut draft.following);
    let (first, last) = (
        now - preceding.len() as Nanos,
        now + following.len() as Nanos,
    );
    let times = (first..=last).filter(|time| *time != now);
    for ((child, time), nonce) in preceding.into_iter().chain(following).zip(times).zip(1..) {
        let id = body
            .transaction_id
            .clone()
            .map(|id| pb::TransactionId { nonce, ..id });
        state.add_transaction(&child_transaction(child, id, time, now, tariff));
    }

    let (entity, triggered) = (draft.created.or(subject), draft.triggered);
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
    let transaction = Transaction {
        record,
        body,
        entity,
        cents_per_hbar: stored_rate(tariff),
        gas_price: has_used_gas.then(|| tariff.gas_price()),
    };
    state.add_transaction(&transaction);
    state.reach_consensus_time(last);
    (transaction, triggered)
}

fn handle(tx: &mut Tx, operation: &dyn Operation, fee: &Fee, standing: Standing) -> Outcome {
    charge(tx, operation, fee, standing)?;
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
fn charge(tx: &mut Tx, operation: &dyn Operation, fee: &Fee, standing: Standing) -> Outcome {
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
    // No node carries a scheduled transaction.
    let node = tx.body.node_account_id.num().unwrap_or(FEE_ACCOUNT);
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
    let entity = child.draft.created;
    let record = pb::TransactionRecord {
        transaction_hash: Sha384::digest(body.encode_to_vec()).to_vec(),
        consensus_timestamp: Some(timestamp(time)),
        parent_consensus_timestamp: (time > parent).then(|| timestamp(parent)),
        transaction_id,
        ..child.draft.into_record(Status::Success)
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
