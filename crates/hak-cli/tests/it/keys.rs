//! Private keys: their spellings, and that they stay put.

use serde_json::json;

use crate::support::*;

#[test]
fn der_and_raw_hex_of_either_type_sign() {
    let owner = Hak::new();
    let served = owner.serve(&[]);
    for account in ["0.0.1002", "0.0.1014"] {
        let der = served.key_of(account);
        for key in [
            der.to_owned(),
            format!("0x{der}"),
            raw(der).to_owned(),
            format!("0x{}", raw(der).to_uppercase()),
        ] {
            let hak = Hak::with(&served.as_network("local"))
                .env("HEDERA_ACCOUNT_ID", account)
                .env("HEDERA_PRIVATE_KEY", &key);
            hak.call(TRANSFER, &pay(1), &[]).exits(0).hides(raw(der));
        }
    }
    assert_eq!(owner.received(), hbar(8));
}

#[test]
fn a_raw_key_that_is_not_the_accounts_is_a_start_up_error() {
    let key = well_known_key("0.0.1005");
    let hak = Hak::new()
        .env("HEDERA_NETWORK", "sandbox")
        .env("HEDERA_PRIVATE_KEY", raw(&key));
    hak.call(TRANSFER, &pay(1), &[])
        .refuses(&["HEDERA_PRIVATE_KEY", "not the key of 0.0.1002"])
        .hides(raw(&key));
}

#[test]
fn a_key_in_the_wrong_place_is_refused_and_not_repeated() {
    let key = well_known_key("0.0.1002");
    for config in [
        "private_key = \"KEY\"",
        "[network]\noperatorKey = \"KEY\"",
        "private_key = KEY",
        "KEY = 1",
        "key_file = \"KEY\"\n[network]\nname = \"sandbox\"",
        "account_id = \"KEY\"\n[network]\nname = \"sandbox\"",
        "public_key = \"KEY\"\n[network]\nname = \"sandbox\"",
        "unguarded = \"KEY\"",
        "plugins = [\"KEY\"]",
        "[agents.a]\ntoken_env = \"KEY\"",
    ] {
        Hak::with(&config.replace("KEY", &key))
            .run(&["tools"])
            .refuses(&["line"])
            .hides(&raw(&key)[..20]);
    }
    for flag in [
        "--private-key=KEY",
        "--account-id=KEY",
        "--config=KEY",
        "--agent-mode=KEY",
        "--plugins=KEY",
        "--tools=KEY",
        "KEY",
    ] {
        Hak::new()
            .run(&[
                "call",
                TRANSFER,
                "{}",
                "--ledger-id=sandbox",
                &flag.replace("KEY", &key),
            ])
            .exits(2)
            .hides(&raw(&key)[..20]);
    }
    let hak = Hak::new();
    hak.write(
        ".env",
        format!("HEDERA_NETWORK=sandbox\nHEDERA_PRIVATE_KEY {key}"),
    );
    hak.run(&["tools"])
        .refuses(&[".env line 2"])
        .hides(&raw(&key)[..20]);
}

#[test]
fn only_signing_needs_a_key() {
    let served = Hak::new().serve(&["--ephemeral"]);
    let hak = Hak::with(&format!(
        "account_id = \"0.0.1002\"\n{}",
        served.as_network("local")
    ));
    hak.call(TRANSFER, &pay(1), &[])
        .refuses(&["HEDERA_PRIVATE_KEY"]);
    hak.call(BALANCE, "{}", &[]).exits(0);
    hak.call(TRANSFER, &pay(1), &["--dry-run"]).exits(0);
    hak.run(&["policy", "check"]).exits(0);
}

/// The guard cases `config/erc20-ed25519` and `config/erc20-keyless`.
#[test]
fn erc20_tools_work_with_an_ed25519_key_and_with_none() {
    let served = Hak::new().serve(&["--ephemeral"]);
    let network = format!("account_id = \"0.0.1014\"\n{}", served.as_network("local"));
    let signing = Hak::with(&network).env("HEDERA_PRIVATE_KEY", served.key_of("0.0.1014"));
    let token =
        json!({ "tokenName": "Gold", "tokenSymbol": "GLD", "decimals": 2, "initialSupply": 100 })
            .to_string();
    let address = signing
        .call("create_erc20_tool", &token, &[])
        .exits(0)
        .json()["raw"]["erc20Address"]
        .clone();
    let transfer =
        json!({ "contractId": address, "recipientAddress": PAYEE, "amount": 1 }).to_string();
    assert_eq!(
        signing
            .call("transfer_erc20_tool", &transfer, &[])
            .exits(0)
            .json()["raw"]["status"],
        "SUCCESS"
    );

    let unsigned = Hak::with(&network)
        .call(
            "transfer_erc20_tool",
            &transfer,
            &["--agent-mode=returnBytes"],
        )
        .exits(0)
        .json();
    assert_eq!(
        [&unsigned["bytes"]["type"], &unsigned["payerAccountId"]],
        ["Buffer", "0.0.1014"]
    );
}

#[test]
fn nor_is_a_key_in_base64_repeated() {
    let key = format!("MC4CAQAwBQYDK2VwBCIEI{}", &"Secret/+".repeat(6)[..43]);
    for setting in ["key_file", "account_id", "public_key", "mode"] {
        Hak::with(&format!(
            "{setting} = \"{key}\"\n[network]\nname = \"sandbox\""
        ))
        .run(&["call", TRANSFER, &pay(1)])
        .exits(2)
        .hides("Secret");
    }
    for argument in [key.clone(), format!("--config={key}")] {
        Hak::new()
            .run(&["tools", "transfer_hbar", &argument])
            .exits(2)
            .hides("Secret");
    }
}
