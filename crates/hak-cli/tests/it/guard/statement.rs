//! A statement where the guard has the journal and the names.

use super::*;
use crate::statement::lines;

#[test]
fn the_guard_says_who_paid_and_approved_and_vouches_for_it() {
    let site = Site::unsealed(&format!("{LIMITS}\n[contacts]\nana = \"{PAYEE}\"\n"));
    site.pay(1).exits(0);
    site.owner(&["key", "seal"]).exits(0);
    assert_eq!(
        code_of(site.hak.run(&["statement", "--json"])),
        "GUARD_UNAVAILABLE"
    );
    let guard = site.start();
    site.pay(2).exits(0);
    site.owner(&["approvals", "approve", &site.ask(60)])
        .exits(0);
    // An edit that has not been applied gives no names.
    site.configure(&format!("{LIMITS}\n[contacts]\neve = \"{PAYEE}\"\n"));

    let payments = || {
        let lines = lines(&site.hak.run(&["statement", "--format", "csv"]).exits(0).out);
        let payments = lines.iter().filter(|it| it["type"] == "transfer");
        let cells = ["amount", "name", "origin", "agent", "approvers"];
        Vec::from_iter(payments.map(|it| cells.map(|cell| &*it[cell]).join(" ")))
    };
    let expected = [
        "-1 ana kit default ",
        "-2 ana kit default ",
        "-60 ana kit default owner",
    ];
    assert_eq!(payments(), expected);
    assert_eq!(guard.get("/api/statement", None).0, 401);

    let forge = "UPDATE calls SET document = replace(document, '[\"owner\"]', '[\"ben\"]')";
    site.database().execute(forge, []).unwrap();
    assert_eq!(payments()[2], "-60 ana unverified  ");
}
