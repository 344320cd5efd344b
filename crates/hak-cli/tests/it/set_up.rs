//! Set-ups that would pass a limit, split the store or expose a key.

use serde_json::{Value, json};

use crate::support::*;

const PASSWORD: &str = "s3cret-word";

#[test]
fn what_could_be_read_two_ways_is_refused() {
    let budget = |limit: &str, more: &str| {
        format!("[[policy]]\ntype = \"budget\"\nlimits = {{ HBAR = {limit} }}\n{more}")
    };
    let hours = |to: &str, zone: &str| {
        format!(
            "[[policy]]\ntype = \"business_hours\"\ndays = \"mon-sun\"\nfrom = 9\nto = {to}\ntime_zone = \"{zone}\""
        )
    };
    for (config, cause) in [
        (budget("9", "per = \"1M\""), "minutes or months"),
        (budget("9", "per = \" 3 M\""), "minutes or months"),
        (
            "[approvals]\nexpire_after = \"1M\"".to_owned(),
            "minutes or months",
        ),
        (budget("\"1.000\"", "per = \"day\""), "1 or 1000"),
        (budget("9", "per = \"day\"\nfees = 2.500"), "2.5 or 2500"),
        ("housekeeping_fees = \"10.000\"".to_owned(), "10 or 10000"),
        (hours("5", "UTC"), "\"05:00\" or \"17:00\""),
        (hours("\"5:30\"", "UTC"), "\"05:30\" or \"17:30\""),
        (hours("17", "EST"), "region and city"),
        (hours("17", "Etc/GMT+9"), "region and city"),
    ] {
        let hak = Hak::with(&config);
        hak.call(TRANSFER, &pay(1), &[])
            .refuses(&["hak.toml line", cause]);
        assert_eq!(hak.received(), 0);
    }
    for config in [
        budget("\"0.100\"", "per = \"24H\"\nfees = 1.125"),
        budget("\"1000.000\"", "per = \"15m\""),
        hours("\"05:00\"", "America/Port-au-Prince"),
    ] {
        Hak::with(&config).run(&["tools"]).exits(0);
    }
}

/// Runs `arguments` as a client would run the printed server: elsewhere, and with only its `env`.
fn as_client(init: &Value, arguments: &[&str]) -> Run {
    let (server, elsewhere) = (
        &init["clients"]["cursor"]["mcpServers"]["hedera"],
        Hak::new(),
    );
    let mut command = elsewhere.program(server["command"].as_str().unwrap());
    command.env_clear().env("HOME", elsewhere.path("home"));
    for (name, value) in server["env"].as_object().unwrap() {
        command.env(name, value.as_str().unwrap());
    }
    command.args(arguments);
    command.args(["--json", "--config", server["args"][2].as_str().unwrap()]);
    Run::of(command.spawn().unwrap())
}

#[test]
fn the_settings_of_init_reach_the_owners_store_and_ledger() {
    let data = Hak::new();
    let data_home = data.path("data").display().to_string();
    let owners: [&[(&str, &str)]; 6] = [
        &[],
        &[("HAK_HOME", "relative/state")],
        &[
            ("HAK_HOME", ""),
            ("XDG_DATA_HOME", &data_home),
            ("HOME", &data_home),
        ],
        &[("HAK_STORE_URL", "sqlite:other.db")],
        &[("HAK_CONFIG", "agent/limits.toml")],
        &[("HEDERA_NETWORK", "sandbox"), ("ACCOUNT_ID", "0.0.1005")],
    ];
    for variables in owners {
        let owner = (variables.iter()).fold(Hak::new(), |hak, (name, value)| hak.env(name, value));
        let init = owner.run(&["init", "--json"]).exits(0).json();
        let asked = as_client(&init, &["call", TRANSFER, &pay(60)])
            .exits(4)
            .json();
        let id = asked["raw"]["approvalId"].as_str().unwrap();
        owner
            .run(&["approvals", "approve", id])
            .exits(0)
            .prints(&["Transaction ID"]);
        let balance = as_client(
            &init,
            &["call", BALANCE, &json!({ "accountId": PAYEE }).to_string()],
        );
        assert_eq!(
            balance.json()["raw"]["hbarBalance"],
            "100000060",
            "{variables:?}"
        );
        for client in ["claudeCode", "codex"] {
            let command = init["clients"][client].as_str().unwrap();
            assert!(
                command.contains(" mcp add hedera --env HAK_HOME="),
                "{command}"
            );
        }
    }
}

#[test]
fn init_shows_no_password_or_key() {
    let (url, key) = (
        format!("postgres://hak:{PASSWORD}@127.0.0.1/hak"),
        well_known_key(PAYEE),
    );
    let owner = || {
        Hak::new()
            .env("HAK_STORE_URL", &url)
            .env("HEDERA_PRIVATE_KEY", &key)
    };
    let fresh = owner();
    let run = fresh.run(&["init"]).exits(0).prints(&["codex mcp add"]);
    assert!(
        run.err.contains("set HEDERA_PRIVATE_KEY in .env"),
        "{run:?}"
    );
    run.hides(PASSWORD).hides(raw(&key));
    let dotenv = std::fs::read_to_string(fresh.path(".env")).unwrap();
    assert!(dotenv.contains(&url) && !dotenv.contains(raw(&key)));

    // Until the owner has filled it in, the server must not fall back on another store.
    let settled = owner();
    settled.write(".env", "MINE=1");
    let init = settled
        .run(&["init", "--json"])
        .exits(0)
        .hides(PASSWORD)
        .json();
    as_client(&init, &["call", TRANSFER, &pay(1)]).refuses(&["HAK_STORE_URL"]);
}

#[test]
fn init_keeps_secrets_and_state_out_of_git() {
    for (before, after) in [
        (None, ".env\n/home\n"),
        (Some("target"), "target\n.env\n/home\n"),
        (Some("/.env\r\n"), "/.env\r\n/home\r\n"),
        (Some(".env\n!.env\nhome\n"), ".env\n!.env\nhome\n.env\n"),
    ] {
        let hak = Hak::new();
        before.iter().for_each(|text| hak.write(".gitignore", text));
        for _ in 0..2 {
            hak.run(&["init"]).exits(0);
            assert_eq!(
                std::fs::read_to_string(hak.path(".gitignore")).unwrap(),
                after
            );
        }
    }
    let hak = Hak::with("key_file = \"keys/agent.pem\"\n[network]\nname = \"sandbox\"");
    let ignored = &hak.run(&["init", "--json"]).exits(0).json()["ignored"];
    assert_eq!(*ignored, json!([".env", "/home", "/keys/agent.pem"]));
}

#[cfg(unix)]
#[test]
fn the_doctor_fails_on_a_key_that_others_can_read() {
    use std::os::unix::fs::PermissionsExt;

    let key = well_known_key("0.0.1002");
    for (config, file, text, exit) in [
        ("", ".env", format!("HEDERA_PRIVATE_KEY={key}"), 1),
        ("", ".env", format!("OPERATOR_KEY={key}"), 1),
        ("key_file = \"key\"", "key", key.clone(), 1),
        ("", ".env", "HEDERA_PRIVATE_KEY=\nNOTE=1".to_owned(), 0),
    ] {
        let hak = Hak::with(config).env("HEDERA_NETWORK", "sandbox");
        hak.write(file, text);
        for (mode, exit) in [(0o644, exit), (0o640, exit), (0o600, 0)] {
            std::fs::set_permissions(hak.path(file), PermissionsExt::from_mode(mode)).unwrap();
            let run = hak.run(&["doctor"]).exits(exit).hides(raw(&key));
            assert_eq!(run.out.contains("chmod 600"), exit == 1, "{run:?}");
        }
    }
}

#[test]
fn the_doctor_names_variables_that_are_not_read() {
    let hak = Hak::with("[agents.a]\ntoken_env = \"HAK_A_TOKEN\"")
        .env("HAK_A_TOKEN", PASSWORD)
        .env("JDK_HOME", PASSWORD)
        .env("HEDERA_NETWROK", PASSWORD)
        .env("hak_store_url", PASSWORD)
        .env("OPERATOR_ID", PASSWORD);
    hak.write(
        ".env",
        format!("HAK_TOKEN={PASSWORD}\nHAK_LOG=debug\nDATABASE_URL={PASSWORD}"),
    );
    let named = [
        "HEDERA_NETWROK (did you mean HEDERA_NETWORK?)",
        "OPERATOR_ID (did you mean HEDERA_ACCOUNT_ID?)",
        "hak_store_url (did you mean HAK_STORE_URL?)",
        "HAK_TOKEN",
        "HAK_LOG",
    ];
    let run = hak.run(&["doctor", "--json"]).exits(0).prints(&named);
    run.hides(PASSWORD)
        .hides("JDK_HOME")
        .hides("DATABASE_URL")
        .hides("HAK_A_TOKEN");
    let hak = hak.env("HEDERA_ACCOUNT_ID", "0.0.1002");
    hak.run(&["doctor", "--json"]).exits(2).prints(&named[..1]);
}
