//! The result of return-bytes mode.

use base64::prelude::*;
use serde_json::Value;

use super::parser::BYTES_MESSAGE;
use super::{Output, Status, ToolResult};
use crate::wire::envelope::{self, Stamp};
use crate::wire::{Body, kinds};
use crate::{EntityId, Network};

/// A stamped body that leaves unsigned.
pub(crate) struct Unsigned<'a> {
    pub(crate) body: &'a Body,
    pub(crate) stamp: Stamp,
    /// The list that a strategy has made of it.
    pub(crate) assembled: Option<Vec<u8>>,
}

impl ToolResult {
    /// The SDKs read a list with several ids only as the chunks of one message, so a call with
    /// several transactions also lists each on its own.
    pub(crate) fn unsigned(transactions: &[Unsigned<'_>], network: &Network) -> Self {
        let nodes = network.nodes_for_wallets();
        let (output, bytes) = describe(transactions, &nodes);
        let mut output = output.with("network", network.name());
        if transactions.len() > 1 {
            let each = transactions
                .chunks(1)
                .map(|one| Value::from(describe(one, &nodes).0.raw));
            output = output.with("transactions", each.collect::<Value>());
        }
        Self {
            bytes: Some(bytes),
            ..Self::new(Status::Success, output)
        }
    }
}

fn describe(transactions: &[Unsigned<'_>], nodes: &[EntityId]) -> (Output, Vec<u8>) {
    let list = |it: &Unsigned<'_>| {
        let bodies = nodes.iter().map(|node| it.stamp.apply(it.body, *node));
        (it.assembled.clone()).unwrap_or_else(|| envelope::unsigned_list(bodies))
    };
    // Protobuf lists that are written one after another read as one.
    let bytes = transactions.iter().map(list).collect::<Vec<_>>().concat();
    let mut output = Output::new(BYTES_MESSAGE);
    if let Some(Unsigned { body, stamp, .. }) = transactions.first() {
        output = output
            .with("transactionId", stamp.id)
            .with("payerAccountId", stamp.id.payer)
            .with(
                "type",
                body.data.as_ref().map_or("Transaction", kinds::name),
            )
            .with(
                "expiresAt",
                format!("{:.3}", envelope::expiry(stamp.id, body)),
            )
            .with("memo", body.memo.as_str());
    }
    (
        output.with("bytesBase64", BASE64_STANDARD.encode(&bytes)),
        bytes,
    )
}
