//! `hak call` and `hak tools`.

use serde_json::json;

use crate::support::*;

#[test]
fn with_no_configuration_it_pays_on_a_sandbox_that_lasts() {
    let hak = Hak::new();
    let first = hak.call(TRANSFER, &pay(5), &[]).exits(0);
    assert_eq!(first.json()["raw"]["status"], "SUCCESS");
    assert!(
        first.json()["raw"]["transactionId"]
            .as_str()
            .unwrap()
            .starts_with("0.0.1002@")
    );
    assert_eq!(first.err, "");
    hak.run(&["call", "transfer_hbar", &pay(6)])
        .exits(0)
        .prints(&["✓", "0.0.1002@"])
        .hides("\x1b");
    assert_eq!(hak.received(), hbar(11));
}

#[test]
fn parameters_come_from_an_argument_a_file_or_standard_input() {
    let hak = Hak::new();
    hak.write("pay.json", pay(1));
    hak.call(TRANSFER, "@pay.json", &[]).exits(0);
    hak.feed(&["call", TRANSFER, "-"], pay(2).as_bytes())
        .exits(0);
    hak.run(&["call", BALANCE]).exits(0).prints(&["0.0.1002"]);
    hak.call(TRANSFER, "pay.json", &[])
        .refuses(&["write @pay.json"]);
    hak.call(TRANSFER, "@missing.json", &[])
        .refuses(&["missing.json", "no such file"]);
    assert_eq!(hak.received(), hbar(3));
}

#[test]
fn a_person_is_given_flags_and_commands_where_a_model_is_given_parameters_and_tools() {
    let hak = Hak::with(&format!("{}action = \"ask\"\n", cap(50)));
    let call = |amount| hak.run(&["call", TRANSFER, &pay(amount)]);
    call(1).exits(0);
    call(1)
        .exits(6)
        .prints(&["a new --idempotency-key"])
        .hides("details.result");
    call(60)
        .exits(4)
        .prints(&["must decide"])
        .hides("Tell the")
        .hides("get_call_status_tool");
    hak.call(TRANSFER, &pay(60), &[])
        .prints(&["Tell the owner", "get_call_status_tool"]);
    hak.run(&["pause", "--reason", "odd"]).exits(0);
    call(2).exits(3).prints(&["hak resume"]).hides("Tell the");
    hak.run(&["resume"]).prints(&["is lifted", "Reason: odd"]);
    assert_eq!(hak.received(), hbar(1));
}

#[test]
fn an_amount_is_read_from_its_digits() {
    let hak = Hak::new();
    hak.call(
        TRANSFER,
        r#"{"transfers":[{"accountId":"0.0.1003","amount":99999990.00000001}]}"#,
        &[],
    )
    .exits(0);
    assert_eq!(hak.received(), 9_999_999_000_000_001);
}

#[test]
fn the_exit_code_says_how_it_ended() {
    let hak = Hak::with(&format!("{}{}action = \"ask\"\n", cap(100), cap(50)));
    let nobody = json!({ "transfers": [{ "accountId": "0.0.999999", "amount": 1 }] }).to_string();
    for (tool, params, exit, status, code) in [
        (TRANSFER, nobody, 1, "ERROR", json!("INVALID_ACCOUNT_ID")),
        (TRANSFER, pay(-1), 2, "ERROR", json!("INVALID_PARAMS")),
        (
            TRANSFER,
            "{".to_owned(),
            2,
            "ERROR",
            json!("INVALID_PARAMS"),
        ),
        ("transfer_hbra", pay(1), 2, "ERROR", json!("UNKNOWN_TOOL")),
        (TRANSFER, pay(101), 3, "ERROR", json!("POLICY_BLOCKED")),
        (TRANSFER, pay(60), 4, "PENDING_APPROVAL", json!(null)),
    ] {
        let raw = &hak.call(tool, &params, &[]).exits(exit).json()["raw"];
        assert_eq!(
            (&raw["status"], &raw["errorCode"]),
            (&json!(status), &code),
            "{params}"
        );
    }
    assert_eq!(hak.received(), 0);
}

#[test]
fn a_dry_run_gives_the_decision_and_pays_nothing() {
    let hak = Hak::with(&cap(100));
    assert_eq!(
        hak.call(TRANSFER, &pay(5), &["--dry-run"]).exits(0).json()["raw"]["decision"],
        "allow"
    );
    hak.run(&["call", TRANSFER, &pay(500), "--dry-run"])
        .exits(3)
        .prints(&["max_amount", "500"]);
    assert_eq!(hak.received(), 0);
}

#[test]
fn a_key_pays_once_across_processes() {
    let hak = Hak::new();
    let id = || {
        hak.call(TRANSFER, &pay(5), &["--idempotency-key", "rent"])
            .exits(0)
            .json()["raw"]["transactionId"]
            .clone()
    };
    assert_eq!(id(), id());
    hak.call(TRANSFER, &pay(6), &["--idempotency-key", "rent"])
        .exits(2)
        .prints(&["IDEMPOTENCY_CONFLICT"]);
    assert_eq!(hak.received(), hbar(5));
}

#[test]
fn a_repeat_exits_6_even_if_the_first_result_could_not_be_printed() {
    let hak = Hak::new();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let unheard = Run::of(
        hak.command(&["call", TRANSFER, &pay(5)])
            .stdout(writer)
            .spawn()
            .unwrap(),
    );
    assert!(unheard.err.contains("ended as SUCCESS"), "{unheard:?}");

    let repeat = hak.run(&["call", TRANSFER, &pay(5)]);
    assert_eq!(hak.received(), hbar(5));
    repeat
        .exits(6)
        .prints(&["ALREADY_PAID", "--idempotency-key"]);
    hak.call(TRANSFER, &pay(5), &["--idempotency-key", "again"])
        .exits(0);
    assert_eq!(hak.received(), hbar(10));
}

#[test]
fn text_from_the_ledger_cannot_steer_the_terminal() {
    let hak = Hak::new().env("CLICOLOR_FORCE", "1");
    let token = json!({ "tokenName": "a\u{1b}[2J\u{9b}\u{202e}b", "tokenSymbol": "X" }).to_string();
    let id = hak
        .call("create_fungible_token", &token, &[])
        .exits(0)
        .json()["raw"]["tokenId"]
        .clone();
    for run in [
        hak.run(&[
            "call",
            "get_token_info_query",
            &json!({ "tokenId": id }).to_string(),
        ]),
        hak.run(&["audit", "list"]),
    ] {
        run.exits(0)
            .prints(&["\x1b[0m"])
            .hides("\x1b[2J")
            .hides("\u{9b}")
            .hides("\u{202e}");
    }
    hak.env("NO_COLOR", "1")
        .run(&["tools"])
        .exits(0)
        .hides("\x1b");
}

#[test]
fn listing_tools_opens_nothing() {
    let hak = Hak::with("[[policy]]\ntype = \"budget\"\nlimits = { HBAR = \"5\" }\nper = \"day\"");
    hak.run(&["tools"])
        .exits(0)
        .prints(&[TRANSFER, "transaction", "query"]);
    hak.run(&["tools", "transfer_hbar"]).exits(0).prints(&[
        "transfers",
        "accountId",
        "required",
        "hak call transfer_hbar_tool",
    ]);
    assert_eq!(
        hak.run(&["tools", TRANSFER, "--json"]).exits(0).json()["inputSchema"]["type"],
        "object"
    );
    assert!(!hak.path("home").exists());
}

#[test]
fn flags_select_tools() {
    let hak = Hak::new();
    let (core, default, all) = (
        hak.tools(&["--plugins", "core"]),
        hak.tools(&[]),
        hak.tools(&["--plugins", "all,core"]),
    );
    assert!(core.len() < default.len() && default.len() < all.len());
    assert_eq!(hak.tools(&["--tools=all"]), default);
    assert_eq!(
        hak.tools(&["--tools=transfer_hbar, bulk_transfer_tool"]),
        [TRANSFER, "bulk_transfer_tool"]
    );
    let reading = hak.tools(&["--read-only"]);
    assert!(reading.contains(&BALANCE.to_owned()) && !reading.contains(&TRANSFER.to_owned()));
}

#[test]
fn a_tool_that_is_not_offered_says_why() {
    let hak = Hak::new();
    hak.run(&["tools", "transfer_hbra"]).refuses(&[TRANSFER]);
    hak.call("bulk_transfer", "{}", &[])
        .refuses(&["not loaded", "--plugins"]);
    hak.call(TRANSFER, &pay(1), &["--read-only"])
        .refuses(&["only tools that read"]);
    hak.call(TRANSFER, &pay(1), &["--tools", BALANCE])
        .refuses(&["not among"]);

    hak.write(
        "hak.toml",
        "[[policy]]\ntype = \"reject_tools\"\ntools = [\"transfer_hbar\"]",
    );
    assert!(!hak.tools(&[]).contains(&TRANSFER.to_owned()));
    hak.call(TRANSFER, &pay(1), &[]).exits(3);
    assert_eq!(hak.received(), 0);
}
