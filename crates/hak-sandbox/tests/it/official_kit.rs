//! What the official JavaScript kit's integration tests expect of a network, beyond the rules of
//! each service.

use std::time::Duration;

use serde_json::json;

use crate::network::*;

const COST: i64 = 83_333;
/// The query's cost, and the fee for the transfer that carries it.
const CHARGE: i64 = 2 * COST;

/// Alice's balance, by a query that she pays for.
fn ask(network: &Network, payment: &pb::TransactionBody) -> Result<i64, Status> {
    let header = Some(pb::QueryHeader {
        payment: Some(signed(payment, &[])),
        response_type: 0,
    });
    let query = pb::CryptoGetInfoQuery {
        header,
        account_id: account(ALICE),
    };
    let pb::response::Response::CryptoGetInfo(reply) =
        network.query(pb::query::Query::CryptoGetInfo(query))
    else {
        panic!("not an account")
    };
    reply
        .account_info
        .map(|info| info.balance.cast_signed())
        .ok_or(reply.header.unwrap().node_transaction_precheck_code())
}

fn payment(network: &Network) -> pb::TransactionBody {
    network.body(ALICE, pay(ALICE, 3, COST))
}

fn mirror_balance(network: &Network) -> i64 {
    network.get("accounts/0.0.1003")["balance"]["balance"]
        .as_i64()
        .unwrap()
}

#[test]
fn a_query_is_answered_before_its_payment_reaches_consensus() {
    let network = Network::new();
    let asked_at = network.sandbox.now().unwrap();
    let balance = ask(&network, &payment(&network)).unwrap();
    network.ok(pay(OPERATOR, BOB, 1), &[]);
    let shown = mirror_balance(&network);
    // On a stalled machine the payment may rightly have gone through.
    let is_due = network.sandbox.now().unwrap() >= asked_at + Duration::from_secs(2);
    assert!(shown == balance || is_due);

    network
        .sandbox
        .advance_clock(Duration::from_secs(3600))
        .unwrap();
    assert_eq!(mirror_balance(&network), balance - CHARGE);
}

#[test]
fn a_waiting_payment_comes_before_anything_else_of_its_payers() {
    let network = Network::new();
    let (first, second, third) = (payment(&network), payment(&network), payment(&network));
    let balance = ask(&network, &first).unwrap();
    assert_eq!(ask(&network, &first), Err(Status::DuplicateTransaction));
    assert_eq!(ask(&network, &second), Ok(balance - CHARGE));
    assert_eq!(
        network.send(&second, &[]),
        End::Refused(Status::DuplicateTransaction)
    );
    ask(&network, &third).unwrap();
    assert_eq!(
        network.receipt(&third.transaction_id).unwrap().status(),
        Status::Success
    );
    ask(&network, &payment(&network)).unwrap();
    assert_eq!(network.balance(ALICE), balance - 4 * CHARGE);
}

#[test]
fn a_snapshot_undoes_a_waiting_payment() {
    let network = Network::new();
    let snapshot = network.sandbox.snapshot().unwrap();
    let balance = ask(&network, &payment(&network)).unwrap();
    network.sandbox.restore(snapshot).unwrap();
    assert_eq!(network.balance(ALICE), balance);
}

#[test]
fn the_first_hundred_accounts_exist() {
    let network = Network::new();
    for system in [1, 100] {
        assert_eq!(network.run(pay(OPERATOR, system, 1), &[]), SUCCESS);
    }
    assert_eq!(
        network.run(pay(OPERATOR, 101, 1), &[]),
        End::Receipt(Status::InvalidAccountId)
    );
}

#[test]
fn most_of_an_unknown_accounts_lists_are_empty_rather_than_missing() {
    let network = Network::new();
    let status = |route: String| {
        network
            .rest("GET", &format!("/api/v1/accounts/{route}"), "")
            .0
    };
    for list in [
        "airdrops/pending",
        "airdrops/outstanding",
        "allowances/crypto",
        "allowances/nfts",
        "nfts",
    ] {
        let name = list.split('/').next().unwrap();
        assert_eq!(
            network.get(&format!("accounts/0.0.{NOBODY}/{list}"))[name],
            json!([])
        );
        assert_eq!(status(format!("0x{}/{list}", "ab".repeat(20))), 404);
    }
    assert_eq!(status(format!("0.0.{NOBODY}/tokens")), 404);
}
