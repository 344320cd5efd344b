//! What a description of a router lets through, and what it stops.

use std::time::Duration;

use alloy_primitives::{Address, U256};
use alloy_sol_types::SolCall;
use hedera_agent_kit::{Plugin, Status, ToolResult, Toolkit, ToolkitBuilder, proto as pb, sandbox};
use serde_json::{Value, json};

use super::abi::V3;
use super::market::{HOLDING, Market, Token, TokenKind};
use super::order::{
    FORMS, Form, Order, RouterCall, allow, budget, builder, described, descriptions, multicall,
};
use crate::policies::world::{RAW, RawTool, raw};
use crate::support::{HBAR, failed, memory_store, succeeded};

const KINDS: [TokenKind; 2] = [TokenKind::Erc20, TokenKind::Hedera];

/// 100 A and 100 HBAR a day. B is listed, and C is not.
fn limits(market: &Market) -> Value {
    json!({ "HBAR": "100", market.a.id.to_string(): "100", market.b.id.to_string(): "0" })
}

fn under(market: &Market, policies: &[Value]) -> ToolkitBuilder {
    builder(market, &memory_store(&market.sandbox), policies)
}

fn under_a_budget(market: &Market) -> Toolkit {
    described(market, under(market, &[budget(limits(market))]))
}

fn allow_both_routers(market: &Market) {
    for router in [market.v2_router, market.v3_router] {
        market.approve(market.a, market.user, router, market.a.units(HOLDING));
    }
}

fn sell_a(market: &Market, form: Form, whole: u128) -> Order {
    Order::fair(market, form, &[market.a, market.b], market.a.units(whole))
}

async fn counted(kit: &Toolkit, token: Token) -> String {
    let budgets = kit.budgets().await.unwrap();
    let budget = budgets.iter().find(|it| it.unit == token.id.to_string());
    let budget = budget.unwrap();
    budget.spent.checked_add(budget.held).unwrap().to_string()
}

fn holdings(market: &Market) -> [u128; 3] {
    let [a, b] = [market.a, market.b].map(|it| market.balance(it, market.user));
    [a, b, market.tinybars(market.user)]
}

/// Not even a fee is paid.
async fn refused(market: &Market, kit: &Toolkit, call: &RouterCall, words: &str) -> ToolResult {
    let before = holdings(market);
    let result = call.by(kit).await;
    let json = result.to_json();
    assert_eq!(result.error_code(), Some("POLICY_BLOCKED"), "{json}");
    assert!(result.human_message().contains(words), "{words}: {json}");
    assert_eq!(holdings(market), before);
    result
}

#[tokio::test]
#[ignore = "needs the npm packages of tests/uniswap"]
async fn on_a_standing_allowance_only_fair_swaps_within_the_budget_pass() {
    for kind in KINDS {
        let market = Market::new(kind);
        let (kit, Market { a, b, user, .. }) = (under_a_budget(&market), &market);
        allow_both_routers(&market);
        for (done, form) in (1..).zip(FORMS) {
            let fair = sell_a(&market, form, 15);
            let stranger = market.stranger;
            for (order, words) in [
                (
                    Order {
                        limit: 0,
                        ..fair.clone()
                    },
                    "least output is 0",
                ),
                (
                    fair.clone().with_slippage(&market, 101),
                    "more than 1% worse",
                ),
                (
                    Order {
                        limit: fair.limit * 2,
                        ..fair.clone()
                    },
                    "would make it fail",
                ),
                (
                    Order {
                        to: stranger.address,
                        ..fair.clone()
                    },
                    "pays 0.0.1003",
                ),
                (sell_a(&market, form, 5_000), "Policy \"budget\""),
            ] {
                refused(&market, &kit, &order.call(&market), words).await;
            }

            let (before, quoted) = (market.balance(*b, *user), fair.quote(&market));
            succeeded(fair.call(&market).by(&kit).await);
            assert_eq!(market.balance(*a, *user), a.units(HOLDING - 15 * done));
            assert_eq!(market.balance(*b, *user), before + quoted);
            assert_eq!(counted(&kit, *a).await, (15 * done).to_string());
        }
        let eleven = sell_a(&market, Form::V3Swept, 11).call(&market);
        refused(&market, &kit, &eleven, "Policy \"budget\"").await;
        assert_eq!(market.balance(*b, market.stranger), b.units(HOLDING));
    }
}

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
    let fee = pb::CustomFee {
        fee: Some(pb::custom_fee::Fee::FixedFee(pb::FixedFee {
            amount: 7 * HBAR,
            denominating_token_id: None,
        })),
        fee_collector_account_id: Some(provider.id.into()),
        all_collectors_are_exempt: false,
    };
    let update = pb::TokenFeeScheduleUpdateTransactionBody {
        token_id: Some(a.id.into()),
        custom_fees: vec![fee],
    };
    let update = pb::transaction_body::Data::TokenFeeScheduleUpdate(update);
    super::raw::send(&market.sandbox, provider.id, update).ok(&market.sandbox);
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
async fn nothing_is_left_in_the_router_or_sent_through_an_unlisted_pool() {
    let market = Market::new(TokenKind::Erc20);
    let Market {
        a,
        b,
        c,
        user,
        wrapped,
        ..
    } = market;
    let mut lax = budget(limits(&market));
    (lax["limits"]["*"], lax["unbounded"]) = ("unlimited".into(), "allow".into());
    let kit = described(&market, under(&market, &[lax]));
    allow_both_routers(&market);
    let swept = sell_a(&market, Form::V3Swept, 5);
    let v3 = |steps: &[Vec<u8>], tinybars| RouterCall {
        router: market.v3_router,
        data: multicall(steps),
        tinybars,
    };
    let [swap, sweep] = &swept.v3_steps(&market)[..] else {
        panic!("a swap and a sweep");
    };
    let sweep_of = |token: Token, to| V3::sweepTokenCall::new((token.address, U256::ZERO, to));
    let (foreign, theft) = (
        sweep_of(c, user.address),
        sweep_of(b, market.stranger.address),
    );
    let buy = Order {
        is_exact_input: false,
        pays_hbar: true,
        ..Order::fair(&market, Form::V3, &[wrapped, a], a.units(5))
    };
    let buy = buy.with_slippage(&market, 50);
    let long_zero = Address::from(user.id.to_evm_address());
    let mut padded = swept.call(&market);
    padded.data.push(0);
    let deep = (0..20).fold(swap.clone(), |inner, _| multicall(&[inner]));

    let (swap, sweep) = (swap.clone(), sweep.clone());
    for (call, words) in [
        (v3(std::slice::from_ref(&swap), 0), "left in the router"),
        (v3(&[sweep.clone(), swap.clone()], 0), "left in the router"),
        (
            v3(&[swap.clone(), theft.abi_encode(), sweep.clone()], 0),
            "pays 0.0.1003",
        ),
        (
            v3(&[swap.clone(), foreign.abi_encode(), sweep.clone()], 0),
            "is not among the fungible tokens",
        ),
        (
            v3(&[swap.clone(), sweep.clone()], 7),
            "must start from wrapped HBAR",
        ),
        (
            v3(&[swap.clone(), sweep.clone(), vec![1, 2, 3, 4]], 0),
            "function 0x01020304",
        ),
        (
            v3(&buy.v3_steps(&market)[..1], buy.limit),
            "HBAR could be left",
        ),
        (v3(&vec![sweep; 13], 0), "12 steps at most"),
        (v3(&[deep], 0), "nested more than 2 deep"),
        (padded, "not the canonical encoding"),
        (
            Order {
                fee: 10_000,
                ..swept.clone()
            }
            .call(&market),
            "fee tier 10000",
        ),
        (
            Order {
                to: long_zero,
                ..swept.clone()
            }
            .call(&market),
            "by its number",
        ),
        (
            Order::fair(&market, Form::V2, &[a, b, c], a.units(5)).call(&market),
            "is not among the fungible tokens",
        ),
        (
            Order::fair(&market, Form::V2, &[a, b, a, b], a.units(5)).call(&market),
            "no token twice",
        ),
    ] {
        refused(&market, &kit, &call, words).await;
    }
    let mut later = raw(swept.call(&market).transaction());
    later["schedulingParams"] = json!({ "isScheduled": true });
    let scheduled = kit.call(RAW, later).await;
    assert!(scheduled.human_message().contains("cannot be scheduled"));

    succeeded(buy.call(&market).by(&kit).await);
    assert_eq!(market.balance(a, user), a.units(HOLDING + 5));
    assert_eq!(market.tinybars(market.v3_router), 0);
}

#[tokio::test]
#[ignore = "needs the npm packages of tests/uniswap"]
async fn a_listed_recipient_may_get_the_output_within_their_own_limit() {
    let market = Market::new(TokenKind::Erc20);
    let Market { a, b, stranger, .. } = market;
    let policies = [
        budget(limits(&market)),
        json!({ "type": "allow_recipients", "accounts": [stranger.id] }),
        json!({ "name": "each", "type": "budget", "each": "recipient", "per": "24h", "limits": { a.id.to_string(): "30" } }),
    ];
    let descriptions = descriptions(&market).map(|it| it.recipients([stranger.id]));
    let builder =
        (descriptions.into_iter()).fold(under(&market, &policies), ToolkitBuilder::contract);
    let kit = builder.build().unwrap();
    let gift = |form| Order {
        to: stranger.address,
        ..sell_a(&market, form, 20)
    };
    let (first, second) = (gift(Form::V2), gift(Form::V3));
    let quoted = first.quote(&market);
    succeeded(allow(&kit, a, market.v2_router, first.amount).await);
    succeeded(first.call(&market).by(&kit).await);
    assert_eq!(market.balance(b, stranger), b.units(HOLDING) + quoted);
    assert_eq!(counted(&kit, a).await, "20");
    succeeded(allow(&kit, a, market.v3_router, second.amount).await);
    refused(&market, &kit, &second.call(&market), "Policy \"each\"").await;

    // Describing a router does not let it be paid in any other way.
    let transfers = json!({ "transfers": [{ "accountId": market.v3_router.id, "amount": 1 }] });
    let paid = kit.call("transfer_hbar_tool", transfers).await;
    assert_eq!(paid.text("policyName"), Some("allow_recipients"));
}

#[tokio::test]
#[ignore = "needs the npm packages of tests/uniswap"]
async fn an_approval_names_the_arguments_and_is_held_to_a_fresh_quote() {
    let market = Market::new(TokenKind::Erc20);
    let Market {
        a,
        b,
        user,
        stranger,
        ..
    } = market;
    let ask = json!({ "type": "max_amount", "limits": { a.id.to_string(): "1" }, "action": "ask" });
    let kit = described(&market, under(&market, &[budget(limits(&market)), ask]));
    allow_both_routers(&market);
    let mut waiting = Vec::new();
    for (form, whole) in [(Form::V2, 10), (Form::V3Swept, 12)] {
        let asked = sell_a(&market, form, whole).call(&market).by(&kit).await;
        assert_eq!(asked.status(), Status::PendingApproval);
        waiting.push(
            kit.approval(asked.text("approvalId").unwrap())
                .await
                .unwrap(),
        );
    }
    let words = waiting.iter().map(|it| it.summary.join(" "));
    let words: Vec<_> = words.collect();
    let path = format!("path = [{}, {}], to = {}", a.id, b.id, user.id);
    for part in [
        "swapExactTokensForTokens(amountIn = 10000000, amountOutMin = ",
        &path,
        "give at least 19.8",
    ] {
        assert!(words[0].contains(part), "{}", words[0]);
    }
    for part in [
        "multicall(data = [exactInput(path = 0x",
        "sweepToken(token = ",
    ] {
        assert!(words[1].contains(part), "{}", words[1]);
    }

    // A becomes worth 5% more in the v2 pool, so the approved least output leaves that much to take.
    market.approve(b, stranger, market.v2_router, b.units(50_000));
    let buy = Order {
        to: stranger.address,
        ..Order::fair(&market, Form::V2, &[b, a], b.units(50_000))
    };
    let sent = market.call(stranger, market.v2_router, buy.call(&market).data, 0);
    sent.ok(&market.sandbox);
    let stale = kit.approve(&waiting[0].id, "ana").await.unwrap().unwrap();
    assert!(
        stale.human_message().contains("more than 1% worse"),
        "{}",
        stale.to_json()
    );
    assert_eq!(market.balance(a, user), a.units(HOLDING));
    succeeded(kit.approve(&waiting[1].id, "ana").await.unwrap().unwrap());
    assert_eq!(market.balance(a, user), a.units(HOLDING - 12));
}

#[tokio::test]
#[ignore = "needs the npm packages of tests/uniswap"]
async fn the_same_swap_at_another_price_is_a_repeat() {
    let market = Market::new(TokenKind::Erc20);
    let Market {
        a,
        b,
        user,
        wrapped,
        ..
    } = market;
    let builder = under(&market, &[budget(limits(&market))]);
    let kit = described(&market, builder.repeat_window(Duration::from_secs(3600)));
    succeeded(allow(&kit, a, market.v2_router, a.units(10)).await);
    succeeded(sell_a(&market, Form::V2, 10).call(&market).by(&kit).await);
    market.approve(a, user, market.v3_router, a.units(HOLDING));
    for form in FORMS {
        let again = sell_a(&market, form, 10).call(&market);
        failed(again.by(&kit).await, "ALREADY_PAID");
    }
    assert_eq!(market.balance(a, user), a.units(HOLDING - 10));

    // An allowance that has been used can be granted again, and a swap for something else is another.
    succeeded(allow(&kit, a, market.v2_router, a.units(10)).await);
    let before = market.balance(b, user);
    let other = Order::fair(&market, Form::V2, &[a, wrapped], a.units(10));
    succeeded(other.call(&market).by(&kit).await);
    assert_eq!(market.balance(a, user), a.units(HOLDING - 20));
    assert_eq!(market.balance(b, user), before);
}

#[tokio::test]
#[ignore = "needs the npm packages of tests/uniswap"]
async fn judging_a_swap_takes_three_mirror_requests_at_most() {
    for (kind, most) in [(TokenKind::Erc20, 2), (TokenKind::Hedera, 3)] {
        let market = Market::new(kind);
        // The last policy refuses, so that nothing is asked of the mirror node after the judging.
        let last = json!({ "name": "last", "type": "max_amount", "limits": { "HBAR": "0" } });
        let kit = described(&market, under(&market, &[budget(limits(&market)), last]));
        for form in FORMS {
            let call = sell_a(&market, form, 1).call(&market);
            let requests = async || {
                let before = market.sandbox.stats().mirror_requests;
                assert_eq!(call.by(&kit).await.text("policyName"), Some("last"));
                market.sandbox.stats().mirror_requests - before
            };
            requests().await;
            assert_eq!(requests().await, most, "{kind:?} {form:?}");
        }
    }
}
