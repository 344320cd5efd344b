//! Asking a node for a transaction's receipt, which is free.

use jiff::Timestamp;
use prost::Message;

use super::nodes::Nodes;
use super::transport::SendError;
use crate::wire::convert::Numbered;
use crate::wire::{Child, RefusedStep, pb, status_name};
use crate::{EntityId, Error, Receipt, Result, TransactionId, codes};

/// How many nodes may fail before the network is said to be out of reach.
const MAX_PINGS: usize = 6;
const GET_RECEIPT: &str = "/proto.CryptoService/getTransactionReceipts";

pub(crate) enum Polled {
    Final(Box<Receipt>),
    ToCome,
    NotFound,
    NoReply,
}

pub(crate) fn unreachable(cause: &str) -> Error {
    Error::new(
        codes::NETWORK_UNREACHABLE,
        format!("no node could be reached ({cause})"),
    )
}

fn question(id: TransactionId) -> Vec<u8> {
    let query = pb::TransactionGetReceiptQuery {
        header: Some(pb::QueryHeader::default()),
        transaction_id: Some(id.into()),
        include_duplicates: true,
        include_child_receipts: true,
    };
    let query = pb::Query {
        query: Some(pb::query::Query::TransactionGetReceipt(query)),
    };
    query.encode_to_vec()
}

pub(crate) async fn poll(nodes: &Nodes, node: EntityId, id: TransactionId) -> Polled {
    let reply = nodes.call(node, GET_RECEIPT, question(id)).await;
    let response = reply
        .ok()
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
        Some(mut receipt) => {
            let children = response.child_transaction_receipts.iter();
            receipt.refused_step = RefusedStep::among(children.map(|it| Child {
                status: status_name(it.status).unwrap_or("UNKNOWN"),
                is_about_payer: it.account_id.entity() == Some(id.payer),
            }));
            Polled::Final(Box::new(receipt))
        }
        None if is_to_come => Polled::ToCome,
        None => Polled::NotFound,
    }
}

/// The first of a few nodes that answers a request for a receipt.
pub(super) async fn ping(nodes: &Nodes, now: Timestamp) -> Result<EntityId> {
    let id = TransactionId {
        payer: EntityId::from_num(2),
        valid_start: now,
    };
    let mut cause = "the mirror node lists no node that can be used".to_owned();
    for node in nodes.in_order().into_iter().take(MAX_PINGS) {
        match nodes.call(node, GET_RECEIPT, question(id)).await {
            Ok(reply) if pb::Response::decode(&*reply).is_ok() => return Ok(node),
            Ok(_) => cause = format!("the reply from node {node} is not that of a Hedera node"),
            Err(SendError::NotSent(why) | SendError::Unanswered(why)) => cause = why,
        }
    }
    Err(unreachable(&cause))
}
