//! Sending a verified payment to a node, and waiting for consensus.

use std::thread;
use std::time::Duration;

use prost::Message;

use super::payment::Payment;
use super::rejection::{Checked, Rejection};
use crate::controls::Sessions;
use crate::handling::Envelope;
use crate::ledger::Status;
use crate::ledger::ids::Num;
use crate::ledger::time::{Nanos, SECOND};
use crate::node::{self, Door, Failure};
use crate::{CallError, Error, pb};

const TRANSFER_METHOD: &str = "/proto.CryptoService/cryptoTransfer";
/// How often each of the payment's nodes is tried while they are busy or down.
const ROUNDS: usize = 3;
const PAUSE: Duration = Duration::from_millis(20);
/// By the sandbox's clock. A seller's HTTP client waits longer.
const PATIENCE_SECONDS: i64 = 20;

pub(super) fn settle(sandbox: &impl Sessions, payment: &Payment) -> Result<Checked, Error> {
    let routes = sandbox.session(|session| payment.routes(session.state))?;
    let deadline = sandbox.session(|session| session.now + PATIENCE_SECONDS * SECOND)?;
    for _ in 0..ROUNDS {
        for &(node, transaction) in &routes {
            match send(sandbox, node, transaction) {
                Err(CallError::Internal(message)) => return Err(Error::Storage(message)),
                // Without a reply, only the ledger says whether the transaction arrived.
                Ok(Status::Ok) | Err(CallError::ReplyDropped) => {
                    if let Some(end) = await_consensus(sandbox, payment, transaction, deadline)? {
                        return Ok(end);
                    }
                }
                Ok(Status::Busy) | Err(_) => {}
                Ok(refusal) => return Ok(Err(failed(refusal.as_str_name()))),
            }
        }
        thread::sleep(PAUSE);
    }
    Ok(Err(failed("the transaction's nodes are busy or down")))
}

/// The precheck status.
fn send(sandbox: &impl Sessions, node: Num, transaction: &[u8]) -> Result<Status, CallError> {
    let door = Door { node, link: None };
    match node::call(sandbox, door, TRANSFER_METHOD, transaction) {
        Ok(reply) => pb::TransactionResponse::decode(&*reply)
            .map(|reply| reply.node_transaction_precheck_code())
            .or(Err(CallError::ReplyDropped)),
        Err(Failure::Call(error)) => Err(error),
        Err(Failure::StreamRefused | Failure::Silence) => Err(CallError::NodeDown),
    }
}

/// `None` if the network does not have the transaction.
fn await_consensus(
    sandbox: &impl Sessions,
    payment: &Payment,
    transaction: &[u8],
    deadline: Nanos,
) -> Result<Option<Checked>, Error> {
    // By its hash, since another transaction may have taken the same id first.
    let hash = Envelope::open(transaction).map(|envelope| envelope.hash);
    loop {
        let (status, is_pending, now) = sandbox.session(|session| {
            let status = session
                .state
                .transactions_of(payment.family())
                .find(|found| hash.as_ref() == Ok(&found.record.transaction_hash))
                .map(|found| found.status());
            (
                status,
                session.state.is_pending(payment.family()),
                session.now,
            )
        })?;
        match status {
            Some(Status::Success) => return Ok(Some(Ok(()))),
            Some(status) => return Ok(Some(Err(failed(status.as_str_name())))),
            None if !is_pending => return Ok(None),
            None if now >= deadline => {
                return Ok(Some(Err(Rejection::new(
                    "settlement_timeout",
                    format!(
                        "no consensus in {PATIENCE_SECONDS} seconds; the payment may yet succeed"
                    ),
                ))));
            }
            None => thread::sleep(PAUSE),
        }
    }
}

fn failed(cause: &str) -> Rejection {
    Rejection::new("transaction_failed", cause)
}
