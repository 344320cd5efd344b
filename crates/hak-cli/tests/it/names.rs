//! `[contacts]` and `[tokens]` in `hak.toml`.

use serde_json::json;

use crate::support::{Hak, PAYEE, TRANSFER, hbar, pay};

const ANA: &str = "[contacts]\n\"Ana María\" = \"0.0.1003\"\nj.smith = \"0.0.1004\"\n";

fn pay_ana(amount: u32) -> String {
    pay(amount).replace(PAYEE, "ana maría")
}

#[test]
fn a_fault_in_the_names_is_refused_with_its_line() {
    let policy = |keys: &str| format!("[tokens]\nUSDC = \"0.0.7\"\n[[policy]]\n{keys}");
    for (rest, problem) in [
        (
            "\"ANA MARÍA\" = \"0.0.5\"",
            &["line 4", "are the same name"][..],
        ),
        (
            "\"0.0.5\" = \"ben\"",
            &["line 4", "the name goes on the left"],
        ),
        ("ben = \"ana\"", &["line 4", "is not an id"]),
        ("ben = 1004", &["line 4", "one id in quotes"]),
        ("Ben Ng = \"0.0.5\"", &["line 4", "put a name with spaces"]),
        ("account_id = \"0.0.5\"", &["line 4", "belongs at the top"]),
        ("[tokens]\nhbar = \"0.0.5\"", &["line 5", "choose another"]),
        (
            &policy("type = \"allow_recipients\"\naccounts = [\n\"j.smith\",\n\"ben\"]"),
            &["line 10", "\"ben\" is not an id, or a name"],
        ),
        (
            &policy("type = \"block_recipients\"\naccounts = [\"usdc\"]"),
            &["line 8", "is a token"],
        ),
        (
            &policy("type = \"block_recipients\"\naccounts = \"my contacts\""),
            &["cannot be used in block_recipients"],
        ),
        (
            &policy("type = \"max_amount\"\nlimits = { \"J.Smith\" = \"5\" }"),
            &["line 8", "is a contact"],
        ),
        (
            &policy("type = \"max_amount\"\nlimits = { usdc = \"5\", \"0.0.7\" = \"9\" }"),
            &["line 8", "listed twice"],
        ),
    ] {
        let hak = Hak::with(&format!("{ANA}{rest}"));
        hak.run(&["tools"]).refuses(problem);
    }
}

#[test]
fn policies_take_names_and_the_owner_is_shown_them() {
    let hak = Hak::new();
    let token = json!({ "tokenName": "T", "tokenSymbol": "T", "initialSupply": 1000 });
    let made = hak.call("create_fungible_token", &token.to_string(), &[]);
    let made = made.exits(0).json();
    let token = made["raw"]["tokenId"].as_str().unwrap();
    hak.write(
        "hak.toml",
        format!(
            r#"plugins = ["all"]
trusted_issuers = ["usdc"]
policy = [
  {{ type = "max_amount", limits = ["100 usdc", "10 HBAR"] }},
  {{ type = "budget", limits = {{ Usdc = "500", HBAR = "50" }}, per = "24h" }},
  {{ type = "block_recipients", accounts = ["J.SMITH"] }},
  {{ type = "allow_recipients", accounts = "My Contacts" }},
  {{ type = "max_amount", limits = {{ HBAR = "5", "*" = "unlimited" }}, action = "ask" }},
]
{ANA}[tokens]
USDC = "{token}""#
        ),
    );
    let usdc = format!("USDC ({token})");
    let airdrop = |amount| {
        let rows = json!([{ "accountId": "Ana María", "amount": amount }]);
        let params = json!({ "tokenId": "USDC", "recipients": rows });
        hak.call("airdrop_fungible_token", &params.to_string(), &[])
    };
    airdrop(101).exits(3).prints(&[&format!("101 {usdc}")]);
    airdrop(100).exits(0);
    for (to, refusal) in [
        ("j.smith", "blocked j.smith (0.0.1004)"),
        ("0.0.1005", "not listed"),
    ] {
        let params = pay(1).replace(PAYEE, to);
        hak.call(TRANSFER, &params, &[]).exits(3).prints(&[refusal]);
    }
    let asked = hak.call(TRANSFER, &pay_ana(6), &[]).exits(4).json();
    (hak.run(&["approvals", "list"])).prints(&["6 HBAR in all, to Ana María (0.0.1003)."]);
    let id = asked["raw"]["approvalId"].as_str().unwrap();
    (hak.run(&["approvals", "approve", id]).exits(0)).prints(&["Ana María (0.0.1003)"]);
    assert_eq!(hak.received(), hbar(6));
    hak.run(&["budget"]).prints(&[&usdc]);
    (hak.run(&["policy", "check"]).exits(0))
        .prints(&[&format!("100 {usdc}"), "All are on the ledger"]);
}

#[test]
fn a_check_flags_what_the_ledger_lacks() {
    let listed = "[[policy]]\ntype = \"allow_topics\"\ntopics = [\"0.0.7777\"]\n";
    let hak = Hak::with(&format!("{listed}{ANA}"));
    (hak.run(&["policy", "check"]).exits(0)).prints(&["topic 0.0.7777 does not exist"]);

    let names = format!("{ANA}ben = \"0.0.99999\"\n[tokens]\nGold = \"0.0.1003\"\n");
    hak.write("hak.toml", &names);
    hak.run(&["policy", "check"]).exits(1).prints(&[
        "Contact \"ben\": account 0.0.99999 does not exist",
        "Token \"Gold\": token 0.0.1003 does not exist",
    ]);

    let gone = hak.serve(&["--ephemeral"]).as_network("local");
    hak.write(
        "hak.toml",
        format!("account_id = \"0.0.1002\"\n{names}{gone}"),
    );
    (hak.run(&["policy", "check"]).exits(0))
        .prints(&["mirror node failed, so 4 of 4 ids were not checked"])
        .hides("does not exist");
}
