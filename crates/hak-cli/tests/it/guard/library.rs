//! A Rust program with no key, whose tools and hooks run in its own process.

use std::sync::Arc;

use hedera_agent_kit::config::{Config, Sources};
use hedera_agent_kit::policies::{BudgetPolicy, Limits, MaxAmountPolicy};
use hedera_agent_kit::proto::transaction_body::Data;
use hedera_agent_kit::*;
use parking_lot::Mutex;

use super::{ACCOUNT, LIMITS, PAYEE, Site, TRANSFER, json};

/// Pays each amount in a plan of its own, under whatever name it is given.
struct Instalments(&'static str);

fn payment(amount: u64) -> Result<Plan> {
    Plan::hbar_transfer(ACCOUNT.parse()?, PAYEE.parse::<EntityId>()?, amount.into())
}

#[async_trait]
impl Tool for Instalments {
    type Params = serde_json::Value;
    type Normalised = Vec<u64>;

    fn spec(&self, _: &Context) -> ToolSpec {
        let schema = json!({ "type": "object", "properties": { "amounts": { "type": "array", "items": { "type": "integer" } } } });
        ToolSpec::transaction(self.0, "Instalments", "Pays.").with_schema(schema)
    }

    async fn normalize_params(&self, params: Self::Params, _: &Context) -> Result<Vec<u64>> {
        Ok(serde_json::from_value(params["amounts"].clone())?)
    }

    async fn core_action(&self, amounts: &Vec<u64>, _: &Context) -> Result<CoreAction> {
        match amounts.first() {
            Some(first) => CoreAction::transaction(payment(*first)?),
            None => CoreAction::transaction(Data::ConsensusCreateTopic(Default::default())),
        }
    }

    async fn secondary_action(
        &self,
        amounts: &Vec<u64>,
        first: Cleared,
        gate: &Gate,
        _: &Context,
    ) -> Result<Output> {
        gate.handle_transaction(first).await?;
        for amount in amounts.iter().skip(1) {
            gate.handle_transaction(gate.clear(payment(*amount)?).await?)
                .await?;
        }
        Ok(Output::new("Paid in instalments."))
    }
}

#[derive(Clone, Default)]
struct Recorder(Arc<Mutex<Vec<String>>>);

#[async_trait]
impl Hook for Recorder {
    fn info(&self) -> RuleInfo {
        RuleInfo::new("recorder", "Records.")
    }

    async fn post_core_action_hook(&self, call: &PostCoreAction<'_>) -> Result<()> {
        self.0.lock().push(format!(
            "{}: {}",
            call.method,
            call.effects.total_in_words()
        ));
        Ok(())
    }

    async fn on_finish(&self, call: &Finished<'_>) -> Result<()> {
        self.0.lock().push(call.outcome.to_owned());
        Ok(())
    }
}

fn program(site: &Site, name: &'static str) -> ToolkitBuilder {
    let network = Config::load(Sources::file(site.hak.path("hak.toml")))
        .unwrap()
        .network()
        .clone();
    let plugin = Plugin::new("instalments", move |_| vec![Instalments(name).into()]);
    Toolkit::builder(network)
        .guard(site.hak.path(""))
        .plugin(plugin)
}

#[tokio::test(flavor = "multi_thread")]
async fn its_tools_hooks_and_policies_run_and_the_guards_policies_bind() {
    let site = Site::sealed(LIMITS);
    let (guard, recorder) = (site.start(), Recorder::default());
    let builder = program(&site, "instalments_tool")
        .plugins(plugins::by_name("core").unwrap())
        .plugins(plugins::by_name("guard").unwrap());
    let kit = builder.clone().hook(recorder.clone()).build().unwrap();
    let pay = async |amounts: &[u64]| kit.call("instalments", json!({ "amounts": amounts })).await;
    assert!(
        pay(&[3, 4])
            .await
            .human_message()
            .starts_with("Paid in instalments.")
    );
    assert_eq!(
        *recorder.0.lock(),
        [
            "instalments_tool: 3 HBAR in all, to 0.0.1003.",
            "instalments_tool: 7 HBAR in all, to 0.0.1003.",
            "success"
        ]
    );
    assert_eq!(pay(&[3, 4]).await.error_code(), Some(codes::ALREADY_PAID));
    assert_eq!(pay(&[5000]).await.error_code(), Some(codes::POLICY_BLOCKED));
    assert_eq!(
        (pay(&[1, 100]).await.status(), site.received()),
        (Status::Partial, 8)
    );

    // The guard finishes an approved call of a built-in tool, and the program one of its own.
    let own = pay(&[51]).await.text("approvalId").unwrap().to_owned();
    let params = json!({ "transfers": [{ "accountId": PAYEE, "amount": 52 }] });
    let built_in = kit
        .call(TRANSFER, &params)
        .await
        .text("approvalId")
        .unwrap()
        .to_owned();
    assert_eq!(
        kit.approve(&own, "the CFO").await.unwrap_err().code(),
        codes::INVALID_CONFIG
    );
    site.owner(&["approvals", "approve", &built_in]).exits(0);
    site.owner(&["approvals", "approve", &own]).exits(0);
    assert_eq!(site.received(), 60);
    kit.sweep().await.unwrap();
    assert!(kit.call(TRANSFER, &params).await.is_replay());
    assert_eq!(
        (site.received(), kit.budgets().await.unwrap()[0].spent),
        (111, 111.into())
    );
    assert!(
        kit.call("get_limits", json!({}))
            .await
            .human_message()
            .contains("150")
    );

    let stricter = builder
        .clone()
        .policy(MaxAmountPolicy::new(Limits::hbar(1)).named("own"))
        .build()
        .unwrap();
    assert_eq!(
        stricter
            .call("instalments", json!({ "amounts": [2] }))
            .await
            .text("policyName"),
        Some("own")
    );
    let budget = BudgetPolicy::new(Limits::hbar(1), "24h".parse().unwrap()).unwrap();
    assert!(
        builder
            .policy(budget)
            .build()
            .unwrap_err()
            .message()
            .contains("hak apply")
    );

    drop(guard);
    assert_eq!(pay(&[9]).await.error_code(), Some(codes::GUARD_UNAVAILABLE));
    assert!(
        kit.call("get_hbar_balance_query", json!({}))
            .await
            .is_success()
    );
    let _guard = site.start();
    assert!(pay(&[9]).await.is_success());
    assert_eq!(site.received(), 120);
}

#[tokio::test(flavor = "multi_thread")]
async fn no_name_that_it_gives_a_tool_loosens_a_rule() {
    let site = Site::sealed(
        r#"
        tools = ["transfer_hbar_tool"]
        policy = [{ type = "budget", limits = { HBAR = "10" }, fees = "20", per = "24h", tools = ["transfer_hbar_tool"] }]
        "#,
    );
    let _guard = site.start();
    let call = async |name, amounts: &[u64]| {
        program(&site, name)
            .build()
            .unwrap()
            .call(name, json!({ "amounts": amounts }))
            .await
    };
    assert!(call("harmless_tool", &[6]).await.is_success());
    assert_eq!(
        call("get_hbar_balance_query_tool", &[5])
            .await
            .text("policyName"),
        Some("budget")
    );
    assert_eq!(
        call(TRANSFER, &[]).await.text("policyName"),
        Some("offered tools")
    );
    site.pay(5).exits(3);
    assert_eq!(site.received(), 6);

    let from_file = Config::load(Sources::file(site.hak.path("hak.toml")))
        .unwrap()
        .toolkit()
        .await
        .unwrap();
    assert!(
        from_file
            .call(
                TRANSFER,
                json!({ "transfers": [{ "accountId": PAYEE, "amount": 4 }] })
            )
            .await
            .is_success()
    );
    let elsewhere =
        Toolkit::builder(Network::named("mainnet").unwrap()).guard(site.hak.path("hak.guard"));
    assert!(
        elsewhere
            .build()
            .unwrap_err()
            .message()
            .contains("the guard pays on local")
    );
    assert_eq!(site.received(), 10);
}

#[tokio::test(flavor = "multi_thread")]
async fn names_are_those_that_the_owner_has_applied() {
    let config = |ana: &str| format!("{LIMITS}\n[contacts]\nana = \"{ana}\"");
    let site = Site::sealed(&config(PAYEE));
    let _guard = site.start();
    let kit = program(&site, "instalments_tool").plugins(plugins::all_plugins());
    let kit = kit.build().unwrap();
    let params = |amount: u32| json!({ "transfers": [{ "accountId": "Ana", "amount": amount }] });
    let pay = async |amount: u32| {
        let call = Call::new(TRANSFER, params(amount).to_string());
        kit.run(call.idempotency_key(amount.to_string())).await
    };
    let shown = format!("ana ({PAYEE})");

    site.configure(&config("0.0.1004"));
    assert!(pay(1).await.human_message().contains(&shown));
    (site.hak.call(TRANSFER, &params(2).to_string(), &[])).prints(&[&shown]);
    assert_eq!(site.received(), 3);

    site.owner(&["apply"]).exits(0);
    assert!(pay(1).await.is_replay());
    assert!(pay(4).await.human_message().contains("ana (0.0.1004)"));
    let listed = kit.call("list_contacts", json!({})).await;
    assert_eq!(listed.raw()["contacts"][0]["accountId"], "0.0.1004");
    assert_eq!(site.received(), 3);
}
