//! The x402 facilitator, judged by the ledger's balances.

mod refusals;
mod settlement;

use base64::prelude::{BASE64_STANDARD, Engine};
use hak_proto::sdk::TransactionList;
use prost::Message;
use serde_json::{Value, json};

use crate::network::*;

const FEE_PAYER: i64 = 402;
const PRICE: i64 = 1000;
/// The asset's number for HBAR.
const COIN: i64 = 0;

fn offer(asset: i64, pay_to: i64) -> Value {
    json!({
        "scheme": "exact",
        "network": "hedera:devnet",
        "amount": PRICE.to_string(),
        "asset": format!("0.0.{asset}"),
        "payTo": format!("0.0.{pay_to}"),
        "maxTimeoutSeconds": 300,
        "extra": { "feePayer": "0.0.402" },
    })
}

fn copy(body: &pb::TransactionBody, node: i64, signers: &[i64]) -> pb::Transaction {
    let bytes = pb::TransactionBody {
        node_account_id: account(node),
        ..body.clone()
    }
    .encode_to_vec();
    let pairs = signers.iter().map(|it| Secret(*it).sign(&bytes)).collect();
    envelope(bytes, pairs)
}

fn request_with(offer: &Value, transaction: &[u8]) -> Value {
    let payload = json!({ "transaction": BASE64_STANDARD.encode(transaction) });
    json!({
        "x402Version": 2,
        "paymentPayload": { "x402Version": 2, "accepted": offer, "payload": payload },
        "paymentRequirements": offer,
    })
}

fn request_of(offer: &Value, copies: impl Into<Vec<pb::Transaction>>) -> Value {
    let transaction_list = copies.into();
    request_with(offer, &TransactionList { transaction_list }.encode_to_vec())
}

/// With a copy for each of two nodes.
fn request(offer: &Value, body: &pb::TransactionBody, signers: &[i64]) -> Value {
    request_of(offer, [3, 4].map(|node| copy(body, node, signers)))
}

impl Network {
    fn x402(&self, route: &str, request: &Value) -> Value {
        let (status, reply) = self.rest("POST", &format!("/x402/{route}"), &request.to_string());
        assert_eq!(status, 200, "{reply}");
        reply
    }

    /// Alice's payment to Bob, in HBAR.
    fn purchase(&self) -> Value {
        let body = self.body(FEE_PAYER, pay(ALICE, BOB, PRICE));
        request(&offer(COIN, BOB), &body, &[ALICE])
    }

    fn parties(&self) -> [i64; 3] {
        [ALICE, BOB, FEE_PAYER].map(|num| self.balance(num))
    }

    #[track_caller]
    fn settles(&self, request: &Value) -> Value {
        let reply = self.x402("settle", request);
        assert_eq!(reply["success"], true, "{reply}");
        reply
    }

    /// Both routes refuse with `why` in their reason or message, and no HBAR moves.
    #[track_caller]
    fn refuses(&self, request: &Value, why: &str) {
        let before = self.parties();
        let (verified, settled) = (self.x402("verify", request), self.x402("settle", request));
        assert_eq!(verified["isValid"], false, "{why}");
        assert!(verified.to_string().contains(why), "{why}: {verified}");
        assert_eq!(settled["success"], false);
        assert_eq!(settled["errorReason"], verified["invalidReason"]);
        assert_eq!(settled["transaction"], "");
        assert_eq!(self.parties(), before);
    }
}
