//! What the network does with an accepted transaction. Consensus is immediate.

use prost::Message;
use sha2::{Digest, Sha384};

use crate::handling::{Child, Draft, Operation, Price, Signatures, Signer, Signers, Tx};
use crate::ledger::ids::{EntityId, Num, id};
use crate::ledger::time::{Nanos, timestamp};
use crate::ledger::transaction::Transaction;
use crate::ledger::{FEE_ACCOUNT, Outcome, Status, TREASURY, ensure};
use crate::store::State;
use crate::{controls, pb, services};

pub(crate) struct Submission {
    pub body: pb::TransactionBody,
    pub signatures: Signatures,
    pub hash: Vec<u8>,
    /// The account in the transaction id, unless a schedule names another.
    pub payer: Num,
}

impl Submission {
    /// A transaction that no client sent as such.
    pub(crate) fn synthetic(body: pb::TransactionBody, signatures: Signatures, payer: Num) -> Self {
        Self {
            hash: Sha384::digest(body.encode_to_vec()).to_vec(),
            body,
            signatures,
            payer,
        }
    }
}

/// Handles a transaction, and the schedule that it releases, as one step of the ledger's history.
pub(crate) fn submit(state: &mut State, submission: Submission, now: Nanos) -> Transaction {
    controls::step(state, now, |state| {
        let (transaction, triggered) = execute(state, submission, now, None);
        if let Some(schedule) = triggered {
            services::schedule::run(state, schedule, now);
        }
        transaction
    })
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
    } = submission;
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
        draft: Draft::default(),
        draft_on_failure: Draft::default(),
        gas_fee: 0,
    };
    let status = operation
        .and_then(|operation| handle(&mut tx, operation))
        .err()
        .unwrap_or(Status::Success);
    let mut draft = tx.draft;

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
        state.add_transaction(&child_transaction(child, id, time, now));
    }

    let (entity, triggered) = (draft.created.or(subject), draft.triggered);
    let record = pb::TransactionRecord {
        transaction_hash: hash,
        consensus_timestamp: Some(timestamp(now)),
        transaction_id: body.transaction_id.clone(),
        memo: body.memo.clone(),
        schedule_ref: schedule.map(id),
        ..draft.into_record(status)
    };
    let transaction = Transaction {
        record,
        body,
        entity,
    };
    state.add_transaction(&transaction);
    state.reach_consensus_time(last);
    (transaction, triggered)
}

fn handle(tx: &mut Tx, operation: &dyn Operation) -> Outcome {
    charge(tx, operation)?;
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

/// Takes the whole fee, or only the node's and network's part if the payer cannot or will not
/// pay the whole.
fn charge(tx: &mut Tx, operation: &dyn Operation) -> Outcome {
    let payer = tx
        .state
        .account(tx.payer)
        .or(Err(Status::PayerAccountNotFound))?;
    ensure(!payer.deleted, Status::PayerAccountDeleted)?;
    if payer.num == TREASURY {
        return Ok(());
    }
    let price = operation.price(tx.state).tinybars();
    let solvent = ensure(
        tx.body.transaction_fee >= price.unsigned_abs(),
        Status::InsufficientTxFee,
    )
    .and(ensure(
        payer.balance >= price.saturating_add(operation.payer_outlay(payer.num)),
        Status::InsufficientPayerBalance,
    ));
    let fee = if solvent.is_ok() {
        price
    } else {
        Price::BASE.tinybars().min(payer.balance)
    };
    // No node carries a scheduled transaction.
    let node = tx.body.node_account_id.num().unwrap_or(FEE_ACCOUNT);
    let node_share = Price::NODE_SHARE.tinybars().min(fee);
    tx.pay_fee(&[(node, node_share), (FEE_ACCOUNT, fee - node_share)])?;
    solvent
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
    }
}
