//! The seven stages, and what the runner guarantees of them.

use std::sync::Arc;

use hedera_agent_kit::store::{AuditHead, ChainState, verify_chain};
use hedera_agent_kit::*;
use parking_lot::Mutex;
use serde_json::json;

use crate::harness::{Commit, Harness, another, payout};
use crate::outside::{self, Cap, Daily, PayoutTool};
use crate::support::{failed, succeeded};

/// Notes what it sees at each stage, and misbehaves at one.
#[derive(Clone)]
struct Probe {
    tools: &'static [&'static str],
    trip: Option<(u8, Trip)>,
    log: Arc<Mutex<Vec<String>>>,
}

#[derive(Clone, Copy)]
enum Trip {
    Block,
    Fail,
    Panic,
    Hang,
}

impl Probe {
    fn new(trip: Option<(u8, Trip)>) -> Self {
        Self {
            tools: &["*"],
            trip,
            log: Arc::default(),
        }
    }

    async fn at(&self, stage: u8, seen: String) -> Result<Verdict> {
        self.log.lock().push(format!("{stage} {seen}"));
        match self
            .trip
            .filter(|(at, _)| *at == stage)
            .map(|(_, trip)| trip)
        {
            None => Ok(Verdict::Allow),
            Some(Trip::Block) => Ok(Verdict::block("Not today, please.")),
            Some(Trip::Fail) => Err(Error::msg("Not today, please.")),
            Some(Trip::Panic) => panic!("a bug"),
            Some(Trip::Hang) => std::future::pending().await,
        }
    }
}

#[async_trait]
impl Policy for Probe {
    fn info(&self) -> RuleInfo {
        RuleInfo::new("probe", "Watches").for_tools(self.tools.iter().copied())
    }

    async fn should_block_pre_tool_execution(
        &self,
        call: &PreToolExecution<'_>,
    ) -> Result<Verdict> {
        self.at(1, format!("{} {}", call.method, call.raw_params))
            .await
    }

    async fn should_block_post_params_normalization(
        &self,
        call: &PostParamsNormalization<'_>,
    ) -> Result<Verdict> {
        self.at(3, format!("{:?}", call.amount())).await
    }

    async fn should_block_post_core_action(&self, call: &PostCoreAction<'_>) -> Result<Verdict> {
        self.at(5, format!("{:?}", call.plan().map(Plan::transaction_types)))
            .await
    }

    async fn should_block_post_secondary_action(
        &self,
        call: &PostSecondaryAction<'_>,
    ) -> Result<Verdict> {
        self.at(7, call.tool_result.status().to_string()).await
    }
}

#[async_trait]
impl Hook for Probe {
    fn info(&self) -> RuleInfo {
        Policy::info(self)
    }

    async fn pre_tool_execution_hook(&self, call: &PreToolExecution<'_>) -> Result<()> {
        call.context.scratch().with(|count: &mut u8| *count += 1);
        call.context.state().with(|count: &mut u8| *count += 1);
        self.at(1, "hook".into()).await.map(drop)
    }

    async fn post_tool_execution_hook(&self, call: &PostSecondaryAction<'_>) -> Result<()> {
        let read = |scratch: &Scratch| scratch.with(|count: &mut u8| *count);
        self.at(
            7,
            format!(
                "hook {} {}",
                read(call.context.scratch()),
                read(call.context.state())
            ),
        )
        .await
        .map(drop)
    }

    async fn on_finish(&self, call: &Finished<'_>) -> Result<()> {
        self.at(8, call.outcome.into()).await.map(drop)
    }
}

#[tokio::test]
async fn hooks_and_policies_run_in_one_order_and_see_each_stage() {
    let (net, probe) = (Harness::new(), Probe::new(None));
    let kit = net
        .builder()
        .hook(probe.clone())
        .policy(probe.clone())
        .build()
        .unwrap();
    succeeded(kit.run(payout(1)).await);
    probe.log.lock().clear();
    succeeded(kit.call(" Payout ", json!({ "amount": 2.50 })).await);
    let expected = [
        "1 hook",
        r#"1 payout_tool {"amount":"2.5"}"#,
        "3 Some(2.5)",
        r#"5 Some(["TransferTransaction"])"#,
        "7 hook 1 2",
        "7 SUCCESS",
        "8 success",
    ];
    assert_eq!(*probe.log.lock(), expected);
}

#[tokio::test(start_paused = true)]
async fn a_policy_that_blocks_fails_panics_or_hangs_stops_the_call() {
    for (stage, name) in [
        (1, "pre_tool_execution"),
        (3, "post_params_normalization"),
        (5, "post_core_action"),
    ] {
        for trip in [Trip::Block, Trip::Fail, Trip::Panic, Trip::Hang] {
            let (net, later) = (Harness::new(), Probe::new(None));
            let kit = net
                .builder()
                .policy(Probe::new(Some((stage, trip))))
                .policy(later.clone())
                .build()
                .unwrap();
            let result = failed(kit.run(payout(1)).await, "POLICY_BLOCKED");
            assert_eq!(
                (result.text("policyName"), result.text("stage")),
                (Some("probe"), Some(name))
            );
            assert_eq!(
                result.human_message() == "Not today, please.",
                matches!(trip, Trip::Block | Trip::Fail)
            );
            assert_eq!(
                later.log.lock().len(),
                usize::from(stage / 2),
                "the first block wins"
            );
            assert!(net.sent.lock().is_empty());
        }
    }
}

#[tokio::test]
async fn a_budget_that_comes_first_is_the_one_that_blocks() {
    let kit = Harness::new()
        .builder()
        .policy(Daily::hbar(1))
        .policy(Cap(1, Action::Block))
        .build()
        .unwrap();
    assert_eq!(kit.run(payout(2)).await.text("policyName"), Some("daily"));
}

#[tokio::test]
async fn an_ask_does_not_stop_a_later_block_and_a_log_stops_nothing() {
    let net = Harness::new();
    let kit = net
        .builder()
        .policy(Cap(0, Action::Log))
        .policy(Cap(1, Action::Ask))
        .policy(Cap(2, Action::Block))
        .build()
        .unwrap();
    succeeded(kit.run(payout(1)).await);
    failed(kit.run(payout(3)).await, "POLICY_BLOCKED");
    assert!(kit.approvals().await.unwrap().is_empty());
}

#[tokio::test(start_paused = true)]
async fn stage_7_withholds_the_output_and_keeps_the_status_and_id() {
    let net = Harness::new();
    let (blocks, fails) = (
        Probe::new(Some((7, Trip::Block))),
        Probe::new(Some((7, Trip::Fail))),
    );
    for kit in [net.builder().policy(blocks), net.builder().hook(fails)]
        .map(|builder| builder.build().unwrap())
    {
        let result = succeeded(kit.run(another(1)).await);
        assert!(result.text("transactionId").is_some() && result.raw()["withheld"] == true);
        let query = kit.call("secret_query_tool", ()).await;
        assert!(!query.is_success() && !query.to_json().contains("swordfish"));
    }
    assert_eq!(net.paid(), 2);
}

#[tokio::test]
async fn every_outcome_reaches_the_hooks_and_the_audit_trail() {
    let (net, probe) = (Harness::new(), Probe::new(None));
    let kit = net
        .builder()
        .hook(probe.clone())
        .policy(Cap(5, Action::Block))
        .build()
        .unwrap();
    succeeded(kit.run(payout(1)).await);
    failed(kit.run(payout(6)).await, "POLICY_BLOCKED");
    let invalid = failed(kit.run(payout(1001)).await, "INVALID_PARAMS");
    assert!(
        invalid
            .human_message()
            .starts_with("The payout failed: amount")
    );
    let rejected = failed(
        kit.call("fan_out_tool", json!({ "accounts": [999_999] }))
            .await,
        "INVALID_ACCOUNT_ID",
    );
    assert!(rejected.text("transactionId").is_some());

    let expected = ["success", "blocked", "invalid", "failed"];
    let finished: Vec<_> = probe
        .log
        .lock()
        .iter()
        .filter_map(|line| Some(line.strip_prefix("8 ")?.to_owned()))
        .collect();
    assert_eq!(finished, expected);
    assert_eq!(net.outcomes().await, expected);
    assert!(matches!(
        verify_chain(&*net.store, AuditHead::default())
            .await
            .unwrap(),
        ChainState::Intact(_)
    ));
}

#[tokio::test]
async fn a_lost_audit_record_is_reported_and_withholds_bytes() {
    let net = Harness::new();
    let kit = net
        .builder()
        .hook(Probe::new(Some((8, Trip::Fail))))
        .build()
        .unwrap();
    assert!(
        succeeded(kit.run(payout(1)).await)
            .human_message()
            .contains("Warning: hook")
    );
    net.store.script([Commit::Fails; 2]);
    assert!(
        succeeded(kit.call("secret_query_tool", ()).await)
            .human_message()
            .contains("audit record of this call was lost")
    );
    let keyless = net.builder().mode(AgentMode::ReturnBytes).build().unwrap();
    assert!(
        failed(keyless.run(payout(1)).await, "STORE_UNAVAILABLE")
            .bytes()
            .is_none()
    );
}

#[tokio::test]
async fn a_policy_sees_through_a_schedule() {
    let (net, probe) = (Harness::new(), Probe::new(None));
    let kit = net
        .builder()
        .policy(probe.clone())
        .policy(Cap(5, Action::Block))
        .build()
        .unwrap();
    let scheduled = |hbar| json!({ "amount": hbar, "schedulingParams": { "isScheduled": true } });
    failed(
        kit.call("payout_tool", scheduled(6)).await,
        "POLICY_BLOCKED",
    );
    assert_eq!(
        probe.log.lock()[2],
        r#"5 Some(["ScheduleCreateTransaction", "TransferTransaction"])"#
    );
    assert!(
        succeeded(kit.call("payout_tool", scheduled(5)).await)
            .text("scheduleId")
            .is_some()
    );
    assert_eq!(net.paid(), 5);
}

#[tokio::test]
async fn a_dry_run_gives_every_verdict_and_leaves_no_trace() {
    let net = Harness::new();
    let kit = net
        .builder()
        .policy(Cap(8, Action::Block))
        .policy(Cap(5, Action::Ask))
        .policy(Daily::hbar(9))
        .build()
        .unwrap();
    for (hbar, decision, verdicts) in [
        (5, "allow", "allow allow allow"),
        (6, "ask", "allow ask allow"),
        (10, "block", "block ask block"),
    ] {
        let result = kit.run(payout(hbar).dry_run(true)).await;
        let said: Vec<_> = result.raw()["verdicts"]
            .as_array()
            .unwrap()
            .iter()
            .map(|said| said["verdict"].as_str().unwrap())
            .collect();
        assert_eq!(
            (result.text("decision"), said.join(" ")),
            (Some(decision), verdicts.to_owned())
        );
        assert!(result.raw()["effects"].is_object());
    }
    assert!(
        !kit.run(Call::new("secret_query_tool", "").dry_run(true))
            .await
            .to_json()
            .contains("swordfish")
    );
    assert!(
        net.sent.lock().is_empty()
            && net.outcomes().await.is_empty()
            && kit.approvals().await.unwrap().is_empty()
    );
}

#[tokio::test]
async fn a_rule_applies_to_the_tools_it_names_with_or_without_the_suffix() {
    let probe = Probe {
        tools: &["payout", "transfer_hbar"],
        ..Probe::new(Some((1, Trip::Block)))
    };
    let kit = Harness::new().kit(probe);
    failed(kit.run(payout(1)).await, "POLICY_BLOCKED");
    succeeded(kit.call("secret_query_tool", ()).await);
    assert!(
        failed(kit.call("payot_tool", ()).await, "UNKNOWN_TOOL")
            .human_message()
            .contains("payout_tool")
    );
}

#[test]
fn a_toolkit_that_could_not_keep_its_promises_does_not_start() {
    let net = Harness::new();
    let problem = |builder: ToolkitBuilder| builder.build().unwrap_err().to_string();
    assert!(
        problem(net.builder().policy(Probe {
            tools: &["payuot"],
            ..Probe::new(None)
        }))
        .contains("did you mean \"payout_tool\"")
    );
    assert!(
        problem(
            net.builder()
                .plugin(Plugin::new("twin", |_| vec![PayoutTool.into()]))
        )
        .contains("both have a tool called payout_tool")
    );
    assert!(
        problem(sandbox::toolkit(&net.sandbox).policy(Daily::hbar(1))).contains("needs a store")
    );
    assert!(
        problem(sandbox::toolkit(&net.sandbox).policy(Cap(1, Action::Ask)))
            .contains("needs a store")
    );
    assert!(
        problem(Toolkit::builder(net.network()).plugin(outside::plugin()))
            .contains("needs an operator")
    );
    let public = Network::named("testnet")
        .unwrap()
        .with_transport(net.clone(), [EntityId::from_num(3)])
        .unwrap();
    assert!(
        problem(Toolkit::builder(public).operator(sandbox::OPERATOR, net.key()))
            .contains("well-known keys")
    );
}

#[test]
fn only_a_near_miss_is_taken_for_a_network() {
    let problem = |name| Network::named(name).err().unwrap().to_string();
    assert!(problem("testnte").contains("did you mean \"testnet\""));
    assert!(problem("xyzzyqq").contains("the names are local, testnet"));
}

#[test]
fn only_the_chosen_tools_are_offered() {
    let net = Harness::new();
    let count = |builder: ToolkitBuilder| builder.build().unwrap().tools().count();
    assert_eq!(count(sandbox::toolkit(&net.sandbox)), 0);
    assert_eq!(count(net.builder().tools([""; 0])), 0);
    assert_eq!(count(net.builder().tools(["payout"])), 1);
    assert_eq!(count(net.builder().read_only(true)), 1);
}

#[tokio::test]
async fn the_private_key_is_refused_and_never_echoed() {
    let net = Harness::new();
    let der = net.sandbox.accounts().remove(0).private_key;
    let secret = &der[der.len() - 64..];
    let kit = net.builder().build().unwrap();
    let result = failed(
        kit.call(
            "payout_tool",
            json!({ "amount": 1, "idempotencyKey": secret.to_uppercase() }),
        )
        .await,
        "INVALID_PARAMS",
    );
    let audit = kit
        .store()
        .audit(store::AuditQuery {
            limit: 9,
            ..Default::default()
        })
        .await
        .unwrap();
    assert!(
        !format!("{result:?} {audit:?} {kit:?} {:?}", net.key())
            .to_lowercase()
            .contains(secret)
    );
}

#[tokio::test]
async fn the_output_parsers_read_both_modes() {
    let net = Harness::new();
    let paid = net.builder().build().unwrap().run(payout(1)).await;
    assert_eq!(
        transaction_tool_output_parser(&paid.to_json()).raw,
        *paid.raw()
    );
    assert_eq!(
        untyped_query_output_parser("nonsense").raw["status"],
        "PARSE_ERROR"
    );

    let keyless = Toolkit::builder(net.network())
        .mode(AgentMode::ReturnBytes)
        .plugin(outside::plugin())
        .build()
        .unwrap();
    let prepared = keyless
        .run(payout(1).for_account(EntityId::from_num(1005)))
        .await;
    let flat: serde_json::Value = serde_json::from_str(&prepared.to_json()).unwrap();
    assert_eq!(
        json!([flat["bytes"]["type"], flat["payerAccountId"], flat["type"]]),
        json!(["Buffer", "0.0.1005", "TransferTransaction"])
    );
    assert_eq!(
        transaction_tool_output_parser(&prepared.to_json())
            .bytes
            .as_deref(),
        prepared.bytes()
    );
}

#[tokio::test]
async fn returned_bytes_say_in_an_approvals_words_what_they_do() {
    let net = Harness::new();
    let builder = net.builder().plugins(plugins::all_plugins());
    let token = json!({ "tokenName": "T", "tokenSymbol": "T", "initialSupply": 99, "decimals": 2 });
    let signing = builder.clone().build().unwrap();
    let made = succeeded(signing.call("create_fungible_token", token).await);

    let builder = builder.mode(AgentMode::ReturnBytes);
    let asks = policies::RejectToolPolicy::new(["bulk_transfer"]).with_action(Action::Ask);
    let asking = builder.clone().agent("asking").policy(asks);
    let (asking, kit) = (asking.build().unwrap(), builder.build().unwrap());
    let row = |number| json!({ "accountId": format!("0.0.{number}"), "amount": 2.5 });
    let rows: Vec<_> = (1003..=1011).chain([1014]).map(row).collect();
    let list = json!({ "transfers": rows, "tokenId": made.text("tokenId") });
    let call = Call::new("bulk_transfer", list.to_string());
    let words = asking.run(call.clone()).await.raw()["summary"].clone();
    assert!(words[9].as_str().unwrap().contains(" 2.5 "), "{words}");

    let named = call.clone().idempotency_key("list");
    for (call, is_replay) in [(call, false), (named.clone(), false), (named, true)] {
        let result = kit.run(call).await;
        let flat: serde_json::Value = serde_json::from_str(&result.to_json()).unwrap();
        assert_eq!(flat["bytes"]["type"], "Buffer", "{flat}");
        assert_eq!((&flat["summary"], result.is_replay()), (&words, is_replay));
    }
    assert_eq!(
        kit.run(payout(2)).await.raw()["summary"],
        json!([
            "Sends 2 HBAR from 0.0.1002 to 0.0.1003.",
            "Costs at most 1 HBAR in network fees."
        ])
    );
}
