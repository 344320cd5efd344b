//! Transactions and reads that go straight to the sandbox, past the kit and its policies.

use alloy_primitives::Address;
use alloy_sol_types::SolCall;
use futures_util::FutureExt;
use hedera_agent_kit::jiff::Timestamp;
use hedera_agent_kit::proto::{self as pb, ResponseCodeEnum, transaction_body::Data};
use hedera_agent_kit::sandbox::{self, Sandbox};
use hedera_agent_kit::{EntityId, Signer};
use prost::Message;
use serde_json::{Value, json};

use crate::support::{HBAR, mirror};

const NODE: EntityId = EntityId::from_num(3);
pub(crate) const MAX_GAS: i64 = 15_000_000;

/// An account, contract or token, as Hedera and as the EVM know it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Entity {
    pub(crate) id: EntityId,
    pub(crate) address: Address,
}

impl Entity {
    /// A token, or a contract that a transaction created.
    pub(crate) fn numbered(num: i64) -> Self {
        Self {
            id: EntityId::from_num(num.try_into().unwrap()),
            address: Address::left_padding_from(&num.to_be_bytes()),
        }
    }

    /// The account or contract with this id or address.
    pub(crate) fn find(sandbox: &Sandbox, name: impl std::fmt::Display) -> Self {
        let found = mirror(sandbox, &format!("accounts/{name}?transactions=false"));
        Self {
            id: found["account"].as_str().unwrap().parse().unwrap(),
            address: found["evm_address"].as_str().unwrap().parse().unwrap(),
        }
    }
}

/// A transaction that reached consensus.
#[derive(Debug)]
pub(crate) struct Sent {
    pub(crate) receipt: pb::TransactionReceipt,
    /// In the mirror node's spelling.
    pub(crate) id: String,
}

impl Sent {
    pub(crate) fn is_success(&self) -> bool {
        self.receipt.status() == ResponseCodeEnum::Success
    }

    /// Its receipt. It must have succeeded.
    #[track_caller]
    pub(crate) fn ok(self, sandbox: &Sandbox) -> pb::TransactionReceipt {
        if !self.is_success() {
            let result = format!("/api/v1/contracts/results/{}", self.id);
            let result = sandbox.rest("GET", &result, &[]).body;
            let status = self.receipt.status();
            panic!("{status:?}: {}", String::from_utf8_lossy(&result));
        }
        self.receipt
    }
}

/// Signed and paid for by a genesis account.
#[track_caller]
pub(crate) fn send(sandbox: &Sandbox, payer: EntityId, data: Data) -> Sent {
    let now = Timestamp::try_from(sandbox.now().unwrap()).unwrap();
    let (seconds, nanos) = (now.as_second(), now.subsec_nanosecond());
    let transaction_id = Some(pb::TransactionId {
        account_id: Some(payer.into()),
        transaction_valid_start: Some(pb::Timestamp { seconds, nanos }),
        ..Default::default()
    });
    let body = pb::TransactionBody {
        transaction_id: transaction_id.clone(),
        node_account_id: Some(NODE.into()),
        transaction_fee: 1_000 * HBAR.unsigned_abs(),
        transaction_valid_duration: Some(pb::Duration { seconds: 120 }),
        data: Some(data),
        ..Default::default()
    };
    let transaction = pb::Transaction {
        signed_transaction_bytes: sign(sandbox, payer, &body),
        ..Default::default()
    };
    // The body decides what a transaction does, whatever the method.
    let reply: pb::TransactionResponse = ask(sandbox, "cryptoTransfer", &transaction);
    assert_eq!(reply.node_transaction_precheck_code(), ResponseCodeEnum::Ok);

    let query = pb::query::Query::TransactionGetReceipt(pb::TransactionGetReceiptQuery {
        transaction_id,
        ..Default::default()
    });
    let query = pb::Query { query: Some(query) };
    let reply: pb::Response = ask(sandbox, "getTransactionReceipts", &query);
    let Some(pb::response::Response::TransactionGetReceipt(reply)) = reply.response else {
        panic!("not a receipt")
    };
    Sent {
        receipt: reply.receipt.unwrap(),
        id: format!("{payer}-{seconds}-{nanos:09}"),
    }
}

fn sign(sandbox: &Sandbox, signer: EntityId, body: &pb::TransactionBody) -> Vec<u8> {
    use pb::signature_pair::Signature::{EcdsaSecp256k1, Ed25519};
    let key = sandbox::key_of(sandbox, signer).unwrap();
    let (public, body_bytes) = (key.public_key(), body.encode_to_vec());
    let signature = key.sign(&body_bytes).now_or_never().unwrap().unwrap();
    let pair = pb::SignaturePair {
        pub_key_prefix: public.as_bytes().to_vec(),
        signature: Some(match public.is_ecdsa() {
            true => EcdsaSecp256k1(signature),
            false => Ed25519(signature),
        }),
    };
    let signed = pb::SignedTransaction {
        body_bytes,
        sig_map: Some(pb::SignatureMap {
            sig_pair: vec![pair],
        }),
        ..Default::default()
    };
    signed.encode_to_vec()
}

fn ask<R: Message + Default>(sandbox: &Sandbox, method: &str, request: &impl Message) -> R {
    let path = format!("/proto.CryptoService/{method}");
    let reply = sandbox.call(NODE.num(), &path, &request.encode_to_vec());
    R::decode(&*reply.unwrap()).unwrap()
}

#[track_caller]
pub(crate) fn call(
    sandbox: &Sandbox,
    from: Entity,
    to: Entity,
    data: Vec<u8>,
    tinybars: u128,
) -> Sent {
    let call = pb::ContractCallTransactionBody {
        contract_id: Some(to.id.into()),
        gas: MAX_GAS,
        amount: tinybars.try_into().unwrap(),
        function_parameters: data,
    };
    send(sandbox, from.id, Data::ContractCall(call))
}

/// What a function returns on the mirror node, or `None` if it reverts.
#[track_caller]
pub(crate) fn read<F: SolCall>(sandbox: &Sandbox, to: Entity, function: &F) -> Option<F::Return> {
    let data = alloy_primitives::hex::encode_prefixed(function.abi_encode());
    let request = json!({ "to": to.address.to_string(), "data": data }).to_string();
    let reply = sandbox.rest("POST", "/api/v1/contracts/call", request.as_bytes());
    let body: Value = serde_json::from_slice(&reply.body).unwrap();
    if body["_status"]["messages"][0]["message"] == "CONTRACT_REVERT_EXECUTED" {
        return None;
    }
    assert_eq!(reply.status, 200, "{body}");
    let output = alloy_primitives::hex::decode(body["result"].as_str().unwrap()).unwrap();
    Some(F::abi_decode_returns(&output).unwrap())
}
