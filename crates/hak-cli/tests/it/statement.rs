//! `hak statement`.

use std::collections::HashMap;

use hak_sandbox::Sandbox;
use hedera_agent_kit::Amount;
use serde_json::{Value, json};

use crate::support::{Hak, PAYEE, TRANSFER};

/// Each line's cells by their headings.
pub(crate) fn lines(file: &str) -> Vec<HashMap<String, String>> {
    assert!(file.starts_with("\u{feff}time,"), "{file}");
    let lines = csv::Reader::from_reader(file.as_bytes()).into_deserialize();
    lines.map(Result::unwrap).collect()
}

fn pay(hak: &Hak, amount: &str, memo: &str) {
    let params =
        json!({ "transfers": [{ "accountId": PAYEE, "amount": amount }], "transactionMemo": memo });
    hak.call(TRANSFER, &params.to_string(), &[]).exits(0);
}

#[test]
fn the_csv_sums_to_the_balance_and_its_memos_stay_text() {
    let hak = Hak::with("[contacts]\n\"Zoë\" = \"0.0.1003\"\n");
    let memos = [
        ("=1+1", "'=1+1"),
        ("-2", "'-2"),
        ("007", "'007"),
        ("a\t\"b\",\nc 給与", "a\t\"b\",\nc 給与"),
    ];
    memos
        .iter()
        .for_each(|(memo, _)| pay(&hak, "0.00000001", memo));
    let lines = lines(&hak.run(&["statement", "--format", "csv"]).exits(0).out);

    let tinybars = |cell: &str| {
        let size = cell.trim_start_matches('-').parse::<Amount>();
        size.map_or(0, |it| it.to_tinybars().unwrap()) * if cell.starts_with('-') { -1 } else { 1 }
    };
    let sandbox = Sandbox::open(&hak.path("home/sandbox")).unwrap();
    let account = sandbox.rest("GET", "/api/v1/accounts/0.0.1002", &[]).body;
    let balance = &serde_json::from_slice::<Value>(&account).unwrap()["balance"]["balance"];
    assert_eq!(
        *balance,
        lines.iter().map(|it| tinybars(&it["net"])).sum::<i64>()
    );
    assert_eq!(*balance, tinybars(&lines[5]["balance"]));
    for (line, (_, cell)) in lines[1..].iter().zip(memos) {
        let cells = ["memo", "amount", "counterparty", "name", "origin"].map(|it| &line[it]);
        assert_eq!(cells, [cell, "-0.00000001", PAYEE, "Zoë", "kit"]);
    }
    hak.run(&["statement"])
        .exits(0)
        .prints(&["Zoë (0.0.1003)", r#"a\t"b",\nc"#, "add up"]);
}

#[test]
fn a_last_day_is_included_in_the_zone_that_is_named() {
    let hak = Hak::new().env("TZ", "Asia/Tokyo");
    let sandbox = Sandbox::open(&hak.path("home/sandbox")).unwrap();
    let now = hedera_agent_kit::jiff::Timestamp::try_from(sandbox.now().unwrap()).unwrap();
    let wait = |seconds: i64| {
        sandbox
            .advance_clock(std::time::Duration::from_secs(seconds.unsigned_abs()))
            .unwrap()
    };
    // To 14:30 UTC, which is half an hour before midnight in Tokyo.
    wait(86_400 - now.as_second() % 86_400 + 14 * 3600 + 1800);
    pay(&hak, "1", "before midnight");
    wait(3600);
    pay(&hak, "2", "after midnight");
    wait(86_400);

    let day = hak.run(&["statement", "--json"]).json()["rows"][0]["time"]
        .as_str()
        .unwrap()[..10]
        .to_owned();
    let day = ["statement", "--from", &day, "--to", &day];
    hak.run(&day)
        .exits(0)
        .prints(&["before midnight", "23:59:59, Asia/Tokyo time"])
        .hides("after midnight");
    hak.run(&[&day[..], &["--time-zone", "UTC"]].concat())
        .exits(0)
        .prints(&["before midnight", "after midnight"]);

    for (flags, cause) in [
        (["--from", "01/02/2026"], "1 February or 2 January"),
        (
            ["--from=2026-03-02", "--to=2026-03-01"],
            "ends before it begins",
        ),
        (["--from", "2999-01-01"], "has only reached"),
        (
            ["--to", "2001-01-01"],
            "before the history of 0.0.1002 begins",
        ),
        (["--time-zone", "EST"], "Europe/Berlin"),
    ] {
        hak.run(&[&["statement"], &flags[..]].concat())
            .refuses(&[cause]);
    }
}

#[tokio::test]
async fn a_difference_is_named_and_fails_the_command() {
    // A mirror whose present balance has 5 tinybars that no transaction brought.
    let sandbox = Sandbox::ephemeral();
    let answer = async move |uri: axum::http::Uri| {
        let reply = sandbox.rest("GET", &uri.to_string(), &[]);
        let mut body: Value = serde_json::from_slice(&reply.body).unwrap();
        if let Some(balance) = body.pointer_mut("/balance/balance") {
            *balance = (balance.as_i64().unwrap() + 5).into();
        }
        body.to_string()
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    let mirror = axum::Router::new().fallback(answer);
    tokio::spawn(axum::serve(listener, mirror).into_future());

    let hak = Hak::with(&format!(
        "account_id = \"0.0.1002\"\n[network]\nname = \"local\"\nmirror_url = \"http://{address}\"\n"
    ));
    let run = tokio::task::spawn_blocking(move || hak.run(&["statement", "--format", "csv"]));
    let run = run.await.unwrap().exits(1).prints(&["Does not add up"]);
    assert!(run.err.contains("is 0.00000005 more than"), "{run:?}");
}
