//! Delayed consensus, throttles, retired nodes and a limited mirror. Time passes only by the
//! sandbox's own clock.

use std::time::Duration;

use hak_sandbox::{CallError, Fault, Sandbox};
use prost::Message;

use crate::network::*;
use crate::requests::*;

/// Longer than any test takes, and shorter than a transaction's validity.
const DELAY: Duration = Duration::from_secs(80);
const FEE: i64 = 83_333;

fn slow() -> Network {
    let network = Network::new();
    network.sandbox.set_consensus_delay(DELAY).unwrap();
    network
}

fn mainnet() -> Network {
    Network {
        sandbox: Sandbox::like_mainnet(),
    }
}

fn pass(network: &Network, seconds: u64) {
    let by = Duration::from_secs(seconds);
    network.sandbox.advance_clock(by).unwrap();
}

fn send_to(network: &Network, node: u64, body: &pb::TransactionBody) -> Status {
    let addressed = pb::TransactionBody {
        node_account_id: account(node.cast_signed()),
        ..body.clone()
    };
    let bytes = signed(&addressed, &[]).encode_to_vec();
    network.send_bytes(node, &bytes).unwrap()
}

fn offer(network: &Network, node: u64, data: Data) -> Status {
    send_to(network, node, &network.body(OPERATOR, data))
}

fn results(network: &Network) -> Vec<serde_json::Value> {
    let route = "transactions?account.id=0.0.1002&timestamp=gte:1&order=asc&limit=1";
    let rows = network.all(route, "transactions");
    rows.iter().map(|row| row["result"].clone()).collect()
}

#[test]
fn a_receipt_is_unknown_until_consensus_and_only_at_the_node_that_was_sent_it() {
    let network = slow();
    let before = network.balance(ALICE);
    let [here, elsewhere] =
        [1, 2].map(|amount| network.body(OPERATOR, pay(OPERATOR, ALICE, amount)));
    assert_eq!(network.send(&here, &[]), Receipt(Status::Unknown));
    assert_eq!(send_to(&network, 4, &elsewhere), Status::Ok);
    let unheard = network.receipt(&elsewhere.transaction_id);
    assert_eq!(unheard, Err(Status::ReceiptNotFound));
    assert_eq!(network.balance(ALICE), before);

    pass(&network, DELAY.as_secs());
    let heard = network.receipt(&elsewhere.transaction_id).unwrap();
    assert_eq!(heard.status(), Status::Success);
    assert_eq!(network.balance(ALICE), before + 3);
}

#[test]
fn a_duplicate_through_another_node_pays_its_carriage_and_does_nothing() {
    let network = slow();
    let before = network.balance(OPERATOR);
    let body = network.body(OPERATOR, approve(None, OPERATOR, ALICE, 5));
    let answers = [3, 3, 4].map(|node| send_to(&network, node, &body));
    assert_eq!(
        answers,
        [Status::Ok, Status::DuplicateTransaction, Status::Ok]
    );

    pass(&network, DELAY.as_secs());
    assert_eq!(send_to(&network, 5, &body), Status::DuplicateTransaction);
    assert_eq!(network.balance(OPERATOR), before - 41_666_666 - FEE);
    let receipt = network.receipt(&body.transaction_id).unwrap();
    assert_eq!(receipt.status(), Status::Success);
    assert_eq!(results(&network), ["SUCCESS", "DUPLICATE_TRANSACTION"]);
}

#[test]
fn what_expires_or_loses_its_payers_key_on_the_way_costs_nothing() {
    let network = slow();
    let before = network.balance(OPERATOR);
    let brief = pb::TransactionBody {
        transaction_valid_duration: Some(pb::Duration { seconds: 60 }),
        ..network.body(OPERATOR, pay(OPERATOR, ALICE, 5))
    };
    let rotation = Data::CryptoUpdateAccount(pb::CryptoUpdateTransactionBody {
        account_id_to_update: account(OPERATOR),
        key: key(ALICE),
        ..Default::default()
    });
    network.send(&brief, &[]);
    network.run(rotation, &[ALICE]);
    network.run(pay(OPERATOR, ALICE, 5), &[]);
    pass(&network, DELAY.as_secs());
    assert_eq!(
        results(&network),
        ["TRANSACTION_EXPIRED", "SUCCESS", "INVALID_PAYER_SIGNATURE"]
    );
    assert_eq!(network.balance(OPERATOR), before - 266_666);
}

#[test]
fn a_restore_forgets_what_was_on_its_way() {
    let network = slow();
    let (before, snapshot) = (network.balance(ALICE), network.sandbox.snapshot().unwrap());
    network.run(pay(OPERATOR, ALICE, 5), &[]);
    network.sandbox.restore(snapshot).unwrap();
    pass(&network, DELAY.as_secs());
    assert_eq!(network.balance(ALICE), before);
}

#[test]
fn mainnet_has_its_nodes_its_delays_and_no_balance_query() {
    let network = mainnet();
    assert_eq!(network.sandbox.nodes().len(), 29);
    assert_eq!(
        network.get("network/nodes")["nodes"]
            .as_array()
            .unwrap()
            .len(),
        25
    );
    let listed = network.all("network/nodes", "nodes");
    assert_eq!(listed.len(), 29);
    assert_eq!(listed[2]["node_account_id"], "0.0.7");
    assert_eq!(listed[2]["node_id"], 4);
    assert_eq!(network.send_bytes(5, &[]), Err(CallError::NodeDown));

    let header = network.balances(ALICE).header.unwrap();
    assert_eq!(header.node_transaction_precheck_code(), Status::Busy);
    assert_eq!(network.sandbox.stats().busy, 1);

    let body = network.body(OPERATOR, pay(OPERATOR, ALICE, 5));
    assert_eq!(send_to(&network, 42, &body), Status::Ok);
    pass(&network, 6);
    let shown = &network.all("transactions", "transactions")[0];
    assert_eq!(shown["node"], "0.0.42");
    let second: i64 = shown["consensus_timestamp"].as_str().unwrap()[..10]
        .parse()
        .unwrap();
    let start = body
        .transaction_id
        .unwrap()
        .transaction_valid_start
        .unwrap();
    assert!(second >= start.seconds + 2 + 3);
}

#[test]
fn each_node_has_its_own_share_of_account_creations() {
    let network = mainnet();
    let create = || Data::CryptoCreateAccount(plain_account());
    assert_eq!(offer(&network, 3, pay_new_addresses(1, 2)), Status::Busy);
    assert_eq!(offer(&network, 3, pay_new_addresses(1, 1)), Status::Ok);
    assert_eq!(offer(&network, 3, create()), Status::Busy);
    assert_eq!(offer(&network, 3, pay(OPERATOR, ALICE, 1)), Status::Ok);
    assert_eq!(offer(&network, 4, create()), Status::Ok);
    let costly = pb::TransactionBody {
        high_volume: true,
        ..network.body(OPERATOR, create())
    };
    assert_eq!(send_to(&network, 3, &costly), Status::Ok);

    pass(&network, 15);
    assert_eq!(offer(&network, 3, create()), Status::Ok);
    let lifted = network.rest("PUT", "/sandbox/v1/throttles", r#"{"enabled":false}"#);
    assert_eq!(lifted.0, 200);
    assert_eq!(offer(&network, 3, create()), Status::Ok);

    let stats = network.sandbox.stats();
    assert_eq!(
        (stats.busy, stats.transactions),
        (2, [(3, 7), (4, 1)].into())
    );
}

#[test]
fn the_mirror_answers_a_bare_429_beyond_its_rate_but_the_admin_routes_do_not() {
    let network = Network::new();
    let set = network.rest("PUT", "/sandbox/v1/mirror-rate", r#"{"perSecond":2}"#);
    assert_eq!(set.0, 200);
    let ask = || network.sandbox.rest("GET", "/api/v1/network/supply", &[]);
    let replies: Vec<_> = (0..100).map(|_| ask()).collect();
    assert_eq!((replies[0].status, replies[1].status), (200, 200));
    let refused = replies.iter().filter(|reply| reply.status == 429);
    assert!(refused.clone().next().unwrap().body.is_empty());

    let (status, stats) = network.rest("GET", "/sandbox/v1/stats", "");
    assert_eq!((status, &stats["mirrorRequests"]), (200, &100.into()));
    assert_eq!(stats["mirrorThrottled"], refused.count());
    pass(&network, 1);
    assert_eq!(ask().status, 200);
}

#[test]
fn a_retired_node_is_unlisted_and_refuses_everything() {
    let network = Network::new();
    assert_eq!(
        network.rest("POST", "/sandbox/v1/nodes/3/retire", "").0,
        200
    );
    assert_eq!(
        network.get("network/nodes")["nodes"][0]["node_account_id"],
        "0.0.4"
    );
    let body = network.body(OPERATOR, pay(OPERATOR, ALICE, 5));
    assert_eq!(send_to(&network, 3, &body), Status::InvalidNodeAccount);
    assert_eq!(send_to(&network, 4, &body), Status::Ok);
    assert_eq!(
        network.receipt(&body.transaction_id),
        Err(Status::InvalidNodeAccount)
    );

    let retired = [3, 4, 5, 6, 7].map(|node| network.sandbox.retire_node(node).is_ok());
    assert_eq!(retired, [true, true, true, false, false]);
}

#[test]
fn a_repeated_request_is_executed_once_and_answered_as_a_duplicate() {
    let network = Network::new();
    let before = network.balance(OPERATOR);
    network
        .sandbox
        .inject(Fault::RepeatRequest { count: 1 })
        .unwrap();
    assert_eq!(
        network.run(pay(OPERATOR, ALICE, 5), &[]),
        Refused(Status::DuplicateTransaction)
    );
    assert_eq!(network.balance(OPERATOR), before - 5 - FEE);
}

#[test]
fn a_quiescent_network_makes_a_block_only_for_a_transaction() {
    let network = Network::new();
    let newest = || network.get("blocks?limit=1")["blocks"][0].clone();
    network.sandbox.set_quiescent(true).unwrap();
    let before = newest();
    pass(&network, 600);
    assert_eq!(newest(), before);

    network.ok(pay(OPERATOR, ALICE, 5), &[]);
    pass(&network, 600);
    let row = &network.all("transactions", "transactions")[0];
    assert_eq!(newest()["timestamp"]["to"], row["consensus_timestamp"]);
    network.sandbox.set_quiescent(false).unwrap();
    assert_eq!(newest()["count"], 0);
}

#[test]
fn a_pruned_mirror_keeps_the_state_and_forgets_the_history() {
    let network = Network::new();
    let oldest = || network.get("blocks?order=asc&limit=1")["blocks"][0].clone();
    let before = network.balance(ALICE);
    network.ok(pay(OPERATOR, ALICE, 5), &[]);
    let row = network.all("transactions", "transactions").remove(0);
    assert_eq!(oldest()["number"], 0);

    pass(&network, 10);
    assert_eq!(network.rest("POST", "/sandbox/v1/mirror/prune", "").0, 200);
    network.ok(pay(OPERATOR, ALICE, 5), &[]);
    let by_id = format!(
        "/api/v1/transactions/{}",
        row["transaction_id"].as_str().unwrap()
    );
    assert_eq!(network.rest("GET", &by_id, "").0, 404);
    assert_eq!(network.rest("GET", "/api/v1/blocks/0", "").0, 404);
    assert!(oldest()["timestamp"]["from"].as_str() > row["consensus_timestamp"].as_str());
    assert_eq!(results(&network), ["SUCCESS"]);
    assert_eq!(
        network.get("accounts/0.0.1003")["balance"]["balance"],
        before + 10
    );
}
