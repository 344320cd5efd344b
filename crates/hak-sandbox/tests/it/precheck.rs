//! What a node refuses for free, and what it charges for.

use hak_sandbox::CallError;
use prost::Message;

use crate::network::*;
use crate::requests::*;

fn id(body: &mut pb::TransactionBody) -> &mut pb::TransactionId {
    body.transaction_id.as_mut().unwrap()
}

fn start(body: &mut pb::TransactionBody) -> &mut pb::Timestamp {
    id(body).transaction_valid_start.as_mut().unwrap()
}

#[test]
fn a_refusal_is_free_and_leaves_no_receipt() {
    type Edit = fn(&mut pb::TransactionBody);
    let cases: [(Edit, Status); 16] = [
        (
            |body| body.memo = "x".repeat(7000),
            Status::TransactionOversize,
        ),
        (
            |body| id(body).nonce = 1,
            Status::TransactionIdFieldNotAllowed,
        ),
        (
            |body| id(body).scheduled = true,
            Status::TransactionIdFieldNotAllowed,
        ),
        (|body| body.memo = "x".repeat(101), Status::MemoTooLong),
        (
            |body| body.memo = "a\0b".into(),
            Status::InvalidZeroByteInString,
        ),
        (
            |body| body.node_account_id = account(4),
            Status::InvalidNodeAccount,
        ),
        (
            |body| body.transaction_valid_duration = Some(pb::Duration { seconds: 181 }),
            Status::InvalidTransactionDuration,
        ),
        (
            |body| start(body).seconds -= 115,
            Status::TransactionExpired,
        ),
        (
            |body| start(body).seconds = i64::MIN,
            Status::TransactionExpired,
        ),
        (
            |body| start(body).seconds += 60,
            Status::InvalidTransactionStart,
        ),
        (|body| body.data = None, Status::InvalidTransactionBody),
        (
            |body| body.data = Some(Data::Freeze(Default::default())),
            Status::NotSupported,
        ),
        (
            |body| body.data = Some(transfer(&[(OPERATOR, -2), (ALICE, 1)], [])),
            Status::InvalidAccountAmounts,
        ),
        (
            |body| id(body).account_id = account(NOBODY),
            Status::PayerAccountNotFound,
        ),
        (|body| body.transaction_fee = 1, Status::InsufficientTxFee),
        (
            |body| body.data = Some(pay(OPERATOR, ALICE, i64::MAX)),
            Status::InsufficientPayerBalance,
        ),
    ];
    let network = Network::new();
    let before = network.balance(OPERATOR);
    for (edit, status) in cases {
        let mut body = network.body(OPERATOR, pay(OPERATOR, ALICE, 1));
        edit(&mut body);
        assert_eq!(network.send(&body, &[]), Refused(status));
        assert_eq!(
            network.receipt(&body.transaction_id),
            Err(Status::ReceiptNotFound)
        );
    }
    assert_eq!(network.balance(OPERATOR), before);
}

#[test]
fn only_the_payers_signature_is_checked_for_free() {
    let network = Network::new();
    let bytes = network
        .body(OPERATOR, pay(OPERATOR, ALICE, 1))
        .encode_to_vec();
    let send = |pairs| {
        network
            .send_bytes(3, &envelope(bytes.clone(), pairs).encode_to_vec())
            .unwrap()
    };
    let own = Secret(OPERATOR).sign(&bytes);
    assert_eq!(send(vec![]), Status::InvalidSignature);
    assert_eq!(
        send(vec![Secret(ALICE).sign(&bytes)]),
        Status::InvalidSignature
    );
    assert_eq!(
        send(vec![Secret(OPERATOR).sign(b"another body")]),
        Status::InvalidSignature
    );
    assert_eq!(
        send(vec![own.clone(), own.clone()]),
        Status::KeyPrefixMismatch
    );
    assert_eq!(
        send(vec![pb::SignaturePair {
            pub_key_prefix: Vec::new(),
            ..own.clone()
        }]),
        Status::Ok
    );
    assert_eq!(send(vec![own]), Status::DuplicateTransaction);

    let before = [OPERATOR, ALICE].map(|num| network.balance(num));
    assert_eq!(
        network.run(pay(ALICE, OPERATOR, HBAR), &[]),
        Receipt(Status::InvalidSignature)
    );
    assert_eq!(
        [OPERATOR, ALICE].map(|num| network.balance(num)),
        [before[0] - 83_333, before[1]]
    );
}

#[test]
fn a_maximum_fee_that_covers_only_the_node_fails_in_the_receipt() {
    let network = Network::new();
    let mut body = network.body(OPERATOR, Data::TokenCreation(fungible()));
    body.transaction_fee = HBAR as u64;
    assert_eq!(
        network.send(&body, &[ROLES]),
        Receipt(Status::InsufficientTxFee)
    );
}

#[test]
fn bytes_that_are_no_request_get_a_status() {
    let network = Network::new();
    assert_eq!(
        network.send_bytes(3, &[0xff; 40]),
        Ok(Status::InvalidTransaction)
    );
    assert_eq!(
        network.send_bytes(3, &[]),
        Ok(Status::InvalidTransactionBody)
    );
    assert_eq!(
        network.send_bytes(3, &envelope(vec![0xff; 9], vec![]).encode_to_vec()),
        Ok(Status::InvalidTransactionBody)
    );
    assert_eq!(network.send_bytes(7, &[]), Err(CallError::NodeDown));
    assert_eq!(
        network.sandbox.call(3, QUERY, &[0xff]),
        Err(CallError::Malformed)
    );
    assert_eq!(
        network.sandbox.call(3, "/proto.CryptoService/mint", &[]),
        Err(CallError::Unimplemented)
    );
}

#[test]
fn a_query_names_its_cost_and_takes_its_payment() {
    let network = Network::new();
    let ask = |target, response_type: pb::ResponseType, payment: Option<Data>| {
        let payment = payment.map(|data| signed(&network.body(OPERATOR, data), &[]));
        let header = Some(pb::QueryHeader {
            payment,
            response_type: response_type.into(),
        });
        let query = pb::query::Query::CryptoGetInfo(pb::CryptoGetInfoQuery {
            header,
            account_id: account(target),
        });
        let pb::response::Response::CryptoGetInfo(reply) = network.query(query) else {
            panic!("not an account")
        };
        let header = reply.header.unwrap();
        (
            header.node_transaction_precheck_code(),
            header.cost.cast_signed(),
        )
    };
    use pb::ResponseType::{AnswerOnly, AnswerStateProof, CostAnswer};
    let (status, cost) = ask(ALICE, CostAnswer, None);
    assert_eq!((status, cost), (Status::Ok, 83_333));
    assert_eq!(ask(NOBODY, CostAnswer, None).0, Status::InvalidAccountId);
    assert_eq!(ask(ALICE, AnswerStateProof, None).0, Status::NotSupported);
    assert_eq!(
        ask(ALICE, AnswerOnly, Some(pay(OPERATOR, 3, cost - 1))).0,
        Status::InsufficientTxFee
    );
    assert_eq!(
        ask(ALICE, AnswerOnly, Some(pay(OPERATOR, BOB, cost))).0,
        Status::InvalidReceivingNodeAccount
    );
    let before = network.balance(OPERATOR);
    assert_eq!(network.balance(3), 0);
    assert_eq!(
        ask(ALICE, AnswerOnly, Some(pay(OPERATOR, 3, cost))).0,
        Status::Ok
    );
    assert_eq!(network.balance(OPERATOR), before - 2 * cost);
    assert_eq!(network.balance(3) + network.balance(98), 2 * cost);
}

#[test]
fn however_deep_a_key_is_nested_the_history_stays_readable() {
    let network = Network::new();
    let mut ends = Vec::new();
    for (lists, innermost) in
        (45..55).flat_map(|lists| [(lists, key(ALICE)), (lists, threshold(1, [key(ALICE)]))])
    {
        let wipe_key = (0..lists).fold(innermost, |inner, _| key_list([inner]));
        ends.push(network.run(
            Data::TokenCreation(pb::TokenCreateTransactionBody {
                wipe_key,
                ..fungible()
            }),
            &[ROLES],
        ));
        network.get("transactions");
    }
    ends.dedup();
    assert_eq!(ends.first(), Some(&Receipt(Status::InvalidWipeKey)));
    assert_eq!(ends.last(), Some(&Refused(Status::InvalidTransactionBody)));
}
