//! The sealed file's descriptions of contracts, in the guard and in a program with no key.

use hedera_agent_kit::config::{Config, Sources};
use hedera_agent_kit::policies::{Limits, MaxAmountPolicy};
use hedera_agent_kit::{ContractDescription, Toolkit, plugins};

use super::{PAYEE, Site, json};
use crate::contracts::{POOL, TOKEN, deposit, limit, make_pool, pool};

#[tokio::test(flavor = "multi_thread")]
async fn a_program_has_the_descriptions_that_the_owner_has_applied() {
    let site = Site::unsealed("");
    make_pool(&site.hak);
    let configure = |ana: &str, most: u32| {
        let top = format!("plugins = [\"all\"]\ncontacts.ana = \"{ana}\"\n");
        let agent = "[agents.saver]\npolicy = [{ type = \"max_fee\", max = 90 }]\n";
        site.configure(&[top, pool("\"ana\""), limit(most), agent.to_owned()].concat());
    };
    configure("0.0.1004", 100);
    site.owner(&["key", "seal"]).exits(0);
    let guard = site.start();
    let calls = || {
        let path = format!("/api/v1/contracts/{POOL}/results");
        let results = site.mirror("GET", &path, &json!({}));
        let is_deposit =
            |it: &&serde_json::Value| it["function_parameters"].as_str().unwrap().len() > 200;
        results["results"]
            .as_array()
            .unwrap()
            .iter()
            .filter(is_deposit)
            .count()
    };

    let config = Config::load(Sources::file(site.hak.path("hak.toml"))).unwrap();
    let own = MaxAmountPolicy::new(Limits::new([(TOKEN, "50")]).unwrap());
    let builder = (Toolkit::builder(config.network().clone()).guard(site.hak.path("")))
        .plugins(plugins::all_plugins())
        .policy(own);
    let kit = builder.clone().build().unwrap();
    let outcome = async |amount, holder| {
        let result = kit.call("call_contract", deposit(amount, holder)).await;
        result.human_message().to_owned()
    };
    assert!(
        outcome(5, PAYEE)
            .await
            .contains("is not among the recipients")
    );
    let contracts = kit.context().contracts().clone();
    assert_eq!(contracts.in_words(), config.contracts().in_words());
    assert!(contracts.listed_tokens().eq([TOKEN.parse().unwrap()]));
    // The program's own limit counts what the description says is spent.
    assert!(outcome(51, "ana").await.contains("51 of token"));
    assert_eq!(calls(), 0);
    assert!(outcome(50, "ana").await.starts_with("Called deposit"));

    configure(PAYEE, 20);
    assert!(
        outcome(5, PAYEE)
            .await
            .contains("is not among the recipients")
    );
    site.owner(&["apply"]).exits(0).prints(&[
        "- Contract 0.0.1025 has these functions",
        "only to the user, ana (0.0.1003).",
    ]);
    assert!(outcome(5, PAYEE).await.starts_with("Called deposit"));
    assert!(kit.context().contracts().in_words()[0].contains(PAYEE));
    let thin = site
        .hak
        .call("call_contract", &deposit(21, PAYEE).to_string(), &[]);
    thin.exits(3).prints(&["21 of token"]);
    assert_eq!(calls(), 2);

    assert_eq!(guard.ready["agents"][0][1][0]["name"], "max_fee");
    let refused = builder.contract(ContractDescription::uniswap_v2_router(
        POOL,
        [("HBAR", TOKEN)],
    ));
    assert!(
        refused
            .build()
            .unwrap_err()
            .message()
            .contains("only the owner")
    );
}
