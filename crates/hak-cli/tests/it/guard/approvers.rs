//! Named approvers, quorums, and putting an edit in force.

use super::*;

const ANA: &str = "ana's own words";
const BEN: &str = "ben's own words";

fn two_of_three() -> String {
    format!("{LIMITS}approvers = [\"Ana\", \"ben\", \"cy\"]\nquorum = 2\n")
}

fn approve(site: &Site, id: &str, by: &str, passphrase: &str) -> Run {
    site.answering(&["approvals", "approve", id, "--by", by], &[passphrase])
}

#[test]
fn two_approvers_release_what_one_cannot() {
    let site = Site::sealed(&two_of_three());
    site.answering(&["approvers", "add", "ANA"], &[PASSPHRASE, ANA])
        .exits(0);
    let guard = site.start();
    site.answering(&["approvers", "add", "ben"], &[PASSPHRASE, PASSPHRASE])
        .refuses(&["must differ"]);
    site.answering(&["approvers", "add", "ben"], &[PASSPHRASE, BEN])
        .exits(0);
    let params = json!({ "transfers": [{ "accountId": PAYEE, "amount": 40 }, { "accountId": "0.0.1004", "amount": 20 }], "transactionMemo": "Invoice 42" });
    let asked = site
        .hak
        .call(TRANSFER, &params.to_string(), &[])
        .exits(4)
        .json();
    let id = asked["raw"]["approvalId"].as_str().unwrap();
    let card = site
        .hak
        .run(&["approvals", "list"])
        .prints(&["Invoice 42", "2 of ana, ben, cy"]);
    assert!(
        card.out
            .lines()
            .nth(1)
            .unwrap()
            .ends_with("60 HBAR in all, to 2 recipients."),
        "{card:?}"
    );

    assert_eq!(
        approve(&site, id, "ana", ANA).exits(0).json()["approvedBy"],
        json!(["ana"])
    );
    assert_eq!(approve(&site, id, " Ana", ANA).json()["state"], "pending");
    assert_eq!(code_of(approve(&site, id, "ben", ANA)), "WRONG_PASSPHRASE");
    assert_eq!(
        code_of(approve(&site, id, "ben", PASSPHRASE)),
        "NOT_AN_APPROVER"
    );
    assert_eq!(
        code_of(site.answering(&["resume", "--by", "ana"], &[ANA])),
        "WRONG_PASSPHRASE"
    );

    // After a start, what was not used must be given again.
    drop(guard);
    let guard = site.start();
    assert_eq!(guard.ready["reopenedApprovals"], 1);
    assert_eq!(
        (
            approve(&site, id, "ben", BEN).json()["state"].clone(),
            site.received()
        ),
        (json!("pending"), 0)
    );
    assert_eq!(
        approve(&site, id, "ana", ANA).exits(0).json()["raw"]["status"],
        "SUCCESS"
    );
    let last = site.audit("approved").pop().unwrap();
    assert_eq!(
        (&last["detail"]["by"], &last["detail"]["proof"]),
        (
            &json!("ana"),
            &json!("their own passphrase, at the command line")
        )
    );

    // Nor does the word of someone who has been removed count.
    let id = site.ask(70);
    approve(&site, &id, "ben", BEN).exits(0);
    site.owner(&["approvers", "remove", "ben"]).exits(0);
    assert_eq!(
        (
            approve(&site, &id, "ana", ANA).json()["approvedBy"].clone(),
            site.received()
        ),
        (json!(["ana"]), 40)
    );
    assert_eq!(
        site.answering(&["approvals", "deny", &id, "--by", "ana"], &[ANA])
            .json()["state"],
        "denied"
    );
}

#[test]
fn every_ask_that_fired_must_be_satisfied() {
    let ask = |who: &str| {
        format!(
            "[[policy]]\ntype = \"max_amount\"\nlimits = {{ HBAR = \"5\" }}\naction = \"ask\"\napprovers = \"{who}\"\n"
        )
    };
    let site = Site::unsealed(&(ask("ana") + &ask("ben")));
    let id = site.ask(10);
    let by = |name| {
        site.hak
            .run(&["approvals", "approve", &id, "--by", name, "--json"])
    };
    assert_eq!(code_of(by("cy")), "NOT_AN_APPROVER");
    assert_eq!(
        (by("ana").json()["waitsFor"].clone(), site.received()),
        (json!([{ "missing": 1, "approvers": ["ben"] }]), 0)
    );
    by("Ben").exits(0);
    assert_eq!(site.received(), 10);

    for (keys, problem) in [
        (
            "action = \"ask\"\napprovers = [\"a\", \"A\"]\nquorum = 2",
            "quorum of 2 and 1 approvers",
        ),
        ("quorum = 2", "add action"),
        ("action = \"ask\"\nquorum = 0", "1 or more"),
    ] {
        site.configure(&format!("{}{keys}", crate::support::cap(5)));
        site.hak.run(&["policy", "check"]).refuses(&[problem]);
    }
}

#[test]
fn an_edit_counts_once_it_is_applied_and_needs_no_restart() {
    let site = Site::sealed(LIMITS);
    let _guard = site.start();
    let id = site.ask(60);
    site.configure(&LIMITS.replace("\"150\"", "\"70\""));
    site.hak
        .run(&["policy", "check"])
        .prints(&["until you run `hak apply`"]);
    let shown = site.owner(&["apply", "--dry-run"]).json();
    let changes = shown["changes"]
        .as_array()
        .unwrap()
        .iter()
        .filter_map(Value::as_str);
    assert_eq!(
        changes
            .filter(|it| !it.starts_with(' '))
            .collect::<Vec<_>>(),
        [
            r#"- limits = { HBAR = "150" }"#,
            r#"+ limits = { HBAR = "70" }"#
        ]
    );
    assert_eq!(site.owner(&["apply"]).exits(0).json()["applied"], true);
    site.owner(&["approvals", "approve", &id]).exits(0);
    assert_eq!(code_of(site.pay(20)), "POLICY_BLOCKED");

    for (edit, problem) in [
        ("policy = [", "line"),
        ("[store]\nurl = \"sqlite:other\"", "Stop the guard"),
        ("[store]\nurl = \"memory\"", "persistent store"),
        ("tools = [\"no_such\"]", "no_such"),
    ] {
        site.configure(edit);
        site.owner(&["apply"]).refuses(&[problem]);
    }
    site.pay(10).exits(0);
    assert_eq!(
        (code_of(site.pay(1)), site.received()),
        ("POLICY_BLOCKED".to_owned(), 70)
    );
}
