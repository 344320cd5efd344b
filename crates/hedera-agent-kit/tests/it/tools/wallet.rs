//! What a user's wallet does with returned bytes.

use hedera_agent_kit::proto as pb;
use hedera_agent_kit::sandbox::Sandbox;
use hedera_agent_kit::{PrivateKey, Signer};
use pb::transaction_body::Data;
use prost::Message;

#[derive(Message)]
struct TransactionList {
    #[prost(message, repeated, tag = "1")]
    transactions: Vec<pb::Transaction>,
}

/// Each transaction's body, once however many nodes it is offered for. None may be signed.
pub(crate) fn bodies(bytes: &[u8]) -> Vec<pb::TransactionBody> {
    let read = |transaction: pb::Transaction| {
        let signed = pb::SignedTransaction::decode(&*transaction.signed_transaction_bytes).unwrap();
        assert_eq!(signed.sig_map.unwrap_or_default().sig_pair, []);
        pb::TransactionBody::decode(&*signed.body_bytes).unwrap()
    };
    let mut bodies: Vec<_> = TransactionList::decode(bytes)
        .unwrap()
        .transactions
        .into_iter()
        .map(read)
        .collect();
    bodies.dedup_by_key(|body| body.transaction_id.clone());
    bodies
}

/// Signs and sends `body` with an ECDSA key. A refusal at precheck comes back as a receipt too.
pub(crate) async fn execute(
    body: &pb::TransactionBody,
    key: &PrivateKey,
    sandbox: &Sandbox,
) -> pb::TransactionReceipt {
    let Some(pb::account_id::Account::AccountNum(node)) =
        body.node_account_id.clone().unwrap().account
    else {
        panic!("the body names no node")
    };
    let call = |path: &str, request: Vec<u8>| {
        sandbox
            .call(node.unsigned_abs(), &format!("/proto.{path}"), &request)
            .unwrap()
    };

    let body_bytes = body.encode_to_vec();
    let signature =
        pb::signature_pair::Signature::EcdsaSecp256k1(key.sign(&body_bytes).await.unwrap());
    let pair = pb::SignaturePair {
        pub_key_prefix: key.public_key().as_bytes().to_vec(),
        signature: Some(signature),
    };
    let sig_map = Some(pb::SignatureMap {
        sig_pair: vec![pair],
    });
    let signed = pb::SignedTransaction {
        body_bytes,
        sig_map,
        ..Default::default()
    };
    let transaction = pb::Transaction {
        signed_transaction_bytes: signed.encode_to_vec(),
        ..Default::default()
    };
    let reply = call(
        method(body.data.as_ref().unwrap()),
        transaction.encode_to_vec(),
    );
    let status = pb::TransactionResponse::decode(&*reply)
        .unwrap()
        .node_transaction_precheck_code;
    if status != 0 {
        return pb::TransactionReceipt {
            status,
            ..Default::default()
        };
    }

    let query = pb::TransactionGetReceiptQuery {
        header: Some(Default::default()),
        transaction_id: body.transaction_id.clone(),
        ..Default::default()
    };
    let query = pb::Query {
        query: Some(pb::query::Query::TransactionGetReceipt(query)),
    };
    let reply = call(
        "CryptoService/getTransactionReceipts",
        query.encode_to_vec(),
    );
    match pb::Response::decode(&*reply).unwrap().response {
        Some(pb::response::Response::TransactionGetReceipt(reply)) => reply.receipt.unwrap(),
        other => panic!("{other:?}"),
    }
}

fn method(data: &Data) -> &'static str {
    match data {
        Data::CryptoTransfer(_) => "CryptoService/cryptoTransfer",
        Data::CryptoCreateAccount(_) => "CryptoService/createAccount",
        Data::CryptoUpdateAccount(_) => "CryptoService/updateAccount",
        Data::CryptoDelete(_) => "CryptoService/cryptoDelete",
        Data::CryptoApproveAllowance(_) => "CryptoService/approveAllowances",
        Data::CryptoDeleteAllowance(_) => "CryptoService/deleteAllowances",
        Data::TokenCreation(_) => "TokenService/createToken",
        Data::TokenUpdate(_) => "TokenService/updateToken",
        Data::TokenDeletion(_) => "TokenService/deleteToken",
        Data::TokenMint(_) => "TokenService/mintToken",
        Data::TokenBurn(_) => "TokenService/burnToken",
        Data::TokenWipe(_) => "TokenService/wipeTokenAccount",
        Data::TokenFreeze(_) => "TokenService/freezeTokenAccount",
        Data::TokenUnfreeze(_) => "TokenService/unfreezeTokenAccount",
        Data::TokenGrantKyc(_) => "TokenService/grantKycToTokenAccount",
        Data::TokenRevokeKyc(_) => "TokenService/revokeKycFromTokenAccount",
        Data::TokenAssociate(_) => "TokenService/associateTokens",
        Data::TokenDissociate(_) => "TokenService/dissociateTokens",
        Data::TokenFeeScheduleUpdate(_) => "TokenService/updateTokenFeeSchedule",
        Data::TokenPause(_) => "TokenService/pauseToken",
        Data::TokenUnpause(_) => "TokenService/unpauseToken",
        Data::TokenReject(_) => "TokenService/rejectToken",
        Data::TokenAirdrop(_) => "TokenService/airdropTokens",
        Data::TokenCancelAirdrop(_) => "TokenService/cancelAirdrop",
        Data::TokenClaimAirdrop(_) => "TokenService/claimAirdrop",
        Data::ConsensusCreateTopic(_) => "ConsensusService/createTopic",
        Data::ConsensusUpdateTopic(_) => "ConsensusService/updateTopic",
        Data::ConsensusDeleteTopic(_) => "ConsensusService/deleteTopic",
        Data::ConsensusSubmitMessage(_) => "ConsensusService/submitMessage",
        Data::ScheduleCreate(_) => "ScheduleService/createSchedule",
        Data::ScheduleSign(_) => "ScheduleService/signSchedule",
        Data::ScheduleDelete(_) => "ScheduleService/deleteSchedule",
        Data::ContractCall(_) => "SmartContractService/contractCallMethod",
        other => panic!("no tool under test builds {other:?}"),
    }
}
