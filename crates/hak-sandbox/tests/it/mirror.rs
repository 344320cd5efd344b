//! Paging, filters and errors on the mirror node.

use serde_json::json;

use crate::network::*;
use crate::requests::*;

/// A ledger with something on every list: tokens 1024 and 1025, collections 1026 and 1027,
/// account 1028 and schedules 1029 and 1030.
pub(crate) fn populated() -> Network {
    let network = Network::new();
    let custom_fees = vec![
        fee(CAROL, fixed(1, None)),
        fee(CAROL, percent(1, (1, 9), false)),
    ];
    let tokens = [
        network.new_token(pb::TokenCreateTransactionBody {
            custom_fees,
            ..fungible()
        }),
        network.new_token(pb::TokenCreateTransactionBody {
            name: "Other".into(),
            ..fungible()
        }),
    ];
    let collections = [
        network.new_collection(Vec::new()),
        network.new_collection(vec![fee(CAROL, royalty(5, Some(1)))]),
    ];
    let closed = network.new_account(plain_account());
    for amount in [1, 2] {
        network.ok(Data::ScheduleCreate(schedule(pay(ALICE, BOB, amount))), &[]);
    }
    for other in [ALICE, BOB] {
        network.ok(approve(None, OPERATOR, other, 5), &[]);
        for (token, collection) in tokens.into_iter().zip(collections) {
            network.ok(give(token, OPERATOR, other, 100), &[]);
            network.ok(approve(Some(token), OPERATOR, other, 5), &[]);
            network.ok(approve_nfts(collection, OPERATOR, other, &[]), &[]);
        }
    }
    for (serial, token) in (1..).zip(tokens) {
        network.ok(airdrop(units(token, &[(OPERATOR, -1), (closed, 1)])), &[]);
        network.ok(airdrop(nft(collections[0], serial, OPERATOR, closed)), &[]);
    }
    assert_eq!(
        network.run(pay(ALICE, BOB, 1), &[]),
        Receipt(Status::InvalidSignature)
    );
    network.ok(give(tokens[0], ALICE, BOB, 50), &[ALICE]);
    network
}

#[test]
fn every_list_pages_to_the_same_items_in_either_order() {
    let network = populated();
    let lists = [
        ("accounts?balance=false", "accounts"),
        ("balances?", "balances"),
        ("transactions?", "transactions"),
        ("transactions?account.id=0.0.1003", "transactions"),
        ("tokens?", "tokens"),
        ("tokens?account.id=0.0.1003", "tokens"),
        ("tokens/0.0.1024/balances?", "balances"),
        ("tokens/0.0.1026/nfts?", "nfts"),
        ("schedules?", "schedules"),
        ("network/nodes?", "nodes"),
        ("accounts/0.0.1002/tokens?", "tokens"),
        ("accounts/0.0.1002/nfts?", "nfts"),
        ("accounts/0.0.1002/nfts?token.id=0.0.1027", "nfts"),
        ("accounts/0.0.1002/allowances/crypto?", "allowances"),
        ("accounts/0.0.1002/allowances/tokens?", "allowances"),
        ("accounts/0.0.1002/allowances/nfts?", "allowances"),
        ("accounts/0.0.1002/airdrops/outstanding?", "airdrops"),
        ("accounts/0.0.1028/airdrops/pending?", "airdrops"),
    ];
    for (route, field) in lists {
        let read = |paging| network.all(&format!("{route}&{paging}"), field);
        let mut whole = read("order=asc&limit=100");
        assert!(whole.len() > 1, "{route}");
        assert_eq!(read("order=asc&limit=1"), whole, "{route}");
        whole.reverse();
        assert_eq!(read("order=desc&limit=2"), whole, "{route}");
    }
}

#[test]
fn filters_narrow_a_list() {
    let network = populated();
    let cases = [
        (
            "accounts?account.id=gt:0.0.1002&account.id=lte:1005&account.id=ne:1004",
            "accounts",
            2,
        ),
        ("tokens?type=NON_FUNGIBLE_UNIQUE", "tokens", 2),
        ("tokens?name=othe", "tokens", 1),
        ("tokens/1024/balances?account.balance=gt:100", "balances", 2),
        ("tokens/1026/nfts?serialnumber=gte:2", "nfts", 2),
        ("tokens/1026/nfts?account.id=1003", "nfts", 0),
        ("accounts/1002/nfts?spender.id=1003", "nfts", 0),
        ("accounts/1003/allowances/nfts?owner=false", "allowances", 2),
        (
            "accounts/1028/airdrops/pending?token.id=1026",
            "airdrops",
            2,
        ),
        ("transactions?result=fail", "transactions", 1),
        ("transactions?transactiontype=tokenmint", "transactions", 2),
        ("transactions?account.id=1003&type=debit", "transactions", 1),
        ("schedules?account.id=1003", "schedules", 0),
    ];
    for (route, field, count) in cases {
        assert_eq!(network.all(route, field).len(), count, "{route}");
    }
}

#[test]
fn errors_have_the_mirror_nodes_status_and_body() {
    let network = Network::new();
    let not_found = json!({ "_status": { "messages": [{ "message": "Not found" }] } });
    for route in [
        "accounts/0.0.999999",
        "accounts/1.2.3",
        "tokens/0.0.1002",
        "tokens/5/nfts/1",
        "schedules/5",
        "transactions/0.0.2-1-1",
    ] {
        assert_eq!(
            network.rest("GET", &format!("/api/v1/{route}"), ""),
            (404, not_found.clone()),
            "{route}"
        );
    }
    let malformed = [
        "accounts/alice",
        "accounts/0.0.99999999999999999999",
        "accounts?limit=0",
        "accounts?order=up",
        "accounts?colour=red",
        "tokens/5/nfts/0",
        "tokens?token.id=near:5",
        "transactions/0.0.2@1.1",
        "transactions?timestamp=1.0123456789",
    ];
    for route in malformed {
        let (status, body) = network.rest("GET", &format!("/api/v1/{route}"), "");
        assert!(
            status == 400 && body["_status"]["messages"][0]["message"].is_string(),
            "{route}: {status} {body}"
        );
    }
}

#[test]
fn an_accounts_history_from_a_time_pages_through_children_and_scheduled_runs() {
    let network = Network::new();
    network.ok(pay(OPERATOR, ALICE, 1), &[]);
    let start = network
        .ok(pay(ALICE, BOB, 1), &[ALICE])
        .consensus_timestamp
        .unwrap();
    network.ok(pay_new_addresses(1, 1), &[]);
    network.send(&network.body(BOB, pay(BOB, CAROL, 1)), &[]);
    network.ok(Data::ScheduleCreate(schedule(pay(OPERATOR, BOB, 1))), &[]);
    let route = format!(
        "transactions?account.id=0.0.1002&timestamp=gte:{}.{:09}&order=asc&limit=2",
        start.seconds, start.nanos
    );
    let rows = network.all(&route, "transactions");
    let describe = |row: &serde_json::Value| {
        format!(
            "{} {} {}",
            row["name"].as_str().unwrap(),
            row["nonce"],
            row["scheduled"]
        )
    };
    assert_eq!(
        rows.iter().map(describe).collect::<Vec<_>>(),
        [
            "CRYPTOTRANSFER 0 false",
            "CRYPTOCREATEACCOUNT 1 false",
            "CRYPTOTRANSFER 0 false",
            "SCHEDULECREATE 0 false",
            "CRYPTOTRANSFER 0 true",
        ]
    );
}

#[test]
fn accounts_and_a_tokens_holders_page_through_a_range_of_numbers() {
    let network = Network::new();
    let num = network.new_token(fungible());
    for holder in [ALICE, BOB, CAROL] {
        network.ok(give(num, OPERATOR, holder, 1), &[]);
    }
    let listed = |route: &str, field| {
        let range = "account.id=gte:0.0.1003&account.id=lte:0.0.1005&limit=1";
        let rows = network.all(&format!("{route}{range}"), field);
        rows.iter()
            .map(|row| row["account"].clone())
            .collect::<Vec<_>>()
    };
    assert_eq!(
        listed("accounts?", "accounts"),
        ["0.0.1003", "0.0.1004", "0.0.1005"]
    );
    let holders = format!("tokens/0.0.{num}/balances?");
    assert_eq!(listed(&holders, "balances"), ["0.0.1004", "0.0.1003"]);
    assert_eq!(
        listed(&(holders + "order=asc&"), "balances"),
        ["0.0.1003", "0.0.1004"]
    );
}
