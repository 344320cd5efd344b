//! A small client that can also send what no SDK would.

use std::sync::atomic::{AtomicI64, Ordering};
use std::time::UNIX_EPOCH;

use ed25519_dalek::Signer;
pub(crate) use hak_proto::services as pb;
use hak_sandbox::{CallError, Sandbox};
pub(crate) use pb::{ResponseCodeEnum as Status, transaction_body::Data};
use prost::Message;
use serde_json::Value;
use sha2::{Digest, Sha256};
use sha3::Keccak256;

pub(crate) const HBAR: i64 = 100_000_000;
pub(crate) const OPERATOR: i64 = 1002;
pub(crate) const ALICE: i64 = 1003;
pub(crate) const BOB: i64 = 1004;
pub(crate) const CAROL: i64 = 1014;
pub(crate) const NOBODY: i64 = 999_999;
/// As on Hedera, any transaction may be sent to any transaction method.
pub(crate) const TRANSACTION: &str = "/proto.CryptoService/cryptoTransfer";
pub(crate) const QUERY: &str = "/proto.CryptoService/getAccountInfo";

/// The key that the sandbox gives to account `0.0.N` at genesis. Tests give new accounts theirs
/// by the same rule, so a signer is named by a number.
#[derive(Clone, Copy)]
pub(crate) struct Secret(pub i64);

impl Secret {
    fn bytes(self) -> [u8; 32] {
        Sha256::digest(format!("hak sandbox account {}", self.0)).into()
    }

    fn ecdsa(self) -> Option<secp256k1::SecretKey> {
        let is_ed25519 = self.0 == 2 || (1014..=1023).contains(&self.0);
        (!is_ed25519).then(|| secp256k1::SecretKey::from_byte_array(self.bytes()).unwrap())
    }

    pub(crate) fn public(self) -> Vec<u8> {
        match self.ecdsa() {
            Some(secret) => secret.public_key(secp256k1::SECP256K1).serialize().to_vec(),
            None => ed25519_dalek::SigningKey::from_bytes(&self.bytes())
                .verifying_key()
                .to_bytes()
                .to_vec(),
        }
    }

    pub(crate) fn address(self) -> Vec<u8> {
        let point = self
            .ecdsa()
            .unwrap()
            .public_key(secp256k1::SECP256K1)
            .serialize_uncompressed();
        Keccak256::digest(&point[1..])[12..].to_vec()
    }

    pub(crate) fn sign(self, message: &[u8]) -> pb::SignaturePair {
        use pb::signature_pair::Signature::{EcdsaSecp256k1, Ed25519};
        let signature = match self.ecdsa() {
            Some(secret) => {
                let digest = secp256k1::Message::from_digest(Keccak256::digest(message).into());
                EcdsaSecp256k1(secret.sign_ecdsa(digest).serialize_compact().to_vec())
            }
            None => Ed25519(
                ed25519_dalek::SigningKey::from_bytes(&self.bytes())
                    .sign(message)
                    .to_vec(),
            ),
        };
        pb::SignaturePair {
            pub_key_prefix: self.public(),
            signature: Some(signature),
        }
    }
}

pub(crate) fn key(signer: i64) -> Option<pb::Key> {
    let secret = Secret(signer);
    let kind = if secret.ecdsa().is_some() {
        pb::key::Key::EcdsaSecp256k1
    } else {
        pb::key::Key::Ed25519
    };
    Some(pb::Key {
        key: Some(kind(secret.public())),
    })
}

pub(crate) fn account(num: i64) -> Option<pb::AccountId> {
    Some(pb::AccountId {
        account: Some(pb::account_id::Account::AccountNum(num)),
        ..Default::default()
    })
}

pub(crate) fn account_num(id: &Option<pb::AccountId>) -> i64 {
    let Some(pb::account_id::Account::AccountNum(num)) = id.clone().unwrap().account else {
        panic!("{id:?}")
    };
    num
}

pub(crate) fn amounts(entries: &[(i64, i64)]) -> Vec<pb::AccountAmount> {
    let entry = |&(num, amount)| pb::AccountAmount {
        account_id: account(num),
        amount,
        ..Default::default()
    };
    entries.iter().map(entry).collect()
}

pub(crate) fn hbar_transfer(
    account_amounts: Vec<pb::AccountAmount>,
) -> pb::CryptoTransferTransactionBody {
    pb::CryptoTransferTransactionBody {
        transfers: Some(pb::TransferList { account_amounts }),
        ..Default::default()
    }
}

pub(crate) fn pay(from: i64, to: i64, tinybars: i64) -> Data {
    Data::CryptoTransfer(hbar_transfer(amounts(&[(from, -tinybars), (to, tinybars)])))
}

pub(crate) fn envelope(body_bytes: Vec<u8>, sig_pair: Vec<pb::SignaturePair>) -> pb::Transaction {
    let signed = pb::SignedTransaction {
        body_bytes,
        sig_map: Some(pb::SignatureMap { sig_pair }),
        ..Default::default()
    };
    pb::Transaction {
        signed_transaction_bytes: signed.encode_to_vec(),
        ..Default::default()
    }
}

/// Signed by the payer and by `others`.
pub(crate) fn signed(body: &pb::TransactionBody, others: &[i64]) -> pb::Transaction {
    let payer = body
        .transaction_id
        .as_ref()
        .map(|id| account_num(&id.account_id));
    let signers: std::collections::BTreeSet<_> = others.iter().copied().chain(payer).collect();
    let bytes = body.encode_to_vec();
    let pairs = signers
        .into_iter()
        .map(|signer| Secret(signer).sign(&bytes))
        .collect();
    envelope(bytes, pairs)
}

/// How a transaction ended.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum End {
    Refused(Status),
    Receipt(Status),
}

pub(crate) const SUCCESS: End = End::Receipt(Status::Success);

pub(crate) struct Network {
    pub sandbox: Sandbox,
}

impl Network {
    pub(crate) fn new() -> Self {
        Self {
            sandbox: Sandbox::ephemeral(),
        }
    }

    /// The ledger's time, in seconds.
    pub(crate) fn now(&self) -> i64 {
        self.sandbox
            .now()
            .unwrap()
            .duration_since(UNIX_EPOCH)
            .unwrap()
            .as_secs()
            .cast_signed()
    }

    pub(crate) fn body(&self, payer: i64, data: Data) -> pb::TransactionBody {
        static SERIAL: AtomicI64 = AtomicI64::new(0);
        let start = pb::Timestamp {
            seconds: self.now() - 2,
            nanos: SERIAL.fetch_add(1, Ordering::Relaxed) as i32,
        };
        pb::TransactionBody {
            transaction_id: Some(pb::TransactionId {
                transaction_valid_start: Some(start),
                account_id: account(payer),
                ..Default::default()
            }),
            node_account_id: account(3),
            transaction_fee: 100 * HBAR as u64,
            transaction_valid_duration: Some(pb::Duration { seconds: 120 }),
            data: Some(data),
            ..Default::default()
        }
    }

    /// The precheck status.
    pub(crate) fn send_bytes(&self, node: u64, bytes: &[u8]) -> Result<Status, CallError> {
        let reply = self.sandbox.call(node, TRANSACTION, bytes)?;
        Ok(pb::TransactionResponse::decode(&*reply)
            .unwrap()
            .node_transaction_precheck_code())
    }

    pub(crate) fn send(&self, body: &pb::TransactionBody, others: &[i64]) -> End {
        match self
            .send_bytes(3, &signed(body, others).encode_to_vec())
            .unwrap()
        {
            Status::Ok => End::Receipt(self.receipt(&body.transaction_id).unwrap().status()),
            refusal => End::Refused(refusal),
        }
    }

    /// Paid by the operator.
    pub(crate) fn run(&self, data: Data, others: &[i64]) -> End {
        self.send(&self.body(OPERATOR, data), others)
    }

    /// The record of a transaction that the operator pays for and that must succeed.
    #[track_caller]
    pub(crate) fn ok(&self, data: Data, others: &[i64]) -> pb::TransactionRecord {
        let body = self.body(OPERATOR, data);
        assert_eq!(self.send(&body, others), SUCCESS);
        self.record(&body.transaction_id)
            .transaction_record
            .unwrap()
    }

    pub(crate) fn query(&self, query: pb::query::Query) -> pb::response::Response {
        let reply = self
            .sandbox
            .call(3, QUERY, &pb::Query { query: Some(query) }.encode_to_vec())
            .unwrap();
        pb::Response::decode(&*reply).unwrap().response.unwrap()
    }

    /// The treasury's queries are free, so they disturb no balance.
    pub(crate) fn free_header(&self) -> Option<pb::QueryHeader> {
        Some(pb::QueryHeader {
            payment: Some(signed(&self.body(2, pay(2, 3, 0)), &[])),
            response_type: 0,
        })
    }

    pub(crate) fn receipt(
        &self,
        id: &Option<pb::TransactionId>,
    ) -> Result<pb::TransactionReceipt, Status> {
        let query = pb::TransactionGetReceiptQuery {
            transaction_id: id.clone(),
            ..Default::default()
        };
        let pb::response::Response::TransactionGetReceipt(reply) =
            self.query(pb::query::Query::TransactionGetReceipt(query))
        else {
            panic!("not a receipt")
        };
        reply
            .receipt
            .ok_or(reply.header.unwrap().node_transaction_precheck_code())
    }

    pub(crate) fn record(
        &self,
        id: &Option<pb::TransactionId>,
    ) -> pb::TransactionGetRecordResponse {
        let query = pb::TransactionGetRecordQuery {
            header: self.free_header(),
            transaction_id: id.clone(),
            include_child_records: true,
            ..Default::default()
        };
        let pb::response::Response::TransactionGetRecord(reply) =
            self.query(pb::query::Query::TransactionGetRecord(query))
        else {
            panic!("not a record")
        };
        reply
    }

    pub(crate) fn balances(&self, num: i64) -> pb::CryptoGetAccountBalanceResponse {
        let source =
            pb::crypto_get_account_balance_query::BalanceSource::AccountId(account(num).unwrap());
        let query = pb::CryptoGetAccountBalanceQuery {
            header: None,
            balance_source: Some(source),
        };
        let pb::response::Response::CryptogetAccountBalance(reply) =
            self.query(pb::query::Query::CryptogetAccountBalance(query))
        else {
            panic!("not a balance")
        };
        reply
    }

    pub(crate) fn balance(&self, num: i64) -> i64 {
        self.balances(num).balance.cast_signed()
    }

    pub(crate) fn rest(&self, method: &str, path: &str, body: &str) -> (u16, Value) {
        let reply = self.sandbox.rest(method, path, body.as_bytes());
        (reply.status, serde_json::from_slice(&reply.body).unwrap())
    }

    /// A mirror route, under `/api/v1/`, that must answer 200.
    #[track_caller]
    pub(crate) fn get(&self, route: &str) -> Value {
        let (status, body) = self.rest("GET", &format!("/api/v1/{route}"), "");
        assert_eq!(status, 200, "{route}: {body}");
        body
    }
}
