//! Payments that pass the checks.

use std::path::Path;
use std::thread;
use std::time::Duration;

use hak_sandbox::{Fault, Sandbox};

use super::*;
use crate::requests::*;

/// The carriage of a transfer with two signatures.
const FEE: i64 = 166_666;

fn after_one_purchase([buyer, seller, fee_payer]: [i64; 3]) -> [i64; 3] {
    [buyer - PRICE, seller + PRICE, fee_payer - FEE]
}

#[test]
fn the_fee_payer_is_listed_and_has_a_key_of_its_own() {
    let network = Network::new();
    let id = network.sandbox.x402_fee_payer();
    let kind = |network| json!({ "x402Version": 2, "scheme": "exact", "network": network, "extra": { "feePayer": id } });
    let expected = json!({
        "kinds": [kind("hedera:devnet"), kind("hedera:testnet")],
        "extensions": [],
        "signers": { "hedera:*": [id] },
    });
    assert_eq!(network.rest("GET", "/x402/supported", ""), (200, expected));
    let accounts = network.all("accounts?limit=100", "accounts");
    let key = &network.get(&format!("accounts/{id}"))["key"];
    assert_eq!(accounts.iter().filter(|it| it["key"] == *key).count(), 1);
    let created = network.sandbox.create_account(0).unwrap();
    assert_eq!(created.account_id, "0.0.1024");
}

#[test]
fn hbar_moves_once_and_the_facilitator_pays_the_fee() {
    let network = Network::new();
    let body = network.body(FEE_PAYER, pay(ALICE, BOB, PRICE));
    let request = request(&offer(COIN, BOB), &body, &[ALICE]);
    let before = network.parties();
    assert_eq!(
        network.x402("verify", &request),
        json!({ "isValid": true, "payer": "0.0.1003" })
    );
    assert_eq!(network.parties(), before);

    let id = body.transaction_id.as_ref().unwrap();
    let pb::Timestamp { seconds, nanos } = id.transaction_valid_start.unwrap();
    let expected = json!({
        "success": true,
        "transaction": format!("0.0.402@{seconds}.{nanos:09}"),
        "network": "hedera:devnet",
        "payer": "0.0.1003",
    });
    assert_eq!(network.settles(&request), expected);
    assert_eq!(network.parties(), after_one_purchase(before));
    let listed = network.get(&format!("transactions/0.0.402-{seconds}-{nanos:09}"));
    assert_eq!(listed["transactions"][0]["charged_tx_fee"], FEE);
    network.refuses(&request, "duplicate_settlement");
}

#[test]
fn a_token_moves_into_a_free_automatic_slot() {
    let network = Network::new();
    let token = network.new_token(fungible());
    let body = network.body(FEE_PAYER, give(token, OPERATOR, BOB, PRICE));
    let request = request(&offer(token, BOB), &body, &[OPERATOR]);
    let [buyer, fee_payer] = [OPERATOR, FEE_PAYER].map(|num| network.balance(num));
    assert_eq!(network.x402("verify", &request)["isValid"], true);
    assert_eq!(network.holds(BOB, token), None);

    network.settles(&request);
    assert_eq!(network.holds(BOB, token), Some(PRICE));
    assert_eq!(network.holds(OPERATOR, token), Some(SUPPLY - PRICE));
    assert_eq!(network.balance(OPERATOR), buyer);
    let record = network.record(&body.transaction_id).transaction_record;
    let fee = record.unwrap().transaction_fee.cast_signed();
    assert_eq!(network.balance(FEE_PAYER), fee_payer - fee);
}

#[test]
fn a_threshold_key_needs_enough_signatures() {
    let network = Network::new();
    let create = pb::CryptoCreateTransactionBody {
        key: threshold(2, [ALICE, CAROL, OPERATOR].map(key)),
        ..plain_account()
    };
    let record = network.ok(Data::CryptoCreateAccount(create), &[]);
    let buyer = account_num(&record.receipt.unwrap().account_id);
    let body = network.body(FEE_PAYER, pay(buyer, BOB, PRICE));
    let signed_by = |signers| request(&offer(COIN, BOB), &body, signers);
    network.refuses(&signed_by(&[ALICE]), "signature_invalid");
    network.settles(&signed_by(&[ALICE, CAROL]));
    assert_eq!(network.balance(buyer), 100 * HBAR - PRICE);
}

#[test]
fn it_takes_a_lone_transaction_and_passes_over_nodes_that_it_lacks() {
    let network = Network::new();
    let mut offer = offer(COIN, BOB);
    offer["network"] = "hedera:testnet".into();
    offer["extra"]["assetTransferMethod"] = "cryptoTransfer".into();
    let body = || network.body(FEE_PAYER, pay(ALICE, BOB, PRICE));
    let (lone, listed) = (copy(&body(), 5, &[ALICE]).encode_to_vec(), body());
    for request in [
        request_with(&offer, &lone),
        request_of(&offer, [9, 6].map(|node| copy(&listed, node, &[ALICE]))),
    ] {
        let before = network.parties();
        assert_eq!(network.settles(&request)["network"], "hedera:testnet");
        assert_eq!(network.parties(), after_one_purchase(before));
    }
}

#[test]
#[expect(deprecated, reason = "the Rust SDK still fills in the older envelope")]
fn of_two_envelopes_only_the_current_one_counts() {
    let network = Network::new();
    let before = network.parties();
    let body = |amount| network.body(FEE_PAYER, pay(ALICE, BOB, amount));
    let saved = pb::Transaction {
        body_bytes: body(1).encode_to_vec(),
        sig_map: Some(pb::SignatureMap::default()),
        ..copy(&body(PRICE), 3, &[ALICE])
    };
    network.settles(&request_of(&offer(COIN, BOB), [saved]));
    assert_eq!(network.parties(), after_one_purchase(before));
}

#[test]
fn the_mirrors_troubles_do_not_reach_it() {
    let network = Network::new();
    let (sandbox, before) = (&network.sandbox, network.parties());
    sandbox.set_mirror_lag(Duration::from_secs(3600)).unwrap();
    sandbox.set_mirror_rate(Some(1)).unwrap();
    sandbox.inject(Fault::MirrorDown { count: 9 }).unwrap();
    let request = network.purchase();
    network.settles(&request);
    network.refuses(&request, "duplicate_settlement");
    assert_eq!(network.parties(), after_one_purchase(before));
    assert_eq!(sandbox.stats().mirror_requests, 0);

    sandbox.clear_faults().unwrap();
    let shown = network.get("accounts/0.0.1003");
    assert_eq!(shown["balance"]["balance"], before[0]);
}

#[test]
fn a_nodes_faults_never_make_it_pay_twice() {
    let (count, node) = (u32::MAX, Some(3));
    for (fault, is_success, is_paid) in [
        (Fault::Busy { count: 3 }, true, true),
        (Fault::NodeDown { count, node }, true, true),
        (Fault::DropRequest { count: 1 }, true, true),
        (Fault::DropReply { count: 1 }, true, true),
        (Fault::RepeatRequest { count: 1 }, false, true),
        (Fault::Busy { count }, false, false),
    ] {
        let network = Network::new();
        let (request, before) = (network.purchase(), network.parties());
        network.sandbox.inject(fault).unwrap();
        let reply = network.x402("settle", &request);
        network.sandbox.clear_faults().unwrap();
        assert_eq!(reply["success"], is_success, "{reply}");
        let paid = after_one_purchase(before);
        assert_eq!(network.parties(), if is_paid { paid } else { before });
    }
}

/// Settles under a consensus delay, and runs `meanwhile` once a node has the transaction.
fn settle_slowly(network: &Network, request: &Value, meanwhile: impl FnOnce()) -> Value {
    let delay = Duration::from_secs(60);
    network.sandbox.set_consensus_delay(delay).unwrap();
    thread::scope(|scope| {
        let settling = scope.spawn(|| network.x402("settle", request));
        while network.x402("verify", request)["isValid"] == true {
            thread::yield_now();
        }
        meanwhile();
        settling.join().unwrap()
    })
}

fn advance(network: &Network, seconds: u64) {
    let by = Duration::from_secs(seconds);
    network.sandbox.advance_clock(by).unwrap();
}

#[test]
fn it_waits_for_consensus_and_refuses_a_replay_at_another_node_meanwhile() {
    let network = Network::new();
    let (offer, before) = (offer(COIN, BOB), network.parties());
    let body = network.body(FEE_PAYER, pay(ALICE, BOB, PRICE));
    let reply = settle_slowly(&network, &request(&offer, &body, &[ALICE]), || {
        let replay = request_of(&offer, [copy(&body, 5, &[ALICE])]);
        network.refuses(&replay, "duplicate_settlement");
        assert_eq!(network.parties(), before);
        advance(&network, 60);
    });
    assert_eq!(reply["success"], true, "{reply}");
    assert_eq!(network.parties(), after_one_purchase(before));
}

#[test]
fn it_reports_a_failure_at_consensus() {
    let network = Network::new();
    let before = network.parties();
    let reply = settle_slowly(&network, &network.purchase(), || {
        network.sandbox.set_consensus_delay(Duration::ZERO).unwrap();
        network.ok(pay(ALICE, CAROL, before[0]), &[ALICE]);
        advance(&network, 60);
    });
    assert_eq!(reply["errorReason"], "transaction_failed");
    assert_eq!(reply["errorMessage"], "INSUFFICIENT_ACCOUNT_BALANCE");
    assert_eq!(network.parties(), [0, before[1], before[2] - FEE]);
}

#[test]
fn it_stops_waiting_and_names_the_transaction() {
    let network = Network::new();
    let (request, before) = (network.purchase(), network.parties());
    let reply = settle_slowly(&network, &request, || advance(&network, 30));
    assert_eq!(reply["errorReason"], "settlement_timeout");
    assert!(
        reply["transaction"]
            .as_str()
            .unwrap()
            .starts_with("0.0.402@")
    );
    advance(&network, 30);
    assert_eq!(network.parties(), after_one_purchase(before));
}

#[test]
fn of_many_settlements_at_once_one_succeeds() {
    let network = Network::new();
    let (request, before) = (network.purchase(), network.parties());
    let replies = thread::scope(|scope| {
        [(); 8]
            .map(|()| scope.spawn(|| network.x402("settle", &request)))
            .map(|settling| settling.join().unwrap())
    });
    assert_eq!(replies.iter().filter(|it| it["success"] == true).count(), 1);
    assert_eq!(network.parties(), after_one_purchase(before));
}

#[test]
fn a_ledger_of_format_1_gains_the_fee_payer() {
    let dir = tempfile::tempdir().unwrap();
    let released = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../hak-cli/tests/released/1/home/sandbox/ledger.sqlite");
    std::fs::copy(released, dir.path().join("ledger.sqlite")).unwrap();
    let sandbox = Sandbox::open(dir.path()).unwrap();
    let network = Network { sandbox };
    let total = || -> i64 {
        let balances = network.all("balances?limit=100", "balances");
        balances.iter().flat_map(|it| it["balance"].as_i64()).sum()
    };
    let (supply, start) = (total(), network.sandbox.snapshot().unwrap());
    for _ in 0..2 {
        assert_eq!(network.rest("GET", "/api/v1/accounts/0.0.402", "").0, 404);
        let [buyer, seller] = [ALICE, BOB].map(|num| network.balance(num));
        network.settles(&network.purchase());
        let expected = after_one_purchase([buyer, seller, 1_000_000 * HBAR]);
        assert_eq!((network.parties(), total()), (expected, supply));
        network.sandbox.restore(start).unwrap();
    }
}
