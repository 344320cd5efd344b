//! The pause of a contract that took more than it said.

use super::*;

/// Deploys a token with two decimals, whose every call logs a transfer of 1.00 from the signer.
const GREEDY: &str = "603880600b6000396000f360646000526001327fddf252ad1be2c89b69c2b068fc378daa952ba7f163c4a11628f55a4df523b3ef60206000a3600260005260206000f3";
const ALL: &str = "plugins = [\"all\"]\n";

/// A folder with a budget of that token, and the token's id.
fn with_greedy_token() -> (Site, String) {
    let site = Site::unsealed(ALL);
    let code = json!({ "bytecode": GREEDY }).to_string();
    let made = site.hak.call("deploy_contract_tool", &code, &[]).exits(0);
    let token = made.json()["raw"]["contractId"]
        .as_str()
        .unwrap()
        .to_owned();
    site.configure(&format!(
        "{ALL}[[policy]]\ntype = \"budget\"\nlimits = {{ \"{token}\" = \"9\" }}\nfees = \"20\"\nper = \"24h\""
    ));
    (site, token)
}

fn send(site: &Site, token: &str, amount: &str) -> Run {
    let params = json!({ "contractId": token, "recipientAddress": PAYEE, "amount": amount });
    site.hak
        .call("transfer_erc20_tool", &params.to_string(), &[])
}

/// Has the token paused, and checks that each command tells of it.
fn overdraw(site: &Site, token: &str) {
    let result = send(site, token, "0.25").exits(0).json();
    assert_eq!(result["raw"]["pausedContracts"], json!([token]));
    let remedy = format!("hak resume --contract {token}");
    site.hak.run(&["doctor"]).prints(&["! pause", &remedy]);
    let budget = site.hak.run(&["budget", "--json"]).exits(0);
    assert!(budget.err.contains(&remedy), "{budget:?}");
    let rows = budget.json();
    let row = rows
        .as_array()
        .unwrap()
        .iter()
        .find(|it| it["unit"] == token);
    assert_eq!(row.unwrap()["spent"], "1");
    assert_eq!(site.audit("contract_paused").len(), 1);
}

#[test]
fn a_plain_resume_leaves_a_contract_paused() {
    let (site, token) = with_greedy_token();
    overdraw(&site, &token);
    let sent = site.sent();
    (site.hak.run(&["resume"]).exits(0)).prints(&["was not paused", "hak resume --contract"]);
    assert_eq!(
        code_of(send(&site, &token, "1").exits(3)),
        "CONTRACT_PAUSED"
    );
    assert_eq!(site.sent(), sent);
    (site.hak.run(&["resume", "--contract", &token]).exits(0)).prints(&["may be called again"]);
    send(&site, &token, "1").exits(0);
    assert_eq!(site.sent(), sent + 1);
}

#[test]
fn under_a_guard_only_the_owner_lifts_it_whatever_becomes_of_the_store() {
    let (site, token) = with_greedy_token();
    site.owner(&["key", "seal"]).exits(0);
    let guard = site.start();
    overdraw(&site, &token);
    let query = "DELETE FROM notes WHERE name = 'paused contracts'";
    assert_eq!(site.database().execute(query, []).unwrap(), 1);
    assert_eq!(code_of(send(&site, &token, "1")), "CONTRACT_PAUSED");
    guard.stop();

    let resume = ["resume", "--contract", &token];
    assert_eq!(code_of(site.owner(&resume)), "GUARD_UNAVAILABLE");
    let guard = site.start();
    assert_eq!(
        code_of(site.answering(&resume, &["a guess"])),
        "WRONG_PASSPHRASE"
    );
    let resumed = site.owner(&["resume"]).exits(0).json();
    assert_eq!(resumed["pausedContracts"][0]["contractId"], token);
    assert_eq!(code_of(send(&site, &token, "1")), "CONTRACT_PAUSED");

    site.owner(&resume).exits(0);
    drop(guard);
    let _guard = site.start();
    send(&site, &token, "1").exits(0);
    assert_eq!(site.audit("contract_resumed").len(), 1);
}

#[test]
fn the_doctor_gives_the_commands_that_revoke_a_paused_contracts_allowances() {
    let (site, greedy) = with_greedy_token();
    site.configure(ALL);
    let call = |tool: &str, params: serde_json::Value| {
        let run = site.hak.call(tool, &params.to_string(), &[]);
        run.exits(0).json()["raw"].take()
    };
    let token = json!({ "tokenName": "T", "tokenSymbol": "T", "initialSupply": 9 });
    let coin = call("create_fungible_token", token.clone())["tokenId"].take();
    let erc20 = call("create_erc20", token)["contractId"].take();
    let nft = call(
        "create_non_fungible_token",
        json!({ "tokenName": "N", "tokenSymbol": "N" }),
    )["tokenId"]
        .take();
    call(
        "approve_hbar_allowance",
        json!({ "spenderAccountId": greedy, "amount": 1 }),
    );
    call(
        "approve_token_allowance",
        json!({ "spenderAccountId": greedy, "tokenApprovals": [{ "tokenId": coin, "amount": 1 }] }),
    );
    call(
        "approve_nft_allowance",
        json!({ "spenderAccountId": greedy, "tokenId": nft, "allSerials": true }),
    );
    call(
        "approve_erc20",
        json!({ "contractId": erc20, "spenderAddress": greedy, "amount": 1 }),
    );
    site.configure(&format!(
        "{ALL}[[policy]]\ntype = \"budget\"\nlimits = {{ \"{greedy}\" = \"9\", {erc20} = \"9\" }}\nfees = \"900\"\nper = \"24h\""
    ));
    send(&site, &greedy, "0.25").exits(0);

    let commands = || {
        let checks = site.hak.run(&["doctor", "--json"]).json()["checks"].take();
        let checks = checks.as_array().unwrap().iter();
        let fixes = checks.filter(|it| it["name"] == "allowance");
        let fixes = fixes.map(|it| it["fix"].as_str().unwrap().replace('\'', ""));
        // The greedy token says that it has any allowance that it is asked about.
        let itself = format!("\"contractId\":\"{greedy}\"");
        Vec::from_iter(fixes.filter(|it| !it.contains(&itself)))
    };
    let all = commands();
    assert_eq!(all.len(), 4, "{all:?}");
    for command in all {
        site.hak
            .run(&Vec::from_iter(command.split(' ').skip(1)))
            .exits(0);
    }
    assert_eq!(commands(), [""; 0]);
    assert_eq!(
        call("get_allowances_query", json!({}))["allowances"],
        json!([])
    );
}
