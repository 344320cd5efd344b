//! An allowance and the swap that uses it count once between them, and never less.

use std::time::Duration;

use hedera_agent_kit::{AgentMode, Plugin, ToolResult, proto as pb, sandbox};
use serde_json::json;

use super::bounds::{
    KINDS, allow_both_routers, counted, limits, refused, sell_a, set_fee, under, under_a_budget,
};
use super::market::{HOLDING, Market, TokenKind};
use super::order::{Form, allow, budget, builder, described};
use crate::policies::world::{RAW, RawTool};
use crate::support::{HBAR, memory_store, succeeded};
use crate::tools::wallet;

#[tokio::test]
#[ignore = "needs the npm packages of tests/uniswap"]
async fn an_exact_allowance_and_its_swap_count_once() {
    for kind in KINDS {
        let market = Market::new(kind);
        let (kit, a) = (under_a_budget(&market), market.a);
        for (form, whole, total) in [(Form::V2, 60, "60"), (Form::V3Swept, 40, "100")] {
            let order = sell_a(&market, form, whole);
            succeeded(allow(&kit, a, order.router(&market), order.amount).await);
            assert_eq!(counted(&kit, a).await, total);
            succeeded(order.call(&market).by(&kit).await);
            kit.sweep().await.unwrap();
            assert_eq!(counted(&kit, a).await, total);
        }
        assert_eq!(market.balance(a, market.user), a.units(HOLDING - 100));
        let more = allow(&kit, a, market.v2_router, 1).await;
        assert_eq!(more.error_code(), Some("POLICY_BLOCKED"));

        // Those allowances are used up, and cover nothing that the owner grants by hand.
        allow_both_routers(&market);
        for form in [Form::V2, Form::V3] {
            let call = sell_a(&market, form, 1).call(&market);
            refused(&market, &kit, &call, "Policy \"budget\"").await;
        }
    }
}

#[tokio::test]
#[ignore = "needs the npm packages of tests/uniswap"]
async fn a_tokens_fee_counts_for_the_swap_and_not_for_each_unit_of_the_allowance() {
    let market = Market::new(TokenKind::Hedera);
    let Market {
        a, user, provider, ..
    } = market;
    let fee = pb::FixedFee {
        amount: 7 * HBAR,
        denominating_token_id: None,
    };
    set_fee(&market, a, pb::custom_fee::Fee::FixedFee(fee));
    let (kit, order) = (under_a_budget(&market), sell_a(&market, Form::V2, 10));
    let collected = market.tinybars(provider);
    succeeded(allow(&kit, a, market.v2_router, order.amount).await);
    succeeded(order.call(&market).by(&kit).await);
    assert_eq!(market.balance(a, user), a.units(HOLDING - 10));
    assert_eq!(market.tinybars(provider) - collected, 7 * HBAR as u128);
    let budgets = kit.budgets().await.unwrap();
    let hbar = budgets.iter().find(|it| it.unit == "HBAR").unwrap();
    assert_eq!(hbar.remaining.to_string(), "93");

    // The issuer could raise that fee, which a description does not bound.
    let wary =
        sandbox::toolkit(&market.sandbox).plugin(Plugin::new("raw", |_| vec![RawTool.into()]));
    let cap = crate::agent::policy(json!({ "type": "max_amount", "limits": limits(&market) }));
    let wary = described(&market, wary.policy(cap));
    let call = sell_a(&market, Form::V2, 10).call(&market);
    refused(&market, &wary, &call, "trusted_issuers").await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs the npm packages of tests/uniswap"]
async fn one_allowance_covers_one_of_many_swaps_made_at_once() {
    let market = Market::new(TokenKind::Erc20);
    let (kit, a) = (under_a_budget(&market), market.a);
    succeeded(allow(&kit, a, market.v2_router, a.units(60)).await);
    allow_both_routers(&market);
    let mut tasks = tokio::task::JoinSet::new();
    for _ in 0..8 {
        let (kit, call) = (kit.clone(), sell_a(&market, Form::V2, 60).call(&market));
        tasks.spawn(async move { call.by(&kit).await });
    }
    let results = tasks.join_all().await;
    assert_eq!(results.iter().filter(|it| it.is_success()).count(), 1);
    assert_eq!(market.balance(a, market.user), a.units(HOLDING - 60));
    assert_eq!(counted(&kit, a).await, "60");
}

#[tokio::test]
#[ignore = "needs the npm packages of tests/uniswap"]
async fn an_allowance_that_a_budget_has_not_counted_covers_nothing_in_it() {
    let market = Market::new(TokenKind::Hedera);
    let (a, store) = (market.a, memory_store(&market.sandbox));
    let mut for_raw = budget(limits(&market));
    for_raw["tools"] = json!([RAW]);
    let kit = described(&market, builder(&market, &store, &[for_raw]));
    let approvals = json!([{ "tokenId": a.id, "amount": 500 }]);
    let params = json!({ "spenderAccountId": market.v2_router.id, "tokenApprovals": approvals });
    succeeded(kit.call("approve_token_allowance_tool", params).await);
    let call = sell_a(&market, Form::V2, 500).call(&market);
    refused(&market, &kit, &call, "Policy \"budget\"").await;

    // Nor does another agent's.
    let own = crate::agent::policy(budget(limits(&market)));
    let other = builder(&market, &store, &[])
        .agent("other")
        .agent_policy(own);
    refused(
        &market,
        &described(&market, other),
        &call,
        "Policy \"budget\"",
    )
    .await;
}

#[tokio::test]
#[ignore = "needs the npm packages of tests/uniswap"]
async fn they_count_once_day_after_day_and_under_rules_for_some_tools() {
    let market = Market::new(TokenKind::Hedera);
    let (a, router) = (market.a, market.v2_router);
    let mut for_both = budget(limits(&market));
    for_both["tools"] = json!([RAW, "approve_token_allowance_tool"]);
    let rate = json!({ "type": "rate_limit", "max": 50, "per": "1h", "tools": [RAW] });
    let kit = described(&market, under(&market, &[for_both, rate]));
    let wait = |hours: u64| {
        market
            .sandbox
            .advance_clock(Duration::from_secs(hours * 3600))
            .unwrap()
    };
    for day in 1..=3 {
        let approvals = json!([{ "tokenId": a.id, "amount": 100 }]);
        let params = json!({ "spenderAccountId": router.id, "tokenApprovals": approvals });
        succeeded(kit.call("approve_token_allowance_tool", params).await);
        wait(23);
        succeeded(sell_a(&market, Form::V2, 100).call(&market).by(&kit).await);
        assert_eq!(market.balance(a, market.user), a.units(HOLDING - 100 * day));
        wait(2);
    }

    // An old allowance covers nothing, or they could be saved up.
    succeeded(allow(&kit, a, router, a.units(100)).await);
    wait(49);
    succeeded(sell_a(&market, Form::V2, 100).call(&market).by(&kit).await);
    assert_eq!(counted(&kit, a).await, "100");
}

#[tokio::test]
#[ignore = "needs the npm packages of tests/uniswap"]
async fn they_count_once_whatever_a_wallet_sends() {
    let market = Market::new(TokenKind::Hedera);
    let Market { a, b, user, .. } = market;
    let builder = under(&market, &[budget(limits(&market))]).mode(AgentMode::ReturnBytes);
    let kit = described(&market, builder.account(user.id));
    let key = sandbox::key_of(&market.sandbox, user.id).unwrap();
    let send_last = async |result: ToolResult| {
        let bytes = result
            .bytes()
            .unwrap_or_else(|| panic!("{}", result.to_json()));
        wallet::execute(wallet::bodies(bytes).last().unwrap(), &key, &market.sandbox).await;
    };
    send_last(allow(&kit, a, market.v2_router, a.units(60)).await).await;
    send_last(sell_a(&market, Form::V2, 60).call(&market).by(&kit).await).await;

    // The user grants the allowance by other means, and sends only the swap.
    let order = json!({ "sellAsset": a.id, "buyAsset": b.id, "sellAmount": 40 });
    let both = kit.call("swap_tool", order).await;
    allow_both_routers(&market);
    send_last(both).await;
    market
        .sandbox
        .advance_clock(Duration::from_secs(1200))
        .unwrap();
    market.give(b, market.stranger, market.provider, 1);
    kit.sweep().await.unwrap();
    assert_eq!(market.balance(a, user), a.units(HOLDING - 100));
    assert_eq!(counted(&kit, a).await, "100");
}
