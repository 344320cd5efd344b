//! What a description of a router lets through, and what it stops.

use std::time::Duration;

use alloy_primitives::{Address, U256};
use alloy_sol_types::SolCall;
use hedera_agent_kit::{Status, ToolResult, Toolkit, ToolkitBuilder, proto as pb};
use serde_json::{Value, json};

use super::abi::V3;
use super::market::{HOLDING, Market, Token, TokenKind};
use super::order::{
    FORMS, Form, Order, RouterCall, allow, budget, builder, described, descriptions, multicall,
};
use crate::policies::world::{RAW, raw};
use crate::support::{failed, memory_store, succeeded};

pub(super) const KINDS: [TokenKind; 2] = [TokenKind::Erc20, TokenKind::Hedera];

/// 100 A and 100 HBAR a day. B is listed, and C is not.
pub(super) fn limits(market: &Market) -> Value {
    json!({ "HBAR": "100", market.a.id.to_string(): "100", market.b.id.to_string(): "0" })
}

pub(super) fn under(market: &Market, policies: &[Value]) -> ToolkitBuilder {
    builder(market, &memory_store(&market.sandbox), policies)
}

pub(super) fn under_a_budget(market: &Market) -> Toolkit {
    described(market, under(market, &[budget(limits(market))]))
}

pub(super) fn allow_both_routers(market: &Market) {
    for router in [market.v2_router, market.v3_router] {
        market.approve(market.a, market.user, router, market.a.units(HOLDING));
    }
}

pub(super) fn sell_a(market: &Market, form: Form, whole: u128) -> Order {
    Order::fair(market, form, &[market.a, market.b], market.a.units(whole))
}

pub(super) async fn counted(kit: &Toolkit, token: Token) -> String {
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
pub(super) async fn refused(
    market: &Market,
    kit: &Toolkit,
    call: &RouterCall,
    words: &str,
) -> ToolResult {
    let before = holdings(market);
    let result = call.by(kit).await;
    let json = result.to_json();
    assert_eq!(result.error_code(), Some("POLICY_BLOCKED"), "{json}");
    assert!(result.human_message().contains(words), "{words}: {json}");
    assert_eq!(holdings(market), before);
    result
}

pub(super) fn set_fee(market: &Market, token: Token, fee: pb::custom_fee::Fee) {
    let update = pb::TokenFeeScheduleUpdateTransactionBody {
        token_id: Some(token.id.into()),
        custom_fees: vec![pb::CustomFee {
            fee: Some(fee),
            fee_collector_account_id: Some(market.provider.id.into()),
            all_collectors_are_exempt: false,
        }],
    };
    let update = pb::transaction_body::Data::TokenFeeScheduleUpdate(update);
    super::raw::send(&market.sandbox, market.provider.id, update).ok(&market.sandbox);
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
                    "minimum output is 0",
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
                    "would make the swap fail",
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
            "at 1%, which the owner has not listed",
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
            "a token twice",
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
    for (kind, most) in [(TokenKind::Erc20, 1), (TokenKind::Hedera, 3)] {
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
            assert!(requests().await <= most, "{kind:?} {form:?}");
        }
    }
}

#[tokio::test]
#[ignore = "needs the npm packages of tests/uniswap"]
async fn a_fee_that_comes_out_of_the_output_counts_as_slippage() {
    let market = Market::new(TokenKind::Hedera);
    let Market { b, user, .. } = market;
    let fee = pb::FractionalFee {
        fractional_amount: Some(pb::Fraction {
            numerator: 3,
            denominator: 1000,
        }),
        ..Default::default()
    };
    set_fee(&market, b, pb::custom_fee::Fee::FractionalFee(fee));
    let kit = under_a_budget(&market);
    allow_both_routers(&market);
    for form in FORMS.into_iter().filter(|it| *it != Form::V2FeeOnTransfer) {
        let call = sell_a(&market, form, 10).call(&market);
        refused(&market, &kit, &call, "takes a fee out of each transfer").await;
    }
    let order = sell_a(&market, Form::V2FeeOnTransfer, 10);
    succeeded(order.call(&market).by(&kit).await);
    assert!(market.balance(b, user) >= b.units(HOLDING) + order.limit);
}

#[tokio::test]
#[ignore = "needs the npm packages of tests/uniswap"]
async fn the_output_counts_against_its_recipients_limit_for_that_asset() {
    let market = Market::new(TokenKind::Erc20);
    let Market { a, b, stranger, .. } = market;
    let each = json!({ "name": "each", "type": "budget", "each": "recipient", "per": "24h", "limits": { "HBAR": "50", "*": "unlimited" } });
    let [v2, v3] = descriptions(&market);
    let builder = under(&market, &[budget(limits(&market)), each]);
    // Only the router with the worse price lists the recipient.
    let kit = builder
        .contract(v2.recipients([stranger.id]))
        .contract(v3)
        .build()
        .unwrap();
    let order = |buy: String| json!({ "sellAsset": a.id, "buyAsset": buy, "sellAmount": 10, "recipientId": stranger.id });
    let before = market.tinybars(stranger);
    succeeded(kit.call("swap_tool", order("HBAR".into())).await);
    let second = kit.call("swap_tool", order("HBAR".into())).await;
    assert_eq!(second.text("policyName"), Some("each"));
    assert_eq!((market.tinybars(stranger) - before) / 100_000_000, 39);
    succeeded(kit.call("swap_tool", order(b.id.to_string())).await);
}
