//! A consensus node: precheck and queries. The operations themselves are in `services`.

mod methods;
pub(crate) mod payments;
mod precheck;
mod query;
mod questions;

use prost::Message;

use crate::controls::{Fault, Session, Sessions};
use crate::handling::Price;
use crate::ledger::ids::Num;
use crate::ledger::{NODES, Status};
use crate::services::consensus;
use crate::{CallError, pb};
use methods::Method;
use query::Inquiry;

/// Where a request came in.
#[derive(Clone, Copy)]
pub(crate) enum Door {
    /// A node, which takes only the transactions addressed to it.
    Node(Num),
    /// A node's port. It takes any node's transactions, since the SDKs' presets for a local
    /// network each expect 0.0.3 on a port of their own.
    Port(Num),
}

impl Door {
    fn node(self) -> Num {
        let (Self::Node(node) | Self::Port(node)) = self;
        node
    }

    fn admits(self, addressed: Num) -> bool {
        match self {
            Self::Node(node) => node == addressed,
            Self::Port(_) => NODES.contains(&addressed),
        }
    }
}

type Reply = Result<Vec<u8>, CallError>;

pub(crate) fn call(sandbox: &impl Sessions, door: Door, path: &str, request: &[u8]) -> Reply {
    if !NODES.contains(&door.node()) {
        return Err(CallError::NodeDown);
    }
    match Method::at(path).ok_or(CallError::Unimplemented)? {
        Method::Transaction => transact(sandbox, door, request),
        Method::Query => query(sandbox, door, request),
    }
}

fn transact(sandbox: &impl Sessions, door: Door, request: &[u8]) -> Reply {
    let parsed = precheck::parse(request);
    at_node(sandbox, door, |session| {
        if session.suffers(|fault| matches!(fault, Fault::DropRequest { .. })) {
            return Err(CallError::ReplyDropped);
        }
        let admitted = if session.suffers(|fault| matches!(fault, Fault::Busy { .. })) {
            Err(Status::Busy)
        } else {
            parsed.and_then(|submission| {
                payments::release(session.state, submission.payer, session.now);
                precheck::admit(session.state, &submission, door, session.now).map(|()| submission)
            })
        };
        let status = match admitted {
            Ok(submission) => {
                consensus::submit(session.state, submission, session.now);
                if session.suffers(|fault| matches!(fault, Fault::DropReply { .. })) {
                    return Err(CallError::ReplyDropped);
                }
                Status::Ok
            }
            Err(status) => status,
        };
        let cost = match status {
            Status::InsufficientTxFee | Status::InsufficientPayerBalance => {
                Price::BASE.tinybars().unsigned_abs()
            }
            _ => 0,
        };
        Ok(pb::TransactionResponse {
            node_transaction_precheck_code: status.into(),
            cost,
        }
        .encode_to_vec())
    })
}

fn query(sandbox: &impl Sessions, door: Door, request: &[u8]) -> Reply {
    use pb::query::Query::{TransactionGetReceipt, TransactionGetRecord};
    let query = pb::Query::decode(request)
        .ok()
        .and_then(|query| query.query)
        .ok_or(CallError::Malformed)?;
    at_node(sandbox, door, |session| {
        let withheld = matches!(query, TransactionGetReceipt(_) | TransactionGetRecord(_))
            && session.suffers(|fault| matches!(fault, Fault::ReceiptsUnavailable { .. }));
        payments::release_for(session.state, &query, session.now);
        let inquiry = Inquiry {
            state: session.state,
            door,
            now: session.now,
            refusal: withheld.then_some(Status::Busy),
        };
        Ok(pb::Response {
            response: Some(questions::respond(&query, inquiry)),
        }
        .encode_to_vec())
    })
}

fn at_node(sandbox: &impl Sessions, door: Door, work: impl FnOnce(&mut Session) -> Reply) -> Reply {
    let here = door.node().unsigned_abs();
    let is_down = |fault: &Fault| matches!(fault, Fault::NodeDown { node, .. } if node.is_none_or(|node| node == here));
    sandbox
        .session(|session| {
            if session.suffers(is_down) {
                Err(CallError::NodeDown)
            } else {
                work(session)
            }
        })
        .map_err(|error| CallError::Internal(error.to_string()))?
}
