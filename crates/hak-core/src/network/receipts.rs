//! Asking a node for a transaction's receipt, which is free.

use std::time::Duration;

use prost::Message;
use tokio::time::timeout;

use super::Network;
use crate::wire::{pb, status_name};
use crate::{EntityId, Error, Receipt, Result, TransactionId, codes};

pub(crate) const REPLY_TIMEOUT: Duration = Duration::from_secs(5);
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

pub(crate) async fn poll(network: &Network, node: EntityId, id: TransactionId) -> Polled {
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
pub(super) async fn ping(network: &Network) -> Result<EntityId> {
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
