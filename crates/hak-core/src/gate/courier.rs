//! Signing a journalled body, getting it to a node and learning its result. The only code that
//! calls the signer.

use std::time::Duration;

use prost::Message;
use tokio::time::{Instant, sleep, timeout};

use super::step::Fate;
use super::{Backend, evidence};
use crate::contain::contained;
use crate::wire::envelope::{self, Stamp};
use crate::wire::{Body, kinds, pb, status_name};
use crate::{EntityId, Error, Network, Receipt, Result, SendError, Signer, TransactionId, codes};

const REPLY_TIMEOUT: Duration = Duration::from_secs(5);
const SIGNER_TIMEOUT: Duration = Duration::from_secs(30);
/// How many times nodes may turn a transaction away before the call fails.
const MAX_TURNED_AWAY: usize = 10;
/// How long a node may say that consensus is still to come before the mirror is asked too.
const USUAL_CONSENSUS: Duration = Duration::from_secs(10);
const RECEIPT_INTERVAL: Duration = Duration::from_millis(125);
const GET_RECEIPT: &str = "/proto.CryptoService/getTransactionReceipts";

enum Sent {
    Accepted,
    Duplicate,
    /// It did not arrive, and another node or a later try may take it.
    TurnedAway(Error),
    /// It did not arrive, and sending it again would not help.
    Refused(Error),
    Unanswered,
}

enum Polled {
    Final(Box<Receipt>),
    ToCome,
    NotFound,
    NoReply,
}

impl Backend {
    /// Sends `body` under `stamp` until its fate is known or `patience` runs out. `shared` says
    /// that a copy may already have arrived.
    pub(super) async fn deliver(
        &self,
        body: &Body,
        stamp: Stamp,
        shared: bool,
        patience: Duration,
    ) -> Fate {
        let (nodes, began) = (self.network.nodes(), Instant::now());
        let mut node = nodes.first();
        let mut copies = usize::from(shared);
        let (mut should_send, mut may_send) = (true, true);
        let (mut turned_away, mut polls) = (0, 0);
        let (mut accepted, mut still_to_come) = (began, Duration::ZERO);
        loop {
            if should_send && may_send {
                match self.send(body, stamp, node).await {
                    Sent::Accepted => {
                        (copies, should_send, accepted) = (copies + 1, false, Instant::now())
                    }
                    Sent::Duplicate if copies == 0 => {
                        return Fate::Refused(refusal("DUPLICATE_TRANSACTION"));
                    }
                    Sent::Duplicate => should_send = false,
                    Sent::Refused(error) if copies == 0 => return Fate::Refused(error),
                    Sent::Refused(_) => may_send = false,
                    Sent::Unanswered => (copies, node) = (copies + 1, nodes.after(node)),
                    Sent::TurnedAway(error) => {
                        (turned_away, node) = (turned_away + 1, nodes.after(node));
                        if copies == 0 {
                            if turned_away >= MAX_TURNED_AWAY || began.elapsed() >= patience {
                                return Fate::Refused(error);
                            }
                            if let Some(rounds) = turned_away.checked_sub(nodes.len()) {
                                sleep(Duration::from_millis(10 << rounds.min(6))).await;
                            }
                            continue;
                        }
                    }
                }
            }

            let polled = poll(&self.network, node, stamp.id).await;
            let ask_mirror = match polled {
                Polled::Final(receipt) => {
                    *self.consensus_time.lock() = still_to_come.min(USUAL_CONSENSUS / 2);
                    return self.reached(*receipt, copies == 1 && !shared);
                }
                Polled::ToCome => {
                    still_to_come = accepted.elapsed();
                    began.elapsed() > USUAL_CONSENSUS.min(patience)
                }
                Polled::NotFound | Polled::NoReply => {
                    if matches!(polled, Polled::NoReply) {
                        node = nodes.after(node);
                    }
                    // A node can accept a transaction and then lose it.
                    should_send |= polls > 0;
                    shared || !may_send || polls > 1
                }
            };
            if ask_mirror
                && let Ok(fate) = timeout(
                    REPLY_TIMEOUT,
                    evidence::fate(self.network.mirror(), stamp.id, stamp.expiry(body)),
                )
                .await
            {
                match fate {
                    Fate::Consensus { receipt, .. } => return self.reached(receipt, false),
                    Fate::Absent => return Fate::Absent,
                    _ => {}
                }
            }
            let Some(left) = patience
                .checked_sub(began.elapsed())
                .filter(|left| !left.is_zero())
            else {
                return Fate::Unknown;
            };
            let pause = match polled {
                // Nothing is asked until consensus is nearly due, and then often.
                Polled::ToCome if !ask_mirror => (*self.consensus_time.lock() * 9 / 10)
                    .saturating_sub(accepted.elapsed())
                    .max(RECEIPT_INTERVAL),
                _ => RECEIPT_INTERVAL * (1 << polls.min(3)),
            };
            sleep(pause.min(left)).await;
            polls += 1;
        }
    }

    fn reached(&self, receipt: Receipt, alone: bool) -> Fate {
        self.network
            .mirror()
            .expect(receipt.transaction_id, Duration::ZERO);
        Fate::Consensus { receipt, alone }
    }

    async fn send(&self, body: &Body, stamp: Stamp, node: EntityId) -> Sent {
        let Some(method) = body.data.as_ref().and_then(kinds::grpc_method) else {
            return Sent::Refused(Error::msg("no service takes this kind of transaction"));
        };
        let request = match self.sign(body, stamp, node).await {
            Ok(request) => request,
            Err(error) => return Sent::Refused(error),
        };
        let reply = match timeout(
            REPLY_TIMEOUT,
            self.network.nodes().transport.call(node, method, request),
        )
        .await
        {
            Ok(Ok(reply)) => reply,
            Ok(Err(SendError::NotSent(cause))) => return Sent::TurnedAway(unreachable(&cause)),
            Ok(Err(SendError::Unanswered(_))) | Err(_) => return Sent::Unanswered,
        };
        let code = pb::TransactionResponse::decode(&*reply)
            .ok()
            .and_then(|it| status_name(it.node_transaction_precheck_code));
        match code {
            Some("OK") => Sent::Accepted,
            Some("DUPLICATE_TRANSACTION") => Sent::Duplicate,
            Some(
                code @ ("BUSY"
                | "PLATFORM_NOT_ACTIVE"
                | "PLATFORM_TRANSACTION_NOT_CREATED"
                | "INVALID_NODE_ACCOUNT"),
            ) => Sent::TurnedAway(refusal(code)),
            None | Some("UNKNOWN" | "SUCCESS" | "FAIL_INVALID") => Sent::Unanswered,
            Some(code) => Sent::Refused(refusal(code)),
        }
    }

    async fn sign(&self, body: &Body, stamp: Stamp, node: EntityId) -> Result<Vec<u8>> {
        let bytes = stamp.apply(body, node);
        if !stamp.is_all_that_differs(&bytes, body) {
            return Err(unsigned(
                "the transaction differs from the one that was judged",
            ));
        }
        let signature = self.signature(stamp.id.payer, &bytes).await?;
        Ok(envelope::signed(
            bytes,
            self.signer_of(stamp.id.payer)?.public_key(),
            signature,
        ))
    }

    pub(super) async fn signature(&self, payer: EntityId, body: &[u8]) -> Result<Vec<u8>> {
        let signature = contained(
            "the signer",
            SIGNER_TIMEOUT,
            self.signer_of(payer)?.sign(body),
        )
        .await;
        signature.map_err(|error| unsigned(error.message()))
    }

    fn signer_of(&self, payer: EntityId) -> Result<&dyn Signer> {
        let operator = self
            .operator
            .as_ref()
            .filter(|(operator, _)| *operator == payer);
        operator
            .map(|(_, signer)| &**signer)
            .ok_or_else(|| unsigned("there is no key for the payer"))
    }
}

fn unsigned(problem: &str) -> Error {
    Error::new(
        codes::SIGNER_FAILED,
        format!("nothing was signed: {problem}"),
    )
}

fn refusal(code: &'static str) -> Error {
    Error::new(
        code,
        format!("the network refused the transaction with {code}"),
    )
}

fn unreachable(cause: &str) -> Error {
    Error::new(
        codes::NETWORK_UNREACHABLE,
        format!("no node could be reached ({cause})"),
    )
}

async fn poll(network: &Network, node: EntityId, id: TransactionId) -> Polled {
    let query = pb::TransactionGetReceiptQuery {
        header: Some(pb::QueryHeader::default()),
        transaction_id: Some(id.into()),
        include_duplicates: true,
        include_child_receipts: false,
    };
    let query = pb::Query {
        query: Some(pb::query::Query::TransactionGetReceipt(query)),
    };
    let reply = timeout(
        REPLY_TIMEOUT,
        network
            .nodes()
            .transport
            .call(node, GET_RECEIPT, query.encode_to_vec()),
    )
    .await;
    let response = reply
        .ok()
        .and_then(Result::ok)
        .and_then(|reply| pb::Response::decode(&*reply).ok()?.response);
    let Some(pb::response::Response::TransactionGetReceipt(response)) = response else {
        return Polled::NoReply;
    };
    match status_name(
        response
            .header
            .map_or(0, |header| header.node_transaction_precheck_code),
    ) {
        Some("OK") => {}
        Some("UNKNOWN") => return Polled::ToCome,
        Some("BUSY" | "PLATFORM_NOT_ACTIVE") | None => return Polled::NoReply,
        Some(_) => return Polled::NotFound,
    }
    let receipts = response
        .receipt
        .into_iter()
        .chain(response.duplicate_transaction_receipts);
    let receipts: Vec<_> = receipts
        .map(|receipt| Receipt::from_wire(id, receipt))
        .collect();
    let is_to_come = receipts.iter().any(|receipt| receipt.status == "UNKNOWN");
    match receipts.into_iter().find(Receipt::is_final) {
        Some(receipt) => Polled::Final(Box::new(receipt)),
        None if is_to_come => Polled::ToCome,
        None => Polled::NotFound,
    }
}

/// The first of a few nodes that answers a request for a receipt.
pub(crate) async fn ping(network: &Network) -> Result<EntityId> {
    let id = TransactionId {
        payer: EntityId::from_num(2),
        valid_start: network.clock().now(),
    };
    for node in network.nodes().in_order().take(3) {
        if !matches!(poll(network, node, id).await, Polled::NoReply) {
            return Ok(node);
        }
    }
    Err(unreachable("none answered a request for a receipt"))
}
