//! `hak pay`, on the folder's own sandbox.

use serde_json::{Value, json};

use crate::support::{Hak, Run, hbar};

const CONTACTS: &str = "[contacts]\nana = \"0.0.1003\"\n\"José\" = \"0.0.1004\"\n";
const CLEAN: &str =
    "payee,amount,memo\nana,1500,March\nJosé,12.5,\n0.0.1005,2000.25,\"rent, März\"\n";

fn pay(hak: &Hak, file: impl AsRef<[u8]>, flags: &[&str]) -> Run {
    hak.write("march.csv", file);
    hak.run(&[&["pay", "march.csv", "--asset", "hbar"], flags].concat())
}

/// Each payee's credits on the ledger, in tinybars with the memo in base64.
fn credits(hak: &Hak) -> Value {
    let sandbox = hak_sandbox::Sandbox::open(&hak.path("home/sandbox")).unwrap();
    let of = |account: &str| {
        let path =
            format!("/api/v1/transactions?account.id={account}&transactiontype=cryptotransfer");
        let page: Value = serde_json::from_slice(&sandbox.rest("GET", &path, &[]).body).unwrap();
        let credit = |row: &Value| {
            let mut transfers = row["transfers"].as_array().unwrap().iter();
            let own = transfers.find(|it| it["account"] == account).unwrap();
            json!([own["amount"], row["memo_base64"]])
        };
        Vec::from_iter(page["transactions"].as_array().unwrap().iter().map(credit))
    };
    json!(["0.0.1003", "0.0.1004", "0.0.1005"].map(of))
}

fn paid_once() -> Value {
    json!([
        [[hbar(1500), "TWFyY2g="]],
        [[hbar(25) / 2, ""]],
        [[hbar(8001) / 4, "cmVudCwgTcOkcno="]],
    ])
}

fn utf16(text: &str) -> Vec<u8> {
    let units = "\u{feff}".encode_utf16().chain(text.encode_utf16());
    units.flat_map(u16::to_le_bytes).collect()
}

#[test]
fn a_payroll_is_paid_alike_however_it_was_saved() {
    let saved: [Vec<u8>; 5] = [
        CLEAN.into(),
        "\u{feff}Gehälter März;;\r\n;;\r\nEmpfänger;Betrag (HBAR);Memo\r\nANA;1.500;March\r\nJose\u{301};12,50;\r\n0.0.1005;2.000,25;rent, März\r\nSumme;3.512,75;\r\n;;\r\n".into(),
        utf16("Name\tAccount ID\tTeam\tAmount\tMemo\r\nAna Lind\t0.0.1003\tOps\t\"1,500.00\"\tMarch\r\nJosé\t\tOps\t12.50\t\r\nCy\t'0.0.1005\tOps\t\"2,000.25\"\trent, März\r\n"),
        "sep=|\rmemo|amount|to\rMarch|1 500 ℏ|ana\r|12,5 ℏ|josé\rrent, März|2\u{202f}000,25 ℏ|0.0.1005".into(),
        "0.0.1005, 2000.25, \"rent, März\"\n\n0.0.1003, 1500, March\n0.0.1004, 12.5\n".into(),
    ];
    let first = Hak::with(CONTACTS);
    pay(&first, CLEAN, &[])
        .exits(0)
        .prints(&["2  ana (0.0.1003)", "1500  paid"]);
    for file in &saved[1..] {
        let own = Hak::with(CONTACTS);
        pay(&own, file, &[]).exits(0);
        assert_eq!(credits(&own), paid_once());
        pay(&first, file, &[]).exits(6);
    }
    assert_eq!(credits(&first), paid_once());
}

#[test]
fn an_earlier_calls_rows_are_shown_by_this_files_lines() {
    let (hak, flags) = (
        Hak::with(CONTACTS),
        ["--idempotency-key", "march", "--json"],
    );
    pay(&hak, "ana,1\nJosé,2\n", &flags).exits(0);
    let again = pay(&hak, "payee;amount\nJosé;2\n\nana;1\n", &flags)
        .exits(0)
        .json();
    let rows = again["raw"]["rows"].as_array().unwrap().iter();
    let rows: Value = rows
        .map(|it| json!([it["line"], it["name"], it["amount"], it["status"]]))
        .collect();
    assert_eq!(
        rows,
        json!([[2, "José", "2", "paid"], [4, "ana", "1", "paid"]])
    );
    assert_eq!(hak.received(), hbar(1));
}

#[test]
fn every_bad_row_is_named_at_once_and_nothing_is_paid() {
    let hak = Hak::with(CONTACTS);
    let file = "March\n\npayee,amount\nana,5\nanna,5\nJosé,\"1,500\"\n0.0.999999,2\nana,5\n0.0.1005,1,500\n0.0.1006,1e-9\n";
    let refusal = pay(&hak, file, &["--json"]).exits(2).json();
    let problems = refusal["raw"]["details"]["problems"].as_array().unwrap();
    let lines: Value = problems.iter().map(|it| it["line"].clone()).collect();
    assert_eq!(lines, json!([5, 6, 7, 8, 9, 10]), "{refusal:#}");
    assert_eq!(problems[3]["sameAsLine"], 4);
    pay(&hak, file, &[]).exits(2).prints(&[
        "line 5: \"anna\"",
        "line 6: the amount \"1,500\" is ambiguous",
        "line 8: ",
        "--allow-repeats",
        "too many decimals",
    ]);
    assert_eq!(credits(&hak), json!([[], [], []]));

    pay(&hak, "ana,5\nana,5\n", &["--allow-repeats", "--dry-run"]).exits(0);
    pay(
        &hak,
        "ana,5\nana,5\n",
        &["--allow-repeats", "--memo", "March"],
    )
    .exits(0);
    assert_eq!(credits(&hak)[0], json!([[hbar(10), "TWFyY2g="]]));
}

#[test]
fn a_file_that_is_no_payroll_is_refused_with_the_cause() {
    let hak = Hak::with(CONTACTS);
    for (file, cause) in [
        (b"PK\x03\x04\x14\0".to_vec(), "is a workbook"),
        (
            b"payee,amount\nJos\xe9,5\n".to_vec(),
            "line 2: this is not UTF-8",
        ),
        ("0.0.1003,1\n".repeat(11_001).into(), "limit of 10,000 rows"),
        (vec![b'\n'; (4 << 20) + 1], "limit of 4 MiB"),
    ] {
        pay(&hak, file, &[]).refuses(&[cause]);
    }
    hak.write("march.csv", CLEAN);
    hak.run(&["pay", "march.csv", "--asset", "USD"])
        .refuses(&["--asset", "[tokens]"]);
    assert_eq!(hak.received(), 0);
}

#[test]
fn a_line_gets_its_own_outcome_among_those_of_one_amount() {
    let (hak, flags) = (
        Hak::with(CONTACTS),
        ["--idempotency-key", "march", "--json"],
    );
    let (one, two) = ("ab".repeat(20), "cd".repeat(20));
    let lines = [
        format!("0x{one};7;"),
        format!("0x{two};7;"),
        "ana;7;rent".to_owned(),
        "ana;7;food".to_owned(),
    ];
    let ids = |lines: &[String]| {
        let file = format!("payee;amount;memo\n{}\n", lines.join("\n"));
        let result = pay(&hak, file, &flags).exits(0).json();
        let rows = result["raw"]["rows"].as_array().unwrap().iter();
        Vec::from_iter(rows.map(|it| json!([it["accountId"], it["transactionId"]])))
    };
    let mut expected = ids(&lines);
    expected.reverse();
    assert_eq!(ids(&Vec::from_iter(lines.into_iter().rev())), expected);
    assert_eq!(hak.received(), hbar(14));
}

#[test]
fn a_cap_for_each_payee_does_not_hide_the_bad_lines() {
    let cap = "[[policy]]\ntype = \"budget\"\neach = \"recipient\"\nlimits = { HBAR = \"9\" }\nper = \"24h\"\n";
    let hak = Hak::with(&format!("{CONTACTS}{cap}"));
    pay(&hak, "payee,amount\nana,1\n0.0.99999,1\n0.0.88888,1\n", &[])
        .exits(1)
        .prints(&["line 3", "line 4"]);
    assert_eq!(hak.received(), 0);
}
