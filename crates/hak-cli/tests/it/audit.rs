//! `hak audit`.

use serde_json::{Value, json};

use crate::support::*;

/// A payment, a refusal, a malformed call and another payment.
fn with_history() -> Hak {
    let hak = Hak::with(&cap(10));
    for amount in [1, 11, -1, 2] {
        hak.call(TRANSFER, &pay(amount), &[]);
    }
    hak
}

fn column(hak: &Hak, key: &str, flags: &[&str]) -> Value {
    let entries = hak
        .run(&[&["audit", "list", "--json"], flags].concat())
        .exits(0)
        .json();
    entries
        .as_array()
        .unwrap()
        .iter()
        .map(|entry| entry[key].clone())
        .collect()
}

#[test]
fn every_outcome_is_listed_and_can_be_found() {
    let hak = with_history();
    assert_eq!(
        column(&hak, "outcome", &[]),
        json!(["success", "blocked", "invalid", "success"])
    );
    assert_eq!(column(&hak, "sequence", &["--limit", "2"]), json!([3, 4]));
    assert_eq!(
        column(
            &hak,
            "sequence",
            &["--outcome", "Blocked", "--tool", "transfer_hbar"]
        ),
        json!([2])
    );
    let id = column(&hak, "transactionIds", &[])[3][0]
        .as_str()
        .unwrap()
        .to_owned();
    assert_eq!(
        column(&hak, "sequence", &["--transaction", &id]),
        json!([4])
    );
    hak.run(&["audit", "list"])
        .exits(0)
        .prints(&["OUTCOME", "blocked", &id]);
}

#[test]
fn verify_names_the_first_entry_that_was_edited_or_removed() {
    for (tampering, sequence) in [
        ("UPDATE audit SET outcome = 'success' WHERE sequence = 2", 2),
        ("DELETE FROM audit WHERE sequence = 3", 3),
        ("DELETE FROM audit WHERE sequence = 4", 4),
    ] {
        let hak = with_history();
        hak.run(&["audit", "verify"])
            .exits(0)
            .prints(&["4 entries"]);
        rusqlite::Connection::open(hak.path("home/local/hak.sqlite"))
            .unwrap()
            .execute_batch(tampering)
            .unwrap();
        hak.run(&["audit", "verify"])
            .exits(1)
            .prints(&[&format!("entry {sequence} ")]);
        assert_eq!(
            hak.run(&["audit", "verify", "--json"]).exits(1).json()["sequence"],
            sequence
        );
    }
}

#[test]
fn a_head_that_was_kept_shows_a_chain_that_was_replaced() {
    let (hak, other) = (with_history(), with_history());
    let head = format!(
        "4:{}",
        hak.run(&["audit", "verify", "--json"]).exits(0).json()["hash"]
            .as_str()
            .unwrap()
    );
    hak.call(TRANSFER, &pay(3), &[]).exits(0);
    hak.run(&["audit", "verify", "--head", &head]).exits(0);
    other
        .run(&["audit", "verify", "--head", &head])
        .exits(1)
        .prints(&["rewritten"]);
    Hak::new()
        .run(&["audit", "verify", "--head", &head])
        .exits(1)
        .prints(&["missing"]);
}

#[test]
fn exports_hold_every_entry_and_no_formula() {
    let hak = Hak::with(&format!("[agents.\"=1+1\"]\n{}", cap(10)));
    let memo = "say \"hi\",\nthen stop";
    hak.call(
        TRANSFER,
        &json!({ "transfers": [{ "accountId": PAYEE, "amount": 1 }], "transactionMemo": memo })
            .to_string(),
        &["--agent", "=1+1"],
    )
    .exits(0);
    hak.call(TRANSFER, &pay(11), &[]).exits(3);

    let lines: Vec<Value> = hak
        .run(&["audit", "export"])
        .exits(0)
        .out
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert_eq!(
        (
            lines.len(),
            &lines[0]["detail"]["params"]["transactionMemo"]
        ),
        (2, &json!(memo))
    );

    let csv = hak
        .run(&["audit", "export", "--format", "csv"])
        .exits(0)
        .out;
    let rows: Vec<_> = csv::Reader::from_reader(csv.as_bytes())
        .into_records()
        .map(Result::unwrap)
        .collect();
    assert_eq!(
        [&rows[0][3], &rows[0][6], &rows[1][6]],
        ["'=1+1", "success", "blocked"]
    );
    let detail = &rows[0][10];
    assert!(
        detail.contains("params.transfers.1.accountId: 0.0.1003; "),
        "{detail}"
    );
    assert!(
        detail.contains("effects: Sends") && !detail.contains('{'),
        "{detail}"
    );
    assert_eq!(&rows[0][7], lines[0]["transactionIds"][0].as_str().unwrap());
}
