//! What the ledger takes for a transaction, and what the mirror says that it will.

use hak_sandbox::Error;
use prost::Message;
use serde_json::{Value, json};

use crate::files;
use crate::network::*;
use crate::requests::*;

/// At a cent an HBAR, a tinybar is a tinycent, and so many make a millionth of a dollar.
const MICRO_USD: i64 = 10_000;

fn at_one_cent() -> Network {
    let network = Network::new();
    network.sandbox.set_exchange_rate(1).unwrap();
    network
}

fn generous(network: &Network, data: Data) -> pb::TransactionBody {
    pb::TransactionBody {
        transaction_fee: 100_000 * HBAR as u64,
        ..network.body(OPERATOR, data)
    }
}

/// How it ended, and the tinybars that the operator lost by it.
fn loss(network: &Network, body: &pb::TransactionBody, others: &[i64]) -> (End, i64) {
    let before = network.balance(OPERATOR);
    let end = network.send(body, others);
    (end, before - network.balance(OPERATOR))
}

fn estimate(network: &Network, mode: &str, transaction: &pb::Transaction) -> Value {
    let route = format!("/api/v1/network/fees{mode}");
    let reply = network
        .sandbox
        .rest("POST", &route, &transaction.encode_to_vec());
    assert_eq!(reply.status, 200);
    serde_json::from_slice(&reply.body).unwrap()
}

/// A tinybar to each of so many accounts.
fn payroll(payees: i64) -> Data {
    let credits = (0..payees).map(|payee| (CAROL + payee, 1));
    let entries: Vec<_> = credits.chain([(OPERATOR, -payees)]).collect();
    transfer(&entries, [])
}

fn many_keys(count: i64) -> Option<pb::Key> {
    threshold(1, (0..count).map(|index| key(OPERATOR + index)))
}

fn topic(body: pb::ConsensusCreateTopicTransactionBody) -> Data {
    Data::ConsensusCreateTopic(pb::ConsensusCreateTopicTransactionBody {
        auto_renew_period: Some(pb::Duration { seconds: 7_776_000 }),
        ..body
    })
}

#[test]
fn a_transfer_pays_for_each_account_after_the_second() {
    let network = at_one_cent();
    for (payees, micro_usd) in [(1, 100), (5, 500), (6, 600), (7, 700), (9, 900)] {
        assert_eq!(
            loss(&network, &generous(&network, payroll(payees)), &[]),
            (SUCCESS, payees + micro_usd * MICRO_USD)
        );
    }
}

#[test]
fn each_kind_pays_its_price_and_extras_as_the_mirror_estimates() {
    let network = Network::new();
    let own = || pb::TokenCreateTransactionBody {
        admin_key: key(OPERATOR),
        supply_key: key(OPERATOR),
        freeze_key: None,
        wipe_key: None,
        pause_key: None,
        fee_schedule_key: None,
        metadata_key: None,
        ..fungible()
    };
    let tokens: Vec<_> = (0..5).map(|_| network.new_token(own())).collect();
    let taxed = network.new_token(pb::TokenCreateTransactionBody {
        custom_fees: vec![fee(OPERATOR, fixed(1, None))],
        ..own()
    });
    let nfts = network.new_collection(Vec::new());
    for num in [tokens[0], tokens[1], taxed] {
        network.ok(give(num, OPERATOR, ALICE, 1), &[]);
    }
    let file = files::create(&network, &[OPERATOR], b"");
    let managed = pb::ConsensusCreateTopicTransactionBody {
        admin_key: key(OPERATOR),
        submit_key: key(OPERATOR),
        ..Default::default()
    };
    let created = network.ok(topic(managed.clone()), &[]);
    let topic_id = created.receipt.unwrap().topic_id;
    network.sandbox.set_exchange_rate(1).unwrap();

    let message = |bytes| {
        Data::ConsensusSubmitMessage(pb::ConsensusSubmitMessageTransactionBody {
            topic_id,
            message: vec![1; bytes],
            chunk_info: None,
        })
    };
    let grants = tokens.iter().map(|num| pb::TokenAllowance {
        token_id: token(*num),
        owner: account(OPERATOR),
        spender: account(ALICE),
        amount: 1,
    });
    let approval = Data::CryptoApproveAllowance(pb::CryptoApproveAllowanceTransactionBody {
        token_allowances: grants.collect(),
        ..Default::default()
    });
    let topic_update = Data::ConsensusUpdateTopic(pb::ConsensusUpdateTopicTransactionBody {
        topic_id,
        admin_key: key(OPERATOR),
        submit_key: many_keys(3),
        ..Default::default()
    });
    let token_update = Data::TokenUpdate(pb::TokenUpdateTransactionBody {
        token: token(tokens[4]),
        admin_key: key(OPERATOR),
        supply_key: key(ALICE),
        ..Default::default()
    });
    let with_schedule_key = Data::TokenCreation(pb::TokenCreateTransactionBody {
        fee_schedule_key: key(OPERATOR),
        ..own()
    });
    let multisig = Data::CryptoCreateAccount(pb::CryptoCreateTransactionBody {
        key: many_keys(16),
        initial_balance: 0,
        ..plain_account()
    });
    let rotation = Data::CryptoUpdateAccount(pb::CryptoUpdateTransactionBody {
        account_id_to_update: account(OPERATOR),
        key: many_keys(3),
        ..Default::default()
    });
    let two_tokens = [tokens[0], tokens[1]].map(|num| units(num, &[(OPERATOR, -1), (ALICE, 1)]));
    let cases: [(Data, &[i64], i64); _] = [
        (give(tokens[0], OPERATOR, ALICE, 1), &[], 1000),
        (give(tokens[0], OPERATOR, ALICE, 1), &[BOB, CAROL], 1200),
        (give(taxed, OPERATOR, ALICE, 1), &[], 2000),
        (transfer(&[], two_tokens), &[], 1100),
        (approval, &[], 250_000),
        (mint(nfts, 0, 3), &[ROLES], 60_100),
        (associate(BOB, nfts), &[BOB], 50_100),
        (Data::TokenCreation(own()), &[], 1_010_000),
        (with_schedule_key, &[], 2_020_000),
        (token_update, &[], 11_000),
        (topic(managed), &[], 30_000),
        (topic_update, &[], 10_220),
        (message(100), &[], 170),
        (message(600), &[], 510),
        (multisig, &[], 200_000),
        (rotation, &[], 20_220),
    ];
    for (data, others, micro_usd) in cases {
        let body = generous(&network, data);
        let estimated = estimate(&network, "?mode=STATE", &signed(&body, others));
        let price = micro_usd * MICRO_USD;
        assert_eq!(loss(&network, &body, others), (SUCCESS, price), "{body:?}");
        assert_eq!(estimated["total"], price);
    }

    let append = generous(&network, files::append(file, &[1; 4096]));
    let carried = signed(&append, &[]).encoded_len() as i64 - 1024;
    assert_eq!(
        loss(&network, &append, &[]),
        (SUCCESS, (50_000 + 3096 * 100 + carried * 10) * MICRO_USD)
    );
}

#[test]
fn precheck_knows_only_the_carriage_and_a_short_maximum_pays_only_that() {
    let network = at_one_cent();
    let short = Status::InsufficientTxFee;
    for (maximum, end, lost) in [
        (200 * MICRO_USD - 1, Refused(short), 0),
        (200 * MICRO_USD, Receipt(short), 200 * MICRO_USD),
        (800 * MICRO_USD - 1, Receipt(short), 200 * MICRO_USD),
        (800 * MICRO_USD, SUCCESS, 800 * MICRO_USD + 7),
    ] {
        let body = pb::TransactionBody {
            transaction_fee: maximum as u64,
            ..network.body(OPERATOR, payroll(7))
        };
        assert_eq!(loss(&network, &body, &[BOB]), (end, lost));
    }
}

#[test]
fn a_scheduled_transaction_is_held_to_its_own_maximum() {
    let network = at_one_cent();
    let before = network.balance(CAROL);
    let mut terms = schedule(payroll(7));
    let inner = terms.scheduled_transaction_body.as_mut().unwrap();
    inner.transaction_fee = 640 * MICRO_USD as u64;
    let created = network.ok(Data::ScheduleCreate(terms), &[]);
    let ran = network.receipt(&created.receipt.unwrap().scheduled_transaction_id);
    assert_eq!(ran.unwrap().status(), Status::InsufficientTxFee);
    assert_eq!(network.balance(CAROL), before);
}

#[test]
fn new_accounts_cost_beyond_the_maximum_and_a_fourth_is_too_many() {
    let network = at_one_cent();
    let mut body = network.body(OPERATOR, pay_new_addresses(1, 4));
    assert_eq!(
        loss(&network, &body, &[]),
        (Receipt(Status::MaxChildRecordsExceeded), 400 * MICRO_USD)
    );
    body = network.body(OPERATOR, pay_new_addresses(1, 3));
    body.transaction_fee = 300 * MICRO_USD as u64;
    assert_eq!(
        loss(&network, &body, &[]),
        (SUCCESS, 150_300 * MICRO_USD + 3)
    );
    let rows = network.get("transactions?limit=4");
    let charged = [0, 1, 2, 3].map(|row| rows["transactions"][row]["charged_tx_fee"].clone());
    assert_eq!(
        charged,
        [300, 50_000, 50_000, 50_000].map(|price| price * MICRO_USD)
    );
}

#[test]
fn high_volume_multiplies_each_kind_up_to_its_limit_and_children_too() {
    let network = at_one_cent();
    let flagged = |data| pb::TransactionBody {
        high_volume: true,
        ..generous(&network, data)
    };
    let creation = flagged(topic(Default::default()));
    let estimated = estimate(&network, "", &signed(&creation, &[]));
    assert_eq!(estimated["high_volume_multiplier"], 4);
    assert_eq!(estimated["total"], 10_000 * MICRO_USD);
    assert_eq!(loss(&network, &creation, &[]).1, 40_000 * MICRO_USD);

    network.sandbox.set_high_volume(200).unwrap();
    let approval = flagged(approve(None, OPERATOR, ALICE, 1));
    assert_eq!(loss(&network, &approval, &[]).1, 200_000 * MICRO_USD);
    let mut payment = flagged(pay_new_addresses(1, 1));
    payment.transaction_fee = 100 * MICRO_USD as u64;
    assert_eq!(
        loss(&network, &payment, &[]),
        (SUCCESS, 10_000_100 * MICRO_USD + 1)
    );
}

#[test]
fn the_rate_and_the_prices_move_fees_and_all_that_publishes_them() {
    let network = Network::new();
    let earlier = network.ok(payroll(1), &[]).transaction_id;
    for (route, body) in [
        ("exchange-rate", r#"{"centsPerHbar":50}"#),
        ("prices", r#"{"percent":300}"#),
    ] {
        let reply = network.rest("PUT", &format!("/sandbox/v1/{route}"), body);
        assert_eq!(reply.0, 200);
    }
    let body = network.body(OPERATOR, payroll(1));
    assert_eq!(loss(&network, &body, &[]), (SUCCESS, 60_001));
    let estimated = estimate(&network, "", &signed(&body, &[]));
    assert_eq!(estimated["total"], 300 * MICRO_USD);
    assert_eq!(network.get("network/fees")["fees"][0]["gas"], 51);

    let cents = |rates: pb::ExchangeRateSet| {
        let rate = rates.current_rate.unwrap();
        rate.cent_equiv / rate.hbar_equiv
    };
    let in_receipt = |id| cents(network.receipt(id).unwrap().exchange_rate.unwrap());
    assert_eq!(in_receipt(&earlier), 12);
    assert_eq!(in_receipt(&body.transaction_id), 50);
    let file = files::contents(&network, files::numbered(112)).unwrap();
    assert_eq!(cents(Message::decode(&*file).unwrap()), 50);
    let rate = &network.get("network/exchangerate")["current_rate"];
    assert_eq!(rate["cent_equivalent"], 50 * 30_000);
}

#[test]
fn an_estimate_is_itemised_and_reads_the_ledger_only_if_asked() {
    let network = Network::new();
    let taxed = network.new_token(pb::TokenCreateTransactionBody {
        custom_fees: vec![fee(OPERATOR, fixed(1, None))],
        ..fungible()
    });
    let body = network.body(OPERATOR, give(taxed, OPERATOR, ALICE, 1));
    let unsigned = envelope(body.encode_to_vec(), vec![Default::default(); 3]);
    let intrinsic = estimate(&network, "?mode=INTRINSIC", &unsigned);
    assert_eq!(intrinsic, estimate(&network, "", &unsigned));
    assert_eq!(intrinsic["total"], 1200 * MICRO_USD);
    assert_eq!(
        intrinsic["network"],
        json!({ "multiplier": 9, "subtotal": 2_700_000 })
    );
    assert_eq!(
        intrinsic["node"]["extras"][1],
        json!({ "name": "SIGNATURES", "count": 3, "included": 1, "charged": 2, "fee_per_unit": 100_000, "subtotal": 200_000 })
    );
    let with_state = estimate(&network, "?mode=STATE", &unsigned);
    assert_eq!(with_state["total"], 2200 * MICRO_USD);

    let hooked = Data::CryptoCreateAccount(pb::CryptoCreateTransactionBody {
        hook_creation_details: vec![Default::default()],
        ..plain_account()
    });
    let hooked = signed(&network.body(OPERATOR, hooked), &[]);
    let estimated = estimate(&network, "", &hooked);
    assert_eq!(estimated["total"], 1_050_000 * MICRO_USD);
    for (query, body) in [("", ""), ("", "nonsense"), ("?mode=GUESS", "")] {
        let route = format!("/api/v1/network/fees{query}");
        assert_eq!(network.rest("POST", &route, body).0, 400);
    }
}

#[test]
fn settings_are_kept_with_the_ledger_and_refused_out_of_range() {
    let dir = tempfile::tempdir().unwrap();
    let open = || hak_sandbox::Sandbox::open(dir.path()).unwrap();
    open().set_exchange_rate(4).unwrap();
    let network = Network { sandbox: open() };
    for refused in [
        network.sandbox.set_exchange_rate(0),
        network.sandbox.set_exchange_rate(u32::MAX),
        network.sandbox.set_prices(0),
        network.sandbox.set_congestion(u32::MAX),
        network.sandbox.set_high_volume(201),
        network.sandbox.set_mirror_rate(Some(0)),
        network
            .sandbox
            .set_consensus_delay(std::time::Duration::MAX),
    ] {
        assert!(matches!(refused, Err(Error::Invalid(_))));
    }
    let body = network.body(OPERATOR, payroll(1));
    assert_eq!(loss(&network, &body, &[]), (SUCCESS, 250_001));
}
