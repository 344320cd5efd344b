//! What a batch that a node accepts does to the ledger.

use std::time::Duration;

use hak_sandbox::Sandbox;
use serde_json::{Value, json};

use super::*;
use crate::requests::*;

const TRANSFER_FEE: i64 = 83_333;
const BATCH_FEE: i64 = 833_333;
const FAILED: End = Receipt(Status::InnerTransactionFailed);

/// What each account gained while `work` ran.
fn gains<const N: usize>(network: &Network, accounts: [i64; N], work: impl FnOnce()) -> [i64; N] {
    let before = accounts.map(|num| network.balance(num));
    work();
    std::array::from_fn(|at| network.balance(accounts[at]) - before[at])
}

fn rows(network: &Network, body: &pb::TransactionBody) -> Vec<Value> {
    let id = body.transaction_id.as_ref().unwrap();
    let (payer, start) = (account_num(&id.account_id), id.transaction_valid_start);
    let pb::Timestamp { seconds, nanos } = start.unwrap();
    let route = format!("transactions/0.0.{payer}-{seconds}-{nanos:09}");
    let found = network.get(&route);
    found["transactions"].as_array().unwrap().clone()
}

fn column(rows: &[Value], field: &str) -> Value {
    rows.iter().map(|row| row[field].clone()).collect()
}

#[test]
fn each_inner_transaction_has_its_own_payer_fee_and_record() {
    let network = Network::new();
    let bodies = [
        inner(&network, ALICE, pay(ALICE, BOB, 700)),
        inner(&network, CAROL, pay(CAROL, ALICE, 30)),
    ];
    let outer = batch(&network, &bodies);
    let gained = gains(&network, [ALICE, BOB, CAROL, ASSEMBLER, 3, 98], || {
        assert_eq!(network.send(&outer, &[]), SUCCESS);
    });
    let (fees, to_node) = (BATCH_FEE + 2 * TRANSFER_FEE, 3 * 8_333);
    let expected = [
        30 - 700 - TRANSFER_FEE,
        700,
        -30 - TRANSFER_FEE,
        -BATCH_FEE,
        to_node,
        fees - to_node,
    ];
    assert_eq!(gained, expected);
    assert_eq!(statuses(&network, &bodies), [Status::Success; 2]);
    assert_eq!(
        record(&network, &bodies[1]).parent_consensus_timestamp,
        record(&network, &outer).consensus_timestamp
    );

    let shown = rows(&network, &outer);
    let names = json!(["ATOMICBATCH", "CRYPTOTRANSFER", "CRYPTOTRANSFER"]);
    assert_eq!(column(&shown, "name"), names);
    assert_eq!(column(&shown, "nonce"), json!([0, 0, 0]));
    assert_eq!(column(&shown, "node"), json!(["0.0.3", null, null]));
    let time = &shown[0]["consensus_timestamp"];
    let parents = column(&shown, "parent_consensus_timestamp");
    assert_eq!(parents, json!([null, time, time]));
    let key = json!({ "_type": "ECDSA_SECP256K1", "key": hex::encode(Secret(ASSEMBLER).public()) });
    assert_eq!(column(&shown, "batch_key"), json!([null, key, key]));
    assert_eq!(rows(&network, &bodies[0]), shown[1..2]);
}

#[test]
fn each_sees_what_those_before_it_did() {
    let network = Network::new();
    let num = network.new_token(fungible());
    network.ok(associate(BOB, num), &[BOB]);
    network.ok(freeze(num, BOB, true), &[ROLES]);
    let steps = [
        freeze(num, BOB, false),
        give(num, OPERATOR, BOB, 5),
        freeze(num, BOB, true),
    ];
    let bodies = steps.map(|data| inner(&network, OPERATOR, data));
    assert_eq!(network.run(pack(&bodies, &[ROLES]), &[ASSEMBLER]), SUCCESS);
    assert_eq!(network.holds(BOB, num), Some(5));
    let frozen = Receipt(Status::AccountFrozenForToken);
    assert_eq!(network.run(give(num, OPERATOR, BOB, 5), &[]), frozen);
}

#[test]
fn a_failure_undoes_all_but_the_fees_of_those_that_ran() {
    let dir = tempfile::tempdir().unwrap();
    let sandbox = Sandbox::open(dir.path()).unwrap();
    let network = Network { sandbox };
    let create = Data::CryptoCreateAccount(plain_account());
    let bodies = [
        inner(&network, ALICE, pay(ALICE, BOB, 700)),
        inner(&network, OPERATOR, create),
        inner(&network, CAROL, pay(BOB, CAROL, 5)),
        inner(&network, BOB, pay(BOB, ALICE, 1)),
    ];
    let outer = batch(&network, &bodies);
    let accounts = network.all("accounts?limit=100", "accounts").len();
    let gained = gains(&network, [ALICE, OPERATOR, CAROL, BOB, ASSEMBLER], || {
        assert_eq!(network.send(&outer, &[]), FAILED);
    });
    let fees = [TRANSFER_FEE, 41_666_666, TRANSFER_FEE, 0, BATCH_FEE];
    assert_eq!(gained, fees.map(|fee| -fee));
    let expected = [
        Status::RevertedSuccess,
        Status::RevertedSuccess,
        Status::InvalidSignature,
        Status::ReceiptNotFound,
    ];
    assert_eq!(statuses(&network, &bodies), expected);
    let listed = network.all("accounts?limit=100", "accounts");
    assert_eq!(listed.len(), accounts);
    let creation = network.receipt(&bodies[1].transaction_id).unwrap();
    assert_eq!(creation.account_id, None);

    let shown = rows(&network, &outer);
    let charged = json!([BATCH_FEE, fees[0], fees[1], fees[2]]);
    assert_eq!(column(&shown, "charged_tx_fee"), charged);
    assert_eq!(column(&shown, "entity_id"), json!([null, null, null, null]));
    let moved = column(shown[1]["transfers"].as_array().unwrap(), "account");
    assert_eq!(moved, json!(["0.0.3", "0.0.98", "0.0.1003"]));
    let of_bob = network.all("transactions?account.id=0.0.1004", "transactions");
    assert_eq!(of_bob, [] as [Value; 0]);

    // One that ran has used its id, and one that did not may be sent again.
    let again = network.send(&batch(&network, &bodies[..1]), &[]);
    assert_eq!(again, Refused(Status::DuplicateTransaction));
    assert_eq!(network.send(&batch(&network, &bodies[3..]), &[]), SUCCESS);
}

#[test]
fn a_payer_whom_the_batch_had_funded_pays_no_more_than_is_left() {
    let network = Network::new();
    let poor = network.new_account(pb::CryptoCreateTransactionBody {
        initial_balance: 100_000,
        ..plain_account()
    });
    let bodies = [
        inner(&network, ALICE, pay(ALICE, poor, 10 * HBAR)),
        inner(&network, poor, Data::UtilPrng(Default::default())),
        inner(&network, ALICE, pay(BOB, ALICE, 1)),
    ];
    assert_eq!(network.send(&batch(&network, &bodies), &[]), FAILED);
    assert_eq!(network.balance(poor), 0);
    let undone = record(&network, &bodies[1]);
    assert_eq!((undone.transaction_fee, undone.entropy), (100_000, None));
}

#[test]
fn the_signatures_of_a_batch_authorise_nothing_inside_it() {
    let network = Network::new();
    let bodies = [inner(&network, ALICE, pay(ASSEMBLER, ALICE, HBAR))];
    let gained = gains(&network, [ASSEMBLER], || {
        assert_eq!(network.send(&batch(&network, &bodies), &[]), FAILED);
    });
    assert_eq!(gained, [-BATCH_FEE]);
    assert_eq!(statuses(&network, &bodies), [Status::InvalidSignature]);
}

#[test]
fn a_key_that_the_batch_replaces_signs_for_nothing_after_that() {
    let network = Network::new();
    let update = Data::CryptoUpdateAccount(pb::CryptoUpdateTransactionBody {
        account_id_to_update: account(ALICE),
        key: key_list([key(ALICE), key(BOB)]),
        ..Default::default()
    });
    let bodies = [
        inner(&network, BOB, update),
        inner(&network, ALICE, pay(ALICE, CAROL, 1)),
    ];
    assert_eq!(network.run(pack(&bodies, &[ALICE]), &[ASSEMBLER]), FAILED);
    let expected = [Status::RevertedSuccess, Status::InvalidPayerSignature];
    assert_eq!(statuses(&network, &bodies), expected);
    let alone = network.body(ALICE, pay(ALICE, CAROL, 1));
    assert_eq!(network.send(&alone, &[]), SUCCESS);
}

#[test]
fn new_accounts_come_between_the_batch_and_their_transfer_and_go_if_it_fails() {
    let network = Network::new();
    let route = format!("/api/v1/accounts/0x{}", "01".repeat(20));
    let steps = |last| {
        [pay_new_addresses(5, 2), last]
            .map(|data| inner(&network, OPERATOR, data))
            .to_vec()
    };
    let failing = batch(&network, &steps(pay(BOB, ALICE, 1)));
    assert_eq!(network.send(&failing, &[]), FAILED);
    assert_eq!(network.rest("GET", &route, "").0, 404);
    assert_eq!(rows(&network, &failing).len(), 3);

    let outer = batch(&network, &steps(pay(OPERATOR, ALICE, 1)));
    assert_eq!(network.send(&outer, &[]), SUCCESS);
    assert_eq!(network.rest("GET", &route, "").1["balance"]["balance"], 5);
    let shown = rows(&network, &outer);
    assert_eq!(column(&shown, "nonce"), json!([0, 1, 2, 0, 0]));
    let nanos = |row: &Value| {
        let time = row["consensus_timestamp"].as_str().unwrap();
        time.replace('.', "").parse::<i64>().unwrap()
    };
    let offsets: Vec<_> = shown
        .iter()
        .map(|it| nanos(it) - nanos(&shown[0]))
        .collect();
    assert_eq!(offsets, [0, 1, 2, 3, 4]);
}

#[test]
fn a_transaction_in_two_batches_on_their_way_to_consensus_runs_once() {
    let network = Network::new();
    let delay = Duration::from_secs(60);
    network.sandbox.set_consensus_delay(delay).unwrap();
    let bodies = [inner(&network, ALICE, pay(ALICE, BOB, 700))];
    let outers = [(); 2].map(|()| batch(&network, &bodies));
    let gained = gains(&network, [BOB], || {
        for outer in &outers {
            assert_eq!(network.send(outer, &[]), Receipt(Status::Unknown));
        }
        network.sandbox.advance_clock(delay).unwrap();
    });
    assert_eq!(gained, [700]);
    let expected = [Status::Success, Status::InnerTransactionFailed];
    assert_eq!(statuses(&network, &outers), expected);
    assert_eq!(statuses(&network, &bodies), [Status::Success]);
}

#[test]
fn a_lagging_mirror_and_a_snapshot_take_a_batch_as_one_step() {
    let network = Network::new();
    let (sandbox, lag) = (&network.sandbox, Duration::from_secs(60));
    sandbox.set_mirror_lag(lag).unwrap();
    let (snapshot, before) = (sandbox.snapshot().unwrap(), network.balance(ALICE));
    let bodies = [pay(ALICE, BOB, 1), pay(BOB, ALICE, 1)].map(|it| inner(&network, ALICE, it));
    assert_eq!(network.send(&batch(&network, &bodies), &[]), FAILED);
    let listed = || network.all("transactions", "transactions").len();
    assert_eq!(listed(), 0);
    sandbox.advance_clock(lag).unwrap();
    assert_eq!(listed(), 3);
    sandbox.restore(snapshot).unwrap();
    assert_eq!((listed(), network.balance(ALICE)), (0, before));
}
