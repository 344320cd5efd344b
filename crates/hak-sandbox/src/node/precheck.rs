//! What a node checks before it accepts a transaction, in Hedera's order. A refusal is free.

use std::ops::RangeInclusive;

use prost::Message;
use prost::encoding::{DecodeContext, decode_key, skip_field};
use sha2::{Digest, Sha384};

use super::Door;
use crate::handling::{Price, Signatures, Signer, rules};
use crate::ledger::ids::EntityId;
use crate::ledger::time::{Nanos, SECOND, nanos};
use crate::ledger::transaction::Transaction;
use crate::ledger::{Outcome, Status, TREASURY, ensure};
use crate::services::consensus::Submission;
use crate::store::State;
use crate::{pb, services};

const MAX_TRANSACTION_BYTES: usize = 6144;
const VALID_SECONDS: RangeInclusive<i64> = 15..=180;
/// A node refuses what might expire before consensus.
const MIN_VALIDITY_LEFT: Nanos = 10 * SECOND;
/// The fields of a body other than its operation.
const HEADER_TAGS: [u32; 9] = [1, 2, 3, 4, 5, 6, 73, 1002, 1001];

/// The checks that need no ledger, signatures included.
pub(super) fn parse(bytes: &[u8]) -> Outcome<Submission> {
    ensure(
        bytes.len() <= MAX_TRANSACTION_BYTES,
        Status::TransactionOversize,
    )?;
    let transaction = pb::Transaction::decode(bytes).or(Err(Status::InvalidTransaction))?;
    let hashed = if transaction.signed_transaction_bytes.is_empty() {
        bytes
    } else {
        &transaction.signed_transaction_bytes
    };
    let hash = Sha384::digest(hashed).to_vec();
    let signed = unwrap_envelope(transaction)?;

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
    let signatures = Signatures::read(signed.body_bytes, signed.sig_map.unwrap_or_default())?;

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
        hash,
        payer,
    })
}

#[expect(deprecated, reason = "nodes still accept the older envelope")]
fn unwrap_envelope(transaction: pb::Transaction) -> Outcome<pb::SignedTransaction> {
    if transaction.signed_transaction_bytes.is_empty() {
        ensure(
            !transaction.body_bytes.is_empty(),
            Status::InvalidTransactionBody,
        )?;
        let pb::Transaction {
            body_bytes,
            sig_map,
            ..
        } = transaction;
        return Ok(pb::SignedTransaction {
            body_bytes,
            sig_map,
            ..Default::default()
        });
    }
    ensure(
        transaction.body_bytes.is_empty() && transaction.sig_map.is_none(),
        Status::InvalidTransaction,
    )?;
    pb::SignedTransaction::decode(&*transaction.signed_transaction_bytes)
        .or(Err(Status::InvalidTransaction))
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

/// The checks against the clock and the ledger.
pub(super) fn admit(state: &State, submission: &Submission, door: Door, now: Nanos) -> Outcome {
    let Submission {
        body,
        signatures,
        payer,
        ..
    } = submission;
    ensure(
        body.node_account_id
            .num()
            .is_some_and(|node| door.admits(node)),
        Status::InvalidNodeAccount,
    )?;

    let duration = body
        .transaction_valid_duration
        .map_or(0, |duration| duration.seconds);
    ensure(
        VALID_SECONDS.contains(&duration),
        Status::InvalidTransactionDuration,
    )?;
    let start = body
        .transaction_id
        .as_ref()
        .and_then(|id| id.transaction_valid_start)
        .map_or(0, nanos);
    ensure(
        start.saturating_add(duration * SECOND - MIN_VALIDITY_LEFT) >= now,
        Status::TransactionExpired,
    )?;
    ensure(start <= now, Status::InvalidTransactionStart)?;
    ensure(
        state.transactions_of((start, *payer)).next().is_none(),
        Status::DuplicateTransaction,
    )?;

    ensure(
        body.batch_key.is_none(),
        Status::BatchKeySetOnNonInnerTransaction,
    )?;
    let operation = services::operation(body)?;
    let takes_fee_limits = matches!(
        body.data,
        Some(pb::transaction_body::Data::ConsensusSubmitMessage(_))
    );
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

    let fee = if *payer == TREASURY {
        0
    } else {
        Price::BASE.tinybars()
    };
    ensure(
        body.transaction_fee >= fee.unsigned_abs(),
        Status::InsufficientTxFee,
    )?;
    ensure(
        account.balance >= fee.saturating_add(operation.payer_outlay(*payer)),
        Status::InsufficientPayerBalance,
    )
}
