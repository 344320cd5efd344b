//! Paying a file, and being paid, through a guard.

use super::*;

const ANA: &str = "ana's own words";
const BEN: &str = "ben's own words";
const WAIT: &str = "wait_for_payment_tool";
const PLUGINS: &str = "plugins = [\"core\", \"payments\", \"explorer\"]\n";
const TWO_APPROVERS: &str = r#"
[[policy]]
type = "max_amount"
limits = { HBAR = "100", USDC = "1000" }
action = "ask"
approvers = ["ana", "ben"]
quorum = 2
"#;

/// Another of the sandbox's accounts, in a folder of its own.
fn person(site: &Site, account: &str) -> Hak {
    Hak::with(&site.sandbox.as_network("local"))
        .env("HEDERA_ACCOUNT_ID", account)
        .env("HEDERA_PRIVATE_KEY", site.sandbox.key_of(account))
}

#[test]
fn a_payroll_is_stopped_mended_approved_by_two_killed_and_paid_once() {
    let site = Site::unsealed("");
    let token = json!({ "tokenName": "Dollar", "tokenSymbol": "USDC", "decimals": 2, "initialSupply": 1_000_000 });
    let token = site
        .hak
        .call("create_fungible_token", &token.to_string(), &[])
        .exits(0)
        .json();
    let token = token["raw"]["tokenId"].as_str().unwrap();
    let latecomer = person(&site, PAYEE);
    latecomer
        .call(
            "update_account",
            r#"{"maxAutomaticTokenAssociations":0}"#,
            &[],
        )
        .exits(0);
    let new_account = |_| {
        let made = site.mirror("POST", "/sandbox/v1/accounts", &json!({}));
        made["accountId"].as_str().unwrap().to_owned()
    };
    let mut staff: Vec<_> = (0..39).map(new_account).collect();
    staff.insert(16, PAYEE.to_owned());

    let contacts = staff
        .iter()
        .enumerate()
        .map(|(at, id)| format!("person{at} = \"{id}\"\n"));
    let contacts: String = contacts.collect();
    site.configure(&format!(
        "{PLUGINS}[contacts]\n{contacts}[tokens]\nUSDC = \"{token}\"\n{TWO_APPROVERS}"
    ));
    site.owner(&["key", "seal"]).exits(0);
    site.answering(&["approvers", "add", "ana"], &[PASSPHRASE, ANA])
        .exits(0);
    site.answering(&["approvers", "add", "ben"], &[PASSPHRASE, BEN])
        .exits(0);
    let guard = site.start();

    let line = |at: usize| format!("Person{at};1.{at:03},50;Payslip {at}\r\n");
    let mended = format!(
        "Payee;Amount;Memo\r\n{}",
        (0..40).map(line).collect::<String>()
    );
    let pay = |file: &str| {
        site.hak.write("march.csv", file);
        site.hak
            .run(&["pay", "march.csv", "--asset", "usdc", "--json"])
    };
    let cents = || -> Vec<_> {
        let path = format!("/api/v1/tokens/{token}/balances?limit=100");
        let page = site.mirror("GET", &path, &json!({}));
        let held = |id: &String| {
            page["balances"]
                .as_array()
                .unwrap()
                .iter()
                .find(|it| it["account"] == **id)
        };
        (staff.iter().map(held))
            .map(|it| it.map_or(0, |it| it["balance"].as_u64().unwrap()))
            .collect()
    };

    let sent = site.sent();
    let refusal = pay(&(mended.clone() + &line(3))).exits(2).json();
    let problems = refusal["raw"]["details"]["problems"]
        .as_array()
        .unwrap()
        .iter();
    assert_eq!(
        Value::from_iter(problems.map(|it| json!([it["line"], it["code"], it["sameAsLine"]]))),
        json!([
            [18, "TOKEN_NOT_ASSOCIATED_TO_ACCOUNT", null],
            [42, "REPEATED_ROW", 5]
        ]),
        "{refusal:#}"
    );
    assert_eq!(site.sent(), sent);

    latecomer
        .call(
            "associate_token",
            &json!({ "tokenIds": [token] }).to_string(),
            &[],
        )
        .exits(0);
    let waiting = pay(&mended).exits(4).json();
    let id = waiting["raw"]["approvalId"].as_str().unwrap();
    site.answering(&["approvals", "approve", id, "--by", "ana"], &[ANA])
        .exits(0);
    pay(&mended).exits(4);
    assert_eq!(cents(), [0; 40]);

    // With no receipts the guard stays among its first transactions, and is killed there.
    let fault = json!({ "type": "receiptsUnavailable", "count": u32::MAX });
    site.mirror("POST", "/sandbox/v1/faults", &fault);
    let approving = answered(
        &site.hak,
        &["approvals", "approve", id, "--by", "ben"],
        &[BEN],
    );
    eventually(|| cents() != [0; 40]);
    drop(guard);
    Run::of(approving);
    assert!(cents().contains(&0));
    site.mirror("DELETE", "/sandbox/v1/faults", &json!({}));

    // A guard takes no approval from before its start on trust.
    let _guard = site.start();
    let stopped = pay(&mended).exits(5).json();
    let paid = |row: &Value| row["status"] == "paid";
    let shown: Vec<_> = stopped["raw"]["rows"]
        .as_array()
        .unwrap()
        .iter()
        .map(paid)
        .collect();
    assert_eq!(shown, Vec::from_iter(cents().iter().map(|it| *it > 0)));
    let id = stopped["raw"]["approvalId"].as_str().unwrap();
    for (name, words) in [("ana", ANA), ("ben", BEN)] {
        site.answering(&["approvals", "approve", id, "--by", name], &[words])
            .exits(0);
    }
    let finished = pay(&mended).exits(0).json();
    let owed: Vec<_> = (0..40).map(|at| 100_050 + at * 100).collect();
    assert_eq!(cents(), owed);
    let rows = finished["raw"]["rows"].as_array().unwrap();
    assert!(rows.len() == 40 && rows.iter().all(paid));
    assert_eq!(
        json!([rows[16]["line"], rows[16]["name"], rows[16]["accountId"]]),
        json!([18, "person16", PAYEE])
    );
    pay(&mended).exits(6);
    assert_eq!(cents(), owed);
}

fn send_rent(site: &Site) -> Value {
    let rent =
        json!({ "transfers": [{ "accountId": ACCOUNT, "amount": 5 }], "transactionMemo": "rent" });
    person(site, PAYEE)
        .call(TRANSFER, &rent.to_string(), &[])
        .exits(0)
        .json()
}

fn rent_for(order: &str) -> Value {
    json!({ "memo": "rent", "asset": "HBAR", "minAmount": 5, "orderId": order, "timeoutSeconds": 0 })
}

#[test]
fn a_payment_stays_counted_when_the_guard_is_killed() {
    let site = Site::sealed(&format!("{PLUGINS}{LIMITS}"));
    let sent = send_rent(&site);
    let wait = |order: &str| site.hak.call(WAIT, &rent_for(order).to_string(), &[]);
    for is_again in [false, true] {
        let _guard = site.start();
        let paid = wait("March").exits(0).json();
        assert_eq!(paid["raw"]["transactionId"], sent["raw"]["transactionId"]);
        assert_eq!(paid["raw"]["alreadyCounted"], is_again);
        assert_eq!(code_of(wait("April").exits(1)), "NOT_PAID");
        site.database().execute_batch("DELETE FROM tags").unwrap();
    }
    let _guard = site.start();
    site.database().execute_batch("DELETE FROM calls").unwrap();
    for order in ["March", "April"] {
        assert_eq!(code_of(wait(order)), "STORE_UNAVAILABLE");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_program_counts_its_payments_with_the_guard() {
    use hedera_agent_kit::config::{Config, Sources};
    use hedera_agent_kit::{Toolkit, plugins};

    let site = Site::sealed(&format!("{PLUGINS}{LIMITS}"));
    let _guard = site.start();
    send_rent(&site);
    let config = Config::load(Sources::file(site.hak.path("hak.toml"))).unwrap();
    let builder = Toolkit::builder(config.network().clone()).guard(site.hak.path(""));
    let kit = builder.plugin(plugins::explorer_plugin()).build().unwrap();
    for is_again in [false, true] {
        let paid = kit.call(WAIT, rent_for("March")).await;
        assert_eq!(
            paid.raw().get("alreadyCounted"),
            Some(&is_again.into()),
            "{paid:?}"
        );
    }
    let other = site.hak.call(WAIT, &rent_for("April").to_string(), &[]);
    assert_eq!(code_of(other), "NOT_PAID");
}
