//! What a node checks before it accepts a transaction, in Hedera's order. A refusal is free.

use std::ops::RangeInclusive;

use prost::encoding::{DecodeContext, decode_key, skip_field};

use super::Door;
use crate::handling::{Envelope, Signatures, Signer, rules};
use crate::ledger::ids::EntityId;
use crate::ledger::time::{Nanos, SECOND};
use crate::ledger::transaction::Transaction;
use crate::ledger::{Outcome, Status, TREASURY, ensure};
use crate::pb::transaction_body::Data;
use crate::pricing::{Fee, Tariff};
use crate::services::consensus::{Standing, Submission};
use crate::store::State;
use crate::{pb, services};

const MAX_TRANSACTION_BYTES: usize = 6144;
const VALID_SECONDS: RangeInclusive<i64> = 15..=180;
/// A node refuses what might expire before consensus.
const MIN_VALIDITY_LEFT: Nanos = 10 * SECOND;
/// The fields of a body other than its operation.
const HEADER_TAGS: [u32; 9] = [1, 2, 3, 4, 5, 6, 73, 1002, 1001];

/// The checks that need no ledger, signatures included.
pub(crate) fn parse(bytes: &[u8]) -> Outcome<Submission> {
    ensure(
        bytes.len() <= MAX_TRANSACTION_BYTES,
        Status::TransactionOversize,
    )?;
    let mut submission = read(Envelope::open(bytes)?)?;
    if let Some(Data::AtomicBatch(batch)) = &submission.body.data {
        let batch_node = submission.body.node_account_id.num();
        // One level only: a batch within a batch never runs.
        for signed in &batch.transactions {
            submission.inner.push(Submission {
                batch_node,
                ..read(Envelope::open_signed(signed)?)?
            });
        }
    }
    Ok(submission)
}

fn read(signed: Envelope) -> Outcome<Submission> {
    let body =
        Transaction::decode_body(&signed.body_bytes).ok_or(Status::InvalidTransactionBody)?;
    ensure(
        !has_unknown_fields(&signed.body_bytes, &body),
        Status::TransactionHasUnknownFields,
    )?;
    let id = body
        .transaction_id
        .as_ref()
        .ok_or(Status::InvalidTransactionId)?;
    let signatures = Signatures::read(signed.body_bytes, signed.signatures)?;

    let payer = id
        .account_id
        .num()
        .filter(|num| *num > 0)
        .ok_or(Status::PayerAccountNotFound)?;
    ensure(
        !id.scheduled && id.nonce == 0,
        Status::TransactionIdFieldNotAllowed,
    )?;
    rules::memo(&body.memo)?;
    ensure(
        i64::try_from(body.transaction_fee).is_ok(),
        Status::InsufficientTxFee,
    )?;
    Ok(Submission {
        body,
        signatures,
        hash: signed.hash,
        payer,
        load: signed.load,
        standing: Standing::Fit,
        inner: Vec::new(),
        batch_node: None,
    })
}

/// Only the body's own fields are seen: prost skips unknown ones deeper down without a word.
fn has_unknown_fields(mut bytes: &[u8], body: &pb::TransactionBody) -> bool {
    let mut others = 0;
    while let Ok((tag, wire_type)) = decode_key(&mut bytes)
        && skip_field(wire_type, tag, &mut bytes, DecodeContext::default()).is_ok()
    {
        others += usize::from(!HEADER_TAGS.contains(&tag));
    }
    others > usize::from(body.data.is_some())
}

/// The checks against the clock and the ledger. All that a batch holds must pass them too, each
/// against the ledger as it is before the batch.
pub(super) fn admit(state: &State, submission: &Submission, door: Door, now: Nanos) -> Outcome {
    let node = submission.body.node_account_id.num();
    ensure(
        node.is_some_and(|node| door.admits(node, &state.settings())),
        Status::InvalidNodeAccount,
    )?;
    submission
        .with_inner()
        .try_for_each(|each| admit_one(state, each, door, now))
}

fn admit_one(state: &State, submission: &Submission, door: Door, now: Nanos) -> Outcome {
    let Submission {
        body,
        signatures,
        payer,
        ..
    } = submission;
    ensure(
        VALID_SECONDS.contains(&submission.valid_seconds()),
        Status::InvalidTransactionDuration,
    )?;
    ensure(
        submission.valid_until() >= now + MIN_VALIDITY_LEFT,
        Status::TransactionExpired,
    )?;
    let start = submission.valid_start();
    ensure(start <= now, Status::InvalidTransactionStart)?;
    let family = (start, *payer);
    ensure(
        !state.is_id_used(family) && !state.is_pending_at(door.node, family),
        Status::DuplicateTransaction,
    )?;

    let operation = services::operation(body)?;
    let takes_fee_limits = matches!(body.data, Some(Data::ConsensusSubmitMessage(_)));
    ensure(
        takes_fee_limits || body.max_custom_fees.is_empty(),
        Status::MaxCustomFeesIsNotSupported,
    )?;
    services::topic::check_fee_limits(&body.max_custom_fees)?;
    operation.check()?;

    let account = state
        .account(*payer)
        .ok()
        .filter(|account| !account.is_contract);
    let account = account.ok_or(Status::PayerAccountNotFound)?;
    ensure(!account.deleted, Status::PayerAccountDeleted)?;
    ensure(
        Signer::of(&account).has_signed(signatures),
        Status::InvalidSignature,
    )?;

    let fee = carriage(state, submission);
    ensure(
        body.transaction_fee >= fee.unsigned_abs(),
        Status::InsufficientTxFee,
    )?;
    let outlay = operation.payer_outlay(*payer, Tariff::of(state).gas_price());
    ensure(
        account.balance >= fee.saturating_add(outlay),
        Status::InsufficientPayerBalance,
    )
}

/// What a node that refused a transaction, or one in its batch, for want of a fee says that it needs.
pub(super) fn cost(state: &State, submission: &Submission, door: Door, now: Nanos) -> u64 {
    submission
        .with_inner()
        .find(|each| admit_one(state, each, door, now).is_err())
        .map_or(0, |refused| carriage(state, refused).unsigned_abs())
}

/// The only part of the fee that a node compares with the maximum. The rest waits for consensus.
fn carriage(state: &State, submission: &Submission) -> i64 {
    if submission.payer == TREASURY {
        return 0;
    }
    Fee::of(&submission.body, submission.load, Tariff::of(state), None).carriage_tinybars()
}
