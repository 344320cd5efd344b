//! Ways in which guards on the official kit fail to guard. Comments give each case's id.

use hedera_agent_kit::jiff::civil::Weekday;
use hedera_agent_kit::policies::{MaxRecipientsPolicy, RejectToolPolicy};
use hedera_agent_kit::{
    Amount, Policy, PostCoreAction, PostParamsNormalization, PreToolExecution, Result, RuleInfo,
    Verdict, async_trait,
};
use serde_json::json;

use super::world::*;
use crate::support::{HBAR, failed, pay, received};

/// A user's policy that blocks every call of its tools.
struct Always(&'static [&'static str]);

#[async_trait]
impl Policy for Always {
    fn info(&self) -> RuleInfo {
        RuleInfo::new("always", "Blocks.").for_tools(self.0.iter().copied())
    }

    async fn should_block_pre_tool_execution(&self, _: &PreToolExecution<'_>) -> Result<Verdict> {
        Ok(true.into())
    }
}

/// A user's threshold on the normalised amount.
struct Threshold;

#[async_trait]
impl Policy for Threshold {
    fn info(&self) -> RuleInfo {
        RuleInfo::new("threshold", "At most 100.")
    }

    async fn should_block_post_params_normalization(
        &self,
        call: &PostParamsNormalization<'_>,
    ) -> Result<Verdict> {
        Ok((call.amount().unwrap_or_default() > Amount::from(100)).into())
    }
}

struct NoTransfers;

#[async_trait]
impl Policy for NoTransfers {
    fn info(&self) -> RuleInfo {
        RuleInfo::new("no transfers", "Blocks a TransferTransaction.")
    }

    async fn should_block_post_core_action(&self, call: &PostCoreAction<'_>) -> Result<Verdict> {
        Ok(call
            .plan()
            .is_some_and(|plan| plan.transaction_types().contains(&"TransferTransaction"))
            .into())
    }
}

#[tokio::test]
async fn tool_names_resolve_or_stop_the_start() {
    let world = World::new();
    // control/reject-full-name, seed/reject-without-suffix
    for names in [
        &["delete_account_tool"][..],
        &["delete_account", "freeze_token"],
    ] {
        let kit = world
            .builder_as(ME)
            .policy(RejectToolPolicy::new(names.iter().copied()))
            .build()
            .unwrap();
        world
            .blocks(
                &kit,
                "delete_account_tool",
                json!({ "accountId": ME, "transferAccountId": BOB }),
            )
            .await;
        assert!(
            kit.tools()
                .all(|tool| tool.spec.method != "delete_account_tool")
        );
    }
    // seed/skeleton-names, seed/wildcard
    for names in [&["transfer_hbar", "transfer_fungible_token"][..], &["*"]] {
        world
            .blocks(
                &world.builder_as(ME).policy(Always(names)).build().unwrap(),
                PAY,
                pay(1_000_000),
            )
            .await;
    }
    // lifecycle/plain-tool
    let kit = world
        .builder_as(ME)
        .policy(RejectToolPolicy::new(["*"]))
        .build()
        .unwrap();
    world.blocks(&kit, RAW, json!({ "body": "" })).await;

    let error = world
        .builder_as(ME)
        .policy(Always(&["transfer_hbars"]))
        .build()
        .unwrap_err();
    assert!(error.message().contains("transfer_hbar_tool"), "{error}");
}

#[tokio::test]
async fn a_threshold_sees_totals_in_display_units() {
    let world = World::new();
    let (token, erc20) = (world.token().await, world.erc20().await);
    let by_hand = world.builder_as(ME).policy(Threshold).build().unwrap();
    let built_in = world
        .kit(json!({ "type": "max_amount", "limits": { "HBAR": 100, &token: 100, &erc20: 100 } }));
    for kit in [by_hand, built_in] {
        // seed/threshold-hbar, control/cap, seed/threshold-token, seed/threshold-erc20, around-cap/erc20
        world.blocks(&kit, PAY, pay(1_000_000)).await;
        world.blocks(&kit, PAY, pay(101)).await;
        world.blocks(&kit, SEND, send(&token, BOB, 1_000_000)).await;
        world
            .blocks(
                &kit,
                "transfer_erc20_tool",
                json!({ "contractId": erc20, "recipientAddress": BOB, "amount": 1_000_000 }),
            )
            .await;
        // seed/threshold-base-units
        passes(
            &kit,
            "mint_fungible_token_tool",
            json!({ "tokenId": token, "amount": 2 }),
        )
        .await;
        passes(&kit, SEND, send(&token, BOB, 100)).await;
    }
}

#[tokio::test]
async fn no_other_tool_gets_round_a_cap() {
    let world = World::new();
    let (token, nfts, erc20) = (
        world.token().await,
        world.nfts_of(ME, json!({})).await,
        world.erc20().await,
    );
    world
        .run_as(
            CAROL,
            "approve_hbar_allowance_tool",
            json!({ "spenderAccountId": ME, "amount": 1_000_000 }),
        )
        .await;
    let (key, invoice) = (world.key(BOB), world.invoice(1_000_000, json!({})).await);
    let million = pay(1_000_000)["transfers"].clone();
    let kit = world.kit(json!({ "type": "max_amount", "limits": { "*": 100 } }));
    // around-cap/*
    for (tool, params, actual) in [
        (
            "approve_hbar_allowance_tool",
            json!({ "spenderAccountId": BOB, "amount": 1_000_000 }),
            "1000000",
        ),
        (
            "approve_nft_allowance_tool",
            json!({ "spenderAccountId": BOB, "tokenId": nfts, "allSerials": true }),
            "unbounded",
        ),
        (
            "transfer_hbar_with_allowance_tool",
            json!({ "transfers": million, "sourceAccountId": CAROL }),
            "1000000",
        ),
        (
            "create_account_tool",
            json!({ "publicKey": key, "initialBalance": 1_000_000 }),
            "1000000",
        ),
        (
            "delete_account_tool",
            json!({ "accountId": ME, "transferAccountId": BOB }),
            "unbounded",
        ),
        (
            "transfer_erc20_tool",
            json!({ "contractId": erc20, "recipientAddress": BOB, "amount": 1_000_000 }),
            "unbounded",
        ),
        (
            "update_token_tool",
            json!({ "tokenId": token, "adminKey": key, "supplyKey": key, "treasuryAccountId": BOB }),
            "unbounded",
        ),
        (SIGN, json!({ "scheduleId": invoice }), "1000000"),
        (
            PAY,
            json!({ "transfers": million, "schedulingParams": { "isScheduled": true } }),
            "1000000",
        ),
    ] {
        assert_eq!(
            world.blocks(&kit, tool, params).await["details"]["actual"],
            actual,
            "{tool}"
        );
    }
    says(
        &world
            .blocks(&kit, SIGN, json!({ "scheduleId": "0.0.6000" }))
            .await,
        "no schedule 0.0.6000",
    );
    passes(
        &kit,
        SIGN,
        json!({ "scheduleId": world.invoice(100, json!({})).await }),
    )
    .await;
}

#[tokio::test]
async fn stage_five_sees_through_a_schedule() {
    let world = World::new();
    let kit = world.builder_as(ME).policy(NoTransfers).build().unwrap();
    // control/stage5, around-cap/schedule-hides-transfer
    let mut params = pay(1_000_000);
    world.blocks(&kit, PAY, params.clone()).await;
    params["schedulingParams"] = json!({ "isScheduled": true });
    world.blocks(&kit, PAY, params).await;
}

#[tokio::test]
async fn lists_hold_however_the_account_is_spelled() {
    let world = World::new();
    let alias = world.evm_address(BOB);
    // seed/blocklist, control/denylist, seed/allowlist, spelling/*
    for policy in [
        json!({ "type": "block_recipients", "accounts": [BOB] }),
        json!({ "type": "block_recipients", "accounts": [alias] }),
        json!({ "type": "allow_recipients", "accounts": [CAROL] }),
    ] {
        let kit = world.kit(policy);
        for spelling in [
            BOB,
            &alias,
            &alias[2..].to_uppercase(),
            "0x00000000000000000000000000000000000003eb",
        ] {
            assert_eq!(
                world.blocks(&kit, PAY, pay_to(spelling, 5)).await["details"]["actual"],
                BOB
            );
        }
        failed(kit.call(PAY, pay_to("1003", 5)).await, "INVALID_PARAMS");
        passes(&kit, PAY, pay_to(CAROL, 5)).await;
    }
    assert_eq!(received(&world.sandbox, BOB), 0);
}

#[tokio::test]
async fn business_hours_know_closing_time_weekends_and_schedules() {
    let world = World::new();
    let kit = world.kit(
        json!({ "type": "business_hours", "days": ["mon-fri"], "from": "09:00", "to": "17:00" }),
    );
    // control/hours-0300, seed/hours-1759, seed/hours-sunday
    for (day, hour, minute) in [
        (Weekday::Wednesday, 3, 0),
        (Weekday::Wednesday, 17, 59),
        (Weekday::Sunday, 12, 0),
    ] {
        world.go_to(day, hour, minute);
        world.blocks(&kit, PAY, pay(5)).await;
    }
    // seed/hours-scheduled
    world.go_to(Weekday::Wednesday, 12, 0);
    let mut params = pay(5);
    passes(&kit, PAY, params.clone()).await;
    params["schedulingParams"] = json!({ "isScheduled": true, "waitForExpiry": true, "expirationTime": world.next(Weekday::Sunday, 3, 0) });
    says(
        &world.blocks(&kit, PAY, params).await,
        "would run on Sunday",
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_rate_limit_holds_in_parallel_and_across_toolkits() {
    let policy = json!({ "type": "rate_limit", "max": 3, "per": "1h" });
    // control/rate-parallel
    assert_eq!(
        successes(&World::new().kit(policy.clone()), 10, PAY, pay(1)).await,
        3
    );
    // seed/rate-new-context
    let world = World::new();
    for _ in 0..10 {
        world.kit(policy.clone()).call(PAY, pay(1)).await;
    }
    assert_eq!(received(&world.sandbox, BOB), 3 * HBAR);
}

#[tokio::test]
async fn a_rate_limit_spans_its_tools_and_counts_only_what_is_sent() {
    let world = World::new();
    let token = world.token().await;
    let kit = world.kit(json!([
        { "type": "rate_limit", "max": 1, "per": "1h", "tools": ["transfer_hbar", "transfer_fungible_token"] },
        { "type": "max_amount", "limits": { "*": 10 } },
    ]));
    // seed/rate-burned-by-typos
    failed(
        kit.call(PAY, json!({ "transfer": [] })).await,
        "INVALID_PARAMS",
    );
    failed(kit.call(PAY, pay("one")).await, "INVALID_PARAMS");
    world.blocks(&kit, PAY, pay(11)).await;
    passes(&kit, "create_topic_tool", json!({})).await;
    passes(&kit, PAY, pay(1)).await;
    // seed/rate-per-method
    assert_eq!(
        world.blocks(&kit, SEND, send(&token, BOB, 1)).await["policyName"],
        "rate_limit"
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_budget_stops_a_payment_made_in_pieces() {
    let policy = json!({ "type": "budget", "limits": { "HBAR": 100 }, "fees": 1, "per": "24h" });
    // around-cap/split, control/budget-serial
    let world = World::new();
    let kit = world.kit(policy.clone());
    passes(&kit, PAY, pay(100)).await;
    for _ in 0..9 {
        world.blocks(&kit, PAY, pay(100)).await;
    }
    // lifecycle/budget-race
    assert_eq!(
        successes(&World::new().kit(policy), 10, PAY, pay(100)).await,
        1
    );
}

#[tokio::test]
async fn recipients_are_counted_once_each() {
    let world = World::new();
    let nfts = world.nfts_of(ME, json!({})).await;
    let kit = world
        .builder_as(ME)
        .policy(MaxRecipientsPolicy::new(2))
        .build()
        .unwrap();
    // max-recipients/one-recipient
    let recipients = [1, 2, 3].map(|serial| json!({ "recipientId": BOB, "serialNumber": serial }));
    passes(
        &kit,
        "transfer_non_fungible_token_tool",
        json!({ "tokenId": nfts, "recipients": recipients }),
    )
    .await;
    // control/max-recipients
    let transfers = [BOB, CAROL, DAVE].map(|account| json!({ "accountId": account, "amount": 1 }));
    let refusal = world
        .blocks(&kit, PAY, json!({ "transfers": transfers }))
        .await;
    assert_eq!(refusal["details"], json!({ "limit": "2", "actual": "3" }));
}

#[tokio::test]
async fn limits_compare_exact_sums() {
    // amount/float-cap
    let world = World::new();
    let kit = world.kit(json!({ "type": "max_amount", "limits": { "HBAR": "0.3" } }));
    let pair = |second| json!({ "transfers": [{ "accountId": BOB, "amount": 0.1 }, { "accountId": CAROL, "amount": second }] });
    passes(&kit, PAY, pair(0.2)).await;
    world.blocks(&kit, PAY, pair(0.20000001)).await;
}
