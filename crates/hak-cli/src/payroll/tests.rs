use hedera_agent_kit::{EntityId, Names, Network};

use super::*;

const USDC: EntityId = EntityId::from_num(5005);
const PAID: &str = "0.0.1003 1500 March | 0.0.1004 12.5 | 0.0.1005 1234567.25 a, b";

fn read_with(text: &str, hints: &Hints) -> Result<Payroll> {
    let names = (Names::default().with_contact("ana", EntityId::from_num(1003)))
        .and_then(|it| it.with_contact("Ben Ó", EntityId::from_num(1004)))
        .and_then(|it| it.with_contact("Sum", EntityId::from_num(1009)))
        .and_then(|it| it.with_token("USDC", USDC))?;
    let network = Network::named("local")?;
    read(text, &Terms::new(&names, &network, Some(USDC)), hints)
}

/// The rows, or else all that is wrong.
fn outcome_with(text: &str, hints: &Hints) -> Result<String, String> {
    let payroll = read_with(text, hints).map_err(|it| it.message().to_owned())?;
    let problems = payroll.problems.iter();
    let problems: Vec<_> = problems
        .map(|it| format!("line {}: {}", it.line.unwrap(), it.problem))
        .collect();
    let row = |it: &Row| {
        format!(
            "{} {} {}",
            it.account_id,
            it.amount,
            it.memo.as_deref().unwrap_or_default()
        )
    };
    let rows: Vec<_> = payroll
        .rows
        .iter()
        .map(|it| row(it).trim().to_owned())
        .collect();
    match problems.is_empty() {
        true => Ok(rows.join(" | ")),
        false => Err(problems.join("\n")),
    }
}

fn outcome(text: &str) -> Result<String, String> {
    outcome_with(text, &Hints::default())
}

#[track_caller]
fn assert_refused(text: &str, words: &str) {
    let refusal = outcome(text).expect_err(text);
    assert!(refusal.contains(words), "{text:?}: {refusal}");
}

#[test]
fn one_payroll_reads_alike_however_it_was_saved() {
    for text in [
        "payee,amount,memo\nana,1500,March\nBen Ó,12.5,\n0.0.1005,1234567.25,\"a, b\"\n",
        "Recipient;Amount (USDC);Reference\r\nANA;1.500;March\r\nben ó;12,50;\r\n0.0.1005;1.234.567,25;a, b\r\n",
        "sep=|\rAccount ID|USDC|Memo\r0.0.1003|1 500|March\r0.0.1004|12,5\r0.0.1005|1\u{a0}234\u{a0}567,25|a, b",
        "memo\tnet_pay\tpayTo\nMarch\t1'500.–\tana\n\t12.50\tBen Ó\na, b\t1’234’567.25\t0.0.1005\n",
        "Payroll, March 2026\nPaid from,0.0.1002,\n,,\n\nNo,Name,Wallet address,Dept,Amount,Currency,Memo,Notes\n1,Ana,0.0.1003,R&D,\"1,500\",usdc,March,late\n,,,,,,\n2,Ben Ó,,R&D,12.50,USDC,,\n3,\"Cy, Jr\",0.0.1005,Ops,\"12,34,567.25\",USDC,\"a, b\",\n,Total,,,\"1,236,079.75\",,,\nExported on Friday\n",
        "ana,1500,March\nBen Ó,12.5\n0.0.1005,1234567.25,\"a, b\"",
        "March payroll\nAna Smith;0.0.1003;1500;March\nBen;0.0.1004;12,5;\nCy;0.0.1005;1234567,25;a, b\n;;1236079,75;",
        " PAYEE , AMOUNT , MEMO ,\n '0.0.1003 , \"USDC 1,500.00\" , March ,\n=\"0.0.1004\",12.5usdc,,\n\"=\"\"0.0.1005\"\"\",1.23456725E+06, \"a, b\" ,\n",
        "Empfänger;Betrag;Verwendungszweck\nana;1500;March\n# a remark\nEmpfänger;Betrag;Verwendungszweck\nBen Ó;12,5;\nZwischensumme;1512,5\n0.0.1005;1234567,25;a, b\nGesamt;1236079,75",
        "```csv\npayee,amount,memo\n,(USDC),\nana,１５００,March\nBen Ó,１２．５,\n0.0.1005,1234567.25,\"a, b\"\n```\n",
        "ACCOUNTID,Amount (USDC),Value (USD),memo\n0.0.1003,1500.00,1499,March\n0.0.1004,12.50,12,\n0.0.1005,1234567.25,7,\"a, b\"",
    ] {
        assert_eq!(outcome(text).as_deref(), Ok(PAID), "{text:?}");
    }
}

#[test]
fn an_amount_is_settled_by_its_column_and_never_by_the_separator() {
    let column = |separator: char, cells: &[&str]| {
        let rows = cells.iter().map(|it| format!("ana{separator}\"{it}\"\n"));
        format!("payee{separator}amount\n{}", rows.collect::<String>())
    };
    for separator in [',', ';', '\t'] {
        for cells in [
            &["1,500"][..],
            &["1.500", "20"],
            &["1,500", "2.000"],
            &["1,500", "2.5", "3,5"],
            &["1.500", "2 000,50"],
        ] {
            assert_refused(&column(separator, cells), "line 2: the amount \"1");
            assert_refused(&column(separator, cells), "could be 1500 or 1.5");
        }
        for (cells, first) in [
            (&["1,500", "2.50"][..], "1500"),
            (&["1,500", "2,50"], "1.5"),
            (&["1.500", "0.125"], "1.5"),
            (&["1.500", "1.000.000"], "1500"),
            (&["1,500", "2 000,125"], "1.5"),
            (&["1234,567"], "1234.567"),
        ] {
            let rows = outcome(&column(separator, cells)).unwrap();
            assert_eq!(rows.split(' ').nth(1), Some(first), "{cells:?}");
        }
    }
    let hints = Hints {
        decimal: Some(Mark::Comma),
        ..Hints::default()
    };
    assert_eq!(
        outcome_with(&column(';', &["1.500"]), &hints).unwrap(),
        "0.0.1003 1500"
    );
    assert!(
        outcome_with(&column(';', &["1.50"]), &hints)
            .unwrap_err()
            .contains("--decimal")
    );
}

#[test]
fn an_amount_that_its_comma_has_split_is_not_paid() {
    for text in [
        "payee,amount\nana,1,500",
        "payee,amount\nana,12,50",
        "payee,amount,\nana,1,500",
        "payee,amount,memo\nana,1,500",
        "payee,amount,memo\nana,12,50\nBen Ó,13,75",
        "payee,amount,memo\nana,1,500.25,",
        "payee,amount,memo\nana,1.500,25",
        "payee,amount,memo\nana,1,500 USDC",
        "payee,amount,memo\nana,1,500,rent",
        "payee,amount,memo\nana,1,500\nBen Ó,2.50,rent",
        "payee,amount,memo,team\nana,1,50,000\nBen Ó,2.50,,",
        "payee,amount,team\nana,1,500",
        "payee,amount,hours,memo\nana,1,500,40\nBen Ó,7,40",
        "payee,hours,amount,memo\nana,7,5,1000,",
        "payee, amount, memo\nana, 1,500",
        "ana,1,500\nBen Ó,20",
        "ana,12,50,rent",
    ] {
        assert_refused(text, "ambiguous");
    }
    for (text, rows) in [
        ("payee,amount,memo\nana,100,48213", "0.0.1003 100 48213"),
        ("payee,amount,memo\nana,\"1\",\"500\"", "0.0.1003 1 500"),
        ("payee,amount,memo\nana,1.25,500", "0.0.1003 1.25 500"),
        (
            "payee,amount,memo\nana,5,13th month",
            "0.0.1003 5 13th month",
        ),
        ("payee,amount,hours\nana,800,40", "0.0.1003 800"),
    ] {
        assert_eq!(outcome(text).as_deref(), Ok(rows));
    }
}

#[test]
fn what_cannot_be_paid_is_named() {
    for (row, cause) in [
        ("ana;-5", "negative"),
        ("ana;(5.00)", "negative"),
        ("ana;5−", "negative"),
        ("ana;0,00", "zero"),
        ("ana;", "no amount"),
        ("dora", "no amount"),
        (";5", "no payee"),
        ("anna;5", "did you mean \"ana\""),
        ("0.0.1003-aaaaa;5", "checksum"),
        ("ana;$5", "in \"$\", but --asset is USDC"),
        ("ana;5 HBAR", "in \"HBAR\""),
        ("ana;5k", "not a number"),
        ("ana;5%", "not a number"),
        ("ana;1,50,0", "not a number"),
        ("ana;01.03.2026", "not a number"),
        ("ana;#REF!", "not a number"),
        ("ana;1.23457E+11", "rounded"),
        ("ana;5;rent;March", "more cells"),
        ("Total;8", "the total is 8, but the rows add up to 7"),
        ("Sum;7", "could be the contact"),
        ("ana;5;\"big\n0.0.1005;6;small", "never closed"),
        ("ana;5;\"big\n0.0.1005;6;small\"", "contains other rows"),
    ] {
        let text = format!("payee;amount;memo\n0.0.1004;7\n{row}\n");
        assert_refused(&text, "line 3: ");
        assert_refused(&text, cause);
    }
    for (text, cause) in [
        ("", "empty"),
        ("payee,amount\n", "no payments"),
        ("payee amount\nana 5", "no payee and amount"),
        ("payee,hours\nana,5", "no heading names the amount column"),
        (
            "payee,Gross,Net\nana,5.5,4.5",
            "column 2 (\"Gross\") and column 3 (\"Net\")",
        ),
        ("payee,Tax amount\nana,5", "--amount-column 2"),
        ("payee,Amount ($)\nana,5", "in \"$\""),
        ("payee,Amount (thousands)\nana,5", "THOUSANDS"),
        (
            "payee,amount,currency\nana,5,EUR",
            "line 2: it is in \"EUR\"",
        ),
        ("payee,amount\n,$\nana,5", "line 2: the amounts are in"),
        ("payee,amount\nana,5\n\ndora;6", "line 4: "),
        ("payee,amount\nana,5\n\nana 6", "line 4: "),
        ("ana,5,EUR", "line 1: it is in \"EUR\""),
        (
            "name,account,amount\nana,0.0.1004,5",
            "names the contact ana (0.0.1003)",
        ),
        (
            "account,wallet,amount\n0.0.1003,0.0.1004,5",
            "--payee-column",
        ),
        ("from,amount\n0.0.1003,5", "--payee-column"),
        (
            "ana,5\npayee,amount\nBen Ó,6",
            "line 1: it looks like a payment",
        ),
        ("anna,5\nBen Ó,6", "line 1: \"anna\""),
        ("ana\nBen Ó,6", "line 1: it has no amount"),
        ("dora,five\nBen Ó,6", "line 1: "),
    ] {
        assert_refused(text, cause);
    }
}

#[test]
fn columns_can_be_chosen() {
    let mut hints = Hints::default();
    hints.columns.amount_column = Some("net".to_owned());
    hints.columns.memo_column = Some("none".to_owned());
    let text = "payee;Gross;Net;Note\nana;5;4;private";
    assert_eq!(outcome_with(text, &hints).unwrap(), "0.0.1003 4");
}

#[test]
fn lines_are_the_files_own() {
    for end in ["\n", "\r\n", "\r"] {
        let text = "sep=;\nTitle\n\npayee;amount;memo\nana;1;\"two\nlines\"\n\n;;\nana;x\n\n\nana;2\nnobody;3".replace('\n', end);
        let payroll = read_with(&text, &Hints::default()).unwrap();
        assert_eq!(
            Vec::from_iter(payroll.rows.iter().map(|it| it.line)),
            [5, 12]
        );
        assert_eq!(
            Vec::from_iter(payroll.problems.iter().filter_map(|it| it.line)),
            [9, 13]
        );
    }
}

#[test]
fn the_limit_is_ten_thousand_rows() {
    let file = |rows| format!("payee,amount\n{}", "0.0.1003,1\n".repeat(rows));
    assert_eq!(
        read_with(&file(MAX_ROWS), &Hints::default())
            .unwrap()
            .rows
            .len(),
        MAX_ROWS
    );
    assert_refused(&file(MAX_ROWS + 1), "limit of 10,000 rows");
}

#[test]
fn a_column_that_could_be_the_one_to_pay_is_never_passed_over() {
    for (text, words) in [
        ("payee,amount\nana,(5.00) USDC\n", "negative"),
        (
            "Employee,Gross,Tax,Take home\nana,100.00,20.00,80.00\n",
            "--amount-column",
        ),
        (
            "Employee,Gross pay,Net pay this month\nana,100.00,80.00\n",
            "--amount-column",
        ),
        (
            "Employee,Salary,Pay this period\nana,1200.00,100.00\n",
            "--amount-column",
        ),
        ("Nombre;Salario;Neto\nana;100;80\n", "--amount-column"),
        (
            "Vendor,Amount,Already paid,Balance due\nana,100.00,20.00,80.00\n",
            "--amount-column",
        ),
        (
            "Name,Amount,Referred by\nCarla Diaz,5,0.0.1009\n",
            "--payee-column",
        ),
        (
            "Payee,Amount,Referred by\nCarla Diaz,5,ana\n",
            "--payee-column",
        ),
        (
            "name,wallet,amount\nana,0x00112233445566778899aabbccddeeff00112233,9\n",
            "may be another account",
        ),
    ] {
        assert_refused(text, words);
    }
    for text in [
        "payee;amount;tax\nana;80;20\n",
        "No;Employee;Salary;Hours\n1;ana;80;40\n",
    ] {
        assert_eq!(outcome(text).unwrap(), "0.0.1003 80");
    }
}
