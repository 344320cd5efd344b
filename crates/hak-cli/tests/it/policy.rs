//! `hak policy check` and `hak budget`.

use serde_json::json;

use crate::support::*;

const BUDGET: &str = "[[policy]]\ntype = \"budget\"\nlimits = { HBAR = \"500\" }\nper = \"24h\"\n";

fn example(amount: &str, expect: &str) -> String {
    format!(
        "[[example]]\ntool = \"{TRANSFER}\"\nparams = {{ transfers = [{{ accountId = \"{PAYEE}\", amount = {amount} }}] }}\nexpect = \"{expect}\"\n"
    )
}

#[test]
fn it_explains_the_policies_and_runs_the_examples() {
    let examples = [
        example("50", "allow"),
        example("50.00000001", "ask"),
        example("\"101\"", "block"),
    ]
    .concat();
    let hak = Hak::with(&format!(
        "{}{}name = \"large\"\naction = \"ask\"\n{examples}",
        cap(100),
        cap(50)
    ));
    hak.run(&["policy", "check"])
        .exits(0)
        .prints(&["100 HBAR", "large", "Left open", "3 of 3"]);
    assert_eq!(hak.received(), 0);
    assert_eq!(
        hak.run(&["approvals", "list", "--json"]).exits(0).json(),
        json!([])
    );
}

#[test]
fn an_example_that_gets_another_decision_or_none_fails() {
    let hak = Hak::with(
        &[
            cap(100),
            example("101", "allow"),
            example("-1", "block"),
            example("1", "allow"),
        ]
        .concat(),
    );
    let report = hak.run(&["policy", "check", "--json"]).exits(1).json();
    let decisions: Vec<_> = report["examples"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| json!([it["decision"], it["passed"]]))
        .collect();
    assert_eq!(
        json!(decisions),
        json!([["block", false], ["error", false], ["allow", true]])
    );
    hak.run(&["policy", "check"])
        .exits(1)
        .prints(&["1 of 3", "Expected allow"]);
}

#[test]
fn examples_do_not_depend_on_what_has_been_spent() {
    let hak = Hak::with(&format!("{BUDGET}{}", example("400", "allow")));
    hak.call(TRANSFER, &pay(400), &[]).exits(0);
    hak.run(&["policy", "check"]).exits(0);
}

#[test]
fn a_cap_a_budget_and_a_list_of_payees_hold_across_processes() {
    let hak = Hak::with(&format!(
        "{}{BUDGET}[[policy]]\ntype = \"allow_recipients\"\naccounts = [\"{PAYEE}\"]",
        cap(100)
    ));
    let calls: Vec<_> = (0..6)
        .map(|_| {
            hak.command(&["call", TRANSFER, &pay_again(100)])
                .spawn()
                .unwrap()
        })
        .collect();
    let mut codes: Vec<_> = calls
        .into_iter()
        .map(|child| Run::of(child).code.unwrap())
        .collect();
    codes.sort_unstable();
    assert_eq!(codes, [0, 0, 0, 0, 3, 3]);
    assert_eq!(hak.received(), hbar(400));
    hak.call(TRANSFER, &pay(1).replace(PAYEE, "0.0.1004"), &[])
        .exits(3);

    let budget = &hak.run(&["budget", "--json"]).exits(0).json()[0];
    assert_eq!([&budget["limit"], &budget["held"]], ["500", "0"]);
    assert!(
        budget["spent"].as_str().unwrap().starts_with("400.0")
            && budget["remaining"].as_str().unwrap().starts_with("99.9"),
        "{budget}"
    );
    hak.run(&["budget"])
        .exits(0)
        .prints(&["REMAINING", "500", "24h"]);
}

#[test]
fn a_rate_limit_holds_across_processes() {
    let hak = Hak::with("[[policy]]\ntype = \"rate_limit\"\nmax = 2\nper = \"1h\"");
    for exit in [0, 0, 3] {
        hak.call(TRANSFER, &pay_again(1), &[]).exits(exit);
    }
}

#[test]
fn a_repeat_window_of_zero_is_named_as_a_gap_and_pays_each_time() {
    for (window, exit, paid) in [("1h", 6, 5), ("0s", 0, 10), (" 0 ", 0, 10)] {
        let hak = Hak::with(&format!("repeat_window = \"{window}\"\n{}", cap(100)));
        let report = hak.run(&["policy", "check", "--json"]).exits(0).json();
        assert_eq!(report.to_string().contains("repeat_window"), exit == 0);
        hak.call(TRANSFER, &pay(5), &[]).exits(0);
        hak.call(TRANSFER, &pay(5), &[]).exits(exit);
        assert_eq!(hak.received(), hbar(paid));
    }
}
