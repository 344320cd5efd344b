//! `[[contract]]` in `hak.toml`.

use hedera_agent_kit::config::{Config, Environment, Sources};
use hedera_agent_kit::{Status, codes};
use serde_json::{Value, json};

use crate::support::{Hak, TRANSFER, cap, hbar, pay};

pub(crate) const DEPOSIT: &str = "deposit(address asset, uint256 amount, address onBehalfOf)";
/// What [`make_pool`] makes: a token with no decimals, and a contract that takes any call.
pub(crate) const TOKEN: &str = "0.0.1024";
pub(crate) const POOL: &str = "0.0.1025";

const ROUTERS: &str = r#"[[contract]]
id = "0.0.7002"
kind = "uniswap-v2-router"
pools = [{ pair = ["HBAR", "0.0.7004"] }]
[[contract]]
id = "0.0.7003"
kind = "uniswap-v3-router"
quoter = "0.0.1003"
pools = [{ pair = ["0.0.7004", "HBAR"], fee = "0.05%" }, { pair = ["HBAR", "0.0.7005"], fee = 3000 }]
max_slippage = "0.5%"
"#;

pub(crate) fn make_pool(hak: &Hak) {
    let token = json!({ "tokenName": "T", "tokenSymbol": "T", "initialSupply": 1000 });
    (hak.call("create_fungible_token", &token.to_string(), &[])).prints(&[TOKEN]);
    let flags = ["--plugins", "all"];
    (hak.call("deploy_contract", r#"{"bytecode":"60016000f3"}"#, &flags)).prints(&[POOL]);
}

/// Seven lines, of which the function's heading is the fourth.
pub(crate) fn pool(recipients: &str) -> String {
    format!(
        r#"[[contract]]
id = "{POOL}"
recipients = [{recipients}]
[[contract.function]]
signature = "{DEPOSIT}"
spends = {{ amount = "amount", asset = "asset" }}
recipient = "onBehalfOf"
"#
    )
}

pub(crate) fn limit(tokens: u32) -> String {
    let limits = format!("{{ HBAR = \"10\", \"{TOKEN}\" = \"{tokens}\" }}");
    format!("[[policy]]\ntype = \"max_amount\"\nlimits = {limits}\n")
}

pub(crate) fn deposit(amount: u32, holder: &str) -> Value {
    json!({ "contractId": POOL, "function": DEPOSIT, "args": [TOKEN, amount.to_string(), holder] })
}

#[test]
fn a_fault_is_refused_with_its_line_and_the_right_spelling() {
    let pool = pool("");
    let (edited, with) = (
        |from: &str, to: &str| pool.replacen(from, to, 1),
        |rest: &str| format!("{pool}{rest}"),
    );
    let second = |signature: &str, rest: &str| {
        with(&format!(
            "[[contract.function]]\nsignature = \"{signature}\"\n{rest}"
        ))
    };
    let router = |from: &str, to: &str| ROUTERS.replacen(from, to, 1);
    let tuple = "open((uint24 fee, bool locked) terms)";
    for (config, line, advice) in [
        (
            ROUTERS.replace("[[contract]]", "[[contracts]]"),
            1,
            "mean \"contract\"",
        ),
        ("[contact]".to_owned(), 1, "mean \"contacts\""),
        (edited("[[contract]]", "[contract]"), 1, "like [[contract]]"),
        (
            ROUTERS.replace("[[contract]]", "[contract]"),
            5,
            "with [[contract]]",
        ),
        (edited(".function", ".functions"), 4, "mean \"function\""),
        (
            edited("contract.function", "function"),
            4,
            "write [[contract.function]]",
        ),
        (
            edited("[[contract.function]]", ""),
            7,
            "under [[contract.function]]",
        ),
        (
            format!("{ROUTERS}signature = \"f()\""),
            11,
            "put the heading",
        ),
        (edited("spends", "spend"), 6, "mean \"spends\""),
        (edited("asset = ", "assets = "), 6, "mean \"asset\""),
        (
            edited("{ amount = \"amount\", asset = \"asset\" }", "\"amount\""),
            6,
            "keys amount and asset",
        ),
        (edited("\"amount\"", "\"amuont\""), 6, "mean \"amount\""),
        (
            edited("recipient = \"onBehalfOf\"", ""),
            4,
            "does not mention onBehalfOf",
        ),
        (
            edited("recipient =", "recipients ="),
            7,
            "use the key \"recipient\"",
        ),
        (edited("[]", "[\"nobody\"]"), 3, "\"nobody\""),
        (edited("\"0.0.1025\"", "1025"), 2, "text in quotes"),
        (edited("0.0.1025", "pool"), 2, "\"pool\""),
        (edited("uint256", "unit256"), 5, "not a Solidity signature"),
        (with("plugins = [\"all\"]"), 8, "belongs at the top"),
        (
            with("[contract.function.require]\nread_only = true"),
            9,
            "belongs at the top",
        ),
        (
            with("max_slippage = \"1%\""),
            8,
            "belongs under [[contract]]",
        ),
        (with(&pool), 8, "described twice"),
        (
            second(
                "deposit(bytes32 amount)",
                "spends = { amount = \"amount\", asset = \"HBAR\" }",
            ),
            8,
            "cannot be an amount",
        ),
        (
            second(tuple, "require = { terms.fee.max = 500 }"),
            10,
            "\"terms.fee\" =",
        ),
        (
            second(tuple, "require = { \"terms.fee\" = 0.5 }"),
            10,
            "a whole number",
        ),
        (
            second("f(uint[] ids)", "require.ids[0] = 1"),
            10,
            "\"path[0]\"",
        ),
        (router("uniswap-v2-router", "saucerswap"), 3, "V1 router"),
        (router("pools", "pool"), 4, "mean \"pools\""),
        (router(", fee = 3000", ""), 9, "needs its fee tier"),
        (router("3000", "0.3"), 9, "not a fee tier"),
        (router("\"0.5%\"", "0.5"), 10, "with its sign"),
        (router("quoter = \"0.0.1003\"", ""), 5, "its quoter"),
    ] {
        let place = format!("line {line}:");
        Hak::with(&config)
            .run(&["tools"])
            .refuses(&[&place, advice]);
    }
}

#[test]
fn a_check_explains_the_descriptions_and_runs_examples_on_them() {
    let hak = Hak::new();
    make_pool(&hak);
    let example = |amount: u32, holder: &str, expect: &str| {
        let args = format!("[\"gold\", \"{amount}\", \"{holder}\"]");
        let params =
            format!("{{ contractId = \"pool\", function = \"{DEPOSIT}\", args = {args} }}");
        format!("[[example]]\ntool = \"call_contract\"\nparams = {params}\nexpect = \"{expect}\"\n")
    };
    let config = [
        format!("plugins = [\"all\"]\ntokens.gold = \"{TOKEN}\"\n"),
        format!("contacts = {{ pool = \"{POOL}\", ana = \"0.0.1003\" }}\n"),
        pool("\"ana\"").replace(POOL, "pool"),
        limit(100),
        example(100, "0.0.1002", "allow"),
        example(100, "ana", "allow"),
        example(101, "0.0.1002", "block"),
        example(1, "0.0.1004", "block"),
    ];
    hak.write("hak.toml", config.concat());
    (hak.run(&["policy", "check"]).exits(0)).prints(&[
        "Contract pool (0.0.1025) has these functions: deposit (spends amount of asset;",
        "only to the user, ana (0.0.1003).",
        "All are on the ledger",
        "4 of 4",
    ]);
    (hak.run(&["doctor"]).exits(0)).prints(&["Each id under [[contract]] is on the ledger"]);
    (hak.run(&["schema"]).exits(0)).prints(&["max_slippage", "withdraws"]);
}

#[test]
fn a_check_warns_of_what_descriptions_leave_open_and_of_wrong_ids() {
    let stake = |rest: &str| {
        let function = "[[contract.function]]\nsignature = \"stake(uint64 days, uint256 _amount)\"";
        format!("{ROUTERS}{}{function}\n{rest}\n", pool("\"0.0.7777\""))
    };
    let only = |ids: &str| format!("[[policy]]\ntype = \"allow_contracts\"\ncontracts = [{ids}]\n");
    let warnings = [
        "Router 0.0.7002 can swap only assets",
        "Contract 0.0.7003 is described, but \"allow_contracts\" does not list it",
        "Function stake of contract 0.0.1025 is described as spending nothing, so no limit counts its argument _amount",
    ];
    let ids = [
        "[[contract]]: id 0.0.7002 does not belong to a contract",
        "The quoter of 0.0.7003: id 0.0.1003 does not belong to a contract",
        "The recipients of 0.0.1025: account 0.0.7777 does not exist",
    ];
    let hak = Hak::with(&[stake(""), cap(5), only("\"0.0.7002\"")].concat());
    (hak.run(&["policy", "check"]).exits(0))
        .prints(&warnings)
        .prints(&ids)
        .prints(&["within 0.5% of a fresh quote from 0.0.1003, only in these pools: HBAR with 0.0.7004 at 0.05%, HBAR with 0.0.7005 at 0.3%"])
        .hides("Contract 0.0.7002 is described");
    hak.run(&["doctor"]).prints(&ids);

    let mended = [
        stake("require._amount.max = 0"),
        limit(5),
        only("\"0.0.7003\""),
    ];
    hak.write("hak.toml", mended.concat());
    (warnings.into_iter()).fold(hak.run(&["policy", "check"]).exits(0), |run, it| {
        run.hides(it)
    });
}

#[tokio::test(flavor = "multi_thread")]
async fn an_edited_description_applies_to_the_next_call() {
    let hak = Hak::new();
    make_pool(&hak);
    let edit = |tables: &str| {
        hak.write(
            "hak.toml",
            format!("plugins = [\"all\"]\n{}{tables}", limit(9)),
        )
    };
    edit("");
    let mut sources = Sources::file(hak.path("hak.toml"));
    let home = hak.path("home").display().to_string();
    sources.environment = Environment::from_variables([("HAK_HOME", home)]);
    let config = Config::load(sources).unwrap();
    let kit = config.reloading_toolkit(Config::build).await.unwrap();
    for (tables, refusal) in [
        (String::new(), "has no bound"),
        (pool(""), "is not among the recipients"),
        (pool("").replace("spends", "spend"), "line 10"),
    ] {
        edit(&tables);
        let result = kit.call("call_contract", deposit(5, "0.0.1003")).await;
        assert!(
            result.human_message().contains(refusal),
            "{}",
            result.to_json()
        );
    }
    edit(&pool("\"0.0.1003\""));
    let result = kit.call("call_contract", deposit(10, "0.0.1003")).await;
    assert_eq!(result.error_code(), Some(codes::POLICY_BLOCKED));
    let result = kit.call("call_contract", deposit(5, "0.0.1003")).await;
    assert_eq!(result.status(), Status::Success, "{}", result.to_json());
}

#[test]
fn an_approval_outlasts_an_edit_of_a_file_with_descriptions() {
    let config = |most| format!("{ROUTERS}{}action = \"ask\"\n{}", cap(5), cap(most));
    let hak = Hak::with(&config(100));
    let asked = hak.call(TRANSFER, &pay(6), &[]).exits(4).json();
    hak.write("hak.toml", config(50));
    let id = asked["raw"]["approvalId"].as_str().unwrap();
    hak.run(&["approvals", "approve", id]).exits(0);
    assert_eq!(hak.received(), hbar(6));
}
