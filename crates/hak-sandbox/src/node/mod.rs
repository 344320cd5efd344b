//! A consensus node: precheck and queries. The operations themselves are in `services`.

mod door;
mod methods;
mod payments;
mod precheck;
mod query;
mod questions;
mod queue;
mod throttles;

use prost::Message;

pub(crate) use door::{Door, Link};
pub(crate) use precheck::parse;
pub(crate) use queue::catch_up;

use crate::controls::{Fault, Session, Sessions};
use crate::ledger::ids::Num;
use crate::ledger::time::Nanos;
use crate::ledger::{Outcome, Status, ensure};
use crate::services::consensus::{self, Submission};
use crate::store::State;
use crate::{CallError, pb};
use methods::Method;
use query::Inquiry;

/// Why a request got no reply.
pub(crate) enum Failure {
    Call(CallError),
    /// Its stream is to be reset. This and the next happen only over a [`Link`].
    StreamRefused,
    /// Its connection is to say nothing more.
    Silence,
}

impl From<CallError> for Failure {
    fn from(error: CallError) -> Self {
        Self::Call(error)
    }
}

pub(crate) type Reply = Result<Vec<u8>, Failure>;

pub(crate) fn call(sandbox: &impl Sessions, door: Door, path: &str, request: &[u8]) -> Reply {
    match Method::at(path).ok_or(CallError::Unimplemented)? {
        Method::Transaction => transact(sandbox, door, request),
        Method::Query => query(sandbox, door, request),
    }
}

/// How a transaction would end if `node` took it now, throttles and faults aside. Nothing changes.
pub(crate) fn rehearse(state: &mut State, node: Num, transaction: &[u8], now: Nanos) -> Outcome {
    let submission = precheck::parse(transaction)?;
    precheck::admit(state, &submission, Door { node, link: None }, now)?;
    let (handled, _) = state.rehearse(|state| consensus::execute(state, submission, now, None));
    ensure(handled.status() == Status::Success, handled.status())
}

fn transact(sandbox: &impl Sessions, door: Door, request: &[u8]) -> Reply {
    sandbox.count(|stats| {
        let has_wrong_certificate = door.link.is_some_and(|link| link.has_wrong_certificate);
        *stats
            .transactions
            .entry(door.node.unsigned_abs())
            .or_default() += 1;
        stats.transactions_over_wrong_certificate += u64::from(has_wrong_certificate);
    });
    let parsed = precheck::parse(request);
    at_node(sandbox, door, |session| {
        if session.suffers(|fault| matches!(fault, Fault::DropRequest { .. })) {
            return Err(CallError::ReplyDropped.into());
        }
        let mut cost = 0;
        let admitted = if session.suffers(|fault| matches!(fault, Fault::Busy { .. })) {
            Err(Status::Busy)
        } else {
            parsed.and_then(|submission| {
                let admitted = admit(session, &submission, door);
                if let Err(Status::InsufficientTxFee | Status::InsufficientPayerBalance) = admitted
                {
                    cost = precheck::cost(session.state, &submission, door, session.now);
                }
                admitted.map(|()| submission)
            })
        };
        let status = match admitted {
            Ok(submission) => accept(session, submission, door, request)?,
            Err(status) => status,
        };
        if status == Status::Busy {
            sandbox.count(|stats| stats.busy += 1);
        }
        Ok(pb::TransactionResponse {
            node_transaction_precheck_code: status.into(),
            cost,
        }
        .encode_to_vec())
    })
}

fn admit(session: &mut Session, submission: &Submission, door: Door) -> Outcome {
    for each in submission.with_inner() {
        payments::release(session.state, each.payer, session.now);
    }
    precheck::admit(session.state, submission, door, session.now)?;
    throttles::admit(session.state, submission, door.node, session.now)
}

/// Sends a transaction to consensus, and returns what its sender is told.
fn accept(
    session: &mut Session,
    submission: Submission,
    door: Door,
    request: &[u8],
) -> Result<Status, CallError> {
    let (state, now) = (&mut *session.state, session.now);
    match state.settings().consensus_delay {
        0 => drop(consensus::submit(state, submission, now)),
        delay => queue::enter(state, &submission, request.to_vec(), door.node, now, delay),
    }
    if session.suffers(|fault| matches!(fault, Fault::DropReply { .. })) {
        Err(CallError::ReplyDropped)
    } else if session.suffers(|fault| matches!(fault, Fault::RepeatRequest { .. })) {
        Ok(Status::DuplicateTransaction)
    } else {
        Ok(Status::Ok)
    }
}

fn query(sandbox: &impl Sessions, door: Door, request: &[u8]) -> Reply {
    let query = pb::Query::decode(request)
        .ok()
        .and_then(|query| query.query)
        .ok_or(CallError::Malformed)?;
    at_node(sandbox, door, |session| {
        let refusal = refusal(session, &query, door);
        if refusal == Some(Status::Busy) {
            sandbox.count(|stats| stats.busy += 1);
        }
        payments::release_for(session.state, &query, session.now);
        let inquiry = Inquiry {
            state: session.state,
            door,
            now: session.now,
            refusal,
        };
        Ok(pb::Response {
            response: Some(questions::respond(&query, inquiry)),
        }
        .encode_to_vec())
    })
}

/// The status that a query gets whatever it asks.
fn refusal(session: &mut Session, query: &pb::query::Query, door: Door) -> Option<Status> {
    use pb::query::Query::{CryptogetAccountBalance, TransactionGetReceipt, TransactionGetRecord};
    let settings = session.state.settings();
    if !settings.has_node(door.node) {
        return Some(Status::InvalidNodeAccount);
    }
    let is_busy = match query {
        // Hedera retired this query by throttling it to nothing.
        CryptogetAccountBalance(_) => settings.like_mainnet,
        TransactionGetReceipt(_) | TransactionGetRecord(_) => {
            session.suffers(|fault| matches!(fault, Fault::ReceiptsUnavailable { .. }))
        }
        _ => false,
    };
    is_busy.then_some(Status::Busy)
}

fn at_node(sandbox: &impl Sessions, door: Door, work: impl FnOnce(&mut Session) -> Reply) -> Reply {
    sandbox
        .session(|session| reach(session, door).and_then(|()| work(session)))
        .map_err(|error| CallError::Internal(error.to_string()))?
}

/// The faults that keep a request from its node.
fn reach(session: &mut Session, door: Door) -> Result<(), Failure> {
    if let Some(link) = door.link {
        if link.is_silent()
            || session.suffers(|fault| matches!(fault, Fault::SilentConnection { .. }))
        {
            link.fall_silent();
            return Err(Failure::Silence);
        }
        if session.suffers(|fault| matches!(fault, Fault::RefuseStream { .. })) {
            return Err(Failure::StreamRefused);
        }
    }
    let here = door.node.unsigned_abs();
    let is_down = |fault: &Fault| matches!(fault, Fault::NodeDown { node, .. } if node.is_none_or(|node| node == here));
    if session.suffers(is_down) {
        return Err(CallError::NodeDown.into());
    }
    Ok(())
}
