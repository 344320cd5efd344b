//! The transaction that a buyer hands over: one signed copy for each node that may take it.

use base64::prelude::{BASE64_STANDARD, Engine};
use hak_proto::sdk::TransactionList;
use prost::Message;

use super::fee_payer;
use super::rejection::{Checked, Rejection};
use crate::handling::{Envelope, Signatures};
use crate::ledger::ids::{EntityId, Num};
use crate::ledger::time::Nanos;
use crate::ledger::transaction::family;
use crate::ledger::{Status, X402_FEE_PAYER};
use crate::mirror::render;
use crate::services::consensus::Submission;
use crate::store::State;
use crate::{node, pb};

/// Well over the nodes of any Hedera network.
const MAX_COPIES: usize = 100;

pub(super) struct Payment {
    pub transfer: pb::CryptoTransferTransactionBody,
    pub copies: Vec<NodeCopy>,
    valid_start: Nanos,
}

pub(super) struct NodeCopy {
    pub node: Option<Num>,
    /// As the buyer sent them, so that the fee payer's signature never stands in for a buyer's.
    pub signatures: Signatures,
    /// A `Transaction` that the fee payer has signed too.
    pub countersigned: Vec<u8>,
}

impl Payment {
    /// Reads the base64 of a `TransactionList` or, as SDKs also do, of one `Transaction`.
    pub(super) fn read(base64: &str) -> Checked<Self> {
        let bytes = BASE64_STANDARD
            .decode(base64)
            .map_err(|_| undecodable("`payload.transaction` is not base64"))?;
        let list = TransactionList::decode(&*bytes)
            .map_err(|_| undecodable("`payload.transaction` is not a TransactionList"))?
            .transaction_list;
        if list.len() > MAX_COPIES {
            return Err(undecodable(format!(
                "the list has over {MAX_COPIES} transactions"
            )));
        }
        let mut transactions = list.into_iter().map(as_sent);
        let (first, copy) = NodeCopy::read(&transactions.next().unwrap_or(bytes))?;
        let mut copies = vec![copy];
        for transaction in transactions {
            let (body, copy) = NodeCopy::read(&transaction)?;
            if body != first {
                return Err(Rejection::payload(
                    "transaction_invalid_shape",
                    "the list's transactions differ in more than their node",
                ));
            }
            copies.push(copy);
        }
        let id = first.transaction_id.as_ref();
        let Some((valid_start, X402_FEE_PAYER)) = id.and_then(family) else {
            return Err(Rejection::payload(
                "fee_payer_mismatch",
                format!("the transaction's id must be 0.0.{X402_FEE_PAYER}'s, with a valid start"),
            ));
        };
        let Some(pb::transaction_body::Data::CryptoTransfer(transfer)) = first.data else {
            return Err(Rejection::payload(
                "contains_non_transfer_ops",
                "the transaction must be a plain transfer",
            ));
        };
        Ok(Self {
            transfer,
            copies,
            valid_start,
        })
    }

    /// As `0.0.N@seconds.nanos`.
    pub(super) fn transaction_id(&self) -> String {
        format!("0.0.{X402_FEE_PAYER}@{}", render::time(self.valid_start))
    }

    pub(super) fn family(&self) -> (Nanos, Num) {
        (self.valid_start, X402_FEE_PAYER)
    }

    /// The copies for the nodes that the network has, each with its node.
    pub(super) fn routes(&self, state: &State) -> Vec<(Num, &[u8])> {
        let settings = state.settings();
        self.copies
            .iter()
            .filter_map(|copy| Some((copy.node?, &copy.countersigned[..])))
            .filter(|(node, _)| settings.has_node(*node))
            .collect()
    }
}

impl NodeCopy {
    /// Also returns the body, without its node.
    fn read(transaction: &[u8]) -> Checked<(pb::TransactionBody, Self)> {
        let refused =
            |status: Status| undecodable(format!("a node would answer {}", status.as_str_name()));
        let Submission {
            mut body,
            signatures,
            ..
        } = node::parse(transaction).map_err(refused)?;
        let copy = Self {
            node: body.node_account_id.take().num(),
            signatures,
            countersigned: fee_payer::countersign(Envelope::open(transaction).map_err(refused)?),
        };
        Ok((body, copy))
    }
}

/// The Rust SDK saves a transaction in both the current and the older envelope. A node refuses
/// that, so SDKs send only the current one.
fn as_sent(saved: pb::Transaction) -> Vec<u8> {
    if saved.signed_transaction_bytes.is_empty() {
        return saved.encode_to_vec();
    }
    pb::Transaction {
        signed_transaction_bytes: saved.signed_transaction_bytes,
        ..Default::default()
    }
    .encode_to_vec()
}

fn undecodable(message: impl Into<String>) -> Rejection {
    Rejection::payload("transaction_could_not_be_decoded", message)
}
