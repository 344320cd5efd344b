//! The clock, snapshots, mirror lag and faults, from Rust and through the admin routes.

use std::time::Duration;

use hak_sandbox::{CallError, Fault};
use prost::Message;

use crate::network::*;
use crate::requests::*;

/// The second that the mirror has reached.
fn mirror_time(network: &Network) -> i64 {
    let newest = network.get("blocks?limit=1&order=desc");
    let end = newest["blocks"][0]["timestamp"]["to"].as_str().unwrap();
    end.split_once('.').unwrap().0.parse().unwrap()
}

#[test]
fn the_clock_expires_transactions_and_receipts_but_not_the_mirrors_history() {
    let network = Network::new();
    let [sent, held] = [1, 2].map(|amount| network.body(OPERATOR, pay(OPERATOR, ALICE, amount)));
    assert_eq!(network.send(&sent, &[]), SUCCESS);
    assert_eq!(
        network
            .rest("POST", "/sandbox/v1/clock/advance", r#"{"seconds":181}"#)
            .0,
        200
    );
    assert_eq!(
        network.send(&held, &[]),
        Refused(Status::TransactionExpired)
    );
    assert_eq!(
        network.receipt(&sent.transaction_id),
        Err(Status::ReceiptNotFound)
    );
    assert_eq!(network.all("transactions", "transactions").len(), 1);
    assert!(network.sandbox.advance_clock(Duration::MAX).is_err());
}

#[test]
fn blocks_follow_the_clock_less_the_lag_even_when_idle() {
    let network = Network::new();
    network
        .sandbox
        .advance_clock(Duration::from_secs(5000))
        .unwrap();
    for lag in [0, 1000] {
        network
            .sandbox
            .set_mirror_lag(Duration::from_secs(lag))
            .unwrap();
        let (before, reached, after) = (network.now(), mirror_time(&network), network.now());
        assert!((before..=after).contains(&(reached + lag.cast_signed())));
    }
}

#[test]
fn a_lagging_mirror_shows_the_past_until_it_catches_up() {
    let network = Network::new();
    let shown = || {
        network.get("accounts/1003")["balance"]["balance"]
            .as_i64()
            .unwrap()
    };
    let before = shown();
    network.ok(pay(OPERATOR, ALICE, 1), &[]);
    assert_eq!(
        network
            .rest("PUT", "/sandbox/v1/mirror-lag", r#"{"seconds":600}"#)
            .0,
        200
    );
    network.ok(pay(OPERATOR, ALICE, 10), &[]);
    let route = format!("/api/v1/tokens/{}", network.new_token(fungible()));
    assert_eq!((network.balance(ALICE), shown()), (before + 11, before + 1));
    assert_eq!(network.rest("GET", &route, "").0, 404);
    network
        .sandbox
        .advance_clock(Duration::from_secs(601))
        .unwrap();
    assert_eq!(
        (shown(), network.rest("GET", &route, "").0),
        (before + 11, 200)
    );
}

#[test]
fn a_restore_undoes_everything_since_the_snapshot() {
    let network = Network::new();
    let (instance, before, now) = (
        network.sandbox.instance_id(),
        network.balance(OPERATOR),
        network.now(),
    );
    let id = network.rest("POST", "/sandbox/v1/snapshots", "").1["snapshotId"].take();
    let token = network.new_token(fungible());
    let later = network.sandbox.snapshot().unwrap();
    network
        .sandbox
        .advance_clock(Duration::from_secs(86_400))
        .unwrap();

    assert_eq!(
        network
            .rest("POST", &format!("/sandbox/v1/snapshots/{id}/restore"), "")
            .0,
        200
    );
    assert_eq!(
        (network.balance(OPERATOR), network.holds(OPERATOR, token)),
        (before, None)
    );
    assert!(network.now() < now + 86_400 && network.all("transactions", "transactions").is_empty());
    assert_ne!(
        network.rest("GET", "/sandbox/v1/info", "").1["instanceId"],
        instance
    );
    assert!(network.sandbox.restore(later).is_err());
    assert_eq!(network.new_token(fungible()), token);
}

#[test]
fn each_fault_strikes_as_often_as_it_was_asked_to() {
    let cases = [
        (Fault::Busy { count: 1 }, Ok(Status::Busy), Status::Ok),
        (
            Fault::DropRequest { count: 1 },
            Err(CallError::ReplyDropped),
            Status::Ok,
        ),
        (
            Fault::DropReply { count: 1 },
            Err(CallError::ReplyDropped),
            Status::DuplicateTransaction,
        ),
        (
            Fault::NodeDown {
                node: Some(3),
                count: 1,
            },
            Err(CallError::NodeDown),
            Status::Ok,
        ),
        (
            Fault::NodeDown {
                node: Some(4),
                count: 1,
            },
            Ok(Status::Ok),
            Status::DuplicateTransaction,
        ),
    ];
    for (fault, first, retry) in cases {
        let network = Network::new();
        let before = network.balance(ALICE);
        let bytes = signed(&network.body(OPERATOR, pay(OPERATOR, ALICE, 1)), &[]).encode_to_vec();
        network.sandbox.inject(fault).unwrap();
        assert_eq!(
            [network.send_bytes(3, &bytes), network.send_bytes(3, &bytes)],
            [first, Ok(retry)]
        );
        assert_eq!(network.balance(ALICE), before + 1);
    }
}

#[test]
fn the_admin_routes_stage_faults_and_are_spared_by_them() {
    let network = Network::new();
    let status = || network.rest("GET", "/api/v1/blocks", "").0;
    let stage = |fault| network.rest("POST", "/sandbox/v1/faults", fault).0;
    assert_eq!(stage(r#"{"type":"mirrorThrottled","count":2}"#), 200);
    assert_eq!(stage(r#"{"type":"mirrorDown","count":4294967295}"#), 200);
    assert_eq!([stage(r#"{"type":"fire"}"#), stage("{")], [400, 400]);
    assert_eq!([(); 4].map(|()| status()), [429, 429, 503, 503]);
    network.rest("DELETE", "/sandbox/v1/faults", "");
    assert_eq!(status(), 200);
}

#[test]
fn a_funded_account_is_paid_for_by_the_treasury() {
    let network = Network::new();
    let before = network.balance(2);
    let (_, created) = network.rest("POST", "/sandbox/v1/accounts", r#"{"tinybars":777}"#);
    let shown = network.get(&format!(
        "accounts/{}",
        created["evmAddress"].as_str().unwrap()
    ));
    assert_eq!(
        (&shown["account"], network.balance(1024), network.balance(2)),
        (&created["accountId"], 777, before - 777)
    );
    assert!(network.sandbox.create_account(u64::MAX).is_err());
}
