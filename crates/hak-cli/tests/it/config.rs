//! `hak.toml`, flags and the environment.

use serde_json::json;

use crate::support::*;

#[test]
fn an_error_names_the_line_and_the_nearest_spelling() {
    let policy = |rest: &str| format!("{}\n[[policy]]\n{rest}", cap(1));
    for (config, parts) in [
        (
            "\nplugin = [\"core\"]".to_owned(),
            &["line 2", "\"plugins\""][..],
        ),
        (
            "# a comment\n\nmode = \"autonomus\"".to_owned(),
            &["line 3", "\"autonomous\""],
        ),
        (
            "[network]\nname = \"sandbx\"".to_owned(),
            &["line 2", "\"sandbox\""],
        ),
        (
            "[network]\nname = \"sandbox\"\nmirrorUrl = \"x\"".to_owned(),
            &["line 3", "\"mirror_url\""],
        ),
        (
            "[network]\nname = \"sandbox\"\nmirror_url = \"x\"".to_owned(),
            &["line 3", "https://"],
        ),
        ("network = \"sandbox\"".to_owned(), &["line 1", "table"]),
        (
            "plugins = [\n  \"core\",\n  \"gaurd\",\n]".to_owned(),
            &["line 3", "guard"],
        ),
        (
            "plugins = \"core\"".to_owned(),
            &["line 1", "square brackets"],
        ),
        (
            "tools = [\"transfer_hbra\"]".to_owned(),
            &["line 1", TRANSFER],
        ),
        (
            "unguarded = \"true\"".to_owned(),
            &["line 1", "without quotes"],
        ),
        (
            "housekeeping_fees = \"1,000\"".to_owned(),
            &["line 1", "1,000"],
        ),
        ("account_id = 0.0.1002".to_owned(), &["line 1", "in quotes"]),
        (
            "key_file = \"C:\\Users\\me\\key\"".to_owned(),
            &["line 1", "single quotes"],
        ),
        ("mode = “autonomous”".to_owned(), &["line 1", "curly"]),
        (
            "[[policies]]\ntype = \"budget\"".to_owned(),
            &["line 1", "\"policy\""],
        ),
        (
            "[policy]\ntype = \"budget\"".to_owned(),
            &["line 1", "[[policy]]"],
        ),
        (
            "[approvals]\n\nexpire_after = \"soon\"".to_owned(),
            &["line 3", "24h"],
        ),
        (
            "[audit]\nhcs_topic = \"5001\"".to_owned(),
            &["line 2", "0.0."],
        ),
        (
            "[store]\nurl = \"mysql://db\"".to_owned(),
            &["line 2", "postgres://"],
        ),
        ("[agents.a]\ntool = []".to_owned(), &["line 2", "\"tools\""]),
        (
            "[[example]]\ntool = \"x\"\nexpect = \"alow\"".to_owned(),
            &["line 3", "\"allow\""],
        ),
        (
            policy("type = \"max_amout\""),
            &["line 6", "\"max_amount\""],
        ),
        (policy("limits = { HBAR = \"1\" }"), &["line 5", "type"]),
        (policy("type = \"max_amount\""), &["line 5", "limits"]),
        (
            policy("type = \"max_amount\"\nlimit = { HBAR = \"1\" }"),
            &["line 7", "\"limits\""],
        ),
        (
            policy("type = \"max_amount\"\nlimits = { HBAR = \"1,000\" }"),
            &["line 7", "1,000"],
        ),
        (
            policy("type = \"max_amount\"\nlimits = { HBR = \"1\" }"),
            &["line 7", "HBAR"],
        ),
        (
            policy("type = \"max_recipients\"\nmax = -1"),
            &["line 7", "max"],
        ),
        (
            policy("type = \"max_recipients\"\nmax = 1\naction = \"aks\""),
            &["line 8", "\"ask\""],
        ),
        (
            policy("type = \"max_recipients\"\nmax = 1\ntools = [\"transfer_hbra\"]"),
            &["line 8", TRANSFER],
        ),
        (
            policy("type = \"max_recipients\"\nmax = 1\nmode = \"return_bytes\""),
            &["line 8", "top of the file"],
        ),
        (
            policy("type = \"rate_limit\"\nmax = 1\nper = \"fortnight\""),
            &["line 8", "fortnight"],
        ),
    ] {
        let run = Hak::with(&config)
            .run(&["tools"])
            .refuses(parts)
            .refuses(&["hak.toml"]);
        assert_eq!(run.out, "");
    }
}

#[test]
fn flags_win_over_the_environment_which_wins_over_dotenv_and_the_file() {
    let payer = |hak: &Hak, flags: &[&str]| {
        hak.call(TRANSFER, &pay(1), flags).exits(0).json()["raw"]["transactionId"]
            .as_str()
            .unwrap()[..8]
            .to_owned()
    };
    let hak = Hak::with("account_id = \"0.0.1004\"\n[network]\nname = \"sandbox\"");
    assert_eq!(payer(&hak, &[]), "0.0.1004");
    hak.write(".env", "HEDERA_ACCOUNT_ID=0.0.1005");
    assert_eq!(payer(&hak, &[]), "0.0.1005");
    let hak = hak
        .env("ACCOUNT_ID", "0.0.1006")
        .env("HEDERA_ACCOUNT_ID", "");
    assert_eq!(payer(&hak, &[]), "0.0.1006");
    let hak = hak.env("HEDERA_OPERATOR_ID", "0.0.1007");
    assert_eq!(payer(&hak, &[]), "0.0.1007");
    assert_eq!(payer(&hak, &["--account-id=0.0.1014"]), "0.0.1014");
}

#[test]
fn the_file_is_the_flags_else_the_variables_else_the_folders() {
    let limit = |hak: &Hak, flags: &[&str]| {
        hak.call(TRANSFER, &pay(9), flags).exits(3).json()["raw"]["details"]["limit"].clone()
    };
    let hak = Hak::with(&cap(1));
    hak.write("second.toml", cap(2));
    hak.write("third.toml", cap(3));
    assert_eq!(limit(&hak, &[]), "1");
    let hak = hak.env("HAK_CONFIG", "second.toml");
    assert_eq!(limit(&hak, &[]), "2");
    assert_eq!(limit(&hak, &["--config", "third.toml"]), "3");
    hak.run(&["--config", "fourth.toml", "tools"])
        .refuses(&["fourth.toml"]);
}

#[test]
fn a_dotenv_and_a_key_file_are_found_beside_the_file() {
    let hak = Hak::new();
    hak.write("agent/hak.toml", "key_file = \"secret\"");
    hak.write("agent/secret", well_known_key("0.0.1005"));
    hak.write(
        "agent/.env",
        "HEDERA_NETWORK=sandbox\nHEDERA_ACCOUNT_ID=0.0.1005",
    );
    hak.write(".env", "ACCOUNT_ID=another-programs");
    hak.call(TRANSFER, &pay(1), &["--config", "agent/hak.toml"])
        .exits(0)
        .prints(&["0.0.1005@"]);
}

#[test]
fn an_account_or_key_with_no_network_is_an_error() {
    let key = well_known_key("0.0.1002");
    for (name, value) in [
        ("HEDERA_ACCOUNT_ID", "0.0.1002"),
        ("HEDERA_OPERATOR_KEY", &key),
        ("PRIVATE_KEY", &key),
    ] {
        Hak::new()
            .env(name, value)
            .call(TRANSFER, &pay(1), &[])
            .refuses(&[name, "HEDERA_NETWORK"])
            .hides(raw(&key));
    }
    Hak::new()
        .run(&["tools", "--account-id=0.0.1002"])
        .refuses(&["HEDERA_NETWORK"]);
    Hak::with("account_id = \"0.0.1002\"")
        .run(&["tools"])
        .refuses(&["line 1", "HEDERA_NETWORK"]);
}

/// The guard case `config/mode-misspelt`.
#[test]
fn no_spelling_of_return_bytes_signs() {
    for mode in [
        "RETURN_BYTES",
        "returnBytes",
        "return-bytes",
        " Return_Bytes ",
    ] {
        let hak = Hak::with(&format!("mode = \"{mode}\""));
        assert_eq!(
            hak.call(TRANSFER, &pay(5), &[]).exits(0).json()["bytes"]["type"],
            "Buffer"
        );
        hak.write("hak.toml", "");
        hak.run(&["call", TRANSFER, &pay(5), &format!("--agent-mode={mode}")])
            .exits(0)
            .prints(&["Base64"]);
        assert_eq!(hak.received(), 0);
    }
    Hak::with("mode = \"return_byte\"")
        .call(TRANSFER, &pay(5), &[])
        .refuses(&["\"return_bytes\""]);
    Hak::new()
        .call(TRANSFER, &pay(5), &["--agent-mode="])
        .refuses(&["--agent-mode"]);
}

/// The guard case `config/empty-tool-list`.
#[test]
fn an_empty_list_of_tools_offers_none() {
    let delete = json!({ "accountId": "0.0.1004" }).to_string();
    for (config, flags) in [
        ("tools = []", &[][..]),
        ("plugins = []", &[]),
        ("", &["--tools="]),
        ("", &["--plugins="]),
        ("[agents.idle]\ntools = []", &["--agent", "idle"]),
    ] {
        let hak = Hak::with(config);
        assert_eq!(hak.tools(flags), [""; 0], "{config} {flags:?}");
        hak.call("delete_account_tool", &delete, flags).exits(2);
    }
}

#[test]
fn a_policy_that_names_a_tool_without_its_suffix_fires() {
    let hak = Hak::with(&format!("{}tools = [\"transfer_hbar\"]", cap(100)));
    hak.call(TRANSFER, &pay(1000), &[]).exits(3);
    assert_eq!(hak.received(), 0);
}

#[test]
fn mainnet_needs_a_limit_before_hak_will_sign() {
    let served = Hak::new().serve(&["--ephemeral"]);
    let mainnet = |top: &str, rest: &str| {
        Hak::with(&format!(
            "{top}\naccount_id = \"0.0.1002\"\n{}{rest}",
            served.as_network("mainnet")
        ))
    };
    let budget = "[[policy]]\ntype = \"budget\"\nlimits = { HBAR = \"1\" }\nper = \"24h\"\n";
    for rest in [
        String::new(),
        cap(1),
        format!("{budget}action = \"log\""),
        format!("{budget}tools = [\"transfer_hbar\"]"),
        budget.replace("\"1\" }", "\"unlimited\" }\nfees = \"5\""),
        "[[policy]]\ntype = \"max_recipients\"\nmax = 1".to_owned(),
    ] {
        for command in [
            &["tools"][..],
            &["call", TRANSFER, &pay(1)],
            &["policy", "check"],
        ] {
            mainnet("", &rest).run(command).refuses(&[
                "mainnet",
                "needs a budget",
                "unguarded = true",
            ]);
        }
    }
    mainnet("", budget).run(&["tools"]).exits(0);
    mainnet("unguarded = true", "").run(&["tools"]).exits(0);
    mainnet("", "").run(&["tools", "--read-only"]).exits(0);
    assert_eq!(
        mainnet("mode = \"return_bytes\"", "")
            .call(TRANSFER, &pay(1), &[])
            .exits(0)
            .json()["network"],
        "mainnet"
    );

    let agents = mainnet(
        "",
        "[agents.free]\n[agents.bound]\npolicy = [{ type = \"budget\", limits = { HBAR = 1 }, per = \"24h\" }]",
    );
    agents.run(&["tools", "--agent", "bound"]).exits(0);
    agents
        .run(&["tools", "--agent", "free"])
        .refuses(&["free", "unguarded"]);

    let local = Hak::with(&served.as_network("local"));
    local
        .run(&["tools", "--ledger-id=mainnet"])
        .refuses(&["unguarded"]);
    local
        .env("HEDERA_NETWORK", " MainNet ")
        .run(&["tools"])
        .refuses(&["unguarded"]);
}

#[test]
fn an_agent_has_its_own_tools_and_further_policies() {
    let agent = r#"
        [agents.payroll]
        token_env = "PAYROLL_TOKEN"
        tools = ["transfer_hbar", "bulk_transfer_tool"]
        policy = [{ type = "budget", limits = { HBAR = "30" }, fees = "5", per = "month" }]
    "#;
    let hak = Hak::with(&format!("plugins = [\"core\"]\n{}{agent}", cap(20)));
    let payroll = ["--agent", "payroll"];
    assert_eq!(hak.tools(&payroll), [TRANSFER, "bulk_transfer_tool"]);
    assert_eq!(
        hak.tools(&[
            "--agent",
            "payroll",
            "--tools",
            "transfer_hbar_tool,create_topic"
        ]),
        [TRANSFER]
    );
    hak.call(TRANSFER, &pay(21), &payroll).exits(3);
    hak.call(TRANSFER, &pay(20), &[]).exits(0);
    hak.call(TRANSFER, &pay(20), &payroll).exits(0);
    hak.call(TRANSFER, &pay_again(20), &payroll).exits(3);
    hak.run(&["tools", "--agent", "payrol"])
        .refuses(&["\"payroll\""]);

    let budgets = hak.run(&["budget", "--json"]).exits(0).json();
    assert_eq!(
        [
            &budgets[0]["agent"],
            &budgets[0]["spent"],
            &budgets[0]["remaining"]
        ],
        ["payroll", "20", "10"]
    );
}

#[test]
fn the_store_is_where_the_file_says() {
    let hak = Hak::with("[store]\nurl = \"sqlite:state/own.db\"");
    hak.call(TRANSFER, &pay(1), &[]).exits(0);
    assert!(hak.path("state/own.db").exists() && !hak.path("home/local").exists());

    hak.write(
        "hak.toml",
        "[store]\nurl = \"postgres://me:hunter2@a@b/db\"",
    );
    hak.run(&["tools"]).refuses(&["line 2"]).hides("hunter2");
    hak.env("HAK_STORE_URL", "memory")
        .run(&["policy", "check"])
        .exits(0)
        .prints(&["in memory"]);
}
