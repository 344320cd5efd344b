//! Files as Windows editors and people save them.

use serde_json::json;

use crate::support::*;

const CONFIG: &str = "# Limits — reviewed\nkey_file = \"key\"\n\n[[policy]]\nname = \"Zahlungsgröße\"\ntype = \"max_amount\"\nlimits = { HBAR = \"10.5\" }\n";
const DOTENV: &str = "HEDERA_NETWORK=sandbox\n# The payer\nHEDERA_ACCOUNT_ID=0.0.1005\n";

type Saving = fn(&str) -> Vec<u8>;

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

const HARMLESS: [Saving; 8] = [
    |text| text.replace('\n', "\r\n").into(),
    |text| format!("\u{feff}{text}").into(),
    |text| {
        utf16(
            &format!("\u{feff}{}", text.replace('\n', "\r\n")),
            u16::to_le_bytes,
        )
    },
    |text| utf16(&format!("\u{feff}{text}"), u16::to_be_bytes),
    |text| text.trim_end().into(),
    |text| format!("{} ", text.trim_end()).into(),
    |text| format!("\n\n{}\n", text.replace('\n', " \t\n\n")).into(),
    |text| format!("  {}", text.replace('\n', "\n\t")).into(),
];

fn files() -> [(&'static str, String); 4] {
    let params = serde_json::to_string_pretty(
        &json!({ "transfers": [{ "accountId": PAYEE, "amount": 10.5 }] }),
    )
    .unwrap();
    [
        ("hak.toml", CONFIG.to_owned()),
        (".env", DOTENV.to_owned()),
        ("key", format!("{}\n", well_known_key("0.0.1005"))),
        ("pay.json", params),
    ]
}

fn clean() -> Hak {
    let hak = Hak::new();
    files()
        .iter()
        .for_each(|(name, text)| hak.write(name, text));
    hak
}

#[track_caller]
fn assert_reads_as_clean(hak: &Hak) {
    hak.call(TRANSFER, "@pay.json", &[])
        .exits(0)
        .prints(&["0.0.1005@"]);
    assert_eq!(hak.received(), 1_050_000_000);
    assert_eq!(
        hak.call(TRANSFER, &pay("10.50000001"), &[]).exits(3).json()["raw"]["policyName"],
        "Zahlungsgröße"
    );
}

#[test]
fn line_endings_byte_order_marks_and_space_change_nothing() {
    for save in HARMLESS {
        let hak = Hak::new();
        files()
            .iter()
            .for_each(|(name, text)| hak.write(name, save(text)));
        assert_reads_as_clean(&hak);
    }
}

#[test]
fn what_is_not_text_or_is_too_large_is_named() {
    let latin1: Saving = |text| [text.as_bytes(), b"\n# caf\xe9"].concat();
    let unmarked: Saving = |text| utf16(text, u16::to_le_bytes);
    let huge: Saving = |text| format!("{text}{}", " ".repeat(4 << 20)).into();
    for (name, text) in files() {
        for (save, cause) in [
            (latin1, "save the file as UTF-8"),
            (unmarked, "save the file as UTF-8"),
            (huge, "4 MiB"),
        ] {
            let hak = clean();
            hak.write(name, save(&text));
            hak.call(TRANSFER, "@pay.json", &[]).refuses(&[name, cause]);
        }
    }
}

#[test]
fn values_in_hak_toml_are_read_in_any_case_and_exactly() {
    for (from, to) in [
        ("HBAR", "hbar"),
        ("\"max_amount\"", "\" Max_Amount \""),
        ("\"10.5\"", "10.5"),
        ("\"10.5\"", "' 10.50 '"),
    ] {
        let hak = clean();
        hak.write("hak.toml", CONFIG.replace(from, to));
        assert_reads_as_clean(&hak);
    }
}

#[test]
fn limits_under_a_name_close_to_hak_toml_are_not_passed_over() {
    let hak = Hak::new();
    hak.write("hak.toml.txt", cap(1));
    hak.call(TRANSFER, &pay(5), &[])
        .refuses(&["hak.toml.txt", "rename"]);
}

#[test]
fn dotenv_takes_the_usual_spellings_and_other_programs_lines() {
    for dotenv in [
        "export HEDERA_NETWORK='sandbox'\nHEDERA_ACCOUNT_ID = \"0.0.1005\"  # the payer",
        "NOTE=it's mine\nHEDERA_NETWORK=sandbox\nHEDERA_ACCOUNT_ID=0.0.1005  # Ann's\nPLACE=O'Hare",
        "HEDERA_NETWORK=sandbox\nHEDERA_ACCOUNT_ID=0.0.1005\nNOTE=don't share the PRIVATE_KEY\nDIR=C:\\tools\\",
        "hedera_network=Sandbox\nhedera_account_id=0.0.1005",
        "APP=My App\nPEM=\"a\nb\"\nHEDERA_NETWORK=sandbox\nME=0.0.1005\nHEDERA_ACCOUNT_ID=${ME}",
        "HEDERA_ACCOUNT_ID=\nHEDERA_NETWORK=sandbox\nHEDERA_ACCOUNT_ID=0.0.1005\nHEDERA_NETWORK=sandbox",
    ] {
        let hak = clean();
        hak.write(".env", dotenv);
        assert_reads_as_clean(&hak);
    }
}

#[test]
fn a_line_of_dotenv_that_matters_is_never_passed_over() {
    for (dotenv, parts) in [
        (
            "# a\n\nHEDERA_NETWORK: sandbox",
            &["line 3", "NAME=value"][..],
        ),
        ("set HEDERA_NETWORK=sandbox", &["line 1", "NAME=value"]),
        ("A=1\nHEDERA_NETWORK='sandbox", &["line 2", "quotes"]),
        (
            "OWNER='Ann\nHEDERA_NETWORK=sandbox\nPLACE=Jones'",
            &["line 1", "quotes"],
        ),
        (
            "HEDERA_NETWORK=sandbox\nHEDERA_ACCOUNT_ID=0.0.1005\nHEDERA_ACCOUNT_ID=0.0.1006",
            &["line 3", "line 2"],
        ),
        ("HEDERA_NETWORK=devnet", &["not a network. The choices"]),
        ("\nHEDERA_NETWORK=sandbx", &["line 2", "\"sandbox\""]),
    ] {
        let hak = Hak::new();
        hak.write(".env", dotenv);
        hak.run(&["tools"]).refuses(parts).refuses(&[".env"]);
    }
}

#[test]
fn a_key_file_that_holds_something_else_is_named() {
    let key = well_known_key("0.0.1005");
    for (text, cause) in [
        (String::new(), "empty"),
        (format!("HEDERA_PRIVATE_KEY={key}"), "digits alone"),
        (format!("\"{key}\""), "digits alone"),
        (key[1..].to_owned(), "hex"),
        (
            "-----BEGIN PRIVATE KEY-----\nAAAA\n-----END PRIVATE".to_owned(),
            "PEM",
        ),
        ("abandon ".repeat(24), "recovery phrase"),
    ] {
        let hak = clean();
        hak.write("key", text);
        hak.call(TRANSFER, &pay(1), &[])
            .refuses(&["key_file", cause])
            .hides(&raw(&key)[..20]);
    }
}
